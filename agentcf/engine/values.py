"""Values inside the engine. All are floats: text stands as a number derived from it."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from agentcf.language.arithmetic import Array
from agentcf.language.expression import Expr, Value, plain
from agentcf.language.statements import value_of
from agentcf.language.structure import Variable


@lru_cache(maxsize=4096)
def _code(text: str) -> float:
    return float(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=6).digest()) + 2)


def encode(value: Value) -> float:
    return _code(value) if isinstance(value, str) else float(value)


def encoded(leaf: Expr) -> float:
    """A written number or text."""
    return leaf.number if leaf.op == "number" else _code(leaf.text)


def decode(number: float, texts: tuple[str, ...] | None) -> Value:
    return next((text for text in texts or () if _code(text) == number), plain(number))


def domain(variable: Variable) -> tuple[float, ...]:
    """The variable's listed values, in their order; empty if it has no list."""
    return tuple(encode(value) for value in variable.values or ())


def options_of(choice: Expr) -> list[float]:
    """The values of a `categorical` or a `gumbel_max`."""
    return [encode(value_of(value)) for value in choice.args[::2]]


def same(computed: Any, observed: float) -> Any:
    """Whether a computed value matches an observed one, up to rounding. Whole numbers and text match exactly."""
    return np.abs(computed - observed) <= min(1e-9 * abs(observed) + 1e-12, 0.25)


def equal_rows(start: Array, columns: Iterable[tuple[Array, int]]) -> tuple[Array, Array]:
    """The first row of each group, and each row's group. The columns after `start` come with their sizes."""
    label = start.astype(np.int64)
    for column, size in columns:
        if label.max(initial=0) > 2**40:  # Renumber, or many columns overflow the label.
            label = np.unique(label, return_inverse=True)[1]
        label = label * size + column
    _, first, group = np.unique(label, return_index=True, return_inverse=True)
    return first, group
