"""What the router may reach: the registered pipelines and models, and the store's episodes and experiments."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from agentcf.agent.router.pipelines import Replayable
from agentcf.agent.router.question import Found, Question, WhatIf, changes_of, metric_named
from agentcf.episodes.episode import Episode, load_episode
from agentcf.errors import QueryError
from agentcf.language import Model
from agentcf.quoting import did_you_mean, quote

if TYPE_CHECKING:
    from agentcf.store import Store
    from agentcf.store.records import EpisodeEntry, ExperimentEntry

LAST = "last"
MOST_EXPERIMENTS = 200
MOST_SCANNED = 1000


@runtime_checkable
class Fitted(Protocol):
    """A model that was fitted to one pipeline's runs, and knows how uncertain its numbers are."""

    @property
    def model(self) -> Model: ...

    @property
    def pipeline(self) -> str: ...

    @property
    def settings(self) -> Mapping[str, tuple[Any, ...]]: ...

    def _answer(self, question: Question) -> Found: ...


@dataclass(frozen=True)
class Registry:
    store: "Store | None"
    models: Mapping[str, Model | Fitted]
    pipelines: Mapping[str, Replayable]

    def replayable(self, pipeline: str | None) -> Replayable | None:
        return next((each for each in self.pipelines.values() if each.name == pipeline), None)

    def recorded_name(self, pipeline: str | None) -> str | None:
        """A pipeline may be registered under another name than its episodes carry."""
        return self.pipelines[pipeline].name if pipeline and pipeline in self.pipelines else pipeline

    def experiments(self, name: str | None = None) -> list["ExperimentEntry"]:
        return self.store.experiments(name, limit=MOST_EXPERIMENTS) if self.store else []

    def runs(self, pipeline: str | None, limit: int, start: str = "") -> list["EpisodeEntry"]:
        """The latest episodes that really ran, and whose ids have this start."""
        if self.store is None:
            return []
        from sqlalchemy import select

        from agentcf.store.records import EpisodeEntry
        from agentcf.store.schema import episodes
        from agentcf.store.store import database_of

        wanted = select(episodes).where(episodes.c.parent.is_(None), episodes.c.path.is_not(None))
        if pipeline is not None:
            wanted = wanted.where(episodes.c.pipeline == pipeline)
        if start:
            wanted = wanted.where(episodes.c.id.startswith(start, autoescape=True))
        with database_of(self.store).reading() as connection:
            rows = connection.execute(wanted.order_by(episodes.c.started.desc(), episodes.c.id).limit(limit))
            return [EpisodeEntry.model_validate(dict(row)) for row in rows.mappings()]

    def episode(self, episode: Episode | str, pipeline: str | None) -> Episode:
        """Text is only ever looked up in the store, and never opened as a path."""
        if isinstance(episode, Episode):
            return episode
        if self.store is None:
            raise QueryError("An episode is found by its id in a store. Give the router a store, or pass the Episode.")
        shown = quote(str(episode))
        if episode == LAST:
            names: list[str | None] = [pipeline] if pipeline else [each.name for each in self.pipelines.values()]
            latest = [entry for name in names or [None] for entry in self.runs(name, 1)]
            found = sorted(latest, key=lambda entry: entry.started)[-1:]
        else:
            named = isinstance(episode, str) and episode.isprintable() and episode
            found = self.runs(pipeline, 2, episode) if named else []
        if len(found) > 1:
            raise QueryError(f"{shown} begins the id of several episodes. Give more of it.")
        if not found:
            raise QueryError(
                f"The store has no episode {shown}{f' of {quote(pipeline)}' if pipeline else ''}. "
                "Record with @agentcf.record(store=...), and see `agentcf store episodes`."
            )
        return load_episode(str(found[0].path))

    def settle(self, asked: WhatIf, from_english: bool = False) -> Question:
        changes, pipeline = changes_of(asked.changes), self.recorded_name(asked.pipeline)
        if pipeline is not None:
            self._require_pipeline(pipeline, asked.episode)
        if asked.experiment is not None and not self.experiments(asked.experiment):
            names = [each.name for each in self.experiments()]
            fix = did_you_mean(asked.experiment, names, "Keep one with agentcf.compare(a, b, store=, name=).")
            raise QueryError(f"The router's store has no experiment {quote(asked.experiment)}. {fix}")
        episode = None if asked.episode is None else self.episode(asked.episode, pipeline)
        if episode:
            pipeline = episode.pipeline
        elif pipeline is None and asked.experiment is None:
            settings = {change.target for change in changes if change.kind == "setting"}
            owners = {each.name for each in self.pipelines.values() if settings <= each.defaults.keys()}
            if len(owners) > 1:
                raise QueryError(f"The change fits {' and '.join(sorted(owners))}. Name one, with pipeline=.")
            pipeline = next(iter(owners), None)
        effect = episode is None if asked.effect is None else asked.effect
        metric = metric_named(asked.metric)
        return Question(
            changes, episode, pipeline, asked.experiment, metric, effect, asked.instead_of, asked.context, from_english
        )

    def _require_pipeline(self, pipeline: str, episode: Episode | str | None) -> None:
        if isinstance(episode, Episode):
            if episode.pipeline != pipeline:
                raise QueryError(f"Episode {episode.id} is a run of `{episode.pipeline}`, not of {quote(pipeline)}.")
            return
        known = {each.name for each in self.pipelines.values()}
        known |= {each.pipeline for each in self.models.values() if isinstance(each, Fitted)}
        if pipeline in known or self.runs(pipeline, 1):
            return
        # An experiment that names no pipeline may be about any.
        labels = {each.comparison.get("pipeline") for each in self.experiments()}
        if labels.isdisjoint((pipeline, None)):
            fix = did_you_mean(pipeline, known | set(map(str, labels)), "Register it with Router(pipelines=...).")
            raise QueryError(f"No pipeline {quote(pipeline)} is registered or logged. {fix}")
