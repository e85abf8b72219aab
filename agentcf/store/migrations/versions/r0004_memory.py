"""Counterfactual memory."""

from alembic import op
from sqlalchemy import BigInteger, Column, DateTime, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "agentcf_memory_snapshots",
        Column("bank", Text, primary_key=True),
        Column("number", BigInteger, primary_key=True, autoincrement=False),
        Column("created", DateTime, nullable=False),
        Column("content", Text, nullable=False),
    )
    op.create_table(
        "agentcf_memories",
        Column("bank", Text, primary_key=True),
        Column("id", Text, primary_key=True),
        Column("added", BigInteger, nullable=False),
        Column("retired", BigInteger),
        Column("source", Text, nullable=False),
        Column("source_group", Text, nullable=False),
        Column("text", Text, nullable=False),
        Column("content", Text, nullable=False),
        Column("trials", Text, nullable=False),
    )
    op.create_table(
        "agentcf_memory_vectors",
        Column("bank", Text, primary_key=True),
        Column("retriever", Text, primary_key=True),
        Column("memory", Text, primary_key=True),
        Column("vector", Text, nullable=False),
    )
