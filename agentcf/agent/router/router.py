"""The router's public face: what is registered, and the one entry."""

import asyncio
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from agentcf.agent.router.by_replay import about_a_replay
from agentcf.agent.router.claims import Claims
from agentcf.agent.router.pipelines import Replayable, Runnable, registered
from agentcf.agent.router.question import Found, WhatIf
from agentcf.agent.router.registry import Fitted, Registry
from agentcf.agent.router.routing import Routing, model_of, routing_for
from agentcf.budget import BudgetSpent
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.replay_result import Replay
from agentcf.episodes.rerun import this_loop
from agentcf.errors import ModelError, QueryError
from agentcf.language import Answer, Model, Query, parse_query
from agentcf.language.answer import Route
from agentcf.language.expression import GRAPH_QUESTIONS, TERMS, VERBS
from agentcf.language.shortcuts import SHORTCUTS
from agentcf.llm.client import LLM
from agentcf.llm.providers import connect
from agentcf.quoting import quote

if TYPE_CHECKING:
    from agentcf.ledger import Ledger
    from agentcf.store import Store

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
        deterministic: Set it for every call of `ask`, including those that a tool makes.
    """

    def __init__(
        self,
        store: "Store | None" = None,
        *,
        llm: str | LLM | None = None,
        models: Mapping[str, Model | Fitted] | None = None,
        pipelines: Mapping[str, Runnable] | Iterable[Runnable] = (),
        trace: str | os.PathLike[str] | None = None,
        clock: Callable[[], datetime] | None = None,
        deterministic: bool = False,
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
        self._models, self._llm, self._trace, self._deterministic = dict(models), llm, trace, deterministic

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
        claims, deterministic = Claims(self.ledger, trigger, trials), deterministic or self._deterministic
        return answer(question, routing_for(self._registry, model), claims, self.connect, deterministic)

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
        claims, deterministic = Claims(self.ledger, trigger, trials), deterministic or self._deterministic
        return await answer_async(question, routing_for(self._registry, model), claims, self.connect, deterministic)

    def log(self, answer: Answer, *, route: Route, question: str | None = None, trigger: str = "ad-hoc") -> Answer:
        """Tag an answer that was computed elsewhere with its route, and log it if there is a store."""
        return Claims(self.ledger, trigger).computed_elsewhere(answer, route, question)

    def episode(self, episode: Episode | str, pipeline: str | None = None) -> Episode:
        """An episode of the store by the start of its id, or the `last`. Text is never taken for a path."""
        return self._registry.episode(episode, self._registry.recorded_name(pipeline))

    def replayable(self, episode: Episode) -> Replayable:
        if found := self._registry.replayable(episode.pipeline):
            return found
        raise ReplayError(f"The pipeline {quote(episode.pipeline)} is not registered. Add it to Router(pipelines=...).")

    def connect(self) -> LLM:
        """A client with a fresh budget, for one question."""
        return connect(self._llm, self._trace)


def log_replay(router: Router, answer: Answer, episode: Episode, made: Replay | None, trigger: str) -> Answer:
    """Log the answer of a replay or a postmortem that the caller ran, as the router logs its own."""
    # A postmortem scores its runs as pass or fail, which is not the pipeline's own score.
    found = about_a_replay(answer, episode, made, router._registry, keep=trigger != "postmortem")
    route: Route = "abstain" if answer.status == "abstained" else "replay"
    question = f"Episode {episode.id[:8]} of {episode.pipeline}: {answer.query or 'what would have prevented it?'}"
    return Claims(router.ledger, trigger).made(found, route, question, episode=episode.id)


def answer(
    question: str | Query | WhatIf, routing: Routing, claims: Claims, connect: Callable[[], LLM], deterministic: bool
) -> Answer:
    """Take one question down the routes. Only English connects to a language model."""
    asked = typed(question)
    if isinstance(asked, WhatIf):
        found = routing.what_if(asked)
    elif isinstance(asked, Query):
        found = routing.notation(asked)
    else:
        client = connect()
        try:
            found = client.run(routing.english(asked, client.is_tuned, deterministic))
        except BudgetSpent as error:
            found = _over_budget(routing, error)
        found = _signed(found, client)
    return claims.routed(found, routing, asked)


async def answer_async(
    question: str | Query | WhatIf, routing: Routing, claims: Claims, connect: Callable[[], LLM], deterministic: bool
) -> Answer:
    with this_loop():
        if not isinstance(asked := typed(question), str):
            return await asyncio.to_thread(answer, asked, routing, claims, connect, deterministic)
        client = await asyncio.to_thread(connect)
        try:
            found = await client.run_async(routing.english(asked, client.is_tuned, deterministic))
        except BudgetSpent as error:
            found = _over_budget(routing, error)
    return await asyncio.to_thread(claims.routed, _signed(found, client), routing, asked)


def typed(question: str | Query | WhatIf) -> str | Query | WhatIf:
    """Text in the notation as a `Query`, so that a slip in it is an error and not a question for a language model."""
    if isinstance(question, str) and _NOTATION.match(question):
        try:
            return parse_query(question)
        except QueryError:
            if not _PROSE.search(question):
                raise
    return question


def _over_budget(routing: Routing, error: BudgetSpent) -> Found:
    routing.reasons["llm"] = str(error)
    return Found(Answer(status="abstained", reason=str(error)))


def _signed(found: Found, client: LLM) -> Found:
    return replace(found, answer=found.answer.model_copy(update={"llm": client.provider.name}))
