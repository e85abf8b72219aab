"""A replay leaves the live program, and the world, as it found them."""

import asyncio
import os
import queue
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from multiprocessing.pool import ThreadPool

import pytest
from support.fake_providers import Provider

import agentcf
from agentcf import Change, ReplayError, UnrecordedCall

HIGHER = Change.setting("limit", 500)


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    return agentcf.tool(name="pay")(lambda amount: paid.append(amount))


def refused_at_first(action, **options):
    """A pipeline that acts only under a higher limit, and its episode."""
    refund = agentcf.record(**options)(lambda amount, limit=100: amount <= limit and (action(amount), True)[1])
    refund(300)
    return agentcf.last_episode(), refund


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("agentcf.episodes.worker._TICK", 0.02)
    monkeypatch.setattr("agentcf.episodes.worker._STALLED", 0.05)
    monkeypatch.setattr("agentcf.episodes.workers._TRIES", 1)


@pytest.mark.parametrize("timeout", [None, 5])
def test_a_thread_older_than_the_run_is_handed_no_work(pay, paid, impatient, timeout):
    with ThreadPool(1) as pool, pytest.raises(ReplayError, match=r"waits at .*test_no_harm"):
        agentcf.replay(*refused_at_first(lambda amount: pool.apply_async(pay, (amount,)).get(timeout)), HIGHER)
    assert paid == []


def test_a_task_older_than_the_run_is_handed_no_work(pay, paid, impatient):
    async def host():
        jobs = asyncio.Queue()

        async def work():
            while True:
                pay(await jobs.get())
                jobs.task_done()

        @agentcf.record
        async def order(amount):
            jobs.put_nowait(amount)
            await jobs.join()

        worker = asyncio.create_task(work())
        await order(1)
        with pytest.raises(ReplayError, match="a thread, a task or a lock"):
            await agentcf.replay_async(agentcf.last_episode(), order)
        await order(2)
        worker.cancel()

    asyncio.run(host())
    assert paid == [1, 2]


def test_a_pool_older_than_the_run_is_followed(pay, paid):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        case = refused_at_first(lambda amount: pool.submit(pay, amount).result())
        assert agentcf.replay(*case, HIGHER, simulate={pay: lambda amount: None}).outcome is True
    assert paid == []


def test_a_worker_that_a_replay_starts_first_does_not_take_the_real_ones_place(pay, paid):
    jobs, workers = queue.Queue(), []

    def send(amount):
        if not workers:
            workers.append(threading.Thread(target=lambda: [(pay(x), jobs.task_done()) for x in iter(jobs.get, None)]))
            workers[0].start()
        jobs.put(amount)
        jobs.join()

    episode, refund = refused_at_first(send)
    assert agentcf.replay(episode, refund, HIGHER, simulate={pay: lambda amount: None}).outcome is True
    refund(10)
    jobs.put(None)
    assert paid == [10]


def test_another_threads_calls_all_go_out_during_a_postmortem(pay, paid):
    stop, tried = threading.Event(), []

    def beat():
        while not stop.wait(0.002):
            tried.append(1)
            pay(1)

    (thread := threading.Thread(target=beat)).start()
    found = agentcf.postmortem(*refused_at_first(lambda amount: None), [HIGHER])
    stop.set()
    thread.join()
    assert found.best == (HIGHER,) and paid == tried != []


def swallowing(action):
    def act(amount):
        try:
            action()
        except Exception:
            return None

    return act


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda folder, port: (folder / "new").write_text("mail"), "writes to"),
        (lambda folder, port: (folder / "old").unlink(), "writes to"),
        (lambda folder, port: sqlite3.connect(folder / "new"), "opens the database"),
        (lambda folder, port: subprocess.run([sys.executable, "-c", f"open(r'{folder}/new', 'w')"]), "starts"),
        (lambda folder, port: socket.create_connection(("127.0.0.1", port)), "connects to"),
    ],
)
def test_an_effect_outside_any_tool_stops_the_replay_even_if_errors_are_swallowed(tmp_path, act, words):
    (tmp_path / "old").touch()
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        with pytest.raises(ReplayError, match=f"{words} .* outside any tool"):
            agentcf.replay(*refused_at_first(swallowing(lambda: act(tmp_path, port))), HIGHER)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert os.listdir(tmp_path) == ["old"]


def test_what_the_program_has_open_is_not_written_to(tmp_path):
    ours, theirs = socket.socketpair()
    with ours, theirs, open(tmp_path / "log", "ab", 0) as log, closing(sqlite3.connect(tmp_path / "db")) as database:
        database.executescript("create table mails (text)")
        for act in (
            lambda amount: ours.sendall(b"mail"),
            lambda amount: log.write(b"mail"),
            lambda amount: database.executescript("insert into mails values ('mail')"),
        ):
            with pytest.raises(ReplayError, match=r"outside any tool|has open"):
                agentcf.replay(*refused_at_first(act), HIGHER)
        ours.sendall(b"real")
        assert (theirs.recv(99), log.tell(), database.execute("select * from mails").fetchall()) == (b"real", 0, [])


def test_a_replay_may_use_temporary_files_and_its_memory_is_its_own():
    mails = []

    def draft(amount):
        mails.append(amount)
        with tempfile.TemporaryDirectory() as folder, open(f"{folder}/draft", "w") as file:
            file.write("mail")

    assert (agentcf.replay(*refused_at_first(draft), HIGHER).outcome, mails) == (True, [])


def test_a_tool_says_on_its_decorator_how_it_is_replayed(pay, paid):
    looked = []
    look = agentcf.tool(name="look", read_only=True)(lambda amount: looked.append(amount))
    send = agentcf.tool(name="send", simulate=lambda amount: None)(lambda amount: paid.append(amount))
    assert agentcf.replay(*refused_at_first(lambda amount: (look(amount), send(amount))), HIGHER).outcome is True
    assert (looked, paid) == ([300], [])
    sly = agentcf.tool(name="sly", read_only=True)(lambda amount: pay(amount))
    with pytest.raises(UnrecordedCall, match=r"calls pay\("):
        agentcf.replay(*refused_at_first(sly), HIGHER)
    assert paid == []


def test_a_replay_that_lacks_simulators_stops_within_one_run_and_names_them_all(pay):
    provider = Provider(lambda body: "yes" if "kindly" in str(body) else "no")
    client = agentcf.wrap(provider.openai())
    mail, look = agentcf.tool(name="mail")(lambda: None), agentcf.tool(name="look", read_only=True)(lambda: None)

    @agentcf.record
    def run():
        reply = client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Pay."}])
        return reply.choices[0].message.content == "yes" and (pay(1), look(), mail())

    run()
    with pytest.raises(UnrecordedCall, match=r"calls pay\(.*would need the same: mail\.$"):
        agentcf.replay(agentcf.last_episode(), run, Change.prompt("Pay", "Pay kindly"))
    assert len(provider.requests) == 2


def test_one_worker_makes_all_the_runs_and_is_gone_afterwards(tmp_path):
    def note(amount):
        with open(tmp_path / "workers", "a") as file:
            print(os.getpid(), file=file)

    send = agentcf.tool(name="send", simulate=note)(lambda amount: None)
    agentcf.replay(*refused_at_first(send), HIGHER)
    first, *others = map(int, (tmp_path / "workers").read_text().split())
    assert others == [first, first]
    with pytest.raises(ChildProcessError):
        os.waitpid(first, os.WNOHANG)


def test_in_the_callers_process_a_replay_refuses_to_run_beside_other_threads(pay):
    with ThreadPool(1), pytest.raises(ReplayError, match="own process"):
        agentcf.replay(*refused_at_first(pay, isolate=False), HIGHER)
