"""Means with 95% intervals that allow for the linked items of a problem rising and falling together."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean

from agentcf import stats
from agentcf.results import Share

Summary = Callable[[Sequence[float], Sequence[Hashable]], Share]


def where_known(summary: Summary, values: Iterable[float | None], problems: Iterable[Hashable]) -> Share | None:
    """A summary of the values that are not None, if there are any."""
    known = [(value, problem) for value, problem in zip(values, problems, strict=True) if value is not None]
    return summary(*zip(*known, strict=True)) if known else None


def share(values: Sequence[float], problems: Sequence[Hashable]) -> Share:
    """For values from 0 to 1: Wilson's interval, on the effective number of items."""
    centre = fmean(values)
    size = len(values) / _design_effect([each - centre for each in values], problems)
    return Share(value=centre, n=len(values), interval=stats.wilson_interval(centre * size, size))


def change(differences: Sequence[float], problems: Sequence[Hashable]) -> Share:
    """For paired differences from -1 to 1: Bonett and Price's interval, on the effective number of pairs."""
    centre, square = fmean(differences), fmean(each**2 for each in differences)
    size = round(len(differences) / _design_effect([each - centre for each in differences], problems))
    return Share(
        value=centre, n=len(differences), interval=stats.rate_change_interval(centre * size, square * size, size)
    )


def gap(values: Sequence[float], first: Sequence[bool], problems: Sequence[Hashable]) -> Share:
    """The rate among the items marked `first` less that among the rest: Newcombe's interval, on effective numbers."""
    sides = {side: [each for each, own in zip(values, first, strict=True) if own == side] for side in (False, True)}
    rates = {side: fmean(own) for side, own in sides.items()}
    pulls = [
        (each - rates[side]) / len(sides[side]) * (1 if side else -1) for each, side in zip(values, first, strict=True)
    ]
    effect = _design_effect(pulls, problems)
    n_a, n_b = (max(round(len(own) / effect), 1) for own in sides.values())
    interval = stats.difference_interval(rates[False] * n_a, n_a, rates[True] * n_b, n_b)
    return Share(value=rates[True] - rates[False], n=len(values), interval=interval)


def mean(values: Sequence[float], problems: Sequence[Hashable]) -> Share:
    """For values on any scale: Student's interval, with a cluster-robust standard error."""
    centre = fmean(values)
    totals = _totals([each - centre for each in values], problems)
    scaled = [centre + total * len(totals) / len(values) for total in totals]
    return Share(value=centre, n=len(values), interval=stats.contrast_of_means([scaled], [1])[1])


def loss(values: Sequence[float], problems: Sequence[Hashable]) -> Share:
    """`mean`, for values that cannot be below 0."""
    return bounded_mean(values, problems, (0.0, math.inf))


def bounded_mean(values: Sequence[float], problems: Sequence[Hashable], within: stats.Ends) -> Share:
    """`mean`, with its interval cut to the values that are possible."""
    found = mean(values, problems)
    interval = found.interval and (max(found.interval[0], within[0]), min(found.interval[1], within[1]))
    return found.model_copy(update={"interval": interval})


def _design_effect(residuals: Sequence[float], problems: Sequence[Hashable]) -> float:
    """How many times the variance is that of independent items. It is never taken to be less."""
    independent = math.fsum(each**2 for each in residuals)
    if independent < 1e-18:
        # Items that all agree cannot show how closely they are linked, so take each problem as one item.
        return sum(size**2 for size in Counter(problems).values()) / len(residuals)
    return max(math.fsum(total**2 for total in _totals(residuals, problems)) / independent, 1.0)


def _totals(values: Sequence[float], problems: Sequence[Hashable]) -> list[float]:
    totals: dict[Hashable, float] = defaultdict(float)
    for value, problem in zip(values, problems, strict=True):
        totals[problem] += value
    return list(totals.values())
