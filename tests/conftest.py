"""Every test gets a home of its own, no API keys, and no network beyond this machine.

`pytest --live` also runs the tests marked `live`, which download and run the embedded model.
"""

import gc
import os
import socket
import sqlite3
import tempfile
import threading
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest

# Before numpy is imported. The arrays are small, and its idle threads spin on the cores that other tests need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
COPYING = threading.Lock()


def pytest_addoption(parser):
    parser.addoption("--live", action="store_true", help="also run the tests that need the real embedded model")


def pytest_configure(config):
    config.addinivalue_line("markers", "live: needs the real embedded model, and runs only with --live")
    gc.set_threshold(50_000)  # By default the collector spends seconds walking the imported libraries.


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported and collected lasts as long as the process, so the collector need never look at it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_unconfigure():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def commands_built_once():
    """Typer would build the whole tree of commands for each one that a test runs."""
    import typer.main
    import typer.testing

    with pytest.MonkeyPatch.context() as patch:
        built = cache(typer.main.get_command)
        patch.setattr(typer.testing, "_get_command", built)
        patch.setattr(typer.main, "get_command", built)
        yield


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    from agentcf.store import Store

    path = tmp_path_factory.mktemp("empty") / "store.db"
    Store(path).close()
    return path


@pytest.fixture(autouse=True)
def quick_stores(monkeypatch, empty_store):
    """A new store is a copy of one that the migrations made, and no commit waits for the disk.

    `tests/store` turns this off.
    """
    from sqlalchemy import event

    from agentcf.store.database import Database

    create = Database._create_engine

    def create_quickly(database):
        engine = create(database)
        if database.is_sqlite:
            event.listen(engine, "connect", lambda connection, _: connection.execute("pragma synchronous = off"))
        return engine

    def copy_or_migrate(database, migrate=Database._migrate):
        with COPYING:
            if not database.is_sqlite or os.path.getsize(database.name):
                return migrate(database)
            with closing(sqlite3.connect(empty_store)) as source, closing(sqlite3.connect(database.name)) as new:
                new.execute("pragma synchronous = off")
                source.backup(new)

    monkeypatch.setattr(Database, "_create_engine", create_quickly)
    monkeypatch.setattr(Database, "_migrate", copy_or_migrate)


@pytest.fixture(autouse=True)
def isolated(request, monkeypatch, tmp_path_factory):
    live = request.node.get_closest_marker("live")
    if live and not request.config.getoption("--live"):
        pytest.skip("needs --live")
    for name in list(os.environ):
        if name.startswith(("AGENTCF_", "OPENAI_", "ANTHROPIC_")) and not (live and name == "AGENTCF_CACHE"):
            monkeypatch.delenv(name)
    folder = Path(tempfile.mkdtemp(dir=tmp_path_factory.getbasetemp()))  # `mktemp` would list every earlier folder.
    monkeypatch.setenv("AGENTCF_HOME", str(folder / "home"))
    if not live:
        monkeypatch.setenv("AGENTCF_CACHE", str(folder / "cache"))
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        # No test speaks TLS, and each SDK client would spend most of its time loading a certificate bundle.
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", str(folder))
        monkeypatch.setattr(socket, "getaddrinfo", _loopback_only(socket.getaddrinfo))


def _loopback_only(resolve):
    def guarded(host, *args, **kwargs):
        if host not in ("127.0.0.1", b"127.0.0.1", "localhost", b"localhost", "::1", None):
            pytest.fail(f"A test tried to reach {host}.")
        return resolve(host, *args, **kwargs)

    return guarded


@pytest.fixture
def in_process(monkeypatch):
    """Reruns with no worker, for tests that count them in a list, or that replay hundreds of episodes."""
    monkeypatch.setattr("agentcf.episodes.workers.CAN_FORK", False)
    monkeypatch.setattr("agentcf.episodes.workers._refuse_beside_others", lambda scenario: None)
    monkeypatch.setattr("agentcf.episodes.workers.confine_replays", lambda: None)


@pytest.fixture
def hosted(monkeypatch):
    """A scripted server that both hosted providers' SDKs are pointed at."""
    from support.scripted_server import KEY, ScriptedServer

    with ScriptedServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        yield server


@pytest.fixture(scope="session")
def tiny_gguf(tmp_path_factory):
    """A real model file with random weights. What it writes is noise, within the grammar."""
    from support.tiny_checkpoint import write_checkpoint

    from agentcf.llm.conversion import convert

    folder = tmp_path_factory.mktemp("tiny")
    write_checkpoint(folder)
    convert(folder, folder / "tiny.gguf")
    return folder / "tiny.gguf"
