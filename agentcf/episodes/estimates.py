"""Answers from the scores of repeated runs. A run that could not finish has the score None."""

from collections.abc import Sequence

from agentcf.language.answer import Answer, Interval
from agentcf.stats import contrast_of_means, difference_interval, wilson_interval

Scores = Sequence[float | None]
_UNBOUNDED = Answer(status="not_identified", exact=False, reason="Some runs have no score, and scores have no range.")


def mean_of(scores: Scores, binary: bool) -> Answer:
    known = [each for each in scores if each is not None]
    n, missing = len(scores), len(scores) - len(known)
    if binary:
        fewest, most = int(sum(known)), int(sum(known)) + missing
        return _answer(fewest / n, most / n, (wilson_interval(fewest, n)[0], wilson_interval(most, n)[1]), (0, 1), n)
    return _UNBOUNDED if missing else _student([known], [1])


def difference_of(changed: Scores, control: Scores, binary: bool) -> Answer:
    a, b = ([each for each in arm if each is not None] for arm in (control, changed))
    m, n = len(control), len(changed)
    if not binary:
        return _UNBOUNDED if len(a) + len(b) < m + n else _student([a, b], [-1, 1])
    worst, best = (int(sum(a)) + m - len(a), int(sum(b))), (int(sum(a)), int(sum(b)) + n - len(b))
    interval = difference_interval(worst[0], m, worst[1], n)[0], difference_interval(best[0], m, best[1], n)[1]
    return _answer(worst[1] / n - worst[0] / m, best[1] / n - best[0] / m, interval, (-1, 1), n)


def _answer(low: float, high: float, ends: tuple[float, float], trivial: tuple[int, int], n: int) -> Answer:
    point = low == high
    return Answer(
        status="identified" if point else "not_identified" if (low, high) == trivial else "bounded",
        value=low if point else None,
        bounds=None if point else (low, high),
        exact=False,
        interval=Interval(low=ends[0], high=ends[1]),
        effective_sample_size=n,
    )


def _student(arms: list[list[float]], signs: list[int]) -> Answer:
    value, ends, _ = contrast_of_means(arms, signs)
    if ends is None or ends[0] == ends[1]:
        warning = "Every run of an arm had the same score, so no interval can be given."
        return Answer(status="identified", value=value, exact=False, warnings=(warning,))
    return _answer(value, value, ends, (0, 0), len(arms[-1]))
