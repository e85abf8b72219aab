"""The tables as they are today. A change here needs a migration, and a test holds the two together."""

import json
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, Column, DateTime, Dialect, Double, Index, MetaData, Table, Text, TypeDecorator

from agentcf.store.records import BudgetEntry, CheckpointEntry, EpisodeEntry, ExperimentEntry, Record

REVISION = "0001"
VERSION_TABLE = "agentcf_version"


class Moment(TypeDecorator[datetime]):
    """An instant, kept in UTC because SQLite has no time zones."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class JsonText(TypeDecorator[Any]):
    """JSON that may be a bare number, which SQLite would round in a JSON column. A seed can exceed 63 bits."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return json.dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return json.loads(value or "null")


metadata = MetaData()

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
}
"""Every table, under the name that its rows have in an export."""
