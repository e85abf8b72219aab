"""Find the header, under any title, and the decimal sign in the first rows of a text table."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TextIO

from agentcf.errors import DataError
from agentcf.quoting import quote
from agentcf.tables.names import loose
from agentcf.tables.numerals import MISSING, is_numeral, marks_in

SAMPLE_ROWS = 200
MAX_ROW_BYTES = 10_000_000
MAX_COLUMNS = 10_000


class Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def extent(self) -> int:
        return max(at for at, cell in enumerate(self.cells, 1) if cell)


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Row
    width: int
    """The columns that a row must have. Separators at the ends of lines add none."""
    mark: str | None
    """The decimal sign, if the file shows it."""
    grouping: bool
    """Whether that sign is also the usual one with this separator, so that the other must group thousands."""


def rows_of(file: TextIO, separator: str, after: int = 0, strict: bool = False) -> Iterator[Row]:
    """The rows that hold anything, after a line. A `csv.Error` carries the line on which its row starts."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    file.seek(0)
    reader = csv.reader(itertools.islice(file, after, None), delimiter=separator, skipinitialspace=True, strict=strict)
    line = after
    try:
        for cells in reader:
            row = Row(line + 1, line := after + reader.line_num, [cell.strip() for cell in cells])
            if any(row.cells):
                yield row
    except csv.Error:
        raise csv.Error(line + 1) from None


def find_layout(name: str, file: TextIO, separator: str, wanted: Sequence[str]) -> Layout:
    file.seek(0)
    declared = re.fullmatch(r'"?sep=([\t;,|:])"?\s*', file.readline(100), re.IGNORECASE)
    names = {loose(column) for column in wanted}

    def sample(separator: str) -> list[Row]:
        return list(itertools.islice(rows_of(file, separator, after=bool(declared)), SAMPLE_ROWS))

    rows = sample(separator := declared[1] if declared else separator)
    # Decimal commas, or lists inside cells, can pass for separators.
    if not declared and (names or separator == ",") and not any(_matches(row, names) for row in rows[:50]):
        rows = sample(separator := next((each for each in "\t;,|" if _is_split(sample(each), names)), separator))
    if not rows:
        raise DataError(f"{name} is empty. Save it again, with a header and at least one row.")
    at = _header_at(rows, names)
    header, body = rows[at], rows[at + 1 :]
    if any("\0" in cell for cell in header.cells):
        raise DataError(f"{name} is not UTF-8 text. Save it as CSV in UTF-8.")
    if len(header.cells) > MAX_COLUMNS:
        raise DataError(f"{name} is past the limit of {MAX_COLUMNS:,} columns. Keep those that you need.")
    # Under a title, one number is enough doubt: the real header may have been taken for the title.
    numerals = sum(map(is_numeral, header.cells))
    if not _matches(header, names) and numerals >= (1 if at else header.filled):
        raise DataError(
            f"{name}, line {header.line}: {quote(separator.join(header.cells))} looks like data, not a header. "
            "Put a row with a name for every column above the data."
        )
    _refuse_second_header(name, separator, body)
    marks = marks_in(cell for row in body for cell in row.cells)
    grouping = marks == {{",": ".", ";": ","}.get(separator)}
    mark = next(iter(marks)) if len(marks) == 1 else None if marks or separator != "," else "."
    return Layout(separator, header, header.extent, mark, grouping)


def _matches(row: Row, names: set[str]) -> int:
    return len(names.intersection(loose(cell) for cell in row.cells if len(cell) < 200)) if names else 0


def _is_split(rows: list[Row], names: set[str]) -> bool:
    """Whether every row has several cells, from the wanted names down or else from the top."""
    start = next((at for at, row in enumerate(rows[:50]) if _matches(row, names)), 0)
    return all(len(row.cells) > 1 for row in rows[start:])


def _header_at(rows: list[Row], names: set[str]) -> int:
    """The first row that is not a title, unless the wanted names are plainly in another."""
    extents = Counter(row.extent for row in rows)
    usual = max(extents, key=lambda extent: (extents[extent], extent))

    def is_title(row: Row) -> bool:
        unnamed_index = not row.cells[0] and row.filled == usual - 1
        remark = row.cells[0].startswith("#") and len(row.cells) < usual
        return remark or (row.filled * 2 <= usual and not unnamed_index)

    first = next((at for at, row in enumerate(rows) if not is_title(row)), 0)
    best = max(range(min(len(rows), 50)), key=lambda at: (_matches(rows[at], names), at == first))
    if best <= first:
        return best if _matches(rows[best], names) else first
    stands_apart = rows[best].line > rows[best - 1].last_line + 1 or all(
        row.filled < rows[best].filled for row in rows[:best]
    )
    return best if stands_apart or _matches(rows[best], names) > 1 else first


def _refuse_second_header(name: str, separator: str, body: list[Row]) -> None:
    """A row of units, or of more names, would turn every numeric column under it into text."""
    if len(body) < 3 or any(map(is_numeral, body[0].cells)):
        return
    first, words, gaps = body[0], 0, 0
    for at, cell in enumerate(first.cells):
        below = [row.cells[at] for row in body[1:] if at < len(row.cells) and row.cells[at]]
        if cell and cell.lower() not in MISSING and below and all(map(is_numeral, below)):
            words += 1
        gaps += (not cell and len(below) == len(body) - 1) or cell.startswith(("(", "["))
    if words and words + gaps > 1:
        raise DataError(
            f"{name}, line {first.line}: {quote(separator.join(first.cells))} looks like units or a second header. "
            "Keep one row of column names, with the data right under it."
        )
