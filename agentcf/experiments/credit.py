"""Was the change responsible? Only what the design of the evidence earns."""

import math
from collections.abc import Iterable
from statistics import fmean
from typing import Any

from agentcf.errors import DataError
from agentcf.estimates import check_level, contrast_of, estimated, ranged
from agentcf.experiments.pairing import Pairing
from agentcf.language.answer import Answer, NextExperiment, Sensitivity
from agentcf.stats import Ends, wilson_interval

SEEDS_FIX_ALL = "The seed fixed all of a trial's randomness, so both arms met the very same case."


def necessity(pairing: Pairing, level: float) -> Answer | None:
    """Among b's successes, the share in which a would have failed. None if b has no success to explain."""
    rate_a, rate_b = (fmean(map(fmean, arm.values())) for arm in (pairing.a, pairing.b))
    if not rate_b:
        return None
    rerun = NextExperiment(kind="experiment", description="Run both arms on the same items with the same seeds.")
    if pairing.tier == "bronze":
        reason = "the arms ran on different items, which may differ as much as the arms do"
        return ranged(0, 1, (0, 1), rung=3, sharp=True, reason=reason, next_experiment=rerun)
    bounds = _frechet((rate_a, rate_a), (rate_b, rate_b))
    if pairing.tier == "gold":
        return _counted(pairing, bounds, level)
    # Each rate gets half of the allowed error, and an item counts once however often it was run.
    n = len(pairing.a)
    ends_a, ends_b = (wilson_interval(rate * n, n, (1 + level) / 2) for rate in (rate_a, rate_b))
    return estimated(
        *bounds,
        (0, 1),
        rung=3,
        method="Tian and Pearl's bounds on the probability of necessity, from the two success rates",
        reason="the arms did not share their randomness, so no case was seen under both",
        next_experiment=rerun,
        ends=_frechet(ends_a, ends_b),
        level=level,
    )


def _frechet(a: Ends, b: Ends) -> Ends:
    """The range of P(a fails | b succeeds) over all couplings, for success rates within these ends."""
    if b[0] <= 0:
        return 0.0, 1.0
    return max(0.0, 1 - a[1] / b[0]), min(1.0, (1 - a[0]) / b[0])


def _counted(pairing: Pairing, bounds: Ends, level: float) -> Answer:
    successes = [fmean(each) for each in pairing.b.values()]
    needed = math.fsum(
        fmean(new > old for old, new in zip(pairing.a[item], pairing.b[item], strict=True)) for item in pairing.b
    )
    share = min(needed / math.fsum(successes), 1.0)
    size = math.fsum(successes) ** 2 / math.fsum(each**2 for each in successes)
    return estimated(
        share,
        share,
        rung=3,
        method="a count of the pairs, each of which shows one case under both arms",
        assumptions=(SEEDS_FIX_ALL,),
        sensitivity=(Sensitivity(assumption=SEEDS_FIX_ALL, replacement="unshared randomness", bounds=bounds),),
        ends=wilson_interval(share * size, size, level),
        level=level,
    )


def difference_in_differences(
    treated_before: Iterable[float],
    treated_after: Iterable[float],
    control_before: Iterable[float],
    control_after: Iterable[float],
    *,
    paired: bool = False,
    level: float = 0.95,
) -> Answer:
    """How much more the changed group moved than a group that was left alone.

    With `paired`, each group lists the same units in the same order before and after.
    """
    check_level(level)
    samples = [
        _numbers(name, values)
        for name, values in (
            ("treated_before", treated_before),
            ("treated_after", treated_after),
            ("control_before", control_before),
            ("control_after", control_after),
        )
    ]
    if paired:
        if len(samples[0]) != len(samples[1]) or len(samples[2]) != len(samples[3]):
            raise DataError("With `paired`, a group needs as many values after as before. List the same units.")
        moves = [[new - old for old, new in zip(*samples[at : at + 2], strict=True)] for at in (0, 2)]
        found = contrast_of(moves, (1, -1), level)
    else:
        found = contrast_of(samples, (-1, 1, 1, -1), level)
    assumptions = (
        "Parallel trends: without the change, the treated group's mean would have moved as the control's did.",
        "The change did not reach the control group.",
    )
    method = "difference in differences, with Welch's interval"
    return found.model_copy(update={"rung": 3, "method": method, "assumptions": assumptions, "assumption_laden": True})


def _numbers(name: str, values: Any) -> list[float]:
    try:
        numbers = [float(each) for each in values]
    except (TypeError, ValueError):
        numbers = []
    if not numbers or isinstance(values, str | dict) or not all(map(math.isfinite, numbers)):
        raise DataError(f"`{name}` must be a list of finite numbers, one for each unit. Leave out missing ones.")
    return numbers
