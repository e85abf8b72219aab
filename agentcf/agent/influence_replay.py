"""Rerun a recorded episode with beliefs withheld or negated."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from agentcf.agent.influence_recording import Decided, removal, stopping_at
from agentcf.batch import run_batch
from agentcf.beliefs.errors import BeliefError
from agentcf.beliefs.influence import Removal, Rerun, as_data, check_removal, matches, parts_of
from agentcf.beliefs.values import Belief, Bundle
from agentcf.episodes.changes import Change
from agentcf.episodes.episode import Call, Episode
from agentcf.episodes.replaying import meter
from agentcf.episodes.rerun import Case, Run, run_once
from agentcf.episodes.session import Score, score_of
from agentcf.episodes.tape import Rules
from agentcf.store.belief_tables import Status
from agentcf.tables.names import shown


def offers_in(episode: Episode) -> list[Call]:
    return [call for call in episode.calls if call.name in ("beliefs.consult", "beliefs.all") and call.output]


def consulted_in(episode: Episode) -> dict[str, Belief]:
    return {belief.id: belief for call in offers_in(episode) for belief in call.output}


def decisions_in(episode: Episode) -> list[str]:
    made = (call.output.id for call in episode.calls if call.name == "beliefs.decide" and not call.error)
    return list(dict.fromkeys(made))


def status_of(episode: Episode, passing: float = 1.0, score: Score | None = None) -> Status:
    value = score_of(episode, score) if score else episode.score
    if value is None:
        raise BeliefError(f"Episode {episode.id} has no score to tell success by. Record it with score=lambda run: ...")
    return "success" if value >= passing and not episode.error else "failure"


@dataclass(frozen=True)
class Replays:
    case: Case
    ids: Sequence[str]
    """The beliefs to vary."""
    by: Removal
    executor: Executor | None

    def __post_init__(self) -> None:
        check_removal(self.by)
        offered = consulted_in(self.case.episode)
        if unseen := [id for id in self.ids if id not in offered]:
            raise BeliefError(
                f"Episode {self.case.episode.id} did not get the belief {shown(unseen[0])} from `consult` or `all`, "
                "so a replay cannot take it away. Consult beliefs inside the pipeline, and outside any @tool."
            )

    def of_action(self, bundle: Bundle) -> Rerun:
        """For a decision that was written outside the run, the action is what the pipeline returns."""
        score = partial(_same_action, bundle.action, bundle.id in decisions_in(self.case.episode))
        unscored = replace(self.case, pipeline=replace(self.case.pipeline, score=None))
        return partial(self._run, unscored, score, (stopping_at(bundle.id),))

    def of_outcome(self, status: Status, passing: float) -> Rerun:
        return partial(self._run, self.case, partial(_same_outcome, status, passing), ())

    def _run(
        self, case: Case, score: Callable[[Run], list[float]], always: tuple[Change, ...], coalitions: NDArray[np.bool_]
    ) -> list[list[float]]:
        episode = case.episode
        reads = (call.step for call in offers_in(episode) if any(each.id in self.ids for each in call.output))
        fork = min(reads, default=0)
        # Replies after the first read are drawn afresh in every run. Were the recorded one kept for the run with all
        # beliefs, it alone would always repeat the action, and chance would look like influence.
        pinned = frozenset(each.seq for each in episode.events if each.kind == "llm" and (each.step or 0) < fork)
        rules = replace(case.rules, pinned=pinned)
        jobs = [
            ((*always, *(removal(id, self.by) for id, keep in zip(self.ids, kept, strict=True) if not keep)), rules)
            for kept in coalitions.tolist()
        ]
        if count := meter.get():
            count(len(jobs))
        return run_batch(partial(_scored, case, score), jobs, self.executor, "Replaying")


def _scored(case: Case, score: Callable[[Run], list[float]], job: tuple[tuple[Change, ...], Rules]) -> list[float]:
    """Scored where it runs, so that a run that cannot finish cancels those not yet begun."""
    return score(run_once(case, job))


def _same_action(action: JsonValue, written_inside: bool, run: Run) -> list[float]:
    if isinstance(run.halted, Decided):
        return matches(action, run.halted.action)
    ended = _finished(run)
    if written_inside or ended.error:
        return [0.0] * (1 + len(parts_of(action)))
    return matches(action, as_data(ended.outcome))


def _same_outcome(status: Status, passing: float, run: Run) -> list[float]:
    return [float(status_of(_finished(run), passing) == status)]


def _finished(run: Run) -> Episode:
    """A run that could not finish says nothing of the beliefs, and must not count as a different result."""
    if run.halted:
        raise run.halted
    return run.episode
