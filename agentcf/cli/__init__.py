"""The `agentcf` command: parse, call, print."""

import sys

import typer

from agentcf.cli import (
    ask,
    beliefs,
    chat,
    claims,
    episodes,
    evaluate,
    evolve,
    experiments,
    export,
    memory,
    questions,
    self_model,
    serve,
    store,
    train,
)
from agentcf.errors import AgentCFError
from agentcf.report.figures import printable

app = typer.Typer(
    help="Computed answers to what-if questions.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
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
for commands in (chat, serve, self_model, evolve, train):
    app.add_typer(commands.app)
app.add_typer(claims.app, name="claims")
app.add_typer(beliefs.app, name="beliefs")
app.add_typer(memory.app, name="memory")
app.add_typer(episodes.app, name="episodes")
app.add_typer(store.app, name="store")


def main() -> None:
    try:
        app()
    except AgentCFError as error:
        print(printable(str(error)), file=sys.stderr)
        sys.exit(2)
