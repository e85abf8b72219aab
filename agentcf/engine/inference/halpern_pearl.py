"""Actual causes in one fully specified case, under the modified Halpern-Pearl definition (Halpern, 2015).

X = x is a cause if the effect fails once X is changed and some witnesses keep their actual values, and no part of X
will do. The search runs backwards from "the effect fails". Needing a variable at its actual value is free, since it can
be a witness. Needing another value means putting it in X, or needing something of its parents.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from agentcf.engine.inference.tabulation import Tables

Needs = frozenset[tuple[int, int]]
"""Axes, each with the place of the value that it must have."""


class Found(NamedTuple):
    alternative: dict[int, int]
    witness: tuple[int, ...]


class Circuit:
    """The mechanisms between the noise and the effect. Only `variables` can be changed or held."""

    def __init__(self, tables: Tables, effect: int, variables: Iterable[int]) -> None:
        self.tables, self.effect, self.variables = tables, effect, set(variables)
        self.rules = {axis: (inputs, table.argmax(axis=-1)) for axis, inputs, table in tables.functions}
        self.lookups = {axis: (inputs, table.tolist()) for axis, (inputs, table) in self.rules.items()}
        self.feeding = tables.behind([effect])
        self.order = [axis for axis in self.rules if axis in self.feeding]
        self._ways: dict[object, list[Needs]] = {}

    def _follow(self, axis: int, values: Mapping[int, int]) -> int:
        inputs, entry = self.lookups[axis]
        for each in inputs:
            entry = entry[values[each]]
        return int(entry)

    def actual(self, context: Mapping[int, int]) -> dict[int, int]:
        values = dict(context)
        for axis in self.order:
            values[axis] = self._follow(axis, values)
        return values

    def _ways_to(self, axis: int, value: int, actual: Mapping[int, int]) -> list[Needs]:
        """Prime implicants: needs on the inputs that, with this case's noise, give the axis a value."""
        inputs, table = self.rules[axis]
        noise = tuple(slice(None) if each in self.rules else actual[each] for each in inputs)
        key = (axis, value, *(at for at in noise if isinstance(at, int)))
        if key not in self._ways:
            free, gives = [each for each in inputs if each in self.rules], np.asarray(table[noise] == value)
            uncovered, self._ways[key] = gives.copy(), []
            while uncovered.any():
                row: list[int | slice] = [int(at) for at in np.unravel_index(uncovered.argmax(), gives.shape)]
                for at in range(len(row)):
                    if gives[(*row[:at], slice(None), *row[at + 1 :])].all():
                        row[at] = slice(None)
                uncovered[tuple(row)] = False
                self._ways[key].append(
                    frozenset((each, at) for each, at in zip(free, row, strict=True) if isinstance(at, int))
                )
        return self._ways[key]

    def minimal_sets(self, actual: Mapping[int, int]) -> list[tuple[int, ...]]:
        bit = {axis: 1 << at for at, axis in enumerate(each for each in self.order if each in self.variables)}
        sizes = self.tables.sizes
        states: dict[Needs, list[int]] = {
            frozenset([(self.effect, v)]): [0] for v in range(sizes[self.effect]) if v != actual[self.effect]
        }
        done: list[int] = []
        for axis in reversed(self.order):
            following: dict[Needs, list[int]] = {}
            touched = set()
            for needs, sets in states.items():
                value = next((v for each, v in needs if each == axis), None)
                if value is None:
                    following.setdefault(needs, []).extend(sets)
                    continue
                rest = needs - {(axis, value)}
                moves = (
                    [(rest, sets if value == actual[axis] else [each | bit[axis] for each in sets])]
                    if axis in bit
                    else []
                )
                if axis not in bit or value != actual[axis]:
                    joined = (rest | way for way in self._ways_to(axis, value, actual))
                    moves += [(both, sets) for both in joined if len(dict(both)) == len(both)]
                for after, more in moves:
                    if all(each in bit and actual[each] == v for each, v in after):
                        done += more
                    else:
                        following.setdefault(after, []).extend(more)
                        touched.add(after)
            done = _minimal(done, _Subsets())
            finished = _Subsets(done)
            states = {
                needs: kept
                for needs, sets in following.items()
                if (kept := _minimal(sets, finished) if needs in touched else sets)
            }
        return [tuple(axis for axis, mask in bit.items() if each & mask) for each in done]

    def witness(self, cause: tuple[int, ...], actual: Mapping[int, int]) -> Found:
        """Other values for the cause, and a smallest set of witnesses under which they make the effect fail."""
        options = [[v for v in range(self.tables.sizes[axis]) if v != actual[axis]] for axis in cause]
        reached, between = set(cause), []
        for axis in self.order:
            if axis not in reached and not reached.isdisjoint(self.rules[axis][0]):
                reached.add(axis)
                between.append(axis)
        for budget in itertools.count():
            for alternative in itertools.product(*options):
                changed = dict(zip(cause, alternative, strict=True))
                for held in self._holding({**actual, **changed}, actual, between, budget):
                    return Found(changed, held)
        raise AssertionError

    def _holding(
        self, values: dict[int, int], actual: Mapping[int, int], rest: list[int], budget: int
    ) -> Iterator[tuple[int, ...]]:
        for at, axis in enumerate(rest):
            value = self._follow(axis, values)
            if budget and value != actual[axis] and axis in self.variables:
                for held in self._holding({**values, axis: actual[axis]}, actual, rest[at + 1 :], budget - 1):
                    yield (axis, *held)
            values[axis] = value
        if values[self.effect] != actual[self.effect]:
            yield ()


class _Subsets:
    """Sets as bit masks, indexed so that "does any lie inside this one?" is a few big-integer operations."""

    def __init__(self, sets: Iterable[int] = ()) -> None:
        self.holding: dict[int, int] = {}
        self.count = 0
        for each in sets:
            self.add(each)

    def add(self, members: int) -> None:
        while members:
            lowest = members & -members
            self.holding[lowest] = self.holding.get(lowest, 0) | 1 << self.count
            members ^= lowest
        self.count += 1

    def any_inside(self, members: int) -> bool:
        outside = 0
        for bit, holders in self.holding.items():
            if not bit & members:
                outside |= holders
        return outside.bit_count() < self.count


def _minimal(sets: list[int], finished: _Subsets) -> list[int]:
    kept, index = [], _Subsets()
    for each in sorted(set(sets), key=int.bit_count):
        if not index.any_inside(each) and not finished.any_inside(each):
            kept.append(each)
            index.add(each)
    return kept
