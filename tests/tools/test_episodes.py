import asyncio
import json
from types import SimpleNamespace

import pytest
from support.fake_providers import Provider

import agentcf
from agentcf.agent.router import Replayable


@pytest.fixture
def shop(store):
    ran = []

    @agentcf.tool
    def find(order):
        ran.append("find")
        return {"price": {"kettle": 35, "laptop": 900}[order]}

    @agentcf.tool
    def pay(amount):
        ran.append("pay")

    @agentcf.record(store=store, score=lambda run: run.outcome == "refunded")
    def support(order, limit=100, paused=False, policy="policy.txt"):
        price = find(order)["price"]
        if paused or price > limit:
            return "sent to a person"
        pay(price)
        return "refunded"

    support("kettle", limit=1000)
    good = agentcf.last_episode()
    support("laptop", paused=True)
    failed = agentcf.last_episode()
    ran.clear()

    def toolset(**options):
        return agentcf.Toolset(store, pipelines=[Replayable(support, **options)])

    return SimpleNamespace(toolset=toolset, ran=ran, good=good, failed=failed, support=support)


def change(kind, target, value=None, **more):
    return {"kind": kind, "target": target, "value": value, **more}


def replayed(toolset, *changes, episode="last"):
    return toolset.call("replay", {"episode": episode, "changes": changes})


FIX = (change("setting", "limit", "1000"), change("setting", "paused", False))
SIMULATED = {"simulate": {"pay": lambda amount: None}}


def test_browse_lists_the_runs_and_shows_one(shop):
    toolset = shop.toolset(**SIMULATED)
    replayed(toolset, *FIX)
    assert [run["id"] for run in toolset.call("browse")["runs"]["support"]] == [shop.failed.id, shop.good.id]
    run = toolset.call("browse", {"name": shop.failed.id[:8]})
    assert (run["settings"]["paused"], run["calls"][0]["output"], run["score"]) == (True, {"price": 900}, 0)


def test_a_replay_gives_the_score_and_the_effect_and_is_a_claim(shop, store):
    result = replayed(shop.toolset(**SIMULATED), *FIX)
    assert (result["value"], result["effect"]["value"], result["replayed"][0]["outcome"]) == (1, 1, "refunded")
    claim = agentcf.Ledger(store).claim(result["claim"])
    assert (claim.route, claim.episode, claim.baseline) == ("replay", shop.failed.id, 0)
    assert shop.ran == []


def test_a_tool_runs_live_only_if_the_operator_allows_it(shop):
    assert "Only the operator" in replayed(shop.toolset(), *FIX)["error"]
    assert "Only the operator" in replayed(shop.toolset(), change("refresh", "find"))["error"]
    assert "`live`" in shop.toolset().call("replay", {"episode": "last", "changes": FIX, "live": ["pay"]})["error"]
    assert replayed(shop.toolset(), *FIX, change("result", "pay"))["value"] == 1
    assert shop.ran == []
    assert replayed(shop.toolset(live=["find"]), change("refresh", "find"))["value"] == 0
    assert shop.ran == ["find"]


def test_a_changed_result_is_plain_data(shop):
    toolset = shop.toolset(**SIMULATED)
    assert replayed(toolset, FIX[1], change("result", "find", '{"price": 5}'))["value"] == 1

    @agentcf.record
    def echo():
        return type(agentcf.tool(lambda: {}, name="read")()).__name__

    echo()
    toolset = agentcf.Toolset(pipelines=[echo], episodes=[agentcf.last_episode()])
    tagged = change("result", "read", json.dumps({"$type": "Path", "value": "notes.txt"}))
    assert replayed(toolset, tagged)["replayed"][0]["outcome"] == "dict"


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        (change("setting", "limt", 5), "Did you mean `limit`?"),
        (change("setting", "limit", 5, call=0), "must be null"),
        (change("result", "fnd", 5), "applied to no call"),
        (change("prompt", "Be brief.", 5), "the new text"),
        (change("live", "pay"), "`changes.0.kind`"),
    ],
)
def test_a_wrong_change_is_named(shop, wrong, words):
    assert words in replayed(shop.toolset(), wrong)["error"]


def test_text_for_a_setting_needs_the_operators_leave(shop):
    other = change("setting", "policy", "other.txt")
    assert "policy" in replayed(shop.toolset(), other)["error"]
    assert "policy" in shop.toolset().call("postmortem", {"episode": "last", "candidates": [other]})["error"]
    assert replayed(shop.toolset(settings={"policy": ["other.txt"]}), other)["value"] == 0


def test_only_the_runs_of_registered_pipelines_are_reached_and_never_by_path(shop, store):
    @agentcf.record(store=store)
    def payroll():
        return "private"

    payroll()
    toolset = shop.toolset()
    for name in (agentcf.last_episode().id, str(shop.failed.path), "%", " "):
        assert replayed(toolset, episode=name).keys() == {"error"}
        assert toolset.call("browse", {"name": name}).keys() == {"error"}
        assert toolset.call("postmortem", {"episode": "last", "like": name}).keys() == {"error"}
    assert toolset.call("browse", {"name": "last"})["id"] == shop.failed.id


def test_a_postmortem_finds_two_faults_from_candidates_or_from_a_good_run(shop):
    toolset = shop.toolset(**SIMULATED)
    candidates = [change("setting", "limit", 200, cost=0.5), *FIX]
    for arguments in ({"candidates": candidates}, {"candidates": [], "like": shop.good.id}):
        found = toolset.call("postmortem", {"episode": shop.failed.id, **arguments})
        assert (found["fixes"], found["complete"]) == ([["limit = 1000", "paused = false"]], True)


def test_a_change_of_prompt_or_model_is_sampled_from_async_code():
    provider = Provider(lambda body: "yes" if "kindly" in str(body) or body["model"] == "large" else "no")
    client = agentcf.wrap(provider.async_openai())

    @agentcf.record
    async def assistant():
        reply = await client.chat.completions.create(model="small", messages=[{"role": "user", "content": "Do it."}])
        return reply.choices[0].message.content == "yes"

    async def main():
        await assistant()
        toolset = agentcf.Toolset(pipelines=[Replayable(assistant, k=2)], episodes=[agentcf.last_episode()])
        changes = [change("prompt", "Do it", "Do it kindly"), change("model", "", "large")]
        return [await toolset.call_async("replay", {"episode": "last", "changes": [each]}) for each in changes]

    assert [(each["value"], each["exact"]) for each in asyncio.run(main())] == [(1, False)] * 2


def test_a_set_up_that_cannot_work_is_refused_at_once(shop):
    with pytest.raises(agentcf.AgentCFError, match="no episodes"):
        agentcf.Toolset(pipelines=[shop.support])
    with pytest.raises(agentcf.AgentCFError, match="support"):
        agentcf.Toolset(episodes=[shop.failed])
    for wrong in ({"beliefs": True}, {"bank": "default"}, {"router": "r"}, {"episodes": "run.jsonl"}):
        with pytest.raises(agentcf.AgentCFError, match=f"`{next(iter(wrong))}` takes a"):
            agentcf.Toolset(**wrong)
    with pytest.raises(agentcf.AgentCFError, match="Give them to the Router"):
        agentcf.Toolset(router=agentcf.Router(), llm="openai")


def test_a_secret_in_a_default_never_reaches_the_caller():
    @agentcf.record
    def job(api_key="made-up-secret-value"):
        return 1

    job()
    toolset = agentcf.Toolset(pipelines=[job], episodes=[agentcf.last_episode()])
    results = [replayed(toolset, change("setting", "api_key", "x")), toolset.call("browse", {"name": "last"})]
    assert "error" in results[0] and "made-up" not in json.dumps(results)
