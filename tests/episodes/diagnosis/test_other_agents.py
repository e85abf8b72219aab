"""Postmortems of agents that stream, have thresholds, or lack a simulator. A function stands in for the model."""

import json

import pytest
from support.fake_providers import Provider

import agentcf
from agentcf import Change
from agentcf.budget import MemoryBudget, run_budget

RULES = "You are a clerk.\nNever refund.\nBe brief.\nSign off."


def quiet(agent, **options):
    return agentcf.postmortem(agentcf.last_episode(), agent, progress=lambda _: None, **options)


@pytest.mark.parametrize(
    ("guilty", "kind", "source"), [("Never refund.", "prompt", "the system prompt"), ("lost", "tool_result", "track")]
)
def test_a_streamed_run_blames_whoever_said_it(guilty, kind, source):
    def policy(body):
        if len(body["messages"]) == 1:
            return [("track", {}), ("age", {})]
        return "bad" if guilty in json.dumps(body) else "good"

    client = agentcf.wrap(Provider(policy).openai())
    tools = {"track": agentcf.tool(name="track")(lambda: "lost"), "age": agentcf.tool(name="age")(lambda: "12")}

    def ask(messages):
        chunks = client.chat.completions.create(model="m", messages=messages, stream=True)
        return [each.choices[0].delta for each in chunks if each.choices]

    @agentcf.record
    def agent():
        messages = [{"role": "system", "content": RULES}]
        calls = [call for delta in ask(messages) for call in delta.tool_calls or () if call.id]
        messages += [{"role": "tool", "tool_call_id": x.id, "content": tools[x.function.name]()} for x in calls]
        return "".join(each.content or "" for each in ask(messages)) == "good"

    agent()
    assert [(x.kind, x.text, x.source) for x in quiet(agent).causes] == [(kind, guilty, source)]


@pytest.mark.parametrize(
    ("passes", "fix"),
    [
        (lambda sure, top_k, warm: sure < 0.6, Change.setting("sure", 0.45)),
        (lambda sure, top_k, warm: top_k > 10, Change.setting("top_k", 30)),
        (lambda sure, top_k, warm: warm, Change.setting("temperature", 0.75)),
    ],
)
def test_a_number_at_its_default_is_a_suspect(passes, fix):
    model = agentcf.tool(name="model", llm=True)(lambda prompt, temperature: temperature < 1)

    @agentcf.record
    def agent(sure=0.9, top_k=3, temperature=1.5):
        return passes(sure, top_k, model(RULES, temperature))

    agent()
    assert [(x.kind, x.change) for x in quiet(agent).causes] == [("setting", fix)]


def test_a_number_is_a_suspect_in_a_run_with_no_model():
    agent = agentcf.record(name="approve")(lambda amount, limit=100: amount <= limit)
    agent(500)
    assert quiet(agent).best == (Change.setting("limit", 1000),)


def test_neither_a_label_nor_a_cap_on_effort_is_blamed_for_letting_the_mistake_happen():
    model = agentcf.tool(name="model", llm=True)(lambda prompt: "bad")
    agent = agentcf.record(name="agent")(lambda max_turns=2, user_id=4: model(RULES) and max_turns * user_id < 8)
    agent()
    assert quiet(agent).causes == ()


@pytest.mark.parametrize("needed", ["", "Be brief."])
def test_the_answer_leads_with_the_removal_that_reaches_a_write_with_no_simulator(needed):
    pay = agentcf.tool(name="pay")(lambda amount: True)
    model = agentcf.tool(name="model", llm=True)(lambda prompt: 80 * (needed in prompt and "Never" not in prompt))
    agent = agentcf.record(name="agent")(lambda: bool(amount := model(f"{RULES}\nSmile.\nBow.\nWave.")) and pay(amount))
    agent()
    found = quiet(agent)
    assert (found.causes, found.complete) == ((), False)
    assert found.headline.startswith("No cause was shown. With Change.remove('Never refund.'), the agent calls pay(")


def test_single_calls_are_charged_to_a_triggers_budget():
    model = agentcf.tool(name="model", llm=True)(lambda prompt: "Never" not in prompt)
    agent = agentcf.record(name="agent")(lambda: model(RULES + "".join(f"\nRule {n}." for n in range(40))))
    agent()
    token = run_budget.set(shared := MemoryBudget(None, "runs"))
    try:
        found = quiet(agent)
    finally:
        run_budget.reset(token)
    assert found.causes and shared.spent >= found.calls


def test_a_tool_that_returns_an_answer_is_replayed():
    site = agentcf.parse("rain = bernoulli(0.3)\nwet = rain or bernoulli(0.5)")
    ask = agentcf.tool(name="ask")(lambda: agentcf.query(site, "P(wet[rain=0] | wet)"))
    tell = agentcf.tool(name="tell")(lambda answer: answer.interventional)
    agent = agentcf.record(name="agent")(lambda least=0.6: (answer := ask()).interventional == tell(answer) > least)
    assert agent() is False
    result = agentcf.replay(agentcf.last_episode().path, agent, Change.setting("least", 0.4))
    assert (result.outcome, result.answer.exact) == (True, True)
