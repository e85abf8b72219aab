"""The compiler for small models, from a question to its answer. Scripted replies stand in for the model's choices."""

import json
from pathlib import Path

import pytest

import agentcf
from agentcf.agent.ask import ask_with
from agentcf.llm.client import LLM
from agentcf.llm.embedded import Embedded

ROOT = Path(__file__).parents[2]


def model_lines(answer):
    return [reading.line for reading in answer.readings[:-1]]


def test_negations_and_opposites_settle_each_sign(read):
    answer = read(
        "The vat overflows if the drain is not open. The drain was open. Had it been closed, would the vat overflow?",
    )
    assert "vat_overflows = not drain_open" in model_lines(answer)
    assert (answer.query, answer.verdict) == ("P(vat_overflows[drain_open=0] | drain_open)", "yes")
    assert answer.warnings == ()


def test_an_opposite_does_not_become_a_new_variable(read):
    answer = read(
        "The link is down 10% of the time. The relay is down 20% of the time. "
        "Calls connect when the link and the relay are both up. How likely is it that calls connect?",
    )
    assert answer.value == pytest.approx(0.9 * 0.8)


def test_like_things_with_different_labels_stay_apart(read):
    answer = read(
        "Valve A sticks 10% of the time. Valve B sticks 30% of the time. How likely is it that valve B sticks?",
    )
    assert model_lines(answer) == ["valve_a_sticks = bernoulli(10%)", "valve_b_sticks = bernoulli(30%)"]


@pytest.mark.parametrize(
    ("premise", "query", "value"),
    [
        ("If the bell rings,", "P(noon | bell_rings)", 1),
        ("If we make the bell ring,", "P(noon | do(bell_rings=1))", 0.25),
    ],
)
def test_a_plain_if_is_seeing_and_an_act_is_doing(read, premise, query, value):
    answer = read(f"It is noon 25% of the time. The bell rings if it is noon. {premise} how likely is it to be noon?")
    assert (answer.query, answer.value) == (query, pytest.approx(value))


def test_rates_stay_rates_so_the_counterfactual_is_bounded(read):
    answer = read(
        "With a hint, 60% finish, and without one 30%. Al had a hint and finished. Would he finish without a hint?",
    )
    assert model_lines(answer) == ["finish ~ bernoulli(60% if hint else 30%)", "hint in {0, 1}"]
    assert (answer.bounds, answer.verdict) == (pytest.approx((0, 0.5)), "unknown")
    assert any("confounded" in each for each in answer.assumptions)


def test_a_missing_rate_is_not_filled_in(read):
    answer = read(
        "Half of the ropes are frayed. If a rope is frayed, it snaps 40% of the time. How likely is it to snap?",
    )
    assert answer.bounds == pytest.approx((0.2, 0.7))


def test_what_is_said_to_be_unknown_is_not_taken_as_false(read):
    answer = read(
        "The dam bursts if it floods or quakes. It flooded, but we don't know whether there was a quake. "
        "Would the dam burst without the flood?",
    )
    assert (answer.status, answer.verdict) == ("not_identified", "unknown")


@pytest.mark.parametrize(
    "remark",
    [
        "The tip is unknown.",
        "The tip does not depend on the miles.",
        "The fare is the only link between the tip and the miles.",
        "The tip and the miles are independent.",
    ],
)
def test_a_remark_that_adds_nothing_gets_no_line(read, remark):
    answer = read(
        f"The fare is 2 times the miles plus a tip. {remark} The miles were 3 and the fare was 7. "
        "What would the fare be if the miles were 5?",
    )
    assert (answer.value, answer.warnings) == (pytest.approx(11), ())


def test_equations_are_copied_and_not_translated(read):
    assert read("Y = 2x - U. We saw x = 3 and Y = 5. What would Y be if x were 4?").value == pytest.approx(7)


@pytest.mark.parametrize(("deterministic", "verdict"), [(False, "unknown"), (True, "no")])
def test_causes_is_a_rule_only_on_request(read, deterministic, verdict):
    text = "Rust causes a squeak. There was rust and a squeak. Would there be a squeak without rust?"
    answer = read(text, deterministic=deterministic)
    assert (answer.verdict, answer.assumption_laden) == (verdict, deterministic)


GATE = "jam = bernoulli(0.1)\nsurge = bernoulli(0.2)\nstall = jam or surge"


@pytest.mark.parametrize(
    ("question", "query"),
    [
        ("There was a jam. Why did it stall?", "causes(stall=1 | jam)"),
        ("Was the stall due to the jam?", "cause(jam=1, stall=1)"),
        ("What is the chance that a jam caused the stall?", "cause(jam=1, stall=1)"),
        ("What best explains the stall?", "abduce(stall)"),
        ("What is downstream of the surge?", "knockout(surge)"),
        ("What is the best way to prevent a stall?", "rank_interventions(not stall)"),
        ("Does a stall affect the jam?", "affects(stall, jam)"),
        ("Does a jam raise the chance of a stall?", "P(stall[jam=1]) > P(stall[jam=0])"),
        ("What is the effect of a jam on a stall?", "P(stall[jam=1]) - P(stall[jam=0])"),
        ("Is the chance of a stall above 25%?", "P(stall) > 25%"),
        ("Was the jam necessary for the stall?", "P(not stall[jam=0] | jam, stall)"),
        ("How likely is it that a mill that stalled had a jam?", "P(jam | stall)"),
    ],
)
def test_each_kind_of_question_reaches_its_query(read, question, query):
    answer = read(question, model=agentcf.parse(GATE))
    assert (answer.query, answer.status) == (query, "identified")


def test_an_outcome_named_like_a_comparison_is_still_an_outcome(read):
    text = "She improves if she rests. She did not rest. Would she improve if she rested?"
    answer = read(text)
    assert answer.query == "P(improves[rests=1] | not rests)"


def test_a_given_model_may_have_text_values(read):
    model = agentcf.parse('plan in {"free", "pro"}\nquota = 50 if plan == "pro" else 5')
    assert read("What would the quota be if the plan were pro?", model=model).value == 50


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("Would the outage have happened without the retry?", "does not say how anything comes about"),
        ("It is 1% and " * 200 + "so? Why?", "500 characters"),
        ("It stalls if it jams. What colour is the jam?", "not a probability"),
        ("It stalls if it jams. Did it jam? Did it stall?", "one thing at a time"),
        (
            "It stalls if it jams. It had a jam but did not stall. Would it stall without the jam?",
            "impossible",
        ),
    ],
)
def test_what_cannot_be_compiled_abstains_and_says_why(read, question, words):
    answer = read(question)
    assert (answer.status, answer.value) == ("abstained", None)
    assert words in answer.reason


def test_any_line_that_the_grammar_admits_ends_in_an_answer(tiny_gguf, tmp_path):
    class Noise(Embedded):
        def send(self, request):
            return super().send(request.model_copy(update={"preamble": "#", "text": request.text[-40:]}))

    provider = Noise("noise", tiny_gguf, tmp_path, 60)
    rows = (ROOT / "evals" / "questions.jsonl").read_text().splitlines()[::8]
    answers = [ask_with(LLM(provider), json.loads(row)["question"]) for row in rows]
    assert all(answer.reason if answer.status == "abstained" else answer.query for answer in answers)
    assert any(answer.status != "abstained" for answer in answers)
