import random
from statistics import fmean

import pytest

from agentcf import AgentCFError, ImpossibleEvidence, Model, QueryError, parse, query

USERS = (123456789, 987654321, 555555555)
USER = "user = categorical({123456789: 1/3, 987654321: 1/3, 555555555: 1/3})"


def large(rng):
    return rng.choice(["user * 2654435761", "user ** 3", "-user * user", "2 ** 70 + user", "9007199254740991 + user"])


@pytest.mark.parametrize("seed", range(24))
def test_large_whole_numbers_behave_as_in_python(seed):
    rng = random.Random(seed)
    big = large(rng)
    rule = rng.choice(
        ["{0} % 97", "({0} // 1000) % 10", "({0} + 1) - {0}", "{0} + 1 > {0}", "abs({0}) % 2", "({0} * 31 + 7) % 1009"]
    )
    truth = fmean(eval(rule.format(f"({big})"), {"user": user}) for user in USERS)
    for lines in (f"y = {rule.format(f'({big})')}", f"big = {big}\ny = {rule.format('big')}"):
        assert query(parse(f"{USER}\n{lines}"), "E(y)").value == pytest.approx(truth), lines


def test_whole_numbers_just_inside_a_double_divide_exactly():
    model = parse("n in {8999999999999999}\nq = n // 10000000\nr = n % 10000000")
    assert (query(model, "E(q)").value, query(model, "E(r)").value) == divmod(8999999999999999, 10**7)


def test_constants_settings_and_evidence_keep_their_digits():
    model = parse("odd = bernoulli(0.5)\nn = 2 ** 60 + odd\nlast = n % 10\nc = 3 ** 400 % 7")
    assert query(model, "E(c)").value == 3**400 % 7
    assert query(model, "E(last[n=2 ** 60 + 3])").value == (2**60 + 3) % 10
    assert [query(model, f"P(odd | n = {seen})").value for seen in (2**60, "2 ** 60 + 1")] == [0, 1]
    with pytest.raises(ImpossibleEvidence):
        query(model, "P(odd | n = 2 ** 60 + 2)")


@pytest.mark.parametrize("noise", ["normal(0, 1)", "uniform(-1, 1)"])
def test_a_hash_beside_continuous_noise_is_right(noise):
    answer = query(parse(f"{USER}\ny = abs(user * 2654435761 % 100 + 5 + {noise})"), "E(y)", samples=20_000)
    assert answer.value == pytest.approx(fmean(user * 2654435761 % 100 for user in USERS) + 5, abs=0.8)


@pytest.mark.parametrize(
    "text",
    ["y = 9007199254740993 % 2", "y = categorical({2 ** 60 + 1: 1}) % 2", "y = floor(1e20 * uniform(1, 2)) % 10"],
)
def test_digits_that_are_not_known_are_refused(text):
    with pytest.raises(AgentCFError, match="digits"):
        query(parse(text), "E(y)")


def test_large_measurements_round_as_real_numbers_do():
    model = parse("twice = bernoulli(0.5)\nwork = 1e21 * uniform(1, 2) * (2 if twice else 1)")
    assert query(model, "E(work[twice=1] - work)", samples=20_000).value == pytest.approx(0.75e21, rel=0.03)


BIG = 2**53 + 1


@pytest.mark.parametrize(
    "lines",
    [
        f"n = {BIG}",
        f"n in {{{BIG}}}",
        "n = categorical({2 ** 53 + 1: 1})",
        f"n ~ categorical({{{BIG}: 1}})\nn <-> other",
        f"k in {{1}}\nn = max(k * {BIG}, 0)",
    ],
)
def test_a_written_number_that_a_double_rounds_is_refused_only_where_its_last_digits_matter(lines):
    model = parse(f"{lines}\ncoin = bernoulli(0.25)\nodd = n % 2\nnoisy = n - {BIG - 1} + normal(0, 1)")
    assert parse(str(model)) == model == Model.model_validate_json(model.model_dump_json())
    assert query(model, "P(coin)").value == 0.25
    assert query(model, "P(n > 5)").value == 1
    assert query(model, "E(n / 2 + coin)").value == pytest.approx(BIG / 2, rel=1e-15)
    even = BIG - 1
    sensitive = ["E(odd)", "E(noisy)", f"P(n = {even})", f"P(coin | n = {even})", f"E(n) - {even}", f"E(n) > {even}"]
    for question in (*sensitive, "E((-1) ** n)", "distribution(n)", "causes(odd=1)", "abduce(odd=1)"):
        with pytest.raises(QueryError, match=f"last digits of {BIG}"):
            query(model, question)


def test_a_rounded_number_in_a_query_or_a_fact_is_followed_too():
    model = parse(f"n in real\nodd = n % 2\nk in {{1, {BIG - 1}}}\nP(k = {BIG}) = 0")
    assert query(model, f"E(odd[n={BIG} % 4])").value == 1
    for question in (f"E(odd[n={BIG}])", f"E(odd | n={BIG})", "P(k = 1)"):
        with pytest.raises(QueryError, match="last digits"):
            query(model, question)
