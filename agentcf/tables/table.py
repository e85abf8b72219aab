"""A table in memory: each column as its distinct values, and one code a row."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentcf.errors import DataError
from agentcf.tables.names import listed, shown
from agentcf.tables.numerals import MISSING, is_numeral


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
            texts, codes = [np.format_float_positional(each, trim="-") for each in self.values], self.codes
        else:
            texts, codes = [text.strip() for text in self.written], np.arange(len(self.codes), dtype=np.int32)
            codes[self.codes < 0] = -1
        values = sorted({texts[code] for code in codes[codes >= 0].tolist()})
        places = {text: at for at, text in enumerate(values)}
        return Column(np.array(values, object), np.array([*(places.get(t, -1) for t in texts), -1], np.int32)[codes])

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
                f"{self.name} has no column {shown(name)}. Its columns are {listed(self.header)}. Rename or add one."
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
                    f"{self.name}, data row {row + 1}: column {shown(name)} must hold numbers, but has the text "
                    f"{shown(column.values[column.codes[row]])}. Write numbers one way, like -1234.5, with no units, "
                    "and leave unknown ones empty."
                )
        return np.array([*values, np.nan], np.float64)[column.codes]


def _as_number(text: str) -> float | None:
    """Text such as `007`, or a number that JSON has in quotes, once the caller has said that it is a number."""
    plain = re.fullmatch(r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?", text)
    return float(text) if plain else None
