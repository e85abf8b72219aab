"""Counterfactual memory: tables and their records."""

from sqlalchemy import Table

from agentcf.store.records import Record

KINDS: dict[str, tuple[Table, type[Record]]] = {}
