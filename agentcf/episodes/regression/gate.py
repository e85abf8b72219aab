"""Replay many episodes under an edit, and say which it fixed and which it broke."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any

from agentcf.batch import THREADS, open_executor, run_batch
from agentcf.budget import Budget
from agentcf.episodes.changes import Change
from agentcf.episodes.divergence import deeds
from agentcf.episodes.episode import Episode, EpisodeLike, default_folder, load_episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.patterns import read_folder
from agentcf.episodes.recording import Pipeline
from agentcf.episodes.regression.arms import Arms
from agentcf.episodes.regression.result import RegressionCheck, Retest, Sample
from agentcf.episodes.regression.sequential import Evidence, effect, weigh
from agentcf.episodes.replay_result import tools_in_words
from agentcf.episodes.replaying import check_changes
from agentcf.episodes.rerun import on_this_loop
from agentcf.episodes.scenario import call_budget, rules_of, scenario_of
from agentcf.episodes.session import Score
from agentcf.episodes.workers import is_isolated
from agentcf.redaction import Clean, Redactor

RUNS_EACH, SPARE_RUNS = 20, 200
"""The default budget: the model calls of so many runs for each episode, and of so many more."""
_UNREACHED = "Every run repeats its recording. An edit inside a tool is not seen, unless Change.refresh names the tool."


def replay_all(
    episodes: Iterable[EpisodeLike] | str | os.PathLike[str] | None,
    pipeline: Callable[..., Any],
    *changes: Change,
    since: date | None = None,
    until: date | None = None,
    min_score: float | None = None,
    max_score: float | None = None,
    score: Score | None = None,
    passing: float | None = None,
    allow_broken: int = 0,
    allow_untested: int = 0,
    max_calls: int | None = None,
    token_budget: Budget | None = None,
    simulate: Mapping[Any, Callable[..., Any]] | None = None,
    live: Collection[Any] = (),
    given: Mapping[str, Any] | None = None,
    threads: int = THREADS,
) -> RegressionCheck:
    """Did the changes, and any edit to the code since these runs were recorded, fix more than they broke?

    `episodes` may be a folder, or None for the default one. Only this pipeline's runs are taken from a folder.
    `since`, `until`, `min_score` and `max_score` choose among them, with both ends included and days in UTC.
    Scores are compared as they are, or as passes and failures if `passing` is given. The check passes with at most
    `allow_broken` runs broken and `allow_untested` untested. `max_calls` limits the model calls, by default to those
    of 20 reruns of each episode and 200 more. `threads` episodes are replayed at once. The rest is as in `replay`.
    """
    if not callable(pipeline):
        raise ReplayError("The second argument must be the pipeline: the function that was recorded.")
    check_changes(changes)
    if min(allow_broken, allow_untested, max_calls or 0) < 0 or threads < 1:
        raise ReplayError("allow_broken, allow_untested and max_calls cannot be below 0, nor threads below 1.")
    own: Pipeline | None = getattr(pipeline, "_agentcf_pipeline", None)
    unread: list[str] = []
    chosen = _select(_read(episodes, own, unread), since, until, min_score, max_score)
    if not chosen:
        which = f"run of `{own.name}`" if own else "run"
        raise ReplayError(
            " ".join([f"There is no {which} to replay. Check the folder, the dates and the scores.", *unread[:1]])
        )
    calls = call_budget(_enough(chosen) if max_calls is None else max_calls)
    rules = replace(rules_of(live, simulate, token_budget), calls=calls)
    score = score or (own.score if own else None)
    trials, refused = [], [("", each.removeprefix("Skipped: ")) for each in unread]
    for episode in chosen:
        try:
            scenario = scenario_of(episode, pipeline, score, live, simulate, given, token_budget)
            trials.append(Arms(replace(scenario, rules=rules), changes, passing))
        except ReplayError as error:
            refused.append((episode.id, str(error)))
    worse = _weigh([each.evidence for each in trials], threads if own is None or is_isolated(own) else 1)
    _check_use(changes, trials)

    redactor = Redactor(own.redact if own else None)

    def clean(text: str) -> str:
        return redactor(text.encode(errors="replace").decode())

    runs = [_retest(each, clean) for each in trials]
    runs += [Retest(episode=name, verdict="untested", reason=clean(reason)) for name, reason in refused]
    verdicts, unreached = [each.verdict for each in runs], sum(not each.is_reached for each in trials)
    stops = [each.refusal for each in trials if each.refusal][:1]
    notes = [*stops, _UNREACHED * (unreached == len(runs)), tools_in_words({x for t in trials for x in t.tools})]
    notes += sorted({f"Assumed: {each}" for trial in trials for each in trial.assumptions})
    regressed = worse or verdicts.count("broken") > allow_broken
    is_settled = not stops and verdicts.count("untested") <= min(allow_untested, len(runs) - 1)
    return RegressionCheck(
        pipeline=clean(own.name if own else chosen[0].pipeline),
        changes=[clean(str(each)) for each in changes],
        passed=is_settled and not regressed,
        regressed=regressed,
        worse_overall=worse,
        effect=effect([each.evidence for each in trials], unreached).model_copy(
            update={"rung": 2, "method": "replay, in pairs with a control", "query": "the change in the mean score"}
        ),
        binary=all(each.evidence.is_binary for each in trials),
        runs=runs,
        model_calls=calls.spent,
        notes=[clean(each) for each in notes if each],
        folder=chosen[-1].path and chosen[-1].path.parent,
    )


replay_all_async = on_this_loop(replay_all)


def _read(
    source: Iterable[EpisodeLike] | str | os.PathLike[str] | None, pipeline: Pipeline | None, unread: list[str]
) -> Iterator[Episode]:
    if source is None:
        source = (pipeline and pipeline.folder) or default_folder()
    for each in [source] if isinstance(source, Episode | str | os.PathLike) else source:
        if not isinstance(each, Episode | str | os.PathLike):
            raise ReplayError(f"A {type(each).__name__} is not an episode. Give episodes, their files or a folder.")
        if isinstance(each, Episode) or not os.path.isdir(folder := os.path.expanduser(each)):
            yield load_episode(each)
        else:
            yield from (x for x in read_folder(Path(folder), unread) if pipeline is None or x.pipeline == pipeline.name)


def _select(
    episodes: Iterable[Episode], since: date | None, until: date | None, least: float | None, most: float | None
) -> list[Episode]:
    """Each once, the earliest first. Both ends of each range are within it."""
    first, last = _moment(since, time.min), _moment(until, time.max)

    def is_wanted(run: Episode) -> bool:
        if (first and run.started < first) or (last and run.started > last):
            return False
        if run.score is None:
            return least is None and most is None
        return (least is None or run.score >= least) and (most is None or run.score <= most)

    return sorted({each.id: each for each in episodes if is_wanted(each)}.values(), key=lambda each: each.started)


def _moment(day: date | None, hour: time) -> datetime | None:
    if day is None:
        return None
    if not isinstance(day, date):
        raise ReplayError(f"`since` and `until` take a date or a datetime, not the {type(day).__name__} {day!r:.40}.")
    moment = day if isinstance(day, datetime) else datetime.combine(day, hour)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _enough(episodes: Sequence[Episode]) -> int:
    calls = sum(max(1, sum(step.kind == "llm" for step in each._steps)) for each in episodes)
    return RUNS_EACH * calls + SPARE_RUNS * calls // len(episodes)


def _weigh(episodes: Sequence[Evidence], threads: int) -> bool:
    if threads == 1:
        return weigh(episodes)
    with open_executor(workers=threads) as executor:
        return weigh(episodes, lambda work, some: run_batch(work, some, executor, "Replaying"))


def _check_use(changes: Sequence[Change], trials: Sequence[Arms]) -> None:
    """A change that touched nothing is usually misspelt, and must not pass for a harmless one."""
    tested = [each for each in trials if not each.is_reached or each.evidence.verdict != "untested"]
    for place, change in enumerate(changes):
        if tested and not any(place in each.used for each in trials):
            raise ReplayError(
                f"The change `{change}` applied to no call of any run. "
                "Check the name or the text, and that `call` counts from 0."
            )


def _retest(arms: Arms, clean: Clean) -> Retest:
    name, evidence = arms.scenario.episode.id, arms.evidence
    if not arms.is_reached:
        return Retest(episode=name, verdict="unchanged")
    did: list[list[str]] = [[], []]
    if evidence.verdict in ("broken", "fixed"):
        picks = (min, max) if evidence.verdict == "broken" else (max, min)
        new, old = (runs[pick(runs)] for pick, runs in zip(picks, arms.examples, strict=True))
        better = old if evidence.verdict == "broken" else new
        did = [deeds(new[0], old[0], better), deeds(old[0], new[0], better)]
    changed, control = (
        Sample(scores=[pair[side] for pair in evidence.pairs], did=[clean(each)[:2000] for each in did[side]])
        for side in (0, 1)
    )
    reason = arms.problem if evidence.verdict == "untested" else arms.where
    return Retest(episode=name, verdict=evidence.verdict, reason=clean(reason), changed=changed, control=control)
