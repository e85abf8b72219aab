"""The store's public face."""

import os
from collections.abc import Mapping, MutableMapping
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Column, insert, select

from agentcf.store.budget import SharedBudget
from agentcf.store.checkpoint import Checkpoint
from agentcf.store.database import Database
from agentcf.store.errors import StoreError
from agentcf.store.location import locate
from agentcf.store.records import BudgetEntry, EpisodeEntry, ExperimentEntry, checked
from agentcf.store.schema import budgets, episodes, experiments
from agentcf.store.transfer import export_rows, import_rows


class Store:
    """A SQLite file or a PostgreSQL URL; by default AGENTCF_STORE, or else `store.db` under AGENTCF_HOME.

    Opening it creates or migrates its tables. Threads may share it, and it can be sent to other processes.
    """

    def __init__(self, location: str | os.PathLike[str] | None = None) -> None:
        self._database = Database(locate(location))

    def __repr__(self) -> str:
        return f"Store({self._database.name!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of idle connections."""
        self._database.close()

    def index_episode(self, entry: EpisodeEntry | Mapping[str, Any]) -> None:
        """Add an episode to the index, or replace the entry with its id."""
        row = dict(checked(EpisodeEntry, entry, "The episode's entry"))
        self._database.upsert(episodes, row, [name for name in row if name != "id"])

    def episode(self, id: str) -> EpisodeEntry:
        if rows := self._newest(episodes.c.started, None, None, id=id):
            return EpisodeEntry.model_validate(rows[0])
        raise StoreError(f"The store {self._database.name} has no episode `{id}`. See `agentcf store episodes`.")

    def episodes(
        self,
        pipeline: str | None = None,
        *,
        status: str | None = None,
        before: datetime | None = None,
        limit: int | None = None,
    ) -> list[EpisodeEntry]:
        """Newest first."""
        rows = self._newest(episodes.c.started, before, limit, pipeline=pipeline, status=status)
        return [EpisodeEntry.model_validate(row) for row in rows]

    def add_experiment(self, entry: ExperimentEntry | Mapping[str, Any]) -> None:
        row = dict(checked(ExperimentEntry, entry, "The experiment"))
        with self._database.writing() as connection:
            if connection.scalar(select(experiments.c.id).where(experiments.c.id == row["id"])):
                raise StoreError(f"The experiment `{row['id']}` is stored, and cannot change. Give this one a new id.")
            connection.execute(insert(experiments), row)

    def experiments(
        self, name: str | None = None, *, before: datetime | None = None, limit: int | None = None
    ) -> list[ExperimentEntry]:
        """Newest first. `before` shows the store as it stood then."""
        rows = self._newest(experiments.c.created, before, limit, name=name)
        return [ExperimentEntry.model_validate(row) for row in rows]

    def budget(self, name: str, limit: int | None = None) -> SharedBudget:
        """The budget of this name. A `limit` creates it, or changes its limit and keeps what was spent."""
        if limit is not None:
            entry = checked(BudgetEntry, {"name": name, "allowed": limit}, "The budget")
            self._database.upsert(budgets, dict(entry), ["allowed"])
        return SharedBudget(self._database, name)

    def budgets(self) -> list[BudgetEntry]:
        with self._database.reading() as connection:
            rows = connection.execute(select(budgets)).mappings()
            return sorted((BudgetEntry.model_validate(dict(row)) for row in rows), key=lambda entry: entry.name)

    def checkpoint(self, name: str) -> MutableMapping[str, Any]:
        """The finished jobs of a batch, to give `run_batch` as `done`."""
        return Checkpoint(self._database, name)

    def export_to(self, path: str | os.PathLike[str]) -> dict[str, int]:
        """Write one snapshot of every row to a new file of JSON Lines, and count them by kind."""
        return export_rows(self._database, Path(path))

    def import_from(self, path: str | os.PathLike[str]) -> dict[str, int]:
        """Add an export's rows, all or none, and count the new ones by kind.

        Rows that the store has are passed over. A faulty or missing line, or one that differs from its stored row, adds
        nothing.
        """
        return import_rows(self._database, Path(path))

    def _newest(
        self, time: Column[Any], before: datetime | None, limit: int | None, **equal: str | None
    ) -> list[dict[str, Any]]:
        if limit is not None and limit < 0:
            raise StoreError(f"The limit is {limit}. Give 0 or more, or None for every row.")
        table = time.table
        query = select(table).where(*(table.c[name] == value for name, value in equal.items() if value is not None))
        if before is not None:
            query = query.where(time < before)
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(time.desc(), table.c.id).limit(limit))
            return [dict(row) for row in rows.mappings()]


def database_of(store: Store) -> Database:
    """For the packages that keep their own tables in a store."""
    if not isinstance(store, Store):
        raise StoreError(f"`store` takes an agentcf.Store, not a {type(store).__name__}. Pass agentcf.Store(path).")
    return store._database
