"""Samples and ranges as the one `Answer` type. A run that could not finish has the score None."""

import math
from collections.abc import Sequence
from typing import Any

from agentcf.errors import QueryError
from agentcf.language.answer import Answer, Interval
from agentcf.stats import Ends, contrast_of_means, difference_interval, rate_change_interval, wilson_interval

Scores = Sequence[float | None]
ANY_NUMBER = (-math.inf, math.inf)
NO_SPREAD = "There are too few values, or too little spread among them, for an interval."


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise QueryError(f"The level is {level}, but must lie between 0 and 1. For a 95% interval, give 0.95.")


def ranged(low: float, high: float, trivial: Ends = ANY_NUMBER, **fields: Any) -> Answer:
    """A point if the ends meet, and bounds otherwise. Bounds as wide as `trivial` say nothing."""
    if low == high:
        fields.update(sharp=None, reason=None)
        return Answer(status="identified", value=low, **fields)
    useless = low <= trivial[0] and high >= trivial[1]
    return Answer(status="not_identified" if useless else "bounded", bounds=(low, high), **fields)


def estimated(
    low: float, high: float, trivial: Ends = ANY_NUMBER, *, ends: Ends | None, level: float = 0.95, **fields: Any
) -> Answer:
    """The same from a sample, with its interval if it has one."""
    interval = None if ends is None else Interval(low=ends[0], high=ends[1], level=level)
    return ranged(low, high, trivial, **fields | {"exact": False, "interval": interval})


def unbounded() -> Answer:
    """A missing score that could be any number leaves a mean wholly open."""
    return Answer(status="not_identified", exact=False, reason="Some runs have no score, and scores have no range.")


def mean_of(scores: Scores, binary: bool, level: float = 0.95) -> Answer:
    """With Wilson's interval for rates, and Student's for other scores."""
    if not binary:
        return contrast_of([scores], [1], level)
    (fewest, most), n = _totals(scores), len(scores)
    ends = wilson_interval(fewest, n, level)[0], wilson_interval(most, n, level)[1]
    return estimated(fewest / n, most / n, (0, 1), ends=ends, level=level, effective_sample_size=n)


def difference_of(changed: Scores, control: Scores, binary: bool, level: float = 0.95) -> Answer:
    """Of independent samples, with Newcombe's interval for rates, and Welch's for other scores."""
    if not binary:
        return contrast_of([control, changed], [-1, 1], level)
    a, b, m, n = _totals(control), _totals(changed), len(control), len(changed)
    ends = difference_interval(a[1], m, b[0], n, level)[0], difference_interval(a[0], m, b[1], n, level)[1]
    return estimated(b[0] / n - a[1] / m, b[1] / n - a[0] / m, (-1, 1), ends=ends, level=level, effective_sample_size=n)


def mean_change(changes: Sequence[float], binary: bool, level: float = 0.95) -> Answer:
    """Of paired samples, with Bonett and Price's interval for changes in a rate, and Student's for others."""
    if not binary:
        return contrast_of([changes], [1], level)
    total, n = math.fsum(changes), len(changes)
    ends = rate_change_interval(total, math.fsum(each**2 for each in changes), n, level)
    return estimated(total / n, total / n, ends=ends, level=level, effective_sample_size=n)


def contrast_of(samples: Sequence[Scores], signs: Sequence[int], level: float = 0.95) -> Answer:
    """A signed sum of independent samples' means."""
    known = [[each for each in sample if each is not None] for sample in samples]
    if sum(map(len, known)) < sum(map(len, samples)):
        return unbounded()
    value, ends, _ = contrast_of_means(known, signs, level)
    if ends is None:
        return estimated(value, value, ends=None, warnings=(NO_SPREAD,))
    return estimated(value, value, ends=ends, level=level, effective_sample_size=len(known[-1]))


def _totals(scores: Scores) -> Ends:
    """The least and the most that scores from 0 to 1 can sum to."""
    total = math.fsum(each for each in scores if each is not None)
    return total, total + sum(each is None for each in scores)
