"""Weigh a decision's beliefs by running a function again, and turn what reruns show into attributions."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from agentcf.batch import run_batch
from agentcf.beliefs.catalogue import Catalogue
from agentcf.beliefs.errors import BeliefError
from agentcf.beliefs.influence import (
    Influence,
    Removal,
    Rerun,
    check_removal,
    offered,
    parts_of,
)
from agentcf.beliefs.log import rerunning
from agentcf.beliefs.values import Belief, Bundle
from agentcf.beliefs.weights import attribution_of
from agentcf.quoting import quote
from agentcf.store.belief_tables import Attribution, Status

BUDGET = 1024


def rerun_of(
    function: Callable[[list[Belief]], Any],
    bundle: Bundle,
    catalogue: Catalogue,
    score: Callable[[Any], list[float]],
    by: Removal,
    executor: Executor | None,
) -> Rerun:
    """The function is given the beliefs as they stood at the decision."""
    check_removal(by)
    if not callable(function):
        raise BeliefError(f"A {type(function).__name__} cannot be rerun. Pass a function of a list of beliefs.")
    then = [
        belief.model_copy(update={"statement": seen.statement, "strength": seen.strength})
        for belief, seen in zip(catalogue.get(bundle.ids), bundle.consulted, strict=True)
    ]

    def rerun(coalitions: NDArray[np.bool_]) -> list[list[float]]:
        jobs = [offered(then, kept, by) for kept in coalitions.tolist()]
        if executor:
            return list(map(score, run_batch(partial(_call, function), jobs, executor, "Rerunning")))
        return [score(_call(function, job)) for job in tqdm(jobs, "Rerunning", leave=False, disable=None, delay=1)]

    return rerun


def _call(function: Callable[[list[Belief]], Any], beliefs: list[Belief]) -> Any:
    token = rerunning.set(True)
    try:
        return function(beliefs)
    finally:
        rerunning.reset(token)


def measured(bundle: Bundle, found: Influence, by: Removal) -> list[Attribution]:
    """For the whole action, and then for each part that the reruns told of."""
    if not found.repeats:
        raise BeliefError(
            f"With all its beliefs, no rerun of {quote(bundle.id)} took its action {quote(repr(bundle.action))}, "
            "so nothing was stored. Rerun the code that decided, and have it give the action in that form."
        )
    return [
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


def blamed(
    bundle: Bundle, ids: Sequence[str], found: Influence, by: Removal, status: Status, part: str | None = None
) -> Attribution:
    """`ids` are the beliefs that were varied."""
    if not found.repeats:
        raise BeliefError(
            f"With all its beliefs, no rerun of {quote(bundle.id)} ended in {status}, so nothing was stored. "
            "Check the outcome, and that the rerun repeats the decision."
        )
    shares = dict(zip(ids, found.games[0].weights.tolist(), strict=True))
    weights = {id: shares.get(id, 0.0) for id in bundle.ids}
    details = found.details(0, ids, by)
    return attribution_of(bundle.id, source="blamed", part=part, explains=status, weights=weights, details=details)
