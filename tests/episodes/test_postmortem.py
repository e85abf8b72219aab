import itertools
import random

import pytest
from support.planted_faults import generate

import agentcf
from agentcf import Change, ReplayError


def test_the_planted_set_is_named_in_25_generated_pipelines(in_process):
    named, sizes = 0, set()
    for seed in range(25):
        pipeline, episode, candidates, planted = generate(seed)
        named += set(map(str, agentcf.postmortem(episode, pipeline, candidates).best)) == planted
        sizes.add(len(planted))
    assert (named, sizes) == (25, {1, 2, 3})


@pytest.mark.parametrize("seed", range(40))
def test_the_fix_is_the_cheapest_of_all_sets_under_an_arbitrary_truth_table(seed, in_process):
    luck = random.Random(seed)
    costs = [luck.randint(1, 9) for _ in range(5)]
    works = {bits: any(bits) and luck.random() < 0.15 for bits in itertools.product([False, True], repeat=5)}
    run = agentcf.record(lambda a=False, b=False, c=False, d=False, e=False: works[a, b, c, d, e])
    run()
    candidates = [Change.setting(name, True, cost=cost) for name, cost in zip("abcde", costs, strict=True)]
    found = agentcf.postmortem(agentcf.last_episode(), run, candidates, max_size=5)
    cheapest = min((sum(itertools.compress(costs, bits)) for bits in works if works[bits]), default=0)
    assert (sum(change.cost for change in found.best), found.complete) == (cheapest, True)
    assert found.answer.status == ("identified" if cheapest else "abstained")


@agentcf.record
def deploy(cache=True, verbose=False, retries=3):
    runs.append(1)
    if cache or not retries:
        raise RuntimeError("stale")
    return "done"


runs = []


def failure():
    with pytest.raises(RuntimeError):
        deploy(retries=0)
    return agentcf.last_episode()


def test_two_sufficient_faults_are_found_from_the_settings_alone():
    found = agentcf.postmortem(failure(), deploy)
    assert list(map(str, found.best)) == ["cache = false", "retries = 3"]
    assert (found.answer.result.options[0].cost, found.answer.result.options[0].effect) == (2, 1)


def test_the_search_keeps_to_its_budget_and_says_so(in_process):
    episode = failure()
    runs.clear()
    found = agentcf.postmortem(episode, deploy, max_runs=4)
    assert (found.best, found.complete, found.runs, len(runs)) == ((), False, 4, 4 + 3)
    assert "max_runs" in found.answer.warnings[0]


def test_a_good_run_supplies_candidates_and_untestable_ones_are_listed():
    stock = {"tea": 1, "cup": 5}
    count = agentcf.tool(name="count")(lambda item: stock[item])
    run = agentcf.record(lambda item="tea": count(item) > 0 and count("cup") > 0)
    run()
    good = agentcf.last_episode()
    stock.update(tea=0)
    run()
    found = agentcf.postmortem(agentcf.last_episode(), run, like=good)
    assert (found.best, found.complete) == ((), False)
    assert 'count({"item": "cup"})' in found.untested[0][1]
    found = agentcf.postmortem(agentcf.last_episode(), run, like=good, simulate={"count": lambda item: 5})
    assert list(map(str, found.best)) == ['count(item="tea") = 1']
    with pytest.raises(ReplayError, match="did not fail"):
        agentcf.postmortem(good, run, [Change.setting("item", "cup")])


def test_a_sampled_fix_must_beat_simply_trying_again():
    luck = random.Random(0)
    rates = {"flaky": 0.9, "same": 0.9, "weak": 0, "strong": 1}
    solve = agentcf.tool(name="solve", llm=True)(lambda model: luck.random() < rates[model])
    run = agentcf.record(lambda model: solve(model))
    run("weak")
    found = agentcf.postmortem(agentcf.last_episode(), run, [Change.model("strong")])
    assert (len(found.best), found.answer.exact) == (1, False)
    while run("flaky"):
        pass
    assert agentcf.postmortem(agentcf.last_episode(), run, [Change.model("same")]).best == ()
