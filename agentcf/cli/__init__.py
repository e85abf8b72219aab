"""The `agentcf` command: parse, call, print."""

import sys

import typer

from agentcf.cli import ask, episodes, evaluate, experiments, export, questions, store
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
app.add_typer(episodes.app, name="episodes")
app.add_typer(store.app, name="store")


def main() -> None:
    try:
        app()
    except AgentCFError as error:
        print(printable(str(error)), file=sys.stderr)
        sys.exit(2)
