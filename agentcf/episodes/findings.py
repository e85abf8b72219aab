"""What a postmortem or an explanation found, in the one form that is kept, exported and shown in the report."""

from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from agentcf.episodes.causes import Cause, Postmortem
from agentcf.episodes.changes import Change
from agentcf.episodes.divergence import deeds
from agentcf.episodes.episode import Episode, EpisodeLike, load_episode
from agentcf.episodes.replay_result import Replay
from agentcf.episodes.values import encode
from agentcf.errors import DataError
from agentcf.events import Event
from agentcf.quoting import printable
from agentcf.redaction import Clean, Redactor
from agentcf.writing import write_atomically

Kept = TypeVar("Kept", bound=BaseModel)


class Mark(BaseModel):
    """A guilty piece, and where to find it."""

    kind: str
    """`prompt`, `tool_result`, `tool_description`, `belief`, `setting`, `model` or `action`."""
    text: str = ""
    """Empty for the whole of a step."""
    source: str = ""
    """Who said it, or the name of the tool or the setting."""
    step: int | None = None
    before: int | None = None
    """For a piece of a prompt, the step that was given it."""


class Arm(BaseModel):
    count: int
    """In a postmortem, the runs that pass. In an explanation, the replies that take the action."""
    runs: int
    did: list[str]
    """What a typical one of them did."""


class Ablation(BaseModel):
    change: str
    marks: list[Mark]
    changed: Arm
    control: Arm
    effect: float | None
    interval: tuple[float, float] | None
    """At 95%. None if the effect is exact."""


class Finding(BaseModel):
    version: Literal[1] = 1
    episode: str
    kind: Literal["postmortem", "explanation"]
    step: int | None = None
    headline: str
    causes: list[Ablation]
    notes: list[str] = []

    def __str__(self) -> str:
        lines = [self.headline]
        for cause in self.causes:
            lines += ["", f"  {cause.change}"]
            for label, arm in (("changed", cause.changed), ("control", cause.control)):
                lines.append(f"    {label}: {self.tally(arm)}. It {'; '.join(arm.did):.200}")
        return printable("\n".join([*lines, *[""] * bool(self.notes), *self.notes]))

    def tally(self, arm: Arm) -> str:
        return f"{arm.count} of {arm.runs} {'pass' if self.kind == 'postmortem' else 'do the same'}"


def keep_finding(episode: EpisodeLike, found: Postmortem | Finding) -> Finding:
    """Save it beside the episode, for the report and the export. It replaces an earlier one of the same step."""
    run = load_episode(episode)
    finding = finding_of(run, found)
    if run.path is None:
        raise DataError(f"Episode {run.id} has no file to keep a finding beside. Save it first, with `episode.save`.")
    name = finding.kind if finding.step is None else f"step-{finding.step}"
    keep_beside(run.path.parent, f"{_stem(run)}.{name}", finding)
    return finding


def kept_findings(episode: Episode, skipped: list[str]) -> list[Finding]:
    folder = episode.path and episode.path.parent
    return kept_beside(folder, f"{_stem(episode)}.*", Finding, "a finding", skipped) if folder else []


def keep_beside(episodes: Path, name: str, result: BaseModel) -> Path:
    """Save a result in the `findings` of a folder of episodes."""
    path = episodes / "findings" / f"{name}.json"
    try:
        path.parent.mkdir(exist_ok=True)
    except OSError as error:
        raise DataError(f"Cannot make the folder {path.parent}: {error.strerror}.") from None
    write_atomically(path, result.model_dump_json(indent=2))
    return path


def kept_beside(episodes: Path, pattern: str, kind: type[Kept], called: str, skipped: list[str]) -> list[Kept]:
    """Why a file cannot be read is added to `skipped`."""
    kept = []
    for path in sorted((episodes / "findings").glob(f"{pattern}.json")):
        try:
            kept.append(kind.model_validate_json(path.read_bytes()))
        except (OSError, ValidationError):
            skipped.append(f"Skipped: {path} is not {called} of version 1.")
    return kept


def finding_of(episode: Episode, found: Postmortem | Finding, redact: Clean | None = None) -> Finding:
    """With secrets taken out, since a change may hold what the episode does not."""
    if found.episode != episode.id:
        raise DataError(f"That finding is about another run than episode {episode.id}.")
    if not isinstance(found, Finding):
        causes = [_ablation(episode, fix, [x for x in found.causes if x.fix is fix]) for fix in found.fixes]
        notes = [f"Model calls: {found.calls:,}. Reruns: {found.runs:,}.", *found.answer.warnings]
        found = Finding(episode=episode.id, kind="postmortem", headline=found.headline, causes=causes, notes=notes)
    clean = Redactor(lambda text: (redact(text) if redact else text).encode(errors="replace").decode())
    fields = found.model_dump()
    return Finding.model_validate(clean.throughout(fields) | {"episode": found.episode, "kind": found.kind})


def calls_changed(episode: Episode, change: Change) -> list[Event]:
    """The recorded calls that a change of a result or a reply applies to."""
    where = {name: encode(each) for name, each in (change.where or {}).items()}
    if change.kind == "action":
        steps = [each for each in episode._steps if each.kind == "llm" and not each.error]
    else:
        named = ((x, x.input) for x in episode._steps if x.name == change.target)
        steps = [x for x, given in named if isinstance(given, dict) and all(given.get(k) == where[k] for k in where)]
    return steps if change.call is None else steps[change.call : change.call + 1]


def _stem(episode: Episode) -> str:
    return "".join(filter(str.isalnum, episode.id))[:64]


def _ablation(episode: Episode, fix: Replay, causes: list[Cause]) -> Ablation:
    passes, controls = (list(each) for each in fix._scores)
    mended = max(zip(passes, fix.runs, strict=False), key=lambda pair: pair[0] or 0, default=(0, fix.runs[0]))[1]
    unchanged = min(zip(controls, fix.control, strict=False), key=lambda pair: pair[0] or 0, default=(0, episode))[1]
    good, interval = [run for run in fix.runs if run.score], fix.effect.interval
    return Ablation(
        change=" and ".join(_words(each, each.change) for each in causes if each.change),
        marks=[mark for each in causes if each.change for mark in _marks(episode, each, each.change)],
        changed=_arm(passes or [1], deeds(mended, unchanged, good)),
        control=_arm(controls or [0], deeds(unchanged, mended, good)),
        effect=fix.effect.value,
        interval=(interval.low, interval.high) if interval else None,
    )


def _arm(scores: list[float | None], did: list[str]) -> Arm:
    return Arm(count=sum(map(bool, scores)), runs=len(scores), did=did)


def _words(cause: Cause, change: Change) -> str:
    if cause.belief:
        return f'the belief "{cause.text}" is {change.value}'
    if change.kind == "prompt":
        return f'replace "{change.target}" with "{change.value}"' if change.value else f'remove "{change.target}"'
    return str(change)


def _marks(episode: Episode, cause: Cause, change: Change) -> list[Mark]:
    if cause.belief or change.kind == "prompt":
        kind, text = ("belief", cause.text) if cause.belief else (cause.kind, str(change.target))
        return [Mark(kind=kind, text=text, source=cause.source * kind.startswith("tool"), before=cause.step)]
    if change.kind in ("setting", "model"):
        return [Mark(kind=change.kind, source=change.target or "")]
    return [Mark(kind=cause.kind, source=each.name, step=each.step) for each in calls_changed(episode, change)]
