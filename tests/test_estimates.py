import pytest

from agentcf.estimates import difference_of, mean_change, mean_of


def test_rates_that_are_themselves_means_are_not_rounded_down():
    assert mean_of([0.9, 0.9], True).value == pytest.approx(0.9)
    assert difference_of([0.9, 0.9], [0.4, 0.3], True).value == pytest.approx(0.55)


def test_a_run_with_no_score_may_have_gone_either_way():
    assert mean_of([1, None, 0, 1], True).bounds == (0.5, 0.75)
    assert difference_of([1, None], [0, None], True).bounds == (0, 1)
    assert mean_of([1.5, None], False).status == "not_identified"


def test_pairs_that_all_agree_still_leave_doubt():
    found = mean_change([0.0] * 20, True)
    assert found.value == 0 and found.interval.low < 0 < found.interval.high
