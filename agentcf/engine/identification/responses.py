"""Probabilities as polynomials in the unknown distributions of response types (Balke and Pearl, 1994).

A slot is a variable at one setting of its parents, and a response type gives every slot a value. An atom is the event
that some slots of one district have some values; its probability is linear in that district's distribution.
"""

import threading
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from agentcf.engine.finding import Settings
from agentcf.engine.graph import valued_graph
from agentcf.engine.identification.counterfactual_graph import districts, quotient
from agentcf.engine.inference.finite import joint, tables_of
from agentcf.engine.inference.methods import undefined
from agentcf.engine.inference.outcome import Impossible, Unsuited
from agentcf.engine.inference.sparse import sweep
from agentcf.engine.inference.worlds import Case, draws_in
from agentcf.engine.ranges import trivial_range
from agentcf.engine.values import domain
from agentcf.errors import QueryError
from agentcf.language.arithmetic import constant
from agentcf.language.expression import TERMS, Expr
from agentcf.language.structure import Structure

MAX_MONOMIALS = 70_000
MEMORY = 2**27
Slot = tuple[str, tuple[float, ...]]
Atom = frozenset[tuple[Slot, float]]
Polynomial = dict[tuple[int, ...], float]
"""Each monomial is a sorted tuple of atoms' numbers."""
ONE: Polynomial = {(): 1.0}


def added(*scaled: tuple[float, Polynomial]) -> Polynomial:
    total: Polynomial = {}
    for scale, polynomial in scaled:
        for monomial, coefficient in polynomial.items():
            total[monomial] = total.get(monomial, 0.0) + scale * coefficient
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}


def product(left: Polynomial, right: Polynomial) -> Polynomial:
    if len(left) * len(right) > 10 * MAX_MONOMIALS:
        raise Unsuited("the polynomial program is too large")
    return added(*((a, {tuple(sorted(m + n)): b for n, b in right.items()}) for m, a in left.items()))


def substituted(polynomial: Polynomial, known: Mapping[int, float]) -> Polynomial:
    result: Polynomial = {}
    for monomial, coefficient in polynomial.items():
        rest = []
        for atom in monomial:
            if atom in known:
                coefficient *= known[atom]
            else:
                rest.append(atom)
        if coefficient:
            result[tuple(rest)] = result.get(tuple(rest), 0.0) + coefficient
    return {monomial: coefficient for monomial, coefficient in result.items() if coefficient}


def degree(polynomial: Polynomial) -> int:
    return max(map(len, polynomial), default=0)


def atoms_in(polynomials: Iterable[Polynomial]) -> set[int]:
    return {atom for polynomial in polynomials for monomial in polynomial for atom in monomial}


class Fraction(NamedTuple):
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
        self._fractions: dict[Expr, Fraction] = {}
        self._lock = threading.Lock()

    def number(self, atom: Atom) -> int:
        if atom not in self._numbers:
            with self._lock:  # Threads share a model, and so its expansion.
                if atom not in self._numbers:
                    self.atoms.append(atom)
                    self._numbers[atom] = len(self.atoms) - 1
        return self._numbers[atom]

    def fraction(self, expr: Expr) -> Fraction:
        if expr not in self._fractions:
            self._fractions[expr] = self._term(expr) if expr.op in TERMS else self._arithmetic(expr)
        return self._fractions[expr]

    def _term(self, term: Expr) -> Fraction:
        if term.op == "quantile":
            raise Unsuited("a quantile is not a polynomial")
        try:
            top, bottom, cancelled = quotient(self.structure, term)
        except Impossible:
            return Fraction({}, {}, ({},))
        below = self._mass(bottom)
        return Fraction(self._mass(top) if top else {}, below, (below, *map(self._mass, cancelled)))

    def _arithmetic(self, expr: Expr) -> Fraction:
        if (number := constant(expr)) is not None:
            return Fraction({(): number}, ONE)
        if expr.op not in ("+", "neg", "*", "/"):
            raise Unsuited(f"`{expr.op}` between undetermined terms is not a polynomial")
        top, bottom, conditions = self.fraction(expr.args[0])
        if expr.op == "neg":
            return Fraction(added((-1, top)), bottom, conditions)
        for arg in expr.args[1:]:
            other = self.fraction(arg)
            conditions += other.conditions
            if expr.op == "+" and other.bottom == bottom:
                top = added((1, top), (1, other.top))
            elif expr.op == "+":
                top = added((1, product(top, other.bottom)), (1, product(other.top, bottom)))
                bottom = product(bottom, other.bottom)
            elif expr.op == "*":
                top, bottom = product(top, other.top), product(bottom, other.bottom)
            else:
                same = other.bottom == bottom
                top, bottom = (top, other.top) if same else (product(top, other.bottom), product(bottom, other.top))
                if trivial_range(self.structure, arg)[0] < 0:
                    top, bottom = product(top, other.top), product(bottom, other.top)
                conditions += (bottom,)
        return Fraction(top, bottom, conditions)

    def _mass(self, case: Case) -> Polynomial:
        """The probability of the observations, times the target's mean if there is one."""
        nodes, groups = case.network.nodes, districts(case.network)
        if not nodes:
            return ONE
        for index in case.network.open:
            if (
                nodes[index].source != nodes[index].variable
                and nodes[index].variable in valued_graph(self.structure).siblings
            ):
                raise QueryError(
                    f"`{nodes[index].variable}` shares a hidden cause, so it has no noise of its own to redraw."
                )
            if case.observed.get(index) not in (None, *domain(self.structure.variables[nodes[index].variable])):
                tables_of(case.network)  # Declines if the variable takes any number.
                return {}
        keep = list({at: None for index in case.network.open for at in (*nodes[index].inputs, index)})
        try:
            if any(draws_in(node.expr) for node in nodes):
                rows, weights = joint(case, [*keep, *case.targets], MEMORY, normalise=False)
            else:
                rows, weights = sweep(case, [*keep, *case.targets], MEMORY, normalise=False)
        except Impossible:
            return {}
        if len(rows) > MAX_MONOMIALS:
            raise Unsuited("the response-type program is too large")
        if np.isnan(rows).any():
            raise undefined(case if case.targets else Case(case.network, (len(nodes) - 1,), case.observed), Settings())
        column = {at: place for place, at in enumerate(keep)}
        layout = [
            [(nodes[at].variable, [column[p] for p in nodes[at].inputs], column[at]) for at in group]
            for group in groups
        ]
        polynomial: Polynomial = {}
        for row, weight in zip(
            rows.tolist(), (weights * rows[:, -1] if case.targets else weights).tolist(), strict=True
        ):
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
                    key = tuple(sorted(monomial))
                    polynomial[key] = polynomial.get(key, 0.0) + weight
        return polynomial


def expansion_of(structure: Structure) -> Expansion:
    expansion: Expansion = structure.cache.setdefault("expansion", Expansion(structure))
    return expansion
