import math
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.oracles.enumeration import events, random_toy

import agentcf
from agentcf import ImpossibleEvidence, ModelError, parse, query
from agentcf.engine.inference import backward_pass, finite, schedule

RAIN = """rain = bernoulli(0.3)
sprinkler = bernoulli(0.1)
wet = rain or sprinkler
slippery = (wet and bernoulli(0.9)) or (rain and bernoulli(0.5))"""


def scene(seed):
    """A model, one of its cases, a treatment, an outcome, and some of what was observed in that case."""
    rng = random.Random(seed)
    toy = random_toy(rng, rng.randint(4, 6), numeric=seed % 2)
    noise = {key: rng.choice(list(chances)) for key, chances in toy.noise.items()}
    names, actual = list(toy.rules), toy.run(noise)
    seen = {name: actual[name] for name in rng.sample(names, rng.randint(1, 3))}
    x, m = sorted(rng.sample(names[:-1], 2))
    return toy, x, m, names[-1], seen


@pytest.fixture(params=["dense", "sparse"])
def method(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(finite, "TRY_SPARSE_ABOVE", 0)
        monkeypatch.setattr(finite, "SPARSE_FLOOR", 2**30)


@pytest.mark.parametrize("seed", range(60))
def test_every_kind_of_world_agrees_with_enumeration(seed, method):
    toy, x, m, y, seen = scene(seed)
    model, run, e = parse(toy.text), toy.run, events(seen)

    def matches(u, **settings):
        return seen.items() <= run(u, **settings).items()

    expected = {
        f"E({y} | {e})": lambda u: run(u)[y],
        f"E({y}[{x}=1] | {e})": lambda u: run(u, **{x: 1})[y],
        f"P({y}[{x}=1], not {y}[{x}=0] | {e})": lambda u: bool(run(u, **{x: 1})[y]) and not run(u, **{x: 0})[y],
        f"E({y}[{x}=1, {m}={m}[{x}=0]] | {e})": lambda u: run(u, **{x: 1, m: run(u, **{x: 0})[m]})[y],
        f"E({y}[{m}={m} + 2] - {y} | {e})": lambda u: run(u, **{m: run(u)[m] + 2})[y] - run(u)[y],
        f"E({y}[{m} := 1 - {x}] | {e})": lambda u: run(u, **{m: lambda v: 1 - v[x]})[y],
    }
    for text, target in expected.items():
        assert query(model, text).value == pytest.approx(toy.mean(target, matches), abs=1e-10), text
    doing = toy.mean(lambda u: run(u, **{x: 0})[y], lambda u: matches(u, **{x: 0}))
    if doing is None:
        with pytest.raises(ImpossibleEvidence):
            query(model, f"E({y} | do({x}=0), {e})")
    else:
        assert query(model, f"E({y} | do({x}=0), {e})").value == pytest.approx(doing, abs=1e-10)


@pytest.mark.parametrize("seed", range(30))
def test_composition_and_effectiveness(seed):
    toy, x, m, y, seen = scene(seed)
    model, e = parse(toy.text), events(seen)
    assert query(model, f"P({m}[{m}=7, {x}=1] = 7 | {e})").value == 1
    assert query(model, f"P({y}[{x}=1, {m}={m}[{x}=1]] = {y}[{x}=1] | {e})").value == 1
    assert query(model, f"P({y}[{e}] = {y} | {e})").value == 1


@pytest.mark.parametrize("seed", range(20))
def test_an_input_with_no_prior_ranges_over_its_values(seed):
    toy, x, _, y, seen = scene(2 * seed)
    model = parse("\n".join(["v0 in {0, 1}", *toy.text.splitlines()[1:]]))
    means = [
        toy.mean(lambda u: toy.run(u, **{x: 1})[y], lambda u, v=v: u["u0"] == v and seen.items() <= toy.run(u).items())
        for v in (0, 1)
    ]
    means = [mean for mean in means if mean is not None]
    answer = query(model, f"P({y}[{x}=1] | {events(seen)})")
    assert (answer.bounds or (answer.value,) * 2) == pytest.approx((min(means), max(means)))


def test_a_counterfactual_shows_its_abduction_and_the_plain_intervention():
    answer = query(parse(RAIN), "P(slippery[wet=0] | rain, wet, slippery)")
    assert (answer.value, answer.rung, answer.interventional) == (pytest.approx(0.5 / 0.95), 3, pytest.approx(0.15))
    learned = {each.noise: each.posterior for each in answer.abduction}
    assert learned == pytest.approx({"bernoulli(0.9)": 0.9 / 0.95, "bernoulli(0.5)": 0.5 / 0.95})
    assert answer.paths == (("wet", "slippery"),)


def test_a_path_that_carried_nothing_in_this_case_is_not_listed():
    model = parse("x = bernoulli(0.5)\nshut = bernoulli(0.5)\na = x and not shut\nb = x\ny = a or b")
    assert query(model, "P(y[x=0] | x, shut)").paths == (("x", "b", "y"),)
    assert len(query(model, "P(y[x=0] | x, not shut)").paths) == 2


def test_answers_and_queried_models_survive_json_and_pickling():
    model = parse(RAIN)
    answer = query(model, "P(slippery[wet=0] | slippery)")
    assert agentcf.Answer.model_validate_json(answer.model_dump_json()) == answer
    assert pickle.loads(pickle.dumps((model, answer))) == (model, answer)
    assert answer.model_copy(update={"llm": "x"}).interventional == pytest.approx(0.15)


def test_a_redraw_is_a_fresh_try_of_one_variable():
    model = parse("bug = bernoulli(0.2)\nflaky = bernoulli(0.3)\npassed = not bug and not flaky")
    no_bug = 0.8 * 0.3 / (1 - 0.8 * 0.7)
    assert query(model, "P(passed[redraw(flaky)] | not passed)").value == pytest.approx(no_bug * 0.7)


def test_impossible_evidence_names_only_the_observations_that_conflict():
    with pytest.raises(ImpossibleEvidence, match=r"`rain` and `not wet` no chance") as error:
        query(parse(RAIN + "\ncoin = bernoulli(0.5)"), "P(slippery | coin, rain, sprinkler=0, not wet)")
    assert "coin" not in str(error.value)


def test_hundreds_of_observations_pulling_each_way_do_not_underflow():
    lines = ["hub = bernoulli(0.5)", *(f"s{i} = hub != bernoulli(0.001)" for i in range(801))]
    seen = ", ".join(f"s{i}={int(i <= 400)}" for i in range(801))
    assert query(parse("\n".join(lines)), f"P(hub | {seen})").value == pytest.approx(0.999)


def test_wide_gates_and_sums_are_exact():
    coins = [f"c{i} = bernoulli(0.5)" for i in range(60)]
    names = [f"c{i}" for i in range(60)]
    model = parse("\n".join([*coins, f"total = {' + '.join(names)}", f"some = {' or '.join(names)}"]))
    assert query(model, "P(total[c0=1] = 31 | total=30)").value == pytest.approx(0.5)
    assert query(model, "P(total = 20)").value == pytest.approx(math.comb(60, 20) / 2**60)
    assert query(model, "P(not some)").value == pytest.approx(2.0**-60)


def test_large_domains_with_little_noise_stay_exact():
    die = f"categorical({dict.fromkeys(range(20), 0.05)})"
    model = parse(f"a = {die}\nb = {die}\nc = 100 * a + b\nd = 3 * c + a\ne = d + c + {die}")
    answer = query(model, "E(e[b=b + 1] | e=1216)")
    assert (answer.value, answer.exact) == (pytest.approx(1220), True)


def test_a_model_too_wide_for_the_memory_limit_is_sampled_and_says_so():
    rng = random.Random(0)
    lines = [f"r{i} = bernoulli(0.5)" for i in range(60)]
    lines += [f"g{i} = r{rng.randrange(60)} != r{rng.randrange(60)}" for i in range(600)]
    lines += ["odd = bernoulli(0.3) and (" + " + ".join(f"g{i}" for i in range(600)) + " >= 0)"]
    answer = query(parse("\n".join(lines)), "P(odd)", samples=4000, memory_limit=2**26)
    assert not answer.exact and "sampling, since" in answer.method
    assert answer.value == pytest.approx(0.3, abs=0.03)


def test_decimal_arithmetic_matches_what_is_observed():
    model = parse("a = categorical({0.1: 0.5, 100.1: 0.5})\nb = a + 0.2\nc = (a - 100) // 0.1")
    assert query(model, "P(a = 0.1 | b = 0.3)").value == 1
    assert query(model, "P(c = 1)").value == 0.5


def test_an_undefined_value_is_an_error_only_where_it_can_happen():
    model = parse("x = bernoulli(0.5)\nz = x\nsafe = 1 / z if x else 0\nratio = 1 / x\nmore = ratio + 1")
    assert query(model, "E(safe)").value == 0.5
    assert query(model, "E(more | x)").value == 2
    with pytest.raises(ModelError, match="line 4: `ratio` is undefined"):
        query(model, "E(more)")


def test_a_probability_out_of_range_for_some_parents_is_an_error():
    with pytest.raises(ModelError, match=r"line 2: in `y`.*between 0 and 1"):
        query(parse("x ~ bernoulli(0.5)\ny ~ bernoulli(0.6 + 0.6 * x)"), "P(y)")


def test_an_answer_lists_only_the_guesses_that_it_rests_on():
    model = parse("assume x = bernoulli(0.5)\nassume y = bernoulli(0.9) if x else bernoulli(0.1)\nassume z = y")
    assert query(model, "P(y | do(x=1))").assumptions == ("y = bernoulli(0.9) if x else bernoulli(0.1)",)
    assert "independent noise" in query(model, "P(y[x=1] | not x, y)").assumptions[-1]
    assert query(model, "P(x)").assumption_laden and not query(parse(RAIN), "P(wet)").assumption_laden


def test_a_condition_that_the_intervention_can_change_is_warned_of():
    assert "slippery" in query(parse(RAIN), "P(rain | do(wet=0), slippery)").warnings[0]
    assert not query(parse(RAIN), "P(slippery | do(wet=0), rain)").warnings


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("P(wet | do(rain=1)) > P(wet)", "yes"),
        ("P(rain | do(wet=1)) > P(rain)", "no"),
        ("P(rain | do(wet=1)) >= P(rain)", "yes"),
        ("0.3 < P(wet) < 0.37", "no"),
        ("P(wet) = 37%", "yes"),
    ],
)
def test_comparisons_have_verdicts_and_ties_are_ties(text, verdict):
    assert query(parse(RAIN), text).verdict == verdict


def test_an_intervention_at_one_step_leaves_the_past_alone():
    model = parse(
        "stock_0 = 5\nfor t in 1..6: sold_{t} = bernoulli(0.5)\nfor t in 1..6: stock_{t} = stock_{t-1} - sold_{t}"
    )
    assert query(model, "E(stock_2[sold_3=0] | stock_2=4, stock_6=0)").value == 4
    assert query(model, "E(stock_6[sold_3=0] | stock_2=4, stock_6=0)").value == 1


def test_threads_can_share_a_model():
    model, texts = parse(RAIN), [f"P(slippery[wet=0] | rain, slippery={at % 2})" for at in range(40)]
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(lambda text: query(model, text).value, texts))
    assert values == pytest.approx([0, 0.5 / 0.95] * 20)


def test_an_observed_real_input_is_as_good_as_finite():
    model = parse("x in real\nr in {0, 1, 2, 3, 4, 5, 6}\ny = x * r % 7")
    assert query(model, "E(y[x=5] | x=3, y=2)").value == 5 * 3 % 7  # Only r = 3 gives 3r % 7 = 2.
    answer = query(parse("x in real\ny = x * binomial(4, 0.5) % 3"), "P(y = 0 | x=1.5)")
    assert (answer.exact, answer.value) == (True, pytest.approx((1 + 6 + 1) / 16))


@pytest.mark.parametrize("seed", range(24))
def test_the_working_from_one_backward_pass_matches_enumeration(seed, monkeypatch):
    monkeypatch.setattr(schedule, "AHEAD_UP_TO", (4, 32, 512)[seed % 3])
    monkeypatch.setattr(schedule, "GATHERED", range(2, 99))
    toy, x, _, y, seen = scene(seed)
    model, run = parse(toy.text), toy.run
    answer = query(model, f"E({y}[{x}=1] | {events(seen)})")
    assert answer.interventional == pytest.approx(toy.mean(lambda u: run(u, **{x: 1})[y], lambda u: True))

    def walks(path):
        if toy.mean(lambda u: run(u, **{x: 1})[path[-1]] != run(u)[path[-1]], lambda u: seen.items() <= run(u).items()):
            yield from [path] * (path[-1] == y)
            for line in toy.text.splitlines():
                if path[-1] in line.partition("=")[2]:
                    yield from walks((*path, line.split()[0]))

    assert set(answer.paths) == set(walks((x,)))
    slow = {(e.variable, e.noise, e.value): e for e in agentcf.abduce(model, events(seen)).result.posterior}
    for shown in (answer, query(model, f"E({y}[{x}=1] - {y}[{x}=0] | {events(seen)})")):
        monkeypatch.setattr(backward_pass, "KEPT_CELLS", 0 if shown is not answer else 2**18)
        for each in shown.abduction:
            assert each.posterior == pytest.approx(slow[each.variable, each.noise, each.value].posterior)
    moved = [e for e in slow.values() if abs(e.posterior - e.prior) > 1e-9 and e.variable not in seen]
    assert len(answer.abduction) >= min(len(moved), 5)
