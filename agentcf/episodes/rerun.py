"""Run a pipeline once against an episode."""

import asyncio
import copy
import inspect
import json
import random
import sys
import threading
from collections.abc import Callable, Collection, Coroutine, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, partial, wraps
from typing import Any, ParamSpec, TypeVar

from agentcf.episodes.changes import Change, name_of
from agentcf.episodes.context import inside
from agentcf.episodes.divergence import diff_episodes
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import Halt, ReplayError
from agentcf.episodes.recording import Pipeline, bound_arguments
from agentcf.episodes.session import Score, Session
from agentcf.episodes.tape import Rules, Tape
from agentcf.episodes.values import decode
from agentcf.errors import AgentCFError
from agentcf.llm.budget import Budget
from agentcf.redaction import REDACTED

P = ParamSpec("P")
T = TypeVar("T")
_host_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("agentcf_loop", default=None)


@dataclass(frozen=True)
class Case:
    """An episode, with all that is needed to run it again."""

    episode: Episode
    pipeline: Pipeline
    given: Mapping[str, Any]
    rules: Rules
    loop: asyncio.AbstractEventLoop | None = None


@dataclass(frozen=True)
class Run:
    episode: Episode
    halted: AgentCFError | None
    """Why the run could not go on. Its outcome is then unknown."""
    pinned: frozenset[int]
    used: frozenset[int]
    drew: bool
    """Whether the global random generators moved meanwhile."""

    def names(self, source: str, kind: str | None = None) -> list[str]:
        return [each.name for each in self.episode._steps if each.source == source and kind in (None, each.kind)]


def case_of(
    episode: Episode,
    function: Callable[..., Any],
    score: Score | None,
    live: Collection[Any],
    simulate: Mapping[Any, Callable[..., Any]] | None,
    given: Mapping[str, Any] | None,
    budget: Budget | None,
) -> Case:
    if episode._opening.imported:
        raise ReplayError(f"Episode {episode.id} is an imported log, with no code to run again. Use agentcf.fork.")
    if not callable(function):
        raise ReplayError("The second argument must be the pipeline: the function that was recorded.")
    if episode._closing.gaps:
        raise ReplayError(f"Episode {episode.id} lacks calls that could not be stored. See the log, and record again.")
    pipeline = getattr(function, "_agentcf_pipeline", None) or Pipeline(function, episode.pipeline)
    if pipeline.name != episode.pipeline:
        raise ReplayError(
            f"Episode {episode.id} is a run of `{episode.pipeline}`, not of `{pipeline.name}`. "
            f"If it was renamed, use @record(name={episode.pipeline!r})."
        )
    if score is None and pipeline.score and episode.score is not None and pipeline.code == episode.code:
        score = partial(_score_unless_repeated, episode, pipeline.score)
    pipeline = Pipeline(
        function, pipeline.name, pipeline.config, score or pipeline.score, pipeline.redact, pipeline.code
    )
    return Case(episode, pipeline, given or {}, rules_of(live, simulate, budget), _host_loop.get())


def _score_unless_repeated(episode: Episode, score: Score, run: Episode) -> float | bool | None:
    """A run that repeats the episode keeps its score, since scoring may itself ask a model."""
    diff = diff_episodes(episode, run)
    return score(run) if diff.arguments or diff.divergence else episode.score


def rules_of(live: Collection[Any], simulate: Mapping[Any, Callable[..., Any]] | None, budget: Budget | None) -> Rules:
    if isinstance(live, str) or not isinstance(live, Collection):
        raise ReplayError("`live` is a list of the tools that may run for real, as in live=['search'].")
    if not isinstance(simulate, Mapping | None) or not all(map(callable, (simulate or {}).values())):
        raise ReplayError("`simulate` maps each tool to a function, as in simulate={'search': lambda query: []}.")
    simulators = {name_of(tool): simulator for tool, simulator in (simulate or {}).items()}
    return Rules(frozenset(map(name_of, live)), simulators, sample=True, budget=budget)


def run_once(case: Case, job: tuple[tuple[Change, ...], Rules]) -> Run:
    changes, rules = job
    episode, pipeline = case.episode, case.pipeline
    arguments = arguments_for(case, changes)
    tape = Tape(episode, changes, rules)
    tape.used.update(place for place, change in enumerate(changes) if change.kind == "setting")
    seed = arguments["seed"] if type(arguments.get("seed")) is int else episode.seed or 0
    session = Session(episode.pipeline, pipeline.cleaner(arguments), seed, tape)
    session.open(pipeline.opening(arguments, session).model_copy(update={"replay_of": episode.id}))
    bound = bound_arguments(pipeline.signature, arguments)
    returned, error, before = None, None, _global_chance()
    try:
        with inside(session):
            returned = pipeline.function(*bound.args, **bound.kwargs)
            if inspect.isgenerator(returned):
                returned = list(returned)
        if inspect.isawaitable(returned) or inspect.isasyncgen(returned):
            returned, error = asyncio.run_coroutine_threadsafe(
                _awaited(session, returned), case.loop or _loop()
            ).result()
    except BaseException as raised:
        returned, error = None, raised
    drew = _global_chance() != before
    if isinstance(error, KeyboardInterrupt):
        session.halted = ReplayError("The replay was interrupted.")
        session.close(None, error, None)
        raise error
    session.halted = session.halted or tape.outage()
    ended = session.close(returned, session.halted or error, pipeline.score)
    return Run(ended, session.halted, frozenset(tape.pinned), frozenset(tape.used), drew)


def on_this_loop(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """The same function to await. Async pipelines then run on the caller's loop, which their clients are bound to."""

    @wraps(function)
    async def awaited(*args: P.args, **kwargs: P.kwargs) -> T:
        with this_loop():
            return await asyncio.to_thread(function, *args, **kwargs)

    return awaited


@contextmanager
def this_loop() -> Iterator[None]:
    """Replays in the threads started meanwhile run their async pipelines on the running loop."""
    token = _host_loop.set(asyncio.get_running_loop())
    try:
        yield
    finally:
        _host_loop.reset(token)


async def _awaited(session: Session, work: Any) -> tuple[Any, BaseException | None]:
    try:
        with inside(session):
            return [each async for each in work] if inspect.isasyncgen(work) else await work, None
    except (Exception, Halt, BaseExceptionGroup, SystemExit) as error:
        return None, error


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One loop for all replays, since an async client's connections belong to the loop that opened them."""
    loop = asyncio.new_event_loop()
    with inside(None):
        threading.Thread(target=loop.run_forever, name="agentcf-replay", daemon=True).start()
    return loop


def _global_chance() -> object:
    numpy = sys.modules.get("numpy.random")
    state = numpy.get_state(legacy=False)["state"] if numpy else {}
    return random.getstate(), state.get("pos"), bytes(state.get("key", b""))


def arguments_for(case: Case, changes: tuple[Change, ...]) -> dict[str, Any]:
    parameters, name = case.pipeline.signature.parameters, case.episode.pipeline
    stored = case.episode._opening.inputs | case.episode._opening.config
    settings = {str(change.target): change.value for change in changes if change.kind == "setting"}
    supplied = {**case.given, **settings}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    for unknown in () if takes_any else (stored | supplied).keys() - parameters.keys():
        guess = "".join(f" Did you mean `{each}`?" for each in get_close_matches(unknown, parameters, 1))
        raise ReplayError(f"`{name}` has no argument `{unknown}`. It takes: {', '.join(parameters) or 'none'}.{guess}")
    defaults = {key: each.default for key, each in parameters.items() if each.default is not each.empty}
    arguments = dict(defaults)
    for key in stored.keys() - supplied.keys():
        try:
            if stored[key] != REDACTED or key not in defaults:
                arguments[key] = decode(stored[key])
        except ReplayError as error:
            if key not in defaults or not _is_default(case, key, defaults[key], stored[key]):
                raise ReplayError(f"The argument `{key}` of `{name}`: {error}. Pass given={{{key!r}: ...}}.") from None
    # A pipeline may alter its arguments, and the next run needs the same ones.
    arguments |= {key: _fresh(each) for key, each in supplied.items()}
    for key, each in parameters.items():
        if key not in arguments and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            fix = "Pass the method of an object" if key == "self" else f"Pass given={{{key!r}: ...}}"
            raise ReplayError(f"`{name}` needs the argument `{key}`, which the episode does not hold. {fix}.")
    return {key: arguments[key] for key in (*stored, *arguments)}


def _is_default(case: Case, key: str, default: Any, stored: Any) -> bool:
    opening = case.pipeline.opening({key: default}, Session("", case.pipeline.cleaner({}), 0))
    return bool((opening.inputs | opening.config)[key] == stored)


def _fresh(value: Any) -> Any:
    try:
        json.dumps(value)
    except (TypeError, ValueError):
        return value
    return copy.deepcopy(value)
