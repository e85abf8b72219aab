"""Finds a model near the facts, by local search over response types."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from agentcf.engine.clock import Deadline
from agentcf.engine.identification.ball_arithmetic import ZERO
from agentcf.engine.identification.facts import NumericFact
from agentcf.engine.identification.independences import nested_equalities
from agentcf.engine.identification.knowledge import Knowledge
from agentcf.engine.identification.linear_program import solve_linear
from agentcf.engine.identification.program import Program, stated
from agentcf.engine.identification.response_types import ONE, Ratio, atoms_in, degree, expansion_of, floats, substituted
from agentcf.engine.identification.type_space import Space
from agentcf.language.arithmetic import Array
from agentcf.language.expression import Expr

EXACT = 5e-9
STEPS = 60
PENALTY = 1e4
"""The cost of moving a fact past its slack, beside 1 for a move of the whole slack."""


class Fit(NamedTuple):
    values: Array
    """Of the facts' quantities and then of the other terms, in the model found."""
    excess: Array
    """How far each fact is past its slack."""
    pull: Array
    """How hard each fact resists the others."""


class Fitter:
    """Sequential linear programming, in a trust region, on the distance of each fact from its number."""

    def __init__(
        self, knowledge: Knowledge, facts: Sequence[NumericFact], deadline: Deadline, terms: Sequence[Expr] = ()
    ) -> None:
        self.deadline = deadline
        program = Program(expansion_of(knowledge.structure))
        ratios = [program.expansion.ratio(each) for each in (*(fact.quantity for fact in facts), *terms)]
        implied = nested_equalities(program.expansion, sorted(atoms_in(ratio.top for ratio in ratios)))
        ratios[len(facts) : len(facts)] = [Ratio(equality, ONE) for equality in implied]
        self.stated = len(facts)
        self.facts = facts = [*facts, *[NumericFact(Expr(""), "=", ZERO, "the graph's independences")] * len(implied)]
        polynomials = [each for ratio in ratios for each in (ratio.top, ratio.bottom)]
        stated(program, polynomials)
        polynomials = [substituted(each, program.known) for each in polynomials]
        self.polynomials = [floats(each) for each in polynomials]
        program.zero = program.pins()
        self.space: Space = program.space(polynomials)
        self.pins = self.space.linear([floats(each) for each in program.zero])
        self.numbers = np.array([fact.number for fact in facts])
        self.slack = np.array([fact.slack for fact in facts])
        self.above = np.array([fact.relation != ">=" for fact in facts], dtype=bool)
        self.below = np.array([fact.relation != "<=" for fact in facts], dtype=bool)
        self.linear = all(degree(each) <= 1 - at % 2 for at, each in enumerate(polynomials[: 2 * len(facts)]))

    def _at(self, point: Array) -> tuple[Array, Array]:
        values, gradients = self.space.tangents(self.polynomials, point)
        bottoms = np.maximum(values[1::2], 1e-100)
        ratios = np.where(values[1::2] > 1e-100, values[::2] / bottoms, np.nan)
        slopes = (gradients[::2] - np.nan_to_num(ratios)[:, None] * gradients[1::2]) / bottoms[:, None]
        return ratios, slopes[: len(self.facts)]

    def _moves(self, values: Array) -> Array:
        gaps = np.nan_to_num(values[: len(self.facts)] - self.numbers, nan=1e3)
        moves: Array = np.maximum(gaps * self.above, -gaps * self.below)
        return moves

    def _cost(self, values: Array) -> float:
        moves = self._moves(values)
        shares = np.minimum(moves, self.slack) / np.where(self.slack > 0, self.slack, 1.0)
        return float(
            shares.sum()
            + len(shares) * shares.max(initial=0.0)
            + self._penalty * np.maximum(moves - self.slack, 0).sum()
        )

    @property
    def _penalty(self) -> float:
        return float(PENALTY / np.clip(self.slack[self.slack > 0].min(initial=1.0), 1e-3, 1.0))

    def _step(self, point: Array, values: Array, slopes: Array, radius: float) -> tuple[Array, Array]:
        """The unknowns: each type's rise and fall, each fact's share of its slack and excess, the top share."""
        space, count = self.space, len(self.facts)
        moving = sparse.csr_array(np.clip(slopes, -1e7, 1e7)) @ space.holds
        gaps = np.nan_to_num(values[:count] - self.numbers)
        give, one = sparse.diags_array(self.slack), sparse.eye_array(count)
        rows = sparse.block_array(
            [
                [moving, -moving, -give, -one, None],
                [-moving, moving, -give, -one, None],
                [None, None, one, None, -np.ones((count, 1))],
            ],
            format="csr",
        )
        wanted = np.concatenate([self.above, self.below, np.ones(count, dtype=bool)])
        fixed = sparse.vstack([space.totals, self.pins[:, :-1]])
        targets = np.concatenate([np.ones(len(space.blocks)), -self.pins[:, [-1]].toarray().ravel()])
        # A type keeps a trace of its chance, so that no condition becomes impossible on the way.
        limits = [np.full(space.size, radius), np.minimum(point * (1 if self.linear else 1 - 1e-3), radius)]
        limits += [np.ones(count), np.full(count, np.inf), np.ones(1)]
        result = solve_linear(
            np.concatenate([np.full(2 * space.size, 1e-4), np.ones(count), np.full(count, self._penalty), [count]]),
            self.deadline,
            A_ub=rows[wanted],
            b_ub=np.concatenate([-gaps, gaps, np.zeros(count)])[wanted],
            A_eq=sparse.hstack([fixed, -fixed, sparse.csr_array((fixed.shape[0], 2 * count + 1))]),
            b_eq=targets - fixed @ point,
            bounds=np.column_stack([np.zeros(2 * space.size + 2 * count + 1), np.concatenate(limits)]),
        )
        if result.status:
            return point, np.ones(count)
        duals = np.zeros(3 * count)
        duals[wanted] = result.ineqlin.marginals
        moved = np.maximum(point + result.x[: space.size] - result.x[space.size : 2 * space.size], 0)
        return moved / (space.totals.T @ (space.totals @ moved)), np.abs(duals[:count] - duals[count : 2 * count])

    def fit(self, rng: np.random.Generator) -> Fit:
        point, radius, pull = self._start(rng), 1.0, np.zeros(len(self.facts))
        values, slopes = self._at(point)
        for _ in range(STEPS if self.space.size and self.facts else 0):
            trial, pull = self._step(point, values, slopes, radius)
            trial_values, trial_slopes = self._at(trial)
            gain, moved = self._cost(values) - self._cost(trial_values), np.abs(trial - point).max()
            if gain > 0:
                point, values, slopes, radius = trial, trial_values, trial_slopes, min(1.0, 2 * radius)
            else:
                radius = moved / 4
            settled = (self._moves(values) - self.slack).max() <= EXACT / 10 and abs(gain) < 1e-3 * self._cost(
                values
            ) + 1e-3
            if settled or moved < 1e-12 or self.linear:
                break
        return Fit(
            np.delete(values, slice(self.stated, len(self.facts))),
            np.maximum(self._moves(values) - self.slack, 0),
            pull,
        )

    def _start(self, rng: np.random.Generator) -> Array:
        """A random model that obeys the `~` lines, by iterative proportional fitting."""
        point = self.space.random_point(rng)
        members, targets = self.pins[:, :-1].toarray() > 0, -self.pins[:, [-1]].toarray().ravel()
        for _ in range(50 if len(targets) else 0):
            for row, target in zip(members, targets, strict=True):
                point[row] *= target / max(point[row].sum(), 1e-300)
        return point
