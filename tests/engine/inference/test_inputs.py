import itertools
import math
import random

import pytest

from agentcf import ImpossibleEvidence, parse, query

TAKINGS = """rise in {0, 1}
p in real
v in real
price = p * (1.1 if rise else 1)
volume = v * (0.96 if rise else 1)
"""


@pytest.mark.parametrize(
    ("lines", "question", "expected"),
    [
        ("y = price * volume", "E(y[rise=0] | rise, y=5280)", 5000),
        ("y = price / volume", "E(y[rise=0] | rise, y=11)", 9.6),
        ("y = price * volume", "E(y[p=2 * p, v=v / 4] | y=80)", 40),
        ("y = price * volume", "P(y[rise=0] > 4999 | rise, y=5280)", 1),
        ("y = price * volume", "E(y[rise=0] | rise, y=0)", 0),
        ("y = price * volume", "E(y[rise=1] / y[rise=0])", 1.056),
        ("y = price * volume * lognormal(0, 1)", "E(y[rise=0] | rise, y=5280)", 5000),
        ("y = price * volume\nz = y + binomial(4, 0.5)", "E(z[rise=0] | rise, y=5280)", 5002),
        ("y = price * volume\nm = price / volume", "E(p * p | not rise, y=12, m=3)", 36),
        ("y = price ** 0.3 * volume ** 0.7", "E(y[p=2 * p] | not rise, y=10)", 10 * 2**0.3),
        ("y = price * volume", "E(y[rise=0] | y=5280)", (5000, 5280)),
        ("y = price * volume + price", "E(y[rise=0] | rise, y=5280)", (-math.inf, math.inf)),
        ("y = price * volume", "E(y[p=3] | rise, y=5280)", (-math.inf, math.inf)),
        ("y = abs(p) if rise else -abs(p)", "E(y)", (-math.inf, math.inf)),
    ],
)
def test_products_and_ratios_are_solved_just_where_the_evidence_fixes_them(lines, question, expected):
    answer = query(parse(TAKINGS + lines), question)
    assert (answer.bounds or answer.value) == pytest.approx(expected) and answer.exact


@pytest.mark.parametrize(
    ("lines", "question", "expected"),
    [
        ("y = x < 0 and off", "P(y | x < 0, off)", 1),
        ("y = x < 0 and off", "P(y[off=1] | x < -3, not off)", 1),
        ("y = x < 0 and off", "P(y[off=1] | x <= 0, not off)", (0, 1)),
        ("y = x < 0 and bernoulli(0.9)", "P(y | x < 0)", 0.9),
        ("y = x * 9 / 5 + 32 <= 32", "P(y[x=x - 2] | x < 2)", 1),
        ("y = x > z", "P(y[z=z - 1] | y)", 1),
        ("y = x / z ** 2 > 30 and off", "P(y[off=1] | x / z ** 2 > 35)", 1),
        ("y = (10 if x > 0 else 0) + uniform(0, 2)", "E(y | x > 1)", 11),
    ],
)
def test_what_is_seen_of_a_real_input_settles_its_comparisons(lines, question, expected):
    answer = query(parse(f"x in real\nz in real\noff in {{0, 1}}\n{lines}"), question)
    assert (answer.bounds or answer.value) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(12))
def test_comparisons_of_real_inputs_match_a_fine_grid(seed):
    rng = random.Random(seed)

    def test():
        side = rng.choice(["x", "z", "x + z", "x - z", "abs(x)", "max(x, z)", "x + coin"])
        return f"{side} {rng.choice(['<', '<=', '>', '==', '!='])} {rng.randint(-1, 1)}"

    seen, asked = (f"{test()} {rng.choice(['and', 'or'])} {test()}" for _ in range(2))
    rules, chances = [compile(each, "rule", "eval") for each in (seen, asked)], []
    for x, z in itertools.product([step / 4 for step in range(-14, 15)], repeat=2):
        cases = [({"x": x, "z": z, "coin": coin}, chance) for coin, chance in ((0, 0.7), (1, 0.3))]
        if kept := [(case, chance) for case, chance in cases if eval(rules[0], case)]:
            chances.append(sum(p * eval(rules[1], case) for case, p in kept) / sum(p for _, p in kept))
    model = parse(f"x in real\nz in real\ncoin = bernoulli(0.3)\nseen = {seen}\nasked = {asked}")
    if not chances:
        with pytest.raises(ImpossibleEvidence):
            query(model, "P(asked | seen)")
    else:
        answer = query(model, "P(asked | seen)")
        assert (answer.bounds or (answer.value,) * 2) == pytest.approx((min(chances), max(chances)))


def test_the_mean_of_a_sum_over_many_worlds_is_exact():
    lines = [f"c{at} = bernoulli(0.3)" for at in range(30)]
    model = parse("\n".join([*lines, "y = " + " + ".join(f"{2**at} * c{at}" for at in range(30)), "some = c0 or c1"]))
    answer = query(model, f"E({' + '.join(f'y[c{at}=1]' for at in range(30))} | some)")
    means = [0.3 / 0.51] * 2 + [0.3] * 28
    truth = sum(2**at * (1 if at == world else means[at]) for at in range(30) for world in range(30))
    assert (answer.value, answer.exact) == (pytest.approx(truth, rel=1e-12), True)


def test_the_mean_of_a_sum_of_any_noise_is_exact():
    model = parse("fire = bernoulli(1e-6)\nloss = lognormal(0, 1) + 1e9 * fire - exponential(4) / 2")
    answer = query(model, "E(loss)")
    assert (answer.value, answer.exact) == (pytest.approx(math.exp(0.5) + 1000 - 1 / 8), True)
