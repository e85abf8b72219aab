"""Replay an episode: exactly as far as the recording reaches, and by sampling beside a control arm from there."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Any

from agentcf.batch import run_batch
from agentcf.budget import Budget, run_budget
from agentcf.episodes.changes import Change
from agentcf.episodes.control_arm import UNDONE, undo_edit
from agentcf.episodes.divergence import edit_in_words, first_divergence, same_ending
from agentcf.episodes.episode import EpisodeLike, load_episode
from agentcf.episodes.errors import ReplayError, Stalled, UndeclaredEffect, UnrecordedCall
from agentcf.episodes.indexing import index_runs
from agentcf.episodes.recording import Index
from agentcf.episodes.replay_result import Replay
from agentcf.episodes.rerun import on_this_loop, scored
from agentcf.episodes.scenario import Run, Scenario, call_budget, new_defaults, scenario_of
from agentcf.episodes.session import Score
from agentcf.episodes.tape import Rules
from agentcf.episodes.workers import Workers
from agentcf.estimates import difference_of, mean_of
from agentcf.language.answer import Answer
from agentcf.redaction import REDACTED

SAMPLES = 10
MOST_SAMPLES = 100_000
CHECKS = 3
"""Runs that must agree before a result is called exact."""
WARY_CHECKS = 30
"""The same, if the global random generators were used."""


def replay(
    episode: EpisodeLike,
    pipeline: Callable[..., Any],
    *changes: Change,
    score: Score | None = None,
    k: int | None = None,
    simulate: Mapping[Any, Callable[..., Any]] | None = None,
    live: Collection[Any] = (),
    given: Mapping[str, Any] | None = None,
    executor: Executor | None = None,
    max_calls: int | None = None,
    token_budget: Budget | None = None,
    store: Index | None = None,
) -> Replay:
    """What would have happened in this episode under the changes?

    A tool call that the episode does not hold raises `UnrecordedCall`, unless the tool says how to replay it, or
    is in `simulate` or `live`. The pipeline runs in a worker process, where nothing else can reach the world.
    A new model request is sent, and then both arms are run `k` times. `given` supplies arguments that were not stored.
    The results of the changes are indexed in `store`, for a self-model to learn from.

    `simulate` maps tools to stand-ins, and comes before a tool's own. A tool in `live` may run once in every run, and
    with live tools alone there is one run unless `k` is given. `token_budget` takes a `store.budget`. On an `executor`
    of other processes, the pipeline must be importable.
    """
    if isinstance(episode, list | tuple):
        raise ReplayError("`replay` takes one episode. For many, use agentcf.replay_all.")
    scenario = scenario_of(load_episode(episode), pipeline, score, live, simulate, given, token_budget)
    if max_calls is not None:
        scenario = replace(scenario, rules=replace(scenario.rules, calls=call_budget(max_calls)))
    check_changes(changes)
    with Bench(scenario, k, executor) as bench:
        bench.workers.share(changes)
        bench.reproduce()
        if not changes and (bench.reproduced or not (k or live or simulate)):
            return bench.unchanged()
        if not changes and bench.is_edited:
            bench.unchanged_arm = undo_edit(scenario.episode, bench.check) or ()
        result = bench.trial(changes) if bench.reproduced or not changes else bench.unfounded(changes)
    if store is not None:
        index_replay(result, store)
    return result


replay_async = on_this_loop(replay)


def index_replay(result: Replay, store: Index) -> None:
    if result.reproduced:
        index_runs(store, result.changes, result.runs, result.control)


def check_changes(changes: Sequence[Change]) -> None:
    for change in changes:
        if not isinstance(change, Change):
            raise ReplayError(f"A {type(change).__name__} is not a change. Write it as Change.setting('limit', 5).")


@dataclass
class Bench:
    """Trials of one episode. They share its workers, its check of reproduction, and their control arms."""

    scenario: Scenario
    k: int | None
    executor: Executor | None
    reproduced: bool = False
    steady: bool = True
    """Whether the unchanged runs agree with each other."""
    runs: Budget | None = field(default_factory=run_budget.get)
    """What each run of the pipeline is charged to."""
    baseline: Run | None = None
    unchanged_arm: tuple[Change, ...] = ()
    """What keeps the control arm on its recorded course, in a fork of a log or in edited code."""
    _controls: dict[frozenset[int] | None, list[Run]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.k is not None and not (isinstance(self.k, int) and 2 <= self.k <= MOST_SAMPLES):
            raise ReplayError(f"k is the number of runs in each arm, from 2 to {MOST_SAMPLES:,}. It is {self.k!r}.")
        self.workers = Workers(self.scenario)

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.__exit__()

    @property
    def is_edited(self) -> bool:
        """Whether the code leaves a whole recording, and in the same way each time."""
        return self.steady and not self.reproduced and self.scenario.episode.status != "incomplete"

    def run(self, changes: tuple[Change, ...], rules: Rules, score: bool = True) -> Run:
        self._spend(1)
        return self.workers.run((changes, rules), score)

    def check(self, changes: tuple[Change, ...]) -> Run:
        """A run with nothing live or simulated, and no score. It halts at the first call that the episode lacks."""
        return self.run(changes, Rules(), score=False)

    def reproduce(self, score: bool = True) -> None:
        """Run the pipeline unchanged, with nothing live, to see whether the episode holds all that it depends on."""
        first = self.run((), Rules(), score)
        if isinstance(first.halted, UndeclaredEffect | Stalled):
            raise first.halted
        runs = self._repeated((), Rules(), first)
        strayed = [run for run in runs if run.halted or first_divergence(self.scenario.episode, run.episode)]
        self.steady, self.reproduced, self.baseline = _agree(runs), not strayed, (strayed or runs)[0]

    def unchanged(self) -> Replay:
        assert self.baseline
        if self.reproduced:
            return self.result((), [self.baseline], [self.baseline], exact=True)
        if (halted := self.baseline.halted) and self.steady:
            raise UnrecordedCall(f"{self.doubt()} {halted}") if isinstance(halted, UnrecordedCall) else halted
        answer = Answer(status="abstained", method="replay", reason=self.doubt())
        run = self.baseline.episode
        return Replay(answer, answer, (), (run,), (), False, first_divergence(self.scenario.episode, run))

    def unfounded(self, changes: tuple[Change, ...]) -> Replay:
        """With no control that repeats the episode, a difference cannot be put down to the changes."""
        assert self.baseline
        if (run := self.run(changes, self.scenario.rules)).halted:
            raise (
                type(run.halted)(f"{self.doubt()} {run.halted}") if isinstance(run.halted, ReplayError) else run.halted
            )
        halted = self.baseline.halted
        answer = Answer(
            status="abstained", exact=False, method="replay", reason=f"{self.doubt()} {halted or ''}".strip()
        )
        divergence = first_divergence(self.scenario.episode, run.episode)
        return Replay(answer, answer, changes, (run.episode,), (self.baseline.episode,), False, divergence)

    def trial(self, changes: tuple[Change, ...], first: Run | None = None) -> Replay:
        """`first` is a run that was already made with these changes."""
        rules = self.scenario.rules
        first = first or self.run(changes, rules)
        runs, sampled = [first], bool(first.names("live", "llm")) or not self.steady
        if first.halted and not sampled:
            raise first.halted
        if not sampled and first.names("live"):
            sampled = self.k is not None
        elif not sampled:
            runs = self._repeated(changes, rules, first)
            sampled = not _agree(runs)
        if not sampled:
            check_use(changes, runs)
            assert self.baseline
            control = self._recording() if self.is_edited else self.baseline
            return self.result(changes, [first], [control], exact=True)
        return self.sample(changes, first)

    def sample(self, changes: tuple[Change, ...], first: Run, fresh: bool = False) -> Replay:
        """Both arms keep the model's replies up to the fork, and draw every later one afresh."""
        if isinstance(first.halted, UnrecordedCall | UndeclaredEffect | Stalled):
            raise first.halted
        k = self.k or SAMPLES
        pinned = first.pinned if first.names("live", "llm") else None
        rules = replace(self.scenario.rules, pinned=pinned)
        has_control = bool(changes or self.unchanged_arm)
        needs_control = has_control and (fresh or pinned not in self._controls)
        # The arms alternate, so that a provider that drifts, or a budget that runs out, treats them alike.
        jobs = [(arm, rules) for _ in range(k) for arm in (changes, self.unchanged_arm)[: 1 + needs_control]][1:]
        self._spend(len(jobs))
        done = [first, *run_batch(self.workers.run, jobs, self.executor, "Replaying")]
        runs = done[:: 1 + needs_control]
        if needs_control:
            self._controls[pinned] = done[1::2]
        if first.halted and all(run.halted for run in runs):
            raise first.halted
        check_use(changes, runs)
        return self.result(changes, runs, self._controls[pinned] if has_control else [], exact=False)

    def result(self, changes: tuple[Change, ...], runs: list[Run], control: list[Run], exact: bool) -> Replay:
        episode = self.scenario.episode
        finished = [run.episode for run in (*runs, *control) if not run.halted]
        has_score = bool(self.scenario.pipeline.score) or all(each.score is not None for each in (episode, *finished))
        new, old = (
            [
                None if run.halted else run.episode.score if has_score else float(not same_ending(episode, run.episode))
                for run in arm
            ]
            for arm in (runs, control)
        )
        if exact:
            answer, effect = _point(new[0]), _point(None if new[0] is None or old[0] is None else new[0] - old[0])
        else:
            binary = {*new, *old} <= {0, 1, None}
            answer = mean_of(new, binary)
            effect = difference_of(new, old, binary) if old else _point(None)
        had = f", had {' and '.join(map(str, changes))}" if changes else ""
        measure = "the score" if has_score else "the chance that the outcome differs from the recording"
        method = f"replay, {len(runs)} runs beside {len(control)} unchanged" if not exact else "replay"
        assumptions, warnings = self._caveats(changes, runs, control, exact)
        answer, effect = (
            each.model_copy(
                update={
                    "rung": 3,
                    "exact": exact and not (runs[0].names("live") or runs[0].doubts),
                    "method": method,
                    "query": query + had,
                    "assumptions": assumptions,
                    "warnings": each.warnings + warnings,
                }
            )
            for each, query in ((answer, measure), (effect, f"the change in {measure}"))
        )
        episodes, controls = (tuple(run.episode for run in arm) for arm in (runs, control))
        divergence = first_divergence(episode, episodes[0])
        return Replay(answer, effect, changes, episodes, controls, self.reproduced, divergence, (new, old), has_score)

    def doubt(self) -> str:
        assert self.baseline
        episode = self.scenario.episode
        if episode.status == "incomplete":
            return "The episode is incomplete, so what the pipeline did after its last call is not known."
        where = first_divergence(episode, self.baseline.episode)
        parting = f" They part at {where}." if where else ""
        if not self.steady:
            return (
                f"The pipeline is not deterministic: unchanged replays differ from each other.{parting} Take chance "
                "from agentcf.rng() and the time from agentcf.now(), and mark other reads with @agentcf.tool."
            )
        edit = edit_in_words(episode, where) if where else "The code does not repeat the recording."
        if self.scenario.pipeline.code != episode.code:
            return edit
        # Only the pipeline's own file is in its version, and prompts are often kept in another.
        return f"{edit} If you made none, the pipeline reads something outside a @agentcf.tool, such as the date."

    def _recording(self) -> Run:
        """The control of edited code that asks the model nothing new."""
        run = Run(self.scenario.episode, None, frozenset(), frozenset(), drew=False)
        return scored(run, run.episode.outcome, self.scenario.pipeline.score)

    def _spend(self, runs: int) -> None:
        if self.runs:
            self.runs.spend(runs)

    def _repeated(self, changes: tuple[Change, ...], rules: Rules, first: Run) -> list[Run]:
        runs = [first]
        while len(runs) < (WARY_CHECKS if all(run.drew for run in runs) else CHECKS) and _agree([first, runs[-1]]):
            runs.append(self.run(changes, rules, score=False))
        return runs

    def _caveats(
        self, changes: tuple[Change, ...], runs: list[Run], control: list[Run], exact: bool
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        episode, every = self.scenario.episode, (*runs, *control)

        def names(source: str, kind: str | None = None) -> list[str]:
            return sorted({name for run in every for name in run.names(source, kind)})

        assumptions = [f"`{name}` behaves as its simulator does." for name in names("simulated")]
        assumptions += [f"`{name}` behaves now as it would have then." for name in names("live")]
        if changes and names("recorded", "tool"):
            assumptions.append("A tool that is called with its recorded arguments gives its recorded result.")
        assumptions += [UNDONE] * bool(self.unchanged_arm and self.baseline and not exact)
        assumptions += sorted({doubt for run in every for doubt in run.doubts})
        warnings = [self.doubt()] if self.baseline and not self.reproduced else []
        warnings += [f"The change `{change}` applied to no call." for change in _unused(changes, runs)]
        if self.reproduced and self.scenario.pipeline.code != episode.code:
            warnings.append("The code has changed since the recording, though it still repeats this episode.")
        for change in () if changes else new_defaults(self.scenario):
            warnings.append(f"The replay kept the recorded `{change.target}`. Its default is now {change._shown}.")
        if exact and all(run.drew for run in every):
            warnings.append(f"A global random generator was used, though {WARY_CHECKS} runs agreed. Use agentcf.rng().")
        if exact and runs[0].names("live"):
            warnings.append("This is a single run with live tools. Pass k to repeat it and get an interval.")
        if '"$type": "opaque"' in json.dumps(episode._end and episode._end.output):
            warnings.append("The outcome is not plain data, so only its repr and plain attributes were compared.")
        if names("live") and REDACTED in json.dumps([event.input for run in runs for event in run.episode.events]):
            warnings.append("Live calls saw redacted text in place of what the recorded run saw.")
        for label, arm in (("changed", runs), ("unchanged", control)):
            if stopped := [run.halted for run in arm if run.halted and (not exact or label == "changed")]:
                warnings.append(f"{len(stopped)} of {len(arm)} {label} runs could not finish. {stopped[0]}")
            for error, count in Counter(run.episode.error for run in arm if not run.halted).most_common(2):
                if error and error != episode.error:
                    warnings.append(f"{count} of {len(arm)} {label} runs raised {error}. A run that raises scores 0.")
        return tuple(assumptions), tuple(warnings)


def _point(value: float | None) -> Answer:
    if value is None:
        return Answer(status="abstained", reason="There is no score to give, or none to compare it with.")
    return Answer(status="identified", value=value)


def _agree(runs: list[Run]) -> bool:
    return all(run is runs[0] or first_divergence(runs[0].episode, run.episode) is None for run in runs)


def _unused(changes: Sequence[Change], runs: list[Run]) -> list[Change]:
    return [change for place, change in enumerate(changes) if not any(place in run.used for run in runs)]


def check_use(changes: Sequence[Change], runs: list[Run]) -> None:
    """Changes that touched nothing are usually misspelt, and must not pass for ones that have no effect."""
    if changes and len(_unused(changes, runs)) == len(changes):
        called = ", ".join(sorted({step.name for run in runs for step in run.episode._steps})) or "nothing"
        raise ReplayError(
            f"The change `{changes[0]}` applied to no call. The run calls: {called}. "
            "Check the name or the text, and that `call` counts from 0."
        )
