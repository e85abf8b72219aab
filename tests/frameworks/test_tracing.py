"""Spans that others' instrumentation writes live, against a loopback server, beside our recording of the same run."""

import base64
import json

import openai
import pydantic_ai
import pytest
from google.protobuf import json_format
from openinference.instrumentation.openai import OpenAIInstrumentor
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai.models import infer_model
from pydantic_ai.models.instrumented import InstrumentationSettings
from support.tool_calling import calling
from support.trace_samples import FUNCTION, QUESTION, SYSTEM, TOOLS, TRACES

import agentcf
from agentcf.episodes.messages import parsed
from agentcf.episodes.transcripts import actions_of, model_calls

TURNS = [("weather", {"city": "Oslo"}), ("weather", {"city": "Bergen"})], [("weather", {"city": "Moss"})]


@agentcf.tool
def weather(city: str) -> str:
    """Today's sky."""
    return f"sun in {city}"


def pydantic_agent(provider, model):
    agent = pydantic_ai.Agent(agentcf.wrap(infer_model(model)), instructions=SYSTEM, tools=[weather])
    agent.instrument = InstrumentationSettings(tracer_provider=provider)
    return agent.run_sync(QUESTION).output


def chat_loop():
    client, messages = agentcf.wrap(openai.OpenAI()), [{"role": "system", "content": SYSTEM}]
    messages.append({"role": "user", "content": QUESTION})
    while (
        reply := client.chat.completions.create(model="scripted", messages=messages, tools=TOOLS).choices[0].message
    ).tool_calls:
        messages.append(reply.to_dict())
        for call in reply.tool_calls:
            messages.append(
                {"role": "tool", "tool_call_id": call.id, "content": weather(**json.loads(call.function.arguments))}
            )
    return reply.content


def responses_loop():
    client, items = agentcf.wrap(openai.OpenAI()), [{"role": "user", "content": QUESTION}]
    while True:
        reply = client.responses.create(
            model="scripted", instructions=SYSTEM, input=items, tools=[{"type": "function", **FUNCTION}]
        )
        if not (calls := [each for each in reply.output if each.type == "function_call"]):
            return reply.output_text
        items += [each.to_dict() for each in calls]
        items += [
            {"type": "function_call_output", "call_id": x.call_id, "output": weather(**json.loads(x.arguments))}
            for x in calls
        ]


def with_openinference(provider, loop):
    OpenAIInstrumentor().instrument(tracer_provider=provider)
    try:
        with provider.get_tracer("test").start_as_current_span("agent"):
            return loop()
    finally:
        OpenAIInstrumentor().uninstrument()


def calls_of(episode):
    def message(each):
        asked = [
            (x["id"], x["function"]["name"], parsed(x["function"]["arguments"])) for x in each.get("tool_calls", ())
        ]
        return each["role"], each["content"], each.get("tool_call_id"), asked

    def tool(function):
        return function["name"], function["description"], function["parameters"]["properties"]

    models = [
        (x.model, [message(y) for y in (*x.prompt, x.reply)], [tool(y["function"]) for y in x.tools], x.tokens)
        for x in model_calls(episode)
    ]
    return [x.kind for x in episode.calls], models, [(x.name, x.arguments, x.result) for x in actions_of(episode)]


def compare(run, hosted, monkeypatch):
    monkeypatch.delenv("OTEL_SDK_DISABLED")
    hosted.script, provider, exporter = calling(*TURNS), TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    agentcf.record(lambda: run(provider), name="agent")()
    recorded, spans = agentcf.last_episode(), exporter.get_finished_spans()
    assert [each.kind for each in recorded.calls] == ["llm", "tool", "tool", "llm", "tool", "llm"]
    for written in (json_format.MessageToDict(encode_spans(spans)), [json.loads(each.to_json()) for each in spans]):
        assert [calls_of(each) for each in agentcf.import_episodes(written)] == [calls_of(recorded)]
    assert [calls_of(each) for each in agentcf.import_episodes(validated(recorded))] == [calls_of(recorded)]


def validated(episode):
    """Through OTLP's own schema, which rejects unknown fields. Protobuf's JSON has in base64 what OTLP's has in hex."""
    exported = json.loads(json.dumps(agentcf.export_otlp(episode)))
    for span in exported["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for name, length in (("traceId", 16), ("spanId", 8), ("parentSpanId", 8)):
            if name in span:
                raw = bytes.fromhex(span[name])
                assert len(raw) == length and any(raw)
                span[name] = base64.b64encode(raw).decode()
        assert 0 < int(span["startTimeUnixNano"]) <= int(span["endTimeUnixNano"])
    return json_format.MessageToDict(json_format.ParseDict(exported, ExportTraceServiceRequest()))


@pytest.mark.parametrize("model", ["openai-chat:scripted", "openai-responses:scripted", "anthropic:scripted"])
def test_pydantic_ais_spans_import_to_the_calls_that_were_recorded(model, hosted, monkeypatch):
    compare(lambda provider: pydantic_agent(provider, model), hosted, monkeypatch)


@pytest.mark.parametrize("loop", [chat_loop, responses_loop])
def test_openinferences_spans_import_to_the_calls_that_were_recorded(loop, hosted, monkeypatch):
    compare(lambda provider: with_openinference(provider, loop), hosted, monkeypatch)


@pytest.mark.parametrize("form", ["langfuse", "claude code"])
def test_the_export_of_an_imported_trace_is_valid_too(form):
    (episode,) = agentcf.import_episodes(TRACES[form])
    assert calls_of(agentcf.import_episodes(validated(episode))[0]) == calls_of(episode)
