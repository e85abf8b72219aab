"""One run of a weather agent, written as each tracing tool would write it.

The model asks for the weather in Oslo and in Bergen. The second call fails, and the model then answers.
"""

import base64
import json
from datetime import UTC, datetime, timedelta

SYSTEM, QUESTION, ANSWER = "Be brief.\nNever guess.", "Umbrella in Oslo or Bergen?", "Not in Oslo."
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
FUNCTION = {"name": "weather", "description": "Today's sky.", "parameters": SCHEMA}
TOOLS = [{"type": "function", "function": FUNCTION}]
RESULTS = {"Oslo": "sun", "Bergen": "Error: no station"}
ASKS = {
    "role": "assistant",
    "content": None,
    "tool_calls": [
        {"id": city, "type": "function", "function": {"name": "weather", "arguments": json.dumps({"city": city})}}
        for city in RESULTS
    ],
}
CHAT = [
    {"role": "system", "content": SYSTEM},
    {"role": "user", "content": QUESTION},
    ASKS,
    *({"role": "tool", "tool_call_id": city, "content": result} for city, result in RESULTS.items()),
    {"role": "assistant", "content": ANSWER},
]
START = datetime(2026, 3, 1, 9, tzinfo=UTC)
# Name, kind, start and end in seconds, and for a model the prompt's length or for a tool the city.
SPANS = [
    ("agent", "agent", 0, 9, None),
    ("chat", "llm", 1, 3, 2),
    ("weather", "tool", 3, 4, "Oslo"),
    ("weather", "tool", 4, 5, "Bergen"),
    ("chat", "llm", 5, 8, 5),
]


def iso(seconds):
    return (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def nanos(seconds):
    return int(START.timestamp() + seconds) * 10**9


def flat(value, prefix):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: leaf for name, each in items for key, leaf in flat(each, f"{prefix}.{name}").items()}
    return {} if value is None else {prefix: value}


def with_parts(message):
    if message["role"] == "tool":
        part = {"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}
        return {"role": "tool", "parts": [part]}
    calls = [
        {"type": "tool_call", "id": x["id"], "name": "weather", "arguments": json.loads(x["function"]["arguments"])}
        for x in message.get("tool_calls", ())
    ]
    return {"role": message["role"], "parts": calls or [{"type": "text", "content": message["content"]}]}


def with_blocks(message):
    if message["role"] == "tool":
        block = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}
        return {"role": "user", "content": [block | {"is_error": "Error" in message["content"]}]}
    calls = [
        {"type": "tool_use", "id": x["id"], "name": "weather", "input": json.loads(x["function"]["arguments"])}
        for x in message.get("tool_calls", ())
    ]
    return {"role": message["role"], "content": calls or [{"type": "text", "text": message["content"]}]}


def for_langchain(message):
    name = {"system": "System", "user": "Human", "assistant": "AI", "tool": "Tool"}[message["role"]]
    fields = {"content": message["content"] or "", "tool_call_id": message.get("tool_call_id")}
    fields["tool_calls"] = [
        {"id": x["id"], "name": "weather", "args": json.loads(x["function"]["arguments"])}
        for x in message.get("tool_calls", ())
    ]
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", f"{name}Message"], "kwargs": fields}


def current(kind, detail):
    if kind == "tool":
        call = {"arguments": json.dumps({"city": detail}), "result": RESULTS[detail], "id": detail}
        return {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "weather",
            **flat(call, "gen_ai.tool.call"),
        }
    if kind == "agent":
        return {"gen_ai.operation.name": "invoke_agent", "gen_ai.request.model": "m"}
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "m",
        "gen_ai.system_instructions": json.dumps([{"type": "text", "content": SYSTEM}]),
        "gen_ai.input.messages": json.dumps([with_parts(each) for each in CHAT[1:detail]]),
        "gen_ai.output.messages": json.dumps([with_parts(CHAT[detail]) | {"finish_reason": "stop"}]),
        "gen_ai.tool.definitions": json.dumps([{"type": "function", **FUNCTION}]),
        "gen_ai.usage.input_tokens": 10 * detail,
        "gen_ai.usage.output_tokens": 7,
    }


def older(kind, detail):
    if kind != "llm":
        entity = {"name": "weather", "input": json.dumps({"city": detail}), "output": RESULTS.get(detail)}
        return {"traceloop.span.kind": kind, **(flat(entity, "traceloop.entity") if detail else {})}
    messages = [
        each | {"tool_calls": [{"id": x["id"], **x["function"]} for x in each.get("tool_calls", ())]} for each in CHAT
    ]
    return {
        "gen_ai.request.model": "m",
        **flat(messages[:detail], "gen_ai.prompt"),
        **flat([messages[detail]], "gen_ai.completion"),
        **flat([FUNCTION | {"parameters": json.dumps(SCHEMA)}], "llm.request.functions"),
        **flat({"prompt_tokens": 10 * detail, "completion_tokens": 7}, "gen_ai.usage"),
    }


def openinference(kind, detail):
    fields = {"openinference.span.kind": kind.upper()}
    if kind == "tool":
        return fields | {"input.value": json.dumps({"city": detail}), "output.value": RESULTS[detail]}
    if kind == "agent":
        return fields
    messages = [{"message": x | {"tool_calls": [{"tool_call": y} for y in x.get("tool_calls", ())]}} for x in CHAT]
    given = {"input_messages": messages[:detail], "output_messages": [messages[detail]], "model_name": "m"}
    given |= {"tools": [{"tool": {"json_schema": json.dumps(TOOLS[0])}}]}
    return fields | flat(given | {"token_count": {"prompt": 10 * detail, "completion": 7}}, "llm")


def as_events(kind, detail):
    """The conventions of 2024, in which each message is an event."""
    if kind != "llm":
        return current(kind, detail), []
    events = [(f"gen_ai.{x['role']}.message", x | {"id": x.get("tool_call_id")}) for x in CHAT[:detail]]
    events.append(("gen_ai.choice", {"index": 0, "message": CHAT[detail]}))
    attributes = {name: each for name, each in current(kind, detail).items() if "messages" not in name}
    del attributes["gen_ai.system_instructions"]
    return attributes, events


def spans(convention, number=1):
    """As a flat list, in the order of ending."""
    listed = [
        {
            "trace_id": f"{number:032x}",
            "span_id": f"{at + 1:016x}",
            "parent_span_id": f"{1:016x}" if at else None,
            "name": name,
            "start_time": nanos(start),
            "end_time": nanos(end),
            "attributes": convention(kind, detail),
            "status": {"code": "ERROR", "description": RESULTS[detail]} if detail == "Bergen" else {"code": "OK"},
        }
        for at, (name, kind, start, end, detail) in enumerate(SPANS)
    ]
    return [*listed[1:], listed[0]]


def typed(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(typed, value))}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def pairs(attributes):
    return [{"key": name, "value": typed(each)} for name, each in attributes.items() if each is not None]


def otlp(listed, ids=str):
    written = [
        {
            "traceId": ids(each["trace_id"]),
            "spanId": ids(each["span_id"]),
            "parentSpanId": ids(each["parent_span_id"] or ""),
            "name": each["name"],
            "startTimeUnixNano": str(each["start_time"]),
            "endTimeUnixNano": str(each["end_time"]),
            "attributes": pairs(each["attributes"]),
            "status": {"code": 2, "message": each["status"]["description"]} if "description" in each["status"] else {},
        }
        for each in listed
    ]
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"scope": {"name": "tracer"}, "spans": written}]}]}


def otlp_with_logs():
    records = [
        {"traceId": f"{1:032x}", "spanId": f"{at + 1:016x}", "eventName": name, "body": typed(body)}
        for at, (_, kind, _, _, detail) in enumerate(SPANS)
        for name, body in as_events(kind, detail)[1]
    ]
    traces = otlp(spans(lambda *span: as_events(*span)[0]))
    return [traces, {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}]


def console(listed):
    """As the Python SDK's `to_json` writes a span."""
    return [
        {
            "name": each["name"],
            "context": {"trace_id": f"0x{each['trace_id']}", "span_id": f"0x{each['span_id']}"},
            "parent_id": each["parent_span_id"] and f"0x{each['parent_span_id']}",
            **{side: iso((each[side] - nanos(0)) / 1e9) for side in ("start_time", "end_time")},
            "status": {"status_code": each["status"]["code"], "description": each["status"].get("description")},
            "attributes": each["attributes"],
        }
        for each in listed
    ]


def jaeger(listed):
    written = [
        {
            "traceID": each["trace_id"],
            "spanID": each["span_id"],
            "operationName": each["name"],
            "references": [{"spanID": each["parent_span_id"]}] * bool(each["parent_span_id"]),
            "startTime": each["start_time"] // 1000,
            "duration": (each["end_time"] - each["start_time"]) // 1000,
            "tags": [{"key": name, "value": value} for name, value in each["attributes"].items()],
        }
        for each in listed
    ]
    return {"data": [{"traceID": listed[0]["trace_id"], "spans": written}]}


def langfuse(number=1):
    observations = []
    for at, (name, kind, start, end, detail) in enumerate(SPANS):
        row = {"id": f"o{at}", "traceId": f"t{number}", "name": name, "startTime": iso(start), "endTime": iso(end)}
        row |= {"parentObservationId": "o0" if at else None, "type": {"llm": "GENERATION"}.get(kind, kind.upper())}
        if kind == "llm":
            row |= {"model": "m", "input": {"messages": CHAT[:detail], "tools": TOOLS}, "output": CHAT[detail]}
            row["usageDetails"] = {"input": 10 * detail - 4, "input_cached_tokens": 4, "output": 7}
        elif kind == "tool":
            row |= {"input": {"city": detail}, "output": RESULTS[detail]}
            row |= {"level": "ERROR", "statusMessage": RESULTS[detail]} if detail == "Bergen" else {}
        observations.append(row)
    score = {"id": "s", "traceId": f"t{number}", "name": "helpful", "value": 1, "dataType": "BOOLEAN"}
    fields = {"id": f"t{number}", "name": "agent", "timestamp": iso(0), "metadata": {"ticket": 7}}
    return fields | {"observations": observations[::-1], "scores": [score]}


def langfuse_rows():
    """As in a blob export: a row for each observation and score, with JSON as text."""
    trace, names = langfuse(), {"traceId": "trace_id", "startTime": "start_time", "model": "provided_model_name"}
    rows = [{names.get(name, name): each for name, each in row.items()} for row in trace["observations"]]
    return [row | {side: json.dumps(row.get(side)) for side in ("input", "output")} for row in rows] + trace["scores"]


def langsmith():
    runs = []
    for at, (name, kind, start, end, detail) in enumerate(SPANS):
        run = {"id": f"r{at}", "trace_id": "r0", "parent_run_id": "r0" if at else None, "name": name}
        run |= {"run_type": kind if at else "chain", "start_time": iso(start)[:-1], "end_time": iso(end)[:-1]}
        if kind == "llm":
            run["inputs"] = {"messages": [[for_langchain(each) for each in CHAT[:detail]]]}
            usage = {"token_usage": {"prompt_tokens": 10 * detail, "completion_tokens": 7}}
            run["outputs"] = {"generations": [[{"message": for_langchain(CHAT[detail])}]], "llm_output": usage}
            run["extra"] = {"invocation_params": {"model": "m", "tools": TOOLS}}
        elif kind == "tool":
            run |= {"inputs": {"input": repr({"city": detail})}, "extra": {"tool_call_id": detail}}
            made = {"type": "tool", "tool_call_id": detail, "content": RESULTS[detail]}
            run |= {"error": RESULTS[detail]} if detail == "Bergen" else {"outputs": {"output": made}}
        else:
            run["feedback_stats"] = {"helpful": {"n": 1, "avg": 1.0}}
        runs.append(run)
    return runs


def langsmith_operations():
    """The patches come first, and name no trace."""
    later = ("outputs", "end_time", "error")
    patches = [{"operation": "patch", "id": x["id"], **{name: x.get(name) for name in later}} for x in langsmith()]
    return patches + [{"operation": "post", **{k: v for k, v in x.items() if k not in later}} for x in langsmith()]


def claude_code(session="s1", **more):
    """Each block of a reply is an entry of its own, and each result hangs from the entry that asked for it."""
    asks, first, second, answer = map(with_blocks, CHAT[2:])

    def reply(name, block, tokens):
        usage = {"input_tokens": tokens - 4, "cache_read_input_tokens": 4, "output_tokens": 7}
        return {
            "id": session + name + more.get("agentId", ""),
            "role": "assistant",
            "model": "m",
            "content": [block],
            "usage": usage,
        }

    entries = [
        (None, 1, CHAT[1]),
        (0, 3, reply("a", asks["content"][0], 20)),
        (1, 3, reply("a", asks["content"][1], 20)),
        (1, 4, first),
        (2, 5, second),
        (4, 8, reply("b", answer["content"][0], 50)),
    ]
    prefix = more.get("agentId", "u")
    return [
        {"uuid": f"{prefix}{at}", "parentUuid": None if parent is None else f"{prefix}{parent}", "sessionId": session}
        | {"type": message["role"], "timestamp": iso(time), "message": message, **more}
        for at, (parent, time, message) in enumerate(entries)
    ]


TRACES = {
    "otlp": [otlp(spans(current))],
    "otlp, a span a line, in base64": [
        otlp([each], lambda name: base64.b64encode(bytes.fromhex(name)).decode()) for each in spans(older)
    ],
    "otlp with log records": otlp_with_logs(),
    "openinference": [otlp(spans(openinference))],
    "flat": [spans(current)],
    "console": console(spans(openinference)),
    "jaeger": [jaeger(spans(older))],
    "langfuse": [langfuse()],
    "langfuse page": [{"data": langfuse()["observations"], "meta": {}}],
    "langfuse rows": langfuse_rows(),
    "langsmith": langsmith(),
    "langsmith nested": [langsmith()[0] | {"child_runs": langsmith()[1:]}],
    "langsmith operations": langsmith_operations(),
    "claude code": [{"type": "summary", "summary": "Weather", "leafUuid": "u5"}, *claude_code()],
}


def write(path, records):
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path
