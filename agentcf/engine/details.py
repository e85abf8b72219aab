"""What an answer shows beside its number: the assumptions, what abduction learned, and the causal paths."""

import heapq
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from agentcf.engine.cache import cached, invalidate
from agentcf.engine.clock import GRACE, Clock, OutOfTime, remaining
from agentcf.engine.errors import Inapplicable
from agentcf.engine.graph import full_graph, valued_graph
from agentcf.engine.identification.solver import DECLINED, Solver
from agentcf.engine.inference import finite
from agentcf.engine.inference.abduction import most_surprising
from agentcf.engine.inference.backward_pass import Posterior, posterior
from agentcf.engine.linearity import split_means
from agentcf.engine.problem import Problem
from agentcf.engine.solution import Solution
from agentcf.engine.twin_network import Network, TwinQuery, lay_out, twin_query
from agentcf.language.answer import Details, Estimand, Learned, NextExperiment
from agentcf.language.expression import (
    TERMS,
    Expr,
    draws_in,
    had,
    mentioned,
    name,
    names_in,
    outcomes_in,
    rewrite,
    set_in,
    term,
    terms_in,
    walk,
)
from agentcf.language.printer import unparse
from agentcf.language.statements import Arrows, Confounded, Fact, Latent, Statement
from agentcf.language.structure import Structure

SHOWN = 5
MAX_PATHS = 10
MAX_TESTED_CARRIERS = 30


def _subjects(statement: Statement) -> set[str]:
    match statement:
        case Arrows(groups):
            return {each for group in groups[1:] for each in group}
        case Confounded(names) | Latent(names):
            return set(names)
        case Fact(left, _, right):
            return mentioned(left) | mentioned(right)
    return {getattr(statement, "variable", "")}


def assumed_lines(structure: Structure, expr: Expr, networks: list[Network] | None = None) -> list[str]:
    """The `assume` lines that a query rests on. With the networks that answered it, only lines that they use."""
    assumed = cached(structure.cache, "assumed", lambda: [each for _, each in structure.lines if each.assumed])
    if not assumed:
        return []
    if networks is not None:
        used = {node.variable for network in networks for node in network.nodes if ":=" not in node.source}
        return [each.body() for each in assumed if not isinstance(each, Fact) and not used.isdisjoint(_subjects(each))]
    graph = full_graph(structure)
    used = graph.ancestors(mentioned(expr))
    for _ in range(2):  # A fact about an effect bears on its causes too.
        facts = [graph.ancestors(_subjects(fact)) for _, fact in structure.facts]
        used = used.union(*(each for each in facts if not used.isdisjoint(each)))
    return [
        each.body()
        for each in assumed
        if not used.isdisjoint(graph.ancestors(_subjects(each)) if isinstance(each, Fact) else _subjects(each))
    ]


def couplings(network: Network) -> list[str]:
    """How noise is shared between worlds, where a mechanism's form decides that and rates could not."""
    shared = (network.nodes[copies[0]] for copies in network.copies.values() if len(copies) > 1)
    texts = (text for node in shared if node.kind == "mechanism" for text in _couplings(node.variable, node.expr))
    return cached(network.plans, "couplings", lambda: list(texts))


def _couplings(variable: str, mechanism: Expr) -> Iterator[str]:
    ops, level = set[str](), [mechanism]
    while level:
        ops.update([part.op for part in level])
        level = [arg for part in level for arg in part.args if arg.args]
    if "if" in ops and any(p.op == "if" and draws_in(p.args[0]) and draws_in(p.args[2]) for p in walk(mechanism)):
        yield f"the branches of {variable} draw independent noise, so what happened in one says nothing of the other"
    if "gumbel_max" in ops:
        yield f"{variable} keeps its Gumbel noise across worlds, so a choice changes only if another gains on it"


def changed_conditions(structure: Structure, expr: Expr) -> Iterator[str]:
    for asked in terms_in(expr):
        if (do := asked.do) and (given := asked.given):
            downstream = valued_graph(structure).descendants(change.text for change in do)
            if changed := [unparse(seen) for seen in given if not downstream.isdisjoint(names_in(seen))]:
                yield (
                    f"The intervention can change {', '.join(changed[:5])}, which is read after it. "
                    "To condition on what actually happened, write y[x=...] instead of do(x=...)."
                )


def details(problem: Problem, solver: Solver, expr: Expr, found: Solution, rung: int) -> Details:
    """The parts share the time that the answer left, or a quarter of the limit. One that outlasts it stays empty."""
    clock = Clock(max(remaining(), problem.settings.time_limit / 4), GRACE / 2)

    def timed(part: Callable[[], Any], otherwise: object) -> Any:
        if solver.used_facts or not found.is_point:
            solver.settings = replace(problem.settings, time_limit=max(clock.seconds, 1e-9))
        try:
            return clock.run(part)
        except OutOfTime:
            invalidate(problem.structure)
            return otherwise

    twin = _Explainer(solver, expr)
    parts = {"paths": partial(timed, twin.paths, ())}
    if solver.used_facts:
        parts["estimand"] = partial(timed, partial(_estimand, solver, expr), None)
    if not found.is_point:
        none = NextExperiment(kind="none", description="No experiment was found within the time limit.")
        parts["missing"] = partial(timed, partial(_missing, solver, expr), ())
        parts["next_experiment"] = partial(timed, partial(_next_experiment, solver, expr, found), none)
    if rung == 3:
        parts["interventional"] = partial(timed, partial(_interventional, problem, solver, expr), None)
    if rung == 3 and not solver.used_facts:
        parts["abduction"] = partial(timed, twin.abduction, ())
    return Details(**parts)


def _estimand(solver: Solver, expr: Expr) -> Estimand | None:
    from agentcf.engine.identification.estimand import estimand
    from agentcf.engine.identification.next_experiment import best_estimands

    with suppress(*DECLINED):
        return estimand(solver.structure, split_means(expr), best_estimands(solver, split_means(expr)))
    return None


def _missing(solver: Solver, expr: Expr) -> tuple[str, ...]:
    from agentcf.engine.identification.next_experiment import missing_terms

    return tuple(map(unparse, missing_terms(solver, expr)))


def _next_experiment(solver: Solver, expr: Expr, found: Solution) -> NextExperiment:
    from agentcf.engine.identification.next_experiment import next_experiment

    return next_experiment(solver, expr, found)


def _interventional(problem: Problem, solver: Solver, expr: Expr) -> float | None:
    def for_any_case(part: Expr) -> Expr | None:
        return part._replace(args=(part.args[0], Expr("list"), part.args[2])) if part.op in TERMS else None

    general = rewrite(expr, for_any_case)
    if general == expr or not set_in(general):
        return None
    # No observed value affects it, so queries that differ only in those share it.
    known = problem.structure.cache.setdefault("interventional", {}) if problem.table is None else {}
    with suppress(*DECLINED):
        if general not in known:
            with suppress(Inapplicable):
                if expr.op in ("P", "E") and not solver.used_facts:
                    known[general] = finite.prior_mean(
                        twin_query(solver.structure, expr), problem.settings.memory_limit
                    )
        if general not in known:
            found = replace(problem, assumptions=[], warnings=[]).solve(general)[0]
            if not found.is_point or found.interval:
                return found.low if found.is_point else None
            known[general] = found.low
        return None if math.isnan(known[general]) else float(known[general])
    return None


class _CausalPaths:
    """The paths from what a query sets to what it asks about."""

    def __init__(self, structure: Structure, expr: Expr) -> None:
        self.treatments, self.outcomes = set_in(expr), outcomes_in(expr)
        nested = any(node.op == "set" and set_in(node.args[0]) for node in walk(expr))
        self.graph = graph = full_graph(structure).after_setting(() if nested else self.treatments)
        if nested:
            upstream = {each: graph.ancestors([each]) - {each} for each in self.treatments}
            self.treatments = {each for each in self.treatments if self.treatments.isdisjoint(upstream[each])}
        self.carriers = graph.ordered(graph.descendants(self.treatments) & graph.ancestors(self.outcomes))
        self.worlds = {node.args[1:] for node in walk(expr) if node.op == "world"}

    @cached_property
    def shortest(self) -> tuple[tuple[str, ...], ...]:
        return self.avoiding(set())

    def avoiding(self, unmoved: set[str]) -> tuple[tuple[str, ...], ...]:
        children, to_go = self.graph.children, dict[str, int]()
        for each in reversed(self.carriers):
            steps = [0] * (each in self.outcomes) + [to_go[child] + 1 for child in children[each] if child in to_go]
            if steps and each not in unmoved:
                to_go[each] = min(steps)
        heap: list[tuple[int, int, tuple[str, ...]]] = sorted(
            (to_go[each], -1, (each,)) for each in self.treatments if each in to_go
        )
        found: list[tuple[str, ...]] = []
        while heap and len(found) < MAX_PATHS:
            *_, path = heapq.heappop(heap)
            found += [path] * (path[-1] in self.outcomes)
            for child in children[path[-1]]:
                if child in to_go:
                    heapq.heappush(heap, (len(path) + to_go[child], -len(path) - 1, (*path, child)))
        return tuple(found)


class _Explainer:
    """What the evidence says of the noise and of the paths. Where it can, one backward pass serves both."""

    def __init__(self, solver: Solver, expr: Expr) -> None:
        self.solver, self.expr, self.structure, self.terms = solver, expr, solver.structure, terms_in(expr)

    @cached_property
    def routes(self) -> _CausalPaths:
        def without_plain_evidence(part: Expr) -> Expr | None:
            if part.op not in TERMS:
                return None
            kept = [seen for seen in part.given if not _is_plain(seen)]
            return part._replace(args=(part.args[0], Expr("list", tuple(kept)), part.args[2]))

        outline = rewrite(self.expr, without_plain_evidence)
        return cached(self.structure.cache, ("paths", outline), lambda: _CausalPaths(self.structure, outline))

    @cached_property
    def tested(self) -> tuple[str, ...]:
        """The carriers that are tested for whether the change can have moved them."""
        _, given, do = self.terms[0].args
        simple = len(self.terms) == 1 and given.args and not do.args and not self.solver.used_facts
        carriers = self.routes.carriers if simple and len(self.routes.worlds) == 1 else ()
        return carriers if len(carriers) <= MAX_TESTED_CARRIERS else ()

    @cached_property
    def backward(self) -> tuple[TwinQuery, Posterior] | None:
        twin, world = twin_query(self.structure, self.terms[0]), next(iter(self.routes.worlds), ())
        find = twin.network.find
        pairs: list[Any] = cached(
            twin.network.plans, ("pairs", self.tested), lambda: [(find(v), find(v, world)) for v in self.tested]
        )
        if any(None in pair for pair in pairs):
            both = tuple(each for v in self.tested for each in (name(v), had(name(v), *world)))
            twin = lay_out(self.structure, both, self.terms[0].given)
            pairs = list(zip(twin.targets[::2], twin.targets[1::2], strict=True))
        with suppress(*DECLINED):
            return twin, posterior(twin, pairs, self.solver.settings.memory_limit)
        return None

    def abduction(self) -> tuple[Learned, ...]:
        conditions = [(asked.given, asked.do) for asked in self.terms if asked.given]
        if not conditions or conditions.count(conditions[0]) < len(conditions):
            return ()
        if self.terms[0].given and self.backward and self.backward[1].complete:
            return most_surprising(self.backward[0], self.solver.settings, SHOWN, self.backward[1])
        with suppress(*DECLINED):
            return most_surprising(lay_out(self.structure, (), *conditions[0]), self.solver.settings, SHOWN)
        return ()

    def paths(self) -> tuple[tuple[str, ...], ...]:
        differ = self.backward[1].differ if self.tested and self.backward else map(self._can_differ, self.tested)
        unmoved = {each for each, moved in zip(self.tested, differ, strict=True) if not moved}
        return self.routes.avoiding(unmoved) if unmoved else self.routes.shortest

    def _can_differ(self, variable: str) -> bool:
        (world,) = self.routes.worlds
        differs = Expr("compare", (had(name(variable), *world), name(variable)), "!=")
        twin = twin_query(self.structure, term("P", (differs,), self.terms[0].given))
        with suppress(*DECLINED):
            return bool(finite.joint(twin, twin.targets, self.solver.settings.memory_limit)[0].any())
        return True


def _is_plain(seen: Expr) -> bool:
    """Such as `x`, `not x` or `x=1`."""
    return not seen.args or (len(seen.args) < 3 and not (seen.args[0].args or seen.args[-1].args))
