import asyncio
import itertools
import multiprocessing
import os
import random
import threading
import time
import uuid
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress

import pytest
from support.fake_providers import Provider

import agentcf
from agentcf import Change, ReplayError, UnrecordedCall
from agentcf.budget import BudgetSpent, MemoryBudget
from agentcf.estimates import difference_of, mean_of

effects = []


@agentcf.tool
def price(item):
    effects.append(item)
    return len(item) * 10


@agentcf.tool
def pay(amount):
    effects.append(amount)
    return f"receipt {uuid.uuid4()}"


@agentcf.record
def shop(item, limit=50):
    cost = price(item)
    if cost > limit:
        return False
    with suppress(Exception):
        pay(cost)
    return True


@pytest.fixture
def one_thread():
    """Keeps the draws from a seeded generator in order."""
    with ThreadPoolExecutor(1) as pool:
        yield pool


def recorded(pipeline, *args, **kwargs):
    result = pipeline(*args, **kwargs)
    if asyncio.iscoroutine(result):
        asyncio.run(result)
    effects.clear()
    return agentcf.last_episode()


def test_200_runs_replay_unchanged_with_no_live_call_or_side_effect(in_process):
    provider = Provider(lambda body: str(uuid.uuid4()))
    client, async_client = agentcf.wrap(provider.openai()), agentcf.wrap(provider.async_anthropic())
    noise, episodes = random.Random(0), []

    def ask(text):
        reply = client.chat.completions.create(model="m", messages=[{"role": "user", "content": text}])
        return reply.choices[0].message.content

    @agentcf.tool
    async def send(text):
        await asyncio.sleep(noise.random() / 200)
        effects.append(text)
        return str(uuid.uuid4())

    @agentcf.record(on_episode=episodes.append)
    def in_order(n):
        return [pay(n), pay(n), ask("again"), ask("again"), agentcf.rng().random(), agentcf.now()]

    @agentcf.record(on_episode=episodes.append)
    def in_threads(n):
        return list(shared_pool.map(lambda amount: ask(pay(amount)), range(2)))

    @agentcf.record(on_episode=episodes.append)
    async def in_tasks(n):
        arrivals = []

        async def branch(text):
            arrivals.append(await send(text))

        await asyncio.gather(*map(branch, "abcc"))
        messages = [{"role": "user", "content": " ".join(arrivals)}]
        return (await async_client.messages.create(model="m", max_tokens=n + 1, messages=messages)).content[1].text

    async def all_at_once():
        await asyncio.gather(*map(in_tasks, range(60)))

    with ThreadPoolExecutor(4) as shared_pool, ThreadPoolExecutor(4) as pool:
        list(pool.map(in_order, range(80)))
        list(pool.map(in_threads, range(60)))
        asyncio.run(all_at_once())
        before = len(effects), len(provider.requests)
        pipelines = {each.__name__: each for each in (in_order, in_threads, in_tasks)}
        replays = list(pool.map(lambda each: agentcf.replay(each.path, pipelines[each.pipeline]), episodes))
    assert len({repr(episode.outcome) for episode in episodes}) == 200
    assert [each.divergence for each in replays if not each.reproduced] == []
    assert [each.outcome for each in replays] == [episode.outcome for episode in episodes]
    assert (len(effects), len(provider.requests)) == before


def test_a_changed_setting_has_an_exact_answer():
    result = agentcf.replay(recorded(shop, "tea"), shop, Change.setting("limit", 20))
    assert (result.outcome, result.answer.value, result.effect.value) == (False, 0, -1)
    assert (result.answer.exact, result.answer.rung, result.live_calls, effects) == (True, 3, 0, [])
    assert (result.divergence.step, result.divergence.first, result.divergence.second) == (1, "pay", None)


def test_an_unrecorded_call_fails_even_if_the_agent_swallows_errors():
    episode, change = recorded(shop, "teapots"), Change.setting("limit", 99)
    with pytest.raises(UnrecordedCall, match=r'pay\({"amount": 70}\).*simulate='):
        agentcf.replay(episode, shop, change)
    simulated = agentcf.replay(episode, shop, change, simulate={pay: lambda amount: "ok"})
    assert (simulated.outcome, effects) == (True, [])
    assert "`pay` behaves as its simulator does." in simulated.answer.assumptions
    allowed = agentcf.replay(episode, shop, change, live=["pay", "price"])
    assert (allowed.outcome, allowed.answer.exact, effects) == (True, False, [70])


def test_results_are_changed_by_occurrence_or_by_argument_or_fetched_again():
    run = agentcf.record(lambda: [price("a"), price("bb"), price(item="a")])
    episode = recorded(run)
    assert agentcf.replay(episode, run, Change.result(price, 0, call=1)).outcome == [10, 0, 10]
    assert agentcf.replay(episode, run, Change.result("price", 0, where={"item": "a"})).outcome == [0, 20, 0]
    assert agentcf.replay(episode, run, Change.result(price, OSError("down"))).runs[0].error == "OSError: down"
    assert agentcf.replay(episode, run, Change.refresh(price), simulate={price: len}).outcome == [1, 2, 1]
    with pytest.raises(UnrecordedCall):
        agentcf.replay(episode, run, Change.refresh(price))
    assert effects == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (Change.setting("limt", 1), "Did you mean `limit`"),
        (Change.result("prize", 1), "applied to no call. The run calls: pay, price"),
        (Change.prompt("absent", "x"), "applied to no call"),
        ({"limit": 1}, "not a change"),
    ],
)
def test_a_change_that_misses_is_refused(change, message):
    with pytest.raises(ReplayError, match=message):
        agentcf.replay(recorded(shop, "tea"), shop, change)


@pytest.mark.parametrize("hidden", [time.time_ns, itertools.count().__next__, lambda: random.random() < 0.5])
@pytest.mark.parametrize("through_a_tool", [False, True])
def test_a_pipeline_that_only_looks_deterministic_is_reported(hidden, through_a_tool):
    random.seed(1)
    run = agentcf.record(lambda: pay(hidden()) if through_a_tool else hidden())
    result = agentcf.replay(recorded(run), run)
    assert (result.reproduced, result.answer.status, effects) == (False, "abstained", [])
    assert "not deterministic" in result.answer.reason
    assert result.divergence.where == ("input.amount" if through_a_tool else "outcome")


def test_a_change_has_no_effect_to_report_if_the_unchanged_run_does_not_repeat():
    noise = random.Random(0)
    run = agentcf.record(lambda shift=0: noise.gauss(shift, 1))
    episode, change = recorded(run), Change.setting("shift", 3)
    result, found = agentcf.replay(episode, run, change), agentcf.postmortem(episode, run, [change], passing=2)
    assert {result.answer.status, result.effect.status, found.answer.status} == {"abstained"}
    assert "not deterministic" in result.effect.reason and found.best == ()


def guessing(rates, seed=0):
    noise = random.Random(seed)
    provider = Provider(lambda body: "yes" if noise.random() < rates[body["model"]] else "no")
    client = agentcf.wrap(provider.openai(max_retries=0))

    def ask(model, text):
        reply = client.chat.completions.create(model=model, messages=[{"role": "user", "content": text}])
        return reply.choices[0].message.content

    return provider, ask


def test_after_a_changed_request_both_arms_are_sampled_from_the_same_past(one_thread):
    provider, ask = guessing({"plan": 0.5, "small": 0.2, "large": 0.8})
    run = agentcf.record(lambda: [ask("plan", "Plan."), ask("small", "Solve.")][1] == "yes")
    episode = recorded(run)
    provider.requests.clear()
    result = agentcf.replay(episode, run, Change.model("large", replacing="small"), k=60, executor=one_thread)
    assert sorted(each["model"] for each in provider.requests) == ["large"] * 60 + ["small"] * 60
    assert result.answer.value == sum(each.outcome for each in result.runs) / 60
    assert result.answer.interval.low < 0.8 < result.answer.interval.high
    assert 0 < result.effect.interval.low < 0.6 < result.effect.interval.high
    assert (result.answer.exact, result.divergence.step, result.divergence.where) == (False, 1, "input.body.model")


def test_runs_that_cannot_finish_give_bounds():
    provider, ask = guessing({"m": 0})
    run = agentcf.record(lambda: ask("m", "Pay?") == "no" or bool(pay(1)))
    episode = recorded(run)
    replies = itertools.cycle(["no", "no", "yes"])
    provider.policy = lambda body: next(replies)
    result = agentcf.replay(episode, run, Change.prompt("Pay", "Buy"), k=20)
    finished = sum(each.status == "finished" for each in result.runs)
    assert 0 < finished < 20
    assert (result.answer.status, result.answer.value, result.answer.bounds) == ("bounded", None, (finished / 20, 1))
    assert effects == []


def test_an_outage_is_not_counted_as_a_failure():
    provider, ask = guessing({"m": 1})
    run = agentcf.record(lambda: ask("m", "Well?") == "yes")
    episode = recorded(run)
    provider.policy = lambda body: 401
    with pytest.raises(ReplayError, match="HTTP 401"):
        agentcf.replay(episode, run, Change.model("other"))


def test_live_requests_draw_on_the_token_budget():
    _, ask = guessing({"m": 1, "n": 1})
    run = agentcf.record(lambda: ask("m", "Well?") == "yes")
    episode, budget = recorded(run), MemoryBudget(10**6, "tokens")
    agentcf.replay(episode, run, Change.model("n"), k=3, token_budget=budget)
    assert budget.spent == 6 * 42
    with pytest.raises(BudgetSpent):
        agentcf.replay(episode, run, Change.model("n"), token_budget=MemoryBudget(10, "tokens"))


def test_any_function_can_stand_for_a_model():
    complete = agentcf.tool(name="complete", llm=True)(lambda prompt, model="a": f"{model}: {prompt}")
    run = agentcf.record(lambda: complete("Be brief."))
    result = agentcf.replay(recorded(run), run, Change.model("b"), Change.prompt("brief", "kind"), k=2)
    assert [each.outcome for each in (*result.runs, *result.control)] == ["b: Be kind."] * 2 + ["a: Be brief."] * 2
    assert (result.answer.value, result.effect.value) == (1, 1)


def test_a_thread_started_by_the_pipeline_is_part_of_it():
    @agentcf.record
    def run():
        thread = threading.Thread(target=pay, args=(1,))
        thread.start()
        thread.join()

    assert agentcf.replay(recorded(run), run).runs[0].calls[0].source == "recorded"
    assert effects == []


def test_a_call_that_timed_out_times_out_again():
    @agentcf.tool
    async def slow():
        effects.append("slow")
        await asyncio.sleep(60)

    @agentcf.record
    async def run():
        try:
            await asyncio.wait_for(slow(), 0.01)
        except TimeoutError:
            return "gave up"

    async def host():
        await run()
        effects.clear()
        return await agentcf.replay_async(agentcf.last_episode(), run)

    result = asyncio.run(host())
    assert (result.outcome, result.reproduced, effects) == ("gave up", True, [])


def test_an_unchanged_replay_does_not_ask_the_judge_again():
    judged = []
    run = agentcf.record(score=lambda run: judged.append(run.outcome) or 0.5)(lambda word="a": word)
    episode = recorded(run)
    assert agentcf.replay(episode, run).answer.value == 0.5
    agentcf.replay(episode, run, Change.setting("word", "b"))
    assert judged == ["a", "b"]


def test_samples_run_on_any_executor():
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as processes:
        result = agentcf.replay(recorded(process_id), process_id, Change.model("b"), k=3, executor=processes)
    assert len({os.getpid(), *(each.outcome for each in result.runs)}) > 2


@agentcf.record
def process_id():
    return agentcf.tool(name="model", llm=True)(lambda model: os.getpid())("a")


def test_calls_with_unlike_objects_do_not_match():
    class Basket:
        def __init__(self, size):
            self.size = size

    weigh = agentcf.tool(name="weigh")(lambda basket: basket.size)
    run = agentcf.record(lambda size=1: weigh(Basket(size)))
    episode = recorded(run)
    assert agentcf.replay(episode, run).outcome == 1
    with pytest.raises(UnrecordedCall):
        agentcf.replay(episode, run, Change.setting("size", 2))


def test_intervals_cover_the_true_rate_and_effect_about_as_often_as_they_say():
    noise, covered = random.Random(0), [0, 0]
    for _ in range(400):
        rates = noise.random(), noise.random()
        changed, control = ([float(noise.random() < rate) for _ in range(10)] for rate in rates)
        rate, effect = mean_of(changed, True).interval, difference_of(changed, control, True).interval
        covered[0] += rate.low <= rates[0] <= rate.high
        covered[1] += effect.low <= rates[0] - rates[1] <= effect.high
    assert all(0.92 < count / 400 < 0.99 for count in covered)
