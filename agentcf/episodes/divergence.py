"""Where two runs first part."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from agentcf.episodes.alignment import Key, Parting, aligned, key_of, parting
from agentcf.episodes.changes import brief
from agentcf.episodes.episode import Episode, EpisodeLike, load_episode
from agentcf.episodes.matching import SERIAL_NUMBERS, alike
from agentcf.episodes.messages import as_text
from agentcf.episodes.protocols import gist
from agentcf.episodes.transcripts import Action, actions_of, plain
from agentcf.events import Event, digest

_SERIAL_NUMBERS = {*SERIAL_NUMBERS, "signature", "prompt_cache_key"}
_ABSENT = object()
MOST_DEEDS = 8


@dataclass(frozen=True)
class Divergence:
    """The first difference between two runs, in its stored form."""

    step: int | None
    """None if every call agrees and only the ending differs."""
    name: str
    where: str
    """`call`, `outcome`, `error`, or a path such as `input.body.messages[1].content`."""
    first: Any
    second: Any

    def __str__(self) -> str:
        first, second = self.first, self.second
        if isinstance(first, str) and isinstance(second, str):
            same = next((place for place, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), None)
            skipped = (min(len(first), len(second)) if same is None else same) - 30
            first, second = ("..." + each[skipped:] if skipped > 0 else each for each in (first, second))
        place = "the end" if self.step is None else f"step {self.step} ({self.name})"
        return f"{place}, {self.where}: {brief(first)} became {brief(second)}"


@dataclass(frozen=True)
class Diff:
    arguments: dict[str, tuple[Any, Any]]
    """The inputs and settings that differ."""
    divergence: Divergence | None
    """The first difference of any kind, wording included."""
    same_outcome: bool
    parting: Parting | None = None
    """The first action at which the second run leaves the first."""


def diff_episodes(first: EpisodeLike, second: EpisodeLike) -> Diff:
    """Compare two runs. Timings, token counts and the ids that providers make up do not count.

    For `parting`, neither do null arguments, `98` against `98.0`, or the order of calls that one reply asks for
    together.
    """
    one, other = load_episode(first), load_episode(second)
    given, others = (each._opening.inputs | each._opening.config for each in (one, other))
    arguments = {
        name: (given.get(name), others.get(name))
        for name in given | others
        if _difference(given.get(name, _ABSENT), others.get(name, _ABSENT), "")
    }
    found = parting([actions_of(one)], actions_of(other))
    return Diff(arguments, first_divergence(one, other), same_ending(one, other), found)


def edit_in_words(episode: Episode, divergence: Divergence) -> str:
    """What edited code did otherwise than the recording. Requests are counted from 1."""
    requests = [each.step for each in episode._steps if each.kind == "llm"]
    if divergence.step in requests:
        changed = f"request {requests.index(divergence.step) + 1} of {len(requests)}"
    else:
        changed = "how the run ends" if divergence.step is None else "a call"
    words = f"Your edit changed {changed}, at {divergence}"
    return words if words.endswith("...") else f"{words}."


def deeds(run: Episode, other: Episode, passing: Iterable[Episode] = ()) -> list[str]:
    """What a run does that the other does not, and how it ends. What varies among `passing` runs does not count."""
    varying = _varying_arguments(passing)

    def key(action: Action) -> Key:
        given = action.arguments if isinstance(action.arguments, dict) else {"": action.arguments}
        return key_of(replace(action, arguments={k: v for k, v in given.items() if (action.name, k) not in varying}))

    rows = aligned(actions_of(run), actions_of(other))
    own = (a for a, b in rows if a and not (b and key(a) == key(b)))
    did = [f"calls {each}" for each in own if not each.name.startswith("beliefs.")]
    did[MOST_DEEDS:] = [f"makes {len(did) - MOST_DEEDS} more calls"] * (len(did) > MOST_DEEDS)
    outcome = as_text([plain(run._end and run._end.output)])[1:-1]
    return [*did, f"raises {run.error}" if run.error else f"returns {outcome}"]


def _varying_arguments(runs: Iterable[Episode]) -> set[tuple[str, str]]:
    """Each tool with each argument to which the runs give different values."""
    values: dict[tuple[str, str], set[Key]] = defaultdict(set)
    for run in runs:
        given = defaultdict(list)
        for action in actions_of(run):
            for name, each in action.arguments.items() if isinstance(action.arguments, dict) else ():
                given[action.name, name].append(each)
        for place, some in given.items():
            values[place].add(key_of(Action(0, "", some)))
    return {place for place, some in values.items() if len(some) > 1}


def same_ending(one: Episode, other: Episode) -> bool:
    return _difference(_ending(one), _ending(other), "") is None


def first_divergence(one: Episode, other: Episode) -> Divergence | None:
    concurrent = one._closing.concurrent or other._closing.concurrent
    for left, right in _matched(one, other) if concurrent else zip_longest(one._steps, other._steps):
        shown = left or right
        assert shown
        if left is None or right is None or _label(left) != _label(right):
            return Divergence(shown.step, shown.name, "call", left and left.name, right and right.name)
        if left.input is right.input and left.output is right.output and left.error == right.error:
            continue
        if found := _difference(_content(left), _content(right), ""):
            return Divergence(shown.step, shown.name, *found)
    found = _difference(_ending(one), _ending(other), "")
    return Divergence(None, one.pipeline, *found) if found else None


def _matched(one: Episode, other: Episode) -> Iterator[tuple[Event | None, Event | None]]:
    """Concurrent calls start in no fixed order, so equal calls are paired first, and then those of one name."""
    left, right = _by_content(one), _by_content(other)
    spare = [event for key, event in right.items() if key not in left]
    for key, event in left.items():
        partner = right.get(key) or next((each for each in spare if _label(each) == _label(event)), None)
        spare = [each for each in spare if each is not partner]
        yield event, partner
    yield from ((None, event) for event in spare)


def _by_content(episode: Episode) -> dict[tuple[str, int], Event]:
    seen: Counter[str] = Counter()
    keyed = {}
    for event in episode._steps:
        key = digest([event.kind, event.name, _content(event)["input"]])
        seen[key] += 1
        keyed[key, seen[key]] = event
    return keyed


def _label(event: Event) -> tuple[str, str]:
    return event.kind, "" if event.kind == "llm" else event.name


def _content(event: Event) -> dict[str, Any]:
    output = None if event.error else event.output
    if event.kind == "llm":
        return {"input": without_ids(event.input), "error": event.error, "output": gist(output)}
    return {"input": event.input, "error": event.error, "output": output}


def _ending(episode: Episode) -> dict[str, Any]:
    return {"error": episode.error, "outcome": episode._end and episode._end.output, "status": episode.status}


def without_ids(part: Any) -> Any:
    if isinstance(part, dict):
        return {name: without_ids(each) for name, each in part.items() if name not in _SERIAL_NUMBERS}
    return [without_ids(each) for each in part] if isinstance(part, list) else part


def _difference(left: Any, right: Any, path: str) -> tuple[str, Any, Any] | None:
    parts: Iterator[tuple[Any, Any, str]]
    if isinstance(left, dict) and isinstance(right, dict):
        parts = ((left.get(name, _ABSENT), right.get(name, _ABSENT), f"{path}.{name}") for name in left | right)
    elif isinstance(left, list) and isinstance(right, list):
        parts = ((a, b, f"{path}[{place}]") for place, (a, b) in enumerate(zip_longest(left, right, fillvalue=_ABSENT)))
    elif (left == right and isinstance(left, bool) == isinstance(right, bool)) or alike(left, right):
        return None
    else:
        return path.removeprefix("."), None if left is _ABSENT else left, None if right is _ABSENT else right
    return next(filter(None, (_difference(*part) for part in parts)), None)
