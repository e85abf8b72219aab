"""Counterfactual memory: tables and their records."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from agentcf.store.columns import table_of
from agentcf.store.records import Count, JsonObject, Name, Record

Effect = Literal["corrected", "harmed", "unchanged"]


class SnapshotRow(Record):
    bank: Name
    number: Count
    created: AwareDatetime
    content: JsonObject


class MemoryRow(Record):
    bank: Name
    id: Name
    added: Count
    """The first snapshot that holds it."""
    retired: Count | None = None
    """The first snapshot that no longer does."""
    source: Name
    """A digest of the case that it was made from."""
    source_group: Name
    """A digest of that case's group."""
    text: Annotated[str, Field(pattern=r"^[^\x00]*$")]
    """What retrieval matches."""
    content: JsonObject
    trials: dict[str, Effect]


class VectorRow(Record):
    bank: Name
    retriever: Name
    memory: Name
    vector: Annotated[str, Field(pattern=r"^[A-Za-z0-9+/]+=*$")]
    """Little-endian float16, in Base64."""


snapshots = table_of(SnapshotRow, "memory_snapshots", ["bank", "number"], as_text=["content"])
memories = table_of(MemoryRow, "memories", ["bank", "id"], as_text=["content", "trials"])
vectors = table_of(VectorRow, "memory_vectors", ["bank", "retriever", "memory"])

KINDS = {"memory_snapshot": snapshots, "memory": memories, "memory_vector": vectors}
