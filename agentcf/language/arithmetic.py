"""What the operators mean, on numbers or arrays of them.

NaN stands for "undefined" (a division by zero, an overflow). It spreads, except through a branch that is not taken.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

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


def evaluate(expr: Expr, leaf: Callable[[Expr], Any]) -> Any:
    """The value of an expression. `leaf` gives the value of each node that is not an operator or a number."""
    with np.errstate(all="ignore"):
        return _evaluate(expr, leaf)


def _evaluate(expr: Expr, leaf: Callable[[Expr], Any]) -> Any:
    if expr.op == "number":
        return expr.number
    if expr.op not in OPERATORS:
        return leaf(expr)
    return apply(expr, [_evaluate(arg, leaf) for arg in expr.args])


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
            return np.floor(_as_on_paper(np.divide(*args)))
        case "%":
            return _as_on_paper(args[0] - args[1] * apply(Expr("//"), args), np.abs(args[0]))
    return _as_on_paper(_PLAIN[expr.op](*args))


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
    return value if math.isfinite(value) else math.nan
