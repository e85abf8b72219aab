"""The range of a quantity over every model that meets the facts."""

from collections.abc import Callable
from dataclasses import replace

from agentcf.engine.finding import Finding
from agentcf.engine.graph import valued_graph
from agentcf.engine.identification.identify import mentioned
from agentcf.engine.identification.knowledge import Knowledge
from agentcf.engine.identification.program import Contradictory, Program, build, finished
from agentcf.engine.identification.responses import Polynomial, degree, expansion_of, substituted
from agentcf.engine.identification.solvers import linear_range, margin, polynomial_range, range_over_corners
from agentcf.engine.inference.outcome import Impossible, Unsuited
from agentcf.engine.ranges import Span
from agentcf.language.expression import Expr
from agentcf.language.structure import Structure

LINEAR = "linear program on response types"
_RELAXED = "the program treats a chain of hidden causes as one, which may widen the range"


def bound(knowledge: Knowledge, expr: Expr, outer: Callable[[], Span], deadline: float) -> Finding:
    """`outer` gives valid bounds by other means. It is called only if the program alone may not be sharp."""
    knowledge = replace(knowledge, structure=_without_private_causes(knowledge, expr))
    fraction = expansion_of(knowledge.structure).fraction(expr)
    try:
        program = build(knowledge, [fraction])
        conditions = [substituted(each, program.known) for each in fraction.conditions]
        _require_possible(program, conditions)
    except Contradictory:
        raise Unsuited("the facts are too close to a contradiction to solve reliably") from None
    program.positive += [each for each in conditions if degree(each)]
    near, (top, bottom), exact = finished(program, [fraction.top, fraction.bottom])
    if not (degree(top) or degree(bottom)):
        value = top.get((), 0.0) / bottom[()]
        return Finding(value, value, "substitution of the facts")
    known: Span | None = None
    linear = degree(top) <= 1 and degree(bottom) <= 1
    if span := (linear_range if linear else range_over_corners)(near, top, bottom, deadline):
        found = Finding(*span, LINEAR)
        if found.is_point or (near.is_linear and exact):
            return found
        known = _meet((found.low, found.high), outer())
        if near.is_linear:
            return Finding(*known, LINEAR, sharp=False, reason=_RELAXED)
    found = polynomial_range(near, top, bottom, known or outer(), deadline)
    if exact or found.is_point or not found.sharp:
        return found
    return Finding(found.low, found.high, found.method, sharp=False, reason=_RELAXED)


def _without_private_causes(knowledge: Knowledge, expr: Expr) -> Structure:
    """A root that nothing mentions, and that has one effect, is only more of that effect's noise."""
    structure, graph = knowledge.structure, valued_graph(knowledge.structure)
    named = mentioned(expr).union(*(mentioned(claim.quantity) for claim in knowledge.claims))
    relevant, private = graph.ancestors(named), set[str]()
    for each in graph.ordered(relevant - named - graph.siblings.keys()):
        effects = [child for child in graph.children[each] if child in relevant]
        stated = (structure.variables[v].mechanism or structure.variables[v].conditional for v in (each, *effects))
        if len(effects) == 1 and private.issuperset(graph.parents[each]) and not any(stated):
            private.add(each)
    if not private:
        return structure
    smaller = graph.project(private | (graph.parents.keys() - relevant))
    key = ("without", frozenset(smaller.parents))
    found: Structure = structure.cache.setdefault(key, replace(structure, cache={"valued graph": smaller}))
    return found


def _meet(one: Span, other: Span) -> Span:
    return max(one[0], other[0]), min(one[1], other[1])


def _require_possible(program: Program, conditions: list[Polynomial]) -> None:
    if any(not degree(each) and each.get((), 0.0) <= 0 for each in conditions):
        raise Impossible
    if linear := [each for each in conditions if degree(each) == 1]:
        whole = Program(program.expansion, program.zero + program.pins(), program.at_most_zero)
        if margin(whole.near(linear), linear) <= 1e-12:
            raise Impossible
