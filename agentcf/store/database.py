"""Connections and transactions that behave alike on SQLite and PostgreSQL, on a schema that is up to date."""

import os
import re
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, Insert, Table, column, create_engine, func, inspect, select, table
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, StatementError

from agentcf.store.errors import StoreError
from agentcf.store.location import describe, is_absent, without_password
from agentcf.store.schema import REVISION, VERSION_TABLE

WAIT_SECONDS = 60
RESTORE = "Restore a backup, or move the store aside to start anew."
_ADVISORY_LOCK = int.from_bytes(b"agentcf")
_ALEMBIC = threading.Lock()
"""Alembic keeps the migration in progress in globals."""


class Database:
    def __init__(self, url: URL, *, migrate: bool = True) -> None:
        self.url = url
        self.name = describe(url)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._process = os.getpid()
        self._engine = self._create_engine()
        weakref.finalize(self, _dispose, self._engine, self._process)
        with self.reading() as connection:
            current = self.revision(connection) == REVISION
        if migrate and not current:
            self._migrate()

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.url,)

    def close(self) -> None:
        _dispose(self._engine, self._process)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction. It is on disk when the block ends, and undone if the block raises."""
        with self._connection() as connection:
            if self.is_sqlite:
                # Queue for the write lock now: SQLite fails at once if a reader later asks for it.
                connection.exec_driver_sql("begin immediate")
            yield connection
            connection.commit()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One snapshot, however others write meanwhile."""
        with self._connection() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("begin")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    def upsert(self, into: Table, row: dict[str, Any], changing: list[str]) -> None:
        """Add a row, or if its key is taken, change only these columns."""
        with self.writing() as connection:
            connection.execute(_upsert(into, tuple(changing), self.is_sqlite), row)

    def revision(self, connection: Connection) -> str | None:
        """The last migration that was applied, if any."""
        if not inspect(connection).has_table(VERSION_TABLE):
            return None
        found = connection.scalar(select(column("version_num")).select_from(table(VERSION_TABLE)))
        if found is None:
            return None
        if str(found) > REVISION:
            raise StoreError(f"The store {self.name} was written by a later version of agentcf. Upgrade agentcf.")
        if not re.fullmatch(r"(?!0000)[0-9]{4}", str(found)):
            raise StoreError(f"The store {self.name} has a version that agentcf never wrote. {RESTORE}")
        return str(found)

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        if self._process != os.getpid():
            # A forked process must neither use nor close its parent's connections.
            self._engine.dispose(close=False)
            self._process = os.getpid()
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            cause = without_password(str(error.orig), self.url).partition("\n")[0].rstrip(".")
            fix = "the path, its permissions and the disk" if self.is_sqlite else "the URL and the server"
            is_damaged = getattr(error.orig, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB")
            fix = f"If that is the right file, {RESTORE.lower()}" if is_damaged else f"Check {fix}."
            raise StoreError(f"The store {self.name} cannot be used: {cause}. {fix}") from None
        except StatementError as error:
            if isinstance(error.orig, StoreError):  # A column refused its value.
                raise error.orig from None
            raise

    def _create_engine(self) -> Engine:
        if self.is_sqlite:
            try:
                Path(self.name).parent.mkdir(parents=True, exist_ok=True)
                if is_absent(self.url):
                    Path(self.name).touch(mode=0o600)
            except OSError as error:
                raise StoreError(f"Cannot create the store {self.name}: {error.strerror}. Name another file.") from None
            options = {"timeout": WAIT_SECONDS, "isolation_level": None}
            return create_engine(self.url, connect_args=options, max_overflow=-1, hide_parameters=True)
        url = self.url.update_query_dict({"connect_timeout": "10", **self.url.query})
        try:
            return create_engine(url, pool_pre_ping=True, pool_timeout=WAIT_SECONDS, hide_parameters=True)
        except ArgumentError:
            raise StoreError("The store's URL has a `host` or `port` option that cannot be read. Correct it.") from None
        except ImportError:
            raise StoreError(
                "PostgreSQL needs the `postgres` extra: run `pip install '.[postgres]'` in agentcf's folder."
            ) from None

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config

        if self.is_sqlite:
            # Two processes that change the journal at once fail instead of waiting.
            with FileLock(f"{self.name}.lock"), self._connection() as connection:
                connection.exec_driver_sql("pragma journal_mode = wal")
        with _ALEMBIC, self.writing() as connection:
            if not self.is_sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "agentcf.store:migrations")
            command.upgrade(config, REVISION)


@cache
def _upsert(into: Table, changing: tuple[str, ...], is_sqlite: bool) -> Insert:
    insert = sqlite.insert(into) if is_sqlite else postgresql.insert(into)
    return insert.on_conflict_do_update(
        index_elements=into.primary_key.columns, set_={name: insert.excluded[name] for name in changing}
    )


def _dispose(engine: Engine, process: int) -> None:
    engine.dispose(close=process == os.getpid())


@lru_cache(maxsize=8)
def _reopen(url: URL) -> Database:
    """A worker is sent the store with every job, and keeps one pool for them all."""
    if is_absent(url):
        raise StoreError(f"This worker cannot see the store {url.database}. Across machines, use PostgreSQL.")
    return Database(url)
