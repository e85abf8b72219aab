"""Episodes, experiments, budgets and checkpoints."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, DateTime, Double, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "agentcf_episodes",
        Column("id", Text, primary_key=True),
        Column("pipeline", Text, nullable=False),
        Column("path", Text),
        Column("started", DateTime, nullable=False),
        Column("status", Text, nullable=False),
        Column("score", Double),
        Column("seed", Text, nullable=False),
        Column("code", Text),
        Column("config", JSON, nullable=False),
        Column("calls", BigInteger, nullable=False),
        Column("seconds", Double),
        Column("parent", Text),
    )
    op.create_index("agentcf_episodes_by_time", "agentcf_episodes", ["started"])
    op.create_index("agentcf_episodes_by_pipeline", "agentcf_episodes", ["pipeline", "started"])
    op.create_table(
        "agentcf_experiments",
        Column("id", Text, primary_key=True),
        Column("name", Text, nullable=False),
        Column("created", DateTime, nullable=False),
        Column("tier", Text, nullable=False),
        Column("a", JSON, nullable=False),
        Column("b", JSON, nullable=False),
        Column("comparison", JSON, nullable=False),
    )
    op.create_index("agentcf_experiments_by_name", "agentcf_experiments", ["name", "created"])
    op.create_table(
        "agentcf_budgets",
        Column("name", Text, primary_key=True),
        Column("allowed", BigInteger, nullable=False),
        Column("reserved", BigInteger, nullable=False),
        Column("spent", BigInteger, nullable=False),
    )
    op.create_table(
        "agentcf_checkpoints",
        Column("batch", Text, primary_key=True),
        Column("job", Text, primary_key=True),
        Column("result", Text, nullable=False),
    )
