"""The mean of a sum as the sum of its parts' means, each of which may be exact where the whole is too wide."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from agentcf.engine.clock import remaining
from agentcf.engine.inference import finite, gaussian, noise
from agentcf.engine.inference.factors import NotFinite
from agentcf.engine.inference.outcome import Outcome, Unsuited
from agentcf.engine.inference.worlds import Case
from agentcf.engine.linearity import linear_terms
from agentcf.language.expression import CHOICES, DISTRIBUTIONS, Expr, literal

METHOD = "linearity of expectation"


def outcome(case: Case, memory: int) -> Outcome:
    """For a case whose open nodes are all observed. Only the outcome's mean is the target's."""
    network, parts = case.network, list(_parts(case))
    if len(parts) == 1 and parts[0][2] is network.nodes[parts[0][1]].expr and parts[0][2].op not in DISTRIBUTIONS:
        raise Unsuited("the target is not a sum")
    seen = {network.nodes[at].source for at in network.upstream(tuple(case.observed))}
    terms, reserve = [], remaining() / 2
    if case.observed:
        _exact_mean(case, parts[0][1], literal(1), memory)  # The evidence must be possible.
    for scale, index, expr in parts:
        fixed = noise.fixed_parameters(expr) if expr.op in DISTRIBUTIONS and expr.op not in CHOICES else None
        if remaining() < reserve:
            raise Unsuited("the sum has too many parts for the time limit")
        if expr.op == "number":
            terms.append(scale * expr.number)
        elif fixed and network.nodes[index].source not in seen:
            terms.append(scale * noise.mean(expr, fixed))
        else:
            terms.append(scale * _exact_mean(case, index, expr, memory))
    size = sum(map(abs, terms))
    if not size < 1e300:
        raise Unsuited("a part is undefined")
    total = math.fsum(terms)
    if size > 1e9 * max(abs(total), 1):
        raise Unsuited("the parts cancel, and rounding would swamp what is left")
    return Outcome(np.array([total if abs(total) > 1e-15 * size else 0.0]), np.ones(1), METHOD)


def _parts(case: Case) -> Iterator[tuple[float, int, Expr]]:
    """The target as scaled parts of mechanisms, none of them a sum."""
    scales = defaultdict(float, {case.targets[0]: 1.0})
    for index in range(case.targets[0], -1, -1):
        node = case.network.nodes[index]
        if index in scales:
            for scale, part in linear_terms(literal(case.observed[index]) if index in case.observed else node.expr):
                if part.op == "name":
                    scales[node.inputs[node.names.index(part.text)]] += scales[index] * scale
                else:
                    yield scales[index] * scale, index, part


def _exact_mean(case: Case, index: int, expr: Expr, memory: int) -> float:
    part = case.about(index, expr)
    try:
        (found,) = finite.outcomes(part, memory)
    except NotFinite:
        (found,) = gaussian.outcomes(part)
    return found.mean
