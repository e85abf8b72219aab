"""The thread on which failures and surprises are examined, so that the host never waits for them."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context

from agentcf.episodes.context import inside

MOST_WAITING = 1000
LONGEST_REST = 1.0
"""After a job the thread rests for as long as that took, up to this, so that a busy host can catch up."""


class Background:
    """One job at a time, unless it is given an executor. Its own thread never holds up the program's exit."""

    def __init__(self, executor: ThreadPoolExecutor | None) -> None:
        self._executor = executor
        self._reset()

    def _reset(self) -> None:
        self._jobs: deque[Callable[[], object]] = deque()
        self._unfinished, self._process = 0, os.getpid()
        self._changed = threading.Condition()
        self._is_running, self._awaited = False, 0

    def submit(self, job: Callable[[], object]) -> bool:
        """False if too many are waiting."""
        if self._process != os.getpid():
            self._reset()
        context = copy_context()
        with self._changed, inside(None):
            if self._unfinished >= MOST_WAITING:
                return False
            if self._executor:
                self._executor.submit(self._do, lambda: context.run(job))
            else:
                if not self._is_running:
                    threading.Thread(target=self._work, name="agentcf-triggers", daemon=True).start()
                    self._is_running = True
                self._jobs.append(lambda: context.run(job))
            self._unfinished += 1
        return True

    def wait(self, timeout: float | None) -> bool:
        with self._changed:
            if timeout == 0:
                return not self._unfinished
            self._awaited += 1
            self._changed.notify_all()
            try:
                return self._changed.wait_for(lambda: not self._unfinished, timeout)
            finally:
                self._awaited -= 1

    def _work(self) -> None:
        while True:
            with self._changed:
                self._is_running = bool(self._jobs)
                if not self._jobs:
                    return
                job = self._jobs.popleft()
            started = time.monotonic()
            self._do(job)
            with self._changed:
                self._changed.wait_for(
                    lambda: self._awaited and self._jobs, min(time.monotonic() - started, LONGEST_REST)
                )

    def _do(self, job: Callable[[], object]) -> None:
        with suppress(BaseException):  # A job logs its own faults.
            job()
        with self._changed:
            self._unfinished -= 1
            self._changed.notify_all()
