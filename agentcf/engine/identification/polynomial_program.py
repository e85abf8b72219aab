"""Polynomial programs, by SCIP's spatial branch and bound.

SCIP cannot see a rare event, so it gets a relaxation: conditions may have no chance, and tiny terms become slack. Its
bound is then valid. The bound is sharp only if a model that reaches it passes a check of our own.
"""

import math
import threading
from typing import Any

import numpy as np

from agentcf.engine.clock import Deadline, while_in_time
from agentcf.engine.errors import Inapplicable
from agentcf.engine.identification.linear_program import End, Ends, largest
from agentcf.engine.identification.program import Program
from agentcf.engine.identification.response_types import Polynomial, degree, floats
from agentcf.engine.interval_arithmetic import Span

GAP = 1e-7
FEASIBLE = 1e-7
TINY = 1e-6
"""A coefficient this small, beside the largest of its polynomial, is more safely slack."""
WITNESSED = 1e-5
"""How near a model must come to a bound, and to each fact, as a share of their sizes."""
MAX_SIZE = 200_000
_QUIET = {
    "propagating/obbt/dualfeastol": 1e-7,
    "constraints/nonlinear/tightenlpfeastol": False,
    "constraints/fixedvar/enabled": False,
}
"""Keep the LP's tolerances at 1e-7. SCIP retries a hard LP with a thousandth of them, and below 1e-10 its LP solver
prints a complaint that `hideOutput` does not stop."""
_ONE_SOLVE = threading.Lock()
"""SCIP runs without the interpreter's lock, so that a server's other threads go on. Its sub-solvers may not overlap."""


class _Scip:
    def __init__(self, program: Program, more: list[Polynomial], rarest: float = 0.0) -> None:
        import pyscipopt

        self.program, self.space = program, (space := program.space(more))
        if space.holds.nnz + sum(map(len, program.constraints + more)) > MAX_SIZE:
            raise Inapplicable("the polynomial program is too large")
        self.sum, self.product = pyscipopt.quicksum, pyscipopt.quickprod
        self.model = model = pyscipopt.Model()
        model.hideOutput()
        model.setParams({"numerics/feastol": FEASIBLE, "limits/absgap": 10 * GAP, "misc/catchctrlc": False})
        model.setParams(_QUIET)
        self.types = types = [model.addVar(lb=0, ub=1) for _ in range(space.size)]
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
        for each in program.positive if rarest else ():
            model.addCons(self.of(each) >= rarest)

    def of(self, polynomial: Polynomial) -> Any:
        """With its largest coefficient at 1."""
        size = largest(polynomial)
        kept = {monomial: float(c) / size for monomial, c in polynomial.items() if c.size >= TINY * size}
        slack = sum(c.radius if monomial in kept else c.size for monomial, c in polynomial.items()) / size
        found = self.sum(
            c * self.product(self.atoms[atom] for atom in monomial) for monomial, c in while_in_time(kept.items())
        )
        if slack > 1e-11 or any(monomial not in kept and not c.may_be_zero for monomial, c in polynomial.items()):
            return found + self.model.addVar(lb=-slack - 10 * FEASIBLE, ub=slack + 10 * FEASIBLE)
        return found

    def run(self, deadline: Deadline) -> str:
        if not _ONE_SOLVE.acquire(timeout=min(deadline.left, 1e6)):
            return "waiting"
        try:
            self.model.setParam("limits/time", min(max(deadline.left, 0.001), 1e9))
            self.model.optimizeNogil()
        finally:
            _ONE_SOLVE.release()
        return str(self.model.getStatus())

    def witness(self, top: Polynomial, bottom: Polynomial) -> float:
        """The ratio in the best model found, or NaN unless that model meets the facts whatever their scale."""
        if not self.model.getNSols():
            return math.nan
        solution, program = self.model.getBestSol(), self.program
        point = np.array([self.model.getSolVal(solution, each) for each in self.types])
        point = np.where(point > FEASIBLE / 5, point, 0.0)
        checked = [floats(each) for each in (top, bottom, *program.zero, *program.at_most_zero, *program.positive)]
        values = self.space.tangents(checked, point)[0]
        sizes = self.space.tangents([{m: abs(c) for m, c in each.items()} for each in checked], point)[0]
        starts = np.cumsum([2, len(program.zero), len(program.at_most_zero)])
        (above, below), zero, at_most, positive = np.split(values, starts)
        met = np.concatenate([np.abs(zero), at_most]) <= WITNESSED * sizes[2 : starts[-1]]
        return float(above / below) if met.all() and (positive > 0).all() and below > 0 else math.nan


def is_feasible(program: Program, deadline: Deadline) -> bool:
    """False only if that is proved."""
    return _Scip(program, []).run(deadline) != "infeasible"


def polynomial_range(
    program: Program, top: Polynomial, bottom: Polynomial, outer: Span, deadline: Deadline, check: bool
) -> Ends:
    """Valid whenever it stops. An end's error is infinite unless a model reaches it; `check` looks harder for one."""
    unit = largest(top) / largest(bottom)

    def solved(sign: int, limits: Span, rarest: float, deadline: Deadline) -> tuple[_Scip, str]:
        solver = _Scip(program, [top, bottom], rarest)
        low, high = (
            end / unit + pad if abs(end / unit) < 1e9 else None for end, pad in zip(limits, (-GAP, GAP), strict=True)
        )
        value = solver.model.addVar(lb=low, ub=high)
        if degree(bottom):
            # Scaled up so that the solver's absolute tolerance stays small beside a rare condition.
            below = solver.model.addVar(lb=100 * rarest)
            solver.model.addCons(100 * solver.of(bottom) == below)
            solver.model.addCons(100 * solver.of(top) == value * below)
        else:
            solver.model.addCons(solver.of(top) == value)
        solver.model.setObjective(sign * value)
        return solver, solver.run(deadline)

    ends = []
    for sign, limit in zip((1, -1), outer, strict=True):
        until = deadline if sign < 0 else Deadline(deadline.left / 2)
        if not until.left:
            ends.append(End(limit, math.inf))
            continue
        solver, status = solved(sign, outer, 0.0, until)
        bound = solver.model.getDualbound() if status != "waiting" else math.inf
        padded = (bound - 2 * GAP * max(abs(bound), 1)) * unit if abs(bound) < 1e19 else -math.inf
        if program.rarest >= 1e-3 and abs(round(bound * unit, 4) - bound * unit) <= bound * unit - padded < math.inf:
            padded = round(bound * unit, 4)  # With no rare rate to explain it, such a gap is the solver's own.
        end = sign * max(padded, sign * limit)
        near = WITNESSED * max(abs(end), unit if program.rarest >= 100 * TINY else 0.0)
        reached = solver.witness(top, bottom) if status != "waiting" else math.nan
        if check and not abs(reached - end) <= near and status in ("optimal", "gaplimit") and program.positive:
            solver, status = solved(sign, outer, TINY, until)
            reached = solver.witness(top, bottom) if status != "waiting" else math.nan
        ends.append(End(end, abs(reached - end) if abs(reached - end) <= near < math.inf else math.inf))
    return ends[0], ends[1]
