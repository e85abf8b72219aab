"""Layered drawing of an acyclic graph, after Sugiyama: put nodes in layers, order each layer, and then place them."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

GAP = 22
BEND_GAP = 16
SWEEPS = 8

Edge = tuple[str, str]
Layers = list[list[Hashable]]
Neighbours = Mapping[Hashable, Sequence[Hashable]]


class Place(NamedTuple):
    layer: int
    across: float
    """Of its middle, from the drawing's side."""


def arrange(breadths: Mapping[str, float], edges: Sequence[Edge]) -> tuple[dict[str, Place], list[list[Place]]]:
    """Each node's place, and each edge's in every layer from its start to its end. Edges follow the nodes' order."""
    ranks = _ranks(list(breadths), edges)
    # An edge gets a bend, which is a node with no breadth, in each layer that it passes.
    paths: list[list[Hashable]] = [
        [start, *((number, rank) for rank in range(ranks[start] + 1, ranks[end])), end]
        for number, (start, end) in enumerate(edges)
    ]
    layer_of: dict[Hashable, int] = dict(ranks.items())
    layer_of |= {node: layer_of[path[0]] + at for path in paths for at, node in enumerate(path)}
    above: dict[Hashable, list[Hashable]] = {node: [] for node in layer_of}
    below: dict[Hashable, list[Hashable]] = {node: [] for node in layer_of}
    for upper, lower in (pair for path in paths for pair in pairwise(path)):
        above[lower].append(upper)
        below[upper].append(lower)
    layers = [[node for node in layer_of if layer_of[node] == rank] for rank in range(max(ranks.values()) + 1)]
    sizes = {node: breadths[node] if isinstance(node, str) else 0 for node in layer_of}
    across = _coordinates(_ordered(layers, above, below), sizes, {node: above[node] + below[node] for node in sizes})
    places = {node: Place(layer_of[node], across[node]) for node in layer_of}
    return {node: places[node] for node in breadths}, [[places[node] for node in path] for path in paths]


def _ranks(nodes: list[str], edges: Sequence[Edge]) -> dict[str, int]:
    """By the longest path to each node. One then sinks towards its effects if that shortens the edges."""
    ranks: dict[str, int] = {}
    for node in nodes:
        ranks[node] = max((ranks[start] + 1 for start, end in edges if end == node), default=0)
    for node in reversed(nodes):
        effects = [ranks[end] for start, end in edges if start == node]
        if len(effects) > sum(end == node for _, end in edges):
            ranks[node] = min(effects) - 1
    return ranks


def _ordered(layers: Layers, above: Neighbours, below: Neighbours) -> Layers:
    """Sweep down and up, sorting each layer by its neighbours' barycentres. The fewest crossings win."""
    at = {node: place for layer in layers for place, node in enumerate(layer)}

    def barycentre(node: Hashable, neighbours: Neighbours) -> float:
        return sum(at[each] for each in neighbours[node]) / len(neighbours[node]) if neighbours[node] else at[node]

    tried = []
    for sweep in range(SWEEPS):
        neighbours = below if sweep % 2 else above
        for layer in reversed(layers) if sweep % 2 else layers:
            if sweep % 4 > 1:  # Ties go the other way.
                layer.reverse()
            layer.sort(key=lambda node: barycentre(node, neighbours))
            at |= {node: place for place, node in enumerate(layer)}
        segments = [[(at[node], at[end]) for node in layer for end in below[node]] for layer in layers]
        crossings = sum((a - c) * (b - d) < 0 for each in segments for (a, b), (c, d) in combinations(each, 2))
        tried.append((crossings, sweep, [list(layer) for layer in layers]))
    return min(tried)[2]


def _coordinates(layers: Layers, sizes: Mapping[Hashable, float], neighbours: Neighbours) -> dict[Hashable, float]:
    """Move each node towards its neighbours' mean. Keeping a layer's order and gaps is an isotonic regression."""
    across = dict.fromkeys(sizes, 0.0)
    for layer in [*layers, *reversed(layers)] * SWEEPS:
        gaps = [(sizes[a] + sizes[b]) / 2 + (GAP if sizes[a] or sizes[b] else BEND_GAP) for a, b in pairwise(layer)]
        packed = np.cumsum([0, *gaps])
        pulls = np.array([max(len(neighbours[node]), 0.001) for node in layer])
        wanted = np.array([sum(across[each] for each in neighbours[node]) for node in layer]) / pulls
        placed = packed + isotonic_regression(wanted - packed, weights=pulls).x
        across.update(zip(layer, placed.tolist(), strict=True))
    side = min(across[node] - sizes[node] / 2 for node in across)
    return {node: place - side for node, place in across.items()}
