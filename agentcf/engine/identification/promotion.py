"""Writes a table that facts or data give in full as a `~` line, so that continuous mechanisms can read it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from agentcf.engine.graph import valued_graph
from agentcf.engine.identification.knowledge import Knowledge
from agentcf.engine.inference.outcome import Unsuited
from agentcf.language.arithmetic import Array
from agentcf.language.expression import Expr, equals, literal, name

MAX_CELLS = 128


def with_tables_from_facts(knowledge: Knowledge, names: set[str]) -> Knowledge | None:
    """None if no unconfounded ancestor of the names has such a table."""
    structure, graph = knowledge.structure, valued_graph(knowledge.structure)

    def chance(cells: Array, parents: tuple[str, ...]) -> Expr:
        if not parents:
            return literal(float(cells))
        lookup = chance(cells[0], parents[1:])
        for value, row in zip((knowledge.domains[parents[0]] or ())[1:], cells[1:], strict=True):
            lookup = Expr("if", (chance(row, parents[1:]), equals(name(parents[0]), literal(value)), lookup))
        return lookup

    promoted = {}
    for each in graph.ancestors(names) - graph.siblings.keys():
        variable, parents = structure.variables[each], graph.parents[each]
        if variable.mechanism or variable.conditional:
            continue
        with suppress(Unsuited):
            table = knowledge.conditional(each, parents)
            if table.size <= MAX_CELLS and not np.isnan(table).any():
                pairs = [(literal(v), chance(table[..., at], parents)) for at, v in enumerate(variable.values or ())]
                promoted[each] = replace(variable, conditional=Expr("categorical", sum(pairs, ())))
    if not promoted:
        return None
    return replace(knowledge, structure=replace(structure, variables=structure.variables | promoted, cache={}))
