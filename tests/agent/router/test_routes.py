"""The router: each route in its turn, from typed questions."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.routing_scene import DRAFT, HEDGE, PRICES, RAIN, STORY, log_experiment, paid, reasons

import agentcf
from agentcf import Router, WhatIf
from agentcf.cli import main
from agentcf.report.answer import describe
from agentcf.store.errors import StoreError


def test_an_episode_is_replayed_with_no_side_effect_and_becomes_a_claim(router):
    answer = router.ask(WhatIf({"limit": 500}, episode="last"), trigger="failure")
    assert (answer.route, answer.value, answer.exact, answer.rung, answer.passed_over) == ("replay", 1, True, 3, ())
    claim = router.ledger.claim(answer.claim)
    assert (claim.route, claim.trigger, claim.estimate, claim.baseline) == ("replay", "failure", 1, 0)
    assert (claim.edges, claim.episode, paid) == ((("limit", "success"),), router.episode("last").id, [])


@pytest.mark.parametrize(
    ("options", "value", "baseline"),
    [
        ({}, 2 / 6, 0),
        ({"effect": False}, 5 / 6, 3 / 6),
        ({"instead_of": {"limit": 50}}, 4 / 6, 0),
        ({"metric": "cost", "effect": False}, 5 / 6, 3 / 6),
    ],
)
def test_a_pipeline_is_replayed_over_its_episodes_however_often_it_is_asked(request, router, options, value, baseline):
    if options:  # They change only what is made of the runs, so one case is enough to fork the workers.
        request.getfixturevalue("in_process")
    for _ in range(2):
        answer = router.ask(WhatIf({"limit": 300}, **options))
        assert (answer.route, answer.rung, answer.exact) == ("replay", 2, False)
        assert (answer.value, answer.baseline) == pytest.approx((value, baseline))
        assert answer.interval.low < value < answer.interval.high
    assert len(router.store.episodes()) <= 4 * len(PRICES)


def test_a_call_that_was_never_recorded_stops_the_replay_and_is_the_next_step(store, refunds):
    answer = Router(store, pipelines=[refunds]).ask(WhatIf({"limit": 300}))
    assert (answer.route, answer.status, answer.value, paid) == ("abstain", "abstained", None, [])
    assert list(reasons(answer)) == ["replay", "experiment", "model", "llm"]
    assert "pay" in reasons(answer)["replay"] and "simulate" in answer.next_experiment.description


def test_a_pipeline_with_no_score_says_what_it_would_have_returned():
    @agentcf.record
    def greet(name, word="Hello"):
        return f"{word}, {name}"

    greet("Ada")
    answer = Router(pipelines=[greet]).ask(WhatIf({"word": "Bye"}, episode=agentcf.last_episode()))
    assert (answer.value, answer.claim) == (1, None)
    assert "Bye, Ada" in answer.warnings[0]


def test_an_async_pipeline_is_replayed_on_the_callers_loop():
    loops = set()

    @agentcf.record
    async def double(number, factor=2):
        loops.add(asyncio.get_running_loop())
        return number * factor

    async def session():
        await double(4)
        question = WhatIf({"factor": 5}, episode=agentcf.last_episode(), effect=True)
        return await Router(pipelines=[double]).ask_async(question)

    assert (asyncio.run(session()).value, len(loops)) == (12, 1)


@pytest.mark.parametrize(
    ("question", "value"),
    [
        (WhatIf({"k": 7}), 0.4),
        (WhatIf({"k": 3}), -0.4),
        (WhatIf({"k": 7}, effect=False), 0.7),
        (WhatIf(experiment="depth"), 0.4),
    ],
)
def test_a_paired_experiment_answers_in_either_direction(store, question, value):
    log_experiment(store, {"k": 3}, {"k": 7})
    answer = Router(store).ask(question)
    assert (answer.route, answer.value, list(reasons(answer))) == ("experiment", pytest.approx(value), ["replay"])


@pytest.mark.parametrize(
    ("b", "labels", "question", "why"),
    [
        ({"k": 7, "tone": "dry"}, {}, WhatIf({"k": 7}), "also differ in tone"),
        ({"k": 7}, {"metric": "latency"}, WhatIf({"k": 7}), "measured latency"),
        ({"k": 7}, {}, WhatIf({"k": 7}, instead_of={"k": 5}), "other arm has k = 3"),
        ({"k": 7}, {}, WhatIf({"k": 7}, context={"language": "fr"}), "context"),
        ({"k": 7}, {}, WhatIf({"k": 8}), "No logged experiment"),
    ],
)
def test_an_experiment_on_something_else_is_passed_over(store, b, labels, question, why):
    log_experiment(store, {"k": 3}, b, **labels)
    answer = Router(store).ask(question)
    assert answer.route == "abstain" and why in reasons(answer)["experiment"]
    assert "run_arms" in answer.next_experiment.description


def test_an_unpaired_experiment_is_no_route(store):
    a, b = (agentcf.run_arms(lambda *_: 1, {f"{k}-{i}": i for i in range(9)}, {"x": {"k": k}})["x"] for k in (3, 7))
    agentcf.compare(a, b, store=store)
    assert "not paired" in reasons(Router(store).ask(WhatIf({"k": 7})))["experiment"]


@pytest.mark.parametrize("seeded", [True, False])
def test_an_experiment_answers_for_one_episode_from_the_pairs_that_ended_as_it_did(store, seeded):
    agentcf.record(name="search")(lambda k=3: False)()
    log_experiment(store, {"k": 3}, {"k": 7}, seeded)
    answer = Router(store).ask(WhatIf({"k": 7}, episode=agentcf.last_episode()))
    # Of the 7 items in 10 that fail with k=3, 4 pass with k=7. Without shared seeds, up to all 7 may.
    assert (answer.route, answer.rung, answer.baseline) == ("experiment", 3, 0)
    assert (answer.value, answer.bounds) == (
        (pytest.approx(4 / 7), None) if seeded else (None, pytest.approx((4 / 7, 1)))
    )


@pytest.mark.parametrize(
    ("question", "value", "baseline"),
    [
        ("P(wet[rain=0] | wet)", 0.1 / 0.37, 1),
        (agentcf.parse_query("P(wet | do(rain=1))"), 1, 0.37),
        ("average_effect(rain, wet)", 0.9, 0),
        ("P(rain | wet)", 0.3 / 0.37, None),
        (WhatIf({"rain": 1}, metric="wet"), 0.63, 0),
    ],
)
def test_the_model_that_covers_a_question_answers_it_beside_no_effect(store, question, value, baseline):
    answer = Router(store, llm="no such provider", models={"lungs": HEDGE, "garden": RAIN}).ask(question)
    assert (answer.route, answer.assumption_laden, list(reasons(answer))) == ("model", False, ["replay", "experiment"])
    assert (answer.value, answer.baseline) == pytest.approx((value, baseline))


@pytest.mark.parametrize(("text", "verdict"), [("not affects(x, y)", "no"), ("(not (affects(y, x)))", "yes")])
def test_a_negated_verdict_is_notation_and_needs_no_language_model(text, verdict):
    answer = Router(llm="openai:unreachable").ask(text, model=agentcf.parse("x -> y"))
    assert (answer.route, answer.verdict, answer.llm) == ("model", verdict, None)


def test_what_the_gate_refuses_is_an_abstention_with_the_engines_experiment():
    answer = Router(models={"lungs": HEDGE}).ask("P(cancer | do(smokes=1))")
    assert (answer.route, answer.status, answer.value) == ("abstain", "not_identified", None)
    assert "hedge" in reasons(answer)["model"] and "Randomise smokes" in answer.next_experiment.description


def test_a_typed_question_with_no_store_loads_no_sdk_and_no_database():
    code = (
        "import sys, agentcf; agentcf.Router(models={'m': agentcf.parse('x = 1')}).ask('P(x)');"
        "print({'openai', 'anthropic', 'xllamacpp', 'sqlalchemy'} & {*sys.modules})"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda router: router.ask(WhatIf({"limit": 1}, pipeline="refund")), "Did you mean `refunds`"),
        (lambda router: router.ask(WhatIf(experiment="none")), "no experiment"),
        (lambda router: router.ask(WhatIf({"limit": 1}, episode="%")), "no episode"),
        (lambda router: router.episode(str(router.episode("last").path)), "no episode"),
        (lambda router: router.ask("P(wet | do(rain=1)"), "In the query"),
        (lambda router: router.ask("P(wett)"), "Did you mean `wet`"),
        (lambda router: router.ask("P(wet)", model="gardn"), "Did you mean `garden`"),
        (lambda router: WhatIf("limit=5"), "dict of settings"),
        (lambda router: WhatIf({}), "changes nothing"),
        (lambda router: Router(models={"m": "x = 1"}), "causal models"),
        (lambda router: Router(pipelines=["refunds"]), "recorded function"),
        (lambda router: Router("store.db"), "agentcf.Store"),
    ],
)
def test_a_mistake_is_named(router, ask, words):
    with pytest.raises(agentcf.AgentCFError, match=words):
        ask(router)


def test_a_store_that_cannot_be_written_costs_the_claim_and_not_the_answer(router, monkeypatch):
    def refuse(*_):
        raise StoreError("The disk is full.")

    monkeypatch.setattr(type(router.store._database), "writing", refuse)
    answer = router.ask(WhatIf({"limit": 500}, episode="last"))
    assert (answer.value, answer.claim) == (1, None)
    assert "No claim was logged. The disk is full." in answer.warnings


def test_the_terminal_shows_the_route_and_old_answers_still_load(router):
    answer = router.ask("P(wet)")
    assert f"Route: model. Claim {answer.claim}." in describe(answer)
    assert "  replay, experiment: A query in the notation" in describe(answer)
    assert agentcf.Answer.model_validate_json(answer.model_dump_json()) == answer
    assert agentcf.Answer.model_validate_json('{"version": 1, "status": "abstained"}').route is None


@pytest.mark.parametrize(("flags", "logged"), [([], True), (["--no-store"], False), (["--store", "."], False)])
def test_the_command_logs_unless_told_not_to_or_it_cannot(hosted, monkeypatch, capsys, tmp_path, flags, logged):
    hosted.script = [DRAFT]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["agentcf", "ask", STORY, "--json", *flags])
    with pytest.raises(SystemExit) as exit:
        main()
    out, err = capsys.readouterr()
    assert (exit.value.code, json.loads(out)["verdict"], bool(json.loads(out)["claim"])) == (0, "no", logged)
    assert Path(os.environ["AGENTCF_HOME"], "store.db").exists() == logged
    assert ("No claim will be logged" in err) == ("--store" in flags)
