import gc
import itertools
import random
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import agentcf
from agentcf.engine import cache
from agentcf.language.query import read_query

RATES = """
    z = bernoulli(0.4)
    x ~ bernoulli(0.7 if z else 0.2)
    x -> y
    P(y | x) = 0.8
    P(y | not x) = 0.6
"""


def test_a_long_lived_model_lets_go_of_what_old_queries_cached(monkeypatch):
    monkeypatch.setattr(cache, "CACHED_QUERIES", 3)
    model, first = agentcf.parse(RATES), "P(not y[x=0] | x, y)"
    unread = agentcf.query(model, first)
    cached = weakref.ref(cache.structure_for(model, read_query(first)).cache["expansion"])
    for scale in range(2, 6):
        assert agentcf.query(model, f"{scale} * {first}").bounds == pytest.approx((0.25 * scale, 0.5 * scale))
    assert unread.interventional == pytest.approx(0.4)
    del unread
    gc.collect()
    assert cached() is None


def test_repeating_a_query_keeps_the_cache(monkeypatch):
    monkeypatch.setattr(cache, "CACHED_QUERIES", 2)
    model = agentcf.parse(RATES)
    assert len({id(cache.structure_for(model, read_query(each))) for each in ["P(x)", "P(y)"] * 5}) == 1


def test_threads_on_one_model_get_what_each_query_gets_alone(monkeypatch):
    monkeypatch.setattr(cache, "CACHED_QUERIES", 4)
    queries = [
        f"P(y[x={x}] | x={seen}, y={y}, z={z})" for x, seen, y, z in itertools.product((0, 1), repeat=4) if x != seen
    ] + ["P(x | z)", "P(y | do(z=1))"]

    def ends(model, query):
        answer = agentcf.query(model, query)
        return answer.bounds or (answer.value, answer.value)

    alone = {query: ends(agentcf.parse(RATES), query) for query in queries}
    shared, asked, interval = agentcf.parse(RATES), random.Random(0).choices(queries, k=40), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            together = list(pool.map(lambda query: ends(shared, query), asked))
    finally:
        sys.setswitchinterval(interval)
    assert together == [pytest.approx(alone[query], abs=1e-6) for query in asked]


def test_an_answer_keeps_its_model_and_a_stored_one_reads_it_back():
    model = agentcf.parse("x = bernoulli(0.3)")
    answer = agentcf.query(model, "P(x)").model_copy(update={"model": str(model)})
    assert answer.causal_model() is model
    assert type(answer).model_validate_json(answer.model_dump_json()).causal_model() == model
