"""One-call screening: which pieces of a context does a reply depend on? A noisy binary search, by Bayes' rule.

It knows nothing of prompts or providers. Pieces are numbers, and a reply is a set of features, such as the tool that
it calls and each argument. The pieces are put in a row, and each sample removes the first so many. A feature that
depends on any of them is lost from one place on, however many causes it has, so that place is all that is sought.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

Features = frozenset[Hashable]
Removed = frozenset[int]
Floats = NDArray[np.float64]

LARGEST_SET = 3
SURE = 0.85
"""The probability at which a place is taken as found. Fresh samples confirm it afterwards."""
_DEPENDS = 0.3
# How often a reply keeps a feature: unchanged, with other pieces removed, and with its cause removed. Then the prior.
_CAUSED = np.array(
    [
        (0.97, 0.97, 0.02, 0.52),
        (0.8, 0.8, 0.02, 0.12),
        (0.5, 0.5, 0.02, 0.13),
        (0.3, 0.3, 0.02, 0.03),
        (0.97, 0.97, 0.2, 0.12),
        (0.8, 0.8, 0.2, 0.08),
    ]
)
# A feature with no cause may be steady, vary by itself, or be upset by any edit at all.
_UNCAUSED = np.array(
    [
        (0.97, 0.97, 0.97, 0.5),
        (0.8, 0.8, 0.8, 0.1),
        (0.5, 0.5, 0.5, 0.1),
        (0.2, 0.2, 0.2, 0.06),
        (0.02, 0.02, 0.02, 0.14),
        (0.97, 0.65, 0.65, 0.1),
    ]
)


@dataclass
class Screen:
    """The samples of one reply. `sample` draws it again with some pieces removed."""

    features: Sequence[Hashable]
    """Those of the recorded reply."""
    sample: Callable[[Removed], Features]
    samples: list[tuple[Removed, NDArray[np.bool_]]] = field(default_factory=list)
    """What was removed, and which features were kept."""
    rng: random.Random = field(default_factory=lambda: random.Random(0))

    def note(self, removed: Removed, reply: Features) -> None:
        self.samples.append((removed, np.array([each in reply for each in self.features])))

    def unchanged(self) -> tuple[Floats, int]:
        """How many unchanged samples kept each feature, and how many there are."""
        kept = [each for removed, each in self.samples if not removed]
        return np.array(kept, float).reshape(len(kept), len(self.features)).sum(0), len(kept)

    def loses(self, removed: Removed, feature: int, times: int) -> bool:
        return not any(self.features[feature] in self.sample(removed) for _ in range(times))


class Bisection:
    """For each feature, the posterior over how many pieces of `row` must go, beside `base`, for it to be lost.

    It uses each earlier sample that fits the row. One that also removed `spared` pieces speaks for what it kept.
    """

    def __init__(
        self, screen: Screen, row: Sequence[int], spared: Collection[int] = (), base: Removed = frozenset()
    ) -> None:
        self.screen, self.row, self.base, self.drawn = screen, row, base, 0
        # A base is known to matter, and is usually enough.
        depends, alone = (0.95, 0.7) if base else (_DEPENDS, 0.0)
        self._places = np.array([alone, *[(1 - alone) / max(len(row), 1)] * len(row)])
        self._priors = depends * _CAUSED[:, 3, None], (1 - depends) * _UNCAUSED[:, 3]
        self._counts: dict[int, Floats] = defaultdict(lambda: np.zeros((2, len(screen.features))))
        """How often each feature was lost and kept, at each cut that was sampled. Unchanged samples are at -1."""
        place = {piece: at for at, piece in enumerate(row)}
        for removed, kept in screen.samples:
            cut = removed.difference(base, spared)
            if not removed:
                self._count(-1, kept)
            elif removed >= base and (cut or base) and all(place.get(each, len(cut)) < len(cut) for each in cut):
                self._count(len(cut), kept, trust_losses=len(removed) == len(cut) + len(base))
        self._update()

    def found(self, feature: int) -> int | None:
        """The number of pieces, once it is known."""
        places = self._by_place(feature).sum(0)
        return int(places.argmax()) if places.max() > SURE else None

    def draw(self, feature: int) -> None:
        """Take the sample that says most about this feature's cause."""
        cut = self._most_telling(feature)
        removed = frozenset() if cut < 0 else self.base.union(self.row[:cut])
        is_repeat = cut >= 0 and cut in self._counts and self._counts[cut].any()
        self.screen.note(removed, self.screen.sample(removed ^ self._jitter(cut) if is_repeat else removed))
        self._count(cut, self.screen.samples[-1][1])
        self.drawn += 1
        self._update()

    def resolved(self, feature: int, least: float = 0.1, most: int = 50) -> Self:
        """After drawing until the place is found, a cause is less likely than `least`, or `most` samples are drawn."""
        while self.found(feature) is None and self.depends[feature] > least and self.drawn < most:
            self.draw(feature)
        return self

    def smallest_set(self, feature: int) -> Removed:
        """The piece at the place that was found is needed. So is another before it, until those found are enough."""
        search = self
        while place := search.found(feature):
            base = search.base | {search.row[place - 1]}
            if place == 1 or len(base) == LARGEST_SET:
                return base
            search = Bisection(self.screen, search.row[: place - 1], base=base).resolved(feature)
        return search.base

    def _jitter(self, cut: int) -> Removed:
        """A deterministic model answers the same request alike, so a repeat differs from it in one distant piece."""
        distant = self.row[: cut - 3] if cut > 8 else self.row[cut + 3 :]
        return frozenset([self.screen.rng.choice(distant)] if len(distant) > 5 else [])

    def _count(self, cut: int, kept: NDArray[np.bool_], trust_losses: bool = True) -> None:
        self._counts[cut] += np.stack([~kept & trust_losses, kept])

    def _update(self) -> None:
        """The places between two sampled cuts are alike, so they are weighed as one stretch, however long the row."""
        unchanged, cuts = self._counts[-1][:, :, None], sorted(self._counts)[1:]
        before = np.stack([0 * self._counts[-1], *(self._counts[each] for each in cuts)], 2).cumsum(2)
        total = before[:, :, -1:]
        self._stretch = np.searchsorted(cuts, np.arange(len(self._places)))
        self._lengths = np.bincount(self._stretch, self._places, len(cuts) + 1)
        caused = sum(_log_likelihood(x, _CAUSED[:, at]) for at, x in enumerate((unchanged, before, total - before)))
        uncaused = sum(_log_likelihood(x, _UNCAUSED[:, at]) for at, x in enumerate((unchanged, total)))
        assert isinstance(caused, np.ndarray) and isinstance(uncaused, np.ndarray)
        top = np.maximum(caused.max((1, 2)), uncaused.max((1, 2)))[:, None, None]
        caused, uncaused = (
            np.exp(caused - top) * self._priors[0] * self._lengths,
            np.exp(uncaused - top)[:, :, 0] * self._priors[1],
        )
        mass = caused.sum((1, 2)) + uncaused.sum(1)
        self._caused, self._uncaused = caused / mass[:, None, None], uncaused / mass[:, None]
        self.depends: Floats = self._caused.sum((1, 2))
        """For each feature, the probability that it depends on the row."""

    def _by_place(self, feature: int) -> Floats:
        """The posterior by rates and place."""
        shares = self._places / np.maximum(self._lengths[self._stretch], 1e-300)
        posterior: Floats = self._caused[feature][:, self._stretch] * shares
        return posterior

    def _most_telling(self, feature: int) -> int:
        """The cut with the most mutual information with the place, or -1 for an unchanged sample."""
        caused, uncaused = self._by_place(feature), self._uncaused[feature]
        mass, rest = caused.sum(0), uncaused.sum()
        unchanged, before, after = (_CAUSED[:, at] @ caused for at in range(3))
        own, edited = _UNCAUSED[:, 0] @ uncaused, _UNCAUSED[:, 1] @ uncaused

        def by_cut(reached: Floats, beyond: Floats) -> Floats:
            summed: Floats = reached.cumsum() + beyond.sum() - beyond.cumsum()
            return summed

        gains = _entropy(by_cut(after, before) + edited, 1) - _entropy(edited, rest)
        gains -= by_cut(_entropy(after, mass), _entropy(before, mass))
        gains[0] *= bool(self.base)
        control = _entropy(unchanged.sum() + own, 1) - _entropy(own, rest) - _entropy(unchanged, mass).sum()
        return int(gains.argmax()) if gains.max() > max(control, 0) else -1


def _log_likelihood(counts: Floats, rates: Floats) -> Floats:
    """By feature, rate and stretch."""
    lost, kept = counts[:, :, None]
    likelihood: Floats = lost * np.log1p(-rates)[:, None] + kept * np.log(rates)[:, None]
    return likelihood


def _entropy(kept: Floats | float, mass: Floats | float) -> Floats:
    """Of a sample, times the mass of the hypotheses under which `kept` is its joint probability."""
    rate = np.clip(kept / np.maximum(mass, 1e-300), 1e-9, 1 - 1e-9)
    entropy: Floats = -mass * (rate * np.log(rate) + (1 - rate) * np.log1p(-rate))
    return entropy
