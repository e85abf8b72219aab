"""Which of a trace's spans are its model and tool calls, each counted once."""

from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import Any

from agentcf.episodes.importing.spans import Span, Trace
from agentcf.episodes.messages import Message, as_chat, joined, parsed


def calls_of(trace: Trace) -> list[Span]:
    """In the order of starting. It sorts the spans, and adds any tool call that only the prompts show."""
    spans = trace.spans
    for span in spans:
        span.parent, span.model = (None if each is None else str(each) for each in (span.parent, span.model))
    by_id = {span.id: span for span in spans}
    if all(span.start for span in spans):
        # A clock that counts milliseconds can give a tool the same start as its parent, or as the next model call.
        spans.sort(key=lambda x: (x.start, x.kind == "llm" and x.end != x.start, len(list(ancestors(x, by_id)))))
    for outer, inner in list(_doubles(spans, by_id)):
        outer.kind = "wrapper"
        for name in ("prompt", "reply", "tools", "tokens", "model", "call_id", "input", "output"):
            if getattr(inner, name) in (None, [], {}) and not (inner.error and name in ("reply", "tokens")):
                setattr(inner, name, getattr(outer, name))
    for span in spans:
        span.prompt = _mended(span.prompt)
    _match(trace)
    return [span for span in spans if span.kind in ("llm", "tool")]


def ancestors(span: Span, by_id: dict[str, Span]) -> Iterator[Span]:
    seen = {span.id}
    while span.parent in by_id and span.parent not in seen:
        seen.add(span.parent)
        span = by_id[span.parent]
        yield span


def _doubles(spans: list[Span], by_id: dict[str, Span]) -> Iterator[tuple[Span, Span]]:
    """A framework and the SDK beneath it may each report one call. The inner report is the call."""
    calls = [span for span in spans if span.kind in ("llm", "tool")]
    for span in calls:
        for outer in (each for each in ancestors(span, by_id) if each.kind in ("llm", "tool")):
            is_one = span.kind == "llm" or (outer.name == span.name and outer.call_id in (None, span.call_id))
            if outer.kind != span.kind or not is_one or (span.kind == "tool" and _differ(outer.input, span.input)):
                break
            yield outer, span
    for one, other in pairwise(span for span in calls if span.kind == "llm"):
        is_within = one.end and other.end and other.end <= one.end and one.start != other.start
        is_related = any(each is one for each in ancestors(other, by_id))
        if one.call_id and one.call_id == other.call_id and is_within and not is_related and one.reply == other.reply:
            yield one, other


def _differ(one: Any, other: Any) -> bool:
    return isinstance(one, dict) and isinstance(other, dict) and one != other


def _mended(prompt: list[Message]) -> list[Message]:
    """Tracers of the Responses API list each item of a reply as a message, and may give a call its item's id."""
    whole: list[Message] = []
    for at, message in enumerate(prompt):
        if whole and whole[-1]["role"] == message["role"] == "assistant":
            if "tool_calls" in message or not whole[-1]["content"]:
                message = joined(whole.pop(), message)
        elif message["role"] == "tool" and whole and (calls := whole[-1].get("tool_calls")):
            ids = [each["tool_call_id"] for each in prompt[at : at + len(calls)] if each["role"] == "tool"]
            if len(ids) == len(calls) and all(ids) and not any(each["id"] in ids for each in calls):
                whole[-1] = whole[-1] | {"tool_calls": [x | {"id": name} for x, name in zip(calls, ids, strict=True)]}
        whole.append(message)
    return whole


def _match(trace: Trace) -> None:
    """Completes each tool call from the reply that asked for it, and from the prompt that holds its result."""
    infers = all(span.kind != "tool" for span in trace.spans)
    asked: list[dict[str, Any]] = []
    waiting: dict[Any, Span] = {}
    ordered: list[Span] = []
    for span in trace.spans:
        if span.kind == "tool":
            _unwrap(span)
            named = [each for each in asked if each["function"]["name"] == span.name]
            same = [x for x in named if x["id"] == span.call_id or parsed(x["function"]["arguments"]) == span.input]
            if call := next(iter(same or named), None):
                asked.remove(call)
                if not isinstance(span.input, dict) and (same or len(named) == 1 or span.input is None):
                    span.input = parsed(call["function"]["arguments"])
                span.call_id = span.call_id or call["id"]
            if span.output is None and not span.error:
                waiting[span.call_id] = span
        elif span.kind == "llm":
            for result in _latest_results(span):
                answers = result["tool_call_id"]
                if answers and answers in waiting:
                    waiting.pop(answers).output = result["content"]
                elif infers and (call := _answered(asked, result, span.prompt)):
                    asked.remove(call)
                    ordered.append(_inferred(call, result, span, len(ordered)))
            asked += (span.reply or {}).get("tool_calls", ())
        ordered.append(span)
    trace.spans[:] = ordered


def _latest_results(span: Span) -> list[Message]:
    since = takewhile(lambda each: each["role"] != "assistant", reversed(span.prompt))
    return [each for each in since if each["role"] == "tool"][::-1]


def _answered(asked: list[dict[str, Any]], result: Message, prompt: list[Message]) -> dict[str, Any] | None:
    if not (name := result["tool_call_id"]):
        return next((each for each in asked if result.get("name") in (None, each["function"]["name"])), None)
    quoted = (x["function"] for each in reversed(prompt) for x in each.get("tool_calls", ()) if x["id"] == name)
    function = next(quoted, None)
    alike = (each for each in asked if each["function"] == function)
    return next((each for each in reversed(asked) if each["id"] == name), next(alike, None))


def _inferred(call: dict[str, Any], result: dict[str, Any], following: Span, number: int) -> Span:
    span = Span(f"{following.id}.{number}", following.parent, call["function"]["name"], "tool", following.start)
    span.input, span.output, span.call_id = parsed(call["function"]["arguments"]), result["content"], call["id"]
    span.error = (result["content"] or "error") if result.get("is_error") else None
    span.details = {"read_from": "the prompts"}
    return span


def _unwrap(span: Span) -> None:
    """Decorators store a function's whole signature, and LangChain gives a tool's result as a message."""
    given, made = span.input, parsed(span.output)
    if isinstance(given, dict) and "input_str" in given and isinstance(given.get("inputs"), dict):
        span.input, span.details["invocation"] = given["inputs"], given
        if isinstance(made, dict) and made.keys() == {"output", "kwargs"}:
            span.output = made = made["output"]
    elif isinstance(given, dict) and given.keys() == {"args", "kwargs"} and given["args"] == []:
        span.input = given["kwargs"]
    inner = made.get("kwargs", made.get("data", made)) if isinstance(made, dict) else None
    if isinstance(inner, dict) and "tool_call_id" in inner and "content" in inner:
        (message, *_) = as_chat({**inner, "role": "tool"})
        span.output, span.call_id = message["content"], span.call_id or message["tool_call_id"]
        span.error = span.error or (message["content"] if message.get("is_error") else None)
        if inner.get("artifact") is not None:
            span.details["artifact"] = inner["artifact"]
