"""`agentcf eval`"""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

from agentcf.cli.ask import LLMOption
from agentcf.cli.cluster import CLUSTER_CALLS, SchedulerOption, open_provider
from agentcf.cli.conventions import JsonFlag
from agentcf.errors import AgentCFError

HOSTED_WORKERS = 4


def evaluate(
    suite: Annotated[str, typer.Argument(help="The suite to run: questions.")],
    data: Annotated[Path | None, typer.Option(metavar="FILE", help="Questions and answers, as JSON Lines.")] = None,
    llm: LLMOption = None,
    arm: Annotated[list[str] | None, typer.Option(help="Run only this arm: tools or llm_only.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Run a random sample of this many items.")] = None,
    seed: Annotated[int, typer.Option(help="Seeds the sample.")] = 0,
    trace: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep and reuse replies here, instead of under AGENTCF_HOME.")
    ] = None,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure a language model on a suite, with and without agentcf."""
    from agentcf.evals.arms import ARMS
    from agentcf.evals.items import read_items
    from agentcf.evals.results import as_table, summarise
    from agentcf.evals.runner import run_arms
    from agentcf.events import Trace
    from agentcf.llm.settings import read_settings

    if suite != "questions":
        raise AgentCFError(f"There is no suite `{suite}`. The suites are: questions.")
    if unknown := [name for name in arm or () if name not in ARMS]:
        raise AgentCFError(f"There is no arm `{unknown[0]}`. The arms are: {', '.join(ARMS)}.")
    if data is None:
        raise AgentCFError("The `questions` suite reads its items from a file. Name it with --data FILE.")
    items = read_items(data)
    # A larger limit extends the sample of a smaller one, so its replies are reused.
    sample = sorted(random.Random(seed).sample(range(len(items)), len(items))[:limit])
    items = [items[index] for index in sample]

    settings = read_settings()
    replies = Trace(trace or settings.home / "evals" / f"{suite}.jsonl")
    arms = {name: ARMS[name] for name in arm or ARMS}
    with (
        open_provider(llm, scheduler) as provider,
        ThreadPoolExecutor(CLUSTER_CALLS if scheduler else 1 if provider.completes else HOSTED_WORKERS) as executor,
    ):
        outcomes = run_arms(items, arms, provider, replies, settings.token_budget, executor)
    results = summarise(suite, provider.name, items, outcomes)
    print(results.model_dump_json(indent=2) if as_json else as_table(results))
