import json
import os
import pickle
import socket
import sqlite3
import traceback
from datetime import UTC, datetime, timedelta, timezone

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import make_url
from typer.testing import CliRunner

from agentcf import DataError
from agentcf.cli import app
from agentcf.experiments import Arm, Comparison, Trial, compare
from agentcf.store import BudgetSpent, EpisodeEntry, Store, StoreError, migrations, schema
from agentcf.store.columns import metadata

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
AWKWARD = "'); drop table agentcf_episodes; -- %s :x \\ é😀\x1b[2J"


def entry(id="e1", **fields):
    return {"id": id, "pipeline": "refunds", "started": NOON, "status": "finished"} | fields


def arm(name, *outcomes):
    trials = [Trial(item=str(at), outcome=each, seed=0) for at, each in enumerate(outcomes)]
    return Arm(name=name, config={"prompt": name}, trials=trials)


def fill(store):
    store.index_episode(
        entry(pipeline=AWKWARD, seed=2**64 - 1, score=0.1, config={"nul": "\0", "deep": [1, 1.5, None]})
    )
    compare(arm("old", 0, 1, 0), arm("new", 1, 1, 0), store=store, name="prompts")
    store.budget("day", 100).reserve(7)
    store.checkpoint("batch").update(big=2**70, none=None, text="007", third=1 / 3)


def test_the_migrations_build_exactly_the_declared_tables(store):
    assert ScriptDirectory(migrations.__path__[0]).get_heads() == [schema.REVISION]
    with store._database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_a_store_from_a_later_version_is_refused(store, location):
    with store._database.writing() as connection:
        connection.exec_driver_sql("update agentcf_version set version_num = '9999'")
    with pytest.raises(StoreError, match="later version"):
        Store(location)


def test_an_entry_comes_back_as_it_went_in(store):
    given = entry(AWKWARD, seed=2**64 - 1, config={"k": "\0"}, started=NOON.astimezone(timezone(timedelta(hours=9))))
    store.index_episode(given)
    assert store.episode(AWKWARD) == EpisodeEntry(**given)


def test_episodes_are_replaced_by_id_and_listed_newest_first(store):
    for at in range(4):
        store.index_episode(entry(f"e{at}", started=NOON + timedelta(hours=at), pipeline="ab"[at % 2]))
    store.index_episode(entry("e0", pipeline="a", status="failed"))

    def ids(*pipeline, **filters):
        return [each.id for each in store.episodes(*pipeline, **filters)]

    assert ids() == ["e3", "e2", "e1", "e0"]
    assert ids("a") == ["e2", "e0"]
    assert ids(status="failed") == ["e0"]
    assert ids(before=NOON + timedelta(hours=2), limit=1) == ["e1"]
    with pytest.raises(StoreError, match="no episode `e9`"):
        store.episode("e9")


@pytest.mark.parametrize(
    "fields", [{"pipeline": "a\0"}, {"id": "x" * 251}, {"score": float("nan")}, {"config": {"x": float("inf")}}]
)
def test_what_one_database_could_not_hold_is_refused_by_both(store, fields):
    with pytest.raises(StoreError, match=next(iter(fields))):
        store.index_episode(entry(**fields))
    assert store.episodes() == []


def test_an_experiment_can_be_compared_again_from_the_store_and_never_changes(store):
    result = compare(arm("old", 0, 1, 0), arm("new", 1, 1, 0), store=store)
    (kept,) = store.experiments("old to new")
    assert Comparison.model_validate(kept.comparison) == result
    assert compare(Arm.model_validate(kept.a), Arm.model_validate(kept.b)) == result
    assert store.experiments(before=kept.created) == []
    with pytest.raises(StoreError, match="cannot change"):
        store.add_experiment(kept)


def test_a_budget_holds_reservations_until_they_are_settled(store):
    budget = store.budget("day", 100)
    budget.reserve(80)
    with pytest.raises(BudgetSpent, match="80 reserved"):
        budget.reserve(21)
    budget.settle(80, 30)
    with pytest.raises(ZeroDivisionError), budget.spending(5):
        raise ZeroDivisionError
    assert (budget.spent, budget.left) == (35, 65)
    assert store.budget("day", 200).left == pickle.loads(pickle.dumps(budget)).left == 165
    with pytest.raises(StoreError, match="whole units"):
        budget.reserve(-1)
    with pytest.raises(StoreError, match="no budget `night`"):
        store.budget("night").reserve(1)


def test_checkpoints_keep_json_exactly_and_apart(store):
    fill(store)
    store.checkpoint("other")["big"] = 1
    assert dict(store.checkpoint("batch")) == {"big": 2**70, "none": None, "text": "007", "third": 1 / 3}
    with pytest.raises(StoreError, match="JSON"):
        store.checkpoint("batch")["set"] = {1}
    del store.checkpoint("batch")["none"]
    assert len(store.checkpoint("batch")) == 3
    store.checkpoint("batch").clear()
    assert (dict(store.checkpoint("batch")), dict(store.checkpoint("other"))) == ({}, {"big": 1})


def test_an_export_goes_to_sqlite_and_back_without_loss(store, new_location, tmp_path):
    fill(store)
    counts = {"episode": 1, "experiment": 1, "budget": 1, "checkpoint": 4}
    other = Store(new_location("sqlite"))
    assert store.export_to(tmp_path / "first") == other.import_from(tmp_path / "first") == counts
    other.export_to(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert store.import_from(tmp_path / "second") == {}
    with pytest.raises(DataError, match="does not overwrite"):
        store.export_to(tmp_path / "first")


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ('{"version": 1, "kind": "bud', "line 8 is not one whole JSON"),
        ('{"version": 2, "kind": "budget", "row": {}}', "line 8 has an unknown `version`"),
        ('{"version": 1, "kind": "budget", "row": {"name": "x"}}', "line 8: `allowed`"),
        (
            '{"version": 1, "kind": "budget", "row": {"name": "day", "allowed": 1}}',
            "a different budget `day`. .*import it whole",
        ),
        ("[]", "line 8 is not an object"),
    ],
)
def test_a_faulty_import_adds_nothing(store, new_location, tmp_path, last, message):
    source, path = Store(new_location("sqlite")), tmp_path / "export"
    fill(source)
    source.export_to(path)
    whole = path.read_text()
    path.write_text(whole + last)
    with pytest.raises((DataError, StoreError), match=message):
        store.import_from(path)
    assert store.episodes() == store.budgets() == []
    path.write_text(whole + "\n", encoding="utf-8-sig", newline="\r\n")
    store.import_from(path)
    assert (store.episodes(), store.experiments()) == (source.episodes(), source.experiments())


def test_an_export_that_has_lost_any_lines_is_refused(store, new_location, tmp_path):
    source, path = Store(new_location("sqlite")), tmp_path / "export"
    source.export_to(tmp_path / "empty")
    assert store.import_from(tmp_path / "empty") == {}
    fill(source)
    source.export_to(path)
    lines = path.read_text().splitlines(keepends=True)
    for at in range(len(lines)):
        for kept in (lines[:at], lines[:at] + lines[at + 1 :]):
            path.write_text("".join(kept))
            with pytest.raises(DataError, match=r"cut short|is not row"):
                store.import_from(path)
    assert store.episodes() == store.budgets() == []


def test_the_commands_list_what_is_stored_as_plain_text(store, location, monkeypatch):
    fill(store)
    monkeypatch.setenv("AGENTCF_STORE", location)

    def run(*words):
        return CliRunner().invoke(app, ["store", *words]).stdout

    assert "\\x1b[2J" in run("episodes")
    assert json.loads(run("experiments", "--json"))[0]["comparison"]["higher"] == ["0"]
    assert json.loads(run("budgets", "--json")) == [{"name": "day", "allowed": 100, "reserved": 7, "spent": 0}]
    assert "no store at" in str(CliRunner().invoke(app, ["store", "budgets", "--store", "mistyped.db"]).exception)


def test_the_default_store_is_a_private_file_that_any_sqlite_opens():
    Store().index_episode(entry())
    path = os.path.join(os.environ["AGENTCF_HOME"], "store.db")
    assert os.stat(path).st_mode & 0o077 == 0
    assert sqlite3.connect(path).execute("select id from agentcf_episodes").fetchall() == [("e1",)]


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("my notes\n" * 50)
    with pytest.raises(StoreError, match="not a database"):
        Store(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "my notes\n" * 50


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://me:{secret}@127.0.0.1:{port}/db",
        "postgres://me@127.0.0.1:{port}/db?password={secret}",
        "postgresql://me:p@{secret}@127.0.0.1:{port}/db",
        "postgresql://me:{secret}/db",
        "postgresql:/me:{secret}@127.0.0.1/db",
        "postgresql//me:{secret}@127.0.0.1/db",
        "mysql://me:{secret}@127.0.0.1/db",
        "host=127.0.0.1 password={secret}",
    ],
)
def test_no_error_shows_the_password(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    secret = "hunter2"
    with socket.socket() as closed, pytest.raises(StoreError) as raised:
        closed.bind(("127.0.0.1", 0))
        Store(form.format(secret=secret, port=closed.getsockname()[1]))
    assert secret not in "".join(traceback.format_exception(raised.value))
    assert list(tmp_path.iterdir()) == []


def test_a_wrong_password_is_named_as_the_cause_but_not_shown(new_location):
    url = make_url(new_location("postgresql"))
    assert url.password not in repr(Store(url.render_as_string(False)).budget("day"))
    with pytest.raises(StoreError, match="authentication failed") as raised:
        Store(url.set(password="hunter2").render_as_string(False))
    assert "hunter2" not in str(raised.value)


def test_a_time_with_no_form_in_utc_is_refused(store):
    with pytest.raises(StoreError, match="edge of the calendar"):
        store.index_episode({"id": "e", "pipeline": "p", "status": "finished", "started": "0001-01-01T00:00:00+14:00"})
