"""A claim as it is read back: what was said, what was then observed, and how that scored."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from agentcf.errors import AgentCFError
from agentcf.language.answer import Bounds, Status
from agentcf.language.record import Part
from agentcf.store.claim_tables import Kind, Route


class LedgerError(AgentCFError):
    """The ledger has no such claim, or refuses to take what it was given."""


class Resolution(Part):
    observed: float
    trials: int | None = None
    """How many outcomes `observed` is the mean of."""
    error: float | None = None
    """The standard error of `observed`."""
    method: str
    created: datetime


class Score(Part):
    """Lower scores are better. One that does not fit the claim or its resolution is None."""

    interval: tuple[float, float] | None = None
    """The claim's 80% interval for a measurement as noisy as this one."""
    covered: bool | None = None
    """Whether that interval holds the observation. None unless it had about an 80% chance to."""
    held: bool | None = None
    """For bounds and for certainties: whether the observation agrees."""
    supports: bool | None = None
    """Whether the observation was nearer the claim than its baseline, or failing a baseline, agreed with the claim."""
    brier: float | None = None
    log: float | None = None
    """In nats. No chance is taken to be below one in a million."""
    crps: float | None = None
    """That of a normal distribution with the claim's interval."""
    interval_score: float | None = None
    baseline_brier: float | None = None
    baseline_log: float | None = None
    baseline_crps: float | None = None
    baseline_interval_score: float | None = None


class Claim(Part):
    version: Literal[1] = 1
    id: str
    created: datetime
    trigger: str
    query: str
    """It is cut at 10,000 characters."""
    rung: Literal[1, 2, 3] | None
    route: Route
    identifiability: Status
    method: str | None
    """How the answer was reached, or why there is none."""
    assumptions: tuple[str, ...]
    kind: Kind
    """`probability` for a chance or a success rate, and `number` for a mean or an effect."""
    estimate: float | None
    interval: tuple[float, float] | None
    """At 80%: for the mean of `trials` outcomes, or with no `trials` for the quantity itself."""
    trials: int | None
    bounds: Bounds | None
    baseline: float | None
    """What "no effect" predicts."""
    pipeline: str | None
    edges: tuple[tuple[str, str], ...]
    """The causes and effects that the claim leans on."""
    episode: str | None
    experiment: str | None
    """The experiment that resolves a prediction."""
    changed_decision: bool
    decision: str | None
    resolution: Resolution | None
    score: Score | None


def claim_from(said: Mapping[str, Any], seen: Mapping[str, Any] | None = None, decision: str | None = None) -> Claim:
    """From a claim's row, its resolution's row and its decision's note."""
    return Claim(
        **said,
        interval=_interval(said),
        bounds=bounds_of(said["at_least"], said["at_most"]),
        changed_decision=decision is not None,
        decision=decision,
        resolution=Resolution(**seen) if seen else None,
        score=Score(**seen, interval=_interval(seen)) if seen else None,
    )


def bounds_of(at_least: float | None, at_most: float | None) -> tuple[float, float] | None:
    if at_least is None and at_most is None:
        return None
    return -math.inf if at_least is None else at_least, math.inf if at_most is None else at_most


def _interval(row: Mapping[str, Any]) -> tuple[float, float] | None:
    return None if row["low"] is None else (row["low"], row["high"])
