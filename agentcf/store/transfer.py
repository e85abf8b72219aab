"""A store as JSON Lines, for backups and for moving between databases."""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, func, insert, select

from agentcf.errors import DataError
from agentcf.store.database import Database
from agentcf.store.records import Record, checked
from agentcf.store.schema import KINDS
from agentcf.writing import check_absent, replacing

VERSION = 1
MAX_LINE = 256 * 2**20
_FIX = "Give a file as `agentcf store export` wrote it; nothing was imported."
_NO_ROWS = {"version": VERSION, "empty": True}
"""All that an empty store exports, since a file with nothing in it may have lost everything."""


def export_rows(database: Database, path: Path) -> dict[str, int]:
    check_absent(path)
    counts: Counter[str] = Counter()
    with replacing(path) as file, database.reading() as connection:
        total = sum(connection.scalar(select(func.count()).select_from(each)) or 0 for each in KINDS.values())
        if not total:
            file.write(json.dumps(_NO_ROWS) + "\n")
        for kind, table in KINDS.items():
            rows = select(table).order_by(*table.primary_key.columns).execution_options(yield_per=100)
            for row in connection.execute(rows).mappings():
                counts[kind] += 1
                line = {"version": VERSION, "place": [counts.total(), total], "kind": kind, "row": dict(row)}
                file.write(json.dumps(line, default=datetime.isoformat) + "\n")
    return dict(counts)


def import_rows(database: Database, path: Path) -> dict[str, int]:
    counts: Counter[str] = Counter()
    with database.writing() as connection:
        for place, kind, record in _read(path):
            if _add(connection, place, kind, record):
                counts[kind] += 1
    return dict(counts)


def _add(connection: Connection, place: str, kind: str, record: Record) -> bool:
    """False if the store has this very row."""
    table, row = KINDS[kind], dict(record)
    keys = table.primary_key.columns
    held = connection.execute(select(table).where(*(key == row[key.name] for key in keys))).mappings().first()
    if held is None:
        connection.execute(insert(table), row)
    elif dict(held) != row:
        raise DataError(
            f"{place}: the store holds a different {kind} `{'/'.join(str(row[key.name]) for key in keys)}`. "
            "An export's rows depend on each other, so import it whole into an empty store; nothing was imported."
        )
    return held is None


def _read(path: Path) -> Iterator[tuple[str, str, Record]]:
    """The rows, and an error if some are missing. Exports from before rows had a `place` cannot show that."""
    fix = "Copy it again, or export the store anew; nothing was imported."
    due: list[int] | None = None
    empty = True
    for place, found in _lines(path):
        empty = False
        if found == _NO_ROWS:
            continue
        kind, record = _row(found, place)
        match found.get("place"):
            case None if due is None:
                pass
            case [int(at), int(total)] if [at, total] == (due or [1, total]):
                due = [at + 1, total] if at < total else None
            case _:
                raise DataError(f"{place} is not row {due[0] if due else 1:,} of the export, as it should be. {fix}")
        yield place, kind, record
    if due or empty:
        held = f"it ends after {due[0] - 1:,} of {due[1]:,} rows" if due else "it is empty"
        raise DataError(f"{path} is cut short: {held}. {fix}")


def _lines(path: Path) -> Iterator[tuple[str, Any]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
                if line.strip():
                    place = f"{path}, line {number}"
                    yield place, _parse(line, place)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Give a file from `agentcf store export`.") from None
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. Save it in UTF-8; nothing was imported.") from None


def _parse(line: str, place: str) -> Any:
    if len(line) >= MAX_LINE:
        raise DataError(f"{place} is past the limit of {MAX_LINE:,} characters. {_FIX}")
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        raise DataError(f"{place} is not one whole JSON value. {_FIX}") from None


def _row(found: Any, place: str) -> tuple[str, Record]:
    match found:
        case {"version": version, "kind": str(kind), "row": dict(row)}:
            if version != VERSION or kind not in KINDS:
                raise DataError(f"{place} has an unknown `version` or `kind`. Upgrade agentcf; nothing was imported.")
            return kind, checked(KINDS[kind].info["record"], row, place)
    raise DataError(f"{place} is not an object with `version`, `kind` and `row`. {_FIX}")
