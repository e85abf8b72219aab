"""Tool calls as OpenAI's and Anthropic's replies carry them, and their results as the next request must."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from agentcf.episodes.protocols import tool_result
from agentcf.tools.definition import ToolError
from agentcf.tools.results import Json, as_text


class ToolCall(NamedTuple):
    protocol: Literal["openai", "responses", "anthropic"]
    id: str
    name: str
    arguments: Any
    unfinished: str | None = None
    """How its reply stopped, if that leaves the arguments in doubt."""


_STOPS = ("stop_reason", "finish_reason", "status")
_UNFINISHED = (
    *("max_tokens", "model_context_window_exceeded", "refusal", "schema_enforcement_failed"),
    *("length", "content_filter", "error"),
    *("incomplete", "in_progress", "failed", "cancelled"),
)
"""Of Anthropic's Messages, Chat Completions and Responses."""


def calls_in(reply: object) -> list[ToolCall]:
    """The calls in a reply, a message, a single call or a list of them: the SDK's objects, or their JSON."""
    if isinstance(reply, list | tuple):
        return [call for each in reply for call in calls_in(each)]
    part = reply if isinstance(reply, Mapping) else getattr(reply, "__dict__", {})
    stop = next((part[name] for name in _STOPS if part.get(name) in _UNFINISHED), None)
    return [call._replace(unfinished=stop or call.unfinished) for call in _calls(part, type(reply).__name__)]


def _calls(part: Mapping[str, Any], kind: str) -> list[ToolCall]:
    match part:
        case {"type": "tool_use", "id": id, "name": name, "input": arguments}:
            return [ToolCall("anthropic", id, name, arguments)]
        case {"type": "function_call", "call_id": id, "name": name, "arguments": arguments}:
            return [ToolCall("responses", id, name, arguments)]
        case {"id": id, "function": function} if function:
            named = function if isinstance(function, Mapping) else vars(function)
            return [ToolCall("openai", id, named.get("name") or "", named.get("arguments"))]
        case {"object": "chat.completion.chunk"}:
            pass
        case {"choices": [first, *_]}:
            return calls_in(first)
        case {"message": message, "finish_reason": _}:
            return calls_in(message)
        case {"tool_calls": [*parts]} | {"role": _, "content": [*parts]} | {"object": "response", "output": [*parts]}:
            return calls_in(parts)
        case {"role": _} | {"type": str()}:
            return []
    raise ToolError(
        f"`dispatch` takes a whole reply from OpenAI or Anthropic, or its tool calls, not this {kind}. "
        "Await an async request first, and gather a stream into its final reply."
    )


def messages_for(calls: Sequence[ToolCall], results: Sequence[Json]) -> list[Any]:
    """What to append to the conversation. Anthropic wants all of one turn's results in one message."""
    messages: list[Json] = []
    blocks = []
    for call, result in zip(calls, results, strict=True):
        part = tool_result(call.protocol, call.id, as_text(result))
        if call.protocol == "anthropic":
            blocks.append(part | {"is_error": "error" in result})
        else:
            messages.append(part)
    return [*messages, {"role": "user", "content": blocks}] if blocks else messages
