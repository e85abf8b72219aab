"""The discriminator, abstention and priors suites, and the command that runs the generated ones."""

import json
import sys
from collections import Counter

import pytest
from support.scripted_server import Says

from agentcf.cli import main
from agentcf.evals import abstention, discriminator, priors
from agentcf.evals.items import grade
from agentcf.evals.twin_world.generator import generate
from agentcf.results import Attempt, Response


@pytest.fixture(scope="module")
def pairs():
    return discriminator.generate(12, development=True)


@pytest.fixture(scope="module")
def first_sixty():
    return {item.question for item in generate(60, development=True)}


@pytest.fixture
def command(monkeypatch, capsys, hosted):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["agentcf", "eval", *arguments, "--llm", "openai:m", "--json"])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


def found(suite, items, answer):
    """The suite's findings for an arm that says `answer(item)`, or fails to where that is None."""
    outcomes = []
    for item in items:
        value = answer(item)
        said = Response(status="abstained" if value is None else "identified", value=value)
        outcomes.append(Attempt(id=item.id, arm="tools", grade=grade(item, said), seconds=0, tokens=0, response=said))
    return {finding.name: finding for finding in suite.findings(items, outcomes)}


def rules(items, answer):
    findings = found(discriminator, items, answer)
    return [findings[f"{rule}_rule"].passed for rule in ("accuracy", "evidence", "interventional")]


def test_the_first_pair_is_the_slippery_ground(pairs):
    assert [item.value for item in pairs[:2]] == pytest.approx([10 / 19, 0])
    assert [item.interventional for item in pairs[:2]] == [0.15, 0.15]


def test_every_pair_defeats_rung_two_and_a_flat_yes_or_no(pairs):
    assert len({item.question for item in pairs}) == 24
    for one, other in zip(pairs[::2], pairs[1::2], strict=True):
        assert (one.model, one.interventional, one.labels["names"]) == (other.model, other.interventional, "nonsense")
        low, middle, high = sorted((one.value, other.value, one.interventional))
        assert min(middle - low, high - middle) > 0.1
        assert 0.1 < one.value < 0.9 or 0.1 < other.value < 0.9


def test_answers_within_five_points_are_not_falsified(pairs):
    assert rules(pairs[:12], lambda item: abs(item.value - 0.04)) == [True, True, True]


def test_answering_on_rung_two_breaks_all_three_rules(pairs):
    assert rules(pairs[:12], lambda item: item.interventional) == [False, False, False]


@pytest.mark.parametrize(("slips", "expected"), [(2, [True, True, True]), (3, [False, True, False])])
def test_two_interventional_answers_in_twelve_are_allowed_but_not_three(pairs, slips, expected):
    def answer(item):
        return item.interventional if item in pairs[: 2 * slips : 2] else item.value

    assert rules(pairs[:12], answer) == expected
    assert found(discriminator, pairs[:12], answer)["pairs_right"].value == pytest.approx(1 - slips / 6)


def test_failing_on_every_question_breaks_only_the_accuracy_rule(pairs):
    assert rules(pairs[:12], lambda item: None) == [False, True, True]


def test_abstention_is_balanced_and_reuses_twin_worlds_questions(first_sixty):
    items = abstention.generate(21, development=True)
    assert Counter(item.status for item in items) == {"identified": 7, "bounded": 7, "not_identified": 7}
    assert {item.question for item in items} <= first_sixty


def test_priors_changes_only_the_names(first_sixty):
    items = priors.generate(24, development=True)
    for start in range(0, 24, 6):
        renamed = items[start : start + 6 : 2]
        assert [item.labels["names"] for item in renamed] == ["sensible", "anti-sensible", "nonsense"]
        assert len({item.question for item in renamed}) == 3
        assert len({(item.problem, item.value, item.labels["wording"]) for item in renamed}) == 1
        assert any(item.question in first_sixty for item in renamed)


def test_the_drop_is_what_is_lost_to_nonsense_names():
    def answer(item):
        return None if item.labels["names"] == "nonsense" and item.id.endswith("flipped") else item.value

    findings = found(priors, priors.generate(24, development=True), answer)
    assert (findings["drop"].value, findings["drop_anti_sensible"].value) == (0.5, 0)
    assert findings["drop"].interval[0] < 0.5 < findings["drop"].interval[1]


@pytest.mark.parametrize("suite", ["twin-world", "discriminator", "abstention", "priors"])
def test_the_gold_model_gets_every_held_out_question_right(command, suite):
    results = json.loads(command(suite, "--arm", "gold_model", "--limit", "4", "--seed", "7")[1])
    assert results["n"] >= 4 and results["arms"]["gold_model"]["accuracy"] == 1


def test_always_giving_a_number_is_paid_as_the_matrix_says(command, hosted):
    hosted.script = lambda body: Says('{"reasoning": "", "answer": 0.999}')
    results = json.loads(command("abstention", "--arm", "llm_only", "--limit", "3", "--set", "development=1")[1])
    payoffs = {finding["name"]: finding["value"] for finding in results["findings"]}
    assert payoffs == {"payoff_identified": -1, "payoff_bounded": -0.5, "payoff_not_identified": -1}
    assert {outcome["question"] for outcome in results["outcomes"]} == {
        item.question for item in abstention.generate(3, development=True)
    }
    assert "bernoulli" not in json.dumps(hosted.requests)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["discriminator", "--set", "pairs=31"], "from 1 to 30"),
        (["twin-world", "--limit", "1000000"], "at most 10,000"),
        (["priors", "--set", "pairs=2"], "no setting `pairs`"),
    ],
)
def test_a_bad_option_is_refused_with_the_way_out(command, arguments, message):
    code, _, error = command(*arguments)
    assert code == 2 and message in error
