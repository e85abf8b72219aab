"""HTTP requests and responses as they are stored. No request header is kept, so no key is."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import httpx2

from agentcf.episodes.tape import wait, wait_async
from agentcf.redaction import Clean

_KEPT_HEADERS = ("content-type", "x-should-retry", "x-request-id", "request-id")
_STREAMED_TEXT = {"delta", "content", "text", "arguments", "partial_json", "thinking", "refusal", "reasoning_content"}
Pace = Callable[[int, int], Iterable[float]]
"""The waits before a chunk, from its place and their number. The place after the last is the end."""


def request_body(request: httpx2.Request) -> Any:
    """The JSON body, or else a digest of the bytes."""
    kind = request.headers.get("content-type", "")
    if "json" in kind:
        with suppress(ValueError):
            return json.loads(request.content)
    boundary = kind.partition("boundary=")[2].encode()
    content = request.content.replace(boundary, b"") if boundary else request.content
    return hashlib.sha256(content).hexdigest() if content else None


def edited(request: httpx2.Request, path: str, body: Any) -> httpx2.Request:
    url = request.url if path == request.url.path else request.url.copy_with(path=path)
    headers = [(name, value) for name, value in request.headers.multi_items() if name != "content-length"]
    return httpx2.Request(request.method, url, headers=headers, json=body, extensions=request.extensions)


def decompressed(headers: httpx2.Headers, chunks: list[bytes]) -> bytes:
    """The content of chunks as they came over the wire, as far as it goes if the reader left early."""
    content = bytearray()
    with suppress(httpx2.DecodingError):
        for piece in httpx2.Response(200, headers=headers, stream=_Chunks(chunks)).iter_bytes():
            content += piece
    return bytes(content)


def stored_response(response: httpx2.Response, content: bytes, clean: Clean) -> dict[str, Any]:
    headers = {name: response.headers[name] for name in _KEPT_HEADERS if name in response.headers}
    stored: dict[str, Any] = {"status": response.status_code, "headers": headers}
    if "text/event-stream" in headers.get("content-type", ""):
        return stored | {"events": _cleaned_across_chunks(list(_events(content.decode(errors="replace"))), clean)}
    with suppress(ValueError):
        return stored | {"json": json.loads(content)}
    return stored | {"bytes": content}


def response_from(
    stored: dict[str, Any], request: httpx2.Request, failure: Exception | None = None, pace: Pace | None = None
) -> httpx2.Response:
    if "events" in stored:
        chunks = [_event_bytes(event) for event in stored["events"]]
    else:
        chunks = [json.dumps(stored["json"]).encode() if "json" in stored else stored["bytes"]]
    # A recorded rate limit is retried as it was then, but there is nothing to wait for.
    headers = stored["headers"] | ({"retry-after-ms": "1"} if stored["status"] >= 400 else {})
    return httpx2.Response(stored["status"], headers=headers, stream=_Chunks(chunks, failure, pace), request=request)


class _Chunks(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, chunks: list[bytes], failure: Exception | None = None, pace: Pace | None = None) -> None:
        self._chunks, self._count, self._failure = enumerate([*chunks, None]), len(chunks), failure
        self._pace = pace or (lambda place, count: ())

    def __iter__(self) -> Iterator[bytes]:
        for place, chunk in self._chunks:
            wait(self._pace(place, self._count))
            yield from self._next(chunk)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for place, chunk in self._chunks:
            await wait_async(self._pace(place, self._count))
            for each in self._next(chunk):
                yield each

    def _next(self, chunk: bytes | None) -> list[bytes]:
        if chunk is None and self._failure:
            raise self._failure
        return [] if chunk is None else [chunk]


def _events(text: str) -> Iterator[dict[str, Any]]:
    # What follows the last blank line is an event that never arrived whole.
    for block in re.sub(r"\r\n?", "\n", text).split("\n\n")[:-1]:
        fields = [(name, value.removeprefix(" ")) for name, _, value in (x.partition(":") for x in block.split("\n"))]
        if lines := [value for name, value in fields if name == "data"]:
            data: Any = "\n".join(lines)
            with suppress(ValueError):
                data = parsed if isinstance(parsed := json.loads(data), dict) else data
            yield {name: value for name, value in fields if name == "event"} | {"data": data}


def _event_bytes(event: dict[str, Any]) -> bytes:
    data = event["data"].replace("\n", "\ndata: ") if isinstance(event["data"], str) else json.dumps(event["data"])
    return ((f"event: {event['event']}\n" if "event" in event else "") + f"data: {data}\n\n").encode()


def _cleaned_across_chunks(events: list[dict[str, Any]], clean: Clean) -> list[dict[str, Any]]:
    """A secret may be split between chunks. Text that holds one is moved, cleaned, into its first chunk."""
    texts: dict[tuple[Any, ...], list[tuple[dict[str, Any], str]]] = defaultdict(list)

    def gather(part: Any, path: tuple[Any, ...]) -> None:
        if isinstance(part, list):
            for each in part:
                gather(each, path)
        elif isinstance(part, dict):
            path = (*path, part.get("index"), part.get("output_index"))
            for name, each in part.items():
                if not isinstance(each, str):
                    gather(each, (*path, name))
                elif name in _STREAMED_TEXT and "delta" in (*path, name):
                    texts[(*path, name)].append((part, name))

    gather(events, ())
    for pieces in texts.values():
        whole = "".join(part[name] for part, name in pieces)
        if (cleaned := clean(whole)) != whole:
            for part, name in pieces:
                part[name], cleaned = cleaned, ""
    return events
