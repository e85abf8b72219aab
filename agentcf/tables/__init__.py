"""The one reader of users' tables: CSV, TSV, Parquet, JSON Lines and data frames."""

from agentcf.tables.sources import read_table
from agentcf.tables.table import Column, Table

__all__ = ["Column", "Table", "read_table"]
