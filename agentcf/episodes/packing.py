"""Store each message once. A list or a long text in a call's input refers to the spans that an earlier input holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from pydantic_core import to_json

from agentcf.episodes.values import TAG

_JOINED = "joined"
_WORTH = 200
"""The fewest bytes for which a reference is shorter than a copy."""
_PIECES = re.compile(r"[^\n]{0,511}\n|[^\n]{1,512}")
Place = tuple[str | int, ...]


@dataclass(frozen=True)
class _Source:
    seq: int
    place: Place
    value: Any
    pieces: list[int]
    offsets: Any
    """Where each piece begins: for a list its index, and for a text its first character."""


class Packer:
    """Packs the inputs of one episode, in the order of their events."""

    def __init__(self) -> None:
        self._numbers: dict[str | bytes, int] = {}
        self._last_seen: dict[int, tuple[_Source, int]] = {}
        self._previous: dict[tuple[Place, type], _Source] = {}

    def pack(self, seq: int, value: Any) -> tuple[Any, Any]:
        """The input with its repeated parts shared in memory, and its form in the file."""
        added: list[tuple[_Source, list[int]]] = []
        both = self._pack(seq, (), value, added)
        for source, starts in added:
            self._previous[source.place, type(source.value)] = source
            self._last_seen |= {source.pieces[at]: (source, at) for at in starts}
        return both

    def _pack(self, seq: int, place: Place, value: Any, added: list[tuple[_Source, list[int]]]) -> tuple[Any, Any]:
        if type(value) is dict:
            parts = {name: self._pack(seq, (*place, name), each, added) for name, each in value.items()}
            return {name: each[0] for name, each in parts.items()}, {name: each[1] for name, each in parts.items()}
        is_text = type(value) is str and len(value) >= _WORTH
        if not (is_text or (type(value) is list and value)):
            return value, value
        contents = _PIECES.findall(value) if is_text else list(map(to_json, value))
        if sum(map(len, contents)) < _WORTH:
            return value, value
        pieces = [self._numbers.setdefault(each, len(self._numbers)) for each in contents]
        offsets = [0, *accumulate(map(len, contents))] if is_text else range(len(value) + 1)
        shared: list[Any] = []
        written: list[Any] = []
        starts = []
        for at, length, source, start in self._runs(pieces, contents, self._previous.get((place, type(value)))):
            starts.append(at)
            if source:
                span = [source.offsets[start], source.offsets[start + length]]
                shared += [] if is_text else source.value[span[0] : span[1]]
                written.append({"seq": source.seq, "path": list(source.place), "span": span})
            elif is_text:
                written.append(written.pop() + contents[at] if written and type(written[-1]) is str else contents[at])
            else:
                item, packed = self._pack(seq, (*place, at), value[at], added)
                shared.append(item)
                if not (written and type(written[-1]) is list):
                    written.append([])
                written[-1].append(packed)
        whole = value if is_text else shared
        added.append((_Source(seq, place, whole, pieces, offsets), starts))
        return whole, {TAG: _JOINED, "value": written} if len(written) > 1 or type(written[0]) is dict else written[0]

    def _runs(
        self, pieces: list[int], contents: list[Any], previous: _Source | None
    ) -> Iterator[tuple[int, int, _Source | None, int]]:
        """Greedily, the longest span of an earlier input that goes on from each place, or else one new piece."""
        at = 0
        while at < len(pieces):
            best: tuple[int, _Source | None, int] = (1, None, 0)
            candidates = [self._last_seen[pieces[at]]] if pieces[at] in self._last_seen else []
            if candidates and previous and pieces[at] in previous.pieces:
                candidates.append((previous, previous.pieces.index(pieces[at])))
            for source, start in candidates:
                length, most = 1, min(len(pieces) - at, len(source.pieces) - start)
                while length < most and pieces[at + length] == source.pieces[start + length]:
                    length += 1
                if length >= best[0] and sum(map(len, contents[at : at + length])) >= _WORTH:
                    best = length, source, start
            yield at, *best
            at += best[0]


def unpacked(value: Any, earlier: list[Any]) -> Any:
    """`earlier` has the whole inputs of the events before. Raises `LookupError` or `TypeError` if it is damaged."""
    if type(value) is list:
        return [unpacked(each, earlier) for each in value]
    if type(value) is not dict:
        return value
    if value.get(TAG) != _JOINED:
        return {name: unpacked(each, earlier) for name, each in value.items()}
    parts = [_span(each, earlier) if type(each) is dict else unpacked(each, earlier) for each in value["value"]]
    if sum(map(len, parts)) > 50_000_000:  # References to references could double at each line.
        raise LookupError
    return "".join(parts) if type(parts[0]) is str else [item for part in parts for item in part]


def _span(reference: dict[str, Any], earlier: list[Any]) -> Any:
    source = earlier[reference["seq"]]
    for step in reference["path"]:
        source = source[step]
    start, stop = reference["span"][0], reference["span"][1]
    if not 0 <= start < stop <= len(source):
        raise LookupError
    return source[start:stop]
