"""Tables in which a row stands for many cases."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from agentcf.errors import DataError
from agentcf.quoting import quote
from agentcf.tables.names import locate, loose
from agentcf.tables.sources import read_table
from agentcf.tables.table import Column, Table

Weights = str | bool | None
"""A column's name, False if each row is one case, or None if the user has not said."""

MOST_LEVELS = 200
_COUNT = re.compile(r"counts?|count(_star)?\(.*\)|n|n_?obs|freq|frequency|tally|(sample|survey|case|row)_weights?")
_ID = re.compile(r"(.*_)?(id|index|seed|year)")


def read_weighted(source: object, wanted: Sequence[str], weights: Weights) -> Table:
    """The wanted columns, and how many cases each row counts as."""
    if isinstance(weights, str):
        if weights in wanted:
            raise DataError(f"{quote(weights)} is a variable, so it cannot hold the weights too. Name another column.")
        table = read_table(source, [*wanted, weights])
        columns = {name: column for name, column in table.columns.items() if name != weights}
        return replace(table, columns=columns, weights=_weights(table, weights))
    if weights not in (None, False):
        raise DataError("`weights` takes the name of a column, or False if each row is one case.")
    table = read_table(source, wanted)
    if weights is None and (name := _counts_in(source, table)):
        raise DataError(
            f"{table.name} looks aggregated: column {quote(name)} may say how many cases each row stands for. If so, "
            f"name it with --weights (in Python, `weights=`). If each row is one case, pass --unweighted "
            "(`weights=False`)."
        )
    return table


def _weights(table: Table, name: str) -> np.ndarray:
    weights = table.numbers(name)
    if not (valid := (weights >= 0) & (weights <= 1e15)).all():
        raise DataError(
            f"{table.name}, data row {np.argmin(valid) + 1}: column {quote(name)} must hold a weight from 0 to 1e15. "
            "Fill it in, or delete the row."
        )
    if not weights.any():
        raise DataError(f"{table.name}: every weight in column {quote(name)} is 0. Name the column of counts.")
    # Fractions do not say how many cases there were. If no row counts for more than one, no interval is too narrow.
    return weights if (weights % 1 == 0).all() else weights / weights.max()


def _counts_in(source: object, table: Table) -> str | None:
    """An unread column that is named as counts are, or that could be counts where no two rows are alike."""
    read = set(locate(table.name, table.header, list(table.columns)).values())
    unread = [name for at, name in enumerate(table.header) if name and at not in read]
    suspects = [name for name in unread if _COUNT.fullmatch(loose(name))]
    if _is_grouped(table):
        suspects += [name for name in unread if not _ID.fullmatch(loose(name))][:20]
    for name in suspects:
        with suppress(DataError):
            if _could_count(read_table(source, [name]).numbers(name), loose(name)):
                return name
    return None


def _is_grouped(table: Table) -> bool:
    """Whether each row has a combination of values of its own, as after a `group by`."""
    columns: list[Column] = list(table.columns.values())
    sizes = [len(column.values) for column in columns]
    if not columns or max(sizes) > MOST_LEVELS or table.rows > np.prod(np.add(sizes, 1.0)):
        return False
    # A measurement that differs from row to row makes them all distinct too.
    if len(columns) > 1 and max(sizes) == table.rows > 4:
        return False
    return len(np.unique(np.stack([column.codes for column in columns]), axis=1).T) == table.rows


def _could_count(numbers: np.ndarray, name: str) -> bool:
    numbers = numbers[~np.isnan(numbers)]
    if (numbers < 0).any() or (numbers == 1).all():
        return False
    if name != "n" and _COUNT.fullmatch(name):
        return True
    numbered = (np.diff(numbers) == 1).all() or (name != "n" and np.ptp(numbers) == 0)
    shares = np.isclose(numbers.sum(), (1, 100), rtol=0.02).any()
    return bool(not numbered and (shares or (numbers % 1 == 0).all() or name in ("weight", "weights", "w")))
