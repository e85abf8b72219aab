"""One-call screening: which pieces of a context does a reply depend on?

It knows nothing of prompts or providers. It is given a way to sample one reply with some pieces removed, and sees a
reply as a set of features, such as the tool that it calls and each argument.
"""

import math
import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from agentcf.budget import MemoryBudget

Features = frozenset[Hashable]
Removed = frozenset[int]

LARGEST_SET = 3
SIGNIFICANCE = 0.02
_DROP = 4
"""The search looks for a removal that makes the reply this many times rarer."""
_SUBSETS, _SUBSET_SHARE = 4, 0.6


@dataclass(frozen=True)
class Arm:
    replies: tuple[Features, ...]
    kept: int
    """How many of them have every feature that is explained."""


@dataclass(frozen=True)
class Screening:
    explained: Features
    """The features of the recorded reply that unchanged samples keep. Empty if the reply was luck."""
    control: Arm
    causes: list[tuple[Removed, Arm]]
    """Each smallest set of pieces whose removal loses the reply, with fresh samples that confirm it."""
    calls: int
    complete: bool


def screen(count: int, sample: Callable[[Removed], Features], recorded: Features, most_calls: int) -> Screening:
    """The pieces are numbered up to `count`. Two that each suffice for the reply are found as one set."""
    search = _Search(sample, MemoryBudget(most_calls, "model calls"))
    complete = False
    with search.calls.until_spent():
        if search.find_steady_features(recorded):
            search.find_causes(list(reversed(range(count))))
        complete = True
    return Screening(search.explained, search.control, search.causes, search.calls.spent, complete)


def _is_rarer(arm: Arm, other: Arm) -> bool:
    """Fisher's exact test, one-sided."""
    size, kept = len(arm.replies), arm.kept + other.kept
    ways = sum(math.comb(size, n) * math.comb(len(other.replies), kept - n) for n in range(arm.kept + 1))
    return ways / math.comb(size + len(other.replies), kept) < SIGNIFICANCE


@dataclass
class _Search:
    sample: Callable[[Removed], Features]
    calls: MemoryBudget
    explained: Features = frozenset()
    rate: float = 0
    control: Arm = field(default=Arm((), 0))
    has_fresh_control: bool = False
    causes: list[tuple[Removed, Arm]] = field(default_factory=list)

    def find_steady_features(self, recorded: Features) -> bool:
        """The test for luck."""
        replies = [self._draw(frozenset()) for _ in range(5)]
        if not all(recorded <= each for each in replies):
            replies += [self._draw(frozenset()) for _ in range(7)]
        counts = Counter(feature for each in replies for feature in each & recorded)
        for feature in sorted(counts, key=lambda each: (-counts[each], repr(each))):
            if 2 * sum(self.explained | {feature} <= each for each in replies) >= len(replies):
                self.explained |= {feature}
        self.control = Arm(tuple(replies), sum((self.explained or recorded) <= each for each in replies))
        self.rate = (self.control.kept + 1) / (len(replies) + 2)
        return bool(self.explained)

    def find_causes(self, suspects: list[int]) -> None:
        """Each set that is found is spared from then on, so that it does not hide the next."""
        rng = random.Random(0)
        is_retry = False
        while group := next((x for x in self._groups(suspects, rng) if self._loses(x, care=2)), None):
            found = self._bisect(group, care=2 if is_retry or self.rate < 0.8 else 1)
            confirmed = self._confirmed(found) if self._loses(found, care=3) else []
            # One slip can mislead a bisection, so it gets a second and more careful try.
            if not (is_retry := not (confirmed or is_retry)):
                suspects = [each for each in suspects if each not in (confirmed or found)]

    def _groups(self, suspects: list[int], rng: random.Random) -> Iterator[list[int]]:
        """All, and then random parts: with nothing left of its context, a model may give the same reply by default."""
        for attempt in range(1 + _SUBSETS):
            if group := [each for each in suspects if not attempt or rng.random() < _SUBSET_SHARE]:
                yield group

    def _bisect(self, group: list[int], care: int) -> list[int]:
        """The piece that tips the shortest losing prefix is needed. So is another, until those found are enough."""
        found: list[int] = []
        while group and len(found) < LARGEST_SET:
            keeps, loses = 0, len(group)
            while loses - keeps > 1:
                middle = (keeps + loses) // 2
                keeps, loses = (keeps, middle) if self._loses(found + group[:middle], care) else (middle, loses)
            found, group = [*found, group[keeps]], group[:keeps]
            if self._loses(found, care=2):
                break
        return found

    def _loses(self, removed: Sequence[int], care: int) -> bool:
        """Wald's sequential test. It takes `care` replies that are kept to say no, and at least two lost to say yes."""
        lowered, evidence = self.rate / _DROP, 0.0
        while -0.95 * care * math.log(_DROP) < evidence < 3.3:
            is_kept = self.explained <= self._draw(frozenset(removed))
            evidence += math.log(lowered / self.rate if is_kept else (1 - lowered) / (1 - self.rate))
        return evidence > 0

    def _confirmed(self, found: list[int]) -> list[int]:
        """The part of the set that fresh samples show to be a cause, since the search picks what looked good."""
        size = 10 if self.rate > 0.8 else 20
        if not self.has_fresh_control:
            self.control, self.has_fresh_control = self._arm(frozenset(), size), True
        if not _is_rarer(arm := self._arm(frozenset(found), size), self.control):
            return []
        for piece in found if len(found) > 1 else ():
            rest = [each for each in found if each != piece]
            if not _is_rarer(arm, self._arm(frozenset(rest), size)):
                return self._confirmed(rest)
        self.causes.append((frozenset(found), arm))
        return found

    def _arm(self, removed: Removed, size: int) -> Arm:
        replies = tuple(self._draw(removed) for _ in range(size))
        return Arm(replies, sum(self.explained <= each for each in replies))

    def _draw(self, removed: Removed) -> Features:
        self.calls.spend(1)
        return self.sample(removed)
