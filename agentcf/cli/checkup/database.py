"""The store, which is neither created nor migrated by being checked."""

import os
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, inspect

from agentcf.cli.checkup.check import Check, broken_by, why_unwritable
from agentcf.store import StoreError
from agentcf.store.database import RESTORE, Database
from agentcf.store.location import describe, is_absent, locate
from agentcf.store.schema import KINDS, REVISION

NAME = "database"
LARGEST_SCANNED = 200_000_000
"""Bytes. Looking for damage reads the whole file."""


def check_database(location: str | None) -> Check:
    try:
        url = locate(location)
        if url.get_backend_name() == "sqlite" and (cause := _why_unusable(Path(describe(url)))):
            return Check(NAME, "broken", cause, "Change that, or set AGENTCF_STORE to a file in a folder of yours.")
        if is_absent(url):
            return Check(NAME, "ok", f"{describe(url)} does not exist yet. First use creates it.")
        return _check_content(url)
    except StoreError as error:
        return broken_by(NAME, error, "Check AGENTCF_STORE or --store.")


def _why_unusable(file: Path) -> str | None:
    if os.path.isdir(file):
        return f"{file} is a folder, not a file."
    if os.path.exists(file) and not os.access(file, os.R_OK | os.W_OK):
        return f"The file {file} cannot be both read and written."
    return why_unwritable(file.parent)  # SQLite keeps its journal beside the file.


def _check_content(url: URL) -> Check:
    with closing(Database(url, migrate=False)) as database, database.reading() as connection:
        name, revision = database.name, database.revision(connection)
        is_scanned = database.is_sqlite and os.path.getsize(name) <= LARGEST_SCANNED
        if is_scanned and connection.exec_driver_sql("pragma quick_check(1)").scalar() != "ok":
            return Check(NAME, "broken", f"{name} is damaged.", RESTORE)
        missing = {table.name for table in KINDS.values()} - set(inspect(connection).get_table_names())
    if revision is None and len(missing) == len(KINDS):
        return Check(NAME, "ok", f"{name} can be reached, and has no tables of agentcf's yet. First use creates them.")
    if revision is None:
        return Check(NAME, "broken", f"{name} has lost its version.", RESTORE)
    if revision != REVISION:
        detail = f"{name} is at migration {revision}. The next command that opens it brings it to {REVISION}."
        return Check(NAME, "warning", detail, "Upgrade all who share it, since older releases will then refuse it.")
    if missing:
        return Check(NAME, "broken", f"{name} has lost {', '.join(sorted(missing))}.", RESTORE)
    return Check(NAME, "ok", f"{name} is up to date, at migration {REVISION}.")
