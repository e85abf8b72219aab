"""A worker process: a fork of the live program that reruns one episode again and again, and touches nothing else."""

import asyncio
import contextvars
import os
import queue
import select
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from itertools import islice
from typing import Any, NoReturn

from agentcf.episodes import rpc
from agentcf.episodes.clock import Clock, others_are_idle
from agentcf.episodes.confinement import declared, modules_on_stack, undeclared
from agentcf.episodes.context import claim_every_thread, follow_threads
from agentcf.episodes.errors import ReplayError, Stalled
from agentcf.episodes.isolation import cut_off, isolate
from agentcf.episodes.rerun import Rerun, scored
from agentcf.episodes.rpc import Channel, Link, Raised
from agentcf.episodes.scenario import Job, Run, Scenario
from agentcf.episodes.tape import Rules, Witness
from agentcf.errors import AgentCFError

WITNESSED = 2
"""Unchanged runs that show who each call asks."""
_TICK, _STALLED, _STALLED_ON_NETWORK = 0.1, 0.5, 60
_SETTING_UP = 30
"""Seconds for the worker's own work, in which it may meet a lock that another thread held at the fork."""
_alarm: Any = getattr(signal, "alarm", None)
_MOST_LEAPS = 20_000
_HANDOVERS = ("queue.", "concurrent.futures.", "multiprocessing.")


def work(scenario: Scenario, channel: Channel, scratch: str, had_threads: bool) -> NoReturn:
    """All that the fork ever does. It must never return into the host's own code."""
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        _alarm(_SETTING_UP)
        if not is_importing():
            _Worker(scenario, channel, scratch, had_threads).serve()
    finally:
        os._exit(1)


def is_importing() -> bool:
    """Whether another thread is part way through a module, which a fork would leave half made."""
    locks = getattr(sys.modules["importlib._bootstrap"], "_module_locks", {}).copy().values()
    return any(getattr(each(), "owner", None) not in (None, threading.get_ident()) for each in locks)


class _Worker:
    def __init__(self, scenario: Scenario, channel: Channel, scratch: str, had_threads: bool) -> None:
        self.scenario, self.channel, self.had_threads = scenario, channel, had_threads
        follow_threads()
        self.was_written = isolate(channel.connection.fileno(), scratch)
        self.clock = Clock(self._backs_off, self._leapt, self._waits_alone)
        self.clock.install()
        rpc.link = self.link = Link(channel, self.clock)
        self.witness, self.jobs = Witness(), queue.SimpleQueue[bytes]()
        self.rerun: Rerun | None = None
        self._loop: Any = asyncio.new_event_loop()
        self._leaps = self._progress = 0
        self._is_disturbed = False
        self._modules = len(sys.modules)
        self._ending = threading.Lock()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def serve(self) -> None:
        while True:
            _alarm(0)
            content = self.jobs.get()
            try:
                job, wants_score = self.channel.unpack(content)
                while self.witness.runs < WITNESSED and (job[0] or job[1].sample) and self.scenario.pipeline.is_code:
                    self._play(((), Rules()))
                self._report(*self._play(job), wants_score)
            except Exception as error:
                self.channel.send("failed", 0, self.channel.pack(Raised(error)))

    def _play(self, job: Job) -> tuple[Run, Any]:
        _alarm(_SETTING_UP)
        self.clock.restart()
        self.was_written()
        rerun = Rerun(self.scenario, job, self.witness, self._check)
        claim_every_thread(rerun.session)
        asyncio.set_event_loop(loop := self._loop)
        self.rerun, self._leaps = rerun, 0
        _alarm(0)
        try:
            return contextvars.copy_context().run(rerun.play, loop.run_until_complete), rerun.returned
        finally:
            with suppress(BaseException):
                if tasks := asyncio.all_tasks(loop):
                    for task in tasks:
                        task.cancel()
                    loop.run_until_complete(asyncio.wait(tasks, timeout=1))
            # Clients are bound to a loop, so it is kept, unless it holds callbacks of this run.
            if loop.is_closed() or loop._ready or not all(each.cancelled() for each in loop._scheduled):
                self._loop = asyncio.new_event_loop()
            self.rerun = None
            self._is_disturbed = self.witness.is_disturbed(rerun.tape.is_check)

    def _check(self, error: BaseException | None) -> AgentCFError | None:
        if self.was_written():
            return undeclared("writes to a connection or a file that the live program has open")
        return cut_off(error, self.rerun.session.raised if self.rerun else ())

    def _report(self, run: Run, returned: Any, wants_score: bool) -> None:
        """The host scores the run, unless the outcome cannot be sent to it."""
        score, outcome = self.scenario.pipeline.score if wants_score else None, None
        if score and self.link.carries([returned]):
            with suppress(Exception):
                outcome = self.channel.pack(returned)
        if score and outcome is None:
            claim_every_thread(None)
            with declared():
                run = scored(run, returned, score)
        self.channel.send(
            "done",
            self._is_disturbed or self._has_stragglers(),
            self.channel.pack((run, outcome, self._newly_imported())),
        )

    def _newly_imported(self) -> list[str]:
        if len(sys.modules) == self._modules:
            return []
        names, self._modules = list(sys.modules)[self._modules :], len(sys.modules)
        return names

    def _has_stragglers(self) -> bool:
        """A thread that outlives its run would act in the next one."""
        for _ in range(3):
            frames = sys._current_frames()
            others = [
                each for each in threading.enumerate() if each not in (threading.current_thread(), self._listener)
            ]
            if all(each.ident not in frames or frames[each.ident].f_code.co_name == "_worker" for each in others):
                return False
            select.select([], [], [], 0.002)
        return True

    def _listen(self) -> None:
        try:
            watched, quiet, used = select.poll(), 0.0, 0.0
            watched.register(self.channel.connection.fileno(), select.POLLIN)
            while True:
                if watched.poll(1000 * _TICK):
                    kind, number, content = self.channel.connection.recv()
                    self.jobs.put(content) if kind == "run" else self.link.replies.pop(number).set_result(content)
                    quiet = 0
                elif rerun := self.rerun:
                    before, used = used, time.process_time() - time.thread_time()
                    is_idle = used - before < 0.001 and not self.clock.is_expecting and others_are_idle()
                    quiet = quiet + _TICK if is_idle else 0
                    if quiet > (_STALLED_ON_NETWORK if rerun.tape.reaches_out else _STALLED + self._idled_before()):
                        self._give_up(rerun)
        finally:
            os._exit(0)

    def _idled_before(self) -> float:
        """The time that the recording spent outside its calls, and may need again."""
        end = self.scenario.episode._end
        return max(0, ((end and end.seconds) or 0) - sum(each.seconds or 0 for each in self.scenario.episode._steps))

    def _backs_off(self) -> bool:
        """A wait that follows a provider's refusal is meant for the provider, so it is not skipped."""
        return bool(self.rerun and self.rerun.tape.outage())

    def _leapt(self) -> None:
        if rerun := self.rerun:
            progress = rerun.tape.progress + rerun.session.begun
            self._leaps = self._leaps + 1 if progress == self._progress and not rerun.session.in_flight else 0
            self._progress = progress
            if self._leaps > _MOST_LEAPS:
                self._give_up(rerun)

    def _waits_alone(self) -> None:
        """A wait for another thread's work can only time out here, though that thread may exist in the live program."""
        if self.had_threads and self.rerun and self.rerun.tape.changes and not self.clock.is_expecting:
            if any(each.startswith(_HANDOVERS) for each in islice(modules_on_stack(sys._getframe()), 5)):
                self.rerun.session.halt(_stalled())
            self.rerun.tape.doubt("wait")

    def _give_up(self, rerun: Rerun) -> NoReturn:
        with self._ending:
            _alarm(_SETTING_UP)
            rerun.session.halted = rerun.session.halted or _stalled()
            self.channel.send("done", True, self.channel.pack((rerun.end(None, None), None, [])))
            os._exit(0)


def _stalled() -> ReplayError:
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    libraries = (os.path.dirname(os.__file__), os.path.dirname(__file__))
    own = [each for each in traceback.extract_stack(frame) if not each.filename.startswith(libraries)][-1:]
    place = "".join(f" at {each.filename}, line {each.lineno}" for each in own if "site-packages" not in each.filename)
    return Stalled(
        f"The replay waits{place} for a thread, a task or a lock of the live program, which it may not use. Put the "
        "handing over of that work inside a @agentcf.tool, or use a ThreadPoolExecutor, and record again."
    )
