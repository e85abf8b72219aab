"""What an answer shows beside its number: the assumptions, what abduction learned, and the causal paths."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from agentcf.engine.clock import Clock, OutOfTime, remaining
from agentcf.engine.finding import Finding
from agentcf.engine.graph import full_graph, valued_graph
from agentcf.engine.identification.gate import DECLINED, Gate
from agentcf.engine.identification.identify import mentioned, outcomes_in, set_in
from agentcf.engine.inference import finite
from agentcf.engine.inference.abduction import abduce, surprise
from agentcf.engine.inference.worlds import Network, case_of, draws_in, lay_out
from agentcf.engine.linearity import split_means
from agentcf.engine.problem import Problem
from agentcf.engine.renewal import retire
from agentcf.language.answer import Estimand, Learned, NextExperiment, Working
from agentcf.language.expression import Expr, had, name, names_in, rewrite, term, terms_in, walk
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


def guesses(structure: Structure, expr: Expr, networks: list[Network] | None = None) -> list[str]:
    """The `assume` lines that a query rests on. With the networks that answered it, only lines that they use."""
    if "assumed" not in structure.cache:
        structure.cache["assumed"] = [statement for _, statement in structure.lines if statement.assumed]
    if not (assumed := structure.cache["assumed"]):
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
    if "couplings" not in network.plans:
        shared = (network.nodes[copies[0]] for copies in network.copies.values() if len(copies) > 1)
        network.plans["couplings"] = [
            text for node in shared if node.kind == "mechanism" for text in _couplings(node.variable, node.expr)
        ]
    found: list[str] = network.plans["couplings"]
    return found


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
        if (do := asked.args[2].args) and (given := asked.args[1].args):
            downstream = valued_graph(structure).descendants(change.text for change in do)
            if changed := [unparse(seen) for seen in given if not downstream.isdisjoint(names_in(seen))]:
                yield (
                    f"The intervention can change {', '.join(changed[:5])}, which is read after it. "
                    "To condition on what actually happened, write y[x=...] instead of do(x=...)."
                )


def working(problem: Problem, gate: Gate, expr: Expr, found: Finding, rung: int) -> Working:
    """The parts share the time that the answer left, or a quarter of the limit. One that outlasts it stays empty."""
    quiet = replace(problem, assumptions=[], warnings=[])
    clock = Clock(max(remaining(), problem.settings.time_limit / 4))

    def timed(part: Callable[[], Any], otherwise: object) -> Any:
        gate.settings = replace(problem.settings, time_limit=max(clock.seconds, 1e-9))
        try:
            return clock.run(part)
        except OutOfTime:
            retire(problem.structure)
            return otherwise

    parts = {"paths": partial(timed, partial(_paths, gate, expr), ())}
    if gate.used_facts:
        parts["estimand"] = partial(timed, partial(_estimand, gate, expr), None)
    if not found.is_point:
        none = NextExperiment(kind="none", description="No experiment was found within the time limit.")
        parts["missing"] = partial(timed, partial(_missing, gate, expr), ())
        parts["next_experiment"] = partial(timed, partial(_next_experiment, gate, expr, found), none)
    if rung == 3:
        parts["interventional"] = partial(timed, partial(_interventional, quiet, expr), None)
    if rung == 3 and not gate.used_facts:
        parts["abduction"] = partial(timed, partial(_abduction, gate, expr), ())
    return Working(**parts)


def _estimand(gate: Gate, expr: Expr) -> Estimand | None:
    from agentcf.engine.identification.advice import best_estimands
    from agentcf.engine.identification.estimand import estimand

    with suppress(*DECLINED):
        return estimand(gate.structure, split_means(expr), best_estimands(gate, split_means(expr)))
    return None


def _missing(gate: Gate, expr: Expr) -> tuple[str, ...]:
    from agentcf.engine.identification.advice import missing_terms

    return tuple(map(unparse, missing_terms(gate, expr)))


def _next_experiment(gate: Gate, expr: Expr, found: Finding) -> NextExperiment:
    from agentcf.engine.identification.advice import next_experiment

    return next_experiment(gate, expr, found)


def _abduction(gate: Gate, expr: Expr) -> tuple[Learned, ...]:
    conditions = {(asked.args[1].args, asked.args[2].args) for asked in terms_in(expr) if asked.args[1].args}
    if len(conditions) == 1:
        with suppress(*DECLINED):
            case = lay_out(gate.structure, (), *conditions.pop())
            found = abduce(case, gate.settings, explanations=0)
            nodes = case.network.nodes
            seen = {nodes[at].variable for at in case.observed if draws_in(nodes[at].expr) == [nodes[at].expr]}
            floor = 1e-9 if found.effective_sample_size is None else 3 / found.effective_sample_size**0.5
            learned = [
                each for each in found.abduction.posterior if each.variable not in seen and surprise(each) > floor
            ]
            return tuple(sorted(learned, key=surprise, reverse=True)[:SHOWN])
    return ()


def _interventional(problem: Problem, expr: Expr) -> float | None:
    def for_any_case(part: Expr) -> Expr | None:
        return part._replace(args=(part.args[0], Expr("list"), part.args[2])) if part in terms_in(expr) else None

    general = rewrite(expr, for_any_case)
    if general != expr and set_in(general):
        with suppress(*DECLINED):
            return found.low if (found := problem.solve(general)[0]).is_point else None
    return None


def _paths(gate: Gate, expr: Expr) -> tuple[tuple[str, ...], ...]:
    treatments = set_in(expr)
    outcomes = outcomes_in(expr)
    nested = any(node.op == "set" and set_in(node.args[0]) for node in walk(expr))
    graph = full_graph(gate.structure).after_setting(() if nested else treatments)
    if nested:
        treatments = {each for each in treatments if treatments.isdisjoint(graph.ancestors([each]) - {each})}
    carriers = graph.descendants(treatments) & graph.ancestors(outcomes)
    carriers -= _unmoved(gate, expr, carriers)
    to_go: dict[str, int] = {}
    for each in reversed(graph.ordered(carriers)):
        if steps := [0] * (each in outcomes) + [to_go[child] + 1 for child in graph.children[each] if child in to_go]:
            to_go[each] = min(steps)
    heap: list[tuple[int, int, tuple[str, ...]]] = sorted(
        (to_go[each], -1, (each,)) for each in treatments if each in to_go
    )
    found: list[tuple[str, ...]] = []
    while heap and len(found) < MAX_PATHS:
        *_, path = heapq.heappop(heap)
        found += [path] * (path[-1] in outcomes)
        for child in graph.children[path[-1]]:
            if child in to_go:
                heapq.heappush(heap, (len(path) + to_go[child], -len(path) - 1, (*path, child)))
    return tuple(found)


def _unmoved(gate: Gate, expr: Expr, carriers: set[str]) -> set[str]:
    """The variables that the change certainly leaves as they were in this case."""
    worlds = {node.args[1:] for node in walk(expr) if node.op == "world"}
    terms, unmoved = terms_in(expr), set()
    if (
        len(terms) != 1
        or len(worlds) != 1
        or terms[0].args[2].args
        or gate.used_facts
        or len(carriers) > MAX_TESTED_CARRIERS
    ):
        return set()
    (world,), given = worlds, terms[0].args[1].args
    for each in carriers if given else ():
        case = case_of(
            gate.structure, term("P", (Expr("compare", (had(name(each), *world), name(each)), "!="),), given)
        )
        with suppress(*DECLINED):
            unmoved |= set() if finite.joint(case, case.targets, gate.settings.memory_limit)[0].any() else {each}
    return unmoved
