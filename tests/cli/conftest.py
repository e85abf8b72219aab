import sys

import pytest

from agentcf.cli import main


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `agentcf` as the shell would, and gives its exit status, output and errors."""

    def invoke(*arguments):
        monkeypatch.setattr(sys, "argv", ["agentcf", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return invoke
