import math

import numpy as np
import pytest
from scipy import integrate, stats

from agentcf import ImpossibleEvidence, parse, query


def near(answer, truth):
    """Within twice the 95% interval's half-width, which is itself small."""
    half = (answer.interval.high - answer.interval.low) / 2
    return abs(answer.value - truth) <= 2 * half < 0.1 * max(abs(truth), 1)


@pytest.mark.parametrize("seed", range(15))
def test_gaussian_counterfactuals_match_matrix_conditioning(seed):
    rng = np.random.default_rng(seed)
    links, means, sds = (
        np.tril(rng.normal(size=(6, 6)).round(2), -1),
        rng.normal(size=6).round(2),
        rng.uniform(0.5, 2, 6).round(2),
    )
    lines = [
        " + ".join([f"v{i} = normal({means[i]}, {sds[i]})", *(f"{links[i, j]} * v{j}" for j in range(i))])
        for i in range(6)
    ]
    seen = sorted(rng.choice(6, 3, replace=False))
    values, spread = rng.normal(size=3).round(2), np.linalg.inv(np.eye(6) - links)[seen]
    gain = np.diag(sds**2) @ spread.T @ np.linalg.inv(spread @ np.diag(sds**2) @ spread.T)
    mean, cov = means + gain @ (values - spread @ means), (np.eye(6) - gain @ spread) @ np.diag(sds**2)
    links[2] = 0
    row = np.linalg.inv(np.eye(6) - links)[5]
    level, row[2] = 1.5 * row[2], 0
    truth = stats.norm(level + row @ mean, math.sqrt(max(row @ cov @ row, 1e-30)))
    model, given = parse("\n".join(lines)), ", ".join(f"v{i}={v}" for i, v in zip(seen, values, strict=True))
    assert query(model, f"E(v5[v2=1.5] | {given})").value == pytest.approx(truth.mean())
    assert query(model, f"P(-1 < v5[v2=1.5] < 2 | {given})").value == pytest.approx(truth.cdf(2) - truth.cdf(-1))
    assert query(model, f"quantile(v5[v2=1.5] | {given}, 0.9)").value == pytest.approx(truth.ppf(0.9))


def test_a_mixture_weighs_its_branches_by_density():
    answer = query(parse("slow = bernoulli(0.2)\nt = normal(9, 3) if slow else normal(2, 1)"), "P(slow | t=4)")
    slow, fast = 0.2 * stats.norm.pdf(4, 9, 3), 0.8 * stats.norm.pdf(4, 2, 1)
    assert (answer.value, answer.exact) == (pytest.approx(slow / (slow + fast)), True)


@pytest.mark.parametrize("noise", ["normal(1, 1)", "uniform(-1, 3)"])
def test_a_value_with_mass_outweighs_any_density(noise):
    model = parse(f"on = bernoulli(0.9)\ncost = {noise} if on else 0")
    assert (query(model, "P(on | cost=0)").value, query(model, "P(on | cost=2)").value) == (0, 1)


def test_invertible_mechanisms_are_exact():
    model = parse("x = uniform(1, 5)\ny = x ** 2 * exp(normal(0, 0.3))\nz = sqrt(y + exponential(1))")
    answer = query(model, "E(z[x=3] | x=2, y=5, z=3)")
    assert (answer.value, answer.exact, answer.method) == (pytest.approx(math.sqrt(45 / 4 + 4)), True, "inversion")


def test_a_value_outside_the_support_is_impossible():
    with pytest.raises(ImpossibleEvidence, match="x=1"):
        query(parse("x = uniform(0, 2)\ny = x + exponential(1)"), "E(y[x=0] | x=1, y=0.5)")


def folded(scale):
    return lambda x: stats.norm.pdf(scale, x) + stats.norm.pdf(-scale, x)


LIKELIHOODS = {
    "x + exponential(2)": lambda x: stats.expon.pdf(1.5 - x, scale=0.5),
    "x * lognormal(0, 0.5)": lambda x: stats.lognorm.pdf(1.5, 0.5, scale=x),
    "x / uniform(0.2, 1)": lambda x: x * (0.2 <= x / 1.5 <= 1),
    "(x + 1) ** uniform(0, 1)": lambda x: (x >= 0.5) / math.log(x + 1),
    "abs(x + normal(0, 1))": folded(1.5),
    "(x + normal(0, 1)) ** 2": folded(math.sqrt(1.5)),
    "max(0, 2 * x - exponential(1))": lambda x: stats.expon.pdf(2 * x - 1.5),
    "min(exponential(1) / x, exponential(3))": lambda x: stats.expon.pdf(1.5, scale=1 / (x + 3)),
    "exponential(1) if x > 1 else uniform(0, 2)": lambda x: math.exp(-1.5) if x > 1 else 0.5,
    "exponential(1) * (x > 0.5) + uniform(0, 1) * (x > 1.5)": lambda x: (
        (x > 0.5) * math.exp(-1.5) * (math.e - 1 if x > 1.5 else 1)
    ),
    "3 * exp(u + x) / (1 + exp(u + x))\nu = normal(0, 1)": lambda x: stats.norm.pdf(x),
    "u * u + x * u\nu = normal(0, 1)": lambda x: sum(stats.norm.pdf(np.roots([1, x, -1.5]))) / math.sqrt(x * x + 6),
    "log(x + exponential(1))": lambda x: math.exp(x),
    "3 * tanh(x + normal(0, 1))": lambda x: stats.norm.pdf(math.atanh(0.5), x),
}


@pytest.mark.parametrize("mechanism", LIKELIHOODS)
def test_sampling_conditions_by_density(mechanism):
    likelihood, cuts = LIKELIHOODS[mechanism], [0.3, 0.5, 0.75, 1, 1.5]
    total, moment = (integrate.quad(lambda x, k=k: x**k * likelihood(x), 0.1, 2, points=cuts)[0] for k in (0, 1))
    answer = query(parse(f"x = uniform(0.1, 2)\ny = {mechanism}"), "E(x | y=1.5)", samples=20_000)
    assert near(answer, moment / total) and not answer.exact and answer.effective_sample_size > 500


def test_an_observed_sum_is_explained_by_its_parents_noise():
    model = parse("a = exponential(1)\nb = exponential(1)\nleft = 2 * a\ntotal = left - a + b")
    assert near(query(model, "E(total[b=0] | total=3)", samples=20_000), 1.5)
    assert near(query(parse("a = uniform(0, 1)\nb = a + a\nc = b + normal(0, 1)"), "E(c | b=1)", samples=20_000), 1)


def test_counts_observed_given_a_continuous_rate():
    model = parse("rate = exponential(1)\nn ~ poisson(rate)\nm ~ poisson(2 * rate)")
    assert near(query(model, "E(rate | n=3, m=4)", samples=20_000), 8 / 4)


def test_gumbel_choices_keep_their_posterior_noise():
    before, after = np.array([0.5, 0.3, 0.2]), np.array([0.2, 0.3, 0.5])
    weights = ", ".join(f'"{name}": {q} if hard else {p}' for name, p, q in zip("abc", before, after, strict=True))
    model = parse(f"hard = bernoulli(0.5)\ntool = gumbel_max({{{weights}}})")
    stays = 1 / np.maximum(before / before[1], after / after[1]).sum() / before[1]
    assert near(query(model, 'P(tool[hard=1] = "b" | not hard, tool="b")', samples=20_000), stays)
    assert query(model, 'P(tool[hard=1] = "a" | not hard, tool="b")', samples=20_000).value == 0
    assert query(model, 'P(tool = "c" | do(hard=1))').exact


def test_sampling_is_seeded_and_abstains_on_too_few_effective_samples():
    model = parse("x = exponential(1)")
    values = [query(model, "E(x | x > 1)", seed=seed, samples=2000).value for seed in (1, 1, 2)]
    assert values[0] == values[1] != values[2]
    assert near(query(model, "E(x | x > 12)", samples=20_000), 13)
    rare = query(model, "E(x | x > 120)", samples=2000)
    assert (rare.status, rare.value) == ("abstained", None) and "samples" in rare.reason


def test_sampled_intervals_cover_the_truth():
    model = parse("x = exponential(1)\ny = x + exponential(1)")
    intervals = [query(model, "P(y[x=0] > 0.5 | y=2)", seed=seed, samples=1000).interval for seed in range(200)]
    assert 0.90 <= np.mean([each.low <= 0.75 <= each.high for each in intervals]) <= 0.99


@pytest.mark.parametrize(
    ("text", "question", "expected"),
    [
        ("bill = 80 * h + x", "E(bill[h=5] | h=3, bill=290)", 450),
        ("bill = 80 * h + x + normal(0, 9)", "E(bill[h=5] | h=3, bill=290)", 450),
        ("bill = 80 * h + x", "E(bill[h=5]) - E(bill[h=3])", 160),
        ("s = h + x\nd = h - x", "E(s[x=0] | s=5, d=1)", 3),
        ("bill = h * x ** 3", "E(bill[h=5] | h=2, bill=54)", 135),
        ("bill = h * exp(x / 2)", "E(bill[x=x + 2] | h=2, bill=6)", 6 * math.e),
        ("bill = h + max(0, x - 5)", "E(bill[x=2 * x] | h=1, bill=3)", 10),
        ("bill = 2 * x if x > 10 else x + h", "E(x | h=1, bill=30)", 15),
        ("bill = h + x ** 2", "E(x | h=1, bill=10)", (-3, 3)),
        ("bill = h + max(0, x - 5)", "E(x | h=1, bill=1)", (-math.inf, 5)),
        ("bill = 80 * h + x", "E(bill[h=5] | h=3)", (-math.inf, math.inf)),
    ],
)
def test_real_inputs_are_solved_for_or_ranged_over(text, question, expected):
    answer = query(parse(f"h in real\nx in real\n{text}"), question)
    assert (answer.bounds or answer.value) == pytest.approx(expected) and answer.exact


def test_an_infinite_end_is_null_in_json():
    answer = query(parse("x in real\ny = abs(x)\nz = y - 1"), "E(y[x=x + 1] + z | z=2)")
    assert answer.model_dump(mode="json")["bounds"] == [4, 6]
    assert query(parse("x in real"), "E(x)").model_dump(mode="json")["bounds"] == [None, None]


def test_continuous_rates_give_means_but_not_this_case():
    model = parse("x ~ normal(0, 1)\ny ~ normal(2 * x, 1)")
    assert query(model, "E(y[x=1] - y[x=0])").value == pytest.approx(2)
    assert query(model, "E(y[x=1] | x=1, y=3)").value == 3
    assert query(model, "E(y[x=1] | x=0, y=3)").status == "not_identified"


def test_facts_can_feed_a_continuous_mechanism():
    model = parse("z -> x\nP(z) = 1/2\nP(x | z) = 4/5\nP(x | not z) = 2/5\ny = 10 * x + normal(0, 1)")
    assert query(model, "E(y)").value == pytest.approx(6)


def test_a_whole_distribution_has_quantiles_and_a_predictive_interval():
    answer = query(parse("x = normal(10, 2)\ny = 3 * x"), "distribution(y)")
    assert dict(answer.result.quantiles)[0.9] == pytest.approx(stats.norm.ppf(0.9, 30, 6))
    assert (answer.result.sd, answer.interval.kind) == (pytest.approx(6), "predictive")
    texts = query(parse('p = categorical({"a": 0.25, "b": 0.75})'), "distribution(p)")
    assert texts.result.probabilities == (("b", 0.75), ("a", 0.25))
