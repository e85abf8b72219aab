"""Probabilities as polynomials in the unknown distributions of response types (Balke and Pearl, 1994).

A slot is a variable at one setting of its parents, and a response type gives every slot a value. An atom is the event
that some slots of one district have some values; its probability is linear in that district's distribution.
"""

import threading
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from agentcf.engine.cache import cached
from agentcf.engine.clock import while_in_time
from agentcf.engine.errors import Impossible, Inapplicable
from agentcf.engine.graph import valued_graph
from agentcf.engine.identification.ball_arithmetic import UNIT, ZERO, Ball, computed, exactly
from agentcf.engine.identification.counterfactual_graph import districts, quotient
from agentcf.engine.inference.finite import joint, tables_of
from agentcf.engine.inference.methods import undefined
from agentcf.engine.inference.sparse import sweep
from agentcf.engine.interval_arithmetic import trivial_range
from agentcf.engine.settings import Settings
from agentcf.engine.twin_network import TwinQuery
from agentcf.errors import QueryError
from agentcf.language.arithmetic import constant
from agentcf.language.expression import TERMS, Expr, draws_in
from agentcf.language.structure import Structure

MAX_MONOMIALS = 70_000
MEMORY = 2**27
MAX_CONDITION_NODES = 6
Slot = tuple[str, tuple[float, ...]]
Atom = frozenset[tuple[Slot, float]]
Polynomial = dict[tuple[int, ...], Ball]
"""Each monomial is a sorted tuple of atoms' numbers."""
Floats = dict[tuple[int, ...], float]
ONE: Polynomial = {(): UNIT}


def _collected(terms: Iterable[tuple[tuple[int, ...], Ball]]) -> Polynomial:
    """No monomial is above 1, so one whose coefficient may be rounding alone only adds to the constant's error."""
    total: Polynomial = {}
    for monomial, coefficient in while_in_time(terms):
        total[monomial] = total[monomial] + coefficient if monomial in total else coefficient
    dust = sum(total.pop(monomial).size for monomial in [m for m, c in total.items() if c.may_be_zero])
    if dust:
        total[()] = total.get((), ZERO).widened(dust)
    return total


def added(*scaled: tuple[Ball, Polynomial]) -> Polynomial:
    return _collected((monomial, scale * c) for scale, polynomial in scaled for monomial, c in polynomial.items())


def product(left: Polynomial, right: Polynomial) -> Polynomial:
    if len(left) * len(right) > MAX_MONOMIALS:
        raise Inapplicable("the polynomial program is too large")
    return _collected((tuple(sorted(m + n)), a * b) for m, a in left.items() for n, b in right.items())


def substituted(polynomial: Polynomial, known: Mapping[int, Ball]) -> Polynomial:
    if all(atom not in known for monomial in polynomial for atom in monomial):
        return polynomial
    terms = []
    for monomial, coefficient in while_in_time(polynomial.items()):
        rest = []
        for atom in monomial:
            if atom in known:
                coefficient *= known[atom]
            else:
                rest.append(atom)
        terms.append((tuple(rest), coefficient))
    return _collected(terms)


def floats(polynomial: Polynomial) -> Floats:
    return {monomial: float(coefficient) for monomial, coefficient in polynomial.items()}


def degree(polynomial: Polynomial) -> int:
    return max(map(len, polynomial), default=0)


def atoms_in(polynomials: Iterable[Polynomial]) -> set[int]:
    return {atom for polynomial in polynomials for monomial in polynomial for atom in monomial}


class Ratio(NamedTuple):
    """`top / bottom`, for models in which every one of `conditions` is positive. `bottom` is then positive too."""

    top: Polynomial
    bottom: Polynomial
    conditions: tuple[Polynomial, ...] = ()


class Expansion:
    """Expands quantities on one model. It holds no fact's number, so resampled facts reuse it."""

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self.atoms: list[Atom] = []
        self._numbers: dict[Atom, int] = {}
        self._ratios: dict[tuple[Expr, bool], Ratio] = {}
        self._lock = threading.Lock()

    def number(self, atom: Atom) -> int:
        if atom not in self._numbers:
            with self._lock:  # Threads share a model, and so its expansion.
                if atom not in self._numbers:
                    self.atoms.append(atom)
                    self._numbers[atom] = len(self.atoms) - 1
        return self._numbers[atom]

    def ratio(self, expr: Expr, asked: bool = False) -> Ratio:
        """Unless it is `asked`, a condition that cancels is left out if it is large. That can only widen a range."""
        if (expr, asked) not in self._ratios:
            self._ratios[expr, asked] = (self._term if expr.op in TERMS else self._arithmetic)(expr, asked)
        return self._ratios[expr, asked]

    def _term(self, term: Expr, asked: bool) -> Ratio:
        if term.op == "quantile":
            raise Inapplicable("a quantile is not a polynomial")
        try:
            top, bottom, cancelled = quotient(self.structure, term)
        except Impossible:
            return Ratio({}, {}, ({},))
        below = self._mass(bottom)
        cancelled = [twin for twin in cancelled if asked or len(twin.network.open) <= MAX_CONDITION_NODES]
        return Ratio(self._mass(top) if top else {}, below, (below, *map(self._mass, cancelled)))

    def _arithmetic(self, expr: Expr, asked: bool) -> Ratio:
        if constant(expr) is not None:
            try:
                return Ratio(added((exactly(expr), ONE)), ONE)
            except ArithmeticError:
                raise Inapplicable("a number in it is undefined") from None
        if expr.op not in ("+", "neg", "*", "/"):
            raise Inapplicable(f"`{expr.op}` between undetermined terms is not a polynomial")
        top, bottom, conditions = self.ratio(expr.args[0], asked)
        if expr.op == "neg":
            return Ratio(added((-UNIT, top)), bottom, conditions)
        for arg in expr.args[1:]:
            other = self.ratio(arg, asked)
            conditions += other.conditions
            if expr.op == "+" and other.bottom == bottom:
                top = added((UNIT, top), (UNIT, other.top))
            elif expr.op == "+":
                top = added((UNIT, product(top, other.bottom)), (UNIT, product(other.top, bottom)))
                bottom = product(bottom, other.bottom)
            elif expr.op == "*":
                top, bottom = product(top, other.top), product(bottom, other.bottom)
            else:
                same = other.bottom == bottom
                top, bottom = (top, other.top) if same else (product(top, other.bottom), product(bottom, other.top))
                if trivial_range(self.structure, arg)[0] < 0:
                    top, bottom = product(top, other.top), product(bottom, other.top)
                conditions += (bottom,)
        return Ratio(top, bottom, conditions)

    def _mass(self, twin: TwinQuery) -> Polynomial:
        """The probability of the observations, times the target's mean if there is one."""
        nodes, groups = twin.network.nodes, districts(twin.network)
        if not nodes:
            return ONE
        for index in twin.network.open:
            if (
                nodes[index].source != nodes[index].variable
                and nodes[index].variable in valued_graph(self.structure).siblings
            ):
                raise QueryError(
                    f"`{nodes[index].variable}` shares a hidden cause, so it has no noise of its own to redraw."
                )
            if twin.observed.get(index) not in (None, *twin.network.domain(index)):
                tables_of(twin.network)  # Declines if the variable takes any number.
                return {}
        keep = list({at: None for index in twin.network.open for at in (*nodes[index].inputs, index)})
        try:
            if any(draws_in(node.expr) for node in nodes):
                rows, weights = joint(twin, [*keep, *twin.targets], MEMORY, normalise=False)
            else:
                rows, weights = sweep(twin, [*keep, *twin.targets], MEMORY, normalise=False)
        except Impossible:
            return {}
        if len(rows) > MAX_MONOMIALS:
            raise Inapplicable("the response-type program is too large")
        if np.isnan(rows).any():
            raise undefined(
                twin if twin.targets else TwinQuery(twin.network, (len(nodes) - 1,), twin.observed), Settings()
            )
        column = {at: place for place, at in enumerate(keep)}
        layout = [
            [(nodes[at].variable, [column[p] for p in nodes[at].inputs], column[at]) for at in group]
            for group in groups
        ]
        terms = []
        masses = (weights * rows[:, -1] if twin.targets else weights).tolist()
        for row, weight in while_in_time(zip(rows.tolist(), masses, strict=True)):
            monomial = []
            for group in layout if weight else ():
                atom = frozenset(
                    [((variable, tuple([row[p] for p in parents])), row[own]) for variable, parents, own in group]
                )
                if len({slot for slot, _ in atom}) < len(atom):  # One slot with two values.
                    break
                monomial.append(self.number(atom))
            else:
                if weight:
                    terms.append((tuple(sorted(monomial)), computed(weight)))
        return _collected(terms)


def expansion_of(structure: Structure) -> Expansion:
    return cached(structure.cache, "expansion", lambda: Expansion(structure))
