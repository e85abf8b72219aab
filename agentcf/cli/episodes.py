"""`agentcf episodes`: list, show, diff and import."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from agentcf.cli.conventions import JsonFlag, working
from agentcf.errors import DataError
from agentcf.quoting import printable

app = typer.Typer(help="Look at recorded runs, and import message logs.", no_args_is_help=True, rich_markup_mode=None)

EpisodeArgument = Annotated[str, typer.Argument(help="An episode's file, or the start of its id.")]
FolderOption = Annotated[Path | None, typer.Option(help="The episodes' folder. Default: AGENTCF_HOME/episodes.")]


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
            print(printable(f"Skipped: {error}"), file=sys.stderr)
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
    """Show a run, call by call.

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
    """Show where two runs first part.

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
    log: Annotated[Path, typer.Argument(help="OpenAI or Anthropic messages, as JSON or JSON Lines.")],
    folder: FolderOption = None,
    store: Annotated[str | None, typer.Option(help="Also index them in this store: a file or a URL.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make an episode of each conversation in a log.

    Example: agentcf episodes import chats.jsonl
    """
    from agentcf.episodes.episode import default_folder
    from agentcf.episodes.logs import import_episodes
    from agentcf.report.episodes import describe_summaries

    folder = folder or default_folder()
    with working("Importing"):
        summaries = [episode.summary() for episode in import_episodes(log, folder=folder)]
        if store:
            from agentcf.store import Store

            with Store(store) as index:
                for summary in summaries:
                    index.index_episode(summary)
    if as_json:
        print(json.dumps(summaries, indent=2))
    else:
        print(printable(f"Imported {len(summaries):,} into {folder}"), describe_summaries(summaries[:10]), sep="\n")
