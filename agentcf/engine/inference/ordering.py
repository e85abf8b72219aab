"""The order of elimination: always the axis whose neighbours lack the fewest links between them (min-fill)."""

import heapq
import math
from collections.abc import Sequence

HOPELESS_DEGREE = 48


def min_fill_order(scopes: Sequence[Sequence[int]], sizes: Sequence[int], keep: Sequence[int]) -> list[int]:
    neighbours: dict[int, set[int]] = {}
    for scope in scopes:
        for axis in scope:
            if axis in neighbours:
                neighbours[axis].update(scope)
            else:
                neighbours[axis] = set(scope)
    for axis, around in neighbours.items():
        around.remove(axis)
    # The counts are kept up to date link by link, which is several times quicker than counting afresh.
    fill = {
        axis: (len(around) * (len(around) - 1) - sum([len(around & neighbours[other]) for other in around])) // 2
        for axis, around in neighbours.items()
    }
    binary = all(sizes[axis] == 2 for axis in neighbours)

    def score(axis: int) -> tuple[float, float, int]:
        around = neighbours[axis]
        if binary or len(around) > HOPELESS_DEGREE:
            return (fill[axis], len(around), axis) if binary else (math.inf, len(around), axis)
        cells = math.prod([sizes[other] for other in around])
        return (fill[axis] * cells ** (2 / (len(around) or 1)), cells * sizes[axis], axis)

    scores = {axis: score(axis) for axis in neighbours if axis not in keep}
    heap = list(scores.values())
    heapq.heapify(heap)
    order = []
    while scores:
        best = heapq.heappop(heap)
        if scores.get(axis := best[2]) is not best:
            continue
        del scores[axis]
        order.append(axis)
        around = neighbours.pop(axis)
        if len(around) > HOPELESS_DEGREE:  # Far past any memory limit: a better order is not worth the search.
            return order + list(scores)
        touched = _join(around, neighbours, fill) - {axis} if fill[axis] else around
        for other in around:
            neighbours[other].remove(axis)
            fill[other] -= len(neighbours[other]) - len(around) + 1
        for other in touched:
            if other in scores:
                scores[other] = entry = score(other)
                heapq.heappush(heap, entry)
    return order


def _join(around: set[int], neighbours: dict[int, set[int]], fill: dict[int, int]) -> set[int]:
    """Link every pair of the axes. Gives the axes whose count has changed."""
    touched = set(around)
    for one in around:
        ours = neighbours[one]
        for other in around - ours:
            if other != one:
                theirs = neighbours[other]
                common = ours & theirs
                for each in common:
                    fill[each] -= 1
                touched |= common
                fill[one] += len(ours) - len(common)
                fill[other] += len(theirs) - len(common)
                ours.add(other)
                theirs.add(one)
    return touched
