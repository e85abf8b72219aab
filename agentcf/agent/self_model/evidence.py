"""What a store holds about one pipeline: changes that were made on purpose, and runs that were only watched."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal

from pydantic import ValidationError

from agentcf.agent.router.by_experiment import compared_metric, compared_pipeline, may_be_about
from agentcf.agent.router.question import COST, LATENCY, SUCCESS
from agentcf.agent.router.registry import MOST_EXPERIMENTS
from agentcf.episodes.episode import Episode, load_episode
from agentcf.errors import DataError, QueryError
from agentcf.experiments.arms import Arm
from agentcf.experiments.pairing import flattened, pair
from agentcf.language.expression import Value
from agentcf.quoting import did_you_mean, quote
from agentcf.store import Store
from agentcf.store.records import EpisodeEntry, ExperimentEntry

MOST_ENTRIES = 10_000
MOST_VALUES = 12
UNSET = "(unset)"
UNNAMED = "agent"
Config = dict[str, Value]
Context = Mapping[str, Callable[[Episode], Any] | None]
"""Each context variable, with how to read it from an episode. None reads the argument of that name."""


@dataclass(frozen=True)
class Contrast:
    """How far an outcome moved when one case was run under two configurations."""

    case: str
    before: Config
    after: Config
    change: float
    source: Literal["experiment", "replay"]

    @property
    def changed(self) -> list[str]:
        return [name for name in self.after if self.after[name] != self.before[name]]


@dataclass(frozen=True)
class Run:
    config: Config
    context: Config
    outcome: float


@dataclass
class Evidence:
    pipeline: str
    current: Config = field(default_factory=dict)
    """The settings of the latest episode."""
    contrasts: defaultdict[str, list[Contrast]] = field(default_factory=lambda: defaultdict(list))
    runs: defaultdict[str, list[Run]] = field(default_factory=lambda: defaultdict(list))
    episodes: int = 0


def level(value: Any) -> Value:
    """A setting's value as a model can hold it."""
    if isinstance(value, int | float | str):
        return int(value) if isinstance(value, bool) else value
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)


def config_of(config: Mapping[str, Any]) -> Config:
    """A seed is chance, and no setting."""
    return {name: level(value) for name, value in flattened(config).items() if name != "seed"}


def context_of(episode: Episode, context: Context) -> Config:
    arguments = episode.inputs | episode.config
    for name in (name for name, read in context.items() if read is None and name not in arguments):
        fix = did_you_mean(name, arguments, f"It has: {', '.join(arguments) or 'none'}.")
        raise QueryError(f"The context {quote(name)} is no argument of `{episode.pipeline}`. {fix}")
    return {name: level(read(episode) if read else arguments[name]) for name, read in context.items()}


def gather(store: Store, pipeline: str | None, context: Context) -> Evidence:
    experiments = store.experiments(limit=MOST_EXPERIMENTS)
    entries = store.episodes(pipeline, limit=MOST_ENTRIES)
    if pipeline is None:
        names = sorted({each.pipeline for each in entries} | set(filter(None, map(compared_pipeline, experiments))))
        if len(names) > 1:
            raise QueryError(f"The store has several pipelines: {', '.join(names)}. Name one.")
        pipeline = names[0] if names else UNNAMED
    real = [each for each in entries if each.parent is None and each.status != "incomplete"]
    settings = {name for each in real for name in each.config} if real else None
    experiments = [each for each in experiments if may_be_about(each, pipeline, settings)]
    found = Evidence(pipeline, config_of(real[0].config) if real else {}, episodes=len(real))
    # An experiment's cost is in its own unit, which a count of calls must not be mixed with.
    priced = any(compared_metric(each) == COST for each in experiments)
    _add_episodes(found, real, context, priced)
    _add_replays(found, entries, priced)
    watched = set(found.runs)
    for each in experiments:
        with suppress(ValidationError, DataError):  # `add_experiment` takes arms of any shape.
            _add_experiment(found, each, compared_metric(each) in watched)
    return found


def _outcomes(entry: EpisodeEntry, priced: bool) -> Iterator[tuple[str, float]]:
    measured = {SUCCESS: entry.score, COST: None if priced else entry.calls, LATENCY: entry.seconds}
    return ((name, float(value)) for name, value in measured.items() if value is not None)


def _add_episodes(found: Evidence, entries: list[EpisodeEntry], context: Context, priced: bool) -> None:
    seen: defaultdict[str, set[Value]] = defaultdict(set)
    for entry in entries:
        config = config_of(entry.config)
        if all(read is None and name in config for name, read in context.items()):
            case = {name: config[name] for name in context}
        else:
            try:
                case = context_of(load_episode(str(entry.path)), context)
            except DataError:  # The index outlives the files that a user clears away.
                continue
        for name, value in case.items():
            seen[name].add(value)
            if len(seen[name]) > MOST_VALUES:
                raise QueryError(
                    f"The context {quote(name)} takes more than {MOST_VALUES} values. Group them with a function, "
                    "as in context={'long': lambda episode: len(episode.inputs['text']) > 500}."
                )
        for name, outcome in _outcomes(entry, priced):
            found.runs[name].append(Run({key: config[key] for key in config if key not in context}, case, outcome))


def _add_replays(found: Evidence, entries: list[EpisodeEntry], priced: bool) -> None:
    """A replay is set against its control, and never against the recording: that was often picked for having failed."""
    recorded = {each.id: config_of(each.config) for each in entries if each.parent is None}
    cells: defaultdict[tuple[str, str | None, str], defaultdict[str, list[float]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for entry in entries:
        for name, outcome in _outcomes(entry, priced) if entry.parent in recorded else ():
            cells[str(entry.parent), entry.code, name][json.dumps(config_of(entry.config))].append(outcome)
    for (parent, _, name), arms in cells.items():
        runs = [(json.loads(config), outcomes) for config, outcomes in arms.items()]
        control = [each for config, outcomes in runs if config == recorded[parent] for each in outcomes]
        for config, outcomes in runs if control else ():
            if config != recorded[parent]:
                change = fmean(outcomes) - fmean(control)
                found.contrasts[name].append(Contrast(parent, *_aligned(recorded[parent], config), change, "replay"))


def _add_experiment(found: Evidence, entry: ExperimentEntry, watched: bool) -> None:
    """Its trials give the outcome's level only if no real episode does. Unpaired arms show no effect."""
    a, b, metric = Arm.model_validate(entry.a), Arm.model_validate(entry.b), compared_metric(entry)
    pairing, (before, after) = pair(a, b), _aligned(config_of(a.config), config_of(b.config))
    if pairing.tier != "bronze" and before != after:
        found.contrasts[metric] += [
            Contrast(item, before, after, fmean(pairing.b[item]) - fmean(outcomes), "experiment")
            for item, outcomes in pairing.a.items()
        ]
    for config, arm in () if watched else ((before, pairing.a), (after, pairing.b)):
        found.runs[metric] += [Run(config, {}, outcomes[0]) for outcomes in arm.values()]


def _aligned(before: Config, after: Config) -> tuple[Config, Config]:
    unset: Config = dict.fromkeys([*before, *after], UNSET)
    return unset | before, unset | after
