"""The worlds as drawings on one layout, so that a variable has the same place in each.

Graphviz places numbered boxes, and never sees a user's text.
"""

import math
import threading
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import pygraphviz  # type: ignore[import-untyped]

from agentcf.engine.graph import Graph
from agentcf.language.expression import names_in
from agentcf.report.html.worlds import Panel, Worlds

HEIGHT = 62
MARGIN = 6
WIDEST = 620
"""Past this, causes go to the left of their effects if that is narrower."""
LONGEST_LABEL = 26
_LETTER = 7.9
_POINTS_AN_INCH = 72
_GRAPHVIZ = threading.Lock()  # It keeps global state.

Point = tuple[float, float]


class Link(NamedTuple):
    cause: str
    effect: str
    kind: str
    """`direct`, `indirect` (through variables that are left out), `hidden` (a shared cause) or `added`."""


class Box(NamedTuple):
    x: float
    y: float
    width: float


class Arrow(NamedTuple):
    link: Link
    path: str
    heads: list[str]
    middle: Point


class Drawing(NamedTuple):
    width: float
    height: float
    boxes: dict[str, Box]
    arrows: list[Arrow]


def draw(graph: Graph, worlds: Worlds) -> Drawing:
    widths = {
        each: max(104, 22 + _LETTER * max(map(_columns, [each, *(p.states[each].text for p in worlds.panels)])))
        for each in worlds.variables
    }
    links = _links(graph, worlds)
    downwards = _laid_out(widths, links, "TB")
    if downwards.width <= WIDEST:
        return downwards
    return min(downwards, _laid_out(widths, links, "LR"), key=lambda each: each.width)


def fate(link: Link, panel: Panel) -> str:
    """What a world does with a link: it is `kept`, `cut`, or `absent` as only another world adds it."""
    settings = {name: each for name, each in panel.world.settings.items() if each.op != "redraw"}
    if link.kind == "hidden":
        return "cut" if link.cause in settings or link.effect in settings else "kept"
    change = settings.get(link.effect)
    if change and change.op == "replace" and link.cause in names_in(change.args[0]):
        return "kept"
    return "absent" if link.kind == "added" else "cut" if change else "kept"


def label(text: str) -> str:
    return text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 9]}…{text[-8:]}"


def _columns(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in label(text))


def _links(graph: Graph, worlds: Worlds) -> list[Link]:
    shown = worlds.variables
    kinds = {(cause, effect): "direct" for effect in shown for cause in graph.parents[effect] if cause in shown}
    for panel in worlds.panels:
        for effect, change in panel.world.settings.items():
            for cause in names_in(change.args[0]) if change.op == "replace" and effect in shown else ():
                if cause in shown:
                    kinds.setdefault((cause, effect), "added")
    through = graph.project(graph.parents.keys() - set(shown))
    for effect, causes in through.parents.items():
        implied = through.ancestors(earlier for cause in causes for earlier in through.parents[cause])
        for cause in causes:
            if cause not in implied:
                kinds.setdefault((cause, effect), "indirect")
    shared = [graph.ordered(pair) for pair in graph.hidden if pair.issubset(shown)]
    return [Link(*ends, kind) for ends, kind in kinds.items()] + [Link(pair[0], pair[1], "hidden") for pair in shared]


def _laid_out(widths: dict[str, float], links: list[Link], direction: str) -> Drawing:
    number = {name: str(at) for at, name in enumerate(widths)}
    with _GRAPHVIZ:
        graph = pygraphviz.AGraph(directed=True, strict=False, rankdir=direction, nodesep=0.3, ranksep=0.55)
        graph.node_attr.update(shape="box", fixedsize="true", label="", height=HEIGHT / _POINTS_AN_INCH)
        for name, width in widths.items():
            graph.add_node(number[name], width=width / _POINTS_AN_INCH)
        for at, link in enumerate(links):
            both = {"dir": "both"} if link.kind == "hidden" else {}
            graph.add_edge(number[link.cause], number[link.effect], key=str(at), **both)
        graph.layout("dot")
        left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))
        centres = {name: graph.get_node(number[name]).attr["pos"] for name in widths}
        splines = [
            graph.get_edge(number[link.cause], number[link.effect], key=str(at)).attr["pos"]
            for at, link in enumerate(links)
        ]

    def point(written: str) -> Point:
        x, y = map(float, written.split(",")[-2:])
        return round(x - left + MARGIN, 1), round(top - y + MARGIN, 1)

    boxes = {}
    for name, centre in centres.items():
        x, y = point(centre)
        boxes[name] = Box(round(x - widths[name] / 2, 1), round(y - HEIGHT / 2, 1), round(widths[name], 1))
    arrows = [_arrow(link, spline.split(), point) for link, spline in zip(links, splines, strict=True)]
    return Drawing(round(right - left + 2 * MARGIN), round(top - bottom + 2 * MARGIN), boxes, arrows)


def _arrow(link: Link, spline: list[str], point: Callable[[str], Point]) -> Arrow:
    """A spline is the tips of its heads, marked `s` and `e`, and then the points of cubic Bézier curves."""
    tips = {each[0]: point(each) for each in spline if each[0] in "se"}
    curve = [point(each) for each in spline if each[0] not in "se"]
    path = "M{},{} C".format(*curve[0]) + " ".join(f"{x},{y}" for x, y in curve[1:])
    heads = [_head(curve[0 if end == "s" else -1], tip) for end, tip in tips.items()]
    last = curve[-4:]
    x, y = (round((a + 3 * b + 3 * c + d) / 8, 1) for a, b, c, d in zip(*last, strict=True))
    return Arrow(link, path, heads, (x, y))


def _head(base: Point, tip: Point) -> str:
    (x, y), length = base, math.dist(base, tip) or 1
    across, down = 4 * (y - tip[1]) / length, 4 * (tip[0] - x) / length
    return " ".join(f"{a:.1f},{b:.1f}" for a, b in (tip, (x + across, y + down), (x - across, y - down)))
