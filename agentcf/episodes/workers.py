"""Where a scenario is rerun: in worker processes that are kept for the next run, or failing that in this one."""

import asyncio
import contextvars
import inspect
import os
import queue
import shutil
import signal
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Coroutine
from concurrent.futures import CancelledError
from contextlib import suppress
from importlib import import_module
from multiprocessing import Pipe
from typing import Any

from agentcf.episodes import rpc
from agentcf.episodes.changes import Change
from agentcf.episodes.clock import find_imported_names
from agentcf.episodes.confinement import confine_replays
from agentcf.episodes.context import inside
from agentcf.episodes.errors import ReplayError, Stalled
from agentcf.episodes.recording import Pipeline
from agentcf.episodes.rerun import Rerun, own_loop, scored
from agentcf.episodes.rpc import Channel, Raised
from agentcf.episodes.scenario import Job, Run, Scenario, arguments_for
from agentcf.episodes.tape import Rules, Witness
from agentcf.episodes.worker import WITNESSED, is_importing, work

CAN_FORK = hasattr(os, "fork")
_SLOW = 0.1
"""Seconds that a run waits for a busy worker, before another is forked."""
_TRIES = 3
"""Another thread may have held a lock at the moment of the fork, so a stall is tried again in a new one."""
_LAZY = ("openai.", "anthropic.", "pydantic.", "pydantic_ai.", "agents.", "langchain", "langgraph.", "anyio.")
_wanted: list[str] = []
"""The parts of those libraries that a worker had to import. The host does too, so that the next worker need not."""
_NOTEBOOK = ("ipykernel", "IPython", "zmq", "tornado", "tqdm", "debugpy", "pydevd", "_pydev")


class _Lost(ReplayError):
    pass


def is_isolated(pipeline: Pipeline) -> bool:
    return pipeline.isolate and CAN_FORK


class Workers:
    """Threads may share it. Sent to another process, it starts workers of its own there."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._isolated = is_isolated(scenario.pipeline)
        self._idle: queue.LifoQueue[_Process] = queue.LifoQueue()
        self._all: set[_Process] = set()
        self._witness, self._lock = Witness(), threading.Lock()
        self._shared: dict[int, Any] = {}
        rpc.offer(getattr(scenario.pipeline.function, "__self__", None), *scenario.given.values())
        payloads = (each for event in scenario.episode.events for each in (event.input, event.output))
        self._shared |= {id(each): each for each in payloads if isinstance(each, dict | list)}
        self.share(scenario.rules)
        if not self._isolated:
            _refuse_beside_others(scenario)

    def __reduce__(self) -> tuple[Any, ...]:
        return Workers, (self.scenario,)

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        for process in tuple(self._all):
            self._retire(process)

    def share(self, value: Any) -> None:
        """Let later workers have the objects in a job as they are. One that was forked before them is replaced."""
        if isinstance(value, Change | Rules):
            self.share(list(vars(value).values()))
        elif type(value) in (list, tuple, set, frozenset, dict):
            for each in (*value, *value.values()) if type(value) is dict else value:
                self.share(each)
        elif type(value) not in (str, bytes, int, float, bool, type(None)):
            self._shared[id(value)] = value

    def run(self, job: Job, score: bool = True) -> Run:
        arguments_for(self.scenario, job[0])  # A misspelt setting needs no worker to be refused.
        if not self._isolated:
            return self._run_here(job, score)
        self.share(job)
        for tries_left in reversed(range(_TRIES)):
            process = self._take()
            try:
                run, outcome, is_spent = process.run(job, score)
            except BaseException as error:
                self._retire(process)
                if isinstance(error, _Lost) and tries_left and process.may_try_again:
                    continue
                raise
            self._retire(process) if is_spent else self._idle.put(process)
            if not (isinstance(run.halted, Stalled) and process.may_try_again) or run.names("live"):
                break
        if outcome is None:
            return run
        try:
            returned = process.channel.unpack(outcome)
        except Exception:
            returned = run.episode.outcome
        return scored(run, returned, self.scenario.pipeline.score)

    def _take(self) -> "_Process":
        while True:
            with self._lock:
                if not self._all:
                    return self._fork()
            try:
                process = self._idle.get(timeout=_SLOW)
            except queue.Empty:
                with self._lock:
                    return self._fork()
            if len(self._shared) == process.generation:
                return process
            self._retire(process)

    def _fork(self) -> "_Process":
        self._all.add(process := _Process(self.scenario, self._shared.copy()))
        return process

    def _retire(self, process: "_Process") -> None:
        self._all.discard(process)
        process.close()

    def _run_here(self, job: Job, score: bool) -> Run:
        def drive(running: Coroutine[Any, Any, Run]) -> Run:
            return asyncio.run_coroutine_threadsafe(running, self.scenario.loop or own_loop()).result()

        confine_replays()
        while self._witness.runs < WITNESSED and (job[0] or job[1].sample) and self.scenario.pipeline.is_code:
            self._run_here(((), Rules()), False)
        rerun = Rerun(self.scenario, job, self._witness)
        run = rerun.play(drive)
        for thread in [x for x in threading.enumerate() if getattr(x, "_agentcf_session", None) is rerun.session]:
            thread.join(1)
            if thread.is_alive():
                raise ReplayError(
                    f"The replay started the thread {thread.name}, which outlives it and may call no tool. Restart the "
                    "program before it takes real work, and replay in a worker process."
                )
        return scored(run, rerun.returned, self.scenario.pipeline.score if score else None)


class _Process:
    """The host's end of one worker."""

    def __init__(self, scenario: Scenario, shared: dict[int, Any]) -> None:
        self.generation, self._loop, had_threads = len(shared), scenario.loop, bool(_bystanders())
        self._forked_among_threads = self.may_try_again = threading.active_count() > 1
        shared |= rpc.offered()
        with suppress(IndexError, ImportError):
            while True:
                import_module(_wanted.pop())
        find_imported_names()
        scratch, (ours, theirs) = tempfile.mkdtemp(prefix="agentcf-replay-"), Pipe()
        try:
            for _ in range(1000):
                if not is_importing():
                    break
                time.sleep(0.01)
            pid = os.fork()
        except OSError as error:
            os.rmdir(scratch)
            raise ReplayError(f"Cannot start a worker process for the replay: {error.strerror}.") from None
        if pid == 0:
            work(scenario, Channel(theirs, shared), scratch, had_threads)
        theirs.close()
        self.channel = Channel(ours, shared)
        self.close = weakref.finalize(self, _end, os.getpid(), pid, ours, scratch)

    def run(self, job: Job, score: bool) -> tuple[Run, bytes | None, bool]:
        """The run, its outcome if that is still to be scored, and whether the worker is of no more use."""
        # A run that may have used a live tool must not be made twice.
        self.may_try_again = self._forked_among_threads and not job[1].live
        try:
            self.channel.send("run", 0, self.channel.pack((job, score)))
            while (message := self.channel.connection.recv())[0].endswith("call"):
                with inside(None):
                    if message[0] == "lone call":
                        self._answer(*message[1:])
                    else:
                        answer = contextvars.copy_context().run
                        threading.Thread(
                            target=answer, args=(self._answer, *message[1:]), name="agentcf-call", daemon=True
                        ).start()
        except (EOFError, OSError):
            raise _Lost(
                "The replay's worker process ended. If the pipeline uses a library that cannot work after a fork, "
                "call it inside a @agentcf.tool, or record with isolate=False."
            ) from None
        if message[0] == "failed":
            raise self.channel.unpack(message[2])
        run, outcome, imported = self.channel.unpack(message[2])
        _wanted.extend(each for each in imported if each.startswith(_LAZY) and each.partition(".")[0] in sys.modules)
        return run, outcome, bool(message[1])

    def _answer(self, number: int, content: bytes) -> None:
        try:
            function, args = self.channel.unpack(content)
        except Exception as error:
            reply = self._refusal(error)
        else:
            try:
                result = function(*args)
                outcome = self._awaited(result) if inspect.iscoroutine(result) else (result, None, None)
            except (Exception, SystemExit) as error:
                outcome = None, Raised(error), None
            try:
                reply = self.channel.pack(outcome)
            except Exception as error:
                reply = self._refusal(error)
        with suppress(OSError):  # The run may have ended without it.
            self.channel.send("reply", number, reply)

    def _refusal(self, error: Exception) -> bytes:
        return self.channel.pack((None, None, f"what it takes or gives is not data ({type(error).__name__}: {error})"))

    def _awaited(self, call: Coroutine[Any, Any, Any]) -> tuple[Any, Any, Any]:
        loop = self._loop if self._loop and self._loop.is_running() else own_loop()
        result = asyncio.run_coroutine_threadsafe(call, loop)
        with suppress(CancelledError):
            while loop.is_running() or loop is not self._loop:
                with suppress(TimeoutError):
                    result.exception(1)
                if result.done():
                    return result.result(), None, None
        return None, None, "the program's event loop ended meanwhile"


def _end(host_pid: int, pid: int, connection: Any, scratch: str) -> None:
    if os.getpid() != host_pid:
        return
    with suppress(ChildProcessError, ProcessLookupError):
        if os.waitpid(pid, os.WNOHANG)[0] == 0:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
    connection.close()
    shutil.rmtree(scratch, ignore_errors=True)


def _bystanders() -> list[str]:
    """The threads that a pipeline could hand work to, unseen. A pool's idle workers are followed."""
    frames = sys._current_frames()
    return [
        thread.name
        for thread in threading.enumerate()
        if thread is not threading.current_thread()
        and not (thread.name.startswith("agentcf") or type(thread).__module__.startswith(_NOTEBOOK))
        and thread.ident in frames
        and frames[thread.ident].f_code.co_name != "_worker"
    ]


def _refuse_beside_others(scenario: Scenario) -> None:
    loop, others = scenario.loop, _bystanders()
    with suppress(RuntimeError):
        loop = loop or asyncio.get_running_loop()
    if scenario.loop:
        others = [each for each in others if each != threading.main_thread().name]
    tasks = [each for each in (asyncio.all_tasks(loop) if loop else ()) if not _is_a_notebooks(each)]
    if others or len(tasks) > 1:
        raise ReplayError(
            f"This replay must run in the program's own process, where {others[0] if others else 'another task'} could "
            "be handed real work. Replay it from a process with no other threads or tasks."
        )


def _is_a_notebooks(task: "asyncio.Task[Any]") -> bool:
    frame = getattr(task.get_coro(), "cr_frame", None)
    return frame is None or str(frame.f_globals.get("__name__")).startswith(_NOTEBOOK)
