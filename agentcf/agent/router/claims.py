"""What becomes of a route's answer: it is tagged with the route, and logged as a claim if there is a ledger."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from agentcf.agent.router.by_model import no_effect
from agentcf.agent.router.question import Found, WhatIf
from agentcf.agent.router.routing import Routing
from agentcf.errors import AgentCFError
from agentcf.language import Answer, Model, Query
from agentcf.language.answer import Route

if TYPE_CHECKING:
    from agentcf.ledger import Ledger

WRITTEN = "The causal model was {}, and nothing has checked it against the world."


@dataclass(frozen=True)
class Claims:
    ledger: "Ledger | None"
    trigger: str = "ad-hoc"
    trials: int | None = None
    tags_written_models: bool = True
    """Whether a model that a language model wrote is itself listed as an assumption."""

    def routed(self, found: Found, routing: Routing, asked: str | Query | WhatIf) -> Answer:
        answer = self._with_others(found.answer, routing.tried)
        found = replace(found, answer=answer.model_copy(update={"passed_over": routing.passed_over}))
        text = found.answer.query or str(routing.question) if isinstance(asked, WhatIf) else str(asked)
        episode = routing.question.episode if routing.question else None
        return self.made(found, routing.route, text, routing.source, episode.id if episode else None)

    def computed_elsewhere(self, answer: Answer, route: Route, question: str | None) -> Answer:
        own: Route = route if answer.status in ("identified", "bounded") else "abstain"
        return self.made(Found(self._with_others(answer, route)), own, question or answer.query or "")

    def made(
        self, found: Found, route: Route, text: str, source: Model | None = None, episode: str | None = None
    ) -> Answer:
        return self._record(self._tagged(found, route, source), text, episode)

    def _with_others(self, answer: Answer, route: Route) -> Answer:
        """A message's further questions are claims of their own."""
        claims = replace(self, trials=None)
        others = (
            claims.computed_elsewhere(each, route, each.readings[-1].sentence if each.readings else None)
            for each in answer.others
        )
        return answer.model_copy(update={"others": tuple(others)})

    def _tagged(self, found: Found, route: Route, source: Model | None) -> Found:
        answer = found.answer
        update: dict[str, object] = {"route": route}
        if route == "llm" and self.tags_written_models:
            written = WRITTEN.format("compiled from English" if answer.readings else "written by the caller")
            update |= {"assumption_laden": True, "assumptions": (*answer.assumptions, written)}
        # The baseline costs a second query, which only a claim has a use for.
        if self.ledger and route in ("model", "llm") and answer.baseline is None:
            with suppress(AgentCFError):
                model = source or answer.causal_model()
                update["baseline"] = no_effect(answer, model) if model else None
        return replace(found, answer=answer.model_copy(update=update))

    def _record(self, found: Found, text: str, episode: str | None) -> Answer:
        answer = found.answer
        if self.ledger is None:
            return answer
        try:
            claim = self.ledger.record(
                answer,
                query=text,
                route=answer.route or "abstain",
                trigger=self.trigger,
                kind=found.kind,
                baseline=answer.baseline,
                spread=found.spread,
                trials=self.trials,
                pipeline=found.pipeline,
                edges=found.edges,
                episode=episode,
            )
        except AgentCFError as error:
            return answer.model_copy(update={"warnings": (*answer.warnings, f"No claim was logged. {error}")})
        return answer.model_copy(update={"claim": claim.id})
