"""Replay logged scores under another threshold. A score at or above the threshold predicts the outcome 1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from agentcf.errors import QueryError
from agentcf.experiments.cells import TIE, Label, binary_outcomes, read_log
from agentcf.experiments.redecision import Log, Mask, Redecision, redecide
from agentcf.language.answer import Answer, NextExperiment

Side = Literal["above", "below"]


@dataclass(frozen=True, eq=False)
class Sweep:
    """Counts against the old threshold, one for each new one. Only trusted outcomes count as fixed or broken."""

    n: int
    thresholds: NDArray[np.float64]
    fixed: NDArray[np.int64]
    broken: NDArray[np.int64]
    undecided: NDArray[np.int64]
    best: float
    """The threshold, the old one included, whose gain is greatest even if every undecided case breaks."""
    warnings: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Scores:
    log: Log
    scores: NDArray[np.float64]
    ones: Mask
    feedback: bool


def replay_threshold(
    table: object,
    score: str,
    outcome: str,
    old: float,
    new: float,
    *,
    id: str | None = None,
    positive: Label | None = None,
    feedback: bool = False,
    observed: Side | None = None,
) -> Redecision:
    """Which cases would have turned right, and which wrong, had the threshold been `new`.

    Declare `feedback` if the old threshold affected the outcomes or which were seen. If it only hid those on one side,
    name the other side as `observed` instead, which gives narrower bounds.

    A score at or above the threshold predicts the outcome 1. Under `feedback`, `fixed` and `broken` still follow the
    recorded outcomes.
    """
    _check([old, new])
    found = _read(table, score, outcome, old, id, positive, observed, feedback)
    before, after = found.scores >= old, found.scores >= new
    changed = before != after
    doubted = changed & feedback
    result = redecide(found.log, before == found.ones, after == found.ones, changed, doubted, feedback, True)
    notes = _out_of_range(found, (old, new))
    if level := int((found.log.counted & np.isin(found.scores, (old, new))).sum()):
        notes += (f"The score equals a threshold in {level:,} of the cases. Such a score predicts 1.",)
    update: dict[str, Any] = {"warnings": result.warnings + notes}
    if new != old and (side := _unlogged_side(found, old)) == ("below" if new < old else "above"):
        update |= {"after": _unknowable(0, side), "change": _unknowable(-1, side)}
    return result.model_copy(update=update)


def sweep_threshold(
    table: object,
    score: str,
    outcome: str,
    old: float,
    thresholds: Sequence[float] | None = None,
    *,
    positive: Label | None = None,
    feedback: bool = False,
    observed: Side | None = None,
) -> Sweep:
    """`replay_threshold`'s counts for many thresholds: by default, for every one that decides differently."""
    _check([old, *(() if thresholds is None else thresholds)])
    found = _read(table, score, outcome, old, None, positive, observed, feedback)
    log = found.log
    trusted = log.counted & ~log.missing & (not feedback)
    if thresholds is None:
        distinct = np.unique(found.scores[log.counted])
        tried = np.union1d(distinct, [old, math.nextafter(distinct[-1], math.inf)])
    else:
        tried = np.union1d(np.asarray(thresholds, np.float64), [old])

    def turned_off(cases: Mask) -> NDArray[np.int64]:
        """How many more of these cases fall below each threshold than below the old one."""
        ordered = np.sort(found.scores[cases])
        return np.asarray(np.searchsorted(ordered, tried) - np.searchsorted(ordered, old), np.int64)

    ones, zeros = np.abs(turned_off(trusted & found.ones)), np.abs(turned_off(trusted & ~found.ones))
    fixed, broken = np.where(tried > old, zeros, ones), np.where(tried > old, ones, zeros)
    undecided = np.abs(turned_off(log.counted & ~trusted))
    assured = fixed - broken - undecided
    leaders = tried[assured == assured.max()]
    notes = log.warnings() + _out_of_range(found, (old,))
    if side := _unlogged_side(found, old):
        notes += (f"The table has no case {side} the old threshold, so it says nothing of thresholds there.",)
    best = float(leaders[np.argmin(np.abs(leaders - old))])
    return Sweep(int(log.counted.sum()), tried, fixed, broken, undecided, best, notes)


def _check(thresholds: Sequence[float]) -> None:
    for each in thresholds:
        if not (isinstance(each, Real) and math.isfinite(each)):
            raise QueryError(f"The threshold {each!r} is not a finite number. Give one on the scale of the scores.")


def _read(
    source: object,
    score: str,
    outcome: str,
    old: float,
    id: str | None,
    positive: Label | None,
    observed: Side | None,
    feedback: bool,
) -> _Scores:
    if observed not in (None, "above", "below"):
        raise QueryError(f"`observed` is {observed!r}. Name the side whose outcomes were seen: above or below.")
    if feedback and observed:
        raise QueryError("`feedback` doubts every outcome, and `observed` trusts those on one side. Give only one.")
    if score == outcome:
        raise QueryError("The score and the outcome are the same column. Name the forecast, and what then happened.")
    table = read_log(source, [score, outcome, id])
    scores, outcomes = table.numbers(score), binary_outcomes(table, outcome, positive)
    log = Log(table, outcome, score, id, ~np.isnan(scores), outcomes == TIE, np.isnan(outcomes))
    if observed:
        unseen = (scores >= old) != (observed == "above")
        log = replace(log, missing=log.missing | unseen, tied=log.tied & ~unseen)
    log.check()
    return _Scores(log, scores, outcomes == 1, feedback or bool(observed))


def _unlogged_side(found: _Scores, old: float) -> Side | None:
    """With feedback, an empty side of the threshold means that its cases were dropped, not that there were none."""
    above = found.scores[found.log.scored] >= old
    if not found.feedback or (above.any() and not above.all()):
        return None
    return "below" if above.all() else "above"


def _unknowable(lowest: int, side: str | None) -> Answer:
    advice = f"Log the cases {side} the threshold too, and observe the outcomes of a random sample of them."
    return Answer.model_validate(
        {
            "status": "not_identified",
            "bounds": (lowest, 1),
            "rung": 3,
            "reason": f"the table has no case {side} the old threshold, so the cases that would change are not in it",
            "next_experiment": NextExperiment(kind="experiment", description=advice),
        }
    )


def _out_of_range(found: _Scores, thresholds: Sequence[float]) -> tuple[str, ...]:
    scores = found.scores[found.log.scored]
    low, high = scores.min(), scores.max()
    return tuple(
        f"The threshold {each:g} is outside the scores, which run from {low:g} to {high:g}."
        for each in dict.fromkeys(thresholds)
        if not low <= each <= high
    )
