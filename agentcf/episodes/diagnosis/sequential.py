"""A test of two rates that may stop at any time: does a changed arm succeed more often than its control?

It is the e-value for two proportions of Turner, Ly and Grünwald. Whatever rate the arms share, the chance that the
value ever reaches 1 / SIGNIFICANCE is at most SIGNIFICANCE. That holds too if earlier controls are used again, so long
as the changed arm is drawn after its change was chosen.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from agentcf.stats import difference_interval

SIGNIFICANCE = 0.02
MOST_PAIRS = 40
# The rates of the changed arm and of the control, and the prior of that pair.
_EFFECTS = ((0.97, 0.03, 0.5), (0.75, 0.05, 0.2), (0.95, 0.5, 0.15), (0.72, 0.35, 0.1), (0.45, 0.03, 0.05))
_NO_EFFECTS = ((0.03, 0.03, 0.6), (0.25, 0.25, 0.1), (0.5, 0.5, 0.15), (0.75, 0.75, 0.05), (0.95, 0.95, 0.1))


def beats_control(
    changed: Callable[[], bool], control: Callable[[int], bool], drawn: Sequence[bool] = (), futile: float = 0.2
) -> bool:
    """`changed` draws a success or a failure, and `control` gives that of a numbered control. Some are `drawn`.

    It gives up once the Bayes factor for an effect is below `futile`.
    """
    ours: list[bool] = []
    theirs: list[bool] = []
    while len(ours) < MOST_PAIRS:
        ours.append(changed())
        known = max(theirs, drawn, key=len)
        if _likelihood(_EFFECTS, ours, known) < futile * _likelihood(_NO_EFFECTS, ours, known):
            return False
        theirs.append(control(len(theirs)))
        known = max(theirs, drawn, key=len)
        is_clear = difference_interval(sum(known), len(known), sum(ours), len(ours))[0] > 0
        if is_clear and e_value(ours, theirs) >= 1 / SIGNIFICANCE:
            return True
    return False


def is_nearer(outcomes: Iterable[bool], rate: float, other: float) -> bool:
    """Wald's test of whether the outcomes come at `rate`. It is slow to say no, and says yes if it cannot tell."""
    odds = 1.0
    for outcome in islice(outcomes, 15):
        odds *= _chance(rate, [outcome]) / _chance(other, [outcome])
        if not 0.03 < odds < 8:
            break
    return odds > 0.03


def e_value(changed: Sequence[bool], control: Sequence[bool]) -> float:
    """For arms of one size."""
    return sum(
        prior * _chance(high, changed) * _chance(low, control) / _chance((high + low) / 2, [*changed, *control])
        for high, low, prior in _EFFECTS
    )


def _likelihood(rates: Sequence[tuple[float, float, float]], changed: Sequence[bool], control: Sequence[bool]) -> float:
    return sum(prior * _chance(high, changed) * _chance(low, control) for high, low, prior in rates)


def _chance(rate: float, outcomes: Sequence[bool]) -> float:
    return math.prod(rate if each else 1 - rate for each in outcomes)
