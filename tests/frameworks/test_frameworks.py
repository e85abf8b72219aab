"""Each framework takes the plain functions as they are, and runs its own agent loop against a loopback server."""

import json
import re

import agents
import langchain.agents
import openai
import pydantic_ai
import pytest
from support.tool_calling import RAIN, SLIP, SLIP_CHANCE, calling

import agentcf

agents.set_tracing_disabled(True)


def openai_agents(toolset):
    tools = [agents.function_tool(function) for function in toolset.functions()]
    agent = agents.Agent("analyst", tools=tools, model=agents.OpenAIResponsesModel("scripted", openai.AsyncOpenAI()))
    return agents.Runner.run_sync(agent, "Would I have slipped?").final_output


def pydantic_agent(toolset):
    return pydantic_ai.Agent("openai-chat:scripted", tools=toolset.functions()).run_sync("Would I have slipped?").output


def langchain_agent(toolset):
    agent = langchain.agents.create_agent("openai:scripted", tools=toolset.functions())
    return agent.invoke({"messages": [{"role": "user", "content": "Would I have slipped?"}]})["messages"][-1].text


@pytest.fixture(params=[openai_agents, pydantic_agent, langchain_agent], ids=lambda run: run.__name__)
def run(request, hosted):
    def results(toolset, *turns):
        hosted.script = calling(*turns)
        return json.loads(request.param(toolset))

    return results


def test_a_round_trip_brings_back_the_computed_answer(run):
    (result,) = run(agentcf.Toolset(), [("evaluate", SLIP)])
    assert json.loads(result)["value"] == pytest.approx(SLIP_CHANCE)


def test_a_mistake_comes_back_as_text_and_the_run_goes_on(run):
    misspelt, incomplete = SLIP | {"query": "P(slipery)"}, {"model": RAIN}
    first, second, third = run(
        agentcf.Toolset(), [("evaluate", misspelt)], [("evaluate", incomplete)], [("evaluate", SLIP)]
    )
    assert "Did you mean `slippery`?" in first
    assert re.search("required|error", second)  # The framework checks the signature, and words this itself.
    assert json.loads(third)["value"] == pytest.approx(SLIP_CHANCE)


def test_parallel_calls_with_nested_and_null_arguments_all_run(run):
    @agentcf.record
    def approve(amount, limit=100):
        return amount <= limit

    approve(500)
    toolset = agentcf.Toolset(pipelines=[approve], episodes=[agentcf.last_episode()])
    costs = [{"variable": "wet", "cost": None}, {"variable": "sprinkler", "cost": 2}]
    change = {"kind": "setting", "target": "limit", "value": 1000, "call": None}
    ranked, replayed = run(
        toolset,
        [
            ("rank_interventions", {"model": RAIN, "outcome": "not slippery", "given": None, "costs": costs}),
            ("replay", {"episode": "last", "changes": [change]}),
        ],
    )
    assert {option["variable"] for option in json.loads(ranked)["result"]["options"]} == {"rain", "sprinkler"}
    assert json.loads(replayed)["value"] == 1


def test_every_tool_reaches_the_model_with_its_description_and_the_notation(run, hosted, tmp_path):
    from agentcf.evolve import Bank

    store = agentcf.Store(tmp_path / "store.db")
    toolset = agentcf.Toolset(
        store, models={"rain": agentcf.parse(RAIN)}, beliefs=agentcf.Beliefs(store), bank=Bank(store)
    )
    run(toolset)
    sent = {tool["name"]: tool for tool in (each.get("function", each) for each in hosted.requests[0]["tools"])}
    assert set(sent) == set(toolset.names)
    for ours in toolset.openai_responses():
        theirs = sent[ours["name"]]
        assert theirs["description"] == ours["description"]
        for name, argument in ours["parameters"]["properties"].items():
            assert theirs["parameters"]["properties"][name].get("description") == argument.get("description")
