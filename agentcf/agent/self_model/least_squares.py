"""Least squares on indicators, with errors that allow for one case appearing many times."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Weights = Mapping[Hashable, float]
"""A linear combination of the terms."""


@dataclass(frozen=True)
class Regression:
    terms: dict[Hashable, int]
    coefficients: NDArray[np.float64]
    covariance: NDArray[np.float64]
    span: NDArray[np.float64]
    """Projects onto the combinations that the rows determine."""
    spread: float
    """The standard deviation of the residuals."""

    def determines(self, weights: Weights) -> bool:
        """False for a value that was never tried, and for one that was only ever tried together with another."""
        if any(weight and key not in self.terms for key, weight in weights.items()):
            return False
        return bool(np.allclose(self.span @ (vector := self._vector(weights)), vector, atol=1e-6))

    def estimate(self, weights: Weights) -> float:
        return float(self._vector(weights) @ self.coefficients)

    def variance(self, weights: Weights) -> float:
        return max(float((vector := self._vector(weights)) @ self.covariance @ vector), 0.0)

    def log_odds(self, contrasts: Sequence[Weights], cases: int) -> float:
        """That some of the contrasts are not zero, from even odds: Schwarz's approximation to the Bayes factor."""
        matrix = np.array([self._vector(each) for each in contrasts])
        gaps = matrix @ self.coefficients
        wald = float(gaps @ np.linalg.pinv(matrix @ self.covariance @ matrix.T, hermitian=True) @ gaps)
        return (wald - len(contrasts) * math.log(cases + 1)) / 2

    def _vector(self, weights: Weights) -> NDArray[np.float64]:
        vector = np.zeros(len(self.terms))
        for key in weights.keys() & self.terms.keys():
            vector[self.terms[key]] = weights[key]
        return vector


def regress(rows: Sequence[Weights], outcomes: Sequence[float], cases: Sequence[Hashable], scale: float) -> Regression:
    """`scale` is the size of a typical outcome. One such is imagined each way, so that few cases never look certain."""
    terms = {key: at for at, key in enumerate(dict.fromkeys(key for row in rows for key in row))}
    design, observed = np.zeros((len(rows), len(terms))), np.asarray(outcomes, dtype=float)
    for at, row in enumerate(rows):
        design[at, [terms[key] for key in row]] = list(row.values())
    gram = design.T @ design
    bread = np.linalg.pinv(gram, rcond=1e-10, hermitian=True)
    coefficients = bread @ design.T @ observed
    residuals = observed - design @ coefficients
    groups = {case: at for at, case in enumerate(dict.fromkeys(cases))}
    scores = np.zeros((len(groups), len(terms)))
    np.add.at(scores, np.array([groups[case] for case in cases], dtype=int), design * residuals[:, None])
    sandwich = bread @ scores.T @ scores @ bread * len(groups) / max(len(groups) - 1, 1)
    freedom = max(len(rows) - round(float(np.trace(bread @ gram))), 1)
    spread = math.sqrt(float(residuals @ residuals) / freedom)
    return Regression(terms, coefficients, sandwich + 4 * scale**2 * bread @ bread, bread @ gram, spread)
