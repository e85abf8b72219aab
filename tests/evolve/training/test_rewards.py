import itertools

import pytest
from support.training_cases import decision, refund, reply, solver, verifier

from agentcf.errors import DataError
from agentcf.evolve.team import Team
from agentcf.evolve.training import Grpo, reward
from agentcf.evolve.training.rewards import ABSTAINED, UNEXECUTABLE, try_reply
from agentcf.evolve.training.stages import schedule

RIGHT, WRONG = (0.5, 0.6, 0.8, 1.0), (0.0, 0.2, 0.49)


def earned(before, after, plausibility=1.0):
    return reward("yes", decision(before), decision(after), plausibility)


def test_rewards_are_those_worked_by_hand():
    assert earned(0.3, 0.9) == pytest.approx(0.8)
    assert earned(0.3, 0.9, plausibility=0.5) == pytest.approx(0.4 - 0.125)
    assert earned(0.9, 0.3, plausibility=0.5) == pytest.approx(-0.8 - 0.125)
    assert (earned(0, 1), earned(1, 0, plausibility=0)) == (1, -1.25)


def test_every_correction_beats_every_strengthening_which_beats_abstaining():
    corrections = [earned(*pair) for pair in itertools.product(WRONG, RIGHT)]
    strengthenings = [earned(*pair) for pair in itertools.combinations(RIGHT, 2)]
    assert min(corrections) > max(strengthenings) and min(strengthenings) > ABSTAINED


@pytest.mark.parametrize("plausibility", [0, 0.5, 1])
def test_overturning_a_right_answer_is_worse_than_an_unexecutable_proposal(plausibility):
    assert max(earned(*pair, plausibility) for pair in itertools.product(RIGHT, WRONG)) < UNEXECUTABLE < ABSTAINED


def test_the_reward_rises_with_plausibility_and_with_confidence_in_the_label():
    for before in WRONG + RIGHT:
        table = [[earned(before, after, each) for after in WRONG + RIGHT] for each in (0, 0.3, 1)]
        assert all(list(line) == sorted(line) for line in (*table, *zip(*table, strict=True)))


def test_an_implausible_correction_earns_less_than_abstaining():
    assert earned(0, 1, plausibility=0) < ABSTAINED


@pytest.mark.parametrize("plausibility", [-0.1, 1.1, float("nan")])
def test_a_plausibility_that_is_no_probability_is_refused(plausibility):
    with pytest.raises(DataError, match="from 0 to 1"):
        earned(0.3, 0.9, plausibility)


@pytest.mark.parametrize(
    ("day", "text", "expected"),
    [
        (41, reply(41, 7, "no"), (0.75, True, True, False)),
        (12, reply(12, 1, "yes"), (-0.75, True, False, True)),
        (12, reply(12, 999, "yes"), (-0.25, True, False, False)),
        (12, "none", (ABSTAINED, False, False, False)),
        (12, reply(13, 50, "yes"), (UNEXECUTABLE, False, False, False)),
        (12, "", (UNEXECUTABLE, False, False, False)),
    ],
)
def test_a_reply_is_scored_by_what_the_solver_and_verifier_make_of_it(day, text, expected):
    trial = try_reply(Team.of(solver, None, verifier), refund(day), decision(0.7), text)
    assert (pytest.approx(trial.reward), trial.executable, trial.corrected, trial.overturned) == expected


def test_grpo_meets_every_case_before_any_again_and_in_the_same_order_each_time():
    cases, team = [refund(day) for day in range(20, 25)], Team.of(solver, None, verifier)
    order = [each for each, _ in schedule(team, cases, Grpo(steps=6, batch=2))]
    assert len(order) == 12 and set(order[:5]) == set(order[5:10]) == set(cases)
    assert order == [each for each, _ in schedule(team, cases, Grpo(steps=6, batch=2))]
