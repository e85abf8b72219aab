"""A number or a range as a place on a line, which a template draws at any width."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from agentcf.report.figures import figure
from agentcf.stats import Ends

UNIT = (0.0, 1.0)


class Bar(NamedTuple):
    """Places are percentages of the line's length."""

    ends: tuple[str, str]
    """What the line's ends stand for."""
    point: float | None
    bounds: Ends | None
    interval: Ends | None
    marks: dict[str, float]


def bar(
    point: float | None = None,
    *,
    bounds: Ends | None = None,
    interval: Ends | None = None,
    marks: Mapping[str, float] | None = None,
    axis: Ends | None = None,
    percent: bool = False,
) -> Bar:
    """Without an `axis`, the line holds 0 and all that is shown. An infinite bound runs to the line's end."""
    marks = marks or {}
    if axis is None:
        shown = [0.0, point or 0.0, *(bounds or ()), *(interval or ()), *marks.values()]
        finite = [each for each in shown if math.isfinite(each)]
        margin = (max(finite) - min(finite)) / 5 or 1.0
        axis = (min(finite) - margin * (min(shown) < 0), max(finite) + margin)
    low, high = axis

    def place(number: float) -> float:
        return round(100 * (min(max(number, low), high) - low) / (high - low), 2)

    def places(ends: Ends | None) -> Ends | None:
        return ends and (place(ends[0]), place(ends[1]))

    left, right = (f"{end:.0%}" if percent else figure(end) for end in axis)
    return Bar(
        ("-∞" if bounds and math.isinf(bounds[0]) else left, "∞" if bounds and math.isinf(bounds[1]) else right),
        None if point is None else place(point),
        places(bounds),
        places(interval),
        {name: place(number) for name, number in marks.items()},
    )
