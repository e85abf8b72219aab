"""`agentcf report`"""

import json
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import agentcf
from agentcf.cli.episodes import PassingOption, TaskOption
from agentcf.cli.options import (
    JsonFlag,
    Rule,
    RuleOption,
    StoreOption,
    Unweighted,
    WeightsColumn,
    open_existing,
    weighting,
)
from agentcf.cli.output import working
from agentcf.errors import DataError, QueryError
from agentcf.quoting import printable

if TYPE_CHECKING:
    from markupsafe import Markup


def report(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML file to write.")] = Path("agentcf-report.html"),
    store: StoreOption = None,
    answer: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="An answer saved with `ask --json`. Repeatable.")
    ] = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A causal model, to answer --query on.")] = None,
    query: Annotated[list[str] | None, typer.Option(help="A query on --model. Repeatable.")] = None,
    data: Annotated[Path | None, typer.Option(metavar="TABLE", help="Rows to estimate --query from.")] = None,
    weights: WeightsColumn = None,
    unweighted: Unweighted = False,
    episodes: Annotated[
        tuple[str, str] | None, typer.Option(metavar="FIRST SECOND", help="Two runs to set side by side: files or ids.")
    ] = None,
    folder: Annotated[
        Path | None, typer.Option(help="List the runs in this folder. Default: AGENTCF_HOME/episodes.")
    ] = None,
    task: TaskOption = None,
    passing: PassingOption = 1.0,
    results: Annotated[
        list[Path] | None,
        typer.Option("--eval", metavar="PATH", help="Eval results, or their folder. Default: AGENTCF_HOME/evals."),
    ] = None,
    failures: Annotated[int, typer.Option(min=0, help="The most failures to trace for each eval.")] = 50,
    events: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="What should have fired, as `trigger` and `key` columns.")
    ] = None,
    rule: RuleOption = Rule.focused,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that is not a report.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write one HTML file that opens offline: runs and findings, answers, claims, beliefs, memory and evals.

    With --answer or --model, it holds only what you name.

    Example: agentcf report --out report.html

    Example: agentcf report --model rain.causal --query "P(slippery[wet=0] | rain, slippery)"
    """
    from agentcf.episodes.episode import default_folder, load_episode
    from agentcf.experiments.events import listed_events
    from agentcf.report.html.answers import answers_section, latest_section
    from agentcf.report.html.beliefs import beliefs_section
    from agentcf.report.html.claims import calibration_section, liveness_section
    from agentcf.report.html.episodes import episodes_section
    from agentcf.report.html.memory import memory_section
    from agentcf.report.html.page import check_target, write_page
    from agentcf.report.html.runs import episode_files, runs_section

    out = out.expanduser()
    check_target(out, force)
    if folder and episodes:
        raise QueryError("--episodes names two episodes, and --folder all of a folder's. Leave one out.")
    if folder and not folder.is_dir():
        raise DataError(f"{folder} is not a folder. Name the one that holds the episodes.")
    with working("Writing the report"), _opened(store) as opened:
        named = _answers(answer or [], model, query or [], data, weighting(weights, unweighted))
        sections = {}
        if episodes:
            pair = load_episode(episodes[0]), load_episode(episodes[1])
            sections["Episodes"] = episodes_section(pair)
            sections["Runs"] = runs_section({each.path for each in pair if each.path}, task, passing)
        elif folder or not named:
            files = episode_files(folder or default_folder(), None if folder else opened, store_first=bool(store))
            sections["Runs"] = runs_section(files, task, passing)
        sections["Answers"] = (
            answers_section(named, opened) if named else latest_section(opened, claimed_only=bool(store))
        )
        if stored := bool(store or events or not named):
            sections["Calibration"] = calibration_section(opened)
            sections["Liveness"] = liveness_section(opened, listed_events(events) if events else None)
            sections["Beliefs"] = beliefs_section(opened, rule.value)
            sections["Memory"] = memory_section(opened)
        if results or not named:
            sections["Evals"] = _evals(results or [], failures)
        sections = {title: section for title, section in sections.items() if section.strip()}
        write_page(out, sections, opened if stored else None)
    size = out.stat().st_size
    written = {"path": str(out.absolute()), "bytes": size, "sections": [title.lower() for title in sections]}
    print(json.dumps(written) if as_json else printable(f"Wrote {out} ({size / 1000:,.0f} kB). Open it in a browser."))


def _opened(location: str | None) -> "AbstractContextManager[agentcf.Store | None]":
    """Looking at a store that does not exist yet must not create it."""
    from agentcf.store.location import is_absent, locate

    return nullcontext() if location is None and is_absent(locate(None)) else open_existing(location)


def _answers(
    files: list[Path], model: Path | None, queries: list[str], data: Path | None, weights: str | bool | None
) -> list["agentcf.Answer"]:
    from agentcf.report.kept_answers import read_answer

    if bool(model) != bool(queries) or (data and not model):
        raise QueryError("--model and --query go together, and --data needs both. Add what is missing.")
    saved = [read_answer(each) for each in files]
    if model is None:
        return saved
    loaded = agentcf.load(model)
    return saved + [agentcf.query(loaded, each, data=data, weights=weights) for each in queries]


def _evals(paths: list[Path], failures: int) -> "Markup":
    from agentcf.evals.pass_table import judge
    from agentcf.evals.saved import saved_results
    from agentcf.report.html.evals import evals_section

    notes: list[str] = []
    found = saved_results(paths, notes.append)
    judged = [each for _, each in found if "tools" in each.arms]
    return evals_section(found, judge(judged) if judged else None, failures, notes)
