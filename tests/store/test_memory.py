import json

import pytest
from support.refund_cases import ROLES, refund, refunds

from agentcf.errors import DataError
from agentcf.evolve import Bank, evolve, solve
from agentcf.store import Store, StoreError

NEW = refund(100, day=45).case


@pytest.fixture
def bank(store):
    bank = Bank(store, "refunds")
    evolve(refunds(6), bank, validation=refunds(2, start=200), **ROLES)
    return bank


def ids(memories):
    return [memory.id for memory in memories]


def test_a_retired_memory_stays_in_earlier_snapshots_and_a_deleted_one_in_none(bank, location):
    retired, deleted, kept = ids(bank.memories(snapshot=1))
    bank.retire(retired[:6])
    assert (bank.delete(deleted).size, bank.memory(retired).retired) == (4, 3)

    assert ids(bank.memories(snapshot=1)) == [retired, kept]
    assert {retired, deleted} & set(ids(bank.memories())) == set()
    assert [each.change for each in bank.snapshots()] == ["round", "round", "retire", "delete"]
    assert set(ids(bank.recall(NEW, snapshot=1))) == {retired, kept}
    with pytest.raises(StoreError, match="no memory"):
        bank.delete(kept, deleted)
    assert bank.memory(kept).retired is None


def test_a_change_made_elsewhere_reaches_an_index_that_is_already_built(bank, location):
    before = ids(bank.recall(NEW))
    with Store(location) as elsewhere:
        Bank(elsewhere, "refunds").retire(*before)
    assert len(set(ids(bank.recall(NEW))) - set(before)) == 2


def test_a_bank_survives_export_and_import_whole(bank, tmp_path):
    bank.retire(bank.memories()[0].id)
    bank.store.export_to(tmp_path / "all.jsonl")
    with Store(tmp_path / "copy.db") as other:
        other.import_from(tmp_path / "all.jsonl")
        copy = Bank(other, "refunds")
        assert (copy.memories(retired=True), copy.snapshots()) == (bank.memories(retired=True), bank.snapshots())
        assert solve(NEW, copy, **ROLES) == solve(NEW, bank, **ROLES)


def test_an_export_of_memories_is_versioned_and_never_overwrites(bank, tmp_path):
    assert bank.export_to(tmp_path / "out.jsonl", snapshot=1) == 3
    with pytest.raises(DataError, match="new file"):
        bank.export_to(tmp_path / "out.jsonl")
    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert sorted((line["version"], line["case"]["id"]) for line in lines) == [(1, "c0"), (1, "c1"), (1, "c2")]


def test_banks_are_apart_and_hold_any_text(bank):
    odd = [
        each.model_copy(update={"case": each.case.model_copy(update={"question": "\0 '; drop table -- 東京?"})})
        for each in refunds(2)
    ]
    other = Bank(bank.store, "100% '")
    evolve(odd, other, validation=refunds(2, start=200), rounds=1, **ROLES)
    bank.drop()
    assert {memory.case for memory in other.memories()} == {each.case for each in odd}
    with pytest.raises(StoreError, match=r"no memory bank `refunds`\. Its banks are `100% '`"):
        bank.memories()
