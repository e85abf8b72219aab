"""Shapley values from reruns: exact if every coalition can be run, and otherwise over sampled orders."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

NOISE_MARGIN = 2.0
"""How many standard errors of the reruns' noise a value must exceed to earn any weight."""
ROUNDING = 1e-9


@dataclass(frozen=True)
class Shapley:
    values: NDArray[np.float64]
    noise: NDArray[np.float64]
    """The standard error that comes from reruns of one coalition disagreeing."""

    @property
    def weights(self) -> NDArray[np.float64]:
        """The positive parts, scaled to sum to 1, or all zero.

        Scaling would blow pure noise up into full weights, so a value within the noise counts as zero.
        """
        kept = np.where(self.values > NOISE_MARGIN * self.noise + ROUNDING, self.values, 0.0)
        return kept / kept.sum() if kept.any() else kept


@dataclass(frozen=True)
class Design:
    """The coalitions to run. Each player's Shapley value is a weighted sum of their worths."""

    coalitions: NDArray[np.bool_]
    """A row for each coalition, saying which players it has."""
    coefficients: NDArray[np.float64]
    """A row for each player, and a column for each coalition."""
    exact: bool

    def estimate(self, worths: ArrayLike) -> Shapley:
        """`worths` has a row for each coalition, and a column for each rerun of it."""
        reruns = np.asarray(worths, np.float64).reshape(len(self.coalitions), -1)
        samples, means = reruns.shape[1], reruns.mean(axis=1)
        # Pooled, since two or three reruns say little about the spread of any one coalition.
        variance = ((reruns - means[:, None]) ** 2).sum() / max(reruns.size - len(reruns), 1)
        noise = np.sqrt((self.coefficients**2).sum(axis=1) * variance / samples)
        return Shapley(self.coefficients @ means, noise)


def design(players: int, most: int, rng: np.random.Generator) -> Design:
    """At most `most` coalitions, which must be more than there are players."""
    return _every_coalition(players) if 2**players <= most else _sampled_orders(players, most, rng)


def _every_coalition(players: int) -> Design:
    # In dictionary order each coalition extends a part of the one before, so a model's prompt cache has the rest.
    members = sorted(tuple(at for at in range(players) if bits >> at & 1) for bits in range(2**players))
    coalitions = np.array([[at in each for at in range(players)] for each in members], np.bool_)
    share = np.array([1 / (players * math.comb(players - 1, others)) for others in range(players)] + [0.0])
    sizes = coalitions.sum(axis=1)
    return Design(coalitions, np.where(coalitions.T, share[sizes - 1], -share[sizes]), exact=True)


def _sampled_orders(players: int, most: int, rng: np.random.Generator) -> Design:
    """Each order is followed by its reverse, so that two redundant players come first equally often."""
    count = (most - 2) // (players - 1)
    count -= count % 2 if count > 1 else 0
    drawn = rng.random(((count + 1) // 2, players)).argsort(axis=1)
    places = np.concatenate([drawn, players - 1 - drawn])[:count]
    # Every order starts with nobody and ends with everybody, and those two are run once.
    sizes = np.arange(1, players)[None, :, None]
    between = (places[:, None, :] < sizes).reshape(-1, players)
    signs = (places[:, None, :] == sizes - 1).astype(np.float64) - (places[:, None, :] == sizes)
    nobody = np.zeros((1, players), np.bool_)
    first, last = (places == 0).sum(axis=0), (places == players - 1).sum(axis=0)
    coefficients = np.vstack([-first, signs.reshape(-1, players), last]).T / count
    return Design(np.vstack([nobody, between, ~nobody]), coefficients, exact=False)
