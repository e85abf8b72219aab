"""Group testing with inhibitors: which pieces to remove next, when a run passes only without its guilty pieces and
with all that it needs. It draws many guesses at both, weighs them by the tests that failed, and covers the most.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from agentcf.episodes.diagnosis.screening import Removed

Mask = NDArray[np.bool_]
Matrix = NDArray[np.float32]

_GUESSES = 2000
_MOST_BLOCKS = 48
_MISSED = 0.2
"""How often a run fails though it is mended."""
_SIZES = (1, 2, 3)
_GUILTY_ANYWHERE, _GUILTY_SWAYING = (0.65, 0.33, 0.02), (0.5, 0.45, 0.05)
"""The prior of each number of guilty pieces: if they may be any, and if all are known to sway the agent."""
_NEEDED = ((0, 1, 2, 4), (0.4, 0.25, 0.2, 0.15))
"""How many more pieces are needed than have shown it, and the prior of each number."""
_ALL_SWAYING, _SWAYING_NEEDED = 0.4, 0.8


def next_group(
    odds: Mapping[int, tuple[float, float]], swaying: Sequence[int], failed: Sequence[Removed], rng: np.random.Generator
) -> tuple[Removed, float]:
    """The best group, and the share of all mendable failures that it would be the first to mend.

    `odds` has each piece's relative chances of being guilty and of being needed. Those `swaying` changed a reply.
    """
    others = [each for each in odds if each not in swaying]
    size = -(-len(others) // _MOST_BLOCKS)
    blocks = [[piece for _, piece in block] for _, block in groupby(enumerate(others), lambda x: x[0] // size)]
    blocks += [[each] for each in swaying]
    sways = np.arange(len(blocks)) >= len(blocks) - len(swaying)
    guilt, need = (np.array([sum(odds[each][at] for each in block) for block in blocks]) for at in (0, 1))

    needed = rng.choice(_NEEDED[0], (_GUESSES, 1), p=_NEEDED[1]) * need / (need[~sways].sum() or 1)
    # In a guess, 1 is a block that must go and -1 one that must stay.
    guesses = -(rng.random(needed.shape) < np.where(sways, _SWAYING_NEEDED, needed.clip(0, 0.5))).astype(np.float32)
    kinds = (guilt * (1 + 3 * sways), _GUILTY_ANYWHERE), (guilt * sways, _GUILTY_SWAYING)
    for rows, (shares, sizes) in zip(
        np.split(guesses, [int(_GUESSES * (1 - _ALL_SWAYING * sways.any()))]), kinds, strict=True
    ):
        counts = rng.choice(_SIZES, len(rows), p=sizes)
        for count in _SIZES if len(rows) else ():
            chosen = np.flatnonzero(counts >= count)
            rows[chosen, rng.choice(len(blocks), len(chosen), p=shares / shares.sum())] = 1

    weights = np.full(_GUESSES, 1 / _GUESSES, np.float32)
    if failed:
        tested = np.array([[removed.issuperset(block) for removed in failed] for block in blocks])
        weights *= _MISSED ** (_misses(guesses, tested) == 0).sum(1)
    starts = np.zeros(len(blocks), bool), rng.random(len(blocks)) < 0.7 * ~sways
    group, chance = max((_improved(each, guesses, weights) for each in starts), key=lambda pair: pair[1])
    return frozenset(each for at in np.flatnonzero(group) for each in blocks[at]), chance


def _improved(group: Mask, guesses: Matrix, weights: Matrix) -> tuple[Mask, float]:
    """Add or drop one block at a time, for as long as the group then mends more of the guesses."""
    misses, involved = _misses(guesses, group[:, None])[:, 0], np.abs(guesses)
    while True:
        covered, near = weights * (misses == 0), weights * (misses == 1) / 2
        signs = np.where(group, 1, -1)
        gains = (near - covered) @ involved - signs * (near @ guesses)
        if gains[best := gains.argmax()] <= 1e-6:
            return group, float(covered.sum())
        misses += float(signs[best]) * guesses[:, best]
        group[best] ^= True


def _misses(guesses: Matrix, groups: Mask) -> Matrix:
    """For each guess and group, the guilty blocks that the group leaves and the needed ones that it takes."""
    misses: Matrix = (guesses > 0).sum(1, dtype=np.float32, keepdims=True) - guesses @ groups.astype(np.float32)
    return misses
