"""Watched pipelines, and the examination of their failures and of surprises: at once, later, or from a queue."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import MethodType
from typing import Any

from agentcf.agent.router import Replayable, Router, WhatIf
from agentcf.agent.self_model import SelfModel
from agentcf.agent.triggers.dispatch import Firings, Inquiry, Skipped, is_muted, shielded
from agentcf.agent.triggers.interception import Call, F, wrapped
from agentcf.agent.triggers.questions import (
    Question,
    Watch,
    asking,
    examining,
    explaining,
    investigating,
    is_surprise,
)
from agentcf.episodes.episode import Episode, load_episode
from agentcf.episodes.recording import record
from agentcf.errors import DataError
from agentcf.language import Answer
from agentcf.ledger import Claim

MOST_QUEUED = 10_000
_log = logging.getLogger("agentcf")


class Examiner:
    def __init__(self, router: Router, firings: Firings, self_model: SelfModel | None) -> None:
        self.router, self.ledger = router, firings.ledger
        self._firings, self._self_model = firings, self_model
        self.watches: dict[str, Watch] = {}
        self._queued: deque[tuple[str, object, str]] = deque(maxlen=MOST_QUEUED)

    def watched(self, function: F, watch: Watch, key: Callable[..., object] | None, **tools: Any) -> F:
        """`tools` has the replay's `simulate` and `live`."""
        recorded = function if hasattr(function, "_agentcf_pipeline") else record(function)
        pipeline = recorded._agentcf_pipeline  # type: ignore[attr-defined]
        self.watches[pipeline.name] = watch
        aliases = [alias for alias, each in self.router.pipelines.items() if each.name == pipeline.name]
        is_new = not aliases
        is_method = next(iter(pipeline.signature.parameters), None) in ("self", "cls")

        def after(call: Call) -> None:
            if (episode := call.episode) is None:
                return
            if is_new and is_method and call.args:
                self.router.pipelines[pipeline.name] = Replayable(MethodType(watched, call.args[0]), **tools)
            if pipeline.store is not self.ledger.store and episode.path:
                with shielded("index the episode"):
                    self.ledger.store.index_episode(episode.summary())
            with shielded("examine a run"):
                self._ended(episode, lambda: call.named(key, episode.id))

        watched = wrapped(recorded, None, after)
        if is_new:
            self.router.pipelines[pipeline.name] = Replayable(watched, **tools)
        for alias in aliases if any(tools.values()) else ():
            self.router.pipelines[alias] = replace(self.router.pipelines[alias], **tools)
        return watched

    def examine_queued(self, limit: int | None) -> list[Answer]:
        queued = {id: (trigger, key) for trigger, key, id in self._queued}
        answers: list[Answer] = []
        for trigger, key, episode in self._unexamined(queued):
            if limit is not None and len(answers) >= limit:
                break
            answers += self._firings.fire(trigger, key, partial(self._examination, trigger, episode))
            with suppress(ValueError):
                self._queued.remove((trigger, key, episode.id))
        return answers

    def _unexamined(self, queued: dict[str, tuple[str, object]]) -> Iterator[tuple[str, object, Episode]]:
        explained = {claim.episode for claim in self.ledger.claims(trigger="failure")}
        for entry in self.router._registry.runs(None, MOST_QUEUED):
            watch = self.watches.get(entry.pipeline)
            failed = watch and (entry.status == "failed" or (entry.score is not None and entry.score < watch.passing))
            if entry.id in queued or (failed and entry.id not in explained):
                with suppress(DataError):  # The index outlives the files that a user clears away.
                    yield *queued.get(entry.id, ("failure", entry.id)), load_episode(str(entry.path))

    def _examination(self, trigger: str, episode: Episode) -> Inquiry:
        watch = self.watches.get(episode.pipeline, Watch())
        if trigger == "failure":
            return examining(self.router, self.ledger, trigger, episode, watch)
        if self._self_model and self._self_model.pipeline == episode.pipeline:
            return investigating(self.router, self._self_model, episode)
        return explaining(self.router, self.ledger, episode, watch)

    def _unprompted(self, trigger: str, key: object, episode: Episode) -> Inquiry:
        if self.watches.get(episode.pipeline, Watch()).rerun:
            return self._examination(trigger, episode)
        self._queued.append((trigger, key, episode.id))
        _log.warning(
            "A %s of %s (episode %s) is queued. To examine it, call `triggers.examine()`. If the pipeline's side "
            "effects are all in tools, `watch(rerun=True)` examines each at once.",
            trigger,
            episode.pipeline,
            episode.id[:8],
        )
        raise Skipped("it is queued, since nobody has said that the pipeline is safe to rerun")

    def _ended(self, episode: Episode, key: Callable[[], object]) -> None:
        watch = self.watches[episode.pipeline]
        if watch.note:
            with shielded("resolve a claim"):
                watch.note(episode, not watch.failed(episode))
        if watch.failed(episode):
            named = key()
            fire = self._firings.later if watch.rerun and not watch.wait else self._firings.fire
            fire("failure", named, partial(self._unprompted, "failure", named, episode))

    def resolved_elsewhere(self, claim: Claim) -> None:
        """By a tool, by the ledger's own `resolve`, or by an experiment."""
        if not is_muted():
            with shielded("examine a surprise"):
                self.if_surprised(claim, claim.experiment or claim.id, None, None)

    def if_surprised(self, claim: Claim, key: object, episode: Episode | None, explain: Question | None) -> None:
        def plan() -> Inquiry:
            if explain is not None:
                return asking(self.router, "surprise", [explain])
            found = episode or (self.router.episode(claim.episode) if claim.episode else None)
            if found is None and claim.experiment:
                return asking(self.router, "surprise", [WhatIf(experiment=claim.experiment)])
            if found is None:
                raise Skipped("there is no episode to examine, and no `explain` question")
            return self._unprompted("surprise", key, found)

        if is_surprise(claim):
            self._firings.later("surprise", key, plan)
