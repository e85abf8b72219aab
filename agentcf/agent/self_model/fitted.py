"""The self-model's public face."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from agentcf.agent.router import Router, WhatIf
from agentcf.agent.router.question import SUCCESS, Found, Question, RouteFailed, metric_named
from agentcf.agent.self_model.answering import answer
from agentcf.agent.self_model.edges import Edge, assertions, edges_of, propose
from agentcf.agent.self_model.equations import Equation, tried_values
from agentcf.agent.self_model.evidence import UNNAMED, Context, gather
from agentcf.agent.self_model.notation import Notation
from agentcf.agent.self_model.surprises import Hypothesis, suggest_causes, verdict_on
from agentcf.episodes.changes import Change
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import ReplayError
from agentcf.errors import QueryError
from agentcf.events import digest
from agentcf.language import Answer, Model
from agentcf.language.answer import NextExperiment
from agentcf.language.expression import Value
from agentcf.ledger import Ledger
from agentcf.redaction import names_a_secret
from agentcf.store import Store
from agentcf.store.claim_tables import EdgeEntry, edges
from agentcf.store.records import checked
from agentcf.store.store import database_of

MOST_CLAIMS = 10_000
DOUBTED = 0.5


@dataclass(frozen=True)
class _Fit:
    pipeline: str
    episodes: int
    settings: Mapping[str, tuple[Value, ...]]
    notation: Notation
    model: Model
    edges: tuple[Edge, ...]


class SelfModel:
    """How a pipeline's settings and context bear on its success, cost and latency, as far as a store shows.

    Until the store holds a run or an experiment, its model determines nothing.

    Effects are regressed on the settings, with errors clustered by item or episode. A context has up to 12 values, and
    its term is only an association. Cost is the number of calls, unless an experiment has `metric="cost"`.

    Args:
        store: Holds the experiments, replays, episodes and claims to learn from.
        pipeline: Its name, which may be left out if the store has only one.
        context: Arguments that describe the task, or functions of an episode by name. They are fixed before a run.
    """

    def __init__(
        self,
        store: Store,
        pipeline: str | None = None,
        *,
        context: Iterable[str] | Mapping[str, Callable[[Episode], Any]] = (),
    ) -> None:
        self._ledger, self._database, self._store = Ledger(store), database_of(store), store
        self._context: Context = (
            context
            if isinstance(context, Mapping)
            else dict.fromkeys([context] if isinstance(context, str) else context)
        )
        self._named = pipeline
        self.refit()

    def __repr__(self) -> str:
        return f"<SelfModel of {self.pipeline}: {len(self.edges)} edges>"

    @property
    def pipeline(self) -> str:
        return self._fit.pipeline

    @property
    def model(self) -> Model:
        """The pipeline at its present settings. It has only the settings that were changed on purpose."""
        return self._fit.model

    @property
    def edges(self) -> tuple[Edge, ...]:
        """The most believed first."""
        return self._fit.edges

    @property
    def settings(self) -> Mapping[str, tuple[Value, ...]]:
        """The values of each setting that was changed on purpose. The model holds it at the first."""
        return self._fit.settings

    @property
    def _has_data(self) -> bool:
        return bool(self._fit.notation.equations)

    def refit(self) -> None:
        """Take in what the store has gained. A router that holds this self-model sees the new fit."""
        evidence = gather(self._store, self._named, self._context)
        self._named = None if evidence.pipeline == UNNAMED else evidence.pipeline
        settings = {name: values for name, values in tried_values(evidence).items() if name not in self._context}
        equations = {name: Equation(evidence, name, settings) for name, runs in list(evidence.runs.items()) if runs}
        claims = self._ledger.claims(pipeline=evidence.pipeline, resolved=True, limit=MOST_CLAIMS)
        known = edges_of(equations, assertions(self._store, evidence.pipeline), claims)
        notation = Notation(equations)
        self._fit = _Fit(evidence.pipeline, evidence.episodes, settings, notation, notation.model(), tuple(known))

    def next_experiment(self) -> NextExperiment:
        """The test that would remove the most doubt for its cost, which is in runs."""
        return propose(self._fit.notation.equations, self.edges, self._context, self._fit.episodes)

    def suggest(self, cause: str, effect: str = SUCCESS, *, reason: str = "", source: str = "user") -> None:
        """Keep an edge as unverified. It enters the model only once an experiment or a replay bears it out."""
        self._keep(cause, metric_named(effect), reason, source)
        self.refit()

    def investigate(self, episode: Episode | str, router: Router, *, metric: str = SUCCESS) -> list[Hypothesis]:
        """Have the router's language model suggest which settings explain a surprise, and the router test each."""
        self.refit()
        case, metric = router.episode(episode, self.pipeline), metric_named(metric)
        if case.pipeline != self.pipeline:
            raise QueryError(f"Episode {case.id} is a run of `{case.pipeline}`, not of `{self.pipeline}`.")
        code = router._registry.replayable(case.pipeline)
        values = {
            name: [*self.settings.get(name, ()), *((code and code.settings.get(name)) or ())]
            for name in case.config
            if name not in self._context and name != "seed" and not names_a_secret(name)
        }
        if not values:
            return []
        client, hypotheses = router.connect(), []
        for name, value, reason in client.run(suggest_causes(case, metric, values, client.provider.completes)):
            change = Change.setting(name, value)
            self._keep(name, metric, reason, client.provider.name)
            try:
                if code and value not in values[name]:
                    code.permit(change, case)
                tested = router.ask(WhatIf(change, episode=case, metric=metric, effect=True), trigger="surprise")
            except ReplayError as error:
                tested = Answer(status="abstained", reason=str(error))
            hypotheses.append(
                Hypothesis(cause=name, change=str(change), reason=reason, verdict=verdict_on(tested), answer=tested)
            )
        self.refit()
        return hypotheses

    def _keep(self, cause: str, effect: str, reason: str, source: str) -> None:
        fields = {"pipeline": self.pipeline, "cause": cause, "effect": effect, "source": source, "reason": reason}
        stamp = {"id": digest([self.pipeline, str(cause), effect]), "created": self._ledger.now()}
        self._database.upsert(edges, dict(checked(EdgeEntry, fields | stamp, "The edge")), ["source", "reason"])

    def _answer(self, question: Question) -> Found:
        fit = self._fit
        if question.pipeline not in (None, fit.pipeline) and fit.pipeline != UNNAMED:
            raise RouteFailed(f"it is a model of `{fit.pipeline}`.")
        found = answer(replace(question, pipeline=fit.pipeline), fit.notation, fit.model, self._context)
        doubts = [
            f"{each.failed} of {each.failed + each.upheld} claims that `{each.cause}` affects {each.effect} failed."
            for each in fit.edges
            if (each.cause, each.effect) in found.edges and each.failed > each.upheld and each.confidence < DOUBTED
        ]
        return replace(found, answer=found.answer.model_copy(update={"warnings": (*found.answer.warnings, *doubts)}))
