import threading
from contextvars import copy_context

import pytest

from agentcf import parse, query
from agentcf.engine import answering, clock, details
from agentcf.engine.cache import structure_for
from agentcf.engine.clock import Clock, OutOfTime
from agentcf.language.query import read_query

COIN = "a = bernoulli(0.3)\nb = a"


def spin(*_):
    while True:
        try:
            sum(range(100))
        except Exception:
            continue


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    monkeypatch.setattr(clock, "POLL", 0.005)
    monkeypatch.setattr(Clock.__init__, "__defaults__", (0.02,))


def test_work_that_never_looks_at_the_clock_abstains_and_leaves_no_cache(monkeypatch):
    model = parse(COIN)
    before = structure_for(model, read_query("P(a)"))
    monkeypatch.setattr(answering, "_quantity", spin)
    answer = query(model, "P(a)", time_limit=0.01)
    assert answer.status == "abstained" and "time_limit" in answer.reason
    assert structure_for(model, read_query("P(a)")) is not before


def test_working_that_outlasts_the_limit_stays_empty(monkeypatch):
    monkeypatch.setattr(details._Explainer, "paths", spin)
    shown = query(parse(COIN), "P(b[a=1])", time_limit=0.1).model_dump()
    assert (shown["value"], shown["paths"]) == (1, ())


def test_an_inner_limit_leaves_the_outer_work_running():
    def outer():
        with pytest.raises(OutOfTime):
            Clock(0.01).run(spin)
        return clock.remaining()

    assert 0 < Clock(600).run(outer) < 600


def test_a_cancelled_query_stops_long_before_its_limit():
    def cancelled():
        clock.cancellation.set(event := threading.Event())
        event.set()
        Clock(600).run(spin)

    with pytest.raises(OutOfTime):
        copy_context().run(cancelled)


def test_an_equation_that_sympy_cannot_finish_gives_a_range():
    answer = query(parse("x in real\ny = x**0.37 + x**1.21"), "E(tanh(x) | y=10)", time_limit=0.2)
    assert answer.value is None
