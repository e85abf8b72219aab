"""The commands that put a typed question to a model file."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

import agentcf
from agentcf.cli.options import JsonFlag, ModelFile, Unweighted, WeightsColumn, weighting
from agentcf.cli.output import render, show, working
from agentcf.errors import QueryError
from agentcf.quoting import quote

SAMPLES, TIME_LIMIT = 200_000, 10.0
"""The engine's defaults. Importing them would load NumPy for `--help`."""

Question = Annotated[str, typer.Argument(metavar="QUERY", help="A query, such as 'P(y | do(x=1))'.")]
Given = Annotated[str, typer.Option(help="What was observed in this case, such as 'rain, wet=0'.")]
Data = Annotated[
    Path | None, typer.Option(metavar="TABLE", help="Rows to estimate from: CSV, TSV, Parquet or JSON Lines.")
]
Costs = Annotated[
    list[str] | None, typer.Option("--cost", help="Such as x=2 or 'do(x)=50'; inf if it cannot be done. Repeatable.")
]
Seed = Annotated[int, typer.Option(help="For sampling and the bootstrap.")]
TimeLimit = Annotated[float, typer.Option(help="Seconds for the whole query.")]


def _costs(options: list[str] | None) -> dict[str, float]:
    costs = {}
    for option in options or ():
        name, _, number = option.rpartition("=")
        try:
            costs[name.strip()] = float(number)
        except ValueError:
            raise QueryError(f"The cost {quote(option)} has no number. Write it as `x=2` or `do(x)=50`.") from None
    return costs


def _answer(find: Callable[[], "agentcf.Answer"], as_json: bool, question: str | None = None) -> None:
    from agentcf.report.answer import describe

    with working("Answering"):  # Rendering counts too, since an answer's working is found when it is first read.
        text = render(find(), as_json, lambda answer: describe(answer, question))
    print(text)


def query(
    file: ModelFile,
    question: Question,
    data: Data = None,
    weights: WeightsColumn = None,
    unweighted: Unweighted = False,
    randomized: Annotated[
        list[str] | None, typer.Option(help="A variable that every row set by experiment. Repeatable.")
    ] = None,
    cost: Costs = None,
    seed: Seed = 0,
    samples: Annotated[int, typer.Option(help="How many, if the answer must be sampled.")] = SAMPLES,
    time_limit: TimeLimit = TIME_LIMIT,
    memory_limit: Annotated[float, typer.Option(help="GiB for exact inference.", min=1e-6, max=1e6)] = 1.0,
    as_json: JsonFlag = False,
) -> None:
    """Answer a query on a model: a point, bounds, or that nothing follows.

    Example: agentcf query rain.causal "P(slippery[wet=0] | rain, wet, slippery)"
    """
    _answer(
        lambda: agentcf.query(
            agentcf.load(file),
            question,
            data=data,
            weights=weighting(weights, unweighted),
            randomized=randomized or (),
            costs=_costs(cost),
            seed=seed,
            samples=samples,
            time_limit=time_limit,
            memory_limit=int(memory_limit * 2**30) if math.isfinite(memory_limit) else 0,
        ),
        as_json,
        question,
    )


def identify(file: ModelFile, question: Question, as_json: JsonFlag = False) -> None:
    """Say whether the graph alone identifies a query, and by what formula.

    Example: agentcf identify smoking.causal "P(cancer | do(smokes=1))"
    """
    from agentcf.report.answer import describe_identification

    with working("Identifying"):
        found = agentcf.identify(agentcf.load(file), question)
    show(found, as_json, describe_identification)


def causes(
    file: ModelFile,
    effect: Annotated[str, typer.Argument(help="What happened, such as 'outage=1'.")],
    given: Given = "",
    seed: Seed = 0,
    time_limit: TimeLimit = TIME_LIMIT,
    as_json: JsonFlag = False,
) -> None:
    """List the actual causes of an effect, the abnormal ones first.

    Example: agentcf causes bottle.causal shatters=1 --given "suzy=1, billy=1"
    """
    from agentcf.language.expression import term
    from agentcf.language.printer import unparse
    from agentcf.language.query import read_events

    question = unparse(term("causes", read_events(effect), read_events(given)))
    _answer(lambda: agentcf.query(agentcf.load(file), question, seed=seed, time_limit=time_limit), as_json)


def abduce(
    file: ModelFile,
    given: Annotated[str, typer.Argument(metavar="EVIDENCE", help="What was observed, such as 'wet, not rain'.")],
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Show what the evidence says about this case's noise, and its likeliest explanations.

    Example: agentcf abduce rain.causal "rain, slippery"
    """
    _answer(lambda: agentcf.abduce(agentcf.load(file), given, seed=seed), as_json)


def knockout(
    file: ModelFile,
    variable: Annotated[str, typer.Argument(help="A name, or name=value for what its effects then read.")],
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Show what shifts downstream when a variable's influence is removed. Not a counterfactual.

    Example: agentcf knockout rain.causal rain
    """
    _answer(lambda: agentcf.knockout(agentcf.load(file), variable, seed=seed), as_json)


def rank_interventions(
    file: ModelFile,
    outcome: Annotated[str, typer.Argument(help="What to raise, such as 'passed', 'not outage' or '(-latency)'.")],
    given: Given = "",
    data: Data = None,
    weights: WeightsColumn = None,
    unweighted: Unweighted = False,
    cost: Costs = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Rank single changes by how far each is certain to raise an outcome, for its cost.

    Example: agentcf rank-interventions rain.causal "not slippery" --cost rain=inf
    """
    _answer(
        lambda: agentcf.rank_interventions(
            agentcf.load(file),
            outcome,
            given,
            costs=_costs(cost),
            data=data,
            weights=weighting(weights, unweighted),
            seed=seed,
        ),
        as_json,
    )
