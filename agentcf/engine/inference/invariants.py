"""Values that the evidence fixes though it pins no input, as takings do when only price times volume is seen.

Each observation is a polynomial equation in the inputs and the noise, with a new unknown for anything that is not
arithmetic. A value is fixed if it reduces to a number modulo the equations' Gröbner basis.
"""

from contextlib import suppress
from typing import Any

import sympy
from sympy.polys.polyerrors import BasePolynomialError

from agentcf.engine.inference.inputs import ARITHMETIC, MAX_DEGREE, MAX_OPERATIONS, rational
from agentcf.engine.inference.worlds import Case, Node, draws_in, fixed_at
from agentcf.engine.values import encode
from agentcf.language.arithmetic import OPERATORS, constant
from agentcf.language.expression import Expr

_ALGEBRAIC = ("+", "neg", "*", "/", "exp", "log", "sqrt")


class _Algebra:
    def __init__(self, case: Case) -> None:
        self.case, self.unknowns = case, dict[Any, Any]()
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
        for index, node in enumerate(self.case.network.nodes):
            formula = self._unknown(index) if node.kind == "unknown" else self._formula(node.expr, node)
            if (seen := self.case.observed.get(index)) is not None:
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
            return rational(expr.number if op == "number" else encode(expr.text))
        if op == "name":
            return self.formulas[node.inputs[node.names.index(expr.text)]]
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


def fixed_values(case: Case) -> dict[int, float]:
    """The value of each node that is the same wherever the evidence holds."""
    with suppress(BasePolynomialError, TypeError, ValueError, OverflowError):
        return {index: float(each) for index, each in enumerate(_Algebra(case).formulas) if each.is_number}
    return {}


def downstream(case: Case, fixed: dict[int, float]) -> Case | None:
    """The target as it follows from the fixed values, if it reads no input and no noise that the evidence bears on."""
    nodes = case.network.nodes
    cut = [fixed_at(fixed[index]) if index in fixed else node for index, node in enumerate(nodes)]
    rest = case.excerpt(case.targets, (), cut)
    seen = {nodes[index].source for index in case.network.upstream(tuple(case.observed))}
    if any(node.kind == "unknown" or (node.source in seen and draws_in(node.expr)) for node in rest.network.nodes):
        return None
    return rest
