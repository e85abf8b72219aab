"""Real inputs with no prior: solves the evidence for them, with sympy.

The formulas are built node by node from the syntax tree. No text is handed to sympy.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from typing import Any

import sympy

from agentcf.engine.inference.outcome import Impossible
from agentcf.engine.inference.worlds import Case, Node
from agentcf.engine.values import encode
from agentcf.language.expression import Expr

MAX_OPERATIONS = 60
MAX_SOLUTIONS = 16
MAX_DEGREE = 8
ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": sympy.Add,
    "neg": operator.neg,
    "*": operator.mul,
    "/": operator.truediv,
    "abs": sympy.Abs,
    "exp": sympy.exp,
    "log": sympy.log,
    "sqrt": sympy.sqrt,
    "tanh": sympy.tanh,
    "min": lambda *args: reduce(lambda a, b: sympy.Piecewise((a, a <= b), (b, True)), args),
    "max": lambda *args: reduce(lambda a, b: sympy.Piecewise((a, a >= b), (b, True)), args),
    "not": lambda a: _indicator(sympy.Eq(a, 0)),
    "and": lambda *args: _indicator(sympy.And(*map(_holds, args))),
    "or": lambda *args: _indicator(sympy.Or(*map(_holds, args))),
    "if": lambda then, condition, otherwise: sympy.Piecewise((then, _holds(condition)), (otherwise, True)),
}
Span = tuple[float, float]


class _Opaque(Exception):
    """The value rests on noise, or on more algebra than is safe to attempt."""


def _indicator(condition: Any) -> Any:
    return sympy.Piecewise((1, condition), (0, True))


def _holds(value: Any) -> Any:
    return sympy.Ne(value, 0).simplify() if value.is_Piecewise else sympy.Ne(value, 0)


def rational(number: float) -> Any:
    return (
        sympy.Rational(*number.as_integer_ratio()).limit_denominator(10**12)
        if abs(number) > 1e-6
        else sympy.Rational(*number.as_integer_ratio())
    )


def _formula(expr: Expr, node: Node, known: dict[int, Any]) -> Any:
    if expr.op in ("number", "text"):
        return rational(expr.number if expr.op == "number" else encode(expr.text))
    if expr.op == "name":
        if (index := node.inputs[node.names.index(expr.text)]) not in known:
            raise _Opaque
        return known[index]
    if expr.op not in (*ARITHMETIC, "**", "compare"):
        raise _Opaque
    args = [_formula(arg, node, known) for arg in expr.args]
    if expr.op == "compare":
        links = zip(expr.text.split(), args, args[1:], strict=False)
        formula = _indicator(sympy.And(*(sympy.Rel(left, right, sign) for sign, left, right in links)))
    elif expr.op == "**":
        if args[1].is_number and (abs(args[1]) > MAX_DEGREE or args[1].as_numer_denom()[1] > 100):
            raise _Opaque
        formula = args[0] ** args[1]
    else:
        formula = ARITHMETIC[expr.op](*args)
    powers = [abs(power.exp) for power in formula.atoms(sympy.Pow) if power.exp.is_number]
    huge = any(abs(number.p) > 10**200 or number.q > 10**200 for number in formula.atoms(sympy.Rational))
    if huge or sympy.count_ops(formula) > MAX_OPERATIONS or sum(powers) > 3 * MAX_DEGREE:
        raise _Opaque
    return formula


def solve(case: Case) -> list[dict[int, Span]]:
    """Each way of meeting the evidence, as a span for every input that it confines: a point, if it pins it."""
    return _solve(case, {})


def _solve(case: Case, spans: dict[int, Span]) -> list[dict[int, Span]]:
    known: dict[int, Any] = {}
    for index, node in enumerate(case.network.nodes):
        seen = case.observed.get(index)
        formula = None
        if node.kind == "unknown":
            low, high = spans.get(index, (0.0, 1.0))
            formula = rational(low) if low == high else sympy.Symbol(str(index), real=True)
        else:
            with suppress(_Opaque, TypeError, ValueError):  # sympy raises these on comparing undefined values.
                formula = _formula(node.expr, node, known)
        if formula is not None and seen is not None and node.kind != "unknown" and len(formula.free_symbols) == 1:
            (symbol,) = formula.free_symbols
            if found := _roots(formula - rational(seen), symbol, spans.get(int(symbol.name))):
                if all(low == high for low, high in found):
                    return [way for span in found for way in _solve(case, spans | {int(symbol.name): span})]
                spans = spans | {int(symbol.name): (min(low for low, _ in found), max(high for _, high in found))}
        if seen is not None or formula is not None:
            known[index] = formula if seen is None else rational(seen)
    return [spans]


def _roots(formula: Any, symbol: Any, within: Span | None) -> list[Span] | None:
    """Where a formula is zero, as points and spans; None if that cannot be worked out."""
    formula = sympy.piecewise_fold(formula)
    try:
        if formula.is_polynomial(symbol) and not formula.is_Piecewise and formula.as_poly(symbol).domain.is_Exact:
            polynomial = formula.as_poly(symbol)
            if polynomial.degree() > 3 * MAX_DEGREE or not (polynomial.domain.is_QQ or polynomial.domain.is_ZZ):
                return None
            solutions = sympy.FiniteSet(*(root.evalf(17) for root in polynomial.real_roots()))
        else:
            solutions = sympy.solveset(formula, symbol, sympy.S.Reals)
        pieces = solutions.args if solutions.is_Union else (solutions,)
        spans: list[Span] = []
        for piece in pieces:
            if piece.is_Interval:
                spans.append((float(piece.inf), float(piece.sup)))
            elif piece.is_FiniteSet:
                spans += [(float(root), float(root)) for root in piece]
            elif piece is not sympy.S.EmptySet:
                return None
    except (NotImplementedError, TypeError, ValueError):
        return None
    floor, ceiling = within or (-float("inf"), float("inf"))
    spans = [(max(low, floor), min(high, ceiling)) for low, high in spans if low <= ceiling and high >= floor]
    if not spans:
        raise Impossible
    return spans if len(spans) <= MAX_SOLUTIONS else None
