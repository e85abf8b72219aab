import itertools
import json
import math

import numpy as np
import pytest
from typer.testing import CliRunner

import agentcf
from agentcf import DataError, QueryError
from agentcf.cli import app
from agentcf.experiments import evaluate_policy

MEANS = np.array([[0.1, 0.5, 0.3], [0.8, 0.2, 0.4]])
LOGGING = np.array([[0.7, 0.1, 0.2], [0.1, 0.3, 0.6]])
TARGET = np.array([[0.1, 0.8, 0.1], [0.9, 0.0, 0.1]])
TRUTH = (MEANS * TARGET).sum() / 2


def target(row):
    return dict(enumerate(TARGET[row["kind"]]))


def simulate(seed, n, scale=1.0):
    draw = np.random.default_rng(seed)
    kinds = draw.integers(2, size=n)
    actions = (draw.random(n)[:, None] > LOGGING[kinds].cumsum(1)).sum(1)
    rewards = (draw.random(n) < scale * MEANS[kinds, actions]).astype(int)
    return {"kind": kinds, "action": actions, "reward": rewards, "propensity": LOGGING[kinds, actions]}


def test_averaged_over_every_possible_log_ips_and_doubly_robust_are_the_truth():
    cells = list(itertools.product(range(2), range(3)))
    ips = robust = 0
    for log in itertools.product(cells, repeat=2):
        rows = [
            {"kind": k, "action": a, "reward": MEANS[k, a], "propensity": LOGGING[k, a]}
            | {"probabilities": dict(enumerate(LOGGING[k].tolist()))}
            for k, a in log
        ]
        result = evaluate_policy(rows, target, context=["kind"])
        if result.effective_sample_size:
            chance = math.prod(LOGGING[cell] / 2 for cell in log)
            ips, robust = ips + chance * result.ips.value, robust + chance * result.doubly_robust.value
    # The one log with no weight at all gives no number. Its estimates would be 0, and its own reward.
    assert (ips, robust + 0.15**2 * MEANS[1, 1]) == pytest.approx((TRUTH, TRUTH))


@pytest.mark.parametrize("scale", [1.0, 0.02])
def test_intervals_cover_even_when_rewards_are_rare(scale):
    results = [evaluate_policy(simulate(seed, 200, scale), target, context=["kind"]) for seed in range(100)]
    for name in ("ips", "self_normalised", "doubly_robust"):
        intervals = [getattr(result, name).interval for result in results]
        assert sum(each.low <= TRUTH * scale <= each.high for each in intervals) >= 90
        assert np.mean([each.high - each.low for each in intervals]) < 0.6


def test_a_true_reward_model_makes_up_for_wrong_propensities():
    log = simulate(0, 5000) | {"propensity": np.full(5000, 1 / 3)}
    result = evaluate_policy(log, target, predict=lambda row, action: MEANS[row["kind"], action])
    assert result.doubly_robust.value == pytest.approx(TRUTH, abs=0.02)
    assert abs(result.ips.value - TRUTH) > 0.2
    assert any("weights average" in each for each in result.warnings)


def test_an_action_that_was_never_tried_gives_bounds():
    log = {"action": ["a"] * 4, "reward": [1, 0, 1, 0], "propensity": [1] * 4}
    result = evaluate_policy(log, {"a": 0.8, "b": 0.2})
    for answer in (result.ips, result.self_normalised, result.doubly_robust):
        assert (answer.value, answer.bounds) == (None, pytest.approx((0.4, 0.6)))
    assert "`b`" in result.warnings[0]
    assert evaluate_policy(log, {"b": 1}).ips.status == "not_identified"
    scores = log | {"reward": [3, 0, 3, 0]}
    assert evaluate_policy(scores, {"a": 0.8, "b": 0.2}).ips.bounds == (-math.inf, math.inf)
    assert evaluate_policy(scores, {"a": 0.8, "b": 0.2}, reward_range=(0, 5)).ips.bounds == pytest.approx((1.2, 2.2))


def test_recorded_probabilities_show_an_action_that_one_context_never_gets():
    rows = [
        {"context": {"vip": each}, "action": action, "reward": 1, "propensity": 1, "probabilities": {action: 1}}
        for each, action in [(True, "large"), (False, "small")] * 2
    ]
    assert evaluate_policy(rows, {"large": 1}).ips.bounds == (0.5, 1)
    assert evaluate_policy(rows, lambda row: "large" if row["context"]["vip"] else "small").ips.value == 1


def test_recorded_choices_are_a_log(tmp_path):
    store = agentcf.Store()

    @agentcf.record(store=store, folder=tmp_path)
    def route(hard):
        model = agentcf.choose({"small": 0.6, "large": 0.4}, context={"hard": hard}, chosen=next(taken))
        return model == "large" or not hard

    taken = iter(["small", "small", "small", "large", "large"] * 2)
    for hard in [True] * 5 + [False] * 5:
        route(hard)
    log = [row for entry in store.episodes() for row in agentcf.load_episode(entry.path).choices()]
    result = evaluate_policy(log, lambda row: "large" if row["context"]["hard"] else "small", context=["context"])
    assert (result.logged, result.ips.value) == pytest.approx((0.7, 1))
    assert "several choices" in evaluate_policy(log * 2, {"large": 1}).warnings[-1]


@pytest.mark.parametrize(
    ("change", "policy", "error", "message"),
    [
        ({"propensity": [0.5, 0]}, {"a": 1}, DataError, "row 2: column `propensity` has `0`"),
        ({"propensity": [50, 50]}, {"a": 1}, DataError, "row 1: column `propensity` has `50`"),
        ({"reward": [1, None]}, {"a": 1}, DataError, "row 2: column `reward` is empty"),
        ({}, {"a": 0.5}, QueryError, "sum to 1"),
        ({}, lambda row: row["action"], QueryError, "raised KeyError"),
    ],
)
def test_bad_input_is_named(change, policy, error, message):
    with pytest.raises(error, match=message):
        evaluate_policy({"action": ["a", "b"], "reward": [1, 0], "propensity": [0.5, 0.5]} | change, policy)


def test_the_commands_three_ways_to_give_a_target_agree_with_arithmetic(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("action,reward,propensity,new\n1,1,0.8,0.5\n1,0,0.8,0.5\n2,0,0.2,0.5\n")
    for words in (["--uniform"], ["--policy", "1=0.5", "--policy", "2=0.5"], ["--target", "new"]):
        found = json.loads(CliRunner().invoke(app, ["off-policy", str(path), *words, "--json"]).stdout)
        assert (found["ips"]["value"], found["self_normalised"]["value"]) == pytest.approx((0.625 / 3, 0.625 / 3.75))
        assert found["effective_sample_size"] == pytest.approx(3.75**2 / (2 * 0.625**2 + 2.5**2))
    assert "Poor overlap" in CliRunner().invoke(app, ["off-policy", str(path), "--uniform"]).stdout
