"""An episode with all that is needed to run it again, and what comes of one run."""

import asyncio
import copy
import json
from collections.abc import Callable, Collection, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from agentcf.budget import Budget, MemoryBudget
from agentcf.episodes.changes import Change, name_of
from agentcf.episodes.divergence import diff_episodes
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.recording import Pipeline
from agentcf.episodes.session import Score, Session
from agentcf.episodes.tape import Rules
from agentcf.episodes.values import decode
from agentcf.errors import AgentCFError
from agentcf.quoting import did_you_mean
from agentcf.redaction import REDACTED

Job = tuple[tuple[Change, ...], Rules]
host_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("agentcf_loop", default=None)


@dataclass(frozen=True)
class Scenario:
    episode: Episode
    pipeline: Pipeline
    given: Mapping[str, Any]
    rules: Rules
    loop: asyncio.AbstractEventLoop | None = None
    """The caller's, on which async tools run if they are live."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"loop": None}


@dataclass(frozen=True)
class Run:
    episode: Episode
    halted: AgentCFError | None
    """Why the run could not go on. Its outcome is then unknown."""
    pinned: frozenset[int]
    used: frozenset[int]
    drew: bool
    """Whether the global random generators moved meanwhile."""
    doubts: frozenset[str] = frozenset()
    """What it had to assume. With any, it is not exact."""

    def names(self, source: str, kind: str | None = None) -> list[str]:
        return [each.name for each in self.episode._steps if each.source == source and kind in (None, each.kind)]


def scenario_of(
    episode: Episode,
    function: Callable[..., Any],
    score: Score | None,
    live: Collection[Any],
    simulate: Mapping[Any, Callable[..., Any]] | None,
    given: Mapping[str, Any] | None,
    budget: Budget | None,
) -> Scenario:
    if episode._opening.imported:
        raise ReplayError(f"Episode {episode.id} is an imported log, with no code to run again. Use agentcf.fork.")
    if not callable(function):
        raise ReplayError("The second argument must be the pipeline: the function that was recorded.")
    if episode._closing.gaps:
        raise ReplayError(f"Episode {episode.id} lacks calls that could not be stored. See the log, and record again.")
    pipeline = getattr(function, "_agentcf_pipeline", None) or Pipeline(function, episode.pipeline)
    if pipeline.name != episode.pipeline:
        raise ReplayError(
            f"Episode {episode.id} is a run of `{episode.pipeline}`, not of `{pipeline.name}`. "
            f"If it was renamed, use @record(name={episode.pipeline!r})."
        )
    if score is None and pipeline.score and episode.score is not None and pipeline.code == episode.code:
        score = partial(_score_unless_repeated, episode, pipeline.score)
    unrecorded: dict[str, Any] = {"folder": None, "store": None, "on_episode": None}
    pipeline = replace(pipeline, function=function, score=score or pipeline.score, version=pipeline.code, **unrecorded)
    return Scenario(episode, pipeline, given or {}, rules_of(live, simulate, budget), host_loop.get())


def _score_unless_repeated(episode: Episode, score: Score, run: Episode) -> float | bool | None:
    """A run that repeats the episode keeps its score, since scoring may itself ask a model."""
    diff = diff_episodes(episode, run)
    return score(run) if diff.arguments or diff.divergence else episode.score


def rules_of(live: Collection[Any], simulate: Mapping[Any, Callable[..., Any]] | None, budget: Budget | None) -> Rules:
    if isinstance(live, str) or not isinstance(live, Collection):
        raise ReplayError("`live` is a list of the tools that may run for real, as in live=['search'].")
    if not isinstance(simulate, Mapping | None) or not all(map(callable, (simulate or {}).values())):
        raise ReplayError("`simulate` maps each tool to a function, as in simulate={'search': lambda query: []}.")
    simulators = {name_of(tool): simulator for tool, simulator in (simulate or {}).items()}
    return Rules(frozenset(map(name_of, live)), simulators, sample=True, budget=budget)


def call_budget(max_calls: int | None) -> MemoryBudget:
    return MemoryBudget(max_calls, "model calls", "Raise max_calls.")


def arguments_for(scenario: Scenario, changes: tuple[Change, ...]) -> dict[str, Any]:
    parameters = scenario.pipeline.signature.parameters
    name = getattr(scenario.pipeline.function, "__name__", scenario.episode.pipeline)
    stored = scenario.episode._opening.inputs | scenario.episode._opening.config
    settings = {str(change.target): change.value for change in changes if change.kind == "setting"}
    supplied = {**scenario.given, **settings}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    for unknown in () if takes_any else (stored | supplied).keys() - parameters.keys():
        guess = f" {did_you_mean(unknown, parameters, '')}".rstrip()
        raise ReplayError(f"`{name}` has no argument `{unknown}`. It takes: {', '.join(parameters) or 'none'}.{guess}")
    defaults = {key: each.default for key, each in parameters.items() if each.default is not each.empty}
    arguments = dict(defaults)
    for key in stored.keys() - supplied.keys():
        try:
            if stored[key] != REDACTED or key not in defaults:
                arguments[key] = decode(stored[key], wary=True)
            if changes and scenario.episode._opening.losses.get(key) == "altered":
                raise ReplayError("it could not be stored faithfully")
        except ReplayError as error:
            if key not in defaults or not _is_default(scenario, key, defaults[key], stored[key]):
                raise ReplayError(f"The argument `{key}` of `{name}`: {error}. Pass given={{{key!r}: ...}}.") from None
            arguments[key] = defaults[key]
    # A pipeline may alter its arguments, and the next run needs the same ones.
    arguments |= {key: _fresh(each) for key, each in supplied.items()}
    for key, each in parameters.items():
        if key not in arguments and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            fix = "Pass the method of an object" if key == "self" else f"Pass given={{{key!r}: ...}}"
            raise ReplayError(f"`{name}` needs the argument `{key}`, which the episode does not hold. {fix}.")
    return {key: arguments[key] for key in (*stored, *arguments)}


def new_defaults(scenario: Scenario) -> list[Change]:
    """For each argument that the caller left out, and whose default has since been edited."""
    opening, parameters = scenario.episode._opening, scenario.pipeline.signature.parameters
    stored = opening.inputs | opening.config
    return [
        Change.setting(name, each.default)
        for name, each in parameters.items()
        if name in (opening.defaulted or ()) and name in stored and name not in scenario.given
        if each.default is not each.empty and not _is_default(scenario, name, each.default, stored[name])
    ]


def _is_default(scenario: Scenario, key: str, default: Any, stored: Any) -> bool:
    opening = scenario.pipeline.opening({key: default}, Session("", scenario.pipeline.cleaner({}), 0))
    return bool((opening.inputs | opening.config)[key] == stored)


def _fresh(value: Any) -> Any:
    try:
        json.dumps(value)
    except (TypeError, ValueError):
        return value
    return copy.deepcopy(value)
