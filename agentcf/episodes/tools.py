"""The decorator for tools and other reads of the outside world."""

import inspect
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import aclosing, closing
from functools import wraps
from typing import Any, TypeVar, cast, overload

from agentcf.episodes import rpc, tape
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.identity import injected
from agentcf.episodes.tape import wait, wait_async
from agentcf.episodes.tool_calls import Attempt, DeclaredTool, attempting
from agentcf.errors import AgentCFError

F = TypeVar("F", bound=Callable[..., Any])


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *,
    name: str | None = None,
    llm: bool = False,
    read_only: bool = False,
    simulate: Callable[..., Any] | None = None,
    ignore: Collection[str] = (),
) -> Callable[[F], F]: ...
def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    llm: bool = False,
    read_only: bool = False,
    simulate: Callable[..., Any] | None = None,
    ignore: Collection[str] = (),
) -> Any:
    """Record a function's results, so that a replay can use them instead of running it.

    For a call that the episode lacks, a replay calls `simulate` in its place, or with `read_only=True` runs it.
    `llm=True` marks a call to a model through some other library: it has no side effect, and a replay may sample it.
    `ignore` names what makes no difference to the result: arguments, `self`, `self.name` or variables of a closure.
    """
    if isinstance(ignore, str) or not all(isinstance(each, str) for each in ignore):
        raise AgentCFError("`ignore` is a list of names, as in ignore=['request_id'].")
    if simulate is not None and not callable(simulate):
        raise AgentCFError("`simulate` is a function with the tool's arguments, as in simulate=lambda query: [].")

    def decorate(function: F) -> F:
        if not callable(function):
            raise AgentCFError("@tool takes its options by name, as in @tool(name='search').")
        try:
            signature = inspect.signature(function)
        except ValueError:
            signature = inspect.signature(lambda *args, **kwargs: None)
        label = name or getattr(function, "__name__", type(function).__name__)
        kind = "llm" if llm else "tool"
        own = DeclaredTool(
            function, signature, kind, label, read_only, simulate, frozenset(ignore), injected(signature)
        )
        rpc.offer(own)
        if not llm:
            tape.read_only[label] = read_only
            (tape.undeclared.discard if read_only or simulate else tape.undeclared.add)(label)
        recorded = wraps(function)(_recorder(own))
        vars(recorded)["_agentcf_tool"] = label
        return cast(F, recorded)

    return decorate if function is None else decorate(function)


def _recorder(tool: DeclaredTool) -> Callable[..., Any]:
    def plain(*args: Any, **kwargs: Any) -> Any:
        with attempting(tool, args, kwargs) as attempt, attempt.running():
            wait(attempt.pauses())
            attempt.output = attempt.produce()
        return attempt.output

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        with attempting(tool, args, kwargs) as attempt, attempt.running():
            await wait_async(attempt.pauses())
            output = attempt.produce()
            attempt.output = await output if inspect.isawaitable(output) else output
        return attempt.output

    def streamed(*args: Any, **kwargs: Any) -> Iterator[Any]:
        with attempting(tool, args, kwargs, streams=True) as attempt, closing(_items(attempt)) as items:
            while True:
                try:
                    with attempt.running():
                        item = next(items)
                except StopIteration:
                    return
                yield attempt.keep(item)

    async def streamed_async(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        with attempting(tool, args, kwargs, streams=True) as attempt:
            async with aclosing(_items_async(attempt)) as items:
                while True:
                    try:
                        with attempt.running():
                            item = await anext(items)
                    except StopAsyncIteration:
                        return
                    yield attempt.keep(item)

    if inspect.isasyncgenfunction(tool.function):
        return streamed_async
    if inspect.isgeneratorfunction(tool.function):
        return streamed
    return awaited if inspect.iscoroutinefunction(tool.function) else plain


def _items(attempt: Attempt) -> Any:
    if not attempt.event:
        yield from attempt.produce()
        return
    for place, item in enumerate(attempt.produce()):
        wait(attempt.pauses(place))
        yield item
    wait(attempt.pauses())
    _end_stream(attempt)


async def _items_async(attempt: Attempt) -> Any:
    items = attempt.produce()
    if inspect.isasyncgen(items):
        async with aclosing(items):
            async for item in items:
                yield item
        return
    for place, item in enumerate(items):
        await wait_async(attempt.pauses(place))
        yield item
    if attempt.event:
        await wait_async(attempt.pauses())
        _end_stream(attempt)


def _end_stream(attempt: Attempt) -> None:
    if attempt.failure:
        raise attempt.failure
    if attempt.session and attempt.event and attempt.event.error:
        attempt.session.halt(ReplayError(f"The replay reads more of `{attempt.event.name}` than the recording did."))
