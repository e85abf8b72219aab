"""The postmortem: what caused a failure, and the cheapest changes that would have prevented it."""

import logging
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from tqdm import tqdm

from agentcf.budget import Budget, MemoryBudget
from agentcf.episodes.causes import Cause, Kind, Postmortem, Progress, Untested
from agentcf.episodes.changes import Change
from agentcf.episodes.diagnosis.candidates import borrowed, cheapest_fixes, scaled, switched
from agentcf.episodes.diagnosis.episode_search import (
    NO_CALLS,
    Inquiry,
    can_refresh,
    causes_of,
    replies_of,
    without_model_calls,
)
from agentcf.episodes.diagnosis.suspects import suspect_of, withholding
from agentcf.episodes.episode import Episode, EpisodeLike, load_episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.findings import finding_of, keep_finding
from agentcf.episodes.replay_result import Replay
from agentcf.episodes.replaying import Bench, check_changes
from agentcf.episodes.rerun import on_this_loop
from agentcf.episodes.scenario import arguments_for, call_budget, scenario_of
from agentcf.episodes.session import Score
from agentcf.episodes.transcripts import beliefs_in
from agentcf.errors import DataError
from agentcf.language.answer import Answer, Option, Ranking
from agentcf.language.expression import Value
from agentcf.llm.client import LLM
from agentcf.llm.providers import connect

MOST_CANDIDATES = 1000
USUAL_COST, MOST_COST, FEWEST_CALLS = 20, 100, 300
"""The search's model calls as multiples of the run's own, and the least that its default limit is."""
_METHOD = "postmortem by replay"


def postmortem(
    episode: EpisodeLike,
    pipeline: Callable[..., Any],
    candidates: Iterable[Change] | None = None,
    *,
    like: EpisodeLike | None = None,
    kinds: Collection[Kind] | None = None,
    also: Iterable[Change] = (),
    llm: str | LLM | None = None,
    max_calls: int | None = None,
    progress: Callable[[Progress], object] | None = None,
    keep: bool = True,
    score: Score | None = None,
    passing: float = 1.0,
    max_size: int = 3,
    max_runs: int = 500,
    k: int | None = None,
    simulate: Mapping[Any, Callable[..., Any]] | None = None,
    live: Collection[Any] = (),
    given: Mapping[str, Any] | None = None,
    executor: Executor | None = None,
    token_budget: Budget | None = None,
) -> Postmortem:
    """Find why a run failed: what must change for its score to reach `passing`, as shown by reruns against a control.

    It suspects luck, and each sentence of the prompts and the tools' descriptions, each field of a tool's result, and
    each belief and setting. `kinds` narrows that, `also` adds changes of your own, and an `llm` suggests more, such as
    a missing instruction. It makes at most `max_calls` model calls, by default 100 times the run's and at least 300.
    `progress` is told the cost first and then of each step, and by default writes to standard error.

    Given `candidates`, or `like`, a run that went well whose settings and tool results become candidates, it tries
    only those: alone, and in sets of up to `max_size` by rising cost.

    It stops after `max_runs` whole reruns. With `keep`, a cause is saved beside the episode, for the report and the
    export. The rest is as in `replay`.

    A sampled fix among given candidates must succeed in half its runs and beat the control, and then do so again in
    fresh runs. So a modest gain needs a larger `k`.
    """
    failed, is_unaided = load_episode(episode), candidates is None and like is None
    scenario = scenario_of(failed, pipeline, score, live, simulate, given, token_budget)
    kinds = _checked(get_args(Kind) if kinds is None else kinds, max_size, max_runs, max_calls)
    changes = [*(candidates or ()), *also, *(borrowed(failed, load_episode(like)) if like else ())]
    check_changes(changes)
    if not (is_unaided or changes) or len(changes) > MOST_CANDIDATES:
        raise ReplayError(
            f"A postmortem takes 1 to {MOST_CANDIDATES:,} candidate changes, and has {len(changes):,}. "
            "Pass a list of them, or like= a run that went well, or neither to have it search."
        )
    arguments_for(scenario, tuple(changes))  # A misspelt setting is refused before anything is run.
    if is_unaided and "setting" in kinds:
        settings = switched(failed, scenario.pipeline.signature.parameters)
        changes += [each for each in settings if each.target != "seed" and each not in changes]
    client = None if llm is None else connect(llm, budget=token_budget)

    size = len(replies_of(failed)) if is_unaided else 0
    limit = max(FEWEST_CALLS, MOST_COST * size) if max_calls is None and size else max_calls
    calls = call_budget(limit)
    scenario = scenario_of(
        failed, pipeline, _success(failed, scenario.pipeline.score, passing), live, simulate, given, token_budget
    )
    if limit is not None or isinstance(executor, ThreadPoolExecutor | None):  # A count cannot be kept across processes.
        scenario, executor = replace(scenario, rules=replace(scenario.rules, calls=calls)), _if_local(executor)
    with Bench(scenario, k, executor) as bench:
        bench.workers.share([changes, NO_CALLS])
        bench.reproduce()
        if not bench.reproduced:
            reason = f"No postmortem was held, since it needs code that repeats the run. {bench.doubt()}"
            answer = Answer(status="abstained", reason=reason, method=_METHOD)
            return Postmortem(answer, (), (), 0, False, episode=failed.id)
        bench.runs = runs = MemoryBudget(max_runs, "runs", within=bench.runs)
        examination = _Examination(bench, runs, calls, max_size)
        if not is_unaided:
            examination.try_sets(changes)
        elif not size:
            examination.search_code(changes, kinds)
        else:
            with _reporting(progress, calls, size) as report:
                examination.search(changes, kinds, client, report)
        found = examination.result()
    if keep and found.causes and failed.path:
        try:
            keep_finding(failed, finding_of(failed, found, scenario.pipeline.redact))
        except DataError as error:
            logging.getLogger("agentcf").warning("The postmortem's finding was not kept. %s", error)
    return found


postmortem_async = on_this_loop(postmortem)


@dataclass
class _Examination:
    """What has been shown so far, which stands if a budget runs out."""

    bench: Bench
    runs: MemoryBudget
    calls: MemoryBudget
    max_size: int
    fixes: list[Replay] = field(default_factory=list)
    causes: tuple[Cause, ...] = ()
    untested: list[Untested] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    ruled_out: str = ""

    def try_sets(self, changes: Sequence[Change], share: float = 1) -> None:
        episode = self.bench.scenario.episode
        self.bench.runs = part = MemoryBudget(int(share * (self.runs.limit or 0)) + 1, "runs", within=self.runs)
        with self.runs.until_spent(), self.calls.until_spent(), part.until_spent():
            for fix in cheapest_fixes(self.bench, changes, self.max_size, self.untested):
                self.fixes.append(fix)
        self.bench.runs = self.runs
        self.fixes.sort(key=lambda fix: (_cost(fix), len(fix.changes), list(map(changes.index, fix.changes))))
        blamed = (causes_of(fix, [suspect_of(episode, each) for each in fix.changes], None) for fix in self.fixes)
        self.causes = tuple(each for causes in blamed for each in causes)
        self.ruled_out = f"No tested set of up to {self.max_size} of the candidates was shown to prevent the failure."

    def search_code(self, changes: list[Change], kinds: Collection[Kind]) -> None:
        """With no model in the run, reruns are exact and cost nothing, so every small set can be tried."""
        episode, rules = self.bench.scenario.episode, self.bench.scenario.rules
        changes += [x for x in map(withholding, beliefs_in(episode)) if "belief" in kinds and x not in changes]
        self.try_sets(changes)
        tools = dict.fromkeys(each.name for each in episode._steps if each.kind == "tool" and "tool_result" in kinds)
        stale = [Change.refresh(each) for each in tools if can_refresh(each, rules)]
        if stale and not (self.fixes or self.runs.refusal):
            self.try_sets(stale)
        every = changes + stale
        for each in scaled(episode) if "setting" in kinds else ():
            if not (self.fixes or self.runs.refusal or each in every):
                self.try_sets([each])
                every.append(each)
        tried = "; ".join(map(str, every[:10])) + "; and more" * (len(every) > 10)
        self.ruled_out = (
            f"The run calls no model, and none of these changes prevents the failure: {tried}."
            if tried
            else "The run calls no model, and has no belief, switch or setting to suspect. Pass candidate changes, or "
            "like= a run that went well."
        )

    def search(
        self, changes: list[Change], kinds: Collection[Kind], llm: LLM | None, report: Callable[[str], None]
    ) -> None:
        exact = [each for each in changes if not without_model_calls(self.bench, each).halted]
        self.try_sets(exact, share=0.5)
        if self.fixes:
            return
        inquiry = Inquiry(self.bench, [each for each in changes if each not in exact], kinds, llm, report)
        with self.runs.until_spent(), self.calls.until_spent():
            inquiry.search.run()
            inquiry.narrow_stop()
            inquiry.top_up(self.bench.k or 0)
        self.causes, self.warnings = inquiry.causes(), inquiry.warnings
        self.fixes = [each.fix for each in self.causes[:1] if each.fix]
        self.untested += [] if self.causes else inquiry.untested
        self.ruled_out = f"No cause was shown. {inquiry.ruled_out(not (self.runs.refusal or self.calls.refusal))}"

    def result(self) -> Postmortem:
        spent = [name for name, each in (("max_runs", self.runs), ("max_calls", self.calls)) if each.refusal]
        warnings = [f"The search stopped at {each}, so it may have missed a fix, or a cheaper one." for each in spent]
        if self.untested:
            changes, reason = min(self.untested, key=lambda each: len(each[0]))
            first = " and ".join(map(str, changes)) or "the unchanged run"
            warnings.append(f"{len(self.untested)} sets of changes could not be replayed. One is {first}: {reason}")
        ruled_out, fixes = "" if self.causes else self.ruled_out, tuple(self.fixes)
        if fixes:
            answer = _ranking(fixes, warnings + self.warnings)
        else:
            reason = ruled_out or f"The failure was bad luck, and no change was shown to help. {self.causes[0].text}"
            answer = Answer(status="abstained", reason=reason, method=_METHOD, warnings=(*warnings, *self.warnings))
        tally = tuple(self.untested), self.runs.spent, not (spent or self.untested)
        return Postmortem(
            answer, fixes, *tally, self.causes, self.calls.spent, ruled_out, self.bench.scenario.episode.id
        )


def _checked(kinds: Collection[Kind], max_size: int, max_runs: int, max_calls: int | None) -> Collection[Kind]:
    if not 1 <= max_size <= 5 or max_runs < 1:
        raise ReplayError(f"max_size must be 1 to 5 and max_runs at least 1. They are {max_size} and {max_runs}.")
    if max_calls is not None and not (isinstance(max_calls, int) and max_calls >= 0):
        raise ReplayError(f"max_calls is a number of model calls, from 0 up. It is {max_calls!r}.")
    if isinstance(kinds, str) or not set(kinds) <= set(get_args(Kind)):
        raise ReplayError(f"`kinds` is a list of some of: {', '.join(get_args(Kind)[:5])}. It is {kinds!r}.")
    return kinds


def _success(failed: Episode, score: Score | None, passing: float) -> Score:
    grade = score or (lambda run: run.outcome if isinstance(run.outcome, int | float) else None)

    def succeeded(run: Episode) -> bool:
        # With no way to score it, a run that raised is mended by any run that does not.
        value = grade(run)
        return bool(failed.error and not score) if value is None else bool(value >= passing)

    if not failed.error and failed.status != "incomplete":
        if grade(failed) is None:
            raise ReplayError(f"Episode {failed.id} has no score. Pass score=lambda run: ..., true for a success.")
        if succeeded(failed):
            raise ReplayError(f"Episode {failed.id} did not fail: its score reaches passing={passing:g}.")
    return succeeded


def _if_local(executor: Executor | None) -> Executor | None:
    return executor if isinstance(executor, ThreadPoolExecutor) else None


@contextmanager
def _reporting(
    progress: Callable[[Progress], object] | None, calls: MemoryBudget, size: int
) -> Iterator[Callable[[str], None]]:
    limit = calls.limit or 0
    first = Progress(0, USUAL_COST * (size + 1), limit, "starting")
    progress(first) if progress else print(first, file=sys.stderr)
    with tqdm(total=limit, unit=" calls", leave=False, disable=True if progress else None) as bar:

        def report(doing: str) -> None:
            bar.set_description(doing.capitalize(), refresh=False)
            bar.update(calls.spent - bar.n)
            if progress and calls.spent:
                progress(replace(first, calls=calls.spent, doing=doing))

        yield report


def _cost(fix: Replay) -> float:
    return sum(change.cost for change in fix.changes)


def _ranking(fixes: tuple[Replay, ...], warnings: list[str]) -> Answer:
    options = []
    for fix in fixes:
        total, effect = _cost(fix), fix.effect
        certain = effect.interval.low if effect.interval else effect.value
        options.append(
            Option(
                variable=", ".join(change._place for change in fix.changes),
                value=_value(fix.changes),
                status=effect.status,
                effect=effect.value,
                bounds=effect.bounds,
                cost=total,
                score=certain / total if certain is not None and total else None,
            )
        )
    best = fixes[0].answer
    return best.model_copy(
        update={
            "result": Ranking(options=tuple(options)),
            "method": f"postmortem by {best.method}",
            "warnings": tuple(dict.fromkeys((*warnings, *best.warnings))),
        }
    )


def _value(changes: tuple[Change, ...]) -> Value:
    only = changes[0].value
    if (
        len(changes) == 1
        and not changes[0].whole
        and (type(only) is int or (isinstance(only, str) and len(only) <= 100))
    ):
        return only
    return ", ".join(change._shown for change in changes)
