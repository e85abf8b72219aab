"""A model's request as pieces that can be taken out: its sentences, and the fields of any JSON in it."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

_PROMPT_FIELDS = {"messages", "system", "instructions", "input", "prompt", "tools"}
_STRUCTURE_FIELDS = {
    *("role", "type", "name", "id", "tool_call_id", "tool_use_id", "call_id", "model", "status", "phase", "ttl"),
    *("signature", "thought_signature", "encrypted_content", "encrypted_index"),
    *("url", "image_url", "file_url", "file_id", "file_data", "media_type", "detail", "format"),
}
_SEALED = ("thinking", "redacted_thinking", "reasoning", "compaction", "base64", "input_audio")
"""The types of the blocks that a provider signed or encrypted, or that hold no words."""
_ROLES = {
    **dict.fromkeys(("system", "instructions", "developer"), "system"),
    **dict.fromkeys(("tool_result", "function_call_output", "custom_tool_call_output"), "tool"),
    **dict.fromkeys(("tool_calls", "function_call", "tool_use", "custom_tool_call"), "call"),
    "tools": "schema",
}
_BLANK = "…"
"""Providers reject an empty message."""

_MARKER = re.compile(r"[ \t]*(?:(?:[-*+•>]|#{1,6}|\(?\d{1,3}(?:\.\d{1,3})*[.)]|\(?[a-z]\))[ \t]+)*")
# A full stop does not end a sentence after an initial or a title, or before a word in lower case.
_STOP = re.compile(
    r"(?<!\b[^\W\d_])(?<!\b[A-Z][a-z])(?<!\bMrs)[.!?]\\?[\"')\]\u2019\u201d]?(?=[ \t]+[^\sa-z])|[\u3002\uff01\uff1f]"
)
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_OPENING = re.compile(r"""(?<![\[{])[\[{][\s\[{]{0,200}["']""")
_LEAF = re.compile(rf"""(?:{_STRING})\s*:\s*(?=[\[{{])|(?:(?:{_STRING})\s*:\s*)?(?P<value>{_STRING}|[\w.+-]+)""")
"""A key that opens a container, or else a field or an item, in JSON or in a Python dict's repr."""


@dataclass(frozen=True)
class Place:
    """Where in a request a text stands."""

    role: str = ""
    """A speaker, `call` for a tool call, and in a tool's definition `description` or `schema`. It may be empty."""
    tool: str | None = None
    """The tool that is defined."""
    call_id: str | None = None
    """The call that a result answers."""


@dataclass(frozen=True)
class Piece:
    text: str
    start: int
    end: int
    is_field: bool = False
    continues: bool = False
    """Whether it is on one line with the sentence before it, or that one was broken by the line's end."""


def edited(request: dict[str, Any], edit: Callable[[str, Place], str], everywhere: bool) -> dict[str, Any]:
    """The request with each text that a model reads put through `edit`. `everywhere` is for a function's arguments."""

    def walk(part: Any, place: Place, key: Any = None) -> Any:
        if isinstance(part, str):
            return edit(part, Place("description", place.tool) if place.tool and key == "description" else place)
        if type(part) is dict and str(part.get("type")).partition(".")[0] not in _SEALED:
            place = _within(part, place)
            return {
                name: each
                if name in _STRUCTURE_FIELDS and isinstance(each, str)
                else walk(each, Place("call") if _ROLES.get(name) == "call" else place, name)
                for name, each in part.items()
            }
        return type(part)(walk(each, place) for each in part) if type(part) in (list, tuple) else part

    fields = {name: each for name, each in request.items() if everywhere or name in _PROMPT_FIELDS}
    fixed = {name for name in _STRUCTURE_FIELDS & fields.keys() if isinstance(fields[name], str)}
    return request | {name: walk(fields[name], Place(_ROLES.get(name, ""))) for name in fields if name not in fixed}


def pieces_in(request: dict[str, Any], everywhere: bool = False) -> list[tuple[Piece, Place]]:
    found: list[tuple[Piece, Place]] = []

    def note(text: str, place: Place) -> str:
        # A function's argument of one word is an option, and no prompt.
        if place.role not in ("call", "schema") and (place.role or not text.isidentifier()):
            found.extend((each, place) for each in pieces_of(text))
        return text

    edited(request, note, everywhere)
    return found


def without(request: dict[str, Any], goes: Callable[[str, str | None], bool], everywhere: bool) -> dict[str, Any]:
    """`goes` is given each piece's text, and the tool that it describes, if any. JSON stays valid."""

    def cut(text: str, place: Place) -> str:
        if place.role in ("call", "schema"):
            return text
        rest = text
        for piece in reversed(pieces_of(text)):
            if goes(piece.text, place.tool):
                rest = _cut(rest, piece)
        return rest if rest.strip() or not text.strip() else _BLANK

    return edited(request, cut, everywhere)


@lru_cache(4096)
def pieces_of(text: str) -> tuple[Piece, ...]:
    opening = _OPENING.search(text)
    if opening and not text[: opening.start()].strip() and text.rstrip()[-1] in "]}":
        return tuple(_leaves(text, 0, len(text)))
    pieces: list[Piece] = []
    for line in re.finditer(r"[^\r\n]+", text):
        start, end = line.span()
        opening, closing = _OPENING.search(text, start, end), start + max(map(line[0].rfind, "]}")) + 1
        # JSON inside a sentence is an example, and stays a part of it.
        if opening and opening.end() < closing and text[start : opening.start()].strip()[-1:] in ":=>-":
            pieces += _sentences(text, start, opening.start())
            pieces += [*_leaves(text, opening.start(), closing), *_sentences(text, closing, end)]
        else:
            is_wrapped = bool(pieces) and line[0].lstrip()[:1].islower() and pieces[-1].text[-1] not in ".!?:"
            pieces += _sentences(text, start, end, is_wrapped and ":" not in line[0])
    return tuple(pieces)


def _within(part: dict[str, Any], place: Place) -> Place:
    if place.role == "schema":
        name = part.get("name")
        return Place("schema", name) if place.tool is None and isinstance(name, str) else place
    role = _ROLES.get(str(part.get("type"))) or part.get("role")
    if place.role in ("call", "tool") or not isinstance(role, str):
        return place
    call_id = next((str(part[each]) for each in ("tool_call_id", "tool_use_id", "call_id") if each in part), None)
    return Place(_ROLES.get(role, "tool" if role == "function" else role), None, call_id)


def _sentences(text: str, start: int, end: int, continues: bool = False) -> Iterator[Piece]:
    """Without the number or bullet before each."""
    while start < end:
        marker = _MARKER.match(text, start, end)
        start = marker.end() if marker else start
        stop = found.end() if (found := _STOP.search(text, start, end)) else end
        if any(map(str.isalnum, words := text[start:stop].rstrip())):
            yield Piece(words, start, start + len(words), continues=continues)
            continues = True
        start = stop


def _leaves(text: str, start: int, end: int) -> Iterator[Piece]:
    """Each field and item. Of one that holds prose, each sentence."""
    for leaf in _LEAF.finditer(text, start, end):
        if not leaf["value"]:
            continue
        if leaf["value"].count(" ") < 3:
            yield Piece(_unescaped(leaf[0]), *leaf.span(), is_field=True)
            continue
        for line in re.compile(r"(?:[^\\]|\\[^nr])+|\\.").finditer(text, leaf.start("value") + 1, leaf.end() - 1):
            for each in _sentences(text, *line.span()) if line[0] not in ("\\n", "\\r") else ():
                yield Piece(_unescaped(each.text), each.start, each.end, continues=each.continues)


def _unescaped(text: str) -> str:
    def character(escapes: re.Match[str]) -> str:
        with suppress(ValueError):
            return str(json.loads(f'"{escapes[0]}"'))
        return escapes[0][1:]

    return re.sub(r"(?:\\u[0-9a-fA-F]{4})+|\\.", character, text)


def _cut(text: str, piece: Piece) -> str:
    before, after = text[: piece.start], text[piece.end :]
    if piece.is_field:
        if after.lstrip().startswith(","):
            return before + after.lstrip()[1:].lstrip()
        return before.rstrip().removesuffix(",") + after
    after, line = after.lstrip(" \t"), before.rfind("\n") + 1
    if after[:1] not in ("", "\r", "\n"):
        return before + after
    if not _MARKER.fullmatch(before, line):
        return before.rstrip(" \t") + after
    return before[:line] + after.removeprefix("\r")[1:] if after else before[:line].rstrip("\r\n")
