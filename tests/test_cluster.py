"""A real scheduler and two worker processes, on loopback."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
import uuid

import distributed
import pytest
from support.scripted_server import KEY, Fails, Says, ScriptedServer
from typer.testing import CliRunner

from agentcf import AgentCFError, batch
from agentcf.batch import open_executor, run_batch
from agentcf.cli import app
from agentcf.experiments import run_arms
from agentcf.llm.errors import BadKey
from agentcf.store import Store

CONFIGS = {"a": {"skill": 0.4}, "b": {"skill": 0.6}}
START = "import gc; gc.set_threshold(50_000); from distributed.cli.dask_worker import main; main()"
WORKER = [sys.executable, "-c", START, "--no-nanny", "--no-dashboard", "--nthreads", "1"]
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
UNPROFILED = {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}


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
        workers = [subprocess.Popen(command, env=os.environ | keys | UNPROFILED) for _ in range(2)]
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
        # Twice over, each of the two arms has 40 trials, and repeats 16 to check the seed.
        assert (budget.spent, len(list(tmp_path.glob("*.pid")))) == (2 * 2 * (40 + 16), 2)
        doomed.touch()
        assert run_arms(task, range(20), CONFIGS, seeds=2, executor=executor) == threads
    assert not doomed.exists()
    assert len(cluster.scheduler.workers) == 1


def test_eval_makes_its_calls_with_the_workers_key_and_resumes_from_its_own_trace(cluster, server, tmp_path):
    rows = [{"id": n, "question": f"What is {n}%?", "status": "identified", "value": n / 100} for n in (10, 20, 30)]
    (tmp_path / "questions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    words = ["eval", "questions", "--data", str(tmp_path / "questions.jsonl"), "--llm", "openai:m", "--json"]
    words += ["--arm", "llm_only", "--scheduler", cluster.scheduler_address]
    server.script = lambda body: Fails(401)
    assert isinstance(CliRunner().invoke(app, words).exception, BadKey)
    server.script, server.requests = lambda body: Says('{"reasoning": "", "answer": 0.1}'), []
    for _ in range(2):
        arm = json.loads(CliRunner().invoke(app, words).stdout)["arms"]["llm_only"]
        assert (arm["right"], arm["wrong"], len(server.requests)) == (1, 2, 6)
