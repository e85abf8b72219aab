"""The worlds that a query speaks of, and what the engine says of each variable in each."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from agentcf.engine.answering import answer
from agentcf.engine.graph import Graph, full_graph
from agentcf.engine.identification.domains import Domains
from agentcf.engine.problem import Problem
from agentcf.errors import AgentCFError
from agentcf.language.answer import Answer, Distribution
from agentcf.language.arithmetic import constant
from agentcf.language.expression import VERBS, Expr, Value, had, name, names_in, term, terms_in
from agentcf.language.printer import unparse
from agentcf.report.figures import figure, span, value
from agentcf.stats import Ends

MOST_VARIABLES = 20
MOST_WORLDS = 4
SECONDS = 5.0
"""Of processor time for all the values of one answer. Those that the query names come first."""
SEARCH_SECONDS = 1.0
SAMPLES = 20_000
MEMORY = 2**24
"""These three limit a variable that was not asked about. One that was keeps the answer's own limits."""
_TIE = 1e-9
_VERBS = {"set": "set", "replace": "replaced", "redraw": "redrawn"}

Settings = tuple[Expr, ...]


class World(NamedTuple):
    given: tuple[Expr, ...]
    do: Settings = ()
    had: Settings = ()

    @property
    def settings(self) -> dict[str, Expr]:
        return {each.text: each for each in (*self.do, *self.had)}

    @property
    def unchanged(self) -> "World":
        return World(self.given)


class State(NamedTuple):
    """What is known of one variable in one world."""

    text: str
    ends: Ends | None = None
    """The range of its chance or its mean, sampling error included."""
    chance: bool = False
    of: Value | None = None
    """The value whose chance that is, for a variable of text."""


NOT_COMPUTED = State("not computed")


@dataclass
class Panel:
    world: World
    title: str
    caption: str
    asked: set[str]
    observed: set[str]
    states: dict[str, State] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    """`observed`, `set`, `replaced`, `redrawn`, `changed` or `may change`."""


class Worlds(NamedTuple):
    variables: tuple[str, ...]
    panels: list[Panel]
    notes: list[str]


def worlds_of(problem: Problem, expr: Expr, whole: Answer) -> Worlds:
    """`whole` is the answer to the query, which is often one of the values."""
    graph, every = full_graph(problem.structure), _panels(expr)
    panels = every[:MOST_WORLDS]
    chosen = _most_relevant(graph, panels)
    downstream = {panel.world: graph.descendants(panel.world.settings) for panel in panels}
    found: dict[tuple[World, str], State] = {}
    deadline = time.thread_time() + SECONDS
    for variable in chosen:
        for panel in panels:
            world, reached = panel.world, variable in downstream[panel.world]
            # Conditions are read after `do`, so they can move even what it does not reach.
            same = not reached and not (world.do and world.given)
            key = (world.unchanged if same else world, variable)
            if key not in found:
                in_time = time.thread_time() < deadline
                found[key] = _state(problem, *key, variable in panel.asked, {expr: whole}) if in_time else NOT_COMPUTED
            panel.states[variable] = found[key]
            if change := world.settings.get(variable):
                panel.roles[variable] = _VERBS[change.op]
            elif variable in panel.observed:
                panel.roles[variable] = "observed"
            elif reached:
                panel.roles[variable] = _difference(found.get((world.unchanged, variable)), found[key])
    notes = []
    if left_out := len(graph.parents) - len(chosen):
        notes.append(f"{len(chosen)} of {len(graph.parents):,} variables are drawn: {left_out:,} are left out.")
    if len(every) > len(panels):
        notes.append(f"{len(panels)} of the query's {len(every):,} worlds are drawn.")
    if NOT_COMPUTED in found.values():
        notes.append("Some values were too costly to compute. Ask for one with `agentcf query`.")
    return Worlds(graph.ordered(chosen), panels, notes)


def _panels(expr: Expr) -> list[Panel]:
    """Each imagined world comes after the actual one that it departs from."""
    asked: dict[World, set[str]] = {}
    observed: dict[World, set[str]] = {}
    for each in [expr] if expr.op in VERBS else terms_in(expr):
        subjects, given, do = (group.args for group in each.args)
        if each.op in ("abduce", "cause", "causes"):
            given = (*subjects, *given)
        asked.setdefault(World(given), set())
        for subject in () if each.op == "abduce" else subjects:
            for variable, settings in _mentions(subject):
                asked.setdefault(World(given, do, settings), set()).add(variable)
        for event in given:
            for variable, settings in (mentions := dict.fromkeys(_mentions(event))):
                asked.setdefault(World(given, do, settings), set())
                if len(mentions) == 1:
                    for world in (World(given, do, settings), World(given, (), settings)):
                        observed.setdefault(world, set()).add(variable)
    if not asked:
        asked[World(())] = set(names_in(expr))
    return [Panel(world, *_heading(world), names, observed.get(world, set())) for world, names in asked.items()]


def _mentions(expr: Expr, settings: Settings = ()) -> Iterator[tuple[str, Settings]]:
    if expr.op == "name":
        yield expr.text, settings
    elif expr.op == "world":
        merged = {each.text: each for each in (*settings, *expr.args[1:])}
        yield from _mentions(expr.args[0], tuple(merged[each] for each in sorted(merged)))
    else:
        for arg in expr.args:
            yield from _mentions(arg, settings)


def _heading(world: World) -> tuple[str, str]:
    given, changes = (", ".join(map(unparse, each)) for each in (world.given, world.settings.values()))
    if not changes:
        return "Actual world", f"observed: {given}" if given else "nothing is observed"
    if world.do:
        return "Imagined world", f"do({changes})" + (f", then given {given}" if given else "")
    return "Imagined world", f"{'the same case, ' if given else ''}with {changes}"


def _most_relevant(graph: Graph, panels: list[Panel]) -> list[str]:
    """What is asked and set, some of what is observed, what lies between, and then their nearest neighbours."""
    asked = graph.ordered({each for panel in panels for each in panel.asked})
    changed = graph.ordered({each for panel in panels for each in panel.world.settings})
    between = graph.descendants(changed) & graph.ancestors(asked)
    nearest = dict.fromkeys([*asked, *changed])
    queue = list(nearest)
    for each in queue:
        queue += (new := [other for other in (*graph.parents[each], *graph.children[each]) if other not in nearest])
        nearest |= dict.fromkeys(new)
    nearest |= dict.fromkeys(graph.parents)
    observed = {each for panel in panels for each in panel.observed}
    seen = [each for each in nearest if each in observed][: MOST_VARIABLES // 3]
    ranked = [*asked, *changed, *seen, *(each for each in nearest if each in between), *nearest]
    return list(dict.fromkeys(ranked))[:MOST_VARIABLES]


def _state(problem: Problem, world: World, variable: str, is_asked: bool, known: dict[Expr, Answer]) -> State:
    structure, settings = problem.structure, problem.settings
    if structure.variables[variable].unbounded:
        return State("hidden")
    if not is_asked:
        settings = replace(
            settings,
            samples=min(settings.samples, SAMPLES),
            time_limit=min(settings.time_limit, SEARCH_SECONDS),
            memory_limit=min(settings.memory_limit, MEMORY),
        )

    def ask(op: str) -> Answer:
        asked = term(op, (had(name(variable), *world.had),), world.given, world.do)
        return known.get(asked) or answer(replace(problem, settings=settings, assumptions=[], warnings=[]), asked)

    # A setting such as `x=5` can take a variable that is otherwise true or false beyond 0 and 1.
    stays = all(constant(each.args[0]) in (0, 1) for each in world.settings.values() if each.args)
    stays |= not (structure.variables[variable].mechanism or variable in world.settings)
    try:
        logical = set(Domains(structure)[variable] or (2,)) <= {0, 1}
        if logical and stays:
            return _number(ask("P"), chance=True)
        whole = ask("distribution")
        chances = whole.result.probabilities if isinstance(whole.result, Distribution) else ()
        if logical and chances and all(each in (0, 1) for each, _ in chances):
            return _number(ask("P"), chance=True)
        if isinstance(whole.result, Distribution) and (chances or whole.result.mean is not None):
            return _summary(whole, whole.result)
        if isinstance(whole.result, Distribution) and 0 < len(whole.result.possible) <= 3:
            return State(" or ".join(map(value, whole.result.possible)))
        return State("not determined") if variable in structure.texts else _number(ask("E"), chance=False)
    except AgentCFError:
        return State("undefined")


def _number(found: Answer, chance: bool) -> State:
    about, mean = "≈" * (not found.exact), "mean " * (not chance)
    if found.status == "abstained":
        return NOT_COMPUTED
    if found.value is None:
        text = f"{mean}{about}{span(found.bounds, chance)}" if found.bounds and found.status == "bounded" else None
        return State(text or "not determined", found.bounds, chance)
    if chance and found.exact and min(found.value, 1 - found.value) < 1e-15:
        return State("true" if round(found.value) else "false", (found.value, found.value), chance)
    ends = (found.interval.low, found.interval.high) if found.interval else (found.value, found.value)
    return State(f"{mean}{about}{figure(found.value, chance)}", ends, chance)


def _summary(found: Answer, whole: Distribution) -> State:
    about = "≈" * (not found.exact)
    draws = found.effective_sample_size or float("inf")
    if whole.mean is None:
        likeliest, chance = max(whole.probabilities, key=lambda pair: pair[1])
        error = 2 * (chance * (1 - chance) / draws) ** 0.5
        text = value(likeliest) + f" {about}{figure(chance, True)}" * (chance < 1 - _TIE or not found.exact)
        return State(text, (chance - error, chance + error), of=likeliest)
    sd = whole.sd or 0.0
    if sd <= _TIE * max(abs(whole.mean), 1):
        return State(figure(whole.mean), (whole.mean, whole.mean))
    error = 2 * sd / draws**0.5
    return State(
        f"{about}{figure(whole.mean)} ± {figure(float(f'{sd:.3g}'))}", (whole.mean - error, whole.mean + error)
    )


def _difference(before: State | None, after: State) -> str:
    """For a variable that the change reaches. Ranges that overlap do not show that it moved, or that it stayed."""
    if not (before and before.ends and after.ends):
        return "may change"
    tie = _TIE * max([1.0, *(abs(end) for end in (*before.ends, *after.ends) if abs(end) < float("inf"))])
    if before.of != after.of or max(before.ends[0], after.ends[0]) > min(before.ends[1], after.ends[1]) + tie:
        return "changed"
    if all(high - low <= tie for low, high in (before.ends, after.ends)):
        return "" if before.text == after.text else "changed"
    return "may change"
