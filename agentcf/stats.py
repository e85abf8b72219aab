"""Intervals and paired tests."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import NormalDist

Ends = tuple[float, float]


def normal_quantile(level: float) -> float:
    """How many standard errors a two-sided interval reaches."""
    return NormalDist().inv_cdf((1 + level) / 2)


def wilson_interval(successes: float, trials: float, level: float = 0.95) -> Ends:
    """A confidence interval for a proportion that stays sound near 0 and 1."""
    if not trials:
        return 0.0, 1.0
    z = normal_quantile(level)
    centre = (successes + z**2 / 2) / (trials + z**2)
    half = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4) / (trials + z**2)
    return max(centre - half, 0.0), min(centre + half, 1.0)


def difference_interval(successes_a: float, n_a: int, successes_b: float, n_b: int, level: float = 0.95) -> Ends:
    """For b's rate less a's, in independent samples: Newcombe's union of two Wilson intervals."""
    if not (n_a and n_b):
        return -1.0, 1.0
    a, b = successes_a / n_a, successes_b / n_b
    (a_low, a_high), (b_low, b_high) = (
        wilson_interval(successes_a, n_a, level),
        wilson_interval(successes_b, n_b, level),
    )
    return b - a - math.hypot(b - b_low, a_high - a), b - a + math.hypot(b_high - b, a - a_low)


def paired_interval(gains: int, losses: int, pairs: int, level: float = 0.95) -> Ends:
    """For the change in a rate on the same items."""
    return rate_change_interval(gains - losses, gains + losses, pairs, level)


def rate_change_interval(total: float, squares: float, pairs: int, level: float = 0.95) -> Ends:
    """For the mean of changes between -1 and 1, from their sum and their sum of squares.

    As Bonett and Price do, it imagines one more gain and one more loss, so that few changes never look like certainty.
    """
    mean = total / (pairs + 2)
    half = normal_quantile(level) * math.sqrt(((squares + 2) / (pairs + 2) - mean**2) / (pairs + 2))
    return max(mean - half, -1.0), min(mean + half, 1.0)


def mcnemar(first: Sequence[bool], second: Sequence[bool]) -> float:
    """The exact two-sided p-value that two arms succeed equally often on the same items."""
    wins = [one for one, other in zip(first, second, strict=True) if one != other]
    return sign_test(sum(wins), len(wins) - sum(wins))


def sign_test(gains: int, losses: int) -> float:
    """The exact two-sided p-value that a change is as likely to be a gain as a loss."""
    from scipy.special import bdtr

    return 1.0 if abs(gains - losses) <= 1 else float(2 * bdtr(min(gains, losses), gains + losses, 0.5))


def contrast_of_means(
    samples: Sequence[Sequence[float]], signs: Sequence[int], level: float = 0.95
) -> tuple[float, Ends | None, float | None]:
    """A signed sum of independent samples' means, with Welch's interval and p-value: for one sample, Student's.

    Those two are None if the samples show no spread to judge by.
    """
    from scipy.special import stdtr, stdtrit

    means = [math.fsum(sample) / len(sample) for sample in samples]
    estimate = math.fsum(sign * mean for sign, mean in zip(signs, means, strict=True))
    if min(map(len, samples)) < 2:
        return estimate, None, None
    errors = [
        math.hypot(*(x - mean for x in sample)) / math.sqrt(len(sample) * (len(sample) - 1))
        for sample, mean in zip(samples, means, strict=True)
    ]
    error = math.hypot(*errors)
    if error <= 1e-14 * max(map(abs, means)):
        return estimate, None, None
    freedom = 1 / sum((each / error) ** 4 / (len(sample) - 1) for each, sample in zip(errors, samples, strict=True))
    half = float(stdtrit(freedom, (1 + level) / 2)) * error
    return estimate, (estimate - half, estimate + half), float(2 * stdtr(freedom, -abs(estimate) / error))


def auroc(positives: Sequence[float], negatives: Sequence[float]) -> float:
    """The chance that a positive scores above a negative. Ties count as half."""
    ranked = sorted(negatives)
    halves = sum(bisect_left(ranked, score) + bisect_right(ranked, score) for score in positives)
    return halves / (2 * len(positives) * len(ranked))


def brier_score(chance: float, rate: float) -> float:
    """The mean squared error of a chance, over trials that succeeded at this rate."""
    return rate * (1 - chance) ** 2 + (1 - rate) * chance**2


def log_score(chance: float, rate: float, floor: float = 1e-6) -> float:
    """The mean surprise in nats. The floor keeps one wrong certainty from making every mean infinite."""
    return -rate * math.log(max(chance, floor)) - (1 - rate) * math.log(max(1 - chance, floor)) + 0.0


def normal_crps(mean: float, sd: float, observed: float) -> float:
    """The continuous ranked probability score of a normal forecast. For a point, it is the absolute error."""
    miss = observed - mean
    if sd <= 1e-12 * abs(miss):
        return abs(miss)
    unit = NormalDist()
    return miss * (2 * unit.cdf(miss / sd) - 1) + sd * (2 * unit.pdf(miss / sd) - 1 / math.sqrt(math.pi))


def interval_score(ends: Ends, observed: float, level: float) -> float:
    """Winkler's score: the width, plus a penalty for the distance by which the interval missed."""
    low, high = ends
    return high - low + 2 / (1 - level) * max(low - observed, observed - high, 0.0)
