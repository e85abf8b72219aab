"""Linearity of expectation, in both directions."""

from agentcf.language.arithmetic import constant
from agentcf.language.expression import Expr, all_of, had, literal, rewrite, term


def _scaled(expr: Expr) -> int | None:
    """For a product or quotient by a number, the place of the other operand."""
    if expr.op in ("*", "/") and constant(expr.args[1]) is not None:
        return 0
    return 1 if expr.op == "*" and constant(expr.args[0]) is not None else None


def _linear_parts(expr: Expr) -> list[Expr]:
    if expr.op in ("+", "neg"):
        return [part for arg in expr.args for part in _linear_parts(arg)]
    if (place := _scaled(expr)) is not None:
        return _linear_parts(expr.args[place])
    return [] if constant(expr) is not None else [expr]


def linear_terms(expr: Expr) -> list[tuple[float, Expr]]:
    """An expression as a sum of scaled parts, its constant among them."""
    if (number := constant(expr)) is not None:
        return [(number, literal(1))]
    if expr.op in ("+", "neg"):
        sign = 1 if expr.op == "+" else -1
        return [(sign * scale, part) for arg in expr.args for scale, part in linear_terms(arg)]
    if (place := _scaled(expr)) is None or not (number := constant(expr.args[1 - place])):
        return [(1.0, expr)]
    factor = number if expr.op == "*" else 1 / number
    return [(factor * scale, part) for scale, part in linear_terms(expr.args[place])]


def split_means(expr: Expr) -> Expr:
    """`E(a - b)` as `E(a) - E(b)`: each part may be known, though the two worlds together are not."""

    def split(mean: Expr) -> Expr | None:
        if mean.op != "E" or not (parts := _linear_parts(mean.subjects[0])):
            return None
        given, do = mean.given, mean.do
        return rewrite(mean.subjects[0], lambda part: term("E", (part,), given, do) if part in parts else None)

    return rewrite(expr, split)


def merge_means(expr: Expr) -> Expr | None:
    """`E(a) - E(b)` as the one term `E(a - b)`, in which what they share may cancel; None if the conditions differ."""
    parts = _linear_parts(expr)
    if any(part.op not in ("P", "E") for part in parts):
        return None
    conditions = {tuple(had(seen, *part.do) for seen in part.given) for part in parts}
    if len(conditions) != 1:
        return None

    def subject(part: Expr) -> Expr | None:
        if part not in parts:
            return None
        inner = all_of(part.subjects)
        return had(inner if part.op == "E" else Expr("compare", (inner, literal(0)), "!="), *part.do)

    return term("E", (rewrite(expr, subject),), conditions.pop())
