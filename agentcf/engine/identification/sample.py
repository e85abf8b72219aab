"""A user's rows, reduced to counts of the distinct ones."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from agentcf.engine.values import equal_rows
from agentcf.language.arithmetic import Array
from agentcf.language.expression import Value

Regime = frozenset[str]
"""The variables that were set by intervention. Observational rows have none."""


@dataclass(frozen=True)
class Sample:
    values: dict[str, tuple[Value, ...]]
    cells: dict[str, Array]
    """For each variable, the place of each cell's value."""
    regimes: list[Regime]
    regime: Array
    weights: Array
    binned: str | None = None
    """A real variable, by linear binning: a row is shared between the two values around it, so as to keep the mean."""
    upper: Array = field(default_factory=lambda: np.zeros(0))
    """For each cell, the mean of the share that goes to the next value up."""
    upper_square: Array = field(default_factory=lambda: np.zeros(0))
    used: set[str] = field(default_factory=set)
    """The variables that have been counted so far."""

    def on(self, names: Collection[str]) -> "Sample":
        """The sample of some variables, with equal cells merged."""
        values = {name: options for name, options in self.values.items() if name in names}
        first, group = equal_rows(self.regime, ((self.cells[name], len(each)) for name, each in values.items()))
        weights = np.bincount(group, self.weights)
        merged = Sample(
            values, {name: self.cells[name][first] for name in values}, self.regimes, self.regime[first], weights
        )
        if self.binned not in values:
            return merged
        upper, square = (np.bincount(group, self.weights * each) / weights for each in (self.upper, self.upper_square))
        return replace(merged, binned=self.binned, upper=upper, upper_square=square)

    def counts(self, names: tuple[str, ...], regime: Regime = frozenset()) -> Array:
        self.used.update(names)
        shape = [len(self.values[name]) for name in names]
        weights = self.weights * (self.regime == (self.regimes.index(regime) if regime in self.regimes else -1))
        places = np.ravel_multi_index([self.cells[name] for name in names], shape)
        if self.binned in names:
            step = math.prod(shape[names.index(self.binned or "") + 1 :])
            places = np.concatenate([places, places + step])
            weights = np.concatenate([weights * (1 - self.upper), weights * self.upper])
        return np.bincount(places, weights, math.prod(shape)).reshape(shape)

    def experiments(self) -> Iterator[Regime]:
        return (regime for regime in self.regimes if regime)

    def padded(self, limit: int) -> "Sample":
        """With a cell of no weight for each combination that no row has, unless that makes more than `limit` cells."""
        shape = [len(self.regimes), *map(len, self.values.values())]
        if self.binned or math.prod(shape) > limit:
            return self
        places = np.ravel_multi_index([self.regime, *(self.cells[name] for name in self.values)], shape)
        regime, *cells = np.indices(shape).reshape(len(shape), -1)
        weights = np.bincount(places, self.weights, math.prod(shape))
        return Sample(self.values, dict(zip(self.values, cells, strict=True)), self.regimes, regime, weights)

    def reweighted(self, weights: Array, rng: np.random.Generator) -> "Sample":
        """With other weights for the cells, and a draw of each one's mean of the real variable."""
        drawn = replace(self, weights=weights)
        if self.binned is None:
            return drawn
        spread = np.sqrt(np.maximum(self.upper_square - self.upper**2, 0) / (self.weights + 1))
        return replace(drawn, upper=np.clip(rng.normal(self.upper, spread), 0, 1))
