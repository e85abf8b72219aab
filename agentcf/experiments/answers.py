"""Estimates and ranges as the one `Answer` type."""

import math
from typing import Any

from agentcf.errors import QueryError
from agentcf.language.answer import Answer, Interval
from agentcf.stats import Ends


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise QueryError(f"The level is {level}, but must lie between 0 and 1. For a 95% interval, give 0.95.")


def ranged(low: float, high: float, trivial: Ends = (-math.inf, math.inf), **fields: Any) -> Answer:
    """A point if the ends meet, and bounds otherwise."""
    if low == high:
        fields.update(sharp=None, reason=None)
        return Answer(status="identified", value=low, **fields)
    useless = low <= trivial[0] and high >= trivial[1]
    return Answer(status="not_identified" if useless else "bounded", bounds=(low, high), **fields)


def sampled(ends: Ends | None, level: float) -> dict[str, Any]:
    """The fields that mark an answer as an estimate."""
    if ends is None:
        return {"exact": False}
    return {"exact": False, "interval": Interval(low=ends[0], high=ends[1], level=level)}
