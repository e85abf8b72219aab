"""A model, its facts and any data, made ready for the solver."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from agentcf.engine.cache import cached
from agentcf.engine.errors import Impossible, Inapplicable
from agentcf.engine.graph import valued_graph
from agentcf.engine.identification.bootstrap import with_interval
from agentcf.engine.identification.coarsening import grid, real_outcomes, with_values
from agentcf.engine.identification.counts import pooled
from agentcf.engine.identification.facts import NumericFact, facts_of
from agentcf.engine.identification.knowledge import Knowledge, with_tables_from_facts
from agentcf.engine.identification.sample import Sample
from agentcf.engine.identification.solver import Solver
from agentcf.engine.inference.methods import conflict
from agentcf.engine.interval_arithmetic import trivial_range
from agentcf.engine.large_integers import check_digits
from agentcf.engine.settings import Settings
from agentcf.engine.solution import Solution
from agentcf.errors import DataError
from agentcf.language.expression import Expr, literal, mentioned, term, terms_in
from agentcf.language.printer import unparse
from agentcf.language.structure import Structure
from agentcf.tables.table import Table

FAR = 1e4
"""How far past every stated number the ends of a coarsened real variable lie."""


@dataclass
class Problem:
    structure: Structure
    settings: Settings
    table: Table | None = None
    randomized: Sequence[str] = ()
    assumptions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def _facts(self) -> list[NumericFact]:
        return cached(self.structure.cache, "facts", lambda: facts_of(self.structure))

    def with_priors_from_facts(self) -> Structure:
        """The model with a prior for each input whose distribution exact facts give."""
        knowledge = self._consistent(self.structure, self._facts)
        exact = knowledge.with_facts([fact for fact in knowledge.facts if not fact.trials])
        roots = {name for name, parents in valued_graph(self.structure).parents.items() if not parents}
        return (with_tables_from_facts(exact, roots) or knowledge).structure if exact.facts else self.structure

    def solve(self, expr: Expr) -> tuple[Solution, Solver]:
        """What the model determines about a quantity, and the solver that found it."""
        check_digits(self.structure, expr)
        structure, facts = self.structure, self._facts
        variables = structure.variables.values()
        has_reals = cached(structure.cache, "has reals", lambda: any(v.declared and not v.values for v in variables))
        if not (facts or self.table or has_reals):
            solver = Solver(Knowledge(structure), self.settings.in_time())
            return self._determined(solver, expr), solver
        quantities = [expr, *(fact.quantity for fact in facts)]
        stated = set(self.table.columns if self.table else ()).union(*(mentioned(fact.quantity) for fact in facts))
        real = real_outcomes(structure, quantities, stated)
        scale = FAR * max(
            [1.0, *(abs(fact.number) for fact in facts), *(abs(cut) for cuts in real.values() for cut in cuts)]
        )
        found, solver = self._estimated(expr, facts, real, scale)
        if not found.is_point and real.keys() - (self.table.columns if self.table else ()):
            wider, _ = replace(self, assumptions=[], warnings=[])._estimated(expr, facts, real, 2 * scale)
            low = found.low if wider.low > found.low - 1e-6 * scale / FAR else -math.inf
            found = replace(
                found, low=low, high=found.high if wider.high < found.high + 1e-6 * scale / FAR else math.inf
            )
        return found, solver

    def _estimated(
        self, expr: Expr, facts: list[NumericFact], real: dict[str, set[float]], scale: float
    ) -> tuple[Solution, Solver]:
        structure = self.structure
        values = {name: grid(cuts, (-scale, scale)) for name, cuts in real.items()}
        sample = None
        if self.table is not None:
            sample = self._sample(self.table, [expr, *(fact.quantity for fact in facts)], real)
            values |= {name: tuple(map(float, sample.values[name])) for name in real if name in sample.values}
        structure = with_values(structure, values) if values else structure
        knowledge = replace(self._consistent(structure, facts), sample=sample)
        solver = Solver(knowledge, self.settings.in_time(0.5 if sample or any(c.trials for c in facts) else 1), real)
        found = self._determined(solver, expr)
        self._report_moves(solver.moved)
        if solver.used_facts and (sample or any(fact.trials for fact in facts)):
            solver.settings = self.settings.in_time()
            found = with_interval(solver, expr, found, facts)
        elif sample:
            self.warnings.append("The model's own lines determine this query, so the data were not used.")
        if sample and sample.binned and not found.is_point:
            self.assumptions.append(f"{sample.binned} never leaves the range that it has in the data")
        return found, solver

    def _sample(self, table: Table, quantities: list[Expr], real: dict[str, set[float]]) -> Sample:
        from agentcf.engine.identification.data import sample_of
        from agentcf.engine.identification.independences import contradicted

        structure, graph = self.structure, valued_graph(self.structure)
        present = [name for name in graph.parents if name in table.columns and not structure.variables[name].latent]
        if not present:
            shown = ", ".join(list(graph.parents)[:10])
            raise DataError(
                f"{table.name} has no column named after a variable of the model ({shown}). Rename its columns."
            )
        relevant = graph.ancestors(set().union(*map(mentioned, quantities)))
        sample, dropped = sample_of(
            structure, table, [name for name in present if name in relevant], real, self.randomized
        )
        if dropped:
            self.warnings.append(f"{dropped:,} of {table.rows:,} rows lack a value and were left out, as if at random.")
        for name in graph.ordered(relevant - sample.values.keys()):
            variable = structure.variables[name]
            if not (variable.latent or variable.definition):
                why = (
                    "takes too many values to count; group them into a few bands"
                    if name in present
                    else "has no column"
                )
                self.warnings.append(f"{name} {why}. It is treated as unobserved.")
        with suppress(DataError):
            everything = (
                sample if relevant >= set(present) else sample_of(structure, table, present, {}, self.randomized)[0]
            )
            self.warnings += contradicted(graph, everything.on(everything.values))
        return sample

    def _consistent(self, structure: Structure, facts: list[NumericFact]) -> Knowledge:
        if not facts:
            return Knowledge(structure)
        if "reconciled" not in structure.cache:
            from agentcf.engine.identification.reconcile import reconciled

            try:
                structure.cache["reconciled"] = (
                    *reconciled(Knowledge(structure, facts), self.settings.time_limit / 4),
                    None,
                )
            except Inapplicable as why:
                structure.cache["reconciled"] = (Knowledge(structure, pooled(structure, facts)), [], str(why))
        knowledge, moved, unchecked = structure.cache["reconciled"]
        if unchecked:  # A later query may have more time.
            structure.cache.pop("reconciled", None)
        self._report_moves(moved)
        if not knowledge.nested:
            self.warnings.append(
                "The facts miss an equality that the graph's separate hidden causes imply. "
                "If rounding does not explain that, an arrow or a hidden cause is missing."
            )
        if unchecked:
            self.warnings.append(f"The facts could not be checked against each other: {unchecked}.")
        consistent: Knowledge = knowledge
        return consistent

    def _report_moves(self, moved: list[tuple[NumericFact, float]]) -> None:
        if stated := [f"{fact.label} to {number:.6g}" for fact, number in moved if not fact.from_data]:
            shown = "; ".join(stated[:6]) + (f"; and {len(stated) - 6} more" if len(stated) > 6 else "")
            self.warnings.append(
                f"The facts conflict slightly, so some moved within their rounding or sampling error: {shown}."
            )
        if far := [fact for fact, number in moved if fact.from_data and abs(number - fact.number) > fact.slack / 1e3]:
            self.warnings.append(
                f"No model with this graph fits the data: {unparse(far[0].quantity)} had to move by more than sampling "
                "error explains. The answer uses the nearest model that does."
            )

    def _determined(self, solver: Solver, expr: Expr) -> Solution:
        try:
            return solver.determine(expr)
        except Impossible:
            exact = Knowledge(solver.structure, [fact for fact in solver.knowledge.facts if not fact.trials])
            lines_alone = Solver(exact, replace(self.settings.in_time(), samples=2048))
        for asked in terms_in(expr):

            def holds(given: tuple[Expr, ...], do: tuple[Expr, ...] = asked.do) -> bool:
                try:
                    with suppress(Inapplicable):
                        lines_alone.determine(term("P", (literal(1),), given, do))
                except Impossible:
                    return False
                return True

            if not holds(asked.given):
                raise conflict(asked.given, holds)
        if solver.knowledge.sample is None and len(exact.facts) == len(solver.knowledge.facts):
            raise conflict(max((each.given for each in terms_in(expr)), key=len))
        return Solution(
            *trivial_range(self.structure, expr), "counting", reason="no case counted meets the query's condition"
        )
