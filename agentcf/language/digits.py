"""Whole numbers past 2**53, whose last digits a double loses: where that matters, and arithmetic that keeps them."""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from agentcf.errors import QueryError
from agentcf.language.expression import Expr

LARGE = 2.0**53
MAX_BITS = 4096
SHRINKING = frozenset({"+", "/", "//", "%", "compare", "in"})
"""The operators that can make a small result of a large operand."""
Number = Fraction | float
"""A float is a real number, known only approximately, or NaN."""

_EXACT: dict[str, Callable[..., Any]] = {
    "+": lambda *args: sum(args),
    "neg": operator.neg,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "abs": abs,
    "min": min,
    "max": max,
    "round": round,
    "floor": math.floor,
    "ceil": math.ceil,
    "in": lambda value, *members: value in members,
}
_SIGNS = {"==": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


class LostDigits(QueryError):
    def __init__(self, *_: object) -> None:
        super().__init__(
            "The answer turns on the last digits of a number past 2**53, which are not known here. "
            "Take the remainder or the difference on the line that makes the large number, or use smaller numbers."
        )


def is_large(value: Any) -> Any:
    return np.abs(value) >= LARGE


def exact(number: float) -> Number:
    """The number that a double stands for, if it is whole or a short decimal."""
    if not math.isfinite(number):
        return math.nan
    if float(short := f"{number:.{15 if is_large(number) else 12}g}") == number:
        return Fraction(short)
    return Fraction(number) if number.is_integer() else number


def rounded(number: Number) -> float:
    """The nearest double, or NaN for an overflow."""
    return float(number) if -1e308 < number < 1e308 else math.nan


def apply_exactly(expr: Expr, args: Sequence[Fraction]) -> Number | None:
    """One operator on fractions, or None if it does not give a fraction."""
    if expr.op == "compare":
        links = zip(expr.text.split(), args, args[1:], strict=False)
        return Fraction(all((a > b) - (a < b) in _SIGNS[sign] for sign, a, b in links))
    if expr.op not in _EXACT:
        return None
    if expr.op == "**" and (args[1].denominator > 1 or abs(args[1]) * (_bits(args[0]) - 1) > MAX_BITS):
        return None
    try:
        value = Fraction(_EXACT[expr.op](*args))
    except ZeroDivisionError:
        return math.nan
    return value if _bits(value) <= MAX_BITS else rounded(value)


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def size_of(expr: Expr, args: Sequence[Any]) -> Any:
    """The largest number that an operator handles on its way."""
    return reduce(np.add if expr.op == "+" else np.maximum, map(np.abs, args))


def turns_on_last_digits(expr: Expr, args: Sequence[Any], value: Any) -> Any:
    """Where the operands' rounding to doubles may have spoilt the result."""
    if expr.op == "%":
        return is_large(args[0])
    if expr.op == "+":
        return is_large(size := size_of(expr, args)) & (np.abs(value) < 1e-9 * size)
    if expr.op not in ("compare", "in") or (len(args) == 2 and expr.args[:1] == expr.args[1:]):
        return np.False_
    pairs = itertools.pairwise(args) if expr.op == "compare" else ((args[0], member) for member in args[1:])
    return reduce(np.logical_or, [is_large(a) & (np.abs(a - b) <= 1e-14 * np.abs(a)) for a, b in pairs], np.False_)
