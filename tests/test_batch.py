import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentcf import AgentCFError, batch
from agentcf.batch import run_batch
from agentcf.store import BudgetSpent, Store


def test_results_keep_the_jobs_order_past_the_window(monkeypatch):
    monkeypatch.setattr(batch, "IN_FLIGHT", 3)
    second = threading.Event()

    def work(n):
        second.wait(30) if n == 0 else second.set()
        return -n

    assert run_batch(work, range(20)) == [-n for n in range(20)]


def test_equal_jobs_stay_separate_samples_on_resuming():
    done, draws = {}, iter(range(100))
    with ThreadPoolExecutor(1) as one:
        assert run_batch(lambda _: next(draws), ["x"] * 2, one, done=done) == [0, 1]
        assert run_batch(lambda _: next(draws), ["y", "x", "x", "x"], one, done=done) == [2, 0, 1, 3]


def test_an_error_keeps_the_results_of_jobs_under_way_and_starts_no_more(monkeypatch):
    monkeypatch.setattr(batch, "IN_FLIGHT", 2)
    done, started, failed, ran = {}, threading.Event(), threading.Event(), []

    class Watched(ThreadPoolExecutor):
        def submit(self, work, job):
            future = super().submit(work, job)
            cancel = future.cancel
            future.cancel = lambda: failed.set() or cancel()
            return future

    def work(n):
        ran.append(n)
        if n == 0:
            started.wait(30)
            raise ZeroDivisionError
        started.set()
        return failed.wait(30)

    with Watched(2) as executor, pytest.raises(ZeroDivisionError):
        run_batch(work, range(10), executor, done=done)
    assert (sorted(ran), list(done.values())) == ([0, 1], [True])


def test_a_batch_stops_at_its_budget_and_resumes_under_a_higher_one():
    store = Store()
    budget = store.budget("runs", 7)

    def work(n):
        with budget.spending(1):
            return n + 1

    with pytest.raises(BudgetSpent):
        run_batch(work, range(10), done=store.checkpoint("b"))
    assert len(store.checkpoint("b")) == budget.spent == 7
    store.budget("runs", 10)
    assert run_batch(work, range(10), done=store.checkpoint("b")) == list(range(1, 11))


def test_a_job_with_no_json_form_needs_a_key_only_to_resume():
    jobs = [object()]
    assert run_batch(bool, jobs) == run_batch(bool, jobs, done={}, key=lambda _: "only") == [True]
    with pytest.raises(AgentCFError, match="Give `key`"):
        run_batch(bool, jobs, done={})
