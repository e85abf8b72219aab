"""Check weights that a caller or a language model gave."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Real

from agentcf.beliefs.errors import BadWeights
from agentcf.tables.names import listed, shown

TOLERANCE = 0.01
NEAR_MISS = 0.15
"""A sum this close to 1 is a slip of arithmetic, and the proportions still stand."""
_ROUNDING = 1e-9


def validate(given: Iterable[tuple[str, object]], consulted: Sequence[str]) -> tuple[dict[str, float], str]:
    """A weight for every consulted belief, and a warning if they had to be renormalised."""
    weights: dict[str, float] = {}
    for id, weight in given:
        if id not in consulted:
            raise BadWeights(f"{shown(str(id))} is not a belief that was consulted. Use only {listed(consulted)}.")
        if id in weights:
            raise BadWeights(f"{shown(id)} has two weights. Give each belief one.")
        if isinstance(weight, bool) or not isinstance(weight, Real | Decimal) or not 0 <= float(weight) <= 1:
            raise BadWeights(f"The weight of {shown(id)} is {shown(repr(weight))}. Give a number from 0 to 1.")
        weights[id] = float(weight)
    total = math.fsum(weights.values())
    if abs(total - 1) > NEAR_MISS + _ROUNDING:
        raise BadWeights(f"The weights sum to {total:.3g}. Make them sum to 1.")
    if abs(total - 1) <= TOLERANCE + _ROUNDING:
        return {id: weights.get(id, 0.0) for id in consulted}, ""
    return {
        id: weights.get(id, 0.0) / total for id in consulted
    }, f"The weights summed to {total:.3g}, and were scaled."
