import json
import os
import select
import subprocess
import sys
import time

import pytest
from support import ROOT
from support.scripted_server import Fails, Hangs, translation
from typer.testing import CliRunner

import agentcf
from agentcf.cli import app

RAIN = str(ROOT / "examples" / "rain.causal")


def piped(*lines, options=("--model", RAIN)):
    result = CliRunner().invoke(app, ["chat", "--json", *options], "\n".join(lines), catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_chat_goes_on_after_mistakes_and_a_provider_error(hosted):
    hosted.script = [Fails(400, "No such model")]
    *errors, last = piped("/nope", "/undo", "/save", "/drop 9", "and then?", "P(wet)", "/quit", "P(rain)")
    assert [[*each] for each in errors] == [["error"]] * 5
    assert last["answer"]["value"] == pytest.approx(0.37) and last["answer"]["claim"]


def test_a_correction_is_shown_beside_its_answer():
    result = CliRunner().invoke(app, ["chat", "--model", RAIN], "P(wet)\nrain = bernoulli(0.5)  # \x1b[2J\n")
    assert "55.0%" in result.stdout and "- rain = bernoulli(0.3)\n  + rain = bernoulli(0.5)" in result.stdout
    assert "\x1b" not in result.stdout


def test_saving_spares_other_files_and_the_last_chat_resumes(tmp_path):
    (other := tmp_path / "other.causal").write_text("x = 1")
    *_, refused, _, undone = piped("P(wet)", "/new", f"/save {other}", f"/save {tmp_path / 'a b.chat'}", "/undo")
    assert "exists" in refused["error"] and other.read_text() == "x = 1"
    shown, _, empty = piped(
        "/show", f"/save! {other}", f"/resume {tmp_path / 'a b.chat'}", options=("--resume", "last")
    )
    assert (shown["model"], shown["query"], empty["model"]) == (undone["model"], "P(wet)", [])
    assert "rain" in agentcf.load(other).variables


def test_a_refused_edit_is_opened_again(monkeypatch, tmp_path):
    (editor := tmp_path / "editor.sh").write_text(
        """sed -e 's/(oops)/(0.5)/' -e 's/(0.3)/(oops)/' "$1" > "$1.new" && mv "$1.new" "$1"\n"""
    )
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", f"sh {editor}")
    _, refused, edited = piped("P(wet)", "/edit", "/edit")
    assert "opens your draft again" in refused["error"]
    assert edited["answer"]["value"] == pytest.approx(1 - 0.5 * 0.9)


def test_ctrl_c_in_a_terminal_cancels_only_the_turn(hosted):
    pty = pytest.importorskip("pty")
    hosted.script = [Hangs(), translation([], "P(wet)")]
    terminal, inner = pty.openpty()
    start = (
        "import os, signal; os.login_tty(0); signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from agentcf.cli import main; main()"
    )
    command = [sys.executable, "-c", start, "chat", "--llm", "openai", "--model", RAIN]
    env = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    process = subprocess.Popen(command, stdin=inner, stdout=inner, stderr=inner, env=env)
    os.close(inner)
    screen = bytearray()

    def wait(condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, screen.decode(errors="replace")
            if select.select([terminal], [], [], 0.02)[0]:
                screen.extend(os.read(terminal, 4096))

    def press_at_the_prompt_after(text, keys):
        wait(lambda: b"\x1b[?25h" in screen.partition(text)[2])
        os.write(terminal, keys)

    try:
        press_at_the_prompt_after(b"slippery", b"It never rains.\r")
        wait(lambda: hosted.requests)
        os.write(terminal, b"\x03")
        press_at_the_prompt_after(b"Cancelled. Nothing changed.", b"How likely is wet ground?\r")
        press_at_the_prompt_after(b"37.0%", b"\x04")
        wait(lambda: b"--resume last" in screen)
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(terminal)
