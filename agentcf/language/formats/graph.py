"""A causal graph as it is read from a drawing, and the structure lines that say the same."""

from collections.abc import Iterator

from agentcf.errors import ModelError
from agentcf.language.formats.importing import assemble, identifiers
from agentcf.language.formats.scanner import Scanner
from agentcf.language.limits import MAX_DEPTH, MAX_STATEMENTS
from agentcf.language.model import Model
from agentcf.language.structure import causal_order, reach
from agentcf.language.tokens import Fault
from agentcf.quoting import quote

WORDS = r"(?<![\w.])-\.?[0-9][0-9.]*|(?:[\w.]|[^\x00-\x7f\s\u2010-\u2027\u2190-\u21ff\u27f0-\u27ff\uff1b\uff0c])++"
"""A bare name or number. Dashes, curly quotes and arrow characters are kept out, so that they are reported."""


class GraphBuilder:
    """Nodes and edges by their names in the file, each with the line that first has it."""

    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner
        self.nodes: dict[str, int] = {}
        self.labels: dict[str, str] = {}
        """The names of the nodes that do not go by their ids."""
        self.latent: set[str] = set()
        self.edges: dict[tuple[str, str, str], int] = {}
        self.written = 0

    def check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.scanner.error(f"the braces nest more than {MAX_DEPTH} deep. Flatten them.")

    def connect(self, lefts: list[str], sign: str, rights: list[str], line: int) -> None:
        """Join each of one group to each of another. Any sign but `->`, `<-` and `<->` leaves the direction open."""
        self.written += len(lefts) * len(rights)
        if self.written > MAX_STATEMENTS:
            raise self.scanner.error(f"the graph passes the limit of {MAX_STATEMENTS:,} edges. Split it.", line)
        for left in lefts:
            for right in rights:
                if sign not in ("->", "<-", "<->"):
                    raise self.scanner.error(
                        f"the edge between {quote(left)} and {quote(right)} is undirected, so it does not say which "
                        "is the cause. Draw one arrowhead, or two for a hidden common cause.",
                        line,
                    )
                swap = sign == "<-" or (sign == "<->" and (right, sign, left) in self.edges)
                ends = (right, left) if swap else (left, right)
                self.edges.setdefault((ends[0], "->" if sign == "<-" else sign, ends[1]), line)

    def model(self) -> Model:
        if self.scanner.token:
            raise self.scanner.error(f"{quote(self.scanner.token)} follows the graph's `}}`. Keep one graph a file.")
        if not self.nodes:
            raise ModelError(f"{self.scanner.source} has no nodes. Add an edge such as `rain -> wet`.")
        self._rename()
        self._refuse_loops()
        return assemble(self._lines(), self.scanner.source)

    def _rename(self) -> None:
        names = {node: self.labels.get(node, node) for node in self.nodes}
        nodes: dict[str, int] = {}
        for node, line in self.nodes.items():
            if names[node] in nodes:
                raise self.scanner.error(f"two nodes go by the name {quote(names[node])}. Relabel one.", line)
            nodes[names[node]] = line
        self.nodes, self.latent = nodes, {names[node] for node in self.latent}
        self.edges = {(names[left], sign, names[right]): line for (left, sign, right), line in self.edges.items()}

    def _refuse_loops(self) -> None:
        """The model would refuse one too, but could not name the line of an edge on it."""
        parents: dict[str, list[str]] = {node: [] for node in self.nodes}
        for cause, sign, effect in self.edges:
            if sign == "->":
                parents[effect].append(cause)
        try:
            causal_order(parents)
        except Fault as fault:
            message, node = fault.args
            above = reach([node], parents)
            line = max(at for (a, sign, b), at in self.edges.items() if (a, sign) == (node, "->") and b in above)
            raise self.scanner.error(message, line) from None

    def _lines(self) -> Iterator[tuple[int, str]]:
        names = identifiers(self.nodes, self.scanner.source)
        joined = {node for left, _, right in self.edges for node in (left, right)}
        for node, line in self.nodes.items():
            if node in self.latent:
                yield line, f"latent {names[node]}"
            elif node not in joined:
                yield line, f"{names[node]} in {{0, 1}}"
        for (left, sign, right), line in self.edges.items():
            yield line, f"{names[left]} {sign} {names[right]}"
