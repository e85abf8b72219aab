"""One time limit for a whole query.

Searches ask how much time is `remaining`, and settle for what they have by then. Work that cannot ask, such as sympy's,
is interrupted as Ctrl-C would interrupt it. Signals reach only the main thread, so a watchdog thread does that.
"""

import ctypes
import inspect
import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from sys import _current_frames
from types import FrameType
from typing import TypeVar

from agentcf.engine.errors import Inapplicable

T = TypeVar("T")
GRACE = 0.5
"""Seconds in which work that is past its limit may still finish. On a busy machine they stretch, up to double."""
POLL = 0.05

cancellation: ContextVar[threading.Event | None] = ContextVar("cancellation", default=None)
"""An event that, once set, interrupts the queries of this context."""
_current: ContextVar["Clock | None"] = ContextVar("clock", default=None)
_running: dict[FrameType | None, tuple["Clock", int, threading.Event | None]] = {}
_lock = threading.Lock()
_watchdog: threading.Thread | None = None
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class OutOfTime(Exception):
    """The work was interrupted, and may have left what it was building half made."""


class _Interrupt(BaseException):
    """Not an `Exception`, so that no library's handler swallows it."""


class Clock:
    """A budget of seconds, which several runs may share. Loading a library costs none."""

    def __init__(self, seconds: float, grace: float = GRACE) -> None:
        self.seconds, self.grace, self.deadline = seconds, grace, math.inf

    def run(self, work: Callable[[], T]) -> T:
        frame, token = inspect.currentframe(), _current.set(self)
        self.deadline = time.monotonic() + self.seconds
        try:
            try:
                _watch(frame, self)
                return work()
            finally:
                with _lock:
                    _running.pop(frame, None)
        except _Interrupt:
            with _lock:  # The interruption may have come just before the entry was removed.
                _running.pop(frame, None)
            raise OutOfTime from None
        finally:
            self.seconds, frame = self.deadline - time.monotonic(), None
            _current.reset(token)


def remaining() -> float:
    """The seconds that the query in progress has left."""
    clock = _current.get()
    return math.inf if clock is None else max(clock.deadline - time.monotonic(), 1e-9)


def attempt(work: Callable[[], T], otherwise: T) -> T:
    """Give a third of the remaining time to work that changes nothing shared, or else do without it."""
    try:
        return Clock(remaining() / 3, GRACE / 4).run(work)
    except OutOfTime:
        return otherwise


def _watch(frame: FrameType | None, clock: Clock) -> None:
    global _watchdog
    with _lock:
        _running[frame] = (clock, threading.get_ident(), cancellation.get())
        if not (_watchdog and _watchdog.is_alive()):  # A fork leaves it behind.
            _watchdog = threading.Thread(target=_patrol, name="agentcf-time-limit", daemon=True)
            _watchdog.start()


def _patrol() -> None:
    global _watchdog
    now, worked, idle = time.monotonic(), time.process_time(), 0.0
    while True:
        time.sleep(POLL)
        passed, used = time.monotonic() - now, time.process_time() - worked
        now, worked = now + passed, worked + used
        with _lock:
            idle = 0.0 if _running else idle + passed
            if idle > 1:
                _watchdog = None
                return
            _interrupt_overdue(now, passed, used)


def _interrupt_overdue(now: float, passed: float, used: float) -> None:
    for start, (clock, thread, cancelled) in _running.items():
        modules = _modules(_current_frames().get(thread), start)
        if "importlib._bootstrap" in modules:
            clock.deadline += passed
            continue
        clock.grace -= max(min(now - clock.deadline, passed, max(used, passed / 2)), 0.0)
        # A half-taken lock would never be released.
        if (clock.grace < 0 or (cancelled and cancelled.is_set())) and modules and "threading" not in modules:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(_Interrupt))


def _modules(frame: FrameType | None, start: FrameType | None) -> set[str]:
    """The modules whose code is running on behalf of `start`."""
    found = set()
    while frame is not None and frame is not start:
        found.add(frame.f_globals.get("__name__", ""))
        frame = frame.f_back
    return found if frame else set()


def while_in_time(terms: Iterable[T]) -> Iterator[T]:
    """Gives up a long expansion when the query's time ends, which leaves the bounds that need no program."""
    for count, term in enumerate(terms, 1):
        if not count % 256:
            Deadline(math.inf).check("the program")
        yield term


class Deadline:
    """A search's share of the time left. It follows the query's clock, and so stands still while a library loads."""

    def __init__(self, seconds: float) -> None:
        self._reserve = max(remaining() - seconds, 1e-9) if math.isfinite(remaining()) else 0.0

    @property
    def left(self) -> float:
        return max(remaining() - self._reserve, 0.0)

    def check(self, work: str) -> None:
        if not self.left:
            raise Inapplicable(f"{work} ran out of time")
