"""A table in memory: each column as its distinct values, and one code a row."""

from dataclasses import dataclass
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

    @property
    def is_text(self) -> bool:
        return self.values.dtype == object

    def tolist(self) -> list[float | str | None]:
        """Each row's value, with None for a missing one."""
        values = [*self.values.tolist(), None]
        return [values[code] for code in self.codes.tolist()]


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """What messages call it."""
    rows: int
    header: tuple[str, ...]
    """Every column's name as written, whether or not it was read."""
    columns: dict[str, Column]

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
        if column.is_text:
            words = [
                at for at, text in enumerate(column.values) if not is_numeral(text) and text.lower() not in MISSING
            ]
            row = int(np.argmax(np.isin(column.codes, words) if words else column.codes >= 0))
            raise DataError(
                f"{self.name}, data row {row + 1}: column {shown(name)} must hold numbers, but has the text "
                f"{shown(column.values[column.codes[row]])}. Write numbers one way, like -1234.5, with no units, "
                "quotes or leading zeros, and leave unknown ones empty."
            )
        return np.append(column.values, np.nan)[column.codes]
