import asyncio
import json
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT
from support.scripted_server import Says

import agentcf
from agentcf import AgentCFError, Change, Router, Store, Triggers, WhatIf

DEPLOY = agentcf.parse("risky = bernoulli(0.5)\noutage = (risky and bernoulli(0.9)) or bernoulli(0.05)")
FIXES = [Change.setting("limit", 500)]


@pytest.fixture
def attach(tmp_path):
    with Store(tmp_path / "store.db") as store:
        yield lambda **options: Triggers(Router(store, models={"deploy": DEPLOY}), **options)


def risk(risky):
    return f"P(outage | do(risky={int(risky)}))"


def refunds(triggers, runs=None, **options):
    @triggers.watch(rerun=True, wait=True, candidates=FIXES, **options)
    def refund(amount, limit=100):
        (runs if runs is not None else []).append(amount)
        return 100 / amount > 0 and amount <= limit

    return refund


def counts(triggers):
    return {name: (each.fired, each.skipped, each.faulted) for name, each in triggers.ledger.audit().triggers.items()}


def test_a_failure_gets_one_postmortem_whose_every_run_is_charged(attach, in_process):
    heard, runs = [], []
    triggers = attach(on_answer=lambda trigger, answer: heard.append((trigger, answer.query)))
    refund = refunds(triggers, runs)
    assert [refund(20), refund(300)] == [True, False]
    assert agentcf.last_episode().inputs == {"amount": 300}
    (claim,) = triggers.ledger.claims()
    assert (claim.route, claim.estimate, claim.edges) == ("replay", 1, (("limit", "success"),))
    assert heard == [("failure", claim.query)] and "limit" in claim.query
    assert counts(triggers) == {"failure": (1, 0, 0)}
    assert triggers.ledger.store.budgets()[0].spent == triggers.ledger.audit().cost == len(runs) - 2


def test_an_error_is_a_failure_and_reaches_the_host_unchanged(attach):
    triggers = attach()
    with pytest.raises(ZeroDivisionError):
        refunds(triggers)(0)
    assert [claim.route for claim in triggers.ledger.claims(trigger="failure")] == ["abstain"]


def test_an_action_is_declined_on_the_answer_and_that_is_a_changed_decision(attach):
    triggers = attach()

    @triggers.before(risk, unless=lambda answer: answer.value > 0.5, otherwise=lambda risky: "held", outcome=bool)
    def deploy(risky):
        return ""

    assert [deploy(True), deploy(risky=False)] == ["held", ""]
    safe, risky = triggers.ledger.claims()
    assert risky.changed_decision and risky.resolution is None
    assert not safe.changed_decision and safe.score.brier == pytest.approx(0.05**2)


def test_only_a_close_choice_is_examined(attach):
    triggers = attach()
    clear = triggers.choose({False: 0.9, True: 0.5}, risk)
    close = triggers.choose({False: 0.52, True: 0.5}, risk)
    assert (clear.option, clear.answer) == (False, None)
    assert (close.option, close.changed) == (True, True)
    assert triggers.ledger.claim(close.answer.claim).decision == "Chose True instead of False."
    assert counts(triggers) == {"close-choice": (1, 0, 0)}


def test_only_an_outcome_outside_its_interval_is_a_surprise(attach):
    triggers = attach()
    why = "P(outage[risky=0] | outage)"
    for observed, trials in [(False, None), (0.05, 100), (True, None), (0.3, 100)]:
        triggers.outcome(triggers.router.ask(risk(False)), observed, trials=trials, explain=why, key=observed)
    triggers.wait()
    assert triggers.ledger.audit([("surprise", "True"), ("surprise", "0.3")]).overall.recall == 1
    triggers.outcome(triggers.router.ask(risk(False)), True)
    triggers.wait()
    assert counts(triggers) == {"surprise": (2, 1, 0)}


def test_a_surprising_episode_is_examined_by_replay(attach):
    triggers = attach()
    refund = triggers.before(risk(True), outcome=bool)(refunds(triggers))
    refund(300)
    triggers.wait()
    (claim,) = triggers.ledger.claims(trigger="surprise")
    assert (claim.route, claim.episode) == ("replay", agentcf.last_episode().id)


def test_a_claimed_improvement_is_checked(attach):
    triggers = attach()
    arms = agentcf.run_arms(lambda item, config, seed: item < config["k"], range(20), {"a": {"k": 12}, "b": {"k": 16}})
    assert triggers.improved(agentcf.compare(*arms.values())).value == 4 / 16
    refund = refunds(triggers)
    for amount in (10, 20, 30, 40):
        refund(amount)
    answer = triggers.improved(WhatIf({"limit": 25}))
    assert (answer.route, answer.value) == ("replay", -0.5)
    assert counts(triggers) == {"credit": (2, 0, 0)}


def test_an_uncertain_guess_is_replayed_if_that_is_cheap(attach):
    triggers = attach()
    refunds(triggers)(80)
    question = WhatIf({"limit": 50}, episode="last")
    assert triggers.unsure(question, 0.95) is triggers.unsure(question, 0.5, cheap=3) is None
    assert triggers.unsure(question, 0.5).value == 0
    assert counts(triggers) == {"uncertainty": (1, 1, 0)}


def test_a_replay_repeats_the_triggers_decisions_without_asking(attach):
    triggers, sent = attach(), []

    @triggers.before(risk, unless=lambda answer: answer.value > 0.5)
    @agentcf.tool
    def deploy(risky):
        sent.append(risky)
        return "sent"

    @agentcf.record
    def release(limit=1):
        return deploy(triggers.choose({False: 0.5, True: 0.49}, risk).option), deploy(False)

    assert release() == (None, "sent")
    before = triggers.ledger.audit()
    again = agentcf.replay(agentcf.last_episode(), release, Change.setting("limit", 2))
    assert again.reproduced and again.outcome == (None, "sent")
    assert sent == [False] and triggers.ledger.audit() == before


def test_costly_work_waits_for_approval_and_a_refusal_costs_nothing(attach):
    asked = []
    triggers = attach(approve_above=10, approve=lambda what, cost: asked.append((what, cost)) or len(asked) > 1)
    refund = refunds(triggers, max_runs=20)
    triggers.before(risk)(str)(True)
    refund(300)
    assert triggers.ledger.store.budget(triggers.ledger.store.budgets()[0].name).left == 10_000 - 1
    refund(300)
    assert [cost for _, cost in asked] == [23, 23] and "postmortem" in asked[0][0]
    assert triggers.ledger.audit().reasons == {"approval was refused": 1}


def test_work_that_outgrows_its_estimate_stops_within_the_budget(attach, in_process):
    triggers, runs = attach(daily_budget=20), []

    @triggers.watch(rerun=True, wait=True, candidates=FIXES, max_runs=5)
    def wary(limit=100):
        runs.append(random.random())
        return False

    wary()
    assert 0 < len(runs) - 1 == triggers.ledger.store.budgets()[0].spent <= 20
    assert counts(triggers) == {"failure": (0, 1, 0)}


def test_faults_in_the_hosts_callbacks_never_reach_it(attach, caplog):
    def broken(*args):
        raise RuntimeError("broken with sk-abcdefghijklmnopqrstuvwx")

    triggers = attach(on_answer=broken)
    assert triggers.before(broken)(str)(1) == "1"
    assert triggers.before(risk, outcome=broken, key=broken)(str)(1) == "1"
    assert triggers.before("P(no_such_thing |")(str)(1) == "1"
    assert triggers.choose({"a": 1, "b": 1}, broken).option == "a"
    assert triggers.outcome("no such claim", 1) is triggers.unsure(None, "half") is None
    assert refunds(attach(approve_above=0, approve=broken))(300) is False
    assert triggers.ledger.audit().overall.faulted == 5
    assert "broken" in caplog.text and "sk-abc" not in caplog.text + str(triggers.ledger.audit())


def test_events_met_while_the_store_is_down_are_logged_when_it_is_back(attach, tmp_path):
    triggers = attach()
    deploy = triggers.before(risk, unless=lambda answer: True)(str)

    def rename(old, new):
        with sqlite3.connect(tmp_path / "store.db") as connection:
            for table in ("budgets", "trigger_events"):
                connection.execute(f"alter table {old}_{table} rename to {new}_{table}")
        connection.close()

    rename("agentcf", "gone")
    with pytest.raises(agentcf.GuardError, match="cannot be used"):
        deploy(1)
    rename("gone", "agentcf")
    assert deploy(1) is None
    assert counts(triggers) == {"pre-decision": (1, 0, 1)}


def test_concurrent_tasks_each_have_their_own_episode_examined(attach):
    triggers = attach()

    @triggers.before(risk(True), outcome=bool)
    @triggers.watch(rerun=True, wait=True, candidates=FIXES)
    async def refund(amount, limit=100):
        await asyncio.sleep(0)
        return amount <= limit

    async def day():
        return await asyncio.gather(*map(refund, (300, 20, 400)))

    assert asyncio.run(day()) == [False, True, False]
    triggers.wait()
    for trigger in ("failure", "surprise"):
        episodes = [triggers.router.episode(each.episode) for each in triggers.ledger.claims(trigger=trigger)]
        assert sorted(each.inputs["amount"] for each in episodes) == [300, 400]


def test_streams_are_watched_and_may_be_examined_in_the_background(attach):
    with ThreadPoolExecutor(1) as pool:
        triggers = attach(executor=pool)

        @triggers.watch(rerun=True, candidates=FIXES)
        @agentcf.record(score=lambda run: len(run.outcome) == 2)
        def stream(limit=100):
            yield from range(limit // 200 or 1)

        @triggers.watch(rerun=True, wait=True, candidates=FIXES)
        @agentcf.record(score=lambda run: len(run.outcome) == 2)
        async def stream_async(limit=100):
            for each in range(limit // 200 or 1):
                yield each

        async def read():
            return [each async for each in stream_async()]

        assert list(stream()) == asyncio.run(read()) == [0]
    assert [claim.estimate for claim in triggers.ledger.claims()] == [1, 1]


def test_mistakes_in_setting_up_are_refused_at_once(attach):
    async def later(what, cost): ...

    for setup, cause in [
        (lambda: Triggers(Router()), "with a store"),
        (lambda: attach(daily_budget=2.5), "whole number"),
        (lambda: attach(approve=bool), "approve_above"),
        (lambda: attach(approve_above=1, approve=later), "plain function"),
        (lambda: attach().watch(rerun=True, wait=True, candidates=[{"limit": 5}]), "not a change"),
        (lambda: attach().before(risk)(3), "decorates a function"),
    ]:
        with pytest.raises(AgentCFError, match=cause):
            setup()


def test_the_simulated_fortnight_meets_its_marks(monkeypatch, in_process):
    monkeypatch.syspath_prepend(ROOT / "examples")
    from fourteen_days import simulate

    audit, report = simulate(0)
    assert audit.independent and audit.overall.recall >= 0.95 and len(audit.triggers) == 6
    assert audit.days_resolved == audit.active_days == 14 and audit.decisions_changed
    assert report.overall.intervals >= 100 and 0.7 <= report.overall.coverage <= 0.9
    assert report.overall.crps.skill > 0 and report.overall.brier.skill > 0


def test_a_prediction_that_misses_is_a_surprise_though_nobody_reports_it(attach):
    triggers = attach()
    triggers.ledger.predict("wider", 0.0, (-0.05, 0.05), of="effect")
    arms = agentcf.run_arms(lambda item, config, seed: item < config["k"], range(20), {"a": {"k": 12}, "b": {"k": 16}})
    agentcf.compare(*arms.values(), store=triggers.ledger.store, name="wider")
    triggers.ledger.claims(limit=0)
    triggers.wait()
    assert [claim.estimate for claim in triggers.ledger.claims(trigger="surprise")] == [pytest.approx(0.2)]
    assert counts(triggers) == {"surprise": (1, 0, 0)}


def test_with_a_self_model_a_language_model_suggests_the_causes_that_are_replayed(attach, hosted):
    plain = attach()
    refund = refunds(plain)
    refund(20), refund(300)
    hosted.script = [Says(json.dumps({"suggestions": [{"setting": "limit", "value": "350", "reason": "too low"}]}))]
    store = plain.ledger.store
    router = Router(store, llm="openai:m", models={"deploy": DEPLOY}, pipelines=[refund])
    triggers = Triggers(router, self_model=agentcf.SelfModel(store, "refund"))
    triggers.outcome(router.ask(risk(True)), False, episode=agentcf.last_episode())
    triggers.examine()
    (claim,) = triggers.ledger.claims(trigger="surprise")
    assert (claim.route, claim.estimate) == ("replay", 1) and "350" in claim.query


def test_a_method_is_replayed_on_its_object(attach):
    triggers = attach()

    class Desk:
        fee = 5

        @triggers.watch(rerun=True, wait=True, candidates=FIXES)
        def refund(self, amount, limit=100):
            return amount + self.fee <= limit

    assert not Desk().refund(98)
    assert [claim.estimate for claim in triggers.ledger.claims()] == [1]


def test_nothing_is_rerun_until_its_owner_says_so_and_the_queue_outlives_the_process(attach, caplog, in_process):
    def watched(triggers):
        @triggers.before(risk(True), outcome=bool)
        @triggers.watch(candidates=FIXES)
        def refund(amount, limit=100):
            mails.append(amount)
            return amount <= limit

        return refund

    first, later, mails = attach(), attach(), []
    refund = watched(first)
    refund(20), refund(300), refund(400)
    first.wait()
    assert mails == [20, 300, 400] and "triggers.examine()" in caplog.text
    assert counts(first)["failure"] == counts(first)["surprise"] == (0, 2, 0)
    watched(later)
    assert [each.value for each in later.examine(limit=1) + later.examine() + later.examine()] == [1, 1]


def test_the_host_does_not_wait_for_a_postmortem(attach):
    may_go_on = threading.Event()
    triggers = attach(approve_above=0, approve=lambda what, cost: may_go_on.wait(60))
    assert triggers.watch(candidates=FIXES, rerun=True)(lambda limit=100: limit > 300)() is False
    assert not triggers.wait(0) and triggers.ledger.claims() == []
    may_go_on.set()
    assert triggers.wait() and [claim.estimate for claim in triggers.ledger.claims()] == [1]


def test_a_spent_budget_is_said_aloud_once(attach, caplog):
    refund = refunds(attach(daily_budget=5))
    refund(300), refund(400)
    assert caplog.text.count("daily budget of 5") == 1


@pytest.mark.parametrize(
    ("options", "question", "unless", "reason"),
    [
        ({"daily_budget": 0}, risk, lambda answer: False, "budget"),
        ({"approve_above": 0, "approve": lambda what, cost: False}, risk, lambda answer: False, "approval"),
        ({}, "P(cancer | do(smokes=1))", lambda answer: answer.value > 0.5, "TypeError"),
        ({}, "P(cancer | do(smokes=1))", lambda answer: answer.value and answer.value > 0.5, "the answer is"),
        ({}, lambda risky: 1 / 0, lambda answer: False, "ZeroDivisionError"),
    ],
)
def test_a_guard_that_cannot_be_evaluated_stops_the_action_and_says_why(tmp_path, options, question, unless, reason):
    models = {"deploy": DEPLOY, "hedge": agentcf.parse("smokes -> cancer\nsmokes <-> cancer")}
    triggers, deploys = Triggers(Router(Store(tmp_path / "store.db"), models=models), **options), []
    with pytest.raises(agentcf.GuardError, match=reason):
        triggers.before(question, unless=unless)(lambda risky: deploys.append(risky))(True)
    assert deploys == []


def test_neither_a_replay_nor_a_callback_takes_an_action_that_the_guard_vetoes(attach):
    triggers, deploys = attach(on_answer=lambda trigger, answer: deploy(True)), []

    @triggers.before(risk, unless=lambda answer: answer.value > 0.5)
    @agentcf.tool
    def deploy(risky):
        deploys.append(risky)
        return "sent"

    release = agentcf.record(lambda risky=False: deploy(risky))
    release()
    again = agentcf.replay(agentcf.last_episode(), release, Change.setting("risky", True), live=[deploy])
    assert (again.outcome, deploys, len(triggers.ledger.claims())) == (None, [False], 1)
