"""How an outcome moves a belief."""

from typing import Literal, NamedTuple, get_args

Rule = Literal["focused", "calibrated"]
RULES: tuple[Rule, ...] = get_args(Rule)
RATE = 0.15
SIGNALS = {"success": 1, "failure": -1, "neutral": 0}
PRIOR_OUTCOMES = 2.0
"""How many outcomes a starting strength is worth to the calibrated rule. From 0.5, that is Laplace's rule."""


class Standing(NamedTuple):
    """What both rules know of a belief. Both are always kept, so that either can be read."""

    prior: float
    focused: float
    support: float = 0.0
    against: float = 0.0

    def after(self, weight: float, signal: int, rate: float) -> "Standing":
        return Standing(
            self.prior,
            min(max(self.focused + rate * weight * signal, 0.0), 1.0),
            self.support + weight * (signal > 0),
            self.against + weight * (signal < 0),
        )

    def strength(self, rule: Rule) -> float:
        if rule == "focused":
            return self.focused
        return (PRIOR_OUTCOMES * self.prior + self.support) / (PRIOR_OUTCOMES + self.support + self.against)
