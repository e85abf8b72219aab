"""The decorator that turns each run of a pipeline into an episode."""

import inspect
import os
import secrets
import threading
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast, overload

from agentcf.episodes.context import inside
from agentcf.episodes.episode import Episode, Opening, default_folder
from agentcf.episodes.fidelity import captured
from agentcf.episodes.histories import follow_histories
from agentcf.episodes.session import Score, Session, current
from agentcf.episodes.values import masked
from agentcf.errors import AgentCFError
from agentcf.events import digest
from agentcf.redaction import REDACTED, Clean, Redactor, is_secret

F = TypeVar("F", bound=Callable[..., Any])
_latest = threading.local()


class Index(Protocol):
    def index_episode(self, summary: dict[str, Any], /) -> object: ...


@dataclass(frozen=True)
class Pipeline:
    """A function, and how its runs are recorded."""

    function: Callable[..., Any]
    name: str
    config: Collection[str] | None = None
    score: Score | None = None
    redact: Clean | None = None
    version: str | None = None
    folder: str | os.PathLike[str] | None = None
    store: Index | None = None
    on_episode: Callable[[Episode], object] | None = None
    isolate: bool = True
    is_code: bool = True
    """False for the stand-in that carries on an imported log."""

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @cached_property
    def code(self) -> str | None:
        """The given version, or a digest of the file that defines the function."""
        if self.version is None:
            with suppress(OSError, TypeError):
                return digest(inspect.findsource(inspect.unwrap(self.function))[0])[:12]  # type: ignore[arg-type]
        return self.version

    def cleaner(self, arguments: dict[str, Any], clean: Redactor | None = None) -> Redactor:
        clean = clean or Redactor(self.redact)
        for name, each in arguments.items():
            if is_secret(name, each):
                clean.learn(each)
        return clean

    def opening(self, arguments: dict[str, Any], session: Session) -> Opening:
        parameters = self.signature.parameters
        opening = Opening(seed=session.seed, code=self.code)
        for name, value in arguments.items():
            by_default = name not in parameters or parameters[name].default is not inspect.Parameter.empty
            is_config = by_default if self.config is None else name in self.config
            stored, loss = captured(masked(name, value), session.clean)
            (opening.config if is_config else opening.inputs)[name] = stored
            if loss := loss or ("redacted" if stored == REDACTED else None):
                opening.losses[name] = loss
        return opening


def named_arguments(signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """Every argument by name, so that it makes no difference how it was passed. A method's object is left out."""
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for position, (name, value) in enumerate(bound.arguments.items()):
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            named |= value
        elif position or name not in ("self", "cls"):
            named[name] = value
    return named


def bound_arguments(signature: inspect.Signature, named: dict[str, Any]) -> inspect.BoundArguments:
    """The inverse of `named_arguments`."""
    rest, arguments = dict(named), {}
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            arguments[name] = rest
        elif name in rest:
            arguments[name] = rest.pop(name)
    return inspect.BoundArguments(signature, arguments)


@overload
def record(function: F, /) -> F: ...
@overload
def record(
    *,
    name: str | None = None,
    config: Collection[str] | None = None,
    score: Score | None = None,
    redact: Clean | None = None,
    version: str | None = None,
    folder: str | os.PathLike[str] | None = None,
    store: Index | None = None,
    on_episode: Callable[[Episode], object] | None = None,
    isolate: bool = True,
) -> Callable[[F], F]: ...
def record(function: Any = None, /, *, name: str | None = None, **options: Any) -> Any:
    """Record each run of a function as an episode. It returns, yields and raises as it did before.

    `config` names the arguments that are settings, by default those with a default. `score` grades an episode.
    `redact` rewrites each piece of text before it is stored. As an episode ends, it is indexed in `store` and
    passed to `on_episode`. With `isolate=False` it is replayed in the caller's process, and not in a worker.

    By default the name is the function's, and the score is the outcome, if that is a truth value or a number. A run
    that raises scores 0. `version` is by default a digest of the function's file, and `folder` is
    `AGENTCF_HOME/episodes`. Applying `redact` twice must change nothing more.
    """

    def decorate(function: F) -> F:
        if not callable(function):
            raise AgentCFError("@record takes its options by name, as in @record(name='support').")
        pipeline = Pipeline(function, name or getattr(function, "__name__", type(function).__name__), **options)
        # Read the source now: by the first run the file may have been edited.
        _ = pipeline.code
        recorded = wraps(function)(_recorder(pipeline))
        vars(recorded)["_agentcf_pipeline"] = pipeline
        return cast(F, recorded)

    return decorate if function is None else decorate(function)


def last_episode() -> Episode:
    """The episode that ended last in this thread."""
    if not hasattr(_latest, "episode"):
        raise AgentCFError("No episode has ended in this thread. Call a function decorated with @agentcf.record first.")
    return cast(Episode, _latest.episode)


@dataclass
class _Run:
    session: Session | None
    outcome: Any = None


def _recorder(pipeline: Pipeline) -> Callable[..., Any]:
    function = pipeline.function

    def plain(*args: Any, **kwargs: Any) -> Any:
        with _recording(pipeline, args, kwargs) as run, inside(run.session):
            run.outcome = function(*args, **kwargs)
        return run.outcome

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        with _recording(pipeline, args, kwargs) as run, inside(run.session):
            run.outcome = await function(*args, **kwargs)
        return run.outcome

    # A generator is inside its run only while it runs: what its consumer calls in between is not part of it.
    def streamed(*args: Any, **kwargs: Any) -> Any:
        with _recording(pipeline, args, kwargs) as run:
            items, run.outcome = function(*args, **kwargs), []
            resume, sent = items.send, None
            while True:
                try:
                    with inside(run.session):
                        run.outcome.append(resume(sent))
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, sent = items.send, (yield run.outcome[-1])
                except BaseException as error:
                    resume, sent = items.throw, error

    async def streamed_async(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        with _recording(pipeline, args, kwargs) as run:
            items, run.outcome = function(*args, **kwargs), []
            resume, sent = items.asend, None
            while True:
                try:
                    with inside(run.session):
                        run.outcome.append(await resume(sent))
                except StopAsyncIteration:
                    return
                try:
                    resume, sent = items.asend, (yield run.outcome[-1])
                except BaseException as error:
                    resume, sent = items.athrow, error

    if inspect.isasyncgenfunction(function):
        return streamed_async
    if inspect.isgeneratorfunction(function):
        return streamed
    return awaited if inspect.iscoroutinefunction(function) else plain


@contextmanager
def _recording(pipeline: Pipeline, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[_Run]:
    # A pipeline that another one calls is part of that one's episode.
    outer = current()
    session = None if outer else _open(pipeline, args, kwargs)
    run = _Run(outer or session)
    error = None
    try:
        yield run
    except BaseException as raised:
        error = raised
        raise
    finally:
        if session:
            with session.guarded("finish the episode"), inside(None):
                _latest.episode = episode = session.close(run.outcome, error, pipeline.score)
                if pipeline.store and episode.path:
                    with session.guarded("index the episode"):
                        pipeline.store.index_episode(episode.summary())
                if pipeline.on_episode:
                    with session.guarded("run on_episode"):
                        pipeline.on_episode(episode)
                    _latest.episode = episode


def _open(pipeline: Pipeline, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Session | None:
    vars(_latest).pop("episode", None)
    session = Session(pipeline.name, Redactor(pipeline.redact), secrets.randbits(32))
    with session.guarded("start an episode"):
        arguments = named_arguments(pipeline.signature, args, kwargs)
        session.clean = pipeline.cleaner(arguments, session.clean)
        follow_histories()
        if type(arguments.get("seed")) is int:
            session.seed = arguments["seed"]
        opening, passed = pipeline.opening(arguments, session), pipeline.signature.bind(*args, **kwargs).arguments
        opening.defaulted = [name for name in pipeline.signature.parameters if name not in passed] or None
        session.open(opening, lambda: Path(pipeline.folder or default_folder()).expanduser().absolute())
        return session
    return None
