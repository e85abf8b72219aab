"""What a replay or a fork sends to each provider, and what it makes of a refusal."""

import itertools
import json
import time
import uuid

import anthropic
import httpx2
import openai
import pytest
from support.fake_providers import Provider

import agentcf
from agentcf import Change, ReplayError

pytestmark = pytest.mark.usefixtures("in_process")
HELLO = [{"role": "user", "content": "hello"}]


def served_by(provider, urls):
    def answer(request):
        urls.append(request.url)
        path = request.url.path.replace("messages", "").rpartition("/")[2]
        url = request.url.copy_with(path="/messages") if "Predict" in path else request.url
        return provider._answer(httpx2.Request("POST", url, content=request.content))

    return httpx2.Client(transport=httpx2.MockTransport(answer))


def chat(client, messages=HELLO, **options):
    return client.chat.completions.create(model="small", messages=messages, **options).choices[0].message.content


def test_the_same_model_on_another_server_is_asked():
    clients = {
        name: agentcf.wrap(Provider(lambda body, x=name: x).openai(base_url=f"http://{name}.invalid")) for name in "ab"
    }
    run = agentcf.record(lambda server="a": chat(clients[server]))
    run()
    assert agentcf.replay(agentcf.last_episode(), run, Change.setting("server", "b"), k=2).runs[0].outcome == "b"


def test_a_change_of_model_reaches_the_other_azure_deployment():
    http = served_by(Provider(lambda body: "ok"), urls := [])
    client = openai.AzureOpenAI(azure_endpoint="http://a.invalid", api_key="k", api_version="v", http_client=http)
    run = agentcf.record(lambda: chat(agentcf.wrap(client)))
    run()
    agentcf.replay(agentcf.last_episode(), run, Change.model("large"), k=2)
    assert sorted(url.path.split("/")[3] for url in urls) == ["large"] * 2 + ["small"] * 3


def test_changes_of_model_prompt_and_reply_reach_vertex():
    urls = []
    http = served_by(Provider(lambda body: "right" if "/large:" in urls[-1].path or "bye" in str(body) else "no"), urls)
    client = agentcf.wrap(anthropic.AnthropicVertex(region="r", project_id="p", access_token="t", http_client=http))
    run = agentcf.record(
        lambda: client.messages.create(model="small", max_tokens=9, messages=HELLO).content[-1].text == "right"
    )
    run()
    for change in (Change.model("large"), Change.prompt("hello", "bye"), Change.action(0, text="right")):
        assert agentcf.replay(agentcf.last_episode(), run, change, k=2).effect.value == 1


@pytest.mark.parametrize(
    "sealed",
    [
        {
            "type": "reasoning",
            "id": "r",
            "summary": [{"type": "summary_text", "text": "hello"}],
            "encrypted_content": "hello",
        },
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "hello", "signature": "s"}]},
        {"role": "assistant", "content": [{"type": "redacted_thinking", "data": "xhellox"}]},
        {"role": "user", "content": [{"type": "input_image", "image_url": "data:image/png;base64,hello"}]},
    ],
)
def test_a_change_of_prompt_spares_what_is_signed_encrypted_or_encoded(sealed):
    client = agentcf.wrap((provider := Provider(lambda body: "ok")).openai())
    run = agentcf.record(lambda: client.responses.create(model="m", input=[sealed, *HELLO]).output_text)
    run()
    agentcf.replay(agentcf.last_episode(), run, Change.prompt("hello", "bye"), k=2)
    assert provider.requests[1]["input"] == [sealed, {"role": "user", "content": "bye"}]


def test_random_ids_and_ignored_fields_do_not_keep_a_request_from_matching():
    client = agentcf.wrap(Provider(lambda body: "Friday").openai(), ignore=["metadata"])

    @agentcf.record
    def run():
        call = {"id": uuid.uuid4().hex, "type": "function", "function": {"name": "track", "arguments": "{}"}}
        history = [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": ""},
        ]
        return chat(client, history, metadata={"trace": call["id"]})

    run()
    assert agentcf.replay(agentcf.last_episode(), run).reproduced


def test_a_request_that_the_replay_spoilt_is_not_the_agents_failure():
    client = agentcf.wrap(Provider(lambda body: 400 if "bye" in str(body) else "ok").openai())
    run = agentcf.record(lambda word="hello": chat(client, [{"role": "user", "content": word}]) == "ok")
    run()
    with pytest.raises(ReplayError, match="was rejected"):
        agentcf.replay(agentcf.last_episode(), run, Change.prompt("hello", "bye"), k=2)
    assert agentcf.replay(agentcf.last_episode(), run, Change.setting("word", "bye"), k=2).effect.value == -1


def test_a_reply_that_the_provider_keeps_cannot_be_changed():
    client = agentcf.wrap((provider := Provider(lambda body: "ok")).openai())
    create = client.responses.create
    run = agentcf.record(lambda: create(model="m", input="b", previous_response_id=create(model="m", input="a").id).id)
    run()
    with pytest.raises(ReplayError, match="previous_response_id"):
        agentcf.replay(agentcf.last_episode(), run, Change.action(0, text="other"))
    assert len(provider.requests) == 2


def test_a_reply_that_came_after_the_new_timeout_is_not_used():
    replies = itertools.count()
    client = agentcf.wrap(Provider(lambda body: time.sleep(0.02) or str(next(replies))).openai())
    run = agentcf.record(lambda timeout=9: chat(client, timeout=timeout))
    run()
    assert not agentcf.replay(agentcf.last_episode(), run, Change.setting("timeout", 0.001), k=2).answer.exact


SAID = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "no"}]}
CLAUDE = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "no"}]}


@pytest.mark.parametrize(
    ("settings", "asked", "reply"),
    [
        (
            {"max_tokens": 99, "output_config": {"effort": "low"}, "stop_sequences": ["END"]},
            {"messages": HELLO},
            CLAUDE,
        ),
        ({"max_tokens": 32000, "system": "Be brief."}, {"messages": HELLO}, CLAUDE),
        (
            {"reasoning": {"effort": "high"}, "text": {"verbosity": "low"}, "previous_response_id": "r0"},
            {"input": HELLO},
            {"output": [SAID]},
        ),
        ({"max_output_tokens": 99}, {"input": "hello"}, {"output": [SAID]}),
        (
            {"seed": 3, "min_p": 0.1},
            {"messages": HELLO, "stream": True},
            {"choices": [{"message": {"role": "assistant", "content": "no"}}]},
        ),
    ],
)
def test_a_fork_sends_the_logged_request_as_it_was_but_for_the_change(settings, asked, reply):
    provider = Provider(
        lambda body: "yes" if "bye" in json.dumps(body["input" if "input" in asked else "messages"]) else "no"
    )
    (log,) = agentcf.import_episodes([{"request": {"model": "m", **settings, **asked}, "response": reply}])
    client = provider.anthropic() if reply is CLAUDE else provider.openai()
    result = agentcf.fork(log, client, Change.prompt("hello", "bye"), k=2, score=lambda run: run.outcome == "yes")
    assert result.effect.value == 1 and all(settings.items() <= each.items() for each in provider.requests)


def test_a_fork_reports_the_error_that_stopped_it():
    (log,) = agentcf.import_episodes([*HELLO, {"role": "assistant", "content": "ok"}])
    client = Provider(lambda body: 400).openai()
    for request, words in (({"temprature": 0}, "HTTP 400, bad"), ({"temperature": object()}, "TypeError")):
        with pytest.raises(ReplayError, match=words):
            agentcf.fork(log, client, Change.prompt("hello", "bye"), k=2, request={"model": "m", **request})
