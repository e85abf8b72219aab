"""The decorator for tools and other reads of the outside world."""

import copy
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, closing, contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, cast, overload

from agentcf.episodes.context import inside, session_for
from agentcf.episodes.errors import Halt, ReplayError
from agentcf.episodes.recording import bound_arguments, named_arguments
from agentcf.episodes.session import Pending, Session
from agentcf.episodes.values import decode, decode_error
from agentcf.errors import AgentCFError
from agentcf.events import Event

F = TypeVar("F", bound=Callable[..., Any])


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(*, name: str | None = None, llm: bool = False) -> Callable[[F], F]: ...
def tool(function: Any = None, /, *, name: str | None = None, llm: bool = False) -> Any:
    """Record a function's results, so that a replay can use them instead of running it.

    `llm=True` marks a call to a model through some other library: it has no side effect, and a replay may sample it.
    """

    def decorate(function: F) -> F:
        if not callable(function):
            raise AgentCFError("@tool takes its options by name, as in @tool(name='search').")
        try:
            signature = inspect.signature(function)
        except ValueError:
            signature = inspect.signature(lambda *args, **kwargs: None)
        label = name or getattr(function, "__name__", type(function).__name__)
        recorded = wraps(function)(_recorder(_Tool(function, signature, "llm" if llm else "tool", label)))
        vars(recorded)["_agentcf_tool"] = label
        return cast(F, recorded)

    return decorate if function is None else decorate(function)


@dataclass(frozen=True)
class _Tool:
    function: Callable[..., Any]
    signature: inspect.Signature
    kind: str
    name: str


@dataclass
class _Attempt:
    """One call, and how its result is to be had."""

    produce: Callable[[], Any]
    session: Session | None = None
    call: Pending | None = None
    source: str = "live"
    event: Event | None = None
    output: Any = None
    failure: Exception | None = None
    """What a recorded stream raised after its last item."""

    @property
    def scope(self) -> Session | None:
        """What a tool calls is part of the tool while recording. In a replay it needs a permission of its own."""
        return self.session if self.session and self.session.tape else None

    def wait(self) -> None:
        if self.event and self.session and self.session.tape:
            self.session.tape.wait(self.session, self.event)

    async def wait_async(self) -> None:
        if self.event and self.session and self.session.tape:
            await self.session.tape.wait_async(self.session, self.event)


def _recorder(tool: _Tool) -> Callable[..., Any]:
    def plain(*args: Any, **kwargs: Any) -> Any:
        with _attempting(tool, args, kwargs) as attempt, inside(attempt.scope):
            attempt.wait()
            attempt.output = attempt.produce()
        return attempt.output

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        with _attempting(tool, args, kwargs) as attempt, inside(attempt.scope):
            await attempt.wait_async()
            output = attempt.produce()
            attempt.output = await output if inspect.isawaitable(output) else output
        return attempt.output

    def streamed(*args: Any, **kwargs: Any) -> Iterator[Any]:
        with _attempting(tool, args, kwargs, streams=True) as attempt:
            attempt.wait()
            attempt.output = []
            with closing(_items(attempt)) as items:
                while True:
                    try:
                        with inside(attempt.scope):
                            attempt.output.append(next(items))
                    except StopIteration:
                        return
                    yield attempt.output[-1]

    async def streamed_async(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        with _attempting(tool, args, kwargs, streams=True) as attempt:
            await attempt.wait_async()
            attempt.output = []
            async with aclosing(_items_async(attempt)) as items:
                while True:
                    try:
                        with inside(attempt.scope):
                            attempt.output.append(await anext(items))
                    except StopAsyncIteration:
                        return
                    yield attempt.output[-1]

    if inspect.isasyncgenfunction(tool.function):
        return streamed_async
    if inspect.isgeneratorfunction(tool.function):
        return streamed
    return awaited if inspect.iscoroutinefunction(tool.function) else plain


def _items(attempt: _Attempt) -> Any:
    yield from attempt.produce()
    _end_stream(attempt)


async def _items_async(attempt: _Attempt) -> Any:
    items = attempt.produce()
    if inspect.isasyncgen(items):
        async with aclosing(items):
            async for item in items:
                yield item
    else:
        for item in items:
            yield item
    _end_stream(attempt)


def _end_stream(attempt: _Attempt) -> None:
    if attempt.failure:
        raise attempt.failure
    if attempt.session and attempt.event and attempt.event.error:
        attempt.session.halt(ReplayError(f"The replay reads more of `{attempt.event.name}` than the recording did."))


@contextmanager
def _attempting(
    tool: _Tool, args: tuple[Any, ...], kwargs: dict[str, Any], streams: bool = False
) -> Iterator[_Attempt]:
    attempt = _plan(tool, args, kwargs, streams)
    session, call, written = attempt.session, attempt.call, False

    def write(error: BaseException | None) -> None:
        nonlocal written
        if session and call and not written and not isinstance(error, Halt):
            written = True
            session.unread.discard(abandon)
            if attempt.event:
                session.store(call, attempt.event.output, attempt.event.error, "recorded")
            else:
                session.finish(call, attempt.output, error, attempt.source)

    def abandon() -> None:
        write(GeneratorExit())

    if session and streams:
        session.unread.add(abandon)
    try:
        yield attempt
    except BaseException as error:
        write(error)
        raise
    write(None)


def _plan(tool: _Tool, args: tuple[Any, ...], kwargs: dict[str, Any], streams: bool) -> _Attempt:
    attempt = _Attempt(lambda: tool.function(*args, **kwargs))
    if (session := session_for(tool.name)) is None:
        return attempt
    try:
        named = named_arguments(tool.signature, args, kwargs)
    except TypeError:
        return attempt  # The function raises its own error for these arguments, before doing anything.
    tape = session.tape
    if tape and tool.kind == "llm" and (edited := tape.rewrite(named, everywhere=True)) is not named:
        named, bound = edited, bound_arguments(tool.signature, tool.signature.bind(*args, **kwargs).arguments | edited)
        args, kwargs = bound.args, bound.kwargs
    attempt.session, attempt.call = session, session.begin(tool.kind, tool.name, named)
    if tape is None or (call := attempt.call) is None:
        return attempt
    change = tape.change_for(session, call, replies=tool.kind == "llm")
    if change and change.kind == "action":
        if change.value["tools"]:
            session.halt(ReplayError(f"`{tool.name}` has a reply format of its own. Give it with Change.result."))
        attempt.source, attempt.produce = "changed", lambda: change.value["text"]
    elif change and change.kind == "result":
        attempt.source, attempt.produce = "changed", lambda: _give(change.value)
    elif not change and (event := tape.recorded(call)):
        attempt.event = event
        _serve(attempt, session, event, streams)
    elif tool.name in tape.rules.simulate:
        attempt.source, attempt.produce = "simulated", _simulation(session, tool, named)
    else:
        tape.permit(session, call, tool.name if tool.kind == "tool" else None)
    return attempt


def _give(value: Any) -> Any:
    if isinstance(value, Exception):
        raise value
    # A pipeline may alter what it is given, and the next run needs the same value.
    return copy.deepcopy(value) if isinstance(value, dict | list | set) else value


def _simulation(session: Session, tool: _Tool, named: dict[str, Any]) -> Callable[[], Any]:
    assert session.tape
    simulator = session.tape.rules.simulate[tool.name]
    own = tool.signature.replace(
        parameters=[each for each in tool.signature.parameters.values() if each.name != "self"]
    )
    bound = bound_arguments(own, named)
    for args, kwargs in (((), named), (bound.args, bound.kwargs)):
        try:
            inspect.signature(simulator).bind(*args, **kwargs)
        except TypeError:
            continue
        return lambda: simulator(*args, **kwargs)
    session.halt(ReplayError(f"The simulator of `{tool.name}` must take its arguments: {', '.join(named) or 'none'}."))


def _serve(attempt: _Attempt, session: Session, event: Event, streams: bool) -> None:
    stored: Any = event.output
    try:
        output = decode(stored["partial"] if event.error else stored)
        if event.error and not event.error.startswith(("CancelledError", "GeneratorExit")):
            attempt.failure = decode_error(stored)
    except (LookupError, TypeError, AttributeError):
        session.halt(ReplayError(f"The result at step {event.step} is damaged. Record the run again."))
    except ReplayError as error:
        session.halt(
            ReplayError(
                f"The result of `{event.name}` at step {event.step} cannot be replayed: {error}. "
                f"Have the tool return data, or give one with Change.result."
            )
        )
    attempt.produce = lambda: _give(attempt.failure) if attempt.failure and not streams else output
