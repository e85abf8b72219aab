"""Variable elimination: a min-fill plan, made once, and run for any observed values."""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agentcf.language.arithmetic import Array

HUB_DEGREE = 40
RESCALE_AFTER = 32


class Factor(NamedTuple):
    axes: tuple[int, ...]
    table: Array


class Step(NamedTuple):
    """Multiply some tables and sum out the first axis. The result joins the list of tables."""

    axes: list[int]
    operands: list[tuple[int, tuple[int, ...]]]
    """Each table's place in the list, and the shape that lines it up with `axes`."""
    rescale: bool


def min_fill_order(scopes: Sequence[Sequence[int]], sizes: Sequence[int], keep: Sequence[int]) -> list[int]:
    neighbours: dict[int, set[int]] = {}
    for scope in scopes:
        for axis in scope:
            if axis in neighbours:
                neighbours[axis].update(scope)
            else:
                neighbours[axis] = set(scope)
    binary = all(sizes[axis] == 2 for axis in neighbours)

    def score(axis: int) -> tuple[float, float, int]:
        around = neighbours[axis]
        if len(around) > HUB_DEGREE:
            return (math.inf, len(around), axis)
        fill = 0 if len(around) < 3 else sum([len(around - neighbours[other]) for other in around])
        if binary:
            return (fill, len(around), axis)
        cells = math.prod([sizes[other] for other in around])
        return (fill * cells ** (2 / len(around)), cells, axis)

    scores = {axis: score(axis) for axis in neighbours if axis not in keep}
    heap = list(scores.values())
    heapq.heapify(heap)
    order = []
    while heap:
        best = heapq.heappop(heap)
        if scores.get(axis := best[2]) is not best:
            continue
        del scores[axis]
        order.append(axis)
        around = neighbours.pop(axis)
        if len(around) > HUB_DEGREE:  # Far past any memory limit: a better order is not worth the search.
            return order + list(scores)
        around.discard(axis)
        for other in around:
            neighbours[other] |= around
            neighbours[other].discard(axis)
        for other in around:
            if other in scores:
                scores[other] = score(other)
                heapq.heappush(heap, scores[other])
    return order


class Plan:
    """The steps that sum out all but the `keep` axes. `cells`, the largest table, is known before any is made."""

    def __init__(
        self, factors: Sequence[Factor], sizes: Sequence[int], observed: Mapping[int, int], keep: Sequence[int]
    ) -> None:
        self.sizes, self.keep = sizes, list(keep)
        scopes = [[axis for axis in axes if axis not in observed] for axes, _ in factors]
        order = min_fill_order(scopes, sizes, keep)
        rank = {axis: place for place, axis in enumerate([*order, *keep])}
        # Every table keeps its axes in elimination order, so that lining tables up is a reshape.
        self.slices: list[tuple[Array, list[int]]] = []
        buckets: list[list[int]] = [[] for _ in range(len(order) + 1)]
        self.scalars: list[int] = []

        def file(place: int) -> None:
            scope = scopes[place]
            (buckets[min(rank[scope[0]], len(order))] if scope else self.scalars).append(place)

        for place, (axes, table) in enumerate(factors):
            fixed = [axis for axis in axes if axis in observed]
            scopes[place].sort(key=rank.__getitem__)
            self.slices.append((table.transpose([axes.index(axis) for axis in fixed + scopes[place]]), fixed))
            file(place)
        self.steps: list[Step] = []
        self.cells = self.total_cells = 1
        absorbed = [1] * len(factors)
        for number, bucket in enumerate(buckets):
            last = number == len(order)
            axes_now = self.keep if last else sorted({a for p in bucket for a in scopes[p]}, key=rank.__getitem__)
            cells = math.prod([sizes[axis] for axis in axes_now])
            self.cells, self.total_cells = max(self.cells, cells), self.total_cells + cells
            if len(axes_now) > 60:
                self.cells = max(self.cells, 2**60)
                return
            if len(bucket) > 2:
                bucket.sort(key=lambda place: len(scopes[place]))
            operands = [(p, tuple([sizes[a] if a in scopes[p] else 1 for a in axes_now])) for p in bucket]
            count = sum([absorbed[place] for place in bucket])
            self.steps.append(Step(axes_now, operands, count > RESCALE_AFTER))
            if not last:
                absorbed.append(1 if count > RESCALE_AFTER else count)
                scopes.append(axes_now[1:])
                file(len(scopes) - 1)

    def _tables(self, observed: Mapping[int, int]) -> list[Any]:
        return [table[tuple([observed[a] for a in fixed])] if fixed else table for table, fixed in self.slices]

    def run(self, observed: Mapping[int, int], normalise: bool = True) -> Array:
        """The joint weights of the kept axes and the evidence: up to a constant, unless `normalise` is off."""
        try:
            with np.errstate(under="raise", over="raise"):
                return self._multiply_out(self._tables(observed), normalise)
        except FloatingPointError:
            # Rescaling fails when hundreds of observations pull one way within a single step.
            log, scalar = self.run_in_logs(observed)
            top = log.max() if normalise else -scalar
            return np.exp(log - top) if min(scalar, log.max()) > -np.inf else np.zeros(log.shape)

    def _multiply_out(self, tables: list[Any], normalise: bool) -> Array:
        for _, operands, rescale in self.steps[:-1]:
            product = None
            for place, shape in operands:
                table = tables[place].reshape(shape)
                product = table if product is None else product * table
                tables[place] = None
            assert product is not None
            summed = product[0] + product[1] if len(product) == 2 else product.sum(0)
            tables.append(summed / (summed.max() or 1.0) if rescale and normalise else summed)
        scalars = [tables[place] for place in self.scalars]
        result = np.full(
            [self.sizes[axis] for axis in self.keep], float(all(scalars) if normalise else math.prod(scalars))
        )
        for place, shape in self.steps[-1].operands:
            result = result * tables[place].reshape(shape)
        return result

    def _forward(
        self, observed: Mapping[int, int], reduce: Any, products: list[Array] | None
    ) -> tuple[list[Any], float]:
        with np.errstate(divide="ignore"):
            tables = [np.log(table) for table in self._tables(observed)]
        for axes, operands, _ in self.steps:
            product = np.zeros([self.sizes[axis] for axis in axes])
            for place, shape in operands:
                product += tables[place].reshape(shape)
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
            own = len(self.slices) + number
            with np.errstate(invalid="ignore"):
                belief = np.nan_to_num(np.exp(products[number] - tables[own])) * above.pop(own, 1.0)
            axes, operands, _ = self.steps[number]
            found[axes[0]] = belief.reshape(len(belief), -1).sum(1)
            for place, shape in operands:
                if place >= len(self.slices):
                    others = tuple(at for at, size in enumerate(shape) if size == 1)
                    above[place] = belief.sum(others).reshape(np.shape(tables[place]))
        return found

    def sample(self, observed: Mapping[int, int], rng: np.random.Generator, size: int) -> dict[int, Array]:
        """Independent draws of the summed-out axes from their joint posterior."""
        products: list[Array] = []
        self._forward(observed, np.logaddexp.reduce, products)
        drawn: dict[int, Array] = {}
        for step, product in zip(self.steps[-2::-1], products[-2::-1], strict=True):
            scores = product[(slice(None), *[drawn[axis] for axis in step.axes[1:]])].reshape(len(product), -1)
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
