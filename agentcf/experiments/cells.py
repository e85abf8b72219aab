"""A table's cells as labels, as outcomes, and as rows for a user's function."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentcf.errors import DataError
from agentcf.tables import Table, read_table
from agentcf.tables.names import shown, tidy
from agentcf.tables.numerals import MISSING, read_numeral

Label = int | float | str
TIE = 0.5
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def read_cases(source: object, wanted: Sequence[str | None] | None) -> Table:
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


def labels(table: Table, name: str, rows: NDArray[Any] | slice = slice(None)) -> list[Label | None]:
    column = table.column(name)
    codes = column.codes[rows].tolist()
    found = {code: None if code < 0 else label(column.values[code]) for code in set(codes)}
    return [found[code] for code in codes]


def required_labels(table: Table, name: str) -> list[Label]:
    insist(table, name, table.column(name).codes >= 0, "must have a value. Fill it in, or delete the row")
    return [each for each in labels(table, name) if each is not None]


def rows_of(table: Table, hidden: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
    names = [name for name in table.columns if name not in hidden]
    cells = [labels(table, name) for name in names]
    return ({name: column[at] for name, column in zip(names, cells, strict=True)} for at in range(table.rows))


def measures(table: Table, name: str) -> NDArray[np.float64]:
    """Numbers, with true and yes as 1, false and no as 0, and NaN where missing."""
    column = table.column(name)
    if not (column.is_text and any(text.lower() in _TRUTHS for text in column.values)):
        return table.numbers(name)
    found = [
        np.nan if text in MISSING else _TRUTHS.get(text, read_numeral(text, ".")) for text in _lower(column.values)
    ]
    known = np.array([*(each is not None for each in found), True])[column.codes]
    insist(table, name, known, "must be a number, true or false, or yes or no. Leave unknown ones empty")
    return np.array([*found, np.nan], np.float64)[column.codes]


def binary_outcomes(table: Table, name: str, positive: Label | None) -> NDArray[np.float64]:
    """1, 0, `TIE`, or NaN where missing. With `positive`, that value is 1 and every other is 0."""
    column = table.column(name)
    rule = "must be 1 or 0 (true or false, yes or no; 0.5 for a tie). Or name the value that is 1, as `positive`"
    if positive is None:
        if column.is_text:
            known = [text in _TRUTHS or text in MISSING or text in ("0", "1", "0.5") for text in _lower(column.values)]
            insist(table, name, np.array([*known, True])[column.codes], rule)
        outcomes = measures(table, name)
        insist(table, name, np.isnan(outcomes) | np.isin(outcomes, (0, TIE, 1)), rule)
        return outcomes
    wanted = str(label(positive)).lower()
    texts = [str(label(value)).lower() for value in column.values.tolist()]
    if wanted not in texts:
        raise DataError(f"{table.name}: column {shown(name)} never has {shown(str(positive))}. Check its spelling.")
    coded = [1.0 if text == wanted else np.nan if text in MISSING else 0.0 for text in texts]
    return np.array([*coded, np.nan])[column.codes]


def insist(table: Table, name: str, valid: NDArray[np.bool_], rule: str) -> None:
    """Name the first row that breaks a rule."""
    if not valid.all():
        row = int(np.argmin(valid))
        cell = labels(table, name, slice(row, row + 1))[0]
        found = "is empty" if cell is None else f"has {shown(str(cell))}"
        raise DataError(f"{table.name}, data row {row + 1}: column {shown(name)} {found}, but {rule}.")


def _lower(texts: NDArray[Any]) -> list[str]:
    return [text.lower() for text in texts]
