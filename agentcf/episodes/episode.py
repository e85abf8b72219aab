"""A recorded run, and its file."""

import os
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from agentcf.episodes.fidelity import Loss
from agentcf.episodes.packing import Packer, unpacked
from agentcf.episodes.values import decode_or_keep
from agentcf.errors import DataError
from agentcf.events import Event, read_events
from agentcf.llm.settings import read_settings
from agentcf.quoting import first_fault


class Opening(BaseModel):
    """The `input` of the `start` event."""

    inputs: dict[str, Any] = {}
    config: dict[str, Any] = {}
    seed: int | None = None
    code: str | None = None
    imported: Literal["openai", "responses", "anthropic"] | None = None
    replay_of: str | None = None
    losses: dict[str, Loss] = {}
    """The arguments that are not stored just as they were given."""
    defaulted: list[str] | None = None
    """The arguments that the caller left out."""


class Closing(BaseModel):
    """The `input` of the `end` event."""

    score: float | None = None
    concurrent: bool = False
    """Whether calls came from more than one thread or task."""
    gaps: int = 0
    """Calls that could not be stored."""


@dataclass(frozen=True)
class Call:
    """One step of an episode."""

    step: int
    kind: str
    """`llm`, `tool`, `clock`, `choice`, or in an imported log `message`."""
    name: str
    input: Any
    output: Any
    error: str | None
    seconds: float | None
    source: str | None
    """In a replay: `recorded`, `changed`, `simulated`, `live` or `refused`."""


@dataclass(frozen=True, repr=False)
class Episode:
    """One run of a pipeline: what it was given, every call that it made, and how it ended."""

    events: tuple[Event, ...]
    path: Path | None = field(default=None, compare=False)
    _returned: tuple[Any] | None = field(default=None, compare=False)
    """The outcome itself and not its stored form, while a score is being computed."""

    def __repr__(self) -> str:
        return f"<Episode {self.id} of {self.pipeline}: {self.status}, {len(self._steps)} calls>"

    @property
    def id(self) -> str:
        return self.events[0].run

    @property
    def pipeline(self) -> str:
        return self.events[0].name

    @property
    def started(self) -> datetime:
        return self.events[0].time

    @property
    def inputs(self) -> dict[str, Any]:
        return {name: decode_or_keep(each) for name, each in self._opening.inputs.items()}

    @property
    def config(self) -> dict[str, Any]:
        return {name: decode_or_keep(each) for name, each in self._opening.config.items()}

    @property
    def seed(self) -> int | None:
        return self._opening.seed

    @property
    def code(self) -> str | None:
        """The version of the code that ran."""
        return self._opening.code

    @property
    def status(self) -> Literal["finished", "failed", "incomplete"]:
        """`failed` means that the pipeline raised, and `incomplete` that it is running or was killed."""
        return "incomplete" if self._end is None else "failed" if self._end.error else "finished"

    @property
    def outcome(self) -> Any:
        """What the pipeline returned."""
        if self._returned:
            return self._returned[0]
        return decode_or_keep(self._end.output) if self._end else None

    @property
    def error(self) -> str | None:
        return self._end.error if self._end else None

    @property
    def score(self) -> float | None:
        return self._closing.score

    @property
    def calls(self) -> tuple[Call, ...]:
        """In the order in which they started."""
        return tuple(map(as_call, self._steps))

    @property
    def messages(self) -> list[Any]:
        """The messages of an imported log, as they were given."""
        kinds = ("llm", "message", "results") if self._opening.imported else ()
        return [decode_or_keep(event.output) for event in self.events if event.kind in kinds]

    def choices(self, name: str | None = None) -> list[dict[str, Any]]:
        """A row for each `choose`, for off-policy evaluation. The reward is the episode's score."""
        rows = []
        for call in self.calls:
            if call.kind == "choice" and name in (None, call.name) and call.source != "changed":
                if not (isinstance(call.input, dict) and isinstance(call.output, dict)):
                    raise DataError(f"Episode {self.id}: the choice at step {call.step} is damaged. Restore the file.")
                rows.append({"episode": self.id, "name": call.name, **call.input, **call.output, "reward": self.score})
        return rows

    def summary(self) -> dict[str, Any]:
        """What an index keeps, ready for JSON."""
        return {
            "id": self.id,
            "pipeline": self.pipeline,
            "path": str(self.path) if self.path else None,
            "started": self.started.isoformat(),
            "status": self.status,
            "score": self.score,
            "seed": self.seed,
            "code": self.code,
            "config": self._opening.config,
            "calls": len(self._steps),
            # A replay does not wait for its recorded calls, so its time says nothing.
            "seconds": self._end.seconds if self._end and not self._opening.replay_of else None,
            "parent": self._opening.replay_of,
        }

    def save(self, path: str | os.PathLike[str]) -> "Episode":
        """Write the episode to a new file."""
        target = Path(os.path.expanduser(path)).absolute()
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.touch(mode=0o600, exist_ok=False)
            with target.open("wb") as file:
                packer = Packer()
                for seq, event in enumerate(self.events):
                    packs = event.version > 1 and event.step is not None
                    file.write(
                        (
                            event.model_copy(update={"input": packer.pack(seq, event.input)[1]}) if packs else event
                        ).line()
                    )
        except OSError as error:
            raise DataError(f"Cannot write the episode {path}: {error.strerror}. Name another file.") from None
        return Episode(self.events, target)

    @cached_property
    def _opening(self) -> Opening:
        return Opening.model_validate(self.events[0].input)

    @cached_property
    def _end(self) -> Event | None:
        return next((event for event in reversed(self.events) if event.kind == "end"), None)

    @cached_property
    def _closing(self) -> Closing:
        return Closing.model_validate(self._end.input or {}) if self._end else Closing()

    @cached_property
    def _steps(self) -> tuple[Event, ...]:
        return tuple(sorted((each for each in self.events if each.step is not None), key=lambda each: each.step or 0))


EpisodeLike = Episode | str | os.PathLike[str]


def as_call(event: Event) -> Call:
    output = None if event.error else decode_or_keep(event.output)
    given = decode_or_keep(event.input)
    return Call(event.step or 0, event.kind, event.name, given, output, event.error, event.seconds, event.source)


def default_folder() -> Path:
    return read_settings().home / "episodes"


def load_episode(source: EpisodeLike) -> Episode:
    """Read an episode from its file, or from the default folder by the start of its id."""
    if isinstance(source, Episode):
        return source
    path = Path(os.path.expanduser(source))
    try:
        if not path.exists() and str(source).isalnum():
            matches = list(default_folder().glob(f"{source}*.jsonl"))
            if len(matches) != 1:
                raise DataError(
                    f"`{source}` is no file, and begins the id of {len(matches)} episodes in {default_folder()}. "
                    "Give the episode's path or its whole id."
                )
            path = matches[0]
        lines = sum(line.endswith(b"\n") and bool(line.strip()) for line in path.read_bytes().splitlines(True))
        events = tuple(read_events(path))
    except OSError as error:
        raise DataError(f"Cannot read the episode {path}: {error.strerror}.") from None
    except DataError as error:
        hint = " If it is a message log, run `agentcf episodes import` on it." * path.is_file()
        raise DataError(f"{error}{hint}") from None
    if not events or events[0].kind != "start":
        raise DataError(f"{path} is not an episode. If it is a message log, run `agentcf episodes import` on it.")
    if len({event.run for event in events}) > 1:
        raise DataError(f"{path} holds several runs. Keep each episode in a file of its own.")
    # A crash can cut the last line short, but cannot spoil a whole one.
    for expected in range(max(lines, len(events))):
        if expected == len(events) or events[expected].seq != expected:
            raise DataError(f"{path}: event {expected} is missing, damaged or out of order. Restore the file.")
    inputs: list[Any] = []
    for event in events:
        try:
            inputs.append(unpacked(event.input, inputs) if event.version > 1 else event.input)
        except (LookupError, TypeError):
            raise DataError(
                f"{path}: event {event.seq} refers to what no earlier one holds. Restore the file."
            ) from None
    whole = (event.model_copy(update={"input": each}) for event, each in zip(events, inputs, strict=True))
    episode = Episode(tuple(whole), path.absolute())
    try:
        episode.summary()
    except ValidationError as error:
        raise DataError(f"{path}: the first or last event is damaged ({first_fault(error)}).") from None
    return episode
