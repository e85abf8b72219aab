"""A solver's share of the time that a query has left."""

import math
from collections.abc import Iterable, Iterator
from typing import TypeVar

from agentcf.engine.clock import remaining
from agentcf.engine.inference.outcome import Unsuited

T = TypeVar("T")


def while_in_time(terms: Iterable[T]) -> Iterator[T]:
    """Gives up a long expansion when the query's time ends, which leaves the bounds that need no program."""
    for count, term in enumerate(terms, 1):
        if not count % 256:
            Deadline(math.inf).check("the program")
        yield term


class Deadline:
    """It follows the query's clock, and so stands still while a library loads."""

    def __init__(self, seconds: float) -> None:
        self._reserve = max(remaining() - seconds, 1e-9) if math.isfinite(remaining()) else 0.0

    @property
    def left(self) -> float:
        return max(remaining() - self._reserve, 0.0)

    def check(self, work: str) -> None:
        if not self.left:
            raise Unsuited(f"{work} ran out of time")
