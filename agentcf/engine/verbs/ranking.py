"""`rank_interventions`: the single changes that raise an outcome most surely for their cost."""

from collections.abc import Callable, Iterator
from typing import Any

from agentcf.engine.errors import Inapplicable
from agentcf.engine.graph import valued_graph
from agentcf.engine.identification.domains import Domains
from agentcf.engine.problem import Problem
from agentcf.engine.solution import Solution
from agentcf.language.answer import Option, Ranking, Status
from agentcf.language.expression import Expr, Value, difference, had, literal, name, names_in, setting, term

MAX_OPTIONS = 400
MAX_VALUES = 12
LEVELS = (0.1, 0.9)
"""A variable with many values is tried at these quantiles."""


def rank_interventions(problem: Problem, expr: Expr, status_of: Callable[[Expr, Solution], Status]) -> dict[str, Any]:
    structure, costs = problem.structure, problem.settings.costs
    (outcome,), given = expr.subjects, expr.given
    graph = valued_graph(structure)
    upstream = graph.ordered(graph.ancestors(names_in(outcome)) - set(names_in(outcome)))
    candidates = [
        v for v in upstream if not structure.variables[v].latent and costs.get(f"do({v})", costs.get(v)) != float("inf")
    ]
    if len(candidates) > MAX_OPTIONS / 2:
        raise Inapplicable(f"the outcome has {len(candidates)} causes, and at most {MAX_OPTIONS // 2} can be ranked")
    options, exact, untried = [], True, []
    for variable in candidates:
        values = list(_values(problem, variable))
        untried += [variable] * (not values)
        for value in values:
            effect = term("E", (difference(had(outcome, setting(variable, literal(value))), outcome),), given)
            found = problem.solve(effect)[0]
            cost = costs.get(f"do({variable})", costs.get(variable, 1.0))
            exact &= found.interval is None
            size: dict[str, Any] = {"effect": found.low} if found.is_point else {"bounds": (found.low, found.high)}
            score = found.low / cost if found.low > -float("inf") else None
            options.append(
                Option(variable=variable, value=value, status=status_of(effect, found), cost=cost, score=score, **size)
            )
    options.sort(key=lambda o: (o.score is None, -round(o.score or 0, 12), o.status != "identified", o.cost))
    if untried:
        problem.warnings.append(f"Not ranked, since the model gives no values to try: {', '.join(untried)}.")
    settled = all(option.status == "identified" for option in options)
    status = (
        "identified"
        if settled
        else "bounded"
        if any(o.status != "not_identified" for o in options)
        else "not_identified"
    )
    return {
        "status": status,
        "method": "one intervention at a time",
        "result": Ranking(options=tuple(options)),
        "exact": exact,
    }


def _values(problem: Problem, variable: str) -> Iterator[Value]:
    values = Domains(problem.structure)[variable]
    if values and (len(values) <= MAX_VALUES or variable in problem.structure.texts):
        yield from values
        return
    ends = [problem.solve(term("quantile", (name(variable),))._replace(number=level))[0] for level in LEVELS]
    yield from dict.fromkeys(found.low if values else float(f"{found.low:.3g}") for found in ends if found.is_point)
