"""Record an OpenAI or Anthropic client. It is done beneath the SDK, so every method and helper works as before."""

import asyncio
import copy
import json
import time
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from itertools import pairwise
from typing import Any, TypeVar

import httpx2

from agentcf.episodes import host, protocols, wire
from agentcf.episodes.confinement import declared
from agentcf.episodes.context import current, inside
from agentcf.episodes.errors import Halt, ReplayError
from agentcf.episodes.fidelity import cleaned
from agentcf.episodes.rerun import own_loop
from agentcf.episodes.session import Session
from agentcf.episodes.tape import Tape, is_cut_short, wait, wait_async
from agentcf.episodes.values import decode, decode_error
from agentcf.errors import AgentCFError
from agentcf.events import Event
from agentcf.redaction import remember_key

C = TypeVar("C")
UNSTATED_REPLY_TOKENS = 4096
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


class _Exchange:
    """One HTTP request of an episode. In a replay, `event` or `stored` may already answer it."""

    def __init__(self, session: Session, request: httpx2.Request, ignored: set[str], streams: bool) -> None:
        self.session, self.request, self._streams = session, request, streams
        self.event: Event | None = None
        self.stored: dict[str, Any] | None = None
        self._reserved, self._seconds, self._ours = 0, 0.0, False
        self._chunks: list[bytes] = []
        self._marks: list[float] = []
        self._response: httpx2.Response | None = None
        method, path, tape = request.method, request.url.path, session.tape
        body = sent = wire.request_body(request)
        protocol = protocols.protocol_of(method, path)
        name, content = _described(request, path, body, ignored)
        if tape and isinstance(body, dict) and not tape.keeps(session, name, content, is_request=True):
            path, body = _rewritten(tape, path, body, bool(protocol))
            name, content = _described(request, path, body, ignored)
        self.call = call = session.begin("llm", name, content, is_request=True)
        if call is None:
            return
        if tape:
            first_try = request.headers.get("x-stainless-retry-count", "0") == "0"
            change, self._seconds = tape.change_for(session, call, replies=bool(protocol) and first_try)
            if protocol and change and change.kind == "action":
                self.stored = protocols.made_up(protocol, body, change.value, call.step)
            elif change:
                session.halt(ReplayError(f"`{name}` is a model, not a tool. Give it another reply with Change.action."))
            elif not (event := tape.recorded(call, lambda event: tape.is_check or _times_alike(event, request))):
                self._prepare(tape, protocol, path, body, sent)
            else:
                self.event = event
        session.await_end(call, self._abandon)

    def _prepare(self, tape: Tape, protocol: str | None, path: str, body: Any, sent: Any) -> None:
        assert self.call
        session, fields = self.session, body if isinstance(body, dict) else {}
        tape.permit(session, self.call, None)
        if effect := protocols.side_effect(self.request.method, path, body):
            tape.permit(session, self.call, effect)
        if str(fields.get("previous_response_id")).startswith("changed_"):
            problem = "The pipeline goes on from the provider's own copy of a reply, which Change.action cannot alter."
            session.halt(ReplayError(f"{problem} Send the history in each request, not `previous_response_id`."))
        if protocol == "anthropic":
            body = protocols.without_thinking(body, json.dumps([event.output for event in tape.episode.events]))
        if is_edited := (path, body) != (self.request.url.path, sent):
            self.request = wire.edited(self.request, path, body)
        is_own = any(change.kind in ("setting", "result", "refresh") for change in tape.changes)
        is_made_up = any(change.kind == "action" for change in tape.changes)
        self._ours = is_edited or is_made_up or not is_own or "previous_response_id" in fields or not tape.episode.code
        if tape.rules.budget:
            limits = (fields.get(f"max_{kind}tokens") for kind in ("", "completion_", "output_"))
            most = len(self.request.content) + (next(filter(None, limits), None) or UNSTATED_REPLY_TOKENS)
            try:
                host.on_host(tape.rules.budget.reserve, most)
            except AgentCFError as error:
                session.halt(error)
            self._reserved = most

    @property
    def is_served(self) -> bool:
        return bool(self.event or self.stored)

    def pauses(self) -> Iterator[float]:
        """Until the head of a reply that is not live."""
        if self.event and self.call and self.session.tape:
            yield from self.session.tape.pauses(self.session, self.call, self.event, 0 if self.event.marks else None)
        else:
            yield self._seconds

    def served(self) -> httpx2.Response:
        assert self.call
        self.session.ends(self.call)
        if self.event is None:
            assert self.stored
            self.session.finish(self.call, self.stored, source="changed")
            return wire.response_from(self.stored, self.request)
        stored: Any = self.event.output
        self.session.store(self.call, stored, self.event.error, "recorded", input=self.event.input, key=self.event.key)
        try:
            failure = decode_error(stored) if self.event.error and not is_cut_short(self.event) else None
            response = decode(stored["partial"] if self.event.error else stored)
            if response is not None or failure is None:
                return wire.response_from(response, self.request, failure, self._pace if self.event.marks else None)
        except (ReplayError, LookupError, TypeError):
            self.session.halt(ReplayError(f"The reply at step {self.event.step} is damaged. Record the run again."))
        raise failure

    def _pace(self, place: int, count: int) -> Iterator[float]:
        assert self.event and self.event.marks and self.call and self.session.tape
        tape, last = self.session.tape, count if self.event.error else count - 1
        if place == last:
            yield from tape.pauses(self.session, self.call, self.event)
        elif place < last:
            yield from tape.pauses(
                self.session, self.call, self.event, 1 + place * (len(self.event.marks) - 1) // count
            )

    @contextmanager
    def watching(self) -> Iterator[None]:
        try:
            yield
        except (GeneratorExit, Halt):
            raise
        except BaseException as error:
            self.finish(error)
            raise

    def follow(self, response: httpx2.Response) -> httpx2.Response:
        self._response = response
        if response.is_closed:
            self.finish()
        else:
            self.note(b"")
            response.stream = _Tee(response.stream, self)
        return response

    def note(self, chunk: bytes) -> None:
        if self.call:
            self._chunks.append(chunk)
            self._marks.append(round(time.perf_counter() - self.call.start, 3))

    def _abandon(self, error: BaseException | None) -> None:
        self.finish(None if self._response else error)

    def finish(self, error: BaseException | None = None) -> None:
        session, call = self.session, self.call
        if call is None or not session.ends(call):
            return
        if self.event:
            session.repeat(call, self.event, error)
            return
        stored, used, hits = None, self._reserved, session.clean.hits
        with session.guarded("record a reply"), inside(None):
            if (response := self._response) is not None:
                stored = wire.stored_response(response, self._content(response), session.clean)
            output, marks = cleaned(stored, session.clean), self._marks if self._streams else None
            source = "changed" if self.stored else "live"
            session.conclude(
                call, output, error, source, "redacted" if session.clean.hits > hits else None, marks=marks or None
            )
            if session.tape:
                session.tape.note_reply(call, output, type(error).__name__ if error else None, self._ours)
            if stored and self._reserved:
                used = 0 if stored["status"] >= 400 else protocols.tokens_used(stored) or used
        if self._reserved and session.tape and session.tape.rules.budget:
            host.on_host(session.tape.rules.budget.settle, self._reserved, used)

    def _content(self, response: httpx2.Response) -> bytes:
        if not any(self._chunks):
            with suppress(httpx2.ResponseNotRead):
                return response.content
            return b""
        return wire.decompressed(response.headers, self._chunks)


def _described(request: httpx2.Request, path: str, body: Any, ignored: set[str]) -> tuple[str, dict[str, Any]]:
    """The name and the content under which a request is stored."""
    fields = body if isinstance(body, dict) else {}
    content = {"method": request.method, "server": request.url.netloc.decode(), "path": path}
    query = {"query": dict(request.url.params)} if request.url.query else {}
    asked = {field: each for field, each in fields.items() if field not in ignored} if fields else body
    return protocols.model_in(path) or str(fields.get("model", path)), {**content, **query, "body": asked}


def _rewritten(tape: Tape, path: str, body: dict[str, Any], replies: bool) -> tuple[str, dict[str, Any]]:
    if not (routed := protocols.model_in(path)):
        return path, tape.rewrite(body, replies)
    # A change may name the deployment, or the model that the body gives.
    named = any(change.kind == "model" and change.target == body.get("model", routed) for change in tape.changes)
    before = body.get("model", routed) if named else routed
    edited = dict(tape.rewrite({**body, "model": before}, replies))
    if (model := edited.pop("model")) == before:
        return path, body | edited
    return protocols.path_to(model, path), body | edited | ({"model": model} if "model" in body else {})


def _times_alike(event: Event, request: httpx2.Request) -> bool:
    """A reply that came after the request's timeout would not have come, and one that timed out might have."""
    limit, seconds = request.extensions.get("timeout", {}).get("read") or float("inf"), event.seconds or 0
    if event.error and event.error.startswith("ReadTimeout"):
        return bool(limit <= seconds * 1.05)
    return bool(limit >= max(later - earlier for earlier, later in pairwise([0, *(event.marks or [seconds])])))


class _Tee(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """Hands each chunk on as it arrives, and keeps a copy."""

    def __init__(self, stream: Any, exchange: _Exchange) -> None:
        self._stream, self._exchange = stream, exchange

    def __iter__(self) -> Iterator[bytes]:
        with self._exchange.watching():
            for chunk in self._stream:
                self._exchange.note(chunk)
                yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with self._exchange.watching():
            async for chunk in self._stream:
                self._exchange.note(chunk)
                yield chunk

    def close(self) -> None:
        self._exchange.finish()
        self._stream.close()

    async def aclose(self) -> None:
        self._exchange.finish()
        await self._stream.aclose()


class _Forwarding:
    """Stands in for the SDK's HTTP client, whose attributes it shares, so proxies, hooks and pools stay its own."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner
        self.ignored: set[str] = set()
        host.offer(self)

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
            exchange = _Exchange(session, request, self.ignored, bool(options.get("stream")))
        with exchange.watching():
            if exchange.is_served:
                wait(exchange.pauses())
            elif session.tape is None:
                return exchange.follow(self._inner.send(exchange.request, **options))
            elif host.can_reach(self, options.values()):
                return exchange.follow(_response(exchange, host.on_host(self.fetch, _parts(exchange), options)))
            else:
                with declared(), host.in_real_time():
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
            exchange = _Exchange(session, request, self.ignored, bool(options.get("stream")))
        with exchange.watching():
            if exchange.is_served:
                await wait_async(exchange.pauses())
            elif session.tape is None:
                return exchange.follow(await self._inner.send(exchange.request, **options))
            elif host.link and host.can_reach(self, options.values()):
                return exchange.follow(
                    _response(exchange, await host.link.call_async(self.relay, _parts(exchange), options))
                )
            else:
                with declared(), host.in_real_time():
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


def _parts(exchange: _Exchange) -> dict[str, Any]:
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


def _response(exchange: _Exchange, fetched: Any) -> httpx2.Response:
    status, headers, content = fetched
    return httpx2.Response(status, headers=headers, content=content, request=exchange.request)
