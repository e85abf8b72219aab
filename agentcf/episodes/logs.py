"""Message logs as episodes. Those of OpenAI and Anthropic stay as they are, and others become Chat Completions."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from pydantic import BaseModel

from agentcf.episodes.episode import Episode, Opening
from agentcf.episodes.messages import INSTRUCTIONS, ROLES, as_chat, as_tools, first, number_in, prompt_of
from agentcf.episodes.protocols import text_of, tool_calls
from agentcf.episodes.transcripts import field_of
from agentcf.episodes.values import DEEPEST, encode, masked
from agentcf.errors import DataError
from agentcf.events import Event, digest
from agentcf.redaction import Clean

_MESSAGE_FIELDS = ("messages", "traj", "trajectory", "conversation", "conversations", "contents", "input")
_REPLY_FIELDS = ("response", "output", "outputs", "completion", "choices", "candidates")
_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_FOREIGN_FIELDS = {"parts", "toolCalls", "additional_kwargs", "invalid_tool_calls"}
_FOREIGN_PARTS = (None, "tool-call", "tool-result", "tool_call", "tool_call_response", "function_call")
_UNREAD_CALLS = ("_call", "_tool_use")
_SETTINGS = {
    *("model", "system", "instructions", "tools", "tool_choice", "parallel_tool_calls", "response_format", "thinking"),
    *("temperature", "top_p", "max_tokens", "max_completion_tokens", "max_output_tokens", "reasoning_effort"),
    *("top_k", "stop", "stop_sequences", "frequency_penalty", "presence_penalty", "logit_bias", "verbosity"),
    *("output_config", "output_format", "previous_response_id", "truncation", "include", "max_tool_calls"),
    *("service_tier", "context_management", "betas", "functions", "function_call", "mcp_servers"),
}
_SHAPE = 'A log is a list of messages, each with a `role`, or objects that hold such a list as "messages".'


def is_reply(message: dict[str, Any]) -> bool:
    return message.get("role") == "assistant" or message.get("type") in ("function_call", "reasoning")


def tool_results(messages: list[Any]) -> Iterator[tuple[int, dict[str, Any], dict[str, Any], str]]:
    """For each result: its message's place, the call that it answers, and the object and field that hold it."""
    asked: list[dict[str, Any]] = []
    for place, message in enumerate(messages):
        asked += tool_calls(message) if is_reply(message) else []
        for holder in (message, *(message["content"] if isinstance(message.get("content"), list) else ())):
            if isinstance(holder, dict) and _is_result(holder):
                answers = holder.get("tool_call_id", holder.get("tool_use_id", holder.get("call_id")))
                # Some logs reuse ids, so the latest unanswered call with that id is the one meant.
                matches = [each for each in asked if each["id"] == answers][::-1] if answers else asked
                call = matches[0] if matches else {"name": str(holder.get("name", "unknown")), "arguments": {}}
                asked = [each for each in asked if each is not call]
                yield place, call, holder, "output" if "output" in holder else "content"


def arguments_of(call: dict[str, Any]) -> dict[str, Any]:
    return call["arguments"] if isinstance(call["arguments"], dict) else {"input": call["arguments"]}


def _is_result(part: dict[str, Any]) -> bool:
    return part.get("role") in ("tool", "function") or part.get("type") in ("tool_result", "function_call_output")


def is_message(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    typed = isinstance(part.get("type"), str) and not any(isinstance(part.get(each), list) for each in _MESSAGE_FIELDS)
    if typed and (part["type"].endswith(("_call", "_output", "reasoning")) or "kwargs" in part):
        return True
    is_langchains = typed and part["type"] in ROLES and ("content" in part or "data" in part)
    return isinstance(part.get("role"), str) or is_langchains or {"from", "value"} <= part.keys()


def is_conversation(record: Any) -> bool:
    if isinstance(record, list):
        return bool(record) and is_message(record[0])
    if not isinstance(record, dict):
        return False
    is_prompt = isinstance(record.get("input"), str) and not record.keys().isdisjoint(("model", "response"))
    inner = (record.get(each) for each in (*_MESSAGE_FIELDS, "request", "body"))
    return is_prompt or any(map(is_conversation, inner))


def plain(part: Any, place: str, depth: int = 0) -> Any:
    """The log with the SDKs' objects as dictionaries."""
    if depth >= DEEPEST - 2:
        raise DataError(f"{place} is nested more than {depth} deep, which no message log is.")
    if isinstance(part, BaseModel):
        part = part.model_dump(mode="json", exclude_unset=True)
    if isinstance(part, dict):
        return {name: plain(each, place, depth + 1) for name, each in part.items()}
    return [plain(each, place, depth + 1) for each in part] if isinstance(part, list) else part


def _conversation(record: Any, place: str) -> tuple[list[Any], dict[str, Any], set[str]]:
    """The messages, everything else in the record, and which of that belongs to the request."""
    fields = {"messages": record} if isinstance(record, list) else dict(record) if isinstance(record, dict) else {}
    settings = _SETTINGS | {name for name in ("reasoning", "text") if isinstance(fields.get(name), dict)}
    requested: set[str] = set()
    for wrapper in ("request", "body"):
        if isinstance(inner := fields.get(wrapper), dict) and all(fields.get(x, inner[x]) == inner[x] for x in inner):
            requested = set(inner)
            fields |= fields.pop(wrapper)
    is_listed = any(isinstance(fields.get(each), list) for each in _MESSAGE_FIELDS)
    if isinstance(fields.get("input"), str) and not is_listed and not fields.keys().isdisjoint(("model", "response")):
        fields["input"] = [{"role": "user", "content": fields["input"]}]
    field = next((each for each in _MESSAGE_FIELDS if isinstance(fields.get(each), list)), None)
    if field is None or not fields[field]:
        raise DataError(f"{place} has no messages. {_SHAPE}")
    messages = list(fields.pop(field))
    messages += _reply(fields, messages)
    for number, message in enumerate(messages, 1):
        if not is_message(message):
            raise DataError(f"{place}, message {number} has no `role`. {_SHAPE}")
        if message.get("role", "user") not in ROLES:
            raise DataError(f"{place}, message {number}: the role {message['role']!r} is none of {', '.join(_ROLES)}.")
        try:
            as_chat(message)
        except (TypeError, AttributeError, LookupError):
            raise DataError(f"{place}, message {number}: its tool calls are in neither provider's form.") from None
    if not all(map(_is_native, messages)):
        apart = {name: fields.pop(name) for name in INSTRUCTIONS if name in fields}
        messages = prompt_of(apart | {"messages": messages})
        fields |= {"tools": as_tools(fields["tools"])} if fields.get("tools") else {}
    return messages, fields, settings | requested | {field}


def _reply(fields: dict[str, Any], messages: list[Any]) -> list[Any]:
    """What the model answered, if the record has that beside the messages."""
    name = next((each for each in _REPLY_FIELDS if fields.get(each)), "")
    match given := {name: fields[name]} if name in ("choices", "candidates") else fields.get(name):
        case {"choices": [{"message": reply}, *_]}:
            replies = [reply]
        case {"role": "assistant", "content": content, "type": "message"}:
            replies = [{"role": "assistant", "content": content}]
        case {"output": list(items)} | list(items) if all(map(is_message, items)):
            replies = items
        case {"messages": list(items)}:
            replies = items
        case _:
            replies = [given] if is_message(given) else as_chat(given, "assistant")[:1]
    if replies[: len(messages)] == messages:
        return replies[len(messages) :]
    # A log that already ends with the answer may repeat it as the run's result.
    has_ended = replies and any(each["role"] == "assistant" for each in as_chat(messages[-1])[-1:])
    is_whole = isinstance(given, dict) and not given.keys().isdisjoint(("choices", "output", "role"))
    return [] if has_ended and not is_whole else replies


def _is_native(message: dict[str, Any]) -> bool:
    """Whether it is in a form that OpenAI or Anthropic takes."""
    if "role" not in message:
        return str(message.get("type")).endswith(("_call", "_output", "reasoning"))
    parts = message["content"] if isinstance(message.get("content"), list) else ()
    calls = message.get("tool_calls") or []
    return (
        message["role"] in _ROLES
        and _FOREIGN_FIELDS.isdisjoint(message)
        and not any(isinstance(each, dict) and each.get("type") in _FOREIGN_PARTS for each in parts)
        and isinstance(calls, list)
        and all(isinstance(call := first(each, "function", "custom"), dict) and "name" in call for each in calls)
    )


def _unread(messages: list[Any]) -> list[str]:
    parts = [x for each in messages for x in (each, *(each["content"] if type(each.get("content")) is list else ()))]
    kinds = {str(each.get("type")) for each in parts if isinstance(each, dict)} - {"function_call"}
    return [
        f"Items of type `{x}` are kept, but not read as tool calls." for x in sorted(kinds) if x.endswith(_UNREAD_CALLS)
    ]


def _format(messages: list[Any], fields: dict[str, Any], settings: set[str]) -> Any:
    reply = fields["response"] if isinstance(fields.get("response"), dict) else {}
    marks = {"instructions", "max_output_tokens", "previous_response_id"}
    is_responses = "output" in reply or not marks.isdisjoint(fields) or ("input" in settings and "model" in fields)
    if is_responses or any("role" not in each for each in messages):
        return "responses"
    blocks = [block for each in messages if isinstance(each.get("content"), list) for block in each["content"]]
    claude = any(isinstance(each, dict) and each.get("type") in ("tool_use", "thinking") for each in blocks)
    return (
        "anthropic"
        if claude or reply.get("type") == "message" or {"system", "stop_sequences"} & fields.keys()
        else "openai"
    )


def episode_of(record: Any, name: str, number: int, place: str, score: str | None, clean: Clean) -> Episode:
    messages, fields, settings = _conversation(record, place)
    first_id = digest([name, number, encode(record, clean)])
    run = digest([first_id, score]) if score else first_id
    events: list[Event] = []
    steps = count()

    def add(kind: str, label: str, given: Any, output: Any, is_step: bool = True) -> None:
        label, given = label.encode(errors="replace").decode(), encode(given, clean)
        call = {"step": next(steps), "key": digest([kind, label, given])} if is_step else {}
        stored: dict[str, Any] = {"input": given, "output": encode(output, clean), **call}
        events.append(Event(version=2, run=run, seq=len(events), kind=kind, name=label, **stored))

    notes: dict[str, Any] = {"left_out": encode(unread, clean)} if (unread := _unread(messages)) else {}
    notes |= {"copy_of": first_id} if score else {}
    opening = Opening(imported=_format(messages, fields, settings))
    for field, value in fields.items():
        label = str(field).encode(errors="replace").decode()
        (opening.config if field in settings else opening.inputs)[label] = encode(masked(label, value, clean), clean)
    events.append(
        Event(
            version=2,
            run=run,
            seq=0,
            kind="start",
            name=name,
            input=opening.model_dump(exclude_none=True, exclude={"losses"}) | notes,
        )
    )
    results: dict[int, list[Any]] = {}
    for index, call, holder, field in tool_results(messages):
        results.setdefault(index, []).append((call["name"], arguments_of(call), holder.get(field)))
    for index, message in enumerate(messages):
        for result in results.get(index, ()):
            add("tool", *result)
        only_results = _is_result(message) or (index in results and len(results[index]) == len(message["content"]))
        kind = "llm" if is_reply(message) else "results" if only_results else "message"
        add(kind, str(message.get("role", message.get("type"))), None, message, is_step=kind != "results")
    said = (text_of(each.get("content")) for each in reversed(messages) if is_reply(each))
    value = number_in(field_of(fields, score) if score else first(fields, "reward", "score"))
    closing = {} if value is None else {"score": value}
    add("end", name, closing, next(filter(None, said), None), is_step=False)
    return Episode(tuple(events))
