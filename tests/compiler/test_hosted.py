"""Drafts as JSON, through the real SDKs. The drafts are scripted: these test the checks, not a model."""

import json

import pytest
from support.scripted_server import Says, translation

import agentcf
from agentcf.agent.ask import ask
from agentcf.report.answer import describe

LEAK = (
    "The seal is worn 20% of the time. The tank leaks if the seal is worn, or anyway 10% of the time. "
    "The tank leaked. How likely is it that it would have leaked with a good seal?"
)
PRIOR, RULE = ([1], "worn = bernoulli(0.2)"), ([2], "leak = worn or bernoulli(0.1)")
QUERY = "P(leak[worn=0] | leak)"
RIGHT = translation([PRIOR, RULE], QUERY)
DROPS_A_RATE = translation([PRIOR, ([2], "leak = worn")], QUERY)
EXPECTED = 0.1 / (1 - 0.8 * 0.9)

RATES = (
    "50% of users get the hint. With it 60% finish, and without it 30%. "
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
        (translation([PRIOR, ([2], "leak = wron or bernoulli(0.1)")], QUERY), "`wron`"),
        (translation([PRIOR, RULE], "P(leak[worn=0] | worn, not leak)"), "worn"),
        (DROPS_A_RATE, "10% is not used"),
        (translation([PRIOR, RULE], QUERY, unused_sentences=[]), "Sentence 3 is not used"),
        (translation([([1], "worn = bernoulli(1 / (1 + 1))"), RULE], QUERY, unused_numbers=["20%"]), "invents"),
        (translation([PRIOR, RULE], "P(leak)", observed=["leak", "worn"], supposed=["worn=1"]), "observed anyway"),
        (translation([PRIOR, RULE], "P(leak)", observed=["leak", "not worn"]), "asks about what was observed"),
        (translation([PRIOR, RULE], "P(worn)", observed=["leak"], supposed=["worn=0"]), "the very thing"),
        (translation([PRIOR, RULE], QUERY, conversions=[("a third", "1/3")]), "words that the text does not have"),
        (translation([PRIOR, RULE], QUERY, conversions=[("20%", "0.02")]), '"20%" is not 0.02'),
        (translation([PRIOR, ([2], "leak = worn and bernoulli(0.95) or bernoulli(0.1)")], QUERY), "0.95"),
        (translation([PRIOR, ([], "rust = bernoulli(0.5)"), RULE], QUERY), "invents a distribution"),
        (translation([PRIOR, ([9], RULE[1])], QUERY), "does not exist"),
        (translation([([1], f"{PRIOR[1]}\n{RULE[1]}")], QUERY), "not one statement"),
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
        ["done = hint and bernoulli(0.6) or not hint and bernoulli(0.3)"],
        ["done = uniform(0, 1) < (0.6 if hint else 0.3)"],
        ["a = bernoulli(0.6)", "b = bernoulli(0.3)", "done = hint and a or not hint and b"],
        ["a = bernoulli(0.6)", "b = bernoulli(0.3)", "done = a if hint else b"],
    ],
)
def test_rates_cannot_pass_as_a_mechanism(hosted, lines):
    hosted.script = [translation([HINT, *(([2], line) for line in lines)], "P(done[hint=0] | hint, done)"), TABLE]
    answer = ask(RATES)
    assert "`done = " in feedback(hosted)
    # Of the 60% who finish with the hint, from none to all of the 30% finish without it.
    assert (answer.value, answer.bounds, answer.verdict) == (None, pytest.approx((0, 0.5)), "unknown")


def test_bounds_that_settle_a_comparison_give_a_verdict(hosted):
    lines = [HINT, ([2], "done ~ bernoulli(0.9 if hint else 0.1)")]
    hosted.script = [translation(lines, "P(not done[hint=0] | hint, done) > 0.5", True)]
    assert ask(RATES.replace("60%", "90%").replace("30%", "10%")).verdict == "yes"


def test_repairs_are_bounded_and_end_in_an_abstention(hosted):
    hosted.script = lambda body: translation([PRIOR, ([2], "leak = worn or bernoulli(0.15)")], QUERY)
    answer = ask(LEAK)
    assert (answer.status, answer.value, len(hosted.requests)) == ("abstained", None, 3)
    assert "the number 0.15" in answer.reason


def test_a_doubt_is_raised_once_and_then_the_review_decides(hosted):
    hosted.script = [DROPS_A_RATE, DROPS_A_RATE, RIGHT]
    hosted.objections = [["The tank also leaks anyway."]]
    assert ask(LEAK).value == pytest.approx(EXPECTED)
    assert "also leaks anyway" in feedback(hosted) and len(hosted.reviews) == 2
    assert json.loads(hosted.reviews[0]["messages"][0]["content"])["reading"]["queries"] == [QUERY]


def test_a_reading_that_the_review_keeps_rejecting_is_shown_with_no_number(hosted):
    hosted.script, hosted.objections = [RIGHT] * 3, [["Wrong."]] * 3
    answer = ask(LEAK)
    assert (answer.status, answer.value, answer.query) == ("abstained", None, QUERY)


@pytest.mark.parametrize(
    ("text", "line", "target", "conversions", "value"),
    [
        ("Costs are $0.4M. Sales of 1,500,000?", "y = 1500000 - 400000", "E(y)", [("$0.4M", "400000")], 1_100_000),
        ("Es hagelt an 2,5 % der Tage. Wie oft?", "P(y) = 0.025", "P(y)", [], 0.025),
        ("La mitad llega tarde. \xbfCu\xe1ntos?", "P(y) = 0.5", "P(y)", [("La mitad", "0.5")], 0.5),
        ("It does 8 a second. In 2 hours?", "y = 8 * 2 * 3600", "E(y)", [("hours", "3600")], 57_600),
    ],
)
def test_a_declared_conversion_is_accepted_and_shown(hosted, text, line, target, conversions, value):
    hosted.script = [translation([([1], line)], target, conversions=conversions)]
    answer = ask(text)
    assert answer.value == pytest.approx(value)
    assert answer.assumptions == tuple(f'"{words}" is read as {number}.' for words, number in conversions)


def test_each_question_of_a_message_is_answered_and_logged(hosted, tmp_path):
    asked = [{"target": "worn"}, {"target": "not leak", "supposed": [{"text": "worn=0"}]}]
    hosted.script = [translation([PRIOR, RULE], "", observed=["leak"], questions=asked)]
    with agentcf.Store(tmp_path / "store.db") as store:
        answer = ask(LEAK, store=store)
    (other,) = answer.others
    assert (answer.value, other.value) == pytest.approx((0.2 / 0.28, 1 - EXPECTED))
    assert (other.route, len({answer.claim, other.claim} - {None})) == ("llm", 2)


def test_a_question_that_is_not_causal_abstains(hosted):
    hosted.script = [translation([], "", cannot_answer="It asks for a fact of geography.")]
    assert ask("What is the capital of Peru?").reason == "It asks for a fact of geography."


def test_proposed_mechanisms_are_tagged_and_only_those_that_matter_are_listed(hosted):
    lines = ["retry in {0, 1}", "spike = bernoulli(0.2)", "outage = retry or spike", "paged = outage"]
    hosted.script = [translation([([], line) for line in lines], "P(outage[retry=0] | retry, outage)", True)]
    answer = ask("Would the outage have happened without the retry?")
    assert (answer.value, answer.assumption_laden) == (pytest.approx(0.2), True)
    assert describe(answer).startswith("A guess: Probably not (20.0%)")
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
    lines = [([1], "a => b")]
    hosted.script = [translation(lines, "P(b[a=0] | b)", True)]
    answer = ask("A causes B. B happened. Would it have without A?", deterministic=True)
    assert "read as rules" in hosted.requests[0]["system"]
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
