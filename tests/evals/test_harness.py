"""From items to results: samples, styles, failures and the budget. Every reply here is scripted."""

import json
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from agentcf.errors import AgentCFError
from agentcf.evals.arms import llm_only
from agentcf.evals.harness import measure, sample, settings
from agentcf.evals.items import Item
from agentcf.evals.results import GradedResults
from agentcf.evals.suites import Run, token_budget
from agentcf.events import Trace, read_events
from agentcf.llm.errors import LLMError
from agentcf.llm.exchange import Reply
from agentcf.results import Figure, Response, Saved

ITEMS = [
    Item(id=n, problem=n // 2 + 1, question=f"How much is {n}?", status="identified", value=n) for n in range(2, 10)
]


@dataclass
class Counts:
    """Right if it may reason, and otherwise 0. A reply costs 10,000 tokens."""

    asked: list = field(default_factory=list)
    rejects: str = "nothing"
    name: str = "openai:scripted"
    completes: bool = False

    def send(self, request):
        question = request.messages[-1].content
        if self.rejects in question:
            raise LLMError("The request was rejected.")
        self.asked.append(question)
        answer = question[-2] if "reasoning" in request.shape.model_fields else "0"
        return Reply(text=json.dumps({"answer": answer}), output_tokens=10_000)


def right(_, item):
    return Response(status="identified", value=item.value)


@pytest.fixture
def measured(tmp_path):
    def run(model=None, items=ITEMS, tools=right, findings=None, workers=4, budget=None, **given):
        trace, opened = Trace(tmp_path / "trace.jsonl"), lambda: nullcontext(model or Counts())
        own = Run(None, (), None, 0, given, trace, opened, workers, False, token_budget(budget))
        settings(own)
        return measure(own, "sums", items, arms={"tools": tools}, findings=findings, shuffle=False)

    return run


def test_a_sample_holds_whole_problems_and_a_larger_one_extends_it():
    small, large = sample(ITEMS, 3, seed=1), sample(ITEMS, 5, seed=1)
    assert (len(small), len({item.problem for item in small}), len(large), large[:4]) == (4, 2, 6, small)


def test_the_better_style_on_the_first_items_does_the_rest(measured):
    model = Counts()
    results = measured(model, styles="2", llm_only="6")
    alone = results.arms["llm_only"]
    assert {style: (own.right, own.n) for style, own in alone.styles.items()} == {
        "direct": (0, 2),
        "step_by_step": (2, 2),
    }
    assert (alone.style, alone.right, alone.n, len(model.asked)) == ("step_by_step", 6, 6, 8)
    assert (results.n, results.lift.n, results.arms["tools"].without_model.value) == (8, 6, 1)


def test_an_outcome_names_its_question_its_truth_and_its_exchanges(measured):
    measured()
    results = measured()
    events = {event.key: event for event in read_events(Path(results.trace))}
    last = results.outcomes[-1]
    (key,) = last.exchanges
    assert (last.truth.value, events[key].input["messages"][-1]["content"]) == (9, last.question)


def test_an_item_that_breaks_is_a_failure_and_the_run_goes_on(measured):
    results = measured(
        Counts(rejects="7"), tools=lambda _, item: right(_, item) if item.id != "3" else 1 / 0, workers=1
    )
    broken = {(each.arm, each.id): each.response.reason for each in results.outcomes if each.response.failed}
    assert broken.keys() == {("tools", "3"), ("llm_only", "7")}
    assert "ZeroDivisionError" in broken["tools", "3"]
    assert results.arms["tools"].accuracy == 7 / 8


def test_a_model_that_never_replies_ends_the_run_instead_of_scoring_zero(measured):
    with pytest.raises(LLMError, match="rejected"):
        measured(Counts(rejects="How"))
    measured(llm_only="2")
    with pytest.raises(LLMError, match="rejected"):
        measured(Counts(rejects="How"), workers=1)


def test_a_spent_budget_reports_what_was_finished_and_the_next_run_goes_on(measured):
    model = Counts()
    first = measured(model, budget=65_000, workers=1)
    assert (len(model.asked), first.arms["llm_only"].n, first.arms["llm_only"].abstained) == (5, 2, 0)
    assert first.arms["tools"].n == 3
    assert "budget of 65,000 tokens is spent" in first.as_table()
    assert measured(model, budget=65_000, workers=1).arms["llm_only"].n == 5


def test_calls_in_flight_do_not_spend_a_budget_that_is_enough(measured):
    results = measured(budget=170_000, workers=8)
    assert (results.stopped, results.arms["llm_only"].n) == (None, 8)


def test_a_budget_too_small_for_one_call_gives_an_empty_report(measured):
    results = measured(tools=llm_only, budget=5)
    assert (results.n, results.arms, "is spent" in results.as_table()) == (0, {}, True)


def test_findings_and_published_labels_are_given_for_each_arm(measured):
    items = [item.model_copy(update={"published": ITEMS[0].truth}) for item in ITEMS]
    results = measured(items=items, findings=lambda own, _: [Figure(name="n", value=len(own), text="")], llm_only="2")
    assert [(each.arm, each.value) for each in results.findings] == [("tools", 8), ("llm_only", 2)]
    assert (results.arms["tools"].right, results.arms["tools"].published.right) == (8, 1)


def test_an_unknown_setting_lists_the_known_ones(measured):
    with pytest.raises(AgentCFError, match="styles"):
        measured(style="2")


def test_results_as_the_first_release_wrote_them_still_load():
    counts = {"n": 1, "right": 1, "wrong": 0, "abstained": 0, "wrong_without_warning": 0, "accuracy": 1.0}
    arm = counts | {"interval": [0.2, 1.0], "median_seconds": 9.0, "tokens": 5, "groups": {}}
    outcome = {"id": "q", "arm": "tools", "grade": "right", "seconds": 9.0, "tokens": 5}
    saved = {"version": 1, "suite": "questions", "llm": "m", "n": 1, "arms": {"tools": arm}}
    saved |= {"lift": {"accuracy": 0.5, "p_value": 1.0}, "outcomes": [outcome | {"response": {"status": "identified"}}]}
    assert "+50 points (McNemar" in GradedResults(**Saved.model_validate(saved).model_dump()).as_table()
