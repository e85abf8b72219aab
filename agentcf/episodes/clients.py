"""Record an OpenAI or Anthropic client. It is done beneath the SDK, so every method and helper works as before."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import httpx2

from agentcf.episodes import protocols, wire
from agentcf.episodes.context import session_for
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.session import Session
from agentcf.episodes.values import decode, decode_error
from agentcf.errors import AgentCFError
from agentcf.events import Event
from agentcf.redaction import remember_key

C = TypeVar("C")
UNSTATED_REPLY_TOKENS = 4096


def wrap(client: C) -> C:
    """Make an OpenAI or Anthropic client, sync or async, part of the episodes that use it. Returns the same client."""
    http = getattr(client, "_client", None)
    if not isinstance(http, httpx2.Client | httpx2.AsyncClient):
        raise AgentCFError(
            f"wrap() takes an OpenAI or Anthropic client that uses httpx2, not this {type(client).__name__}. "
            "For any other, decorate the function that calls it with @agentcf.tool(llm=True)."
        )
    for name in ("api_key", "auth_token"):
        remember_key(getattr(client, name, None))
    if not isinstance(http, _Tap | _AsyncTap):
        vars(client)["_client"] = _Tap(http) if isinstance(http, httpx2.Client) else _AsyncTap(http)
    return client


class _Exchange:
    """One HTTP request of an episode. In a replay, `event` or `stored` may already answer it."""

    def __init__(self, session: Session, request: httpx2.Request) -> None:
        self.session, self.request = session, request
        self.event: Event | None = None
        self.stored: dict[str, Any] | None = None
        self._reserved, self._done = 0, False
        self._chunks: list[bytes] = []
        self._response: httpx2.Response | None = None
        method, path, tape = request.method, request.url.path, session.tape
        body = sent = wire.request_body(request)
        protocol = protocols.protocol_of(method, path)
        if tape and isinstance(body, dict):
            body = tape.rewrite(body, replies=bool(protocol))
        name = str(body.get("model", path)) if isinstance(body, dict) else path
        query = {"query": dict(request.url.params)} if request.url.query else {}
        self.call = call = session.begin("llm", name, {"method": method, "path": path, **query, "body": body})
        if tape is None or call is None:
            return
        first_try = request.headers.get("x-stainless-retry-count", "0") == "0"
        change = tape.change_for(session, call, replies=bool(protocol) and first_try)
        if protocol and change and change.kind == "action":
            self.stored = protocols.made_up(protocol, body, change.value, call.step)
            return
        if change:
            session.halt(ReplayError(f"`{name}` is a model, not a tool. Give it another reply with Change.action."))
        self.event = tape.recorded(call)
        if self.event:
            return
        tape.permit(session, call, None)
        if effect := protocols.side_effect(method, path, body):
            tape.permit(session, call, effect)
        if protocol == "anthropic":
            body = protocols.without_thinking(body, json.dumps([event.output for event in tape.episode.events]))
        if body != sent:
            self.request = wire.with_body(request, body)
        if tape.rules.budget:
            fields = body if isinstance(body, dict) else {}
            limits = (fields.get(f"max_{kind}tokens") for kind in ("", "completion_", "output_"))
            most = len(self.request.content) + (next(filter(None, limits), None) or UNSTATED_REPLY_TOKENS)
            try:
                tape.rules.budget.reserve(most)
            except AgentCFError as error:
                session.halt(error)
            self._reserved = most

    def served(self) -> httpx2.Response:
        assert self.call
        if self.event is None:
            assert self.stored
            self.session.finish(self.call, self.stored, source="changed")
            return wire.response_from(self.stored, self.request, None)
        stored: Any = self.event.output
        self.session.store(self.call, stored, self.event.error, "recorded")
        try:
            failure = decode_error(stored) if self.event.error else None
            response = decode(stored["partial"] if failure else stored)
            if response is not None or failure is None:
                return wire.response_from(response, self.request, failure)
        except (ReplayError, LookupError, TypeError):
            self.session.halt(ReplayError(f"The reply at step {self.event.step} is damaged. Record the run again."))
        raise failure

    @contextmanager
    def watching(self) -> Iterator[None]:
        try:
            yield
        except GeneratorExit:
            raise
        except BaseException as error:
            self.finish(error)
            raise

    def follow(self, response: httpx2.Response) -> httpx2.Response:
        self._response = response
        if response.is_closed:
            self.finish()
        else:
            self.session.unread.add(self.finish)
            response.stream = _Tee(response.stream, self)
        return response

    def finish(self, error: BaseException | None = None) -> None:
        if self._done or self.call is None:
            return
        self._done = True
        self.session.unread.discard(self.finish)
        stored, used = None, self._reserved
        with self.session.guarded("record a reply"):
            if (response := self._response) is not None:
                stored = wire.stored_response(response, self._content(response), self.session.clean)
            self.session.finish(self.call, stored, error)
            if stored and self._reserved:
                used = 0 if stored["status"] >= 400 else protocols.tokens_used(stored) or used
        if self._reserved and self.session.tape and self.session.tape.rules.budget:
            self.session.tape.rules.budget.settle(self._reserved, used)

    def _content(self, response: httpx2.Response) -> bytes:
        if not self._chunks:
            with suppress(httpx2.ResponseNotRead):
                return response.content
            return b""
        return wire.decompressed(response.headers, self._chunks)


class _Tee(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """Hands each chunk on as it arrives, and keeps a copy."""

    def __init__(self, stream: Any, exchange: _Exchange) -> None:
        self._stream, self._exchange = stream, exchange

    def __iter__(self) -> Iterator[bytes]:
        with self._exchange.watching():
            for chunk in self._stream:
                self._exchange._chunks.append(chunk)
                yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with self._exchange.watching():
            async for chunk in self._stream:
                self._exchange._chunks.append(chunk)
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

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner"), name)

    def build_request(self, *args: Any, **kwargs: Any) -> Any:
        return self._inner.build_request(*args, **kwargs)


class _Tap(_Forwarding, httpx2.Client):
    def send(self, request: httpx2.Request, **options: Any) -> Any:
        if (session := session_for(request.url.path)) is None:
            return self._inner.send(request, **options)
        request.read()
        exchange = _Exchange(session, request)
        if exchange.event and session.tape:
            session.tape.wait(session, exchange.event)
        if not (exchange.event or exchange.stored):
            with exchange.watching():
                return exchange.follow(self._inner.send(exchange.request, **options))
        response = exchange.served()
        if not options.get("stream"):
            response.read()
        return response

    def close(self) -> None:
        self._inner.close()


class _AsyncTap(_Forwarding, httpx2.AsyncClient):
    async def send(self, request: httpx2.Request, **options: Any) -> Any:
        if (session := session_for(request.url.path)) is None:
            return await self._inner.send(request, **options)
        await request.aread()
        exchange = _Exchange(session, request)
        with exchange.watching():
            if exchange.event and session.tape:
                await session.tape.wait_async(session, exchange.event)
            if not (exchange.event or exchange.stored):
                return exchange.follow(await self._inner.send(exchange.request, **options))
        response = exchange.served()
        if not options.get("stream"):
            await response.aread()
        return response

    async def aclose(self) -> None:
        await self._inner.aclose()
