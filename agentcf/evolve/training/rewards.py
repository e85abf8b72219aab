"""The reward of a proposal: what it did to the Solver, joined with the Verifier's plausibility."""

from agentcf.errors import DataError
from agentcf.evolve.solver import Decision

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
