"""Episodes' index, experiments, budgets and checkpoints, on SQLite or PostgreSQL."""

from agentcf.store.budget import SharedBudget
from agentcf.store.errors import BudgetSpent, StoreError
from agentcf.store.records import EpisodeEntry, ExperimentEntry
from agentcf.store.store import Store

__all__ = ["BudgetSpent", "EpisodeEntry", "ExperimentEntry", "SharedBudget", "Store", "StoreError"]
