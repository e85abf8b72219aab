"""A simulated invoice workflow, in which outcomes follow from the beliefs that the decider really uses.

Each vendor's invoices pose one question at each step, with one right option. The decider follows one belief on each
question, mostly the strongest, and an invoice succeeds if every step is right.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

STEPS = ("GL code", "approver", "payment terms")
OPTIONS = 4
REDUNDANT = 1 / 4
"""The share of questions with a second true belief."""
CONTESTED = 1 / 3
"""The share of questions with a false belief beside the true one."""
BYSTANDERS = 3.75
"""For each vendor, the beliefs that answer no question."""
FALSE_BYSTANDERS = 0.2
CONSULTED = 12
PRIORS = (0.4, 0.8)
"""Starting strengths are uniform in this range, whether true or false."""
TEMPERATURE = 0.1
SLIPS = 0.02
"""At each step, the chance that the decider ignores its beliefs and guesses."""

Integers = NDArray[np.int64]
Numbers = NDArray[np.float64]
Flags = NDArray[np.bool_]
_STEPS = np.arange(len(STEPS))


@dataclass(frozen=True)
class Decider:
    """The decider as it faces one invoice. It knows what its beliefs say, and not which of them are true."""

    appeal: Numbers
    """For each consulted belief and step, how strongly it draws the decider: zero if it is silent on the step."""
    says: Integers

    def decide(self, offered: Flags, rng: np.random.Generator) -> tuple[Integers, Integers]:
        """For each row of offered beliefs, the option taken at each step, and the belief followed there or -1."""
        running = (offered[:, None, :] * self.appeal.T).cumsum(axis=2)
        pick, slip, guess = rng.random((3, len(offered), len(STEPS)))
        followed = (running > (pick * running[..., -1])[..., None]).argmax(axis=2)
        guesses = (running[..., -1] == 0) | (slip < SLIPS)
        return np.where(guesses, (guess * OPTIONS).astype(np.int64), self.says[followed]), np.where(
            guesses, -1, followed
        )


class Workflow:
    def __init__(self, vendors: int, rng: np.random.Generator) -> None:
        questions, bystanders = vendors * len(STEPS), round(vendors * BYSTANDERS)
        self._answers = rng.integers(OPTIONS, size=questions)
        redundant = rng.permutation(questions)[: round(questions * REDUNDANT)]
        # Question 0, of the busiest vendor, is the one whose answer changes. Its false belief then becomes true.
        contested = np.append(0, 1 + rng.permutation(questions - 1)[: round(questions * CONTESTED) - 1])
        wrong = (self._answers[contested] + rng.integers(1, OPTIONS, size=len(contested))) % OPTIONS
        self._new_answer = wrong[0]
        self._question = np.concatenate([np.arange(questions), redundant, contested, np.full(bystanders, -1)])
        self._says = np.concatenate([self._answers, self._answers[redundant], wrong, np.zeros(bystanders, np.int64)])
        self.is_rule: Flags = self._question >= 0
        self._sound = rng.random(len(self._question)) >= FALSE_BYSTANDERS
        self.priors: Numbers = rng.uniform(*PRIORS, len(self._question))
        traffic = 1 / np.arange(1, vendors + 1)
        self._traffic = traffic / traffic.sum()
        self._own = [np.flatnonzero(self._question // len(STEPS) == vendor) for vendor in range(vendors)]
        self._bystanders = np.flatnonzero(~self.is_rule)

    def change_rule(self) -> None:
        self._answers[0] = self._new_answer

    def truth(self) -> Flags:
        return np.where(self.is_rule, self._says == self._answers[self._question], self._sound)

    def invoice(self, rng: np.random.Generator, missed: float = 0) -> tuple[Integers, Integers]:
        """The beliefs that it brings up, and the right option at each step. Retrieval may miss a relevant belief."""
        vendor = int(rng.choice(len(self._traffic), p=self._traffic))
        own = self._own[vendor]
        if missed:
            own = own[rng.random(len(own)) >= missed]
        others = rng.permutation(self._bystanders)[: CONSULTED - len(own)]
        return rng.permutation(np.concatenate([own, others])), self._answers[vendor * len(STEPS) + _STEPS]

    def decider(self, consulted: Integers, strengths: Numbers) -> Decider:
        speaks = self.is_rule[consulted, None] & (self._question[consulted, None] % len(STEPS) == _STEPS)
        return Decider(speaks * np.exp(strengths[consulted, None] / TEMPERATURE), self._says[consulted])

    def success_rate(self, strengths: Numbers) -> float:
        """The exact chance that the next invoice succeeds, if no belief is missed."""
        appeal, questions = np.exp(strengths / TEMPERATURE)[self.is_rule], self._question[self.is_rule]
        informed = np.bincount(questions, appeal * self.truth()[self.is_rule]) / np.bincount(questions, appeal)
        right = (1 - SLIPS) * informed + SLIPS / OPTIONS
        return float(self._traffic @ right.reshape(-1, len(STEPS)).prod(axis=1))
