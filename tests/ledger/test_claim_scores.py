"""Scores against brute force, and intervals against simulated truth."""

import math
import random
from datetime import UTC, datetime
from statistics import NormalDist, fmean

import numpy as np
import pytest

import agentcf
from agentcf import Answer
from agentcf.estimates import mean_of
from agentcf.ledger.entries import drafted, observation
from agentcf.ledger.scoring import scored
from agentcf.stats import normal_crps

NOW = datetime(2026, 1, 5, tzinfo=UTC)


def claimed(answer, kind, **given):
    return drafted(answer, "q", kind, (), created=NOW, route="model", trigger="ad-hoc", **given)


def score(claim, observed, trials=None, error=None):
    return scored(claim, observation(claim, observed, trials, error, "observed", NOW))


def exact(value):
    return Answer(status="identified", value=value)


@pytest.mark.parametrize(("mean", "sd", "observed"), [(0, 1, 0), (2, 0.5, 3.1), (-1, 3, -9)])
def test_crps_is_the_integral_of_the_squared_gap_between_distribution_functions(mean, sd, observed):
    points = np.arange(-30, 30, 0.01) + 0.005
    gaps = [NormalDist(mean, sd).cdf(x) - (x >= observed) for x in points]
    assert normal_crps(mean, sd, observed) == pytest.approx(0.01 * sum(gap**2 for gap in gaps), abs=1e-3)


def test_a_rate_scores_as_the_mean_of_its_trials():
    claim = claimed(exact(0.7), "probability", baseline=0.4)
    rate, singles = score(claim, 0.6, 5), [score(claim, each) for each in (1, 1, 1, 0, 0)]
    assert rate.brier == pytest.approx((3 * 0.3**2 + 2 * 0.7**2) / 5) == fmean(each.brier for each in singles)
    assert rate.log == pytest.approx(-math.log(0.7**3 * 0.3**2) / 5)
    assert rate.baseline_brier == pytest.approx((3 * 0.6**2 + 2 * 0.4**2) / 5)


def test_one_outcome_of_a_chance_never_counts_towards_coverage():
    found = score(claimed(exact(0.5), "probability"), True)
    assert (found.covered, found.crps, found.brier) == (None, None, 0.25)


@pytest.mark.parametrize("trials", [2, 3, 10, 57])
@pytest.mark.parametrize("chance", [0.02, 0.3, 0.5, 0.93])
def test_an_interval_over_counts_is_scored_only_if_its_binomial_chance_is_near_80_percent(chance, trials):
    claim = claimed(exact(chance), "probability")
    covered = [score(claim, wins / trials, trials).covered for wins in range(trials + 1)]
    weights = [math.comb(trials, wins) * chance**wins * (1 - chance) ** (trials - wins) for wins in range(trials + 1)]
    mass = sum(weight for weight, inside in zip(weights, covered, strict=True) if inside)
    assert set(covered) == {None} or 0.7 <= mass <= 0.9
    assert trials < 57 or chance == 0.02 or None not in covered


def test_a_sampled_rate_covers_a_later_sample_four_times_in_five():
    rng, covered = random.Random(0), []
    for _ in range(500):
        rate = rng.uniform(0.1, 0.9)
        claim = claimed(mean_of([float(rng.random() < rate) for _ in range(15)], True), "probability")
        covered.append(score(claim, fmean(rng.random() < rate for _ in range(60)), 60).covered)
    assert fmean(each for each in covered if each is not None) == pytest.approx(0.8, abs=0.05)


def test_a_mean_with_its_spread_covers_later_outcomes_four_times_in_five():
    rng, covered = random.Random(1), []
    for _ in range(400):
        claim = claimed(mean_of([rng.gauss(5, 2) for _ in range(20)], False), "number", spread=2.0)
        trials = rng.choice([1, 30])
        covered.append(score(claim, rng.gauss(5, 2 / trials**0.5), trials).covered)
    assert fmean(covered) == pytest.approx(0.8, abs=0.05)


def test_ten_successes_in_ten_are_not_certainty():
    found = score(claimed(mean_of([1.0] * 10, True), "probability"), False)
    assert found.log == pytest.approx(-math.log(0.5 / 11))


def test_a_distribution_gives_its_own_quantiles():
    answer = agentcf.query(agentcf.parse("y = normal(10, 2)"), "distribution(y)")
    claim = claimed(answer, None)
    assert (claim.low, claim.high) == pytest.approx([NormalDist(10, 2).inv_cdf(each) for each in (0.1, 0.9)], abs=0.05)
    assert [score(claim, each).covered for each in (12, 13)] == [True, False]


def test_certainties_and_bounds_hold_or_fail_and_stay_out_of_coverage():
    bounded = claimed(Answer(status="bounded", bounds=(0.2, 0.4)), "probability")
    found = [
        score(claimed(exact(3), "number"), 3),
        score(claimed(exact(1), "probability"), False),
        score(bounded, 0.5, 10),
        score(bounded, 0.5, 1000),
        score(bounded, True),
        score(claimed(Answer(status="bounded", bounds=(1, math.inf)), "number"), 1e6),
    ]
    assert [each.held for each in found] == [True, False, True, False, None, True]
    assert {each.covered for each in found} == {None}
    assert found[2].brier is None


def test_width_alone_does_not_beat_no_effect():
    found = score(claimed(mean_of([-1.0, 1.0, -2.0, 2.0], False), "number", baseline=0.0), 0.7)
    assert (found.crps, found.interval_score) == (found.baseline_crps, found.baseline_interval_score)


def test_the_interval_score_is_the_width_and_ten_times_the_miss():
    claim = claimed(exact(0), "number", spread=1 / NormalDist().inv_cdf(0.9))
    assert [score(claim, each).interval_score for each in (0.5, -1.5)] == pytest.approx([2, 7])
