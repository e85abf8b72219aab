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
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn, cast

from agentcf.episodes.context import Pending, follow_threads, inside, running
from agentcf.episodes.episode import Closing, Episode, Opening
from agentcf.episodes.errors import Halt, ReplayError
from agentcf.episodes.fidelity import Loss, captured, cleaned, loss_of, worst
from agentcf.episodes.packing import Packer
from agentcf.episodes.tape import Tape
from agentcf.episodes.values import encode, encode_error, verbatim
from agentcf.errors import AgentCFError
from agentcf.events import Event, Trace, digest
from agentcf.redaction import Redactor

Score = Callable[[Episode], float | bool | None]
log = logging.getLogger("agentcf")


class Session:
    def __init__(
        self, name: str, clean: Redactor, seed: int, tape: Tape | None = None, binds_stragglers: bool = True
    ) -> None:
        self.name, self.clean, self.seed, self.tape = name, clean, seed, tape
        self.id = uuid.uuid4().hex
        self.closed = False
        self.binds_stragglers = binds_stragglers and tape is not None
        """A call that outlives a replay is still barred from the world. One that outlives a recording is not."""
        self.halted: AgentCFError | None = None
        self.in_flight: dict[int, Callable[[], None]] = {}
        """For each call that has not ended, by step, what records it as far as it got."""
        self.histories: dict[Any, Any] = {}
        """The frameworks' conversations that the run has used, and in a replay their copies."""
        self.raised: list[BaseException] = []
        """In a replay, the errors that tools gave."""
        self._packer = None if tape else Packer()
        self._trace: Trace | None = None
        self._events: list[Event] = []
        self._occurrences: Counter[str] = Counter()
        self._callers: set[object] = set()
        self.begun = self._gaps = 0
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

    @contextmanager
    def own_work(self) -> Iterator[None]:
        """In a replay, a fault of agentcf's must not pass for the pipeline's."""
        try:
            yield
        except Exception as error:
            if self.tape:
                self.halt(ReplayError(f"agentcf could not replay a call. {self._describe(error)}"))
            raise

    def open(self, opening: Opening, folder: Callable[[], Path] | None = None) -> None:
        follow_threads()
        if folder:
            with self.guarded("create the episode file", gap=False):
                self._trace = Trace(folder() / f"{self.id}.jsonl")
        self._write(
            "start",
            self.name,
            input=opening.model_dump(exclude_none=True, exclude=None if opening.losses else {"losses"}),
        )

    def begin(self, kind: str, name: str, content: Any, **identity: Any) -> Pending | None:
        """None if the call cannot be recorded, in which case the host just makes it."""
        if self.tape and (self.halted or self.closed):
            raise Halt
        with self.guarded(f"record a call to {name}"):
            call = self.pending(kind, name, content, **identity)
            with self._lock:
                self._callers.add(_caller())
                self.begun += 1
                return replace(call, step=self.begun - 1)
        if self.tape:
            self.halt(ReplayError(f"The arguments of `{name}` cannot be stored. Pass it plain data."))
        return None

    def pending(self, kind: str, name: str, content: Any, **identity: Any) -> Pending:
        """The call as it would begin."""
        with inside(None):
            stored, raw = cleaned(content, self.clean), encode(content, verbatim) if self.tape else None
        return Pending(
            self.begun, kind, name, stored, digest([kind, name, stored]), time.perf_counter(), raw=raw, **identity
        )

    def await_end(self, call: Pending, write: Callable[[BaseException | None], None], streams: bool = False) -> None:
        """If the run ends first, the call is written as abandoned."""
        self.in_flight[call.step] = lambda: write(GeneratorExit() if streams else asyncio.CancelledError())

    def ends(self, call: Pending) -> bool:
        """True only the first time, so that a call is written once."""
        return self.in_flight.pop(call.step, None) is not None

    def finish(self, call: Pending, output: Any, error: BaseException | None = None, source: str = "live") -> None:
        with self.guarded(f"record the result of {call.name}"), inside(None):
            stored, loss = captured(output, self.clean)
            self.conclude(call, stored, error, source, loss=loss)

    def conclude(
        self, call: Pending, stored: Any, error: BaseException | None, source: str, loss: Loss | None, **more: Any
    ) -> None:
        """`stored` is the output, or with an error as much of it as came."""
        if error is None:
            self.store(call, stored, None, source, loss=loss, **more)
            return
        hits = self.clean.hits
        stored, message = {**encode_error(error, self.clean), "partial": stored}, self._describe(error)
        if isinstance(error, Exception):
            loss = worst(loss, loss_of(error), "redacted" if self.clean.hits > hits else None)
        self.store(call, stored, message, source, loss=loss, **more)

    def repeat(self, call: Pending, event: Event, error: BaseException | None = None) -> None:
        """Write a call that the recording answered, unless the replay would not wait for that answer."""
        assert self.tape
        self.tape.release(event)
        if isinstance(error, asyncio.CancelledError) and not event.error:
            self.finish(call, None, error, "recorded")
        else:
            self.store(call, event.output, event.error, "recorded", input=event.input, key=event.key)

    def store(self, call: Pending, output: Any, error: str | None, source: str, **more: Any) -> None:
        fields = {"step": call.step, "key": call.key, "input": call.input, "output": output, "error": error}
        fields |= {"seal": call.seal, "seconds": round(time.perf_counter() - call.start, 6)} | more
        if self.tape and call.kind == "llm" and source == "live" and not call.is_request:
            self.tape.note_reply(call, None, error)
        self._write(call.kind, call.name, source=source if self.tape else None, **fields)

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
        for flush in tuple(self.in_flight.values()):
            flush()
        output = message = value = None
        with self.guarded("record the outcome"):
            message = type(error).__name__ if error else None
            output, message = cleaned(returned, self.clean), self._describe(error) if error else None
        ending = {"output": output, "error": message, "seconds": round(time.perf_counter() - self._clock, 6)}
        draft = Episode((*self._events, self._event("end", self.name, **ending)), None, (returned,))
        try:
            with self.guarded("score the outcome", gap=False):
                value = None if self.halted else score_of(draft, score)
        finally:
            closing = Closing(score=value, concurrent=len(self._callers) > 1, gaps=self._gaps)
            with self._lock:
                self._write("end", self.name, input=closing.model_dump(exclude_defaults=True), **ending)
                self.closed = True
        return Episode(tuple(self._events), self._trace.path if self._trace else None)

    def _describe(self, error: BaseException) -> str:
        text = self.clean(f"{type(error).__name__}: {error}".removesuffix(": "))
        return text.encode(errors="backslashreplace").decode()

    def _event(self, kind: str, name: str, **fields: Any) -> Event:
        # What `encode` gives is JSON already, and checking a long conversation again costs as much as writing it.
        values = {field: fields.pop(field, None) for field in ("input", "output")}
        return Event(version=2, run=self.id, seq=len(self._events), kind=kind, name=name, **fields).model_copy(
            update=values
        )

    def _write(self, kind: str, name: str, **fields: Any) -> None:
        with self._lock:
            if self.closed:
                return
            packed = fields.get("input")
            if self._packer and "step" in fields:
                fields["input"], packed = self._packer.pack(len(self._events), packed)
            self._events.append(self._event(kind, name, **fields))
            # After a failed write the file stays as it is: an incomplete episode, and not one with a hole.
            trace, self._trace = self._trace, None
            if trace:
                with self.guarded("write the episode file", gap=False):
                    trace.append(self._events[-1].model_copy(update={"input": packed}))
                    self._trace = trace


def current() -> Session | None:
    """The run that the calling code belongs to."""
    return cast("Session | None", running())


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
