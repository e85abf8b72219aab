import itertools
import math
import random

import pytest
from scipy import stats

from agentcf import parse, query


def close(answer, truth, within=0.1):
    """Inside twice the interval's half-width, which is itself small beside the truth."""
    half = (answer.interval.high - answer.interval.low) / 2 if answer.interval else 1e-9 * truth
    return abs(answer.value - truth) <= 2 * half and half < within * truth


CAUSES = {
    "bernoulli(1e-9)": 1e-9,
    "not bernoulli(0.999999999999)": 1e-12,
    "categorical({0: 0.5, 1: 0.4999999, 2: 1e-7}) == 2": 1e-7,
    "poisson(1e-7) > 0": -math.expm1(-1e-7),
    "binomial(12, 0.1) == 12": 1e-12,
    "bernoulli(1e-4) and bernoulli(1e-5)": 1e-9,
    "uniform(0, 1) < 1e-8": 1e-8,
    "exponential(1) > 20": math.exp(-20),
    "normal(0, 1) > 6": stats.norm.sf(6),
    "gumbel_max({0: 1, 1: 1e-8 * scale})": 1e-8 / (1 + 1e-8),
}


@pytest.mark.parametrize("cause", CAUSES)
@pytest.mark.parametrize("lines", ["fault = {}\nwait = (90 if fault else 10)", "wait = (90 if {} else 10)"])
def test_a_rare_cause_explains_the_evidence(cause, lines):
    model = parse(f"scale = 1\njitter = lognormal(0, 0.3)\n{lines.format(cause)} * jitter")
    faulty, sound = (stats.lognorm.pdf(70, 0.3, scale=scale) for scale in (90, 10))
    truth = 1 / (1 + (1 - CAUSES[cause]) * sound / (CAUSES[cause] * faulty))
    samples = 100_000 if "gumbel" in cause else 20_000
    assert close(query(model, "P(jitter < 2 | wait=70)", samples=samples), truth, within=0.25)


@pytest.mark.parametrize("seed", range(8))
def test_a_mean_that_rare_causes_make_matches_enumeration(seed):
    rng = random.Random(seed)
    rates = [10.0 ** -rng.randint(1, 9) for _ in range(4)]
    lines = [f"c{at} = bernoulli({rate})" for at, rate in enumerate(rates)]
    rule = f"1 + {1 / rates[0]} * c0 + {1 / rates[1] / rates[2]} * (c1 and c2)"
    lines += [f"loss = ({rule}) * uniform(1, 3)", "alarm = c0 or c1 or c3"]
    total = moment = 0.0
    for values in itertools.product((0, 1), repeat=4):
        if values[0] or values[1] or values[3]:
            chance = math.prod(rate if value else 1 - rate for rate, value in zip(rates, values, strict=True))
            total += chance
            moment += chance * 2 * eval(rule, dict(zip(("c0", "c1", "c2"), values, strict=False)))
    assert close(query(parse("\n".join(lines)), "E(loss | alarm)", samples=10_000), moment / total)


def test_many_ordinary_causes_make_a_rare_one():
    coins = [f"c{at}" for at in range(30)]
    lines = [*(f"{coin} = bernoulli(0.5)" for coin in coins), f"jackpot = {' and '.join(coins)}"]
    model = parse("\n".join([*lines, "paid = (1 + 2 ** 30 * jackpot) * exponential(1)"]))
    assert close(query(model, "E(paid)", samples=10_000), 2)


def test_each_of_many_rare_causes_counts():
    causes = " + ".join(["1e8 * bernoulli(1e-8)"] * 40)
    assert close(query(parse(f"loss = ({causes}) * uniform(0, 2)"), "E(loss)", samples=20_000), 40)


def test_a_rare_rate_may_rest_on_a_continuous_parent():
    model = parse("load = uniform(0, 2)\nfault ~ bernoulli(1e-9 * load)\nloss = 1e9 * fault * load")
    assert close(query(model, "E(loss)", samples=20_000), 4 / 3)


def test_a_rare_explanation_is_kept_for_the_other_world():
    model = parse("x = uniform(0, 2)\nalarm = x > 1 or bernoulli(1e-7)")
    assert close(query(model, "E(1e7 * alarm[x=0] | alarm)", samples=20_000), 2, within=0.2)


def test_a_far_normal_tail_keeps_its_digits():
    assert query(parse("x = normal(0, 1)"), "P(x > 9)").value == pytest.approx(stats.norm.sf(9), rel=1e-9, abs=0)


def test_a_far_tail_does_not_make_an_ordinary_model_undefined():
    answer = query(parse("x = normal(10, 1.5)\ny = log(max(x, -1))"), "E(y)", samples=5000)
    assert answer.value == pytest.approx(2.29, abs=0.02)


@pytest.mark.parametrize(
    ("question", "verdict"),
    [
        ("P(a) > 0", "yes"),
        ("P(not a) < 1", "yes"),
        ("P(a and b) > P(a and b and b)", "no"),
        ("P(a) > P(a and b)", "yes"),
        ("P(z > 9) > 0", "yes"),
        ("P(c) > 0", "yes"),
        ("P(c) > 7e-13", "unknown"),
    ],
)
def test_a_tiny_chance_is_no_tie(question, verdict):
    model = parse("a = bernoulli(1e-12)\nb = bernoulli(0.5)\nz = normal(0, 1)\nx in {0, 1}\nc = a and (x or b)")
    assert query(model, question).verdict == verdict


def test_a_range_of_tiny_chances_is_no_point():
    answer = query(parse("x in {0, 1}\ny = bernoulli(5e-13) if x else bernoulli(1e-13)"), "P(y)")
    assert answer.bounds == pytest.approx((1e-13, 5e-13), rel=1e-9, abs=0)
