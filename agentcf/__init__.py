"""Computed answers to what-if questions, for LLM agents. What this module and the docs do not name is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from agentcf import notebook
from agentcf.errors import AgentCFError, DataError, ImpossibleEvidence, ModelError, QueryError

if TYPE_CHECKING:
    from agentcf.agent.ask import ask, ask_async
    from agentcf.agent.learning.beliefs import Beliefs
    from agentcf.agent.learning.learner import Learner
    from agentcf.agent.router import Replayable, Router, WhatIf
    from agentcf.agent.self_model import SelfModel
    from agentcf.agent.triggers import GuardError, Triggers
    from agentcf.batch import open_executor, run_batch
    from agentcf.engine import abduce, causes, identify, knockout, query, rank_interventions
    from agentcf.episodes.causes import Postmortem
    from agentcf.episodes.chance import choose, now, rng
    from agentcf.episodes.changes import Change
    from agentcf.episodes.clients import wrap
    from agentcf.episodes.diagnosis.explaining import explain_step
    from agentcf.episodes.divergence import diff_episodes
    from agentcf.episodes.episode import Episode, load_episode
    from agentcf.episodes.errors import ReplayError, UnrecordedCall
    from agentcf.episodes.exporting import export_otlp
    from agentcf.episodes.findings import keep_finding
    from agentcf.episodes.forking import fork
    from agentcf.episodes.importing.sources import import_episodes
    from agentcf.episodes.patterns import find_patterns
    from agentcf.episodes.postmortem import postmortem, postmortem_async
    from agentcf.episodes.recording import last_episode, record
    from agentcf.episodes.regression.gate import replay_all, replay_all_async
    from agentcf.episodes.replaying import Replay, replay, replay_async
    from agentcf.episodes.tools import tool
    from agentcf.experiments import (
        Arm,
        compare,
        difference_in_differences,
        evaluate_policy,
        read_arms,
        replay_rule,
        replay_threshold,
        run_arms,
        sweep_threshold,
    )
    from agentcf.language import Answer, Model, Query, load, parse, parse_query, save
    from agentcf.language.files import parse_function
    from agentcf.ledger import Ledger
    from agentcf.store import Store
    from agentcf.tools import Toolset

_HOMES = {
    "agentcf.language": ("Answer", "Model", "Query", "load", "parse", "parse_query", "save"),
    "agentcf.engine": ("abduce", "causes", "identify", "knockout", "query", "rank_interventions"),
    "agentcf.agent.ask": ("ask", "ask_async"),
    "agentcf.episodes.chance": ("choose", "now", "rng"),
    "agentcf.episodes.changes": ("Change",),
    "agentcf.episodes.clients": ("wrap",),
    "agentcf.episodes.divergence": ("diff_episodes",),
    "agentcf.episodes.episode": ("Episode", "load_episode"),
    "agentcf.episodes.errors": ("ReplayError", "UnrecordedCall"),
    "agentcf.episodes.diagnosis.explaining": ("explain_step",),
    "agentcf.episodes.exporting": ("export_otlp",),
    "agentcf.episodes.findings": ("keep_finding",),
    "agentcf.episodes.patterns": ("find_patterns",),
    "agentcf.episodes.forking": ("fork",),
    "agentcf.episodes.importing.sources": ("import_episodes",),
    "agentcf.episodes.causes": ("Postmortem",),
    "agentcf.episodes.postmortem": ("postmortem", "postmortem_async"),
    "agentcf.episodes.recording": ("last_episode", "record"),
    "agentcf.episodes.regression.gate": ("replay_all", "replay_all_async"),
    "agentcf.episodes.replaying": ("Replay", "replay", "replay_async"),
    "agentcf.episodes.tools": ("tool",),
    "agentcf.batch": ("open_executor", "run_batch"),
    "agentcf.experiments": (
        "Arm",
        "compare",
        "difference_in_differences",
        "evaluate_policy",
        "read_arms",
        "replay_rule",
        "replay_threshold",
        "run_arms",
        "sweep_threshold",
    ),
    "agentcf.store": ("Store",),
    "agentcf.agent.router": ("Replayable", "Router", "WhatIf"),
    "agentcf.agent.self_model": ("SelfModel",),
    "agentcf.agent.triggers": ("GuardError", "Triggers"),
    "agentcf.agent.learning.learner": ("Learner",),
    "agentcf.language.files": ("parse_function",),
    "agentcf.ledger": ("Ledger",),
    "agentcf.tools": ("Toolset",),
    "agentcf.agent.learning.beliefs": ("Beliefs",),
}
__all__ = [
    "AgentCFError",
    "Answer",
    "Arm",
    "Beliefs",
    "Change",
    "DataError",
    "Episode",
    "GuardError",
    "ImpossibleEvidence",
    "Learner",
    "Ledger",
    "Model",
    "ModelError",
    "Postmortem",
    "Query",
    "QueryError",
    "Replay",
    "ReplayError",
    "Replayable",
    "Router",
    "SelfModel",
    "Store",
    "Toolset",
    "Triggers",
    "UnrecordedCall",
    "WhatIf",
    "abduce",
    "ask",
    "ask_async",
    "causes",
    "choose",
    "compare",
    "diff_episodes",
    "difference_in_differences",
    "evaluate_policy",
    "explain_step",
    "export_otlp",
    "find_patterns",
    "fork",
    "identify",
    "import_episodes",
    "keep_finding",
    "knockout",
    "last_episode",
    "load",
    "load_episode",
    "now",
    "open_executor",
    "parse",
    "parse_function",
    "parse_query",
    "postmortem",
    "postmortem_async",
    "query",
    "rank_interventions",
    "read_arms",
    "record",
    "replay",
    "replay_all",
    "replay_all_async",
    "replay_async",
    "replay_rule",
    "replay_threshold",
    "rng",
    "run_arms",
    "run_batch",
    "save",
    "sweep_threshold",
    "tool",
    "wrap",
]


def __getattr__(name: str) -> Any:
    """Import each part when it is first used, so that `import agentcf` costs nothing."""
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(home), name))
    raise AttributeError(f"module 'agentcf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def _as_html(answer: "Answer") -> str:
    from agentcf.report.html.notebook import as_html

    return as_html(answer)


notebook.renderer = _as_html
