"""Counterfactual memory: tables and their records."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field
from sqlalchemy import BigInteger, Column, Table, Text

from agentcf.store.columns import JsonText, Moment, metadata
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


snapshots = Table(
    "agentcf_memory_snapshots",
    metadata,
    Column("bank", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("created", Moment, nullable=False),
    Column("content", JsonText, nullable=False),
)

memories = Table(
    "agentcf_memories",
    metadata,
    Column("bank", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("added", BigInteger, nullable=False),
    Column("retired", BigInteger),
    Column("source", Text, nullable=False),
    Column("source_group", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("content", JsonText, nullable=False),
    Column("trials", JsonText, nullable=False),
)

vectors = Table(
    "agentcf_memory_vectors",
    metadata,
    Column("bank", Text, primary_key=True),
    Column("retriever", Text, primary_key=True),
    Column("memory", Text, primary_key=True),
    Column("vector", Text, nullable=False),
)

KINDS: dict[str, tuple[Table, type[Record]]] = {
    "memory_snapshot": (snapshots, SnapshotRow),
    "memory": (memories, MemoryRow),
    "memory_vector": (vectors, VectorRow),
}
