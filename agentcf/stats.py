"""Intervals and paired tests."""

import math
from collections.abc import Sequence
from statistics import NormalDist


def wilson_interval(successes: int, trials: int, level: float = 0.95) -> tuple[float, float]:
    """A confidence interval for a proportion that stays sound near 0 and 1."""
    if not trials:
        return 0.0, 1.0
    z = NormalDist().inv_cdf((1 + level) / 2)
    centre = (successes + z**2 / 2) / (trials + z**2)
    half = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4) / (trials + z**2)
    return max(centre - half, 0.0), min(centre + half, 1.0)


def mcnemar(first: Sequence[bool], second: Sequence[bool]) -> float:
    """The exact two-sided p-value that two arms succeed equally often on the same items."""
    wins = [one for one, other in zip(first, second, strict=True) if one != other]
    rarer = min(sum(wins), len(wins) - sum(wins))
    return min(1.0, 2 * sum(math.comb(len(wins), k) for k in range(rarer + 1)) / (1 << len(wins)))
