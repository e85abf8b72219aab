import math
import random

import pytest
from support.oracles.enumeration import actual_causes, events, random_toy

from agentcf import (
    ImpossibleEvidence,
    QueryError,
    abduce,
    causes,
    knockout,
    parse,
    parse_query,
    query,
    rank_interventions,
)

BOTTLE = """suzy = bernoulli(0.5)
billy = bernoulli(0.5)
suzy_hits = suzy
billy_hits = billy and not suzy_hits
shatters = suzy_hits or billy_hits"""


def sets(found):
    return [list(cause.variables) for cause in found]


@pytest.mark.parametrize("seed", range(50))
def test_causes_their_chances_and_responsibility_match_the_definition(seed):
    rng = random.Random(seed)
    toy = random_toy(rng, 6, noisy=0.3)
    actual = toy.run({key: rng.randint(0, 1) for key in toy.noise})
    seen = actual if seed % 2 else {name: actual[name] for name in ("v0", "v2", "v5")}
    cases = [(actual_causes(toy, u, "v5"), p) for u, p in toy.cases() if seen.items() <= toy.run(u).items()]
    expected, found = {}, {}
    for listed, p in cases:
        for cause in listed:
            expected[frozenset(cause)] = expected.get(frozenset(cause), 0) + p / sum(p for _, p in cases)
    for cause in causes(parse(toy.text), f"v5={actual['v5']}", given=events(seen)):
        found[frozenset(cause.variables)] = found.get(frozenset(cause.variables), 0) + cause.probability
        sizes = {
            len(each) + w for listed, _ in cases for each, w in listed.items() if set(each) == set(cause.variables)
        }
        assert round(1 / cause.responsibility) in sizes
    assert found == pytest.approx(expected)


def test_a_pre_empted_throw_is_not_a_cause_though_neither_is_but_for():
    model = parse(BOTTLE)
    found = causes(model, "shatters=1", given="suzy=1, billy=1")
    assert sets(found) == [["suzy"], ["suzy_hits"]]
    assert (found[0].witness, found[0].but_for, found[0].responsibility) == ({"billy_hits": 0}, False, 0.5)
    assert query(model, "cause(billy=1, shatters=1 | suzy)").verdict == "no"
    role = query(model, "cause(suzy=1, shatters=1)")
    assert (role.verdict, role.result.but_for, role.result.part_of_cause) == ("yes", 0.5, 0.5)


def test_over_determination_makes_one_joint_cause():
    (cause,) = causes(parse("a = bernoulli(0.5)\nb = bernoulli(0.5)\nfire = a or b"), "fire", given="a, b")
    assert (cause.variables, cause.alternative, cause.responsibility) == ({"a": 1, "b": 1}, {"a": 0, "b": 0}, 0.5)


def test_the_abnormal_cause_comes_first():
    model = parse("oxygen = bernoulli(0.99)\nspark = bernoulli(0.01)\nfire = oxygen and spark")
    assert sets(causes(model, "fire")) == [["spark"], ["oxygen"]]


def test_causes_take_text_numbers_and_wide_gates():
    model = parse('plan = categorical({"free": 0.5, "pro": 0.5})\nn = binomial(3, 0.5)\ncut = plan == "free" and n > 1')
    assert [cause.variables for cause in causes(model, "cut", given="n=3")] == [{"n": 3}, {"plan": "free"}]
    names = [f"f{i}" for i in range(40)]
    wide = parse("\n".join([*(f"{name} in {{0, 1}}" for name in names), "down = " + " or ".join(names)]))
    assert sets(causes(wide, "down", given=", ".join(f"{n}={int(n in ('f3', 'f30'))}" for n in names))) == [
        ["f3", "f30"]
    ]


def test_an_open_input_leaves_the_chance_of_a_cause_unsaid():
    model = parse("a in {0, 1}\nb in {0, 1}\nc = bernoulli(0.5)\ny = a or (b and c)")
    assert {cause.probability for cause in causes(model, "y", given="b, c")} == {None}
    assert query(model, "cause(b, y | not c)").verdict == "no"


def test_too_many_open_cases_are_sampled_and_labelled():
    names = [f"f{i}" for i in range(10)]
    model = parse("\n".join([*(f"{name} = bernoulli(0.1)" for name in names), "down = " + " or ".join(names)]))
    answer = query(model, "cause(f0, down)")
    assert not answer.exact and answer.result.but_for == pytest.approx(0.9**9, abs=0.12)


def test_causes_refuse_rates_and_an_effect_that_did_not_happen():
    with pytest.raises(QueryError, match="`y` has none"):
        causes(parse("x ~ bernoulli(0.5)\ny ~ bernoulli(0.9 if x else 0.1)"), "y")
    with pytest.raises(ImpossibleEvidence, match="shatters"):
        causes(parse(BOTTLE), "shatters", given="not suzy, not billy")


@pytest.mark.parametrize("seed", range(20))
def test_explanations_are_the_likeliest_settings_of_the_noise(seed):
    rng = random.Random(seed)
    toy = random_toy(rng, 5, numeric=seed % 2)
    seen = toy.run(next(toy.cases())[0])
    del seen["v1"], seen["v2"]
    model = parse(toy.text + "\nall = " + " + ".join(f"0 * {name}" for name in toy.rules))
    cases = [(u, p) for u, p in toy.cases() if seen.items() <= toy.run(u).items()]
    total, result = sum(p for _, p in cases), abduce(model, events(seen) + ", all=0").result
    assert [each.probability for each in result.explanations] == pytest.approx(
        sorted((p / total for _, p in cases), reverse=True)[:5]
    )
    for each in (each for each in result.posterior if each.variable == "v0"):
        assert each.posterior == pytest.approx(sum(p for u, p in cases if u["u0"] == each.value) / total)


def test_abduction_on_continuous_noise_and_inputs():
    blurred = abduce(parse("a = normal(0, 1)\nb = a + normal(1, 1)"), "b=3").result.posterior
    assert [(each.posterior, each.sd) for each in blurred] == [pytest.approx((m, math.sqrt(0.5))) for m in (1, 2)]
    fee, *_ = abduce(parse("fee in real\nbill = 240 + fee"), "bill=290").result.posterior
    assert (fee.variable, fee.posterior) == ("fee", 50)
    sampled = abduce(parse("a = exponential(1)\nb = a + exponential(1)"), "b=3")
    assert not sampled.exact and sampled.result.posterior[0].posterior == pytest.approx(1.5, abs=0.05)


def test_abduction_abstains_on_an_unpinned_input_and_reports_gumbel_noise():
    assert abduce(parse("fee in real\nbill = exp(fee) + exponential(1)"), "bill=3").status == "abstained"
    model = parse('h = bernoulli(0.5)\nm = gumbel_max({"a": 1 + h, "b": 2})')
    chosen, other = abduce(model, 'h, m="a"').result.posterior[1:]
    assert chosen.posterior == pytest.approx(chosen.prior + math.log(2), abs=0.02) and other.posterior < other.prior


def test_knockout_works_on_a_bare_graph_and_adds_numbers_when_it_can():
    bare = knockout(parse("a, b -> c -> d\nb -> e"), "a").result.impacts
    assert [(each.variable, each.distance, each.paths_lost, each.after) for each in bare] == [
        ("c", 1, 0.5, None),
        ("d", 2, 0.5, None),
    ]
    answer = knockout(parse(BOTTLE), "suzy")
    shifts = {each.variable: (each.before, each.after) for each in answer.result.impacts}
    assert shifts == {"suzy_hits": (0.5, 0), "billy_hits": (0.25, 0.5), "shatters": (0.75, 0.5)}
    assert "not a counterfactual" in answer.warnings[0]
    assert knockout(parse(BOTTLE), "suzy=1").result.impacts[-1].after == 1


def test_ranking_weighs_effect_cost_and_identifiability():
    model = parse("a = bernoulli(0.5)\nb = bernoulli(0.2)\ndown = a or b")
    best = rank_interventions(model, "not down").result.options[0]
    assert (best.variable, best.value, best.effect) == ("a", 0, pytest.approx(0.4))
    assert rank_interventions(model, "not down", costs={"a": 10}).result.options[0].variable == "b"
    assert rank_interventions(model, "not down", given="b, not a").result.options[0].effect == 1
    unsure = parse("a, b -> y\na <-> y\nP(b) = 0.5\nP(a) = 0.5\nP(y | b) = 0.6\nP(y | not b) = 0.5")
    first, *rest = rank_interventions(unsure, "y").result.options
    assert (first.variable, first.effect) == ("b", pytest.approx(0.05))
    assert all(option.effect is None for option in rest if option.variable == "a")


@pytest.mark.parametrize(
    ("lines", "status", "possible"),
    [
        ("r in {0, 1, 2}\ny = r % 2", "not_identified", (0, 1)),
        ('r in {0, 1}\ny = "up" if r or bernoulli(0.5) else "down"', "not_identified", ("down", "up")),
        ("y = 2 * bernoulli(0.5) + bernoulli(0)", "identified", (0, 2)),
        ("y = normal(0, 1)", "identified", ()),
    ],
)
def test_a_distribution_lists_the_values_that_can_occur(lines, status, possible):
    answer = query(parse(lines), "distribution(y)")
    assert (answer.status, answer.result.possible) == (status, possible)


def test_a_knockout_on_bare_arrows_solves_nothing_unless_there_are_rates(monkeypatch):
    rates = parse("x -> y\nP(x) = 0.5\nP(y | x) = 0.9\nP(y | not x) = 0.1")
    (impact,) = knockout(rates, "x").result.impacts
    assert (impact.before, impact.after) == pytest.approx((0.5, 0.1))
    monkeypatch.setattr("agentcf.engine.problem.Problem.solve", None)
    impacts = knockout(parse("x -> y -> z"), "x").result.impacts
    assert [(each.variable, each.before) for each in impacts] == [("y", None), ("z", None)]


@pytest.mark.parametrize(
    ("question", "verdict"),
    [
        ("not affects(y, x)", "yes"),
        ("adjusts(x, y, {z}) and not adjusts(x, y, {})", "yes"),
        ("affects(x, y) and affects(y, z)", "no"),
        ("affects(y, z) or not (separated(x, y) or affects(x, z))", "yes"),
    ],
)
def test_verdicts_on_the_graph_combine(question, verdict):
    assert query(parse("assume z -> x, y\nx -> y"), str(parse_query(question))).verdict == verdict


@pytest.mark.parametrize("question", ["affects(x, y) and P(y) > 0", "not affects(x, why)", "affects(x, y) or x"])
def test_a_verdict_on_the_graph_combines_only_with_its_like(question):
    with pytest.raises(QueryError):
        query(parse("x -> y"), question)
