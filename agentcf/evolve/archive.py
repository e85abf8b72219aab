"""A bank's rows in the store. Every change makes a numbered snapshot, in one transaction."""

import base64
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, or_, select, update

from agentcf.evolve.embeddings import embedder
from agentcf.evolve.memory import Memory, Retrieval, Snapshot
from agentcf.evolve.recall import IndexEntry, MemoryIndex, Search, VectorIndex, entry_of
from agentcf.quoting import listed, quote
from agentcf.retrieval import Index
from agentcf.store.database import Database
from agentcf.store.errors import StoreError
from agentcf.store.memory_tables import Effect, SnapshotRow, memories, snapshots, vectors
from agentcf.store.records import checked

_COLUMNS = {"id", "added", "retired", "trials"}
"""The fields of a memory that are kept outside its `content`."""
_IDS_A_QUERY = 500


def bank_names(database: Database) -> list[str]:
    with database.reading() as connection:
        return sorted(connection.scalars(select(snapshots.c.bank).distinct()))


class Archive:
    def __init__(self, database: Database, name: str) -> None:
        blank = {"bank": name, "number": 0, "created": datetime.now(UTC), "content": {}}
        self._name = checked(SnapshotRow, blank, "The bank's name").bank
        self._database = database
        self._own = memories.c.bank == name
        self._snapshots = select(snapshots).where(snapshots.c.bank == name)
        self._last_number = select(func.max(snapshots.c.number)).where(snapshots.c.bank == name)

    def snapshots(self) -> list[Snapshot]:
        return [_snapshot(row) for row in self._rows(self._snapshots.order_by(snapshots.c.number))]

    def last_number(self) -> int:
        """0 for a bank that does not exist yet."""
        return self._rows(self._last_number)[0][0] or 0

    def snapshot(self, number: int | None = None) -> Snapshot:
        if not (last := self.last_number()):
            others = bank_names(self._database)
            raise StoreError(
                f"The store {self._database.name} has no memory bank {quote(self._name)}. "
                + (f"Its banks are {listed(others)}." if others else "Build one with `agentcf evolve CASES.csv`.")
            )
        if number is not None and number not in range(1, last + 1):
            raise StoreError(f"The bank {quote(self._name)} has no snapshot {number}. Give one from 1 to {last}.")
        return _snapshot(self._rows(self._snapshots.where(snapshots.c.number == (number or last)))[0])

    def memories(self, number: int, retired: bool, limit: int | None) -> list[Memory]:
        query = select(memories).where(self._held(number, retired)).order_by(memories.c.added.desc(), memories.c.id)
        return [_memory(row) for row in self._rows(query.limit(limit))]

    def starting_with(self, start: str) -> Memory:
        self.snapshot()
        query = select(memories).where(self._own, memories.c.id.startswith(start.lower())).limit(2)
        if len(rows := self._rows(query) if start.isalnum() else []) != 1:
            fault = "several memories whose ids start with" if rows else "no memory"
            raise StoreError(f"The bank {quote(self._name)} has {fault} {quote(start)}. See `agentcf memory list`.")
        return _memory(rows[0])

    def find(self, ids: Sequence[str]) -> dict[str, Memory]:
        """Those of these memories that the bank has, retired or not."""
        return {
            row.id: _memory(row)
            for at in range(0, len(ids), _IDS_A_QUERY)
            for row in self._rows(select(memories).where(self._own, memories.c.id.in_(ids[at : at + _IDS_A_QUERY])))
        }

    def index(
        self, number: int, retrieval: Retrieval, adding: Sequence[Memory] = (), without: Collection[str] = ()
    ) -> MemoryIndex:
        """A snapshot's memories, with changes that are on trial and not yet stored."""
        rows = self._rows(select(*(memories.c[name] for name in IndexEntry._fields)).where(self._held(number)))
        # Ordered by id, ties fall the same way before and after the changes are stored, and on either database.
        entries = sorted(
            entry for entry in [*map(IndexEntry._make, rows), *map(entry_of, adding)] if entry.id not in without
        )
        new = {memory.id: memory for memory in adding}

        def fetch(ids: list[str]) -> list[Memory]:
            found = self.find(ids)
            return [memory for id in ids if (memory := new.get(id) or found.get(id))]

        return MemoryIndex(entries, self._search(retrieval.retriever, entries), fetch, retrieval)

    def commit(
        self,
        snapshot: Snapshot,
        adding: Sequence[Memory] = (),
        retiring: Collection[str] = (),
        trials: Mapping[str, Mapping[str, Effect]] | None = None,
        deleting: Collection[str] = (),
    ) -> Snapshot:
        """Store the next snapshot with its changes. `trials` replaces the tallies of the memories that it names."""
        number = snapshot.number
        with self._database.writing() as connection:
            if number != (connection.scalar(self._last_number) or 0) + 1:
                raise StoreError(f"The bank {quote(self._name)} was changed meanwhile. Run the same command again.")
            if adding:
                connection.execute(insert(memories), [self._row(memory, number) for memory in adding])
            for id, effects in (trials or {}).items():
                connection.execute(update(memories).where(self._own, memories.c.id == id).values(trials=dict(effects)))
            in_use = self._held(number)
            connection.execute(update(memories).where(in_use, memories.c.id.in_(retiring)).values(retired=number))
            connection.execute(delete(memories).where(self._own, memories.c.id.in_(deleting)))
            self._drop_stray_vectors(connection)
            size = connection.scalar(select(func.count()).select_from(memories).where(in_use))
            snapshot = snapshot.model_copy(update={"size": size})
            content = snapshot.model_dump(mode="json", exclude={"number", "created"})
            row = {"bank": self._name, "number": number, "created": snapshot.created, "content": content}
            connection.execute(insert(snapshots), row)
        return snapshot

    def drop(self) -> None:
        self.snapshot()
        with self._database.writing() as connection:
            for table in (memories, vectors, snapshots):
                connection.execute(delete(table).where(table.c.bank == self._name))

    def _rows(self, query: Any) -> Sequence[Row[Any]]:
        with self._database.reading() as connection:
            return connection.execute(query).all()

    def _held(self, number: int, retired: bool = False) -> ColumnElement[bool]:
        added = self._own & (memories.c.added <= number)
        return added if retired else added & or_(memories.c.retired.is_(None), memories.c.retired > number)

    def _row(self, memory: Memory, number: int) -> dict[str, Any]:
        content = memory.model_dump(mode="json", exclude=_COLUMNS)
        return entry_of(memory)._asdict() | {"bank": self._name, "added": number, "content": content, "trials": {}}

    def _search(self, retriever: str, entries: Sequence[IndexEntry]) -> Search:
        """Each memory is embedded once for each retriever."""
        if retriever == "bm25" or not entries:
            return Index([entry.text for entry in entries])
        embed = embedder(retriever)
        own = (vectors.c.bank == self._name) & (vectors.c.retriever == retriever)
        known = {row.memory: row.vector for row in self._rows(select(vectors).where(own))}
        if missing := [entry for entry in entries if entry.id not in known]:
            made = embed([entry.text for entry in missing]).astype("<f2")
            known |= {entry.id: base64.b64encode(each).decode() for entry, each in zip(missing, made, strict=True)}
            with self._database.writing() as connection:
                taken = set(connection.scalars(select(vectors.c.memory).where(own)))
                shared = {"bank": self._name, "retriever": retriever}
                if rows := [shared | {"memory": id, "vector": known[id]} for id, *_ in missing if id not in taken]:
                    connection.execute(insert(vectors), rows)
        held = [np.frombuffer(base64.b64decode(known[entry.id]), "<f2") for entry in entries]
        return VectorIndex(np.array(held, np.float32), embed)

    def _drop_stray_vectors(self, connection: Connection) -> None:
        """Those of deleted memories, and of a round that was not kept."""
        held = select(memories.c.id).where(self._own, memories.c.id == vectors.c.memory).exists()
        connection.execute(delete(vectors).where(vectors.c.bank == self._name, ~held))


def _memory(row: Row[Any]) -> Memory:
    return Memory(**row.content | {name: getattr(row, name) for name in _COLUMNS})


def _snapshot(row: Row[Any]) -> Snapshot:
    return Snapshot(**row.content | {"number": row.number, "created": row.created})
