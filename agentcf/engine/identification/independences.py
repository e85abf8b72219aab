"""The independences that a graph implies: as claims, and tested against data."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from agentcf.engine.graph import Graph
from agentcf.engine.identification.claims import MAX_TABLE_FACTS, Claim, factorisation, probability
from agentcf.engine.identification.identify import mentioned
from agentcf.engine.identification.knowledge import Knowledge
from agentcf.engine.identification.sample import Sample
from agentcf.language.expression import difference

LEVEL = 0.01
"""The chance of any warning when the graph is right."""
MAX_TESTS = 100
MAX_TEST_CELLS = 100_000


def within_districts(graph: Graph, knowledge: Knowledge) -> Iterator[Claim]:
    """What separate hidden causes imply beyond one for each district, which is all that response types express."""
    seen = set().union(*(mentioned(claim.quantity) for claim in knowledge.claims))
    coarse = Graph(graph.parents, tuple({frozenset(graph.district(name)) for name in graph.siblings}))
    for (variable, few), (_, many) in zip(factorisation(graph, seen, {}), factorisation(coarse, seen, {}), strict=True):
        options = [knowledge.domains[each] or () for each in many]
        if few == many or math.prod(map(len, options)) > MAX_TABLE_FACTS:
            continue
        table = knowledge.conditional(variable, many)
        for cell in itertools.product(*map(range, table.shape[:-1]), range(1, table.shape[-1])):
            if not np.isnan(table[cell]):
                given = {each: values[at] for each, values, at in zip(many, options, cell, strict=False)}
                event = {variable: (knowledge.domains[variable] or ())[cell[-1]]}
                gap = difference(probability(event, given), probability(event, {each: given[each] for each in few}))
                yield Claim(
                    gap, "=", 0.0, f"the graph: {variable} is independent of {', '.join(sorted(set(many) - set(few)))}"
                )


def contradicted(graph: Graph, sample: Sample) -> list[str]:
    """Stratified chi-squared tests of each variable against the earlier ones outside its Markov blanket."""
    from scipy.special import chdtrc

    tests, earlier = [], list[str]()
    for variable, given in factorisation(graph, set(sample.values), {}):
        tests += [(variable, other, given) for other in reversed(earlier) if other not in given]
        earlier.append(variable)
    tests = [test for test in tests if sample.blurred not in (*test[:2], *test[2])][:MAX_TESTS]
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
