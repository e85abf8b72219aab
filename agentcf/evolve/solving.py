"""Answer a new case with a bank: draft, counterfactual, memories, a second answer, and the adoption rule."""

import os
from typing import Literal

from agentcf.evolve.bank import Bank, as_bank
from agentcf.evolve.cases import Case, Record
from agentcf.evolve.context import counterfactual_note
from agentcf.evolve.memory import Snapshot
from agentcf.evolve.solver import Decision
from agentcf.evolve.team import ProposerLike, ProposerReply, SolverLike, Team, VerifierLike, notes_for
from agentcf.evolve.verifier import Verification
from agentcf.llm.settings import read_settings


class Solution(Record):
    version: Literal[1] = 1
    case: str
    """The case's id."""
    answer: str
    confidence: float
    probabilities: dict[str, float]
    reasoning: str
    revised: bool
    """Whether the answer differs from the draft."""
    draft: Decision
    reconsidered: Decision | None
    """What the Solver said with the context, whether or not the rule adopted it."""
    counterfactual: str | None
    """The accepted proposal, as the Solver was shown it."""
    proposal: ProposerReply
    verification: Verification | None
    memories: dict[str, str]
    """By id, as the Solver was shown them."""
    bank: str
    snapshot: int
    warnings: tuple[str, ...] = ()


def solve(
    case: Case,
    bank: Bank | str = "default",
    *,
    solver: SolverLike = None,
    proposer: ProposerLike = None,
    verifier: VerifierLike = None,
    snapshot: int | None = None,
    trace: str | os.PathLike[str] | None = None,
) -> Solution:
    """Answer a case with the help of a counterfactual of it, and of a bank's memories. The bank is not changed.

    Args:
        bank: A `Bank`, or the name of one in the default store.
        solver: `provider:model`, a function or a `Solver`. By default the model that `ask` would use.
        proposer: Likewise. By default the Solver's model.
        verifier: Likewise.
        snapshot: Use the bank as it stood then.
        trace: A file that keeps the exchanges with the models, and whose replies are reused.
    """
    team = Team.of(solver, proposer, verifier, trace=trace, budget=read_settings().budget())
    return solve_with(team, case, as_bank(bank), snapshot)


def solve_with(team: Team, case: Case, bank: Bank, snapshot: int | None = None) -> Solution:
    chosen = bank.snapshot(snapshot)
    memories = bank.recall(case, snapshot=chosen.number)
    look = team.look(case, team.solver.solve(case, explain=True))
    reconsidered = team.reconsider(case, notes_for(case, look.accepted, memories), explain=True)
    # The offsets undo one Solver's bias, and would give another a new one.
    rule = chosen.rule if chosen.roles.solver == team.solver.name else chosen.rule.model_copy(update={"offsets": {}})
    final = rule.decide(look.draft, reconsidered)
    return Solution(
        case=case.id,
        answer=final.answer,
        confidence=final.confidence,
        probabilities=final.probabilities,
        reasoning=final.reasoning or (look.draft.reasoning if final.answer == look.draft.answer else ""),
        revised=final.answer != look.draft.answer,
        draft=look.draft,
        reconsidered=reconsidered,
        counterfactual=counterfactual_note(case, look.accepted) if look.accepted else None,
        proposal=look.proposal,
        verification=look.verification,
        memories={memory.id: memory.note for memory in memories},
        bank=bank.name,
        snapshot=chosen.number,
        warnings=_differences(chosen, team),
    )


def _differences(chosen: Snapshot, team: Team) -> tuple[str, ...]:
    pairs = [(role.title(), then, getattr(team.roles, role)) for role, then in chosen.roles]
    if old := chosen.acceptance:
        new = team.verifier._acceptance
        pairs.append(("policy", old.policy, new.policy))
        pairs.append(("documents", ", ".join(old.documents) or "(none)", ", ".join(new.documents) or "(none)"))
    return tuple(
        f"The adoption rule was chosen with the {what} {then}, not {now}. Run `evolve` to choose it again."
        for what, then, now in pairs
        if then != now
    )
