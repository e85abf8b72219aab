"""Values inside the engine. All are floats: text stands as a number derived from it."""

import hashlib
from functools import lru_cache
from typing import Any

import numpy as np

from agentcf.language.answer import Value
from agentcf.language.expression import plain
from agentcf.language.structure import Variable


@lru_cache(maxsize=4096)
def _code(text: str) -> float:
    return float(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=6).digest()) + 2)


def encode(value: Value) -> float:
    return _code(value) if isinstance(value, str) else float(value)


def decode(number: float, texts: tuple[str, ...] | None) -> Value:
    return next((text for text in texts or () if _code(text) == number), plain(number))


def domain(variable: Variable) -> tuple[float, ...]:
    """The variable's listed values, in their order; empty if it has no list."""
    return tuple(encode(value) for value in variable.values or ())


def same(computed: Any, observed: float) -> Any:
    """Whether a computed value matches an observed one, up to rounding. Whole numbers and text match exactly."""
    return np.abs(computed - observed) <= min(1e-9 * abs(observed) + 1e-12, 0.25)
