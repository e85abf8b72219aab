"""The twin network: a query's worlds side by side, sharing their noise (Balke and Pearl, 1994).

A variable that two worlds compute from the same inputs is one node.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, NamedTuple

from agentcf.engine.errors import Inapplicable
from agentcf.engine.graph import valued_graph
from agentcf.engine.values import domain, encode
from agentcf.language.arithmetic import LARGE, constant, exact, exact_constant
from agentcf.language.expression import (
    CONTINUOUS,
    LOGICAL,
    Expr,
    all_of,
    draws_in,
    literal,
    name,
    names_in,
    rewrite,
)
from agentcf.language.printer import unparse
from agentcf.language.structure import Structure

CACHED_NETWORKS = 128
Kind = Literal["mechanism", "conditional", "unknown"]
DrawKey = tuple[str, float]
"""A draw's source, and its place in the line."""
World = tuple[Expr, ...]
"""Settings, at most one for each variable. The actual world has none."""


class Node(NamedTuple):
    variable: str
    """Empty for an expression of the query's own."""
    source: str
    """Nodes with one source share their noise. It is the variable's name, unless it is redrawn or replaced."""
    kind: Kind
    expr: Expr
    names: tuple[str, ...]
    inputs: tuple[int, ...]
    """The node that each of `names` reads."""

    def input(self, name: str) -> int:
        return self.inputs[self.names.index(name)]


@dataclass
class Network:
    structure: Structure
    nodes: list[Node] = field(default_factory=list)
    """Inputs come before the nodes that read them."""
    plans: dict[Any, Any] = field(default_factory=dict)
    _ids: dict[Any, int] = field(default_factory=dict)
    _worlds: dict[World, tuple[dict[str, Expr], set[str], dict[str, int]]] = field(default_factory=dict)

    @cached_property
    def copies(self) -> dict[str, list[int]]:
        """The nodes of each source. Read it once the network is complete."""
        copies: dict[str, list[int]] = {}
        for index, node in enumerate(self.nodes):
            if node.variable:
                copies.setdefault(node.source, []).append(index)
        return copies

    @cached_property
    def open(self) -> list[int]:
        """The nodes that the model leaves open: no distribution, or one that several worlds would have to share."""
        return [
            index
            for index, node in enumerate(self.nodes)
            if node.kind == "unknown" or (node.kind == "conditional" and len(self.copies[node.source]) > 1)
        ]

    @cached_property
    def continuous(self) -> set[int]:
        """The nodes that continuous noise lies behind."""
        found: set[int] = set()
        for index, node in enumerate(self.nodes):
            if not found.isdisjoint(node.inputs) or any(draw.op in CONTINUOUS for draw in draws_in(node.expr)):
                found.add(index)
        return found

    def domain(self, index: int) -> tuple[float, ...]:
        return domain(self.structure.variables[self.nodes[index].variable])

    def find(self, variable: str, world: World = ()) -> int | None:
        """A variable's node in a world, if the network has it."""
        found = self._worlds.get(_changed((), world))
        return found[2].get(variable) if found else None

    @property
    def worlds(self) -> int:
        return len(self._worlds)

    def read(self, expr: Expr, world: World = ()) -> int:
        """The node that holds an expression's value in a world."""
        if expr.op == "name":
            return self._variable(expr.text, world)
        if expr.op == "world":
            return self.read(expr.args[0], _changed(world, expr.args[1:]))

        def bind(part: Expr) -> Expr | None:
            return name(f"#{self.read(part, world)}") if part.op in ("name", "world") else None

        number = constant(expr)
        folds = number is not None and abs(number) < LARGE
        bound = Expr("number", (), "", (number or 0.0) + 0.0) if folds else rewrite(expr, bind)
        names = names_in(bound)
        return self._add(bound, Node("", "", "mechanism", bound, names, tuple(int(each[1:]) for each in names)))

    def _add(self, key: Any, node: Node) -> int:
        index = self._ids.setdefault(key, len(self.nodes))
        if index == len(self.nodes):
            self.nodes.append(node)
        return index

    def _variable(self, wanted: str, world: World) -> int:
        graph = valued_graph(self.structure)
        for each in ((), world):
            if each not in self._worlds:
                settings = {change.text: change for change in each}
                self._worlds[each] = (settings, graph.descendants(settings) if each else set(), {})
        settings, changed, found = self._worlds[world]
        stack = [wanted]
        while stack:
            current = stack[-1]
            change = settings.get(current)
            if current in found:
                pass
            elif world and current not in changed:
                found[current] = self._variable(current, ())
            elif change and change.op == "set":
                found[current] = self.read(change.args[0])
            else:
                names = names_in(change.args[0]) if change and change.args else graph.parents[current]
                if waiting := [each for each in names if each not in found]:
                    stack += reversed(waiting)
                    continue
                node = self._node(current, change, names, tuple([found[each] for each in names]))
                found[current] = self._add((node.source, node.inputs), node)
            stack.pop()
        return found[wanted]

    def _node(self, variable: str, change: Expr | None, names: tuple[str, ...], inputs: tuple[int, ...]) -> Node:
        source = unparse(change) if change else variable
        stated = self.structure.variables[variable]
        if mechanism := change.args[0] if change and change.args else stated.mechanism:
            return Node(variable, source, "mechanism", mechanism, names, inputs)
        if stated.conditional and variable not in valued_graph(self.structure).siblings:
            return Node(variable, source, "conditional" if names else "mechanism", stated.conditional, names, inputs)
        return Node(variable, source, "unknown", Expr("unknown"), names, inputs)

    def require_mechanisms(self, purpose: str) -> None:
        """Every node must have a mechanism, or be an input."""
        confounded = valued_graph(self.structure).siblings
        for node in self.nodes:
            if node.kind != "mechanism" and (node.inputs or node.variable in confounded):
                raise Inapplicable(f"{purpose} needs mechanisms, and `{node.variable}` has none. Write it with `=`")

    def is_logical(self, index: int) -> bool:
        """Whether a node can be seen to be 0 or 1."""
        node = self.nodes[index]
        while node.expr.op == "name":
            node = self.nodes[node.input(node.expr.text)]
        if node.kind == "unknown":
            return set(self.structure.variables[node.variable].values or (2,)) <= {0, 1}
        return node.expr.op in LOGICAL or (node.expr.op == "number" and node.expr.number in (0, 1))

    def truth(self, expr: Expr, world: World) -> int:
        index = self.read(expr, world)
        return index if self.is_logical(index) else self.read(Expr("compare", (expr, literal(0)), "!="), world)

    def upstream(self, start: list[int] | tuple[int, ...]) -> list[int]:
        """The nodes and all that they read, in order."""
        found = set(start)
        for index in range(max(found, default=-1), -1, -1):
            if index in found:
                found.update(self.nodes[index].inputs)
        return sorted(found)


@dataclass(frozen=True)
class TwinQuery:
    """One term on its twin network: what was observed, and the nodes asked about."""

    network: Network
    targets: tuple[int, ...]
    observed: dict[int, float]
    contradictory: bool = False
    """One node was observed at two values."""
    memo: dict[Any, Any] = field(default_factory=dict, init=False, compare=False)

    @property
    def unobserved(self) -> list[int]:
        """The open nodes that the evidence does not give."""
        return [index for index in self.network.open if index not in self.observed]

    def seeing(self, more: dict[int, float]) -> "TwinQuery":
        return replace(self, observed=self.observed | more)

    def excerpt(self, targets: Sequence[int], seen: Collection[int], nodes: list[Node] | None = None) -> "TwinQuery":
        """A query with only what lies behind some targets and some of the observations, perhaps on changed `nodes`."""
        whole = Network(self.network.structure, nodes or self.network.nodes)
        place = {index: at for at, index in enumerate(whole.upstream([*targets, *seen]))}
        kept = [(node := whole.nodes[at])._replace(inputs=tuple([place[each] for each in node.inputs])) for at in place]
        observed = {place[index]: value for index, value in self.observed.items() if index in place}
        return TwinQuery(Network(whole.structure, kept), tuple(place[index] for index in targets), observed)

    def about(self, index: int, part: Expr) -> "TwinQuery":
        """The same evidence, with a part of a node's mechanism as the target."""
        if part is (node := self.network.nodes[index]).expr:
            return self.excerpt([index], self.observed)
        nodes, read = [*self.network.nodes, fixed_at(0.0)], names_in(part)
        inputs = tuple(at if each in read else len(nodes) - 1 for each, at in zip(node.names, node.inputs, strict=True))
        alone = node._replace(expr=part, inputs=inputs) if part.op != "number" else fixed_at(part.number)
        return self.excerpt([len(nodes)], self.observed, [*nodes, alone])


def fixed_at(value: float) -> Node:
    return Node("", "", "mechanism", Expr("number", number=value), (), ())


class Observation(NamedTuple):
    """An event as an expression and the value it takes. A value of None means "is true"."""

    subject: Expr
    value: float | None


def literals(events: tuple[Expr, ...]) -> Iterator[Observation]:
    for event in events:
        if event.text == "==" and event.op == "compare" and event.args[1].op == "number":
            yield Observation(event.args[0], event.args[1].number)
        elif event.op == "and":
            yield from literals(event.args)
        elif event.op == "not":
            yield Observation(event.args[0], 0.0)
        elif event.op == "compare" and event.text == "==":
            left, right = event.args
            if (value := _fixed(right)) is not None:
                yield Observation(left, value)
            else:
                yield Observation(event, None) if (value := _fixed(left)) is None else Observation(right, value)
        else:
            yield Observation(event, None)


def _fixed(expr: Expr) -> float | None:
    """The value that an expression is, unless a double would lose digits of it."""
    if expr.op == "text":
        return encode(expr.text)
    number = constant(expr)
    if number is not None and abs(number) >= LARGE and isinstance(meant := exact_constant(expr), Fraction):
        return number if meant == exact(number) else None
    return number


def twin_query(structure: Structure, term: Expr) -> TwinQuery:
    latest: tuple[Expr, TwinQuery] | None = structure.cache.get("latest twin")
    if latest is None or latest[0] is not term:
        subjects, given, do = term.parts
        targets = (all_of(subjects),) if term.op == "P" else subjects
        latest = structure.cache["latest twin"] = (term, lay_out(structure, targets, given, do, term.op == "P"))
    return latest[1]


def lay_out(
    structure: Structure, targets: tuple[Expr, ...], given: tuple[Expr, ...], do: World = (), events: bool = False
) -> TwinQuery:
    """Queries that differ only in the observed values share a network, and so its elimination plans."""
    evidence = list(literals(given))
    key = (targets, events, do, tuple([(subject, value is None) for subject, value in evidence]))
    cache = structure.cache.setdefault("networks", {})
    if (entry := cache.get(key)) is None:
        network, world = Network(structure), _changed((), do)
        seen = [(network.truth if value is None else network.read)(subject, world) for subject, value in evidence]
        asked = tuple((network.truth if events else network.read)(target, world) for target in targets)
        if len(cache) >= CACHED_NETWORKS:
            cache.clear()
        entry = cache[key] = (network, seen, asked)
    network, seen, asked = entry
    pairs = [(index, 1.0 if value is None else value) for index, (_, value) in zip(seen, evidence, strict=True)]
    observed = dict(pairs)
    return TwinQuery(network, asked, observed, len(observed) < len(pairs) and len(observed) < len(set(pairs)))


def _changed(world: World, settings: World) -> World:
    return tuple(sorted(({change.text: change for change in (*world, *settings)}).values(), key=lambda s: s.text))
