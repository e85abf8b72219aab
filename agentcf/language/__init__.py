"""`Model`, `Query` and `Answer`, and their notation."""

from agentcf.language.answer import Answer
from agentcf.language.files import load, save
from agentcf.language.model import Model, parse
from agentcf.language.query import Query, parse_query

__all__ = ["Answer", "Model", "Query", "load", "parse", "parse_query", "save"]
