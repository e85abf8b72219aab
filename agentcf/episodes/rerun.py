"""Run a pipeline once against an episode, in this process."""

import asyncio
import inspect
import os
import random
import sys
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial, wraps
from typing import Any, ParamSpec, TypeVar

from agentcf.episodes.context import inside
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import Halt
from agentcf.episodes.histories import follow_histories
from agentcf.episodes.identity import reachable_from
from agentcf.episodes.recording import bound_arguments
from agentcf.episodes.scenario import Job, Run, Scenario, arguments_for, host_loop
from agentcf.episodes.session import Score, Session, score_of
from agentcf.episodes.tape import Tape, Witness
from agentcf.errors import AgentCFError

P = ParamSpec("P")
T = TypeVar("T")


class Rerun:
    """`check` is given the error that the pipeline raised, if any, and may name a reason to discard the run."""

    def __init__(
        self,
        scenario: Scenario,
        job: Job,
        witness: Witness,
        check: Callable[[BaseException | None], AgentCFError | None] = lambda error: None,
    ) -> None:
        (changes, rules), episode, pipeline = job, scenario.episode, scenario.pipeline
        arguments = arguments_for(scenario, changes)
        tools = partial(reachable_from, pipeline.function)
        self.tape = tape = Tape(episode, changes, rules, witness, edited=pipeline.code != episode.code, tools=tools)
        tape.used.update(place for place, change in enumerate(changes) if change.kind == "setting")
        supplied = {*scenario.given, *(change.target for change in changes if change.kind == "setting")}
        for name, loss in episode._opening.losses.items():
            is_default = arguments.get(name) is getattr(pipeline.signature.parameters.get(name), "default", None)
            tape.doubt(None if name in supplied or is_default or loss == "altered" else loss)
        seed = arguments["seed"] if type(arguments.get("seed")) is int else episode.seed or 0
        self.session = Session(episode.pipeline, pipeline.cleaner(arguments), seed, tape)
        self.session.open(pipeline.opening(arguments, self.session).model_copy(update={"replay_of": episode.id}))
        follow_histories()
        bound = bound_arguments(pipeline.signature, arguments)
        self._call = partial(pipeline.function, *bound.args, **bound.kwargs)
        self._check, self._chance = check, _global_chance()
        self._run: Run | None = None
        self._lock = threading.Lock()
        self.returned: Any = None

    def play(self, drive: Callable[[Coroutine[Any, Any, Run]], Run]) -> Run:
        """`drive` runs a coroutine to its end."""
        try:
            with inside(self.session):
                returned = self._call()
                if inspect.isgenerator(returned):
                    returned = list(returned)
            if inspect.isawaitable(returned) or inspect.isasyncgen(returned):
                return drive(self._awaited(returned))
        except BaseException as error:
            run = self.end(None, error)
            if isinstance(error, KeyboardInterrupt):
                raise
            return run
        return self.end(returned, None)

    def end(self, returned: Any, error: BaseException | None) -> Run:
        """Its score is left to `scored`, unless the outcome is its own."""
        with self._lock:
            if self._run is None:
                session, tape, drew = self.session, self.tape, _global_chance() != self._chance
                session.halted = halted = session.halted or self._check(error) or tape.outage()
                ended, self.returned = session.close(returned, halted or error, None), returned
                self._run = Run(
                    ended, halted, frozenset(tape.pinned), frozenset(tape.used), drew, frozenset(tape.doubts)
                )
                tape.witness.runs += tape.is_check
            return self._run

    async def _awaited(self, work: Any) -> Run:
        # The run ends here, as the recording did, before any other task has another turn.
        try:
            with inside(self.session):
                returned = [each async for each in work] if inspect.isasyncgen(work) else await work
        except (Exception, Halt, BaseExceptionGroup, SystemExit, asyncio.CancelledError) as error:
            return self.end(None, error)
        return self.end(returned, None)


def scored(run: Run, returned: Any, score: Score | None) -> Run:
    if run.halted or score is None:
        return run
    *events, end = run.episode.events
    with inside(None):
        value = score_of(Episode(run.episode.events, None, (returned,)), score)
    closing = run.episode._closing.model_copy(update={"score": value}).model_dump(exclude_defaults=True)
    return replace(run, episode=Episode((*events, end.model_copy(update={"input": closing}))))


def on_this_loop(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """The same function to await. Live async tools then run on the caller's loop, which they may be bound to."""

    @wraps(function)
    async def awaited(*args: P.args, **kwargs: P.kwargs) -> T:
        with this_loop():
            return await asyncio.to_thread(function, *args, **kwargs)

    return awaited


@contextmanager
def this_loop() -> Iterator[None]:
    """Replays in the threads started meanwhile run their live async tools on the running loop."""
    token = host_loop.set(asyncio.get_running_loop())
    try:
        yield
    finally:
        host_loop.reset(token)


def own_loop() -> asyncio.AbstractEventLoop:
    """One loop for all replays, since an async client's connections belong to the loop that opened them."""
    return _loop_of(os.getpid())


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    with inside(None):
        threading.Thread(target=loop.run_forever, name="agentcf-replay", daemon=True).start()
    return loop


def _global_chance() -> object:
    numpy = sys.modules.get("numpy.random")
    state = numpy.get_state(legacy=False)["state"] if numpy else {}
    return random.getstate(), state.get("pos"), bytes(state.get("key", b""))
