"""What the operators mean, on numbers or arrays of them.

NaN stands for "undefined" (a division by zero, an overflow). It spreads, except through a branch that is not taken.
A result that turns on digits which a double loses is worked out in fractions, or else refused.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, lru_cache, partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentcf.language import digits
from agentcf.language.expression import Expr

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
    if expr.op not in digits.SHRINKING or not (large := digits.is_large(digits.size_of(expr, args))).any():
        return value
    leaves = {part: np.broadcast_to(leaf(part), large.shape) for part in _leaves(expr)}
    redo = large & ~digits.is_large(value)
    for each in leaves.values():
        redo = redo & ~digits.is_large(each) & ((each % 1 == 0) | ((np.abs(each) < 1e3) & (each.round(6) == each)))
    if (expr.op == "%" or not any(map(real, leaves))) and np.any(
        digits.turns_on_last_digits(expr, args, value) & ~redo & (value == value)
    ):
        raise digits.LostDigits
    value = np.array(np.broadcast_to(value, large.shape))
    if redo.any():
        value[redo] = as_doubles(evaluate_exactly(expr, lambda part: leaves[part][redo]))
    return value


def _leaves(expr: Expr) -> list[Expr]:
    if expr.op not in OPERATORS:
        return [] if expr.op == "number" else [expr]
    return [part for arg in expr.args for part in _leaves(arg)]


def evaluate_exactly(expr: Expr, leaf: Callable[[Expr], Any]) -> Array:
    """As `evaluate`, on arrays of `digits.Number`. A leaf may give doubles too, which are taken as written."""
    if expr.op not in OPERATORS:
        values = np.atleast_1d(expr.number if expr.op == "number" else leaf(expr))
        return values if values.dtype == object else np.asarray(np.frompyfunc(cache(digits.exact), 1, 1)(values))
    columns = np.broadcast_arrays(*(evaluate_exactly(arg, leaf) for arg in expr.args))
    step = lru_cache(maxsize=None, typed=True)(partial(_step_exactly, expr))
    with np.errstate(all="ignore"):
        return np.array([step(*row) for row in zip(*columns, strict=True)], dtype=object)


def _step_exactly(expr: Expr, *args: digits.Number) -> digits.Number:
    if expr.op == "if":
        return math.nan if args[1] != args[1] else args[0 if args[1] else 2]
    fractions = [arg for arg in args if isinstance(arg, Fraction)]
    if len(fractions) == len(args) and (found := digits.apply_exactly(expr, fractions)) is not None:
        return found
    doubles = [np.float64(digits.rounded(arg)) for arg in args]
    if expr.op == "%" and digits.is_large(doubles[0]):
        raise digits.LostDigits
    value = float(apply(expr, doubles))
    return value if digits.is_large(value) else digits.exact(value)


def as_doubles(values: Array) -> Array:
    return np.array([digits.rounded(each) for each in values], dtype=float) if values.dtype == object else values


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
    if expr.op in digits.SHRINKING and not sum(map(abs, args)) < digits.LARGE:
        return digits.rounded(exact_constant(expr))
    return value if math.isfinite(value) else math.nan


def exact_constant(expr: Expr) -> digits.Number:
    try:
        found: digits.Number = evaluate_exactly(expr, lambda _: math.nan)[0]
    except digits.LostDigits:
        return math.nan
    return found
