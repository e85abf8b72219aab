"""A table in memory: each column as its distinct values, and one code a row."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentcf.errors import DataError
from agentcf.quoting import listed, quote
from agentcf.tables.names import tidy
from agentcf.tables.numerals import MISSING, SHORTEST, is_numeral, read_numeral


@dataclass(frozen=True, eq=False)
class Column:
    values: NDArray[Any]
    """The distinct values, sorted: finite float64 numbers, or objects that are all `str`."""
    codes: NDArray[np.int32]
    """For each row, an index into `values`, or -1 if the cell is missing."""
    written: NDArray[Any] | None = None
    """Each row's own text, if a number in the column is not written in its shortest form, as `3.10` is not."""

    @property
    def is_text(self) -> bool:
        return self.values.dtype == object

    def tolist(self) -> list[float | str | None]:
        """Each row's value, with None for a missing one."""
        values = [*self.values.tolist(), None]
        return [values[code] for code in self.codes.tolist()]

    @cached_property
    def labels(self) -> "Column":
        """The column as text, as it was written. As names, `3.1` and `3.10` are two values."""
        if self.is_text:
            return self
        if self.written is None:
            return from_texts([*(np.format_float_positional(each, trim="-") for each in self.values), None], self.codes)
        return from_texts(*factorise(np.where(self.codes < 0, "", self.written).tolist()))

    def texts(self) -> list[str]:
        """Each row's cell as it was written, and empty if it is missing."""
        return [str(cell or "") for cell in self.labels.tolist()]

    @cached_property
    def merged(self) -> NDArray[np.float64]:
        """The numbers that are written in more than one way."""
        if self.written is None:
            return np.zeros(0)
        _, first = np.unique(self.labels.codes, return_index=True)
        codes = self.codes[first]
        return np.asarray(self.values[np.flatnonzero(np.bincount(codes[codes >= 0]) > 1)])

    @property
    def has_versions(self) -> bool:
        """Whether it tells `3.1` from `3.10`, so that its cells are labels. `1` beside `1.0` is only untidy."""
        return bool((self.merged % 1).any())


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """What messages call it."""
    rows: int
    header: tuple[str, ...]
    """Every column's name as written, whether or not it was read."""
    columns: dict[str, Column]
    weights: NDArray[np.float64] | None = None
    """How many cases each row counts as, if not one."""

    def column(self, name: str) -> Column:
        """A column that must be there."""
        if name not in self.columns:
            raise DataError(
                f"{self.name} has no column {quote(name)}. Its columns are {listed(self.header)}. Rename or add one."
            )
        return self.columns[name]

    def numbers(self, name: str) -> NDArray[np.float64]:
        """A column that must be numeric, one number a row, with NaN for a missing one."""
        column = self.column(name)
        values = column.values.tolist()
        if column.is_text:
            values = [np.nan if text.lower() in MISSING else _as_number(text) for text in values]
            if stray := [at for at, value in enumerate(values) if value is None]:
                # Blame a word before a number that is only written another way.
                stray = [at for at in stray if not is_numeral(column.values[at])] or stray
                row = int(np.argmax(np.isin(column.codes, stray)))
                raise DataError(
                    f"{self.name}, data row {row + 1}: column {quote(name)} must hold numbers, but has the text "
                    f"{quote(column.values[column.codes[row]])}. Write numbers one way, like -1234.5, with no units, "
                    "and leave unknown ones empty."
                )
        return np.array([*values, np.nan], np.float64)[column.codes]


def _as_number(text: str) -> float | None:
    """Text such as `007`, or a number that JSON has in quotes, once the caller has said that it is a number."""
    plain = re.fullmatch(r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?", text)
    return float(text) if plain else None


def factorise(cells: Sequence[Any]) -> tuple[list[Any], NDArray[np.int32]]:
    """The distinct cells in the order met, and each cell's place among them."""
    places: dict[Any, int] = defaultdict(itertools.count().__next__)
    codes = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
    return list(places), codes


def from_numbers(numbers: NDArray[Any], place: str) -> Column:
    """NaN is missing. `place` names the table and the column."""
    if np.isinf(numbers).any():
        row = np.argmax(np.isinf(numbers)) + 1
        raise DataError(f"{place}: data row {row} is infinite. Write a finite number, or leave it empty.")
    values = np.unique(numbers)
    # Searching a few values is quicker than sorting the rows again; searching many is slower.
    inverse = np.searchsorted(values, numbers) if len(values) < 1000 else np.unique(numbers, return_inverse=True)[1]
    codes = inverse.astype(np.int32)
    if len(values) and np.isnan(values[-1]):
        values = values[:-1]
        codes[codes == len(values)] = -1
    if values.dtype.kind in "iu" and len(values) and max(-int(values[0]), int(values[-1])) > 2**53:
        return from_texts(values.astype(str).tolist(), codes)  # As doubles, neighbouring ids would merge.
    if values.dtype.kind == "f" and values.itemsize < 8:
        values = values.astype(str)  # Or a single-precision 0.7 would fall below a threshold of 0.7.
    return Column(values.astype(np.float64) + 0.0, codes)


def from_texts(distinct: Sequence[str | None], codes: NDArray[np.int32]) -> Column:
    """A column of text, whatever it looks like. Empty text is missing."""
    texts = [tidy(text or "") for text in distinct]
    values = sorted(set(texts) - {""})
    places = {text: at for at, text in enumerate(values)}
    moved = np.array([places.get(text, -1) for text in texts], np.int32)
    return Column(np.array(values, object if values else np.float64), moved[codes])


def from_written(
    distinct: Sequence[str | None], codes: NDArray[np.int32], place: str, mark: str | None, grouping: bool = False
) -> Column:
    """A column of numbers if every cell is one, else of text.

    `mark` is the decimal sign of the rest of the file. With `grouping`, it is sure enough that the other sign
    may be taken to group thousands.
    """
    texts = [(text or "").strip() for text in distinct]
    readings = {sign: numbers for sign in ".," if (numbers := _all_numbers(texts, sign)) is not None}
    if not readings:
        return from_texts(distinct, codes)
    if len(readings) == 2 and not grouping:
        for text, point, comma in zip(texts, readings["."], readings[","], strict=True):
            if abs(point - comma) > 0 and not (mark and mark in text):
                raise DataError(
                    f"{place}: {quote(text)} could be {point:g} or {comma:g}. "
                    "Save the table as CSV with commas between cells, decimal points and no thousands separators."
                )
    numbers = readings[mark] if mark in readings else next(iter(readings.values()))
    column = from_numbers(np.array(numbers)[codes], place)
    shortest = all(number != number or re.fullmatch(SHORTEST, t) for t, number in zip(texts, numbers, strict=True))
    return column if shortest else replace(column, written=np.array(texts, object)[codes])


def _all_numbers(texts: list[str], mark: str) -> list[float] | None:
    numbers = []
    for text in texts:
        number = read_numeral(text, mark)
        if number is None and text and text.lower() not in MISSING:
            return None
        numbers.append(np.nan if number is None else number)
    return None if np.isnan(numbers).all() else numbers
