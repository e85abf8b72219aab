import inspect
import io
import re
import subprocess
import sys
import time

import pytest
from support.command_tree import commands, examples

import agentcf
from agentcf.cli import output

COMMANDS = commands()


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_help_explains_each_parameter_and_has_an_example_that_parses(path):
    command = COMMANDS[path]
    assert [each.name for each in command.params if not each.help] == []
    found = examples(command)
    assert any(tuple(words[: len(path)]) == path for words in found)
    for words in found:
        named = max((each for each in COMMANDS if tuple(words[: len(each)]) == each), key=len)
        assert not hasattr(COMMANDS[named], "commands")
        COMMANDS[named].make_context(named[-1], words[len(named) :])


def test_an_example_is_never_wrapped():
    command = COMMANDS["agentcf", "compare"]
    shown = command.get_help(command.make_context("compare", [], resilient_parsing=True, terminal_width=50))
    assert command.help.splitlines()[-1] in shown


@pytest.mark.parametrize("is_terminal", [True, False])
def test_long_work_shows_a_clock_on_a_terminal_only(monkeypatch, is_terminal):
    class Screen(io.StringIO):
        def isatty(self):
            return is_terminal

    monkeypatch.setattr(sys, "stderr", screen := Screen())
    monkeypatch.setattr(output, "PATIENCE", 0.01)
    with output.working("Ranking"):
        for _ in range(1000 if is_terminal else 15):
            time.sleep(0.01)
            if screen.getvalue():
                break
    assert ("Ranking: 00:0" in screen.getvalue()) == is_terminal


def test_help_lists_each_command_under_its_job_and_loads_nothing_heavy():
    script = (
        "import atexit, sys; from agentcf.cli import main;"
        "atexit.register(lambda: print(*{name.partition('.')[0] for name in sys.modules}, file=sys.stderr)); main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, text=True, check=True)
    loaded = set(done.stderr.split())
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "sqlalchemy", "pydantic", "openai", "anthropic", "mcp", "xllamacpp"}
    first_job, *others = done.stdout.partition("\nStart here:\n")[2].split("\n\n")
    assert first_job.split()[0] == "ask" and others
    listed = re.findall(r"^  ([a-z][\w-]*)  ", done.stdout, re.M)
    assert sorted(listed) == sorted(COMMANDS["agentcf",].commands)


def test_the_flags_of_a_query_have_the_engines_defaults():
    flags = {each.name: each.default for each in COMMANDS["agentcf", "query"].params}
    flags["memory_limit"] *= 2**30
    for name in ("seed", "samples", "time_limit", "memory_limit"):
        assert flags[name] == inspect.signature(agentcf.query).parameters[name].default
