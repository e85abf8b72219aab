"""Computed answers to what-if questions, for LLM agents. What this module and the docs do not name is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from agentcf.errors import AgentCFError, DataError, ImpossibleEvidence, ModelError, QueryError

if TYPE_CHECKING:
    from agentcf.agent.ask import ask, ask_async
    from agentcf.engine import abduce, causes, identify, knockout, query, rank_interventions
    from agentcf.language import Answer, Model, Query, load, parse, parse_query, save

_HOMES = {
    "agentcf.language": ("Answer", "Model", "Query", "load", "parse", "parse_query", "save"),
    "agentcf.engine": ("abduce", "causes", "identify", "knockout", "query", "rank_interventions"),
    "agentcf.agent.ask": ("ask", "ask_async"),
}
__all__ = [
    "AgentCFError",
    "Answer",
    "DataError",
    "ImpossibleEvidence",
    "Model",
    "ModelError",
    "Query",
    "QueryError",
    "abduce",
    "ask",
    "ask_async",
    "causes",
    "identify",
    "knockout",
    "load",
    "parse",
    "parse_query",
    "query",
    "rank_interventions",
    "save",
]


def __getattr__(name: str) -> Any:
    """Import each part when it is first used, so that `import agentcf` costs nothing."""
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(home), name))
    raise AttributeError(f"module 'agentcf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
