"""The self-model, against a planted pipeline whose graph and effects are known."""

import json
import random
import sys
from datetime import UTC, datetime, timedelta

import pytest
from support.scripted_server import Says

import agentcf
from agentcf import Change, Router, SelfModel, WhatIf
from agentcf.cli import main
from agentcf.store.schema import episodes
from agentcf.store.store import database_of

HOME = {"model": "small", "passages": 3, "tone": "dry"}
GRAPH = {("model", "success"), ("passages", "success"), ("model", "latency"), ("passages", "cost")}


def planted(config, hard, chance):
    """Tone does nothing. Nor does `careful`, which the agent turns on for hard tasks."""
    rate = 0.5 + 0.25 * (config["model"] == "large") + 0.15 * (config["passages"] == 8) - 0.35 * hard
    return {
        "success": float(chance.random() < rate),
        "latency": 2 + 1.5 * (config["model"] == "large") + chance.gauss(0, 0.3),
        "cost": 2 + config["passages"] + chance.randrange(2),
    }


def plant(store, seed, runs=600, items=500, changes=({"model": "large"}, {"passages": 8}, {"tone": "warm"})):
    chance, rows = random.Random(seed), []
    for at in range(runs):
        hard = chance.random() < 0.4
        seen = planted(HOME, hard, chance)
        config = HOME | {"hard": hard, "careful": chance.random() < (0.9 if hard else 0.1)}
        rows.append(
            {"id": str(at), "pipeline": "qa", "status": "finished", "config": config, "seed": None}
            | {"started": datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=at)}
            | {"score": seen["success"], "seconds": seen["latency"], "calls": seen["cost"]}
        )
    with database_of(store).writing() as connection:
        connection.execute(episodes.insert(), rows)
    for change in changes:
        hard = [chance.random() < 0.4 for _ in range(items)]
        seen = [[planted(config, each, chance) for each in hard] for config in (HOME, HOME | change)]
        for metric in ("success", "latency", "cost"):
            count = items if metric == "success" else 40
            a, b = (
                agentcf.Arm(
                    name="arm",
                    config=config,
                    trials=[{"item": str(at), "outcome": each[metric]} for at, each in enumerate(arm[:count])],
                )
                for config, arm in zip((HOME, HOME | change), seen, strict=True)
            )
            agentcf.compare(a, b, store=store, pipeline="qa", metric=metric)


@pytest.fixture
def store(tmp_path):
    with agentcf.Store(tmp_path / "store.db") as opened:
        yield opened


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    with agentcf.Store(tmp_path_factory.mktemp("planted") / "store.db") as opened:
        plant(opened, seed=0)
        yield opened


def edge(fitted, cause, effect="success"):
    return next((each for each in fitted.edges if (each.cause, each.effect) == (cause, effect)), None)


def test_the_planted_graph_is_recovered_as_a_model_that_the_engine_answers(rich):
    fitted = SelfModel(rich, context=["hard"])
    assert {(each.cause, each.effect) for each in fitted.edges if each.confidence > 0.5} == GRAPH
    assert (edge(fitted, "model").provenance, edge(fitted, "hard").provenance) == (("experiment",), ("observed",))
    for text, truth, within in [
        ('P(success | do(model="large", passages=8), hard)', 0.55, 0.1),
        ('E(latency[model="large"])', 3.5, 0.15),
        ("E(cost[passages=8]) - E(cost)", 5, 0.3),
        ('P(success[tone="warm"]) - P(success)', 0, 1e-9),
    ]:
        assert agentcf.query(fitted.model, text).value == pytest.approx(truth, abs=within)


def test_an_association_is_not_taken_for_an_effect_and_is_the_next_thing_to_test(rich):
    fitted = SelfModel(rich)
    careful = edge(fitted, "careful")
    assert careful is None or (not careful.verified and careful.confidence < 0.5)
    assert (edge(fitted, "hard").verified, edge(fitted, "hard").confidence < 0.5) == (False, True)
    assert {"careful", "hard"}.isdisjoint(fitted.model.variables)
    assert "`hard`" in fitted.next_experiment().description
    answer = Router(models={"self": fitted}).ask(WhatIf({"careful": True}))
    assert (answer.route, answer.value) == ("abstain", None)
    assert "never changed on purpose" in answer.passed_over[2].reason


def test_the_router_combines_effects_that_no_experiment_tried_together(rich):
    router = Router(rich, models={"self": SelfModel(rich, context="hard")})
    both = {"model": "large", "passages": 8}
    for question, truth in [
        (WhatIf(both), 0.4),
        (WhatIf(both, effect=False, context={"hard": True}), 0.55),
        (WhatIf(both, effect=False, metric="latency"), 3.5),
    ]:
        answer = router.ask(question)
        assert (answer.route, answer.exact) == ("model", False)
        assert answer.interval.low < truth < answer.interval.high < answer.interval.low + 0.5
    assert router.ask(WhatIf({"passages": 5})).route == "abstain"
    assert router.ask('P(success | do(model="large"))').exact is False


def test_settings_that_only_changed_together_get_no_effect_of_their_own(store):
    plant(store, seed=1, runs=30, items=50, changes=[{"model": "large", "passages": 8}])
    fitted = SelfModel(store)
    assert not any(each.verified for each in fitted.edges)
    assert agentcf.query(fitted.model, 'P(success[model="large"])').status == "not_identified"


def test_resolved_claims_raise_and_lower_an_edge(store):
    plant(store, seed=2, runs=30, items=200, changes=[{"model": "large"}])
    fitted = SelfModel(store)
    router, confidences = Router(store, models={"self": fitted}), [edge(fitted, "model").confidence]
    for observed, times in ((0.25, 1), (0.0, 13)):
        for _ in range(times):
            router.ledger.resolve(router.ask(WhatIf({"model": "large"}), model="self").claim, observed)
        fitted.refit()
        confidences.append(edge(fitted, "model").confidence)
    assert confidences[2] < 0.5 < confidences[0] < confidences[1]
    assert "13 of 14 claims" in router.ask(WhatIf({"model": "large"}), model="self").warnings[0]


def test_an_asserted_edge_persists_unverified_and_outside_the_model(store):
    plant(store, seed=3, runs=30, items=200, changes=[{"model": "large"}])
    SelfModel(store).suggest("temperature", reason="It rambles.", source="openai:m")
    fitted = SelfModel(store)
    said = edge(fitted, "temperature")
    assert (said.provenance, said.verified, said.asserted_by) == (("asserted",), False, "openai:m")
    assert said.confidence == pytest.approx(0.2) and "temperature" not in fitted.model.variables
    assert "`temperature`" in fitted.next_experiment().description


@pytest.fixture
def refunds(store):
    @agentcf.record(store=store)
    def refunds(price, limit=100, polite=True, folder="inbox"):
        return price <= limit

    for price in range(10, 210, 10):
        refunds(price)
    return refunds


def test_replays_measure_success_but_leave_latency_unknown(store, refunds):
    Router(store, pipelines=[refunds]).ask(WhatIf({"limit": 180}))
    fitted = SelfModel(store)
    assert (edge(fitted, "limit").provenance, edge(fitted, "limit").size) == (("replay",), pytest.approx(0.4))
    assert agentcf.query(fitted.model, "P(success[limit=180])").value == pytest.approx(0.9)
    assert agentcf.query(fitted.model, "E(latency[limit=180])").status == "not_identified"
    # The episode failed, and 90% succeed after the change, so at least 4 in 5 failures turn.
    answer = Router(store, models={"self": fitted}).ask(WhatIf({"limit": 180}, episode="last"))
    assert (answer.route, answer.bounds) == ("model", pytest.approx((0.8, 1)))


def test_an_agent_can_start_with_an_empty_self_model_that_fills_later(store):
    fitted = SelfModel(store)
    router = Router(store, models={"self": fitted})
    assert (fitted.edges, router.ask(WhatIf({"model": "large"})).route) == ((), "abstain")
    plant(store, seed=4, runs=30, items=50, changes=[{"model": "large"}])
    fitted.refit()
    assert router.ask(WhatIf({"model": "large"}), model="self").route == "model"


def test_a_direct_replay_can_be_kept_for_the_self_model(store, refunds):
    agentcf.replay(agentcf.last_episode(), refunds, Change.setting("limit", 500), store=store)
    assert edge(SelfModel(store), "limit").cases == 1


def test_suggested_causes_of_a_surprise_are_tested_by_replay(hosted, store, refunds):
    guesses = [("polite", False), ("limit", "250"), ("folder", "elsewhere")]
    hosted.script = [Says(json.dumps({"suggestions": [{"setting": s, "value": v, "reason": "?"} for s, v in guesses]}))]
    fitted = SelfModel(store)
    findings = fitted.investigate("last", Router(store, llm="openai:m", pipelines=[refunds]))
    assert [each.verdict for each in findings] == ["refuted", "supported", "open"]
    assert "may not set `folder`" in findings[2].answer.reason
    assert (edge(fitted, "limit").provenance, edge(fitted, "folder").verified) == (("asserted", "replay"), False)
    assert edge(fitted, "limit").confidence > edge(fitted, "polite").confidence
    assert agentcf.Ledger(store).claim(findings[1].answer.claim).trigger == "surprise"


def test_awkward_names_and_values_still_make_a_model(store):
    configs = {"a": {"top k": None, "if": {"cost": 1}, "cost": 'a "b"'}}
    for at, change in enumerate([{"top k": 5}, {"if": {"cost": [1]}}, {"cost": "é\n"}, {"extra": -1e-7}]):
        arms = agentcf.run_arms(
            lambda i, c, s: i + (c != configs["a"]), range(30), configs | {"b": configs["a"] | change}
        )
        agentcf.compare(arms["a"], arms["b"], store=store, name=str(at))
    router = Router(models={"self": SelfModel(store)})
    assert router.ask(WhatIf({"top k": 5, "cost": "é\n", "extra": -1e-7})).value == pytest.approx(3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"context": ["prise"]}, "`price`"),
        ({"context": ["price"]}, "12"),
    ],
)
def test_a_mistake_is_named(store, refunds, options, words):
    with pytest.raises(agentcf.AgentCFError, match=words):
        SelfModel(store, **options)


def test_the_command_prints_the_edges_and_saves_a_model_that_loads(rich, monkeypatch, capsys, tmp_path):
    def run(*flags):
        monkeypatch.setattr(sys, "argv", ["agentcf", "self-model", "--store", rich._database.name, *flags])
        with pytest.raises(SystemExit) as exit:
            main()
        assert exit.value.code == 0
        return capsys.readouterr().out

    assert "model -> success" in run("qa", "--context", "hard")
    shown = json.loads(run("--json", "--save", str(tmp_path / "qa.causal")))
    assert str(agentcf.load(tmp_path / "qa.causal")) == shown["model"]
