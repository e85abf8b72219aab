"""Says exactly what a model determines about a quantity: inference, then identification, then bounds."""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property

from agentcf.engine.clock import Deadline
from agentcf.engine.errors import Impossible, Inapplicable
from agentcf.engine.graph import valued_graph
from agentcf.engine.identification.ball_arithmetic import Ball, computed, exactly
from agentcf.engine.identification.c_factors import Blocked
from agentcf.engine.identification.counterfactual_graph import make_cg
from agentcf.engine.identification.facts import NumericFact
from agentcf.engine.identification.frechet import frechet_bounds
from agentcf.engine.identification.id_star import Identified, identifications
from agentcf.engine.identification.knowledge import SUBSTITUTION, Knowledge, with_tables_from_facts
from agentcf.engine.identification.plug_in import Evaluator
from agentcf.engine.inference.methods import infer
from agentcf.engine.interval_arithmetic import target_span, trivial_range
from agentcf.engine.linearity import merge_means, split_means
from agentcf.engine.settings import Settings
from agentcf.engine.solution import Solution, combine
from agentcf.engine.twin_network import Network, TwinQuery, twin_query
from agentcf.errors import AgentCFError
from agentcf.language.expression import Expr, in_actual_world, literal, mentioned, names_in, rewrite, term, terms_in

ESTIMAND = "identification"
FRECHET = "consistency and Fréchet bounds"
DECLINED = (Inapplicable, Impossible, Blocked, AgentCFError)
"""The ways in which a side question can fail without harm to the answer."""


class Solver:
    def __init__(
        self, knowledge: Knowledge, settings: Settings, coarsened: Collection[str] = (), search: float = math.inf
    ) -> None:
        self.knowledge, self.settings, self.structure = knowledge, settings, knowledge.structure
        self.deadline, self.search = Deadline(settings.time_limit), search
        """A polynomial program may take at most `search` seconds. With 0, no program is solved at all."""
        self._stated: dict[Expr, Ball] = {}
        self.moved: list[tuple[NumericFact, float]] = []
        """The estimates from data that had to move before a program could hold them all."""
        self.used_facts = self.solved_a_program = False
        self.networks: list[Network] = []
        self.coarsened = coarsened
        """Real variables that a few values stand in for."""

    def determine(self, expr: Expr) -> Solution:
        """Raises `Impossible` for impossible evidence, and `Inapplicable` if known mechanisms cannot be evaluated."""
        twins = {each: self._twin(each) for each in terms_in(expr)}
        self.networks = [twin.network for twin in twins.values()]
        if not all(map(self._only_inputs_open, twins.values())):
            self.used_facts = True
            return self._undetermined(split_means(expr))
        found = combine(expr, {each: infer(twin, each, self.settings) for each, twin in twins.items()})
        if found.is_point or found.sharp or len(twins) == 1:
            return found
        if (merged := merge_means(expr)) is not None:
            return infer(self._twin(merged), merged, self.settings).within((found.low, found.high))
        with suppress(Inapplicable):
            return self._bound(expr, lambda: found)
        return found

    def _twin(self, asked: Expr) -> TwinQuery:
        twin = twin_query(self.structure, asked)
        return twin if self._only_inputs_open(twin) else make_cg(twin)

    @cached_property
    def _constrained(self) -> set[str]:
        """The variables whose distribution a fact, the data or a hidden cause bears on."""
        graph, sample = valued_graph(self.structure), self.knowledge.sample
        named = set(sample.values if sample else ()).union(*(mentioned(c.quantity) for c in self.knowledge.facts))
        return graph.ancestors(named) | graph.siblings.keys()

    def _only_inputs_open(self, twin: TwinQuery) -> bool:
        nodes = (twin.network.nodes[index] for index in twin.network.open)
        return all(not n.inputs and n.source == n.variable and n.variable not in self._constrained for n in nodes)

    def estimands(self, asked: Expr) -> Iterator[Identified]:
        """Raises `Blocked` if the graph does not identify the term."""
        sample = self.knowledge.sample
        unseen = frozenset(self.structure.variables.keys() - sample.values.keys()) if sample else frozenset()
        for hidden in dict.fromkeys([frozenset(), unseen]):
            key = ("estimands", asked, hidden)
            if key not in self.structure.cache:
                try:
                    self.structure.cache[key] = list(
                        identifications(self.structure, asked, self.knowledge.domains, hidden)
                    )
                except Blocked:
                    if not hidden:
                        raise
                    self.structure.cache[key] = []
            yield from self.structure.cache[key]

    def blocker(self, expr: Expr) -> str | None:
        """The structure that keeps the graph from identifying a quantity, if any."""
        try:
            for asked in terms_in(split_means(expr)):
                next(self.estimands(asked))
        except Blocked as why:
            return str(why)
        return None

    def point(self, asked: Expr) -> Solution | None:
        """The term's value, if mechanisms or an estimand give it."""
        twin = self._twin(asked)
        if self._only_inputs_open(twin):
            return found if (found := infer(twin, asked, self.settings)).is_point else None
        if (stated := self._for_estimands.stated(asked)) is not None:
            self._stated[asked] = stated
            return Solution(float(stated), float(stated), SUBSTITUTION, settled=True)
        if asked.op == "quantile":
            return None
        with suppress(Blocked):
            for identified in self.estimands(asked):
                with suppress(Inapplicable):
                    if not math.isnan(value := Evaluator(self._for_estimands).value(identified)):
                        return Solution(value, value, ESTIMAND, settled=True)
        return None

    def value(self, asked: Expr) -> float | None:
        with suppress(Impossible, Inapplicable):
            return found.low if (found := self.point(asked)) and not found.interval else None
        return None

    @cached_property
    def _for_estimands(self) -> Knowledge:
        """Observational rows are counted as they are. With experiments, all rows must first be made to agree."""
        sample = self.knowledge.sample
        with suppress(Inapplicable):
            return self.for_programs if sample and any(sample.experiments()) else self.knowledge
        return self.knowledge

    @cached_property
    def for_programs(self) -> Knowledge:
        if self.knowledge.sample is None:
            return self.knowledge
        from agentcf.engine.identification.data import as_facts
        from agentcf.engine.identification.reconcile import reconciled

        self.solved_a_program = True
        facts = [*self.knowledge.facts, *as_facts(self.structure, self.knowledge.sample)]
        knowledge, self.moved = reconciled(Knowledge(self.structure, facts), self.settings.time_limit / 4)
        return knowledge

    def _undetermined(self, expr: Expr) -> Solution:
        terms = terms_in(expr)
        for each in terms:
            given = tuple(seen for seen in each.given if not self._reads_a_real(seen))
            if given and self.value(term("P", given, (), each.do)) == 0:
                raise Impossible
        points = {each: found for each in terms if (found := self.point(each))}
        exact = {each: self._ball(each, found) for each, found in points.items() if not found.interval}
        if len(points) == len(terms) and (combined := self._combined(expr, points, exact)):
            return combined
        # Where the terms' floats cancel too far, the program gets the terms themselves.
        numbers = {each: literal(points[each].low) for each in exact if len(points) < len(terms)}
        is_single = expr in terms

        def outer() -> Solution:
            from agentcf.engine.identification.bounds import observed_range

            found = combine(expr, {t: points.get(t) or self._outer(t, with_a_program=not is_single) for t in terms})
            with suppress(Inapplicable):
                if observed := observed_range(self.for_programs, expr, self.deadline):
                    return observed.within((found.low, found.high))
            return found

        try:
            return self._bound(rewrite(expr, numbers.get), outer)
        except Inapplicable as why:
            if not is_single:
                return combine(expr, {each: points.get(each) or self._undetermined(each) for each in terms})
            return self._without_a_program(expr, str(why))

    def _ball(self, asked: Expr, found: Solution) -> Ball:
        if asked in self._stated:
            return self._stated[asked]
        return computed(found.low).widened(8 * abs(found.low) * self._for_estimands.error)

    def _combined(self, expr: Expr, points: dict[Expr, Solution], exact: dict[Expr, Ball]) -> Solution | None:
        """Arithmetic on known terms. None if rounding would leave too few of its digits."""
        if expr in points or len(exact) < len(points):
            return combine(expr, points)
        try:
            value = exactly(expr, exact)
        except ArithmeticError:
            if self.knowledge.sample or any(fact.trials for fact in self.knowledge.facts):
                return Solution(
                    *trivial_range(self.structure, expr), SUBSTITUTION, reason="a count of 0 leaves it undefined"
                )
            return None if any(each.radius for each in exact.values()) else combine(expr, points)
        if not value.is_resolved and value.radius > 1e-11 * max(each.size for each in exact.values()):
            return None
        number = 0.0 if value.may_be_zero else float(value)
        return Solution(
            number, number, " and ".join(dict.fromkeys(each.method for each in points.values())), settled=True
        )

    def _outer(self, asked: Expr, with_a_program: bool) -> Solution:
        found = Solution(*frechet_bounds(self.structure, asked, self.value), FRECHET, sharp=False, settled=True)
        with suppress(Inapplicable):
            return self._bound(asked, None).within((found.low, found.high)) if with_a_program else found
        return found

    def _reads_a_real(self, seen: Expr) -> bool:
        """Such as `y=3` for a continuous `y`, which has no chance and yet is possible."""
        if seen.op == "compare" and seen.text == "==":
            return not all(self.knowledge.domains[each] for each in names_in(seen))
        return any(map(self._reads_a_real, seen.args))

    def _bound(self, expr: Expr, outer: Callable[[], Solution] | None) -> Solution:
        from agentcf.engine.identification.bounds import bound

        if not self.search:
            raise Inapplicable("there is no time for a program")
        self.solved_a_program = True
        return bound(self.for_programs, expr, outer, self.deadline, self.search)

    def _without_a_program(self, asked: Expr, why: str) -> Solution:
        if (written := with_tables_from_facts(self.knowledge, mentioned(asked))) is not None:
            return Solver(written, self.settings.in_time(), search=self.search).determine(asked)
        if asked.op == "quantile" and (found := self._quantile(asked)):
            return found
        twin = self._twin(asked)
        network, left_open = twin.network, set(twin.network.open)
        spans = [frechet_bounds(self.structure, asked, self.value), target_span(twin)]
        upstream = {at for index in left_open for at in network.nodes[index].inputs} - left_open
        if all(network.nodes[at].expr.op in ("number", "text") for at in upstream):
            # No known noise lies behind the open nodes, so trying each of their values covers every model.
            with suppress(Inapplicable):
                loose = infer(twin, asked, self.settings)
                if loose.is_point:
                    return loose
                spans.append(loose.interval or (loose.low, loose.high))
        low, high = max(a for a, _ in spans), min(b for _, b in spans)
        return Solution(low, max(low, high), FRECHET, sharp=False, reason=why, settled=True)

    def _quantile(self, asked: Expr) -> Solution | None:
        """From the bounds on the distribution function."""
        (subject,), given, do = asked.parts
        variable = in_actual_world(subject)
        if variable.op != "name" or not (values := self.knowledge.domains[variable.text]) or len(values) > 64:
            return None
        steps = sorted({*map(float, values), *trivial_range(self.structure, asked)})
        below = [self.determine(term("P", (Expr("compare", (subject, literal(v)), "<="),), given, do)) for v in steps]
        low = steps[sum(each.high < asked.number * (1 - 1e-14) for each in below[:-1])]
        high = steps[sum(each.low < asked.number * (1 - 1e-14) for each in below[:-1])]
        return Solution(low, high, below[0].method, sharp=all(each.sharp for each in below))
