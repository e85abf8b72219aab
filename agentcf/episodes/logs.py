"""OpenAI and Anthropic message logs as episodes."""

import json
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from agentcf.episodes.episode import Episode, Opening, load_episode
from agentcf.episodes.protocols import text_of, tool_calls
from agentcf.episodes.values import DEEPEST, encode, masked
from agentcf.errors import DataError
from agentcf.events import Event, digest
from agentcf.redaction import Clean, Redactor

LARGEST_LOG = 500_000_000
_MESSAGE_FIELDS = ("messages", "traj", "trajectory", "conversation", "input")
_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_SETTINGS = {
    *("model", "system", "instructions", "tools", "tool_choice", "parallel_tool_calls", "response_format", "thinking"),
    *("temperature", "top_p", "max_tokens", "max_completion_tokens", "max_output_tokens", "reasoning_effort"),
    *("top_k", "stop", "stop_sequences", "frequency_penalty", "presence_penalty", "logit_bias", "verbosity"),
    *("output_config", "output_format", "previous_response_id", "truncation", "include", "max_tool_calls"),
    *("service_tier", "context_management", "betas", "functions", "function_call", "mcp_servers"),
}
_SHAPE = 'A log is a list of messages, each with a `role`, or objects that hold such a list as "messages".'


def import_episodes(
    source: str | os.PathLike[str] | list[Any] | dict[str, Any],
    *,
    folder: str | os.PathLike[str] | None = None,
    redact: Clean | None = None,
) -> list[Episode]:
    """An episode for each conversation in a JSON or JSON Lines file, or a list. Given a `folder`, it saves them."""
    place, name = ("The log", "log") if isinstance(source, list | dict) else (str(source), Path(source).stem)
    logged = (
        _plain(source, place)
        if isinstance(source, list | dict)
        else _plain(_read(Path(os.path.expanduser(source))), place)
    )
    records = logged if isinstance(logged, list) and not (logged and _is_message(logged[0])) else [logged]
    if not records:
        raise DataError(f"{place} holds no conversation. {_SHAPE}")
    clean = Redactor(redact)
    episodes = [
        _episode(record, name if name.isprintable() else "log", number, f"{place}, conversation {number}", clean)
        for number, record in enumerate(records, 1)
    ]
    if folder is None:
        return episodes
    paths = [Path(os.path.expanduser(folder)) / f"{episode.id}.jsonl" for episode in episodes]
    # Ids follow from the content, so importing a log again adds nothing.
    return [
        load_episode(path) if os.path.exists(path) else each.save(path)
        for each, path in zip(episodes, paths, strict=True)
    ]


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


def _is_message(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    typed = isinstance(part.get("type"), str) and not any(isinstance(part.get(each), list) for each in _MESSAGE_FIELDS)
    return isinstance(part.get("role"), str) or (typed and part["type"].endswith(("_call", "_output", "reasoning")))


def _read(path: Path) -> Any:
    try:
        if path.stat().st_size > LARGEST_LOG:
            raise DataError(f"{path} is larger than {LARGEST_LOG // 1_000_000} MB. Split it.")
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise DataError(f"{path}, byte {error.start}: not UTF-8 text. Save it as UTF-8.") from None
    values, decoder, place = [], json.JSONDecoder(), 0
    try:
        while (place := json.decoder.WHITESPACE.match(text, place).end()) < len(text):  # type: ignore[attr-defined]
            value, place = decoder.raw_decode(text, place)
            values.append(value)
    except json.JSONDecodeError as error:
        raise DataError(f"{path}, line {error.lineno}, column {error.colno}: not JSON ({error.msg}).") from None
    except (ValueError, RecursionError):
        raise DataError(f"{path} holds a number too long, or values nested too deep, to be a log.") from None
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def _plain(part: Any, place: str, depth: int = 0) -> Any:
    """The log with the SDKs' objects as dictionaries."""
    if depth >= DEEPEST - 2:
        raise DataError(f"{place} is nested more than {depth} deep, which no message log is.")
    if isinstance(part, BaseModel):
        part = part.model_dump(mode="json", exclude_unset=True)
    if isinstance(part, dict):
        return {name: _plain(each, place, depth + 1) for name, each in part.items()}
    return [_plain(each, place, depth + 1) for each in part] if isinstance(part, list) else part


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
    match fields.get("response"):
        case {"choices": [{"message": reply}, *_]}:
            messages.append(reply)
        case {"role": "assistant", "content": content}:
            messages.append({"role": "assistant", "content": content})
        case {"output": list(items)}:
            messages += items
    for number, message in enumerate(messages, 1):
        if not _is_message(message):
            raise DataError(f"{place}, message {number} has no `role`. {_SHAPE}")
        if message.get("role", "user") not in _ROLES:
            raise DataError(f"{place}, message {number}: the role {message['role']!r} is none of {', '.join(_ROLES)}.")
        try:
            tool_calls(message)
        except (TypeError, AttributeError, LookupError):
            raise DataError(f"{place}, message {number}: its tool calls are in neither provider's form.") from None
    return messages, fields, settings | requested | {field}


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


def _episode(record: Any, name: str, number: int, place: str, clean: Clean) -> Episode:
    messages, fields, settings = _conversation(record, place)
    run = digest([name, number, encode(record, clean)])
    events: list[Event] = []
    steps = count()

    def add(kind: str, label: str, given: Any, output: Any, is_step: bool = True) -> None:
        label, given = label.encode(errors="replace").decode(), encode(given, clean)
        call = {"step": next(steps), "key": digest([kind, label, given])} if is_step else {}
        stored: dict[str, Any] = {"input": given, "output": encode(output, clean), **call}
        events.append(Event(version=2, run=run, seq=len(events), kind=kind, name=label, **stored))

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
            input=opening.model_dump(exclude_none=True, exclude={"losses"}),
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
    score = fields.get("reward", fields.get("score"))
    closing = {"score": float(score)} if isinstance(score, int | float) and abs(score) < 1e300 else {}
    add("end", name, closing, next(filter(None, said), None), is_step=False)
    return Episode(tuple(events))
