"""Evaluates an estimand on what is known, or says which numbers it lacks."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from agentcf.engine.errors import Impossible, Inapplicable
from agentcf.engine.identification.c_factors import Conditional, Formula, Summed
from agentcf.engine.identification.id_star import Identified, Piece
from agentcf.engine.identification.knowledge import MAX_CELLS, Knowledge
from agentcf.engine.inference.elimination import Plan
from agentcf.engine.inference.factor import Factor
from agentcf.engine.inference.finite import observed_indices, tables_of
from agentcf.engine.twin_network import TwinQuery
from agentcf.language.arithmetic import Array

UNDERFLOW = 1e-290
"""A product of rates below this may have been lost, and must not pass for 0."""
Cell = tuple[Conditional, tuple[int, ...]]
"""One row of a conditional: the places of the values of its conditions."""


class Table(NamedTuple):
    names: tuple[str, ...]
    cells: Array

    def along(self, names: tuple[str, ...]) -> Array:
        order = sorted(range(len(self.names)), key=lambda at: names.index(self.names[at]))
        shape = [self.cells.shape[self.names.index(each)] if each in self.names else 1 for each in names]
        return self.cells.transpose(order).reshape(shape)


class Evaluator:
    """NaN is a number that is not known. Zero times it is still zero."""

    def __init__(self, knowledge: Knowledge, guess: dict[Conditional, Array] | None = None) -> None:
        self.knowledge, self.guess = knowledge, guess or {}
        self.done: dict[Conditional | Summed, Table] = {}

    def _factor(self, factor: Conditional | Summed) -> Table:
        if factor not in self.done:
            if isinstance(factor, Conditional):
                cells = self.guess.get(factor, self.knowledge.conditional(factor.variable, factor.given))
                self.done[factor] = Table((*factor.given, factor.variable), cells)
            else:
                names, cells = self.formula(factor.body)
                rest = tuple(each for each in names if each != factor.variable)
                self.done[factor] = Table(rest, cells.sum(axis=names.index(factor.variable)))
        return self.done[factor]

    def formula(self, formula: Formula) -> Table:
        names = tuple(sorted(formula.free))
        if math.prod(len(self.knowledge.codes(each)) for each in names) > MAX_CELLS or len(names) > 40:
            raise Inapplicable(f"the estimand needs a table of more than {MAX_CELLS:,} cells")
        product = np.ones([1] * len(names))
        for factor in formula.top:
            cells = self._factor(factor).along(names)
            product = np.where((product == 0) | (cells == 0), 0.0, product * cells)
        for factor in formula.bottom:
            cells = self._factor(factor).along(names)
            product = product / np.where(cells == 0, np.nan, cells)
        return Table(names, product)

    def c_factor(self, formula: Formula, reads: tuple[str, ...]) -> Table:
        """The c-factor on the variables that it depends on. Each value of any other variable estimates the same."""
        names, cells = self.formula(formula)
        spare = tuple(at for at, each in enumerate(names) if each not in reads)
        with np.errstate(invalid="ignore"):
            cells = np.nansum(cells, axis=spare) / (~np.isnan(cells)).sum(axis=spare)
        return Table(tuple(each for each in names if each in reads), np.asarray(cells))

    def _mass(self, twin: TwinQuery, pieces: list[Piece]) -> float:
        tables = tables_of(twin.network)
        try:
            observed = observed_indices(tables, twin)
        except Impossible:
            return 0.0
        keep = [axis for at in twin.targets if (axis := tables.axis_of[at]) not in observed]
        factors = []
        for formula, reads in pieces:
            names, cells = self.c_factor(formula, tuple(reads))
            axes = [tables.axis_of[reads[each]] for each in names]
            for at, (each, axis) in enumerate(zip(names, axes, strict=True)):
                codes = self.knowledge.codes(each)
                places = [codes.index(value) if value in codes else len(codes) for value in tables.domains[axis]]
                beyond = np.full_like(cells.take([0], axis=at), np.nan)
                cells = np.concatenate([cells, beyond], axis=at).take(places, axis=at)
            distinct = list(dict.fromkeys(axes))
            cells = np.einsum(cells, [distinct.index(axis) for axis in axes], list(range(len(distinct))))
            factors.append(Factor(tuple(distinct), cells))
        known = tables.factors({*observed, *keep, *(axis for factor in factors for axis in factor.axes)})
        masses = []
        for stand_in in (0.0, 1.0) if any(np.isnan(factor.table).any() for factor in factors) else (0.0,):
            filled = [Factor(axes, np.nan_to_num(cells, nan=stand_in)) for axes, cells in factors]
            plan = Plan(known + filled, tables.sizes, observed, keep)
            if plan.cells > 16 * MAX_CELLS:
                raise Inapplicable("the estimand is too wide to evaluate")
            weights = plan.run(observed, normalise=False).reshape(-1)
            if weights.sum() < UNDERFLOW:
                support = [Factor(axes, (cells > 0).astype(float)) for axes, cells in known + filled]
                if Plan(support, tables.sizes, observed, keep).run(observed, normalise=False).any():
                    return math.nan
            for at in twin.targets:
                axis = tables.axis_of[at]
                values = np.array(tables.domains[axis] if keep else [tables.domains[axis][observed[axis]]])
                weights = np.where(weights > 0, weights * values, 0.0)
            masses.append(weights)
        return float(masses[0].sum()) if np.array_equal(masses[0], masses[-1]) else math.nan

    def value(self, found: Identified) -> float:
        """NaN if a number is missing, or the condition has no cases."""
        bottom = self._mass(found.quotient.bottom, found.bottom)
        top = self._mass(found.quotient.top, found.top) if found.quotient.top else 0.0
        return top / bottom if bottom > 0 else math.nan


def conditionals(found: Identified) -> list[Conditional]:
    seen: dict[Conditional | Summed, None] = {}
    stack = [piece.formula for piece in (*found.top, *found.bottom)][::-1]
    while stack:
        formula = stack.pop()
        for factor in (*formula.top, *formula.bottom):
            if factor not in seen and isinstance(factor, Summed):
                stack.append(factor.body)
            seen[factor] = None
    return [factor for factor in seen if isinstance(factor, Conditional)]


def lacking(found: Identified, knowledge: Knowledge, limit: int = 64) -> Iterator[Cell]:
    """The unknown rows on which the estimand's value depends."""
    known = {each: knowledge.conditional(each.variable, each.given) for each in conditionals(found)}
    guess = {each: np.nan_to_num(table, nan=1 / table.shape[-1]) for each, table in known.items()}
    rows = [
        (each, tuple(row))
        for each, table in known.items()
        for row in np.argwhere(np.isnan(table).any(axis=-1)).tolist()
    ]
    for each, row in rows[: 4 * limit]:
        without = guess[each].copy()
        without[row] = known[each][row]
        if math.isnan(Evaluator(knowledge, guess | {each: without}).value(found)):
            yield each, row
