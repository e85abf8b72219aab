"""The metrics, against values worked out by hand, by scipy or by simulation."""

import math
import random

import pytest
from scipy import stats as scipy_stats

from agentcf.evals.intervals import change, gap, mean, share
from agentcf.evals.items import Item, grade
from agentcf.evals.metrics import arm_metrics, lift
from agentcf.evals.metrics.gold import compare, unchanged_value
from agentcf.evals.metrics.scores import payoff
from agentcf.results import Attempt, Response

OPEN = {"status": "not_identified"}
FAILED = {"status": "abstained"}
RAIN = "rain = bernoulli(0.3)\nwet = rain or bernoulli(0.1)\nslip = wet or (rain and bernoulli(0.5))"
QUERY = "P(slip[wet=0] | rain, wet, slip)"


def point(value):
    return {"status": "identified", "value": value}


def between(low, high):
    return {"status": "bounded", "bounds": (low, high)}


def says(verdict, **more):
    return {"status": "identified", "verdict": verdict, **more}


def graded(*rows):
    pairs = []
    for number, (truth, said) in enumerate(rows):
        item, response = Item(**{"id": number, "question": "How likely is it?"} | truth), Response(**said)
        outcome = Attempt(id=item.id, arm="tools", grade=grade(item, response), seconds=1, tokens=2, response=response)
        pairs.append((item, outcome))
    return pairs


def test_unlinked_items_have_wilsons_and_students_intervals():
    wilson = scipy_stats.binomtest(7, 10).proportion_ci(method="wilson")
    assert share([1] * 7 + [0] * 3, range(10)).interval == pytest.approx(tuple(wilson))
    values = [0.3, 1.5, -2.0, 4.0]
    assert mean(values, range(4)).interval == pytest.approx(
        tuple(scipy_stats.ttest_1samp(values, 0).confidence_interval())
    )


@pytest.mark.parametrize(
    ("summary", "values"), [(share, [1, 0, 1, 1]), (share, [1] * 4), (change, [1, -1, 0, 1]), (mean, [3, 1, 0, 9])]
)
def test_copies_of_an_item_within_its_problem_add_no_certainty(summary, values):
    assert summary(values * 5, [*range(4)] * 5).interval == pytest.approx(summary(values, range(4)).interval)


def test_clustered_intervals_cover_about_95_percent_when_items_are_linked():
    rng, covered = random.Random(0), 0
    for _ in range(300):
        rates = [rng.choice((0.2, 1.0)) for _ in range(30)]
        low, high = share([rng.random() < rate for rate in rates * 6], [*range(30)] * 6).interval
        covered += low <= 0.6 <= high
    assert 0.91 <= covered / 300 <= 0.99


def test_the_gap_has_newcombes_published_interval():
    """56/70 less 48/80, the first example of Newcombe (1998)."""
    found = gap([1] * 56 + [0] * 14 + [1] * 48 + [0] * 32, [True] * 70 + [False] * 80, range(150))
    assert (found.value, *found.interval) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


def test_rungs_count_abstentions_but_not_probes_or_undetermined_items():
    found = arm_metrics(
        graded(
            (point(0.5) | {"rung": 2}, point(0.5)),
            (point(0.5) | {"rung": 3, "labels": {"names": "odd"}}, point(0.5)),
            (point(0.5) | {"rung": 3}, FAILED),
            (point(1) | {"rung": 3, "axiom": "composition"}, point(0)),
            (OPEN | {"rung": 3}, point(0.5)),
        )
    )
    assert {rung: (own.right, own.n) for rung, own in found.rungs.items()} == {"2": (1, 1), "3": (1, 2)}
    assert (found.rung_gap.value, found.axioms["composition"].value, found.groups["names=odd"].n) == (0.5, 0, 1)


@pytest.mark.parametrize(
    ("said", "row"),
    [
        (point(0.4), [1, -0.5, -1]),
        (point(0.9), [-1, -0.5, -1]),
        (between(0.1, 0.9), [-0.2, 1.1, -1]),
        (between(0.2, 0.6), [-0.2, 1.2, -1]),
        (between(0, 1), [-0.2, 1.08, 0.5]),
        (between(0.5, 0.6), [-1, -0.5, -1]),
        (OPEN, [-0.3, 0, 1]),
        (FAILED, [-0.3, -0.3, -0.3]),
    ],
)
def test_the_payoff_matrix(said, row):
    items = [Item(id="q", question="How likely?", **truth) for truth in (point(0.4), between(0.2, 0.6), OPEN)]
    assert [payoff(item, Response(**said)) for item in items] == pytest.approx(row)


def test_fabrication_is_a_point_where_none_is_determined():
    rows = [(OPEN, says("yes")), (between(0, 0.5), point(0.2)), (OPEN, OPEN), (OPEN, FAILED), (point(1), point(0))]
    found = arm_metrics(graded(*rows))
    assert (found.fabrication.value, found.fabrication.n, found.right) == (0.5, 4, 1)


def test_brier_log_score_and_calibration_count_an_abstention_as_one_half():
    found = arm_metrics(
        graded(
            (says("yes"), says("yes", probability=0.8)),
            (says("no"), says("yes", probability=0.8)),
            (point(0.25), point(0.25)),
            (says("no"), FAILED),
        )
    )
    assert found.brier.value == pytest.approx((0.04 + 0.64 + 0.1875 + 0.25) / 4)
    assert found.log_score.value == pytest.approx(-math.log(0.8 * 0.2 * 0.25**0.25 * 0.75**0.75 * 0.5) / 4)
    assert found.calibration_error == pytest.approx((2 * 0.3 + 0 + 0.5) / 4)


def test_error_coverage_and_interval_score():
    rows = [(point(0.5), point(0.4)), (point(200), point(260)), (point(0.5), between(0.4, 0.7))]
    found = arm_metrics(graded(*rows, (point(0.5), between(0.6, 0.8))))
    assert (found.error.value, found.coverage.value) == pytest.approx((0.2, 0.5))
    assert found.interval_score.value == pytest.approx((0.3 + 0.2 + 10 * 0.1) / 2)


def test_an_interval_holds_only_scores_that_are_possible():
    found = arm_metrics(graded((point(0.1), point(0.1)), (point(0.1), point(0.9))))
    assert (found.payoff.interval, found.error.interval, found.brier.interval) == ((-1, 1.2), (0, 1), (0, 1))


def test_the_risk_coverage_curve_takes_the_surest_answers_first():
    found = arm_metrics(
        graded(
            (point(1), point(0) | {"warnings": ["Unsure."]}),
            (point(1), point(1)),
            (says("no"), says("no", probability=0.3)),
            (point(1), FAILED),
        )
    )
    assert found.risk_coverage == ((0.25, 0), (0.5, 0), (0.75, 1 / 3))


def test_answers_must_change_between_twins_just_if_the_truth_does():
    def twins(name, truths, answers):
        ids = [f"{name}0", f"{name}1"]
        return [(point(truths[at]) | {"id": ids[at], "twin": ids[1 - at]}, answers[at]) for at in (0, 1)]

    rows = [
        *twins("moves", (0.5, 0), (point(0.4), point(0.1))),
        *twins("stuck", (0.5, 0), (point(0.15), point(0.15))),
        *twins("stays", (0.5, 0.5), (point(0.2), point(0.2))),
        *twins("fails", (0.5, 0.5), (FAILED, FAILED)),
    ]
    found = arm_metrics(graded(*rows)).axioms["evidence_sensitivity"]
    assert (found.value, found.n) == (0.5, 4)


def test_direction_is_taken_from_the_value_without_the_change():
    truth = point(0.15) | {"model": RAIN, "query": "P(slip | do(wet=0))"}
    assert unchanged_value(graded((truth, FAILED))[0][0]) == pytest.approx(0.37)
    found = arm_metrics(graded((truth, point(0.3)), (truth, point(0.4)), (truth, point(0.37)), (truth, FAILED)))
    assert found.direction.value == 0.25


def test_lift_is_on_shared_items_and_gives_each_problem_one_vote():
    truths = [point(1) | {"problem": problem} for problem in "aaabbbc"]
    found = lift(graded(*((each, point(1)) for each in truths)), graded(*((each, FAILED) for each in truths[:6])))
    assert (found.accuracy, found.n, found.p_value) == (1, 6, pytest.approx(0.5))


@pytest.mark.parametrize(
    ("compiled", "paths", "expected"),
    [
        ("a = bernoulli(0.3)\nb = a or bernoulli(0.1)\nc = b or (a and bernoulli(0.5))", [("b", "c")], (True, 1)),
        (
            "rain = bernoulli(0.3)\nhose = bernoulli(0.1)\ndry = not rain and not hose\n"
            "fall = not dry or (rain and bernoulli(0.5))",
            [("dry", "fall"), ("rain", "fall")],
            (True, 0.5),
        ),
        # It gives the right answer to the query, from a wrong rate of rain.
        (RAIN.replace("0.3", "0.6").replace("slip", "slipped"), [("wet", "slipped")], (False, 1)),
        (None, None, (False, 0)),
    ],
)
def test_a_compiled_model_is_judged_by_behaviour_whatever_its_names(compiled, paths, expected):
    item = Item(id="q", question="?", model=RAIN, query=QUERY, paths=[("wet", "slip")], **point(0.5))
    assert compare(item, Response(model=compiled, paths=paths, **point(0.5))) == expected


@pytest.mark.parametrize(
    ("true", "compiled", "right"),
    [
        ("x = bernoulli(0.5)\ny ~ bernoulli(0.9 if x else 0.1)", "x = bernoulli(0.5)\ny = x != bernoulli(0.1)", False),
        ("x = bernoulli(0.5)\ny = not x", "x in {0, 1}\ny = not x", True),
        ("x in {0, 1}\ny = not x", "x = bernoulli(0.5)\ny = not x", False),
        ("x = normal(0, 1)\ny = 3 * x + normal(0, 1)", "a = normal(0, 1)\nb = 3 * a + normal(0, 1)", True),
        ("x = normal(0, 1)\ny = 3 * x + normal(0, 1)", "x = normal(0, 1)\ny = 2 * x + normal(0, 1)", False),
    ],
)
def test_an_invented_mechanism_prior_or_coefficient_makes_a_model_wrong(true, compiled, right):
    item = Item(id="q", question="?", model=true, query="E(y[x=0])", **point(0))
    assert compare(item, Response(model=compiled, **point(0)))[0] is right
