"""The distributions: their supports, samples and densities. Parameters may be arrays."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from agentcf.engine.values import options_of
from agentcf.errors import ModelError
from agentcf.language.arithmetic import Array, constant
from agentcf.language.distributions import RULES, parameters, valid
from agentcf.language.expression import CHOICES, CONTINUOUS, Expr
from agentcf.language.printer import unparse
from agentcf.quoting import quote

MAX_SUPPORT = 20_000


def fixed_parameters(draw: Expr) -> list[float] | None:
    """The parameters, unless they depend on a variable."""
    values = [constant(parameter) for parameter in parameters(draw)]
    return None if None in values else [value for value in values if value is not None]


def invalid(draw: Expr, variable: str, line: int) -> ModelError:
    shown = quote(unparse(draw, asking=False))
    return ModelError(f"line {line}: in `{variable}`, {shown} needs {RULES[draw.op]}, whatever its parents' values.")


def support(draw: Expr, values: Sequence[Any]) -> Array | None:
    """The values that a discrete draw can take; None if it is continuous or they are too many."""
    if draw.op in CONTINUOUS:
        return None
    if draw.op == "bernoulli":
        return np.array([0.0, 1.0])
    if draw.op in CHOICES:
        return np.array(options_of(draw))
    top = float(np.max(np.where(valid(draw.op, values), values[0], 0)))
    # Past this point a Poisson probability is below 1e-300.
    count = top + 40 * math.sqrt(top) + 200 if draw.op == "poisson" else top
    return np.arange(int(count) + 1.0) if count < MAX_SUPPORT else None


def probability(draw: Expr, values: Sequence[Any], at: Any) -> Any:
    """The chance of `at`, for a discrete draw."""
    if draw.op == "bernoulli":
        return (at == 1) * values[0] + (at == 0) * complement(values[0])
    if draw.op in CHOICES:
        options = options_of(draw)
        return sum((at == option) * weight for option, weight in zip(options, values, strict=True)) / sum(values)
    from scipy import stats

    return stats.poisson.pmf(at, values[0]) if draw.op == "poisson" else stats.binom.pmf(at, *values)


def complement(chance: Any) -> Any:
    """1 - chance as on paper. In doubles, 1 - 0.999999999999 is off in its fifth digit."""
    rest = 1 - chance
    if isinstance(rest, float) and rest > 1e-4:
        return rest
    return np.where((rest < 1e-4) & (np.abs(rest - (short := np.round(rest, 15))) < 6e-17), short, rest)


def log_density(draw: Expr, values: Sequence[Any], at: Any) -> Any:
    """The log of the density at `at`, or of its chance if the draw is discrete."""
    first, last = values[0], values[-1]
    with np.errstate(all="ignore"):
        if draw.op in ("normal", "lognormal"):
            x = at if draw.op == "normal" else np.log(at)
            density = -0.5 * ((x - first) / last) ** 2 - np.log(last * math.sqrt(2 * math.pi))
            density = density if draw.op == "normal" else density - x
        elif draw.op == "uniform":
            density = np.where((first <= at) & (at <= last), -np.log(last - first), -np.inf)
        elif draw.op == "exponential":
            density = np.where(at >= 0, np.log(first) - first * at, -np.inf)
        else:
            density = np.log(probability(draw, values, at))
    return np.where(np.isnan(density), -np.inf, density)


def sample(draw: Expr, values: Sequence[Any], rng: np.random.Generator, size: int) -> Array:
    """Independent draws; NaN where the parameters are not valid."""
    fine = valid(draw.op, values)
    if not np.all(fine):
        values = [np.where(fine, value, 1.0) for value in values]
    first, last = values[0], values[-1]
    drawn: Any
    match draw.op:
        case "bernoulli":
            drawn = rng.random(size) < first
        case "categorical" | "gumbel_max":
            return np.where(fine, choose(draw, values, rng.standard_exponential((len(values), size))), np.nan)
        case "normal" | "lognormal":
            drawn = first + last * rng.standard_normal(size)
            drawn = drawn if draw.op == "normal" else np.exp(drawn)
        case "uniform":
            drawn = first + (last - first) * rng.random(size)
        case "exponential":
            drawn = rng.standard_exponential(size) / first
        case "poisson":
            drawn = rng.poisson(first, size)
        case _:
            drawn = rng.binomial(np.asarray(first).astype(np.int64), last, size)
    return np.where(fine, drawn, np.nan)


def at_normal_score(op: str, values: Sequence[Any], scores: Array) -> Array:
    """A continuous distribution's values at the quantiles where a standard normal has these scores."""
    first, last = values[0], values[-1]
    if op in ("normal", "lognormal"):
        return np.asarray(first + last * scores if op == "normal" else np.exp(first + last * scores))
    from scipy.special import log_ndtr, ndtr

    return np.asarray(first + (last - first) * ndtr(scores) if op == "uniform" else -log_ndtr(-scores) / first)


def count_range(draw: Expr, values: Sequence[Any], sds: float) -> tuple[Any, Any]:
    """The least and the greatest count worth trying: so many standard deviations out, and a few more for skew."""
    centre = values[0] * (values[1] if draw.op == "binomial" else 1)
    reach = sds * (np.sqrt(centre * (1 - values[1] if draw.op == "binomial" else 1)) + 1)
    top = np.ceil(centre + reach)
    return np.maximum(np.floor(centre - reach), 0), np.minimum(top, values[0]) if draw.op == "binomial" else top


def choose(draw: Expr, weights: Sequence[Any], clocks: Array) -> Array:
    """The Gumbel-max choice, as a race: -log of a standard exponential clock is a Gumbel."""
    with np.errstate(all="ignore"):
        winner = np.argmax([weight / clock for weight, clock in zip(weights, clocks, strict=True)], axis=0)
    options = np.array(options_of(draw))
    return np.where(valid("gumbel_max", weights), options[winner], np.nan)


def clocks_given(draw: Expr, weights: Sequence[Any], choice: float, rng: np.random.Generator, size: int) -> Array:
    """The clocks' posterior: the winner rang at the race's time, and by memorylessness the others ring later."""
    time = rng.standard_exponential(size) / sum(weights)
    options = options_of(draw)
    waits = [rng.standard_exponential(size) * (option != choice) for option in options]
    return np.array([time * weight + wait for weight, wait in zip(weights, waits, strict=True)])


def mean(draw: Expr, values: Sequence[float]) -> float:
    first, last = values[0], values[-1]
    if draw.op == "lognormal":
        return math.exp(min(first + min(last, 1e9) ** 2 / 2, 700))
    if draw.op == "exponential":
        return 1 / first
    return {"uniform": (first + last) / 2, "binomial": first * last}.get(draw.op, first)
