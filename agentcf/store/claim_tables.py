"""The claim ledger's tables and their records. Rows are only ever added."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from agentcf.language.answer import Status
from agentcf.store import records
from agentcf.store.columns import table_of
from agentcf.store.records import Count, Name, Record

Route = Literal["replay", "experiment", "model", "llm", "abstain"]
Kind = Literal["probability", "number"]
Firing = Literal["fired", "skipped", "faulted"]

MOST_TRIALS = 1_000_000
LARGEST = 1e100
"""Scores of numbers up to this size can be squared and summed without overflow."""
Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Spread = Annotated[float, Field(ge=0, le=LARGEST)]
Trials = Annotated[int, Field(ge=1, le=MOST_TRIALS)]


class ClaimEntry(Record):
    id: Name
    created: AwareDatetime
    trigger: Name
    query: records.Text
    rung: Literal[1, 2, 3] | None = None
    route: Route
    identifiability: Status
    method: records.Text | None = None
    assumptions: list[str] = Field(default_factory=list)
    kind: Kind
    estimate: Number | None = None
    low: Number | None = None
    high: Number | None = None
    """The 80% interval: for the mean of `trials` outcomes, or with no `trials` for the quantity itself."""
    at_least: Number | None = None
    at_most: Number | None = None
    """The bounds. An end that is missing is open."""
    error: Spread | None = None
    """The standard error of a number's estimate."""
    sample: Spread | None = None
    """How many trials a probability's estimate is worth. None if it is exact."""
    spread: Spread | None = None
    """The standard deviation of one outcome about a mean."""
    trials: Trials | None = None
    baseline: Number | None = None
    pipeline: Name | None = None
    edges: list[Annotated[list[str], Field(min_length=2, max_length=2)]] = Field(default_factory=list)
    episode: Name | None = None
    experiment: Name | None = None
    """The experiment that will resolve a prediction."""
    predicts: Literal["b", "effect"] | None = None
    registered: AwareDatetime | None = None
    """When a prediction was made, by the real clock, which is the one that dates experiments."""


class ResolutionEntry(Record):
    """What was observed. The scores are kept with it, so that a report is one sum in the database."""

    claim: Name
    created: AwareDatetime
    observed: Number
    trials: Trials | None = None
    error: Spread | None = None
    method: Name
    low: float | None = None
    high: float | None = None
    chance: float | None = None
    covered: bool | None = None
    held: bool | None = None
    supports: bool | None = None
    decile: Count | None = None
    brier: float | None = None
    log: float | None = None
    crps: float | None = None
    interval_score: float | None = None
    baseline_brier: float | None = None
    baseline_log: float | None = None
    baseline_crps: float | None = None
    baseline_interval_score: float | None = None


class DecisionEntry(Record):
    claim: Name
    created: AwareDatetime
    note: records.Text


class TriggerEntry(Record):
    """An event that met a trigger's condition, and what came of it."""

    id: Name
    created: AwareDatetime
    trigger: Name
    key: Name
    """The host's name for the event, by which an independent list is matched."""
    outcome: Firing
    reason: records.Text | None = None
    claim: Name | None = None
    cost: Count = 0


class EdgeEntry(Record):
    """An edge of a pipeline's self-model that was asserted, not measured."""

    id: Name
    pipeline: Name
    cause: Name
    effect: Name
    source: Name
    """Who asserted it: `provider:model`, or `user`."""
    reason: records.Text
    created: AwareDatetime


SCORES = ("brier", "log", "crps", "interval_score")

claims = table_of(
    ClaimEntry, "claims", by_time=["created"], by_pipeline=["pipeline", "created"], by_experiment=["experiment"]
)
resolutions = table_of(ResolutionEntry, "resolutions", ["claim"], extends=claims)
decisions = table_of(DecisionEntry, "claim_decisions", ["claim"], extends=claims)
trigger_events = table_of(TriggerEntry, "trigger_events", by_time=["created"])
edges = table_of(EdgeEntry, "edges")

KINDS = {
    "claim": claims,
    "resolution": resolutions,
    "claim_decision": decisions,
    "trigger_event": trigger_events,
    "edge": edges,
}
