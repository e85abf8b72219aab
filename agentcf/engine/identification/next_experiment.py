"""For an undetermined query: the numbers that are missing, and the measurement, experiment or assumption to try."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from agentcf.engine.clock import Deadline
from agentcf.engine.errors import Inapplicable
from agentcf.engine.graph import observed_graph, valued_graph
from agentcf.engine.identification.ball_arithmetic import UNIT, computed
from agentcf.engine.identification.c_factors import Blocked
from agentcf.engine.identification.criteria import instruments
from agentcf.engine.identification.facts import NumericFact, factorisation, probability
from agentcf.engine.identification.fitting import EXACT, Fitter
from agentcf.engine.identification.id_star import Identified, identifications
from agentcf.engine.identification.knowledge import Knowledge
from agentcf.engine.identification.plug_in import Evaluator, lacking
from agentcf.engine.identification.reconcile import fitted, is_consistent
from agentcf.engine.identification.solver import DECLINED, Solver
from agentcf.engine.linearity import split_means
from agentcf.engine.solution import Solution
from agentcf.engine.twin_network import twin_query
from agentcf.language.answer import NextExperiment
from agentcf.language.expression import (
    Expr,
    Value,
    difference,
    had,
    in_actual_world,
    literal,
    mentioned,
    name,
    names_in,
    outcomes_in,
    set_in,
    setting,
    settings_in,
    term,
    terms_in,
)
from agentcf.language.printer import in_words, unparse
from agentcf.language.query import rung

MEASURING, EXPERIMENTING = 1.0, 10.0
"""What each variable costs to measure or to set, unless the user says."""
MAX_MISSING = 32
MAX_SIMULATED = 128
WITNESSES = 3
SIMULATED = 1e-11
"""The relative error of a rate in a fitted model."""


def best_estimands(solver: Solver, expr: Expr) -> dict[Expr, Identified]:
    """For each term, the estimand that lacks the fewest numbers. Raises `Blocked`."""

    def gaps(found: Identified) -> float:
        with suppress(Inapplicable):
            known = not math.isnan(Evaluator(solver.knowledge).value(found))
            return 0 if known else sum(1 for _ in lacking(found, solver.knowledge))
        return math.inf

    return {each: min(solver.estimands(each), key=gaps) for each in terms_in(expr)}


def missing_terms(solver: Solver, expr: Expr) -> list[Expr]:
    """Observed probabilities that would make the query a point."""
    domains, found = solver.knowledge.domains, dict[Expr, None]()
    with suppress(*DECLINED):
        if inputs := _unpinned_inputs(solver, expr):
            return [probability({each: value}, {}) for each in inputs for value in (domains[each] or ())[1:]]
        for identified in best_estimands(solver, split_means(expr)).values():
            for conditional, row in lacking(identified, solver.knowledge):
                given = {each: (domains[each] or ())[at] for each, at in zip(conditional.given, row, strict=True)}
                cells = solver.knowledge.conditional(conditional.variable, conditional.given)[row]
                if conditional.variable in solver.coarsened:
                    found[term("E", (name(conditional.variable),), probability({}, given).given)] = None
                    continue
                unknown = [
                    v for v, cell in zip(domains[conditional.variable] or (), cells, strict=True) if cell != cell
                ]
                found |= {probability({conditional.variable: value}, given): None for value in unknown[1:]}
    return list(found)[:MAX_MISSING]


def _unpinned_inputs(solver: Solver, expr: Expr) -> list[str]:
    if solver.used_facts:
        return []
    twins = [twin_query(solver.structure, each) for each in terms_in(expr)]
    return list({c.network.nodes[at].variable: None for c in twins for at in c.unobserved})


class Study(NamedTuple):
    cost: float
    description: str
    do: tuple[str, ...] = ()
    observe: bool = False
    settles: bool = False
    """Whether the graph alone shows that it gives a point."""


def _studies(solver: Solver, expr: Expr) -> Iterator[Study]:
    structure, costs, graph = solver.structure, solver.settings.costs, observed_graph(solver.structure)

    def cost(measured: set[str], do: tuple[str, ...] = ()) -> float:
        setting_them = sum(costs.get(f"do({each})", EXPERIMENTING) for each in do)
        return setting_them + sum(costs.get(each, MEASURING) for each in measured.difference(do))

    if inputs := _unpinned_inputs(solver, expr):
        yield Study(cost(set(inputs)), f"Find out {in_words(inputs)} in this case, or give a prior", settles=True)
        return
    if missing := missing_terms(solver, expr):
        shown = in_words([unparse(each) for each in missing[:4]] + ["the other missing numbers"] * (len(missing) > 4))
        yield Study(cost(set().union(*map(mentioned, missing))), f"Measure {shown}", settles=True)
    named = mentioned(expr) & graph.parents.keys()
    relevant = graph.ancestors(named)
    together = in_words(graph.ordered(relevant)) if 0 < len(relevant) <= 6 else "the query's variables and their causes"
    stated = (structure.variables[each] for each in valued_graph(structure).ancestors(mentioned(expr)))
    if all(v.definition and v.name not in graph.siblings for v in stated):
        return  # The model already gives the result of every experiment.
    yield Study(cost(relevant), f"Observe {together} together", observe=True, settles=solver.blocker(expr) is None)
    treatments = graph.ordered(set_in(expr) & named)
    for do in dict.fromkeys([treatments, *((each,) for each in graph.ordered(relevant - set(names_in(expr)))[-6:])]):
        if do:
            direct = (
                do == treatments
                and rung(split_means(expr)) == 2
                and all(set_in(t) == set(do) for t in terms_in(split_means(expr)))
            )
            recorded = named if direct else relevant
            outcomes = graph.ordered(recorded - set(do))
            experiment = (
                f"Randomise {in_words(do)}, and record {in_words(outcomes) if 0 < len(outcomes) <= 6 else 'the rest'}"
            )
            yield Study(cost(recorded, do), experiment, do, settles=direct)
            yield Study(
                cost(relevant, do) + cost(relevant), f"{experiment}; and observe {together} undisturbed", do, True
            )
    for latent in (each for each, v in structure.variables.items() if v.latent and each in costs):
        seen = replace(structure.variables[latent], latent=False, declared=True, values=(0, 1))
        revealed = replace(structure, variables=structure.variables | {latent: seen}, cache={})
        with suppress(Blocked):
            for each in terms_in(split_means(expr)):
                next(identifications(revealed, each, dict.fromkeys(revealed.variables, (0, 1))))
            yield Study(cost(relevant | {latent}), f"Measure the latent {latent} along with {together}", settles=True)


def _revealed(solver: Solver, expr: Expr, study: Study) -> list[Expr]:
    """The terms that a step would measure."""
    graph, domains = valued_graph(solver.structure), solver.knowledge.domains
    seen = {each for each in graph.ancestors(mentioned(expr)) if not solver.structure.variables[each].latent}
    if not all(map(domains.get, seen)):
        raise Inapplicable("results cannot be simulated for a real variable")
    regimes = [dict[str, Value]()] * study.observe + [
        dict(zip(study.do, row, strict=True))
        for row in itertools.product(*(domains[v] or () for v in study.do))
        if study.do
    ]
    terms = (
        probability({variable: value}, dict(zip(given, row, strict=True)), do)
        for do in regimes
        for variable, given in factorisation(graph, seen, do)
        for row in itertools.product(*(domains[each] or () for each in given))
        for value in (domains[variable] or ())[1:]
    )
    if len(found := list(itertools.islice(terms, MAX_SIMULATED + 1))) > MAX_SIMULATED:
        raise Inapplicable("too many results to simulate")
    return found


def _width_after(solver: Solver, expr: Expr, study: Study) -> float:
    """The widest range left, over a few random models that meet the facts and supply the step's results."""
    knowledge, terms = solver.for_programs, _revealed(solver, expr, study)
    fixed, deadline = [replace(fact, slack=0.0) for fact in knowledge.facts], Deadline(solver.settings.time_limit / 2)
    fitter, rng = Fitter(knowledge, fixed, deadline, terms), np.random.default_rng(0)
    widths = []
    for _ in range(WITNESSES):
        fit = fitter.fit(rng)
        if fit.excess.max(initial=0.0) <= EXACT:
            results = zip(terms, fit.values[len(knowledge.facts) :].tolist(), strict=True)
            facts = [
                NumericFact(each, "=", computed(value).widened(SIMULATED * value), "")
                for each, value in results
                if value == value
            ]
            with suppress(*DECLINED):
                found = _under(solver, knowledge.with_facts([*fitted(fixed, fit.values, SIMULATED), *facts]), expr)
                is_point = found.high - found.low < 1e-5 * max(abs(found.low), abs(found.high))
                widths.append(0.0 if is_point else found.high - found.low)
    if not widths:
        raise Inapplicable("no model was found to simulate")
    return max(widths)


def _under(solver: Solver, knowledge: Knowledge, expr: Expr) -> Solution:
    return Solver(knowledge, solver.settings.in_time(0.5), search=solver.settings.time_limit / 20).determine(expr)


def next_experiment(solver: Solver, expr: Expr, found: Solution) -> NextExperiment:
    deadline = Deadline(solver.settings.time_limit / 2)
    best, width, complete = None, found.high - found.low, True
    for study in sorted(
        (study for study in _studies(solver, expr) if math.isfinite(study.cost)), key=lambda study: study.cost
    ):
        try:
            if not study.settles:
                deadline.check("the search for an experiment")
            after = 0.0 if study.settles else _width_after(solver, expr, study)
        except DECLINED:
            complete = False
            continue
        if after < 0.97 * width:
            best, width = study, after
        if not width:
            break
    none_can = "No experiment within reach can settle it" if complete else "No experiment was found to settle it"
    if best is None:
        advice = NextExperiment(kind="none", description=f"{none_can}, or narrow it.")
    else:
        outcome = (
            f"That would leave a range about {width:.2g} wide. {none_can}." if width else "That would give a point."
        )
        kind: Literal["experiment", "measurement"] = "experiment" if best.do else "measurement"
        advice = NextExperiment(kind=kind, description=f"{best.description}. {outcome}", cost=best.cost, width=width)
    narrower = [
        (text, under)
        for text, under in _assumptions(solver, expr)
        if under.high - under.low < 0.97 * (found.high - found.low)
    ]
    if not narrower:
        return advice
    text, under = min(narrower, key=lambda pair: not pair[1].is_point)
    result = {"value": under.low} if under.is_point else {"bounds": (under.low, under.high)}
    return advice.model_copy(update={"assumption": text, **result})


def _assumptions(solver: Solver, expr: Expr) -> Iterator[tuple[str, Solution]]:
    structure, domains = solver.structure, solver.knowledge.domains
    treatments, outcomes = set_in(expr), outcomes_in(expr)
    if len(treatments) != 1 or len(outcomes) != 1 or not solver.used_facts:
        return
    (x,), (y,) = treatments, outcomes
    levels = domains[x] or ()
    if len(levels) != 2 or y in structure.texts:
        return
    off, on = (had(name(y), setting(x, literal(level))) for level in levels)
    with suppress(*DECLINED):
        yield from _wald_ratio(solver, split_means(expr), x, y)
    for sign, words in ((">=", "lowers"), ("<=", "raises")) if rung(split_means(expr)) == 3 else ():
        monotone = term("P", (Expr("compare", (on, off), sign),))
        with suppress(*DECLINED):
            knowledge = solver.for_programs.with_facts(
                [*solver.for_programs.facts, NumericFact(monotone, "=", UNIT, "")]
            )
            if is_consistent(knowledge, Deadline(solver.settings.time_limit / 4)):
                yield (
                    f"monotonicity, that {x} never {words} {y}: {unparse(monotone)} = 1",
                    _under(solver, knowledge, expr),
                )
    if x in valued_graph(structure).siblings:
        graph = replace(valued_graph(structure), hidden=valued_graph(structure).after_setting({x}).hidden)
        unconfounded = replace(structure, cache={"valued graph": graph, "full graph": graph})
        with suppress(*DECLINED):
            knowledge = Knowledge(unconfounded, solver.for_programs.facts)
            if is_consistent(knowledge, Deadline(solver.settings.time_limit / 4)):
                yield f"that {x} shares no hidden cause with another variable", _under(solver, knowledge, expr)


def _wald_ratio(solver: Solver, expr: Expr, x: str, y: str) -> Iterator[tuple[str, Solution]]:
    terms = terms_in(expr)
    if (
        len(terms) != 2
        or expr != difference(*terms)
        or any(t.given or in_actual_world(t.args[0]).args != (name(y),) for t in terms)
    ):
        return
    changes = [settings_in(each) for each in terms]
    if any(len(each) != 1 or each[0].op != "set" or names_in(each[0]) for each in changes) or changes[0] == changes[1]:
        return
    for z, given in instruments(observed_graph(solver.structure), x, y):
        if not given and len(values := solver.knowledge.domains[z] or ()) > 1:
            arms = [probability({}, {z: value}).given for value in (values[-1], values[0])]
            treated = Expr("compare", (name(x), changes[0][0].args[0]), "==")
            shifts = (difference(*(term("E", (each,), arm) for arm in arms)) for each in (name(y), treated))
            if (ratio := _under(solver, solver.knowledge, Expr("/", tuple(shifts)))).is_point:
                yield (
                    f"that {x} has the same effect on {y} in every case (the Wald ratio, with {z} as the instrument)",
                    ratio,
                )
                return
