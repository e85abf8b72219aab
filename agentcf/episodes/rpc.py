"""A worker's line to the live program, its host. Calls that may be made for real are made there, on real connections.

A fork keeps addresses, so an object that the host offered beforehand is passed by its address, and the rest by value.
"""

import asyncio
import io
import itertools
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any
from weakref import WeakValueDictionary

from agentcf.episodes.classes import class_name, loaded_class
from agentcf.episodes.clock import Clock
from agentcf.episodes.context import running
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.fidelity import loss_of
from agentcf.episodes.values import decode_error, encode_error, verbatim

_offered: WeakValueDictionary[int, Any] = WeakValueDictionary()


def offer(*objects: Any) -> None:
    """Let later workers refer to these objects for as long as they live."""
    for each in objects:
        with suppress(TypeError):
            _offered[id(each)] = each


def offered() -> dict[int, Any]:
    alive = (reference() for reference in _offered.valuerefs())
    return {id(each): each for each in alive if each is not None}


class Raised:
    """An error on its way to the other process. Many cannot be pickled as they are."""

    def __init__(self, error: BaseException) -> None:
        self.error = error if isinstance(error, Exception) else RuntimeError(repr(error))

    def __reduce__(self) -> tuple[Any, ...]:
        return decode_error, (encode_error(self.error, verbatim),)


class _Pickler(pickle.Pickler):
    shared: Mapping[int, Any]

    def persistent_id(self, value: Any) -> Any:
        if id(value) in self.shared:
            return id(value)
        return class_name(value) if isinstance(value, type) and "<locals>" in value.__qualname__ else None


class _Unpickler(pickle.Unpickler):
    shared: Mapping[int, Any]

    def persistent_load(self, name: Any) -> Any:
        return self.shared[name] if isinstance(name, int) else loaded_class(name)


class Channel:
    """One end of the private pipe between a host and its own fork. Nothing that it carries is stored."""

    def __init__(self, connection: Connection, shared: Mapping[int, Any]) -> None:
        self.connection, self.shared = connection, shared
        self._lock = threading.Lock()

    def pack(self, value: Any) -> bytes:
        pickler = _Pickler(content := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        pickler.shared = self.shared
        pickler.dump(value)
        return content.getvalue()

    def unpack(self, content: bytes) -> Any:
        unpickler = _Unpickler(io.BytesIO(content))
        unpickler.shared = self.shared
        return unpickler.load()

    def send(self, kind: str, number: int, content: bytes) -> None:
        with self._lock:
            self.connection.send((kind, number, content))


class Link:
    """The worker's end."""

    def __init__(self, channel: Channel, clock: Clock) -> None:
        self.channel, self.clock = channel, clock
        self.replies: dict[int, Future[bytes]] = {}
        self._numbers = itertools.count()

    def carries(self, values: Iterable[Any]) -> bool:
        """Whether the host would get just these values."""
        return all(id(each) in self.channel.shared or loss_of(each, whole=True) != "altered" for each in values)

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        with self.clock.running():
            # With nothing else going on, the host may use the thread that asked for the replay.
            kind = "call" if threading.active_count() > 2 else "lone call"
            return self._opened(self._ask(kind, function, args).result())

    async def call_async(self, function: Callable[..., Any], *args: Any) -> Any:
        with self.clock.running():
            return self._opened(await asyncio.wrap_future(self._ask("call", function, args)))

    def _ask(self, kind: str, function: Callable[..., Any], args: tuple[Any, ...]) -> Future[bytes]:
        number, reply = next(self._numbers), Future[bytes]()
        reply.set_running_or_notify_cancel()
        self.replies[number] = reply
        self.channel.send(kind, number, self.channel.pack((function, args)))
        return reply

    def _opened(self, content: bytes) -> Any:
        try:
            result, error, problem = self.channel.unpack(content)
        except Exception as failure:
            problem = f"its result cannot be rebuilt ({failure})"
        if problem:
            session = running()
            assert session
            session.halt(ReplayError(f"A live call cannot be used, since {problem}. Simulate it instead."))
        if error:
            raise error
        return result


link: Link | None = None
"""Set in a worker."""


def on_host(function: Callable[..., Any], *args: Any) -> Any:
    """The function must be one that the host offered, or be defined at the top of its module."""
    return link.call(function, *args) if link else function(*args)


def can_reach(owner: Any, values: Iterable[Any] = ()) -> bool:
    return bool(link and id(owner) in link.channel.shared and link.carries(values))


@contextmanager
def in_real_time() -> Iterator[None]:
    """For a live call that is made in the worker itself."""
    if link:
        with link.clock.running():
            yield
    else:
        yield
