import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentcf import AgentCFError, Model, ModelError, Query, QueryError, parse, parse_query, query

EVERY_LINE = """latent gene, mood
plan in {"free", "pro \\"plus\\" # 2"}
fee in real
assume rain = bernoulli(30%)  # a guess
wet ~ bernoulli(0.9 if rain else 0.1)
gene, plan -> smokes -> tar
smokes <-> cancer
stock_0 = 5
for t in 1..3: stock_{t} = max(stock_{t-1} - poisson(2), 0) + t  # weekly
P(tar | plan="free") = 81 / 87
P(tar | smokes) = 18 of 20
P(tar[smokes=1] >= tar[smokes=0]) = 1
0.1 <= P(smokes) <= 20%
E(fee) <= 0.50"""
quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def test_every_kind_of_line_round_trips_through_text_and_json():
    model = parse(EVERY_LINE)
    assert str(model) == EVERY_LINE
    assert Model.model_validate_json(model.model_dump_json()) == model
    assert json.loads(model.model_dump_json())["version"] == 1


@pytest.mark.parametrize(
    "text",
    [
        "P(slippery | do(wet=0), rain=1)",
        "E(y[x=1, m=m[x=0]]) - E(y[x=0])",
        'P(ok[route := "large" if a == b else "small"] | not ok)',
        "P(passed[redraw(flaky)] | not passed)",
        "quantile(latency[cache=1] | latency=340, 0.95)",
        "E(salary[years=years + 1] | salary=81000) > 5 % (-3)",
        "adjusts(x, y, {z})",
        "cause(x=1, y=1 | a or b, c in {1, 2})",
    ],
)
def test_queries_round_trip(text):
    typed = parse_query(text)
    assert str(typed) == text
    assert Query.model_validate_json(typed.model_dump_json()) == typed


def python_expression(rng):
    """Unbracketed, so that precedence decides. Logic only ever sees comparisons, where Python too gives 1 or 0."""

    def joined(part, signs):
        return part() + "".join(f" {rng.choice(signs)} {part()}" for _ in range(rng.randrange(3)))

    def number():
        return rng.choice(["2", "3", "7", "x", "(-x)", "(x - 9)", "abs(x - 9)", "max(x, 4)", "2 ** -x", "2 ** x ** 2"])

    def amount():
        return rng.choice(["", "-"]) + joined(number, ["+", "-", "*", "//", "%"])

    def logic():
        signs = ["<", ">=", "==", "!=", "< 5 <="]
        return joined(lambda: f"{amount()} {rng.choice(signs)} {amount()}", ["and", "or", "and not"])

    return rng.choice([amount(), logic(), f"{amount()} if {logic()} else {amount()}"])


def test_expressions_mean_what_they_do_in_python():
    for text in map(python_expression, map(random.Random, range(300))):
        model = parse(f"x = 3\ny = {text}")
        assert query(model, "E(y)").value == pytest.approx(float(eval(text, {"x": 3}))), text
        assert parse(str(model)) == model


@pytest.mark.parametrize(
    ("text", "value"),
    [("42%", 0.42), ("42% - 2", -1.58), ("42 % 5", 2), ("42%(5)", 2), ("TRUE + False", 1), ("50% if 1 else 0", 0.5)],
)
def test_percentages_and_truth_values(text, value):
    assert query(parse(f"y = {text}"), "E(y)").value == pytest.approx(value)


@pytest.mark.parametrize("fact", ["0.25 <= P(late) <= 40%", "2/5 >= P(late) >= 1/4", "0.5 <= 2 * P(late) <= 0.8"])
def test_a_fact_between_two_numbers_bounds_both_ways(fact):
    assert query(parse(f"late in {{0, 1}}\n{fact}"), "P(late)").bounds == pytest.approx((0.25, 0.4))


@pytest.mark.parametrize(("text", "value"), [("ceil(n / 6)", 4), ("ceil(-n / 6)", -3), ("ceil(0.07 * 100)", 7)])
def test_ceil_rounds_up(text, value):
    assert query(parse(f"n in real\ny = {text}"), "E(y[n=19] | n=2)").value == value


def test_only_keywords_are_reserved_and_text_is_never_coerced():
    model = parse('do = "true"\nlatent = do == "true"\nassume = latent\nreal = assume\nmin = real\nof = min')
    assert query(model, "P(of | latent)").value == 1
    with pytest.raises(QueryError, match="text"):
        query(model, "P(do = true)")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rain = bernoulli(0.3)\n\nwet = rian", "line 3: `rian` is not defined. Did you mean `rain`"),
        ("x = bernouli(0.3)", "line 1: in `x`, `bernouli` is not a function. Did you mean `bernoulli`"),
        ("x = bernoulli(0,3)", r"Write `bernoulli\(p\)`"),
        ("a = 1\nx = a & a", "line 2.*Write `and`"),
        ("a = 1\nx = a = 1", "Write `==`"),
        ('a = bernoulli(0.5)\nx = "on" if a else 0', "mixes text and numbers"),
        ('p in {"a", "b"}\nx = p == "c"', "`p` cannot be `c`"),
        ('p in {"a", "b"}\nx = p + 1', "`p` is text"),
        ("p in {free, pro}", "Put text in quotes"),
        ("x in {0, 1}\nx = categorical({0: 0.5, 2: 0.5})", "`2` is not among its declared values"),
        ("x = bernoulli(0.5)\nx <-> y", "line 2: `x` has a mechanism"),
        ("x = bernoulli(0.5)\nz -> x", "omits `z`"),
        ("latent u\nx = u", "values are unsaid"),
        ("x -> y\nP(y | x) < 0.5", "`<=`"),
        ("x -> y\n0.3 <= P(y) <= 0.2", "smaller first"),
        ("x -> y\nP(x) <= P(y) <= 0.2", "two numbers"),
        ("x -> y\nP(y) = 30 of 20", "smaller first"),
        ("x -> y\nP(z) = 0.5", "line 2: `z` is not defined"),
        ("for t in 0..3: s_{t} = s_{t-1}", "step -1"),
        ("version 2\nx = 1", "Upgrade agentcf"),
        ("x = 1e101", "limit"),
        ("x = " + "-" * 101 + "1", "100 deep"),
        ("a = 1\nx = " + " * ".join(["a"] * 200), "100 deep"),
        ("for t in 1..999999999: s_{t} = 1", "100,000 statements"),
        pytest.param("x = 1\n" + "#" * 5_000_000, "5,000,000 characters", id="long"),
    ],
)
def test_an_error_names_the_place_and_the_fix(text, message):
    with pytest.raises(ModelError, match=message):
        parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y", "holds no term"),
        ("P(y) + x", "outside a term"),
        ("P(P(y))", "inside a term"),
        ("P(y | do(x))", "given no value"),
        ("P(y[x=2])", "cannot be set to `2`"),
        ("P(y | u)", "latent `u`"),
        ("quantile(y, 95)", "between 0 and 1"),
        ("quantile( | not y, 0.1)", "as in `quantile"),
        ("P(y[x=bernoulli(0.5)])", ":="),
        ("necessity(x)", "treatment, outcome"),
    ],
)
def test_a_bad_query_is_refused(text, message):
    with pytest.raises(QueryError, match=message):
        query(parse("latent u\nu -> x -> y"), text)


def test_json_statements_obey_the_same_rules_as_text():
    for name in ("x\ny = 2\nz", "not a name"):
        with pytest.raises(ModelError):
            Model.model_validate({"statements": [{"kind": "mechanism", "variable": name, "expression": "1"}]})


WORDS = 'x y P E ( ) [ ] { } , | = := ~ -> <-> 1 0.5 % - * ** / : " "a" not and if else in do bernoulli normal for \n #'


@quick
@given(st.lists(st.sampled_from(WORDS.split(" ")), max_size=12).map(" ".join))
def test_any_text_is_answered_or_refused_clearly(text):
    for model, question in ((f"x = bernoulli(0.5)\ny = {text}", "E(y)"), ("x -> y", f"P({text})"), (text, "P(x)")):
        try:
            assert query(parse(model), question, samples=500).status
        except AgentCFError as error:
            assert len(str(error)) > 20
