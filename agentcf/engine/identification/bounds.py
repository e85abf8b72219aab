"""The range of a quantity over every model that meets the facts."""

import math
from collections.abc import Callable
from dataclasses import replace

from agentcf.engine.cache import cached
from agentcf.engine.clock import Deadline
from agentcf.engine.errors import Impossible, Inapplicable
from agentcf.engine.graph import valued_graph
from agentcf.engine.identification.ball_arithmetic import RESOLVED, ZERO
from agentcf.engine.identification.knowledge import SUBSTITUTION, Knowledge
from agentcf.engine.identification.linear_program import End, Ends, can_be_positive, ends_of, linear_range
from agentcf.engine.identification.polynomial_program import WITNESSED, polynomial_range
from agentcf.engine.identification.program import Contradictory, Program, build, finished
from agentcf.engine.identification.response_types import Polynomial, degree, expansion_of, substituted
from agentcf.engine.identification.vertex_enumeration import range_over_vertices
from agentcf.engine.solution import Solution
from agentcf.language.expression import Expr, mentioned, terms_in
from agentcf.language.query import rung
from agentcf.language.structure import Structure

LINEAR = "linear program on response types"
POLYNOMIAL = "polynomial program on response types"
_RELAXED = "the program treats a chain of hidden causes as one, which may widen the range"
_UNPROVED = "no model was found that reaches its ends, so the range may be wider than it need be"


def bound(
    knowledge: Knowledge, expr: Expr, outer: Callable[[], Solution] | None, deadline: Deadline, seconds: float = 0.0
) -> Solution:
    """`outer` gives valid bounds by other means, and is called only if the program alone may not be sharp.

    Without it, no polynomial program is searched. With it, one is for at most `seconds`.
    """
    knowledge = replace(knowledge, structure=_without_private_causes(knowledge, expr))
    asked = expansion_of(knowledge.structure).ratio(expr, asked=True)
    try:
        program = build(knowledge, deadline, [asked])
    except Contradictory:
        raise Inapplicable("the facts are too close to a contradiction to solve reliably") from None
    conditions = [substituted(each, program.known) for each in asked.conditions]
    _require_possible(program, conditions, deadline)
    program.positive += [each for each in conditions if degree(each)]
    near, (top, bottom), exact = finished(program, [asked.top, asked.bottom])
    if not degree(bottom) and bottom.get((), ZERO).may_be_zero:
        raise Inapplicable("the facts have too few digits to tell whether the condition is possible")
    if not (degree(top) or degree(bottom)):
        return _solution(ends_of(top.get((), ZERO) / bottom[()]), SUBSTITUTION, program.rarest)
    linear = degree(top) <= 1 and degree(bottom) <= 1
    found = Solution(-math.inf, math.inf, LINEAR, sharp=False, reason=_UNPROVED, settled=True)
    if ends := (linear_range if linear else range_over_vertices)(near, top, bottom, deadline):
        found = _solution(ends, LINEAR, program.rarest)
        if found.is_point or (found.sharp and near.is_linear and exact):
            return found
        found = replace(found, sharp=False, reason=found.reason or (_UNPROVED if exact else _RELAXED))
    if outer is None:
        return found
    if (other := outer()).is_point or other.sharp:
        return other
    found = found.within((other.low, other.high))
    if ends and near.is_linear:
        return found
    search = Deadline(min(deadline.left, seconds))
    ends = polynomial_range(near, top, bottom, (found.low, found.high), search, check=exact)
    found = _solution(ends, POLYNOMIAL, program.rarest, WITNESSED)
    if not (found.sharp or search.left):
        return replace(found, reason="the polynomial program reached its time limit")
    return found if exact or found.is_point else replace(found, sharp=False, reason=_RELAXED)


def _solution(ends: Ends, method: str, rarest: float, within: float = RESOLVED) -> Solution:
    """A range is a point if rounding explains its width, and is small beside it or beside the rarest rate stated."""
    low, high = ends
    size = max([rarest, *(abs(end.value) for end in ends if math.isfinite(end.value))])
    sharp = max(low.error, high.error) <= within * size
    if sharp and high.value - low.value <= 2 * (low.error + high.error):
        value = _simplest(low.value, high.value)
        return Solution(value, value, method, settled=True)
    inner = [End(end.value, min(end.error, 1e-12 * size) if sharp else 0.0) for end in ends]
    return Solution(
        _simplest(low.value, low.value + inner[0].error),
        _simplest(high.value - inner[1].error, high.value),
        method,
        sharp,
        reason=None if sharp else _UNPROVED,
        settled=True,
    )


def _simplest(low: float, high: float) -> float:
    """The number between two that has the fewest digits."""
    if low >= high:
        return low
    shortened = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    return 0.0 if low <= 0 <= high else next(each for each in shortened if low <= each <= high)


def observed_range(knowledge: Knowledge, expr: Expr, deadline: Deadline) -> Solution | None:
    """With no intervention, facts are linear in the joint distribution. Sharp if the graph allows every one."""
    if rung(expr) > 1 or any(each.op == "quantile" for each in terms_in(expr)):
        return None
    if (joint := knowledge.without_the_graph(mentioned(expr))) is None:
        return None
    found = bound(joint[0], expr, None, deadline)
    return replace(found, sharp=found.sharp and joint[1], method="linear program on the joint distribution")


def _without_private_causes(knowledge: Knowledge, expr: Expr) -> Structure:
    """A root that nothing mentions, and that has one effect, is only more of that effect's noise."""
    structure, graph = knowledge.structure, valued_graph(knowledge.structure)
    named = mentioned(expr).union(*(mentioned(fact.quantity) for fact in knowledge.facts))
    relevant, private = graph.ancestors(named), set[str]()
    for each in graph.ordered(relevant - named - graph.siblings.keys()):
        effects = [child for child in graph.children[each] if child in relevant]
        stated = (structure.variables[v].definition for v in (each, *effects))
        if len(effects) == 1 and private.issuperset(graph.parents[each]) and not any(stated):
            private.add(each)
    if not private:
        return structure
    smaller = graph.project(private | (graph.parents.keys() - relevant))
    key = ("without", frozenset(smaller.parents))
    return cached(structure.cache, key, lambda: replace(structure, cache={"valued graph": smaller}))


def _require_possible(program: Program, conditions: list[Polynomial], deadline: Deadline) -> None:
    if any(not degree(each) and each.get((), ZERO).high <= 0 for each in conditions):
        raise Impossible
    if linear := [each for each in conditions if degree(each) == 1]:
        whole = Program(program.expansion, program.zero + program.pins(), program.at_most_zero)
        if not can_be_positive(whole.near(linear), linear, deadline):
            raise Impossible
