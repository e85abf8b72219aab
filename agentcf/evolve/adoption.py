"""When a reconsidered answer may replace the Solver's draft. The rule is chosen on labelled validation cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from agentcf.evolve.cases import Record
from agentcf.evolve.solver import Decision

MOST_HARMED = 0.05
"""The share of right drafts that a rule may overturn on validation."""
ALWAYS = -1.0
"""The margin that every answer meets."""
FLOOR = 1e-6
"""Stands for a probability of 0, which no offset could move."""
FEWEST_FOR_OFFSETS = 10
"""Offsets from fewer cases would learn their labels, and overturn sure answers for the commonest."""
RIDGE = 0.01
"""Keeps the offset finite for an option that is never the label."""


class Rule(Record):
    margin: float | None = None
    """A new answer is adopted if its confidence less the draft's is at least this. With None, it never is."""
    offsets: Mapping[str, float] = {}
    """Added to the reconsidered log-probabilities first, to take out the Solver's leaning to some options. They need 10
    cases with the same options, and are dropped under another Solver.
    """

    def decide(self, draft: Decision, revised: Decision | None) -> Decision:
        if revised is None or self.margin is None:
            return draft
        revised = shifted(revised, self.offsets)
        return revised if revised.answer == draft.answer or _lead(draft, revised) >= self.margin else draft


@dataclass(frozen=True)
class Trial:
    """A labelled case, answered twice."""

    label: str
    draft: Decision
    revised: Decision | None
    """None if there was no context to reconsider it with."""


class Score(Record):
    """How a rule did on validation."""

    cases: int
    drafts_right: int
    corrected: int
    harmed: int
    unguarded_right: int
    """Had every new answer been adopted."""

    @property
    def right(self) -> int:
        return self.drafts_right + self.corrected - self.harmed

    def worse_than(self, other: "Score") -> bool:
        """A rule can always tie by adopting nothing, so a tie is judged without it."""
        return (self.right, self.unguarded_right) < (other.right, other.unguarded_right)


def choose_rule(trials: Sequence[Trial]) -> tuple[Rule, Score]:
    """The rule with most right answers, among those that harm at most `MOST_HARMED` of the right drafts.

    Of equal rules it takes the one that harms least, then one without offsets, then the strictest.
    """
    drafts_right = sum(trial.draft.answer == trial.label for trial in trials)
    best, best_counts, unguarded = Rule(), (0, 0), []
    for offsets in ({}, revision_offsets(trials)):
        changes = _changes(trials, offsets)
        corrected = harmed = 0
        for at, (lead, gain) in enumerate(changes):
            corrected, harmed = corrected + (gain > 0), harmed + (gain < 0)
            last = at + 1 == len(changes)
            if harmed > MOST_HARMED * drafts_right or (not last and changes[at + 1][0] == lead):
                continue
            if (corrected - harmed, -harmed) > (best_counts[0] - best_counts[1], -best_counts[1]):
                best, best_counts = Rule(margin=ALWAYS if last else lead, offsets=offsets), (corrected, harmed)
        unguarded.append(drafts_right + corrected - harmed)
    corrected, harmed = best_counts
    return best, Score(
        cases=len(trials), drafts_right=drafts_right, corrected=corrected, harmed=harmed, unguarded_right=max(unguarded)
    )


def revision_offsets(trials: Sequence[Trial]) -> dict[str, float]:
    return fit_offsets([(trial.revised, trial.label) for trial in trials if trial.revised])


def fit_offsets(answered: Sequence[tuple[Decision, str]]) -> dict[str, float]:
    """The offsets that make the labels likeliest: each option's mean probability then matches its share of them.

    There are none unless the cases are enough, have the same options, and differ in their labels.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    if len(answered) < FEWEST_FOR_OFFSETS or len({label for _, label in answered}) < 2:
        return {}
    if len({frozenset(decision.probabilities) for decision, _ in answered}) != 1:
        return {}
    options = list(answered[0][0].probabilities)
    logs = np.log([[max(decision.probabilities[each], FLOOR) for each in options] for decision, _ in answered])
    truth = np.array([[label == each for each in options] for _, label in answered])

    def loss(offsets: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        fitted = log_softmax(logs + offsets, axis=1)
        slope = (np.exp(fitted) - truth).sum(axis=0) + RIDGE * offsets
        return RIDGE / 2 * offsets @ offsets - fitted[truth].sum(), slope

    found = minimize(loss, np.zeros(len(options)), jac=True).x
    return {option: round(float(offset), 3) for option, offset in zip(options, found, strict=True)}


def shifted(decision: Decision, offsets: Mapping[str, float]) -> Decision:
    """Offsets fitted to other options are not applied."""
    if offsets.keys() != decision.probabilities.keys():
        return decision
    weights = {option: max(p, FLOOR) * float(np.exp(offsets[option])) for option, p in decision.probabilities.items()}
    shares = {option: weight / sum(weights.values()) for option, weight in weights.items()}
    answer = max(shares, key=shares.__getitem__)
    reasoning = decision.reasoning if answer == decision.answer else ""
    return Decision(answer=answer, probabilities=shares, source=decision.source, reasoning=reasoning)


def _changes(trials: Sequence[Trial], offsets: Mapping[str, float]) -> list[tuple[float, int]]:
    """For each changed answer, its lead and what adopting it gains: 1, 0 or -1. The largest lead comes first."""
    changes = []
    for trial in trials:
        if trial.revised and (revised := shifted(trial.revised, offsets)).answer != trial.draft.answer:
            gain = (revised.answer == trial.label) - (trial.draft.answer == trial.label)
            changes.append((_lead(trial.draft, revised), gain))
    return sorted(changes, reverse=True)


def _lead(draft: Decision, revised: Decision) -> float:
    return round(revised.confidence - draft.confidence, 9)
