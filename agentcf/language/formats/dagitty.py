"""Read a causal graph in DAGitty's text form."""

import re
import unicodedata

from agentcf.language.formats.graph import WORDS, GraphBuilder
from agentcf.language.formats.scanner import Scanner
from agentcf.language.model import Model
from agentcf.quoting import quote

_EDGE = re.compile(r"<->|<-@|@->|@-@|--@|@--|->|<-|--")


def read_dagitty(text: str, source: str) -> Model:
    scanner = Scanner(unicodedata.normalize("NFC", text), source, WORDS, _EDGE.pattern)
    graph = GraphBuilder(scanner)
    if scanner.token.lower() in ("mag", "pag"):
        raise scanner.error(f"the edges of a `{scanner.token}` stand for many causal graphs. Draw one, as a `dag`.")
    if not scanner.accept("dag", "pdag", "graph", "digraph"):
        raise scanner.error(f"expected `dag {{` at the start, but found {quote(scanner.token)}. Begin the file so.")
    if scanner.is_word:
        scanner.take()
    _body(graph, 0)
    scanner.accept(";")
    return graph.model()


def _body(graph: GraphBuilder, depth: int) -> list[str]:
    """The statements between braces. Gives their nodes."""
    graph.check_depth(depth)
    scanner = graph.scanner
    members: dict[str, None] = {}
    scanner.expect("{")
    while not scanner.accept("}"):
        if scanner.accept(";", ","):
            continue
        lefts = _group(graph, depth)
        members.update(dict.fromkeys(lefts))
        if not _EDGE.fullmatch(scanner.token):
            _mark(graph, lefts)
        while _EDGE.fullmatch(scanner.token):
            line, sign = scanner.line, scanner.take()
            rights = _group(graph, depth)
            graph.connect(lefts, sign, rights, line)
            members.update(dict.fromkeys(lefts := rights))
            _attributes(scanner)
    return list(members)


def _group(graph: GraphBuilder, depth: int) -> list[str]:
    scanner = graph.scanner
    if scanner.token == "{":
        return _body(graph, depth + 1)
    bare, line, node = scanner.token == "graph", scanner.line, scanner.word("a name or `}`")
    if bare and scanner.token == "[":
        _attributes(scanner)
        return []
    if scanner.accept("="):  # A setting of the graph, such as its bounding box.
        scanner.word("a value")
        return []
    graph.nodes.setdefault(node, line)
    return [node]


def _mark(graph: GraphBuilder, nodes: list[str]) -> None:
    line, roles = graph.scanner.line, _attributes(graph.scanner)
    if nodes and roles & {"selected", "s"}:
        raise graph.scanner.error(
            f"{quote(nodes[0])} is marked `selected`, which a model cannot say. "
            "Remove the mark, and make it a condition of each query.",
            line,
        )
    if roles & {"latent", "unobserved", "l", "u"}:
        graph.latent.update(nodes)


def _attributes(scanner: Scanner) -> set[str]:
    """The names of the attributes between brackets, but for those set to false."""
    names = set()
    while scanner.accept("["):
        while not scanner.accept("]"):
            name = scanner.word("an attribute or `]`").lower()
            if not scanner.accept("=") or scanner.word("a value").lower() not in ("false", "no", "0"):
                names.add(name)
            scanner.accept(",", ";")
    return names
