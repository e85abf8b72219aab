"""An elimination plan as array operations, with all the work that no observed value affects done beforehand."""

import math
from collections.abc import Collection, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from agentcf.language.arithmetic import Array

RESCALE_AFTER = 32
"""How many factors a table may absorb before it is rescaled, or long products underflow."""
AHEAD_UP_TO = 1024
"""A step this small, its observed axes included, is done once for all observed values."""
MATMUL_FROM = 512


class Factor(NamedTuple):
    axes: tuple[int, ...]
    table: Array


Operand = tuple[int, list[int], list[int]]
"""A table's place, and the transposition and the shape that line it up."""


class Operation(NamedTuple):
    """Multiply the operands and sum out the first axis; or, given `right`, take their matrix product with it."""

    operands: list[Operand]
    right: Operand | None
    left_shape: Sequence[int]
    shape: Sequence[int]
    rescale: bool
    result: int


class Schedule:
    def __init__(
        self,
        factors: Sequence[Factor],
        sizes: Sequence[int],
        observed: Collection[int],
        steps: Sequence[tuple[list[int], list[int]]],
        scalars: list[int],
    ) -> None:
        self.sizes, self.scalars, self.count = sizes, scalars, len(factors) + len(steps)
        ahead: dict[int, Factor] = dict(enumerate(factors))
        self.layouts = [[axis for axis in axes if axis not in observed] for axes, _ in factors]
        self.operations: list[Operation] = []
        absorbed = [1] * len(factors)
        for axes, places in steps[:-1]:
            count = sum([absorbed[place] for place in places])
            absorbed.append(1 if count > RESCALE_AFTER else count)
            if count <= RESCALE_AFTER and (summed := self._ahead(axes, places, ahead)):
                ahead[len(self.layouts)] = summed
                self.layouts.append([axis for axis in summed.axes if axis not in observed])
            else:
                self.operations.append(self._operation(axes, places, count > RESCALE_AFTER))
        keep, places = steps[-1]
        self.last, self.shape = [self._lined_up(place, keep) for place in places], [sizes[axis] for axis in keep]
        self.slices = []
        for place, (held, table) in ahead.items():
            fixed = [axis for axis in held if axis in observed]
            turned = table.transpose([held.index(axis) for axis in fixed + self.layouts[place]]) if fixed else table
            self.slices.append((place, turned, itemgetter(*fixed) if fixed else None))

    def _ahead(self, axes: list[int], places: list[int], ahead: dict[int, Factor]) -> Factor | None:
        if len(axes) > 8 or len(places) > 8 or not all(map(ahead.__contains__, places)):
            return None
        scope = list({axis: None for place in places for axis in ahead[place].axes})
        if len(scope) > 20 or math.prod([self.sizes[axis] for axis in scope]) > AHEAD_UP_TO:
            return None
        operands: list[Any] = []
        for held, table in map(ahead.pop, places):
            operands += (table, [scope.index(axis) for axis in held])
        rest = [at for at, axis in enumerate(scope) if axis != axes[0]]
        return Factor(tuple([scope[at] for at in rest]), np.einsum(*operands, rest))

    def _lined_up(self, place: int, axes: list[int]) -> Operand:
        held = self.layouts[place]
        return place, [held.index(a) for a in axes if a in held], [self.sizes[a] if a in held else 1 for a in axes]

    def _operation(self, axes: list[int], places: list[int], rescale: bool) -> Operation:
        sizes, result, summed = self.sizes, len(self.layouts), axes[0]
        *others, widest = places = sorted(places, key=lambda place: len(self.layouts[place]))
        if not others or math.prod([sizes[axis] for axis in axes]) < MATMUL_FROM:
            self.layouts.append(axes[1:])
            return Operation([self._lined_up(place, axes) for place in places], None, (), (), rescale, result)
        # Broadcasting over many short axes is slow. A batch of matrix products is not.
        left, right = {axis for place in others for axis in self.layouts[place]}, self.layouts[widest]
        batch = [axis for axis in right if axis in left and axis != summed]
        rows, columns = [axis for axis in axes if axis not in right], [axis for axis in right if axis not in left]
        many, tall, wide = (math.prod([sizes[axis] for axis in group]) for group in (batch, rows, columns))
        self.layouts.append(batch + rows + columns)
        return Operation(
            [self._lined_up(place, [*batch, *rows, summed]) for place in others],
            (widest, [right.index(axis) for axis in (*batch, summed, *columns)], [many, sizes[summed], wide]),
            (many, tall, sizes[summed]),
            [sizes[axis] for axis in self.layouts[-1]],
            rescale,
            result,
        )

    def run(self, observed: Mapping[int, int], normalise: bool) -> Array:
        tables: list[Any] = [None] * self.count
        for place, table, values in self.slices:
            tables[place] = table[values(observed)] if values else table
        for operands, right, left_shape, shape, rescale, result in self.operations:
            product: Any = None
            for place, turn, lined in operands:
                table, tables[place] = tables[place].transpose(turn).reshape(lined), None
                product = table if product is None else product * table
            if right:
                place, turn, lined = right
                summed = (product.reshape(left_shape) @ tables[place].transpose(turn).reshape(lined)).reshape(shape)
                tables[place] = None
            else:
                summed = product[0] + product[1] if len(product) == 2 else product.sum(0)
            tables[result] = summed / (summed.max() or 1.0) if rescale and normalise else summed
        scalars = [tables[place] for place in self.scalars]
        weights = np.full(self.shape, float(all(scalars) if normalise else math.prod(scalars)))
        for place, turn, lined in self.last:
            weights = weights * tables[place].transpose(turn).reshape(lined)
        return weights
