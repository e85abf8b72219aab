"""An episode as OTLP JSON, in OpenTelemetry's GenAI conventions and with what Phoenix needs of OpenInference."""

import json
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from agentcf.episodes.causes import Postmortem
from agentcf.episodes.episode import Episode, EpisodeLike, load_episode
from agentcf.episodes.findings import Finding, finding_of, kept_findings
from agentcf.episodes.messages import Message, as_text, parsed, words_of
from agentcf.episodes.transcripts import (
    ModelCall,
    actions_of,
    model_calls,
    origin_of,
    plain,
    plain_fields,
    scores_of,
    spans_of,
)
from agentcf.errors import DataError
from agentcf.events import Event, digest

_INTERNAL, _CLIENT = 1, 3
_OK, _ERROR = 1, 2
_SETTINGS = ("temperature", "top_p", "top_k", "max_tokens", "seed", "frequency_penalty", "presence_penalty")
_KINDS = ("agent", "retriever", "embedding", "reranker", "guardrail", "evaluator")


def export_otlp(episode: EpisodeLike, finding: Postmortem | Finding | None = None) -> dict[str, Any]:
    """One trace, as the body of a request to `/v1/traces`. By default it has the findings kept beside the episode."""
    run = load_episode(episode)
    skipped: list[str] = []
    findings = kept_findings(run, skipped) if finding is None else [finding_of(run, finding)]
    if skipped:
        raise DataError(f"{skipped[0].removeprefix('Skipped: ')} Delete it, or upgrade agentcf.")
    trace = run.id if re.fullmatch("[0-9a-f]{32}", run.id) else digest(run.id)
    spans = [{"traceId": trace, **each} for each in _spans(run, findings)]
    resource = {"attributes": _attributes({"service.name": run.pipeline})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": {"name": "agentcf"}, "spans": spans}]}]}


def _spans(run: Episode, findings: list[Finding]) -> Iterator[dict[str, Any]]:
    calls = {call.step: call for call in model_calls(run)}
    errors = {action.step: action.error for action in actions_of(run, list(calls.values()))}
    traced = spans_of(run)
    about_step = {about["step"]: about for _, about in traced if "step" in about}
    ids = {about.get("id"): _id(run, about.get("id")) for _, about in traced}
    root = _id(run, None)
    ending = run.events[-1].time
    if run._opening.imported and not traced:
        ending = run.started + timedelta(milliseconds=len(run._steps))
    yield _root(run, findings, max(ending, run.started)) | {"spanId": root}
    for event, about in traced:
        if "step" not in about:
            kind = about["kind"].upper() if about.get("kind") in _KINDS else "CHAIN"
            fields = _values(kind, about.get("input"), plain(event.output))
            yield _span(event.name, event, fields) | {
                "spanId": ids[about.get("id")],
                "parentSpanId": ids.get(about.get("parent"), root),
            }
    for event in run._steps:
        step, about = event.step or 0, about_step.get(event.step, {})
        if step in calls:
            span = _model_call(calls[step])
        elif event.kind == "tool":
            span = _tool_call(event, about.get("call_id"), errors.get(step))
        elif event.kind in ("choice", "clock"):
            span = _span(f"{event.kind} {event.name}", event, _values("CHAIN", plain(event.input), plain(event.output)))
        else:
            continue
        if run._opening.imported and not traced:  # A log has no times, and viewers sort by them.
            span |= _times(run.started + timedelta(milliseconds=step), 0)
        blamed = [cause.change for each in findings for cause in each.causes if _blames(each, cause.marks, step)]
        span["attributes"] += _attributes({"agentcf.step": step, "agentcf.cause": "\n".join(blamed) or None})
        yield span | {
            "spanId": ids.get(about.get("id")) or _id(run, step),
            "parentSpanId": ids.get(about.get("parent"), root),
        }


def _blames(finding: Finding, marks: list[Any], step: int) -> bool:
    return step == finding.step or any(step in (each.step, each.before) for each in marks)


def _root(run: Episode, findings: list[Finding], ending: datetime) -> dict[str, Any]:
    inputs = plain_fields(run._opening.inputs)
    fields = _values("AGENT", inputs, plain(run._end and run._end.output))
    fields |= {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": run.pipeline, "agentcf.episode": run.id}
    settings = {name: each for name, each in plain_fields(run._opening.config).items() if name != "tools"}
    fields |= {"agentcf.config": settings or None, "agentcf.origin": origin_of(run) or None}
    scores = [(name, value) for name, values in scores_of(run).items() if name != "score" for value in values]
    events = [
        ("gen_ai.evaluation.result", {"gen_ai.evaluation.name": name, f"gen_ai.evaluation.score.{_form(value)}": value})
        for name, value in [*[("score", run.score)] * (run.score is not None), *scores]
    ]
    events += [
        ("agentcf.finding", {"agentcf.finding.summary": str(each), "agentcf.finding": each.model_dump_json()})
        for each in findings
    ]
    fields["agentcf.finding.summary"] = "\n\n".join(map(str, findings)) or None
    span = {"name": run.pipeline, "kind": _INTERNAL, "attributes": _attributes(fields), "status": _status(run.error)}
    timed = [{"timeUnixNano": _nanos(ending), "name": name, "attributes": _attributes(more)} for name, more in events]
    return span | {"startTimeUnixNano": _nanos(run.started), "endTimeUnixNano": _nanos(ending), "events": timed}


def _form(score: Any) -> str:
    return "value" if isinstance(score, int | float) else "label"


def _model_call(call: ModelCall) -> dict[str, Any]:
    replies = [_message(x) | {"finish_reason": "tool_call" if "tool_calls" in x else "stop"} for x in [call.reply] if x]
    tools = [{"type": "function", **each["function"]} if "function" in each else each for each in call.tools]
    fields = {
        "openinference.span.kind": "LLM",
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": {"anthropic": "anthropic", None: None}.get(call.protocol, "openai"),
        "gen_ai.request.model": call.model,
        **{f"gen_ai.request.{name}": call.settings.get(name) for name in _SETTINGS},
        "gen_ai.input.messages": list(map(_message, call.prompt)),
        "gen_ai.output.messages": replies or None,
        "gen_ai.tool.definitions": tools or None,
        **{f"gen_ai.usage.{side}_tokens": count for side, count in call.tokens.items()},
    }
    span = _span(f"chat {call.model or call.event.name}", call.event, fields)
    return span | {"kind": _CLIENT, "status": _status(call.error)}


def _tool_call(event: Event, call_id: str | None, error: str | None) -> dict[str, Any]:
    result = None if event.error else plain(event.output)
    fields = _values("TOOL", plain(event.input), result) | {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": event.name,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.arguments": plain(event.input),
    }
    fields["gen_ai.tool.call.result"] = None if result is None else as_text(result)
    return _span(f"execute_tool {event.name}", event, fields) | {"status": _status(event.error or error)}


def _message(message: Message) -> dict[str, Any]:
    content = message.get("content")
    if message["role"] == "tool":
        part = {"type": "tool_call_response", "id": message.get("tool_call_id"), "response": words_of(message)}
        return {"role": "tool", "parts": [part]}
    parts = [{"type": "reasoning", "content": x} for x in [message.get("reasoning_content")] if x]
    for part in content if isinstance(content, list) else [{"type": "text", "text": content}] * bool(content):
        parts.append({"type": "text", "content": part["text"]} if part.get("type") == "text" else part)
    for call in message.get("tool_calls", ()):
        name, given = call["function"]["name"], parsed(call["function"]["arguments"])
        parts.append({"type": "tool_call", "id": call["id"], "name": name, "arguments": given})
    return {"role": message["role"], "parts": parts}


def _values(kind: str, given: Any, made: Any) -> dict[str, Any]:
    fields = {"openinference.span.kind": kind}
    for side, value in (("input", given), ("output", made)):
        if value is not None:
            form = "text/plain" if isinstance(value, str) else "application/json"
            fields |= {f"{side}.value": as_text(value), f"{side}.mime_type": form}
    return fields


def _span(name: str, event: Event, fields: dict[str, Any]) -> dict[str, Any]:
    span = {"name": name, "kind": _INTERNAL, "attributes": _attributes(fields), "status": _status(event.error)}
    return span | _times(event.time, event.seconds or 0)


def _times(end: datetime, seconds: float) -> dict[str, str]:
    return {"startTimeUnixNano": _nanos(end - timedelta(seconds=seconds)), "endTimeUnixNano": _nanos(end)}


def _nanos(time: datetime) -> str:
    return str(max(0, round(time.timestamp() * 1_000_000)) * 1000)


def _status(error: str | None) -> dict[str, Any]:
    return {"code": _ERROR, "message": error} if error else {"code": _OK}


def _id(run: Episode, name: Any) -> str:
    return digest([run.id, name])[:16]


def _attributes(fields: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"key": name, "value": _typed(each)} for name, each in fields.items() if each is not None]


def _typed(value: Any) -> dict[str, Any]:
    if isinstance(value, bool | float):
        return {"boolValue" if isinstance(value, bool) else "doubleValue": value}
    if isinstance(value, int) and abs(value) < 2**63:
        return {"intValue": str(value)}
    return {"stringValue": value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}
