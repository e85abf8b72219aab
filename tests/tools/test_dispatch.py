"""The real SDKs, against a loopback server that checks that every call gets its result."""

import asyncio
import json
import threading

import anthropic
import openai
import pytest
from support.tool_calling import SLIP, SLIP_CHANCE, calling

import agentcf

QUESTION = {"role": "user", "content": "Would I have slipped on dry ground?"}


def chat(toolset, dispatch):
    client, messages = openai.OpenAI(), [QUESTION]
    while True:
        reply = client.chat.completions.create(model="scripted", messages=messages, tools=toolset.openai())
        if not (results := dispatch(reply)):
            return reply.choices[0].message.content
        messages += [reply.choices[0].message, *results]


def responses(toolset, dispatch):
    client, items = openai.OpenAI(), [QUESTION]
    while True:
        reply = client.responses.create(model="scripted", input=items, tools=toolset.openai_responses())
        if not (results := dispatch(reply)):
            return reply.output_text
        items += [*reply.output, *results]


def messages(toolset, dispatch):
    client, turns = anthropic.Anthropic(), [QUESTION]
    while True:
        reply = client.messages.create(model="scripted", max_tokens=100, messages=turns, tools=toolset.anthropic())
        if not (results := dispatch(reply)):
            return reply.content[0].text
        turns += [{"role": "assistant", "content": reply.content}, *results]


FORMS = {
    "object": lambda toolset, reply: toolset.dispatch(reply),
    "json": lambda toolset, reply: toolset.dispatch(reply.to_dict()),
    "async": lambda toolset, reply: asyncio.run(toolset.dispatch_async(reply)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("loop", [chat, responses, messages])
def test_a_round_trip_with_mistakes_and_then_parallel_calls(hosted, loop, form):
    toolset = agentcf.Toolset()
    mistakes = [
        ("evaluate", '{"model": "x = 1", "query": '),
        ("evalute", SLIP),
        ("evaluate", SLIP | {"query": "P(wat)"}),
    ]
    hosted.script = calling(mistakes, [("evaluate", SLIP), ("evaluate", SLIP | {"query": "P(wet)"})])
    said = loop(toolset, lambda reply: FORMS[form](toolset, reply))
    cut_off, unknown, misspelt, slip, wet = map(json.loads, json.loads(said))
    assert "one JSON object that holds: model, query" in cut_off["error"]
    assert "Did you mean `evaluate`?" in unknown["error"]
    assert "Did you mean `wet`?" in misspelt["error"]
    assert (slip["value"], wet["value"]) == pytest.approx((SLIP_CHANCE, 1 - 0.7 * 0.9))


USE = {"type": "tool_use", "id": "a", "name": "evaluate", "input": SLIP}
FUNCTION = {"name": "evaluate", "arguments": json.dumps(SLIP)}
CALLING = {"role": "assistant", "tool_calls": [{"id": "a", "function": FUNCTION}]}
ITEM = {"type": "function_call", "call_id": "a", **FUNCTION}


@pytest.mark.parametrize(
    "reply",
    [
        *({"role": "assistant", "content": [USE], "stop_reason": stop} for stop in ("max_tokens", "refusal")),
        {"role": "assistant", "content": [USE], "stop_reason": "schema_enforcement_failed"},
        *({"choices": [{"message": CALLING, "finish_reason": stop}]} for stop in ("length", "content_filter")),
        {"object": "response", "status": "incomplete", "output": [ITEM]},
        [ITEM | {"status": "incomplete"}],
    ],
)
def test_a_call_in_an_unfinished_reply_gets_an_error_and_is_not_run(reply):
    (message,) = agentcf.Toolset().dispatch(reply)
    assert "was not run" in str(message) and "identified" not in str(message)


def test_anthropic_gets_one_message_with_failures_marked():
    blocks = [{"type": "tool_use", "id": name, "name": name, "input": SLIP} for name in ("evaluate", "nothing")]
    (message,) = agentcf.Toolset().dispatch({"role": "assistant", "content": blocks})
    assert [(each["tool_use_id"], each["is_error"]) for each in message["content"]] == [
        ("evaluate", False),
        ("nothing", True),
    ]


def test_a_host_with_tools_of_its_own_can_dispatch_only_some_calls(hosted):
    hosted.script = calling([("weather", {}), ("evaluate", SLIP)])
    toolset = agentcf.Toolset()
    reply = openai.OpenAI().chat.completions.create(model="scripted", messages=[QUESTION], tools=toolset.openai())
    ours = [call for call in reply.choices[0].message.tool_calls if call.function.name in toolset.names]
    assert [each["tool_call_id"] for each in toolset.dispatch(ours)] == ["call_0_1"]


@pytest.mark.parametrize("reply", [None, "text", {"object": "chat.completion.chunk", "choices": [{"delta": {}}]}])
def test_what_is_not_a_reply_is_refused(reply):
    with pytest.raises(agentcf.AgentCFError, match="takes a whole reply"):
        agentcf.Toolset().dispatch(reply)


def test_parallel_calls_overlap_and_leave_the_event_loop_free():
    meeting = threading.Barrier(3, timeout=20)
    meet = agentcf.tool(name="meet", read_only=True)(lambda: meeting.wait())

    @agentcf.record
    def job(wait=0):
        if wait:
            meet()
        return wait

    job()
    toolset = agentcf.Toolset(pipelines=[job], episodes=[agentcf.last_episode()])
    arguments = json.dumps({"episode": "last", "changes": [{"kind": "setting", "target": "wait", "value": 1}]})
    calls = [{"type": "function_call", "call_id": id, "name": "replay", "arguments": arguments} for id in "ab"]

    async def main():
        running = asyncio.ensure_future(toolset.dispatch_async(calls))
        while not running.done():
            await asyncio.sleep(0.001)
            if meeting.n_waiting == 2:
                meeting.wait()
        return running.result()

    assert [json.loads(each["output"])["value"] for each in asyncio.run(main())] == [1, 1]


def test_a_recorded_agent_that_marks_its_dispatch_logs_no_claim_again_in_a_replay(hosted, store):
    hosted.script = calling([("evaluate", SLIP)])
    toolset, client = agentcf.Toolset(store), agentcf.wrap(openai.OpenAI())
    dispatch = agentcf.tool(toolset.dispatch)

    @agentcf.record
    def agent():
        return dispatch(client.chat.completions.create(model="scripted", messages=[QUESTION], tools=toolset.openai()))

    agent()
    assert agentcf.replay(agentcf.last_episode(), agent).reproduced
    assert len(agentcf.Ledger(store).claims()) == 1
