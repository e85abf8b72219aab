"""What a bank holds: memories, and the snapshots that record each change to it."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Literal

from pydantic import AwareDatetime, Field

from agentcf.events import digest
from agentcf.evolve.adoption import Rule, Score
from agentcf.evolve.cases import Case, Record
from agentcf.evolve.context import memory_note
from agentcf.evolve.edits import apply_edits
from agentcf.evolve.proposal import Proposal
from agentcf.evolve.solver import Decision
from agentcf.evolve.splits import identity
from agentcf.evolve.verifier import Acceptance, Verification
from agentcf.store.memory_tables import Effect

RETIRING_DEFICIT = 2
"""A memory retires when it has harmed this many more cases than it corrected. One could be chance."""
POSTMORTEM = "postmortem"
"""The proposer of a lesson: a memory made from a failed run."""


class Roles(Record):
    """The names of the models or functions."""

    solver: str
    proposer: str
    verifier: str


class Memory(Record):
    """An accepted counterfactual of a training case, where it came from, and what it has done since."""

    version: Literal[1] = 1
    id: str
    case: Case
    label: str
    group: str
    draft: Decision
    proposal: Proposal
    verification: Verification
    roles: Roles
    created: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    added: int = 0
    """The first snapshot that holds it."""
    retired: int | None = None
    """The first snapshot that no longer does."""
    trials: Mapping[str, Effect] = {}
    """What became of each other training case that it was shown with."""

    @property
    def corrected(self) -> list[str]:
        return [case for case, effect in self.trials.items() if effect == "corrected"]

    @property
    def harmed(self) -> list[str]:
        return [case for case, effect in self.trials.items() if effect == "harmed"]

    @property
    def harmful(self) -> bool:
        return len(self.harmed) - len(self.corrected) >= RETIRING_DEFICIT

    @property
    def note(self) -> str:
        """What the Solver is shown."""
        if self.roles.proposer == POSTMORTEM:
            return self.proposal.explanation
        return memory_note(self.case, self.proposal, self.label)


def memory_id(case: Case, proposal: Proposal) -> str:
    """Proposals that turn one case into the same evidence are one memory, however they are worded."""
    return digest([identity(case), identity(apply_edits(case, proposal.edits))])[:16]


class Retrieval(Record):
    retriever: str = "bm25"
    memories: int = Field(default=2, ge=1, le=100)
    """The most that one prompt is given."""
    tokens: int = Field(default=1000, ge=1)
    """The most that they may take together."""


class Round(Record):
    run: str
    """A digest of the cases, roles and settings. A run resumes after the rounds that have its digest."""
    number: int
    """Its place in that run, from 1."""
    cases: int
    outcomes: Mapping[str, int]
    """The cases, by what came of their proposals."""
    retired: tuple[str, ...]
    before: Score
    after: Score
    kept: bool
    """If not, its new memories and its retirements were dropped."""


class Snapshot(Record):
    """A bank after one change, with the settings and the rule that were validated for it."""

    version: Literal[1] = 1
    number: int = 0
    created: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    change: Literal["round", "retire", "delete", "lesson"] = "round"
    size: int = 0
    """The memories in use when it was made."""
    retrieval: Retrieval
    rule: Rule
    roles: Roles
    round: Round | None = None
    acceptance: Acceptance | None = None
    """None where it was not recorded."""

    def followed_by(self, change: Literal["retire", "delete", "lesson"]) -> "Snapshot":
        """A change that is no round leaves the settings and the rule as they are."""
        kept = {name: getattr(self, name) for name in ("retrieval", "rule", "roles", "acceptance")}
        return Snapshot(number=self.number + 1, change=change, **kept)
