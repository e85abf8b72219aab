"""ID, IDC, ID* and IDC* as one procedure: a term is a sum of products of c-factors of its counterfactual graph.

A factor is identified if its worlds do not conflict, and ID identifies it (Correa, Lee and Bareinboim, 2021).
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from agentcf.engine.graph import Graph, observed_graph, valued_graph
from agentcf.engine.identification.c_factors import Blocked, Formula, c_factor
from agentcf.engine.identification.counterfactual_graph import Quotient, districts, fixed_values, quotient
from agentcf.engine.identification.criteria import back_door_set
from agentcf.engine.twin_network import TwinQuery
from agentcf.language.expression import (
    Expr,
    Value,
    mentioned,
    names_in,
    set_in,
)
from agentcf.language.structure import Structure, Variable

MAX_GREEDY = 16


class Piece(NamedTuple):
    """A c-factor, and the node that gives the value of each of its members and their parents."""

    formula: Formula
    nodes: dict[str, int]


class Identified(NamedTuple):
    quotient: Quotient
    top: list[Piece]
    bottom: list[Piece]


def bare(graph: Graph, values: Mapping[str, tuple[Value, ...] | None]) -> Structure:
    """A model that says nothing but the graph and the variables' values."""
    structure = Structure(None, [])
    for name, parents in graph.parents.items():
        structure.variables[name] = Variable(name, 0, values=values.get(name), declared=True, parents=parents)
    structure.cache["valued graph"] = graph
    return structure


def identify(structure: Structure, term: Expr) -> Identified:
    """The term in observed conditionals, on a `bare` structure. Raises `Blocked`."""
    if term.op == "quantile":
        term = term._replace(op="E")
    parts = quotient(structure, term)
    return Identified(parts, _pieces(parts.top) if parts.top else [], _pieces(parts.bottom))


def _pieces(twin: TwinQuery) -> list[Piece]:
    graph, nodes, fixed = valued_graph(twin.network.structure), twin.network.nodes, fixed_values(twin)
    pieces = []
    for district in districts(twin.network):
        members = [nodes[index].variable for index in district]
        reads: dict[str, int] = {}
        for index in district:
            node = nodes[index]
            if node.source != node.variable and node.variable in graph.siblings:
                raise Blocked(f"`{node.variable}` shares a hidden cause, so it has no noise of its own to redraw")
            for name, at in (*zip(node.names, node.inputs, strict=True), (node.variable, index)):
                first = reads.setdefault(name, at)
                if first != at and not (first in fixed and fixed[first] == fixed.get(at)):
                    raise Blocked(_conflict(name, members))
        pieces.append(Piece(c_factor(graph, frozenset(members)), reads))
    return pieces


def _conflict(name: str, members: list[str]) -> str:
    twice = [member for member in members if members.count(member) > 1]
    if twice:
        return f"it needs `{twice[0]}` in two worlds of one case, and no case can be seen in both (a w-graph)"
    others = ", ".join(f"`{member}`" for member in members if member != name)
    if name in members:
        return f"`{name}` takes one value by itself and is set to another, and it shares a hidden cause with {others}"
    return f"{others} share a hidden cause and would have to be seen under two values of `{name}` at once"


def views(structure: Structure, term: Expr, unseen: frozenset[str] = frozenset()) -> Iterator[Graph]:
    """Projections of the graph on which to identify a term: small ones, for short formulas, and last the whole."""
    named = mentioned(term)
    whole = observed_graph(structure)
    if hidden := named.difference(whole.parents):
        raise Blocked(f"`{min(hidden)}` is latent")
    whole = whole.project(unseen.intersection(whole.parents) - named)
    everything = whole.ancestors(named)

    def on(kept: set[str]) -> Graph:
        return whole.project(whole.parents.keys() - kept)

    yield on(named)
    treatments = set_in(term)
    outcomes = set(names_in(term.args[0])) - treatments
    if treatments and outcomes and (adjusted := back_door_set(whole, treatments, outcomes)):
        yield on(named | adjusted)
    if len(everything) <= MAX_GREEDY and _identifies(on(everything), term):
        kept = set(everything)
        for name in whole.ordered(everything - named):
            kept = kept - {name} if _identifies(on(kept - {name}), term) else kept
        yield on(kept)
    yield on(everything)


def _identifies(graph: Graph, term: Expr) -> bool:
    try:
        identify(bare(graph, dict.fromkeys(graph.parents, (0, 1))), term)
    except Blocked:
        return False
    return True


def identifications(
    structure: Structure,
    term: Expr,
    values: Mapping[str, tuple[Value, ...] | None],
    unseen: frozenset[str] = frozenset(),
) -> Iterator[Identified]:
    """The term's estimands, simplest first. Raises `Blocked` if it has none."""
    tried: list[Graph] = []
    blocked, found = None, False
    for graph in views(structure, term, unseen):
        if graph not in tried:
            tried.append(graph)
            try:
                yield identify(bare(graph, values), term)
                found = True
            except Blocked as why:
                blocked = why
    if blocked and not found:
        raise blocked
