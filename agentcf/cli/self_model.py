"""`agentcf self-model`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from agentcf.cli.ask import check_new
from agentcf.cli.conventions import JsonFlag, working
from agentcf.cli.store import StoreOption
from agentcf.errors import QueryError
from agentcf.language import save

app = typer.Typer()


@app.command("self-model")
def self_model(
    pipeline: Annotated[str | None, typer.Argument(help="Needed only if the store has several.")] = None,
    context: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An argument that describes the task. Repeatable.")
    ] = None,
    save_to: Annotated[
        Path | None, typer.Option("--save", metavar="FILE", help="Write the causal model to a new file.")
    ] = None,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Fit a causal model of a pipeline to its experiments, replays and episodes, and propose the next experiment.

    Example: agentcf self-model support --context language --save support.causal
    """
    from agentcf.agent.self_model import SelfModel
    from agentcf.report.self_model import describe_self_model
    from agentcf.store import Store

    if save_to:
        check_new(save_to)
    with Store(store) as opened, working("Fitting"):
        fitted = SelfModel(opened, pipeline, context=context or ())
    if not fitted._has_data:
        raise QueryError(
            f"The store has no episode or experiment{f' of `{pipeline}`' if pipeline else ''} to learn from. "
            "Record with @agentcf.record(store=...), or keep an experiment with `agentcf compare --save`."
        )
    shown = {
        "version": 1,
        "pipeline": fitted.pipeline,
        "edges": [each.model_dump(mode="json") for each in fitted.edges],
        "model": str(fitted.model),
        "next_experiment": fitted.next_experiment().model_dump(mode="json"),
    }
    print(json.dumps(shown, indent=2) if as_json else describe_self_model(fitted))
    if save_to:
        save(fitted.model, save_to)
