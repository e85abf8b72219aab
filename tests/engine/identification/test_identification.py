import functools
import itertools
import math
from fractions import Fraction

import networkx
import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import beta, fisher_exact
from support.oracles.hidden import (
    FAMILIES,
    FRONT_DOOR,
    WHOLE,
    decimal,
    hidden_model,
    log_rate,
    random_graph,
    trials,
    violation,
)

from agentcf import ImpossibleEvidence, ModelError, identify, parse, query

RATES = "x -> y\nP(y | x) = 0.8\nP(y | not x) = 0.6"
TRIAL = """z -> x\nx -> y\nx <-> y
P(x=0, y=0 | z=0) = 0.6\nP(x=0, y=1 | z=0) = 0.2\nP(x=1, y=0 | z=0) = 0.1\nP(x=1, y=1 | z=0) = 0.1
P(x=0, y=0 | z=1) = 0.2\nP(x=0, y=1 | z=1) = 0.1\nP(x=1, y=0 | z=1) = 0.2\nP(x=1, y=1 | z=1) = 0.5"""


@pytest.mark.parametrize(("family", "count"), [(0, 20), (1, 15), (2, 40), (3, 20)])
def test_points_equal_and_ranges_hold_the_truth_of_hidden_models(family, count):
    cached = functools.lru_cache(2)(parse)
    for trial in trials(7, count, [FAMILIES[family]]):
        assert not violation(query(cached(trial.model), trial.question), trial), trial


@pytest.mark.parametrize("seed", range(12))
def test_tian_and_pearls_bounds_hold_to_nine_digits_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    treated, untreated = log_rate(rng), log_rate(rng)
    model = parse(f"x -> y\nP(y | x) = {decimal(treated)}\nP(not y | not x) = {decimal(WHOLE - untreated)}")
    p, q = Fraction(treated, WHOLE), Fraction(untreated, WHOLE)
    for question, scale in {"necessity_and_sufficiency": 1, "necessity": p, "sufficiency": 1 - q}.items():
        answer, ends = query(model, f"{question}(x, y)"), (max(p - q, 0) / scale, min(p, 1 - q) / scale)
        assert answer.bounds == pytest.approx(tuple(map(float, ends)), rel=1e-9, abs=0) and answer.sharp


@pytest.mark.parametrize(
    ("facts", "question", "bounds"),
    [
        ("P(y | a) = 1e-9\nP(y | not a) = 1e-10", "necessity(a, y)", (0.9, 1)),
        ("P(y | a) >= 0.5\nP(y | not a) <= 0.000001\nP(a) <= 0.1", "P(a | y)", (0, 1)),
        ("P(y | a) >= 0.5\nP(y | not a) <= 0.0000001\nP(a) <= 0.0000001", "P(a | y)", (0, 1)),
        ("P(y | a) >= 0.5\nP(y | not a) = 1e-12\nP(a) = 1e-12", "P(a | y)", (1 / 3, 1 / 2)),
        ("P(y | a) = 1e-13\nP(y | not a) = 2e-13", "P(y)", (1e-13, 2e-13)),
        ("a <-> y\nP(a) = 0.999999999999\nP(y | a) = 1e-12", "P(y | do(a=1))", (1e-12, 2e-12)),
    ],
)
def test_tiny_rates_give_neither_a_false_point_nor_impossible_evidence(facts, question, bounds):
    answer = query(parse(f"a -> y\n{facts}"), question)
    assert answer.bounds == pytest.approx(bounds, rel=1e-9, abs=0) and answer.sharp


def test_tiny_rates_are_compared_and_contradicted_as_larger_ones_are():
    model = parse("x -> y\nP(y | x) = 2e-13\nP(y | not x) = 1e-13")
    assert query(model, "P(y | do(x=1)) > P(y | do(x=0))").verdict == "yes"
    assert query(model, "necessity_and_sufficiency(x, y) > 0").verdict == "yes"
    with pytest.raises(ModelError, match="No model"):
        query(parse("x -> y\nP(y) = 1.0e-12\nP(x, y) = 5.0e-12"), "P(x | y)")


def test_a_product_of_rates_too_small_for_a_float_is_not_zero():
    model = parse("x -> y\nP(x) = 1e-200\nP(y | x) = 1e-200\nP(y | not x) = 0")
    assert query(model, "P(x | y)").value == 1


def test_a_polynomial_program_does_not_leave_out_models_with_rare_evidence():
    model = parse("a -> y\na -> w\nP(w) = 1e-9\nP(w | a) = 0.5\nP(y | a) = 0.9\nP(y | not a) = 1e-9")
    low, high = query(model, "P(a | y)").bounds  # P(a) is at most 2e-9, and may be as near 0 as one likes.
    assert low == 0 and high >= 1.8 / 2.8 - 1e-9


def test_a_large_linear_program_keeps_a_rare_cell():
    model = hidden_model(np.random.default_rng(3), {"z": [], "w": [], "x": ["z", "w"], "y": ["x"]}, [("x", "y")], True)
    actual = model.run()
    answer = query(parse("\n".join([*model.graph(), *model.joint()])), "P(y[x=1] | not x)")
    truth = model.chance(model.run(x=1)["y"] == 1, actual["x"] == 0)
    assert answer.bounds[0] <= truth <= answer.bounds[1] and answer.sharp


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("P(talent | luck, fame) - P(talent | not luck, fame)", -0.3),
        ("P(not talent | fame=1 and luck=1)", 0.8),
        ("E(talent | fame, luck=0)", 0.5),
        ("P(fame[talent=0, luck=0])", 0.1),
    ],
)
def test_a_term_that_a_fact_states_needs_no_search(question, value):
    facts = "P(talent | luck, fame) = 0.2\nP(talent | not luck, fame) = 0.5\nP(fame | do(luck=0, talent=0)) = 10%"
    answer = query(parse(f"talent, luck -> fame\n{facts}"), question)
    assert (answer.value, answer.method) == (value, "substitution of the facts")


def test_facts_against_the_arrows_give_sharp_bounds_on_what_is_observed():
    answer = query(parse("x -> y\nP(x | y) = 0.8\nP(y) = 0.01"), "P(y | x)")
    assert answer.bounds == pytest.approx((0.008 / 0.998, 1)) and answer.sharp


def test_an_incomplete_table_beside_a_mechanism_has_its_extremes_at_the_missing_cells():
    lines = "z = bernoulli(0.3)\nx, z -> y\nP(x) = 40%\nP(y | x, not z) = 30%\nP(not y | not x, z) = 0.2"
    answer = query(parse(f"{lines}\nalarm = y or bernoulli(0.1)"), "P(x | alarm)")

    def posterior(both, neither):
        treated, untreated = 0.1 + 0.9 * (0.3 * both + 0.7 * 0.3), 0.1 + 0.9 * (0.3 * 0.8 + 0.7 * neither)
        return 0.4 * treated / (0.4 * treated + 0.6 * untreated)

    assert answer.bounds == pytest.approx((posterior(0, 1), posterior(1, 0))) and answer.sharp


@pytest.mark.parametrize("seed", range(10))
def test_bounds_equal_a_program_on_every_response_type(seed):
    model = hidden_model(np.random.default_rng(seed), {"z": [], "x": ["z"], "y": ["x"]}, [("x", "y")])
    types, actual = list(itertools.product(itertools.product((0, 1), repeat=2), repeat=2)), model.run()
    cells = list(itertools.product((0, 1), repeat=3))
    rows = [[fx[z] == x and fy[x] == y for fx, fy in types] for z, x, y in cells]
    chances = [model.chance((actual["x"] == x) & (actual["y"] == y), actual["z"] == z) for z, x, y in cells]
    treated = model.chance((actual["x"] & actual["y"]) == 1, actual["z"] == 1)
    objectives = {
        "average_effect(x, y)": [fy[1] - fy[0] for _, fy in types],
        "necessity_and_sufficiency(x, y)": [float(fy == (0, 1)) for _, fy in types],
        "P(not y[x=0] | x, y, z)": [(fx[1] and fy == (0, 1)) / treated for fx, fy in types],
    }
    for question, objective in objectives.items():
        ends = [sign * linprog(sign * np.array(objective), A_eq=rows, b_eq=chances).fun for sign in (1, -1)]
        answer = query(parse("\n".join([*model.graph(), *model.joint()])), question)
        assert answer.bounds == pytest.approx(ends, abs=1e-7) and answer.sharp


def test_manski_and_tian_pearl_bounds_are_special_cases():
    seen = "x -> y\nx <-> y\nP(x) = 0.4\nP(y | x) = 0.7\nP(y | not x) = 0.2"
    assert query(parse(seen), "P(y | do(x=1))").bounds == pytest.approx((0.28, 0.88))
    both = parse(f"{seen}\nP(y | do(x=0)) = 0.3\nP(y | do(x=1)) = 0.6")
    assert query(both, "necessity(x, y)").bounds == pytest.approx(((0.4 - 0.3) / 0.28, (0.7 - 0.48) / 0.28))
    assert query(both, "sufficiency(x, y)").bounds == pytest.approx(((0.6 - 0.4) / 0.48, (0.6 - 0.28) / 0.48))
    assert query(both, "effect_on_treated(x, y)").value == pytest.approx(0.7 - (0.3 - 0.12) / 0.4)


def test_natural_effects_follow_the_mediation_formula():
    model = parse(
        "x ~ bernoulli(0.5)\nm ~ bernoulli(0.2 + 0.5 * x)\ny ~ bernoulli(0.1 + 0.2 * x + 0.3 * m + 0.1 * x * m)"
    )
    assert query(model, "direct_effect(x, y, m)").value == pytest.approx(0.2 + 0.1 * 0.2)
    assert query(model, "indirect_effect(x, y, m)").value == pytest.approx(0.3 * 0.5)


def test_monotonicity_makes_necessity_a_point_and_is_suggested():
    assert query(parse(f"{RATES}\nP(y[x=1] >= y[x=0]) = 1"), "necessity(x, y)").value == pytest.approx(0.25)
    advice = query(parse(RATES), "necessity(x, y)").next_experiment
    assert (advice.kind, advice.value) == ("none", pytest.approx(0.25)) and "monotonicity" in advice.assumption


def test_an_instrument_gives_the_wald_ratio_and_the_experiment_has_its_cost():
    advice = query(parse(TRIAL), "average_effect(x, y)", costs={"do(x)": 50}).next_experiment
    assert (advice.kind, advice.cost, advice.width) == ("experiment", 51, 0)
    assert advice.value == pytest.approx((0.6 - 0.3) / (0.7 - 0.2)) and "Wald" in advice.assumption
    assert query(parse(TRIAL), "average_effect(x, y)", costs={"do(x)": math.inf}).next_experiment.kind == "none"


def test_a_cheap_look_at_the_latent_cause_beats_an_experiment():
    model = parse("latent gene\ngene -> smokes, cancer\nsmokes -> cancer")
    assert "gene" in query(model, "P(cancer | do(smokes=1))", costs={"gene": 2}).next_experiment.description


def test_an_experiment_narrows_necessity_without_settling_it():
    answer = query(parse("x -> y\nx <-> y\nP(x) = 0.4\nP(y | x) = 0.7\nP(y | not x) = 0.2"), "necessity(x, y)")
    assert answer.status == "not_identified" and answer.next_experiment.kind == "experiment"
    assert 0 < answer.next_experiment.width <= 0.3 / 0.7 + 1e-6


def test_partial_facts_give_a_point_or_name_the_missing_numbers():
    graph = "z -> x\nz, x -> y\nP(y | x, z) = 0.9\nP(y | x, not z) = 0.5"
    lacking = query(parse(graph), "P(y | do(x=1))")
    assert (lacking.bounds, lacking.missing) == (pytest.approx((0.5, 0.9)), ("P(z=1)",))
    assert (lacking.next_experiment.kind, lacking.next_experiment.width) == ("measurement", 0)
    answer = query(parse(f"{graph}\nP(z) = 0.25"), "P(y | do(x=1))")
    assert (answer.value, answer.estimand.text) == (pytest.approx(0.6), "sum_{z}[P(y=1 | z, x=1)*P(z)]")


def test_a_fact_about_a_stratum_that_may_be_empty_says_nothing_of_its_effect():
    assert query(parse("x -> y\nP(x, y) = 0"), "P(y | do(x=1))").status == "not_identified"


def test_facts_can_determine_an_input_behind_a_mechanism():
    model = parse("x in {0, 1}\ny = x or bernoulli(0.5)\nP(y) = 0.7")
    assert query(model, "P(y[x=0] | y)").value == pytest.approx(0.5 / 0.7)


def test_a_polynomial_problem_is_solved_or_bounded_from_outside_in_time():
    model = parse("x ~ bernoulli(0.5)\nm ~ bernoulli(0.7 if x else 0.4)\ny ~ bernoulli(0.8 if m else 0.5)")
    # Helped m and helped y, or hindered both; each link hinders at most 0.3 and 0.2 of the cases.
    exact = query(model, "necessity_and_sufficiency(x, y)")
    assert exact.bounds == pytest.approx((0.3 * 0.3, 0.6 * 0.5 + 0.3 * 0.2), abs=1e-5) and exact.sharp
    hurried = query(model, "necessity_and_sufficiency(x, y)", time_limit=1e-9)
    assert hurried.bounds[0] <= exact.bounds[0] + 1e-6 and hurried.bounds[1] >= exact.bounds[1] - 1e-6


def test_unknown_stratum_sizes_leave_the_extremes_of_the_strata():
    rates = "P(y | x, z) = 0.9\nP(y | not x, z) = 0.5\nP(y | x, not z) = 0.4\nP(y | not x, not z) = 0.3"
    answer = query(parse(f"z -> x\nz, x -> y\n{rates}"), "necessity(x, y)")
    assert answer.bounds == pytest.approx((0.1 / 0.4, 1)) and answer.sharp
    private = query(parse(f"w -> y\n{RATES}"), "necessity(x, y)")
    assert private.bounds == pytest.approx((0.25, 0.5)) and private.sharp


def test_a_network_too_large_for_a_program_still_gets_valid_bounds():
    lines = ["v0 ~ bernoulli(0.5)", *(f"v{i} ~ bernoulli(0.98 if v{i - 1} else 0.02)" for i in range(1, 25))]
    answer, stays = query(parse("\n".join(lines)), "necessity(v0, v24)"), (1 + 0.96**24) / 2
    assert answer.bounds == pytest.approx(((2 * stays - 1) / stays, 1)) and answer.sharp is False


def test_a_long_chain_of_rate_tables_is_checked_and_answered():
    links = [f"v{i} -> v{i + 1}\nP(v{i + 1} | v{i}) = 90%\nP(not v{i + 1} | not v{i}) = 0.9" for i in range(24)]
    answer = query(parse("\n".join(links)), "P(v24 | do(v0=1))")
    assert answer.value == pytest.approx((1 + 0.8**24) / 2) and not answer.warnings


def test_a_real_outcome_is_known_through_its_means_and_thresholds():
    model = parse("t in real\nx -> t\nE(t | x) = 120\nE(t | not x) = 300\nP(t > 500 | x) = 0.1")
    assert query(model, "average_effect(x, t)").value == pytest.approx(-180)
    assert query(model, "P(t > 900 | do(x=1))").bounds == pytest.approx((0, 0.1))
    assert query(model, "E(t[x=1] | not x, t > 500)").bounds == (-math.inf, math.inf)


def test_a_confounded_distribution_line_is_only_what_is_observed():
    model = parse("x ~ bernoulli(0.4)\ny ~ bernoulli(0.7 if x else 0.2)\nx <-> y")
    assert query(model, "P(y | do(x=1))").bounds == pytest.approx((0.28, 0.88))


def test_rounded_facts_move_within_half_a_digit_and_the_answer_says_so():
    answer = query(parse("x -> y\nP(x, y) = 33%\nP(x, not y) = 33%\nP(not x) = 33%"), "P(x)")
    assert answer.value == pytest.approx(2 / 3) and "rounding" in answer.warnings[0]


@pytest.mark.parametrize("places", [9, 11, 12, 13])
def test_a_joint_table_rounded_far_down_is_mended_silently(places):
    model = hidden_model(np.random.default_rng(places), *FRONT_DOOR)
    model.write = f"{{:.{places}f}}".format
    answer = query(parse("\n".join([*model.graph(), *model.joint()])), "P(y | do(x=1))")
    assert answer.value == pytest.approx(model.chance(model.run(x=1)["y"] == 1), abs=1e-7)
    assert (answer.method, answer.warnings) == ("identification", ())


@pytest.mark.parametrize("seed", [0, 2, 3, 4, 10, 12, 13])
def test_a_joint_table_rounded_to_three_digits_is_mended(seed):
    rng = np.random.default_rng(seed)
    model = hidden_model(rng, *random_graph(rng, 4))
    facts = [f"{fact.rpartition(' = ')[0]} = {float(fact.rpartition(' = ')[2]):.3f}" for fact in model.joint()]
    answer, truth = (
        query(parse("\n".join(model.graph() + facts)), "P(d | do(b=1))"),
        model.chance(model.run(b=1)["d"] == 1),
    )
    low, high = answer.bounds or (answer.value,) * 2
    assert low - 0.02 <= truth <= high + 0.02


@pytest.mark.parametrize(
    ("facts", "named", "innocent"),
    [
        ("P(w) = 0.3\nP(x, y) = 1/3\nP(x, not y) = 1/3\nP(not x) = 32/100", "32 / 100", "P(w)"),
        ("P(w) = 0.3\nP(x) = 0.50\nP(x, y) = 0.52", "0.52", "P(w)"),
        ("P(y | not x) = 0.2\nP(x) = 0\nP(y | x) = 0.3", "P(y | x)", "not x"),
        ("P(y | x) = 0.3\nP(w) = 0.50\nP(x) = 0.50\nP(w, x) = 0.40", "0.40", "P(y | x)"),
    ],
)
def test_a_contradiction_names_the_facts_involved(facts, named, innocent):
    with pytest.raises(ModelError) as error:
        query(parse(f"x, w -> y\n{facts}"), "P(y)")
    assert named in str(error.value) and innocent not in str(error.value)


def test_evidence_that_the_facts_rule_out_is_impossible():
    with pytest.raises(ImpossibleEvidence, match="`w`"):
        query(parse(f"{RATES}\nw in {{0, 1}}\nP(w) = 0"), "P(y | x, w)")


def clopper_pearson(count, trials):
    low, high = beta.ppf(0.025, count, trials - count + 1), beta.ppf(0.975, count + 1, trials - count)
    return low if count else 0, high if count < trials else 1


def split_test(old, new, question="P(sale | do(page=1)) > P(sale | do(page=0))"):
    facts = "P(sale | do(page=0)) = {} of {}\nP(sale | page) = {} of {}".format(*old, *new)
    return query(parse(f"page -> sale\n{facts}"), question)


@pytest.mark.parametrize("counts", [(0, 20), (1, 1), (3, 100_000), (500, 1000)])
def test_one_count_has_clopper_and_pearsons_interval(counts):
    interval = query(parse("x -> y\nP(y | x) = {} of {}".format(*counts)), "P(y | do(x=1))").interval
    low, high = clopper_pearson(*counts)
    assert (interval.low, interval.high) == pytest.approx((low, high), abs=0.015 * (high - low))


def test_a_split_test_has_a_centred_interval_and_earns_its_verdict():
    answer = split_test((100, 1000), (80, 1000))
    assert (answer.interval.low, answer.interval.high) == pytest.approx((-0.046, 0.006), abs=0.001)
    assert answer.verdict == "unknown"


@pytest.mark.parametrize(
    ("old", "new"), [((0, 20), (4, 20)), ((0, 20), (6, 20)), ((100, 100_000), (1, 30)), ((2, 900), (12, 1000))]
)
def test_the_verdicts_on_a_difference_and_a_ratio_are_those_of_fishers_test(old, new):
    table = [[count, trials - count] for count, trials in (new, old)]
    expected = "yes" if fisher_exact(table, alternative="greater").pvalue < 0.025 else "unknown"
    assert split_test(old, new).verdict == expected
    assert split_test(old, new, "P(sale | do(page=0)) / P(sale | do(page=1)) < 1").verdict == expected


def test_a_product_of_rates_that_were_never_seen_is_not_certainly_zero():
    answer = query(parse("a, b -> y\nP(a) = 0 of 20\nP(b) = 0 of 20"), "P(a, b)")
    draws = np.random.default_rng(0).beta(1, 20, (2, 100_000)).prod(axis=0)
    assert not answer.exact and 1 <= answer.interval.high / np.quantile(draws, 0.975) < 1.5


def test_a_count_of_zero_makes_nothing_impossible():
    assert split_test((0, 20), (3, 20), "P(sale | page) / P(sale | not page) > 1").verdict == "unknown"
    assert split_test((0, 20), (0, 20), "P(page | sale)").status == "not_identified"


@pytest.mark.parametrize("other", ["P(y | x) = 10 of 300", "P(not y | x=1) = 290 of 300", "P(y[x=1]) = 10 of 300"])
def test_two_counts_of_one_rate_pool_in_either_order(other):
    lines = ["P(y | x) = 0 of 100", other]
    first, second = (query(parse("\n".join(["x -> y", *each])), "P(y | x)") for each in (lines, lines[::-1]))
    assert first.value == second.value == 10 / 400 and first.interval == second.interval
    assert (first.interval.low, first.interval.high) == pytest.approx(clopper_pearson(10, 400), abs=5e-4)


@pytest.mark.parametrize(
    "again", ["P(not y | x) = 2 of 20", "P(x) = 20 of 50\nP(y | not x) = 9 of 30\nP(y) = 27 of 50"]
)
def test_the_same_cases_counted_another_way_are_not_more_evidence(again):
    interval = query(parse(f"x -> y\nP(y | x) = 18 of 20\n{again}"), "P(y | x)").interval
    assert (interval.low, interval.high) == pytest.approx(clopper_pearson(18, 20), abs=0.005)


def test_counts_of_one_rate_that_chance_cannot_explain_conflict():
    with pytest.raises(ModelError, match=r"conflict.*10 of 100.*45 of 100"):
        query(parse("x -> y\nP(y | x) = 10 of 100\nP(y | x) = 45 of 100"), "P(y | x)")


def test_counts_give_an_estimate_with_an_interval_apart_from_the_bounds():
    model = parse("x -> y\nP(y | x) = 18 of 20\nP(y | not x) = 100 of 200\nw in {0, 1}\nP(w) = 0.2")
    point = query(model, "P(y | do(x=1))")
    assert (point.value, point.exact, point.bounds) == (pytest.approx(0.9), False, None)
    assert (point.interval.low, point.interval.high) == pytest.approx(clopper_pearson(18, 20), abs=0.005)
    ranged = query(model, "necessity_and_sufficiency(x, y)")
    assert ranged.bounds == pytest.approx((0.4, 0.5)) and ranged.interval.low < 0.4 < 0.5 < ranged.interval.high
    assert query(model, "P(w)").exact


def test_the_front_door_and_napkin_formulas():
    front = identify(parse("x -> m -> y\nx <-> y"), "P(y | do(x=1))")
    assert front.estimand.text == "sum_{m}[P(m | x=1)*sum_{x'}[P(x')*P(y=1 | x', m)]]"
    assert r"\sum_{\text{m}}" in front.estimand.latex and (front.front_door, front.back_door) == (("m",), ())
    napkin = identify(parse("w -> z -> x -> y\nw <-> x\nw <-> y"), "P(y | do(x=1))")
    assert napkin.identified and "/" in napkin.estimand.text and napkin.instruments == {"z": ("w",)}


@pytest.mark.parametrize(
    ("graph", "question", "blocker"),
    [
        ("x -> y\nx <-> y", "P(y | do(x=1))", "hedge"),
        ("x -> m -> y\nx <-> m", "P(y | do(x=1))", "hedge"),
        ("x -> y", "P(y[x=1], y[x=0])", "two worlds"),
        ("x -> m -> y\nx -> y\nm <-> y", "E(y[x=1, m=m[x=0]])", "two values of `x`"),
        ("x -> z -> y\nx <-> z", "P(y | do(x=1), z)", None),
        ("x -> y", "P(y[x=1] | x, y)", None),
        ("x -> w -> y\nd -> z -> y\nx <-> y", "P(y[x=0] | x=1, z[d=1]=1, d=1)", None),
    ],
)
def test_identify_names_what_blocks_a_query(graph, question, blocker):
    found = identify(parse(graph), question)
    assert found.identified if blocker is None else blocker in found.reason


def test_every_back_door_set_is_valid_and_minimal():
    for rng in map(np.random.default_rng, range(40)):
        lines = [f"v{a} -> v{b}" for a, b in itertools.combinations(range(8), 2) if rng.random() < 0.4 or b == a + 1]
        model = parse("\n".join([*lines, "v{} <-> v{}".format(*rng.choice(8, 2, replace=False))]))
        for found in identify(model, "P(v7 | do(v5=1))").back_door:
            subsets = [found, *itertools.combinations(found, len(found) - 1)] if found else [found]
            verdicts = [query(model, f"adjusts(v5, v7, {{{', '.join(each)}}})").verdict for each in subsets]
            assert verdicts == ["yes"] + ["no"] * len(found)


def test_adjustment_sets_and_conditional_instruments():
    found = identify(parse("a -> x\na -> b -> y\nx -> y\nz -> x\nw -> z, y"), "P(y | do(x=1))")
    assert {frozenset(each) for each in found.back_door} == set(map(frozenset, ["az", "aw", "bz", "bw"]))
    assert found.instruments["z"] == ("w",)


def test_an_instrument_may_need_a_condition_and_act_through_another_variable():
    model = parse(
        "region -> mail, renewed\nmail -> opened -> upgraded -> renewed\nopened <-> renewed\nupgraded <-> renewed"
    )
    assert identify(model, "P(renewed | do(upgraded=1))").instruments == {"mail": ("region",)}


def test_instruments_are_valid_and_one_is_found_whenever_there_is_one():
    for rng in map(np.random.default_rng, range(40)):
        arrows = [(a, b) for a, b in itertools.combinations("abcdxy", 2) if rng.random() < 0.4 or a == "x"]
        hidden = [("x", "y"), *(rng.choice(list("abcdxy"), 2, replace=False) for _ in range(2))]
        graph = networkx.DiGraph([*arrows, *((at, end) for at, pair in enumerate(hidden) for end in pair)])
        graph.add_nodes_from("abcd")
        cut = networkx.restricted_view(graph, [], [("x", "y")])
        valid = {
            (z, given)
            for z in "abcd"
            for size in range(4)
            for given in itertools.combinations(sorted(set("abcd") - {z}), size)
            if networkx.is_d_separator(cut, z, "y", set(given))
            and not networkx.is_d_separator(graph, z, "x", set(given))
        }
        lines = [*(f"{a} -> {b}" for a, b in arrows), *(f"{a} <-> {b}" for a, b in hidden)]
        found = identify(parse("\n".join(lines)), "P(y | do(x=1))").instruments
        assert {(z, tuple(sorted(given))) for z, given in found.items()} <= valid and bool(found) == bool(valid), lines


@pytest.mark.parametrize("seed", range(12))
def test_graph_verdicts_hold_in_a_hidden_model(seed):
    rng = np.random.default_rng(seed)
    hidden = hidden_model(rng, *random_graph(rng, 4))
    model, actual = parse("\n".join(hidden.graph())), hidden.run()
    for x, y, z in itertools.permutations("abcd", 3):
        strata = [(actual[z] == 0), (actual[z] == 1)]
        given = [[hidden.chance(actual[y] == 1, (actual[x] == v) & stratum) for stratum in strata] for v in (0, 1)]
        if query(model, f"separated({x}, {y}, {{{z}}})").verdict == "yes":
            assert given[0] == pytest.approx(given[1])
        if query(model, f"adjusts({x}, {y}, {{{z}}})").verdict == "yes":
            adjusted = np.dot(given[1], [hidden.chance(stratum) for stratum in strata])
            assert adjusted == pytest.approx(hidden.chance(hidden.run(**{x: 1})[y] == 1))


@pytest.mark.parametrize(
    ("question", "verdict"),
    [
        ("separated(a, b)", "yes"),
        ("separated(a, b, {d})", "no"),
        ("separated(a, e, {c})", "no"),
        ("separated(a, d, {c})", "yes"),
        ("affects(a, d)", "yes"),
        ("affects(a, e)", "no"),
    ],
)
def test_colliders_open_when_they_or_their_effects_are_given(question, verdict):
    assert query(parse("a, b -> c -> d\nc <-> e"), question).verdict == verdict


@pytest.mark.parametrize("evidence", ["m=0, y=3", "m=0 and y=3"])
def test_a_reading_of_a_continuous_variable_is_not_impossible_evidence(evidence):
    model = parse("m = bernoulli(0.5)\ny ~ normal(2 + 0.2 * m, 0.3)")
    assert query(model, f"E(y[m=1] | {evidence})").status == "not_identified"
