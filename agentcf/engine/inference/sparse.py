"""Elimination in causal order on lists of possible rows.

Dense tables grow with the product of the domains, which arithmetic makes large. Rows grow only with the noise.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from agentcf.engine.errors import Impossible, Inapplicable
from agentcf.engine.inference import noise
from agentcf.engine.twin_network import TwinQuery
from agentcf.engine.values import encode, equal_rows, same
from agentcf.language.arithmetic import (
    LARGE,
    Array,
    LostDigits,
    as_doubles,
    evaluate,
    evaluate_exactly,
    exact,
    is_large,
)
from agentcf.language.distributions import parameters, valid
from agentcf.language.expression import Expr, draws_in

MAX_ROWS = 2**21
Column = int | tuple[str, float]
"""A node, or a draw as its source and its place in the line."""


class _Rows:
    def __init__(self, memory: int) -> None:
        self.memory = memory
        self.columns: dict[Column, Array] = {}
        self.weights: Array = np.ones(1)

    def take(self, rows: Array) -> None:
        self.columns = {key: column[rows] for key, column in self.columns.items()}
        self.weights = self.weights[rows]

    def branch(self, key: Column, values: Array, chances: Any) -> None:
        count = len(self.weights) * len(values)
        if count > MAX_ROWS or count * (len(self.columns) + 2) * 32 > self.memory:
            raise Inapplicable("the model has too many possible cases for exact inference within the memory limit")
        table = np.broadcast_to(chances(), (len(self.weights), len(values)))
        rows, options = table.nonzero()
        self.take(rows)
        self.columns[key], self.weights = values[options], self.weights * table[rows, options]

    def forget(self, keys: Sequence[Column]) -> None:
        for key in keys:
            del self.columns[key]
        coded = (np.unique(column, return_inverse=True) for column in self.columns.values())
        first, group = equal_rows(np.zeros(len(self.weights)), ((index, len(values)) for values, index in coded))
        weights = np.bincount(group, self.weights)
        self.take(first)
        self.weights = weights


def sweep(twin: TwinQuery, keep: Sequence[Column], memory: int, normalise: bool = True) -> tuple[Array, Array]:
    """The possible joint values of the kept nodes and draws, and their weights with the evidence."""
    network, rows = twin.network, _Rows(memory)
    order = _step_by_step(twin)
    last_read: dict[Column, int] = {}
    for index in order:
        node = network.nodes[index]
        last_read |= dict.fromkeys((index, *node.inputs), index)
        last_read |= {(node.source, draw.number): index for draw in draws_in(node.expr)}
    for index in order:
        _extend(twin, index, rows)
        if index in twin.observed:
            rows.take(np.flatnonzero(_matches(rows.columns[index], twin.observed[index])))
            if not len(rows.weights):
                raise Impossible
            rows.weights = rows.weights / (rows.weights.max() if normalise else 1.0)
        if spent := [key for key in rows.columns if last_read[key] == index and key not in keep]:
            rows.forget(spent)
    return np.array([as_doubles(rows.columns[key]) for key in keep]).reshape(
        len(keep), len(rows.weights)
    ).T, rows.weights


def _step_by_step(twin: TwinQuery) -> list[int]:
    """An order that keeps a variable's copies together, so that its noise can be forgotten soon."""
    position = {name: at for at, name in enumerate(twin.network.structure.variables)}
    ready: list[int] = []
    for node in twin.network.nodes:
        ready.append(max([position.get(node.variable, -1), *(ready[at] for at in node.inputs)]))
    return sorted(range(len(ready)), key=ready.__getitem__)


def _extend(twin: TwinQuery, index: int, rows: _Rows) -> None:
    network = twin.network
    node = network.nodes[index]
    if index in network.open:
        values = [twin.observed[index]] if index in twin.observed else network.domain(index)
        if not values:
            raise Inapplicable(f"`{node.variable}` takes any number")
        rows.branch(index, np.array(values), lambda: 1.0)
        return

    def leaf(part: Expr) -> Any:
        if part.op == "text":
            return encode(part.text)
        key = node.input(part.text) if part.op == "name" else (node.source, part.number)
        return rows.columns[key]

    for draw in draws_in(node.expr):
        fixed = noise.fixed_parameters(draw)
        if fixed is None and len(network.copies[node.source]) > 1:
            raise Inapplicable(f"the worlds share the Gumbel noise of `{node.variable}`")
        if (node.source, draw.number) not in rows.columns:
            _branch_on(
                draw, [as_doubles(_computed(p, leaf)).reshape(-1, 1) for p in parameters(draw)], node.source, rows
            )
    rows.columns[index] = np.broadcast_to(_computed(node.expr, leaf), rows.weights.shape)


def _computed(expr: Expr, leaf: Callable[[Expr], Any]) -> Array:
    """Doubles, or exact numbers if some are too large for doubles to keep whole."""

    def small(part: Expr) -> Any:
        if np.asarray(column := leaf(part)).dtype == object or is_large(column).any():
            raise LostDigits
        return column

    with suppress(LostDigits):
        if not is_large(column := np.asarray(evaluate(expr, small))).any():
            return column
    column = evaluate_exactly(expr, leaf)
    return column if any(abs(each) >= LARGE for each in column) else as_doubles(column)


def _matches(column: Array, seen: float) -> Any:
    found = same(as_doubles(column), seen)
    if column.dtype == object and abs(seen) >= LARGE:
        found &= np.array([isinstance(each, float) or each == exact(seen) for each in column])
    return found


def _branch_on(draw: Expr, values: list[Array], source: str, rows: _Rows) -> None:
    support = noise.support(draw, values)
    if support is None:
        raise Inapplicable(f"`{source}` has noise with no short list of values")

    def chances() -> Array:
        fine = valid(draw.op, values)
        with np.errstate(all="ignore"):
            return np.concatenate([np.where(fine, noise.probability(draw, values, support), 0.0), ~fine], axis=1)

    rows.branch((source, draw.number), np.append(support, np.nan), chances)
