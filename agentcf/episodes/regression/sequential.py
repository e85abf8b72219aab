"""The gate's statistics: sequential sign tests on pairs of fresh runs, one changed and one control.

Every episode gets one pair. Only those that then look changed get more, until the evidence decides or fades. The
evidence is an e-value, so by Ville's inequality it may be looked at after every pair. A harmless edit is called a
regression in at most `ALPHA` of all gates, however many episodes there are, and however they were chosen: half of that
is shared among the episodes that look changed, and half goes to one test of all the rest together.

A recorded score is no control, since it is one draw and may have been chosen for its value. It only says where to look.
"""

import math
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from statistics import fmean
from typing import Literal

from agentcf.estimates import estimated, mean_change, unbounded
from agentcf.language.answer import Answer

Pair = tuple[float | None, float | None]
"""The scores of a changed run and of a control. One that could not finish has none."""
Verdict = Literal["broken", "fixed", "flaky", "unchanged", "untested"]

ALPHA = 0.05
BETS = (0.6, 0.7, 0.85, 0.99)
"""The alternatives that the e-value mixes: the share of unequal pairs that go one way."""
FEWEST_PAIRS = 4
"""For an episode that looks changed."""
PATIENCE = 8
"""By how many the pairs that leave a doubt must outnumber the others, before an episode is given up as untested."""
PROMISING, MOST_ROUNDS = 3, 4
"""The e-value of all the episodes together at which each gets another pair, and how many each gets so at most."""


@dataclass
class Evidence:
    """What is known of one episode."""

    draw: Callable[[], Generator[Pair, None, None]]
    """Gives fresh pairs until it is closed, or can give no more."""
    recorded: float | None
    pairs: list[Pair] = field(default_factory=list)
    planned: list[Pair] = field(default_factory=list)
    """Those of them that were drawn for every episode alike. Only they can estimate the effect without bias."""
    verdict: Verdict = "untested"

    @property
    def scores(self) -> set[float | None]:
        return {each for pair in self.pairs for each in pair}

    @property
    def is_binary(self) -> bool:
        return self.scores | {self.recorded} <= {0, 1, None}

    def losses(self) -> list[int]:
        """For each pair, 1 if the changed run surely did worse, and -1 if it may have done better."""
        binary = self.is_binary
        return [-_sign(_range(pair, binary)[1]) for pair in self.pairs]

    def gains(self) -> list[int]:
        binary = self.is_binary
        return [_sign(_range(pair, binary)[0]) for pair in self.pairs]

    def doubts(self) -> int:
        """By how many the pairs that cannot rule out harm outnumber the others."""
        seen = ((new, self.recorded if old is None else old) for new, old in self.pairs)
        return sum(1 if new is None or old is None or new < old else -1 for new, old in seen)


Each = Callable[[Callable[[Evidence], None], Sequence[Evidence]], Iterable[None]]


def weigh(episodes: Sequence[Evidence], each: Each = map) -> bool:
    """Give every episode its verdict. True if those that are neither broken nor fixed do worse, taken together.

    `each` applies a function to episodes, and may do so for several at once.
    """
    list(each(_screen, episodes))
    drawn = [episode for episode in episodes if episode.pairs]
    if len(drawn) > 2 and all(episode.pairs[0][0] is None for episode in drawn):
        return False
    suspects = [episode for episode in drawn if episode.verdict != "unchanged"]
    # They were picked by pairs that their tests leave out, so the others need no share of the error.
    list(each(partial(_settle, threshold=2 * len(suspects) / ALPHA), suspects))
    rest = [episode for episode in drawn if episode.verdict in ("flaky", "unchanged")]
    for _ in range(MOST_ROUNDS - 1):
        if PROMISING < _pooled(rest) < 2 / ALPHA:
            list(each(_screen, [episode for episode in drawn if episode.verdict != "untested"]))
    return _pooled(rest) >= 2 / ALPHA


def effect(episodes: Sequence[Evidence], unreached: int = 0) -> Answer:
    """The mean change in the score over the tested episodes, and over `unreached` more that cannot have changed."""
    tested = [episode for episode in episodes if episode.verdict != "untested"]
    binary = all(episode.is_binary for episode in tested)
    ranges = [[_range(pair, binary) for pair in episode.planned] for episode in tested] + [[(0, 0)]] * unreached
    if not ranges:
        return Answer(status="abstained", reason="No run could be tested.")
    if any(math.isinf(end) for some in ranges for ends in some for end in ends):
        return unbounded()
    low, high = (mean_change([fmean(ends[side] for ends in some) for some in ranges], binary) for side in (0, 1))
    if low == high or not (low.interval and high.interval and low.value is not None and high.value is not None):
        return low
    return estimated(low.value, high.value, (-1, 1), ends=(low.interval.low, high.interval.high))


def e_value(signs: Sequence[int]) -> float:
    """The evidence that 1 is likelier than -1: what bets on it would have made of a stake of 1."""
    won, lost = signs.count(1), signs.count(-1)
    return fmean(math.exp(min(won * math.log(2 * bet) + lost * math.log(2 - 2 * bet), 100)) for bet in BETS)


def _screen(episode: Evidence) -> None:
    with closing(episode.draw()) as pairs:
        drawn = list(islice(pairs, 1))
    episode.pairs += drawn
    episode.planned += drawn
    seen = episode.scores | {episode.recorded}
    if len(episode.pairs) == 1 and len(seen) == 1 and None not in seen:
        episode.verdict = "unchanged"
    elif episode.verdict == "unchanged" and len(seen - {None}) > 1:
        episode.verdict = "flaky"


def _settle(episode: Evidence, threshold: float) -> None:
    with closing(episode.draw()) as pairs:
        for pair in pairs:
            episode.pairs.append(pair)
            if verdict := _verdict(episode, threshold):
                episode.verdict = verdict
                return


def _verdict(episode: Evidence, threshold: float) -> Verdict | None:
    losses, gains, count = episode.losses(), episode.gains(), len(episode.pairs)
    if e_value(losses[1:]) >= threshold:
        return "broken"
    if e_value(gains[1:]) >= threshold:
        return "fixed"
    # To stop short of a finding can miss one, but can never make a false one.
    if count < FEWEST_PAIRS or 3 * max(sum(losses), sum(gains)) > count:
        return None
    if (doubts := episode.doubts()) > 0:
        return "untested" if doubts >= PATIENCE and 6 * sum(losses) <= count else None
    return "flaky" if len((episode.scores | {episode.recorded}) - {None}) > 1 else "unchanged"


def _pooled(episodes: Sequence[Evidence]) -> float:
    return e_value([sign for episode in episodes for sign in episode.losses()])


def _range(pair: Pair, binary: bool) -> tuple[float, float]:
    """The least and the most by which the changed run can have beaten its control."""
    anything = (0, 1) if binary else (-math.inf, math.inf)
    new, old = (anything if each is None else (each, each) for each in pair)
    return new[0] - old[1], new[1] - old[0]


def _sign(difference: float) -> int:
    return (difference > 0) - (difference < 0)
