"""Bounds that need no program, for when one is too large: from consistency, and from Fréchet's inequalities."""

from collections.abc import Callable

from agentcf.engine.graph import valued_graph
from agentcf.engine.identification.ball_arithmetic import COMPUTED
from agentcf.engine.interval_arithmetic import Span, trivial_range
from agentcf.language.expression import (
    Expr,
    all_of,
    equals,
    had,
    in_actual_world,
    literal,
    name,
    names_in,
    set_in,
    settings_in,
    term,
)
from agentcf.language.structure import Structure

Point = Callable[[Expr], float | None]
"""A term's value, if it is identified and known."""


def frechet_bounds(structure: Structure, asked: Expr, point: Point) -> Span:
    low, high = trivial_range(structure, asked)
    subjects, given, do = asked.parts
    subjects, given = (tuple(had(part, *do) for part in parts) for parts in (subjects, given))
    if asked.op == "quantile":
        return low, high
    if (value := point(asked)) is not None:
        return value, value
    spans = [(low, high), _by_consistency(structure, asked.op, subjects, given, (low, high), point)]
    if asked.op == "P" and len(subjects) > 1:
        parts = [frechet_bounds(structure, term("P", (subject,), given), point) for subject in subjects]
        spans.append((sum(a for a, _ in parts) - len(parts) + 1 - 1e-15, min(b for _, b in parts)))
    return max(a for a, _ in spans), min(b for _, b in spans)


def _by_consistency(
    structure: Structure, op: str, subjects: tuple[Expr, ...], given: tuple[Expr, ...], trivial: Span, point: Point
) -> Span:
    """Where a variable already had the value it is set to, the imagined world is the actual one."""
    settings = {change for part in (*subjects, *given) for change in settings_in(part)}
    if not settings or any(change.op != "set" or names_in(change.args[0]) for change in settings):
        return trivial
    agrees = all_of(tuple(equals(name(change.text), change.args[0]) for change in sorted(settings)))
    differs = Expr("not", (agrees,))
    downstream = valued_graph(structure).descendants(change.text for change in settings)
    # Evidence that no setting can change holds in every world, so everything below is conditional on it.
    shared = tuple(in_actual_world(seen) for seen in given if downstream.isdisjoint(names_in(seen)))
    rest = tuple(seen for seen in given if not downstream.isdisjoint(names_in(seen)))
    actual = tuple(seen for seen in rest if not set_in(seen))
    seen_here = (agrees, *map(in_actual_world, rest))
    target = in_actual_world(all_of(subjects))

    def chance(*events: Expr) -> float | None:
        return point(term("P", events, shared))

    inside, outside = chance(*seen_here), chance(differs, *actual)
    if op == "P":
        total = chance(target, *seen_here)
    else:
        total = point(term("E", (Expr("if", (target, all_of(seen_here), literal(0))),), shared))
    if inside is None or outside is None or total is None or inside + outside <= 0:
        return trivial
    least, most = (outside * end if outside else 0.0 for end in trivial)
    if op == "P" and actual == rest:
        overall, agreeing, differing = chance(*subjects), chance(target, agrees), chance(differs)
        if overall is not None and agreeing is not None and differing is not None:
            error = COMPUTED * (overall + differing)  # The differences may be far smaller than what they are taken of.
            least = max(least, overall - agreeing + outside - differing - error)
            most = min(most, overall - agreeing + error)
    return (total + least) / (inside + outside), (total + most) / (inside + outside)
