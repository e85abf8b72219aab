"""The cheapest sets of candidate changes that prevent a failure, by trying each."""

import heapq
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from agentcf.budget import BudgetSpent
from agentcf.episodes.causes import Untested
from agentcf.episodes.changes import Change
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.replay_result import Replay
from agentcf.episodes.replaying import Bench
from agentcf.episodes.values import decode_or_keep

LIKELY = 0.5
"""The share of sampled runs that a fix must turn into successes."""
_LABEL = re.compile(r"(?:^|_)(?:seed|id|port|index|number|version)$")
_EFFORT = re.compile(r"step|turn|iter|loop|round|depth|retr[yi]|tries|attempt|call|token|timeout")


def cheapest_fixes(
    bench: Bench, changes: Sequence[Change], max_size: int, untested: list[Untested]
) -> Iterator[Replay]:
    """Single changes and then small sets, each as it is shown to prevent the failure with no part that does."""
    found: list[frozenset[int]] = []
    places = [change._place for change in changes]

    def cost(chosen: Iterable[int]) -> float:
        return sum(changes[each].cost for each in chosen)

    def worth_trying(chosen: Sequence[int]) -> bool:
        if len(chosen) > 1 and any(cost(chosen) > cost(fix) or fix.issubset(chosen) for fix in found):
            return False
        return len({places[each] for each in chosen}) == len(chosen)

    for size in range(1, max_size + 1):
        # Two sufficient faults hide each other from every single change, so no candidate is ever ruled out.
        for chosen in filter(worth_trying, _cheapest_first([change.cost for change in changes], size, found, cost)):
            attempt = tuple(changes[each] for each in sorted(chosen))
            try:
                if fix := _prevents(bench, attempt):
                    found.append(frozenset(chosen))
                    yield fix
            except ReplayError as error:
                untested.append((attempt, str(error)))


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
    if isinstance(first.halted, BudgetSpent):
        raise first.halted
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


def switched(episode: Episode, parameters: Mapping[str, Any]) -> Iterator[Change]:
    """Each setting at its default, and each switch the other way."""
    for name, value in episode.config.items():
        default = parameters[name].default if name in parameters else value
        if isinstance(value, bool):
            yield Change.setting(name, not value)
        elif isinstance(default, str | int | float | None) and default != value:
            yield Change.setting(name, default)


def scaled(episode: Episode) -> Iterator[Change]:
    """Each number among the settings, made smaller and larger: by a factor of 2, and then of 10."""
    for factor in (2, 10):
        for name, value in episode.config.items():
            if type(value) in (int, float) and abs(value) < 1e15 and not _LABEL.search(name.lower()):
                yield from (Change.setting(name, x) for x in _around(name.lower(), value, factor) if x != value)


def _around(name: str, value: float, factor: int) -> list[float]:
    """A share stays below 1. A cap on effort is only raised, since a run that is cut short often seems to pass."""
    is_share = isinstance(value, float) and 0 <= value < 1
    lower, higher = value / factor, 1 - (1 - value) / factor if is_share else value * factor or factor
    chosen = [lower] if "temperature" in name else [higher] if _EFFORT.search(name) else [lower, higher]
    return [int(each) if isinstance(value, int) else float(f"{each:.6g}") for each in chosen]


def borrowed(failed: Episode, good: Episode) -> Iterator[Change]:
    """The settings and tool results in which a good run differs."""
    for name, value in good._opening.config.items():
        if failed._opening.config.get(name, value) != value:
            yield Change.setting(name, decode_or_keep(value))
    results = {step.key: step for step in good._steps if step.kind == "tool" and not step.error}
    for step in failed._steps:
        other = results.get(step.key)
        if other and other.output != step.output:
            del results[step.key]
            yield Change.result(step.name, decode_or_keep(other.output), where=decode_or_keep(step.input))
