"""Beliefs and decision bundles."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, DateTime, Double, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "agentcf_beliefs",
        Column("id", Text, primary_key=True),
        Column("statement", Text, nullable=False),
        Column("negation", Text),
        Column("tags", JSON, nullable=False),
        Column("retired", Boolean, nullable=False),
        Column("edition", BigInteger, nullable=False),
        Column("prior", Double, nullable=False),
        Column("focused", Double, nullable=False),
        Column("support", Double, nullable=False),
        Column("against", Double, nullable=False),
    )
    op.create_index("agentcf_beliefs_by_edition", "agentcf_beliefs", ["edition"])
    op.create_table(
        "agentcf_decisions",
        Column("id", Text, primary_key=True),
        Column("time", DateTime, nullable=False),
        Column("action", Text, nullable=False),
        Column("context", Text, nullable=False),
        Column("reasoning", Text, nullable=False),
        Column("consulted", JSON, nullable=False),
        Column("episode", Text),
    )
    op.create_index("agentcf_decisions_by_time", "agentcf_decisions", ["time"])
    op.create_table(
        "agentcf_attributions",
        Column("decision", Text, primary_key=True),
        Column("number", BigInteger, primary_key=True, autoincrement=False),
        Column("time", DateTime, nullable=False),
        Column("source", Text, nullable=False),
        Column("part", Text),
        Column("explains", Text),
        Column("weights", JSON, nullable=False),
        Column("details", JSON, nullable=False),
        Column("warning", Text, nullable=False),
    )
    op.create_table(
        "agentcf_outcomes",
        Column("decision", Text, primary_key=True),
        Column("number", BigInteger, primary_key=True, autoincrement=False),
        Column("time", DateTime, nullable=False),
        Column("status", Text, nullable=False),
        Column("part", Text),
        Column("note", Text, nullable=False),
        Column("key", Text),
        Column("rate", Double, nullable=False),
        Column("position", BigInteger, nullable=False),
    )
    op.create_index("agentcf_outcomes_by_position", "agentcf_outcomes", ["position"])
    op.create_table(
        "agentcf_evidence",
        Column("belief", Text, primary_key=True),
        Column("decision", Text, primary_key=True),
        Column("part", Text, primary_key=True),
        Column("position", BigInteger, nullable=False),
        Column("time", DateTime, nullable=False),
        Column("status", Text, nullable=False),
        Column("source", Text, nullable=False),
        Column("weight", Double, nullable=False),
        Column("rate", Double, nullable=False),
    )
    op.create_index("agentcf_evidence_by_decision", "agentcf_evidence", ["decision"])
