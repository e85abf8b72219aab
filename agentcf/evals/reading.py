"""Records from JSON, JSON Lines and tables. A fault is told with its file, its record and its field."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from agentcf.errors import DataError
from agentcf.experiments.cells import rows_of
from agentcf.quoting import first_fault, quote
from agentcf.tables import read_table

Row = TypeVar("Row", bound=BaseModel)
T = TypeVar("T")


def read_json(path: Path, shape: type[T], layout: str) -> T:
    """A list or a mapping of records. `layout` names what the file should be."""
    try:
        found = TypeAdapter(shape).validate_json(_text(path, layout))
    except ValidationError as error:
        at = error.errors()[0]["loc"][:1]
        record = "".join(f", record {each + 1}" if isinstance(each, int) else f", {quote(each)}" for each in at)
        raise DataError(f"{path.name}{record}: {first_fault(error, 1)}. Give {layout}.") from None
    if not found:
        raise DataError(f"{path.name} is an empty list. Give {layout}.")
    return found


def read_lines(path: Path, row: type[Row], layout: str) -> Iterator[tuple[int, Row]]:
    """JSON Lines, each with its number."""
    for number, line in enumerate(_text(path, layout).split("\n"), 1):
        try:
            if line.strip():
                yield number, row.model_validate_json(line)
        except ValidationError as error:
            raise DataError(f"{path}, line {number}: {first_fault(error)}. Give {layout}.") from None


def read_rows(path: Path, row: type[Row], layout: str) -> list[Row]:
    table = read_table(path, list(row.model_fields))
    for name in (name for name, field in row.model_fields.items() if field.is_required()):
        table.column(name)
    rows = []
    for number, cells in enumerate(rows_of(table), 1):
        try:
            rows.append(row.model_validate({name: cell for name, cell in cells.items() if cell is not None}))
        except ValidationError as error:
            raise DataError(f"{path.name}, data row {number}: {first_fault(error)}. Give {layout}.") from None
    return rows


def _text(path: Path, layout: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. Give {layout}, unpacked and in UTF-8.") from None
