"""A worker's clock. Recorded calls take as long as they did, but time leaps ahead whenever all threads are waiting.

So deadlines and races go as they would have, and a rerun costs only its computing.
"""

import ctypes
import gc
import os
import selectors
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")
GLANCE = 0.001
_READERS = [f"{name}{unit}" for name in ("time", "monotonic", "perf_counter") for unit in ("", "_ns")]
_REAL: dict[str, Any] = {name: getattr(time, name) for name in (*_READERS, "sleep")}
_NAMES = {id(function): name for name, function in _REAL.items()}
_scanned: set[str] = set()
_imported: dict[tuple[str, str], str] = {}


def find_imported_names() -> None:
    """Note each `from time import ...`. It is done before forking, once for each module, so that no worker has to."""
    is_stale = len(sys.modules) != len(_scanned)
    for name in (set(sys.modules.copy()) - _scanned if is_stale else set()) | {"__main__"}:
        with suppress(AttributeError, TypeError):
            members = object.__getattribute__(sys.modules.get(name), "__dict__").copy().items()
            _imported.update({(name, alias): _NAMES[id(each)] for alias, each in members if id(each) in _NAMES})
        _scanned.add(name)


class Clock:
    def __init__(
        self, is_held: Callable[[], bool], on_leap: Callable[[], None], on_vain_wait: Callable[[], None]
    ) -> None:
        self.leapt = self._leapt_before = 0.0
        self.leaps = True
        self._deadlines: dict[int, float] = {}
        self._live: set[object] = set()
        self._is_held, self._on_leap, self._on_vain_wait = is_held, on_leap, on_vain_wait

    def restart(self) -> None:
        """The date is put back for each run. The monotonic clocks only go on."""
        self._leapt_before, self.leaps = self.leapt, True

    @property
    def leapt_in_run(self) -> float:
        return self.leapt - self._leapt_before

    @property
    def is_expecting(self) -> bool:
        """Whether a timer or a live call is still to end."""
        return bool(self._deadlines or self._live)

    @contextmanager
    def running(self) -> Iterator[None]:
        """While a call is live, time passes at its own pace."""
        self._live.add(token := object())
        try:
            yield
        finally:
            self._live.discard(token)

    def install(self) -> None:
        virtual: dict[str, Any] = {name: partial(self._read, name) for name in _READERS} | {"sleep": self._sleep}
        for (module, alias), name in _imported.items():
            if (members := getattr(sys.modules.get(module), "__dict__", {})).get(alias) is _REAL[name]:
                members[alias] = virtual[name]
        self._install_waits()
        # `datetime` takes no new attributes in the ordinary way, and a subclass would fail checks of type.
        members = gc.get_referents(vars(datetime))[0]
        members["now"] = classmethod(lambda kind, tz=None: kind.fromtimestamp(time.time(), tz))
        members["utcnow"] = classmethod(lambda kind: kind.now(UTC).replace(tzinfo=None))
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime))
        for name in ("alarm", "setitimer"):
            setattr(signal, name, partial(self._in_real_time, getattr(signal, name)))

    def _install_waits(self) -> None:
        clock, allocate, join, select = self, threading.Lock, threading.Thread.join, selectors.DefaultSelector.select

        class Waiter:
            """The lock on which a `Condition` waits, and so an event, a queue or a future."""

            def __init__(self) -> None:
                self._lock = allocate()

            def __getattr__(self, name: str) -> Any:
                return getattr(self._lock, name)

            def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
                if timeout <= 0:
                    return self._lock.acquire(blocking, timeout)
                if _is_alone():
                    clock._on_vain_wait()
                return clock._wait(timeout, lambda seconds: self._lock.acquire(True, seconds))

        def timed_join(thread: threading.Thread, timeout: float | None = None) -> None:
            if timeout is None:
                return join(thread)
            self._wait(timeout, lambda seconds: (join(thread, seconds), not thread.is_alive())[1])

        def timed_select(selector: Any, timeout: float | None = None) -> Any:
            return self._wait(timeout, partial(select, selector)) if timeout else select(selector, timeout)

        vars(threading)["_allocate_lock"] = Waiter
        threading.Thread.join = timed_join  # type: ignore[method-assign,assignment]
        selectors.DefaultSelector.select = timed_select  # type: ignore[method-assign,assignment]

    def _read(self, name: str) -> Any:
        ahead = self.leapt_in_run if name.startswith("time") else self.leapt
        return _REAL[name]() + (int(ahead * 1e9) if name.endswith("_ns") else ahead)

    def _sleep(self, seconds: float) -> None:
        if seconds > 0:
            self._wait(seconds, lambda real: real and _REAL["sleep"](real))
        else:
            _REAL["sleep"](seconds)

    def _in_real_time(self, set_alarm: Callable[..., T], *args: Any) -> T:
        self.leaps = False
        return set_alarm(*args)

    def _wait(self, seconds: float, attempt: Callable[[float], T]) -> T:
        """`attempt` blocks for at most so many real seconds, and gives something true if the wait is over."""
        me = threading.get_ident()
        self._deadlines[me] = deadline = self._read("monotonic") + seconds
        try:
            while True:
                left, alone = deadline - self._read("monotonic"), _is_alone()
                may_leap = self._may_leap()
                result = attempt(
                    0 if left <= 0 or (alone and may_leap) else min(left, GLANCE * (1 if may_leap else 10))
                )
                if result or left <= 0:
                    return result
                # Another thread may begin a shorter wait, or a live call, while the others are looked at.
                if self._is_next(deadline) and (alone or others_are_idle()) and self._is_next(deadline):
                    if result := attempt(0):
                        return result
                    self.leapt += max(0, deadline - self._read("monotonic"))
                    self._on_leap()
        finally:
            self._deadlines.pop(me, None)

    def _may_leap(self) -> bool:
        return self.leaps and not self._live and not self._is_held()

    def _is_next(self, deadline: float) -> bool:
        return self._may_leap() and deadline <= min(self._deadlines.copy().values(), default=deadline)


def _is_alone() -> bool:
    """A worker has one thread for the pipeline, and one that listens to its host."""
    return threading.active_count() <= 2


def others_are_idle() -> bool:
    """On a busy machine a thread that has used no time may only be waiting for its turn, so Linux is asked."""
    if not os.path.isdir("/proc/self/task"):
        before = time.process_time() - time.thread_time()
        _REAL["sleep"](5 * GLANCE)
        return time.process_time() - time.thread_time() - before < GLANCE / 2
    for thread in 2 * os.listdir("/proc/self/task"):
        with suppress(OSError), open(f"/proc/self/task/{thread}/stat", "rb", buffering=0) as file:
            if int(thread) != threading.get_native_id() and file.read().rpartition(b") ")[2][:1] in b"RD":
                return False
    return True
