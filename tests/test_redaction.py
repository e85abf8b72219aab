import json
import os
import subprocess
import sys

import pytest
from support.scripted_server import Says
from typer.testing import CliRunner

import agentcf
from agentcf.cli import app
from agentcf.events import Trace, read_events
from agentcf.llm.settings import read_settings
from agentcf.redaction import Redactor, names_a_secret, redact

SECRET = "made-up-0123456789"
NAMES = "token github_token aws_secret_access_key SecretAccessKey clientSecret dbPassword passwd private_key Cookie"


@pytest.mark.parametrize("name", [*NAMES.split(), "X-Api-Key", "PGPASSWORD", "db.pwd", "refreshToken"])
def test_a_credential_is_found_by_its_name_however_the_text_holds_it(name):
    as_json = json.dumps({name: SECRET, "user": "ann"})
    for text in (as_json, json.dumps(as_json), repr({name: SECRET}), f"/x?{name}={SECRET}&user=ann"):
        assert redact(text) == redact(redact(text)) == text.replace(SECRET, "[redacted]")


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("redis://:{}@cache/0", "p@ss"),
        ("Authorization: {}\nHost: a", "Basic YW5uOmh1bnRlcjI="),
        ("Cookie: {}\n", "a=1; b=2"),
        ("export DB_PASSWORD={}", "letmein"),
        ("Login(password='{}')", "hunter 2"),
        ("use {} now", "ghp_" + "a1" * 18),
        ("use {} now", "AKIA" + "A" * 16),
        ("{}\nbye", "-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_a_credential_is_found_by_its_place_or_shape(text, secret):
    assert redact(text.format(secret)) == text.format("[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "secret = bernoulli(0.25)\npassword = leaked and not rotated\ntoken = other_token_2\ncookie = 0.123456",
        'P(breach[password="weak"] | token=1, secret=false)',
        "Forgot your password: please reset it at https://shop.example:8080/a@b.",
        '{"max_tokens": "1000000000", "next_page_token": "abcdefgh1234", "token": "the", "password": null}',
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_keys_that_open_nothing_are_not_secrets():
    assert not any(map(names_a_secret, ["key", "sort_key", "tokens", "passenger", "author", "bypass", "secretary"]))


def test_an_echo_is_stripped_once_the_secret_has_been_seen():
    clean = Redactor()
    clean(json.dumps({"password": SECRET}))
    assert clean(f"ann:{SECRET}") == "ann:[redacted]"


def test_a_trace_is_redacted(tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", SECRET)
    Trace(tmp_path / "t").record("llm", "m", input={"messages": [f"try {SECRET}"]}, error=SECRET)
    assert [(each.input, each.error) for each in read_events(tmp_path / "t")] == [
        ({"messages": ["try [redacted]"]}, "[redacted]")
    ]


def test_ask_keeps_no_pasted_key_and_with_no_store_nothing_at_all(hosted, monkeypatch):
    hosted.script = lambda body: Says("{}")
    home, key = read_settings().home, "sk-" + "a1" * 15
    words = ["ask", f"Would we have paid had {key} been revoked?", "--llm", "compatible:m"]
    monkeypatch.setenv("AGENTCF_BASE_URL", f"{hosted.url}/v1")
    CliRunner().invoke(app, [*words, "--no-store"], catch_exceptions=False)
    assert hosted.requests and not home.exists()
    CliRunner().invoke(app, words, catch_exceptions=False)
    files = [path for path in home.rglob("*") if path.is_file() and path.stat().st_size]
    assert {"traces", "answers"} <= {path.parent.name for path in files}
    assert [path for path in files if key.encode() in path.read_bytes() or path.stat().st_mode & 0o077] == []


def test_only_its_owner_can_read_a_report(tmp_path):
    (report := tmp_path / "report.html").touch()
    report.chmod(0o644)
    agentcf.record(lambda: 1)()
    CliRunner().invoke(app, ["report", "--out", str(report)], catch_exceptions=False)
    assert (report.stat().st_mode & 0o777, bool(report.stat().st_size)) == (0o600, True)


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_write_that_is_cut_short_leaves_the_file_whole(tmp_path):
    code = """
import pathlib, resource, signal, sys
from agentcf.events import Trace
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
trace = Trace(pathlib.Path(sys.argv[1]))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for size in (10, 5000, 10):
    try:
        trace.record("tool", "t", output="a" * size)
    except OSError:
        print("full")
"""
    assert subprocess.check_output([sys.executable, "-B", "-c", code, tmp_path / "t"], text=True) == "full\n"
    assert [json.loads(line)["seq"] for line in (tmp_path / "t").read_text().splitlines()] == [0, 1]
