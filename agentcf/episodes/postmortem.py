"""The postmortem: the cheapest changes that would have prevented a failure."""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from agentcf.budget import Budget, MemoryBudget
from agentcf.episodes.changes import Change
from agentcf.episodes.episode import Episode, EpisodeLike, load_episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.replaying import Bench, Replay, check_changes
from agentcf.episodes.rerun import on_this_loop
from agentcf.episodes.scenario import arguments_for, scenario_of
from agentcf.episodes.session import Score
from agentcf.episodes.values import decode_or_keep
from agentcf.language.answer import Answer, Option, Ranking
from agentcf.language.expression import Value

MOST_CANDIDATES = 1000
LIKELY = 0.5
"""The share of sampled runs that a fix must turn into successes."""


@dataclass(frozen=True)
class Postmortem:
    answer: Answer
    """The fixes as a ranking, or an abstention that says why there is none."""
    fixes: tuple[Replay, ...]
    """A replay for each set of changes that prevents the failure and has no part that does. Cheapest first."""
    untested: tuple[tuple[tuple[Change, ...], str], ...]
    """Sets that could not be replayed, each with the reason."""
    runs: int
    complete: bool
    """Whether every set that could be cheaper, up to `max_size`, was tested."""

    @property
    def best(self) -> tuple[Change, ...]:
        """The cheapest fix, or nothing."""
        return self.fixes[0].changes if self.fixes else ()


def postmortem(
    episode: EpisodeLike,
    pipeline: Callable[..., Any],
    candidates: Iterable[Change] | None = None,
    *,
    like: EpisodeLike | None = None,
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
    """Search single changes, then small sets, for the cheapest that would have brought the score up to `passing`.

    `like` is a run that went well, whose settings and tool results become candidates. With neither it nor
    `candidates`, each setting is tried at its default and each switch the other way. The rest is as in `replay`.
    """
    failed = load_episode(episode)
    scenario = scenario_of(failed, pipeline, score, live, simulate, given, token_budget)
    changes = [*(candidates or ()), *(_borrowed(failed, load_episode(like)) if like else ())]
    if candidates is None and like is None:
        changes = list(_switched(failed, scenario.pipeline.signature.parameters))
    check_changes(changes)
    if not 0 < len(changes) <= MOST_CANDIDATES:
        raise ReplayError(
            f"A postmortem takes 1 to {MOST_CANDIDATES:,} candidate changes, and has {len(changes):,}. "
            "Pass a list of them, or like= a run that went well."
        )
    if not 1 <= max_size <= 5 or max_runs < 1:
        raise ReplayError(f"max_size must be 1 to 5 and max_runs at least 1. They are {max_size} and {max_runs}.")
    grade = scenario.pipeline.score or (lambda run: run.outcome if isinstance(run.outcome, int | float) else None)

    def succeeded(run: Episode) -> bool:
        # With no way to score it, a run that raised is mended by any run that does not.
        value = grade(run)
        return bool(failed.error and not scenario.pipeline.score) if value is None else bool(value >= passing)

    if not failed.error and failed.status != "incomplete":
        if grade(failed) is None:
            raise ReplayError(f"Episode {failed.id} has no score. Pass score=lambda run: ..., true for a success.")
        if succeeded(failed):
            raise ReplayError(f"Episode {failed.id} did not fail: its score reaches passing={passing:g}.")
    arguments_for(scenario, tuple(changes))  # A misspelt setting is refused before anything is run.
    with Bench(scenario_of(failed, pipeline, succeeded, live, simulate, given, token_budget), k, executor) as bench:
        bench.workers.share(changes)
        bench.reproduce()
        if not bench.reproduced:
            answer = Answer(status="abstained", reason=bench.doubt(), method="postmortem by replay")
            return Postmortem(answer, (), (), 0, False)
        bench.runs = runs = MemoryBudget(max_runs, "runs", within=bench.runs)
        return _search(bench, runs, changes, max_size)


postmortem_async = on_this_loop(postmortem)


def _search(bench: Bench, runs: MemoryBudget, changes: list[Change], max_size: int) -> Postmortem:
    found: dict[frozenset[int], Replay] = {}
    untested: list[tuple[tuple[Change, ...], str]] = []
    places = [change._place for change in changes]

    def cost(chosen: Iterable[int]) -> float:
        return sum(changes[each].cost for each in chosen)

    def worth_trying(chosen: Sequence[int]) -> bool:
        if len(chosen) > 1 and any(cost(chosen) > cost(fix) or fix.issubset(chosen) for fix in found):
            return False
        return len({places[each] for each in chosen}) == len(chosen)

    with runs.until_spent():
        for size in range(1, max_size + 1):
            # Two sufficient faults hide each other from every single change, so no candidate is ever ruled out.
            sets = filter(worth_trying, _cheapest_first([change.cost for change in changes], size, found, cost))
            for chosen in sets:
                attempt = tuple(changes[each] for each in sorted(chosen))
                try:
                    if fix := _prevents(bench, attempt):
                        found[frozenset(chosen)] = fix
                except ReplayError as error:
                    untested.append((attempt, str(error)))
    exhausted = bool(runs.refusal)
    fixes = tuple(found[key] for key in sorted(found, key=lambda key: (cost(key), len(key), sorted(key))))
    answer = _answer(fixes, untested, exhausted, max_size)
    return Postmortem(answer, fixes, tuple(untested), runs.spent, not exhausted and not untested)


def _cheapest_first(
    costs: list[float], size: int, found: Collection[frozenset[int]], cost: Callable[[Iterable[int]], float]
) -> Iterator[tuple[int, ...]]:
    """The sets of one size by rising cost, made as they are needed, until they cost more than a known fix."""
    order = sorted(range(len(costs)), key=costs.__getitem__)
    frontier = [(cost(order[:size]), tuple(range(size)))] if size <= len(costs) else []
    seen = set()
    while frontier:
        total, ranks = heapq.heappop(frontier)
        if size > 1 and any(total > cost(fix) for fix in found):
            return
        yield tuple(order[rank] for rank in ranks)
        for place, rank in enumerate(ranks):
            moved = (*ranks[:place], rank + 1, *ranks[place + 1 :])
            if rank + 1 < len(costs) and rank + 1 not in ranks and moved not in seen:
                seen.add(moved)
                heapq.heappush(frontier, (cost(order[each] for each in moved), moved))


def _prevents(bench: Bench, changes: tuple[Change, ...]) -> Replay | None:
    first = bench.run(changes, bench.scenario.rules)
    certain = not (first.names("live") or first.drew or first.halted)
    if certain and first.used and not first.episode.score:
        return None
    result = bench.trial(changes, first)
    if len(result.runs) == 1:
        return result if result.answer.value and result.effect.value != 0 else None
    if not _convincing(result):
        return None
    # Among many trials some look good by luck, so the estimate that is reported comes from fresh runs.
    result = bench.sample(changes, bench.run(changes, bench.scenario.rules), fresh=True)
    return result if _convincing(result) else None


def _convincing(result: Replay) -> bool:
    answer, interval = result.answer, result.effect.interval
    if answer.bounds and answer.bounds[0] < LIKELY <= answer.bounds[1]:
        raise ReplayError(next(each for each in answer.warnings if "could not finish" in each))
    rate = answer.bounds[0] if answer.bounds else answer.value or 0
    return rate >= LIKELY and interval is not None and interval.low > 0


def _answer(
    fixes: tuple[Replay, ...],
    untested: list[tuple[tuple[Change, ...], str]],
    exhausted: bool,
    max_size: int,
) -> Answer:
    warnings = []
    if exhausted:
        warnings.append("The search stopped at max_runs, so it may have missed a fix, or a cheaper one.")
    if untested:
        warnings.append(f"{len(untested)} sets of changes could not be replayed. The first: {untested[0][1]}")
    if not fixes:
        reason = f"No tested set of up to {max_size} of the candidates was shown to prevent the failure."
        return Answer(status="abstained", reason=reason, method="postmortem by replay", warnings=tuple(warnings))
    options = []
    for fix in fixes:
        total, effect = sum(change.cost for change in fix.changes), fix.effect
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
    if len(changes) == 1 and (type(only) is int or (isinstance(only, str) and len(only) <= 100)):
        return only
    return ", ".join(change._shown for change in changes)


def _switched(episode: Episode, parameters: Mapping[str, Any]) -> Iterator[Change]:
    for name, value in episode.config.items():
        default = parameters[name].default if name in parameters else value
        if isinstance(value, bool):
            yield Change.setting(name, not value)
        elif isinstance(default, str | int | float | None) and default != value:
            yield Change.setting(name, default)


def _borrowed(failed: Episode, good: Episode) -> Iterator[Change]:
    for name, value in good._opening.config.items():
        if failed._opening.config.get(name, value) != value:
            yield Change.setting(name, decode_or_keep(value))
    results = {step.key: step for step in good._steps if step.kind == "tool" and not step.error}
    for step in failed._steps:
        other = results.get(step.key)
        if other and other.output != step.output:
            del results[step.key]
            yield Change.result(step.name, decode_or_keep(other.output), where=decode_or_keep(step.input))
