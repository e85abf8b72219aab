"""The lowest and highest value of a fraction under a program: HiGHS if it is linear, and otherwise SCIP."""

import math
import threading
import time
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from agentcf.engine.finding import Finding
from agentcf.engine.identification.program import Contradictory, Program
from agentcf.engine.identification.responses import Polynomial, added, atoms_in, degree, substituted
from agentcf.engine.identification.space import Space
from agentcf.engine.inference.outcome import Impossible, Unsuited
from agentcf.engine.ranges import Span, hull

RAREST_CONDITION = 1e-6
"""The polynomial solver leaves out models in which a condition is rarer than this."""
GAP = 1e-6
MAX_CORNERS = 256
MAX_POLYNOMIAL_SIZE = 200_000
_QUIET = {
    "propagating/obbt/dualfeastol": 1e-7,
    "constraints/nonlinear/tightenlpfeastol": False,
    "constraints/fixedvar/enabled": False,
}
"""Keep the LP's tolerances at 1e-7. SCIP retries a hard LP with a thousandth of them, and below 1e-10 its LP solver
prints a complaint that `hideOutput` does not stop."""
_ONE_SOLVE = threading.Lock()
"""SCIP runs without the interpreter's lock, so that a server's other threads go on. Its sub-solvers may not overlap."""


def solve_linear(cost: Any, seconds: float = 60.0, **constraints: Any) -> Any:
    options = {
        "primal_feasibility_tolerance": 2e-9,
        "dual_feasibility_tolerance": 1e-9,
        "time_limit": max(seconds, 1e-3),
    }
    result = linprog(cost, **constraints, options=options | {"presolve": False})
    if result.status not in (0, 2, 3):
        raise Unsuited("the linear program ran out of time" if result.status == 1 else "the linear program failed")
    return result


def _cone(program: Program, space: Space) -> tuple[Any, Any]:
    """The linear constraints over the types and a last unknown that stands for 1."""
    totals = sparse.hstack([space.totals, -np.ones((len(space.blocks), 1))])
    zero, at_most_zero = ([each for each in kind if degree(each) <= 1] for kind in (program.zero, program.at_most_zero))
    return sparse.vstack([space.linear(zero), totals], format="csr"), space.linear(at_most_zero)


def margin(program: Program, conditions: list[Polynomial]) -> float:
    """How likely the linear conditions can all be at once, under the linear constraints."""
    conditions = [each for each in conditions if degree(each) <= 1]
    linear = [each for each in program.constraints if degree(each) <= 1]
    space = Space(program.expansion, atoms_in(linear + conditions))
    if not space.size:
        return min([1.0] + [each.get((), 0.0) for each in conditions])
    equal, below = _cone(program, space)
    rows = sparse.vstack([below, -space.linear(conditions)])
    least = np.concatenate([np.zeros(below.shape[0]), np.ones(len(conditions))])[:, None]
    result = solve_linear(
        np.append(np.zeros(space.size + 1), -1.0),
        A_eq=sparse.hstack([equal, np.zeros((equal.shape[0], 1))]),
        b_eq=np.zeros(equal.shape[0]),
        A_ub=sparse.hstack([rows, least]),
        b_ub=np.zeros(rows.shape[0]),
        bounds=np.array([(0, np.inf)] * space.size + [(1, 1), (0, 1)]),
    )
    if result.status:
        raise Contradictory
    return float(-result.fun)


def linear_range(program: Program, top: Polynomial, bottom: Polynomial, deadline: float) -> Span:
    """Charnes and Cooper: scale the unknowns so that `bottom` is 1. Constraints that are not linear are left out."""
    space = Space(program.expansion, atoms_in([top, bottom, *(c for c in program.constraints if degree(c) <= 1)]))
    equal, below = _cone(program, space)
    scale = max(map(abs, bottom.values()))
    objective = space.linear([top]).toarray().ravel() / scale
    constraints = {
        "A_eq": sparse.vstack([equal, space.linear([bottom]) / scale]),
        "b_eq": np.append(np.zeros(equal.shape[0]), 1.0),
        "A_ub": below,
        "b_ub": np.zeros(below.shape[0]),
    }
    ends = []
    for sign in (1.0, -1.0):
        result = solve_linear(sign * objective, deadline - time.monotonic(), **constraints)
        if result.status == 2:
            raise Impossible
        ends.append(sign * (-math.inf if result.status else result.fun))
    # The solver's own tolerance must not turn a point into a sliver of a range.
    return (ends[0], ends[0] if ends[1] - ends[0] < 5e-9 else ends[1])


def range_over_corners(program: Program, top: Polynomial, bottom: Polynomial, deadline: float) -> Span | None:
    """A block free of facts has its extremes at pure types. None unless fixing those leaves linear programs."""
    space, constrained = program.space([top, bottom]), atoms_in(program.constraints)
    monomials, corners, fixed = [*top, *bottom], [dict[int, float]()], set[int]()
    for block, span in sorted(
        zip(space.blocks, space.spans, strict=True), key=lambda pair: pair[1].stop - pair[1].start
    ):
        members = set(block)
        in_products = any(len(set(m) - fixed) > 1 and not members.isdisjoint(m) for m in monomials)
        if (
            in_products
            and constrained.isdisjoint(block)
            and all(sum(atom in members for atom in m) <= 1 for m in monomials)
        ):
            if len(corners) * (span.stop - span.start) > MAX_CORNERS:
                return None
            types = space.holds[[space.row[atom] for atom in block]][:, span].toarray().T.tolist()
            corners = [corner | dict(zip(block, each, strict=True)) for corner in corners for each in types]
            fixed |= members
    if not program.is_linear or any(sum(atom not in fixed for atom in monomial) > 1 for monomial in monomials):
        return None
    spans, seen = [], []
    for above, below in ((substituted(top, corner), substituted(bottom, corner)) for corner in corners):
        if above and not below:
            return None
        if below and (above, below) not in seen:
            seen.append((above, below))
            with suppress(Impossible):
                spans.append(linear_range(program, above, below, deadline))
    if not spans:
        raise Impossible
    return hull(*spans)


class _Scip:
    def __init__(self, program: Program, more: list[Polynomial]) -> None:
        import pyscipopt

        space = program.space(more)
        if space.holds.nnz + sum(map(len, program.constraints + more)) > MAX_POLYNOMIAL_SIZE:
            raise Unsuited("the polynomial program is too large")
        self.sum, self.product = pyscipopt.quicksum, pyscipopt.quickprod
        self.model = model = pyscipopt.Model()
        model.hideOutput()
        model.setParams({"numerics/feastol": 1e-7, "limits/absgap": GAP, "misc/catchctrlc": False})
        model.setParams(_QUIET)
        types = [model.addVar(lb=0, ub=1) for _ in range(space.size)]
        for span in space.spans:
            model.addCons(self.sum(types[span]) == 1)
        self.atoms = {atom: model.addVar(lb=0, ub=1) for atom in space.row}
        starts, columns = space.holds.indptr, space.holds.indices
        for atom, row in space.row.items():
            model.addCons(self.sum(types[at] for at in columns[starts[row] : starts[row + 1]]) == self.atoms[atom])
        for each in program.zero:
            model.addCons(self.of(each) == 0)
        for each in program.at_most_zero:
            model.addCons(self.of(each) <= 0)
        for each in program.positive:
            model.addCons(self.of(_unit(each)) >= RAREST_CONDITION)

    def of(self, polynomial: Polynomial) -> Any:
        return self.sum(c * self.product(self.atoms[atom] for atom in monomial) for monomial, c in polynomial.items())

    def run(self, seconds: float) -> str:
        self.model.setParam("limits/time", min(max(seconds, 0.01), 1e9))
        with _ONE_SOLVE:
            self.model.optimizeNogil()
        return str(self.model.getStatus())


def _unit(polynomial: Polynomial) -> Polynomial:
    return added((1 / max(map(abs, polynomial.values())), polynomial))


def is_feasible(program: Program, seconds: float) -> bool | None:
    """None if the time ran out."""
    solver = _Scip(program, [])
    status = solver.run(seconds)
    return True if solver.model.getNSols() else False if status == "infeasible" else None


def polynomial_range(program: Program, top: Polynomial, bottom: Polynomial, outer: Span, deadline: float) -> Finding:
    """Spatial branch and bound. Its dual bounds are valid whenever it stops."""
    scale = 1 / max(map(abs, bottom.values()))
    top, bottom = added((scale, top)), added((scale, bottom))
    ends, proved = [], True
    for lowest, share in ((True, 2), (False, 1)):
        solver = _Scip(program, [top, bottom])
        low, high = (end if math.isfinite(end) else None for end in outer)
        value = solver.model.addVar(lb=low, ub=high)
        if degree(bottom):
            # Scaled up so that the solver's absolute tolerance stays small beside a rare condition.
            below = solver.model.addVar(lb=100 * RAREST_CONDITION)
            solver.model.addCons(100 * solver.of(bottom) == below)
            solver.model.addCons(100 * solver.of(top) == value * below)
        else:
            solver.model.addCons(solver.of(top) == value)
        solver.model.setObjective(value, "minimize" if lowest else "maximize")
        status = solver.run((deadline - time.monotonic()) / share)
        if status == "infeasible":
            raise Impossible
        proved &= status in ("optimal", "gaplimit")
        end = solver.model.getDualbound()
        ends.append(end if abs(end) < 1e19 else math.copysign(math.inf, end))
    if proved and ends[1] - ends[0] <= 3 * GAP:
        ends = [round(sum(ends) / 2, 7)] * 2
    reason = None if proved else "the polynomial program reached its time limit"
    return Finding(ends[0], ends[1], "polynomial program on response types", proved, reason=reason).within(outer)
