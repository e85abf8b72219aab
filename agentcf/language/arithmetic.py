"""What the operators mean, on numbers or arrays of them.

NaN stands for "undefined" (a division by zero, an overflow). It spreads, except through a branch that is not taken.
A result that turns on digits which a double loses is worked out in fractions, or else refused.
"""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, lru_cache, partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
Array = NDArray[Any]

COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
_PLAIN: dict[str, Callable[..., Any]] = {
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "tanh": np.tanh,
    "round": np.round,
    "floor": np.floor,
    "ceil": np.ceil,
}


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


def evaluate(expr: Expr, leaf: Callable[[Expr], Any], real: Callable[[Expr], bool] = lambda _: False) -> Any:
    """The value of an expression. `leaf` gives the value of each node that is not an operator or a number.

    `real` says which leaves are continuous quantities, whose differences may round as any real number's do.
    """
    with np.errstate(all="ignore"):
        return _evaluate(expr, leaf, real)


def _evaluate(expr: Expr, leaf: Callable[[Expr], Any], real: Callable[[Expr], bool]) -> Any:
    if expr.op == "number":
        return expr.number
    if expr.op not in OPERATORS:
        return leaf(expr)
    args = [_evaluate(arg, leaf, real) for arg in expr.args]
    value = apply(expr, args)
    if expr.op not in SHRINKING or not (large := is_large(size_of(expr, args))).any():
        return value
    leaves = {part: np.broadcast_to(leaf(part), large.shape) for part in _leaves(expr)}
    redo = large & ~is_large(value)
    for each in leaves.values():
        redo = redo & ~is_large(each) & ((each % 1 == 0) | ((np.abs(each) < 1e3) & (each.round(6) == each)))
    if (expr.op == "%" or not any(map(real, leaves))) and np.any(
        turns_on_last_digits(expr, args, value) & ~redo & (value == value)
    ):
        raise LostDigits
    value = np.array(np.broadcast_to(value, large.shape))
    if redo.any():
        value[redo] = as_doubles(evaluate_exactly(expr, lambda part: leaves[part][redo]))
    return value


def _leaves(expr: Expr) -> list[Expr]:
    if expr.op not in OPERATORS:
        return [] if expr.op == "number" else [expr]
    return [part for arg in expr.args for part in _leaves(arg)]


def evaluate_exactly(expr: Expr, leaf: Callable[[Expr], Any]) -> Array:
    """As `evaluate`, on arrays of `Number`. A leaf may give doubles too, which are taken as written."""
    if expr.op == "number" and expr.text.replace("_", "").isdigit():
        return np.array([Fraction(int(expr.text))])
    if expr.op not in OPERATORS:
        values = np.atleast_1d(expr.number if expr.op == "number" else leaf(expr))
        return values if values.dtype == object else np.asarray(np.frompyfunc(cache(exact), 1, 1)(values))
    columns = np.broadcast_arrays(*(evaluate_exactly(arg, leaf) for arg in expr.args))
    step = lru_cache(maxsize=None, typed=True)(partial(_step_exactly, expr))
    with np.errstate(all="ignore"):
        return np.array([step(*row) for row in zip(*columns, strict=True)], dtype=object)


def _step_exactly(expr: Expr, *args: Number) -> Number:
    if expr.op == "if":
        return math.nan if args[1] != args[1] else args[0 if args[1] else 2]
    fractions = [arg for arg in args if isinstance(arg, Fraction)]
    if len(fractions) == len(args) and (found := apply_exactly(expr, fractions)) is not None:
        return found
    doubles = [np.float64(rounded(arg)) for arg in args]
    if expr.op == "%" and is_large(doubles[0]):
        raise LostDigits
    value = float(apply(expr, doubles))
    return value if is_large(value) else exact(value)


def as_doubles(values: Array) -> Array:
    return np.array([rounded(each) for each in values], dtype=float) if values.dtype == object else values


OPERATORS = frozenset({*_PLAIN, "+", "neg", "//", "%", "min", "max", "and", "or", "not", "if", "in", "compare"})


def apply(expr: Expr, args: Sequence[Any]) -> Any:
    """One operator on the values of its operands."""
    match expr.op:
        case "not":
            return 1.0 - _truth(args[0])
        case "and":
            return reduce(lambda a, b: np.where(a == 1, b, a), map(_truth, args))
        case "or":
            return reduce(lambda a, b: np.where(a == 0, b, a), map(_truth, args))
        case "if":
            return np.where(np.isnan(args[1]), np.nan, np.where(args[1] != 0, args[0], args[2]))
        case "compare":
            links = zip(expr.text.split(), args, args[1:], strict=False)
            return apply(Expr("and"), [COMPARE[sign](a, b) + 0.0 * a + 0.0 * b for sign, a, b in links])
        case "in":
            return _truth(sum((args[0] == member for member in args[1:]), 0.0 * args[0]))
        case "neg":
            return 0.0 - args[0]
        case "+":
            return reduce(lambda a, b: _as_on_paper(np.add(a, b), np.abs(a)), args)
        case "min" | "max":
            return reduce(np.minimum if expr.op == "min" else np.maximum, args)
        case "//":
            return np.where(_whole(args), np.floor_divide(*args), np.floor(_as_on_paper(np.divide(*args)))) + 0.0
        case "%":
            on_paper = _as_on_paper(args[0] - args[1] * apply(Expr("//"), args), np.abs(args[0]))
            return np.where(_whole(args), np.mod(*args), on_paper) + 0.0
    return _as_on_paper(_PLAIN[expr.op](*args))


def _whole(pair: Sequence[Any]) -> Any:
    return (np.floor(pair[0]) == pair[0]) & (np.floor(pair[1]) == pair[1]) & (pair[1] != 0)


def _truth(value: Any) -> Any:
    return np.abs(np.sign(value))


def _as_on_paper(value: Any, scale: Any = 0.0) -> Any:
    """Remove binary rounding from short decimals, so that 0.1 + 0.2 equals an observed 0.3."""
    rounded = np.rint(value * 1e9) / 1e9
    size = np.abs(value)
    rounding_error = (np.abs(value - rounded) <= 1e-15 * (size + scale)) & (size + scale < 1e9)
    return np.where(rounding_error, rounded, value) + 0.0 * value


def constant(expr: Expr) -> float | None:
    """The value of an expression made of numbers alone; None if it reads anything else."""
    if expr.op == "number":
        return expr.number
    if expr.op not in OPERATORS:
        return None
    args = []
    for arg in expr.args:
        if (value := constant(arg)) is None:
            return None
        args.append(np.float64(value))
    with np.errstate(all="ignore"):
        value = float(apply(expr, args))
    if expr.op in SHRINKING and not sum(map(abs, args)) < LARGE:
        return rounded(exact_constant(expr))
    return value if math.isfinite(value) else math.nan


def exact_constant(expr: Expr) -> Number:
    try:
        found: Number = evaluate_exactly(expr, lambda _: math.nan)[0]
    except LostDigits:
        return math.nan
    return found
