"""A defensive mixture, so that sampling meets rare causes.

Half of the particles follow the prior. In the others each draw may instead come from a flat distribution over its
whole range, at one of a few rates: from nearly every draw, down to one draw a particle. Weighing by the whole mixture
keeps every estimate consistent, and no weight passes 2.
"""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from agentcf.engine.inference import noise
from agentcf.engine.twin_network import DrawKey, Network
from agentcf.language.arithmetic import Array
from agentcf.language.distributions import valid
from agentcf.language.expression import CHOICES, CONTINUOUS, DISTRIBUTIONS, Expr

RARE = 0.05
REACH = 7.5
"""In standard deviations: to a chance of 3e-14."""
FAR = 4.5
_THRESHOLDS = ("compare", "floor", "ceil", "round", "//", "min", "max")


class Proposal:
    def __init__(self, rng: np.random.Generator, size: int, draws: int, tails: Collection[DrawKey]) -> None:
        """`draws` is how many the network has, and `tails` names the continuous ones whose tails matter."""
        self.rng, self.size, self.tails = rng, size, tails
        count = min(4, 1 + math.ceil(math.log(max(draws, 1), 4)))
        self.rates = np.geomspace(0.9, 0.9 / max(draws, 1), count)[:, None]
        self.rate = rng.choice(self.rates[:, 0], size) * (rng.random(size) < 0.5)
        self.ratios = np.ones((count, size))
        """Of the chance of the draws so far at each rate, to their chance under the prior."""
        self.far = np.zeros(size, dtype=bool)
        """The particles with a continuous draw farther out than the prior would have put any."""

    @property
    def log_weights(self) -> Array:
        return np.asarray(-np.log(0.5 + 0.5 * self.ratios.mean(axis=0)))

    def sample(self, draw: Expr, values: Sequence[Any], key: DrawKey) -> Array:
        if draw.op in CONTINUOUS and key in self.tails:
            return np.where(valid(draw.op, values), noise.at_normal_score(draw.op, values, self._scores()), np.nan)
        drawn = noise.sample(draw, values, self.rng, self.size)
        if draw.op in CONTINUOUS:
            return drawn
        flat: Any
        if draw.op in ("bernoulli", *CHOICES):
            options = np.asarray(noise.support(draw, values))
            if not any(np.any(((p := noise.probability(draw, values, at)) > 0) & (p < RARE)) for at in options):
                return drawn
            drawn, flat = self._mixed(drawn, self.rng.choice(options, self.size)), 1 / len(options)
        else:
            low, high = noise.count_range(draw, values, REACH)
            drawn = self._mixed(drawn, np.floor(low + (high - low + 1) * self.rng.random(self.size)))
            flat = ((low <= drawn) & (drawn <= high)) / (high - low + 1)
        # A value that has no chance gets an infinite ratio, and so no weight.
        self._weigh(np.where(np.isnan(drawn), 1.0, flat / noise.probability(draw, values, drawn)))
        return drawn

    def clocks(self, count: int) -> Array:
        """Those of a `gumbel_max`, whose rare options win only by ringing very early."""
        return np.array([noise.at_normal_score("exponential", [1.0], self._scores()) for _ in range(count)])

    def _scores(self) -> Array:
        scores = self._mixed(self.rng.standard_normal(self.size), self.rng.uniform(-REACH, REACH, self.size))
        self._weigh((np.abs(scores) <= REACH) * np.exp(scores**2 / 2) * math.sqrt(2 * math.pi) / (2 * REACH))
        self.far |= np.abs(scores) > FAR
        return scores

    def _mixed(self, prior: Array, flat: Array) -> Array:
        return np.where((self.rng.random(self.size) < self.rate) & ~np.isnan(prior), flat, prior)

    def _weigh(self, ratio: Array) -> None:
        with np.errstate(all="ignore"):
            self.ratios *= 1 - self.rates + self.rates * ratio
        if np.isnan(self.ratios).any():  # Zero by underflow, times infinity.
            self.ratios[np.isnan(self.ratios)] = np.inf


def thresholded(network: Network) -> set[DrawKey]:
    """The continuous draws behind a threshold, which can turn a far tail into a rare cause."""
    nodes, found = set[int](), set[DrawKey]()
    for index, node in reversed(list(enumerate(network.nodes))):
        stack = [(node.expr, index in nodes)]
        while stack:
            part, behind = stack.pop()
            if behind and part.op == "name":
                nodes.add(node.input(part.text))
            elif behind and part.op in CONTINUOUS:
                found.add((node.source, part.number))
            stack += [(arg, behind or part.op in _THRESHOLDS or part.op in DISTRIBUTIONS) for arg in part.args]
    return found
