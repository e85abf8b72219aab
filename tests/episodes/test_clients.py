import asyncio
import json

import openai
import pytest
from support.fake_providers import KEY, Provider
from support.scripted_server import Says

import agentcf
from agentcf import Change

QUESTION = [{"role": "user", "content": "Weather?"}]
TWO_CALLS = [("weather", {"city": "Oslo"}), ("weather", {"city": "Rome"})]


def of_chat(reply):
    message = reply.choices[0].message
    return message.content or "", [
        (x.function.name, json.loads(x.function.arguments)) for x in message.tool_calls or ()
    ]


def of_response(reply):
    return reply.output_text, [(x.name, json.loads(x.arguments)) for x in reply.output if x.type == "function_call"]


def of_message(reply):
    text = "".join(x.text for x in reply.content if x.type == "text")
    return text, [(x.name, x.input) for x in reply.content if x.type == "tool_use"]


def chat(client):
    return of_chat(client.with_options(timeout=5).chat.completions.create(model="m", messages=QUESTION))


def chat_stream(client):
    with client.chat.completions.stream(model="m", messages=QUESTION) as stream:
        return of_chat(stream.get_final_completion())


def responses(client):
    return of_response(client.responses.create(model="m", input=QUESTION))


def responses_stream(client):
    with client.responses.stream(model="m", input=QUESTION) as stream:
        return of_response(stream.get_final_response())


def messages(client):
    return of_message(client.messages.create(model="m", max_tokens=9, messages=QUESTION))


def messages_stream(client):
    with client.messages.stream(model="m", max_tokens=9, messages=QUESTION) as stream:
        return of_message(stream.get_final_message())


async def async_chat(client):
    return of_chat(await client.chat.completions.create(model="m", messages=QUESTION))


async def async_chat_stream(client):
    async with client.chat.completions.stream(model="m", messages=QUESTION) as stream:
        return of_chat(await stream.get_final_completion())


async def async_messages_stream(client):
    async with client.messages.stream(model="m", max_tokens=9, messages=QUESTION) as stream:
        return of_message(await stream.get_final_message())


WAYS = [(way, "openai") for way in (chat, chat_stream, responses, responses_stream)]
WAYS += [(messages, "anthropic"), (messages_stream, "anthropic"), (async_messages_stream, "async_anthropic")]
WAYS += [(async_chat, "async_openai"), (async_chat_stream, "async_openai")]


@pytest.mark.parametrize("reply", ["Rain, then sun.", TWO_CALLS])
@pytest.mark.parametrize(("way", "kind"), WAYS)
def test_each_way_of_calling_records_replays_and_takes_another_action(way, kind, reply, request):
    if reply is TWO_CALLS or "async" not in kind:
        request.getfixturevalue("in_process")
    provider = Provider(lambda body: reply)
    client, run = agentcf.wrap(agentcf.wrap(getattr(provider, kind)())), agentcf.record(way)
    expected = (reply, []) if isinstance(reply, str) else ("", reply)
    assert (asyncio.run(run(client)) if "async" in kind else run(client)) == expected
    episode, given = agentcf.last_episode(), {"client": client}
    assert KEY not in episode.path.read_text()
    again = agentcf.replay(episode.path, run, given=given)
    assert (again.reproduced, again.outcome) == (True, expected)
    action = Change.action(0, text="Checking.", tool="forecast", arguments={"days": 2})
    changed = agentcf.replay(episode, run, action, given=given)
    assert changed.outcome == ("Checking.", [("forecast", {"days": 2})])
    assert (changed.divergence.where, changed.divergence.first) == ("output.text", expected[0])
    assert len(provider.requests) == 1


def test_a_client_with_its_own_connection_works_inside_and_outside_an_episode(hosted):
    hosted.script = [Says("outside"), Says("inside")]
    with agentcf.wrap(openai.OpenAI()) as client:
        run = agentcf.record(lambda: chat(client)[0])
        assert (chat(client)[0], run()) == ("outside", "inside")
        assert agentcf.replay(agentcf.last_episode(), run).outcome == "inside"
    assert client.is_closed()


def test_retries_and_errors_replay_and_an_echoed_key_is_stripped():
    statuses = [429, "Fine.", 400]
    client = agentcf.wrap(Provider(lambda body: statuses.pop(0)).openai())

    @agentcf.record
    def run():
        first = chat(client)[0]
        try:
            chat(client)
        except openai.BadRequestError as error:
            return first, error.status_code

    run()
    assert KEY not in agentcf.last_episode().path.read_text()
    assert agentcf.replay(agentcf.last_episode(), run).outcome == ("Fine.", 400)


@pytest.mark.parametrize(("way", "kind"), [(chat_stream, "openai"), (messages_stream, "anthropic")])
def test_redaction_sees_text_that_is_split_between_chunks(way, kind):
    client = agentcf.wrap(getattr(Provider(lambda body: "Ask Annabel now."), kind)())
    run = agentcf.record(redact=lambda text: text.replace("Annabel", "X"))(lambda: way(client)[0])
    assert run() == "Ask Annabel now."
    assert "Ask X now." in agentcf.last_episode().path.read_text()
    assert '"nab"' not in agentcf.last_episode().path.read_text()
    assert agentcf.replay(agentcf.last_episode(), run).reproduced


def test_a_stream_that_is_dropped_half_read_is_recorded():
    client = agentcf.wrap(Provider(lambda body: "word " * 50).openai())

    @agentcf.record
    def run():
        stream = client.chat.completions.create(model="m", messages=QUESTION, stream=True)
        return [next(stream).choices[0].delta.content for _ in range(3)]

    assert run() == [None, "wor", "d w"]
    assert agentcf.replay(agentcf.last_episode(), run).reproduced


def test_a_request_that_changes_something_at_the_provider_needs_permission():
    provider = Provider(lambda body: "")
    client = agentcf.wrap(provider.openai())
    run = agentcf.record(lambda content=b"a": bool(client.files.create(file=content, purpose="batch")))
    run()
    assert agentcf.replay(agentcf.last_episode(), run).reproduced
    with pytest.raises(agentcf.UnrecordedCall, match=r"live=\['/v1/files'\]"):
        agentcf.replay(agentcf.last_episode(), run, Change.setting("content", b"b"))
    assert len(provider.requests) == 1


def test_recorded_thinking_is_dropped_from_both_arms():
    provider = Provider(lambda body: "Yes.")
    client = agentcf.wrap(provider.anthropic())

    @agentcf.record
    def run(follow_up="Sure?"):
        first = client.messages.create(model="m", max_tokens=9, messages=QUESTION)
        history = [*QUESTION, {"role": "assistant", "content": first.content}, {"role": "user", "content": follow_up}]
        return of_message(client.messages.create(model="m", max_tokens=9, messages=history))

    run()
    agentcf.replay(agentcf.last_episode(), run, Change.setting("follow_up", "Why?"), k=2)
    assert ["thinking" in json.dumps(each) for each in provider.requests[1:]] == [True] + [False] * 4
