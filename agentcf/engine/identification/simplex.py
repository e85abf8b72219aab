"""The simplex method in whole numbers, which has no tolerance: for small programs, and those that floats get wrong."""

import math
import random
from fractions import Fraction
from typing import NamedTuple

from agentcf.engine.clock import Deadline

Row = list[int]


class Optimum(NamedTuple):
    value: Fraction
    point: dict[int, Fraction]
    prices: list[Fraction]
    """How far the value falls for each unit by which an inequality is relaxed."""


class Simplex:
    """Over x >= 0 with `equal` x = 0, `at_most` x <= 0, and the last unknown at 1.

    A row of the tableau holds the unknowns, the slacks, the objective's scale, a perturbation and the right side.
    """

    def __init__(self, equal: list[Row], at_most: list[Row], width: int, deadline: Deadline) -> None:
        self.width, self.deadline = width, deadline
        at_most = [*at_most, [0] * (width - 1) + [1]]
        self.columns = width + len(at_most)
        self.rows = [row + [int(at == own) for at in range(len(at_most) + 3)] for own, row in enumerate(at_most)]
        self.basis = list(range(width, self.columns))
        self.rows[-1][-1] = 1
        self.rows += [row + [0] * (len(at_most) + 3) for row in equal]
        # The origin meets every equation, so any of an equation's unknowns can start as its basic one.
        while (place := len(self.basis)) < len(self.rows):
            row = self.rows[place]
            if (column := next((at for at in range(width) if row[at]), None)) is None:
                del self.rows[place]
                continue
            self.rows[place] = row if row[column] > 0 else [-entry for entry in row]
            self.basis.append(column)
            self._pivot(place, column)
        # Ties in the ratio test are broken as if each right side were a little larger, which prevents cycling.
        rng = random.Random(0)
        for row, column in zip(self.rows, self.basis, strict=True):
            row[-2] = row[column] * rng.randrange(2**20, 2**21)
        reached = self.minimum([0] * (width - 1) + [-1], self.columns)
        self.is_feasible = bool(reached and reached.value)

    def _pivot(self, place: int, column: int) -> None:
        pivot_row = self.rows[place]
        for at, row in enumerate(self.rows):
            if at != place and row[column]:
                self.rows[at] = _eliminated(row, pivot_row, column)
        self.basis[place] = column
        self.deadline.check("the linear program")

    def minimum(self, cost: Row, movable: int | None = None) -> Optimum | None:
        """None if there is no least value. The last slack stays at 0, once the first phase has put it there."""
        objective = cost + [0] * (self.columns - self.width) + [1, 0, 0]
        for row, column in zip(self.rows, self.basis, strict=True):
            objective = _eliminated(objective, row, column) if objective[column] else objective
        while objective[column := min(range(movable or self.columns - 1), key=objective.__getitem__)] < 0:
            best: Row | None = None
            for at, row in enumerate(self.rows):
                if row[column] > 0 and (
                    best is None
                    or (row[-1] * best[column], row[-2] * best[column])
                    < (best[-1] * row[column], best[-2] * row[column])
                ):
                    place, best = at, row
            if best is None:
                return None
            self._pivot(place, column)
            objective = _eliminated(objective, best, column)
        return Optimum(
            Fraction(-objective[-1], objective[-3]),
            {at: Fraction(row[-1], row[at]) for row, at in zip(self.rows, self.basis, strict=True) if at < self.width},
            [Fraction(entry, objective[-3]) for entry in objective[self.width : self.columns - 1]],
        )


def _eliminated(row: Row, by: Row, column: int) -> Row:
    common = math.gcd(by[column], row[column])
    keep, take = by[column] // common, row[column] // common
    row = [keep * a - take * b for a, b in zip(row, by, strict=True)]
    return row if (common := math.gcd(*row)) <= 1 else [entry // common for entry in row]
