"""Messages, tool definitions and token counts, from any provider's or framework's form to that of Chat Completions.

A part that is neither text, reasoning, a call nor a result is kept as it came.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

Message = dict[str, Any]

ROLES = {
    **{name: name for name in ("system", "developer", "user", "assistant", "tool")},
    **{"human": "user", "ai": "assistant", "model": "assistant", "gpt": "assistant", "function": "tool"},
}
INSTRUCTIONS = ("system", "instructions", "system_instruction", "systemInstruction")
_ENVELOPES = ("messages", "choices", "generations", "candidates", "message", "contents", "output", "input", "prompts")
_TEXTS = ("text", "input_text", "output_text", "summary_text", "refusal", "user-prompt", "system-prompt")
_THOUGHTS = ("thinking", "reasoning", "redacted_thinking")
_CALLS = ("tool_use", "tool_call", "tool-call", "function_call", "functionCall", "toolUse", "custom_tool_call")
_RESULTS = (
    *("tool_result", "tool_call_response", "tool-result", "tool-return", "function_call_output"),
    *("custom_tool_call_output", "function_response", "functionResponse", "toolResult"),
)
_IDS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "toolUseId", "id")
_SCHEMAS = ("parameters", "input_schema", "inputSchema", "parameters_json_schema")
_READ = ("input_tokens", "prompt_tokens", "input", "prompt", "promptTokens", "inputTokens", "prompt_token_count")
_WRITTEN = (
    *("output_tokens", "completion_tokens", "output", "completion"),
    *("completionTokens", "outputTokens", "candidates_token_count"),
)


def first(fields: Mapping[str, Any], *names: str) -> Any:
    """The first of these fields that is not null."""
    for name in names:
        if (value := fields.get(name)) is not None:
            return value
    return None


def parsed(value: Any) -> Any:
    """Formats often hold an object or a list as JSON text."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def number_in(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        read = float({"true": 1, "false": 0}.get(value.strip().lower(), value) if isinstance(value, str) else value)
        return read if abs(read) < 1e300 else None
    return None


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def as_chat(value: Any, role: str = "user") -> list[Message]:
    """The messages in a request, a response, a message or a list of them. What names no speaker has `role`."""
    messages: list[Message] = []
    goes_on = False
    for each, is_item in _found(value, role):
        for message in _converted(each, role):
            # The Responses API gives one reply as several items.
            if (is_item or goes_on) and messages and messages[-1]["role"] == message["role"] == "assistant":
                message = joined(messages.pop(), message)
            messages.append(message)
        goes_on = is_item
    return messages


def prompt_of(request: Any) -> list[Message]:
    """With the instructions that some providers keep apart from the messages."""
    if not isinstance(request, dict):
        return as_chat(request)
    system = first(request, *INSTRUCTIONS)
    if system is None and isinstance(request.get("config"), dict):
        system = request["config"].get("system_instruction")
    opening = [each | {"role": "system"} for each in as_chat(system or None)]
    return opening + as_chat(request.get("prompt", request) if request.keys().isdisjoint(_ENVELOPES) else request)


def joined(one: Message, other: Message) -> Message:
    """Two parts of one reply."""
    whole = {**one, "content": _content([*_parts(one["content"]), *_parts(other["content"])])}
    if thoughts := [each["reasoning_content"] for each in (one, other) if "reasoning_content" in each]:
        whole["reasoning_content"] = "\n\n".join(thoughts)
    if calls := [*one.get("tool_calls", ()), *other.get("tool_calls", ())]:
        whole["tool_calls"] = calls
    return whole


def words_of(message: Message) -> str:
    """A message's content, with any part that is not text as JSON."""
    return "\n".join(each["text"] if _is_text(each) else as_text(each) for each in _parts(message.get("content")))


def result_of(value: Any) -> Any:
    """A tool's result as text, if it is nothing but blocks of text."""
    blocks = isinstance(value, list) and value and all(isinstance(each, dict) for each in value)
    if blocks and all(isinstance(x.get("text"), str) and x.keys() <= {"type", "text", "cache_control"} for x in value):
        return "\n".join(each["text"] for each in value)
    return value


def as_tools(definitions: Any) -> list[dict[str, Any]]:
    """A tool that the provider runs itself is kept as it came."""
    tools: list[dict[str, Any]] = []
    listed = parsed(definitions)
    for each in map(parsed, listed if isinstance(listed, list) else [listed] * bool(listed)):
        if not isinstance(each, dict):
            each = {"name": str(each)}
        inner = first(each, "function", "toolSpec") or each
        if declared := first(each, "function_declarations", "functionDeclarations"):
            tools += as_tools(declared)
        elif isinstance(inner, dict) and "name" in inner and each.get("type") in (None, "function", "custom", "tool"):
            function = {"name": inner["name"], "description": inner.get("description")}
            function |= {"parameters": parsed(first(inner, *_SCHEMAS)), "strict": inner.get("strict")}
            tools.append({"type": "function", "function": {k: v for k, v in function.items() if v is not None}})
        else:
            tools.append({name: value for name, value in each.items() if name != "function"})
    return [each for at, each in enumerate(tools) if each not in tools[:at]]


def tokens_in(usage: Any) -> dict[str, int]:
    """`input` and `output`, where they are given. The input includes what was cached."""
    if not isinstance(usage, dict):
        return {}
    given = {"input": number_in(first(usage, *_READ)), "output": number_in(first(usage, *_WRITTEN))}
    counts = {side: int(count) for side, count in given.items() if count is not None}
    if "input" in counts and "input_tokens" in usage:  # Anthropic counts the cache apart.
        counts["input"] += sum(int(number_in(usage.get(f"cache_{x}_input_tokens")) or 0) for x in ("creation", "read"))
    return counts


def _found(value: Any, role: str) -> Iterator[tuple[dict[str, Any], bool]]:
    """Each message, and whether it is only an item of one."""
    if isinstance(value, list):
        if len(value) == 2 and isinstance(value[0], str) and value[0] in ROLES:
            yield {"role": value[0], "content": value[1]}, False
        elif value and all(isinstance(each, dict) and _is_bare_text(each) for each in value):
            yield {"content": value}, False
        else:
            for each in value:
                yield from _found(each, role)
    elif not isinstance(value, dict):
        yield from [({"content": as_text(value)}, False)] * (value is not None)
    elif "lc" in value and isinstance(value.get("kwargs"), dict):
        speaker = str(value["id"][-1]).removesuffix("Chunk").removesuffix("Message").lower()
        yield from _found({**value["kwargs"], "type": speaker}, role)
    elif value.get("role"):
        yield value, False
    elif str(kind := value.get("type")) in ROLES and kind != "function":
        yield {**(value["data"] if isinstance(value.get("data"), dict) else value), "role": kind}, False
    elif "from" in value and "value" in value:
        yield {"role": value["from"], "content": value["value"]}, False
    elif kind in (*_CALLS, *_RESULTS, *_THOUGHTS) or str(kind).endswith(("_call", "_output")):
        yield {"role": "user" if str(kind).endswith("_output") else "assistant", "content": [value]}, True
    elif (inner := first(value, *_ENVELOPES)) is not None:
        yield from _found(inner, role)
    elif isinstance(value.get("content"), dict) and "parts" in value["content"]:
        yield value["content"], False
    elif not value.keys().isdisjoint(("content", "parts", "tool_calls")):
        yield value, False
    elif value:
        yield {"content": value["text"] if isinstance(value.get("text"), str) else as_text(value)}, False


def _is_bare_text(part: dict[str, Any]) -> bool:
    return part.get("type") in _TEXTS and "role" not in part


def _converted(message: dict[str, Any], role: str) -> Iterator[Message]:
    named = str(message.get("role") or role)
    role = ROLES.get(named.lower(), named)
    content = message.get("parts") or message.get("content")
    kept, calls, answered = [], [], False
    thoughts = [x] if isinstance(x := first(message, "reasoning_content", "reasoning"), str) and x else []
    for part in _parts(content):
        kind, fields = _kind(part)
        if kind in _RESULTS:
            answered = True
            yield _result(fields, first(fields, "response", "result", "output", "content"), message)
        elif kind in _CALLS:
            calls.append(_call(fields))
        elif kind in _THOUGHTS or fields.get("thought") is True:
            thought = first(fields, "thinking", "text", "reasoning") or fields.get("content") or fields.get("summary")
            thoughts += [words_of(each) for each in as_chat(thought or None)]
        elif kind in _TEXTS:
            text = first(fields, "text", "content", "refusal")
            kept += [{"type": "text", "text": as_text(text)}] * (text is not None)
        else:
            kept.append(part)
    if role == "tool":
        if not answered:
            yield _result(message, _content(kept) if all(map(_is_text, kept)) and kept else content, message)
        return
    extra = message.get("additional_kwargs") or {}
    listed = parsed(first(message, "tool_calls", "toolCalls") or extra.get("tool_calls")) or []
    listed = [*listed, *(message.get("invalid_tool_calls") or ())]
    if single := message.get("function_call") or extra.get("function_call"):
        listed.append(single)
    # LangChain gives Claude's calls both as blocks and in a list.
    stated = [_call(each) for each in listed]
    calls = [each for each in calls if all(each["id"] != other["id"] for other in stated)] + stated
    if isinstance(message.get("refusal"), str):
        kept += _parts(message["refusal"])
    if kept or calls or thoughts or not answered:
        whole: Message = {"role": role, "content": _content(kept)}
        whole |= {"name": message["name"]} if isinstance(message.get("name"), str) else {}
        whole |= {"reasoning_content": "\n\n".join(thoughts)} if thoughts else {}
        yield whole | ({"tool_calls": calls} if calls else {})


def _parts(content: Any) -> list[dict[str, Any]]:
    listed = content if isinstance(content, list) else [] if content in (None, "") else [content]
    return [each if isinstance(each, dict) else {"type": "text", "text": as_text(each)} for each in listed]


def _kind(part: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    if kind := first(part, "type", "part_kind"):
        return kind, part
    for name in (*_CALLS, *_RESULTS):
        if isinstance(part.get(name), dict):
            return name, part[name]
    return "text" if isinstance(part.get("text"), str) else None, part


def _is_text(part: dict[str, Any]) -> bool:
    return part.get("type") == "text" and isinstance(part.get("text"), str)


def _content(parts: list[dict[str, Any]]) -> Any:
    return "\n".join(each["text"] for each in parts) or None if all(map(_is_text, parts)) else parts


def _call(call: dict[str, Any]) -> dict[str, Any]:
    inner = first(call, "function", "custom") or call
    arguments = first(inner, "arguments", "args", "input")
    function = {
        "name": str(first(inner, "name", "toolName", "tool_name") or "unknown"),
        "arguments": as_text(arguments or {}),
    }
    return {"id": first(call, *_IDS), "type": "function", "function": function}


def _result(fields: dict[str, Any], value: Any, message: dict[str, Any]) -> Message:
    content = as_text(result_of(value)) if value is not None else ""
    result = {"role": "tool", "tool_call_id": first(fields, *_IDS) or message.get("tool_call_id"), "content": content}
    if name := first(fields, "name", "toolName", "tool_name"):
        result["name"] = name
    return result | ({"is_error": True} if fields.get("is_error") or fields.get("status") == "error" else {})
