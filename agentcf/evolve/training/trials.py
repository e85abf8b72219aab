"""Try a proposal on the frozen Solver and Verifier, to learn what it really does."""

from dataclasses import dataclass

from agentcf.evolve import compact
from agentcf.evolve.cases import Labelled
from agentcf.evolve.context import counterfactual_note
from agentcf.evolve.proposal import Abstention, BadProposal
from agentcf.evolve.solver import Decision
from agentcf.evolve.team import Team
from agentcf.evolve.training.rewards import ABSTAINED, UNEXECUTABLE, reward


@dataclass(frozen=True)
class Trial:
    reward: float
    executable: bool = False
    corrected: bool = False
    overturned: bool = False


def try_reply(team: Team, labelled: Labelled, draft: Decision, reply: str) -> Trial:
    """The label is only compared with the Solver's answers: neither role is shown it."""
    case, label = labelled.case, labelled.label
    try:
        proposal = compact.parse(reply, case, draft)
    except BadProposal:
        return Trial(UNEXECUTABLE)
    if isinstance(proposal, Abstention):
        return Trial(ABSTAINED)
    reconsidered = team.reconsider(case, [counterfactual_note(case, proposal)]) or draft
    return Trial(
        reward(label, draft, reconsidered, team.verifier.verify(case, proposal).plausibility),
        executable=True,
        corrected=draft.answer != label == reconsidered.answer,
        overturned=draft.answer == label != reconsidered.answer,
    )
