"""Charts and ranges, as places that the templates draw in the page's colours and type."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agentcf.report.figures import figure
from agentcf.stats import Ends

MOST_POINTS = 200
FEWEST_POINTS = 3
"""Fewer are better said in words, so they get no chart."""
MOST_SERIES = 5
UNIT = (0.0, 1.0)

Points = Sequence[tuple[float, float]]


class Axis(NamedTuple):
    title: str
    ends: Ends
    ticks: dict[float, str]

    def share(self, number: float) -> float:
        """How far along it a number lies, from 0 to 1."""
        return (number - self.ends[0]) / (self.ends[1] - self.ends[0])


class Chart(NamedTuple):
    across: Axis
    up: Axis
    description: str
    """For a reader who cannot see it."""
    series: Sequence[Points] = ()
    legend: Sequence[str] = ()
    bins: Sequence[tuple[float, float, Ends]] = ()


def lines(
    series: Mapping[str, Points],
    across: str,
    up: str,
    *,
    shares: str = "",
    top: float | None = None,
    named: bool = False,
) -> Chart | None:
    """`shares` names the axes, `x` or `y`, that run from 0% to 100%. `named` gives even one series a legend."""
    shown = {name: points for name, points in list(series.items())[:MOST_SERIES] if points}
    if max(map(len, shown.values()), default=0) < FEWEST_POINTS:
        return None
    thinned = [[*points[: -1 : -(-len(points) // MOST_POINTS)], points[-1]] for points in shown.values()]
    xs, ys = zip(*(point for points in thinned for point in points), strict=True)
    x = _quarters(across) if "x" in shares else _counts(across, min(xs), max(xs))
    y = _quarters(up) if "y" in shares else _quarters(up, top, "g") if top else _counts(up, 0, 1.05 * max(ys))
    form = ".0%" if "y" in shares else ",.6g"
    ends = "; ".join(f"{name} from {each[0][1]:{form}} to {each[-1][1]:{form}}" for name, each in shown.items())
    return Chart(x, y, f"{up} by {across}: {ends}", thinned, list(shown) if named or len(series) > 1 else ())


def reliability(bins: Sequence[tuple[float, float, Ends]]) -> Chart | None:
    """Each bin is a stated chance, the rate that was observed, and that rate's interval."""
    if len(bins) < FEWEST_POINTS:
        return None
    pairs = "; ".join(f"{said:.0%} stated, {seen:.0%} observed" for said, seen, _ in bins)
    return Chart(_quarters("stated chance"), _quarters("observed rate"), f"Calibration plot: {pairs}", bins=bins)


def _quarters(title: str, top: float = 1, form: str = ".0%") -> Axis:
    return Axis(title, (0, top), {top * at / 4: f"{top * at / 4:{form}}" for at in range(5)})


def _counts(title: str, low: float, high: float) -> Axis:
    """Its ticks are whole numbers, in at most five steps of 1, 2 or 5 times a power of ten."""
    high = max(high, low + 1)
    power = 10 ** max(math.floor(math.log10((high - low) / 5)), 0)
    step = next(each * power for each in (1, 2, 5, 10) if 5 * each * power >= high - low)
    return Axis(title, (low, high), {at: f"{at:,}" for at in range(math.ceil(low / step) * step, int(high) + 1, step)})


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
