"""The things that a replay can change."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from agentcf.episodes.errors import ReplayError
from agentcf.episodes.values import encode
from agentcf.quoting import cut


@dataclass(frozen=True)
class Change:
    """One intervention. Build it with a class method. `cost` is what a postmortem minimises."""

    kind: Literal["setting", "model", "prompt", "result", "refresh", "action", "request"]
    target: str | None
    value: Any = None
    call: int | None = None
    where: Mapping[str, Any] | None = None
    cost: float = 1.0
    whole: bool = False
    """Whether the text is taken out only where it is a whole line, sentence or field."""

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
        """Send the requests for one model, or by default all that ask for a reply, to another.

        It must be of the same provider. On Azure and Vertex, the request moves to that deployment.
        """
        return cls("model", replacing, name, cost=cost)

    @classmethod
    def prompt(cls, old: str, new: str, *, cost: float = 1.0) -> "Change":
        """Replace a piece of text wherever it appears in a model's prompt.

        Signed or encrypted reasoning is spared.
        """
        if not (isinstance(old, str) and isinstance(new, str) and old):
            raise ReplayError("Change.prompt takes the text to replace, which cannot be empty, and its replacement.")
        return cls("prompt", old, new, cost=cost)

    @classmethod
    def remove(cls, text: str, *, tool: Any = None, cost: float = 1.0) -> "Change":
        """Take a line, a sentence or a field of JSON out of the prompts and tool results that a model is shown.

        It stays where it is only a part of a longer one. With `tool`, it is taken out of that tool's description.
        """
        if not (isinstance(text, str) and text.strip()):
            raise ReplayError("Change.remove takes the line, sentence or field to take out, which cannot be empty.")
        where = None if tool is None else {"tool": name_of(tool)}
        return cls("prompt", text.strip(), "", where=where, cost=cost, whole=True)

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
        return f"{self._place} {'' if self.whole else '= '}{self._shown}"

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
                place = f"{self.where['tool']}'s description" if self.where else "prompt text"
                return f"{place} {json.dumps(self.target, ensure_ascii=False)}"
            case "request":
                return f"the request's {self.target or 'fields'}"
            case "action":
                return f"reply {self.call}"
        return f"{self.target}({where})" + (f" call {self.call}" if self.call is not None else "")

    @property
    def _shown(self) -> str:
        if isinstance(self.value, Exception):
            return f"raises {self.value!r}"
        if self.whole:
            return "removed"
        return "fetched again" if self.kind == "refresh" else brief(encode(self.value))


def name_of(tool: Any) -> str:
    return str(getattr(tool, "_agentcf_tool", None) or getattr(tool, "__name__", tool))


def brief(stored: Any, width: int = 100) -> str:
    return cut(json.dumps(stored, ensure_ascii=False, default=str), width)
