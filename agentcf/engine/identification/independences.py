"""The independences that a graph implies: as equations, and tested against data."""

import math
from collections.abc import Iterable

import numpy as np

from agentcf.engine.graph import Graph, valued_graph
from agentcf.engine.identification.ball_arithmetic import UNIT
from agentcf.engine.identification.facts import factorisation
from agentcf.engine.identification.response_types import Expansion, Polynomial
from agentcf.engine.identification.sample import Sample

MAX_EQUALITIES = 512
LEVEL = 0.01
"""The chance of any warning when the graph is right."""
MAX_TESTS = 100
MAX_TEST_CELLS = 100_000


def nested_equalities(expansion: Expansion, atoms: Iterable[int]) -> list[Polynomial]:
    """What separate hidden causes imply beyond one for each district, which is all that response types express.

    Sum a childless variable out of a c-factor. If no hidden cause joins what is left, its parts multiply.
    """
    graph = valued_graph(expansion.structure)
    stack = [expansion.atoms[atom] for atom in atoms]
    seen, equalities = set(stack), list[Polynomial]()
    while stack and len(equalities) < MAX_EQUALITIES:
        atom = stack.pop()
        members = {variable for (variable, _), _ in atom}
        districts = sorted({graph.ordered(graph.district(member, members)) for member in members})
        if len(districts) > 1:
            parts = [frozenset(pair for pair in atom if pair[0][0] in district) for district in districts]
            equalities.append({(expansion.number(atom),): UNIT, tuple(sorted(map(expansion.number, parts))): -UNIT})
        elif any(members <= group for group in graph.hidden):
            continue
        else:
            childless = sorted(member for member in members if members.isdisjoint(graph.children[member]))
            parts = [rest for last in childless if (rest := frozenset(pair for pair in atom if pair[0][0] != last))]
        stack += [part for part in parts if part not in seen]
        seen.update(parts)
    return equalities


def contradicted(graph: Graph, sample: Sample) -> list[str]:
    """Stratified chi-squared tests of each variable against the earlier ones outside its Markov blanket."""
    from scipy.special import chdtrc

    tests, earlier = [], list[str]()
    for variable, given in factorisation(graph, set(sample.values), {}):
        tests += [(variable, other, given) for other in reversed(earlier) if other not in given]
        earlier.append(variable)
    tests = [test for test in tests if sample.binned not in (*test[:2], *test[2])][:MAX_TESTS]
    warnings = []
    for variable, other, given in tests:
        if math.prod(len(sample.values[each]) for each in (*given, other, variable)) > MAX_TEST_CELLS:
            continue
        counts = sample.counts((*given, other, variable))
        statistic = freedom = 0.0
        for table in counts.reshape(-1, *counts.shape[-2:]):
            table = table[table.sum(1) > 0][:, table.sum(0) > 0]
            expected = np.outer(table.sum(1), table.sum(0)) / max(table.sum(), 1)
            if table.size and expected.min() >= 3:  # Thinner strata make the statistic cry wolf.
                statistic += ((table - expected) ** 2 / expected).sum()
                freedom += (len(table) - 1) * (table.shape[1] - 1)
        if freedom and (p := chdtrc(freedom, statistic)) < LEVEL / len(tests):
            condition = f" given {', '.join(given)}" if given else ""
            warnings.append(
                f"The graph says that {variable} is independent of {other}{condition}, but the data disagree "
                f"({f'p = {p:.1g}' if p > 1e-99 else 'p < 1e-99'}). An arrow or a hidden cause may be missing."
            )
    return warnings
