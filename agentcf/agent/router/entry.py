"""The router's public face: what is registered, the one entry, and the claim that each answer becomes."""

import asyncio
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from agentcf.agent.router.by_model import no_effect
from agentcf.agent.router.by_replay import about_a_replay
from agentcf.agent.router.pipelines import Replayable, Runnable, registered
from agentcf.agent.router.question import Found, WhatIf
from agentcf.agent.router.registry import Fitted, Registry
from agentcf.agent.router.routing import Routing, model_of
from agentcf.budget import BudgetSpent
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.replaying import Replay
from agentcf.episodes.rerun import this_loop
from agentcf.errors import AgentCFError, ModelError, QueryError
from agentcf.events import Trace
from agentcf.language import Answer, Model, Query, parse, parse_query
from agentcf.language.answer import Route
from agentcf.language.expression import GRAPH_QUESTIONS, TERMS, VERBS
from agentcf.language.shortcuts import SHORTCUTS
from agentcf.language.tokens import did_you_mean, quote
from agentcf.llm.client import LLM
from agentcf.llm.providers import choose_provider
from agentcf.llm.settings import read_settings

if TYPE_CHECKING:
    from agentcf.ledger import Ledger
    from agentcf.store import Store

WRITTEN = "The causal model was {}, and nothing has checked it against the world."
_NOTATION = re.compile(rf"(?:[\s(-]|not\b)*(?:{'|'.join([*TERMS, *VERBS, *GRAPH_QUESTIONS, *SHORTCUTS])})\(")
_PROSE = re.compile(r"\?|\.\s")


class Router:
    """Answers a what-if question by the most reliable route that is open, and says why the earlier ones were not.

    The routes are replay, a logged paired experiment, a registered causal model, a model that a language model writes,
    and abstention. Threads may share a router.

    Args:
        store: Holds the episodes and experiments to draw on. Every answer is logged there as a claim.
        llm: `provider:model`, which only a question in English loads.
        models: Causal models and self-models, by name.
        pipelines: Recorded functions, or `Replayable`s, that may be run again.
        trace: A file to append the exchanges with the language model to.
        clock: Gives the time that claims carry.
    """

    _tags_written_models = True

    def __init__(
        self,
        store: "Store | None" = None,
        *,
        llm: str | LLM | None = None,
        models: Mapping[str, Model | Fitted] | None = None,
        pipelines: Mapping[str, Runnable] | Iterable[Runnable] = (),
        trace: str | os.PathLike[str] | None = None,
        clock: Callable[[], datetime] | None = None,
    ) -> None:
        models = {} if models is None else models
        if not isinstance(models, Mapping) or not all(isinstance(each, Model | Fitted) for each in models.values()):
            raise ModelError("`models` maps names to causal models, as in models={'rain': agentcf.load(path)}.")
        self.store = store
        self.ledger: Ledger | None = None
        if store is not None:
            from agentcf import ledger

            self.ledger = ledger.Ledger(store, clock=clock)
        self.pipelines = registered(pipelines)
        self._models, self._llm, self._trace = dict(models), llm, trace

    @property
    def _registry(self) -> Registry:
        return Registry(self.store, self._models, self.pipelines)

    @property
    def models(self) -> dict[str, Model]:
        return {name: model_of(each) for name, each in self._models.items()}

    def ask(
        self,
        question: str | Query | WhatIf,
        *,
        model: Model | str | None = None,
        deterministic: bool = False,
        trigger: str = "ad-hoc",
        trials: int | None = None,
    ) -> Answer:
        """Answer English, a query in the notation, or a `WhatIf`.

        Args:
            model: A causal model, or the name of a registered one. Then no other route is tried.
            deterministic: Read "A causes B" as `B = A`, and list that as an assumption.
            trigger: What prompted the question, for the claim.
            trials: How many trials will be averaged to resolve the claim, if that is known.
        """
        routing, asked = self._routing(model), typed(question)
        if isinstance(asked, WhatIf):
            found = routing.what_if(asked)
        elif isinstance(asked, Query):
            found = routing.notation(asked)
        else:
            client = self.connect()
            try:
                found = client.run(routing.english(asked, client.is_tuned, deterministic))
            except BudgetSpent as error:
                found = _over_budget(routing, error)
            found = _signed(found, client)
        return self._conclude(found, routing, asked, trigger, trials)

    async def ask_async(
        self,
        question: str | Query | WhatIf,
        *,
        model: Model | str | None = None,
        deterministic: bool = False,
        trigger: str = "ad-hoc",
        trials: int | None = None,
    ) -> Answer:
        """`ask`, without blocking the event loop."""
        with this_loop():
            if not isinstance(asked := typed(question), str):
                return await asyncio.to_thread(self.ask, asked, model=model, trigger=trigger, trials=trials)
            routing, client = self._routing(model), await asyncio.to_thread(self.connect)
            try:
                found = await client.run_async(routing.english(asked, client.is_tuned, deterministic))
            except BudgetSpent as error:
                found = _over_budget(routing, error)
        return await asyncio.to_thread(self._conclude, _signed(found, client), routing, asked, trigger, trials)

    def log(self, answer: Answer, *, route: Route, question: str | None = None, trigger: str = "ad-hoc") -> Answer:
        """Tag an answer that was computed elsewhere with its route, and log it if there is a store."""
        settled = answer.status in ("identified", "bounded")
        answer = self._with_others_logged(answer, route, trigger)
        found = self._tagged(Found(answer), route if settled else "abstain", None)
        return self._record(found, question or answer.query or "", trigger)

    def episode(self, episode: Episode | str, pipeline: str | None = None) -> Episode:
        """An episode of the store by the start of its id, or the `last`. Text is never taken for a path."""
        return self._registry.episode(episode, self._registry.recorded_name(pipeline))

    def replayable(self, episode: Episode) -> Replayable:
        if found := self._registry.replayable(episode.pipeline):
            return found
        raise ReplayError(f"The pipeline {quote(episode.pipeline)} is not registered. Add it to Router(pipelines=...).")

    def connect(self) -> LLM:
        """A client with a fresh budget, for one question."""
        return self._llm if isinstance(self._llm, LLM) else connect(self._llm, self._trace)

    def _routing(self, model: Model | str | None) -> Routing:
        models = self._models
        if isinstance(model, Model):
            return Routing(self._registry, {"": model}, pinned=True)
        if model is None:
            return Routing(self._registry, models, pinned=False)
        if not isinstance(model, str) or not models:
            raise ModelError(
                f"`model` takes a causal Model or the name of a registered one, not {quote(str(model))}. "
                "For a language model, use `llm`."
            )
        if model not in models:
            fix = did_you_mean(model, models, f"There are: {', '.join(models)}.")
            raise ModelError(f"No model {quote(model)} is registered. {fix}")
        return Routing(self._registry, {model: models[model]}, pinned=True)

    def _conclude(
        self, found: Found, routing: Routing, asked: str | Query | WhatIf, trigger: str, trials: int | None
    ) -> Answer:
        answer = self._with_others_logged(found.answer, routing.tried, trigger)
        found = replace(found, answer=answer.model_copy(update={"passed_over": routing.passed_over}))
        found = self._tagged(found, routing.route, routing.source)
        text = found.answer.query or str(routing.question) if isinstance(asked, WhatIf) else str(asked)
        episode = routing.question.episode if routing.question else None
        return self._record(found, text, trigger, trials, episode.id if episode else None)

    def _with_others_logged(self, answer: Answer, route: Route, trigger: str) -> Answer:
        others = (self.log(each, route=route, question=_words(each), trigger=trigger) for each in answer.others)
        return answer.model_copy(update={"others": tuple(others)})

    def _tagged(self, found: Found, route: Route, source: Model | None) -> Found:
        answer = found.answer
        update: dict[str, object] = {"route": route}
        if route == "llm" and self._tags_written_models:
            written = WRITTEN.format("compiled from English" if answer.readings else "written by the caller")
            update |= {"assumption_laden": True, "assumptions": (*answer.assumptions, written)}
        # The baseline costs a second query, which only a claim has a use for.
        if self.ledger and route in ("model", "llm") and answer.baseline is None:
            with suppress(AgentCFError):
                update["baseline"] = no_effect(answer, source or parse(answer.model or ""))
        return replace(found, answer=answer.model_copy(update=update))

    def _record(
        self, found: Found, text: str, trigger: str, trials: int | None = None, episode: str | None = None
    ) -> Answer:
        answer = found.answer
        if self.ledger is None:
            return answer
        try:
            claim = self.ledger.record(
                answer,
                query=text,
                route=answer.route or "abstain",
                trigger=trigger,
                kind=found.kind,
                baseline=answer.baseline,
                spread=found.spread,
                trials=trials,
                pipeline=found.pipeline,
                edges=found.edges,
                episode=episode,
            )
        except AgentCFError as error:
            return answer.model_copy(update={"warnings": (*answer.warnings, f"No claim was logged. {error}")})
        return answer.model_copy(update={"claim": claim.id})


def log_replay(router: Router, answer: Answer, episode: Episode, made: Replay | None, trigger: str) -> Answer:
    """Log the answer of a replay or a postmortem that the caller ran, as the router logs its own."""
    # A postmortem scores its runs as pass or fail, which is not the pipeline's own score.
    found = about_a_replay(answer, episode, made, router._registry, keep=trigger != "postmortem")
    found = router._tagged(found, "abstain" if answer.status == "abstained" else "replay", None)
    question = f"Episode {episode.id[:8]} of {episode.pipeline}: {answer.query or 'what would have prevented it?'}"
    return router._record(found, question, trigger, episode=episode.id)


def connect(llm: str | None, trace: str | os.PathLike[str] | None) -> LLM:
    """A client with a fresh budget, for one question."""
    settings = read_settings()
    return LLM(choose_provider(llm, settings), settings.budget(), Trace(Path(trace)) if trace else None)


def typed(question: str | Query | WhatIf) -> str | Query | WhatIf:
    """Text in the notation as a `Query`, so that a slip in it is an error and not a question for a language model."""
    if isinstance(question, str) and _NOTATION.match(question):
        try:
            return parse_query(question)
        except QueryError:
            if not _PROSE.search(question):
                raise
    return question


def _words(answer: Answer) -> str | None:
    return answer.readings[-1].sentence if answer.readings else None


def _over_budget(routing: Routing, error: BudgetSpent) -> Found:
    routing.reasons["llm"] = str(error)
    return Found(Answer(status="abstained", reason=str(error)))


def _signed(found: Found, client: LLM) -> Found:
    return replace(found, answer=found.answer.model_copy(update={"llm": client.provider.name}))
