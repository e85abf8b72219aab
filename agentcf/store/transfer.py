"""A store as JSON Lines, for backups and for moving between databases."""

import json
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection, insert, select

from agentcf.errors import DataError
from agentcf.store.database import Database
from agentcf.store.records import Record, checked
from agentcf.store.schema import KINDS

VERSION = 1
MAX_LINE = 256 * 2**20


def export_rows(database: Database, path: Path) -> dict[str, int]:
    if os.path.lexists(path):
        raise DataError(f"{path} exists, and an export does not overwrite. Remove it, or name another file.")
    counts: Counter[str] = Counter()
    try:
        # The file takes its name only when it is whole.
        with tempfile.TemporaryDirectory(dir=path.parent) as folder, database.reading() as connection:
            draft = Path(folder, "export")
            draft.touch(mode=0o600)
            with draft.open("w", encoding="utf-8", newline="\n") as file:
                for kind, (table, _) in KINDS.items():
                    rows = select(table).order_by(*table.primary_key.columns).execution_options(yield_per=100)
                    for row in connection.execute(rows).mappings():
                        line = {"version": VERSION, "kind": kind, "row": dict(row)}
                        file.write(json.dumps(line, default=datetime.isoformat) + "\n")
                        counts[kind] += 1
            draft.replace(path)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}. Name a file in a folder of yours.") from None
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
    table, row = KINDS[kind][0], dict(record)
    keys = table.primary_key.columns
    held = connection.execute(select(table).where(*(key == row[key.name] for key in keys))).mappings().first()
    if held is None:
        connection.execute(insert(table), row)
    elif dict(held) != row:
        raise DataError(
            f"{place}: the store holds a different {kind} `{'/'.join(str(row[key.name]) for key in keys)}`. "
            "Delete that line, or import into an empty store; nothing was imported."
        )
    return held is None


def _read(path: Path) -> Iterator[tuple[str, str, Record]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
                if line.strip():
                    place = f"{path}, line {number}"
                    yield place, *_parse(line, place)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Give a file from `agentcf store export`.") from None
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. Save it in UTF-8; nothing was imported.") from None


def _parse(line: str, place: str) -> tuple[str, Record]:
    fix = "Give a file as `agentcf store export` wrote it; nothing was imported."
    if len(line) >= MAX_LINE:
        raise DataError(f"{place} is past the limit of {MAX_LINE:,} characters. {fix}")
    try:
        found = json.loads(line)
    except (ValueError, RecursionError):
        raise DataError(f"{place} is not one whole JSON value. {fix}") from None
    match found:
        case {"version": version, "kind": str(kind), "row": dict(row)}:
            if version != VERSION or kind not in KINDS:
                raise DataError(f"{place} has an unknown `version` or `kind`. Upgrade agentcf; nothing was imported.")
            return kind, checked(KINDS[kind][1], row, place)
    raise DataError(f"{place} is not an object with `version`, `kind` and `row`. {fix}")
