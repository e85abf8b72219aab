"""True answers by brute force. Nothing here comes from the engine, so the engine can be graded against it."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Values = Mapping[str, bool]


@dataclass(frozen=True)
class Route:
    """One way for a variable to come about: its conditions hold, and a chance of its own comes off."""

    conditions: Values
    chance: float = 1.0


@dataclass(frozen=True)
class Mechanism:
    """The variable is true exactly when one of its routes works."""

    variable: str
    routes: tuple[Route, ...]

    @property
    def parents(self) -> list[str]:
        return list(dict.fromkeys(parent for route in self.routes for parent in route.conditions))


@dataclass(frozen=True)
class Question:
    """The probability of `target` under `do`, in the cases whose actual world shows `evidence`."""

    target: str
    evidence: Values = field(default_factory=dict)
    do: Values = field(default_factory=dict)
    value: bool = True
    held: str | None = None
    """A variable that keeps its actual value, whatever `do` would make of it."""

    @property
    def rung(self) -> Literal[1, 2, 3]:
        return 1 if not self.do else 3 if self.evidence else 2


@dataclass(frozen=True)
class Rate:
    """All that is known of something whose mechanism is not."""

    of: Question
    chance: float


@dataclass(frozen=True)
class Survey:
    """Rates of a cause `x` and an effect `y`, which may share a hidden cause."""

    rates: tuple[Rate, ...]
    confounded: bool


def _cases(mechanisms: Sequence[Mechanism]) -> Iterator[tuple[float, list[tuple[str, list[Values]]]]]:
    """Each way that the chances can fall: its probability, and each variable's routes that came off."""
    routes = [route for mechanism in mechanisms for route in mechanism.routes]
    for draws in itertools.product(*((True,) if route.chance == 1 else (True, False) for route in routes)):
        weight = math.prod(r.chance if drawn else 1 - r.chance for r, drawn in zip(routes, draws, strict=True))
        drawn = iter(draws)
        yield weight, [(m.variable, [route.conditions for route in m.routes if next(drawn)]) for m in mechanisms]


def _solve(case: Sequence[tuple[str, Sequence[Values]]], do: Values) -> dict[str, bool]:
    world: dict[str, bool] = {}
    for variable, routes in case:
        world[variable] = do.get(variable, any(conditions.items() <= world.items() for conditions in routes))
    return world


def probability(mechanisms: Sequence[Mechanism], question: Question) -> float | None:
    """Abduction, action and prediction over every case, causes listed first. None if the evidence is impossible."""
    possible = favourable = 0.0
    for weight, case in _cases(mechanisms):
        actual = _solve(case, {})
        if question.evidence.items() <= actual.items():
            held = {question.held: actual[question.held]} if question.held else {}
            possible += weight
            favourable += weight * (_solve(case, {**question.do, **held})[question.target] == question.value)
    return round(favourable / possible, 10) if possible else None


def bounds(survey: Survey, question: Question) -> tuple[float, float]:
    """The least and greatest answer over all populations that have the survey's rates.

    A population is a mixture of eight types: whether x occurs, and whether y would without x and with it. Every rate is
    linear in their weights, and so is the answer once the weights are scaled to make the evidence's total 1.
    """
    import numpy as np
    from scipy.optimize import linprog

    types = np.array(list(itertools.product((False, True), repeat=3)))
    x, y_without, y_with = types.T

    def shows(values: Values, do: Values) -> np.ndarray:
        cause = np.full(len(types), do["x"]) if do else x
        world = {"x": cause, "y": np.where(cause, y_with, y_without)}
        agrees = np.ones(len(types))
        for name, value in values.items():
            agrees *= world[name] == value
        return agrees

    def favourable(asked: Question) -> np.ndarray:
        return np.asarray(shows(asked.evidence, {}) * shows({asked.target: asked.value}, asked.do))

    zeros = [favourable(rate.of) - rate.chance * shows(rate.of.evidence, {}) for rate in survey.rates]
    if not survey.confounded:
        (treated,) = (rate.chance for rate in survey.rates if rate.of == Question("x"))
        for without, with_ in itertools.product((False, True), repeat=2):
            zeros.append(((y_without == without) & (y_with == with_)) * (x - treated))
    rows, totals = [shows(question.evidence, {}), *zeros], [1] + [0] * len(zeros)
    low, high = (abs(round(linprog(sign * favourable(question), A_eq=rows, b_eq=totals).fun, 10)) for sign in (1, -1))
    return low, high


def paths(parents: Mapping[str, Sequence[str]], cause: str, effect: str) -> list[tuple[str, ...]]:
    """The directed paths from the cause to the effect."""
    if cause == effect:
        return [(cause,)]
    return [(*path, effect) for parent in parents.get(effect, ()) for path in paths(parents, cause, parent)]
