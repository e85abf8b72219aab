"""CSV and TSV files. DuckDB finds the separator, and reads the rows under the header as text.

It is not left to guess the rest: it would skip the rows above a malformed one as notes, and read `3.10` as 3.1.
"""

import csv
import itertools
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import duckdb

from agentcf.errors import DataError
from agentcf.quoting import quote
from agentcf.tables.database import Database, fetch_cells, fetch_numbers, fetch_texts, one_row
from agentcf.tables.header import MAX_ROW_BYTES, SAMPLE_ROWS, Layout, find_layout, rows_of
from agentcf.tables.names import locate
from agentcf.tables.numerals import SHORTEST, plain_pattern
from agentcf.tables.table import Column, Table, from_written
from agentcf.tables.totals import drop_totals

_SAMPLE_CHARACTERS = 50_000
_SPARE = 3
"""Separators that a row may have past the header's last."""
_LAST = "\x1eend"
"""A row added to the copy. DuckDB drops whatever follows an unclosed quote, and then this is missing."""


def read_delimited(path: Path, wanted: Sequence[str] | None, database: Database, copy: Path) -> Table:
    name = path.name
    with path.open(encoding="utf-8-sig") as file:
        try:
            layout = find_layout(name, file, _sniff(database, file, copy.with_name("sample")), wanted or ())
            header = tuple(layout.header.cells[: layout.width])
            places = locate(name, header, wanted)
            _copy_body(file, layout, copy)
            if not _load(database, copy, layout):
                raise _first_fault(name, file, layout)
        except csv.Error as error:
            raise DataError(
                f"{name}, line {error}: a quoted cell is not closed, or text follows its closing quote. "
                'Put quotes around the whole cell, and write a quote inside it as "".'
            ) from None
        drop_totals(name, database, layout)
        columns = {
            key: _column(database, f"c{at}", f"{name}, column {quote(key)}", layout) for key, at in places.items()
        }
        return Table(name, one_row(database, "select count(*) from cells")[0], header, columns)


def _sniff(database: Database, file: TextIO, sample: Path) -> str:
    """The separator that DuckDB finds in the first lines, or a comma if there is one column."""
    lines = itertools.islice(file, SAMPLE_ROWS)
    sample.write_text("".join(lines)[:_SAMPLE_CHARACTERS], encoding="utf-8", newline="\n")
    for quoting in ('"', ""):  # A stray quote hides the separators after it.
        with suppress(duckdb.InvalidInputException):
            separator, columns = one_row(
                database,
                """select Delimiter, len(Columns) from sniff_csv(?, quote = ?, escape = ?, comment = '', header = false,
                all_varchar = true, ignore_errors = true, hive_partitioning = false)""",
                *(str(sample), quoting, quoting),
            )
            if columns > 1:
                return str(separator)
    return ","


def _copy_body(file: TextIO, layout: Layout, copy: Path) -> None:
    """The lines under the header, with one kind of line end."""
    file.seek(0)
    for _ in itertools.islice(file, layout.header.last_line):
        pass
    with copy.open("w", encoding="utf-8", newline="\n") as body:
        shutil.copyfileobj(file, body)
        body.write(f"\n{_LAST}\n")


def _load(database: Database, copy: Path, layout: Layout) -> bool:
    """Fill the table `cells`, without empty rows and repeats of the header. False if some row is malformed."""
    names = [f"c{at}" for at in range(len(layout.header.cells) + _SPARE)]
    try:
        # Short rows are padded, since DuckDB would refuse a line of spaces.
        # An empty cell stays '', so that NULL marks only the cells that a short row lacks.
        database.execute(
            """create table cells as from read_csv(?, columns = ?, delim = ?, quote = '"', escape = '"', header = false,
            auto_detect = false, new_line = '\\n', strict_mode = true, null_padding = true, parallel = false,
            nullstr = ?, max_line_size = ?, buffer_size = ?, hive_partitioning = false)""",
            [
                str(copy),
                dict.fromkeys(names, "varchar"),
                layout.separator,
                "\x1enull",
                MAX_ROW_BYTES,
                MAX_ROW_BYTES * 2,
            ],
        )
    except duckdb.InvalidInputException:
        return False
    if one_row(database, "delete from cells where c0 = ?", _LAST) != (1,):
        return False
    database.execute(f"delete from cells where case when {_blank(['c0'])} then {_blank(names)} end")
    _drop_repeated_headers(database, layout)
    spare = names[layout.width :]
    ragged = f"c{layout.width - 1} is null or (c{layout.width} is not null and not {_blank(spare)})"
    return one_row(database, f"select count(*) from cells where {ragged}") == (0,)


def _drop_repeated_headers(database: Database, layout: Layout) -> None:
    """Files joined end to end repeat their header. If some row has only part of it, the names are values too."""
    named = {f"c{at}": cell for at, cell in enumerate(layout.header.cells) if cell}
    first, *rest = named
    same = " and ".join(f"trim({column}, ' ' || chr(65279)) = ?" for column in (first, *rest[:20]))
    names = list(named.values())[:21]
    suspects = f"from cells where contains({first}, ?) and trim({first}, ' ' || chr(65279)) = ?"
    if rest and one_row(database, f"select bool_and({same}) {suspects}", *names, names[0], names[0])[0]:
        database.execute(f"delete {suspects}", [names[0], names[0]])


def _blank(names: list[str]) -> str:
    return rf"regexp_full_match(concat({', '.join(names)}), '[\s\pZ]*')"


def _first_fault(name: str, file: TextIO, layout: Layout) -> DataError:
    """Go through the rows again, slowly, to name the line that DuckDB could not read."""
    for row in rows_of(file, layout.separator, after=layout.header.last_line, strict=True):
        count = len(row.cells)
        if count < layout.width:
            fix = "Give it a cell for every column, empty if need be, or delete it if it is not data."
        elif row.extent > layout.width or count > len(layout.header.cells) + _SPARE:
            fix = f"Name every column, and put quotes around a cell that holds {quote(layout.separator)}."
        else:
            continue
        return DataError(
            f"{name}, line {row.line}: {quote(layout.separator.join(row.cells))} has {count} "
            f"cell{'s' * (count != 1)}, but the header on line {layout.header.line} names {layout.width}. {fix}"
        )
    return DataError(
        f"{name} has a stray quote, or a row past the limit of {MAX_ROW_BYTES:,} bytes. Save it again as CSV."
    )


def _column(database: Database, cell: str, place: str, layout: Layout) -> Column:
    # Plain numbers never become Python strings, which matters when a million of them differ.
    pattern = plain_pattern(layout.mark) if layout.mark else "0|[1-9][0-9]{0,14}"
    stray = f"select 1 from cells where not regexp_full_match({cell}, ?) limit 1"
    if not one_row(database, stray, f"({pattern})?"):
        number = f"replace({cell}, ',', '.')" if layout.mark == "," else cell
        column = fetch_numbers(database, f"try_cast({number} as double)", place)
        return (
            replace(column, written=fetch_cells(database, cell))
            if one_row(database, stray, f"({SHORTEST})?")
            else column
        )
    texts, codes = fetch_texts(database, cell)
    texts = [_unquoted(text) if text.startswith("  ") else text for text in texts]
    return from_written(texts, codes, place, layout.mark, layout.grouping)


def _unquoted(text: str) -> str:
    """DuckDB does not see quotes that follow several spaces, as in a file with aligned columns."""
    quoted = re.fullmatch(r' +"(.*)" *', text)
    return quoted[1].replace('""', '"') if quoted else text
