"""Langfuse: traces with their observations, and the separate rows of its observations API and blob exports."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from agentcf.episodes.importing.spans import Span, Trace, keyword, moment, rest
from agentcf.episodes.messages import as_tools, first, number_in, parsed, tokens_in

NAME = "Langfuse"
_TYPES = ("SPAN", "GENERATION", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL")
_READ = ("id", "trace_id", "parent_observation_id", "name", "type", "start_time", "end_time", "input", "output")
_OF_THE_RUN = ("session_id", "user_id", "tags", "release", "environment")


def pieces(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    row = _row(record)
    if isinstance(inner := record.get("trace"), dict) and "observations" in record:  # A download from a trace's page.
        row = _row(inner) | {name: row[name] for name in ("observations", "scores") if row.get(name)}
    if row.get("trace_id") and "id" in row and keyword(row.get("type")).upper() in _TYPES:
        yield str(row["trace_id"]), ("observation", row)
    elif "trace_id" in row and "name" in row and "data_type" in row:
        yield str(row["trace_id"] or ""), ("score", row)
    elif row.get("id") and ("observations" in row or ("timestamp" in row and row.keys() & {"bookmarked", "html_path"})):
        yield str(row["id"]), ("trace", row)


def trace(parts: list[Any]) -> Trace:
    whole, observations, scores = Trace(), dict[Any, Any](), dict[Any, Any]()
    named: set[str] = set()
    for kind, row in parts:
        if kind == "trace":
            whole.name, whole.start = row.get("name"), moment(row.get("timestamp"))
            whole.input, whole.output = _value(row.get("input")), _value(row.get("output"))
            whole.fields |= rest(row, ("id", "name", "timestamp", "input", "output", "observations", "scores"))
            listed = parsed(row.get("observations")) or ()
            named |= {each for each in listed if isinstance(each, str)}
            observations |= {each["id"]: _row(each) for each in listed if not isinstance(each, str)}
            given = [_row(each) for each in row.get("scores") or () if not isinstance(each, str)]
            scores |= {each.get("id") or len(scores) + at: each for at, each in enumerate(given)}
            named |= {each for each in row.get("scores") or () if isinstance(each, str)}
        elif kind == "score":
            scores[row.get("id") or len(scores)] = row
        else:
            observations[row["id"]] = row
            whole.name = whole.name or row.get("trace_name")
            whole.fields = rest({name: row.get(name) for name in _OF_THE_RUN}, ()) | whole.fields
    whole.spans = [_span(row) for row in observations.values()]
    for span in whole.spans:
        if span.parent not in observations and "metadata" in span.details:
            whole.fields.setdefault("metadata", span.details["metadata"])
    for score in scores.values():
        is_label = score.get("data_type") in ("CATEGORICAL", "TEXT", "CORRECTION")
        whole.add_score(score.get("name"), first(score, *["string_value"] * is_label, "value", "string_value"))
    if named - observations.keys() - scores.keys():
        whole.left_out.append("The trace lists observations or scores by id alone. Export them too.")
    return whole


def _span(row: dict[str, Any]) -> Span:
    kind = keyword(row.get("type")) or "span"
    span = Span(str(row["id"]), row.get("parent_observation_id") or None, str(row.get("name") or kind), kind)
    span.start, span.end = moment(row.get("start_time")), moment(row.get("end_time"))
    span.error = str(row.get("status_message") or "error") if keyword(row.get("level")) == "error" else None
    span.details = rest(row, _READ)
    metadata = row["metadata"] if isinstance(row.get("metadata"), dict) else {}
    attributes = found if isinstance(found := parsed(metadata.get("attributes")), dict) else {}
    given, made = _value(row.get("input")), _value(row.get("output"))
    # Before there was a type for tools, they were plain spans.
    is_tool = "gen_ai.tool.name" in attributes or attributes.get("openinference.span.kind") == "TOOL"
    if kind == "tool" or (kind == "span" and (is_tool or (isinstance(made, dict) and "tool_call_id" in made))):
        span.kind, span.name = "tool", str(first(attributes, "gen_ai.tool.name", "tool.name") or span.name)
        span.call_id = attributes.get("gen_ai.tool.call.id")
    if kind != "generation":
        span.input, span.output = given, made
        return span
    span.kind, span.model = "llm", first(row, "model", "provided_model_name") or None
    span.read_settings(row.get("model_parameters"))
    if isinstance(given, list):  # The LangChain callback lists the tools' definitions among the messages.
        span.tools = span.tools or as_tools([each["content"] for each in given if _is_definition(each)])
        given = [each for each in given if not _is_definition(each)]
    span.read_request(given)
    span.read_response(made)
    span.tokens = tokens_in(row.get("usage")) or tokens_in(row if "prompt_tokens" in row else None)
    if not any(span.tokens.values()) and isinstance(usage := parsed(row.get("usage_details")), dict):
        # Its counts do not overlap: `input` leaves out `input_cached_tokens`.
        sides = {side: [int(number_in(n) or 0) for x, n in usage.items() if side in x] for side in ("input", "output")}
        span.tokens = {side: sum(counts) for side, counts in sides.items() if counts} or tokens_in(usage)
    return span


def _is_definition(message: Any) -> bool:
    content = message.get("content") if isinstance(message, dict) and message.get("role") == "tool" else None
    return isinstance(content, dict) and (content.get("type") == "function" or "input_schema" in content)


def _value(value: Any) -> Any:
    """Some exports hold JSON as text, and even that text as JSON."""
    if isinstance(value, str) and value[:1] == value[-1:] == '"' and isinstance(inner := parsed(f"[{value}]"), list):
        value = inner[0] if len(inner) == 1 else value
    return None if value in ("null", "") else parsed(value)


def _row(record: dict[str, Any]) -> dict[str, Any]:
    row = {_snake(name): each for name, each in record.items()}
    return row | {"metadata": parsed(row["metadata"])} if "metadata" in row else row


@lru_cache(maxsize=1024)
def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
