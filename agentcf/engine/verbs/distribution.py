"""`distribution`: a target's whole distribution."""

from typing import Any

import numpy as np

from agentcf.engine.identification.domains import Domains
from agentcf.engine.inference.marginal import Marginal
from agentcf.engine.inference.methods import InputsNotPinned, marginals
from agentcf.engine.problem import Problem
from agentcf.engine.twin_network import twin_query
from agentcf.engine.values import decode, encode
from agentcf.language.answer import Distribution, Interval
from agentcf.language.expression import Expr, Value, equals, in_actual_world, literal, term
from agentcf.language.type_check import texts_of

LEVELS = (0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975)
MAX_LISTED = 50
MAX_POSSIBLE = 1000
_OPEN = {
    "status": "not_identified",
    "reason": "the model does not fix this distribution. Ask for one probability or mean to get its bounds",
}


def distribution(problem: Problem, expr: Expr) -> dict[str, Any]:
    (subject,), given, do = expr.parts
    structure, texts = problem.structure, texts_of(subject, problem.structure.texts)
    _, solver = problem.solve(term("P", (equals(subject, subject),), given, do))
    if solver.used_facts:
        variable = in_actual_world(subject)
        values = (Domains(structure)[variable.text] if variable.op == "name" else None) or ()
        chances = [
            problem.solve(term("P", (equals(subject, literal(value)),), given, do))[0] for value in values[:MAX_LISTED]
        ]
        if not 0 < len(values) <= MAX_LISTED or not all(each.is_point for each in chances):
            return _OPEN
        found = [
            Marginal(np.array(list(map(encode, values))), np.array([each.low for each in chances]), chances[0].method)
        ]
        exact = not any(each.interval for each in chances)
    else:
        try:
            found = marginals(twin_query(structure, expr), expr, problem.settings)
        except InputsNotPinned:
            return _OPEN
        exact = not found[0].sampled
    possible = _possible(found, texts) if exact else ()
    if len(found) > 1:
        return _OPEN | ({"result": Distribution(possible=possible), "method": found[0].method} if possible else {})
    return {"status": "identified", "method": found[0].method, "exact": exact} | _summary(found[0], texts, possible)


def _possible(found: list[Marginal], texts: tuple[str, ...] | None) -> tuple[Value, ...]:
    """The values that have a chance under some setting of the inputs, or none if they cannot all be listed."""
    if any(each.sampled or (each.sds is not None and each.sds.any()) for each in found):
        return ()
    values = np.unique(np.concatenate([each.values[each.weights > 0] for each in found]))
    return tuple(sorted(decode(value, texts) for value in values)) if len(values) <= MAX_POSSIBLE else ()


def _summary(marginal: Marginal, texts: tuple[str, ...] | None, possible: tuple[Value, ...]) -> dict[str, Any]:
    values, group = np.unique(marginal.values, return_inverse=True)
    parts: dict[str, Any] = {"possible": possible}
    if (texts or len(values) <= MAX_LISTED) and (marginal.sds is None or not marginal.sds.any()):
        pairs = [
            (decode(value, texts), chance)
            for value, chance in zip(values, np.bincount(group, marginal.weights), strict=True)
        ]
        parts["probabilities"] = tuple(sorted(pairs, key=lambda pair: -pair[1]) if texts else pairs)
    fields: dict[str, Any] = {"effective_sample_size": marginal.effective_sample_size if marginal.sampled else None}
    if not texts:
        quantiles = tuple((level, marginal.quantile(level)) for level in LEVELS)
        parts |= {"quantiles": quantiles, "mean": marginal.mean, "sd": marginal.sd}
        fields["interval"] = Interval(low=quantiles[0][1], high=quantiles[-1][1], kind="predictive")
    return fields | {"result": Distribution(**parts)}
