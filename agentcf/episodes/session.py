"""One run in progress, recorded or replayed: it numbers the calls and writes the events."""

import asyncio
import logging
import math
import random
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from agentcf.episodes.context import follow_threads, inside, open_sessions
from agentcf.episodes.episode import Closing, Episode, Opening
from agentcf.episodes.errors import Halt, ReplayError
from agentcf.episodes.values import encode, encode_error
from agentcf.errors import AgentCFError
from agentcf.events import Event, Trace, digest
from agentcf.redaction import Clean

if TYPE_CHECKING:
    from agentcf.episodes.tape import Tape

Score = Callable[[Episode], float | bool | None]
log = logging.getLogger("agentcf")


@dataclass(frozen=True)
class Pending:
    """A call that has started."""

    step: int
    kind: str
    name: str
    input: Any
    key: str
    occurrence: int
    """How many equal calls came before."""
    start: float


class Session:
    def __init__(self, name: str, clean: Clean, seed: int, tape: "Tape | None" = None) -> None:
        self.name, self.clean, self.seed, self.tape = name, clean, seed, tape
        self.id = uuid.uuid4().hex
        self.closed = self.strays = False
        self.halted: AgentCFError | None = None
        self.unread: set[Callable[[], None]] = set()
        """For each stream that is still open, what records it as far as it got."""
        self._trace: Trace | None = None
        self._events: list[Event] = []
        self._occurrences: Counter[str] = Counter()
        self._callers: set[object] = set()
        self._started = self._gaps = 0
        self._lock = threading.RLock()
        self._clock = time.perf_counter()

    @cached_property
    def rng(self) -> random.Random:
        return random.Random(self.seed)

    @contextmanager
    def guarded(self, what: str, gap: bool = True) -> Iterator[None]:
        """A fault in recording is logged, and never reaches the host. Its text may hold what was to be redacted."""
        try:
            yield
        except Exception as error:
            self._gaps += gap
            reason = str(error) if isinstance(error, AgentCFError) else getattr(error, "strerror", None)
            log.warning("agentcf could not %s of %s: %s", what, self.name, reason or type(error).__name__)

    def open(self, opening: Opening, folder: Callable[[], Path] | None = None) -> None:
        follow_threads()
        if folder:
            with self.guarded("create the episode file", gap=False):
                self._trace = Trace(folder() / f"{self.id}.jsonl")
        self._write("start", self.name, input=opening.model_dump(exclude_none=True))
        open_sessions.add(self)

    def begin(self, kind: str, name: str, content: Any) -> Pending | None:
        """None if the call cannot be recorded, in which case the host just makes it."""
        if self.tape and (self.halted or self.closed):
            raise Halt
        with self.guarded(f"record a call to {name}"):
            with inside(None):
                stored = encode(content, self.clean)
            key = digest([kind, name, stored])
            with self._lock:
                self._callers.add(_caller())
                self._started += 1
                self._occurrences[key] += 1
                occurrence = self._occurrences[key] - 1
                return Pending(self._started - 1, kind, name, stored, key, occurrence, time.perf_counter())
        if self.tape:
            self.halt(ReplayError(f"The arguments of `{name}` cannot be stored. Pass it plain data."))
        return None

    def finish(self, call: Pending, output: Any, error: BaseException | None = None, source: str = "live") -> None:
        with self.guarded(f"record the result of {call.name}"), inside(None):
            if error is None:
                self.store(call, encode(output, self.clean), None, source)
            else:
                stored = {**encode_error(error, self.clean), "partial": encode(output, self.clean)}
                self.store(call, stored, self._describe(error), source)

    def store(self, call: Pending, output: Any, error: str | None, source: str) -> None:
        fields = {"step": call.step, "key": call.key, "input": call.input, "output": output, "error": error}
        seconds = round(time.perf_counter() - call.start, 6)
        if self.tape and call.kind == "llm" and source == "live":
            status = output.get("status") if isinstance(output, dict) and "headers" in output else None
            # Other 4xx replies are about the request itself, which the change may well have caused.
            refused = isinstance(status, int) and (status >= 500 or status in (401, 403, 404, 408, 429))
            self.tape.unanswered.pop(call.key, None)
            if refused or (error and not error.startswith(("CancelledError", "GeneratorExit"))):
                self.tape.unanswered[call.key] = f"{call.name}: {error or f'HTTP {status}'}"
        self._write(call.kind, call.name, seconds=seconds, source=source if self.tape else None, **fields)

    def turn(self, *content: Any) -> str:
        """A label for this content that differs each time it is asked for."""
        key = digest(list(content))
        with self._lock:
            self._occurrences[key] += 1
            return f"{key} {self._occurrences[key]}"

    def halt(self, error: AgentCFError) -> NoReturn:
        self.halted = self.halted or error
        raise Halt

    def close(self, returned: Any, error: BaseException | None, score: Score | None) -> Episode:
        for flush in tuple(self.unread):
            flush()
        output = message = value = None
        with self.guarded("record the outcome"):
            message = type(error).__name__ if error else None
            output, message = encode(returned, self.clean), self._describe(error) if error else None
        ending = {"output": output, "error": message, "seconds": round(time.perf_counter() - self._clock, 6)}
        draft = Episode((*self._events, self._event("end", self.name, **ending)), None, (returned,))
        try:
            if self.tape:
                value = None if self.halted else score_of(draft, score)
            else:
                with self.guarded("score the outcome", gap=False):
                    value = score_of(draft, score)
        finally:
            closing = Closing(score=value, concurrent=len(self._callers) > 1, strays=self.strays, gaps=self._gaps)
            with self._lock:
                self._write("end", self.name, input=closing.model_dump(exclude_defaults=True), **ending)
                self.closed = True
            open_sessions.discard(self)
        return Episode(tuple(self._events), self._trace.path if self._trace else None)

    def _describe(self, error: BaseException) -> str:
        text = self.clean(f"{type(error).__name__}: {error}".removesuffix(": "))
        return text.encode(errors="backslashreplace").decode()

    def _event(self, kind: str, name: str, **fields: Any) -> Event:
        # What `encode` gives is JSON already, and checking a long conversation again costs as much as writing it.
        values = {field: fields.pop(field, None) for field in ("input", "output")}
        return Event(run=self.id, seq=len(self._events), kind=kind, name=name, **fields).model_copy(update=values)

    def _write(self, kind: str, name: str, **fields: Any) -> None:
        with self._lock:
            if self.closed:
                return
            self._events.append(self._event(kind, name, **fields))
            # After a failed write the file stays as it is: an incomplete episode, and not one with a hole.
            trace, self._trace = self._trace, None
            if trace:
                with self.guarded("write the episode file", gap=False):
                    trace.append(self._events[-1])
                    self._trace = trace


def score_of(episode: Episode, score: Score | None) -> float | None:
    """A run that raised scores 0. With no function, an outcome that is a number or a truth value is its own score."""
    if episode.error:
        return 0.0
    value = score(episode) if score else episode.outcome
    if not isinstance(value, str | bytes) and not hasattr(value, "__len__"):
        with suppress(TypeError, ValueError, OverflowError):
            if math.isfinite(number := float(value)):  # type: ignore[arg-type]
                return number
    if score and value is not None:
        raise ReplayError(f"`score` returned a {type(value).__name__}. It must give True, False or a finite number.")
    return None


def _caller() -> object:
    try:
        return asyncio.current_task()
    except RuntimeError:
        return threading.current_thread()
