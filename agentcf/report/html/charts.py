"""Charts, as SVG that takes its colours and type from the page.

Matplotlib draws only numbers and fixed words. The names of series, which may be users' text, go in an HTML legend.
"""

import io
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from agentcf.stats import Ends

MOST_POINTS = 200
FEWEST_POINTS = 3
"""Fewer are better said in words, so they get no chart."""
MOST_SERIES = 5
# Matplotlib takes no CSS variable for a colour, so it draws in stand-ins, which are then replaced.
_SERIES = [f"#00010{number}" for number in range(MOST_SERIES)]
_INK, _GRID = "#000201", "#000202"
_VARIABLES = {colour: f"series{number}" for number, colour in enumerate(_SERIES)} | {_INK: "muted", _GRID: "rule"}
_DASHES = ("-", "--", ":", "-.", "-")
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.edgecolor": _GRID,
    "axes.labelcolor": _INK,
    "grid.color": _GRID,
    "xtick.color": _INK,
    "ytick.color": _INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "ytick.major.pad": 6,
    "lines.linewidth": 1.8,
    "lines.markersize": 4,
}

Points = Sequence[tuple[float, float]]


class Chart(NamedTuple):
    svg: Markup
    description: str
    """For a reader who cannot see it."""
    legend: Sequence[str] = ()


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
    with matplotlib.style.context(["default", _STYLE]):
        axes = _axes(across, up, shares, height=2.3)
        for colour, dashes, points in zip(_SERIES, _DASHES, shown.values(), strict=False):
            thinned = [*points[: -1 : -(-len(points) // MOST_POINTS)], points[-1]]
            axes.plot(
                *zip(*thinned, strict=True),
                color=colour,
                linestyle=dashes,
                marker="o" if len(thinned) <= 20 else "",
                clip_on=False,
            )
        if "y" not in shares:
            axes.set_ylim(0, top or max(1.0, axes.get_ylim()[1]))
        if top:
            axes.yaxis.set(major_locator=MaxNLocator(4, steps=[2.5, 5]), major_formatter="{x:g}")
        form = ".0%" if "y" in shares else ",.6g"
        ends = "; ".join(f"{name} from {each[0][1]:{form}} to {each[-1][1]:{form}}" for name, each in shown.items())
        return Chart(_svg(axes), f"{up} by {across}: {ends}", list(shown) if named or len(series) > 1 else ())


def reliability(bins: Sequence[tuple[float, float, Ends]]) -> Chart | None:
    """Each bin is a stated chance, the rate that was observed, and that rate's interval."""
    if len(bins) < FEWEST_POINTS:
        return None
    with matplotlib.style.context(["default", _STYLE]):
        axes = _axes("stated chance", "observed rate", "xy", height=3.1)
        axes.plot([0, 1], [0, 1], color=_INK, linestyle="--", linewidth=1)
        stated, observed, intervals = zip(*bins, strict=True)
        axes.vlines(stated, *zip(*intervals, strict=True), color=_SERIES[0], alpha=0.4, linewidth=3)
        axes.plot(stated, observed, "o", color=_SERIES[0], markersize=6, clip_on=False)
        pairs = "; ".join(f"{said:.0%} stated, {seen:.0%} observed" for said, seen, _ in bins)
        return Chart(_svg(axes), f"Calibration plot: {pairs}")


def _axes(across: str, up: str, shares: str, height: float) -> Axes:
    axes = Figure(figsize=(4.2, height)).add_axes((0.17, 0.5 / height, 0.78, 1 - 0.62 / height))
    axes.set(xlabel=across, ylabel=up)
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        if name in shares:
            axes.set(**{f"{name}lim": (0, 1), f"{name}ticks": [0, 0.25, 0.5, 0.75, 1]})
            axis.set_major_formatter(PercentFormatter(1))
        else:
            axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return axes


def _svg(axes: Axes) -> Markup:
    written = io.StringIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(written, format="svg", transparent=True)
    svg = written.getvalue()
    svg = svg[svg.index("<svg") :]
    # Its style sheet would reach the whole page, and its groups' ids would repeat in the next chart.
    svg = re.sub(r'<metadata>.*?</metadata>|<style.*?</style>|(?<=<g) id="[^"]*"| xmlns\S*', "", svg, flags=re.DOTALL)
    svg = re.sub(r"#000[12]0\d", lambda found: f"var(--{_VARIABLES[found[0]]})", svg)
    return Markup(re.sub(r"\s+", " ", svg))
