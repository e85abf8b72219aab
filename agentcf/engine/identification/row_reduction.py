"""Sparse Gaussian elimination with error bounds: what a set of homogeneous linear equations implies."""

from collections.abc import Iterable

from agentcf.engine.identification.ball_arithmetic import ZERO, Ball

Row = dict[int, Ball]
MAX_OPERATIONS = 200_000


class Echelon:
    """Solves for columns from 0 up where it can. Column -1 stands for 1, and is never solved for.

    An equation that the others imply, as far as their errors can tell, is left out. So are all after `MAX_OPERATIONS`.
    """

    def __init__(self, equations: Iterable[Row]) -> None:
        self.solved: dict[int, Row] = {}
        self.is_contradictory = False
        """Whether no unknowns between 0 and 1 meet the equations."""
        self._operations = 0
        for equation in equations:
            if self._operations > MAX_OPERATIONS:
                break
            row = self.reduced(equation)
            if sure := [column for column, entry in row.items() if column != -1 and not entry.may_be_zero]:
                column = min(sure, key=lambda at: (not row[at].is_resolved, at < 0, row[at].radius > 0, -row[at].size))
                scale = Ball(-1) / row.pop(column)
                self.solved[column] = {other: entry * scale for other, entry in row.items()}
            elif not row.pop(-1, ZERO).widened(sum(entry.size for entry in row.values())).may_be_zero:
                self.is_contradictory = True

    def reduced(self, row: Row) -> Row:
        """The same sum, written in the columns that stay free."""
        row = dict(row)
        for column, rest in self.solved.items():
            if scale := row.pop(column, None):
                self._operations += len(rest)
                for other, entry in rest.items():
                    row[other] = row[other] + scale * entry if other in row else scale * entry
        return {column: entry for column, entry in row.items() if entry}


def ratio(top: Row, bottom: Row) -> Ball | None:
    """The number by which `bottom` gives `top`, if there is one."""
    if not (sure := [column for column, entry in bottom.items() if entry.is_resolved]):
        return None
    column = max(sure, key=lambda at: bottom[at].size)
    found = top.get(column, ZERO) / bottom[column]
    rest = (top.get(at, ZERO) - found * bottom.get(at, ZERO) for at in top.keys() | bottom.keys() if at != column)
    misses = [miss for miss in rest if miss]
    if not all(miss.may_be_zero for miss in misses):
        return None
    return found.widened(sum(miss.size for miss in misses) / bottom[column].size)
