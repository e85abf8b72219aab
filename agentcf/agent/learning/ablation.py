"""Rerun a recorded episode with beliefs withheld or negated."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from agentcf.agent.learning.recording import Decided, removal, removed_by, stopping_at
from agentcf.batch import run_batch
from agentcf.beliefs.errors import BeliefError
from agentcf.beliefs.influence import Removal, Rerun, as_data, check_removal, matches, parts_of
from agentcf.beliefs.values import Belief, Bundle
from agentcf.budget import run_budget
from agentcf.episodes.causes import Postmortem
from agentcf.episodes.changes import Change
from agentcf.episodes.episode import Call, Episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.replaying import Bench
from agentcf.episodes.scenario import Job, Run, Scenario
from agentcf.episodes.session import Score, score_of
from agentcf.episodes.workers import Workers
from agentcf.quoting import quote
from agentcf.store.belief_tables import Status


def offers_in(episode: Episode) -> list[Call]:
    return [call for call in episode.calls if call.name in ("beliefs.consult", "beliefs.all") and call.output]


def consulted_in(episode: Episode) -> dict[str, Belief]:
    return {belief.id: belief for call in offers_in(episode) for belief in call.output}


def decisions_in(episode: Episode) -> list[str]:
    made = (call.output.id for call in episode.calls if call.name == "beliefs.decide" and not call.error)
    return list(dict.fromkeys(made))


def guilty_in(found: Postmortem) -> set[str]:
    """The ids of the beliefs that a postmortem's fixes withhold or negate."""
    return {id for fix in found.fixes for change in fix.changes if (id := removed_by(change))}


def status_of(episode: Episode, passing: float = 1.0, score: Score | None = None) -> Status:
    value = score_of(episode, score) if score else episode.score
    if value is None:
        raise BeliefError(f"Episode {episode.id} has no score to tell success by. Record it with score=lambda run: ...")
    return "success" if value >= passing and not episode.error else "failure"


def check_offered(episode: Episode, ids: Sequence[str], by: Removal) -> None:
    check_removal(by)
    offered = consulted_in(episode)
    if unseen := [id for id in ids if id not in offered]:
        raise BeliefError(
            f"Episode {episode.id} did not get the belief {quote(unseen[0])} from `consult` or `all`, "
            "so a replay cannot take it away. Consult beliefs inside the pipeline, and outside any @tool."
        )


@contextmanager
def replays(scenario: Scenario, ids: Sequence[str], by: Removal, executor: Executor | None) -> Iterator["Replays"]:
    check_offered(scenario.episode, ids, by)
    with Bench(scenario, None, executor) as bench:
        bench.reproduce()
        if not bench.reproduced:
            raise ReplayError(f"No belief can be weighed on episode {scenario.episode.id}. {bench.doubt()}")
        yield Replays(bench.workers, ids, by, executor)


@dataclass(frozen=True)
class Replays:
    workers: Workers
    ids: Sequence[str]
    """The beliefs to vary."""
    by: Removal
    executor: Executor | None

    def of_action(self, bundle: Bundle) -> Rerun:
        """For a decision that was written outside the run, the action is what the pipeline returns."""
        score = partial(_same_action, bundle.action, bundle.id in decisions_in(self.workers.scenario.episode))
        return partial(self._run, False, score, (stopping_at(bundle.id),))

    def of_success(self, passing: float) -> Rerun:
        return partial(self._run, True, partial(_passes, passing), ())

    def _run(
        self,
        scored: bool,
        score: Callable[[Run], list[float]],
        always: tuple[Change, ...],
        coalitions: NDArray[np.bool_],
    ) -> list[list[float]]:
        scenario, episode = self.workers.scenario, self.workers.scenario.episode
        reads = (call.step for call in offers_in(episode) if any(each.id in self.ids for each in call.output))
        fork = min(reads, default=0)
        # Replies after the first read are drawn afresh in every run. Were the recorded one kept for the run with all
        # beliefs, it alone would always repeat the action, and chance would look like influence.
        pinned = frozenset(each.seq for each in episode.events if each.kind == "llm" and (each.step or 0) < fork)
        rules = replace(scenario.rules, pinned=pinned)
        jobs = [
            ((*always, *(removal(id, self.by) for id, keep in zip(self.ids, kept, strict=True) if not keep)), rules)
            for kept in coalitions.tolist()
        ]
        if runs := run_budget.get():
            runs.spend(len(jobs))
        return run_batch(partial(_scored, self.workers, scored, score), jobs, self.executor, "Replaying")


def _scored(workers: Workers, scored: bool, score: Callable[[Run], list[float]], job: Job) -> list[float]:
    """Scored where it runs, so that a run that cannot finish cancels those not yet begun."""
    return score(workers.run(job, scored))


def _same_action(action: JsonValue, written_inside: bool, run: Run) -> list[float]:
    if isinstance(run.halted, Decided):
        return matches(action, run.halted.action)
    ended = _finished(run)
    if written_inside or ended.error:
        return [0.0] * (1 + len(parts_of(action)))
    return matches(action, as_data(ended.outcome))


def _passes(passing: float, run: Run) -> list[float]:
    return [float(status_of(_finished(run), passing) == "success")]


def _finished(run: Run) -> Episode:
    """A run that could not finish says nothing of the beliefs, and must not count as a different result."""
    if run.halted:
        raise run.halted
    return run.episode
