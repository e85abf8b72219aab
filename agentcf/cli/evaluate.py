"""`agentcf eval`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from agentcf.cli.ask import LLMOption
from agentcf.cli.cluster import CLUSTER_CALLS, SchedulerOption, open_provider
from agentcf.cli.conventions import JsonFlag

HOSTED_WORKERS = 4


def evaluate(
    suite: Annotated[str, typer.Argument(help="The suite to run: questions, beliefs, attribution or evolve.")],
    data: Annotated[Path | None, typer.Option(metavar="PATH", help="The suite's items.")] = None,
    llm: LLMOption = None,
    arm: Annotated[list[str] | None, typer.Option(help="Run only this arm, such as tools or llm_only.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Run a random sample of this many items.")] = None,
    seed: Annotated[int, typer.Option(help="Seeds the sample.")] = 0,
    setting: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting of the suite.")
    ] = None,
    trace: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep and reuse replies here, instead of under AGENTCF_HOME.")
    ] = None,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure a language model on a suite, with and without agentcf.

    Example: agentcf eval questions --data evals/questions.jsonl --limit 10
    """
    from agentcf.evals.suites import Run, find_suite
    from agentcf.events import Trace
    from agentcf.llm.settings import read_settings

    run_suite = find_suite(suite)
    report = run_suite(
        Run(
            data=data,
            arms=arm or (),
            limit=limit,
            seed=seed,
            settings=dict(each.partition("=")[::2] for each in setting or ()),
            trace=Trace(trace or read_settings().home / "evals" / f"{suite}.jsonl"),
            open_provider=partial(open_provider, llm, scheduler),
            hosted_workers=CLUSTER_CALLS if scheduler else HOSTED_WORKERS,
            on_cluster=bool(scheduler),
        )
    )
    print(report.model_dump_json(indent=2) if as_json else report.as_table())
