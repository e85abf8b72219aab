"""What the Proposer returns, and the checks that code can make of it."""

from typing import Literal

from agentcf.evolve.cases import Case, Record
from agentcf.evolve.edits import BadProposal, Edit, EditError, apply_edits
from agentcf.quoting import listed, quote

CausalTest = Literal["observe", "explain", "intervene"]
Boundary = Literal["crossed", "not_crossed", "unresolved"]


class Setting(Record):
    """An edit in the terms of the case's causal model or episode."""

    name: str
    """A variable of the model; or a setting or tool of the episode."""
    value: str
    """Empty if the variable is no longer observed."""


class Proposal(Record):
    audit: str
    """The evidence that decides the case, and what the draft missed or misweighed."""
    test: CausalTest
    """`observe` changes what is known or when; `explain` changes the supposed cause; `intervene` changes an action."""
    edits: tuple[Edit, ...]
    expected_answer: str
    """The answer on the edited evidence."""
    explanation: str
    """Why the edits have that effect."""
    boundary: Boundary
    """Whether the edits take the case from `proposed_answer` to another."""
    competitor: str
    """The option that comes closest to `proposed_answer`."""
    proposed_answer: str
    """The answer to the original case, in the light of the contrast."""
    applies_when: str
    """The kind of case that the lesson holds for."""
    contrast: tuple[Edit, ...] = ()
    """Edits that bear on the same boundary, but would not be enough to cross it."""
    settings: tuple[Setting, ...] = ()
    filled: tuple[str, ...] = ()
    """The fields that code wrote, because the model was not asked for them."""


class Abstention(Record):
    reason: str


def check_proposal(case: Case, proposal: Proposal) -> Case:
    """The edited case. Raises `BadProposal` unless the proposal is executable, and agrees with itself and its case."""
    edited = apply_edits(case, proposal.edits)
    for field in ("expected_answer", "competitor", "proposed_answer"):
        if (answer := getattr(proposal, field)) not in case.options:
            raise BadProposal(f"`{field}` is {quote(answer)}, but must be one of {listed(case.options)}.")
    if proposal.competitor == proposal.proposed_answer:
        raise BadProposal("`competitor` must be another option than `proposed_answer`.")
    moved = proposal.expected_answer != proposal.proposed_answer
    if proposal.boundary != "unresolved" and moved != (proposal.boundary == "crossed"):
        raise BadProposal("`boundary` is `crossed` exactly when `expected_answer` differs from `proposed_answer`.")
    if not proposal.explanation.strip():
        raise BadProposal("`explanation` is empty. Say why the edits have their effect.")
    if proposal.contrast:
        try:
            weaker = apply_edits(case, proposal.contrast)
        except EditError as error:
            raise EditError(f"In the contrast: {error}") from None
        if weaker == edited:
            raise BadProposal("The contrast gives the same evidence as the edits. Make it weaker, or leave it out.")
    return edited
