"""Beliefs and decision bundles: tables and their records.

Decisions, attributions and outcomes are the log, and only grow. Evidence and strengths follow from it.
"""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field
from typing_extensions import TypedDict

from agentcf.store import records
from agentcf.store.columns import table_of
from agentcf.store.records import Count, Json, Name, Record

Share = Annotated[float, Field(ge=0, le=1)]
Statement = Annotated[records.Text, Field(min_length=1)]
Source = Literal["given", "reported", "uniform", "measured", "blamed"]
Status = Literal["success", "failure", "neutral"]


class BeliefEntry(Record):
    id: Name
    statement: Statement
    negation: Statement | None = None
    tags: list[Name]
    retired: bool = False
    edition: Count = 0
    """Rises across the table with every addition or revision, so that a search index knows when it is stale."""
    prior: Share
    focused: Share
    support: float = Field(0.0, ge=0)
    against: float = Field(0.0, ge=0)


class Consultation(TypedDict):
    id: Name
    statement: Statement
    strength: Share
    weight: Share | None


class DecisionEntry(Record):
    id: Name
    time: AwareDatetime
    action: Json
    context: Json
    reasoning: str = Field(max_length=1_000_000, pattern=r"^[^\x00]*$")
    consulted: list[Consultation]
    episode: Name | None = None
    """The recorded run that made it."""


class Attribution(Record):
    """One account of how much each consulted belief mattered to a decision."""

    decision: Name
    number: Count = 0
    time: AwareDatetime
    source: Source
    part: Name | None = None
    """The part of a compound action that it explains, or None for the whole."""
    explains: Status | None = None
    """For `blamed` weights, the outcome that they explain."""
    weights: dict[Name, Share]
    details: records.JsonObject = Field(default_factory=dict)
    warning: records.Text = ""


class Outcome(Record):
    decision: Name
    number: Count = 0
    time: AwareDatetime
    status: Status
    part: Name | None = None
    note: records.Text = ""
    key: Name | None = None
    """The sender's name for this message, by which a repeat is known."""
    rate: Share
    position: Count = 0
    """The decision's place in the order of learning, which its first outcome fixes."""


class Evidence(Record):
    """What a standing outcome says about one belief."""

    belief: Name
    decision: Name
    part: records.Text
    """Empty for the whole action."""
    position: Count
    time: AwareDatetime
    status: Status
    source: Source
    weight: Share
    rate: Share


beliefs = table_of(BeliefEntry, "beliefs", by_edition=["edition"])
decisions = table_of(DecisionEntry, "decisions", by_time=["time"])
attributions = table_of(Attribution, "attributions", ["decision", "number"])
outcomes = table_of(Outcome, "outcomes", ["decision", "number"], by_position=["position"])
evidence = table_of(Evidence, "evidence", ["belief", "decision", "part"], by_decision=["decision"])

KINDS = {
    "belief": beliefs,
    "decision": decisions,
    "attribution": attributions,
    "outcome": outcomes,
    "evidence": evidence,
}
