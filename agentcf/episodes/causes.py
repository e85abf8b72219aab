"""What a postmortem gives back, and its printed form."""

from dataclasses import dataclass, field
from typing import Any, Literal

from agentcf.episodes.changes import Change
from agentcf.episodes.replay_result import Replay, effect_in_words
from agentcf.language.answer import Answer
from agentcf.quoting import printable

Kind = Literal["prompt", "tool_result", "tool_description", "belief", "setting", "luck", "action"]
Untested = tuple[tuple[Change, ...], str]
"""Changes that could not be replayed, and why."""

_WIDEST = 300


@dataclass(frozen=True)
class Progress:
    """How far a postmortem has come. The first report comes before any model call."""

    calls: int
    """Model calls so far."""
    expected: int
    """How many a search of this run usually takes."""
    limit: int
    doing: str

    def __str__(self) -> str:
        if self.calls:
            return f"{self.doing.capitalize()}: {self.calls:,} model calls so far."
        return f"Finding the cause usually takes about {self.expected:,} model calls, and stops at {self.limit:,}."


@dataclass(frozen=True)
class Cause:
    """Something that reruns have shown to make the run fail."""

    kind: Kind
    """`action` comes only from a candidate that changes a reply."""
    text: str
    """The guilty piece. For a description, the tool's name. For a missing instruction, that instruction."""
    step: int | None
    """The episode's step at which it took hold."""
    change: Change | None
    """What mends it. None for luck."""
    effect: Answer
    """How much the pass rate rises, with its interval. For luck, the pass rate itself."""
    pass_rate: float | None
    """With the change, or for luck with none."""
    source: str = ""
    """Who said it, or the name of the tool or the setting."""
    belief: str | None = None
    """The id of a belief."""
    fix: Replay | None = field(default=None, repr=False)
    """The reruns that show it. Causes that each suffice for the failure share one, which has the changes of all."""

    def __str__(self) -> str:
        quoted, change = _quoted(self.text), self.change
        if change is None:
            return "bad luck"
        if self.kind == "prompt" and change.kind == "prompt" and str(change.target) in change.value:
            return f"a missing instruction, {quoted}"
        return {
            "prompt": f"{quoted} in {self.source or 'the prompt'}",
            "tool_result": f"{quoted} in the result of {self.source or 'a tool'}",
            "tool_description": f"{_quoted(str(change.target))} in the description of {self.text}",
            "belief": f"the {self.source or 'belief'} {quoted}",
            "setting": f"the setting {self.text}",
        }.get(self.kind, f"the model's {change._place}")


@dataclass(frozen=True)
class Postmortem:
    """Why a run failed, and what would have prevented it."""

    answer: Answer
    """The fixes as a ranking, or an abstention that says why there is none."""
    fixes: tuple[Replay, ...]
    """A replay for each set of changes that prevents the failure and has no part that does. Cheapest first."""
    untested: tuple[Untested, ...]
    """Sets that could not be replayed, each with the reason."""
    runs: int
    """Whole reruns of the pipeline."""
    complete: bool
    """False if a budget ran out, or some changes could not be replayed."""
    causes: tuple[Cause, ...] = ()
    """What reruns have shown. It is empty if they have shown nothing."""
    calls: int = 0
    """The model calls that it made. Those made on a cluster are not counted."""
    ruled_out: str = ""
    """What was tried and did not help, if no cause was found."""
    episode: str = ""
    """The id of the run."""

    @property
    def best(self) -> tuple[Change, ...]:
        """The cheapest fix, or nothing."""
        return self.fixes[0].changes if self.fixes else ()

    @property
    def headline(self) -> str:
        """The finding, in one sentence."""
        if not self.causes:
            return self.answer.reason or ""
        first = [each for each in self.causes if each.fix is self.causes[0].fix]
        if first[0].kind == "luck":
            return f"The failure was bad luck. {first[0].text}"
        named = ", and ".join(map(str, first))
        return (
            f"The cause is {named}." if len(first) == 1 else f"Each of these is enough to cause the failure: {named}."
        )

    def summary(self) -> dict[str, Any]:
        """Ready for JSON."""
        causes = [
            {"kind": x.kind, "text": x.text, "source": x.source, "step": x.step, "belief": x.belief}
            | {"change": x.change and str(x.change), "pass_rate": x.pass_rate}
            | {"effect": x.effect.model_dump(mode="json", include={"value", "bounds", "interval"})}
            for x in self.causes
        ]
        return {
            "episode": self.episode,
            "finding": self.headline,
            "causes": causes,
            "fixes": [[str(change) for change in fix.changes] for fix in self.fixes],
            "ruled_out": self.ruled_out,
            "calls": self.calls,
            "runs": self.runs,
            "complete": self.complete,
            "warnings": list(self.answer.warnings),
        }

    def __str__(self) -> str:
        lines = [self.headline]
        if self.causes and self.causes[0].step is not None:
            lines.append(f"The run went wrong at step {self.causes[0].step}.")
        for at, fix in enumerate(self.fixes[:3]):
            lines.append(f"{'Or' if at else 'Fix'}: {' and '.join(map(as_code, fix.changes))}")
            lines.append(f"  {_shown_by(fix)}")
        spent = f"Model calls: {self.calls:,}. Reruns: {self.runs:,}."
        return printable("\n".join([*lines, *self.answer.warnings, spent]))


def _quoted(text: str) -> str:
    words = " ".join(text.split())
    return f"“{words if len(words) <= _WIDEST else words[: _WIDEST - 1] + '…'}”"


def as_code(change: Change) -> str:
    """A change as the code that makes it, unless it reads well as it is."""
    if change.kind == "refresh" and change.call is None and not change.where:
        return f"Change.refresh({change.target!r})"
    if change.whole:
        tool = f", tool={change.where['tool']!r}" if change.where else ""
        return f"Change.remove({change.target!r}{tool})"
    if change.target == "belief" and change.value == "withheld" and change.where:
        return f"beliefs.withhold({change.where['id']!r})"
    return f"Change.prompt({change.target!r}, {change.value!r})" if change.kind == "prompt" else str(change)


def _shown_by(fix: Replay) -> str:
    if len(fix.runs) == 1:
        return "With it the run passes."
    changed, control = (f"{sum(map(bool, each))} of {len(each)}" for each in fix._scores)
    return f"With it {changed} reruns pass, against {control} unchanged: {effect_in_words(fix.effect, True)}."
