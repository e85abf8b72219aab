import random
import re
from itertools import combinations, pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

from agentcf.report.html import charts, graphs, rendering
from agentcf.report.html.layering import arrange


def points_of(text):
    return np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", text), float)


def along(path):
    """Points on a path of lines and cubic curves."""
    t, points = np.linspace(0, 1, 15)[:, None], [points_of(path)[:1]]
    for piece in re.findall("[LC][^LC]*", path):
        controls = [points[-1][-1], *points_of(piece)]
        while len(controls) > 1:
            controls = [a * (1 - t) + b * t for a, b in pairwise(controls)]
        points.append(controls[0])
    return np.concatenate(points)


def inside(points, box, margin):
    x, y = (points - box[:2]).T
    return (x > -margin) & (x < box.width + margin) & (y > -margin) & (y < graphs.HEIGHT + margin)


@pytest.mark.parametrize("seed", range(16))
def test_arrows_join_their_boxes_and_nothing_overlaps_or_leaves_the_picture(seed):
    draws = random.Random(seed)
    widths = {f"v{at}": draws.uniform(104, 220) for at in range(draws.randint(1, 12))}
    links = [
        graphs.Link(*(pair[::-1] if kind == "added" else pair), kind)
        for pair in combinations(widths, 2)
        for kind, chance in (("direct", 0.25), ("hidden", 0.08), ("added", 0.03))
        if draws.random() < chance
    ]
    drawing = graphs._laid_out(widths, links, sideways=bool(seed % 2))
    boxes = drawing.boxes
    for one, other in combinations(boxes.values(), 2):
        assert abs(one.y - other.y) > graphs.HEIGHT or one.x + one.width < other.x or other.x + other.width < one.x
    assert all(0 < x < drawing.width - w and 0 < y < drawing.height - graphs.HEIGHT for x, y, w in boxes.values())
    assert [arrow.link for arrow in drawing.arrows] == links
    assert len({arrow.path for arrow in drawing.arrows}) == len(links)
    for link, path, heads, _ in drawing.arrows:
        line, tips = along(path), [points_of(head)[:1] for head in heads]
        assert ((line > 0) & (line < (drawing.width, drawing.height))).all()
        assert not any(inside(line, box, -0.2).any() for box in boxes.values())
        assert len(tips) == 1 + (link.kind == "hidden") and inside(tips[0], boxes[link.effect], 0.2)
        assert inside(tips[1] if link.kind == "hidden" else line[:1], boxes[link.cause], 0.2)


def test_edges_that_need_not_cross_do_not_and_a_lone_cause_sits_by_its_effect():
    places, _ = arrange(dict.fromkeys("abcxyzuw", 100), [*map(tuple, ["az", "by", "cx", "xw", "uw"])])
    assert sorted("abc", key=lambda node: places[node].across) == [
        {"z": "a", "y": "b", "x": "c"}[node] for node in sorted("xyz", key=lambda node: places[node].across)
    ]
    assert (places["u"].layer, places["w"].layer) == (1, 2)


def drawn(chart):
    return ElementTree.fromstring(str(rendering._templates().get_template("chart.html").module.plot(chart)))


def test_a_point_of_a_chart_lies_where_its_axes_say():
    svg = drawn(charts.lines({"claims": [(1, 0), (10, 2000), (14, 7300)]}, "day", "claims"))
    labels = {text.text: text.attrib for text in svg.iter("text")}
    assert list(labels) == ["0", "2,000", "4,000", "6,000", "5", "10", "day", "claims"]
    assert svg.find("g/polyline").get("points").split()[1] == f"{labels['10']['x']},{labels['2,000']['y']}"


def test_a_calibrated_bin_lies_on_the_diagonal():
    svg = drawn(charts.reliability([(0, 0, (0, 0.2)), (0.5, 0.25, (0.1, 0.4)), (1, 1, (0.8, 1))]))
    first, _, last = (f"{each.get('cx')},{each.get('cy')}" for each in svg.iter("circle"))
    diagonal = next(each for each in svg.iter("path") if each.get("stroke-dasharray"))
    assert points_of(diagonal.get("d")).tolist() == points_of(f"{first} {last}").tolist()


def test_a_long_flat_series_is_thinned_and_keeps_its_end():
    chart = charts.lines({"size": [(at, 0) for at in range(5000)]}, "snapshot", "memories")
    assert len(points_of(drawn(chart).find("g/polyline").get("points"))) <= charts.MOST_POINTS + 1
    assert chart.series[0][-1] == (4999, 0)
