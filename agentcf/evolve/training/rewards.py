"""The reward of a proposal: what it did to the Solver, joined with the Verifier's plausibility."""

from dataclasses import dataclass

from agentcf.errors import DataError
from agentcf.evolve import compact
from agentcf.evolve.cases import Labelled
from agentcf.evolve.context import counterfactual_note
from agentcf.evolve.edits import BadProposal
from agentcf.evolve.proposal import Abstention
from agentcf.evolve.solver import Decision
from agentcf.evolve.team import Team

UNEXECUTABLE = -0.5
ABSTAINED = 0.0
IMPLAUSIBLE = -0.25
"""What a proposal of no plausibility costs, whatever its effect."""


def reward(label: str, draft: Decision, reconsidered: Decision, plausibility: float) -> float:
    """From -1.25 to 1, for an executable proposal that took the Solver from `draft` to `reconsidered`."""
    if not 0 <= plausibility <= 1:
        raise DataError(f"The plausibility must be from 0 to 1, not {plausibility}.")
    correctness = (reconsidered.answer == label) - (draft.answer == label)
    confidence = reconsidered.probabilities.get(label, 0) - draft.probabilities.get(label, 0)
    effect = (correctness + confidence) / 2
    # A gain counts only as far as it is warranted, but harm counts in full.
    return min(effect, effect * plausibility) + IMPLAUSIBLE * (1 - plausibility)


@dataclass(frozen=True)
class Rewarded:
    reward: float
    executable: bool = False
    corrected: bool = False
    overturned: bool = False


def try_reply(team: Team, labelled: Labelled, draft: Decision, reply: str) -> Rewarded:
    """The label is only compared with the Solver's answers: neither role is shown it."""
    case, label = labelled.case, labelled.label
    try:
        proposal = compact.parse(reply, case, draft)
    except BadProposal:
        return Rewarded(UNEXECUTABLE)
    if isinstance(proposal, Abstention):
        return Rewarded(ABSTAINED)
    reconsidered = team.reconsider(case, [counterfactual_note(case, proposal)]) or draft
    return Rewarded(
        reward(label, draft, reconsidered, team.verifier.verify(case, proposal).plausibility),
        executable=True,
        corrected=draft.answer != label == reconsidered.answer,
        overturned=draft.answer == label != reconsidered.answer,
    )
