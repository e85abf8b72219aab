import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentcf.budget import BudgetSpent, MemoryBudget
from agentcf.store import Store


@pytest.fixture(params=["memory", "store"])
def ten(request, tmp_path):
    if request.param == "memory":
        yield MemoryBudget(10, "runs")
    else:
        with Store(tmp_path / "store.db") as store:
            yield store.budget("runs", 10)


def test_what_is_reserved_is_withheld_until_it_is_settled(ten):
    ten.reserve(8)
    with pytest.raises(BudgetSpent):
        ten.spend(3)
    ten.settle(8, 2)
    with pytest.raises(ZeroDivisionError), ten.spending(5):
        raise ZeroDivisionError
    ten.spend(3)
    assert ten.spent == 10


def test_threads_never_overspend(ten):
    with ThreadPoolExecutor(4) as threads:
        tries = [threads.submit(ten.spend, 1) for _ in range(15)]
    assert sum(each.exception() is None for each in tries) == ten.spent == 10


def test_a_budget_within_another_charges_both_and_stops_only_for_its_own_limit(ten):
    first, second = MemoryBudget(7, "runs", within=ten), MemoryBudget(7, "runs", within=ten)
    with first.until_spent():
        while True:
            first.spend(1)
    with pytest.raises(BudgetSpent), second.until_spent():
        while True:
            second.spend(2)
    assert (first.spent, second.spent, ten.spent) == (7, 2, 9)
    assert "budget of 7 runs" in first.refusal and not first.cut_short
    assert second.refusal is None and second.cut_short


def test_a_budget_that_waits_lets_a_step_in_once_another_settles_and_refuses_for_good():
    budget = MemoryBudget(10, "tokens", waits=True)
    budget.reserve(8)
    threading.Timer(0.01, budget.settle, (8, 1)).start()
    budget.spend(8)
    for amount in (2, 1):
        with pytest.raises(BudgetSpent):
            budget.spend(amount)
    assert budget.spent == 9
