"""The worlds as drawings on one layout, so that a variable has the same place in each."""

from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import NamedTuple

from rich.cells import cell_len

from agentcf.engine.graph import Graph
from agentcf.language.expression import names_in
from agentcf.report.html.layering import Place, arrange
from agentcf.report.html.worlds import Panel, Worlds

HEIGHT = 62
MARGIN = 6
WIDEST = 620
"""Past this, causes go to the left of their effects if that is narrower."""
LONGEST_LABEL = 26
_LETTER = 7.9
_LAYER_GAP = 46
_HEAD = 9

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
    downwards = _laid_out(widths, links, sideways=False)
    if downwards.width <= WIDEST:
        return downwards
    return min(downwards, _laid_out(widths, links, sideways=True), key=lambda each: each.width)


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
    return cell_len(label(text))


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


def _laid_out(widths: dict[str, float], links: list[Link], sideways: bool) -> Drawing:
    """It works in places across and along the layers, which are x and y unless the drawing is `sideways`."""
    breadths = dict.fromkeys(widths, float(HEIGHT)) if sideways else widths
    depths = widths if sideways else dict.fromkeys(widths, float(HEIGHT))
    # A link that a world adds may run against the causal order.
    edges = [tuple(sorted(link[:2], key=list(widths).index)) for link in links]
    places, routes = arrange(breadths, [(first, last) for first, last in edges])
    thickness: dict[int, float] = defaultdict(float)
    for name, place in places.items():
        thickness[place.layer] = max(thickness[place.layer], depths[name])
    gaps = dict.fromkeys(range(max(thickness) + 1), float(_LAYER_GAP))
    for upper, lower in (pair for route in routes for pair in pairwise(route)):  # Far links need room to turn.
        gaps[upper.layer] = max(gaps[upper.layer], min(abs(upper.across - lower.across) / 2.5, 2 * _LAYER_GAP))
    tops = list(accumulate((thickness[layer] + gap for layer, gap in gaps.items()), initial=0.0))

    def point(across: float, along: float) -> Point:
        x, y = (along, across) if sideways else (across, along)
        return round(x + MARGIN, 1), round(y + MARGIN, 1)

    def side(name: str, sign: int) -> float:
        layer = places[name].layer
        return tops[layer] + (thickness[layer] + sign * depths[name]) / 2

    boxes = {
        name: Box(*point(place.across - breadths[name] / 2, side(name, -1)), round(widths[name], 1))
        for name, place in places.items()
    }
    sizes = {place: breadths[name] for name, place in places.items()}
    arrows = []
    for link, (first, last), route in zip(links, edges, _fanned(routes, sizes), strict=True):
        # Straight through each layer, and curved only in the gaps between them, so that it meets no box.
        stops = [(each.across, tops[each.layer] + end) for each in route for end in (0, thickness[each.layer])]
        stops[0], stops[-1] = (route[0].across, side(first, 1)), (route[-1].across, side(last, -1))
        arrows.append(_arrow(link, stops if link.cause == first else stops[::-1], point))
    far = max(place.across + sizes.get(place, 0) / 2 for route in [*routes, list(sizes)] for place in route)
    width, height = point(far + MARGIN, tops[-1] - _LAYER_GAP + MARGIN)
    return Drawing(round(width), round(height), boxes, arrows)


def _fanned(routes: list[list[Place]], breadths: dict[Place, float]) -> list[list[Place]]:
    """The routes, with the ends that share a box's side spread along it in the order of where they lead."""
    fanned = [list(route) for route in routes]
    for end, inner in ((0, 1), (-1, -2)):
        for box, breadth in breadths.items():
            meeting = sorted((route[inner].across, at) for at, route in enumerate(routes) if route[end] == box)
            for rank, (_, at) in enumerate(meeting, 1):
                fanned[at][end] = box._replace(across=box.across + breadth * (rank / (len(meeting) + 1) - 0.5))
    return fanned


def _arrow(link: Link, stops: list[Point], point: Callable[[float, float], Point]) -> Arrow:
    """`stops` are where it enters and leaves each layer, from cause to effect."""

    def written(*places: Point) -> str:
        return " ".join("{},{}".format(*point(*each)) for each in places)

    heads, step = [], _HEAD if stops[-1][1] > stops[0][1] else -_HEAD
    for end, inner, back in [(-1, -2, -step), *[(0, 1, step)] * (link.kind == "hidden")]:
        across, along = stops[end]
        heads.append(written((across, along), (across - 4, along + back), (across + 4, along + back)))
        stops[end] = (across, along + back)
        stops[inner] = (across, stops[inner][1] + back)
    path = f"M{written(stops[0])}"
    for (a, near), (b, far) in zip(stops[1:-1:2], stops[2::2], strict=True):
        halfway = (near + far) / 2
        path += f" L{written((a, near))} C{written((a, halfway), (b, halfway), (b, far))}"
    return Arrow(link, f"{path} L{written(stops[-1])}", heads, point((a + b) / 2, halfway))
