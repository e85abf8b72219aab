"""The suites that score a store: historical, prospective and liveness."""

import json
import random
import sys
from datetime import UTC, datetime, timedelta
from statistics import NormalDist, fmean

import pytest
from support.scripted_server import Says

import agentcf
from agentcf.cli import main
from agentcf.evals.logged.forecasts import CutOff, Forecast, by_tools, no_effect
from agentcf.evals.logged.pairs import briefing_for, read_pairs
from agentcf.evals.logged.scores import Scorer
from agentcf.evals.logged.unaided import describe
from agentcf.experiments import Arm
from agentcf.ledger.audit import log_events
from agentcf.store.claim_tables import TriggerEntry

WITH, WITHOUT = "with A's outcome", "without A's outcome"


def arm(config, outcomes, batch, seed=None):
    trials = [{"item": f"{batch} {at}", "outcome": each, "seed": seed} for at, each in enumerate(outcomes)]
    return Arm(name=str(config), config=config, trials=trials)


def log(store, batch, a, b, before=None, after=None, seed=None, **about):
    arms = arm(before or {"depth": 1}, a, batch, seed), arm(after or {"depth": 2}, b, batch, seed)
    agentcf.compare(*arms, store=store, name=batch, **about)


@pytest.fixture
def store():
    with agentcf.Store() as opened:
        yield opened


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["agentcf", "eval", *map(str, words)])
        with pytest.raises(SystemExit) as exit:
            main()
        out, error = capsys.readouterr()
        return error if exit.value.code else json.loads(out) if "--json" in words else out

    return run


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    with CutOff(tmp_path_factory.mktemp("scratch")) as opened:
        yield opened


def forecasts(store, scratch, name, with_a):
    """All that the three arms say, or are told."""
    pairs = read_pairs(store)
    pair = next(each for each in pairs if each.entry.name == name)
    case = briefing_for(pair, pairs, pair.entry.created, with_a)
    return by_tools(case, scratch), no_effect(case), describe(case, 20)


def findings(results):
    return {each["name"]: each["value"] for each in results["findings"]}


@pytest.mark.parametrize("with_a", [True, False])
def test_neither_what_is_withheld_nor_what_came_later_moves_a_forecast(tmp_path, scratch, with_a):
    found = []
    for world, planted in enumerate(([7, 8, 6, 9], [900, -40, 333, 12])):
        a = [5, 6, 4, 6] if with_a else [each * 2 for each in planted]
        with agentcf.Store(tmp_path / f"{world}.db") as store:
            log(store, "past", [1, 2, 3, 4], [3, 3, 6, 6])
            log(store, "now", [0, 0, 1, 1], planted, before={"depth": 0})  # B's very run, beside another arm.
            log(store, "now", a[:3], [1, 1, 0] if not with_a else planted[:3], after={"depth": 2 if with_a else 3})
            agentcf.compare(arm({"depth": 1}, a, "now"), arm({"depth": 2}, planted, "now"), store=store, name="it")
            log(store, "later", [0, 1, 0, 1], planted)
            store.index_episode(
                {"id": "b", "pipeline": "p", "started": datetime(2020, 1, 1, tzinfo=UTC), "status": "ok"}
                | {"score": planted[0], "config": {"depth": 2}}
            )
            found.append(forecasts(store, scratch, "it", with_a))
    assert found[0] == found[1]
    assert found[0][0].point == pytest.approx(5.25 + 2 if with_a else 4.5)


def test_an_earlier_result_does_move_it(store, scratch):
    log(store, "past", [1, 2, 3, 4], [3, 3, 6, 6])
    log(store, "recent", [1, 2, 3, 4], [0, 2, 1, 3])
    log(store, "now", [5, 5, 5, 6], [1, 1, 1, 1])
    aided, unchanged, prompt = forecasts(store, scratch, "now", True)
    assert (aided.point, aided.route, unchanged.point) == (4.25, "experiment", 5.25)
    assert unchanged.interval[1] - 5.25 == pytest.approx(NormalDist().inv_cdf(0.9) * fmean([4, 1]) ** 0.5)
    assert "got 5.25" in prompt and "got 5.25" not in forecasts(store, scratch, "now", False)[2]


def test_changes_that_were_only_tried_apart_are_forecast_by_the_self_model(store, scratch):
    base, deep, wide = ({"depth": depth, "width": width} for depth, width in ((1, 1), (2, 1), (1, 2)))
    log(store, "deep", [1, 2, 3, 4] * 3, [3.1, 3.9, 5, 6] * 3, base, deep)
    log(store, "wide", [1, 2, 3, 4] * 3, [6.1, 6.9, 8, 9] * 3, base, wide)
    log(store, "both", [10, 11], [0, 1], base, {"depth": 2, "width": 2})
    aided = forecasts(store, scratch, "both", True)[0]
    assert (aided.route, aided.point) == ("model", pytest.approx(10.5 + 2 + 5, abs=0.01))


def test_arms_without_settings_are_forecast_from_a_namesake(store, scratch):
    for batch in "12":
        arms = [Arm(name=name, trials=arm({}, each, batch).trials) for name, each in (("a", [1, 3]), ("b", [2, 5]))]
        agentcf.compare(*arms, store=store, name="nightly")
    pairs = read_pairs(store)
    first, second = (by_tools(briefing_for(each, pairs, each.entry.created, True), scratch) for each in pairs)
    assert "no settings" in first.reason and second.point == 3.5


def test_a_prompt_holds_no_secret_and_no_name(store, scratch):
    log(store, "b won", [1, 2], [2, 4], {"depth": 1, "api_key": "first"}, {"depth": 2, "api_key": "second"})
    prompt = forecasts(store, scratch, "b won", True)[2]
    assert '{"depth": 2}' in prompt and "second" not in prompt and "b won" not in prompt


def test_the_scores_match_their_definitions(store):
    log(store, "one", [1, 3], [4, 6])
    (pair,) = read_pairs(store)
    found = Scorer([pair]).scored(pair, Forecast(3, (2, 4)), id="x", arm="tools", groups=())
    shape = NormalDist(3, 1 / NormalDist().inv_cdf(0.9))
    crps = sum((shape.cdf(x) - (x >= 5)) ** 2 for x in (at / 100 + 0.005 for at in range(-500, 1500))) / 100
    assert (found.direction, found.covered, found.error) == (True, False, 2)
    assert (found.crps, found.interval_score) == (pytest.approx(crps, rel=1e-3), pytest.approx(2 + 10 * 1))


def test_a_metric_in_large_units_does_not_swamp_the_others(store):
    log(store, "one", [1, 3], [4, 6])
    log(store, "two", [1000, 3000], [4000, 6000], metric="latency")
    pairs = read_pairs(store)
    small, large = (
        Scorer(pairs).scored(each, Forecast(each.a.mean, (0, each.b.mean)), id="x", arm="tools", groups=())
        for each in pairs
    )
    assert small.crps == pytest.approx(large.crps)


def test_intervals_cover_about_80_percent_when_nothing_drifts(store, command):
    draw = random.Random(0).gauss
    for batch in range(36):
        a = [draw(0, 3) for _ in range(12)]
        log(store, str(batch), a, [each + draw(1, 1) for each in a])
    found = findings(command("historical", "--arm", "tools", "--arm", "no_effect", "--json"))
    assert found["resolved"] == 35 and 0.65 < found["coverage"] < 0.95 and found["crps_gain_no_effect"] > 0.2


def test_historical_scores_each_arm_by_condition_and_tier_and_leaves_the_store_alone(store, command, hosted):
    hosted.script = lambda body: Says('{"reasoning": "", "estimate": 4, "low": 5, "high": 3}')
    log(store, "first", [1, 2, 3, 4], [3, 3, 6, 6], seed=0)
    log(store, "second", [2, 2, 3, 3], [4, 5, 4, 5])
    agentcf.compare(arm({"depth": 1}, [3, 5], "x"), arm({"depth": 2}, [1, 2], "y"), store=store)
    store.add_experiment({"name": "odd", "tier": "gold", "a": {}, "b": {}, "comparison": {}})
    found = command("historical", "--llm", "openai:m", "--json")
    tools, unaided = found["arms"]["tools"], found["arms"]["llm_only"]
    assert (found["n"], tools["answered"], tools["accuracy"]) == (3, 2, pytest.approx(1 / 3))
    assert [tools["groups"][f"{WITH}, {tier}"]["answered"] for tier in ("gold", "silver", "bronze")] == [0, 1, 1]
    assert unaided["groups"][WITHOUT]["coverage"]["value"] == pytest.approx(2 / 3) and len(hosted.requests) == 6
    assert findings(found)["crps_gain_llm_only"] is not None and not agentcf.Ledger(store).claims()
    assert f"{WITHOUT}, bronze" in command("historical", "--llm", "openai:m") and len(hosted.requests) == 6


@pytest.mark.parametrize("reply", [Says("No.", "refusal"), Says('{"estimate": 1e300, "low": 0, "high": 1}'), Says("?")])
def test_a_reply_without_a_usable_forecast_is_an_abstention(store, command, hosted, reply):
    hosted.script = lambda body: reply
    log(store, "first", [1, 2], [3, 3])
    found = command("historical", "--llm", "openai:m", "--arm", "llm_only", "--json")["arms"]["llm_only"]
    assert (found["n"], found["answered"], found["accuracy"], found["crps"]) == (1, 0, 0, None)


def test_a_spent_budget_keeps_the_other_arms(store, command, hosted):
    log(store, "first", [1, 2], [3, 3])
    found = command("historical", "--llm", "openai:m", "--budget", 10, "--json")
    assert list(found["arms"]) == ["tools", "no_effect"] and "budget" in found["stopped"] and not hosted.requests


def test_prospective_agrees_with_the_ledger_and_asks_no_model(store, command):
    ledger = agentcf.Ledger(store)
    ledger.predict("one", 4, (3, 5))
    ledger.predict("two", 1, (0.5, 1.5), of="effect")
    ledger.predict("never run", 1, (0, 2))
    log(store, "one", [1, 2, 3, 4], [3, 3, 6, 6])
    log(store, "two", [1, 2, 3, 4], [0, 2, 1, 3])
    found, crps = command("prospective", "--json"), ledger.calibration().overall.crps
    assert [each["point"] for each in found["predictions"]] == [4, 3.5, 2.5, 2.5]
    assert findings(found) == {
        "resolved": 2,
        "coverage": 0.5,
        "crps_gain_no_effect": pytest.approx(crps.baseline - crps.mean),
        "crps_gain_llm_only": None,
        "waiting": 1,
    }


def test_prospective_shows_a_model_only_what_came_before_the_claim(store, command, hosted):
    hosted.script = lambda body: Says('{"reasoning": "", "estimate": 4, "low": 3, "high": 5}')
    log(store, "before", [1, 1], [111, 111])
    agentcf.Ledger(store).predict("it", 4, (3, 5))
    log(store, "between", [1, 1], [222, 222])
    log(store, "it", [333, 333], [444, 444])
    command("prospective", "--llm", "openai:m", "--arm", "llm_only")
    (request,) = map(json.dumps, hosted.requests)
    assert [each in request for each in ("111", "222", "333", "444")] == [True, False, False, False]


def test_liveness_audits_the_latest_days(store, command, tmp_path):
    start = datetime(2025, 3, 1, 12, tzinfo=UTC)
    answer = agentcf.query(agentcf.parse("x = bernoulli(0.3)"), "P(x)")
    for day, outcome in ((0, "faulted"), (20, "fired"), (21, "skipped")):
        now = start + timedelta(day)
        ledger = agentcf.Ledger(store, clock=lambda now=now: now)
        claim = ledger.record(answer, query="P(x)", route="model")
        if day < 21:
            ledger.mark_decision(ledger.resolve(claim, 1))
        log_events(store, [TriggerEntry(id=str(day), created=now, trigger="failure", key=str(day), outcome=outcome)])
    assert findings(command("liveness", "--json")) == {
        "trigger_recall": 0.5,
        "resolved_per_day": 0.5,
        "decisions_changed": 1,
    }
    (tmp_path / "events.csv").write_text("trigger,key\nfailure,20\nfailure,a\nfailure,b\nfailure,c\n")
    found = command("liveness", "--set", "days=30", "--set", f"events={tmp_path / 'events.csv'}", "--json")
    assert (found["n"], found["first_day"], findings(found)["trigger_recall"]) == (3, "2025-02-21", 0.25)
    assert "Give 1 to" in command("liveness", "--set", "days=0")


@pytest.mark.parametrize("suite", ["historical", "prospective", "liveness"])
def test_an_absent_or_empty_store_says_how_to_get_something_to_score(command, tmp_path, suite):
    assert "nothing to score" in command(suite)
    assert "no store at" in command(suite, "--data", tmp_path / "typo.db") and not list(tmp_path.iterdir())
    agentcf.Store(tmp_path / "store.db").close()
    assert "nothing to score" in command(suite, "--data", tmp_path)
