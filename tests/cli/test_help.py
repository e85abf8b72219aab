import io
import sys
import time

import pytest
from command_tree import commands, examples

from agentcf.cli import conventions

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
    monkeypatch.setattr(conventions, "PATIENCE", 0.01)
    with conventions.working("Ranking"):
        for _ in range(1000 if is_terminal else 15):
            time.sleep(0.01)
            if screen.getvalue():
                break
    assert ("Ranking: 00:0" in screen.getvalue()) == is_terminal
