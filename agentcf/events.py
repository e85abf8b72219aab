"""The one trace format: versioned JSON Lines, one event a line."""

import hashlib
import json
import os
import threading
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from agentcf.errors import DataError
from agentcf.quoting import first_fault
from agentcf.redaction import Redactor

_OPENINGS = (b'{"version":1,"run":', b'{"version":2,"run":')


class Event(BaseModel):
    """One thing that happened in a run. Readers pass over kinds and fields that they do not know."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    version: Literal[1, 2] = 1
    """Episodes are written as 2, in which an input may refer to an earlier one."""
    run: str
    seq: int
    """The event's place in its run, from 0."""
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))
    kind: str
    """In a trace, `llm` for one try of a call."""
    name: str
    """What was called: for an `llm` event, the `provider:model`."""
    key: str | None = None
    """A digest of the call's content. Equal calls have equal keys."""
    input: JsonValue = None
    output: JsonValue = None
    error: str | None = None
    seconds: float | None = None
    step: int | None = None
    """For a call in an episode, its place in the order of starting, from 0. `seq` is the order of finishing."""
    source: str | None = None
    """For a call in a replay, where its output came from, such as `recorded` or `live`."""
    loss: str | None = None
    """Why the stored output is not all that the caller got, if it is not."""
    seal: str | None = None
    """A keyed digest of who was asked, and of the arguments that were redacted."""
    marks: list[float] | None = None
    """For a stream, the seconds from the call's start until each of its parts came."""

    def line(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode() + b"\n"


def digest(content: JsonValue) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


class Trace:
    """Appends one run's events to a file. Each is written as it happens, so a crash loses at most the last."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.run = uuid.uuid4().hex
        self._count = 0
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
            with path.open("rb+") as file:
                opening = file.read(len(_OPENINGS[0]))
                if not any(each.startswith(opening) for each in _OPENINGS):
                    raise DataError(f"{path} exists and is not a trace. Name another file.")
                if size := file.seek(0, 2):
                    file.seek(size - 1)
                    # End a line that a crash cut short, or it would swallow this run's first event.
                    if file.read(1) != b"\n":
                        file.write(b"\n")
        except OSError as error:
            raise DataError(f"Cannot write the trace {path}: {error.strerror}.") from None

    def record(self, kind: str, name: str, **fields: Any) -> None:
        fields |= Redactor().throughout({name: fields[name] for name in ("input", "output", "error") if name in fields})
        with self._lock:
            self.append(Event(run=self.run, seq=self._count, kind=kind, name=name, **fields))
            self._count += 1

    def append(self, event: Event) -> None:
        """Write an event that the caller has numbered and redacted. If the disk fills, none of it is kept."""
        line, written = event.line(), 0
        with self.path.open("ab", buffering=0) as file:
            try:
                while written < len(line):
                    written += file.write(line[written:])
            except OSError:
                # Other processes may share the file, so only its own end is ever cut.
                if written and file.tell() == os.fstat(file.fileno()).st_size:
                    file.truncate(file.tell() - written)
                raise


def read_events(path: Path) -> Iterator[Event]:
    """The events in a trace, less any line that a crash cut short."""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                yield Event.model_validate_json(line)
            except ValidationError as error:
                if error.errors()[0]["type"] != "json_invalid":
                    fault = first_fault(error)
                    raise DataError(f"{path}, line {number}: not a version 1 or 2 event ({fault}).") from None
