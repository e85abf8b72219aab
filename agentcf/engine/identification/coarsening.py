"""Stands a few values in for a real outcome that has no mechanism.

Any distribution on the reals has the same mean, and the same chance on each side of some thresholds, as one on the
thresholds, their neighbours and two far ends.
"""

from collections.abc import Iterable
from dataclasses import replace

from agentcf.engine.graph import valued_graph
from agentcf.engine.interval_arithmetic import Span
from agentcf.engine.linearity import split_means
from agentcf.language.arithmetic import constant
from agentcf.language.expression import Expr, mentioned, names_in, set_in, terms_in
from agentcf.language.structure import Structure


def thresholds(structure: Structure, variable: str, quantities: Iterable[Expr]) -> set[float] | None:
    """The numbers that the variable is compared with; None if it is used in any way but that and in means."""
    quantities = list(quantities)
    graph = valued_graph(structure)
    relevant = graph.ancestors(set().union(*map(mentioned, quantities)))
    if not relevant.isdisjoint(graph.children[variable]) or any(variable in set_in(each) for each in quantities):
        return None
    found: set[float] = set()

    def is_it(part: Expr) -> bool:
        settings_read = any(variable in names_in(change) for change in part.args[1:])
        return (
            part.text == variable
            if part.op == "name"
            else part.op == "world" and is_it(part.args[0]) and not settings_read
        )

    def only_compared(part: Expr) -> bool:
        if part.op in ("compare", "in") and sum(map(is_it, part.args)) == 1:
            numbers = [constant(arg) for arg in part.args if not is_it(arg)]
            found.update(number for number in numbers if number is not None)
            return None not in numbers
        return not is_it(part) and all(map(only_compared, part.args))

    for term in (term for quantity in quantities for term in terms_in(split_means(quantity))):
        subjects, given, do = term.args
        as_mean = term.op == "E" and is_it(subjects.args[0])
        if not (as_mean or only_compared(subjects)) or not only_compared(given) or not only_compared(do):
            return None
    return found


def grid(cuts: set[float], span: Span) -> tuple[float, ...]:
    near = {cut + side * 1e-8 * max(abs(cut), 1e-3) for cut in cuts for side in (-1, 0, 1)}
    return tuple(sorted({*span, *near}))


def with_values(structure: Structure, values: dict[str, tuple[float, ...]]) -> Structure:
    variables = {
        name: replace(v, values=values[name]) if name in values else v for name, v in structure.variables.items()
    }
    return replace(structure, variables=variables, cache={})


def real_outcomes(structure: Structure, quantities: list[Expr], stated: set[str]) -> dict[str, set[float]]:
    """The real variables that can be coarsened, with their thresholds. A plain input is left to the other methods."""
    graph, found = valued_graph(structure), {}
    for name in sorted(set().union(*map(mentioned, quantities))):
        variable = structure.variables[name]
        unknown = not (variable.values or variable.definition)
        constrained = graph.parents[name] or name in graph.siblings or name in stated
        if unknown and constrained and (cuts := thresholds(structure, name, quantities)) is not None:
            found[name] = cuts
    return found
