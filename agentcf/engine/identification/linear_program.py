"""Linear programs over response types. HiGHS's answer stands if its duals prove it; else the exact simplex runs."""

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from agentcf.engine.clock import Deadline
from agentcf.engine.errors import Impossible, Inapplicable
from agentcf.engine.identification.ball_arithmetic import RESOLVED, ROUNDING, UNIT, ZERO, Ball
from agentcf.engine.identification.program import Program
from agentcf.engine.identification.response_types import ONE, Polynomial, added, atoms_in, degree, floats
from agentcf.engine.identification.simplex import Optimum, Simplex
from agentcf.engine.identification.type_space import Space
from agentcf.language.arithmetic import Array

SMALL = 400
"""Up to this many entries, the exact simplex is the quicker one."""
MAX_EXACT = 500_000
WELL_SCALED = 1e-5
"""A solver in floats may take for 0 what is smaller than this, beside the other numbers of a constraint."""


class End(NamedTuple):
    """A valid bound, and how far inside it the tightest one may lie."""

    value: float
    error: float = 0.0


Ends = tuple[End, End]


def ends_of(ball: Ball) -> Ends:
    return End(float(ball.low), 2 * ball.radius), End(float(ball.high), 2 * ball.radius)


def solve_linear(cost: Any, deadline: Deadline, **constraints: Any) -> Any:
    tolerances = {"primal_feasibility_tolerance": 2e-9, "dual_feasibility_tolerance": 1e-9}
    for method, presolve in (("highs", False), ("highs-ipm", True)):
        deadline.check("the linear program")
        options = tolerances | {"presolve": presolve, "time_limit": deadline.left}
        if (result := linprog(cost, **constraints, method=method, options=options)).status in (0, 2, 3):
            return result
    raise Inapplicable("the linear program ran out of time" if result.status == 1 else "the linear program failed")


def largest(polynomial: Polynomial) -> float:
    return max((each.size for each in polynomial.values()), default=0.0) or 1.0


def is_well_scaled(polynomial: Polynomial, constant: bool = True) -> bool:
    floor = WELL_SCALED * largest(polynomial)
    return all(c.size >= floor or c.may_be_zero for monomial, c in polynomial.items() if monomial or constant)


class _Cone:
    """The linear constraints of a program, over its types and one more unknown that stands for 1."""

    def __init__(self, program: Program, more: list[Polynomial], deadline: Deadline) -> None:
        self.zero, self.at_most = ([p for p in kind if degree(p) <= 1] for kind in (program.zero, program.at_most_zero))
        self.space = Space(program.expansion, atoms_in([*self.zero, *self.at_most, *more]))
        self.deadline = deadline
        self.entries = (len(self.zero) + len(self.at_most) + len(self.space.blocks)) * self.space.size

    def rows(self, polynomials: Sequence[Polynomial]) -> tuple[Any, Any]:
        """In floats, with each row's largest coefficient at 1; and a bound on each entry's error."""
        sized = [(each, largest(each)) for each in polynomials]
        mids = [{m: c / size for m, c in floats(each).items()} for each, size in sized]
        radii = [{m: (c.radius + 8 * ROUNDING * c.size) / size for m, c in each.items()} for each, size in sized]
        return self.space.linear(mids), self.space.linear(radii)

    def in_floats(self) -> tuple[Any, Any, Any, Any]:
        """The equations and the inequalities, each followed by its errors."""
        totals = sparse.hstack([self.space.totals, -np.ones((len(self.space.blocks), 1))])
        equal, errors = self.rows(self.zero)
        return (
            sparse.vstack([equal, totals], format="csr"),
            sparse.vstack([errors, ROUNDING * abs(totals)], format="csr"),
            *self.rows(self.at_most),
        )


class _Exact:
    """A cone with a last unknown, which is held at 1 and is at most each of `above`. An inexact equation is a band."""

    def __init__(self, cone: _Cone, above: Sequence[Polynomial], equal: bool = False) -> None:
        if cone.entries > MAX_EXACT:
            raise Inapplicable("the linear program is too large to solve exactly")
        space = self.space = cone.space
        starts, columns = space.holds.indptr.tolist(), space.holds.indices.tolist()
        self.columns: dict[tuple[int, ...], list[int]] = {(): [space.size], (-1,): [space.size + 1]}
        self.columns |= {(atom,): columns[starts[row] : starts[row + 1]] for atom, row in space.row.items()}
        gaps = [added((-UNIT, each), (UNIT, {(-1,): UNIT})) for each in above]
        zero, at_most = cone.zero + gaps * equal, cone.at_most + gaps * (not equal)
        inexact = [each for each in zero if any(c.radius for c in each.values())]
        self.at_most = [*at_most, *inexact, *(added((-UNIT, each)) for each in inexact)]
        # The constants alone have long denominators. Counting 1 in small units keeps those out of the other columns.
        self.unit = math.lcm(*(Fraction(each.get((), ZERO).low).denominator for each in zero + self.at_most))
        totals = [
            [int(span.start <= at < span.stop) for at in range(space.size)] + [-self.unit, 0] for span in space.spans
        ]
        rows = [self._row(each) for each in self.at_most]
        self.scales = [scale for _, scale in rows]
        exact = [self._row(each)[0] for each in zero if not any(c.radius for c in each.values())]
        self.simplex = Simplex(totals + exact, [row for row, _ in rows], space.size + 2, cone.deadline)

    def _row(self, polynomial: Polynomial) -> tuple[list[int], int]:
        """The polynomial at its lowest, in whole numbers, and what it was multiplied by."""
        lows = {monomial: Fraction(c.low) * (1 if monomial else self.unit) for monomial, c in polynomial.items()}
        scale = math.lcm(*(low.denominator for low in lows.values()))
        row = [0] * (self.space.size + 2)
        for monomial, low in lows.items():
            whole = low.numerator * (scale // low.denominator)
            for at in self.columns[monomial]:
                row[at] += whole
        return row, scale

    def _error(self, polynomial: Polynomial, found: Optimum) -> Fraction:
        parts = (
            Fraction(c.radius)
            * (1 if m else self.unit)
            * sum(found.point[at] for at in found.point.keys() & self.columns[m])
            for m, c in polynomial.items()
            if c.radius
        )
        return sum(parts, Fraction(0))

    def lowest(self, top: Polynomial) -> End:
        cost, scale = self._row(top)
        if (found := self.simplex.minimum(cost)) is None:
            return End(-math.inf)
        priced = zip(self.at_most, self.scales, found.prices, strict=True)
        error = sum(price * by * self._error(each, found) for each, by, price in priced if price) / Fraction(scale)
        return End(float(found.value / scale), 2 * float(error + self._error(top, found)))


def can_be_positive(program: Program, conditions: list[Polynomial], deadline: Deadline) -> bool:
    """Whether the linear constraints let the linear conditions all be above 0. False only if that is proved."""
    conditions = [ONE, *(each for each in conditions if degree(each) <= 1)]
    cone = _Cone(program, conditions, deadline)
    if cone.entries > SMALL:
        equal, equal_errors, below, _ = cone.in_floats()
        rows = sparse.vstack([below, -cone.rows(conditions)[0]])
        result = solve_linear(
            np.append(np.zeros(cone.space.size + 1), -1.0),
            deadline,
            A_eq=sparse.hstack([equal, np.zeros((equal.shape[0], 1))]),
            b_eq=np.zeros(equal.shape[0]),
            A_ub=sparse.hstack([rows, np.concatenate([np.zeros(below.shape[0]), np.ones(len(conditions))])[:, None]]),
            b_ub=np.zeros(rows.shape[0]),
            bounds=np.array([(0, np.inf)] * cone.space.size + [(1, 1), (0, 1)]),
        )
        if not result.status and -result.fun > 1e-7:
            return True
        if result.status and equal_errors.max() < 1e-10 and all(map(is_well_scaled, cone.zero + cone.at_most)):
            return False
    with suppress(Inapplicable):
        return _Exact(cone, conditions).simplex.is_feasible
    return True


def linear_range(program: Program, top: Polynomial, bottom: Polynomial, deadline: Deadline) -> Ends:
    """Charnes and Cooper: scale the unknowns so that `bottom` is 1. Constraints that are not linear are left out."""
    cone, valid = _Cone(program, [top, bottom], deadline), None
    if cone.entries > SMALL:
        with suppress(Inapplicable):
            valid, is_tight = _certified(cone, top, bottom, program.rarest)
            if is_tight:
                return valid
    try:
        exact = _Exact(cone, [bottom], equal=True)
        if not exact.simplex.is_feasible:
            raise Impossible
        low, high = exact.lowest(top), exact.lowest(added((-UNIT, top)))
    except Inapplicable:
        if valid is None:
            raise
        return End(valid[0].value, math.inf), End(valid[1].value, math.inf)
    return low, End(-high.value, high.error)


def _certified(cone: _Cone, top: Polynomial, bottom: Polynomial, rarest: float) -> tuple[Ends, bool]:
    """Bounds that hold whatever HiGHS's tolerances did (Neumaier and Shcherbina, 2004), and whether they are tight."""
    equal, equal_errors, below, below_errors = cone.in_floats()
    (above, under, one), (above_errors, under_errors, one_errors) = (
        each.toarray() for each in cone.rows([top, bottom, ONE])
    )
    rows, errors = sparse.vstack([equal, below]), sparse.vstack([equal_errors, below_errors])

    def lowest(cost: Array, cost_errors: Array, scale: Array, scale_errors: Array) -> tuple[float, float, float]:
        """The least `cost / scale`, how far `cost` may fall short of that times `scale`, and the point's worst miss."""
        result = solve_linear(
            cost,
            cone.deadline,
            A_eq=sparse.vstack([equal, scale[None]]),
            b_eq=np.append(np.zeros(equal.shape[0]), 1.0),
            A_ub=below,
            b_ub=np.zeros(below.shape[0]),
        )
        if result.status:
            raise Inapplicable("the linear program has no optimum in floats")
        value = float(result.eqlin.marginals[-1])
        duals = np.concatenate([result.eqlin.marginals[:-1], np.minimum(result.ineqlin.marginals, 0)])
        left = cost - value * scale - duals @ rows - cost_errors - abs(value) * scale_errors - np.abs(duals) @ errors
        short = -left[-1] - sum(left[span].min() for span in cone.space.spans)
        point = np.maximum(result.x, 0)
        miss = max(np.abs(equal @ point).max(initial=0), (below @ point).max(initial=0))
        return value, max(float(short), 0.0), float(miss)

    least = float(bottom.get((), ZERO).low) / largest(bottom)
    if degree(bottom):
        value, short, _ = lowest(under, under_errors, one, one_errors)
        least = value - short
    if least <= 0:
        raise Inapplicable("the condition may be too rare for floats")
    (low, low_short, low_miss), (high, high_short, high_miss) = (
        lowest(sign * above, above_errors, under, under_errors) for sign in (1, -1)
    )
    size, unit = max(abs(low), abs(high)), largest(top) / largest(bottom)
    gaps = low_short / least, high_short / least
    is_tight = all(is_well_scaled(each, constant=False) for each in cone.zero + cone.at_most)
    if rarest < WELL_SCALED:  # Then floats cannot tell a point from a narrow range.
        is_tight &= -high - low > RESOLVED * size
    else:
        size = max(size, rarest)
    is_tight &= max(*gaps, 10 * low_miss, 10 * high_miss) <= RESOLVED / 10 * size
    ends = End((low - gaps[0]) * unit, 2 * gaps[0] * unit), End((gaps[1] - high) * unit, 2 * gaps[1] * unit)
    return ends, is_tight
