"""Make model-labelled examples: a teacher proposes, and what the Solver then does gives each proposal its role."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agentcf.batch import open_executor, run_batch
from agentcf.errors import DataError
from agentcf.evolve import compact
from agentcf.evolve.cases import Labelled
from agentcf.evolve.context import counterfactual_note
from agentcf.evolve.proposal import Abstention
from agentcf.evolve.solver import Decision
from agentcf.evolve.team import ProposerLike, SolverLike, Team, VerifierLike
from agentcf.evolve.training.examples import MODEL_LABELLED, Example, Role, require_all

_ROLES: dict[tuple[bool, bool], Role] = {
    (True, True): "preserving",
    (False, True): "sufficient",
    (False, False): "insufficient",
}
"""By whether the Solver was right without the proposal, and with it."""


@dataclass(frozen=True)
class Collected:
    examples: list[Example]
    left_out: dict[str, int]
    """How many attempts gave no example, by the reason."""


def collect_examples(
    cases: Sequence[Labelled],
    *,
    solver: SolverLike = None,
    proposer: ProposerLike = None,
    verifier: VerifierLike = None,
    attempts: int = 2,
    trace: str | os.PathLike[str] | None = None,
) -> Collected:
    """Ask `proposer`, the teacher, `attempts` times a case. The roles and `trace` are as in `evolve`."""
    return collect_with(Team.of(solver, proposer, verifier, trace=trace), cases, attempts)


def collect_with(team: Team, cases: Sequence[Labelled], attempts: int) -> Collected:
    require_all(cases, Labelled, "Read them with `read_cases`.")
    if attempts < 1:
        raise DataError(f"`attempts` must be 1 or more, not {attempts}.")
    with open_executor(workers=team.workers) as executor:
        by_case = run_batch(lambda each: list(_outcomes(team, each, attempts)), cases, executor, "Teaching")
    outcomes = [outcome for some in by_case for outcome in some]
    left_out = Counter(each for each in outcomes if isinstance(each, str))
    return Collected([each for each in outcomes if isinstance(each, Example)], dict(left_out))


def _outcomes(team: Team, labelled: Labelled, attempts: int) -> Iterator[Example | str]:
    """For each attempt, an example or the reason why there is none."""
    if (draft := team.draft(labelled.case)) is None:
        yield from ["unanswered"] * attempts
        return
    seen = set()
    for attempt in range(attempts):
        reply = compact.write(team.proposer.teach(labelled, draft, seed=attempt or None))
        yield "repeated" if reply in seen else _tried(team, labelled, draft, reply)
        seen |= {reply} - {compact.ABSTAIN}


def _tried(team: Team, labelled: Labelled, draft: Decision, reply: str) -> Example | str:
    case, label = labelled.case, labelled.label
    # What is tried is what will be taught, and the compact form holds less than a large model writes.
    proposal = compact.parse(reply, case, draft)
    if isinstance(proposal, Abstention):
        return "abstained"
    if not team.verifier.verify(case, proposal).accepted:
        return "rejected"
    if (reconsidered := team.reconsider(case, [counterfactual_note(case, proposal)])) is None:
        return "unanswered"
    if (role := _ROLES.get((draft.answer == label, reconsidered.answer == label))) is None:
        return "overturned"
    return Example(role=role, source=MODEL_LABELLED, models=team.roles, labelled=labelled, draft=draft, reply=reply)
