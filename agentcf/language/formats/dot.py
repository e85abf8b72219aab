"""Read a causal graph in Graphviz's DOT language.

pydot would not do: its time doubles with each level of braces, and it takes `--` in a digraph for an arrow.
"""

import re
import unicodedata

from agentcf.language.formats.graph import WORDS, GraphBuilder
from agentcf.language.formats.scanner import Scanner
from agentcf.language.model import Model
from agentcf.quoting import quote

Attributes = dict[str, str]
_KEYWORDS = ("digraph", "edge", "graph", "node", "strict", "subgraph")
_SIGNS = {(False, True): "->", (True, False): "<-", (True, True): "<->", (False, False): "--"}
_YES, _NO = ("true", "yes", "1"), ("false", "no", "0")


def read_dot(text: str, source: str) -> Model:
    scanner = Scanner(unicodedata.normalize("NFC", text), source, WORDS, r"<->|->|--")
    graph = GraphBuilder(scanner)
    scanner.accept("strict")
    if scanner.token.lower() == "graph":
        raise scanner.error("a `graph` is undirected, so it does not say what causes what. Write `digraph` and `->`.")
    scanner.expect("digraph")
    if scanner.token != "{":
        _name(scanner)
    _Reader(graph).body({"node": {}, "edge": {}}, 0)
    scanner.accept(";")
    return graph.model()


class _Reader:
    def __init__(self, graph: GraphBuilder) -> None:
        self.graph, self.scanner = graph, graph.scanner
        self.subgraphs: dict[str, dict[str, None]] = {}

    def body(self, outer: dict[str, Attributes], depth: int) -> dict[str, None]:
        """The statements between braces. Gives their nodes. Defaults set here end here."""
        self.graph.check_depth(depth)
        scanner, defaults = self.scanner, dict(outer)
        members: dict[str, None] = {}
        scanner.expect("{")
        while not scanner.accept("}"):
            keyword = scanner.token.lower()
            if scanner.accept("graph", "node", "edge"):
                if scanner.token != "[":
                    raise scanner.error(f'`{keyword}` is a keyword of DOT. For a node of that name, write "{keyword}".')
                defaults[keyword] = defaults.get(keyword, {}) | _attributes(scanner)
            elif not scanner.accept(";"):
                members.update(dict.fromkeys(self._chain(defaults, depth)))
        return members

    def _chain(self, defaults: dict[str, Attributes], depth: int) -> list[str]:
        scanner = self.scanner
        groups, lines = [self._group(defaults, depth)], []
        while scanner.token in ("->", "--", "<->"):
            lines.append(scanner.line)
            if scanner.token != "->":
                raise scanner.error(
                    f"`{scanner.token}` is not a directed edge of DOT. "
                    "Write `a -> b`, or `a -> b [dir=both]` for a hidden common cause."
                )
            scanner.take()
            groups.append(self._group(defaults, depth))
        attributes = _attributes(scanner)
        if not lines:
            for node in groups[0]:
                self._mark(node, attributes)
        elif sign := _sign(defaults["edge"] | attributes):
            for lefts, rights, line in zip(groups, groups[1:], lines, strict=False):
                self.graph.connect(lefts, sign, rights, line)
        return [node for group in groups for node in group]

    def _group(self, defaults: dict[str, Attributes], depth: int) -> list[str]:
        """One end of an edge: a subgraph, or nodes with commas between them."""
        scanner = self.scanner
        if scanner.accept("subgraph") or scanner.token == "{":
            members = {} if scanner.token == "{" else self.subgraphs.setdefault(_name(scanner), {})
            members.update(self.body(defaults, depth + 1))
            return list(members)
        nodes: list[str] = []
        while not nodes or scanner.accept(","):
            line, node = scanner.line, _name(scanner)
            if not nodes and scanner.accept("="):  # A setting of the graph, such as `rankdir=LR`.
                _name(scanner)
                break
            while scanner.accept(":"):  # A port says only where an edge is drawn.
                _name(scanner)
            if node not in self.graph.nodes:
                self.graph.nodes[node] = line
                self._mark(node, defaults["node"])
            nodes.append(node)
        return nodes

    def _mark(self, node: str, attributes: Attributes) -> None:
        # Tools that number their nodes put the names in the labels.
        if node.isdecimal() and (label := attributes.get("label", "")) not in ("", "\\N"):
            self.graph.labels[node] = " ".join(re.sub(r"\\[nlr]|</?[A-Za-z][^<>]*>", " ", label).split())
        for key in ("latent", "hidden", "unobserved", "observed"):
            if value := attributes.get(key):
                if value not in _YES + _NO:
                    raise self.scanner.error(f"{quote(node)} has {quote(f'{key}={value}')}. Write true or false.")
                hidden = (value in _YES) != (key == "observed")
                (self.graph.latent.add if hidden else self.graph.latent.discard)(node)


def _sign(attributes: Attributes) -> str | None:
    """The edge that Graphviz would draw; None for an invisible one, which only arranges the picture."""
    if "invis" in attributes.get("style", ""):
        return None
    direction = attributes.get("dir") or "forward"
    tail = attributes.get("arrowtail", "normal") if direction in ("back", "both") else "none"
    head = attributes.get("arrowhead", "normal") if direction in ("forward", "both") else "none"
    return "--" if "odot" in (tail, head) else _SIGNS[tail != "none", head != "none"]


def _attributes(scanner: Scanner) -> Attributes:
    attributes = {}
    while scanner.accept("["):
        while not scanner.accept("]"):
            key = _name(scanner).lower()
            value = _name(scanner) if scanner.accept("=") else "true"
            attributes[key] = value if key == "label" else value.lower()
            scanner.accept(",", ";")
    return attributes


def _name(scanner: Scanner) -> str:
    """A bare word, quoted text with `+` between its parts, or HTML between `<` and `>`."""
    if scanner.token == "<":
        start, depth = scanner.start, 0
        for bracket in re.compile("[<>]").finditer(scanner.text, start):
            depth += 1 if bracket[0] == "<" else -1
            if not depth:
                scanner.resume(bracket.end())
                return scanner.text[start + 1 : bracket.start()]
        raise scanner.error("`<` is never closed. Add `>`, or write the edge as `a -> b`.")
    if scanner.token.lower() in _KEYWORDS:
        raise scanner.unexpected("a name that is not a keyword of DOT")
    parts = [scanner.word("a name or `}`")]
    while scanner.accept("+"):
        parts.append(scanner.word("quoted text"))
    return "".join(parts)
