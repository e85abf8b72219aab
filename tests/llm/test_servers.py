"""How other servers differ from OpenAI, through its real SDK."""

import asyncio
import json

import pytest
from support.scripted_server import Fails, Says, Sends

from agentcf.llm import client
from agentcf.llm.errors import LLMError, Refused
from agentcf.llm.exchange import Chat, Message
from agentcf.llm.providers import connect

ASK = Chat(messages=(Message(role="user", content="Yes or no?"),))


@pytest.fixture(autouse=True)
def other_server(hosted, monkeypatch):
    monkeypatch.setenv("AGENTCF_BASE_URL", f"{hosted.url}/v1")
    monkeypatch.setattr(client, "BACKOFF", lambda state: 0)


def sends(body):
    return Sends(json.dumps(body), "application/json")


def completion(message, **choice):
    return sends({"choices": [{"message": {"role": "assistant", **message}, "finish_reason": "stop", **choice}]})


@pytest.mark.parametrize("in_loop", [False, True])
def test_each_argument_that_a_server_rejects_is_tried_once(hosted, in_loop):
    def picky(body):
        if "max_tokens" in body:
            return Fails(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if body.get("max_completion_tokens", 0) > 8192:
            return Fails(400, "'max_tokens' or 'max_completion_tokens' is too large. The context length is 8192.")
        unknown = body.keys() & {"temperature", "logprobs", "top_logprobs"}
        return Fails(400, f"Unsupported value: {min(unknown)}") if unknown else Says("no")

    hosted.script, llm = picky, connect("compatible:m", None)
    request = ASK.model_copy(update={"logprobs": True})
    assert (asyncio.run(llm.send_async(request)) if in_loop else llm.send(request)).text == "no"
    assert llm.send(ASK.model_copy(update={"max_tokens": 50})).text == "no"
    assert len(hosted.requests) == 6
    assert hosted.requests[-1]["max_completion_tokens"] == 50


def test_a_prompt_that_is_itself_too_long_ends_in_the_servers_words(hosted):
    hosted.script = lambda body: Fails(400, "The maximum context length is 8 tokens.")
    with pytest.raises(LLMError, match="context length is 8"):
        connect("compatible:m", None).send(ASK)
    assert len(hosted.requests) == 2


def test_only_a_sample_is_drawn_at_a_temperature(hosted):
    hosted.script, llm = lambda body: Says("no"), connect("ollama:m", None)
    llm.send(ASK)
    llm.send(ASK.model_copy(update={"seed": 0}))
    assert [each["temperature"] for each in hosted.requests] == [0, 1]


def test_the_headers_for_openai_reach_only_openai(hosted, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer private\nX-Gateway: private")
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("AGENTCF_API_KEY", "own")
    hosted.script = lambda body: Says("no")
    connect("compatible:m", None).send(ASK)
    connect("openai:m", None).send(ASK)
    other, own = hosted.headers
    assert "private" not in str(other) and other.get_all("authorization") == ["Bearer own"]
    assert own["x-gateway"] == "private"


@pytest.mark.parametrize(
    "fault",
    [
        sends({"error": {"code": 502, "message": "Upstream failed"}}),
        sends({"error": "overloaded"}),
        completion({"content": "ye"}, finish_reason="error"),
        completion({"content": "ye"}, error={"code": 429, "message": "Slow down"}),
    ],
)
def test_a_passing_fault_inside_a_success_is_tried_again(hosted, fault):
    hosted.script = [fault, Says("no")]
    assert connect("compatible:m", None).send(ASK).text == "no"


def test_a_lasting_fault_inside_a_success_is_reported(hosted):
    hosted.script = [sends({"error": {"code": 402, "message": "Top up"}})]
    with pytest.raises(LLMError, match=r"out of credit.*Top up"):
        connect("compatible:m", None).send(ASK)


@pytest.mark.parametrize(
    ("message", "first", "text"),
    [
        ({"content": "<think>yes or no?</think>\n\nno"}, "<think>", "no"),
        ({"content": "no, wait, yes?\n</think>\nno"}, "no", "no"),
        ({"content": "<think>yes, or"}, "<think>", ""),
        ({"content": "no", "reasoning": "no doubt"}, "no", "no"),
        ({"content": "no"}, "Okay", "no"),
        ({"content": [{"type": "thinking", "thinking": "yes?"}, {"type": "text", "text": "no"}]}, "yes", "no"),
        ({"content": '{"said": "</think>"}'}, "Okay", '{"said": "</think>"}'),
    ],
)
def test_thoughts_and_their_probabilities_are_no_part_of_a_reply(hosted, message, first, text):
    token = {"token": first, "logprob": 0}
    hosted.script = [completion(message, logprobs={"content": [token | {"top_logprobs": [token]}]})]
    reply = connect("compatible:m", None).send(ASK)
    assert (reply.text, reply.first_tokens) == (text, None)


@pytest.mark.parametrize(
    ("context", "words", "kept", "written", "fits"),
    [
        (4096, 6000, 3000, 10, False),
        (4096, 500, 500, 3700, False),
        (None, 6000, 4096, 10, False),
        (32768, 6000, 6020, 10, True),
        (None, 3000, 3020, 10, True),
    ],
)
def test_ollama_is_not_believed_once_its_context_overflows(hosted, monkeypatch, context, words, kept, written, fits):
    def loaded(handler):
        models = [{"name": "m:latest", "context_length": context}]
        handler._send(200 if context and handler.path == "/api/ps" else 404, json.dumps({"models": models}))

    monkeypatch.setattr(hosted.RequestHandlerClass, "do_GET", loaded, raising=False)
    usage = {"prompt_tokens": kept, "completion_tokens": written}
    hosted.script = [sends({"choices": [{"message": {"content": "no"}}], "usage": usage})]
    llm, request = connect("ollama:m", None), Chat(messages=(Message(role="user", content="word " * words),))
    if fits:
        assert llm.send(request).text == "no"
    else:
        with pytest.raises(LLMError, match="OLLAMA_CONTEXT_LENGTH"):
            llm.send(request)


def test_a_refusal_of_claudes_keeps_its_reason(hosted):
    why = {"type": "refusal", "category": "bio", "explanation": "It asks for a lab method."}
    usage = {"input_tokens": 1, "output_tokens": 0}
    hosted.script = [sends({"content": [], "stop_reason": "refusal", "stop_details": why, "usage": usage})]
    with pytest.raises(Refused, match=r"lab method.*bio"):
        connect("anthropic", None).send(ASK)
