"""A typed question about a pipeline, and what a route makes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from agentcf.episodes.changes import Change
from agentcf.episodes.episode import Episode
from agentcf.errors import QueryError
from agentcf.language.answer import Answer, NextExperiment

SUCCESS, COST, LATENCY = "success", "cost", "latency"


@dataclass(frozen=True)
class WhatIf:
    """What would a metric be under some changes: in one episode, or on average over a pipeline's runs?"""

    changes: Mapping[str, Any] | Change | Sequence[Change] = ()
    """Settings by name, or `Change`s. With an `experiment`, by default whatever that changed."""
    _: KW_ONLY
    episode: Episode | str | None = None
    """An episode, the start of its id in the store, or `last`."""
    pipeline: str | None = None
    experiment: str | None = None
    metric: str = SUCCESS
    """`success` is the score, `cost` the number of calls, and `latency` the seconds. A model may have others."""
    effect: bool | None = None
    """Ask for the change in the metric instead of its value. That is the default, except for an episode."""
    instead_of: Mapping[str, Any] = field(default_factory=dict)
    """The settings to compare with, if not those that were in use."""
    context: Mapping[str, Any] = field(default_factory=dict)
    """Count only the runs with these arguments."""

    def __post_init__(self) -> None:
        if not changes_of(self.changes) and not self.experiment:
            raise QueryError("The question changes nothing. Name a setting, as in WhatIf({'limit': 5}).")
        kinds = {"episode": Episode | str | None, "pipeline": str | None, "experiment": str | None, "metric": str}
        for name, kind in (kinds | {"instead_of": Mapping, "context": Mapping}).items():
            if not isinstance(given := getattr(self, name), kind):
                wanted = (
                    "a dict of settings"
                    if kind is Mapping
                    else "an Episode or an id"
                    if name == "episode"
                    else "a name"
                )
                raise QueryError(f"WhatIf's `{name}` takes {wanted}, not a {type(given).__name__}.")


@dataclass(frozen=True)
class Why:
    """Why did this episode fail?"""

    episode: str
    pipeline: str


def changes_of(given: Mapping[str, Any] | Change | Sequence[Change]) -> tuple[Change, ...]:
    if isinstance(given, Mapping):
        return tuple(Change.setting(str(name), value) for name, value in given.items())
    listed = tuple(given) if isinstance(given, list | tuple) else (given,)
    changes = tuple(each for each in listed if isinstance(each, Change))
    if len(changes) < len(listed):
        raise QueryError("WhatIf's changes are a dict of settings such as {'limit': 5}, a Change, or a list of those.")
    return changes


def metric_named(name: str | None) -> str:
    return SUCCESS if name in (None, "score") else str(name)


@dataclass(frozen=True)
class Question:
    """A `WhatIf` with its episode loaded and its defaults settled."""

    changes: tuple[Change, ...]
    episode: Episode | None
    pipeline: str | None
    experiment: str | None
    metric: str
    effect: bool
    instead_of: Mapping[str, Any]
    context: Mapping[str, Any]
    from_english: bool = False

    @property
    def settings(self) -> dict[str, Any]:
        """The changes by name. One that is no setting goes by the place that it changes."""
        return {change._place: change.value for change in self.changes}

    @property
    def change(self) -> str:
        return _listed(self.changes) + (f" instead of {_listed(changes_of(self.instead_of))}" * bool(self.instead_of))

    def __str__(self) -> str:
        subject = f"episode {self.episode.id[:8]}" if self.episode else self.pipeline or self.experiment
        where = f" where {_listed(changes_of(self.context))}" * bool(self.context)
        measure = "the change in " * self.effect + self.metric + f" of {subject}" * bool(subject)
        return measure + where + f", had {self.change}" * bool(self.changes)


def _listed(changes: Sequence[Change]) -> str:
    return " and ".join(map(str, changes))


@dataclass(frozen=True)
class Found:
    """A route's answer, with what the ledger needs in order to score it."""

    answer: Answer
    kind: Literal["probability", "number"] | None = None
    spread: float | None = None
    """The standard deviation of one outcome about a mean."""
    pipeline: str | None = None
    edges: tuple[tuple[str, str], ...] = ()


class RouteFailed(Exception):
    """A route cannot answer. `advice` is what would let it."""

    def __init__(self, reason: str, advice: NextExperiment | None = None) -> None:
        super().__init__(reason)
        self.advice = advice


def shifted(answer: Answer, offset: float, sign: int = 1) -> Answer:
    """The answer for `offset + sign * x`, given that for x."""

    def moved(ends: tuple[float, float]) -> tuple[float, float]:
        low, high = sorted(offset + sign * end for end in ends)
        return low, high

    update: dict[str, Any] = {"sensitivity": ()}
    if answer.value is not None:
        update["value"] = offset + sign * answer.value
    if answer.bounds:
        update["bounds"] = moved(answer.bounds)
    if answer.interval:
        low, high = moved((answer.interval.low, answer.interval.high))
        update["interval"] = answer.interval.model_copy(update={"low": low, "high": high})
    return answer.model_copy(update=update)
