"""The three roles together, and the two steps that they take on a case whose label they never see."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Discriminator, Tag

from agentcf.batch import THREADS
from agentcf.budget import Budget
from agentcf.events import Trace
from agentcf.evolve.cases import Case, Record
from agentcf.evolve.context import counterfactual_note
from agentcf.evolve.memory import Memory, Roles
from agentcf.evolve.proposal import Abstention, Proposal
from agentcf.evolve.proposer import Proposer, ProposerFunction
from agentcf.evolve.solver import Decision, Solver, SolverFunction
from agentcf.evolve.verifier import Verification, Verifier, VerifierFunction
from agentcf.llm.client import LLM, recorded_replies
from agentcf.llm.errors import NoChoice, Refused, Truncated
from agentcf.llm.providers import choose_provider

SolverLike = Solver | LLM | str | SolverFunction | None
ProposerLike = Proposer | LLM | str | ProposerFunction | None
VerifierLike = Verifier | LLM | str | VerifierFunction | None

UNANSWERED = (NoChoice, Refused, Truncated)
"""Failures that belong to one case, and so do not stop a run."""


def _reply_kind(reply: Any) -> str:
    return "abstention" if "reason" in dict(reply) else "proposal"


ProposerReply = Annotated[
    Annotated[Proposal, Tag("proposal")] | Annotated[Abstention, Tag("abstention")], Discriminator(_reply_kind)
]


class Look(Record):
    """The Solver's draft, and what the Proposer and the Verifier made of it."""

    draft: Decision
    proposal: ProposerReply
    verification: Verification | None = None

    @property
    def accepted(self) -> Proposal | None:
        passed = self.verification and self.verification.accepted
        return self.proposal if passed and isinstance(self.proposal, Proposal) else None


@dataclass(frozen=True)
class Team:
    solver: Solver
    proposer: Proposer
    verifier: Verifier
    explains: bool = False
    """Whether drafts come with their reasoning, which a hosted Proposer reads."""
    workers: int = 1
    documents: tuple[str, ...] = ()
    """The places that the Verifier was grounded in."""

    @classmethod
    def of(
        cls,
        solver: SolverLike = None,
        proposer: ProposerLike = None,
        verifier: VerifierLike = None,
        *,
        policy: str = "veto",
        documents: Sequence[str | Path] = (),
        trace: str | os.PathLike[str] | None = None,
        budget: Budget | None = None,
    ) -> Self:
        """A role that is not given goes to the Solver's model, or failing that to the default one.

        Models given by name share the trace, the replies already in it, and the budget.
        """
        log = Trace(Path(trace)) if trace else None
        replies = recorded_replies(log.path) if log else {}

        @cache
        def connect(name: str | None) -> LLM:
            return LLM(choose_provider(name), budget, log, replies)

        solver = connect(solver) if isinstance(solver, str | None) else solver
        shared = solver if isinstance(solver, LLM) else None
        proposer, verifier = proposer or shared, verifier or shared
        proposer = connect(proposer) if isinstance(proposer, str | None) else proposer
        verifier = connect(verifier) if isinstance(verifier, str | None) else verifier
        # A user's function may not be safe on threads, and the embedded model takes one call at a time.
        hosted = [isinstance(each, LLM) and not each.provider.completes for each in (solver, proposer, verifier)]
        solver = solver if isinstance(solver, Solver) else Solver(solver)
        return cls(
            solver,
            proposer if isinstance(proposer, Proposer) else Proposer(proposer, probe=solver),
            verifier if isinstance(verifier, Verifier) else Verifier(verifier, policy=policy, documents=documents),
            explains=hosted[1],
            workers=THREADS if all(hosted) else 1,
            documents=tuple(map(str, documents)),
        )

    @property
    def roles(self) -> Roles:
        return Roles(solver=self.solver.name, proposer=self.proposer.name, verifier=self.verifier.name)

    def draft(self, case: Case) -> Decision | None:
        """None if the Solver would not answer."""
        try:
            return self.solver.solve(case, explain=self.explains)
        except UNANSWERED:
            return None

    def look(self, case: Case, draft: Decision) -> Look:
        proposal = self.proposer.propose(case, draft)
        verification = self.verifier.verify(case, proposal) if isinstance(proposal, Proposal) else None
        return Look(draft=draft, proposal=proposal, verification=verification)

    def reconsider(self, case: Case, notes: Sequence[str], *, explain: bool = False) -> Decision | None:
        """The original case again, with context. None if there is none, or if the Solver would not answer."""
        try:
            return self.solver.solve(case, notes, explain=explain) if notes else None
        except UNANSWERED:
            return None


def notes_for(case: Case, proposal: Proposal | None, memories: Sequence[Memory]) -> list[str]:
    """The case's own counterfactual comes last, nearest to the answer."""
    return [memory.note for memory in memories] + ([counterfactual_note(case, proposal)] if proposal else [])
