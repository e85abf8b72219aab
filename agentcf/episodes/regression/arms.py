"""Pairs of fresh runs of one episode: the code as it is now with the changes, and a control that acts as recorded."""

import json
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from agentcf.budget import BudgetSpent
from agentcf.episodes.alignment import gist_of
from agentcf.episodes.changes import Change
from agentcf.episodes.control_arm import UNDONE, is_sent, request_of, undo_edit
from agentcf.episodes.divergence import edit_in_words, first_divergence
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.protocols import gist
from agentcf.episodes.regression.sequential import Evidence, Pair
from agentcf.episodes.replay_result import unrecorded_tools
from agentcf.episodes.replaying import Bench
from agentcf.episodes.scenario import Run, Scenario, new_defaults
from agentcf.episodes.session import Score, score_of
from agentcf.episodes.tape import Rules
from agentcf.errors import AgentCFError
from agentcf.events import Event

Examples = dict[float, list[Episode]]
MOST_EXAMPLES = 6
RESENT = (
    "Where the edit reaches beyond the model's requests, the control sends the recorded requests again. It ends as the "
    "recording did if the replies differ only in wording, and counts for neither side if they differ in more."
)
_NO_SCORE = "It has no score. Pass score=, or record with one."
_NO_CONTROL = (
    "It does worse than when it was recorded, but too few controls kept to the recording to show that the edit is why. "
    "Make the edit to the requests and the edit to the logic one at a time."
)


@dataclass
class Arms:
    scenario: Scenario
    changes: tuple[Change, ...]
    passing: float | None
    is_reached: bool = True
    """False if the code and the changes repeat the episode call for call."""
    where: str = ""
    """The first thing that they alter."""
    used: frozenset[int] = frozenset()
    """The changes that applied to some call, by position."""
    assumptions: set[str] = field(default_factory=set)
    tools: set[tuple[str, str]] = field(default_factory=set)
    """Those that were simulated or live."""
    problem: str = _NO_CONTROL
    """Why the episode is untested, if it comes to be."""
    refusal: str | None = None
    """Of a budget."""
    examples: tuple[Examples, Examples] = field(default_factory=lambda: ({}, {}))
    """For each arm, some runs of its lowest score and some of its highest."""
    _undo: tuple[Change, ...] | None = None
    """What makes the code act as recorded. None if nothing does."""
    _rules: Rules | None = None
    _fork: Event | None = None
    """The first request that is not served from the recording."""

    def __post_init__(self) -> None:
        self.evidence, self._unscored = Evidence(self._draw, None), _NO_SCORE
        named = {change.target for change in self.changes if change.kind == "setting"}
        self.changes += tuple(each for each in new_defaults(self.scenario) if each.target not in named)
        if (pipeline := self.scenario.pipeline).score:
            guarded = replace(pipeline, score=partial(self._guarded, pipeline.score))
            self.scenario = replace(self.scenario, pipeline=guarded)

    def _draw(self) -> Generator[Pair, None, None]:
        try:
            with Bench(self.scenario, None, None) as bench:
                bench.workers.share(self.changes)
                if self._rules is None and not self._prepare(bench):
                    return
                while True:
                    yield self._changed(bench), self._control(bench)
        except AgentCFError as error:
            self.problem = str(error)
            self.refusal = self.problem if isinstance(error, BudgetSpent) else self.refusal

    def _prepare(self, bench: Bench) -> bool:
        """Whether the edit reaches the episode. If not, nothing is sent or scored, since a score may ask a model."""
        episode = self.scenario.episode
        bench.reproduce(score=False)
        assert bench.baseline
        if episode.status == "incomplete" or not bench.steady:
            raise ReplayError(bench.doubt())
        run = bench.check(self.changes) if self.changes else bench.baseline
        self.used, divergence = run.used, first_divergence(episode, run.episode)
        if not (divergence or run.halted):
            self.is_reached = False
            return False
        if divergence:
            self.where = edit_in_words(episode, divergence)
        scores = (self._score(episode), episode.score)
        self.evidence.recorded = self._graded(next((each for each in scores if each is not None), None))
        if self.scenario.pipeline.score is None and self.evidence.recorded is None:
            raise ReplayError(_NO_SCORE)
        self._undo = () if bench.reproduced else undo_edit(episode, bench.check)
        return True

    def _changed(self, bench: Bench) -> float | None:
        run = self._run(bench, self.changes, self._rules or self.scenario.rules)
        self.used |= run.used
        if self._rules is None:
            self._fork = next((x for x in run.episode._steps if x.kind == "llm" and x.source == "live"), None)
            if run.halted and not self._fork:
                raise run.halted
            # Both arms keep the model's replies up to the fork, and draw every later one afresh.
            self._rules = replace(self.scenario.rules, pinned=run.pinned if self._fork else None)
        self.tools |= unrecorded_tools(run.episode)
        self.problem = str(run.halted or (self._unscored if run.episode.score is None else self.problem))
        return self._kept(0, run.episode, run.episode.score)

    def _control(self, bench: Bench) -> float | None:
        assert self._rules
        if self._undo is None:
            ended = self._resent(bench) if self._fork else self.scenario.episode
            return self._kept(1, ended, self._score(ended)) if ended else None
        self.assumptions |= {UNDONE} if self._undo else set()
        run = self._run(bench, self._undo, self._rules)
        # A run that left the recording may have sent an edited request that no change put back.
        escaped = len(run.used) < len(self._undo) and self._graded(run.episode.score) != self.evidence.recorded
        return None if escaped else self._kept(1, run.episode, run.episode.score)

    def _resent(self, bench: Bench) -> Episode | None:
        """The recording, if the model answers its requests as it did then. The edited code only carries them."""
        assert self._rules and self._fork and self._rules.pinned is not None
        self.assumptions.add(RESENT)
        episode, rules = self.scenario.episode, replace(self._rules, live=frozenset(), one_reply=True)
        for step in episode._steps:
            if step.kind != "llm" or step.seq in self._rules.pinned or not (request_of(step) and _is_answered(step)):
                continue
            if not request_of(self._fork) or _party(step) != _party(self._fork):
                return None
            swap = Change("request", None, (request_of(self._fork), request_of(step)))
            run = self._run(bench, (*self.changes, swap), rules, score=False)
            again = next((x for x in run.episode._steps if x.source == "live" and x.key == step.key), None)
            if again is None or not _is_answered(again):
                return None
            if step is episode._steps[-1] and (ended := _with_last_words(episode, again)):
                return ended
            if gist_of(_said(again)) != gist_of(_said(step)):
                return None
        return episode

    def _run(self, bench: Bench, changes: tuple[Change, ...], rules: Rules, score: bool = True) -> Run:
        run = bench.run(changes, rules, score)
        if isinstance(run.halted, BudgetSpent):
            raise run.halted
        return run

    def _score(self, episode: Episode) -> float | None:
        return score_of(episode, self.scenario.pipeline.score)

    def _guarded(self, score: Score, run: Episode) -> float | bool | None:
        try:
            return score(run)
        except Exception as error:
            self._unscored = f"Its score raised {type(error).__name__}: {error}"
            return None

    def _graded(self, score: float | None) -> float | None:
        return score if score is None or self.passing is None else float(score >= self.passing)

    def _kept(self, arm: int, run: Episode, score: float | None) -> float | None:
        score, examples = self._graded(score), self.examples[arm]
        if score is not None and self.evidence.pairs:
            examples[score] = [*examples.get(score, ()), run][:MOST_EXAMPLES]
        for middling in sorted(examples)[1:-1]:
            del examples[middling]
        return score


def _party(step: Event) -> Any:
    asked: Any = step.input
    return (asked["server"], asked["path"]) if is_sent(step) else step.name


def _is_answered(step: Event) -> bool:
    reply: Any = step.output
    return not step.error and not (is_sent(step) and reply["status"] >= 400)


def _said(step: Event) -> Any:
    """The calls that a reply asks for, or else its text."""
    said = gist(step.output)
    return (said["tools"] or said["text"]) if isinstance(said, dict) and said.keys() == {"text", "tools"} else said


def _with_last_words(episode: Episode, again: Event) -> Episode | None:
    """The episode with another last reply, if its outcome is that reply's text or holds it whole."""
    last, end = episode._steps[-1], episode._end
    old, new = _said(last), _said(again)
    if not (end and isinstance(old, str) and isinstance(new, str) and old.strip()):
        return None
    outcome = json.dumps(end.output)
    for then, now in ((old, new), (old.strip(), new.strip())):
        if json.dumps(then) in outcome:
            outputs = {last.seq: again.output, end.seq: json.loads(outcome.replace(json.dumps(then), json.dumps(now)))}
            return Episode(tuple(x.model_copy(update={"output": outputs.get(x.seq, x.output)}) for x in episode.events))
    return None
