import itertools
import math
import random

import numpy as np
import pytest

from agentcf.beliefs.agreement import agreement
from agentcf.beliefs.influence import influence
from agentcf.beliefs.shapley import design


def by_every_order(players, worth):
    totals = [0.0] * players
    for order in itertools.permutations(range(players)):
        for at, player in enumerate(order):
            totals[player] += worth(frozenset(order[: at + 1])) - worth(frozenset(order[:at]))
    return [total / math.factorial(players) for total in totals]


def random_game(seed):
    return lambda members: random.Random(f"{seed} {sorted(members)}").random()


def solve(players, worth, most, seed=0):
    plan = design(players, most, np.random.default_rng(seed))
    assert len(plan.coalitions) <= most
    return plan, plan.estimate([worth(frozenset(np.flatnonzero(row).tolist())) for row in plan.coalitions])


@pytest.mark.parametrize("players", range(6))
def test_exact_values_are_the_mean_gain_over_every_order(players):
    plan, found = solve(players, random_game(players), 2**players)
    assert plan.exact
    assert found.values.tolist() == pytest.approx(by_every_order(players, random_game(players)))


def test_sampled_values_are_unbiased_and_always_share_out_the_whole_gain():
    table = {
        frozenset(each): random_game(1)(each) for size in range(6) for each in itertools.combinations(range(5), size)
    }
    samples = [solve(5, table.get, 26, seed) for seed in range(500)]
    assert not samples[0][0].exact
    assert np.mean([found.values for _, found in samples], axis=0) == pytest.approx(
        by_every_order(5, table.get), abs=0.02
    )
    gain = table[frozenset(range(5))] - table[frozenset()]
    assert [found.values.sum() for _, found in samples] == pytest.approx([gain] * 500)


@pytest.mark.parametrize(("players", "most"), [(4, 16), (12, 24), (40, 200)])
def test_two_redundant_players_share_equally_and_bystanders_get_nothing(players, most):
    _, found = solve(players, lambda members: bool(members & {1, 3}), most)
    assert found.weights.tolist() == pytest.approx([0, 0.5, 0, 0.5] + [0] * (players - 4))


def test_a_player_who_pulls_the_other_way_gets_no_weight():
    _, found = solve(3, lambda members: 0.5 + 0.3 * (0 in members) + 0.1 * (1 in members) - 0.4 * (2 in members), 8)
    assert found.weights.tolist() == pytest.approx([0.75, 0.25, 0])


def test_each_coalition_adds_one_belief_to_a_start_of_the_last_so_that_prompts_are_reused():
    members = [np.flatnonzero(row).tolist() for row in design(4, 16, np.random.default_rng(0)).coalitions]
    assert all(new[:-1] == old[: len(new) - 1] for old, new in itertools.pairwise(members))


@pytest.mark.parametrize(
    ("players", "budget", "samples"), [(3, 8, None), (3, 999, None), (12, 100, None), (12, 100, 3)]
)
def test_a_noisy_decider_is_never_run_past_the_budget(players, budget, samples):
    rng, runs = np.random.default_rng(0), []

    def rerun(rows):
        runs.append(len(rows))
        return rng.random(len(rows))

    found = influence(players, rerun, budget, samples, rng)
    assert found.reruns == sum(runs) <= budget
    assert found.samples > 1


def test_noise_is_seldom_taken_for_influence():
    rng = np.random.default_rng(0)
    idle = [influence(4, lambda rows: rng.random(len(rows)) < 0.7, 1024, None, rng) for _ in range(200)]
    assert np.mean([each.games[0].weights > 0 for each in idle]) < 0.05
    driven = influence(4, lambda rows: rng.random(len(rows)) < np.where(rows[:, 2], 0.9, 0.3), 1024, None, rng)
    assert driven.games[0].values[2] == pytest.approx(0.6, abs=0.1)
    assert driven.games[0].weights[2] > 0.85


def test_agreement_matches_a_direct_count():
    reported = [[0.6, 0.3, 0.1], [0.5, 0.5, 0.0], [0.2, 0.8], [0.5, 0.5]]
    measured = [[1.0, 0.0, 0.0], [0.0, 0.7, 0.3], [0.9, 0.1], [0.0, 0.0]]
    found = agreement(list(zip(reported, measured, strict=True)))
    x, y = np.concatenate(reported), np.concatenate(measured)
    assert found.correlation == pytest.approx(np.corrcoef(x, y)[0, 1])
    assert found.mean_error == pytest.approx(abs(x - y).mean())
    assert (found.decisions, found.undriven, found.main_driver) == (4, 1, pytest.approx((1 + 0.5 + 0) / 3))
    assert found.chance_main_driver == pytest.approx((1 / 3 + 1 / 3 + 1 / 2) / 3)
    deals = itertools.product(*map(itertools.permutations, reported))
    assert found.chance_mean_error == pytest.approx(np.mean([abs(np.concatenate(deal) - y).mean() for deal in deals]))
    assert found.correlation_interval[0] < found.correlation < found.correlation_interval[1]


def test_weights_that_never_vary_have_no_correlation():
    assert agreement([([0.5, 0.5], [1.0, 0.0])] * 3).correlation is None
    assert agreement([]).mean_error is None
