"""What the gate found, in the one form that is returned, printed, kept and shown in the report."""

from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field

from agentcf.episodes.findings import keep_beside, kept_beside
from agentcf.episodes.regression.sequential import Verdict
from agentcf.episodes.replay_result import effect_in_words
from agentcf.errors import DataError
from agentcf.events import digest
from agentcf.language.answer import Answer
from agentcf.quoting import counted, printable

LISTED = 10
"""Runs of each verdict in the printed form."""


class Sample(BaseModel):
    """The runs of one arm."""

    scores: list[float | None] = []
    """None for a run that could not finish."""
    did: list[str] = []
    """What a typical one did, from where the arms part."""

    def __str__(self) -> str:
        known = [each for each in self.scores if each is not None]
        if set(known) <= {0, 1}:
            words = f"{sum(known):.0f} of {len(self.scores)} pass"
        else:
            words = f"{len(self.scores)} score {fmean(known):.3g} on average"
        return words + f" ({len(self.scores) - len(known)} with no score)" * (None in self.scores)


class Retest(BaseModel):
    """One episode's result."""

    episode: str
    """Its id, or the path of a file that could not be read."""
    verdict: Verdict
    reason: str = ""
    """For an untested run, why. For any other, the first thing that the edit changed in it."""
    changed: Sample = Sample()
    control: Sample = Sample()

    @property
    def tally(self) -> str:
        return f"{self.changed} with the edit, and {self.control} without"


class RegressionCheck(BaseModel):
    """Recorded runs under an edit, against a control. It is true only if it `passed`."""

    version: Literal[1] = 1
    pipeline: str
    changes: list[str]
    """Empty if only the code was edited."""
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))
    passed: bool
    """Whether there is no regression, and nothing was left untested beyond what was allowed."""
    regressed: bool
    """Whether more runs are broken than was allowed, or the rest are `worse_overall`."""
    worse_overall: bool
    """Whether the runs that are neither broken nor fixed do worse, taken together."""
    effect: Answer
    """The change in the mean score over the tested runs, with its paired interval."""
    binary: bool
    runs: list[Retest]
    model_calls: int
    notes: list[str] = []
    folder: Path | None = Field(default=None, exclude=True)
    """That of the latest episode."""

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<{self.headline}>"

    def __str__(self) -> str:
        lines = [self.headline, self.totals]
        for verdict, runs in (("broken", self.broken), ("fixed", self.fixed)):
            for run in runs[:LISTED]:
                lines.append(f"  {verdict:8}  {run.episode[:8]}  {run.tally}. It {run.changed.did[0]:.100}")
            lines += [f"  and {len(runs) - LISTED:,} more {verdict}"] * (len(runs) > LISTED)
        if flaky := [run.episode[:8] for run in self.flaky]:
            lines.append(f"  flaky     {' '.join(flaky[:LISTED])}" + " ..." * (len(flaky) > LISTED))
        lines += [f"  untested  {run.episode[:8]}  {run.reason:.600}" for run in self.untested[:3]]
        lines += [f"  and {len(self.untested) - 3:,} more untested"] * (len(self.untested) > 3)
        return printable("\n".join([*lines, *self.commonest_edit, *self.notes]))

    @property
    def broken(self) -> list[Retest]:
        return self._with("broken")

    @property
    def fixed(self) -> list[Retest]:
        return self._with("fixed")

    @property
    def flaky(self) -> list[Retest]:
        """Those whose score varies, with no sign that the edit is why."""
        return self._with("flaky")

    @property
    def unchanged(self) -> list[Retest]:
        return self._with("unchanged")

    @property
    def untested(self) -> list[Retest]:
        return self._with("untested")

    @property
    def headline(self) -> str:
        verdict = "Regression" if self.regressed else "No regression" if self.passed else "Not settled"
        broken, fixed, untested = (f"{len(each):,}" for each in (self.broken, self.fixed, self.untested))
        runs = f"{counted(len(self.runs), 'run')} of {self.pipeline}"
        if len(self.untested) == len(self.runs):
            return f"{verdict}: none of {runs} could be tested."
        words = f"{verdict}: of {runs}, the edit broke {broken} and fixed {fixed}."
        words += " The others do worse with it, taken together." * self.worse_overall
        return words + f" {untested} could not be tested." * bool(self.untested)

    @property
    def totals(self) -> str:
        counts = f"Flaky: {len(self.flaky):,}. Unchanged: {len(self.unchanged):,}. Model calls: {self.model_calls:,}."
        if self.effect.value is None and self.effect.bounds is None:
            return counts
        return f"{'Pass rate' if self.binary else 'Mean score'}: {effect_in_words(self.effect, self.binary)}. {counts}"

    @property
    def commonest_edit(self) -> list[str]:
        """What the edit changed first in most of the runs that it reached, if it reached any."""
        reasons = (run.reason for run in self.runs if run.reason and run.verdict != "untested")
        return [reason for reason, _ in Counter(reasons).most_common(1)]

    def summary(self) -> dict[str, Any]:
        """Ready for JSON, with the ids of each verdict."""
        ids = {verdict: [run.episode for run in self._with(verdict)] for verdict in get_args(Verdict)}
        return {"finding": self.headline, **ids, **self.model_dump(mode="json")}

    def keep(self) -> Path:
        """Save it beside the episodes, for the report. It replaces an earlier one of the same pipeline."""
        if self.folder is None:
            raise DataError("The episodes have no files to keep it beside. Save them first, with `episode.save`.")
        return keep_beside(self.folder, f"replay-{digest(self.pipeline)[:16]}", self)

    def _with(self, verdict: Verdict) -> list[Retest]:
        return [run for run in self.runs if run.verdict == verdict]


def kept_checks(folder: Path, skipped: list[str]) -> list[RegressionCheck]:
    return kept_beside(folder, "replay-*", RegressionCheck, "a replay's result", skipped)
