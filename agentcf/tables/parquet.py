"""Parquet files."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb

from agentcf.errors import DataError
from agentcf.quoting import quote
from agentcf.tables.database import Database, fetch_numbers, fetch_texts, one_row
from agentcf.tables.names import locate
from agentcf.tables.table import Column, Table, from_texts


def read_parquet(path: Path, wanted: Sequence[str] | None, database: Database, copy: Path) -> Table:
    name = path.name
    shutil.copyfile(path, copy)
    try:
        database.execute("set timezone = 'UTC'")
        cells = database.read_parquet(str(copy), hive_partitioning=False)
        cells.create_view("cells")
        header = tuple(_names(database, copy))
        columns = {
            key: _column(database, f"#{at + 1}", cells.types[at].id, f"{name}, column {quote(key)}")
            for key, at in locate(name, header, wanted).items()
        }
        return Table(name, one_row(database, "select count(*) from cells")[0], header, columns)
    except (duckdb.Error, RuntimeError):  # The second comes of a name that is not UTF-8.
        raise DataError(f"{name} is not a Parquet file, or is damaged or encrypted. Export it again.") from None


def _names(database: Database, copy: Path) -> Iterator[str]:
    """The columns' names as written: in a query, DuckDB renames those that differ only in case."""
    nested = 0
    schema = database.execute("select name, num_children from parquet_schema(?)", [str(copy)]).fetchall()
    for name, children in schema[1:]:
        if not nested:
            yield name
        nested = max(nested - 1, 0) + (children or 0)


def _column(database: Database, cell: str, kind: str, place: str) -> Column:
    if kind in ("float", "double"):
        return fetch_numbers(database, cell, place)
    if kind == "decimal" or (
        kind.endswith(("int", "integer"))
        and not one_row(database, f"select 1 from cells where abs({cell}::double) >= {2**53} limit 1")
    ):
        return fetch_numbers(database, f"{cell}::double", place)
    nested = kind in ("list", "array", "struct", "map")
    return from_texts(*fetch_texts(database, f"to_json({cell})::varchar" if nested else f"{cell}::varchar"))
