"""A table's cells as labels, as outcomes, and as rows for a user's function."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentcf.errors import DataError
from agentcf.quoting import quote
from agentcf.tables import Column, Table, read_table
from agentcf.tables.grades import has_grades, read_grades
from agentcf.tables.names import tidy
from agentcf.tables.numerals import MISSING, read_numeral

Label = int | float | str
TIE = 0.5


def read_log(source: object, wanted: Sequence[str | None] | None) -> Table:
    """Any table, or a list of dicts."""
    if isinstance(source, list | tuple) and all(isinstance(row, Mapping) for row in source):
        source = {key: [row.get(key) for row in source] for key in dict.fromkeys(key for row in source for key in row)}
    return read_table(source, None if wanted is None else list(dict.fromkeys(filter(None, wanted))))


def label(cell: Any) -> Label:
    """A value as tables hold it, so that the action 3 in code is the action `3.0` in a file."""
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, int | float | np.number):
        return int(cell) if float(cell).is_integer() else float(cell)
    return tidy(str(cell))


def values(column: Column, rows: NDArray[Any] | slice = slice(None)) -> list[Label | None]:
    codes = column.codes[rows].tolist()
    found = {code: None if code < 0 else label(column.values[code]) for code in set(codes)}
    return [found[code] for code in codes]


def labels(table: Table, name: str, rows: NDArray[Any] | slice = slice(None)) -> list[Label | None]:
    """Ids and names, as numbers only where that loses nothing. pandas writes the whole number 3 as `3.0`."""
    column = table.column(name)
    lossless = column.written is None or not ((column.values % 1).any() or len(column.merged))
    return values(column if lossless else column.labels, rows)


def required_labels(table: Table, name: str) -> list[Label]:
    insist(table, name, table.column(name).codes >= 0, "must have a value. Fill it in, or delete the row")
    return [each for each in labels(table, name) if each is not None]


def rows_of(table: Table, hidden: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
    names = [name for name in table.columns if name not in hidden]
    cells = [values(table.columns[name]) for name in names]
    return ({name: column[at] for name, column in zip(names, cells, strict=True)} for at in range(table.rows))


def measures(table: Table, name: str) -> NDArray[np.float64]:
    """Numbers, with grades such as true, PASS and C as 1, their opposites as 0, and NaN where missing."""
    column = table.column(name)
    if not (column.is_text and has_grades(column.values)):
        return table.numbers(name)
    found = read_grades(column.values)
    known = np.array([*(each is not None for each in found), True])[column.codes]
    insist(table, name, known, "must be a number, or a grade such as true or false. Leave unknown ones empty")
    return np.array([*found, np.nan], np.float64)[column.codes]


def binary_outcomes(table: Table, name: str, positive: Label | None) -> NDArray[np.float64]:
    """1, 0, `TIE`, or NaN where missing. With `positive`, that value is 1 and every other is 0."""
    column = table.column(name)
    rule = (
        "must be 1 or 0 (or a grade such as true or false; 0.5 for a tie). Or name the value that is 1, as `positive`"
    )
    if positive is None:
        if column.is_text:
            known = [grade is not None for grade in read_grades(column.values)]
            insist(table, name, np.array([*known, True])[column.codes], rule)
        outcomes = measures(table, name)
        insist(table, name, np.isnan(outcomes) | np.isin(outcomes, (0, TIE, 1)), rule)
        return outcomes
    wanted = str(label(positive)).lower()
    if column.has_versions:
        column = column.labels
    elif not column.is_text and (number := read_numeral(wanted, ".")) is not None:
        wanted = str(label(number))
    texts = [str(label(value)).lower() for value in column.values.tolist()]
    if wanted not in texts:
        raise DataError(f"{table.name}: column {quote(name)} never has {quote(str(positive))}. Check its spelling.")
    coded = [1.0 if text == wanted else np.nan if text in MISSING else 0.0 for text in texts]
    return np.array([*coded, np.nan])[column.codes]


def insist(table: Table, name: str, valid: NDArray[np.bool_], rule: str) -> None:
    """Name the first row that breaks a rule."""
    if not valid.all():
        row = int(np.argmin(valid))
        cell = labels(table, name, slice(row, row + 1))[0]
        found = "is empty" if cell is None else f"has {quote(str(cell))}"
        raise DataError(f"{table.name}, data row {row + 1}: column {quote(name)} {found}, but {rule}.")
