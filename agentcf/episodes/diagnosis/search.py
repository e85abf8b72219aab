"""The postmortem's search: the fewest suspects whose removal mends a run, in few model calls.

1. Rerun it unchanged. That tests for luck, and shows which features of its replies are steady.
2. Rerun it with each suspect that is no text, such as a setting.
3. Screen each reply with single calls, and rerun without the pieces that it depends on. Spare any that do not mend.
4. Test groups by whole reruns, since a needed piece can mask the fault, and narrow down a group that passes.
5. Confirm on fresh reruns against a control, and check that no part of the set is enough.

It sees the agent only through `Reruns`, so it can be tested on one that is a few lines of arithmetic.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, product
from typing import Protocol

import numpy as np

from agentcf.episodes.diagnosis.group_testing import next_group
from agentcf.episodes.diagnosis.screening import LARGEST_SET, Bisection, Features, Floats, Removed, Screen
from agentcf.episodes.diagnosis.sequential import beats_control, is_nearer
from agentcf.stats import wilson_interval

START: Hashable = frozenset()
"""The fork of a run that keeps no recorded reply."""
_WORTH_A_CALL = 0.03
_WORTH_A_RERUN = 0.004
_GROUPS_BY_SCREENING = 24
_FAILS = "fails"


@dataclass(frozen=True)
class Prior:
    """What is known of a suspect beforehand."""

    steps: Collection[int] = ()
    """The replies whose requests hold it, by their place in the run. With none, only a rerun can test it."""
    guilt: float = 1
    need: float = 1
    """Its chances of being guilty, and of being needed, beside those of a line of a prompt."""
    is_late: bool = False
    """Whether the run plainly uses it, so that it is screened only after the rest."""
    is_task: bool = False
    """Whether removing it changes what was asked. It is then blamed only if nothing else can be."""
    continues: int | None = None
    """The suspect that is the sentence before it."""


@dataclass(frozen=True, eq=False)
class Trial:
    passed: bool | None
    """None if the run could not finish."""
    replies: Sequence[Features | None]
    """What it said in place of each recorded reply, if it got so far."""
    fork: Hashable = START
    stops_short: bool = False
    """Whether it only left work undone, which many a score takes for a success."""


class Reruns(Protocol):
    def rerun(self, removed: Removed, fork: Hashable) -> Trial:
        """With a `fork` of None, it keeps the recorded replies for as long as the removal alters no request."""

    def control(self, fork: Hashable) -> Trial: ...

    def reply(self, step: int, removed: Removed) -> Features: ...

    def later(self) -> Sequence[int]:
        """More suspects, which only a rerun can test, and which are coarser than a piece of text."""

    def suggested(self) -> Sequence[int]:
        """The same, of the edits that a language model suggests."""


@dataclass(frozen=True)
class Mend:
    removed: Removed
    runs: Sequence[Trial]
    control: Sequence[Trial]
    joined: Removed = frozenset()
    """The pieces that are one instruction with the piece before them."""


@dataclass(frozen=True)
class _Lead:
    removed: Removed
    screen: Screen
    feature: int
    is_last_resort: bool = False


@dataclass
class Search:
    """`recorded` has the features of each reply, and for each how likely it is to be the mistake, up to 1.

    A budget may end `run` at any point, so what it has shown is kept here.
    """

    reruns: Reruns
    suspects: Mapping[int, Prior]
    recorded: Sequence[Mapping[Hashable, float]]
    most_groups: int = 60
    mend: Mend | None = None
    controls: dict[Hashable, list[Trial]] = field(default_factory=lambda: defaultdict(list))
    trials: list[tuple[Removed, Trial]] = field(default_factory=list)
    spared: list[int] = field(default_factory=list)
    """The suspects that sway the agent, but whose removal did not mend the run."""

    def __post_init__(self) -> None:
        self._screens = [Screen(list(x), partial(self.reruns.reply, at)) for at, x in enumerate(self.recorded)]
        self._weights = [np.array(list(each.values()), float) for each in self.recorded]
        self._outcome = Screen([_FAILS], lambda removed: frozenset([_FAILS] * (not self._passes(removed))))
        # A prompt opens with the task and gathers its patches at the end. Going from there spares a cached prefix.
        self._row = sorted(self.suspects, key=lambda x: (self.suspects[x].is_late, -self.suspects[x].guilt, -x))
        self._stopping_short: list[_Lead] = []
        self._changing_the_task: list[_Lead] = []
        self._has_seen_a_pass, self._groups = False, 0
        self._fork: Hashable = None
        """That of a group that passed. Its parts run from there, since the recording may hold a slip before them."""
        self._rng = np.random.default_rng(0)

    def run(self) -> None:
        unchanged = self.controls[START]
        while len(unchanged) < (2 if all(each.passed is False for each in unchanged) else 4):
            self._control(START)
        if all(each.passed is None for each in unchanged):
            return
        for lead in self._leads():
            if self._verify(lead):
                return

    @property
    def is_luck(self) -> bool:
        unchanged = self.controls[START]
        return len(unchanged) >= 4 and wilson_interval(_passed(unchanged), len(unchanged))[0] > 0.2

    def turning_point(self, passing: Sequence[Trial], failing: Sequence[Trial]) -> int | None:
        """The first reply with a feature that the failing runs share with the recording, and the passing ones lack."""
        gaps = []
        for at, recorded in enumerate(self.recorded):
            held = [[each.replies[at] or () for each in arm] for arm in (failing, passing)]
            shares = ((1 + sum(x in each for each in held[0])) / (1 + len(failing)) for x in recorded)
            lacks = (sum(x not in each for each in held[1]) / max(len(passing), 1) for x in recorded)
            gaps.append(
                max((a * b * c**0.5 for a, b, c in zip(shares, lacks, recorded.values(), strict=True)), default=0)
            )
        return next((at for at, gap in enumerate(gaps) if gap > 0.75 * max(gaps)), None)

    def _leads(self) -> Iterator[_Lead]:
        yield from self._one_by_one([each for each in self.suspects if not self.suspects[each].steps])
        yield from self._screen([each for each in self._row if not self.suspects[each].is_late])
        if _passed(self.controls[START]):
            self._measure_luck()
        if self.is_luck:
            yield from self._screen(self._row)
            yield from self._screen_groups()
            return
        # Each kind of test comes up once the groups, the likeliest first, promise no more than it does for the cost.
        yield from self._test_groups(4)
        yield from self._stopping_short[::-1]
        yield from self._one_by_one(self.reruns.later())
        yield from self._test_groups(8)
        yield from self._one_by_one(self.reruns.suggested())
        yield from self._test_groups(12)
        yield from self._screen(self._row)
        yield from self._test_groups(self.most_groups)
        yield from self._changing_the_task

    def _one_by_one(self, suspects: Sequence[int]) -> Iterator[_Lead]:
        return (_Lead(frozenset([each]), self._outcome, 0) for each in suspects)

    def _screen(self, row: Sequence[int]) -> Iterator[_Lead]:
        """Each sample goes to the feature that is likeliest both to be the mistake and to have a cause in the row."""
        searches: dict[int, Bisection] = {}
        while True:
            for at, screen in enumerate(self._screens):
                if at not in searches and screen.features:
                    held = [each for each in row if at in self.suspects[each].steps and each not in self.spared]
                    searches[at] = Bisection(screen, held, self.spared)
            promise = {at: self._promise(at, each) for at, each in searches.items() if each.row}
            step = max(promise, key=lambda at: promise[at].max(), default=None)
            if step is None or promise[step].max() < _WORTH_A_CALL:
                return
            search, feature = searches[step], int(promise[step].argmax())
            if search.found(feature) is None:
                search.draw(feature)
                continue
            removed = search.smallest_set(feature)
            if len(removed) > 1:
                yield from self._single_causes(search, feature, removed)
            yield _Lead(removed, search.screen, feature)
            self.spared += sorted(removed)
            self._weights[step][search.depends > 0.5] *= 0.7
            searches.clear()

    def _single_causes(self, search: Bisection, feature: int, found: Removed) -> Iterator[_Lead]:
        """Enough innocent removals can tip a close decision, so one piece that is enough comes before a set."""
        while row := [each for each in search.row if each not in found and each not in self.spared]:
            if len(removed := Bisection(search.screen, row, self.spared).resolved(feature).smallest_set(feature)) != 1:
                return
            yield _Lead(removed, search.screen, feature)
            self.spared += removed

    def _promise(self, step: int, search: Bisection) -> Floats:
        # Few features outlast a comparison with a passing run, so each is worth more. One that resists is given up.
        promise: Floats = self._weights[step] * search.depends * (1 + 2 * self._has_seen_a_pass)
        return promise * math.exp2(-search.drawn / 25)

    def _measure_luck(self) -> None:
        unchanged = self.controls[START]
        while len(unchanged) < 24:
            low, high = wilson_interval(_passed(unchanged), len(unchanged))
            if high < 0.45 or (low > 0.4 and len(unchanged) >= 8):
                return
            self._control(START)

    def _screen_groups(self) -> Iterator[_Lead]:
        """A mistake that comes back often may have a masked cause. Reruns pass too often to tell, so calls are used."""
        tried = [frozenset(self._row).difference(self.spared)]
        counts = zip(self._weights, (each.unchanged() for each in self._screens), strict=True)
        if any((weights * (kept >= n / 5)).max(initial=0) > 0.1 for weights, (kept, n) in counts if n):
            while len(tried) <= _GROUPS_BY_SCREENING and (group := self._next_group(tried, ())):
                tried.append(frozenset(group))
                yield from self._screen(group)

    def _test_groups(self, until: int) -> Iterator[_Lead]:
        while self._groups < min(until, self.most_groups):
            self._groups += 1
            if len(self.trials) >= 6 and all(trial.passed is None for _, trial in self.trials[-6:]):
                return
            unmended = [removed for removed, trial in self.trials if not trial.passed or trial.stops_short]
            if not (group := self._next_group(unmended, self.spared)):
                return
            if len(group) <= 2:
                yield _Lead(frozenset(group), self._outcome, 0)
            elif self._passes(frozenset(group)):
                self._outcome.note(frozenset(group), frozenset())
                self._fork = self.trials[-1][1].fork
                yield from self._narrow(group)
                self._fork = None

    def _next_group(self, failed: Sequence[Removed], swaying: Sequence[int]) -> list[int]:
        row = [each for each in self._row if not self.suspects[each].is_task]
        # An agent that gives up without a piece needs it.
        needed = {
            x for removed, trial in self.trials if len(removed) == 1 and trial.replies[-1] is None for x in removed
        }
        odds = {
            x: (self.suspects[x].guilt * (0.15 if x in needed else 1), self.suspects[x].need)
            for x in row
            if x in swaying or x not in self.spared
        }
        if not odds:
            return []
        group, chance = next_group(odds, [each for each in odds if each in swaying], failed, self._rng)
        return [each for each in row if each in group] if chance > _WORTH_A_RERUN else []

    def _narrow(self, group: list[int]) -> Iterator[_Lead]:
        """By single calls if they can, and else by whole reruns."""
        if 0 < len(swaying := frozenset(group).intersection(self.spared)) <= LARGEST_SET:
            yield _Lead(swaying, self._outcome, 0)
        yield from self._screen(group)
        search = Bisection(self._outcome, sorted(group, key=lambda each: each not in self.spared))
        if removed := search.resolved(0, least=0.15, most=25).smallest_set(0):
            yield _Lead(removed, self._outcome, 0)

    def _verify(self, lead: _Lead) -> bool:
        last_resort = lead.is_last_resort
        if not last_resort and any(self.suspects[x].is_task for x in lead.removed if x in self.suspects):
            self._changing_the_task.append(replace(lead, is_last_resort=True))
            return False
        # A part of a group that passed is not given up at its first slip.
        if not (mend := self._confirm(lead.removed, last_resort, futile=0.2 if self._fork is None else 0.02)):
            if not last_resort and self.trials[-1][1].passed and self.trials[-1][1].stops_short:
                self._stopping_short.append(replace(lead, is_last_resort=True))
            return False
        self.mend = mend = self._fewest(mend, last_resort)
        if links := self._links(mend.removed, lead):
            whole = self._confirm(mend.removed.union(*links), last_resort, mend.runs[0].fork)
            self.mend = replace(whole, joined=frozenset(map(max, links))) if whole else mend
        return True

    def _confirm(self, removed: Removed, last_resort: bool, fork: Hashable = None, futile: float = 0.2) -> Mend | None:
        """A run that could not finish counts against the change, in either arm."""
        runs = [self._rerun(removed, fork)]
        control, waiting = self.controls[runs[0].fork], [runs[0]]

        def changed() -> bool:
            if not waiting:
                runs.append(self._rerun(removed, fork))
            waiting.clear()
            return bool(runs[-1].passed) and (last_resort or not runs[-1].stops_short)

        def unchanged(number: int) -> bool:
            return (control[number] if number < len(control) else self._control(runs[0].fork)).passed is not False

        is_shown = beats_control(changed, unchanged, [each.passed is not False for each in control], futile)
        return Mend(removed, runs, tuple(control)) if is_shown else None

    def _fewest(self, mend: Mend, last_resort: bool) -> Mend:
        """Each part runs from the same fork, or a piece that only lets an early slip be redrawn would seem needed."""
        fork, rates = mend.runs[0].fork, [(_passed(arm) + 0.5) / (len(arm) + 1) for arm in (mend.runs, mend.control)]
        for rest in [mend.removed - {each} for each in sorted(mend.removed) if len(mend.removed) > 1]:
            draws = (bool(self._rerun(rest, fork).passed) for _ in count())
            if is_nearer(draws, *rates) and (smaller := self._confirm(rest, last_resort, fork, futile=0.02)):
                return self._fewest(smaller, last_resort)
        return mend

    def _links(self, removed: Removed, lead: _Lead) -> list[tuple[int, int]]:
        """The neighbours that are one instruction, which is undone by removing any part and should be named whole."""
        pairs = [(x.continues, each) for each, x in self.suspects.items() if x.continues is not None]
        times, links = 6 if _passed(self.controls[START]) else 2, []
        for piece, beside in product(removed, (dict(pairs), {later: each for each, later in pairs})):
            at = piece
            while at in beside and beside[at] in self.suspects.keys() - removed:
                instead = removed - {piece} | {beside[at]}
                if not (lead.screen.loses(instead, lead.feature, times) and self._passes(instead)):
                    break
                links.append((at, at := beside[at]))
        return links

    def _passes(self, removed: Removed) -> bool:
        trial = self._rerun(removed) if removed else self._control(START)
        return bool(trial.passed) and not trial.stops_short

    def _rerun(self, removed: Removed, fork: Hashable = None) -> Trial:
        self.trials.append((removed, trial := self.reruns.rerun(removed, self._fork if fork is None else fork)))
        self._learn(trial, is_control=False)
        return trial

    def _control(self, fork: Hashable) -> Trial:
        self.controls[fork].append(trial := self.reruns.control(fork))
        if fork == START:
            self._outcome.note(frozenset(), frozenset([_FAILS] * (not trial.passed)))
            for screen, reply in zip(self._screens, trial.replies, strict=True):
                if reply is not None:
                    screen.note(frozenset(), reply)
        self._learn(trial, is_control=True)
        return trial

    def _learn(self, trial: Trial, is_control: bool) -> None:
        """A feature is hardly the mistake if a run passes with it, and less likely if one fails without it."""
        passed = bool(trial.passed) and not trial.stops_short
        self._has_seen_a_pass |= passed
        for screen, weights, reply in zip(self._screens, self._weights, trial.replies, strict=True):
            held = np.array([each in (reply or ()) for each in screen.features], bool)
            if passed:
                weights[held] *= 0.05
            elif is_control and trial.passed is False and reply is not None:
                weights[~held] *= 0.4


def _passed(trials: Sequence[Trial]) -> int:
    return sum(bool(each.passed) for each in trials)
