"""Exact conditioning for linear-Gaussian models, and for mixtures of them over a little discrete noise.

A value is a form: a vector of a constant, a coefficient for each real input, and one for each standard normal.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from agentcf.engine.errors import Impossible, Inapplicable
from agentcf.engine.inference import noise
from agentcf.engine.inference.marginal import Marginal, normal_cdf
from agentcf.engine.twin_network import DrawKey, Node, TwinQuery
from agentcf.engine.values import encoded, same
from agentcf.language.arithmetic import LARGE, SHRINKING, Array, LostDigits, apply, evaluate
from agentcf.language.distributions import parameters, valid
from agentcf.language.expression import CHOICES, DISTRIBUTIONS, MIRRORED, Expr, draws_in

METHOD = "Gaussian conditioning"
MAX_BRANCHES = 1024
MAX_NODE_VISITS = 100_000
MAX_COEFFICIENTS = 2**24


class Unpinned(Exception):
    """The target moves with a real input that the evidence does not pin."""


class Event(NamedTuple):
    """`low < form < high`, or its complement."""

    form: Array
    low: float
    high: float
    negated: bool = False


class Branch:
    """The network under one setting of its discrete noise, conditioned on the evidence node by node."""

    def __init__(self, twin: TwinQuery, places: dict[Any, int], discrete: dict[DrawKey, float], chance: float) -> None:
        self.twin, self.places, self.discrete = twin, places, discrete
        self.first_noise = 1 + sum(isinstance(key, int) for key in places)
        self.residuals = np.zeros((len(twin.observed), 1 + len(places)))
        """Forms known to be zero, with orthonormal noise parts."""
        self.densities = 0
        self.pins: list[tuple[int, Array]] = []
        self.log_chance = math.log(chance)
        self.values: list[Any] = []
        for index, node in enumerate(twin.network.nodes):
            if node.kind == "unknown":
                value = twin.observed[index] if index in twin.observed else self.unit(index)
            else:
                value = self._evaluate(node.expr, node)
            if index in twin.observed:
                self._observe(value, twin.observed[index])
                value = twin.observed[index]
            self.values.append(value)

    def unit(self, key: Any) -> Array:
        form = np.zeros(1 + len(self.places))
        form[self.places[key]] = 1.0
        return form

    def _form(self, value: Any) -> Array:
        if isinstance(value, np.ndarray):
            return value
        return np.concatenate([[self._number(value)], np.zeros(len(self.places))])

    def posterior(self, form: Array) -> Array:
        """The form given the evidence so far: its constant is the mean, and its noise part's length the sd."""
        known, cut = self.residuals[: self.densities], self.first_noise
        scale = np.abs(form[1:]).max(initial=0.0)
        for _ in range(2):  # A second projection removes the rounding that the first leaves.
            form = form - (known[:, cut:] @ form[cut:]) @ known
        for place, pin in self.pins:
            form = form - form[place] * pin
        form[1:][np.abs(form[1:]) <= 1e-12 * scale] = 0.0
        return form

    def _observe(self, value: Any, seen: float) -> None:
        form = self.posterior(self._form(value))
        if sd := float(np.linalg.norm(form[self.first_noise :])):
            form[0] -= seen
            self.residuals[self.densities] = form / sd
            self.densities += 1
            self.log_chance -= math.log(sd)
        elif form[1:].any():
            form[0] -= seen
            place = 1 + int(np.abs(form[1:]).argmax())
            self.pins.append((place, form / form[place]))
            self.residuals -= np.outer(self.residuals[:, place], self.pins[-1][1])
        elif not same(form[0], seen):
            raise Impossible

    @property
    def log_weight(self) -> float:
        return self.log_chance - 0.5 * float(self.residuals[:, 0] @ self.residuals[:, 0])

    @property
    def weight_rests_on_inputs(self) -> bool:
        return bool(self.pins) or bool(np.abs(self.residuals[:, 1 : self.first_noise]).max(initial=0.0) > 1e-12)

    def moments(self, value: Any) -> tuple[float, float]:
        form = self.posterior(self._form(value))
        if form[1 : self.first_noise].any():
            raise Unpinned
        return float(form[0]), float(np.linalg.norm(form[self.first_noise :]))

    def chances(self, event: Event) -> tuple[float, float]:
        """That the event holds, and that it fails. Each is taken from the tails, where a rare one keeps its digits."""
        mean, sd = self.moments(event.form)
        low, high = event.low - mean, event.high - mean
        low, high = (-high, -low) if low > 0 and sd else (low, high)
        inside = normal_cdf(high, sd) - normal_cdf(low, sd)
        outside = normal_cdf(low, sd) + normal_cdf(-high, sd) if sd else 1 - inside
        return (outside, inside) if event.negated else (inside, outside)

    def _settled(self, value: Any) -> Any:
        """A number if the evidence so far fixes the value."""
        if isinstance(value, np.ndarray) and not (form := self.posterior(value))[1:].any():
            return float(form[0])
        return value

    def _number(self, value: Any) -> float:
        if not isinstance(value := self._settled(value), float):
            raise Inapplicable("the model is not linear in its normal noise")
        return value

    def _evaluate(self, expr: Expr, node: Node) -> Any:
        op = expr.op
        if op in ("number", "text"):
            return encoded(expr)
        if op == "name":
            return self.values[node.input(expr.text)]
        if op == "if":
            return self._evaluate(expr.args[0 if self._number(self._evaluate(expr.args[1], node)) else 2], node)
        if op in DISTRIBUTIONS and op != "normal":
            return self._discrete(expr, node)
        args = [self._evaluate(arg, node) for arg in expr.args]
        if op == "normal":
            if not (sd := self._number(args[1])) > 0:
                raise noise.invalid(expr, node.variable, self.twin.network.structure.variables[node.variable].line)
            return self._form(args[0]) + sd * self.unit((node.source, expr.number))
        if op not in ("+", "neg"):
            args = [self._settled(arg) for arg in args]
        if all(isinstance(arg, float) for arg in args):
            with np.errstate(all="ignore"):
                value = float(apply(expr, [np.float64(arg) for arg in args]))
            if op in SHRINKING and sum(map(abs, args)) >= LARGE:
                try:
                    value = float(evaluate(expr, lambda part: self._number(self._evaluate(part, node))))
                except LostDigits:
                    raise Inapplicable("doubles lose the last digits of its numbers") from None
            if value != value:
                raise Inapplicable("a value is undefined")
            return value
        return self._combine(expr, args)

    def _discrete(self, draw: Expr, node: Node) -> float:
        value = self.discrete[node.source, draw.number]
        if noise.fixed_parameters(draw) is None:  # Its chance is known only now that its parents are.
            values = [self._number(self._evaluate(parameter, node)) for parameter in parameters(draw)]
            if not valid(draw.op, values):
                raise Inapplicable("a value is undefined")
            if not (chance := noise.probability(draw, values, value)):
                raise Impossible
            self.log_chance += math.log(chance)
        return value

    def _combine(self, expr: Expr, args: list[Any]) -> Any:
        events = [arg for arg in args if isinstance(arg, Event)]
        numbers = [arg for arg in args if isinstance(arg, float)]
        if expr.op == "+":
            return sum(map(self._form, args))
        if expr.op == "neg":
            return -self._form(args[0])
        if expr.op == "*" and numbers and not events:
            return args[0] * args[1]
        if expr.op == "/" and isinstance(args[1], float) and args[1] and not events:
            return args[0] / args[1]
        if expr.op == "not" and events:
            return events[0]._replace(negated=not events[0].negated)
        if expr.op == "compare" and not events:
            links = zip(expr.text.split(), args, args[1:], strict=False)
            return self._all([self._compare(sign, left, right) for sign, left, right in links])
        if expr.op == "and" and len(events) + len(numbers) == len(args):
            return self._all(args)
        raise Inapplicable("the model is not linear in its normal noise")

    def _compare(self, sign: str, left: Any, right: Any) -> Any:
        gap = self._settled(self._form(left) - self._form(right))
        if isinstance(gap, float):
            return float(apply(Expr("compare", (), sign), [np.float64(0 if abs(gap) < 1e-12 else gap), 0.0]))
        if isinstance(left, float):
            left, right, sign = right, left, sign.translate(MIRRORED)
        form, level = (left, right) if isinstance(right, float) else (gap, 0.0)
        return Event(form, -math.inf if "<" in sign else level, math.inf if ">" in sign else level, sign == "!=")

    def _all(self, parts: list[Any]) -> Any:
        events = [part for part in parts if isinstance(part, Event)]
        if not all(part for part in parts if not isinstance(part, Event)):
            return 0.0
        if len(events) < 2:
            return events[0] if events else 1.0
        if any(event.negated or not np.array_equal(event.form, events[0].form) for event in events):
            raise Inapplicable("the event joins several continuous quantities")
        low = max(event.low for event in events)
        return Event(events[0].form, low, max(low, min(event.high for event in events)))


def branches(twin: TwinQuery) -> list[Branch]:
    """The settings of the discrete noise under which the evidence is possible."""
    nodes = twin.network.nodes
    keys: dict[Any, None] = {
        at: None for at, node in enumerate(nodes) if node.kind == "unknown" and at not in twin.observed
    }
    options: dict[DrawKey, list[tuple[float, float]]] = {}
    for index, node in enumerate(nodes):
        for draw in draws_in(node.expr):
            if draw.op == "normal":
                keys[node.source, draw.number] = None
            elif (node.source, draw.number) not in options:
                seen = twin.observed.get(index) if draw is node.expr else None
                alone = draw is node.expr and len(twin.network.copies[node.source]) == 1
                options[node.source, draw.number] = list(_options(draw, seen, alone))
    count = math.prod(len(each) for each in options.values())
    if (
        count > MAX_BRANCHES
        or count * len(nodes) > MAX_NODE_VISITS
        or count * len(nodes) * len(keys) > MAX_COEFFICIENTS
    ):
        raise Inapplicable("the model is too large for exact Gaussian conditioning")
    places = {key: 1 + at for at, key in enumerate(keys)}
    found = []
    for setting in itertools.product(*options.values()):
        discrete = {key: value for key, (value, _) in zip(options, setting, strict=True)}
        try:
            found.append(Branch(twin, places, discrete, math.prod(chance for _, chance in setting) or 5e-324))
        except Impossible:
            continue
    if not found:
        raise Impossible
    return found


def _options(draw: Expr, seen: float | None, alone: bool) -> Iterator[tuple[float, float]]:
    fixed = noise.fixed_parameters(draw)
    listed = fixed is not None or (alone and draw.op in ("bernoulli", *CHOICES))
    if not listed or (support := noise.support(draw, fixed or ())) is None:
        raise Inapplicable("the model has continuous noise that is not normal")
    chances = noise.probability(draw, fixed, support) if fixed else np.ones(len(support))
    for value, chance in zip(support.tolist(), chances.tolist(), strict=True):
        if chance > 0 and seen in (None, value):
            yield value, chance


def mixtures(found: list[Branch]) -> list[list[tuple[Branch, float]]]:
    """The branches with their posterior weights; or each alone, if an input with no prior decides between them."""
    if any(branch.weight_rests_on_inputs for branch in found):
        return [[(branch, 1.0)] for branch in found]
    # A value that one branch gives with positive probability outweighs any density that another has there.
    fewest = min(branch.densities for branch in found)
    found = [branch for branch in found if branch.densities == fewest]
    logs = np.array([branch.log_weight for branch in found])
    weights = np.exp(logs - logs.max())
    return [list(zip(found, (weights / weights.sum()).tolist(), strict=True))]


def marginals(twin: TwinQuery) -> list[Marginal]:
    found = []
    for mixture in mixtures(branches(twin)):
        parts: list[tuple[float, float, float]] = []
        for branch, weight in mixture:
            value = branch.values[twin.targets[0]]
            if isinstance(value, Event):
                holds, fails = branch.chances(value)
                parts += [(1.0, 0.0, weight * holds), (0.0, 0.0, weight * fails)]
            else:
                parts.append((*branch.moments(value), weight))
        values, sds, weights = np.array(parts).T
        found.append(Marginal(values, weights, METHOD, sds))
    return found
