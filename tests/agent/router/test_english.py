"""How English is placed on a route. The replies are scripted."""

import asyncio
import json
from dataclasses import dataclass, field

import pytest
from routing_scene import DRAFT, STORY, log_experiment, reasons
from scripted_server import Says, translation

import agentcf
from agentcf import Change, Router
from agentcf.llm.client import LLM
from agentcf.llm.exchange import Reply


def placed(about, changes=(), episode="none", metric="success", asks_for="change"):
    changes = [{"kind": kind, "name": name, "value": value} for kind, name, value in changes]
    fields = {"about": about, "episode": episode, "changes": changes, "metric": metric, "asks_for": asks_for}
    return Says(json.dumps({**fields, "instead_of": [], "only_where": []}))


@pytest.mark.parametrize("llm", ["openai:m", "anthropic:m"])
def test_english_reaches_every_route_through_a_hosted_model(hosted, store, router, llm):
    log_experiment(store, {"k": 3}, {"k": 7})
    router = Router(store, llm=llm, pipelines=router.pipelines, models=router.models)
    limit = [("setting", "limit", "500")]
    hosted.script = [
        placed("pipeline refunds", limit, "last", asks_for="value"),
        placed("experiment depth", [("setting", "k", "7")]),
        *(placed("model garden"), translation([], "P(wet[rain=0] | wet)")),
        *(placed("none"), DRAFT),
        *(placed("pipeline refunds", limit, metric="latency"), translation([], "", cannot_answer="No rules.")),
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
        (placed("pipeline refunds", [("setting", "limit", "750")]), "does not give 750"),
        (placed("pipeline payroll"), "not registered"),
        (placed("pipeline refunds", [("setting", "pay", "1")]), "no setting `pay`"),
        (placed("pipeline refunds"), "no change"),
        (placed("pipeline refunds", [("setting", "ledger", '"disk"')], "last"), "may not set `ledger`"),
    ],
)
def test_a_formulation_that_the_checks_reject_falls_through(hosted, router, said, why):
    hosted.script = [said, DRAFT]
    answer = router.ask(STORY)
    assert answer.route == "llm" and why in reasons(answer)["replay"]


def test_a_secret_default_reaches_neither_the_prompt_nor_a_refusal(hosted, store):
    @agentcf.record(store=store)
    def fetch(api_key="hunter2-hunter2", header="Bearer hunter2-hunter2"):
        return True

    fetch()
    hosted.script = [placed("pipeline fetch", [("setting", "header", '"disk"')], "last"), DRAFT]
    answer = Router(store, pipelines=[fetch]).ask(STORY)
    assert "may not set `header`" in reasons(answer)["replay"]
    assert "hunter2" not in json.dumps(hosted.requests) + answer.model_dump_json()


def test_english_can_change_what_a_tool_returned(hosted, router):
    first = router.store.episodes()[-1].id[:8]
    hosted.script = [placed("pipeline refunds", [("result", "pay", "false")], first, asks_for="value")]
    answer = router.ask(f"Would episode {first} have succeeded had the payment bounced?")
    assert (answer.route, answer.value, answer.baseline) == ("replay", 0, 1)
    assert str(Change.result("pay", False)) in answer.query


def test_with_nothing_registered_english_costs_no_further_call(hosted, store):
    hosted.script = [DRAFT, DRAFT]
    plain, routed = agentcf.ask(STORY, store=store), Router(store).ask(STORY)
    assert len(hosted.requests) == 2 and hosted.requests[0] == hosted.requests[1]
    assert (plain.route, plain.assumption_laden, routed.assumption_laden) == ("llm", False, True)
    assert agentcf.Ledger(store).claim(plain.claim).baseline == 1


@dataclass
class Small:
    lines: list
    requests: list = field(default_factory=list)
    name = "scripted"
    completes = True

    def send(self, request):
        self.requests.append(request)
        return Reply(text=self.lines.pop(0))


def ask_small(router, question, *lines):
    provider = Small(list(lines))
    answer = Router(router.store, llm=LLM(provider), pipelines=router.pipelines, models=router.models).ask(question)
    assert provider.lines == []
    return answer, provider.requests


def test_the_small_model_picks_the_change_and_the_wording_settles_the_rest(router):
    one, (request,) = ask_small(
        router, "Would the last run have succeeded with a limit of 500?", " pipeline refunds: limit = 500"
    )
    assert (one.route, one.rung, one.value) == ("replay", 3, 1)
    assert '"500"' in request.grammar and "garden" not in request.grammar and "ledger" not in request.grammar
    line = " pipeline refunds: limit = 300 instead of 50"
    many, _ = ask_small(router, "Do refunds cost more with a limit of 300 than of 50?", line)
    assert many.value == pytest.approx(4 / 6) and "change in cost" in many.query


@pytest.mark.parametrize(
    ("story", "lines"),
    [
        ("The vat holds 2 times its limit. The limit was 5. What would it hold with a limit of 6?", []),
        ("The run floods if the rain is heavy. It was wet. Would it have been with no rain and a limit of 5?", []),
        ("The score is 3 times the pace. What would it be with a limit of 5?", [" pipeline refunds: limit = 5"]),
    ],
)
def test_a_story_that_only_shares_words_goes_on_to_have_its_own_model_written(router, story, lines):
    provider = Small([*lines, "skip", "skip"])
    answer = Router(router.store, llm=LLM(provider), pipelines=router.pipelines, models=router.models).ask(story)
    assert answer.route == "llm"
    assert sum(each.text.startswith("Known:") for each in provider.requests) == len(lines)


def test_whatever_an_embedded_model_writes_within_the_grammar_is_a_valid_question(router, tiny_gguf):
    from agentcf.agent.router.english import formulate

    client = Router(llm=f"embedded:{tiny_gguf}").connect()
    text = "Would refunds succeed with a limit of 0.5, and the main ledger?"
    dialogue = formulate(text, router._registry, small=True)
    request = next(dialogue).model_copy(update={"preamble": "x", "seed": 1})
    request = request.model_copy(update={"grammar": request.grammar.replace('("other") | ', "")})
    with pytest.raises(StopIteration) as done:
        dialogue.send(client.send(request))
    assert {(each.target, each.value) for each in done.value.value.changes} <= {
        ("limit", 0.5),
        ("ledger", "main"),
    }
