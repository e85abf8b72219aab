"""The mean of a sum as the sum of its parts' means, each of which may be exact where the whole is too wide."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from agentcf.engine.clock import Deadline, remaining
from agentcf.engine.errors import Inapplicable
from agentcf.engine.inference import finite, gaussian, noise
from agentcf.engine.inference.marginal import Marginal
from agentcf.engine.inference.tabulation import NotFinite
from agentcf.engine.linearity import linear_terms
from agentcf.engine.twin_network import TwinQuery
from agentcf.language.expression import CHOICES, DISTRIBUTIONS, Expr, literal

METHOD = "linearity of expectation"


def marginal(twin: TwinQuery, memory: int) -> Marginal:
    """For a query whose open nodes are all observed. Only the marginal's mean is the target's."""
    network, parts = twin.network, list(_parts(twin))
    if len(parts) == 1 and parts[0][2] is network.nodes[parts[0][1]].expr and parts[0][2].op not in DISTRIBUTIONS:
        raise Inapplicable("the target is not a sum")
    seen = {network.nodes[at].source for at in network.upstream(tuple(twin.observed))}
    terms, deadline = [], Deadline(remaining() / 2)
    if twin.observed:
        _exact_mean(twin, parts[0][1], literal(1), memory)  # The evidence must be possible.
    for scale, index, expr in parts:
        fixed = noise.fixed_parameters(expr) if expr.op in DISTRIBUTIONS and expr.op not in CHOICES else None
        deadline.check("the sum of the parts' means")
        if expr.op == "number":
            terms.append(scale * expr.number)
        elif fixed and network.nodes[index].source not in seen:
            terms.append(scale * noise.mean(expr, fixed))
        else:
            terms.append(scale * _exact_mean(twin, index, expr, memory))
    size = sum(map(abs, terms))
    if not size < 1e300:
        raise Inapplicable("a part is undefined")
    total = math.fsum(terms)
    if size > 1e9 * max(abs(total), 1):
        raise Inapplicable("the parts cancel, and rounding would swamp what is left")
    return Marginal(np.array([total if abs(total) > 1e-15 * size else 0.0]), np.ones(1), METHOD)


def _parts(twin: TwinQuery) -> Iterator[tuple[float, int, Expr]]:
    """The target as scaled parts of mechanisms, none of them a sum."""
    scales = defaultdict(float, {twin.targets[0]: 1.0})
    for index in range(twin.targets[0], -1, -1):
        node = twin.network.nodes[index]
        if index in scales:
            for scale, part in linear_terms(literal(twin.observed[index]) if index in twin.observed else node.expr):
                if part.op == "name":
                    scales[node.input(part.text)] += scales[index] * scale
                else:
                    yield scales[index] * scale, index, part


def _exact_mean(twin: TwinQuery, index: int, expr: Expr, memory: int) -> float:
    part = twin.about(index, expr)
    try:
        (found,) = finite.marginals(part, memory)
    except NotFinite:
        (found,) = gaussian.marginals(part)
    return found.mean
