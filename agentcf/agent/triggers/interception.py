"""Put hooks before and after a host's function, whether it is plain, a coroutine or a generator."""

import inspect
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, cast

from agentcf.agent.triggers.dispatch import is_muted, shielded
from agentcf.episodes.episode import Episode
from agentcf.episodes.recording import last_episode, named_arguments
from agentcf.episodes.rerun import on_this_loop
from agentcf.episodes.session import current
from agentcf.episodes.values import decode
from agentcf.errors import AgentCFError

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
_episode: ContextVar[Episode | None] = ContextVar("agentcf_watched", default=None)
"""Hands an episode from an inner trigger to an outer one. By then the thread's last episode may be another task's."""


@dataclass
class Call:
    """One call of the host's function. The hook before it may put another function in its place."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    claim: str | None = None
    result: Any = None
    error: Exception | None = None
    episode: Episode | None = None

    def given_to(self, function: Callable[..., T]) -> T:
        return function(*self.args, **self.kwargs)

    def named(self, key: Callable[..., object] | None, default: str) -> object:
        with shielded("name its event"):
            return self.given_to(key) if key else default
        return default

    def arguments(self) -> dict[str, Any]:
        with shielded("read the action's arguments"):
            return named_arguments(inspect.signature(self.function), self.args, self.kwargs)
        return {}

    def ended(self, result: Any = None, error: Exception | None = None) -> "Call":
        """To be called on the host's own thread, before any other task can end an episode there."""
        self.result, self.error = result, error
        if current() is None and hasattr(self.function, "_agentcf_pipeline"):
            if not hasattr(self.function, "_agentcf_triggered"):
                _episode.set(None)
                with suppress(AgentCFError):
                    _episode.set(last_episode())
            self.episode = _episode.get()
        return self


Hook = Callable[[Call], object]


def wrapped(function: F, before: Hook | None, after: Hook | None) -> F:
    """Only a guard's hook may raise. In async code the hooks run off the event loop."""
    if not callable(function):
        raise AgentCFError(f"A trigger decorates a function, not a {type(function).__name__}. Give options by name.")

    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        call = Call(function, args, kwargs)
        if before:
            before(call)
        return call

    def end(call: Call) -> None:
        if after and not is_muted():
            after(call)

    async def begin_async(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        return await on_this_loop(begin)(args, kwargs) if before and not is_muted() else begin(args, kwargs)

    async def end_async(call: Call) -> None:
        if after and not is_muted():
            await on_this_loop(after)(call)

    def plain(*args: Any, **kwargs: Any) -> Any:
        call = begin(args, kwargs)
        try:
            result = call.given_to(call.function)
        except Exception as error:
            end(call.ended(error=error))
            raise
        end(call.ended(result))
        return result

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        call = await begin_async(args, kwargs)
        try:
            result = call.given_to(call.function)
            result = await result if inspect.isawaitable(result) else result
        except Exception as error:
            await end_async(call.ended(error=error))
            raise
        await end_async(call.ended(result))
        return result

    def streamed(*args: Any, **kwargs: Any) -> Any:
        call = begin(args, kwargs)
        try:
            result = yield from call.given_to(call.function) or ()
        except Exception as error:
            end(call.ended(error=error))
            raise
        end(call.ended(result))
        return result

    async def streamed_async(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        call = await begin_async(args, kwargs)
        try:
            if stream := call.given_to(call.function):
                async with aclosing(stream) as items:
                    async for item in items:
                        yield item
        except Exception as error:
            await end_async(call.ended(error=error))
            raise
        await end_async(call.ended())

    kinds = (
        (inspect.isasyncgenfunction, streamed_async),
        (inspect.isgeneratorfunction, streamed),
        (inspect.iscoroutinefunction, awaited),
    )
    wrapper: Callable[..., Any] = next((each for fits, each in kinds if fits(function)), plain)
    vars(wraps(function)(wrapper))["_agentcf_triggered"] = True
    return cast(F, wrapper)


def remembered(name: str, about: Any, decide: Callable[[], T], anew: Callable[[], T]) -> T:
    """A trigger's say in a decision is part of the episode, so that a replay takes the same turn without asking.

    `anew` decides where nothing may fire: in a trigger's own work, and in a replay of an episode that lacks it.
    """
    session = current()
    call = session.begin("tool", name, about) if session else None
    if session is None or call is None:
        return anew() if is_muted() else decide()
    if session.tape is None:
        decided, source = decide(), "live"
    elif event := session.tape.recorded(call):
        session.repeat(call, event)
        return cast(T, decode(event.output))
    else:
        decided, source = anew(), "simulated"
    session.finish(call, decided, source=source)
    return decided
