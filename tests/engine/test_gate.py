import functools
import itertools
import math

import numpy as np
import pytest
from oracles.hidden import hidden_model, random_graph, trials, violation
from scipy.optimize import linprog

from agentcf import ImpossibleEvidence, ModelError, identify, parse, query

RATES = "x -> y\nP(y | x) = 0.8\nP(y | not x) = 0.6"
TRIAL = """z -> x\nx -> y\nx <-> y
P(x=0, y=0 | z=0) = 0.6\nP(x=0, y=1 | z=0) = 0.2\nP(x=1, y=0 | z=0) = 0.1\nP(x=1, y=1 | z=0) = 0.1
P(x=0, y=0 | z=1) = 0.2\nP(x=0, y=1 | z=1) = 0.1\nP(x=1, y=0 | z=1) = 0.2\nP(x=1, y=1 | z=1) = 0.5"""


def test_points_equal_and_ranges_hold_the_truth_of_hidden_models():
    cached = functools.lru_cache(2)(parse)
    for model, question, truth, must_be_point in trials(seed=7, count=120):
        assert not violation(query(cached(model), question, time_limit=0.5), truth, must_be_point), (model, question)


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


def test_counts_give_an_estimate_with_an_interval_apart_from_the_bounds():
    model = parse("x -> y\nP(y | x) = 18 of 20\nP(y | not x) = 100 of 200\nw in {0, 1}\nP(w) = 0.2")
    point = query(model, "P(y | do(x=1))")
    assert (point.value, point.exact, point.bounds) == (pytest.approx(0.9), False, None)
    assert (point.interval.low, point.interval.high) == pytest.approx((0.716, 0.979), abs=0.03)
    ranged = query(model, "necessity_and_sufficiency(x, y)", time_limit=2)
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
