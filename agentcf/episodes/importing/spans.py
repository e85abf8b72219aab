"""The one form to which each trace format is mapped."""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from agentcf.episodes.messages import Message, as_chat, as_tools, first, joined, parsed, prompt_of
from agentcf.errors import DataError
from agentcf.quoting import quote

_CONTENT = {"messages", "input", "contents", "prompt", "prompts", "system", "instructions", "tools", "functions"}


@dataclass
class Span:
    id: str
    parent: str | None
    name: str
    kind: str = "span"
    """`llm`, `tool`, or the format's own word, such as `agent` or `retriever`."""
    start: datetime | None = None
    end: datetime | None = None
    input: Any = None
    output: Any = None
    error: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    """All else that the format says of it."""
    call_id: str | None = None
    """For a tool, the id under which the model asked for it. For a model, the id of its response."""
    model: str | None = None
    prompt: list[Message] = field(default_factory=list)
    reply: Message | None = None
    tools: list[Any] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    tokens: dict[str, int] = field(default_factory=dict)

    def read_request(self, request: Any) -> None:
        """Fill in what is still missing from a request in any provider's form."""
        request = parsed(request)
        self.prompt = self.prompt or prompt_of(request)
        if isinstance(request, dict) and not request.keys().isdisjoint(_CONTENT):
            self.read_settings(request)
            self.read_settings(request.get("config"))

    def read_settings(self, settings: Any) -> None:
        if isinstance(settings := parsed(settings), dict):
            self.tools = self.tools or as_tools(first(settings, "tools", "functions"))
            self.model = self.model or first(settings, "model", "model_name", "model_id")
            skipped = {*_CONTENT, "model", "config", "system_instruction"}
            self.settings = {k: v for k, v in settings.items() if k not in skipped and v is not None} | self.settings

    def read_response(self, response: Any) -> None:
        """Of several choices, the first is the reply and the others go to the details."""
        response = parsed(response)
        messages = as_chat(response, "assistant") if self.reply is None else []
        replies = [each for each in messages if each["role"] == "assistant"]
        if replies and not (isinstance(response, dict) and first(response, "choices", "generations", "candidates")):
            while len(replies) > 1 and len(replies) == len(messages):
                replies[:2] = messages[:2] = [joined(*replies[:2])]
            replies = replies[-1:]
        if messages:
            self.reply = next(iter(replies or messages))
            if others := [each for each in messages if each is not self.reply]:
                self.details["other_output"] = others


@dataclass
class Trace:
    spans: list[Span] = field(default_factory=list)
    name: str | None = None
    start: datetime | None = None
    input: Any = None
    output: Any = None
    error: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    """What is said of the whole trace, such as its metadata."""
    scores: dict[str, list[Any]] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)

    def add_score(self, name: Any, value: Any) -> None:
        if value is not None:
            self.scores.setdefault(str(name or "score"), []).append(value)


def moment(value: Any) -> datetime | None:
    """ISO 8601, in UTC unless it says otherwise, or the time since 1970 in any unit from seconds to nanoseconds."""
    if value in (None, "", 0, "0"):
        return None
    with suppress(TypeError, ValueError, OverflowError, OSError):
        if isinstance(value, str) and not re.fullmatch(r"\s*[\d.]+([eE]\+?\d+)?\s*", value):
            read = datetime.fromisoformat(value.strip().removesuffix(" UTC"))
            return read.astimezone(UTC) if read.tzinfo else read.replace(tzinfo=UTC)
        seconds = value[0] + value[1] / 1e9 if isinstance(value, list) and len(value) == 2 else float(value)
        while 1e11 < seconds < math.inf:
            seconds /= 1000
        return datetime.fromtimestamp(seconds, UTC)
    raise DataError(f"{quote(str(value))} is not a time. Write times in ISO 8601, as in 2026-01-31T09:30:00Z.")


def keyword(value: Any) -> str:
    """A kind or a status, in whatever case it is written."""
    return unicodedata.normalize("NFKC", str(value or "")).strip().removesuffix(".").lower()


def rest(fields: dict[str, Any], read: Iterable[str]) -> dict[str, Any]:
    """The fields that have not been read and hold something."""
    skipped = set(read)
    return {name: each for name, each in fields.items() if name not in skipped and (each or each in (0, False))}
