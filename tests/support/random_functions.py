"""Seeded Python source that mixes everything the reader takes. Its values are whole, or halves and quarters."""

import random

HEADER = """
import math
LIMIT = 4
TABLE = [3, -1, 0, 2]
RATES = {0: 5, 1: -2, 3: 0}

def clamp(v, low=-3, high=LIMIT):
    if v < low:
        return low
    return high if v > high else v

def share(a, b):
    assert a != 2
    return a // b

def f(x: range(-3, 4), r: range(-2, 3)):
    a, b = x, 1
"""
FORMS = [
    *(f"({{}} {sign} {{}})" for sign in ("+", "-", "+", "-", "and", "or", "and", "or", "//", "%", "<", "==", "!=")),
    "({} * {} % 7)",
    "({} % -3)",
    "({} // 2)",
    "(-{})",
    "(not {})",
    "(~{})",
    "({} & 3)",
    "({} >> 1)",
    "({} < {} <= {})",
    "({} if {} else {})",
    "({} in (1, 2, -3))",
    "({} not in {{0, x}})",
    "(({} > 0) ^ ({} > 0))",
    "(clamp({}) ** 2)",
    "min({}, {})",
    "max([{}, {}, 1])",
    "abs({})",
    "bool({})",
    "int({} / 2)",
    "round({} / 2)",
    "math.ceil({} / 4)",
    "math.isqrt({})",
    "divmod({}, 3)[1]",
    "clamp({}, high={})",
    "share({}, {})",
    "TABLE[{}]",
    "RATES.get({}, {})",
    "sum(j * {} for j in range(r) if j != x)",
    "any(j // {} for j in (0, x, 1))",
    "all([j > {} for j in TABLE])",
]


def expression(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(["x", "r", "a", "b", "x", "r", "a", "LIMIT", str(rng.randint(0, 5))])
    form = rng.choice(FORMS)
    return form.format(*(expression(rng, depth - 1) for _ in range(form.count("{}"))))


def block(rng, depth, in_loop=False):
    lines = []
    for _ in range(rng.randint(1, 3)):
        name, e, other = rng.choice("abx"[: 2 + (depth == 2)]), expression(rng, 2), expression(rng, 1)
        kind = rng.choice(["set", "add", "swap", "leave", "maybe", *["if", "if", "for", "while"] * bool(depth)])
        if kind == "if":
            lines += [f"if {e}:", *block(rng, depth - 1, in_loop)]
            for head in (f"elif {other}:", "else:"):
                lines += [head, *block(rng, depth - 1, in_loop)] if rng.random() < 0.4 else []
        elif kind in ("for", "while"):
            source = rng.choice(["range(2)", "range(r)", "range(3, r + 1, -2)", "(x, 2)"])
            turn = f"n{depth}"
            lines += [f"for b in {source}:"] if kind == "for" else [f"{turn} = r", f"while {turn} < 1 and {other}:"]
            lines += [f"    {turn} += 2"] * (kind == "while") + block(rng, depth - 1, True)
            lines += ["else:", *block(rng, 0, in_loop)] if rng.random() < 0.2 else []
        elif kind == "leave":
            exits = [f"return {other}"] * 3 + ["raise ValueError", "return"] + ["break", "continue"] * 4 * in_loop
            lines += [f"if {e}:", f"    {rng.choice(exits)}"]
        elif kind == "maybe":
            lines += [f"if r < {other}:", f"    c = {e}", "if a > 1:", "    b = c"]
        else:
            lines += {"set": [f"{name} = {e}"], "add": [f"{name} -= {e}"], "swap": [f"a, b = b, {e}"]}[kind]
    return [f"    {line}" for line in lines]


def random_function(seed):
    rng = random.Random(seed)
    return HEADER + "\n".join([*block(rng, 2), f"    return a + 2 * b + {expression(rng, 2)}"])
