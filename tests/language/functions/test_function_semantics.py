"""The reader against Python itself. Only these tests run a function."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from support.random_functions import random_function

from agentcf import query
from agentcf.language.arithmetic import evaluate
from agentcf.language.files import parse_function
from agentcf.language.model import structure_of

GRID = list(itertools.product(range(-3, 4), range(-2, 3)))


def executed(source, *args, **names):
    """What `f` returns, or None if it raises or returns None."""
    exec(source, names)
    try:
        return 1 * names["f"](*args)
    except (ArithmeticError, AssertionError, LookupError, NameError, TypeError, ValueError):
        return None


def computed(model):
    values = dict(zip("xr", np.array(GRID, dtype=float).T, strict=True))
    for name, variable in structure_of(model).variables.items():
        if variable.mechanism:
            values[name] = evaluate(variable.mechanism, lambda leaf: values[leaf.text])
    results, fails = (np.broadcast_to(values.get(name, 0), len(GRID)) for name in ("result", "fails"))
    assert (np.isnan(results) == fails).all()
    return [None if math.isnan(each) else each for each in results.tolist()]


def agrees_with_python(seed):
    source = random_function(seed)
    code = compile(source, "f.py", "exec")
    assert computed(parse_function(source, name="f")) == [executed(code, *args) for args in GRID], source


def test_random_functions_give_what_python_gives_and_fail_where_it_raises():
    for seed in range(60):
        agrees_with_python(seed)


def test_counterfactuals_on_random_functions_match_running_them_twice():
    for seed in range(100, 110):
        source = random_function(seed)
        runs = [(executed(source, 1, r), executed(source, -2, r)) for r in range(-2, 3)]
        runs = [run for run in runs if None not in run]
        model = parse_function(source, name="f")
        sound = ", not fails[x=-2]" * ("fails" in model.variables)
        for seen in {seen for seen, _ in runs}:
            possible = [other for actual, other in runs if actual == seen]
            answer = query(model, f"E(result[x=-2] | x=1, result={int(seen)}{sound})")
            assert (answer.bounds or (answer.value, answer.value)) == (min(possible), max(possible)), source


@pytest.mark.parametrize(
    "body",
    [
        "return x and r or 9",
        "return -7 // x + 7 % x if x else 0",
        "return 0 if r == 0 else x / r",
        "unused = x // r\n    return 1",
        "return -1 < x < 2 / r",
        "return round(x * 2.5) + int(-x * 1.5) + math.trunc(r / 2) + round(x * 35, -1)",
        "return math.log2(2 ** x) + math.hypot(3 * r, 4 * r) + math.prod([x, r, 2]) + (r << 2)",
        "return r ** x",
        "t = 0\n    for k, (u, v) in enumerate(zip([x, r], reversed([1, 2])), 1):\n"
        "        t += k * u * v\n    return t",
        "n = abs(x) + 1\n    steps = 0\n    while True:\n        if n == 1:\n            return steps\n"
        "        n, steps = 3 * n + 1 if n % 2 else n // 2, steps + 1",
        "i = 0\n    while x > i and i < 2:\n        i += 1\n    return i",
    ],
)
def test_pythons_own_meaning_holds(body):
    source = f"import math\ndef f(x: range(-3, 4), r: range(-2, 3)):\n    {body}"
    assert computed(parse_function(source)) == pytest.approx([executed(source, *args) for args in GRID])


def test_draws_in_a_loop_are_independent_and_shared_between_worlds():
    source = """
def f(goal):
    total = throws = 0
    while total < goal:
        total += random.randint(1, 3)
        throws += 1
    return throws
"""

    class Dice:
        def __init__(self, throws):
            self.randint = lambda *_, left=iter(throws): next(left)  # noqa: B008

    kept = [each for each in itertools.product((1, 2, 3), repeat=5) if executed(source, 3, random=Dice(each)) == 2]
    counts = Counter(executed(source, 5, random=Dice(each)) for each in kept)
    answer = query(parse_function(source, ranges={"goal": [3, 5]}), "distribution(result[goal=5] | goal=3, result=2)")
    assert answer.exact
    assert dict(answer.result.probabilities) == pytest.approx({k: count / len(kept) for k, count in counts.items()})


@pytest.mark.parametrize(
    ("draw", "asked", "expected"),
    [
        ("random.randrange(0, 10, 3)", "E(result)", 4.5),
        ("random.choice([1, 1, 4])", "P(result=1)", 2 / 3),
        ("random.choice([x, 4])", "E(result | x=2)", 3),
        ("random.choices(['a', 'b'], weights=[3, 1])[0]", 'P(result="a")', 0.75),
        ("random.random() > 0.25", "P(result)", 0.75),
        ("random.gauss(x, 2)", "E(result[x=5] | x=1, result=2.5)", 6.5),
        ("random.uniform(0, x)", "E(result[x=8] | x=2, result=0.5)", 2),
        ("sum(random.randint(1, 6) for _ in range(2))", "P(result=7)", 1 / 6),
    ],
)
def test_a_draw_has_the_distribution_that_python_gives_it(draw, asked, expected):
    assert query(parse_function(f"def f(x):\n    return {draw}"), asked).value == pytest.approx(expected)
