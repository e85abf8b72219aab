"""The tables as they are today. A change here, or to a row's record, needs a migration, which a test checks."""

from agentcf.store import belief_tables, claim_tables, memory_tables
from agentcf.store.columns import table_of
from agentcf.store.records import BudgetEntry, CheckpointEntry, EpisodeEntry, ExperimentEntry

REVISION = "0004"
VERSION_TABLE = "agentcf_version"

episodes = table_of(
    EpisodeEntry, "episodes", as_text=["seed"], by_time=["started"], by_pipeline=["pipeline", "started"]
)
experiments = table_of(ExperimentEntry, "experiments", by_name=["name", "created"])
budgets = table_of(BudgetEntry, "budgets", ["name"])
checkpoints = table_of(CheckpointEntry, "checkpoints", ["batch", "job"])

KINDS = {
    "episode": episodes,
    "experiment": experiments,
    "budget": budgets,
    "checkpoint": checkpoints,
    **claim_tables.KINDS,
    **belief_tables.KINDS,
    **memory_tables.KINDS,
}
"""Every table, under the name that its rows have in an export."""
