"""Expressions back to the notation. What is printed parses to the same tree."""

import json
from collections.abc import Iterable

from agentcf.language.expression import CHOICES, GRAPH_QUESTIONS, TERMS, VERBS, Expr
from agentcf.language.parser import AND, ATOM, BINDING, COMPARE, IF, NOT, OR, POWER, PRODUCT, SIGN, SUM

_STRENGTH = {**BINDING, "not": NOT, "neg": SIGN, "compare": COMPARE}


def unparse(expr: Expr, asking: bool = True, floor: int = 0) -> str:
    """The text of an expression, in brackets if it binds more loosely than `floor`."""
    text = _bare(expr, asking)
    return f"({text})" if _STRENGTH.get(expr.op, ATOM) < floor else text


def _bare(expr: Expr, asking: bool) -> str:
    op, args = expr.op, expr.args

    def part(arg: Expr, floor: int = 0) -> str:
        return unparse(arg, asking, floor)

    def listed(items: tuple[Expr, ...]) -> str:
        return ", ".join([unparse(item, asking) for item in items])

    match op:
        case "name" | "number":
            return expr.text
        case "text":
            return json.dumps(expr.text, ensure_ascii=not expr.text.isprintable())
        case "and" | "or":
            return f" {op} ".join([part(arg, NOT if op == "and" else AND) for arg in args])
        case "not":
            return f"not {part(args[0], NOT)}"
        case "neg":
            return f"-{part(args[0], SIGN)}"
        case "+":
            rest = [f"- {part(a.args[0], PRODUCT)}" if a.op == "neg" else f"+ {part(a, PRODUCT)}" for a in args[1:]]
            return " ".join([part(args[0], PRODUCT), *rest])
        case "*" | "/" | "//" | "%":
            # `5 % -3` would read as five percent, less three.
            return f"{part(args[0], PRODUCT)} {op} {part(args[1], POWER if op == '%' else SIGN)}"
        case "**":
            return f"{part(args[0], ATOM)} ** {part(args[1], SIGN)}"
        case "compare":
            signs = ["=" if sign == "==" and asking else f" {sign} " for sign in expr.text.split()]
            return part(args[0], SUM) + "".join([s + part(a, SUM) for s, a in zip(signs, args[1:], strict=True)])
        case "in":
            return f"{part(args[0], SUM)} in {{{listed(args[1:])}}}"
        case "if":
            return f"{part(args[0], OR)} if {part(args[1], OR)} else {part(args[2], IF)}"
        case "world":
            return f"{part(args[0], ATOM)}[{listed(args[1:])}]"
        case "set":
            return f"{expr.text}={part(args[0], SUM)}"
        case "replace":
            return f"{expr.text} := {unparse(args[0], asking=False)}"
        case "redraw":
            return f"redraw({expr.text})"
        case "list":
            return listed(args) if len(args) == 1 else f"{{{listed(args)}}}"
    if op in CHOICES:
        pairs = ", ".join([f"{part(value)}: {part(p)}" for value, p in zip(args[::2], args[1::2], strict=True)])
        return f"{op}({{{pairs}}})"
    if op in TERMS or op in VERBS:
        subjects, given, do = expr.parts
        conditions = ", ".join(filter(None, [f"do({listed(do)})" if do else "", listed(given)]))
        level = f", {expr.number!r}" if op == "quantile" else ""
        return f"{op}({listed(subjects)}{' | ' if conditions else ''}{conditions}{level})"
    if op in GRAPH_QUESTIONS and len(args) == 3:
        return f"{op}({listed(args[:2])}, {{{listed(args[2].args)}}})"
    return f"{op}({listed(args)})"


def in_words(parts: Iterable[str]) -> str:
    """`a, b and c`."""
    *others, last = [*parts] or [""]
    return f"{', '.join(others)} and {last}" if others else last
