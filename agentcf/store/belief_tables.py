"""Beliefs and decision bundles: tables and their records.

Decisions, attributions and outcomes are the log, and only grow. Evidence and strengths follow from it.
"""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Table, Text
from typing_extensions import TypedDict

from agentcf.store import records
from agentcf.store.columns import JsonText, Moment, metadata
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


beliefs = Table(
    "agentcf_beliefs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("statement", Text, nullable=False),
    Column("negation", Text),
    Column("tags", JSON, nullable=False),
    Column("retired", Boolean, nullable=False),
    Column("edition", BigInteger, nullable=False),
    Column("prior", Double, nullable=False),
    Column("focused", Double, nullable=False),
    Column("support", Double, nullable=False),
    Column("against", Double, nullable=False),
    Index("agentcf_beliefs_by_edition", "edition"),
)

decisions = Table(
    "agentcf_decisions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("time", Moment, nullable=False),
    Column("action", JsonText, nullable=False),
    Column("context", JsonText, nullable=False),
    Column("reasoning", Text, nullable=False),
    Column("consulted", JSON, nullable=False),
    Column("episode", Text),
    Index("agentcf_decisions_by_time", "time"),
)

attributions = Table(
    "agentcf_attributions",
    metadata,
    Column("decision", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("time", Moment, nullable=False),
    Column("source", Text, nullable=False),
    Column("part", Text),
    Column("explains", Text),
    Column("weights", JSON, nullable=False),
    Column("details", JSON, nullable=False),
    Column("warning", Text, nullable=False),
)

outcomes = Table(
    "agentcf_outcomes",
    metadata,
    Column("decision", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("time", Moment, nullable=False),
    Column("status", Text, nullable=False),
    Column("part", Text),
    Column("note", Text, nullable=False),
    Column("key", Text),
    Column("rate", Double, nullable=False),
    Column("position", BigInteger, nullable=False),
    Index("agentcf_outcomes_by_position", "position"),
)

evidence = Table(
    "agentcf_evidence",
    metadata,
    Column("belief", Text, primary_key=True),
    Column("decision", Text, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
    Column("time", Moment, nullable=False),
    Column("status", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("weight", Double, nullable=False),
    Column("rate", Double, nullable=False),
    Index("agentcf_evidence_by_decision", "decision"),
)

KINDS: dict[str, tuple[Table, type[Record]]] = {
    "belief": (beliefs, BeliefEntry),
    "decision": (decisions, DecisionEntry),
    "attribution": (attributions, Attribution),
    "outcome": (outcomes, Outcome),
    "evidence": (evidence, Evidence),
}
