"""Real inputs with no prior, by computer algebra: solve the evidence for them, or else find what it fixes.

The formulas are built node by node from the syntax tree. No text is handed to sympy.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from typing import Any

import sympy
from sympy.polys.polyerrors import BasePolynomialError

from agentcf.engine.errors import Impossible
from agentcf.engine.interval_arithmetic import Span
from agentcf.engine.twin_network import Node, TwinQuery, fixed_at
from agentcf.engine.values import encoded
from agentcf.language.arithmetic import OPERATORS, constant
from agentcf.language.expression import Expr, draws_in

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
_ALGEBRAIC = ("+", "neg", "*", "/", "exp", "log", "sqrt")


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
        return rational(encoded(expr))
    if expr.op == "name":
        if (index := node.input(expr.text)) not in known:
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


def solve(twin: TwinQuery) -> list[dict[int, Span]]:
    """Each way of meeting the evidence, as a span for every input that it confines: a point, if it pins it."""
    return _solve(twin, {})


def _solve(twin: TwinQuery, spans: dict[int, Span]) -> list[dict[int, Span]]:
    known: dict[int, Any] = {}
    for index, node in enumerate(twin.network.nodes):
        seen = twin.observed.get(index)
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
                    return [way for span in found for way in _solve(twin, spans | {int(symbol.name): span})]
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


class _Algebra:
    """Values that the evidence fixes though it pins no input, as takings are when only price times volume is seen.

    Each observation is a polynomial equation in the inputs and the noise, with a new unknown for anything that is not
    arithmetic. A value is fixed if it reduces to a number modulo the equations' Gröbner basis.
    """

    def __init__(self, twin: TwinQuery) -> None:
        self.twin, self.unknowns = twin, dict[Any, Any]()
        self.formulas: list[Any] = []
        self.equations: list[Any] = []
        self.basis: list[Any] = []
        self._write()
        if self.equations:
            self.basis = sympy.groebner(self.equations, order="grevlex").exprs
        # Rounded observations can contradict each other on paper, and then everything would follow.
        self.basis = [] if any(each.is_number for each in self.basis) else self.basis
        self._write()

    def _write(self) -> None:
        self.formulas, self.equations = [], []
        for index, node in enumerate(self.twin.network.nodes):
            formula = self._unknown(index) if node.kind == "unknown" else self._formula(node.expr, node)
            if (seen := self.twin.observed.get(index)) is not None:
                top, bottom = sympy.together(formula - rational(seen)).as_numer_denom()
                self.equations += [top] * bool(top.free_symbols)
                self.equations += [bottom * self._unknown(("inverse", index)) - 1] * bool(bottom.free_symbols)
                formula = rational(seen)
            self.formulas.append(formula)

    def _unknown(self, key: Any) -> Any:
        return self.unknowns.setdefault(key, sympy.Symbol(f"u{len(self.unknowns)}", real=True))

    def _formula(self, expr: Expr, node: Node) -> Any:
        op = expr.op
        if op in ("number", "text"):
            return rational(encoded(expr))
        if op == "name":
            return self.formulas[node.input(expr.text)]
        args = [self._formula(arg, node) for arg in expr.args]
        if op not in OPERATORS:
            return self._unknown((node.source, expr.number, *args))
        if op == "if" and args[1].is_number:
            return args[0 if args[1] else 2]
        formula = None
        if op in _ALGEBRAIC and not (op == "exp" and args[0].is_number and abs(args[0]) > 700):
            formula = ARITHMETIC[op](*args)
        elif op == "**" and args[1].is_Rational and abs(args[1]) <= MAX_DEGREE and args[1].q <= 100:
            formula = args[0] ** args[1]
        elif all(arg.is_number for arg in args):
            value = constant(expr._replace(args=tuple(Expr("number", number=float(arg)) for arg in args)))
            formula = rational(value) if value is not None and value == value else None
        if formula is None or not _is_tame(formula):
            return self._unknown((op, expr.text, *args))
        return self._reduced(formula)

    def _reduced(self, formula: Any) -> Any:
        if formula.free_symbols:
            parts = sympy.together(formula).as_numer_denom()
            top, bottom = (
                sympy.reduced(each, self.basis, order="grevlex")[1] if self.basis else each for each in parts
            )
            if bottom != 0 and (ratio := sympy.cancel(top / bottom)).is_number and ratio.is_real:
                return ratio
        return formula


def _is_tame(formula: Any) -> bool:
    numbers = formula.atoms(sympy.Rational)
    return (
        not formula.has(sympy.nan, sympy.zoo, sympy.I)
        and all(abs(each.p) < 10**200 and each.q < 10**200 for each in numbers)
        and sympy.count_ops(formula) <= 2 * MAX_OPERATIONS
        and sum(abs(power.exp) for power in formula.atoms(sympy.Pow) if power.exp.is_number) <= 4 * MAX_DEGREE
    )


def fixed_values(twin: TwinQuery) -> dict[int, float]:
    """The value of each node that is the same wherever the evidence holds."""
    with suppress(BasePolynomialError, TypeError, ValueError, OverflowError):
        return {index: float(each) for index, each in enumerate(_Algebra(twin).formulas) if each.is_number}
    return {}


def downstream(twin: TwinQuery, fixed: dict[int, float]) -> TwinQuery | None:
    """The target as it follows from the fixed values, if it reads no input and no noise that the evidence bears on."""
    nodes = twin.network.nodes
    cut = [fixed_at(fixed[index]) if index in fixed else node for index, node in enumerate(nodes)]
    rest = twin.excerpt(twin.targets, (), cut)
    seen = {nodes[index].source for index in twin.network.upstream(tuple(twin.observed))}
    if any(node.kind == "unknown" or (node.source in seen and draws_in(node.expr)) for node in rest.network.nodes):
        return None
    return rest
