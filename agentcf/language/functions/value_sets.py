"""Value-set analysis: what an expression can be over all the inputs and draws. This is what bounds a loop."""

import itertools
import math
from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from agentcf.language.arithmetic import OPERATORS, Array, apply, constant
from agentcf.language.expression import Expr, names_in

MAX_CELLS = 20_000
MAX_TOTAL_CELLS = 5_000_000
MAX_AXES = 16


class _Table(NamedTuple):
    """A value for each setting of some inputs. NaN is one that is not known."""

    axes: tuple[int, ...]
    cells: Array


_UNKNOWN = _Table((), np.array(np.nan))


class ValueSets:
    """`unlisted` stands in for an input or a draw whose values are not listed."""

    def __init__(self, expressions: Mapping[str, Expr], unlisted: float = math.nan) -> None:
        self._expressions, self._unlisted = expressions, unlisted
        self._tables: dict[str, _Table] = {}
        self._codes: dict[str, int] = {}
        self._axes = itertools.count()
        self._cells = 0

    def values(self, expr: Expr) -> list[float] | None:
        """Every value that it takes, and perhaps more; None if they are not known."""
        waiting = list(names_in(expr))
        while waiting:
            key = waiting.pop()
            if key not in self._tables:
                if unread := [each for each in names_in(self._expressions[key]) if each not in self._tables]:
                    waiting += [key, *unread]
                else:
                    self._tables[key] = self._table(self._expressions[key])
        found = np.unique(self._table(expr).cells)
        return None if np.isnan(found).any() else list(found.tolist())

    def _table(self, expr: Expr) -> _Table:
        if expr.op not in (*OPERATORS, "name", "number", "text"):
            options = {"input": expr.args, "categorical": expr.args[::2]}.get(expr.op, ())
            values = [0.0, 1.0] if expr.op == "bernoulli" else [self._value(each, {}) for each in options]
            return self._apart(np.array(values or [self._unlisted]))
        tables = {key: self._tables[key] for key in names_in(expr)}
        if _too_large(_sizes(tables)):
            # Forgetting how the operands go together only adds cases, so a bound that is found still holds.
            tables = {key: self._apart(table.cells) for key, table in tables.items()}
        sizes = _sizes(tables)
        if _too_large(sizes) or self._cells > MAX_TOTAL_CELLS:
            return _UNKNOWN
        self._cells += math.prod(sizes.values())
        grids = {
            key: table.cells.reshape([size if axis in table.axes else 1 for axis, size in sizes.items()])
            for key, table in tables.items()
        }
        with np.errstate(all="ignore"):
            cells = np.broadcast_to(self._value(expr, grids), list(sizes.values()))
        return _Table((), np.array(cells.flat[0])) if (cells == cells.flat[0]).all() else _Table(tuple(sizes), cells)

    def _apart(self, cells: Array) -> _Table:
        values = np.unique(cells)
        return _Table((next(self._axes),), values) if len(values) > 1 else _Table((), values.reshape(()))

    def _value(self, expr: Expr, grids: Mapping[str, Array]) -> Any:
        if expr.op == "name":
            return grids[expr.text]
        if expr.op == "text":
            return float(self._codes.setdefault(expr.text, len(self._codes)))
        if expr.op == "number":
            return constant(expr)
        args = [self._value(each, grids) for each in expr.args]
        value = apply(expr, args)
        if expr.op == "and":
            return np.where(reduce(np.logical_or, [each == 0 for each in args]), 0.0, value)
        if expr.op == "or":
            return np.where(reduce(np.logical_or, [np.abs(each) > 0 for each in args]), 1.0, value)
        return value


def _sizes(tables: Mapping[str, _Table]) -> dict[int, int]:
    return dict(sorted({pair for axes, cells in tables.values() for pair in zip(axes, cells.shape, strict=True)}))


def _too_large(sizes: Mapping[int, int]) -> bool:
    return len(sizes) > MAX_AXES or math.prod(sizes.values()) > MAX_CELLS
