import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from statistics import fmean

import pytest

import agentcf
from agentcf import Answer, Arm, Ledger, Store
from agentcf.experiments import Trial
from agentcf.ledger import LedgerError

RAIN = "P(slippery[wet=0] | rain)"


@pytest.fixture
def ledger(store):
    return Ledger(store)


def chance(ledger, value, route="model", **given):
    return ledger.record(Answer(status="identified", value=value, rung=3), query=RAIN, route=route, **given)


def run_experiment(store, name, a=8, b=15):
    arms = [
        Arm(name=f"arm {wins}", trials=tuple(Trial(item=str(at), outcome=at < wins, seed=0) for at in range(20)))
        for wins in (a, b)
    ]
    return agentcf.compare(*arms, store=store, name=name)


def test_a_claim_reads_back_whole_after_export_and_import(ledger, new_location, tmp_path):
    made = chance(ledger, 0.526, trigger="pre-decision", baseline=1, pipeline="roads", edges=[("wet", "slippery")])
    assert (made.kind, made.interval, made.edges) == ("probability", (0.526, 0.526), (("wet", "slippery"),))
    assert ledger.claim(made.id[:8].upper()) == made
    ledger.resolve(made.id, 0.6, trials=20)
    done = ledger.mark_decision(made.id, "Left the road open.")
    assert done.changed_decision and done.score.covered and done.score.supports
    ledger.store.export_to(tmp_path / "all.jsonl")
    with Store(new_location("sqlite")) as copy:
        copy.import_from(tmp_path / "all.jsonl")
        assert Ledger(copy).claims() == [done]


def test_of_many_resolutions_at_once_exactly_one_is_kept(ledger):
    claim = chance(ledger, 0.5)

    def attempt(wins):
        try:
            return ledger.resolve(claim.id, wins / 10, trials=10).resolution.observed
        except LedgerError as error:
            assert "already resolved" in str(error)

    with ThreadPoolExecutor(6) as pool:
        kept = [each for each in pool.map(attempt, range(6)) if each is not None]
    assert kept == [ledger.claim(claim.id).resolution.observed]


def test_a_resolution_that_cannot_be_true_is_refused_and_leaves_the_claim_open(ledger):
    claim = chance(ledger, 0.5)
    for observed, given, cause in [
        (14, {"trials": 20}, "14 of 20"),
        (float("nan"), {}, "finite"),
        ("often", {}, "number"),
        (0.5, {"trials": 0}, "trials"),
        (0.5, {"trials": 1}, "One trial"),
        (0.5, {"error": -1}, "error"),
    ]:
        with pytest.raises(LedgerError, match=cause):
            ledger.resolve(claim.id, observed, **given)
    for id in ("", "%", "\0"):
        with pytest.raises(LedgerError, match="has no claim"):
            ledger.resolve(id, 1)
    assert ledger.claims(resolved=False) == [claim]


def test_odd_text_and_numbers_never_cost_a_claim(ledger):
    answer = Answer(status="not_identified", bounds=(-float("inf"), float("inf")), assumptions=("a\0",))
    claim = ledger.record(answer, query="'; drop table --\0\ud800" + "x" * 20_000, route="abstain")
    assert ledger.claim(claim.id) == claim
    assert claim.query.startswith("'; drop table --") and claim.estimate is claim.bounds is None


def test_a_prediction_resolves_itself_from_the_first_run_and_from_nothing_else(ledger):
    level, effect = ledger.predict("rerank", 0.7, (0.6, 0.8)), ledger.predict("rerank", 0.1, (0, 0.2), of="effect")
    with pytest.raises(LedgerError, match="resolves itself"):
        ledger.resolve(level.id, 0.7)
    run_experiment(ledger.store, "another")
    assert not ledger.claims(resolved=True)
    run_experiment(ledger.store, "rerank")
    run_experiment(ledger.store, "rerank", b=14)
    level, effect = ledger.claim(level.id), ledger.claim(effect.id)
    assert (level.resolution.observed, level.resolution.method) == (0.75, "gold experiment")
    assert (level.score.interval, level.score.covered) == ((0.6, 0.8), True)
    assert level.score.baseline_interval_score == pytest.approx(0.2 + 10 * (0.75 - 0.5))
    assert (effect.resolution.observed, effect.score.covered) == (pytest.approx(0.35), False)
    with pytest.raises(LedgerError, match="already run"):
        ledger.predict("rerank", 0.75, (0.7, 0.8))


def test_an_older_run_that_is_imported_later_resolves_no_prediction(ledger):
    ledger.predict("rerank", 0.7, (0.6, 0.8))
    row = {"name": "rerank", "tier": "gold", "a": {}, "b": {}, "comparison": {"a": {"mean": 0}, "b": {"mean": 0.7}}}
    ledger.store.add_experiment(row | {"created": datetime.now(UTC) - timedelta(days=1)})
    ledger.store.add_experiment(row | {"comparison": {"a": "anything"}})
    assert not ledger.claims(resolved=True)


def test_a_routed_answer_predicts_a_rate_over_the_trials_that_the_experiment_turns_out_to_have(ledger):
    router = agentcf.Router(ledger.store, models={"m": agentcf.parse("x = bernoulli(0.5)\ny = x or bernoulli(0.5)")})
    claim = ledger.predict("next", router.ask("P(y | do(x=0))"))
    run_experiment(ledger.store, "next", b=11)
    claim = ledger.claim(claim.id)
    assert (claim.route, claim.resolution.trials, claim.score.covered) == ("model", 20, True)


def test_the_report_equals_a_count_by_hand(ledger):
    cases = [("model", 0.91, 1, 0.5), ("model", 0.99, 0, None), ("model", 0.2, 0, 0.5), ("llm", 0.95, 1, 0.5)]
    for route, value, outcome, baseline in cases:
        ledger.resolve(chance(ledger, value, route, baseline=baseline).id, outcome)
    for rate in (0.5, 0.52, 0.9):
        ledger.resolve(chance(ledger, 0.5, "replay").id, rate, trials=50)
    chance(ledger, 0.5, "llm")
    report = ledger.calibration()
    model = report.routes["model"]
    assert model.brier.mean == pytest.approx(fmean([0.09**2, 0.99**2, 0.2**2]))
    assert (model.brier.compared, model.brier.baseline) == (2, 0.25)
    assert model.brier.skill == pytest.approx(1 - (0.09**2 + 0.2**2) / 0.5)
    assert model.calibration_error == pytest.approx((abs(1 - 1.9) + 0.2) / 3)
    assert report.overall.calibration_error == pytest.approx((abs(2 - 2.85) + 0.2 + 0.42) / 7)
    assert (report.overall.claims, report.overall.resolved, report.overall.intervals) == (8, 7, 3)
    assert report.overall.coverage == pytest.approx(2 / 3)
    assert ledger.calibration(before=datetime(2020, 1, 1, tzinfo=UTC)).routes == {}


def test_the_audit_counts_days_by_the_clock_and_events_against_a_list(store):
    time = [datetime(2026, 1, 5, 23, tzinfo=UTC)]
    router = agentcf.Router(store, models={"m": agentcf.parse("y = bernoulli(0.5)")}, clock=lambda: time[0])
    act = agentcf.Triggers(router, daily_budget=1).before("P(y)", key=str)(str)
    act("a"), act("b")
    time[0] += timedelta(hours=2)
    act("c")
    router.ledger.resolve(router.ledger.claims()[0].id, True)
    audit = router.ledger.audit([("pre-decision", key) for key in "aabd"])
    assert audit.overall.model_dump() == {
        "events": 4,
        "fired": 1,
        "skipped": 1,
        "faulted": 0,
        "unseen": 2,
        "recall": 0.25,
    }
    assert (audit.unlisted, audit.resolution_rate, audit.active_days, audit.days_resolved) == (1, 0.5, 2, 1)
    assert router.ledger.audit(since=time[0]).overall.recall == 1


AGENT = """
import sys, datetime, agentcf
today = lambda: datetime.datetime(2026, 1, 5, tzinfo=datetime.UTC)
router = agentcf.Router(agentcf.Store(sys.argv[1]), models={"m": agentcf.parse("y = bernoulli(0.5)")}, clock=today)
act = agentcf.Triggers(router, daily_budget=25).before("P(y)")(lambda: None)
print(flush=True)
sys.stdin.read()
for _ in range(20):
    act()
while True:
    print(router.ask("P(y)").claim, flush=True)
"""


def test_processes_keep_to_one_budget_and_lose_no_acknowledged_claim_when_killed(ledger, location):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    agents = [subprocess.Popen([sys.executable, "-c", AGENT, location], **pipes) for _ in range(2)]
    acknowledged = set()
    try:
        for agent in agents:
            agent.stdout.readline()
        for agent in agents:
            agent.stdin.close()
        acknowledged |= {agent.stdout.readline().strip() for agent in agents for _ in range(20)}
    finally:
        for agent in agents:
            agent.send_signal(signal.SIGKILL)
            acknowledged |= set(agent.stdout.read().split())
            agent.wait()
    assert len(acknowledged) >= 40 and acknowledged <= {claim.id for claim in ledger.claims()}
    assert len(ledger.claims(trigger="pre-decision")) == ledger.store.budgets()[0].spent == 25
    assert ledger.audit().overall.skipped == 15
