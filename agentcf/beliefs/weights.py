"""Weights as attributions, and the check of those that a caller or a language model gave."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

from agentcf.beliefs.errors import BadWeights, BeliefError
from agentcf.quoting import listed, quote
from agentcf.store.belief_tables import Attribution
from agentcf.store.records import checked

Weights = Mapping[str, float] | Sequence[float]
Teller = Literal["given", "reported"]

TOLERANCE = 0.01
NEAR_MISS = 0.15
"""A sum this close to 1 is a slip of arithmetic, and the proportions still stand."""
_ROUNDING = 1e-9


def attribution_of(decision: str, **fields: Any) -> Attribution:
    return checked(Attribution, {"decision": decision, "time": datetime.now(UTC), **fields}, "The attribution")


def told(decision: str, ids: Sequence[str], weights: Weights, source: Teller, part: str | None) -> Attribution:
    if source not in ("given", "reported"):
        raise BeliefError(f'Weights that are passed in are "given", or "reported" by a model. They are not {source!r}.')
    if not isinstance(weights, Mapping) and not (isinstance(weights, Collection) and len(weights) == len(ids)):
        raise BadWeights(f"Give the weights as a dict by id, or as a list of {len(ids)} in the order consulted.")
    valid, warning = validate(weights.items() if isinstance(weights, Mapping) else zip(ids, weights, strict=True), ids)
    return attribution_of(decision, source=source, part=part, weights=valid, warning=warning)


def validate(given: Iterable[tuple[str, object]], consulted: Sequence[str]) -> tuple[dict[str, float], str]:
    """A weight for every consulted belief, and a warning if they had to be renormalised."""
    weights: dict[str, float] = {}
    for id, weight in given:
        if id not in consulted:
            raise BadWeights(f"{quote(str(id))} is not a belief that was consulted. Use only {listed(consulted)}.")
        if id in weights:
            raise BadWeights(f"{quote(id)} has two weights. Give each belief one.")
        if isinstance(weight, bool) or not isinstance(weight, Real | Decimal) or not 0 <= float(weight) <= 1:
            raise BadWeights(f"The weight of {quote(id)} is {quote(repr(weight))}. Give a number from 0 to 1.")
        weights[id] = float(weight)
    total = math.fsum(weights.values())
    if abs(total - 1) > NEAR_MISS + _ROUNDING:
        raise BadWeights(f"The weights sum to {total:.3g}. Make them sum to 1.")
    if abs(total - 1) <= TOLERANCE + _ROUNDING:
        return {id: weights.get(id, 0.0) for id in consulted}, ""
    return {
        id: weights.get(id, 0.0) / total for id in consulted
    }, f"The weights summed to {total:.3g}, and were scaled."
