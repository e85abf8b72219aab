import asyncio
import random

import openai
import pytest
from support.scripted_server import Says

import agentcf
from agentcf import AgentCFError, Change

SITUATION = "an invoice for office supplies"


def clerk(beliefs, paid=None):
    @agentcf.tool
    def pay(route):
        paid.append(route)

    @agentcf.record(score=lambda run: run.outcome == {"account": 5100, "route": "clerk"})
    def process(situation, account=5100):
        found = beliefs.consult(situation)
        held = {each.id for each in found if not each.negated}
        action = {"account": account if "code" in held else None, "route": "vp" if held & {"vp", "vendor"} else "clerk"}
        made = beliefs.decide(action, found, context=situation, weights={"code": 1})
        if paid is not None:
            pay(action["route"])
            beliefs.add(f"The last invoice went to the {action['route']}")
            beliefs.attribute(made, {"code": 1}, part="account")
            beliefs.feedback(made, action["route"] == "vp")
        return made.action

    process(SITUATION)
    return process, agentcf.last_episode()


def contents(beliefs):
    return beliefs.all(), beliefs.bundles()


def test_a_replay_reads_the_beliefs_as_they_were_and_writes_nothing(beliefs):
    process, episode = clerk(beliefs, paid := [])
    assert beliefs.bundles()[0].episode == episode.id
    beliefs.revise("code", retired=True)
    before = contents(beliefs)
    assert agentcf.replay(episode.path, process).reproduced
    changes = beliefs.withhold("vp"), beliefs.negate("vendor")
    writes = [f"beliefs.{name}" for name in ("decide", "add", "attribute", "feedback")]
    result = agentcf.replay(episode.path, process, *changes, simulate={"pay": lambda route: None}, live=writes)
    assert result.outcome == {"account": 5100, "route": "clerk"} and result.answer.exact
    assert agentcf.replay(episode, process, Change.setting("account", 1)).outcome["account"] == 1
    assert (contents(beliefs), paid) == (before, ["vp"])


@pytest.mark.parametrize("by", ["withholding", "negating"])
def test_an_episode_is_replayed_only_as_far_as_its_decision(beliefs, by):
    process, episode = clerk(beliefs, paid := [])
    found = beliefs.measure_episode(episode, process, by=by, samples=1)
    assert found.weights == pytest.approx({"code": 2 / 3, "vp": 1 / 6, "vendor": 1 / 6, "rush": 0, "tax": 0})
    assert (len(beliefs.bundles()), paid) == (1, ["vp"])


def test_a_replayed_failure_blames_both_beliefs_that_sufficed_and_not_the_main_driver(beliefs):
    process, episode = clerk(beliefs)
    (update,) = beliefs.learn_from(episode, process, samples=1)
    assert update.changes == pytest.approx({"code": 0, "vp": -0.075, "vendor": -0.075, "rush": 0, "tax": 0})


def test_a_replay_that_cannot_finish_blames_nobody(beliefs):
    process, episode = clerk(beliefs, [])
    before = contents(beliefs)
    with pytest.raises(AgentCFError, match="simulate="):
        beliefs.learn_from(episode, process)
    assert contents(beliefs) == before


def test_a_postmortem_supplies_the_outcome_and_the_culprits(beliefs):
    process, episode = clerk(beliefs)
    (made,) = beliefs.bundles()
    update = beliefs.feedback(made, agentcf.postmortem(episode, process, map(beliefs.withhold, made.consulted)))
    assert {id for id, change in update.changes.items() if change < 0} == {"vp", "vendor"}
    assert "withheld" in beliefs.bundle(made).outcomes[0].note
    assert beliefs.feedback(made, episode).status == "repeated"


def test_one_outcome_is_shared_out_once_among_the_decisions_of_a_run(beliefs):
    @agentcf.record
    async def twice():
        found = beliefs.consult("office supplies")
        beliefs.decide("look", found)
        beliefs.decide(len(found), found)
        return "tax" not in {each.id for each in found}

    asyncio.run(twice())
    first, second = beliefs.learn_from(episode := agentcf.last_episode(), twice, samples=1)
    assert (first.changes, second.changes) == ({"tax": -0.15, "code": 0}, {"tax": 0, "code": 0})
    with pytest.raises(AgentCFError, match="Name one"):
        beliefs.measure_episode(episode, twice)
    assert beliefs.measure_episode(episode, twice, second.decision, samples=1).weights == {"tax": 0.5, "code": 0.5}


def test_a_model_is_asked_afresh_in_every_run_after_the_beliefs_are_read_and_not_before(beliefs, hosted):
    client, luck = agentcf.wrap(openai.OpenAI()), random.Random(0)

    def reply(body):
        asked = body["messages"][0]["content"]
        return Says("5100" if "5100" in asked else str(luck.random()))

    def say(text):
        return client.chat.completions.create(model="m", messages=[{"role": "user", "content": text}])

    @agentcf.record
    def code(situation):
        say("Hello")
        return say("\n".join(map(str, beliefs.consult(situation)))).choices[0].message.content

    hosted.script = reply
    code("office supplies")
    found = beliefs.measure_episode(agentcf.last_episode(), code, samples=2)
    assert found.weights == {"code": 1, "tax": 0}
    assert len(hosted.requests) == 2 + 4 * 2
    assert beliefs.bundles()[0].context == {"situation": "office supplies"}


def test_a_history_is_stored_under_the_class_names_that_released_episodes_use(beliefs):
    beliefs.feedback(beliefs.decide("ask", ["vp"], weights=[1]), "failure")
    explain = agentcf.record(lambda: beliefs.why("vp").moves)
    moves = explain()
    path = agentcf.last_episode().path
    assert '"agentcf.beliefs.values:Step"' in path.read_text("utf-8")
    assert agentcf.load_episode(path).outcome == moves and agentcf.replay(path, explain).reproduced
