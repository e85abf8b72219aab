"""Stores as released code wrote them: `released/REVISION.sql` is a SQLite dump, and `.jsonl` its export."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import agentcf
from agentcf.store import Store, database

DUMPS = sorted((Path(__file__).parent / "released").glob("*.sql"))
pytestmark = pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.stem)


def assert_whole_and_usable(store, dump, tmp_path):
    store.export_to(tmp_path / "now.jsonl")
    assert (tmp_path / "now.jsonl").read_text() == dump.with_suffix(".jsonl").read_text()
    answer = agentcf.Router(store).ask(agentcf.WhatIf({"prompt": "new"}))
    assert (answer.route, answer.value) == ("experiment", pytest.approx(1 / 3))
    assert agentcf.Ledger(store).claim(answer.claim).route == "experiment"


def test_a_released_sqlite_file_opens_whole(dump, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript(dump.read_text(encoding="utf-8"))
    with Store(tmp_path / "old.db") as store:
        assert_whole_and_usable(store, dump, tmp_path)


def test_a_released_export_survives_the_later_migrations(dump, location, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(database, "REVISION", dump.stem)
        with Store(location) as old:
            old.import_from(dump.with_suffix(".jsonl"))
    with Store(location) as store:
        assert_whole_and_usable(store, dump, tmp_path)
