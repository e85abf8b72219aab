"""A model's context as pieces that can be taken out: sentences, the fields of tool results, and tools' descriptions."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from agentcf.episodes.messages import Message, as_text, parsed

# A full stop ends a sentence only after a word, so that "1." and "Dr." stay with what follows.
_BREAK = re.compile(r"\s*\n\s*|(?<=[^\W_]{3}[.!?])[ \t]+(?![a-z])|(?<=[\u3002\uff01\uff1f])")
_BLANK = "…"
"""Providers reject an empty message."""


@dataclass(frozen=True)
class Piece:
    kind: Literal["prompt", "tool_result", "tool_description"]
    text: str
    source: str
    """Who said it, or the tool's name."""
    place: tuple[int, int | None]
    """The number of the message and of its part, or of the tool."""
    span: tuple[int, int] | str
    """Its characters, or the name of a field."""


def pieces_of(messages: list[Message], tools: list[Any]) -> list[Piece]:
    pieces = [
        Piece("tool_description", text, tool["function"]["name"], (at, None), (0, len(text)))
        for at, tool in enumerate(tools)
        if isinstance(text := tool["function"].get("description"), str) and text
    ]
    names: dict[Any, str] = {}
    for at, message in enumerate(messages):
        names |= {call["id"]: call["function"]["name"] for call in message.get("tool_calls", ())}
        content, is_result = message.get("content"), message["role"] == "tool"
        kind: Any = "tool_result" if is_result else "prompt"
        source = names.get(message.get("tool_call_id"), "a tool") if is_result else message["role"]
        if is_result and isinstance(fields := parsed(content), dict):
            pieces += [Piece(kind, as_text({k: v})[1:-1], source, (at, None), k) for k, v in fields.items()]
            continue
        texts = {i: x.get("text") for i, x in enumerate(content)} if isinstance(content, list) else {None: content}
        for part, text in texts.items():
            if isinstance(text, str):
                breaks = [] if is_result and isinstance(parsed(text), list) else list(_BREAK.finditer(text))
                spans = zip([0, *(x.end() for x in breaks)], [*(x.start() for x in breaks), len(text)], strict=True)
                pieces += [Piece(kind, text[a:b], source, (at, part), (a, b)) for a, b in spans if text[a:b].strip()]
    return pieces


def without(messages: list[Message], tools: list[Any], removed: Iterable[Piece]) -> tuple[list[Message], list[Any]]:
    """Only the given places change, even where the same words appear elsewhere."""
    messages, tools = list(messages), list(tools)
    for piece in sorted(removed, key=lambda each: -each.span[0] if isinstance(each.span, tuple) else 0):
        at, part = piece.place
        if piece.kind == "tool_description":
            tools[at] = tools[at] | {"function": tools[at]["function"] | {"description": _BLANK}}
        elif part is None:
            messages[at] = messages[at] | {"content": _cut(messages[at]["content"], piece.span)}
        else:
            parts = list(messages[at]["content"])
            parts[part] = parts[part] | {"text": _cut(parts[part]["text"], piece.span)}
            messages[at] = messages[at] | {"content": parts}
    return messages, tools


def _cut(text: str, span: tuple[int, int] | str) -> str:
    if isinstance(span, str):
        return as_text({name: each for name, each in parsed(text).items() if name != span})
    rest = text[: span[0]] + text[span[1] :].removeprefix("\n" if text[: span[0]][-1:] in ("", "\n") else " ")
    return rest if rest.strip() else _BLANK
