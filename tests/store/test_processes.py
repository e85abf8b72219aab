"""Real processes share a store, and die."""

import subprocess
import sys

from agentcf.batch import run_batch
from agentcf.store import Store

SPENDER = """
import sys
import alembic.command
from agentcf.store import BudgetSpent, Store
print("ready", flush=True)
sys.stdin.read()
store = Store(sys.argv[1])
budget, done = store.budget("shared", 302), store.checkpoint(sys.argv[2])
try:
    while True:
        budget.reserve(3)
        done[str(len(done))] = True
        budget.settle(3, 3)
except BudgetSpent:
    pass
"""

DOOMED = """
import os, signal, sys, time
from concurrent.futures import ThreadPoolExecutor
from agentcf.batch import run_batch
from agentcf.store import Store
store = Store(sys.argv[1])
done = store.checkpoint("squares")
def square(n):
    if n == 12:
        while len(done) < 12:
            time.sleep(0.01)
        store.budget("tokens", 100).reserve(40)
        with store._database.writing() as connection:
            connection.exec_driver_sql("delete from agentcf_checkpoints")
            os.kill(os.getpid(), signal.SIGKILL)
    return n * n
run_batch(square, range(20), ThreadPoolExecutor(1), done=done)
"""


def test_processes_that_create_a_store_at_once_share_a_budget_to_the_last_unit(location):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    spenders = [subprocess.Popen([sys.executable, "-c", SPENDER, location, name], **pipes) for name in "abc"]
    for spender in spenders:
        spender.stdout.readline()
    for spender in spenders:
        spender.stdin.close()
    assert [spender.wait(120) for spender in spenders] == [0] * 3
    with Store(location) as store:
        assert sum(len(store.checkpoint(name)) for name in "abc") == 100
        assert (store.budget("shared").spent, store.budget("shared").left) == (300, 2)


def test_a_batch_killed_in_mid_write_resumes_where_it_stopped(location):
    assert subprocess.run([sys.executable, "-c", DOOMED, location], timeout=120).returncode == -9
    ran = []
    with Store(location) as store:
        results = run_batch(lambda n: ran.append(n) or n * n, range(20), done=store.checkpoint("squares"))
        assert store.budget("tokens").left == 60
    assert results == [n * n for n in range(20)]
    assert sorted(ran) == list(range(12, 20))
