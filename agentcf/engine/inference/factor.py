"""A table over some axes, and products of small ones that remember what they were made of."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agentcf.language.arithmetic import Array


class Factor(NamedTuple):
    axes: tuple[int, ...]
    table: Array


class Product(Factor):
    parts: Sequence[Factor]
    labels: list[Any]
    """For einsum: the labels of each part's axes, and then of its own."""


Marks = Mapping[int, Sequence[tuple[int, Array]]]
"""For the `id` of a factor, some numbered functions of its axes."""


def product(parts: Sequence[Factor], scope: Sequence[int], summed: int | None) -> Product:
    """`scope` holds the parts' axes, at most 50, and `summed` is summed out."""
    label, labels = scope.index, []
    operands: list[Any] = []
    for held, table in parts:
        labels.append(own := list(map(label, held)))
        operands += (table, own)
    axes, own = list(scope), list(range(len(scope)))
    if summed is not None:
        del axes[at := label(summed)], own[at]
    labels.append(own)
    made = Product(tuple(axes), np.einsum(*operands, own))
    made.parts, made.labels = parts, labels
    return made


def weighted_by(factor: Factor, marks: Marks) -> tuple[list[int], Array | None]:
    """What the table would be if one marked function were multiplied in, for each: their numbers, and a last axis."""
    numbers: list[int] = []
    layers = []
    if isinstance(factor, Product):
        *labels, own = factor.labels
        for at, part in enumerate(factor.parts):
            found, stack = weighted_by(part, marks)
            if found:
                operands: list[Any] = [stack, [*labels[at], 51]]
                for place, other in enumerate(factor.parts):
                    operands += (other.table, labels[place]) if place != at else ()
                numbers += found
                layers.append(np.einsum(*operands, [*own, 51], order="C"))
    for number, function in marks.get(id(factor), ()):
        numbers.append(number)
        layers.append((factor.table * function)[..., None])
    return numbers, np.concatenate(layers, axis=-1) if len(layers) > 1 else layers[0] if layers else None
