"""`agentcf self-model`"""

from pathlib import Path
from typing import Annotated

import typer

import agentcf
from agentcf.cli.options import JsonFlag, StoreOption, check_new
from agentcf.cli.output import show, working
from agentcf.errors import QueryError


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
    from agentcf.report.self_model import describe_self_model

    if save_to:
        check_new(save_to)
    with agentcf.Store(store) as opened, working("Fitting"):
        fitted = agentcf.SelfModel(opened, pipeline, context=context or ())
    if not fitted._has_data:
        raise QueryError(
            f"The store has no episode or experiment{f' of `{pipeline}`' if pipeline else ''} to learn from. "
            "Record with @agentcf.record(store=...), or keep an experiment with `agentcf compare --save`."
        )
    shown = {
        "version": 1,
        "pipeline": fitted.pipeline,
        "edges": fitted.edges,
        "model": str(fitted.model),
        "next_experiment": fitted.next_experiment(),
    }
    show(shown, as_json, lambda _: describe_self_model(fitted))
    if save_to:
        agentcf.save(fitted.model, save_to)
