"""Beliefs, joined to language models and to recorded episodes."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Executor
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from agentcf.agent.learning.ablation import check_offered, consulted_in, decisions_in, guilty_in, replays, status_of
from agentcf.agent.learning.recording import (
    next_decision,
    offering,
    reading,
    removal,
    stop_if_last,
    writing,
)
from agentcf.beliefs.agreement import Agreement
from agentcf.beliefs.catalogue import STRENGTH, Catalogue, id_of, new_entry
from agentcf.beliefs.decisions import Decision, Decisions
from agentcf.beliefs.errors import BeliefError
from agentcf.beliefs.influence import Removal, as_status, influence, same_action, same_outcome
from agentcf.beliefs.insight import Insight, audit, history, insight
from agentcf.beliefs.measuring import BUDGET, blamed, measured, rerun_of
from agentcf.beliefs.reflection import reflect
from agentcf.beliefs.rules import RATE, Rule
from agentcf.beliefs.values import Belief, Bundle, History, Update
from agentcf.beliefs.weights import Teller, Weights, attribution_of, told
from agentcf.budget import Budget
from agentcf.episodes.causes import Postmortem
from agentcf.episodes.changes import Change
from agentcf.episodes.episode import Episode, EpisodeLike, load_episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.postmortem import postmortem
from agentcf.episodes.scenario import scenario_of
from agentcf.episodes.session import Score
from agentcf.llm.client import LLM
from agentcf.llm.providers import connect
from agentcf.quoting import listed, quote
from agentcf.store import Store
from agentcf.store.belief_tables import Attribution, Status
from agentcf.store.store import database_of

REPLAYS = 256


class Beliefs:
    """Beliefs in a store, and the decisions that draw on them. Only those that drove a decision learn from it.

    `rule` says which strength is read: "focused" moves by `rate` x weight, and "calibrated" counts evidence.
    Inside a recorded pipeline every call is recorded, and a replay writes nothing.
    """

    def __init__(self, store: Store | None = None, *, rule: Rule = "focused", rate: float = RATE) -> None:
        if isinstance(rate, bool) or not (isinstance(rate, int | float) and 0 <= rate <= 1):
            raise BeliefError(f"The rate is {rate!r}. Give a number from 0 to 1.")
        self.rule, self.rate = rule, rate
        self._database = database_of(Store() if store is None else store)
        self._catalogue = Catalogue(self._database, rule)
        self._decisions = Decisions(self._database, self._catalogue, rule)

    @writing
    def add(
        self,
        statement: str,
        strength: float = STRENGTH,
        *,
        tags: Iterable[str] = (),
        id: str | None = None,
        negation: str | None = None,
    ) -> Belief:
        """Store a belief. One that is there already keeps what it has learnt. The default id comes from its words."""
        return self._catalogue.add([new_entry("The belief", statement, strength, tags, id, negation)])[0]

    @writing
    def import_table(self, source: object) -> list[Belief]:
        """Add a table's rows, all or none. It has `statement`, and may have `strength`, `tags`, `id` and `negation`.

        A known belief stays as it is, and a warning names each cell that differs from it.
        """
        return self._catalogue.import_table(source)

    @writing
    def revise(
        self,
        belief: Belief | str,
        *,
        statement: str | None = None,
        tags: Iterable[str] | None = None,
        negation: str | None = None,
        retired: bool | None = None,
    ) -> Belief:
        """Reword, retag or retire a belief. It keeps its strength, and bundles keep the words that they saw."""
        return self._catalogue.revise(belief, tags, statement=statement, negation=negation, retired=retired)

    @reading
    def get(self, belief: Belief | str) -> Belief:
        return self._catalogue.get([id_of(belief)])[0]

    @offering
    def all(self, tag: str | None = None, *, retired: bool = False) -> list[Belief]:
        """The beliefs in use, or else the retired ones, in the order in which they were added or revised."""
        return self._catalogue.all(tag, retired)

    @offering
    def consult(self, situation: str, k: int = 12, *, tag: str | None = None) -> list[Belief]:
        """At most `k` beliefs whose statements and tags share words with the situation, the most relevant first."""
        return self._catalogue.search(situation, k, tag)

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

        It consults at most 100 beliefs. Weights lie from 0 to 1 and sum to 1, and a sum within 0.15 of that is scaled
        with a warning. A belief that is left out weighs 0.
        """
        own_id, run = next_decision()
        bundle = self._decide(
            action, consulted, context, reasoning, weights, source, own_id if id is None else id, episode or run
        )
        stop_if_last(bundle)
        return bundle

    @writing
    def attribute(
        self, decision: Decision, weights: Weights, *, part: str | None = None, source: Teller = "given"
    ) -> Attribution:
        """Append weights, by id or in the order consulted. If the outcome is in, strengths follow the new weights."""
        bundle = self._decisions.get(decision, part)
        return self._decisions.add_attributions([told(bundle.id, bundle.ids, weights, source, part)])

    @writing
    def feedback(
        self, decision: Decision, outcome: Any, *, part: str | None = None, note: str = "", key: str | None = None
    ) -> Update:
        """Learn from "success", "failure", "neutral", a truth value, a scored episode or a postmortem.

        Different feedback later is a correction. `key` names the message, so that a late repeat is still known for one.

        An outcome with no weights waits for them. Parts have separate outcomes, which replace one for the whole. The
        calibrated strength is (2 x the starting one + the weight of successes) / (2 + the weight of successes and
        failures).
        """
        if isinstance(outcome, Postmortem):
            bundle = self._decisions.get(decision, part)
            if guilty := guilty_in(outcome).intersection(bundle.ids):  # With none, the other weights stand.
                self._decisions.add_attributions([_guilt(bundle, guilty, part)])
            fix = " and ".join(map(str, outcome.best))
            outcome, note = "failure", note or (f"It would have succeeded with {fix}." if fix else "")
        status = status_of(outcome) if isinstance(outcome, Episode) else outcome
        return self._decisions.add_outcome(decision, status, self.rate, part, note, key)

    @reading
    def bundle(self, decision: Decision) -> Bundle:
        """A decision with all that has been appended to it."""
        return self._decisions.get(decision)

    @reading
    def bundles(self, limit: int | None = None) -> list[Bundle]:
        """Newest first."""
        return self._decisions.newest(limit)

    @reading
    def why(self, belief: Belief | str) -> History:
        """The decisions that brought a belief to its strength."""
        with self._database.reading() as connection:
            return history(connection, self._catalogue.read(connection, [id_of(belief)])[0], self.rule)

    @reading
    def insight(self, since: datetime | None = None) -> Insight:
        """Specificity, preservation and the spread of weights, over all decisions or those from `since` on."""
        with self._database.reading() as connection:
            return insight(connection, self.rule, since)

    @reading
    def audit(self) -> Agreement:
        """How reported weights agree with measured ones, over the decisions that have both."""
        with self._database.reading() as connection:
            return audit(connection)

    @writing
    def reflect(
        self,
        decision: Decision,
        llm: str | LLM | None = None,
        *,
        part: str | None = None,
        trace: str | os.PathLike[str] | None = None,
    ) -> Attribution:
        """Append the weights that a language model reports, for the whole action or one part.

        The strengths are hidden, lest it credit the strong beliefs. An invalid reply is sent back once, and then the
        weights are uniform, with a warning.
        """
        bundle = self._decisions.get(decision, part)
        if not bundle.consulted:
            raise BeliefError(f"The decision {quote(bundle.id)} consulted no beliefs, so there is nothing to weigh.")
        action = bundle.action
        if part is not None:
            action = {part: action[part]} if isinstance(action, dict) else f"{action} (weigh only this part: {part})"
        client, statements = connect(llm, trace), {each.id: each.statement for each in bundle.consulted}
        said = client.run(
            reflect(action, bundle.context, bundle.reasoning, statements, small=client.provider.completes)
        )
        details = {"llm": client.provider.name, "reasons": said.reasons}
        fields = {"source": said.source, "weights": said.weights, "warning": said.warning, "details": details}
        return self._decisions.add_attributions([attribution_of(bundle.id, part=part, **fields)])

    @writing
    def measure(
        self,
        decision: Decision,
        decider: Callable[[list[Belief]], Any],
        *,
        by: Removal = "withholding",
        budget: int = BUDGET,
        samples: int | None = None,
        seed: int = 0,
        executor: Executor | None = None,
    ) -> Attribution:
        """Append Shapley weights on the chance of the same action, for the whole of it and for each part.

        `decider` takes beliefs. It returns an action, a probability for each action, or the probability of this one.

        With `by="negating"`, a belief is given as its opposite instead of being withheld. `budget` is the most reruns,
        and the values are exact if every subset fits twice. `samples` is the reruns of each subset: by default one if
        repeats agree, and otherwise up to 50.
        """
        bundle = self._decisions.get(decision)
        rerun = rerun_of(decider, bundle, self._catalogue, partial(same_action, bundle.action), by, executor)
        found = influence(len(bundle.ids), rerun, budget, samples, np.random.default_rng(seed))
        return self._decisions.add_attributions(measured(bundle, found, by))

    @writing
    def blame(
        self,
        decision: Decision,
        outcome_of: Callable[[list[Belief]], Any],
        *,
        outcome: Status | bool = "failure",
        part: str | None = None,
        by: Removal = "withholding",
        budget: int = BUDGET,
        samples: int | None = None,
        seed: int = 0,
        executor: Executor | None = None,
    ) -> Attribution:
        """Append Shapley weights on the chance of the same outcome. For that outcome they overrule all others.

        `outcome_of` takes beliefs, decides with them, and returns how that ends or the probability of success.
        """
        bundle, status = self._decisions.get(decision, part), as_status(outcome)
        rerun = rerun_of(outcome_of, bundle, self._catalogue, partial(same_outcome, status), by, executor)
        found = influence(len(bundle.ids), rerun, budget, samples, np.random.default_rng(seed))
        return self._decisions.add_attributions([blamed(bundle, bundle.ids, found, by, status, part)])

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
        """`measure`, by replaying the episode as far as the decision. The last five options are as in `replay`.

        A run that never calls `decide` counts as one decision. To consult on a situation that the episode lacks, pass
        `live=["beliefs.consult"]`, which reads today's store.
        """
        scenario = scenario_of(load_episode(episode), pipeline, None, live, simulate, given, token_budget)
        bundles = self._made_in(scenario.episode) if decision is None else [self._decisions.get(decision)]
        if len(bundles) > 1:
            raise BeliefError(f"The episode made the decisions {listed([each.id for each in bundles])}. Name one.")
        with replays(scenario, bundles[0].ids, by, executor) as reruns:
            rerun = reruns.of_action(bundles[0])
            found = influence(len(bundles[0].ids), rerun, budget, samples, np.random.default_rng(seed))
        return self._decisions.add_attributions(measured(bundles[0], found, by))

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
        """Take the outcome from an episode's score, and blame or credit only the beliefs whose change alters it.

        A failure goes to the postmortem's search, with at most `budget` reruns. A success is shared out by Shapley
        values, for which `samples` and `seed` are as in `measure`.
        """
        scenario = scenario_of(load_episode(episode), pipeline, score, live, simulate, given, token_budget)
        run = scenario.episode
        status, bundles = status_of(run, passing, score), self._made_in(run)
        ids = list(dict.fromkeys(id for bundle in bundles for id in bundle.ids))
        if status == "success":
            with replays(scenario, ids, by, executor) as reruns:
                credit = influence(len(ids), reruns.of_success(passing), budget, samples, np.random.default_rng(seed))
            return self._share_out(run, [blamed(each, ids, credit, by, status) for each in bundles])
        check_offered(run, ids, by)
        suspects: dict[str, Any] = (
            {"kinds": ["belief"]} if by == "withholding" else {"candidates": map(self.negate, ids)}
        )
        found = postmortem(
            run,
            pipeline,
            **suspects,
            score=score,
            passing=passing,
            max_runs=budget,
            simulate=simulate,
            live=live,
            given=given,
            executor=executor,
            token_budget=token_budget,
        )
        if not (found.complete or guilty_in(found)):
            why = (
                found.untested[0][1]
                if found.untested
                else " ".join([found.answer.reason or "", *found.answer.warnings])
            )
            raise ReplayError(f"No belief of episode {run.id} could be blamed or cleared. {why}")
        return self._learn_from_postmortem(run, found)

    @staticmethod
    def withhold(belief: Belief | str, *, cost: float = 1.0) -> Change:
        """A change for `replay` or `postmortem`: the pipeline does not get this belief."""
        return removal(id_of(belief), "withholding", cost)

    @staticmethod
    def negate(belief: Belief | str, *, cost: float = 1.0) -> Change:
        """A change for `replay` or `postmortem`: the pipeline gets the opposite of this belief."""
        return removal(id_of(belief), "negating", cost)

    @writing
    def _decide(
        self,
        action: Any,
        consulted: Iterable[Belief | str],
        context: Any,
        reasoning: str,
        weights: Weights | None,
        source: Teller,
        id: str | None,
        episode: str | None,
    ) -> Bundle:
        """The call as it is recorded, with the ids that the run gave it."""
        given = {"action": action, "context": context, "reasoning": reasoning, "episode": episode}
        return self._decisions.add(consulted, weights, source, id, **given)

    def _made_in(self, episode: Episode) -> list[Bundle]:
        """A run that wrote no bundle is itself one decision, whose action is what it returned."""
        if made := decisions_in(episode):
            return [self._decisions.get(id) for id in made]
        if not (consulted := consulted_in(episode)):
            raise BeliefError(
                f"Episode {episode.id} consulted no beliefs. Call `consult` inside the pipeline, and outside any @tool."
            )
        context = episode._opening.inputs
        return [self.decide(episode.outcome, consulted.values(), context=context, id=episode.id, episode=episode.id)]

    def _learn_from_postmortem(self, episode: Episode, found: Postmortem) -> list[Update]:
        bundles = self._made_in(episode)
        guilty = guilty_in(found).intersection(id for bundle in bundles for id in bundle.ids)
        return self._share_out(episode, [_guilt(each, guilty) for each in bundles])

    def _share_out(self, episode: Episode, attributions: Iterable[Attribution]) -> list[Update]:
        """One outcome is shared out once, so a belief answers for it in the first decision that consulted it."""
        updates: list[Update] = []
        answered: set[str] = set()
        for each in attributions:
            own = {id: weight * (id not in answered) for id, weight in each.weights.items()}
            answered |= own.keys()
            self._decisions.add_attributions([each.model_copy(update={"weights": own})])
            updates.append(self.feedback(each.decision, each.explains, note=f"From episode {episode.id}."))
        return updates


def _guilt(bundle: Bundle, guilty: Collection[str], part: str | None = None) -> Attribution:
    """The guilty beliefs share the blame equally."""
    weights = {id: 1 / len(guilty) if id in guilty else 0.0 for id in bundle.ids}
    return attribution_of(bundle.id, source="blamed", part=part, explains="failure", weights=weights)
