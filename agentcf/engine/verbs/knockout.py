"""`knockout`: what lies downstream of a variable, and how it shifts once the variable's influence is removed.

This is not a counterfactual. It looks at no case, and cuts the arrows out of the variable.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from agentcf.engine.graph import full_graph
from agentcf.language.answer import Impact, Knockout
from agentcf.language.expression import Expr, Value, equals, literal, name, setting, term
from agentcf.language.structure import Structure

MAX_EVALUATED = 200
Point = Callable[[Expr], float | None]


def knockout(structure: Structure, expr: Expr, point: Point, has_rates: bool) -> dict[str, Any]:
    """`has_rates` says whether there are facts or data."""
    subject = expr.subjects[0]
    removed, *baseline = subject.args or (subject,)
    graph, variable = full_graph(structure), structure.variables[removed.text]
    if (
        not baseline
        and not variable.unbounded
        and (
            not variable.values or 0 in variable.values or (variable.mechanism and removed.text not in structure.texts)
        )
    ):
        baseline = [literal(0)]
    paths: dict[str, int] = {}
    kept: dict[str, int] = {}
    distance = {removed.text: 0}
    for each, parents in graph.parents.items():
        paths[each] = sum(paths[parent] for parent in parents) or 1
        kept[each] = 0 if each == removed.text else sum(kept[parent] for parent in parents) if parents else 1
        if steps := [distance[parent] for parent in parents if parent in distance]:
            distance[each] = min(steps) + 1
    impacts = []
    for count, each in enumerate(
        sorted(distance.keys() - {removed.text}, key=lambda v: (distance[v], graph.position[v]))
    ):
        shape: dict[str, Any] = {
            "variable": each,
            "distance": distance[each],
            "paths_lost": float(1 - Fraction(kept[each], paths[each])),
        }
        effect = structure.variables[each]
        # Bounding a variable about which nothing is said is slow, and cannot give a point.
        is_described = has_rates or effect.definition or len(effect.values or ()) == 1
        numbers = baseline and count < MAX_EVALUATED and not effect.unbounded and is_described
        shifts = _shifts(structure, each, setting(removed.text, baseline[0]), point) if numbers else []
        value, before, after = max(shifts, key=lambda s: abs((s[1] or 0) - (s[2] or 0)), default=(None, None, None))
        impacts.append(Impact(**shape, value=value, before=before, after=after))
    warnings = ["A knockout is not a counterfactual: it looks at no particular case."]
    if not baseline and variable.values:
        warnings.append(f"For numbers, name the value that its effects should read: knockout({removed.text}=...).")
    return {
        "status": "identified",
        "method": "knockout",
        "result": Knockout(variable=removed.text, impacts=tuple(impacts)),
        "warnings": tuple(warnings),
    }


def _shifts(
    structure: Structure, variable: str, change: Expr, point: Point
) -> list[tuple[Value | None, float | None, float | None]]:
    """The mean before and after; for text, each value's probability."""
    subjects = {text: equals(name(variable), literal(text)) for text in structure.texts.get(variable) or ()}
    return [
        (value, point(term("E", (subject,))), point(term("E", (subject,), (), (change,))))
        for value, subject in (subjects.items() or [(None, name(variable))])
    ]
