"""Variable elimination: a min-fill plan, made once, and run for any observed values."""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

import numpy as np

from agentcf.engine.errors import Inapplicable
from agentcf.engine.inference.factor import Factor, Marks
from agentcf.engine.inference.schedule import Backward, Run, Schedule
from agentcf.language.arithmetic import Array

HOPELESS_DEGREE = 48
KEPT_CELLS = 2**18
"""A run of no more cells is kept for a backward pass."""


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


class Bucket(NamedTuple):
    """Multiply some tables and sum out the first axis. The result joins the list of tables."""

    axes: list[int]
    places: list[int]


class Plan:
    """The steps that sum out all but the `keep` axes. `cells`, the largest table, is known before any is made."""

    _latest: ClassVar[tuple[Schedule | None, Mapping[int, int], Run | None]] = (None, {}, None)
    """The last run of any plan. An answer that is serialised at once goes back through it, and need not repeat it."""

    def __init__(
        self, factors: Sequence[Factor], sizes: Sequence[int], observed: Mapping[int, int], keep: Sequence[int]
    ) -> None:
        self.factors, self.sizes, self.keep = factors, sizes, list(keep)
        self.scopes = scopes = [[axis for axis in axes if axis not in observed] for axes, _ in factors]
        order = min_fill_order(scopes, sizes, keep)
        rank = {axis: place for place, axis in enumerate([*order, *keep])}
        buckets: list[list[int]] = [[] for _ in range(len(order) + 1)]
        self.scalars: list[int] = []
        for place, scope in enumerate(scopes):
            scope.sort(key=rank.__getitem__)
            (buckets[min(rank[scope[0]], len(order))] if scope else self.scalars).append(place)
        self.steps: list[Bucket] = []
        self.cells = self.total_cells = math.prod([sizes[axis] for axis in keep])
        for bucket in buckets[:-1]:
            axes = sorted({axis for place in bucket for axis in scopes[place]}, key=rank.__getitem__)
            if len(axes) > 60:
                self.cells = self.total_cells = 2**60
                return
            cells = math.prod([sizes[axis] for axis in axes])
            self.cells, self.total_cells = max(self.cells, cells), self.total_cells + cells
            self.steps.append(Bucket(axes, bucket))
            (buckets[min(rank[axes[1]], len(order))] if len(axes) > 1 else self.scalars).append(len(scopes))
            scopes.append(axes[1:])
        self.steps.append(Bucket(self.keep, buckets[-1]))
        self._schedule: Schedule | None = None
        self._backward: dict[int, tuple[Marks, Backward]] = {}

    def run(self, observed: Mapping[int, int], normalise: bool = True, remember: bool = True) -> Array:
        """The joint weights of the kept axes and the evidence: up to a constant, unless `normalise` is off."""
        with suppress(FloatingPointError), np.errstate(under="raise", over="raise"):
            keep = remember and normalise and self.total_cells <= KEPT_CELLS
            if (weights := self._run(observed, normalise, keep).weights).any():
                return weights
        # Rescaling fails when hundreds of observations pull one way within a step, so only logs prove a zero.
        log, scalar = self.run_in_logs(observed)
        top = log.max() if normalise else -scalar
        with np.errstate(under="ignore"):
            return np.exp(log - top) if min(scalar, log.max()) > -np.inf else np.zeros(log.shape)

    def _run(self, observed: Mapping[int, int], normalise: bool, keep: bool) -> Run:
        self._schedule = self._schedule or Schedule(self.factors, self.sizes, observed, self.steps, self.scalars)
        run = self._schedule.run(observed, normalise, keep)
        if keep and self.total_cells <= KEPT_CELLS:
            Plan._latest = (self._schedule, observed, run)
        return run

    def means(self, observed: Mapping[int, int], marks: Marks) -> Array:
        """The posterior means of the marked functions. It needs `total_cells` of memory."""
        schedule, seen, run = Plan._latest
        with suppress(FloatingPointError), np.errstate(all="raise"):
            if run is None or schedule is not self._schedule or seen != observed:
                run = self._run(observed, True, True)
            assert self._schedule
            if id(marks) not in self._backward:
                self._backward[id(marks)] = (marks, Backward(self._schedule, marks))
            return self._backward[id(marks)][1].means(run, observed)
        raise Inapplicable("the evidence is too rare to follow without logarithms")

    def _tables(self, observed: Mapping[int, int]) -> Iterator[Array]:
        """Each factor at the observed values, with its axes in elimination order."""
        for (axes, table), scope in zip(self.factors, self.scopes, strict=False):
            fixed = [axis for axis in axes if axis in observed]
            yield table.transpose([axes.index(axis) for axis in fixed + scope])[tuple(observed[a] for a in fixed)]

    def _shape(self, place: int, axes: list[int]) -> list[int]:
        return [self.sizes[axis] if axis in self.scopes[place] else 1 for axis in axes]

    def _forward(
        self, observed: Mapping[int, int], reduce: Any, products: list[Array] | None
    ) -> tuple[list[Any], float]:
        with np.errstate(divide="ignore"):
            tables: list[Any] = [np.log(table) for table in self._tables(observed)]
        for axes, places in self.steps:
            product = np.zeros([self.sizes[axis] for axis in axes])
            for place in places:
                product += tables[place].reshape(self._shape(place, axes))
                tables[place] = tables[place] if products is not None else None
            if products is not None:
                products.append(product)
            tables.append(product if axes is self.keep else reduce(product, axis=0))
        return tables, float(sum(tables[place] for place in self.scalars))

    def run_in_logs(self, observed: Mapping[int, int]) -> tuple[Array, float]:
        """The log weights of the kept axes, and the log of the factor that they share."""
        tables, scalar = self._forward(observed, np.logaddexp.reduce, None)
        return tables[-1], scalar

    def marginals(self, observed: Mapping[int, int]) -> dict[int, Array]:
        """Every summed-out axis's posterior, by one pass back down the steps. Needs `total_cells` of memory."""
        products: list[Array] = []
        tables, _ = self._forward(observed, np.logaddexp.reduce, products)
        above: dict[int, Array] = {}
        found = {}
        for number in range(len(self.steps) - 2, -1, -1):
            own = len(self.factors) + number
            with np.errstate(invalid="ignore"):
                belief = np.nan_to_num(np.exp(products[number] - tables[own])) * above.pop(own, 1.0)
            axes, places = self.steps[number]
            found[axes[0]] = belief.reshape(len(belief), -1).sum(1)
            for place in places:
                if place >= len(self.factors):
                    above[place] = belief.sum(
                        tuple(at for at, axis in enumerate(axes) if axis not in self.scopes[place])
                    )
        return found

    def sample(self, observed: Mapping[int, int], rng: np.random.Generator, size: int) -> dict[int, Array]:
        """Independent draws of the summed-out axes from their joint posterior."""
        products: list[Array] = []
        self._forward(observed, np.logaddexp.reduce, products)
        drawn: dict[int, Array] = {}
        for step, product in zip(self.steps[-2::-1], products[-2::-1], strict=True):
            later: list[Any] = [drawn[axis] for axis in step.axes[1:]]
            scores = product[(slice(None), *later)].reshape(len(product), -1)
            drawn[step.axes[0]] = (scores + rng.gumbel(size=(len(product), size))).argmax(axis=0)
        return drawn

    def most_probable(self, observed: Mapping[int, int]) -> Iterator[tuple[dict[int, int], float]]:
        """Joint settings of the summed-out axes, likeliest first, each with its posterior probability."""
        products: list[Array] = []
        _, best = self._forward(observed, np.max, products)
        _, total = self.run_in_logs(observed)
        # Best-first search back through the steps; the maxima computed on the way up are an exact heuristic.
        heap: list[tuple[float, int, int, Any]] = [(0.0, len(self.steps) - 2, 0, None)]
        pushed = 0
        while heap:
            regret, number, _, chain = heapq.heappop(heap)
            chosen, link = {}, chain
            while link:
                axis, index, link = link
                chosen[axis] = index
            for at in range(number, -1, -1):
                axis, *rest = self.steps[at].axes
                scores = products[at][(slice(None), *[chosen[other] for other in rest])]
                chosen[axis] = winner = int(scores.argmax())
                for index in np.flatnonzero(scores > -np.inf):
                    if index != winner:
                        pushed += 1
                        loss = regret + scores[winner] - scores[index]
                        heapq.heappush(heap, (loss, at - 1, pushed, (axis, int(index), chain)))
                chain = (axis, winner, chain)
            yield chosen, math.exp(best - regret - total)
