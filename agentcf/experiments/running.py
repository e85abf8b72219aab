"""Run several configurations on frozen items and seeds."""

import copy
import math
import random
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from agentcf.batch import fingerprint, run_batch
from agentcf.errors import QueryError
from agentcf.events import digest
from agentcf.experiments.arms import Arm, Trial
from agentcf.quoting import quote

Item = TypeVar("Item")
Task = Callable[[Item, dict[str, Any], int], float | bool | None]

MOST_REPEATED = 16
"""Of the cases on which the arms differ, and of those on which they agree."""
LEAST_REPEATS = 8
"""Of cases on which they differ. Two arms that differ by luck alone do so again at most one time in four."""


@dataclass(frozen=True)
class _Job:
    arm: str
    config: dict[str, Any]
    id: str
    item: Any
    content: str | None
    seed: int
    repeat: int = 0


def run_arms(
    task: Task[Item],
    items: Mapping[Any, Item] | Iterable[Item],
    configs: Mapping[str, Mapping[str, Any]],
    *,
    seeds: int | Iterable[int] = 1,
    seeded: bool = True,
    executor: Executor | None = None,
    done: MutableMapping[str, Any] | None = None,
) -> dict[str, Arm]:
    """Call `task(item, config, seed)` for each named config, on every item and seed, and collect its outcomes.

    `items` maps ids to items, or lists them. `seeds` lists seeds, or counts them from 0. Some trials are
    run again to see whether the seed fixes them. Set `seeded` to False to skip that, if it does not, as with a hosted
    model. `executor` and `done` are `run_batch`'s.

    The task returns a number, a truth value, or None for no result, and an exception stops the run. Each trial gets its
    own copy of the config and the item. The arms take turns, so that drift reaches them alike.
    """
    named = _identify(items)
    drawn = list(range(seeds) if isinstance(seeds, int) else map(int, seeds))
    if not (named and drawn and configs) or len(set(drawn)) < len(drawn):
        raise QueryError("An experiment needs items, configs and distinct seeds. Give at least one of each.")
    arms = {name: _empty_arm(name, config) for name, config in configs.items()}
    # The arms take turns, so that drift in a service reaches them alike.
    jobs = [
        _Job(name, arm.config, id, item, content, seed)
        for id, (item, content) in named.items()
        for seed in drawn
        for name, arm in arms.items()
    ]
    run = partial(run_batch, partial(_attempt, task), executor=executor, done=done, key=_key)
    outcomes = run(jobs, label="trials")
    repeatable = None
    if seeded:
        chosen = _to_repeat(outcomes, len(arms))
        again = run([replace(jobs[at], repeat=turn) for turn, at in enumerate(chosen, 1)], label="repeats")
        repeatable = all(_alike(outcomes[at], outcome) for at, outcome in zip(chosen, again, strict=True))
    trials: dict[str, list[Trial]] = {name: [] for name in arms}
    for job, outcome in zip(jobs, outcomes, strict=True):
        seed = job.seed if repeatable else None
        trials[job.arm].append(Trial(item=job.id, outcome=outcome, seed=seed, content=job.content))
    return {
        name: arm.model_copy(update={"trials": tuple(trials[name]), "repeatable": repeatable})
        for name, arm in arms.items()
    }


def _to_repeat(outcomes: list[float | None], arms: int) -> list[int]:
    """The places of some trials, in whole cases. Credit comes from the cases that differ, so luck would show there."""
    cases = {at: {*outcomes[at : at + arms]} - {None} for at in range(0, len(outcomes), arms)}
    differing = [at for at, found in cases.items() if len(found) > 1]
    differing = random.Random(0).sample(differing, min(len(differing), MOST_REPEATED))
    # The highest and the lowest, since a rare outcome is the likeliest not to recur.
    agreeing = sorted(
        (at for at, found in cases.items() if len(found) == 1), key=lambda at: sum(filter(None, cases[at]))
    )
    del agreeing[MOST_REPEATED // 2 : -MOST_REPEATED // 2]
    chosen = [*islice(cycle(differing), max(len(differing), LEAST_REPEATS)), *agreeing]
    return [at + arm for at in chosen for arm in range(arms) if outcomes[at + arm] is not None]


def _alike(first: float | None, second: float | None) -> bool:
    return first is not None and second is not None and math.isclose(first, second)


def _identify(items: Mapping[Any, Item] | Iterable[Item]) -> dict[str, tuple[Item, str | None]]:
    if isinstance(items, str) or hasattr(items, "columns"):
        raise QueryError("`items` must be a list or a dict of items. For a data frame, give `to_dict('records')`.")
    if isinstance(items, Mapping):
        return {str(id): (item, fingerprint(item)) for id, item in items.items()}
    named = {str(at): (item, fingerprint(item)) for at, item in enumerate(items)}
    if opaque := [id for id, (_, content) in named.items() if content is None]:
        raise QueryError(f"Item {opaque[0]} has no JSON form to know it by. Give the items as a dict, by id.")
    return named


def _empty_arm(name: str, config: Mapping[str, Any]) -> Arm:
    try:
        return Arm(name=name, config=config, trials=())  # type: ignore[arg-type]
    except ValidationError:
        raise QueryError(
            f"The config {quote(str(name))} must be a dict of JSON values under a text name, so that it can be "
            "compared and stored. Put the name of an object in it, not the object."
        ) from None


def _key(job: _Job) -> str:
    return digest([job.arm, job.config, job.id, job.content, job.seed, *[job.repeat] * bool(job.repeat)])


def _attempt(task: Task[Any], job: _Job) -> float | None:
    # A task that edits its item or config must not change them for other trials.
    item = job.item if job.content is None else copy.deepcopy(job.item)
    outcome: object = task(item, copy.deepcopy(job.config), job.seed)
    if outcome is None:
        return None
    if isinstance(outcome, Real | np.bool_) and math.isfinite(outcome):
        return float(outcome)
    raise QueryError(
        f"On item {quote(job.id)} in the arm {quote(job.arm)}, the task returned {quote(repr(outcome))}. "
        "Return True, False, a finite number, or None for no result."
    )
