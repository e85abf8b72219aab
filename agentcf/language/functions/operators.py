"""Python's operators in the notation, each with the cases in which Python raises."""

import ast
import math
from functools import reduce

from agentcf.language.arithmetic import constant
from agentcf.language.expression import Expr, literal
from agentcf.language.functions.ssa import FALSE, TRUE, Lines, Term, Unusable
from agentcf.language.tokens import Fault

MAX_DIVIDEND = 10**14
"""The engine computes in doubles. Up to here, `//` and `%` on them agree with Python's on whole numbers."""
_ORDERS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_DIVISIONS = {ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"}
_GATES = {ast.BitAnd: "and", ast.BitOr: "or"}


def single(term: Term) -> Expr:
    """A number or a text."""
    if isinstance(term, Expr):
        return term
    if isinstance(term, Unusable):
        raise Fault(f"a value here {term.reason}")
    kind = "None" if term is None else "a list" if isinstance(term, list) else "a dict"
    raise Fault(f"this needs a number, and has {kind}. Keep each number in a variable of its own.")


def number(lines: Lines, term: Term) -> Expr:
    if lines.texts(expr := single(term)):
        raise Fault("this needs a number, and has text. Text can only be chosen, compared with `==` and returned.")
    return expr


def members(term: Term) -> list[Term]:
    if not isinstance(term, list | dict):
        raise Fault("this needs a list, a tuple or a range. Write its members out.")
    return list(term)


def truth(lines: Lines, term: Term) -> Expr:
    if not isinstance(term, Expr | Unusable):
        return TRUE if term else FALSE
    if lines.texts(expr := single(term)):
        return lines.opposite(equal(lines, expr, literal("")))
    return expr if lines.is_logical(expr) else lines.compare(expr, "!=", FALSE)


def equal(lines: Lines, left: Term, right: Term) -> Expr:
    if (left is None or right is None) and not isinstance(left or right, Unusable):
        return TRUE if left is right else FALSE
    left, right = single(left), single(right)
    ours, theirs = lines.texts(left), lines.texts(right)
    if (ours or theirs) and {*(ours or ())}.isdisjoint(theirs or ()):
        return FALSE
    return TRUE if left.op == right.op == "text" else lines.compare(left, "==", right)


def compare(lines: Lines, left: Term, op: ast.cmpop, right: Term) -> Expr:
    if type(op) in _ORDERS:
        return lines.compare(number(lines, left), _ORDERS[type(op)], number(lines, right))
    if isinstance(op, ast.In | ast.NotIn):
        holds = _among(lines, left, members(right))
    elif isinstance(op, ast.Is | ast.IsNot) and left is not None and right is not None:
        raise Fault("`is` is read only beside None. Compare with `==`.")
    else:
        holds = equal(lines, left, right)
    if isinstance(op, ast.In | ast.Is | ast.Eq):
        return holds
    return holds._replace(text="!=") if (holds.op, holds.text) == ("compare", "==") else lines.opposite(holds)


def _among(lines: Lines, term: Term, options: list[Term]) -> Expr:
    if isinstance(term, Expr) and not lines.texts(term):
        numbers = [each for each in options if isinstance(each, Expr) and constant(each) is not None]
        if options and len(numbers) == len(options):
            return lines.make("in", term, *numbers)
    return reduce(lines.either, [equal(lines, term, each) for each in options], FALSE)


def binary(lines: Lines, first: Term, op: ast.operator, second: Term) -> Expr:
    left, right = number(lines, first), number(lines, second)
    match op:
        case ast.Add():
            return left if right == FALSE else right if left == FALSE else lines.make("+", left, right)
        case ast.Sub():
            return lines.make("+", left, lines.make("neg", right))
        case ast.Mult():
            return lines.make("*", left, right)
        case ast.Pow():
            return power(lines, left, right)
        case ast.Div() | ast.FloorDiv() | ast.Mod():
            return divide(lines, left, _DIVISIONS[type(op)], right)
    return _bitwise(lines, left, op, right)


def divide(lines: Lines, left: Expr, sign: str, right: Expr) -> Expr:
    lines.fail_if_ever(lines.compare(right, "==", FALSE))
    if sign != "/":
        large = lines.compare(lines.make("abs", left), ">", literal(MAX_DIVIDEND))
        reached = lines.both(lines.path.whole, large)
        if 1 in (lines.value_sets.values(reached) or ()):
            raise Fault(
                f"`{sign}` meets a number past {MAX_DIVIDEND:.0e}, where it would not be exact. Use smaller numbers."
            )
        if 1 in (lines.large_value_sets.values(large) or ()):
            lines.exceed(large)
    return FALSE if right == FALSE else lines.make(sign, left, right)


def power(lines: Lines, base: Expr, exponent: Expr) -> Expr:
    lines.fail_if_ever(lines.both(lines.compare(base, "==", FALSE), lines.compare(exponent, "<", FALSE)))
    fractional = lines.compare(exponent, "!=", lines.make("floor", exponent))
    lines.fail_if_ever(lines.both(lines.compare(base, "<", FALSE), fractional))
    return lines.make("**", base, exponent)


def _bitwise(lines: Lines, left: Expr, op: ast.operator, right: Expr) -> Expr:
    if lines.is_logical(left) and lines.is_logical(right) and isinstance(op, ast.BitAnd | ast.BitOr | ast.BitXor):
        return lines.make(_GATES[type(op)], left, right) if type(op) in _GATES else lines.compare(left, "!=", right)
    if isinstance(op, ast.LShift | ast.RShift):
        lines.fail_if_ever(lines.compare(right, "<", FALSE))
        scale = lines.make("**", literal(2), right)
        return lines.make("*", left, scale) if isinstance(op, ast.LShift) else divide(lines, left, "//", scale)
    mask = constant(right)
    if isinstance(op, ast.BitAnd) and mask and mask > 0 and math.frexp(mask + 1)[0] == 0.5:
        return divide(lines, left, "%", literal(mask + 1))
    raise Fault("`&`, `|` and `^` are read only on truth values, and `&` with a mask such as 7. Use `//` and `%`.")


def entry(lines: Lines, table: Term, key: Term, *default: Term) -> Term:
    """`table[key]`, or `table.get(key, default)`."""
    if isinstance(table, dict):
        tests, options = [equal(lines, key, each) for each in table], list(table.values())
    else:
        options, index = members(table), number(lines, key)
        tests = [lines.make("in", index, literal(at), literal(at - len(options))) for at in range(len(options))]
    if TRUE in tests:
        return options[tests.index(TRUE)]
    if not default:
        lines.fail(lines.opposite(reduce(lines.either, tests, FALSE)))
    return lines.select(tests, [*options, *default] or [FALSE])
