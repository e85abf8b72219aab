"""The sampling error of an answer that rests on counts or data: run the solver again, with the cells reweighted.

The weights are those of the Bayesian bootstrap, and one more case is imagined where it is least welcome. For one rate
that gives Clopper and Pearson's interval, and for two Fay, Proschan and Brittain's melded one.
"""

import math
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from agentcf.engine.clock import Deadline
from agentcf.engine.errors import Inapplicable
from agentcf.engine.graph import valued_graph
from agentcf.engine.identification.counts import Tally, pooled, reweighted, tallies_of
from agentcf.engine.identification.facts import NumericFact
from agentcf.engine.identification.knowledge import Knowledge
from agentcf.engine.identification.solver import DECLINED, FRECHET, Solver
from agentcf.engine.interval_arithmetic import Span, hull, span_of, trivial_range
from agentcf.engine.linearity import split_means
from agentcf.engine.solution import Solution
from agentcf.language.arithmetic import Array
from agentcf.language.expression import Expr, names_in, terms_in

TAIL = 0.025
MAX_CELLS, MAX_CELLS_WITH_PROGRAMS = 128, 32
"""With more, the search for each end would cost more than plain draws."""
DRAWS, DRAWS_WITH_PROGRAMS, MIN_DRAWS = 399, 79, 39
"""With one less than a multiple of 40, a draw lies exactly at each tail."""
ROUNDS = 6


def with_interval(solver: Solver, expr: Expr, found: Solution, facts: list[NumericFact]) -> Solution:
    """`facts` are the facts as stated, before any was moved."""
    cells = _Cells(solver, expr, facts, needs_programs=found.method != FRECHET)
    slow = solver.solved_a_program or found.interval
    try:
        if cells.is_binned or len(cells.counts) > (MAX_CELLS_WITH_PROGRAMS if slow and cells.sample else MAX_CELLS):
            interval = cells.drawn(DRAWS_WITH_PROGRAMS if slow else DRAWS)
        else:
            interval = cells.searched(found.interval or (found.low, found.high))
    except Inapplicable:
        warning = "The sampling error was not found in the time limit, so the interval is the whole range."
        return replace(found, interval=trivial_range(solver.structure, expr), warning=warning)
    if cells.sample is None and np.allclose(interval, (found.low, found.high), rtol=1e-12, atol=0):
        return found if all(map(math.isfinite, interval)) else replace(found, interval=interval)
    agreeing = "The rows that matter all agree, so they cannot show how uncertain this is."
    return replace(
        found,
        method=f"{found.method}, with a bootstrap interval",
        interval=hull(interval, found.interval or (found.low, found.high)),
        warning=agreeing if math.isclose(*interval, rel_tol=1e-12) else found.warning,
    )


def _independent(knowledge: Knowledge, solver: Solver, tallies: list[Tally]) -> tuple[list[Tally], set[int]]:
    """Without the counts that the others give exactly, such as a table's margin: those are the same cases again."""
    facts, parents, dropped = knowledge.facts, valued_graph(knowledge.structure).parents, set[int]()

    def is_a_table_row(tally: Tally) -> bool:
        subjects, given, do = facts[tally.rates[0].stating[0][0]].quantity.args
        named = {*names_in(given), *(change.text for change in do.args)}
        return all(set(parents[each]) <= named.union(names_in(subjects)) for each in names_in(subjects))

    if all(is_a_table_row(tally) for tally in tallies) and all(len(tally.rates) == 1 for tally in tallies):
        return tallies, dropped
    kept = []
    for tally in sorted(tallies, key=lambda tally: (is_a_table_row(tally), len(tally.rates))):
        places = {place for rate in tally.rates for place, _ in rate.stating}
        rest = Solver(
            knowledge.with_facts([c for at, c in enumerate(facts) if at not in places | dropped]), solver.settings
        )
        values = ((rest.value(facts[place].quantity), facts[place].number) for place in places)
        if all(value is not None and math.isclose(value, number, rel_tol=1e-12) for value, number in values):
            dropped |= places
        else:
            kept.append(tally)
    return kept, dropped


class _Cells:
    """The counts of every tally and of the distinct rows, in one vector."""

    def __init__(self, solver: Solver, expr: Expr, facts: list[NumericFact], needs_programs: bool) -> None:
        self.needs_programs = needs_programs
        self.solver, self.expr, self.deadline = solver, expr, Deadline(solver.settings.time_limit)
        self.split = split_means(expr)
        self.facts, sample = pooled(solver.structure, facts), solver.knowledge.sample
        self.tallies, self.restated = _independent(
            Knowledge(solver.structure, self.facts), solver, tallies_of(solver.structure, facts)
        )
        self.sample = sample.on(sample.used).padded(MAX_CELLS) if sample and sample.used else None
        self.is_binned = bool(self.sample and self.sample.binned)
        tables = [np.array(tally.counts) for tally in self.tallies] + ([self.sample.weights] if self.sample else [])
        self.counts = np.concatenate([np.zeros(0), *tables])
        self.table = np.repeat(np.arange(len(tables)), [len(each) for each in tables])
        self.direct = self._direct() if sample is None and not self.restated else None
        # One seed for all would give every A/B test the same error, and so the same bias.
        self.rng = np.random.default_rng([solver.settings.seed, zlib.crc32(self.counts.tobytes())])

    def _direct(self) -> dict[Expr, tuple[int, bool]] | None:
        """Each term's cell, and whether it is that cell's complement, if all are counted outright as in an A/B test."""
        knowledge, cells = Knowledge(self.solver.structure, self.facts), dict[NumericFact, tuple[int, bool]]()
        for place, tally in enumerate(self.tallies):
            for cell, rate in enumerate(tally.rates, int(np.argmax(self.table == place))):
                cells |= {self.facts[at]: (cell, flipped) for at, flipped in rate.stating}
        stating = {each: knowledge.stating(each) for each in terms_in(self.split)}
        found = {
            each: (cells[by[0]][0], cells[by[0]][1] != by[1]) for each, by in stating.items() if by and by[0] in cells
        }
        return found if len(found) == len(stating) and self.facts == self.solver.knowledge.facts else None

    @cached_property
    def are_free(self) -> bool:
        """Whether the facts are the entries of tables of 0/1 variables, so that no counts can make them conflict."""
        structure = self.solver.structure
        outcomes = [structure.variables[v] for fact in self.facts for v in names_in(fact.quantity.args[0])]
        return (
            all(fact.trials for fact in self.facts)
            and all(len(v.values or ()) == 2 and not v.definition for v in outcomes)
            and Knowledge(structure, self.facts).only_tables
        )

    def ends(self, weights: Array) -> Span:
        """NaN if no model has these rates."""
        if self.direct:
            shares = weights / np.bincount(self.table, weights)[self.table]
            rates = {
                each: 1 - shares[cell] if flipped else shares[cell] for each, (cell, flipped) in self.direct.items()
            }
            low, high = span_of(self.split, lambda each: (rates[each],) * 2)
            return (
                (float(low), float(high))
                if low == high and math.isfinite(low)
                else trivial_range(self.solver.structure, self.expr)
            )
        from agentcf.engine.identification.reconcile import nearest_consistent

        self.deadline.check("the interval")
        knowledge, sample, share = (
            self.solver.knowledge,
            self.sample,
            self.needs_programs * self.deadline.left / MIN_DRAWS,
        )
        with suppress(*DECLINED):
            if self.tallies:
                facts = dict(enumerate(self.facts))
                for place, tally in enumerate(self.tallies):
                    facts |= reweighted(self.facts, tally, weights[self.table == place].tolist())
                kept = [fact for at, fact in facts.items() if at not in self.restated]
                knowledge = knowledge.with_facts(kept)
                knowledge = knowledge if self.are_free else nearest_consistent(knowledge, self.deadline)
            if sample:
                sample = sample.reweighted(weights[self.table == len(self.tallies)], self.rng)
            settings = replace(self.solver.settings, time_limit=self.deadline.left or 1e-9)
            again = Solver(replace(knowledge, sample=sample), settings, search=share).determine(self.expr)
            return again.interval or (again.low, again.high)
        self.deadline.check("the interval")
        return math.nan, math.nan

    def drawn(self, draws: int) -> Span:
        """The percentiles of plain draws. Jeffreys' half count keeps 20 of 20 from being certain."""
        found, shapes = [], self.counts + 0.5 * (self.table < len(self.tallies))
        with suppress(Inapplicable):
            for _ in range(draws):
                found.append(self.ends(self.rng.gamma(shapes)))
        ends = np.sort(np.array([each for each in found if each[0] == each[0]]).reshape(-1, 2), axis=0)
        if len(ends) < MIN_DRAWS:
            raise Inapplicable("too few draws")
        outside = int((len(ends) + 1) * TAIL + 1e-9) - 1
        return float(ends[outside, 0]), float(ends[-1 - outside, 1])

    def searched(self, centre: Span) -> Span:
        """Starts from the one cell that moves each end most, within its own interval."""
        from scipy.special import gammaincinv

        probes = []
        for cell, count in enumerate(self.counts.tolist()):
            for weight in (gammaincinv(count + 1, 1 - TAIL), *([gammaincinv(count, TAIL)] if count else [])):
                weights = np.where(np.arange(len(self.counts)) == cell, weight, self.counts)
                if not np.allclose(ends := self.ends(weights), centre, rtol=1e-12, atol=0):
                    probes.append((self.table[cell], weights, ends))
        # A rate of 0 hides the effect of every rate that it multiplies, so the search starts with half a case there.
        unseen = (self.counts == 0) & ((self.table < len(self.tallies)) | (not probes))
        active = np.isin(self.table, [table for table, _, _ in probes]) | (self.counts == 0).any()
        usable = [(weights, ends) for _, weights, ends in probes if ends[0] == ends[0]]
        if probes and not usable:
            raise Inapplicable("no other rates could be solved")
        if not active.any():
            return centre
        size = max(80_000 // int(active.sum()), 8000)
        draws = np.array([self.rng.standard_gamma(count, size) for count in self.counts[active]])
        spare = self.rng.standard_exponential((math.isqrt(len(draws)), size))
        found = []
        for side, sign in enumerate((-1, 1)):
            weights, ends = max([*usable, (self.counts, centre)], key=lambda probe: sign * probe[1][side])
            end = self._end(side, np.where(unseen & (weights == 0), 0.5, weights), active, draws, spare)
            found.append(sign * max(end, sign * ends[side]))
        return found[0], found[1]

    def _end(self, side: int, weights: Array, active: Array, draws: Array, spare: Array) -> float:
        """Linearise, take the draws at the tail of that linear function, evaluate at their mean, and repeat.

        This is the first-order reliability method. It gives the tail of many thousand draws for a few evaluations.
        The lower end is negated.
        """
        sign, table, cells = 2 * side - 1, self.table[active], np.flatnonzero(active)
        best, value = -math.inf, sign * self.ends(weights)[side]
        tables = [np.flatnonzero(table == each) for each in np.unique(table)]
        first, last = (round(draws.shape[1] * (1 - TAIL + off)) for off in (-TAIL / 4, TAIL / 4))
        tilts: dict[tuple[int, ...], Array] = {}
        for turn in range(ROUNDS):
            slopes = np.zeros(len(cells))
            for place, cell in enumerate(cells.tolist() if math.isfinite(value) else ()):
                moved = weights.copy()
                moved[cell] += (step := 0.02 * min(weights[cell], math.sqrt(weights[cell])) or 0.02)
                slopes[place] = (sign * self.ends(moved)[side] - value) / step
            if not (slopes := np.nan_to_num(slopes, posinf=0.0, neginf=0.0)).any():
                break
            if (unwelcome := tuple(sorted(self._least_welcome(slopes, table)[: len(spare)]))) not in tilts:
                tilts[unwelcome] = tilted = draws.copy()
                tilted[list(unwelcome)] += spare[: len(unwelcome)]
                for members in tables:
                    tilted[members] *= self.counts[cells[members]].sum() / tilted[members].sum(axis=0)
            tilted, weights = tilts[unwelcome], weights.copy()
            tail = np.argpartition(linear := slopes @ tilted, first)[first:]
            weights[active] = tilted[:, tail[np.argsort(linear[tail])[: last - first]]].mean(axis=1)
            before, value = value, sign * self.ends(weights)[side]
            if value != value:
                return sign * trivial_range(self.solver.structure, self.expr)[side]
            best = max(best, value)
            if turn and abs(value - before) <= 0.02 * np.abs(slopes) @ np.sqrt(weights[active]):
                break
        return best

    def _least_welcome(self, slopes: Array, table: Array) -> list[int]:
        """One more case in every table would swamp many small ones, since errors add only in quadrature."""
        order = [cell for cell in np.argsort(-slopes, kind="stable").tolist() if slopes[cell] > 0]
        steepest = {table[cell]: cell for cell in reversed(order)}
        chosen = [cell for cell in order if table[cell] == len(self.tallies) or steepest[table[cell]] == cell]
        rows = int((table == len(self.tallies)).sum())
        return chosen[: math.ceil(math.sqrt(len(set(table.tolist())) - bool(rows) + rows / 4))]
