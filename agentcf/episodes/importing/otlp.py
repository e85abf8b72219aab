"""OpenTelemetry spans: OTLP JSON, and the flat lists that SDKs, Phoenix and Jaeger write."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

from agentcf.episodes.importing import genai, openinference
from agentcf.episodes.importing.attributes import Attributes, decoded, mapping
from agentcf.episodes.importing.spans import Span, Trace, keyword, moment, rest
from agentcf.episodes.messages import first, parsed

NAME = "OpenTelemetry"
_RESOURCES = ("resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "scopeLogs", "scope_logs")
_TRACE_IDS = ("traceId", "trace_id", "traceID", "context.trace_id")
_SPAN_IDS = ("spanId", "span_id", "spanID", "context.span_id")
_PARENTS = ("parentSpanId", "parent_span_id", "parent_id", "parentId", "parentSpanID")
_STARTS = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "start_timestamp")
_ENDS = ("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime", "end_timestamp")
_EVENTS = ("events", "span_events", "logs")
_READ = {*_TRACE_IDS, *_SPAN_IDS, *_PARENTS, *_STARTS, *_ENDS, *_EVENTS, "name", "attributes", "tags", "context"}
_OF_THE_RUN = ("session.id", "user.id", "gen_ai.conversation.id", "metadata")


def pieces(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    if isinstance(resources := first(record, *_RESOURCES), list):
        for resource in resources:
            shared = mapping((resource.get("resource") or {}).get("attributes"))
            for scope in first(resource, *_SCOPES) or ():
                source = {"resource": shared, "scope": first(scope, "scope", "instrumentationLibrary")}
                for span in scope.get("spans") or ():
                    yield _id(first(span, *_TRACE_IDS)) or _missing("traceId"), span | source
                for event in first(scope, "logRecords", "log_records") or ():
                    yield _id(first(event, *_TRACE_IDS)) or "", {"log": event}
    elif (trace := _id(_own(record, _TRACE_IDS))) and _own(record, _SPAN_IDS):
        yield trace, {"log": record} if "body" in record and first(record, *_STARTS) is None else record


def trace(parts: list[Any]) -> Trace:
    logged: dict[str | None, list[Any]] = {}
    for part in parts:
        if "log" in part:
            logged.setdefault(_id(first(part["log"], *_SPAN_IDS)), []).append(part["log"])
    # An exporter that retries sends a span twice.
    given = {_id(_own(part, _SPAN_IDS)) or _missing("spanId"): part for part in parts if "log" not in part}
    whole = Trace()
    for name, part in given.items():
        whole.spans.append(_span(name, part, logged.pop(name, []), whole))
    if logged:
        whole.left_out.append("Log records whose span is not in the files are left out.")
    for span in sorted(whole.spans, key=lambda span: span.parent in given):
        attributes = span.details.get("attributes", {})
        if span.parent not in given:
            whole.fields = attributes | whole.fields
        whole.fields = {name: parsed(attributes[name]) for name in _OF_THE_RUN if name in attributes} | whole.fields
    return whole


def _span(name: str, part: dict[str, Any], logged: list[Any], whole: Trace) -> Span:
    references = [each.get("spanID") for each in part.get("references") or ()]
    parent = first(part, *_PARENTS) or (part.get("parentSpanContext") or {}).get("spanId") or next(iter(references), "")
    span = Span(name, _id(parent), str(first(part, "name", "operationName", "span_name") or "span"))
    span.start, span.end = moment(first(part, *_STARTS)), moment(first(part, *_ENDS))
    if span.start and "operationName" in part:
        span.end = span.start + timedelta(microseconds=part.get("duration") or 0)
    columns = {key: each for key, each in part.items() if key.startswith("attributes.")}
    attributes = Attributes(
        mapping(first(part, "attributes", "tags")) | {key.partition(".")[2]: each for key, each in columns.items()}
    )
    events = [_event(each) for each in (*(parsed(first(part, *_EVENTS)) or ()), *logged)]
    span.error = _error(part, attributes.left, events)
    span.kind = openinference.kind(attributes, part) or genai.kind(attributes, span.name)
    events = genai.read(span, attributes, events, whole)
    openinference.read(span, attributes)
    kept = {"attributes": attributes.left, "events": [{"name": name, **fields} for name, fields in events]}
    span.details |= rest(part, {*_READ, *columns}) | rest(kept, ())
    if any(value and re.fullmatch("dropped_?(attributes|events)_?count", key, re.I) for key, value in part.items()):
        whole.left_out.append("The exporter dropped attributes or events, so prompts may be incomplete.")
    return span


def _event(event: dict[str, Any]) -> genai.SpanEvent:
    fields = mapping(first(event, "attributes", "fields"))
    body = parsed(decoded(event.get("body")))
    fields |= body if isinstance(body, dict) else {"body": body} if body is not None else {}
    return str(first(event, "name", "eventName", "event_name") or first(fields, "event.name", "event")), fields


def _error(part: dict[str, Any], attributes: dict[str, Any], events: list[genai.SpanEvent]) -> str | None:
    status = part["status"] if isinstance(part.get("status"), dict) else {"code": part.get("status")}
    code = first(status, "code", "status_code") or part.get("status_code") or attributes.get("otel.status_code")
    if not (keyword(code).endswith("error") or str(code) in ("2", "2.0") or attributes.get("error.type")):
        return None
    raised = next((fields for name, fields in reversed(events) if name == "exception"), {})
    thrown = ": ".join(str(raised[key]) for key in ("exception.type", "exception.message") if raised.get(key))
    said = first(status, "message", "description") or part.get("status_message")
    return str(said or thrown or first(attributes, "otel.status_description", "error.type") or "error")


def _own(span: dict[str, Any], names: tuple[str, ...]) -> Any:
    return first(span, *names) or (first(span["context"], *names) if isinstance(span.get("context"), dict) else None)


def _id(value: Any) -> str | None:
    """In hexadecimal, as OTLP has it. Protobuf's own JSON has base64."""
    text = str(value or "").removeprefix("0x")
    if text.endswith("="):
        with suppress(ValueError):
            text = base64.b64decode(text, validate=True).hex()
    return (text.lower() if re.fullmatch("[0-9A-F]+", text) else text) if text.strip("0") else None


def _missing(field: str) -> str:
    raise LookupError(field)
