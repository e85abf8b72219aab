"""Turns a network of finite mechanisms into the tables that elimination multiplies."""

import math
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from agentcf.engine.errors import Inapplicable
from agentcf.engine.inference import noise
from agentcf.engine.inference.factor import Factor, product
from agentcf.engine.twin_network import Network, Node
from agentcf.engine.values import encode, encoded
from agentcf.language.arithmetic import Array, LostDigits, evaluate, is_large
from agentcf.language.distributions import parameters, valid
from agentcf.language.expression import CHOICES, DISTRIBUTIONS, Expr, name, names_in, walk
from agentcf.language.structure import reach

MAX_TABLE_CELLS = 2**24
SPLIT_GATES_ABOVE = 64
SPLIT_ABOVE = 4096
MERGE_UP_TO = 1024
BINARY: tuple[float, ...] = (0.0, 1.0)
_ASSOCIATIVE = ("and", "or", "+", "min", "max")
_TWO = np.eye(2)


class NotFinite(Inapplicable):
    """Some noise is continuous, so no method for finite models applies."""


class Function(NamedTuple):
    """An axis whose value follows from others. `indicator` is 1 where it does; its last dimension is the axis."""

    axis: int
    inputs: tuple[int, ...]
    indicator: Array


class Tables:
    """Each node, draw and piece of a wide mechanism is an axis with a finite domain.

    A node that only copies another, or a draw, shares its axis, unless nodes must be `distinct`.
    """

    def __init__(self, network: Network, distinct: bool = False) -> None:
        self.network = network
        self.domains: list[tuple[float, ...]] = []
        self.axis_of: list[int] = []
        self.constants: dict[int, int] = {}
        self.priors: dict[int, Factor] = {}
        self.draws: dict[tuple[str, float], int] = {}
        self.functions: list[Function] = []
        self.conditionals: list[Factor] = []
        self._pieces: dict[Any, int] = {}
        self._varying: dict[tuple[str, float], tuple[dict[str, int], int | None]] = {}
        self._tabulated: dict[Any, tuple[tuple[float, ...], Array]] = {}
        self._summed: dict[tuple[int, int], Factor] = {}
        self._cells = 0
        self.only_choices = True
        """Whether all noise is `bernoulli` or `categorical`."""
        self.large = False
        """Whether a mechanism gives a number so large that the tables hold it rounded."""
        left_open = set(network.open)
        for index, node in enumerate(network.nodes):
            if index in left_open:
                values = network.domain(index)
                if not values:
                    raise NotFinite(f"`{node.variable}` takes any number")
                self.axis_of.append(self._axis(values))
            else:
                reads = {each: self.axis_of[at] for each, at in zip(node.names, node.inputs, strict=True)}
                self.axis_of.append(self._lower(node.expr, reads, node))
            if distinct and node.variable:
                copied = self.axis_of[index]
                self.axis_of[index] = self._function(name("copy"), {"copy": copied}, (copied,))
        self.sizes = [len(values) for values in self.domains]

    def _axis(self, values: tuple[float, ...]) -> int:
        self.domains.append(values)
        return len(self.domains) - 1

    def _lower(self, expr: Expr, reads: dict[str, int], node: Node) -> int:
        """The axis that holds an expression's value. `reads` gives each name's axis."""
        if expr.op == "name":
            return reads[expr.text]
        if expr.op in ("number", "text"):
            value = encoded(expr)
            axis = self._axis(BINARY if value in BINARY else (value,))
            self.constants[axis] = int(value == 1)
            return axis
        if expr.op in DISTRIBUTIONS:
            return self._draw(expr, reads, node)
        leaves: dict[Any, int] = {}
        stack = [expr]
        while stack:
            part = stack.pop()
            if part.op == "name":
                leaves[part.text] = reads[part.text]
            elif part.op in DISTRIBUTIONS:
                leaves[part.number] = self._draw(part, reads, node)
            else:
                stack += part.args
        inputs = tuple(dict.fromkeys(leaves.values()))
        cells = math.prod([len(self.domains[axis]) for axis in inputs[:64]])
        if len(inputs) > 2 and (
            cells > (SPLIT_GATES_ABOVE if expr.op in _ASSOCIATIVE else SPLIT_ABOVE) or len(inputs) > 24
        ):
            return self._split(expr, reads, node)
        return self._function(expr, leaves, inputs)

    def _split(self, expr: Expr, reads: dict[str, int], node: Node) -> int:
        """Give each operand an axis, and fold a wide gate two operands at a time."""

        def piece(axes: list[int]) -> int:
            key = (expr.op, expr.text, *axes)
            if key not in self._pieces:
                small = expr._replace(args=tuple(name(str(at)) for at in range(len(axes))))
                leaves = {str(at): axis for at, axis in enumerate(axes)}
                self._pieces[key] = self._function(small, leaves, tuple(dict.fromkeys(axes)))
            return self._pieces[key]

        axes = [self._shared(arg, reads, node) for arg in expr.args]
        if expr.op not in _ASSOCIATIVE:
            return piece(axes)
        if not any(value != value for axis in axes for value in self.domains[axis]):
            # Fold what all worlds share first, so that they share the partial results too.
            copies = [self.network.nodes[at].inputs for at in self.network.copies.get(node.source, ())]
            differing = {each for each, *inputs in zip(node.names, *copies, strict=True) if len(set(inputs)) > 1}
            last = [not differing.isdisjoint(names_in(arg)) for arg in expr.args]
            axes = [axes[at] for at in sorted(range(len(axes)), key=last.__getitem__)]
        folded = axes[0]
        for axis in axes[1:]:
            folded = piece([folded, axis])
        return folded

    def _shared(self, expr: Expr, reads: dict[str, int], node: Node) -> int:
        """As `_lower`, with one axis for a piece that reads the same axes in two worlds."""
        key = (node.source, expr, *[reads[part.text] for part in walk(expr) if part.op == "name"])
        if key not in self._pieces:
            self._pieces[key] = self._lower(expr, reads, node)
        return self._pieces[key]

    def _function(self, expr: Expr, leaves: dict[Any, int], inputs: tuple[int, ...]) -> int:
        places = {leaf: inputs.index(axis) for leaf, axis in leaves.items()}
        domains = [self.domains[axis] for axis in inputs]
        bits = _truth_table(expr, places, _columns(len(inputs))) if all(d == BINARY for d in domains) else None
        if bits is not None:
            values, indicator = BINARY, _indicator(bits, len(inputs))
        else:
            key = (expr, *places.items(), *domains)
            if key not in self._tabulated:
                self._tabulated[key] = self._tabulate(expr, places, domains)
            values, indicator = self._tabulated[key]
        axis = self._axis(values)
        self.functions.append(Function(axis, inputs, indicator))
        return axis

    def _tabulate(
        self, expr: Expr, places: dict[Any, int], domains: list[tuple[float, ...]]
    ) -> tuple[tuple[float, ...], Array]:
        shape = [len(values) for values in domains]
        self._reserve(math.prod(shape))
        grid = np.broadcast_to(_on_grid(expr, places, domains), shape)
        self.large |= bool(is_large(grid).any())
        values, index = np.unique(grid, return_inverse=True)
        if set(values.tolist()) <= set(BINARY):
            values, index = np.array(BINARY), grid.astype(int)
        self._reserve(grid.size * len(values))
        return tuple(values.tolist()), (index.reshape(shape)[..., None] == np.arange(len(values))).astype(float)

    def _reserve(self, cells: int) -> None:
        self._cells += cells
        if self._cells > MAX_TABLE_CELLS:
            raise Inapplicable(f"its mechanisms' tables would pass {MAX_TABLE_CELLS:,} cells")

    def _draw(self, draw: Expr, reads: dict[str, int], node: Node) -> int:
        key = (node.source, draw.number)
        if key in self.draws:
            return self.draws[key]
        fixed = noise.fixed_parameters(draw)
        self.only_choices &= node.kind == "conditional" or (fixed is not None and draw.op in ("bernoulli", *CHOICES))
        if fixed is None:
            return self._conditional(draw, reads, node)
        if draw.op == "bernoulli":
            values, prior = BINARY, np.array([noise.complement(fixed[0]), fixed[0]])
        elif (support := noise.support(draw, fixed)) is None:
            raise NotFinite(f"`{node.variable}` has noise with no short list of values")
        else:
            prior = noise.probability(draw, fixed, support)
            values, prior = tuple(support[prior > 0].tolist()), prior[prior > 0]
        axis = self.draws[key] = self._axis(values)
        self.priors[axis] = Factor((axis,), prior)
        return axis

    def _conditional(self, draw: Expr, reads: dict[str, int], node: Node) -> int:
        """A draw whose parameters depend on parents. Only one world may hold it."""
        leaves = {part.text: reads[part.text] for part in walk(draw) if part.op == "name"}
        inputs = tuple(dict.fromkeys(leaves.values()))
        known, axis = self._varying.get(key := (node.source, draw.number), (leaves, None))
        if axis is not None:
            if known != leaves:
                raise NotFinite(f"the worlds share the Gumbel noise of `{node.variable}`")
            return axis
        given = parameters(draw)
        if len(inputs) > 16:
            axes = [self._shared(parameter, reads, node) for parameter in given]
            given = tuple(name(f"#{axis}") for axis in axes)
            inputs = tuple(dict.fromkeys(axes))
            places = {f"#{axis}": at for at, axis in enumerate(inputs)}
        else:
            places = {leaf: inputs.index(at) for leaf, at in leaves.items()}
        domains = [self.domains[at] for at in inputs]
        shape = [len(values) for values in domains]
        self._reserve(math.prod(shape))
        values = [np.broadcast_to(_on_grid(parameter, places, domains), shape)[..., None] for parameter in given]
        if (support := noise.support(draw, values)) is None:
            raise NotFinite(f"`{node.variable}` has noise with no short list of values")
        self._reserve(math.prod(shape) * len(support))
        fine = valid(draw.op, values)
        with np.errstate(all="ignore"):
            table = np.where(fine, noise.probability(draw, values, support), 0.0)
        if not fine.all():  # Such parents may never occur, so the fault is a value, not yet an error.
            support, table = np.append(support, np.nan), np.concatenate([table, ~fine], axis=-1)
        axis = self._axis(tuple(support.tolist()))
        self._varying[key] = (leaves, axis)
        self.conditionals.append(Factor((*inputs, axis), table))
        return axis

    @cached_property
    def _tables(self) -> list[Factor]:
        return [Factor((*inputs, axis), table) for axis, inputs, table in self.functions] + self.conditionals

    def behind(self, axes: Iterable[int]) -> set[int]:
        """The axes and all that they rest on."""
        return reach(axes, {held[-1]: held for held, _ in self._tables})

    def factors(self, needed: set[int], within: set[int] | None = None) -> list[Factor]:
        """The tables, with each mechanism's noise summed out where that is cheap and it is not `needed`.

        `within` keeps only those of some axes, and must hold all that is `behind` them.
        """
        found: list[Factor | None] = [each for each in self._tables if within is None or each.axes[-1] in within]
        readers: dict[int, list[int]] = {axis: [] for axis in self.priors if within is None or axis in within}
        for place, factor in enumerate(found):
            for axis in factor.axes if factor else ():
                if axis in readers:
                    readers[axis].append(place)
        moved: dict[int, int] = {}
        for axis, read in readers.items():
            prior, only = self.priors[axis], found[read[0]] if len(read) == 1 and axis not in needed else None
            if only and len(only.axes) <= 20:
                if (key := (id(only), axis)) not in self._summed:
                    self._summed[key] = product([only, prior], only.axes, axis)
                found[read[0]] = self._summed[key]
                continue
            places = list({_follow(moved, place): None for place in read})
            group = [factor for place in places if (factor := found[place])]
            scope = list({other: None for factor in group for other in factor.axes})
            if (
                axis in needed
                or not group
                or len(scope) > 20
                or len(group) > 8
                or (len(group) > 1 and math.prod([self.sizes[other] for other in scope]) > MERGE_UP_TO)
            ):
                found.append(prior)
                continue
            for place in places[1:]:
                found[place], moved[place] = None, places[0]
            found[places[0]] = product([*group, prior], scope, axis)
        return [factor for factor in found if factor]


def _follow(moved: dict[int, int], place: int) -> int:
    while place in moved:
        place = moved[place]
    return place


def _on_grid(expr: Expr, places: dict[Any, int], domains: list[tuple[float, ...]]) -> Any:
    grids = np.ix_(*domains)

    def leaf(part: Expr) -> Any:
        return (
            encode(part.text) if part.op == "text" else grids[places[part.text if part.op == "name" else part.number]]
        )

    try:
        return evaluate(expr, leaf)
    except LostDigits:
        raise Inapplicable("its tables would lose the last digits of numbers past 2**53") from None


@lru_cache(maxsize=32)
def _columns(count: int) -> list[int]:
    """Each input's column of a truth table as the bits of an integer, and then the column of all ones."""
    rows = range(2**count)
    return [sum(1 << row for row in rows if row >> (count - 1 - at) & 1) for at in range(count)] + [(1 << 2**count) - 1]


def _truth_table(expr: Expr, places: dict[Any, int], columns: list[int]) -> int | None:
    """A purely logical expression, evaluated on all rows at once by integer operations; otherwise None."""
    op = expr.op
    if op == "name":
        return columns[places[expr.text]]
    if op in DISTRIBUTIONS:
        return columns[places[expr.number]]
    if op == "number":
        return columns[-1] * int(expr.number) if expr.number in BINARY else None
    if op not in ("and", "or", "not", "if") and not (op == "compare" and expr.text in ("==", "!=")):
        return None
    args = []
    for arg in expr.args:
        if (bits := _truth_table(arg, places, columns)) is None:
            return None
        args.append(bits)
    result = args[0]
    if op == "not":
        return result ^ columns[-1]
    if op == "if":
        return (result & args[1]) | (args[2] & ~args[1])
    if op == "compare":
        return result ^ args[1] ^ (columns[-1] if expr.text == "==" else 0)
    for bits in args:
        result = result & bits if op == "and" else result | bits
    return result


@lru_cache(maxsize=1024)
def _indicator(bits: int, count: int) -> Array:
    rows = [bits >> row & 1 for row in range(2**count)]
    return _TWO.take(rows, axis=0).reshape((2,) * (count + 1))
