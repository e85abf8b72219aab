"""What a replay gives back, and its printed form."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any

from agentcf.episodes.changes import Change
from agentcf.episodes.control_arm import UNDONE
from agentcf.episodes.divergence import Divergence, deeds
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.tape import DOUBTS
from agentcf.estimates import Scores
from agentcf.language.answer import Answer
from agentcf.quoting import printable


@dataclass(frozen=True)
class Replay:
    answer: Answer
    """The score under the changes. With no score, the chance that the outcome differs from the recording."""
    effect: Answer
    """The same less that of the unchanged pipeline."""
    changes: tuple[Change, ...]
    runs: tuple[Episode, ...]
    control: tuple[Episode, ...]
    reproduced: bool
    """Whether the pipeline, left unchanged, repeats the episode."""
    divergence: Divergence | None
    """Where the first run parts from the episode."""
    _scores: tuple[Scores, Scores] = field(default=((), ()), repr=False, compare=False)
    """What `answer` measures, for each of `runs` and of `control`."""
    _scored: bool = field(default=False, repr=False, compare=False)

    def __str__(self) -> str:
        answer, effect = self.answer, self.effect
        lines = [self._finding]
        if len(self.runs) == 1 and answer.status != "abstained" and (self.changes or not self.reproduced):
            lines.append(f"It {'; '.join(deeds(self.runs[0], (self.control or self.runs)[0])):.300}.")
        if self.divergence and self.reproduced:
            lines.append(f"It parts from the recording at {self.divergence}.")
        if answer.status != "abstained":
            tools = tools_in_words({each for run in (*self.runs, *self.control) for each in unrecorded_tools(run)})
            lines.append(f"{'Exact. ' * answer.exact}Live calls: {self.live_calls:,}. {tools}".strip())
        lines += (f"Assumed: {each}" for each in answer.assumptions if each in (UNDONE, *DOUBTS.values()))
        return printable("\n".join([*lines, *dict.fromkeys((*answer.warnings, *effect.warnings))]))

    def summary(self) -> dict[str, Any]:
        """Ready for JSON."""

        def endings(runs: Sequence[Episode]) -> list[dict[str, Any]]:
            return [{"outcome": x._end and x._end.output, "error": x.error, "score": x.score} for x in runs]

        return {
            "finding": self._finding,
            "changes": list(map(str, self.changes)),
            "reproduced": self.reproduced,
            "answer": self.answer.model_dump(mode="json"),
            "effect": self.effect.model_dump(mode="json"),
            "divergence": self.divergence and asdict(self.divergence),
            "runs": endings(self.runs),
            "control": endings(self.control),
            "live_calls": self.live_calls,
        }

    @property
    def _finding(self) -> str:
        if self.answer.status == "abstained":
            return str(self.answer.reason)
        if not self.changes and self.reproduced:
            return "The pipeline repeats the recording."
        new, old = self._scores
        binary, edit = {*new, *old} <= {0, 1, None}, " and ".join(map(str, self.changes)) or "the code as it is now"
        if len(new) == 1 and not self._scored:
            return f"With {edit}, the run ends {'otherwise than' if new[0] else 'as'} it did."
        if len(new) == 1:
            before = ", as before" if new == old else "".join(f", and not {x:g}" for x in old if x is not None)
            return f"With {edit}, the run scores {new[0]:g}{before}."
        if binary:
            verb = "pass" if self._scored else "end otherwise than the recording"
            seen, unchanged = f"{new.count(1)} of {len(new)} runs {verb}", f"{old.count(1)} of {len(old)} unchanged"
        elif self.answer.value is None or None in old:
            return f"With {edit}, some runs have no score, so the mean is not known."
        else:
            seen = f"{len(new)} runs score {self.answer.value:.3g} on average"
            unchanged = f"{fmean(each or 0 for each in old or [0]):.3g} unchanged"
        against = f", against {unchanged}: {effect_in_words(self.effect, binary)}" if old else ", with no control"
        return f"With {edit}, {seen}{against}."

    @property
    def outcome(self) -> Any:
        """What the pipeline would have returned, if there is one such thing."""
        if len(self.runs) > 1:
            raise ReplayError(f"The replay was sampled {len(self.runs)} times. Read `.answer`, or each of `.runs`.")
        return self.runs[0].outcome

    @property
    def live_calls(self) -> int:
        return sum(step.source == "live" for run in (*self.runs, *self.control) for step in run._steps)


def effect_in_words(effect: Answer, binary: bool) -> str:
    def ends(*numbers: float) -> str:
        return " to ".join(f"{round(100 * each, 1) or 0:+g}" if binary else f"{each:+.3g}" for each in numbers)

    words = (ends(*effect.bounds) if effect.bounds else ends(effect.value or 0)) + " points" * binary
    return f"{words} (95% interval {ends(effect.interval.low, effect.interval.high)})" if effect.interval else words


def unrecorded_tools(run: Episode) -> set[tuple[str, str]]:
    """The source and the name of each tool that was simulated or live."""
    return {(str(x.source), x.name) for x in run._steps if x.kind == "tool" and x.source in ("simulated", "live")}


def tools_in_words(tools: Collection[tuple[str, str]]) -> str:
    names = {how: sorted(name for source, name in tools if source == how) for how in ("simulated", "live")}
    return " ".join(f"{how.capitalize()} tools: {', '.join(each)}." for how, each in names.items() if each)
