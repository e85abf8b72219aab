"""Small random programs as trees, and the oracle that evaluates them. Neither the parser nor the engine takes part."""

import ast
import operator
import random
from collections.abc import Callable, Sequence
from typing import Any

Tree = Any
"""A number, a name, or a tuple of an operator and its operands."""
Block = Sequence[tuple[Any, ...]]
"""Statements: `=` and `+=` (name, tree), `if` (tree, block, block), `for` (count, block), `while`, `return`."""

_OPERATORS: dict[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "<": operator.lt,
    ">": operator.gt,
    "==": operator.eq,
    "and": lambda a, b: a and b,
    "or": lambda a, b: a or b,
    "min": min,
    "max": max,
    "abs": abs,
    "if": lambda then, condition, otherwise: then if condition else otherwise,
}


def output(block: Block, values: dict[str, int]) -> int | None:
    """What the statements return, or None if they run to their end. It changes `values`."""
    for statement in block:
        returned = None
        match statement:
            case ("=", name, tree):
                values[name] = _value(tree, values)
            case ("+=", name, tree):
                values[name] += _value(tree, values)
            case ("return", tree):
                returned = _value(tree, values)
            case ("if", condition, then, otherwise):
                returned = output(then if _value(condition, values) else otherwise, values)
            case ("for", count, body):
                returned = output([each for turn in range(count) for each in (("=", "i", turn), *body)], values)
            case ("while", condition, body):
                while returned is None and _value(condition, values):
                    returned = output(body, values)
        if returned is not None:
            return returned
    return None


def _value(tree: Tree, values: dict[str, int]) -> int:
    if isinstance(tree, tuple):
        return _OPERATORS[tree[0]](*(_value(each, values) for each in tree[1:]))
    return values[tree] if isinstance(tree, str) else int(tree)


def source(header: str, block: Block) -> str:
    """The program as Python, with only the brackets that it needs."""
    return ast.unparse(ast.parse("\n".join([header, *_indented(block)])))


def _indented(block: Block) -> list[str]:
    lines = []
    for statement in block:
        match statement:
            case ("=" | "+=" as sign, name, tree):
                lines += [f"{name} {sign} {_written(tree)}"]
            case ("return", tree):
                lines += [f"return {_written(tree)}"]
            case ("if", condition, then, otherwise):
                lines += [f"if {_written(condition)}:", *_indented(then)]
                lines += ["else:", *_indented(otherwise)] if otherwise else []
            case ("for", count, body):
                lines += [f"for i in range({count}):", *_indented(body)]
            case ("while", condition, body):
                lines += [f"while {_written(condition)}:", *_indented(body)]
    return [f"    {line}" for line in lines]


def _written(tree: Tree) -> str:
    if not isinstance(tree, tuple):
        return str(tree)
    sign, operands = tree[0], [_written(each) for each in tree[1:]]
    if sign == "if":
        return "({} if {} else {})".format(*operands)
    return f"{sign}({', '.join(operands)})" if sign in ("min", "max", "abs") else f"({f' {sign} '.join(operands)})"


def _blend(rng: random.Random, a: str, b: str) -> Tree:
    """Arithmetic on two names, which often maps several values of `b` to one."""
    k = rng.randint(2, 4)
    return rng.choice(
        [
            ("+", ("*", a, k), b),
            ("-", a, ("//", b, k)),
            ("+", a, ("%", b, k)),
            ("*", a, ("%", b, k)),
            ("abs", ("-", a, b)),
            ("//", ("+", a, b), k),
            ("+", (rng.choice(["min", "max"]), a, b), k),
        ]
    )


def _test(rng: random.Random, x: str, r: str) -> Tree:
    k = rng.randint(2, 5)
    return rng.choice(
        [
            (">", r, x),
            (">", ("+", x, r), k + 5),
            ("==", ("%", ("+", x, r), rng.randint(2, 3)), 0),
            (rng.choice(["and", "or"]), (">", x, k), ("<", r, rng.randint(3, 6))),
        ]
    )


def _modular(rng: random.Random, x: str, r: str) -> Block:
    return [
        ("=", "t", ("%", ("+", ("*", x, r), rng.randint(1, 5)), rng.randint(4, 7))),
        ("return", _blend(rng, x, "t")),
    ]


def _branch(rng: random.Random, x: str, r: str) -> Block:
    then = otherwise = _blend(rng, x, r)
    while otherwise == then:
        otherwise = _blend(rng, x, r)
    return [("if", _test(rng, x, r), [("=", "y", then)], [("=", "y", otherwise)]), ("return", "y")]


def _early_return(rng: random.Random, x: str, r: str) -> Block:
    return [("if", _test(rng, x, r), [("return", ("-", x, rng.randint(1, 5)))], []), ("return", _blend(rng, x, r))]


def _conditional(rng: random.Random, x: str, r: str) -> Block:
    capped = ("min", ("+", "t", x), rng.randint(8, 14))
    return [("=", "t", ("if", r, _test(rng, x, r), rng.randint(0, 3))), ("return", capped)]


def _for_loop(rng: random.Random, x: str, r: str) -> Block:
    step = rng.choice([("%", ("+", "s", r), rng.randint(2, 4)), ("//", ("+", r, "i"), 3), ("min", r, ("+", x, "i"))])
    return [("=", "s", x), ("for", rng.randint(2, 3), [("+=", "s", step)]), ("return", "s")]


def _while_loop(rng: random.Random, x: str, r: str) -> Block:
    body = [("=", "s", rng.choice([("+", "s", rng.randint(3, 5)), ("+", ("*", "s", 2), 1)]))]
    return [("=", "s", r), ("while", ("<", "s", ("+", x, rng.randint(1, 4))), body), ("return", ("//", "s", 2))]


SHAPES: dict[str, Callable[[random.Random, str, str], Block]] = {
    "branch": _branch,
    "modular": _modular,
    "early return": _early_return,
    "for loop": _for_loop,
    "conditional": _conditional,
    "while loop": _while_loop,
}
"""Each takes the names of the visible input and the hidden one. A loop ends for all inputs from 0 up."""
