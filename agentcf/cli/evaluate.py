"""`agentcf eval`"""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from agentcf.cli.cluster import CLUSTER_CALLS, SchedulerOption, open_provider
from agentcf.cli.options import JsonFlag, LLMOption, ReusedTraceOption
from agentcf.errors import AgentCFError

HOSTED_WORKERS = 4
SUITE_HELP = (
    "twin-world, discriminator, abstention, priors, executable, cladder, counterbench, historical, prospective, "
    "liveness, questions, beliefs, attribution, learning or evolve. `all` runs the first ten and prints the "
    "pass table. `rating` prints it from saved results."
)


def evaluate(
    suite: Annotated[str, typer.Argument(help=SUITE_HELP)],
    data: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The suite's items. For `all`, a settings file; for `rating`, results."),
    ] = None,
    llm: LLMOption = None,
    arm: Annotated[
        list[str] | None, typer.Option(help="Run only this arm: tools, llm_only, agent or gold_model. Repeatable.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Run a sample of this many items, rounded up to whole problems.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the sample.")] = 0,
    setting: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="The suite's own, an arm's size, as llm_only=60, or styles=N."
        ),
    ] = None,
    trace: ReusedTraceOption = None,
    budget: Annotated[
        int | None, typer.Option(min=1, metavar="TOKENS", help="Stop before the whole run uses more than this.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Save the results in this folder or .json file, not under AGENTCF_HOME."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, help=f"Calls at once to a hosted model. By default {HOSTED_WORKERS}.")
    ] = None,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure a language model on a suite, with and without agentcf. A run that was stopped resumes.

    The results replace those of the last run of that suite on that model, so give --out to keep both. The two styles of
    llm_only compete on all items, or on the first N with styles=N. A larger --limit extends the same sample.

    Example: agentcf eval twin-world --limit 6
    """
    from agentcf.evals import saved
    from agentcf.evals.suites import Report, Run, find_suite, token_budget
    from agentcf.events import Trace

    report: Report
    if suite == "rating":
        from agentcf.evals.overview import rating

        if arm or limit or trace or budget or out or setting not in (None, [], ["reviewed=1"]):
            raise AgentCFError(
                "`rating` only reads saved results. It takes --data, --llm, --set reviewed=1 and --json."
            )
        report = rating([data] if data else [], llm, reviewed=bool(setting))
    else:
        run_suite = None if suite == "all" else find_suite(suite)
        if budget and suite in ("attribution", "learning", "evolve"):
            raise AgentCFError(f"The `{suite}` suite has no use for unfinished work. Use --limit in place of --budget.")
        out = out or saved.results_folder()
        saved.prepare(out)
        run = Run(
            data=data,
            arms=arm or (),
            limit=limit,
            seed=seed,
            settings=dict(each.partition("=")[::2] for each in setting or ()),
            trace=Trace(trace or saved.results_folder() / f"{suite}.jsonl"),
            open_provider=partial(open_provider, llm, scheduler),
            hosted_workers=workers or (CLUSTER_CALLS if scheduler else HOSTED_WORKERS),
            on_cluster=bool(scheduler),
            budget=token_budget(budget),
        )
        if run_suite:
            report = run_suite(run)
        else:
            from agentcf.evals.all_suites import run_all

            report = run_all(run, out, partial(print, file=sys.stderr))
    print(report.model_dump_json(indent=2) if as_json else report.as_table())
    if suite not in ("all", "rating") and out:
        print(f"Saved in {saved.save(report, suite, out)}", file=sys.stderr)
