import json
import math
import random

import pytest
from support.scripted_server import Says
from typer.testing import CliRunner

import agentcf
from agentcf import AgentCFError
from agentcf.cli import app

ALL = ["code", "vp", "rush", "vendor", "tax"]
ACTION = {"account": 5100, "route": "vp"}


def strengths(beliefs):
    return {each.id: each.strength for each in beliefs.all()}


def process(offered):
    held = {each.id for each in offered if not each.negated}
    return {"account": 5100 if held & {"code", "tax"} else None, "route": "vp" if "vp" in held else "clerk"}


def test_a_success_moves_each_belief_by_the_rate_times_its_weight(beliefs):
    made = beliefs.decide("route, code and expedite", ALL, weights=[0.40, 0.35, 0.25, 0, 0])
    update = beliefs.feedback(made, "success")
    assert list(update.changes.values()) == pytest.approx([0.06, 0.0525, 0.0375, 0, 0])
    assert list(strengths(beliefs).values()) == pytest.approx([0.91, 1.0, 0.7375, 0.88, 0.92])


def test_the_calibrated_rule_settles_at_the_rate_of_success_where_the_focused_one_saturates(beliefs, store):
    for at in range(40):
        beliefs.feedback(beliefs.decide(at, ["rush"], weights=[1]), at % 4 > 0)
    assert beliefs.get("rush").strength == 1
    calibrated = agentcf.Beliefs(store, rule="calibrated")
    assert calibrated.get("rush").strength == pytest.approx((2 * 0.7 + 30) / 42)
    assert calibrated.why("rush").moves[-1].after == calibrated.get("rush").strength


def test_a_bundle_keeps_what_the_agent_saw(beliefs):
    seen = beliefs.get("rush")
    beliefs.feedback(beliefs.decide("a", ["rush"], weights=[1]), False)
    made = beliefs.decide("b", [seen], context={"day": 31}, reasoning="It is late.", weights={"rush": 1}, id="b")
    beliefs.revise("rush", statement="Nothing is expedited")
    assert beliefs.bundle("b") == made
    assert dict(made.consulted[0]) == {"id": "rush", "statement": seen.statement, "strength": 0.7, "weight": 1}
    assert beliefs.decide("b", ["rush"], context={"day": 31}, reasoning="It is late.", weights=[1], id="b") == made
    with pytest.raises(AgentCFError, match="cannot change"):
        beliefs.decide("another", ["rush"], id="b")


@pytest.mark.parametrize(
    ("weights", "fault"),
    [
        ({"code": 0.5, "tax": 0.5}, "`tax` is not a belief that was consulted"),
        ({"code": math.nan, "vp": 1}, "from 0 to 1"),
        ({"code": 1.2, "vp": -0.2}, "from 0 to 1"),
        ({"code": "1"}, "from 0 to 1"),
        ({"code": 0.9, "vp": 0.9}, "sum to 1.8"),
        ([1], "list of 2"),
    ],
)
def test_bad_weights_are_refused_with_their_fault_and_store_nothing(beliefs, weights, fault):
    with pytest.raises(AgentCFError, match=fault):
        beliefs.decide("a", ["code", "vp"], weights=weights)
    assert beliefs.bundles() == []


def test_an_outcome_waits_for_weights_and_never_spreads_over_bystanders(beliefs):
    before, made = strengths(beliefs), beliefs.decide(ACTION, ALL)
    assert "no weights yet" in beliefs.feedback(made, "failure", part="route").warnings[0]
    assert strengths(beliefs) == before
    beliefs.measure(made, process)
    assert strengths(beliefs) == pytest.approx(before | {"vp": 0.8})
    with pytest.raises(AgentCFError, match="no part `rout`"):
        beliefs.feedback(made, "failure", part="rout")


@pytest.mark.parametrize("by", ["withholding", "negating"])
def test_measuring_splits_credit_between_redundant_beliefs_for_the_whole_and_each_part(beliefs, by):
    made = beliefs.decide(ACTION, ALL, weights={"vendor": 1})
    whole = beliefs.measure(made, process, by=by)
    assert whole.weights == pytest.approx({"code": 1 / 6, "vp": 2 / 3, "rush": 0, "vendor": 0, "tax": 1 / 6})
    assert (whole.source, whole.details["exact"], whole.details["samples"]) == ("measured", True, 1)
    bundle = beliefs.bundle(made)
    assert bundle.weights == whole.weights
    assert list(bundle.in_force("account", None).weights.values()) == pytest.approx([0.5, 0, 0, 0, 0.5])
    assert (beliefs.audit().decisions, beliefs.audit().main_driver) == (1, 0)


@pytest.mark.parametrize("form", [lambda p: p, lambda p: {"pay": p, "hold": 1 - p}])
def test_a_decider_may_give_probabilities(beliefs, form):
    pull = {"code": 0.3, "vp": 0.1, "rush": -0.2}
    found = beliefs.measure(beliefs.decide("pay", pull), lambda held: form(0.4 + sum(pull[each.id] for each in held)))
    assert found.details["shapley"] == pytest.approx(pull)
    assert found.weights == pytest.approx({"code": 0.75, "vp": 0.25, "rush": 0})


def test_the_probability_of_a_whole_action_says_nothing_of_its_parts(beliefs):
    made = beliefs.decide(ACTION, ["code", "vp"])
    assert beliefs.measure(made, lambda held: 1 if len(held) == 2 else 0.5).weights == {"code": 0.5, "vp": 0.5}
    assert [each.part for each in beliefs.bundle(made).attributions] == [None]


def test_a_decider_that_draws_lots_is_sampled(beliefs):
    luck = random.Random(0)
    found = beliefs.measure(
        beliefs.decide("pay", ALL[:3]),
        lambda held: "pay" if luck.random() < (0.9 if "vp" in {each.id for each in held} else 0.2) else "hold",
    )
    assert found.details["samples"] > 1
    assert found.weights == {"code": 0, "vp": 1, "rush": 0}


def test_no_influence_means_no_update(beliefs):
    before, made = strengths(beliefs), beliefs.decide("pay", ALL, weights={"code": 1})
    beliefs.measure(made, lambda held: "pay")
    assert "no consulted belief" in beliefs.feedback(made, "success").warnings[0]
    assert strengths(beliefs) == before


def test_a_belief_that_drove_the_action_but_not_the_failure_is_not_blamed(beliefs):
    before, made = strengths(beliefs), beliefs.decide(ACTION, ALL)
    beliefs.measure(made, process)
    beliefs.feedback(made, "failure")
    beliefs.blame(made, lambda held: process(held) == {"account": 5100, "route": "clerk"})
    assert strengths(beliefs) == pytest.approx(before | {"vp": 0.8})
    corrected = beliefs.feedback(made, "success")
    assert (corrected.status, corrected.moves[0].source) == ("corrected", "measured")


@pytest.mark.parametrize(
    ("call", "fault"),
    [
        (lambda b: b.measure("d", lambda held: "Pay"), "no rerun of `d` took its action"),
        (lambda b: b.measure("d", lambda held: 7.0), "as a probability"),
        (lambda b: b.measure("d", lambda held: b.decide("pay", held).action), "at every rerun"),
        (lambda b: b.measure("d", str, budget=3), "budget of 6 to"),
        (lambda b: b.measure("d", str, by="removing"), "withholding"),
        (lambda b: b.blame("d", lambda held: True), "ended in failure"),
        (lambda b: b.feedback("d", "great"), "is not an outcome"),
        (lambda b: b.feedback("e", True), "no decision `e`"),
        (lambda b: b.decide("pay", ["nobody"]), "no belief with the id `nobody`"),
        (lambda b: b.decide(object(), []), "no JSON form"),
        (lambda b: b.add("Sure", 85), "from 0 to 1"),
        (lambda b: b.add("Other words", id="vp"), "revise the belief"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(beliefs, call, fault):
    made, before = beliefs.decide("pay", ["code", "vp"], id="d"), beliefs.all()
    with pytest.raises(AgentCFError, match=fault):
        call(beliefs)
    assert (beliefs.bundles(), beliefs.all()) == ([made], before)


def account(*pairs):
    return Says(json.dumps({"influences": [{"belief_id": id, "reasoning": "So.", "weight": w} for id, w in pairs]}))


@pytest.mark.parametrize("llm", ["openai", "anthropic"])
def test_a_model_reports_weights_without_seeing_strengths_and_a_near_miss_is_scaled(beliefs, hosted, llm):
    hosted.script = [account(("code", 0.6), ("vp", 0.3))]
    found = beliefs.reflect(beliefs.decide("pay", ALL[:3], context="A large invoice"), llm)
    assert (found.source, found.weights) == ("reported", pytest.approx({"code": 2 / 3, "vp": 1 / 3, "rush": 0}))
    sent = json.dumps(hosted.requests)
    assert "account 5100" in sent and "A large invoice" in sent
    assert not any(strength in sent for strength in ("0.85", "0.95", "0.7"))


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (account(("code", 0.5), ("code", 0.5)), "two weights"),
        (account(("ghost", 1)), "`ghost` is not"),
        (account(("code", math.inf)), "from 0 to 1"),
        (account(("code", 1), ("vp", 1)), "sum to 2"),
        (Says("Mostly the first."), "not in the format"),
    ],
)
def test_a_fault_is_named_to_the_model_before_any_fall_back(beliefs, hosted, reply, fault):
    made = beliefs.decide("pay", ["code", "vp"])
    hosted.script = [reply, reply, reply, account(("vp", 1))]
    assert beliefs.reflect(made, "openai").weights == {"code": 0.5, "vp": 0.5}
    assert fault in hosted.requests[1]["messages"][-1]["content"]
    update = beliefs.feedback(made, "failure")
    assert update.moves[0].source == "uniform" and "bystanders" in update.warnings[0]
    assert beliefs.reflect(made, "openai").source == "reported"
    assert beliefs.get("code").strength == 0.85


def test_the_grammar_makes_even_a_random_model_weigh_each_belief_once(beliefs, tiny_gguf):
    odd = beliefs.add("Cash is king", id='say: "é"')
    found = beliefs.reflect(beliefs.decide("pay", ["vp", odd]), f"embedded:{tiny_gguf}")
    assert sum(found.weights.values()) == pytest.approx(1, abs=0.011)
    assert found.source == "reported" or "sum to" in found.warning


def test_consulting_finds_relevant_beliefs_and_follows_changes_by_others(beliefs, store):
    assert {each.id for each in beliefs.consult("office supplies")} == {"code", "tax"}
    other = agentcf.Beliefs(store)
    other.revise("tax", retired=True)
    other.add("Supplies are ordered on Fridays", id="friday", tags=["buying"])
    assert [each.id for each in beliefs.consult("office supplies")] == ["code", "friday"]
    assert [each.id for each in beliefs.consult("office supplies", tag="buying")] == ["friday"]


def test_a_table_is_read_as_people_save_it_and_again_without_loss(beliefs, tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("My beliefs\n\nID;Statement;Strength;Tags\n7;Cash is king;0,8;a, b\n\n8;Pay late;;\n")
    found = beliefs.import_table(path)
    assert [(each.id, each.strength, each.tags) for each in found] == [("7", 0.8, ("a", "b")), ("8", 0.5, ())]
    beliefs.feedback(beliefs.decide("pay", ["8"], weights=[1]), True)
    assert beliefs.import_table(path)[1].strength == 0.65
    with pytest.raises(AgentCFError, match="data row 2 has the strength 80"):
        beliefs.import_table({"statement": ["One", "Two"], "strength": [0.5, 80]})
    assert len(beliefs.all()) == 7
    (path := tmp_path / "mine.jsonl").write_text('{"statement": "Ask first", "tags": ["a", "b c"]}')
    assert beliefs.import_table(path)[0].tags == ("a", "b c")


def test_edits_of_known_beliefs_are_named_and_ids_stay_as_written(beliefs, tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("id,statement,strength,tags\n2.1,Cash is king,0.8,a\n2.10,Pay late,0.5,\n")
    assert [each.id for each in beliefs.import_table(path)] == ["2.1", "2.10"]
    beliefs.feedback(beliefs.decide("pay", ["2.10"], weights=[1]), True)
    path.write_text("id,statement,strength,tags\n2.1,Cash is king,0.2,b\n2.10,Pay late,0.5,\n")
    with pytest.warns(UserWarning, match=r"ignored: the strength of `2.1` .*, the tags of `2.1` \(data row 1\)\. "):
        assert [each.strength for each in beliefs.import_table(path)] == [0.8, 0.65]
    done = CliRunner().invoke(app, ["beliefs", "import", str(path), "--store", str(tmp_path / "store.db")])
    assert "the strength of `2.1`" in done.stderr


def test_insight_counts_updates_bands_and_preserved_beliefs(beliefs):
    beliefs.feedback(beliefs.decide("a", ALL, weights=[0.75, 0.2, 0.05, 0, 0]), True)
    for _ in range(9):
        beliefs.feedback(beliefs.decide("b", ALL, weights=[0.9, 0, 0, 0.1, 0]), False)
    beliefs.feedback(beliefs.decide("c", ALL), True)
    found = beliefs.insight()
    assert (found.decisions, found.outcomes, found.unweighted, found.specificity) == (11, 11, 1, 2)
    # vp and tax stay strong, and vendor falls from 0.88 to 0.745 without ever counting as involved.
    assert found.preservation == pytest.approx(2 / 3)
    assert found.spread == pytest.approx({"primary": 1, "contributing": 0.1, "minor": 1, "bystander": 2.9})
