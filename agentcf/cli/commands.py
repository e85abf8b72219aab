"""The tree of commands."""

import re
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from agentcf.cli import (
    ask,
    beliefs,
    chat,
    claims,
    doctor,
    episodes,
    evaluate,
    evolve,
    experiments,
    export,
    memory,
    questions,
    replay,
    report,
    self_model,
    serve,
    store,
    train,
)

JOBS: dict[str, dict[str, Callable[..., Any] | typer.Typer]] = {
    "Start here": {
        "ask": ask.ask,
        "chat": chat.chat,
        "mcp": serve.mcp,
        "report": report.report,
        "doctor": doctor.doctor,
    },
    "Find why a run failed, and test a change": {
        "postmortem": replay.postmortem,
        "replay": replay.replay,
        "episodes": episodes.app,
    },
    "Ask a causal model": {
        "query": questions.query,
        "causes": questions.causes,
        "identify": questions.identify,
        "abduce": questions.abduce,
        "knockout": questions.knockout,
        "rank-interventions": questions.rank_interventions,
        "export": export.export,
    },
    "Ask logs and experiments": {
        "compare": experiments.compare,
        "threshold": experiments.threshold,
        "off-policy": experiments.off_policy,
        "self-model": self_model.self_model,
    },
    "Learn from outcomes": {
        "claims": claims.app,
        "beliefs": beliefs.app,
        "evolve": evolve.evolve,
        "solve": evolve.solve,
        "memory": memory.app,
        "train": train.app,
    },
    "Measure, and keep data": {"eval": evaluate.evaluate, "store": store.app},
}
"""The commands, as `--help` lists them. Their modules import nothing heavy until a command runs."""
_EXAMPLE = "\n\nExample: "


class _Root(TyperGroup):
    def __init__(self, **parts: Any) -> None:
        super().__init__(**parts)
        _lay_out_help(self)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), self.commands[name].short_help) for name in names])


def _lay_out_help(command: Any) -> None:
    """A group shows its first command's example. No example is wrapped, so that it can be pasted."""
    members = list(getattr(command, "commands", {}).values())
    text = command.help or ""
    if members and _EXAMPLE not in text:
        text += "".join((members[0].help or "").partition(_EXAMPLE)[1:])
    command.short_help = re.split(r"(?<=\.)\s", text)[0]  # By default it is cut off to fit one line.
    command.help = text.replace(_EXAMPLE, "\n\n\b\nExample: ")
    for member in members:
        _lay_out_help(member)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"agentcf {version('agentcf')}")
        raise typer.Exit


app = typer.Typer(
    cls=_Root,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 120},
)


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Find out what would have happened, and why a run failed. If something does not work, run `agentcf doctor`.

    Example: agentcf chat
    """


for _commands in JOBS.values():
    for _name, _command in _commands.items():
        if isinstance(_command, typer.Typer):
            app.add_typer(_command, name=_name)
        else:
            app.command(_name)(_command)
