"""A real scheduler and two worker processes, on loopback."""

import os
import random
import signal
import socket
import subprocess
import sys
import uuid

import distributed
import pytest
from scripted_server import KEY, ScriptedServer

from agentcf import AgentCFError, batch
from agentcf.batch import open_executor, run_batch
from agentcf.experiments import run_arms
from agentcf.store import Store

CONFIGS = {"a": {"skill": 0.4}, "b": {"skill": 0.6}}
WORKER = [sys.executable, "-m", "distributed.cli.dask_worker", "--no-nanny", "--no-dashboard", "--nthreads", "1"]
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def server():
    with ScriptedServer() as started:
        yield started


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, server):
    """The workers have no nanny, so one that is killed stays lost. They alone hold the API key."""
    options = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    folder = tmp_path_factory.mktemp("dask")
    keys = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{server.url}/v1", "no_proxy": "127.0.0.1"}
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", **options) as started:
        command = [*WORKER, *LOOPBACK, "--local-directory", folder, started.scheduler_address]
        workers = [subprocess.Popen(command, env=os.environ | keys) for _ in range(2)]
        try:
            started.wait_for_workers(2, timeout=120)
            yield started
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_equal_jobs_are_each_run(cluster):
    with open_executor(cluster.scheduler_address) as executor:
        assert len(set(run_batch(lambda _: uuid.uuid4().hex, [0] * 10, executor))) == 10


def test_an_address_where_nothing_listens_is_named(monkeypatch):
    monkeypatch.setattr(batch, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(AgentCFError, match=f"Cannot reach .*{address}"), open_executor(address):
            pass


def test_two_workers_equal_threads_share_a_budget_and_survive_losing_one(cluster, tmp_path):
    budget = Store().budget("trials", 1000)
    doomed = tmp_path / "kill a worker"

    def task(item, config, seed):
        with budget.spending(1):
            (tmp_path / f"{os.getpid()}.pid").touch()
        if (item, seed, config) == (10, 0, CONFIGS["a"]) and doomed.exists():
            doomed.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return random.Random(f"{item} {seed}").random() * config["skill"]

    address = cluster.scheduler_address
    threads = run_arms(task, range(20), CONFIGS, seeds=2)
    (tmp_path / f"{os.getpid()}.pid").unlink()
    with open_executor(address) as executor:
        assert run_arms(task, range(20), CONFIGS, seeds=2, executor=executor) == threads
        assert (budget.spent, len(list(tmp_path.glob("*.pid")))) == (160, 2)
        doomed.touch()
        assert run_arms(task, range(20), CONFIGS, seeds=2, executor=executor) == threads
    assert not doomed.exists()
    assert len(cluster.scheduler.workers) == 1
