"""The commands as the parser sees them."""

import shlex

import typer

from agentcf.cli import app


def commands(command=None, path=("agentcf",)):
    """Each command and group, under the words that name it."""
    command = command or typer.main.get_command(app)
    found = {path: command}
    for name, member in getattr(command, "commands", {}).items():
        found |= commands(member, (*path, name))
    return found


def examples(command):
    """The words of each example in a command's help."""
    text = (command.help or "").partition("Example: ")[2]
    return [shlex.split(line) for line in text.splitlines() if line.strip().startswith("agentcf ")]
