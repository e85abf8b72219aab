"""A postmortem with no candidates. A function stands in for the model throughout."""

import asyncio
import json
import random

import pytest
from support.fake_providers import Provider
from support.scripted_server import Says
from support.simulated_agents import Agent

import agentcf
from agentcf import Change, ReplayError

RULES = "You are a clerk.\nRefund up to 50\nRefund up to 500\nBe brief. Sign off."


def failure(policy, prompt=RULES, **options):
    """An agent of one call, which passes if the model says `good`."""
    asked = []
    model = agentcf.tool(name="model", llm=True, ignore=["asked"])(lambda text: asked.append(text) or policy(text))
    agent = agentcf.record(name="agent", **options)(lambda request: model(f"{prompt}\n{request}") == "good")
    while agent("Please refund my kettle."):
        pass
    asked.clear()
    return agentcf.last_episode(), agent, asked


def named(found):
    return [(each.kind, each.text) for each in found.causes]


def unless(*texts):
    return lambda text: "bad" if any(each in text for each in texts) else "good"


@pytest.mark.parametrize(("seed", "kind"), [(0, "line"), (2, "result"), (3, "description"), (4, "luck")])
def test_a_planted_fault_is_named_with_no_real_write(seed, kind):
    agent = Agent(seed, kind)
    found, verdict = agent.examine()
    assert (verdict.right, verdict.writes, found.complete) == (True, 0, True)
    assert found.causes[0].effect.interval.low > 0
    if kind != "luck":
        assert found.causes[0].step == 2 * agent.at


def test_the_change_mends_the_run_and_spares_a_line_that_holds_the_guilty_one(capsys):
    episode, agent, asked = failure(lambda text: "good" if "to 50\n" not in text and "to 500" in text else "bad")
    found = agentcf.postmortem(episode, agent)
    assert (named(found), found.calls) == ([("prompt", "Refund up to 50")], len(asked))
    assert "stops at 300" in capsys.readouterr().err
    assert str(found).startswith("The cause is “Refund up to 50” in the prompt.")
    assert agentcf.replay(episode, agent, found.causes[0].change).answer.value == 1
    assert "agentcf.cause" in json.dumps(agentcf.export_otlp(episode.path))


def test_an_instruction_of_two_sentences_is_named_whole():
    found = agentcf.postmortem(*failure(unless("Be brief. Sign off."))[:2])
    assert (named(found), found.best) == ([("prompt", "Be brief. Sign off.")], (Change.remove("Be brief. Sign off."),))


def test_one_line_that_mends_the_run_comes_before_several_that_tip_it_together():
    def policy(text):
        return "bad" if "to 50\n" in text and ("Be brief." in text or "Sign off." in text) else "good"

    assert named(agentcf.postmortem(*failure(policy)[:2])) == [("prompt", "Refund up to 50")]


def test_two_neighbours_that_each_suffice_are_two_causes():
    found = agentcf.postmortem(*failure(unless("Be brief.", "Sign off."))[:2])
    assert named(found) == [("prompt", "Be brief."), ("prompt", "Sign off.")]


def test_a_setting_that_holds_the_prompt_does_not_take_the_blame_for_a_line():
    model = agentcf.tool(name="model", llm=True)(unless("Sign off."))
    agent = agentcf.record(name="agent")(lambda prompt="Be kind.": model(prompt) == "good")
    agent(RULES)
    assert named(agentcf.postmortem(agentcf.last_episode(), agent)) == [("prompt", "Sign off.")]


def test_the_request_is_not_blamed_and_the_answer_says_what_was_ruled_out():
    found = agentcf.postmortem(*failure(unless("kettle"))[:2])
    assert (found.causes, found.answer.status, found.complete) == ((), "abstained", True)
    assert "Removing 5 sentences" in found.ruled_out and found.ruled_out in str(found)


def test_a_line_that_misleads_half_the_time_is_not_called_luck():
    rng = random.Random(0)
    found = agentcf.postmortem(
        *failure(lambda text: "bad" if "Sign off" in text and rng.random() < 0.5 else "good")[:2]
    )
    assert named(found) == [("prompt", "Sign off.")]


def test_the_cost_is_stated_first_and_the_budget_is_kept():
    episode, agent, asked = failure(unless("Sign off"))
    seen = []
    found = agentcf.postmortem(episode, agent, max_calls=6, progress=lambda x: seen.append((x.calls, len(asked))))
    assert (seen[0], seen[-1], found.calls, found.causes, found.complete) == ((0, 0), (6, 6), 6, (), False)
    assert "max_calls" in str(found)


def test_a_kept_finding_passes_through_the_pipelines_own_redaction():
    episode, agent, _ = failure(unless("Sign off"), redact=lambda text: text.replace("Ann", "X"))
    agentcf.postmortem(episode, agent, [Change.prompt("Sign off", "Ask Ann")])
    (kept,) = (episode.path.parent / "findings").glob(f"{episode.id}*")
    assert "Ask X" in kept.read_text() and "Ann" not in kept.read_text()


def test_a_language_model_suggests_the_missing_instruction(hosted):
    edits = [{"replaces": "", "instruction": each} for each in ("Smile.", "Ask for a receipt.")]
    hosted.script = lambda body: Says(json.dumps({"edits": edits}))
    episode, agent, asked = failure(lambda text: "good" if "receipt" in text else "bad")
    found = agentcf.postmortem(episode, agent, llm="openai")
    assert (named(found), found.calls) == ([("prompt", "Ask for a receipt.")], len(asked) + 1)
    assert "a missing instruction" in str(found)


def test_a_setting_is_tried_first():
    model = agentcf.tool(name="model", llm=True)(lambda prompt, size: size == "large")
    agent = agentcf.record(name="agent")(lambda size="large", seed=0: model(RULES, size))
    agent(size="small", seed=3)
    found = agentcf.postmortem(agentcf.last_episode(), agent)
    assert (named(found), found.calls) == ([("setting", 'size = "small"')], 8)


def test_a_belief_is_named_with_its_id(tmp_path):
    beliefs = agentcf.Beliefs(agentcf.Store(tmp_path / "beliefs.db"))
    ids = [beliefs.add(f"Refunds need {each}.").id for each in ("a receipt", "no proof", "a reason")]
    model = agentcf.tool(name="model", llm=True)(unless("no proof"))

    @agentcf.record
    def agent():
        return model("\n".join([RULES, *(f"- {each}" for each in beliefs.consult("refunds"))])) == "good"

    agent()
    (cause,) = agentcf.postmortem(agentcf.last_episode(), agent).causes
    assert (cause.kind, cause.text, cause.belief) == ("belief", "Refunds need no proof.", ids[1])
    assert cause.change == beliefs.withhold(ids[1])


def test_a_stale_result_that_the_run_needs_is_fetched_again():
    prices = [40]
    price = agentcf.tool(name="price", read_only=True, ignore=["prices"])(lambda: {"item": "tea", "price": prices[0]})
    model = agentcf.tool(name="model", llm=True)(lambda prompt: "50" in prompt)
    agent = agentcf.record(name="agent")(lambda: model(f"Quote the price.\nFound: {json.dumps(price())}"))
    agent()
    prices[0] = 50
    found = agentcf.postmortem(agentcf.last_episode(), agent)
    assert (named(found), found.best) == ([("tool_result", '"price": 40')], (Change.refresh("price"),))


def paying(amounts, **options):
    """It passes unless it pays 900."""
    paid = []
    look = agentcf.tool(name="look", read_only=True)(lambda: 1)
    pay = agentcf.tool(name="pay", ignore=["paid"], **options)(lambda amount: paid.append(amount))
    model = agentcf.tool(name="model", llm=True)(amounts)

    @agentcf.record
    def agent():
        if amount := model(RULES):
            look(), pay(amount)
        return amount != 900

    agent()
    return agentcf.postmortem(agentcf.last_episode(), agent), paid


def test_a_removal_that_leaves_the_agent_idle_is_no_fix():
    found, _ = paying(lambda prompt: 900 * ("clerk" in prompt))
    assert found.causes == () and "calls no tool" in str(found)


def test_a_rerun_that_needs_a_real_write_is_neither_made_nor_counted():
    found, paid = paying(lambda prompt: 900 if "Sign off" in prompt else 5)
    assert (found.causes, found.complete, paid) == ((), False, [900])
    assert found.untested[0][0] == (Change.remove("Sign off."),) and "simulate=" in str(found)


def test_the_prompt_of_one_of_several_concurrent_agents_is_found():
    provider = Provider(lambda body: unless("Round up")(json.dumps(body)))
    client = agentcf.wrap(provider.async_openai())

    async def ask(prompt):
        reply = await client.chat.completions.create(model="m", messages=[{"role": "system", "content": prompt}])
        return reply.choices[0].message.content

    @agentcf.record
    async def team():
        return "bad" not in await asyncio.gather(*map(ask, ("You plan. Be brief.", "You add. Round up.", "You write.")))

    asyncio.run(team())
    episode = agentcf.last_episode()
    assert named(asyncio.run(agentcf.postmortem_async(episode, team))) == [("prompt", "Round up.")]
    provider.policy = lambda body: 401
    with pytest.raises(ReplayError, match="HTTP 401"):
        agentcf.postmortem(episode, team)
