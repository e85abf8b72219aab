"""The graph steps of ID* and IDC* (Shpitser and Pearl, 2008), on the network of a term's worlds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from agentcf.engine.graph import valued_graph
from agentcf.engine.inference.outcome import Impossible
from agentcf.engine.inference.worlds import Case, Network, Node, draws_in, lay_out, literals
from agentcf.engine.values import encode
from agentcf.language.expression import Expr, literal
from agentcf.language.structure import Structure


def fixed_values(case: Case) -> dict[int, float]:
    """The nodes that are observed or set to a constant."""
    fixed = dict(case.observed)
    for index, node in enumerate(case.network.nodes):
        if node.expr.op in ("number", "text"):
            value = node.expr.number if node.expr.op == "number" else encode(node.expr.text)
            if fixed.setdefault(index, value) != value:
                raise Impossible
    return fixed


def make_cg(case: Case) -> Case:
    """Merge copies of a variable whose parents are known to have the same values: they are the same event."""
    if case.contradictory:
        raise Impossible
    while any(len(copies) > 1 for copies in case.network.copies.values()):
        fixed = fixed_values(case)
        twin: list[int] = []
        first: dict[object, int] = {}
        for index, node in enumerate(case.network.nodes):
            parents = tuple(("is", fixed[twin[at]]) if twin[at] in fixed else twin[at] for at in node.inputs)
            twin.append(first.setdefault((node.source or node.expr, parents), index))
        if twin == list(range(len(twin))):
            break
        observed: dict[int, float] = {}
        for index, value in case.observed.items():
            if observed.setdefault(twin[index], value) != value:
                raise Impossible
        nodes = [node._replace(inputs=tuple(twin[at] for at in node.inputs)) for node in case.network.nodes]
        case = _pruned(case, nodes, tuple(twin[at] for at in case.targets), observed)
    return case


def _pruned(case: Case, nodes: Sequence[Node], targets: tuple[int, ...], observed: dict[int, float]) -> Case:
    """The case on the ancestors of its targets and observations."""
    kept = Network(case.network.structure, list(nodes)).upstream((*targets, *observed))
    place = {old: new for new, old in enumerate(kept)}
    renumbered = [nodes[old]._replace(inputs=tuple(place[at] for at in nodes[old].inputs)) for old in kept]
    return Case(
        Network(case.network.structure, renumbered),
        tuple(place[at] for at in targets),
        {place[at]: value for at, value in observed.items()},
    )


def linked_groups(members: Iterable[int], links: Iterable[Sequence[int]]) -> list[list[int]]:
    leader = {member: member for member in members}

    def find(member: int) -> int:
        while leader[member] != member:
            leader[member] = leader[leader[member]]
            member = leader[member]
        return member

    for link in links:
        for other in link[1:]:
            leader[find(other)] = find(link[0])
    groups: dict[int, list[int]] = {}
    for member in leader:
        groups.setdefault(find(member), []).append(member)
    return list(groups.values())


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
    return linked_groups(network.open, ([at for at in link if at in members] for link in _sharing_noise(network)))


class Quotient(NamedTuple):
    """A term as `top / bottom`, two probabilities (or a mean and a probability) with their common factors cancelled."""

    top: Case | None
    """None if the event contradicts the evidence. A mean has one target, and a probability none."""
    bottom: Case
    cancelled: list[Case]
    """Factors of the evidence that say nothing about the target. They must still be possible."""


def quotient(structure: Structure, term: Expr) -> Quotient:
    key = ("quotient", term)
    if key not in structure.cache:
        structure.cache[key] = _quotient(structure, term)
    found: Quotient = structure.cache[key]
    return found


def _quotient(structure: Structure, term: Expr) -> Quotient:
    subjects, given, do = (group.args for group in term.args)
    events = list(literals(subjects)) if term.op == "P" or _is_true(structure, subjects[0], do) is subjects[0] else []
    targets = tuple(subject if value is not None else _is_true(structure, subject, do) for subject, value in events)
    case = make_cg(lay_out(structure, targets or subjects, given, do))
    fixed, nodes = fixed_values(case), case.network.nodes
    links = [[index, *(at for at in node.inputs if at not in fixed)] for index, node in enumerate(nodes)]
    asked = [at for at in case.targets if at not in fixed]
    parts = linked_groups(range(len(nodes)), [*links, *_sharing_noise(case.network), asked])

    def only(part: Sequence[int], targets: tuple[int, ...]) -> Case:
        inside = set(part)
        constant = {
            at: Node("", "", "mechanism", Expr("number", (), "", fixed[at]), (), ()) for at in fixed if at not in inside
        }
        observed = {at: value for at, value in case.observed.items() if at in inside}
        return _pruned(case, [constant.get(at, node) for at, node in enumerate(nodes)], targets, observed)

    near = next((part for part in parts if asked and asked[0] in part), [])
    cancelled = [only(part, ()) for part in parts if part is not near and not case.observed.keys().isdisjoint(part)]
    top = only(near, case.targets)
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
    case = lay_out(structure, (subject,), (), do)
    return subject if case.network.is_logical(case.targets[0]) else Expr("compare", (subject, literal(0)), "!=")
