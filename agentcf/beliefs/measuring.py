"""Weigh a decision's beliefs by running a function again."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection
from tqdm import tqdm

from agentcf.batch import run_batch
from agentcf.beliefs.bundles import Bundles, Decision, attribution_of
from agentcf.beliefs.errors import BeliefError
from agentcf.beliefs.influence import (
    Influence,
    Removal,
    Rerun,
    as_status,
    check_removal,
    influence,
    offered,
    parts_of,
    same_action,
    same_outcome,
)
from agentcf.beliefs.values import Belief, Bundle
from agentcf.store.belief_tables import Attribution, Status
from agentcf.tables.names import shown

BUDGET = 1024
_rerunning = ContextVar("agentcf_rerunning", default=False)


class Measuring(Bundles):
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
        """
        bundle = self._stored(decision)
        rerun = self._rerun(bundle, decider, partial(same_action, bundle.action), by, executor)
        return self._measured(
            bundle, influence(len(bundle.ids), rerun, budget, samples, np.random.default_rng(seed)), by
        )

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
        bundle, status = self._stored(decision, part), as_status(outcome)
        rerun = self._rerun(bundle, outcome_of, partial(same_outcome, status), by, executor)
        found = influence(len(bundle.ids), rerun, budget, samples, np.random.default_rng(seed))
        return self._append([blamed(bundle, bundle.ids, found, by, status, part)])

    def _writing(self) -> AbstractContextManager[Connection]:
        if _rerunning.get():
            raise BeliefError(
                "The function to rerun writes a decision or its feedback, and would do so at every rerun. Pass only "
                "the part that decides, or record the whole pipeline and use `measure_episode`."
            )
        return super()._writing()

    def _measured(self, bundle: Bundle, found: Influence, by: Removal) -> Attribution:
        if not found.repeats:
            raise BeliefError(
                f"With all its beliefs, no rerun of {shown(bundle.id)} took its action {shown(repr(bundle.action))}, "
                "so nothing was stored. Rerun the code that decided, and have it give the action in that form."
            )
        attributions = [
            attribution_of(
                bundle.id,
                source="measured",
                part=part,
                weights=dict(zip(bundle.ids, found.games[game].weights.tolist(), strict=True)),
                details=found.details(game, bundle.ids, by),
            )
            for game, part in enumerate([None, *parts_of(bundle.action)])
            if not np.isnan(found.games[game].values).any()
        ]
        return self._append(attributions)

    def _rerun(
        self,
        bundle: Bundle,
        function: Callable[[list[Belief]], Any],
        score: Callable[[Any], list[float]],
        by: Removal,
        executor: Executor | None,
    ) -> Rerun:
        check_removal(by)
        if not callable(function):
            raise BeliefError(f"A {type(function).__name__} cannot be rerun. Pass a function of a list of beliefs.")
        with self._database.reading() as connection:
            now = self._get(connection, bundle.ids)
        then = [
            belief.model_copy(update={"statement": seen.statement, "strength": seen.strength})
            for belief, seen in zip(now, bundle.consulted, strict=True)
        ]

        def rerun(coalitions: NDArray[np.bool_]) -> list[list[float]]:
            jobs = [offered(then, kept, by) for kept in coalitions.tolist()]
            if executor:
                return list(map(score, run_batch(partial(_call, function), jobs, executor, "Rerunning")))
            return [score(_call(function, job)) for job in tqdm(jobs, "Rerunning", leave=False, disable=None, delay=1)]

        return rerun


def _call(function: Callable[[list[Belief]], Any], beliefs: list[Belief]) -> Any:
    token = _rerunning.set(True)
    try:
        return function(beliefs)
    finally:
        _rerunning.reset(token)


def blamed(
    bundle: Bundle, ids: Sequence[str], found: Influence, by: Removal, status: Status, part: str | None = None
) -> Attribution:
    """`ids` are the beliefs that were varied."""
    if not found.repeats:
        raise BeliefError(
            f"With all its beliefs, no rerun of {shown(bundle.id)} ended in {status}, so nothing was stored. "
            "Check the outcome, and that the rerun repeats the decision."
        )
    shares = dict(zip(ids, found.games[0].weights.tolist(), strict=True))
    weights = {id: shares.get(id, 0.0) for id in bundle.ids}
    details = found.details(0, ids, by)
    return attribution_of(bundle.id, source="blamed", part=part, explains=status, weights=weights, details=details)
