"""Stores as released code wrote them: `released/REVISION.sql` is a SQLite dump, and `.jsonl` its export.

They are never rewritten. A release with a new migration adds its own pair, with a row in every table.
"""

import json
import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from support import ROOT
from support.refund_cases import refund

import agentcf
from agentcf.evolve import Bank
from agentcf.store import Store, database
from agentcf.store.schema import KINDS, REVISION

RELEASED = ROOT / "tests" / "store" / "released"
every_dump = pytest.mark.parametrize("dump", sorted(RELEASED.glob("*.sql")), ids=lambda path: path.stem)


def assert_whole_and_usable(store, dump, tmp_path):
    store.export_to(tmp_path / "now.jsonl")
    assert (
        re.sub(r'"place": \[\d+, \d+\], ', "", (tmp_path / "now.jsonl").read_text())
        == dump.with_suffix(".jsonl").read_text()
    )
    answer = agentcf.Router(store).ask(agentcf.WhatIf({"prompt": "new"}))
    assert (answer.route, answer.value) == ("experiment", pytest.approx(1 / 3))
    assert agentcf.Ledger(store).claim(answer.claim).route == "experiment"


@every_dump
def test_a_released_sqlite_file_opens_whole(dump, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript(dump.read_text(encoding="utf-8"))
    with Store(tmp_path / "old.db") as store:
        assert_whole_and_usable(store, dump, tmp_path)


@every_dump
def test_a_released_export_survives_the_later_migrations(dump, location, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(database, "REVISION", dump.stem)
        with Store(location) as old:
            old.import_from(dump.with_suffix(".jsonl"))
    with Store(location) as store:
        assert_whole_and_usable(store, dump, tmp_path)


def test_the_present_migration_has_a_fixture_that_fills_every_table():
    lines = (RELEASED / f"{REVISION}.jsonl").read_text().splitlines()
    assert {json.loads(line)["kind"] for line in lines} == set(KINDS)


def test_released_claims_beliefs_and_memories_give_the_same_answers(store, monkeypatch):
    store.import_from(RELEASED / "0004.jsonl")

    ledger = agentcf.Ledger(store)
    claims = {claim.query: claim for claim in ledger.claims()}
    assert claims["P(wet)"].estimate == pytest.approx(1 - 0.7 * 0.9)
    assert claims["P(wet)"].score.brier == pytest.approx((0.7 * 0.9) ** 2)
    assert (ledger.audit().overall.fired, ledger.audit().decisions_changed) == (1, 1)
    assert ("prompt", "latency") in {(edge.cause, edge.effect) for edge in agentcf.SelfModel(store, "support").edges}
    assert (store.budget("day").left, store.checkpoint("batch")["big"]) == (93, 2**70)

    beliefs = agentcf.Beliefs(store)
    assert beliefs.why("vp").moves[0].after == beliefs.get("vp").strength == pytest.approx(0.5 + 0.15 * 0.8)
    beliefs.feedback("invoice-17", "failure")
    assert beliefs.get("vp").strength == pytest.approx(0.5 - 0.15 * 0.8)

    kettle, bank = refund(1).case.model_copy(update={"evidence": "A kettle came back."}), Bank(store, "refunds")
    assert [len(bank.memories(snapshot=number)) for number in (1, 2)] == [4, 3]
    assert bank.recall(kettle)[0].case.id == "c0"
    embedded = []

    def embed(texts):
        embedded.extend(texts)
        return np.array([[0.6, 0.8]], np.float32)

    monkeypatch.setattr("agentcf.evolve.archive.embedder", lambda name: embed)
    assert {memory.case.id for memory in Bank(store, "dense").recall(kettle)} == {"c0", "c1"}
    assert len(embedded) == 1  # The question alone: the memories' vectors were stored.
