"""What goes with failure in a set of runs. It calls no model, so all that it finds is association."""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agentcf.episodes.alignment import Parting, key_of, parting
from agentcf.episodes.episode import Episode, EpisodeLike, default_folder, load_episode
from agentcf.episodes.messages import as_text, words_of
from agentcf.episodes.transcripts import Action, ModelCall, actions_of, field_of, identity_of, model_calls, plain_fields
from agentcf.errors import DataError
from agentcf.events import digest
from agentcf.quoting import quote
from agentcf.stats import Ends, normal_quantile, wilson_interval

TASK_FIELDS = ("task_id", "instance_id", "example_id", "reference_example_id", "case_id")
VARIES = 0.25
"""A tool varies harmlessly if passing trials of one task use it differently in this share of the tasks."""
FEWEST_TASKS = 3
_PARTICULARS = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|\S*\d\S*""")


@dataclass(frozen=True)
class Trial:
    """What is compared of one run."""

    id: str
    task: str
    passed: bool | None
    actions: list[Action]
    errors: list[str]
    """Of its model calls."""
    replies: dict[int, int]
    """For each step that is a model's reply, the number that `Change.action` knows it by."""
    is_imported: bool
    is_scored: bool
    label: str


@dataclass(frozen=True)
class Rate:
    """The interval is at 95%, and allows for the trials of one task being alike."""

    count: int
    runs: int
    tasks: int
    interval: Ends

    @property
    def value(self) -> float:
        return self.count / self.runs


@dataclass(frozen=True)
class Failure:
    episode: str
    parting: Parting | None
    """None if it takes the same actions as a passing run, and differs only in its words or its tools' results."""
    passing: str
    """The passing run to hold beside it."""


@dataclass(frozen=True)
class Task:
    name: str
    passed: list[str]
    failed: list[str]
    failures: list[Failure]
    """Where each failing run parts from the passing ones, if there are any."""

    @property
    def kind(self) -> Literal["passing", "flaky", "failing"]:
        return "passing" if not self.failed else "flaky" if self.passed else "failing"


@dataclass(frozen=True)
class Association:
    feature: str
    present: Rate
    """Of failure, among the runs that have the feature."""
    absent: Rate
    interval: Ends
    """For the difference."""

    @property
    def difference(self) -> float:
        return self.present.value - self.absent.value


@dataclass(frozen=True)
class Patterns:
    passed: Rate
    tasks: list[Task]
    associations: list[Association]
    """Those that go with failure more often than not, the surest first."""
    compared: int
    """How many features were looked at."""
    varying: list[str]
    """The tools that passing trials of one task use differently."""
    unscored: int
    by_errors: bool
    """Whether no run had a score, so that to pass is to end without an error."""


def find_patterns(
    episodes: Iterable[EpisodeLike] | str | os.PathLike[str] | None = None,
    *,
    task: str | None = None,
    passing: float = 1,
) -> Patterns:
    """For these episodes, or those in a folder. `task` names the field that says which task a run is a trial of.

    By default that is `task_id`, `instance_id`, `example_id`, `reference_example_id` or `case_id`. Failing those, runs
    with the same inputs or opening message are one task. A result is an error if the trace marks it, it has an `error`
    field, or it starts like `Error:`.
    """
    if episodes is None or isinstance(episodes, str | os.PathLike):
        episodes = read_folder(Path(os.path.expanduser(episodes)) if episodes else default_folder(), [])
    return patterns_of([trial_of(load_episode(each), task, passing) for each in episodes], task)


def read_folder(folder: Path, skipped: list[str]) -> Iterator[Episode]:
    """Why a file cannot be read is added to `skipped`."""
    if not folder.is_dir():
        raise DataError(f"There is no folder {folder}. Record or import episodes, or name the folder that holds them.")
    return read_files(folder.glob("*.jsonl"), skipped)


def read_files(paths: Iterable[Path], skipped: list[str]) -> Iterator[Episode]:
    """The last written first. Of a trace that was imported again after it changed, only the later copy."""
    seen = set()
    for path in sorted(filter(os.path.isfile, set(paths)), key=lambda x: (os.path.getmtime(x), x), reverse=True):
        try:
            episode = load_episode(path)
        except DataError as error:
            skipped.append(f"Skipped: {error}")
            continue
        if (identity := identity_of(episode)) not in seen:
            seen.add(identity)
            yield episode


def trial_of(episode: Episode, field: str | None, passing: float, calls: list[ModelCall] | None = None) -> Trial:
    calls = model_calls(episode) if calls is None else calls
    if episode._opening.imported:
        replies = {call.step: _replies_in(call) for call in calls}
    else:
        replies = {call.step: at for at, call in enumerate(x for x in calls if x.protocol and not x.error)}
    passed = episode.score >= passing if episode.score is not None else False if episode.error else None
    actions = [Action(x.step, x.name, x.arguments, None, x.error, x.asked_at) for x in actions_of(episode, calls)]
    errors = [call.error for call in calls if call.error]
    key, label = _task_of(episode, field, calls)
    is_scored = (episode.score is not None and not episode.error) or episode.status == "incomplete"
    return Trial(episode.id, key, passed, actions, errors, replies, bool(episode._opening.imported), is_scored, label)


def patterns_of(everything: Sequence[Trial], field: str | None = None) -> Patterns:
    if field and everything and not any(each.label for each in everything):
        raise DataError(f"No run has the field {quote(field)}. `agentcf episodes show ID` lists a run's inputs.")
    if not everything:
        raise DataError("There are no runs to compare. Record some, or run `agentcf episodes import`.")
    by_errors = not any(each.passed is not None and each.is_scored for each in everything)
    verdicts = {x.id: True if by_errors and x.passed is None and not x.is_scored else x.passed for x in everything}
    trials = [each for each in everything if verdicts[each.id] is not None]
    if not trials:
        raise DataError("No run has ended yet.")
    groups: dict[str, tuple[list[Trial], list[Trial]]] = defaultdict(lambda: ([], []))
    for trial in trials:
        groups[trial.task][not verdicts[trial.id]].append(trial)
    varying = _varying([good for good, _ in groups.values()])
    tasks = [_task(good, bad, varying) for good, bad in groups.values()]
    tasks.sort(key=lambda x: (("flaky", "failing", "passing").index(x.kind), -len(x.failed), len(x.name), x.name))
    totals = {key: (len(bad), len(good) + len(bad)) for key, (good, bad) in groups.items()}
    having: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        for feature in set(_features(trial)):
            having[feature][trial.task].append(not verdicts[trial.id])
    found = [each for name, cases in having.items() if (each := _association(name, cases, totals))]
    raising = sorted((each for each in found if each.difference > 0), key=lambda x: (-x.interval[0], x.feature))
    passed = rate_of([(runs - failed, runs) for failed, runs in totals.values()])
    return Patterns(passed, tasks, raising, len(found), sorted(varying), len(everything) - len(trials), by_errors)


def rate_of(clusters: Sequence[tuple[int, int]]) -> Rate:
    """From each task's count and runs: Wilson's interval at Korn and Graubard's effective sample size."""
    from scipy.special import stdtrit

    count, runs, tasks = sum(x for x, _ in clusters), sum(n for _, n in clusters), len(clusters)
    share = count / runs
    if tasks == 1:
        size = 1.0
    elif tasks == runs:
        size = float(runs)
    else:
        # Each residual is scaled up by its task's weight, or a few large tasks would look too alike.
        variance = sum((x - share * n) ** 2 / (1 - n / runs) for x, n in clusters) / runs**2
        alike = runs**2 / sum(n * n for _, n in clusters)
        size = min(runs, share * (1 - share) / variance) if variance > 1e-12 else alike
        size = max(1, size * (normal_quantile(0.95) / float(stdtrit(tasks - 1, 0.975))) ** 2)
    return Rate(count, runs, tasks, wilson_interval(share * size, size))


def _replies_in(call: ModelCall) -> int:
    roles = [each["role"] for each in call.prompt]
    return sum(role == "assistant" != before for before, role in zip(["", *roles], roles, strict=False))


def _task_of(episode: Episode, field: str | None, calls: list[ModelCall]) -> tuple[str, str]:
    """A key, and a name for people. A run that lacks a named field is a task of its own, with no name."""
    inputs = plain_fields(episode._opening.inputs)
    given = plain_fields(episode._opening.config) | inputs
    for name in [field] if field else TASK_FIELDS:
        places = (f"{within}{name}" for within in ("", "metadata.", "input.", "inputs."))
        if (value := next((x for x in (field_of(given, each) for each in places) if x is not None), None)) is not None:
            return digest([None if field else episode.pipeline, as_text(value)]), as_text(value)
    if field:
        return episode.id, ""
    if episode._opening.imported:
        asked = [words_of(each) for each in calls[0].prompt if each["role"] == "user"] if calls else []
        text = "\n".join(asked) or as_text(inputs.get("input", episode.id))
    else:
        text = ", ".join(f"{name}={as_text(each)}" for name, each in inputs.items()) or episode.pipeline
    return digest([episode.pipeline, text]), " ".join(text[:120].split()) + "…" * (len(text) > 120)


def _varying(passing_by_task: list[list[Trial]]) -> set[str]:
    used, varied = Counter[str](), Counter[str]()
    for trials in (each for each in passing_by_task if len(each) > 1):
        counts = [Counter(key_of(x) for x in trial.actions if not x.error) for trial in trials]
        keys = {key for each in counts for key in each}
        used.update({name for name, _ in keys})
        varied.update({key[0] for key in keys if len({each[key] for each in counts}) > 1})
    return {name for name, times in varied.items() if times >= VARIES * used[name]}


def _task(good: list[Trial], bad: list[Trial], varying: set[str]) -> Task:
    # Of many passing trials that act alike, one is enough.
    kinds = list({tuple(map(key_of, each.actions)): each for each in good}.values())[:50]
    failures = []
    for trial in bad if good else ():
        found = parting([each.actions for each in kinds], trial.actions, varying)
        shows = (each for each in kinds if found and any(found.instead is x for x in each.actions))
        own = {key_of(each) for each in trial.actions}
        nearest = min(kinds, key=lambda each: len(own ^ set(map(key_of, each.actions))))
        failures.append(Failure(trial.id, found, next(shows, nearest).id))
    some = (good or bad)[0]
    return Task(some.label or some.id[:8], [each.id for each in good], [each.id for each in bad], failures)


def _features(trial: Trial) -> Iterator[str]:
    for action in trial.actions:
        yield f"calls {action.name}"
        if action.error:
            yield f"{action.name} fails: {_kind_of(action.error)}"
    for (name, _), times in Counter((x.name, as_text(x.arguments)) for x in trial.actions).items():
        if times > 1:
            yield f"repeats a call of {name}"
    if any(action.error for action in trial.actions):
        yield "a tool returns an error"
    if not trial.actions:
        yield "calls no tool"
    yield from (f"a model call fails: {_kind_of(each)}" for each in trial.errors)


def _kind_of(error: str) -> str:
    return _PARTICULARS.sub("…", error.strip().partition("\n")[0][:300])[:80]


def _association(feature: str, cases: dict[str, list[bool]], totals: dict[str, tuple[int, int]]) -> Association | None:
    """Newcombe's interval. Arms that share tasks make it wider than it need be."""
    if len(cases) < min(FEWEST_TASKS, len(totals)):
        return None
    having = {task: (sum(failed), len(failed)) for task, failed in cases.items()}
    rest = [(x - having.get(task, (0, 0))[0], n - having.get(task, (0, 0))[1]) for task, (x, n) in totals.items()]
    if not (lacking := [each for each in rest if each[1]]):
        return None
    a, b = rate_of(list(having.values())), rate_of(lacking)
    below = math.hypot(a.value - a.interval[0], b.interval[1] - b.value)
    above = math.hypot(a.interval[1] - a.value, b.value - b.interval[0])
    return Association(feature, a, b, (a.value - b.value - below, a.value - b.value + above))
