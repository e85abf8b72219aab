"""Estimates of a policy's mean reward from weighted logs, each with its standard error."""

import math

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
FOLDS = 5
PRIOR_ROWS = 5.0
"""A cell's mean reward is drawn toward the coarser mean as if by this many rows."""


def inverse_propensity(weights: Numbers, rewards: Numbers) -> tuple[float, float]:
    return _mean(weights * rewards)


def self_normalised(weights: Numbers, rewards: Numbers) -> tuple[float, float]:
    total = weights.sum()
    value = float(weights @ rewards / total)
    return value, _mean(weights * (rewards - value))[1] * len(weights) / float(total)


def doubly_robust(weights: Numbers, rewards: Numbers, logged: Numbers, expected: Numbers) -> tuple[float, float]:
    """`logged` predicts the reward of the action taken, and `expected` that of the target policy."""
    return _mean(expected + weights * (rewards - logged))


def effective_size(weights: Numbers) -> float:
    """Kish's: how many equally weighted rows would be as precise."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def cross_fitted(
    actions: NDArray[np.int64],
    contexts: NDArray[np.int64],
    rewards: Numbers,
    options: NDArray[np.int64],
    rows: NDArray[np.int64],
) -> Numbers:
    """Predict the reward of each option in its row's context, from other rows only, so that no row grades itself."""
    width = int(max(actions.max(), options.max())) + 1
    cells, places = np.unique(
        np.concatenate([contexts * width + actions, contexts[rows] * width + options]), return_inverse=True
    )
    logged, asked = places[: len(actions)], places[len(actions) :]
    folds = np.random.default_rng(0).permutation(len(actions)) % FOLDS
    predictions = np.zeros(len(options))
    for fold in range(FOLDS):
        train, test = folds != fold, folds[rows] == fold
        by_action = _shrunk(actions[train], rewards[train], np.full(width, rewards[train].mean()))
        predictions[test] = _shrunk(logged[train], rewards[train], by_action[cells % width])[asked[test]]
    return predictions


def _shrunk(groups: NDArray[np.int64], rewards: Numbers, prior: Numbers) -> Numbers:
    sums, counts = np.bincount(groups, rewards, len(prior)), np.bincount(groups, minlength=len(prior))
    return np.asarray((sums + PRIOR_ROWS * prior) / (counts + PRIOR_ROWS), np.float64)


def _mean(terms: Numbers) -> tuple[float, float]:
    return float(terms.mean()), float(terms.std(ddof=1) / math.sqrt(len(terms)))
