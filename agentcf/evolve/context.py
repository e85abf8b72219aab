"""The Solver's lines of context. Each keeps users' text in quotes, and says what is hypothetical."""

from collections.abc import Sequence

from agentcf.evolve.cases import Case
from agentcf.evolve.edits import FIELD_CHANGED, Edit, apply_edits, occurrences
from agentcf.evolve.prompting import named, quoted
from agentcf.evolve.proposal import Proposal
from agentcf.evolve.solver import Decision

EXCERPT = 300
"""The most characters of another case's evidence that a memory shows."""


def counterfactual_note(case: Case, proposal: Proposal) -> str:
    """A counterfactual of the case in hand. One whose edits do not fit that case is refused."""
    apply_edits(case, proposal.edits)
    return f"{_supposing(proposal, 'the')} The real evidence points to {named(proposal.proposed_answer)}."


def memory_note(case: Case, proposal: Proposal, answer: str) -> str:
    """A counterfactual of another case, whose answer is known."""
    return f"{_solved(case, _around(case.text, proposal.edits[0].target), answer)} {_supposing(proposal, 'its')}"


def example_note(case: Case, answer: str) -> str:
    """Another case and its answer, with no counterfactual."""
    return _solved(case, case.text, answer)


def draft_note(decision: Decision) -> str:
    """The Solver's own first answer, with no counterfactual."""
    return f"Your draft was {named(decision.answer)}. It may be wrong, so check it against the evidence."


def supposition(edits: Sequence[Edit]) -> str:
    return " and ".join(map(_supposed, edits))


def _solved(case: Case, evidence: str, answer: str) -> str:
    return f"In another case, {quoted(evidence)} answered {quoted(case.question)} with {named(answer)}."


def _supposing(proposal: Proposal, whose: str) -> str:
    verb = {"crossed": "would be", "not_crossed": "would still be", "unresolved": "might be"}[proposal.boundary]
    text = f"Hypothetically, {supposition(proposal.edits)}, {whose} answer {verb} {named(proposal.expected_answer)}."
    if "explanation" not in proposal.filled:
        text += f" Why: {quoted(proposal.explanation)}"
    if proposal.contrast:
        text += f" It would not be enough {supposition(proposal.contrast)}."
    if "applies_when" not in proposal.filled and proposal.applies_when:
        text += f" Applies when: {quoted(proposal.applies_when)}"
    return text


def _supposed(edit: Edit) -> str:
    target, text = quoted(edit.target), quoted(edit.text)
    match edit.op:
        case "replace":
            return f"with {text} in place of {target}"
        case "add":
            return f"with {text} added {edit.position} {target}"
        case "delete" | "withhold":
            return f"without {target}"
    return f"with {text} as the {FIELD_CHANGED[edit.op]} of {target}"


def _around(text: str, span: str) -> str:
    """The part of a long text that holds a span."""
    if len(text) <= EXCERPT:
        return text
    middle = next((start for _, start in occurrences(span, [text])), 0) + min(len(span), EXCERPT) // 2
    start = max(0, min(middle - EXCERPT // 2, len(text) - EXCERPT))
    return "..." * (start > 0) + text[start : start + EXCERPT] + "..." * (start + EXCERPT < len(text))
