import random
from math import floor
from typing import Literal

import pytest

import agentcf
from agentcf import ModelError, query
from agentcf.language.files import parse_function

FEE = 3
SOURCE = """\
import random

FEE = 3

def main():
    print(cost(2))

def cost(items: int, express=False):
    extra = random.choice([0, 2])
    total = items * 5
    if express:
        total += FEE
    return total + extra

if __name__ == "__main__":
    main()
"""


def halved(amount):
    return floor(amount / 2)


def test_a_function_object_is_read_with_its_helpers_constants_and_closure():
    tip = 1

    def bill(size: Literal[2, 5], r):
        return halved(size * r) + FEE + tip + random.randint(0, 1)

    model = parse_function(bill, ranges={"r": range(4)})
    assert query(model, "distribution(result[size=5] | size=2, result=6)").result.possible == (7, 9)


def test_an_error_in_a_function_object_names_its_line_in_the_file():
    def wrong(x):
        return sorted(x)

    with pytest.raises(ModelError, match=rf"test_function_reader.py, line {wrong.__code__.co_firstlineno + 1}: "):
        parse_function(wrong)


@pytest.mark.parametrize("saved", [SOURCE, "\ufeff" + SOURCE.replace("\n", "\r\n"), SOURCE.replace("    ", "\t")])
def test_a_python_file_loads_and_its_names_can_be_changed(tmp_path, saved):
    (tmp_path / "shop.PY").write_bytes(saved.encode())
    model = agentcf.load(tmp_path / "shop.PY")
    assert query(model, "E(result[express=1, FEE=4] | items=2, result=12)").value == 16
    assert query(model, "E(result[total=1] | items=2, result=12)").value == 3
    assert agentcf.parse(str(model)) == model


def test_loading_runs_nothing(tmp_path):
    (tmp_path / "f.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\ndef f(x): return x")
    assert agentcf.load(tmp_path / "f.py").variables == ("x", "result")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("source", "declared"),
    [
        ("def f(r: range(1, 4)): return r", "r in {1, 2, 3}"),
        ("def f(r: Annotated[int, range(2)] = 0): return r", "r in {0, 1}"),
        ("Plan = Literal['a', 'b']\ndef f(r: Plan): return r", 'r in {"a", "b"}'),
        ("def f(r: bool): return r", "r in {0, 1}"),
        ("def f(r: int):\n    assert -1 <= r < 2\n    return r", "r in {-1, 0, 1}"),
        ("def f(r):\n    assert r in {2, 4}\n    return r", "r in {2, 4}"),
        ('def f(r):\n    """r is an integer from 2 to 4."""\n    return r', "r in {2, 3, 4}"),
        ("def f(r):\n    return r  # r between 2 and 4", "assume r in {2, 3, 4}"),
        ("def f(r, a):\n    return r + a  # a and r are integers in [2, 4)", "r in {2, 3}"),
        ("def f(r, a):\n    return r + a  # r is a real number between 2 and 4, a is 1 or 2", "r in real"),
        ("def f(r):\n    return r  # r is 2, 5 or 6", "r in {2, 5, 6}"),
        ("def f(r):\n    return r  # r in {0, 2, ..., 6}", "r in {0, 2, 4, 6}"),
        ("def f(r: int):\n    return r  # 0 < r <= 2", "r in {1, 2}"),
        ("def f(r):\n    return r  # r is uniform on range(2)", "r = categorical({0: 1 / 2, 1: 1 / 2})"),
        ("def f(r):\n    return r  # r is never between 2 and 4", "r in real"),
        ("def f(r):\n    return r  # r between 2 and 4, exclusive", "r in real"),
        ("def f(r):\n    return r  # r is hidden. The score is between 2 and 4", "r in real"),
        ("def f(r):\n    return r  # r between 0 and 1", "r in real"),
        ("def f(r: float):\n    return r  # r between 2 and 4", "r in real"),
        ("def f(r):\n    return 1 if r == 'a' else 2", 'r in {"a", "other"}'),
        ("def f(r=None):\n    if r is None:\n        r = random.random()\n    return r", "r = uniform(0, 1)"),
    ],
)
def test_a_parameter_takes_the_range_that_the_source_states(source, declared):
    assert str(parse_function(source).statements[0]).partition("  #")[0] == declared


def test_each_part_of_a_returned_tuple_is_a_variable():
    assert query(parse_function("def f(x): return divmod(x, 4)"), "E(10 * result_0 + result_1 | x=7)").value == 13


def test_names_of_the_notation_and_of_the_outputs_may_be_used():
    model = parse_function("def f(true, E):\n    result = true + E\n    fails = 2\n    return result * fails")
    assert query(model, "E(result | true_1=1, E=2)").value == 6


def test_a_loop_set_to_run_past_what_was_written_out_has_no_result():
    model = parse_function("def f():\n    n = 2\n    t = 0\n    for i in range(n):\n        t += 5\n    return t")
    assert query(model, "E(result[n=1])").value == 5
    with pytest.raises(ModelError, match="undefined"):
        query(model, "E(result[n=3])")


def test_a_remainder_that_doubles_cannot_hold_is_never_given():
    model = parse_function("def f(x): return x * 6364136223846793 % 7")
    with pytest.raises(ModelError, match="undefined"):
        query(model, "E(result | x=3)")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return y", "line 2: `y` is not defined"),
        ("return x +", "line 2: this is not Python"),
        ("return math.sin(x)", r"line 2: `math.sin\(x\)` cannot be read.*these can: ceil"),
        ("return __import__('os').getpid()", "line 2: .* cannot be read"),
        ("return round(x, 1, 2)", "line 2: .*Check its arguments"),
        ("return f(x - 1) if x else 0", "line 2: `f` calls itself"),
        ("a = [1]\n    a.append(x)\n    return a[1]", r"line 3: `a.append\(x\)` cannot be read"),
        ("a = [1]\n    a[0] = x\n    return a[0]", "line 3: .*Only plain names"),
        ("try:\n        return 1 / x\n    except ZeroDivisionError:\n        return 0", "line 2: `try:`.*`if`"),
        ("random.seed(1)\n    return x", "line 2: `random.seed"),
        ("return random.randint(0, x)", "line 2: each end of a draw must not depend"),
        ("return 'a' if x else 1", "different kind"),
        ("return 'a' + 'b'", "line 2: this needs a number"),
        ("print(x)", "line 1: `f` never returns"),
        ("while x > 0:\n        x -= 1\n    return x", "line 2: this loop cannot be shown to end.*range"),
        ("for i in range(x):\n        pass\n    return x", "line 2: this loop cannot be shown to end"),
        ("for i in range(10**9):\n        x += i\n    return x", "line 2: .*at most 10,000 values"),
        ("for i in range(900):\n        for j in range(900):\n            x += j\n    return x", "passes the limit"),
        ("a = [x]\n" + "    a = [a, a]\n" * 60 + "    return x", "passes the limit"),
        ("return " + "x + " * 5000 + "x", "nests more than 100"),
        ("return random.randint(1, 3) * 10**15 % 7", "line 2: `%` meets a number past"),
        ("return 9 ** 9 ** 9", "too large"),
        ("return N\nN = 1\nN += 1", "line 2: `N` is not a constant"),
        ("return T[0]\nT = [1]\nT.insert(0, 2)", "line 2: `T` is not a constant"),
        ("return x\ndef g(x): return x", "several functions"),
        ("return x  " + "#" * 100_000, "past the limit of 100,000 characters"),
    ],
    ids=lambda each: each[:30],
)
def test_what_cannot_be_read_is_refused_with_its_line_and_a_way_out(body, message):
    with pytest.raises(ModelError, match=message):
        parse_function(f"def f(x):\n    {body}")


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (len, {}, "Expected a function"),
        ("def f(a\u017f): return 1", {}, "with a keyword"),
        ("shop.py", {}, "agentcf.load"),
        (SOURCE, {"name": "costs"}, "Did you mean `cost`"),
        (SOURCE, {"ranges": {"item": range(3)}}, "Did you mean `items`"),
        (SOURCE, {"ranges": {"items": 3}}, "must list values"),
        (SOURCE, {"ranges": {"items": range(10**12)}}, "1 to 10,000 values"),
    ],
)
def test_a_mistaken_argument_is_explained(function, options, message):
    with pytest.raises(ModelError, match=message):
        parse_function(function, **options)


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("return 5 if a else b", "a in {0, 1}"),
        ("late = b > 3 and not a\n    return 2 * late", "a in {0, 1}"),
        ("ok = a or b > 3\n    return 1 if ok else 2", "a in {0, 1}"),
        ("return any([a, b > 3])", "a in {0, 1}"),
        ("return b > 3 and a", "assume a in {0, 1}"),
        ("return b / a if a else 0", "a in real"),
        ("return a or 5", "a in real"),
        ("limit = a or b\n    return 2 * limit", "a in real"),
        ("return a", "a in real"),
    ],
)
def test_a_parameter_that_is_only_a_truth_value_is_0_or_1(body, line):
    assert line in str(parse_function(f"def f(a, b):\n    {body}")).splitlines()
