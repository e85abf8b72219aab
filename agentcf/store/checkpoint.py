"""The results that a batch has so far."""

from collections.abc import Iterator, MutableMapping
from typing import Any

from sqlalchemy import delete, select

from agentcf.store.database import Database
from agentcf.store.records import CheckpointEntry, checked
from agentcf.store.schema import checkpoints


class Checkpoint(MutableMapping[str, Any]):
    """JSON results by job, as they stood when it was opened. Each change is on disk before it returns."""

    def __init__(self, database: Database, batch: str) -> None:
        self._database = database
        self._batch = checked(CheckpointEntry, {"batch": batch, "job": "any"}, "The checkpoint's name").batch
        rows = select(checkpoints.c.job, checkpoints.c.result).where(checkpoints.c.batch == batch)
        with database.reading() as connection:
            self._results: dict[str, Any] = {row.job: row.result for row in connection.execute(rows)}

    def __getitem__(self, job: str) -> Any:
        return self._results[job]

    def __setitem__(self, job: str, result: Any) -> None:
        row = {"batch": self._batch, "job": job, "result": result}
        entry = checked(CheckpointEntry, row, f"The checkpoint `{self._batch}` keeps JSON results under short texts")
        self._database.upsert(checkpoints, dict(entry), ["result"])
        self._results[job] = entry.result

    def __delitem__(self, job: str) -> None:
        del self._results[job]
        with self._database.writing() as connection:
            connection.execute(delete(checkpoints).where(checkpoints.c.batch == self._batch, checkpoints.c.job == job))

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def clear(self) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(checkpoints).where(checkpoints.c.batch == self._batch))
        self._results.clear()
