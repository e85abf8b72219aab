"""Episodes' index, experiments, budgets and checkpoints, on SQLite or PostgreSQL."""

from agentcf.budget import BudgetSpent
from agentcf.store.budget import SharedBudget
from agentcf.store.errors import StoreError
from agentcf.store.records import EpisodeEntry, ExperimentEntry
from agentcf.store.store import Store

__all__ = ["BudgetSpent", "EpisodeEntry", "ExperimentEntry", "SharedBudget", "Store", "StoreError"]
