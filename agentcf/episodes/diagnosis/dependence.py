"""All the pieces that one reply depends on: the postmortem's search, on a run of one call that passes by changing."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from agentcf.budget import MemoryBudget
from agentcf.episodes.diagnosis.screening import Features, Removed
from agentcf.episodes.diagnosis.search import Mend, Prior, Search, Trial

_SAME = "the same"
_GROUPS = 6


@dataclass(frozen=True)
class Sample:
    features: Features
    shown: str = ""
    """The reply, for a person."""


@dataclass
class Dependence:
    recorded: Features
    explained: Features = frozenset()
    """The features of the recorded reply that unchanged samples keep. Empty if the reply was luck."""
    control: list[Sample] = field(default_factory=list)
    causes: list[tuple[Removed, list[Sample], list[Sample]]] = field(default_factory=list)
    """Each smallest set of pieces whose removal loses the reply, with the samples and controls that confirm it."""
    calls: int = 0
    complete: bool = False

    def kept(self, samples: Sequence[Sample]) -> int:
        return sum((self.explained or self.recorded) <= each.features for each in samples)


def dependence(count: int, sample: Callable[[Removed], Sample], recorded: Features, most_calls: int) -> Dependence:
    """The pieces are numbered up to `count`. Two that each suffice for the reply are found as one set."""
    found, calls = Dependence(recorded), MemoryBudget(most_calls, "model calls")
    replies = _Replies(sample, calls, found)
    with calls.until_spent():
        _find_steady_features(replies, found)
        suspects, misses = frozenset(range(count)), 0
        # Samples are cheap here, so a set must be found a second time, and a search that finds none gets a second try.
        while found.explained and misses < 2:
            first = _search(replies, suspects)
            if not (mend := first and _search(replies, first.removed)):
                misses += 1
                continue
            changed, control = ([replies.samples[each] for each in arm] for arm in (mend.runs, mend.control))
            found.causes.append((mend.removed, changed, control))
            suspects, misses = suspects - mend.removed, 0  # Or it would hide the next.
        found.complete = True
    found.calls = calls.spent
    return found


@dataclass
class _Replies:
    sample: Callable[[Removed], Sample]
    calls: MemoryBudget
    found: Dependence
    samples: dict[Trial, Sample] = field(default_factory=dict)

    def draw(self, removed: Removed) -> Sample:
        self.calls.spend(1)
        return self.sample(removed)

    def rerun(self, removed: Removed, fork: Hashable = None) -> Trial:
        is_kept = self.found.kept([sample := self.draw(removed)])
        self.samples[trial := Trial(not is_kept, [frozenset([_SAME] * is_kept)])] = sample
        return trial

    def control(self, fork: Hashable) -> Trial:
        return self.rerun(frozenset())

    def reply(self, step: int, removed: Removed) -> Features:
        return self.rerun(removed).replies[0] or frozenset()

    def later(self) -> Sequence[int]:
        return ()

    suggested = later


def _search(replies: _Replies, suspects: Removed) -> Mend | None:
    search = Search(replies, dict.fromkeys(sorted(suspects), Prior(steps=[0])), [{_SAME: 1}], most_groups=_GROUPS)
    search.run()
    return search.mend


def _find_steady_features(replies: _Replies, found: Dependence) -> None:
    """The test for luck."""
    samples = found.control
    while len(samples) < (5 if found.kept(samples) == len(samples) else 12):
        samples.append(replies.draw(frozenset()))
    counts = Counter(feature for each in samples for feature in each.features & found.recorded)
    for feature in sorted(counts, key=lambda each: (-counts[each], repr(each))):
        if 2 * sum(found.explained | {feature} <= each.features for each in samples) >= len(samples):
            found.explained |= {feature}
