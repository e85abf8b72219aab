"""Find the memories that bear on a case, within a token budget."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol, TypeVar

from agentcf.errors import AgentCFError
from agentcf.events import digest
from agentcf.evolve.cases import Case
from agentcf.evolve.embeddings import Embed, Vectors
from agentcf.evolve.memory import Memory, Retrieval
from agentcf.evolve.splits import identity
from agentcf.retrieval import best

T = TypeVar("T")

BYTES_A_TOKEN = 3
"""Fewer than English takes, so that the budget holds whatever the Solver's tokenizer."""
CANDIDATES = 5
"""How many memories are fetched for each one wanted, since some will not fit."""


class Search(Protocol):
    def search(self, query: str, k: int) -> list[tuple[int, float]]: ...


class VectorIndex:
    def __init__(self, vectors: Vectors, embed: Embed) -> None:
        self._vectors, self._embed = vectors, embed

    def search(self, query: str, k: int) -> list[tuple[int, float]]:
        vector = self._embed([query])[0]
        if len(vector) != self._vectors.shape[1]:
            raise AgentCFError("The retriever's vectors have changed in length. Use the model that built the bank.")
        return best(self._vectors @ vector, k)


class IndexEntry(NamedTuple):
    """What retrieval needs to know of a memory."""

    id: str
    source: str
    source_group: str
    text: str


def entry_of(memory: Memory) -> IndexEntry:
    return IndexEntry(memory.id, identity(memory.case), digest(memory.group), search_text(memory.case))


def search_text(case: Case) -> str:
    return f"{case.question}\n{case.text}".replace("\0", " ")


class MemoryIndex:
    """A fixed set of memories, indexed. Only those that a search finds are read whole."""

    def __init__(
        self,
        entries: Sequence[IndexEntry],
        search: Search,
        fetch: Callable[[list[str]], list[Memory]],
        retrieval: Retrieval,
    ) -> None:
        self._entries, self._search, self._fetch, self._retrieval = entries, search, fetch, retrieval
        self._kin = Counter(each for entry in entries for each in {entry.source, entry.source_group})

    def recall(self, case: Case, group: str | None = None) -> list[Memory]:
        """The nearest memories, one a source case. Those made from this case or its group would give its label away."""
        barred = {identity(case)} | ({digest(group)} if group else set())
        wanted = CANDIDATES * self._retrieval.memories
        found = self._search.search(search_text(case), wanted + sum(self._kin[each] for each in barred))
        by_source: dict[str, str] = {}
        for entry in (self._entries[at] for at, _ in found):
            if barred.isdisjoint((entry.source, entry.source_group)):
                by_source.setdefault(entry.source, entry.id)
        nearest = self._fetch(list(by_source.values())[:wanted])
        return within_budget(nearest, lambda memory: memory.note, self._retrieval)


def within_budget(nearest: Iterable[T], note: Callable[[T], str], retrieval: Retrieval) -> list[T]:
    """The first that fit. One that is too long is passed over, never cut."""
    chosen: list[T] = []
    room = retrieval.tokens * BYTES_A_TOKEN
    for each in nearest:
        if len(chosen) < retrieval.memories and (size := len(note(each).encode())) <= room:
            chosen.append(each)
            room -= size
    return chosen
