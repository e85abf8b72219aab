"""The posterior distribution of a query's target, as every method of inference returns it."""

import math
from dataclasses import dataclass

import numpy as np

from agentcf.language.arithmetic import Array


@dataclass(frozen=True)
class Marginal:
    """A target's distribution: weighted values, each the mean of a normal if `sds` is given."""

    values: Array
    weights: Array
    """They sum to 1."""
    method: str
    sds: Array | None = None
    sampled: bool = False

    @property
    def mean(self) -> float:
        # Many weights do not sum to exactly 1, and samples that all agree must give that very value.
        centre = self.values[self.weights.argmax()] if self.sampled else 0.0
        return float(centre + self.weights @ (self.values - centre))

    @property
    def sd(self) -> float:
        blur = 0.0 if self.sds is None else self.sds**2
        return math.sqrt(self.weights @ ((self.values - self.mean) ** 2 + blur))

    @property
    def effective_sample_size(self) -> float:
        return float(1 / (self.weights @ self.weights))

    @property
    def standard_error(self) -> float:
        """Of a self-normalised importance-sampling mean, by the delta method."""
        return float(np.linalg.norm(self.weights * (self.values - self.mean))) if self.sampled else 0.0

    def quantile(self, level: float) -> float:
        """The smallest value whose cumulative probability reaches the level."""
        if self.sds is None or not self.sds.any():
            order = np.argsort(self.values)
            at = int(np.searchsorted(np.cumsum(self.weights[order]), level - 1e-12))
            return float(self.values[order[min(at, len(order) - 1)]])
        low, high = float(np.min(self.values - 40 * self.sds)), float(np.max(self.values + 40 * self.sds))
        for _ in range(80):
            middle = (low + high) / 2
            below = [normal_cdf(middle - value, sd) for value, sd in zip(self.values, self.sds, strict=True)]
            low, high = (middle, high) if self.weights @ below < level else (low, middle)
        return high


def normal_cdf(x: float, sd: float) -> float:
    return 0.5 * math.erfc(-x / sd / math.sqrt(2)) if sd else float(x >= 0)
