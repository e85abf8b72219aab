"""How a claim fares against what was observed, and how "no effect" would have."""

import math
from typing import Any

from agentcf.ledger.claim import bounds_of
from agentcf.ledger.forecast import LEVEL, REACH, Range, chance_of, predictive
from agentcf.stats import (
    Ends,
    brier_score,
    interval_score,
    log_score,
    normal_crps,
    normal_quantile,
    wilson_interval,
)
from agentcf.store.claim_tables import ClaimEntry, ResolutionEntry

ROUNDING = 1e-3
"""An exact value is borne out by an observation within this share of it."""


def scored(claim: ClaimEntry, seen: ResolutionEntry) -> ResolutionEntry:
    if bounds := bounds_of(claim.at_least, claim.at_most):
        held = _within_bounds(bounds, claim, seen)
        return seen.model_copy(update={"held": held, "supports": held})
    if claim.estimate is None:
        return seen
    chance = chance_of(claim)
    scores: dict[str, Any] = {}
    if chance is not None:
        scores |= _of_chance(chance, claim.baseline, seen.observed)
    # No interval for one outcome of 0 or 1 says more than its chance does.
    if chance is None or seen.trials != 1:
        scores |= _of_range(claim, claim.estimate if chance is None else chance, seen)
    elif chance in (0, 1):
        scores["held"] = chance == seen.observed
    return seen.model_copy(update=scores | {"supports": _supports(claim.estimate, claim.baseline, seen, scores)})


def _of_chance(chance: float, baseline: float | None, rate: float) -> dict[str, Any]:
    scores = {"chance": chance, "decile": min(int(10 * chance), 9)}
    for whose, each in (("", chance), ("baseline_", baseline)):
        if each is not None:
            scores |= {f"{whose}brier": brier_score(each, rate), f"{whose}log": log_score(each, rate)}
    return scores


def _of_range(claim: ClaimEntry, centre: float, seen: ResolutionEntry) -> dict[str, Any]:
    observed, scores = seen.observed, dict[str, Any]()
    found = _judged_by(claim, seen)
    low, high = found.ends if found else (centre, centre)
    if found:
        scores |= {"low": low, "high": high}
        if found.is_fair:
            counted = claim.kind == "probability" and seen.trials and seen.error is None
            # A rate that was typed as 0.667 is still 2 of 3.
            exact = round(observed * seen.trials) / seen.trials if counted and seen.trials else observed
            scores["covered"] = low <= exact <= high
        elif low == high and found.chance > 1 - 1e-9:
            scores["held"] = math.isclose(observed, low, rel_tol=ROUNDING, abs_tol=1e-9)
    # The baseline is given the same width, or any spread at all would beat it.
    for whose, each in (("", centre), ("baseline_", claim.baseline)):
        if each is not None:
            scores[f"{whose}crps"] = normal_crps(each, (high - low) / 2 / REACH, observed)
            if found:
                moved = (low + (each - centre), high + (each - centre))
                scores[f"{whose}interval_score"] = interval_score(moved, observed, LEVEL)
    return scores


def _judged_by(claim: ClaimEntry, seen: ResolutionEntry) -> Range | None:
    """An interval that the claim stated outright stands, if the measurement is the one that it was stated for."""
    derived = predictive(claim, seen.trials, seen.error)
    as_stated = claim.kind == "number" and seen.trials == claim.trials and seen.error is None
    if claim.low is not None and claim.high is not None and (as_stated or derived is None):
        return Range((claim.low, claim.high), LEVEL if claim.low < claim.high else 1.0)
    return derived


def _within_bounds(bounds: Ends, claim: ClaimEntry, seen: ResolutionEntry) -> bool | None:
    """Whether the observation's own 95% interval meets the bounds."""
    if seen.error is None and claim.kind == "probability" and seen.trials:
        if seen.trials == 1:
            return None
        low, high = wilson_interval(seen.observed * seen.trials, seen.trials)
    else:
        noise = (claim.spread or 0.0) / math.sqrt(seen.trials or 1) if seen.error is None else seen.error
        low, high = (seen.observed + sign * normal_quantile(0.95) * noise for sign in (-1, 1))
    return low <= bounds[1] + 1e-9 and high >= bounds[0] - 1e-9


def _supports(estimate: float, baseline: float | None, seen: ResolutionEntry, scores: dict[str, Any]) -> bool | None:
    if baseline is not None and baseline != estimate:
        return abs(seen.observed - estimate) < abs(seen.observed - baseline)
    agreed: bool | None = scores.get("covered", scores.get("held"))
    if agreed is None and seen.trials == 1 and scores.get("chance", 0.5) != 0.5:
        return abs(seen.observed - estimate) < 0.5
    return agreed
