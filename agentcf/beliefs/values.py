"""What `Beliefs` hands out."""

from datetime import datetime
from typing import Literal

from pydantic import JsonValue

from agentcf.language.record import Part
from agentcf.store.belief_tables import Attribution, Outcome, Source, Status

_TRUST: dict[Source, int] = {"uniform": 0, "reported": 1, "given": 2, "measured": 2, "blamed": 3}


class Belief(Part):
    id: str
    statement: str
    strength: float
    tags: tuple[str, ...] = ()
    negation: str | None = None
    """The opposite statement, where "It is false that ..." would read badly."""
    retired: bool = False
    negated: bool = False
    """True only in a rerun, whose `statement` is then the opposite of the stored one."""

    def __str__(self) -> str:
        return self.statement

    def opposite(self) -> "Belief":
        statement = self.negation or f"It is false that: {self.statement}"
        return self.model_copy(update={"statement": statement, "negation": self.statement, "negated": not self.negated})


class Consulted(Part):
    """A belief as it stood when a decision was made."""

    id: str
    statement: str
    strength: float
    weight: float | None = None
    """As given with the decision. Later weights are in the bundle's attributions."""


class Bundle(Part):
    """A decision as it was made, and all that was appended to it."""

    id: str
    time: datetime
    action: JsonValue
    context: JsonValue = None
    reasoning: str = ""
    consulted: tuple[Consulted, ...]
    episode: str | None = None
    attributions: tuple[Attribution, ...] = ()
    outcomes: tuple[Outcome, ...] = ()

    @property
    def ids(self) -> list[str]:
        return [each.id for each in self.consulted]

    @property
    def standing(self) -> list[Outcome]:
        """The outcomes that were not corrected. One for the whole action and one for a part exclude each other."""
        by_part: dict[str | None, Outcome] = {}
        for outcome in self.outcomes:
            if outcome.part is None or None in by_part:
                by_part.clear()
            by_part[outcome.part] = outcome
        return list(by_part.values())

    @property
    def weights(self) -> dict[str, float]:
        """Those in force for the whole action, or nothing."""
        status = next((each.status for each in self.standing if each.part is None), None)
        attribution = self.in_force(None, status)
        return attribution.weights if attribution else {}

    def in_force(self, part: str | None, status: Status | None) -> Attribution | None:
        """The newest of the most trusted attributions that bear on this outcome."""
        bearing = [each for each in self.attributions if each.part == part and each.explains in (None, status)]
        return max(bearing, key=lambda each: (_TRUST[each.source], each.number), default=None)


class Move(Part):
    """What one decision's outcome did to one belief."""

    belief: str
    weight: float
    source: Source | None
    change: float
    """What the rule asked for, before clipping."""
    before: float
    after: float


class Update(Part):
    decision: str
    status: Literal["applied", "corrected", "repeated", "replayed"]
    """Nothing moves for feedback that is `repeated`, or that is given in a replay."""
    moves: tuple[Move, ...] = ()
    """One for each consulted belief."""
    warnings: tuple[str, ...] = ()

    @property
    def changes(self) -> dict[str, float]:
        return {move.belief: move.change for move in self.moves}


class PastMove(Move):
    """A move in a belief's history, with the decision that made it."""

    decision: str
    time: datetime
    action: JsonValue
    part: str | None
    outcome: Status


class History(Part):
    belief: Belief
    prior: float
    moves: tuple[PastMove, ...]
    """In the order of learning, as they stand after corrections."""
