"""Record an OpenAI or Anthropic client. It is done beneath the SDK, so every method and helper works as before."""

import asyncio
import copy
from collections.abc import Collection, Iterator
from contextlib import AsyncExitStack
from typing import Any, TypeVar

import httpx2

from agentcf.episodes import rpc
from agentcf.episodes.confinement import declared
from agentcf.episodes.http_calls import Exchange
from agentcf.episodes.rerun import own_loop
from agentcf.episodes.session import current
from agentcf.episodes.tape import wait, wait_async
from agentcf.errors import AgentCFError
from agentcf.redaction import remember_key

C = TypeVar("C")
_FRAMEWORKS = ("langchain", "pydantic_ai", "agents")
_HOLDERS = (
    *("root_client", "root_async_client", "_client", "_async_client", "client", "async_client"),
    *("model", "models", "wrapped", "bound", "runnable", "fallbacks"),
)
"""The attributes in which a framework's object keeps its clients, or its other models."""


def wrap(client: C, *, ignore: Collection[str] = ()) -> C:
    """Make a client part of the episodes that use it, and return it.

    It takes an OpenAI or Anthropic client, sync or async, or a model of LangChain, Pydantic AI or OpenAI Agents that
    holds one. `ignore` names the fields of a request that make no difference to its reply, such as `metadata`.
    """
    if isinstance(ignore, str):
        raise AgentCFError("`ignore` is a list of names, as in ignore=['metadata'].")
    if not (found := list(_clients_in(client, 4))):
        raise AgentCFError(
            f"wrap() takes an OpenAI or Anthropic client that uses httpx2, or a framework's model that holds one, not "
            f"this {type(client).__name__}. For any other, decorate the function that calls it with "
            "@agentcf.tool(llm=True)."
        )
    for each in found:
        for name in ("api_key", "auth_token", "access_token"):
            remember_key(getattr(each, name, None))
        vars(each)["_client"] = _tapped(each._client, set(ignore))
        type(each)._client = _StaysTapped()
    return client


def _tapped(http: Any, ignored: set[str]) -> Any:
    if not isinstance(http, _Forwarding):
        http = _Tap(http) if isinstance(http, httpx2.Client) else _AsyncTap(http)
    http.ignored |= ignored
    return http


class _StaysTapped:
    """Keeps a client wrapped when its HTTP client is replaced, as Pydantic AI does for each event loop."""

    def __get__(self, client: Any, kind: Any = None) -> Any:
        if client is None or "_client" not in vars(client):
            raise AttributeError("_client")
        return vars(client)["_client"]

    def __set__(self, client: Any, http: Any) -> None:
        before = vars(client).get("_client")
        keeps = isinstance(before, _Forwarding) and isinstance(http, httpx2.Client | httpx2.AsyncClient)
        vars(client)["_client"] = _tapped(http, before.ignored) if before and keeps else http


def _clients_in(holder: Any, depth: int) -> Iterator[Any]:
    is_a_frameworks = any(each.__module__.startswith(_FRAMEWORKS) for each in type(holder).__mro__)
    if isinstance(holder, list | tuple):
        parts = list(holder)
    elif is_a_frameworks:
        parts = [getattr(holder, name, None) for name in _HOLDERS]
    elif isinstance(inner := getattr(holder, "_client", None), httpx2.Client | httpx2.AsyncClient):
        yield holder
        return
    else:
        parts = [inner] * (inner is not None)
    for part in parts if depth else ():
        yield from _clients_in(part, depth - 1)


class _Forwarding:
    """Stands in for the SDK's HTTP client, whose attributes it shares, so proxies, hooks and pools stay its own."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner
        self.ignored: set[str] = set()
        rpc.offer(self)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner"), name)

    def build_request(self, *args: Any, **kwargs: Any) -> Any:
        return self._inner.build_request(*args, **kwargs)


class _Tap(_Forwarding, httpx2.Client):
    def send(self, request: httpx2.Request, **options: Any) -> Any:
        if (session := current()) is None:
            return self._inner.send(request, **options)
        request.read()
        with session.own_work():
            exchange = Exchange(session, request, self.ignored, bool(options.get("stream")))
        with exchange.watching():
            if exchange.is_served:
                wait(exchange.pauses())
            elif session.tape is None:
                return exchange.follow(self._inner.send(exchange.request, **options))
            elif rpc.can_reach(self, options.values()):
                return exchange.follow(_response(exchange, rpc.on_host(self.fetch, _parts(exchange), options)))
            else:
                with declared(), rpc.in_real_time():
                    return exchange.follow(_response(exchange, self.fetch(_parts(exchange), options)))
        response = exchange.served()
        if not options.get("stream"):
            response.read()
        return response

    def fetch(self, request: dict[str, Any], options: dict[str, Any]) -> Any:
        return _detached(self._inner.send(httpx2.Request(**request), **options | {"stream": False}))

    def close(self) -> None:
        self._inner.close()


class _AsyncTap(_Forwarding, httpx2.AsyncClient):
    async def send(self, request: httpx2.Request, **options: Any) -> Any:
        if (session := current()) is None:
            return await self._inner.send(request, **options)
        await request.aread()
        with session.own_work():
            exchange = Exchange(session, request, self.ignored, bool(options.get("stream")))
        with exchange.watching():
            if exchange.is_served:
                await wait_async(exchange.pauses())
            elif session.tape is None:
                return exchange.follow(await self._inner.send(exchange.request, **options))
            elif rpc.link and rpc.can_reach(self, options.values()):
                return exchange.follow(
                    _response(exchange, await rpc.link.call_async(self.relay, _parts(exchange), options))
                )
            else:
                with declared(), rpc.in_real_time():
                    return exchange.follow(_response(exchange, await self.fetch(_parts(exchange), options)))
        response = exchange.served()
        if not options.get("stream"):
            await response.aread()
        return response

    def relay(self, request: dict[str, Any], options: dict[str, Any]) -> Any:
        """A transport that is not httpx2's own may be bound to the caller's loop, which the host then uses."""
        fetching = self.fetch(request, options)
        return asyncio.run_coroutine_threadsafe(fetching, own_loop()).result() if self._is_pooled else fetching

    async def fetch(self, request: dict[str, Any], options: dict[str, Any]) -> Any:
        """On connections of its own. Those in the client's pool belong to the live program's event loop."""
        async with AsyncExitStack() as stack:
            client = self._inner
            if self._is_pooled:
                client = copy.copy(client)
                client._transport = _unpooled(client._transport)
                client._mounts = {pattern: each and _unpooled(each) for pattern, each in client._mounts.items()}
                stack.push_async_callback(client.aclose)
            return _detached(await client.send(httpx2.Request(**request), **options | {"stream": False}))

    @property
    def _is_pooled(self) -> bool:
        transports = filter(None, (self._inner._transport, *self._inner._mounts.values()))
        return all(type(each) is httpx2.AsyncHTTPTransport for each in transports)

    async def aclose(self) -> None:
        await self._inner.aclose()


def _unpooled(transport: Any) -> Any:
    twin = copy.copy(transport)
    twin._pool = copy.copy(twin._pool)
    twin._pool._connections, twin._pool._requests = [], []
    return twin


def _parts(exchange: Exchange) -> dict[str, Any]:
    request = exchange.request
    extensions = {name: each for name, each in request.extensions.items() if name in ("timeout", "sni_hostname")}
    parts = {"method": request.method, "url": str(request.url), "headers": request.headers.raw}
    return parts | {"content": request.content, "extensions": extensions}


def _detached(response: httpx2.Response) -> Any:
    stale = ("content-encoding", "content-length", "transfer-encoding")
    return (
        response.status_code,
        [each for each in response.headers.multi_items() if each[0] not in stale],
        response.content,
    )


def _response(exchange: Exchange, fetched: Any) -> httpx2.Response:
    status, headers, content = fetched
    return httpx2.Response(status, headers=headers, content=content, request=exchange.request)
