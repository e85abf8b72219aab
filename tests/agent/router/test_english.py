"""How English is placed on a route. The replies are scripted."""

import asyncio
import json

import pytest
from support.routing_scene import DRAFT, STORY, log_experiment, reasons
from support.scripted_reader import scripted
from support.scripted_server import translation

import agentcf
from agentcf import Change, Router


def placed(about, *supposed, seen=(), target="change(success)", **fields):
    return translation([], target, observed=seen, supposed=supposed, about=about, **fields)


@pytest.mark.parametrize("llm", ["openai:m", "anthropic:m"])
def test_english_reaches_every_route_through_a_hosted_model(hosted, store, router, llm):
    log_experiment(store, {"k": 3}, {"k": 7})
    router = Router(store, llm=llm, pipelines=router.pipelines, models=router.models)
    words = [("five hundred", "500")]
    hosted.script = [
        placed("refunds", "limit=500", seen=['run="last"'], target="E(success)", conversions=words),
        placed("experiment depth", "k=7"),
        *(placed("garden"), translation([], "P(wet[rain=0] | wet)")),
        *(placed("none"), DRAFT),
        *(placed("refunds", "limit=500", target="change(latency)"), translation([], "", cannot_answer="No rules.")),
    ]
    questions = [
        "Would the last refund have gone through with a limit of five hundred?",
        "Does a depth of 7 help?",
        "It is wet. Would it be without rain?",
        STORY,
        "Is it faster with a limit of 500?",
    ]
    answers = [asyncio.run(router.ask_async(questions[0])), *map(router.ask, questions[1:])]
    assert [each.route for each in answers] == ["replay", "experiment", "model", "llm", "abstain"]
    assert [each.value for each in answers] == pytest.approx([1, 0.4, 0.1 / 0.37, 0, None])
    assert [len(each.passed_over) for each in answers] == [0, 1, 2, 3, 4]
    assert [each.assumption_laden for each in answers] == [False, False, False, True, False]
    assert "latency" in answers[4].next_experiment.description
    assert [each.query for each in reversed(router.ledger.claims())] == questions


@pytest.mark.parametrize(
    ("said", "why"),
    [
        ([placed("refunds", "limit=750")] * 3, "the number 750"),
        ([placed("payroll")] * 3, "not registered"),
        ([placed("refunds", "speed=1")], "no setting `speed`"),
        ([placed("refunds", 'ledger="tape"')], 'does not give "tape"'),
        ([placed("refunds")], "no change"),
        ([placed("refunds", "limit=1", seen=['run="abcdef"'])], "not among those"),
        ([placed("refunds", 'ledger="disk"', seen=['run="last"'])], "may not set `ledger`"),
    ],
)
def test_a_formulation_that_the_checks_reject_falls_through(hosted, router, said, why):
    hosted.script = [*said, DRAFT]
    answer = router.ask(STORY)
    assert answer.route == "llm" and why in reasons(answer)["replay"]


def test_a_secret_default_reaches_neither_the_prompt_nor_a_refusal(hosted, store):
    @agentcf.record(store=store)
    def fetch(api_key="hunter2-hunter2", header="Bearer hunter2-hunter2"):
        return True

    fetch()
    hosted.script = [placed("fetch", 'header="disk"', seen=['run="last"']), DRAFT]
    answer = Router(store, pipelines=[fetch]).ask(STORY)
    assert "may not set `header`" in reasons(answer)["replay"]
    assert "hunter2" not in json.dumps(hosted.requests) + answer.model_dump_json()


def test_english_can_change_what_a_tool_returned(hosted, router):
    first = router.store.episodes()[-1].id[:8]
    hosted.script = [placed("refunds", "pay=false", seen=[f'run="{first}"'], target="E(success)")]
    answer = router.ask(f"Would episode {first} have succeeded had the payment bounced?")
    assert (answer.route, answer.value, answer.baseline) == ("replay", 0, 1)
    assert str(Change.result("pay", False)) in answer.query


def test_with_nothing_registered_english_costs_no_further_call(hosted, store):
    hosted.script = [DRAFT, DRAFT]
    plain, routed = agentcf.ask(STORY, store=store), Router(store).ask(STORY)
    assert len(hosted.requests) == 2 and hosted.requests[0] == hosted.requests[1]
    assert (plain.route, plain.assumption_laden, routed.assumption_laden) == ("llm", False, True)
    assert agentcf.Ledger(store).claim(plain.claim).baseline == 1


def ask_tuned(router, question, *drafts):
    client = scripted(*drafts)
    answer = Router(router.store, llm=client, pipelines=router.pipelines, models=router.models).ask(question)
    assert client.provider.drafts == []
    return answer, client.provider.requests


def test_the_tuned_model_places_a_question_in_the_same_draft(router):
    draft = 'about refunds\n1 seen run="last"\n1 if limit=500\n1 ask E(success)'
    one, (request,) = ask_tuned(router, "Would the last run have succeeded with a limit of 500?", draft)
    assert (one.route, one.rung, one.value) == ("replay", 3, 1)
    assert 'known: pipeline refunds: limit=100, ledger="main"; measures success, cost, latency\n' in request.text
    draft = "about refunds\n1 seen limit=50\n1 if limit=300\n1 ask change(cost)"
    many, _ = ask_tuned(router, "Do refunds cost more with a limit of 300 than of 50?", draft)
    assert many.value == pytest.approx(4 / 6) and "change in cost" in many.query


def test_a_story_that_only_shares_words_goes_on_to_have_its_own_model_written(router):
    story = "The vat holds 2 times its limit. What would it hold with a limit of 6?"
    answer, _ = ask_tuned(router, story, "about none", "1 holds = 2 * limit\n2 if limit=6\n2 ask E(holds)")
    assert (answer.route, answer.value) == ("llm", 12)


def test_why_a_run_failed_is_answered_by_the_postmortems_search(hosted, store):
    @agentcf.record(store=store)
    def sender(paused=False):
        return not paused

    sender(paused=True)
    failed = agentcf.last_episode()
    sender()
    router = Router(store, llm="openai:m", pipelines=[sender])
    hosted.script = [
        placed("sender", target="why(success)"),
        placed("sender", seen=['run="last"'], target="why(success)"),
    ]
    answer = router.ask("Why did the sender fail?")
    assert (answer.route, answer.value) == ("replay", 1) and answer.query.endswith("had paused = false")
    (claim,) = router.ledger.claims()
    assert (claim.episode, claim.edges) == (failed.id, (("paused", "success"),))
    passed = router.ask("Why did the last run fail?")
    assert passed.route == "abstain" and "did not fail" in passed.reason
