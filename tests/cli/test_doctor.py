import json
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import ROOT, scripted_server
from support.scripted_server import KEY, Says

import agentcf
from agentcf.cli.checkup import models
from agentcf.llm.weights import MODEL, default_weights

RELEASED = ROOT / "tests" / "store" / "released"
why_llama_fails = models._why_llama_fails


@pytest.fixture
def doctor(command, monkeypatch):
    monkeypatch.setattr(models, "_why_llama_fails", lambda: None)
    monkeypatch.setattr(models, "FIRST_USE_BYTES", 0)

    def examine(*options):
        code, out, err = command("doctor", "--json", *options)
        assert KEY not in out + err and "s3cret" not in out + err
        report = json.loads(out)
        checks = {check["name"]: check for check in report["checks"]}
        assert code == (not report["ok"]) == any(check["status"] == "broken" for check in checks.values())
        assert all(check["fix"] for check in checks.values() if check["status"] != "ok")
        return {name: f"{check['status']}: {check['detail']} {check['fix']}" for name, check in checks.items()}

    return examine


@pytest.fixture
def listing(hosted, monkeypatch):
    """Sets what the scripted server says when it is asked for its models."""

    def answer(status, body):
        monkeypatch.setattr(
            scripted_server._Handler, "do_GET", lambda self: self._send(status, json.dumps(body)), raising=False
        )

    monkeypatch.setenv("AGENTCF_BASE_URL", f"{hosted.url}/v1")
    return answer


def released_store(path, revision, then=""):
    with closing(sqlite3.connect(path)) as database:
        database.executescript((RELEASED / f"{revision}.sql").read_text(encoding="utf-8") + then)
    return path


def test_a_new_user_is_told_of_the_download_and_nothing_is_created(doctor, command):
    found = doctor("--live")
    assert [each.partition(":")[0] for each in found.values()] == ["ok", "ok", "warning", "ok"]
    assert "downloads 3.4 GB" in found["embedded model"] and "not tried" in found["provider"]
    assert "\n" + " " * 25 + "Fix: Run `agentcf ask`" in command("doctor")[1]
    assert os.listdir(Path(os.environ["AGENTCF_HOME"]).parent) == []


def test_every_bad_setting_is_named_and_the_other_checks_still_run(doctor, monkeypatch):
    monkeypatch.setenv("AGENTCF_TIMEOUT", "soon")
    monkeypatch.setenv("AGENTCF_BASE_URL", "me:s3cret@")
    found = doctor()
    assert found["configuration"].endswith("Correct or unset AGENTCF_BASE_URL and AGENTCF_TIMEOUT.")
    assert found["database"].startswith("ok")


def test_a_misspelt_setting_and_a_home_that_is_a_file_are_noticed(doctor, monkeypatch):
    monkeypatch.setenv("AGENTCF_APIKEY", KEY)
    assert doctor()["configuration"] == "warning: Nothing reads AGENTCF_APIKEY. Did you mean `AGENTCF_API_KEY`?"
    Path(os.environ["AGENTCF_HOME"]).touch()
    assert "is not a folder. Set AGENTCF_HOME" in doctor()["configuration"]


@pytest.mark.parametrize(
    ("llm", "status", "body", "expected"),
    [
        ("openai:big", 200, {"data": [{"id": "big"}]}, "ok"),
        ("anthropic:big", 200, {"data": [{"id": "big"}]}, "ok"),
        ("ollama:big", 200, {"data": [{"id": "big:latest"}]}, "ok"),
        ("ollama:big", 200, {"data": None}, "broken: Ollama does not have big. Run `ollama pull big`"),
        ("openai:bigg", 200, {"data": [{"id": "big"}]}, "Did you mean `big`?"),
        ("anthropic", 401, {}, "rejected the API key. Check ANTHROPIC_API_KEY."),
        ("openai", 403, {"error": f"{KEY} may not list"}, "warning"),
        ("compatible:big", 200, "a web page", "may need `/v1`"),
        ("compatible:big", 503, {}, "broken"),
    ],
)
def test_a_provider_is_checked_without_spending_a_token(doctor, hosted, listing, llm, status, body, expected):
    listing(status, body)
    found = doctor("--llm", llm)
    assert expected in found["provider"] and hosted.requests == []
    assert found["embedded model"].startswith("ok: Not in use.")


def test_live_asks_for_one_short_reply(doctor, hosted):
    hosted.script = [Says("OK")]
    assert "for 42 tokens" in doctor("--live")["provider"]
    assert [request["max_tokens"] for request in hosted.requests] == [16]


def test_a_missing_or_misplaced_key_and_a_bad_address_are_broken(doctor, hosted, monkeypatch):
    assert "_API_KEY]` names no provider" in doctor("--llm", KEY)["provider"]
    hosted.__exit__()
    monkeypatch.setenv("OPENAI_BASE_URL", hosted.url.replace("//", "//me:s3cret@"))
    assert doctor("--llm", "openai")["provider"].startswith("broken: Cannot reach")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:x")
    assert doctor("--llm", "openai")["provider"].startswith("broken: The address")
    monkeypatch.delenv("OPENAI_API_KEY")
    assert doctor("--llm", "openai")["provider"].startswith("broken: Set OPENAI_API_KEY")


def test_the_embedded_model_needs_room_and_whole_weights(doctor, monkeypatch):
    monkeypatch.setattr(models, "FIRST_USE_BYTES", 10**18)
    assert "GB is free" in doctor()["embedded model"]
    cache = Path(os.environ["AGENTCF_CACHE"])
    cache.mkdir()
    (cache / f"{MODEL}.Q8_0.gguf").write_bytes(b"GGUF")
    assert doctor()["embedded model"].startswith(f"broken: {default_weights(cache)} is cut short")
    monkeypatch.setattr(models, "WEIGHTS_BYTES", 4)
    assert doctor()["embedded model"].startswith("ok")


def test_a_llama_that_does_not_load_is_reported(monkeypatch, tmp_path):
    (tmp_path / "xllamacpp.py").write_text("raise ImportError('no libgomp')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert why_llama_fails() == "ImportError: no libgomp"


@pytest.mark.parametrize(
    ("revision", "then", "expected"),
    [
        ("0001", "", "warning: .* is at migration 0001"),
        ("0001", "update agentcf_version set version_num = '9999';", "broken: .* Upgrade agentcf"),
        ("0001", "update agentcf_version set version_num = '0';", "broken: .* never wrote. Restore"),
        ("0001", "drop table agentcf_version;", "broken: .* lost its version"),
        ("0004", "drop table agentcf_edges;", "broken: .* lost agentcf_edges"),
    ],
)
def test_a_store_is_examined_and_left_as_it_was(doctor, tmp_path, revision, then, expected):
    before = released_store(tmp_path / "s.db", revision, then).read_bytes()
    assert re.match(expected, doctor("--store", tmp_path / "s.db")["database"])
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_a_sound_store_passes_and_a_damaged_or_unreachable_one_does_not(doctor, tmp_path, hosted):
    agentcf.Store(path := tmp_path / "s.db").close()
    options = "--llm", "embedded", "--store"
    assert "is up to date" in doctor(*options, path)["database"]
    whole = path.read_bytes()
    for content in (whole[:-4096] + b"\7" * 4096, b"some text" * 99):
        path.write_bytes(content)
        assert re.match("broken: .* a backup", doctor(*options, path)["database"])
    assert "is a folder" in doctor(*options, tmp_path)["database"]
    hosted.__exit__()
    url = f"postgresql://me:s3cret@127.0.0.1:{hosted.server_port}/agents"
    assert doctor(*options, url)["database"].startswith("broken: The store postgresql://127.0.0.1")
