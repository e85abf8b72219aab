"""The tables as they are today. A change here needs a migration, and a test holds the two together."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, Table, Text

from agentcf.store import belief_tables, claim_tables, memory_tables
from agentcf.store.columns import JsonText, Moment, metadata
from agentcf.store.records import BudgetEntry, CheckpointEntry, EpisodeEntry, ExperimentEntry, Record

REVISION = "0004"
VERSION_TABLE = "agentcf_version"

episodes = Table(
    "agentcf_episodes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("pipeline", Text, nullable=False),
    Column("path", Text),
    Column("started", Moment, nullable=False),
    Column("status", Text, nullable=False),
    Column("score", Double),
    Column("seed", JsonText, nullable=False),
    Column("code", Text),
    Column("config", JSON, nullable=False),
    Column("calls", BigInteger, nullable=False),
    Column("seconds", Double),
    Column("parent", Text),
    Index("agentcf_episodes_by_time", "started"),
    Index("agentcf_episodes_by_pipeline", "pipeline", "started"),
)

experiments = Table(
    "agentcf_experiments",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("created", Moment, nullable=False),
    Column("tier", Text, nullable=False),
    Column("a", JSON, nullable=False),
    Column("b", JSON, nullable=False),
    Column("comparison", JSON, nullable=False),
    Index("agentcf_experiments_by_name", "name", "created"),
)

budgets = Table(
    "agentcf_budgets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("allowed", BigInteger, nullable=False),
    Column("reserved", BigInteger, nullable=False),
    Column("spent", BigInteger, nullable=False),
)

checkpoints = Table(
    "agentcf_checkpoints",
    metadata,
    Column("batch", Text, primary_key=True),
    Column("job", Text, primary_key=True),
    Column("result", JsonText, nullable=False),
)

KINDS: dict[str, tuple[Table, type[Record]]] = {
    "episode": (episodes, EpisodeEntry),
    "experiment": (experiments, ExperimentEntry),
    "budget": (budgets, BudgetEntry),
    "checkpoint": (checkpoints, CheckpointEntry),
    **claim_tables.KINDS,
    **belief_tables.KINDS,
    **memory_tables.KINDS,
}
"""Every table, under the name that its rows have in an export."""
