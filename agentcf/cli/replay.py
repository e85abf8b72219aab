"""`agentcf replay` and `agentcf postmortem`"""

import os
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

import agentcf
from agentcf.cli import changes as flags
from agentcf.cli.episodes import EpisodeArgument, FolderOption
from agentcf.cli.options import JsonFlag
from agentcf.cli.output import say, show
from agentcf.errors import DataError, QueryError

if TYPE_CHECKING:
    from agentcf.episodes.regression.result import RegressionCheck

MaxCalls = Annotated[int | None, typer.Option(min=0, help="The most model calls to make.")]


def replay(
    pipeline: flags.PipelineOption,
    episodes: Annotated[
        list[str] | None, typer.Argument(help="Files, folders or the starts of ids. Default: all of --folder.")
    ] = None,
    setting: flags.SetOption = None,
    model: flags.ModelOption = None,
    prompt: flags.PromptOption = None,
    replacement: flags.WithOption = None,
    remove: flags.RemoveOption = None,
    result: flags.ResultOption = None,
    refresh: flags.RefreshOption = None,
    action: flags.ActionOption = None,
    folder: FolderOption = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Only runs from this day or time, in UTC.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Only runs up to this day or time.")] = None,
    min_score: Annotated[float | None, typer.Option(help="Only runs that scored at least this.")] = None,
    max_score: Annotated[float | None, typer.Option(help="Only runs that scored at most this.")] = None,
    passing: Annotated[
        float | None, typer.Option(help="The least score that passes. Default: scores are compared as they are.")
    ] = None,
    allow_broken: Annotated[int, typer.Option(min=0, help="How many broken runs are no regression.")] = 0,
    allow_untested: Annotated[int, typer.Option(min=0, help="How many runs may go untested.")] = 0,
    k: Annotated[int | None, typer.Option("-k", help="For one episode, the runs in each arm. Default: 10.")] = None,
    max_calls: MaxCalls = None,
    threads: Annotated[int, typer.Option(min=1, help="How many episodes to replay at once.")] = 4,
    score: flags.ScoreOption = None,
    simulate: flags.SimulateOption = None,
    live: flags.LiveOption = None,
    given: flags.GivenOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Rerun recorded runs with a change or your edited code, and see what it fixes and breaks.

    It exits with 1 on a regression, and with 2 if a run could not be tested. The flags for changes can be repeated.

    Example: agentcf replay --pipeline my_agent:support

    Example: agentcf replay 3fa9c1d2 --pipeline my_agent:support --prompt "Be brief." --with "Be thorough."
    """
    if episodes and folder:
        raise QueryError("Name the episodes, or give --folder, and not both.")
    if folder and not folder.expanduser().is_dir():
        raise DataError(f"{folder} is not a folder. Name the one that holds the episodes.")
    chosen: dict[str, Any] = {"since": _day("--since", since), "until": _day("--until", until)}
    chosen |= {"min_score": min_score, "max_score": max_score, "passing": passing}
    is_one = len(episodes or ()) == 1 and not any(os.path.isdir(each) for each in episodes or ())
    is_one = is_one and not (allow_broken or allow_untested) and set(chosen.values()) == {None}
    if k is not None and not is_one:
        raise QueryError("-k is for one episode. Of many, each is rerun for as long as it looks changed.")
    function = flags.function_of("--pipeline", pipeline)
    changes = flags.changes_of(function, setting, model, prompt, replacement, remove, result, refresh, action)
    terms = flags.terms_of(function, score, simulate, live, given)
    terms["max_calls"] = max_calls
    if episodes and is_one:
        one = agentcf.replay(episodes[0], function, *changes, k=10 if k is None and not changes else k, **terms)
        show(one.summary() if as_json else one, as_json, str)
        raise typer.Exit(_status(one))
    chosen |= {"allow_broken": allow_broken, "allow_untested": allow_untested, "threads": threads}
    check = agentcf.replay_all(episodes or folder, function, *changes, **chosen, **terms)
    show(check.summary() if as_json else check, as_json, str)
    _keep(check)
    raise typer.Exit(0 if check.passed else 1 if check.regressed else 2)


def postmortem(
    episode: EpisodeArgument,
    pipeline: flags.PipelineOption,
    kind: Annotated[
        flags.Texts,
        typer.Option(help="Suspect only this: prompt, tool_result, tool_description, belief or setting. Repeatable."),
    ] = None,
    like: Annotated[
        str | None, typer.Option(metavar="EPISODE", help="Try only the settings and tool results of this good run.")
    ] = None,
    llm: Annotated[
        str | None, typer.Option(metavar="PROVIDER:MODEL", help="A model to suggest edits, such as a missing rule.")
    ] = None,
    passing: Annotated[float, typer.Option(help="The least score that passes.")] = 1.0,
    max_calls: MaxCalls = None,
    setting: flags.SetOption = None,
    model: flags.ModelOption = None,
    prompt: flags.PromptOption = None,
    replacement: flags.WithOption = None,
    remove: flags.RemoveOption = None,
    result: flags.ResultOption = None,
    refresh: flags.RefreshOption = None,
    action: flags.ActionOption = None,
    score: flags.ScoreOption = None,
    simulate: flags.SimulateOption = None,
    live: flags.LiveOption = None,
    given: flags.GivenOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Find why a run failed, by rerunning it against a control.

    It takes its suspects from the run. Changes that you give are tried first, and with --llm a model suggests more.
    It exits with 2 if it found nothing and could not finish.

    Example: agentcf postmortem 3fa9c1d2 --pipeline my_agent:support
    """
    function = flags.function_of("--pipeline", pipeline)
    also = flags.changes_of(function, setting, model, prompt, replacement, remove, result, refresh, action)
    terms = flags.terms_of(function, score, simulate, live, given)
    terms.update(kinds=kind, max_calls=max_calls)
    found = agentcf.postmortem(episode, function, like=like, also=also, llm=llm, passing=passing, **terms)
    show(found.summary() if as_json else found, as_json, str)
    raise typer.Exit(0 if found.causes or found.complete else 2)


def _day(flag: str, text: str | None) -> date | None:
    try:
        return None if text is None else (datetime if len(text) > len("2026-01-31") else date).fromisoformat(text)
    except ValueError:
        raise QueryError(f"Write {flag} as 2026-01-31, or as 2026-01-31T09:30.") from None


def _status(one: "agentcf.Replay") -> int:
    effect = one.effect
    if effect.status in ("abstained", "not_identified") or not (one.reproduced or one._scored):
        return 2
    most = effect.interval.high if effect.interval else effect.value
    return int(one._scored and most is not None and most < 0)


def _keep(check: "RegressionCheck") -> None:
    """A folder that cannot be written to must not change the verdict."""
    try:
        check.keep()
    except DataError as error:
        say(f"The result is not kept for the report. {error}")
