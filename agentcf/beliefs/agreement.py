"""How well reported weights agree with measured ones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from agentcf.language.record import Part
from agentcf.stats import Ends, wilson_interval

Pair = tuple[Sequence[float], Sequence[float]]
"""One decision's reported weights, and its measured weights in the same order."""
RESAMPLES = 2000


class Agreement(Part):
    """Intervals are 95%, over decisions. A chance level is the figure if each report were dealt out at random."""

    decisions: int
    undriven: int
    """Those of them in which no belief had measured influence. They have no main driver."""
    correlation: float | None = None
    """Pearson's, over all weights. None if either side never varies."""
    correlation_interval: Ends | None = None
    mean_error: float | None = None
    mean_error_interval: Ends | None = None
    chance_mean_error: float | None = None
    main_driver: float | None = None
    """The chance that the report's heaviest belief is a measured heaviest one, with ties drawn by lot."""
    main_driver_interval: Ends | None = None
    chance_main_driver: float | None = None


def agreement(pairs: Sequence[Pair]) -> Agreement:
    arrays = [(np.asarray(reported), np.asarray(measured)) for reported, measured in pairs if len(measured)]
    if not arrays:
        return Agreement(decisions=0, undriven=0)
    sums = np.array([[len(x), x.sum(), y.sum(), x @ x, y @ y, x @ y, abs(x - y).sum()] for x, y in arrays])
    rng = np.random.default_rng(0)
    resampled = np.array([sums[rng.integers(len(sums), size=len(sums))].sum(axis=0) for _ in range(RESAMPLES)])
    correlation, mean_error = _statistics(sums.sum(axis=0))
    correlations, mean_errors = _statistics(resampled.T)
    driven = [(_heaviest(x), _heaviest(y)) for x, y in arrays if y.any()]
    hits = sum(float(measured[reported].mean()) for reported, measured in driven)
    varies, several = bool(np.isfinite(correlation)), len(arrays) > 1
    return Agreement(
        decisions=len(arrays),
        undriven=len(arrays) - len(driven),
        correlation=float(correlation) if varies else None,
        correlation_interval=_middle(correlations) if varies and several else None,
        mean_error=float(mean_error),
        mean_error_interval=_middle(mean_errors) if several else None,
        chance_mean_error=sum(abs(x[:, None] - y).sum() / len(x) for x, y in arrays) / sums[:, 0].sum(),
        main_driver=hits / len(driven) if driven else None,
        main_driver_interval=wilson_interval(hits, len(driven)) if driven else None,
        chance_main_driver=float(np.mean([measured.mean() for _, measured in driven])) if driven else None,
    )


def _statistics(sums: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    n, x, y, xx, yy, xy, error = sums
    x_spread, y_spread = xx - x * x / n, yy - y * y / n
    scale = np.where(np.minimum(x_spread, y_spread) > 1e-9, x_spread * y_spread, np.nan) ** 0.5
    return np.clip((xy - x * y / n) / scale, -1, 1), error / n


def _heaviest(weights: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray(np.isclose(weights, weights.max()))


def _middle(resampled: NDArray[np.float64]) -> Ends:
    low, high = np.nanquantile(resampled, [0.025, 0.975])
    return float(low), float(high)
