"""Written whole numbers that a double cannot hold: refuses the queries that turn on their last digits.

Such a number is off by a part in 10**16, as any decimal is, and most arithmetic does not mind. A remainder does, and so
does a difference or a comparison with a number of the same size. Taint analysis finds those before any method runs.
"""

from collections.abc import Iterator
from itertools import combinations

from agentcf.engine.cache import cached
from agentcf.engine.graph import connected_components, full_graph
from agentcf.engine.interval_arithmetic import Span, node_span, node_spans
from agentcf.engine.twin_network import Network, Node
from agentcf.errors import QueryError
from agentcf.language.arithmetic import LARGE
from agentcf.language.expression import (
    CHOICES,
    LOGICAL,
    TERMS,
    Expr,
    had,
    is_rounded,
    mentioned,
    rewrite,
    terms_in,
)
from agentcf.language.statements import Domain, exact_value
from agentcf.language.structure import Structure

SMALL = 1e9
"""Beside a number below this, no lost digit can show."""


def check_digits(structure: Structure, expr: Expr) -> None:
    sides = [side for _, fact in structure.facts for side in (fact.left, fact.right)]
    in_facts = cached(structure.cache, "large facts", lambda: any(map(_has_large_numbers, sides)))
    if not (structure.has_large_numbers or in_facts or _has_large_numbers(expr)):
        return
    graph, asked = full_graph(structure), mentioned(expr)
    links = [*((name, *parents) for name, parents in graph.parents.items()), *graph.hidden, *map(mentioned, sides)]
    groups = connected_components(graph.parents, map(tuple, links))
    related = {name for group in groups if not asked.isdisjoint(group) for name in group}
    network = Network(structure)
    for quantity in (expr, *(side for side in sides if not related.isdisjoint(mentioned(side)))):
        for part in _without_terms(quantity):
            network.read(part)
    _Taint(network)


def _has_large_numbers(expr: Expr) -> bool:
    """Level by level, which is several times quicker than `walk` on a query with many observations."""
    level = [expr]
    while level and not [node for node in level if node.number >= LARGE or node.op in CHOICES]:
        level = [arg for node in level for arg in node.args if arg.args or arg.number >= LARGE]
    return bool(level)


def _without_terms(quantity: Expr) -> Iterator[Expr]:
    """The quantity with each term's subject in its place, and then the terms' conditions."""

    def subject(part: Expr) -> Expr | None:
        if part.op not in TERMS:
            return None
        return had(Expr("and", part.subjects) if part.op == "P" else part.subjects[0], *part.do)

    yield rewrite(quantity, subject)
    yield from (had(seen, *each.do) for each in terms_in(quantity) for seen in each.given)


class _Taint:
    """Follows each rounded number through a network, and raises at the first operator that needs its last digits."""

    def __init__(self, network: Network) -> None:
        self.spans = node_spans(network, {})
        self.sources: list[int | None] = []
        """For each node, a rounded number that its value follows from."""
        domains = (each for _, each in network.structure.lines if isinstance(each, Domain))
        listed = {each.variable: value for each in domains for value in each.values or () if is_rounded(value)}
        for node in network.nodes:
            variable = network.structure.variables.get(node.variable)
            source = self._source((node.kind == "unknown" and variable and variable.conditional) or node.expr, node)
            self.sources.append(source or listed.get(node.variable))

    def _source(self, expr: Expr, node: Node) -> int | None:
        if expr.op == "name":
            return self.sources[node.input(expr.text)]
        written = expr.args[::2] if expr.op in CHOICES else [expr] * (expr.op == "number")
        sources = [self._source(arg, node) for arg in expr.args]
        source = next(filter(None, [*filter(is_rounded, map(exact_value, written)), *sources]), None)
        if source and self._needs_last_digits(expr, node, sources):
            raise QueryError(
                f"The answer may turn on the last digits of {source}, and a number holds only about 16. "
                f"Put an identifier in quotes, or write a measurement as {source:.6g}."
            )
        return None if expr.op in LOGICAL else source

    def _needs_last_digits(self, expr: Expr, node: Node, sources: list[int | None]) -> bool:
        if expr.op not in ("+", "compare", "in"):
            return expr.op in ("%", "//") or (expr.op == "**" and sources[1] is not None)
        spans = [node_span(node._replace(expr=arg), self.spans) for arg in expr.args]
        if expr.op == "+":
            return _may_cancel(spans)
        return any(_may_cancel([one, (-high, -low)]) for one, (low, high) in combinations(spans, 2))


def _may_cancel(spans: list[Span]) -> bool:
    """Whether two of the numbers may be large while their sum is near 0."""
    *_, second, largest = sorted(max(-low, high) for low, high in spans)
    margin = largest / SMALL
    return second >= SMALL and not (sum(low for low, _ in spans) > margin or sum(high for _, high in spans) < -margin)
