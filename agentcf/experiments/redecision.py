"""Decide logged cases again under another rule: which turn right, which turn wrong, and what cannot be known."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from agentcf.errors import DataError
from agentcf.estimates import ranged
from agentcf.experiments.cells import Label, labels, values
from agentcf.language.answer import Answer
from agentcf.language.record import Part
from agentcf.tables import Table

Mask = NDArray[np.bool_]

NO_FEEDBACK = "The decisions did not change the outcomes that were seen."
EVERY_CASE = "The table lists every case that was decided, whether or not its outcome was seen."


@dataclass(frozen=True, slots=True)
class LoggedCase:
    row: int
    """Among the table's rows of data, from 1."""
    id: Label | None
    score: Label | None
    outcome: Label | None


class Redecision(Part):
    version: Literal[1] = 1
    n: int
    """The cases that could be right or wrong: every row but the ties and the unscored."""
    fixed: list[LoggedCase]
    """Wrong under the old rule and right under the new, by the recorded outcome."""
    broken: list[LoggedCase]
    undecided: list[LoggedCase]
    """Decided differently, with an outcome that is missing or cannot be trusted."""
    ties: list[LoggedCase]
    """With the outcome 0.5, under which no decision is right or wrong."""
    unscored: int
    """Rows that a rule could not decide."""
    before: Answer
    """The share of the `n` cases that the old rule gets right."""
    after: Answer
    change: Answer
    """`after` less `before`."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Log:
    """A table, and what is known of each row whatever the new rule."""

    table: Table
    outcome: str
    score: str | None
    id: str | None
    scored: Mask
    tied: Mask
    missing: Mask

    @property
    def counted(self) -> Mask:
        return self.scored & ~self.tied

    def cases(self, chosen: Mask) -> list[LoggedCase]:
        rows = np.flatnonzero(chosen)
        blank: list[Label | None] = [None] * len(rows)
        ids = labels(self.table, self.id, rows) if self.id else blank
        scores = values(self.table.column(self.score), rows) if self.score else blank
        truths = self.table.column(self.outcome)
        outcomes = values(truths.labels if truths.has_versions else truths, rows)
        return list(map(LoggedCase, (rows + 1).tolist(), ids, scores, outcomes))

    def check(self) -> None:
        if not (self.counted & ~self.missing).any():
            raise DataError(f"{self.table.name} has no row with both a decision and an outcome. Check the columns.")
        if self.id:
            self.table.column(self.id)

    def warnings(self) -> tuple[str, ...]:
        missing, unscored = int((self.counted & self.missing).sum()), int((~self.scored).sum())
        return (
            f"The outcome is missing in {missing:,} of {int(self.counted.sum()):,} cases. The old rule may have "
            "decided which were seen, so the ranges allow for any outcome there.",
        ) * bool(missing) + (f"Left out: {unscored:,} of {self.table.rows:,} rows with no score.",) * bool(unscored)


def redecide(
    log: Log, right_before: Mask, right_after: Mask, changed: Mask, doubted: Mask, feedback: bool, sharp: bool
) -> Redecision:
    """`doubted` marks outcomes that are recorded but may not hold under the new rule."""
    counted = log.counted
    n = int(counted.sum())
    recorded = counted & ~log.missing
    unknown = counted & (log.missing | doubted)
    known = counted & ~unknown
    shared: dict[str, Any] = {
        "sharp": sharp,
        "method": "replay of the decision on each logged case",
        "reason": "some outcomes are missing, or may depend on the rule",
        "assumptions": (EVERY_CASE,) if feedback else (EVERY_CASE, NO_FEEDBACK),
        "warnings": log.warnings(),
    }

    def accuracy(right: Mask, rung: int) -> Answer:
        surely = int((right & known).sum())
        return ranged(surely / n, (surely + int(unknown.sum())) / n, (0, 1), rung=rung, **shared)

    gain = int((right_after & known).sum()) - int((right_before & known).sum())
    open_cases = int((unknown & changed).sum())
    return Redecision(
        n=n,
        fixed=log.cases(recorded & right_after & ~right_before),
        broken=log.cases(recorded & right_before & ~right_after),
        undecided=log.cases(unknown & changed),
        ties=log.cases(log.scored & log.tied),
        unscored=int((~log.scored).sum()),
        before=accuracy(right_before, 1),
        after=accuracy(right_after, 3),
        change=ranged((gain - open_cases) / n, (gain + open_cases) / n, (-1, 1), rung=3, **shared),
        warnings=log.warnings() + doubts(int((doubted & recorded & changed).sum())),
    )


def doubts(count: int) -> tuple[str, ...]:
    return (
        f"With feedback, the recorded outcome may not hold in {count:,} of the cases that are decided differently. "
        "`fixed` and `broken` take it as recorded; the ranges do not.",
    ) * bool(count)
