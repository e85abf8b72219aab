"""Vertex enumeration: a multilinear ratio has its extremes at the vertices of each group of unknowns' polytope."""

import itertools
import math

from agentcf.engine.clock import Deadline
from agentcf.engine.errors import Impossible
from agentcf.engine.graph import connected_components
from agentcf.engine.identification.ball_arithmetic import UNIT, ZERO, Ball, total
from agentcf.engine.identification.linear_program import End, Ends, ends_of, largest, linear_range
from agentcf.engine.identification.program import Program
from agentcf.engine.identification.response_types import Polynomial, atoms_in, degree, substituted
from agentcf.engine.identification.type_space import Space, blocks_of

MAX_VERTICES = 64
MAX_COMBINATIONS = 4096
MAX_PROGRAMS = 256
Vertex = dict[int, Ball]


def range_over_vertices(program: Program, top: Polynomial, bottom: Polynomial, deadline: Deadline) -> Ends | None:
    """None if the ratio is not of that form, or has too many vertices. Constraints that are not linear are left out."""
    zero, at_most = ([p for p in kind if degree(p) <= 1] for kind in (program.zero, program.at_most_zero))
    wanted, atoms = atoms_in([top, bottom]), atoms_in([top, bottom, *zero, *at_most])
    links = [*blocks_of(program.expansion, atoms), *(sorted(atoms_in([each])) for each in zero + at_most)]
    groups = [set(group) for group in connected_components(sorted(atoms), links) if not wanted.isdisjoint(group)]
    if any(sum(atom in group for atom in monomial) > 1 for monomial in (*top, *bottom) for group in groups):
        return None
    listed = []
    for group in groups:
        own = ([each for each in kind if not group.isdisjoint(atoms_in([each]))] for kind in (zero, at_most))
        if vertices := _vertices(Space(program.expansion, group), *own):
            distinct = {tuple((atom, vertex[atom]) for atom in sorted(group & wanted)): None for vertex in vertices}
            listed.append([dict(each) for each in distinct])
    ratios = [(top, bottom)]
    for options in sorted(listed, key=len):
        if len(ratios) * len(options) > MAX_COMBINATIONS:
            break
        found: dict[object, tuple[Polynomial, Polynomial]] = {}
        for (above, below), vertex in itertools.product(ratios, options):
            if not deadline.left:
                return None
            pair = substituted(above, vertex), substituted(below, vertex)
            found[frozenset(pair[0].items()), frozenset(pair[1].items())] = pair
        ratios = [pair for pair in found.values() if any(pair)]
    degrees = [max(map(degree, pair)) for pair in ratios]
    if max(degrees, default=0) > 1 or sum(degrees) > MAX_PROGRAMS:
        return None
    ends = [_at_vertex(program, above, below, deadline) for above, below in ratios]
    if None in ends:
        return None
    if not (spans := [each for each in ends if each]):
        raise Impossible
    return min(span[0] for span in spans), max(span[1] for span in spans)


def _at_vertex(program: Program, top: Polynomial, bottom: Polynomial, deadline: Deadline) -> Ends | tuple[()] | None:
    """Empty if both are 0 there, so that the vertex has no weight. None if the ratio near it cannot be told."""
    if not (degree(top) or degree(bottom)):
        above, below = top.get((), ZERO), bottom.get((), ZERO)
        if not below.may_be_zero:
            return ends_of(above / below)
        return None if below or above.may_be_zero else (End(math.inf if above.mid > 0 else -math.inf),) * 2
    near = program.near([top, bottom])
    try:
        return linear_range(near, top, bottom, deadline)
    except Impossible:
        low, high = linear_range(near, top, {(): UNIT}, deadline)
        return None if low.value or high.value else ()


def _vertices(space: Space, zero: list[Polynomial], at_most: list[Polynomial]) -> list[Vertex] | None:
    """Double description: cut the pure types by one constraint after another. None if there are too many."""
    if math.prod(span.stop - span.start for span in space.spans) > MAX_VERTICES:
        return None
    holds = space.holds.toarray().T.astype(bool).tolist()
    # Each vertex comes with the inequalities that are tight there.
    vertices: list[tuple[Vertex, frozenset[int]]] = [
        (
            {atom: UNIT if any(holds[at][row] for at in types) else ZERO for atom, row in space.row.items()},
            frozenset(range(space.size)).difference(types),
        )
        for types in itertools.product(*(range(span.start, span.stop) for span in space.spans))
    ]
    for place, constraint in enumerate(zero + at_most, space.size):
        on: list[tuple[Vertex, frozenset[int]]] = []
        inside: list[tuple[Vertex, frozenset[int], Ball]] = []
        outside: list[tuple[Vertex, frozenset[int], Ball]] = []
        for vertex, tight in vertices:
            gap = total([c * vertex[monomial[0]] if monomial else c for monomial, c in constraint.items()])
            if gap.may_be_zero:
                blur = 4 * gap.size / largest(constraint)
                on.append(({atom: each.widened(blur) for atom, each in vertex.items()}, tight | {place}))
            else:
                (inside if gap.mid < 0 else outside).append((vertex, tight, gap))
        for (a, a_tight, a_gap), (b, b_tight, b_gap) in itertools.product(inside, outside):
            edge = a_tight & b_tight
            if sum(edge <= tight for _, tight in vertices) == 2:
                of_a, of_b = b_gap / (b_gap - a_gap), a_gap / (a_gap - b_gap)
                between = {atom: a[atom] if a[atom] == b[atom] else of_a * a[atom] + of_b * b[atom] for atom in a}
                on.append((between, edge | {place}))
        vertices = on + [(vertex, tight) for vertex, tight, _ in inside if place - space.size >= len(zero)]
        if len(vertices) > MAX_VERTICES:
            return None
    return [vertex for vertex, _ in vertices]
