import pytest
from scipy.stats import binomtest

from agentcf.stats import mcnemar, wilson_interval


@pytest.mark.parametrize(("successes", "trials"), [(0, 10), (7, 22), (22, 22), (500, 1000)])
def test_wilson_interval_agrees_with_scipy(successes, trials):
    expected = binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson_interval(successes, trials) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(("gains", "losses"), [(9, 1), (3, 3), (0, 4), (700, 600)])
def test_mcnemar_is_a_sign_test_on_the_pairs_that_differ(gains, losses):
    first, second = [True] * gains + [False] * losses + [True] * 5, [False] * gains + [True] * losses + [True] * 5
    assert mcnemar(first, second) == pytest.approx(binomtest(gains, gains + losses).pvalue)


def test_arms_that_never_differ_give_no_evidence():
    assert mcnemar([True, False], [True, False]) == 1
