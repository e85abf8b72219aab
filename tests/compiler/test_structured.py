"""The structured method, through the real SDKs. The drafts are scripted: these test the checks, not a model."""

import json

import pytest
from scripted_server import Says, translation

import agentcf
from agentcf.agent.ask import ask

LEAK = (
    "The seal is worn 20% of the time. The tank leaks if the seal is worn, or anyway 10% of the time. "
    "The tank leaked. How likely is it that it would have leaked with a good seal?"
)
PRIOR, RULE = ([1], "worn = bernoulli(0.2)"), ([2], "leak = worn or bernoulli(0.1)")
QUERY = "P(leak[worn=0] | leak)"
RIGHT = translation([PRIOR, RULE], QUERY)
EXPECTED = 0.1 / (1 - 0.8 * 0.9)

RATES = (
    "Half of users get the hint. With it 60% finish, and without it 30%. "
    "Al got it and finished. Would he have finished without it?"
)
HINT = ([1], "hint = bernoulli(0.5)")
TABLE = translation([HINT, ([2], "done ~ bernoulli(0.6 if hint else 0.3)")], "P(done[hint=0] | hint, done)", True)


def feedback(server):
    return server.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("llm", ["openai", "anthropic"])
def test_a_draft_is_computed_and_each_line_carries_its_sentence(hosted, llm):
    hosted.script = [RIGHT]
    answer = ask(LEAK, llm=llm)
    assert answer.value == pytest.approx(EXPECTED)
    assert answer.llm.startswith(f"{llm}:")
    assert answer.readings[0].sentence == "The seal is worn 20% of the time."
    assert agentcf.query(agentcf.parse(answer.model), answer.query).value == answer.value


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        (Says("Sure! Here it is."), "not the JSON"),
        (translation([PRIOR, ([2], "leak = wron or bernoulli(0.1)")], QUERY), "Did you mean `worn`"),
        (translation([PRIOR, RULE], "P(leak[worn=0] | worn, not leak)"), "worn"),
        (translation([PRIOR, ([2], "leak = worn")], QUERY), "10% is not used"),
        (translation([PRIOR, ([2], "leak = worn and bernoulli(0.95) or bernoulli(0.1)")], QUERY), "0.95"),
        (translation([PRIOR, ([], "rust = bernoulli(0.5)"), RULE], QUERY), "invents a prior"),
        (translation([PRIOR, ([9], RULE[1])], QUERY), "does not exist"),
        (translation([([1], f"{PRIOR[1]}\n{RULE[1]}")], QUERY), "not one line"),
        (translation([PRIOR, ([2], "leak = __import__('os')")], QUERY), "__import__"),
    ],
)
def test_a_faulty_draft_is_sent_back_with_the_reason(hosted, wrong, words):
    hosted.script = [wrong, RIGHT]
    assert ask(LEAK).value == pytest.approx(EXPECTED)
    assert words in feedback(hosted)


@pytest.mark.parametrize(
    "lines",
    [
        ["done = bernoulli(0.6) if hint else bernoulli(0.3)"],
        ["assume done = hint and bernoulli(0.6) or bernoulli(0.3)"],
        ["done = uniform(0, 1) < (0.6 if hint else 0.3)"],
        ["a = bernoulli(0.6)", "b = bernoulli(0.3)", "done = a if hint else b"],
    ],
)
def test_rates_cannot_pass_as_a_mechanism(hosted, lines):
    hosted.script = [translation([HINT, *(([2], line) for line in lines)], "P(done[hint=0] | hint, done)"), TABLE]
    answer = ask(RATES)
    assert "turns rates into a mechanism" in feedback(hosted)
    # Of the 60% who finish with the hint, from none to all of the 30% finish without it.
    assert (answer.value, answer.bounds, answer.verdict) == (None, pytest.approx((0, 0.5)), "unknown")


def test_bounds_that_settle_a_comparison_give_a_verdict(hosted):
    lines = [HINT, ([2], "done ~ bernoulli(0.9 if hint else 0.1)")]
    hosted.script = [translation(lines, "P(not done[hint=0] | hint, done) > 0.5", True)]
    assert ask(RATES.replace("60%", "90%").replace("30%", "10%")).verdict == "yes"


def test_repairs_are_bounded_and_end_in_an_abstention(hosted):
    hosted.script = lambda body: translation([PRIOR, ([2], "leak = worn")], QUERY)
    answer = ask(LEAK)
    assert (answer.status, answer.value, len(hosted.requests)) == ("abstained", None, 3)
    assert "10% is not used" in answer.reason


def test_a_number_left_out_on_purpose_is_a_warning(hosted):
    hosted.script = [translation([PRIOR, RULE], QUERY, unused=["400"])]
    assert "400" in ask(f"{LEAK} It holds 400 litres.").warnings[-1]


def test_a_question_that_is_not_causal_abstains(hosted):
    hosted.script = [translation([], "", cannot_answer="It asks for a fact of geography.")]
    assert ask("What is the capital of Peru?").reason == "It asks for a fact of geography."


def test_proposed_mechanisms_are_tagged_and_only_those_that_matter_are_listed(hosted):
    lines = ["retry in {0, 1}", "spike = bernoulli(0.2)", "outage = retry or spike", "paged = outage"]
    hosted.script = [translation([([], line) for line in lines], "P(outage[retry=0] | retry, outage)", True)]
    answer = ask("Would the outage have happened without the retry?")
    assert (answer.value, answer.assumption_laden) == (pytest.approx(0.2), True)
    varied = {each.assumption: each for each in answer.sensitivity}
    assert varied.keys() == {"spike = bernoulli(0.2)", "outage = retry or spike"}
    assert varied["spike = bernoulli(0.2)"].bounds == (0, 1)


def test_a_given_model_is_asked_about_and_cannot_be_changed(hosted):
    model = agentcf.parse(f"{PRIOR[1]}\n{RULE[1]}")
    hosted.script = [translation([([1], "leak = 1")], QUERY), translation([], QUERY)]
    assert ask("It leaked. Would it have with a good seal?", model=model).value == pytest.approx(EXPECTED)
    assert json.loads(hosted.requests[0]["messages"][0]["content"])["model"] == str(model)
    assert "cannot be changed" in feedback(hosted)


def test_deterministic_reading_is_requested_and_listed(hosted):
    lines = [([], "a in {0, 1}"), ([1], "assume b = a")]
    hosted.script = [translation(lines, "P(b[a=0] | b)", True)]
    answer = ask("A causes B. B happened. Would it have without A?", deterministic=True)
    assert "`B = A`" in hosted.requests[0]["system"]
    assert answer.verdict == "no"
    assert any("b = a" in each for each in answer.assumptions)


@pytest.mark.parametrize(
    ("query", "kind"),
    [
        ("causes(leak=1 | worn)", "causes"),
        ("cause(worn=1, leak=1 | worn, leak)", "cause_role"),
        ("abduce(leak)", "abduction"),
        ("knockout(worn)", "knockout"),
        ("rank_interventions(not leak)", "ranking"),
    ],
)
def test_every_verb_is_taught_and_reachable(hosted, query, kind):
    hosted.script = [translation([PRIOR, RULE], query)]
    assert ask(LEAK).result.kind == kind
    assert f"`{query.partition('(')[0]}(" in hosted.requests[0]["system"]
