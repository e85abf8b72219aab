"""A private DuckDB session, which sees one copy of one file and nothing else."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from agentcf.tables.table import Column, factorise, from_numbers

Database = duckdb.DuckDBPyConnection


@contextmanager
def session() -> Iterator[tuple[Database, Path]]:
    """A connection, and where to put the file. DuckDB would take the user's own path for a pattern or an address."""
    with tempfile.TemporaryDirectory(prefix="agentcf-") as folder:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": folder,
        }
        with duckdb.connect(config=settings) as database:
            database.execute("set enable_progress_bar = false")
            yield database, Path(folder, "table")


def one_row(database: Database, query: str, *parameters: object) -> tuple[Any, ...]:
    return database.execute(query, parameters).fetchone() or ()


def fetch_numbers(database: Database, expression: str, place: str) -> Column:
    """A numeric expression over the table `cells`."""
    fetched = database.execute(f"select coalesce({expression}, 'nan') as x from cells").fetchnumpy()
    return from_numbers(np.asarray(fetched["x"]), place)


def fetch_cells(database: Database, expression: str) -> NDArray[Any]:
    """A text expression over the table `cells`, row by row."""
    return np.asarray(database.execute(f"select coalesce({expression}, '') as x from cells").fetchnumpy()["x"])


def fetch_texts(database: Database, expression: str) -> tuple[list[str], NDArray[np.int32]]:
    """A text expression over the table `cells`, as distinct texts and codes."""
    return factorise(fetch_cells(database, expression).tolist())
