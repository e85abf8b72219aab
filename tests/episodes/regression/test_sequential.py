import itertools
import math
import random

import pytest

from agentcf.episodes.regression.sequential import Evidence, e_value, effect, weigh


def coins(rng, new, old, recorded=None, lost=0.0):
    def flip(rate):
        return None if rng.random() < lost else float(rng.random() < rate)

    def draw():
        while True:
            yield flip(new), flip(old)

    return Evidence(draw, float(rng.random() < old) if recorded is None else recorded)


def always(new, old, recorded):
    return Evidence(lambda: (each for each in itertools.repeat((new, old))), recorded)


def fails(episodes):
    return weigh(episodes) or any(each.verdict in ("broken", "untested") for each in episodes)


@pytest.mark.parametrize("pairs", [1, 4, 9])
def test_the_evidence_from_fair_coins_averages_one(pairs):
    every = [e_value(signs) for signs in itertools.product((1, -1), repeat=pairs)]
    assert math.fsum(every) / 2**pairs == pytest.approx(1)


@pytest.mark.parametrize(("rate", "recorded", "lost"), [(0.95, None, 0), (0.5, 1.0, 0), (0.95, None, 0.05)])
def test_a_harmless_edit_seldom_fails_even_on_runs_chosen_for_passing(rate, recorded, lost):
    rng = random.Random(0)
    assert sum(fails([coins(rng, rate, rate, recorded, lost) for _ in range(40)]) for _ in range(40)) <= 2


def test_runs_that_failed_by_luck_are_not_called_fixed():
    rng = random.Random(0)
    weigh(episodes := [coins(rng, 0.9, 0.9, recorded=0.0) for _ in range(100)])
    found = effect(episodes).interval
    assert {each.verdict for each in episodes} <= {"flaky", "unchanged"} and found.low < 0 < found.high


def test_fixes_do_not_hide_what_broke_and_only_those_runs_are_rerun():
    episodes = [always(0, 1, 1), *(always(1, 0, 0) for _ in range(5)), *(always(1, 1, 1) for _ in range(20))]
    assert not weigh(episodes)
    assert [each.verdict for each in episodes] == ["broken"] + ["fixed"] * 5 + ["unchanged"] * 20
    assert {len(each.pairs) for each in episodes[6:]} == {1}
    assert effect(episodes, unreached=14).value == pytest.approx((5 - 1) / 40)


def test_a_small_loss_in_every_run_is_found_in_the_whole():
    rng = random.Random(0)
    assert sum(weigh([coins(rng, 0.78, 0.95) for _ in range(100)]) for _ in range(10)) >= 9


@pytest.mark.parametrize(
    ("new", "old", "recorded", "verdict"),
    [(None, 1, 1, "untested"), (None, 0, 0, "untested"), (0, None, 1, "untested"), (1, None, 0, "flaky")],
)
def test_a_run_with_no_score_is_evidence_for_neither_side(new, old, recorded, verdict):
    weigh(episodes := [always(new, old, recorded), always(1, 1, 1)])
    assert episodes[0].verdict == verdict


def test_scores_need_not_be_passes_and_failures():
    weigh(episodes := [always(0.2, 0.9, 0.9), always(0.5, 0.5, 0.5)])
    assert [each.verdict for each in episodes] == ["broken", "unchanged"]
    assert effect(episodes).value == pytest.approx(-0.35)
