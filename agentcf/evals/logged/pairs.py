"""A store's experiments as pairs of arms, and what could be known before each one."""

import random
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from agentcf.agent.router.by_experiment import compared_metric
from agentcf.agent.router.registry import MOST_EXPERIMENTS
from agentcf.errors import DataError
from agentcf.evals.suites import NoData
from agentcf.experiments.arms import Arm, Trial
from agentcf.experiments.comparison import Comparison
from agentcf.store import Store
from agentcf.store.location import is_absent, locate
from agentcf.store.records import ExperimentEntry


def open_store(data: Path | None, nothing: str) -> Store:
    """The user's store, a store's file, or a folder with `store.db`. None is created. `nothing` says what to do."""
    location = data / "store.db" if data and data.is_dir() else data
    if is_absent(url := locate(location)):
        if data is None:
            raise NoData(nothing)
        raise DataError(f"There is no store at {url.database}. Give a store's file, or leave --data out for your own.")
    return Store(location)


@dataclass(frozen=True)
class Side:
    """One arm of a logged experiment."""

    arm: Arm
    mean: float
    items: int

    @cached_property
    def _trials(self) -> Counter[Trial]:
        return Counter(self.arm.trials)

    @property
    def outcomes(self) -> list[float]:
        return [each.outcome for each in self.arm.trials if each.outcome is not None]

    def is_set_like(self, other: "Side") -> bool:
        """An arm with no config is known by its name."""
        return (self.arm.config or self.arm.name) == (other.arm.config or other.arm.name)

    def is_the_run_of(self, other: "Side") -> bool:
        """One run is often compared with several others, or again once it has more items."""
        ours, theirs = self._trials, other._trials
        return ours == theirs or (self.is_set_like(other) and (ours <= theirs or ours >= theirs))


@dataclass(frozen=True)
class Pair:
    entry: ExperimentEntry
    compared: Comparison
    a: Side
    b: Side

    @property
    def metric(self) -> str:
        return compared_metric(self.entry)

    @property
    def subject(self) -> tuple[str | None, str]:
        return self.compared.pipeline, self.metric

    def holds(self, side: Side) -> bool:
        return self.a.is_the_run_of(side) or self.b.is_the_run_of(side)


def read_pairs(store: Store) -> list[Pair]:
    """Oldest first."""
    pairs = []
    for entry in reversed(store.experiments()):
        with suppress(ValidationError):  # `add_experiment` takes arms of any shape.
            compared = Comparison.model_validate(entry.comparison)
            a = Side(Arm.model_validate(entry.a), compared.a.mean, compared.a.items)
            b = Side(Arm.model_validate(entry.b), compared.b.mean, compared.b.items)
            pairs.append(Pair(entry, compared, a, b))
    return pairs


def drawn(among: int, limit: int | None, seed: int) -> list[int]:
    """Places at random, in order. A larger limit extends a smaller one's."""
    return sorted(random.Random(seed).sample(range(among), among)[:limit])


@dataclass(frozen=True)
class Briefing:
    """All that a forecaster is given. Arm B has no trials here, and nor has arm A if its outcome is withheld."""

    name: str
    tier: str
    pipeline: str | None
    metric: str
    a: Arm
    b: Arm
    items: int
    """How many B is run on."""
    seen: Side | None
    """How A did."""
    history: tuple[Pair, ...]
    """Oldest first."""

    @property
    def alike(self) -> list[Pair]:
        """The earlier experiments that measured the same thing."""
        return [each for each in self.history if each.subject == (self.pipeline, self.metric)]


def briefing_for(pair: Pair, pairs: Sequence[Pair], cut_off: datetime, with_a: bool) -> Briefing:
    """An earlier experiment that already holds a withheld run is left out, or it would give the answer away."""
    withheld = [pair.b] if with_a else [pair.a, pair.b]
    earlier = [each for each in pairs if each.entry.created < cut_off][-MOST_EXPERIMENTS:]
    a, b = (side.arm.model_copy(update={"trials": ()}) for side in (pair.a, pair.b))
    return Briefing(
        name=pair.entry.name,
        tier=pair.entry.tier,
        pipeline=pair.compared.pipeline,
        metric=pair.metric,
        a=a,
        b=b,
        items=pair.b.items,
        seen=pair.a if with_a else None,
        history=tuple(each for each in earlier if not any(map(each.holds, withheld))),
    )
