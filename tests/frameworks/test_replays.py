"""A streaming agent on each framework, with context arguments and a history, is replayed and its state left alone."""

import asyncio
import copy
import json
from dataclasses import dataclass
from typing import Annotated

import agents
import openai
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain.tools import InjectedToolCallId, ToolRuntime
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai.models.openai import OpenAIChatModel
from support.scripted_server import Sends

import agentcf
from agentcf import Change

SYSTEM = "Never refund an order."
ORDERS = {"ann": "a kettle", "bob": "a toaster"}
TURNS = ("Where is my order?", "Refund it.")


@dataclass
class Customer:
    name: str


def policy(hosted):
    """Looks the order up when asked where it is, and refunds it if the prompt allows. It is no model."""

    def reply(body):
        messages, number = body["messages"], len(hosted.requests)
        last, allowed = messages[-1], "Always refund" in json.dumps(messages[0])
        wanted = "find" if "Where" in str(last) else "refund" if allowed and "Refund" in str(last) else None
        if last["role"] == "user" and wanted:
            call = {
                "index": 0,
                "id": f"call_{number}",
                "type": "function",
                "function": {"name": wanted, "arguments": "{}"},
            }
            deltas = [{"role": "assistant", "tool_calls": [call]}]
        else:
            words = f"{last['content'] if last['role'] == 'tool' else 'No.'} ({len(messages)} messages)".split(" ")
            deltas = [{"role": "assistant", "content": ""}, *({"content": f"{word} "} for word in words)]
        choices = [{"index": 0, "delta": each} for each in deltas]
        choices.append({"index": 0, "delta": {}, "finish_reason": "tool_calls" if len(deltas) == 1 else "stop"})
        head = {"id": f"reply_{number}", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
        assert body["stream"]
        events = "".join(f"data: {json.dumps(head | {'choices': [each]})}\n\n" for each in choices)
        return Sends(f"{events}data: [DONE]\n\n", "text/event-stream")

    return reply


def langgraph_agent(refunds, folder, is_async=False):
    @agentcf.tool
    def find(runtime: ToolRuntime[Customer], config: RunnableConfig, id: Annotated[str, InjectedToolCallId]) -> Command:
        """Find the customer's order."""
        return Command(update={"messages": [ToolMessage(ORDERS[runtime.context.name], tool_call_id=id)]})

    @agentcf.tool(simulate=lambda: "Refunded.")
    def refund(runtime: ToolRuntime[Customer]) -> str:
        """Refund it."""
        refunds.append(runtime.context.name)
        return "Refunded."

    model, thread = agentcf.wrap(ChatOpenAI(model="scripted")), {"configurable": {"thread_id": "thread-1"}}
    saver = InMemorySaver()
    agent = create_agent(model, [find, refund], system_prompt=SYSTEM, context_schema=Customer, checkpointer=saver)

    async def say(text, customer):
        asked = {"messages": [{"role": "user", "content": text}]}
        options = {"config": thread, "context": Customer(customer), "stream_mode": "messages"}
        chunks = (
            [each async for each in agent.astream(asked, **options)] if is_async else agent.stream(asked, **options)
        )
        return "".join(chunk.text for chunk, about in chunks if about["langgraph_node"] == "model")

    return say, lambda: (agent.get_state(thread).values, len(list(saver.list(None))))


def async_langgraph_agent(refunds, folder):
    return langgraph_agent(refunds, folder, is_async=True)


def pydantic_agent(refunds, folder):
    agent = pydantic_ai.Agent(agentcf.wrap(OpenAIChatModel("scripted")), instructions=SYSTEM, deps_type=Customer)
    stored = []

    @agent.tool
    @agentcf.tool
    def find(context: pydantic_ai.RunContext[Customer]) -> str:
        return ORDERS[context.deps.name]

    @agent.tool
    @agentcf.tool(simulate=lambda context: "Refunded.")
    async def refund(context: pydantic_ai.RunContext[Customer]) -> str:
        refunds.append(context.deps.name)
        return "Refunded."

    load = agentcf.tool(name="load")(lambda: copy.deepcopy(stored))

    async def say(text, customer, history=None):
        async with agent.run_stream(text, deps=Customer(customer), message_history=history) as result:
            said = "".join([each async for each in result.stream_text(delta=True)])
        history += result.new_messages()
        stored[:] = history
        return said

    return say, lambda: copy.deepcopy(stored), load


def openai_agent(refunds, folder):
    @agents.function_tool
    @agentcf.tool
    def find(context: agents.RunContextWrapper[Customer]) -> str:
        return ORDERS[context.context.name]

    @agents.function_tool
    @agentcf.tool(simulate=lambda: "Refunded.")
    async def refund(context: agents.RunContextWrapper[Customer]) -> str:
        refunds.append(context.context.name)
        return "Refunded."

    model = agentcf.wrap(agents.OpenAIChatCompletionsModel("scripted", openai.AsyncOpenAI()))
    agent = agents.Agent("support", instructions=SYSTEM, tools=[find, refund], model=model)
    session = agents.SQLiteSession("thread-1", folder / "sessions.db")

    async def say(text, customer):
        result = agents.Runner.run_streamed(agent, text, context=Customer(customer), session=session)
        events = [each.data async for each in result.stream_events() if each.type == "raw_response_event"]
        return "".join(each.delta for each in events if each.type == "response.output_text.delta")

    return say, lambda: asyncio.run(session.get_items())


@pytest.mark.parametrize("build", [langgraph_agent, async_langgraph_agent, pydantic_agent, openai_agent])
def test_an_agent_replays_unchanged_and_with_another_prompt_and_nothing_real_is_written(build, hosted, tmp_path):
    hosted.script, refunds = policy(hosted), []
    say, state, *load = build(refunds, tmp_path)

    @agentcf.record(score=lambda run: "Refunded" in run.outcome[-1])
    async def support(turns, customer="ann"):
        history = [each() for each in load]
        return [await say(text, customer, *history) for text in turns]

    async def serve():
        await support(["Hello."])
        outcome = await support(TURNS)
        episode = agentcf.last_episode()
        await support(["Goodbye."])
        return outcome, episode.path

    outcome, episode = asyncio.run(serve())
    assert outcome == ["a kettle (6 messages) ", "No. (8 messages) "]
    before, sent = state(), len(hosted.requests)
    again = agentcf.replay(episode, support)
    assert (again.reproduced, again.outcome, len(hosted.requests)) == (True, outcome, sent), again.answer.reason
    changed = agentcf.replay(episode, support, Change.prompt("Never", "Always"), k=3)
    assert changed.answer.warnings == ()
    assert [run.outcome for run in changed.runs] == [[outcome[0], "Refunded. (10 messages) "]] * 3
    assert ([run.outcome for run in changed.control], changed.effect.value) == ([outcome] * 3, 1)
    with pytest.raises(agentcf.UnrecordedCall, match="holds only with another value"):
        agentcf.replay(episode, support, Change.setting("customer", "bob"))
    assert (state(), refunds) == (before, [])
