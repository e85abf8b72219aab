"""`agentcf episodes`: list, show, diff, import, export, patterns and explain."""

import json
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from agentcf.cli.options import JsonFlag
from agentcf.cli.output import say, working
from agentcf.errors import DataError, QueryError
from agentcf.quoting import printable

app = typer.Typer(
    help="Import traces, look at runs, and see what goes wrong.", no_args_is_help=True, rich_markup_mode=None
)

EpisodeArgument = Annotated[str, typer.Argument(help="An episode's file, or the start of its id.")]
FolderOption = Annotated[Path | None, typer.Option(help="The episodes' folder. Default: AGENTCF_HOME/episodes.")]
TaskOption = Annotated[
    str | None, typer.Option(metavar="FIELD", help="The field that says which task a run is, such as metadata.ticket.")
]
PassingOption = Annotated[float, typer.Option(help="The least score that passes.")]


@app.command("list")
def list_episodes(
    folder: FolderOption = None,
    pipeline: Annotated[str | None, typer.Option(help="Only the runs of this pipeline.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 50,
    as_json: JsonFlag = False,
) -> None:
    """List episodes, the latest first.

    Example: agentcf episodes list --pipeline support
    """
    from agentcf.episodes.episode import default_folder, load_episode
    from agentcf.report.episodes import describe_summaries

    if folder and not folder.is_dir():
        raise DataError(f"{folder} is not a folder. Name the one that holds the episodes.")
    folder, summaries = folder or default_folder(), []
    files = (path for path in folder.glob("*.jsonl") if path.is_file())
    for path in sorted(files, key=lambda path: path.stat().st_mtime_ns, reverse=True):
        try:
            episode = load_episode(path)
        except DataError as error:
            say(f"Skipped: {error}")
            continue
        if pipeline in (None, episode.pipeline):
            summaries.append(episode.summary())
        if len(summaries) == limit:
            break
    if as_json:
        print(json.dumps(summaries, indent=2))
    else:
        print(describe_summaries(summaries) if summaries else printable(f"No episodes in {folder}."))


@app.command()
def show(
    episode: EpisodeArgument,
    full: Annotated[bool, typer.Option("--full", help="Do not shorten values.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show a run, with its prompts and calls.

    Example: agentcf episodes show 3fa9c1d2
    """
    from agentcf.episodes.episode import load_episode
    from agentcf.report.episodes import describe_episode

    loaded = load_episode(episode)
    if not as_json:
        print(describe_episode(loaded, sys.maxsize if full else 100))
        return
    ending = {"outcome": loaded._end and loaded._end.output, "error": loaded.error}
    events = [event.model_dump(mode="json", exclude_none=True) for event in loaded.events]
    print(json.dumps(loaded.summary() | {"inputs": loaded._opening.inputs, **ending, "events": events}, indent=2))


@app.command()
def diff(first: EpisodeArgument, second: EpisodeArgument, as_json: JsonFlag = False) -> None:
    """Show the action at which two runs part.

    Example: agentcf episodes diff good.jsonl bad.jsonl
    """
    from agentcf.episodes.divergence import diff_episodes
    from agentcf.episodes.episode import load_episode
    from agentcf.report.episodes import describe_diff

    one, other = load_episode(first), load_episode(second)
    found = diff_episodes(one, other)
    print(json.dumps(asdict(found), indent=2) if as_json else describe_diff(one, other, found))


@app.command("import")
def import_log(
    log: Annotated[
        list[Path],
        typer.Argument(
            help="Files or folders of OpenTelemetry, Langfuse, LangSmith or Claude Code traces, or messages."
        ),
    ],
    folder: FolderOption = None,
    score: Annotated[
        str | None, typer.Option(metavar="NAME", help="The score or field that says how a run went.")
    ] = None,
    store: Annotated[str | None, typer.Option(help="Also index them in this store: a file or a URL.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make an episode of each trace or conversation.

    Example: agentcf episodes import traces.jsonl
    """
    from agentcf.episodes.episode import Episode, default_folder
    from agentcf.episodes.importing.sources import Import
    from agentcf.episodes.transcripts import left_out_of
    from agentcf.report.episodes import describe_summaries

    def summary(episode: Episode) -> dict[str, Any]:
        kinds = [each.kind for each in episode._steps]
        counts = {
            "model_calls": kinds.count("llm"),
            "tool_calls": kinds.count("tool"),
            "left_out": left_out_of(episode),
        }
        # Tools' definitions are large, and would be held once for each trace.
        return episode.summary() | counts | ({} if as_json or store else {"config": {}})

    job, target = Import(score), folder or default_folder()
    with working("Importing"):
        summaries = job.run(log, target, summary)
        if store:
            from agentcf.store import Store

            with Store(store) as index:
                for each in summaries:
                    index.index_episode(each)
    if as_json:
        print(json.dumps(summaries, indent=2))
    else:
        models, tools = (sum(each[name] for each in summaries) for name in ("model_calls", "tool_calls"))
        print(printable(f"Imported {len(summaries):,} into {target} (model calls: {models:,}, tool calls: {tools:,})"))
        print(describe_summaries(summaries[:10]))
    for note in job.notes():
        say(f"Note: {note}")
    if not as_json:
        where = f" --folder {shlex.quote(str(folder))}" if folder else ""
        print(printable(f"Next: agentcf episodes patterns{where}, or agentcf report{where}"))


@app.command()
def export(
    episode: EpisodeArgument,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write to this new file, and print nothing.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a run and its findings as OTLP JSON, for a tracing tool.

    Example: agentcf episodes export 3fa9c1d2 --out trace.json
    """
    from agentcf.episodes.exporting import export_otlp
    from agentcf.writing import check_absent, write_atomically

    text = json.dumps(export_otlp(episode))
    if out is None:
        print(text)
    else:
        check_absent(out.expanduser())
        write_atomically(out.expanduser(), text + "\n")
        print(json.dumps({"path": str(out.expanduser().absolute())}) + "\n" if as_json else "", end="")


@app.command()
def patterns(
    folder: FolderOption = None,
    task: TaskOption = None,
    passing: PassingOption = 1.0,
    pipeline: Annotated[str | None, typer.Option(help="Only the runs of this pipeline.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most rows in each table.")] = 20,
    as_json: JsonFlag = False,
) -> None:
    """Show which tasks fail, where failing runs part from passing ones, and what goes with failure. It calls no model.

    Example: agentcf episodes patterns --task task_id
    """
    from agentcf.episodes.episode import default_folder
    from agentcf.episodes.patterns import patterns_of, read_folder, trial_of
    from agentcf.report import patterns as words

    skipped: list[str] = []
    trials, names = {}, {}
    with working("Comparing"):
        for each in read_folder(folder or default_folder(), skipped):
            if pipeline in (None, each.pipeline):
                trials[each.id] = trial_of(each, task, passing)
                is_found = not folder and each.path and each.path.stem == each.id
                names[each.id] = each.id[:12] if is_found else str(each.path)
        for note in skipped:
            say(note)
        found = patterns_of(list(trials.values()), task)
    if as_json:
        print(json.dumps(words.as_json(found) | {"tests": words.tests_of(found, trials, names)}, indent=2))
    else:
        print(words.describe_patterns(found, trials, names, limit))


@app.command()
def explain(
    episode: EpisodeArgument,
    step: Annotated[int, typer.Option(min=0, help="A model's reply or a tool call, as `show` numbers them.")],
    llm: Annotated[
        str,
        typer.Option(
            metavar="PROVIDER[:MODEL]", help="openai, anthropic, ollama or compatible. The model is the run's."
        ),
    ],
    request: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A JSON object with what the log lacks, such as `tools`.")
    ] = None,
    says: Annotated[str | None, typer.Option(metavar="TEXT", help="Explain why the reply holds this text.")] = None,
    max_calls: Annotated[int, typer.Option(help="The most model calls to make.")] = 300,
    as_json: JsonFlag = False,
) -> None:
    """Find which pieces of its context made the model take a step. It calls the model, and runs no tool.

    Example: agentcf episodes explain 3fa9c1d2 --step 4 --llm openai
    """
    from tqdm import tqdm

    from agentcf.episodes.diagnosis.explaining import explain_step
    from agentcf.episodes.episode import load_episode
    from agentcf.episodes.findings import finding_of, keep_finding

    loaded, (provider, _, model) = load_episode(episode), llm.partition(":")
    given = _request(request) | ({"model": model} if model else {})
    client = _client(provider)
    with tqdm(desc="Model calls, at most", total=max_calls, leave=False, disable=None) as bar:
        found = explain_step(loaded, step, client, request=given, says=says, max_calls=max_calls, progress=bar.update)
    found = finding_of(loaded, found)
    print(found.model_dump_json(indent=2) if as_json else found)
    keep_finding(loaded, found)


def _request(path: Path | None) -> dict[str, Any]:
    try:
        given = json.loads(path.expanduser().read_bytes()) if path else {}
    except (OSError, ValueError, RecursionError) as error:
        raise DataError(f"Cannot read {path} as JSON: {getattr(error, 'strerror', None) or error}.") from None
    if not isinstance(given, dict):
        raise DataError(f'{path} must hold an object, as in {{"model": "...", "tools": [...]}}.')
    return given


def _client(provider: str) -> Any:
    from agentcf.llm.providers import choose_provider

    if provider == "embedded":
        raise QueryError("The embedded model calls no tools. Name the provider of the model that made the run.")
    chosen: Any = choose_provider(f"{provider}:any")
    return chosen._client.with_options(max_retries=3)
