"""The things that a replay can change."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from agentcf.episodes.errors import ReplayError
from agentcf.episodes.matching import fits
from agentcf.episodes.values import encode


@dataclass(frozen=True)
class Change:
    """One intervention. Build it with a class method. `cost` is what a postmortem minimises."""

    kind: Literal["setting", "model", "prompt", "result", "refresh", "action", "request"]
    target: str | None
    value: Any = None
    call: int | None = None
    where: Mapping[str, Any] | None = None
    cost: float = 1.0

    def __post_init__(self) -> None:
        if not (isinstance(self.cost, int | float) and 0 <= self.cost < math.inf):
            raise ReplayError(f"The cost of a change must be a number from 0 up, not {self.cost!r}.")
        if self.call is not None and not (isinstance(self.call, int) and self.call >= 0):
            raise ReplayError(f"`call` counts from 0, and cannot be {self.call!r}.")

    @classmethod
    def setting(cls, name: str, value: Any, *, cost: float = 1.0) -> "Change":
        """Give an argument of the pipeline another value."""
        return cls("setting", name, value, cost=cost)

    @classmethod
    def model(cls, name: str, *, replacing: str | None = None, cost: float = 1.0) -> "Change":
        """Send the requests for one model, or by default all that ask for a reply, to another."""
        return cls("model", replacing, name, cost=cost)

    @classmethod
    def prompt(cls, old: str, new: str, *, cost: float = 1.0) -> "Change":
        """Replace a piece of text wherever it appears in a model's prompt."""
        if not (isinstance(old, str) and isinstance(new, str) and old):
            raise ReplayError("Change.prompt takes the text to replace, which cannot be empty, and its replacement.")
        return cls("prompt", old, new, cost=cost)

    @classmethod
    def result(
        cls, tool: Any, value: Any, *, call: int | None = None, where: Mapping[str, Any] | None = None, cost: float = 1
    ) -> "Change":
        """Have a tool or a choice give `value`, or raise it if it is an error.

        It applies to every call, or those with the arguments in `where`. `call` picks one of them, counting from 0.
        """
        return cls("result", name_of(tool), value, call, where, cost)

    @classmethod
    def refresh(
        cls, tool: Any, *, call: int | None = None, where: Mapping[str, Any] | None = None, cost: float = 1.0
    ) -> "Change":
        """Ignore a tool's recorded results. It must then be simulated, or allowed to run live."""
        return cls("refresh", name_of(tool), None, call, where, cost)

    @classmethod
    def action(
        cls,
        call: int,
        *,
        text: str | None = None,
        tool: Any = None,
        arguments: Mapping[str, Any] | None = None,
        cost: float = 1.0,
    ) -> "Change":
        """Have the model's reply number `call`, counting from 0, say `text` or call `tool`."""
        if text is None and tool is None:
            raise ReplayError("Change.action needs the `text` that the model says, or the `tool` that it calls.")
        tools = [] if tool is None else [{"name": name_of(tool), "arguments": dict(arguments or {})}]
        return cls("action", None, {"text": text or "", "tools": tools}, call, cost=cost)

    def __str__(self) -> str:
        return f"{self._place} = {self._shown}"

    @property
    def _place(self) -> str:
        """What is changed. Two changes to one place exclude each other."""
        where = ", ".join(f"{name}={brief(encode(each))}" for name, each in (self.where or {}).items())
        match self.kind:
            case "setting":
                return str(self.target)
            case "model":
                return f"model {self.target or 'of every request'}"
            case "prompt":
                return f"prompt text {json.dumps(self.target, ensure_ascii=False)}"
            case "request":
                return f"the request's {self.target or 'fields'}"
            case "action":
                return f"reply {self.call}"
        return f"{self.target}({where})" + (f" call {self.call}" if self.call is not None else "")

    @property
    def _shown(self) -> str:
        if isinstance(self.value, Exception):
            return f"raises {self.value!r}"
        return "fetched again" if self.kind == "refresh" else brief(encode(self.value))


def name_of(tool: Any) -> str:
    return str(getattr(tool, "_agentcf_tool", None) or getattr(tool, "__name__", tool))


def brief(stored: Any, width: int = 100) -> str:
    text = json.dumps(stored, ensure_ascii=False, default=str)
    return text if len(text) <= width else text[: width - 3] + "..."


_PROMPT_FIELDS = {"messages", "system", "instructions", "input", "prompt", "tools"}
_STRUCTURE_FIELDS = {
    *("role", "type", "name", "id", "tool_call_id", "tool_use_id", "call_id", "model", "status", "phase", "ttl"),
    *("signature", "thought_signature", "encrypted_content", "encrypted_index"),
    *("url", "image_url", "file_url", "file_id", "file_data", "media_type", "detail", "format"),
}
_SEALED = ("thinking", "redacted_thinking", "reasoning", "compaction", "base64", "input_audio")
"""The types of the blocks that a provider signed or encrypted, or that hold no words."""


def rewritten(request: dict[str, Any], change: Change, everywhere: bool) -> dict[str, Any] | None:
    """A request under a change of model or prompt, or None if the change does not apply to it."""
    if change.kind == "model":
        applies = "model" in request and change.target in (None, request["model"])
        return {**request, "model": change.value} if applies else None
    if change.kind == "request":
        return _swapped(request, change.target, *change.value)
    found = False

    def replace(part: Any) -> Any:
        nonlocal found
        if isinstance(part, str):
            found = found or str(change.target) in part
            return part.replace(str(change.target), change.value)
        if type(part) is dict and str(part.get("type")).partition(".")[0] not in _SEALED:
            fixed = {key for key in _STRUCTURE_FIELDS & part.keys() if isinstance(part[key], str)}
            return {key: each if key in fixed else replace(each) for key, each in part.items()}
        return [replace(each) for each in part] if type(part) is list else part

    edited = request | replace({key: each for key, each in request.items() if everywhere or key in _PROMPT_FIELDS})
    return edited if found else None


def _swapped(request: dict[str, Any], field: str | None, old: Any, new: Any) -> dict[str, Any] | None:
    """With `new` in place of `old`: some of the request's fields, or a stretch of the list in one `field`."""
    if field is None:
        held = {name: request[name] for name in old | new if name in request}
        rest = {name: each for name, each in request.items() if name not in old}
        return rest | new if fits(old, held, True, False) else None
    items = request.get(field)
    for at in range(len(items)) if isinstance(items, list) else ():
        if fits(old, request[field][at : at + len(old)], True, False):
            return request | {field: [*request[field][:at], *new, *request[field][at + len(old) :]]}
    return None
