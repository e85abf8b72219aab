"""An elimination plan as a few matrix products, with all the work that no observed value affects done beforehand.

Small factors are multiplied ahead of time for all observed values at once, so that a run only picks a slice of each
product. A large table then takes up several steps' factors in one matrix product.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from agentcf.engine.inference.factor import Factor, Marks, product, weighted_by
from agentcf.language.arithmetic import Array

RESCALE_AFTER = 32
"""How many factors a table may absorb before it is rescaled, or long products underflow."""
AHEAD_UP_TO = 512
"""The cells, observed axes included, of a product that is made ahead of time."""
AHEAD_FACTORS = 16
GATHERED = range(128, 2**16 + 1)
"""Transposing many short axes is slow, so a table with so many cells is lined up by a list of places."""


class _Message(NamedTuple):
    """A table that a run has: its unobserved axes, and either a factor to slice or the operation that makes it."""

    axes: list[int]
    source: Factor | int
    absorbed: int


class _Small(NamedTuple):
    factor: Factor
    absorbed: int


class _Pending(NamedTuple):
    """The product of a message and a small factor over the `summed` axes, put off so that the factor may grow."""

    message: _Message | None
    small: _Small | None
    summed: tuple[int, ...] = ()


class _Operand(NamedTuple):
    """A message lined up as (shared, summed, own) axes."""

    source: Factor | int
    axes: list[int]
    """In that order."""
    shape: tuple[int, int, int]
    table: Any
    """A factor's table, lined up behind its observed axes; or the places from which to gather a result."""
    pick: Callable[[Mapping[int, int]], Any] | None
    held: list[int]
    turn: list[int]
    """The shape that an operation's result has, and the transposition that lines it up."""


class Run(NamedTuple):
    weights: Array
    operands: list[tuple[Array, Array, float]]
    """Of each operation, with what its result was divided by."""


class Schedule:
    def __init__(
        self,
        factors: Sequence[Factor],
        sizes: Sequence[int],
        observed: Collection[int],
        steps: Sequence[tuple[list[int], list[int]]],
        scalars: list[int],
    ) -> None:
        self.sizes, self.observed = sizes, set(observed)
        self.operations: list[tuple[_Operand, _Operand, bool]] = []
        pending = [_Pending(None, _Small(factor, 1)) for factor in factors]
        for axes, places in steps[:-1]:
            pending.append(self._step([pending[place] for place in places], axes[0]))
        keep, places = steps[-1]
        last = self._step([pending[place] for place in (*places, *scalars)], None)
        ones = Factor(tuple(keep), np.broadcast_to(1.0, [sizes[axis] for axis in keep]))
        whole = self._contract(self._settle(last), self._sliced(_Small(ones, 0)), ())
        self.shape, self.turn = [sizes[axis] for axis in whole.axes], [whole.axes.index(axis) for axis in keep]

    def _step(self, items: list[_Pending], axis: int | None) -> _Pending:
        """The product of the items, with an axis summed out."""
        large = [item for item in items if item.message]
        smalls = [item.small for item in items if item.small and not item.message]
        if len(large) == 1 and (only := large[0]).small:
            assert only.message
            if both := self._joined(only.message, [only.small, *smalls], only.summed, axis):
                return both
        messages = [self._settle(item) for item in large]
        smalls.sort(key=lambda small: small.factor.table.size)
        while len(messages) < 2:
            if both := self._joined(messages[0] if messages else None, smalls, (), axis):
                return both
            if not smalls:
                break
            messages.append(self._sliced(smalls.pop()))
        while smalls:
            group = [smalls.pop()]
            while smalls and (joined := self._fused([*group, smalls[-1]], None)):
                group = [joined]
                smalls.pop()
            messages.append(self._sliced(group[0]))
        messages.sort(key=lambda message: len(message.axes))
        result = messages[0]
        for message in messages[1:]:
            result = self._contract(message, result, (axis,) if message is messages[-1] and axis is not None else ())
        return _Pending(result, None)

    def _joined(
        self, message: _Message | None, smalls: list[_Small], summed: tuple[int, ...], axis: int | None
    ) -> _Pending | None:
        if message is None or axis not in message.axes:
            small = self._fused(smalls, axis)
            return small and _Pending(message, small, summed)
        assert axis is not None
        if not any(axis in small.factor.axes for small in smalls):
            smalls = [*smalls, _Small(Factor((axis,), np.ones(self.sizes[axis])), 0)]
        small = self._fused(smalls, None)
        return small and _Pending(message, small, (*summed, axis))

    def _fused(self, smalls: list[_Small], summed: int | None) -> _Small | None:
        if len(smalls) < 2 and summed is None:
            return smalls[0] if smalls else _Small(Factor((), np.ones(())), 0)
        factors, counts = zip(*smalls, strict=True)
        scope = list({axis: None for factor in factors for axis in factor.axes})
        if (
            sum(counts) > AHEAD_FACTORS
            or len(scope) > 20
            or math.prod(map(self.sizes.__getitem__, scope)) > AHEAD_UP_TO
        ):
            return None
        return _Small(product(factors, scope, summed), sum(counts))

    def _sliced(self, small: _Small) -> _Message:
        return _Message([axis for axis in small.factor.axes if axis not in self.observed], *small)

    def _settle(self, item: _Pending) -> _Message:
        tables = [each for each in (item.message, item.small and self._sliced(item.small)) if each]
        return self._contract(tables[0], tables[1], item.summed) if len(tables) > 1 else tables[0]

    def _contract(self, left: _Message, right: _Message, summed: tuple[int, ...]) -> _Message:
        inner = [axis for axis in left.axes if axis in summed]
        shared = [axis for axis in left.axes if axis in right.axes and axis not in summed]
        rows = [axis for axis in left.axes if axis not in right.axes]
        columns = [axis for axis in right.axes if axis not in left.axes]
        rescale = (absorbed := left.absorbed + right.absorbed) > RESCALE_AFTER
        lined = self._operand(left, shared, inner, rows), self._operand(right, shared, inner, columns)
        self.operations.append((*lined, rescale))
        return _Message(shared + rows + columns, len(self.operations) - 1, 1 if rescale else absorbed)

    def _operand(self, message: _Message, shared: list[int], inner: list[int], own: list[int]) -> _Operand:
        size, axes = self.sizes.__getitem__, shared + inner + own
        shape = (math.prod(map(size, shared)), math.prod(map(size, inner)), math.prod(map(size, own)))
        if isinstance(source := message.source, int):
            held, turn, places = list(map(size, message.axes)), list(map(message.axes.index, axes)), None
            if (cells := math.prod(shape)) in GATHERED and axes != message.axes:
                places = np.arange(cells, dtype=np.uint16).reshape(held).transpose(turn).reshape(shape)
            return _Operand(source, axes, shape, places, None, held, turn)
        fixed = [axis for axis in source.axes if axis in self.observed]
        turn, held = list(map(source.axes.index, fixed + axes)), list(map(size, fixed))
        table = source.table.transpose(turn).reshape([*held, *shape])
        return _Operand(source, axes, shape, table, itemgetter(*fixed) if fixed else None, held, turn)

    def run(self, observed: Mapping[int, int], normalise: bool, keep: bool = False) -> Run:
        """With `keep`, the run holds what a backward pass needs."""
        results: dict[Any, Array] = {}
        kept = []

        def lined(operand: _Operand) -> Any:
            source, _, shape, table, pick, held, turn = operand
            if type(source) is not int:
                return table[pick(observed)] if pick else table
            if table is None:
                return results.pop(source).reshape(held).transpose(turn).reshape(shape)
            return results.pop(source).take(table)

        for number, (one, other, rescale) in enumerate(self.operations):
            left, right = lined(one), lined(other)
            result = left.transpose(0, 2, 1) @ right if one.shape[1] > 1 else left.transpose(0, 2, 1) * right
            scale = (result.max() or 1.0) if rescale and normalise else 1.0
            results[number] = result if scale == 1 else result / scale
            if keep:
                kept.append((left, right, scale))
        return Run(results.popitem()[1].reshape(self.shape).transpose(self.turn), kept)


class Backward:
    """The posterior means of some marked functions, all from one pass back through a run."""

    def __init__(self, schedule: Schedule, marks: Marks) -> None:
        numbers: list[int] = []
        self.steps: list[list[tuple[Any, ...] | None]] = []
        for *operands, _ in schedule.operations:
            self.steps.append([])
            for source, axes, shape, places, pick, held, turn in operands:
                if isinstance(source, int):
                    back = sorted(range(len(turn)), key=turn.__getitem__)
                    lined = [schedule.sizes[axis] for axis in axes]
                    undo = (lined, back) if places is None else (places, None)
                    way = (source, *undo) if any(self.steps[source]) else None
                else:
                    found, stack = weighted_by(source, marks)
                    if stack is not None:
                        stack = stack.transpose([*turn, len(turn)]).reshape([*held, math.prod(shape), len(found)])
                    way = (None, stack, pick) if found else None
                    numbers += found
                self.steps[-1].append(way)
        self.order = np.argsort(numbers)

    def means(self, run: Run, observed: Mapping[int, int]) -> Array:
        """In the order of the functions' numbers."""
        gradients: dict[int, Array] = {len(self.steps) - 1: np.full(run.weights.size, 1 / run.weights.sum())}
        found = []
        for number in range(len(self.steps) - 1, -1, -1):
            if (above := gradients.pop(number, None)) is None:
                continue
            left, right, scale = run.operands[number]
            above = (above if scale == 1 else above / scale).reshape(len(left), left.shape[2], right.shape[2])
            for side in (1, 0):
                if way := self.steps[number][side]:
                    gradient = left @ above if side else right @ above.transpose(0, 2, 1)
                    source, first, second = way
                    if source is None:
                        found.append(gradient.reshape(-1) @ (first[second(observed)] if second else first))
                    elif second is None:
                        gradients[source] = np.empty(gradient.size)
                        gradients[source][first] = gradient
                    else:
                        gradients[source] = gradient.reshape(first).transpose(second)
        return np.concatenate(found[::-1])[self.order] if found else np.zeros(0)
