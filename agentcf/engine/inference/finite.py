"""Exact inference on finite networks: dense elimination, or a sparse sweep where that is smaller."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from agentcf.engine.cache import cached
from agentcf.engine.errors import Impossible, Inapplicable
from agentcf.engine.inference.elimination import Plan
from agentcf.engine.inference.marginal import Marginal
from agentcf.engine.inference.sparse import sweep
from agentcf.engine.inference.tabulation import NotFinite, Tables
from agentcf.engine.twin_network import Network, TwinQuery
from agentcf.engine.values import same
from agentcf.language.arithmetic import Array
from agentcf.language.gc_pause import collector_paused

METHOD = "variable elimination"
DEFAULT_MEMORY = 2**30
BYTES_PER_CELL = 32
"""A step holds its operands, their product and the sum at once."""
TRY_SPARSE_ABOVE = 2**22
SPARSE_FLOOR = 2**24
"""Bytes that the sparse attempt may always use. Past the dense table's size, it is no longer the cheaper one."""


def tables_of(network: Network) -> Tables:
    if "tables" not in network.plans:
        try:
            network.plans["tables"] = Tables(network)
        except Inapplicable as why:
            network.plans["tables"] = why.with_traceback(None)
    tables: Tables | Inapplicable = network.plans["tables"]
    if isinstance(tables, Inapplicable):
        raise type(tables)(*tables.args)
    return tables


def observed_indices(tables: Tables, twin: TwinQuery) -> dict[int, int]:
    """Each observed or constant axis, with the place of its value in its domain."""
    if tables in twin.memo:
        return dict(twin.memo[tables])
    indices = dict(tables.constants)
    for node, value in twin.observed.items():
        axis = tables.axis_of[node]
        try:
            index = tables.domains[axis].index(value)
        except ValueError:
            index = _nearest(tables.domains[axis], value)
        if indices.setdefault(axis, index) != index:
            raise Impossible
    twin.memo[tables] = indices
    return dict(indices)


def _nearest(values: tuple[float, ...], value: float) -> int:
    close = np.flatnonzero(same(np.array(values), value))
    if not len(close):
        raise Impossible
    return int(close[0])


def plan_for(tables: Tables, observed: dict[int, int], keep: Sequence[int], noise: bool = False) -> Plan:
    def make() -> Plan:
        needed = {*observed, *keep, *(tables.priors if noise else ())}
        return Plan(tables.factors(needed), tables.sizes, observed, keep)

    return cached(tables.network.plans, (tuple(observed), tuple(keep), noise), make)


@collector_paused()
def joint(
    twin: TwinQuery, nodes: Sequence[int], memory: int = DEFAULT_MEMORY, normalise: bool = True
) -> tuple[Array, Array]:
    """The possible joint values of some nodes, one row each, and each row's weight together with the evidence.

    A node that the model leaves open adds no weight of its own, whatever its value.
    """
    if twin.contradictory:
        raise Impossible
    try:
        tables = tables_of(twin.network)
    except NotFinite:
        if _reals_are_observed(twin):
            with suppress(Inapplicable):
                return sweep(twin, nodes, memory, normalise)
        raise
    except Inapplicable:
        return sweep(twin, nodes, memory, normalise)
    if tables.large:
        with suppress(Inapplicable):
            return sweep(twin, nodes, memory, normalise)
    observed = observed_indices(tables, twin)
    axes = [tables.axis_of[node] for node in nodes]
    keep = [axis for axis in dict.fromkeys(axes) if axis not in observed]
    plan = plan_for(tables, observed, keep)
    fits = plan.cells * BYTES_PER_CELL <= memory
    if plan.cells > TRY_SPARSE_ABOVE or not fits:
        try:
            return sweep(twin, nodes, min(memory, max(plan.cells, SPARSE_FLOOR)) if fits else memory, normalise)
        except Inapplicable:
            if not fits:
                need = f"{plan.cells * BYTES_PER_CELL / 2**30:.3g} GiB" if plan.cells < 2**60 else "far more"
                raise Inapplicable(f"exact inference needs {need}, and the limit is {memory / 2**30:.3g} GiB") from None
    weights = plan.run(observed, normalise).reshape(-1)
    (cells,) = weights.nonzero()
    if not len(cells):
        raise Impossible
    indices = observed | dict(
        zip(keep, np.unravel_index(cells, [tables.sizes[a] for a in keep]) if keep else (), strict=True)
    )
    rows = np.empty((len(cells), len(axes)))
    for column, axis in enumerate(axes):
        rows[:, column] = np.array(tables.domains[axis])[indices[axis]]
    return rows, weights[cells]


@collector_paused()
def prior_mean(twin: TwinQuery, memory: int) -> float:
    """The target's mean without the evidence, from the tables that the query already has."""
    tables = tables_of(twin.network)
    target = tables.axis_of[twin.targets[0]]
    if twin.network.open or tables.large or target in tables.constants:
        raise Inapplicable("the tables do not give it")
    plan = Plan(tables.factors({target}, tables.behind([target])), tables.sizes, tables.constants, [target])
    if plan.cells > min(TRY_SPARSE_ABOVE, memory / BYTES_PER_CELL):
        raise Inapplicable("too wide")
    weights, values = plan.run(tables.constants, remember=False), np.array(tables.domains[target])
    return float(weights[weights > 0] @ values[weights > 0] / weights.sum())


def _reals_are_observed(twin: TwinQuery) -> bool:
    """Once observed, a real input is as good as finite."""
    network = twin.network
    real = {at for at in network.open if not network.domain(at)}
    return bool(real) and real <= twin.observed.keys()


def marginals(twin: TwinQuery, memory: int) -> list[Marginal]:
    """The target's distribution, once for each setting of the open nodes under which the evidence is possible."""
    unseen = twin.unobserved
    rows, weights = joint(twin, [*unseen, twin.targets[0]], memory)
    if not unseen:
        return [Marginal(rows[:, 0], weights / weights.sum(), METHOD)]
    _, setting = np.unique(rows[:, :-1], axis=0, return_inverse=True)
    values, value = np.unique(rows[:, -1], return_inverse=True)
    table = np.zeros((setting.max() + 1, len(values)))
    np.add.at(table, (setting.reshape(-1), value), weights)
    distinct = np.unique(table / table.sum(1, keepdims=True), axis=0)
    return [Marginal(values[row > 0], row[row > 0], METHOD) for row in distinct]
