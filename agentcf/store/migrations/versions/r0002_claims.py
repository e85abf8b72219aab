"""The claim ledger."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, DateTime, Double, ForeignKey, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    numbers = ("estimate", "low", "high", "at_least", "at_most", "error", "sample", "spread")
    op.create_table(
        "agentcf_claims",
        Column("id", Text, primary_key=True),
        Column("created", DateTime, nullable=False),
        Column("trigger", Text, nullable=False),
        Column("query", Text, nullable=False),
        Column("rung", BigInteger),
        Column("route", Text, nullable=False),
        Column("identifiability", Text, nullable=False),
        Column("method", Text),
        Column("assumptions", JSON, nullable=False),
        Column("kind", Text, nullable=False),
        *(Column(name, Double) for name in numbers),
        Column("trials", BigInteger),
        Column("baseline", Double),
        Column("pipeline", Text),
        Column("edges", JSON, nullable=False),
        Column("episode", Text),
        Column("experiment", Text),
        Column("predicts", Text),
        Column("registered", DateTime),
    )
    op.create_index("agentcf_claims_by_time", "agentcf_claims", ["created"])
    op.create_index("agentcf_claims_by_pipeline", "agentcf_claims", ["pipeline", "created"])
    op.create_index("agentcf_claims_by_experiment", "agentcf_claims", ["experiment"])
    scores = ("brier", "log", "crps", "interval_score")
    op.create_table(
        "agentcf_resolutions",
        Column("claim", Text, ForeignKey("agentcf_claims.id"), primary_key=True),
        Column("created", DateTime, nullable=False),
        Column("observed", Double, nullable=False),
        Column("trials", BigInteger),
        Column("error", Double),
        Column("method", Text, nullable=False),
        *(Column(name, Double) for name in ("low", "high", "chance")),
        *(Column(name, Boolean) for name in ("covered", "held", "supports")),
        Column("decile", BigInteger),
        *(Column(whose + name, Double) for whose in ("", "baseline_") for name in scores),
    )
    op.create_table(
        "agentcf_claim_decisions",
        Column("claim", Text, ForeignKey("agentcf_claims.id"), primary_key=True),
        Column("created", DateTime, nullable=False),
        Column("note", Text, nullable=False),
    )
    op.create_table(
        "agentcf_trigger_events",
        Column("id", Text, primary_key=True),
        Column("created", DateTime, nullable=False),
        Column("trigger", Text, nullable=False),
        Column("key", Text, nullable=False),
        Column("outcome", Text, nullable=False),
        Column("reason", Text),
        Column("claim", Text),
        Column("cost", BigInteger, nullable=False),
    )
    op.create_index("agentcf_trigger_events_by_time", "agentcf_trigger_events", ["created"])
    op.create_table(
        "agentcf_edges",
        Column("id", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("pipeline", "cause", "effect", "source", "reason")),
        Column("created", DateTime, nullable=False),
    )
