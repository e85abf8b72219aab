"""Beliefs, joined to language models and to recorded episodes."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np

from agentcf.agent.ask import connect
from agentcf.agent.influence_recording import (
    next_decision,
    offering,
    reading,
    removal,
    removed_by,
    stop_if_last,
    writing,
)
from agentcf.agent.influence_replay import consulted_in, decisions_in, replays, status_of
from agentcf.beliefs.bundles import Decision, Teller, Weights, attribution_of
from agentcf.beliefs.catalogue import id_of
from agentcf.beliefs.errors import BeliefError
from agentcf.beliefs.influence import Removal, influence
from agentcf.beliefs.measuring import Measuring, blamed
from agentcf.beliefs.reflection import reflect
from agentcf.beliefs.values import Belief, Bundle, Update
from agentcf.budget import Budget
from agentcf.episodes.changes import Change
from agentcf.episodes.episode import Episode, EpisodeLike, load_episode
from agentcf.episodes.postmortem import Postmortem
from agentcf.episodes.scenario import scenario_of
from agentcf.episodes.session import Score
from agentcf.store.belief_tables import Attribution
from agentcf.tables.names import listed, shown

REPLAYS = 256


class Beliefs(Measuring):
    """Beliefs in a store, and the decisions that draw on them. Only those that drove a decision learn from it.

    `rule` says which strength is read: "focused" moves by `rate` x weight, and "calibrated" counts evidence.
    Inside a recorded pipeline every call is recorded, and a replay writes nothing.
    """

    consult = offering(Measuring.consult)
    all = offering(Measuring.all)
    get = reading(Measuring.get)
    bundle = reading(Measuring.bundle)
    bundles = reading(Measuring.bundles)
    why = reading(Measuring.why)
    insight = reading(Measuring.insight)
    audit = reading(Measuring.audit)
    add = writing(Measuring.add)
    import_table = writing(Measuring.import_table)
    revise = writing(Measuring.revise)
    attribute = writing(Measuring.attribute)
    measure = writing(Measuring.measure)
    blame = writing(Measuring.blame)
    _decide = writing(Measuring.decide)

    def decide(
        self,
        action: Any,
        consulted: Iterable[Belief | str],
        *,
        context: Any = None,
        reasoning: str = "",
        weights: Weights | None = None,
        source: Teller = "given",
        id: str | None = None,
        episode: str | None = None,
    ) -> Bundle:
        """Write a decision's bundle. An action that is a dict is compound, and its keys name its parts.

        Writing the same decision under the same `id` again changes nothing. `episode` is by default the current run.
        """
        own_id, run = next_decision()
        bundle = self._decide(
            action,
            consulted,
            context=context,
            reasoning=reasoning,
            weights=weights,
            source=source,
            id=own_id if id is None else id,
            episode=episode or run,
        )
        stop_if_last(bundle)
        return bundle

    @writing
    def feedback(
        self, decision: Decision, outcome: Any, *, part: str | None = None, note: str = "", key: str | None = None
    ) -> Update:
        """Learn from "success", "failure", "neutral", a truth value, a scored episode or a postmortem.

        Different feedback later is a correction. `key` names the message, so that a late repeat is still known for one.
        """
        if isinstance(outcome, Postmortem):
            self._blame_fixes(self._stored(decision, part), outcome, part)
            fix = " and ".join(map(str, outcome.best))
            outcome, note = "failure", note or (f"It would have succeeded with {fix}." if fix else "")
        return super().feedback(
            decision, status_of(outcome) if isinstance(outcome, Episode) else outcome, part=part, note=note, key=key
        )

    @writing
    def reflect(
        self,
        decision: Decision,
        llm: str | None = None,
        *,
        part: str | None = None,
        trace: str | os.PathLike[str] | None = None,
    ) -> Attribution:
        """Append the weights that a language model reports, for the whole action or one part."""
        bundle = self._stored(decision, part)
        if not bundle.consulted:
            raise BeliefError(f"The decision {shown(bundle.id)} consulted no beliefs, so there is nothing to weigh.")
        action = bundle.action
        if part is not None:
            action = {part: action[part]} if isinstance(action, dict) else f"{action} (weigh only this part: {part})"
        client, statements = connect(llm, trace), {each.id: each.statement for each in bundle.consulted}
        told = client.run(
            reflect(action, bundle.context, bundle.reasoning, statements, small=client.provider.completes)
        )
        details = {"llm": client.provider.name, "reasons": told.reasons}
        fields = {"source": told.source, "weights": told.weights, "warning": told.warning, "details": details}
        return self._append([attribution_of(bundle.id, part=part, **fields)])

    @writing
    def measure_episode(
        self,
        episode: EpisodeLike,
        pipeline: Callable[..., Any],
        decision: Decision | None = None,
        *,
        by: Removal = "withholding",
        budget: int = REPLAYS,
        samples: int | None = None,
        seed: int = 0,
        simulate: Mapping[Any, Callable[..., Any]] | None = None,
        live: Collection[Any] = (),
        given: Mapping[str, Any] | None = None,
        executor: Executor | None = None,
        token_budget: Budget | None = None,
    ) -> Attribution:
        """`measure`, by replaying the episode as far as the decision. The last five options are as in `replay`."""
        scenario = scenario_of(load_episode(episode), pipeline, None, live, simulate, given, token_budget)
        bundles = self._made_in(scenario.episode) if decision is None else [self._stored(decision)]
        if len(bundles) > 1:
            raise BeliefError(f"The episode made the decisions {listed([each.id for each in bundles])}. Name one.")
        with replays(scenario, bundles[0].ids, by, executor) as reruns:
            rerun = reruns.of_action(bundles[0])
            found = influence(len(bundles[0].ids), rerun, budget, samples, np.random.default_rng(seed))
        return self._measured(bundles[0], found, by)

    @writing
    def learn_from(
        self,
        episode: EpisodeLike,
        pipeline: Callable[..., Any],
        *,
        score: Score | None = None,
        passing: float = 1.0,
        by: Removal = "withholding",
        budget: int = REPLAYS,
        samples: int | None = None,
        seed: int = 0,
        simulate: Mapping[Any, Callable[..., Any]] | None = None,
        live: Collection[Any] = (),
        given: Mapping[str, Any] | None = None,
        executor: Executor | None = None,
        token_budget: Budget | None = None,
    ) -> list[Update]:
        """Take the outcome from an episode's score, and blame or credit only the beliefs whose change alters it."""
        scenario = scenario_of(load_episode(episode), pipeline, score, live, simulate, given, token_budget)
        status, bundles = status_of(scenario.episode, passing, score), self._made_in(scenario.episode)
        # One outcome is shared out once, so a belief answers for it in the first decision that consulted it.
        first = {id: bundle.id for bundle in reversed(bundles) for id in bundle.ids}
        with replays(scenario, list(first), by, executor) as reruns:
            rerun = reruns.of_outcome(status, passing)
            found = influence(len(first), rerun, budget, samples, np.random.default_rng(seed))
        updates = []
        for bundle in bundles:
            guilt = blamed(bundle, list(first), found, by, status)
            own = {id: weight * (first[id] == bundle.id) for id, weight in guilt.weights.items()}
            self._append([guilt.model_copy(update={"weights": own})])
            updates.append(self.feedback(bundle, status, note=f"From episode {scenario.episode.id}."))
        return updates

    @staticmethod
    def withhold(belief: Belief | str, *, cost: float = 1.0) -> Change:
        """A change for `replay` or `postmortem`: the pipeline does not get this belief."""
        return removal(id_of(belief), "withholding", cost)

    @staticmethod
    def negate(belief: Belief | str, *, cost: float = 1.0) -> Change:
        """A change for `replay` or `postmortem`: the pipeline gets the opposite of this belief."""
        return removal(id_of(belief), "negating", cost)

    def _made_in(self, episode: Episode) -> list[Bundle]:
        """A run that wrote no bundle is itself one decision, whose action is what it returned."""
        if made := decisions_in(episode):
            return [self._stored(id) for id in made]
        if not (consulted := consulted_in(episode)):
            raise BeliefError(
                f"Episode {episode.id} consulted no beliefs. Call `consult` inside the pipeline, and outside any @tool."
            )
        context = episode._opening.inputs
        return [self.decide(episode.outcome, consulted.values(), context=context, id=episode.id, episode=episode.id)]

    def _blame_fixes(self, bundle: Bundle, found: Postmortem, part: str | None) -> None:
        """The beliefs in a postmortem's fixes share the blame. If it has none, the other weights stand."""
        named = {removed_by(change) for fix in found.fixes for change in fix.changes}.intersection(bundle.ids)
        if named:
            weights = {id: (id in named) / len(named) for id in bundle.ids}
            self._append([attribution_of(bundle.id, source="blamed", part=part, explains="failure", weights=weights)])
