"""What an answer commits to, and the 80% interval that follows for a measurement of it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from agentcf.errors import QueryError
from agentcf.language.answer import Answer, Distribution, Interval
from agentcf.language.query import read_query
from agentcf.stats import Ends, normal_quantile
from agentcf.store.claim_tables import LARGEST, ClaimEntry, Kind

LEVEL = 0.8
REACH = normal_quantile(LEVEL)
SLACK = 0.1
"""How far from 80% the chance of an interval over whole counts may lie, for it to count towards coverage."""


@dataclass(frozen=True)
class Range:
    ends: Ends
    chance: float = LEVEL
    """That the observation falls in it, if the claim is right."""

    @property
    def is_fair(self) -> bool:
        return abs(self.chance - LEVEL) <= SLACK


def kind_of(answer: Answer, query: str) -> Kind:
    try:
        return "probability" if read_query(answer.query or query).op == "P" else "number"
    except QueryError:
        return "number"


def commitments(answer: Answer, kind: Kind) -> dict[str, Any]:
    """The fields of a claim that its answer fixes."""
    if answer.bounds:
        # Bounds estimated from data claim no more than their confidence interval does.
        low, high = (answer.interval.low, answer.interval.high) if answer.interval else answer.bounds
        return {"at_least": _usable(low), "at_most": _usable(high)}
    if isinstance(answer.result, Distribution):
        return _of_distribution(answer.result)
    if (value := _usable(answer.value)) is None:
        return {}
    if kind == "probability":
        value = min(max(value, 0.0), 1.0) if -1e-9 < value < 1 + 1e-9 else value
    if (interval := answer.interval) is None:
        sample = answer.effective_sample_size if kind == "probability" and not answer.exact else None
        return {"estimate": value, "error": 0.0 if answer.exact else None, "sample": sample}
    sd = _usable((interval.high - interval.low) / 2 / normal_quantile(interval.level))
    if kind == "probability":
        return {"estimate": value, "error": sd, "sample": _worth(interval)}
    if interval.kind == "predictive":
        return {"estimate": value, "error": 0.0, "spread": sd}
    return {"estimate": value, "error": sd}


def chance_of(claim: ClaimEntry) -> float | None:
    """The chance of one success. From a sample it is Jeffreys's, so that 10 of 10 is not certainty."""
    if claim.kind != "probability" or claim.estimate is None:
        return None
    return claim.estimate if claim.sample is None else (claim.estimate * claim.sample + 0.5) / (claim.sample + 1)


def predictive(claim: ClaimEntry, trials: int | None, error: float | None = None) -> Range | None:
    """Where the claim expects the mean of `trials` outcomes, or a measurement with this standard error, to fall."""
    if claim.estimate is None or (claim.error is None and claim.sample is None):
        return None
    if (chance := chance_of(claim)) is not None and error is None:
        if trials is None or trials == 1:
            return _for_chance(chance, claim.sample)
        return _for_rate(chance, claim.sample, trials)
    noise = (claim.spread or 0.0) / math.sqrt(trials or 1) if error is None else error
    half = REACH * math.hypot(claim.error or 0.0, noise)
    return Range((claim.estimate - half, claim.estimate + half), LEVEL if half else 1.0)


def _for_chance(chance: float, sample: float | None) -> Range:
    if sample is None:
        return Range((chance, chance), 1.0)
    from scipy.special import betaincinv

    low, high = betaincinv(chance * (sample + 1), (1 - chance) * (sample + 1), [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Range((float(low), float(high)))


def _for_rate(chance: float, sample: float | None, trials: int) -> Range:
    """Binomial for an exact chance, and beta-binomial for a sampled one."""
    from scipy.special import betaln, xlogy

    wins = np.arange(trials + 1)
    losses = trials - wins
    if sample is None:
        logs = xlogy(wins, chance) + xlogy(losses, 1 - chance)
    else:
        logs = betaln(wins + chance * (sample + 1), losses + (1 - chance) * (sample + 1))
    logs = logs - betaln(wins + 1, losses + 1)
    weights = np.exp(logs - logs.max())
    return _central(wins / trials, weights / weights.sum())


def _central(values: Any, chances: Any) -> Range:
    """Plain quantiles of counts hold more than 80%, so an end is drawn in if that comes nearer."""
    below = np.concatenate([[0.0], np.cumsum(chances)])
    first, last = np.searchsorted(below[1:], [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    ranges = [
        Range((float(values[low]), float(values[high])), float(below[high + 1] - below[low]))
        for low in (first, first + 1)
        for high in (last, last - 1)
        if low <= high
    ]
    return min(ranges, key=lambda each: round(abs(each.chance - LEVEL), 9))


def _of_distribution(shape: Distribution) -> dict[str, Any]:
    if shape.mean is None:
        return {}
    fields: dict[str, Any] = {"estimate": _usable(shape.mean), "kind": "number"}
    if shape.probabilities:
        found = _central(*np.array(sorted(shape.probabilities), dtype=float).T)
    else:
        quantiles = dict(shape.quantiles)
        found = Range((quantiles.get(0.1, math.nan), quantiles.get(0.9, math.nan)))
    if found.is_fair and None not in map(_usable, found.ends):
        fields |= {"low": found.ends[0], "high": found.ends[1], "trials": 1, "error": 0.0, "spread": _usable(shape.sd)}
    return fields


def _worth(interval: Interval) -> float | None:
    """The number of trials whose Wilson interval this is. Another interval gets that of the Wilson one like it."""
    low, high = (min(max(end, 0.0), 1.0) for end in (interval.low, interval.high))
    kept = (math.sqrt(low * high) + math.sqrt((1 - low) * (1 - high))) ** 2
    return None if kept > 1 - 1e-9 else normal_quantile(interval.level) ** 2 * kept / (1 - kept)


def _usable(number: float | None) -> float | None:
    return number if number is not None and abs(number) <= LARGEST / 10 else None
