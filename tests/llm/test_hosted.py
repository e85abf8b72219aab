"""Both hosted providers, through their real SDKs, against a scripted server."""

import asyncio
import socket
import traceback
from typing import Literal

import jsonschema
import pytest
from pydantic import BaseModel, Field
from support.scripted_server import KEY, Fails, Hangs, Says, Sends

from agentcf.budget import BudgetSpent, MemoryBudget
from agentcf.events import Trace, read_events
from agentcf.llm import client, errors
from agentcf.llm.client import LLM, recorded_replies
from agentcf.llm.exchange import Chat, Message
from agentcf.llm.providers import choose_provider
from agentcf.llm.settings import read_settings


class City(BaseModel):
    name: str


MESSAGES = (Message(role="system", content="Be brief."), Message(role="user", content="A city?"))
REQUEST = Chat(messages=MESSAGES, shape=City, max_tokens=100)
OSLO = Says('{"name": "Oslo"}')


@pytest.fixture(params=["openai:m", "anthropic:m"])
def provider(request):
    return request.param


@pytest.fixture(params=["sync", "async"])
def send(request, provider, hosted):
    def call(chat=REQUEST, **options):
        llm = connect(provider, **options)
        return llm.send(chat) if request.param == "sync" else asyncio.run(llm.send_async(chat))

    return call


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(client, "BACKOFF", lambda state: 0)


def connect(name, **options):
    return LLM(choose_provider(name, read_settings()), **options)


def test_a_reply_comes_with_its_token_counts(send, hosted):
    hosted.script = [OSLO]
    reply = send()
    assert (reply.text, reply.input_tokens, reply.output_tokens) == (OSLO.text, 30, 12)


def test_openai_gets_a_strict_schema_and_nothing_that_reasoning_models_reject(hosted):
    hosted.script = [OSLO]
    connect("openai:m").send(REQUEST)
    (sent,) = hosted.requests
    assert sent.keys() == {"model", "messages", "max_completion_tokens", "response_format"}
    assert sent["response_format"]["json_schema"]["strict"] is True
    assert sent["response_format"]["json_schema"]["schema"]["additionalProperties"] is False


def test_anthropic_gets_the_system_prompt_apart_and_a_native_schema(hosted):
    hosted.script = [OSLO]
    connect("anthropic:m").send(REQUEST)
    (sent,) = hosted.requests
    assert sent.keys() == {"model", "messages", "max_tokens", "system", "output_config"}
    assert [message["role"] for message in sent["messages"]] == ["user"]
    assert sent["output_config"]["format"]["schema"]["required"] == ["name"]


def test_another_server_never_gets_the_openai_key(hosted, monkeypatch):
    monkeypatch.setenv("AGENTCF_BASE_URL", f"{hosted.url}/v1")
    hosted.script = [OSLO]
    connect("ollama:qwen3:8b").send(REQUEST)
    assert KEY not in str(hosted.headers[0])
    assert (hosted.requests[0]["model"], hosted.requests[0]["max_tokens"]) == ("qwen3:8b", 100)


@pytest.mark.parametrize(
    ("step", "error", "words", "requests"),
    [
        (Fails(401, f"Incorrect API key provided: {KEY}"), errors.BadKey, "_API_KEY", 1),
        (Fails(400, f"Bad header {KEY}"), errors.LLMError, "Bad header [key]", 1),
        (Fails(404, "No such model"), errors.LLMError, "model's name", 1),
        (Fails(429, "Slow down"), errors.RateLimited, "rate limited", 4),
        (Fails(429, "Slow down", {"retry-after": "3600"}), errors.RateLimited, "in 3600 s", 1),
        (Fails(429, "insufficient_quota"), errors.LLMError, "out of credit", 1),
        (Fails(529, "Overloaded"), errors.Unavailable, "Overloaded", 4),
        (Says("I cannot help.", "refusal"), errors.Refused, "I cannot help.", 1),
        (Says('{"name": "Os', "length"), errors.Truncated, "cut off", 1),
        (Sends("<html>Sign in</html>", "text/html"), errors.LLMError, "base URL", 1),
        (Sends("{", "application/json"), errors.LLMError, "base URL", 1),
        (Sends("{}", "application/json"), errors.LLMError, "base URL", 1),
    ],
)
def test_each_failure_has_its_own_error_and_shows_no_key(send, hosted, tmp_path, step, error, words, requests):
    hosted.script = lambda body: step
    with pytest.raises(error) as caught:
        send(trace=Trace(tmp_path / "trace.jsonl"))
    assert caught.type is error
    assert words in str(caught.value)
    assert len(hosted.requests) == len(list(read_events(tmp_path / "trace.jsonl"))) == requests
    assert KEY not in "".join(traceback.format_exception(caught.value)) + (tmp_path / "trace.jsonl").read_text()


def test_a_silent_server_times_out(send, hosted, monkeypatch):
    monkeypatch.setenv("AGENTCF_TIMEOUT", "0.02")
    hosted.script = lambda body: Hangs()
    with pytest.raises(errors.TimedOut, match="AGENTCF_TIMEOUT"):
        send()


def test_an_unreachable_server_is_named(monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        monkeypatch.setenv("AGENTCF_BASE_URL", f"http://{address}/v1")
        with pytest.raises(errors.Unavailable, match=address):
            connect("compatible:m").send(REQUEST)


def test_a_retry_waits_as_long_as_the_server_asks(provider, hosted, monkeypatch):
    waits = []
    monkeypatch.setitem(client._RETRY_POLICY, "sleep", waits.append)
    hosted.script = [Fails(429, headers={"retry-after": "7"}), OSLO]
    assert connect(provider).send(REQUEST).text == OSLO.text
    assert waits == [7]


def test_the_budget_is_charged_what_was_used_and_stops_a_call_that_might_not_fit(send, hosted):
    hosted.script = [Fails(500), OSLO]
    budget = MemoryBudget(REQUEST.most_tokens() + 41, "tokens")
    send(budget=budget)
    assert budget.spent == 42
    with pytest.raises(BudgetSpent):
        send(budget=budget)
    assert len(hosted.requests) == 2


def test_a_trace_serves_as_a_cache_for_the_same_request_only(send, hosted, tmp_path):
    hosted.script = [OSLO, Says("Bergen")]
    first = send(trace=Trace(tmp_path / "trace.jsonl"))
    replies = recorded_replies(tmp_path / "trace.jsonl")
    assert send(replies=replies) == first
    assert send(Chat(messages=MESSAGES), replies=replies).text == "Bergen"


class Stop(BaseModel):
    city: City = Field(default=City(name="Oslo"), description="Where.")
    kind: Literal["rest"] = "rest"
    nights: int | None = Field(default=None, ge=1)
    title: str = ""


class Trip(BaseModel):
    stops: tuple[Stop, ...] = ()
    default: list[list[int]] = Field(default_factory=list)


def test_nested_records_with_defaults_get_a_schema_that_strict_mode_takes(provider, hosted):
    hosted.script = [Says("{}")]
    connect(provider).send(Chat(messages=MESSAGES, shape=Trip))
    (sent,) = hosted.requests
    schema = (sent["output_config"]["format"] if "system" in sent else sent["response_format"]["json_schema"])["schema"]
    waiting = [schema]
    while waiting:
        node = waiting.pop()
        assert not node.keys() & {"default", "$ref", "$defs", "oneOf", "allOf"}
        if node.get("type") == "object":
            assert (node["required"], node["additionalProperties"]) == (list(node["properties"]), False)
        waiting += [*node.get("properties", {}).values(), *node.get("anyOf", ()), *filter(None, [node.get("items")])]
    assert schema["properties"]["stops"]["items"]["properties"]["city"]["description"].startswith("Where.")
    trip = Trip(stops=(Stop(), Stop(nights=2)), default=[[1]]).model_dump(mode="json")
    jsonschema.validate(trip, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(trip | {"stops": [trip["stops"][0] | {"kind": "work"}]}, schema)
