"""The tree of commands."""

import re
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
    report,
    self_model,
    serve,
    store,
    train,
)

_EXAMPLE = "\n\nExample: "


class _Root(TyperGroup):
    def __init__(self, **parts: Any) -> None:
        super().__init__(**parts)
        _lay_out_help(self)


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
    """Computed answers to what-if questions. If something does not work, run `agentcf doctor`.

    Example: agentcf query examples/rain.causal "P(slippery[wet=0] | rain, wet, slippery)"
    """


app.command()(ask.ask)
app.command()(questions.query)
app.command()(questions.identify)
app.command()(questions.causes)
app.command()(questions.abduce)
app.command()(questions.knockout)
app.command()(questions.rank_interventions)
app.command()(export.export)
app.command("eval")(evaluate.evaluate)
app.command()(experiments.threshold)
app.command()(experiments.compare)
app.command()(experiments.off_policy)
app.command()(report.report)
app.command()(doctor.doctor)
for commands in (chat, serve, self_model, evolve, train):
    app.add_typer(commands.app)
app.add_typer(claims.app, name="claims")
app.add_typer(beliefs.app, name="beliefs")
app.add_typer(memory.app, name="memory")
app.add_typer(episodes.app, name="episodes")
app.add_typer(store.app, name="store")
