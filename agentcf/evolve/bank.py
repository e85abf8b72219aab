"""A named bank of counterfactual memories."""

import os
import threading
from pathlib import Path

from agentcf.evolve.archive import Archive
from agentcf.evolve.cases import Case, unlabelled
from agentcf.evolve.memory import Memory, Snapshot
from agentcf.evolve.recall import MemoryIndex
from agentcf.store import Store, StoreError
from agentcf.store.store import database_of
from agentcf.writing import check_absent, replacing


class Bank:
    """By default the bank `default`, in the default store. It exists once it has had a round or a lesson.

    It keeps its index between calls, and rebuilds it when any process changes the bank. Threads may share it.
    """

    def __init__(self, store: Store | None = None, name: str = "default") -> None:
        self.store, self.name = Store() if store is None else store, name
        self._archive = Archive(database_of(self.store), name)
        self._indexing = threading.Lock()
        self._indexed: tuple[object, MemoryIndex] | None = None

    def __repr__(self) -> str:
        return f"Bank({self.store!r}, {self.name!r})"

    def snapshots(self) -> list[Snapshot]:
        """Oldest first."""
        return self._archive.snapshots()

    def snapshot(self, number: int | None = None) -> Snapshot:
        """By default the latest."""
        return self._archive.snapshot(number)

    def memories(self, *, snapshot: int | None = None, retired: bool = False, limit: int | None = None) -> list[Memory]:
        """Those in use at a snapshot, newest first. With `retired`, also those that had been retired by then."""
        if limit is not None and limit < 0:
            raise StoreError(f"The limit is {limit}. Give 0 or more, or None for every memory.")
        return self._archive.memories(self.snapshot(snapshot).number, retired, limit)

    def memory(self, id: str) -> Memory:
        """The start of an id will do."""
        return self._archive.starting_with(id)

    def recall(self, case: Case, *, snapshot: int | None = None) -> list[Memory]:
        """The memories that the Solver would be shown with this case, nearest first."""
        case, latest = unlabelled(case), self.snapshot()
        chosen = latest if snapshot in (None, latest.number) else self.snapshot(snapshot)
        # A deletion reaches into old snapshots, so their indexes too last only until the next change.
        state = (latest.number, latest.created, chosen.number)
        with self._indexing:
            if self._indexed is None or self._indexed[0] != state:
                self._indexed = state, self._archive.index(chosen.number, chosen.retrieval)
            index = self._indexed[1]
        return index.recall(case)

    def retire(self, *ids: str) -> Snapshot:
        """Stop using these memories. They keep their records, and are not learned again."""
        return self._archive.commit(self.snapshot().followed_by("retire"), retiring=[self.memory(id).id for id in ids])

    def delete(self, *ids: str) -> Snapshot:
        """Erase these memories, from past snapshots too.

        Traces still hold the prompts that were sent.
        """
        return self._archive.commit(self.snapshot().followed_by("delete"), deleting=[self.memory(id).id for id in ids])

    def drop(self) -> None:
        """Erase the whole bank."""
        self._archive.drop()

    def export_to(self, path: str | os.PathLike[str], *, snapshot: int | None = None, retired: bool = False) -> int:
        """Write `memories` to a new file of JSON Lines, and count them."""
        found = self.memories(snapshot=snapshot, retired=retired)
        check_absent(Path(path))
        with replacing(Path(path)) as file:
            file.writelines(f"{memory.model_dump_json()}\n" for memory in found)
        return len(found)


def as_bank(bank: Bank | str) -> Bank:
    if not isinstance(bank, Bank | str):
        raise StoreError(f"`bank` takes a Bank or a bank's name, not a {type(bank).__name__}. Pass Bank(store, name).")
    return bank if isinstance(bank, Bank) else Bank(name=bank)


def archive_of(bank: Bank) -> Archive:
    """For the loop and for lessons, which alone add memories."""
    return bank._archive
