"""The things that a question in English can be about, with the names and values that each one knows."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from agentcf.agent.router.by_experiment import compared_metric, compared_pipeline, configs_of
from agentcf.agent.router.pipelines import Replayable
from agentcf.agent.router.question import COST, LATENCY, SUCCESS, RouteFailed, WhatIf
from agentcf.agent.router.registry import LAST, Fitted, Registry
from agentcf.compiler.context import Listing
from agentcf.episodes.changes import Change, brief
from agentcf.episodes.episode import load_episode
from agentcf.errors import DataError
from agentcf.experiments.pairing import flattened
from agentcf.language import Model
from agentcf.redaction import REDACTED, names_a_secret

MOST_EXPERIMENTS = 20
MOST_VALUES = 12
MOST_VARIABLES = 60
RECENT = 20
SHOWN = 5
_ID = re.compile(r"\b[0-9a-f]{6,32}\b")


@dataclass
class Subject:
    kind: Literal["pipeline", "experiment", "model"]
    name: str
    settings: dict[str, list[Any]] = field(default_factory=dict)
    """Each setting's known values."""
    metrics: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    episodes: dict[str, str] = field(default_factory=dict)
    """A line about each episode that may be named."""
    failures: list[str] = field(default_factory=list)
    """Those of them that scored 0, the latest first."""
    variables: Sequence[str] = ()

    @property
    def label(self) -> str:
        return f"{self.kind} {self.name}"

    def learn(self, settings: Mapping[str, Any]) -> None:
        for name, value in settings.items():
            if not names_a_secret(name) and value != REDACTED:
                known = self.settings.setdefault(name, [])
                plain = isinstance(value, int | float) or (isinstance(value, str) and len(value) <= 100)
                if plain and value not in known and len(known) < MOST_VALUES:
                    known.append(value)

    @property
    def word(self) -> str:
        return re.sub(r"[^\w.-]+", "_", self.name)

    def listing(self) -> Listing:
        if self.kind == "model":
            return Listing(self.kind, self.word, ", ".join(self.variables[:MOST_VARIABLES]))
        values = {word_for(name): "|".join(map(json.dumps, known)) for name, known in self.settings.items()}
        settings = ", ".join(f"{name}={known}" if known else name for name, known in values.items())
        return Listing(self.kind, self.word, f"{settings}; measures {', '.join(map(word_for, self.metrics))}")

    def details(self) -> dict[str, Any]:
        parts = {"tools": [*map(word_for, self.tools)], "runs": self.episodes}
        return {name: part for name, part in parts.items() if part}

    def likeness(self, text: str) -> int:
        """How many parts of its names the text spells."""
        names = " ".join([self.name, *self.settings, *self.variables]).casefold()
        return sum(each in text.casefold() for each in {*re.findall(r"[^\W_]{3,}", names)})

    def what_if(self, changes: Sequence[Change], **details: Any) -> WhatIf:
        if self.kind == "experiment":
            return WhatIf(changes, experiment=self.name, **details)
        if not changes:
            raise RouteFailed(f"The question names no change to the {self.label}.")
        return WhatIf(changes, pipeline=self.name, **details)


def word_for(name: str) -> str:
    """A setting such as `search.depth` as a name of the notation."""
    return re.sub(r"\W|^(?=\d)", "_", name)


def subjects_of(registry: Registry, text: str) -> list[Subject]:
    found: dict[tuple[str, str], Subject] = {}

    def subject(kind: Literal["pipeline", "experiment", "model"], name: str) -> Subject:
        metrics = [SUCCESS, COST, LATENCY] if kind == "pipeline" else []
        return found.setdefault((kind, name), Subject(kind, name, metrics=metrics))

    for each in registry.pipelines.values():
        _add_runs(subject("pipeline", each.name), each, registry, _ID.findall(text)[:SHOWN])
    for name, model in registry.models.items():
        if isinstance(model, Fitted):
            _add_values(subject("pipeline", model.pipeline), model.settings)
        if isinstance(model, Model):
            subject("model", name).variables = model.variables
    for entry in registry.experiments()[:MOST_EXPERIMENTS]:
        pipeline = compared_pipeline(entry)
        owner = subject("pipeline", pipeline) if pipeline else subject("experiment", entry.name)
        owner.metrics += [compared_metric(entry)] * (compared_metric(entry) not in owner.metrics)
        for config in configs_of(entry):
            owner.learn(flattened(config))
    return list(found.values())


def _add_values(subject: Subject, settings: Mapping[str, Iterable[Any] | None]) -> None:
    for name, values in settings.items():
        for value in values or ():
            subject.learn({name: value})


def _add_runs(subject: Subject, pipeline: Replayable, registry: Registry, ids: list[str]) -> None:
    subject.learn(pipeline.defaults)
    _add_values(subject, pipeline.settings)
    recent = registry.runs(pipeline.name, RECENT)
    for entry in recent:
        subject.learn(entry.config)
    failed = [entry for entry in recent if entry.score == 0][:1]
    named = [(start, entry) for start in ids for entry in registry.runs(pipeline.name, 1, start)]
    shown = [(LAST, each) for each in recent[:1]] + [(each.id[:8], each) for each in (*recent[1:SHOWN], *failed)]
    for id, entry in named + shown:
        with suppress(DataError):
            episode = load_episode(str(entry.path))
            inputs = brief(episode._opening.inputs, 200)
            subject.episodes[id] = f"{entry.started:%Y-%m-%d %H:%M}, score {entry.score}, given {inputs}"
            subject.failures += [id] * (entry.score == 0)
            subject.tools += {each.name for each in episode._steps if each.kind == "tool"} - {*subject.tools}
    subject.tools.sort()
