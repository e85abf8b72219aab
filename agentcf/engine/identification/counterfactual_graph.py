"""The graph steps of ID* and IDC* (Shpitser and Pearl, 2008), on the network of a term's worlds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from agentcf.engine.cache import cached
from agentcf.engine.errors import Impossible
from agentcf.engine.graph import connected_components, valued_graph
from agentcf.engine.twin_network import Network, TwinQuery, fixed_at, lay_out, literals
from agentcf.engine.values import encoded
from agentcf.language.expression import Expr, draws_in, literal
from agentcf.language.structure import Structure


def fixed_values(twin: TwinQuery) -> dict[int, float]:
    """The nodes that are observed or set to a constant."""
    fixed = dict(twin.observed)
    for index, node in enumerate(twin.network.nodes):
        if node.expr.op in ("number", "text"):
            value = encoded(node.expr)
            if fixed.setdefault(index, value) != value:
                raise Impossible
    return fixed


def make_cg(twin: TwinQuery) -> TwinQuery:
    """Merge copies of a variable whose parents are known to have the same values: they are the same event."""
    if twin.contradictory:
        raise Impossible
    while any(len(copies) > 1 for copies in twin.network.copies.values()):
        fixed = fixed_values(twin)
        same_as: list[int] = []
        first: dict[object, int] = {}
        for index, node in enumerate(twin.network.nodes):
            parents = tuple(("is", fixed[same_as[at]]) if same_as[at] in fixed else same_as[at] for at in node.inputs)
            same_as.append(first.setdefault((node.source or node.expr, parents), index))
        if same_as == list(range(len(same_as))):
            break
        observed: dict[int, float] = {}
        for index, value in twin.observed.items():
            if observed.setdefault(same_as[index], value) != value:
                raise Impossible
        nodes = [node._replace(inputs=tuple(same_as[at] for at in node.inputs)) for node in twin.network.nodes]
        twin = replace(twin, observed=observed).excerpt([same_as[at] for at in twin.targets], observed, nodes)
    return twin


def _sharing_noise(network: Network) -> list[list[int]]:
    copies = network.copies
    noisy = [
        each
        for each in copies.values()
        if network.nodes[each[0]].kind != "mechanism" or draws_in(network.nodes[each[0]].expr)
    ]
    hidden = valued_graph(network.structure).hidden
    return noisy + [[index for name in group for index in copies.get(name, ())] for group in hidden]


def districts(network: Network) -> list[list[int]]:
    """The open nodes, grouped by shared noise and hidden causes: the c-components of the counterfactual graph."""
    members = set(network.open)
    return connected_components(
        network.open, ([at for at in link if at in members] for link in _sharing_noise(network))
    )


class Quotient(NamedTuple):
    """A term as `top / bottom`, two probabilities (or a mean and a probability) with their common factors cancelled."""

    top: TwinQuery | None
    """None if the event contradicts the evidence. A mean has one target, and a probability none."""
    bottom: TwinQuery
    cancelled: list[TwinQuery]
    """Factors of the evidence that say nothing about the target. They must still be possible."""


def quotient(structure: Structure, term: Expr) -> Quotient:
    return cached(structure.cache, ("quotient", term), lambda: _quotient(structure, term))


def _quotient(structure: Structure, term: Expr) -> Quotient:
    subjects, given, do = term.parts
    events = list(literals(subjects)) if term.op == "P" or _is_true(structure, subjects[0], do) is subjects[0] else []
    targets = tuple(subject if value is not None else _is_true(structure, subject, do) for subject, value in events)
    twin = make_cg(lay_out(structure, targets or subjects, given, do))
    fixed, nodes = fixed_values(twin), twin.network.nodes
    links = [[index, *(at for at in node.inputs if at not in fixed)] for index, node in enumerate(nodes)]
    asked = [at for at in twin.targets if at not in fixed]
    parts = connected_components(range(len(nodes)), [*links, *_sharing_noise(twin.network), asked])

    def only(part: Sequence[int], targets: tuple[int, ...]) -> TwinQuery:
        inside = set(part)
        cut = [fixed_at(fixed[at]) if at in fixed and at not in inside else node for at, node in enumerate(nodes)]
        observed = {at: value for at, value in twin.observed.items() if at in inside}
        return replace(twin, observed=observed).excerpt(targets, observed, cut)

    near = next((part for part in parts if asked and asked[0] in part), [])
    cancelled = [only(part, ()) for part in parts if part is not near and not twin.observed.keys().isdisjoint(part)]
    top = only(near, twin.targets)
    if not events:
        return Quotient(top, only(near, ()), cancelled)
    try:
        observed = dict(top.observed)
        for index, (_, value) in zip(top.targets, events, strict=True):
            if observed.setdefault(index, wanted := 1.0 if value is None else value) != wanted:
                raise Impossible
        joint = make_cg(replace(top, targets=(), observed=observed))
        fixed_values(joint)
    except Impossible:
        return Quotient(None, only(near, ()), cancelled)
    return Quotient(joint, only(near, ()), cancelled)


def _is_true(structure: Structure, subject: Expr, do: tuple[Expr, ...]) -> Expr:
    inner = subject
    while inner.op == "world":
        inner = inner.args[0]
    variable = structure.variables[inner.text] if inner.op == "name" else None
    if variable and not variable.mechanism and set(variable.values or (2,)) <= {0, 1}:
        return subject
    twin = lay_out(structure, (subject,), (), do)
    return subject if twin.network.is_logical(twin.targets[0]) else Expr("compare", (subject, literal(0)), "!=")
