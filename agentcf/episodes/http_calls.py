"""One HTTP request of a wrapped client: how it is recorded, and in a replay where its response comes from."""

import json
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import Any

import httpx2

from agentcf.episodes import protocols, rpc, wire
from agentcf.episodes.context import inside
from agentcf.episodes.errors import Halt, ReplayError
from agentcf.episodes.fidelity import cleaned
from agentcf.episodes.session import Session
from agentcf.episodes.tape import Tape, is_cut_short
from agentcf.episodes.values import decode, decode_error
from agentcf.errors import AgentCFError
from agentcf.events import Event

UNSTATED_REPLY_TOKENS = 4096


class Exchange:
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
                rpc.on_host(tape.rules.budget.reserve, most)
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
            rpc.on_host(session.tape.rules.budget.settle, self._reserved, used)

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

    def __init__(self, stream: Any, exchange: Exchange) -> None:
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
