"""The search, joined to an episode: its suspects become changes, and its samples become replays."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace
from itertools import islice
from typing import cast

from agentcf.budget import BudgetSpent, MemoryBudget, run_budget
from agentcf.episodes import tape
from agentcf.episodes.causes import Cause, Kind, Untested, as_code
from agentcf.episodes.changes import Change, brief
from agentcf.episodes.diagnosis.candidates import scaled
from agentcf.episodes.diagnosis.replies import features_of, lined_up, recorded_features
from agentcf.episodes.diagnosis.screening import LARGEST_SET, Bisection, Features, Removed, Screen
from agentcf.episodes.diagnosis.search import START, Mend, Search, Trial
from agentcf.episodes.diagnosis.suggestions import suggest_edits
from agentcf.episodes.diagnosis.suspects import Suspect, pieces_as_suspects, suspect_of, with_beliefs
from agentcf.episodes.divergence import first_divergence
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import UnrecordedCall
from agentcf.episodes.messages import as_text
from agentcf.episodes.pieces import pieces_of
from agentcf.episodes.replay_result import Replay
from agentcf.episodes.replaying import Bench
from agentcf.episodes.scenario import Run
from agentcf.episodes.tape import Rules
from agentcf.episodes.transcripts import ModelCall, actions_of, model_calls, plain
from agentcf.estimates import mean_of
from agentcf.llm.client import LLM
from agentcf.llm.errors import LLMError
from agentcf.quoting import counted, quote

_MOST_FAULTS = 20
"""Runs in a row that end for a reason other than an unrecorded call, such as a provider that is down."""
_NAMES = {"prompt": "sentence", "tool_result": "result field", "tool_description": "description sentence"}


def replies_of(episode: Episode) -> list[ModelCall]:
    """The model calls that gave a reply."""
    return [call for call in model_calls(episode) if call.reply is not None]


class Inquiry:
    """`changes` are suspects beside those that the episode yields. `report` is told of each rerun and sample."""

    def __init__(
        self,
        bench: Bench,
        changes: Sequence[Change],
        kinds: Collection[Kind],
        llm: LLM | None,
        report: Callable[[str], None],
    ) -> None:
        self.bench, self.episode, self.rules = bench, bench.scenario.episode, bench.scenario.rules
        self._kinds, self._llm, self._report = kinds, llm, report
        self.untested: list[Untested] = []
        self.warnings: list[str] = []
        self._calls, self._actions = replies_of(self.episode), _tools_used(self.episode)
        self._runs: dict[Trial, Run] = {}
        self._faults = self._samples = 0
        self._stopped_at: dict[Removed, str] = {}
        """The call that ended a rerun, since it would have written."""
        found = with_beliefs(self.episode, pieces_as_suspects(self.episode, self._calls))
        # A setting that holds a prompt would take the blame for one of its lines.
        self._texts = [
            x for x in changes if x.kind == "setting" and " " in str(self.episode._opening.config.get(str(x.target)))
        ]
        self.suspects = found + [suspect_of(self.episode, each) for each in changes if each not in self._texts]
        priors = {
            at: each.prior
            for at, each in enumerate(self.suspects)
            if at >= len(found) or (each.kind in kinds and (each.prior.steps or each.belief))
        }
        recorded = [self._weighed(at, call) for at, call in enumerate(self._calls)]
        self._recorded = [frozenset(each) for each in recorded]
        self.search = Search(self, priors, recorded)

    def rerun(self, removed: Removed, fork: Hashable) -> Trial:
        changes = self._changes(removed)
        run = self._checked(self.bench.run(changes, self._from(fork)), "rerunning with suspects removed")
        if run.halted and len(changes) <= 3 and all(changes != each for each, _ in self.untested):
            self.untested.append((changes, str(run.halted)))
        for each in run.episode._steps if isinstance(run.halted, UnrecordedCall) else ():
            if each.source == "refused":
                self._stopped_at[removed] = f"{each.name}({brief(each.input)})"
        trial = self._trial(run, run.pinned if fork is None else fork)
        done = _tools_used(run.episode)
        if not (trial.passed and done == self._actions[: len(done)] and len(self._actions) - len(done) >= 2):
            return trial
        if not done and len(changes) <= 3:
            note = f"With {' and '.join(map(str, changes))}, the agent calls no tool, and so passes. That is no fix."
            self.warnings += [note] * (note not in self.warnings)
        self._runs[short := replace(trial, passed=bool(done), stops_short=True)] = run
        return short

    def control(self, fork: Hashable) -> Trial:
        run = self._checked(self.bench.run((), self._from(fork)), "rerunning unchanged")
        if run.halted and all(changes for changes, _ in self.untested):
            self.untested.append(((), str(run.halted)))
        return self._trial(run, fork)

    def reply(self, step: int, removed: Removed) -> Features:
        """The run is replayed up to this request, which alone is edited and sent."""
        if (shared := run_budget.get()) and self._samples % len(self._calls) == 0:
            shared.spend(1)  # As many single calls as the run made cost what a rerun does.
        self._samples += 1
        own, at_once = self._calls[step].event, self.episode._closing.concurrent
        others = (x for x in self.episode._steps if x.kind == "llm" and x is not own and (at_once or x.seq < own.seq))
        rules = Rules(sample=True, pinned=frozenset(x.seq for x in others), one_reply=True)
        rules = replace(rules, budget=self.rules.budget, calls=self.rules.calls)
        cuts = tuple(cut for each in sorted(removed) for cut in self.suspects[each].cuts)
        run = self.bench.workers.run((cuts, rules), score=False)
        live = Episode((run.episode.events[0], *(x for x in run.episode._steps if x.source == "live")))
        said = next(iter(replies_of(live)), None)
        self._checked(replace(run, halted=None) if said else run, f"sampling the reply at step {own.step}")
        return frozenset(features_of(said.reply if said else None))

    def later(self) -> Sequence[int]:
        """Settings that hold text, results that come out otherwise when fetched again, and numbers that matter."""
        names = dict.fromkeys(self._actions if "tool_result" in self._kinds else ())
        found = (self._if_stale(Change.refresh(name)) for name in names if can_refresh(name, self.rules))
        tried = [each.change for each in self.suspects]
        numbers = (x for x in scaled(self.episode) if "setting" in self._kinds and x not in tried and self._sways(x))
        texts, others = ([suspect_of(self.episode, x) for x in each] for each in (self._texts, numbers))
        return self._added([*texts, *filter(None, found), *others])

    def suggested(self) -> Sequence[int]:
        if not (self._llm and "prompt" in self._kinds and self.rules.calls):
            return ()
        self.rules.calls.spend(1)
        try:
            edits = self._llm.run(suggest_edits(self.episode, self.suspects, self._llm.provider.completes))
        except LLMError as error:
            self.warnings.append(f"No edits were suggested. {error}")
            return ()
        return self._added([suspect_of(self.episode, each) for each in edits])

    def narrow_stop(self) -> None:
        """If only groups took the run to a write that it could not make, find the pieces that matter."""
        if self.search.mend or self.search.is_luck or len(group := min(self._stopped_at, key=len, default=())) < 2:
            return

        def sample(removed: Removed) -> Features:
            trial = self.rerun(removed, None) if removed else self.control(START)
            return frozenset(["goes on"] * (trial.passed is not None))

        screen = Screen(["goes on"], sample)
        screen.note(frozenset(group), frozenset())
        screen.note(frozenset(), frozenset(screen.features))
        if removed := Bisection(screen, sorted(group)).resolved(0, most=25).smallest_set(0):
            sample(removed)

    def top_up(self, k: int) -> None:
        """Bring both arms of what was found to `k` runs."""
        if mend := self.search.mend:
            runs, control = list(mend.runs), list(mend.control)
            self.search.mend = replace(mend, runs=runs, control=control)
            while min(len(runs), len(control)) < k:
                runs += [self.rerun(mend.removed, runs[0].fork)] if len(runs) < k else []
                control += [self.control(runs[0].fork)] if len(control) < k else []

    def causes(self) -> tuple[Cause, ...]:
        search, unchanged = self.search, self.search.controls[START]
        if mend := search.mend:
            suspects = self._joined(mend)
            runs, control = ([self._runs[each] for each in arm] for arm in (mend.runs, mend.control))
            fix = self.bench.result(tuple(each.change for each in suspects), runs, control, exact=False)
            return causes_of(fix, suspects, self._turning_point(mend.runs, mend.control))
        if not search.is_luck:
            return ()
        rate = mean_of([None if each.passed is None else float(each.passed) for each in unchanged], binary=True)
        passes = sum(bool(each.passed) for each in unchanged)
        text = f"Run again unchanged, it passes {passes} of {len(unchanged)} times."
        return (Cause("luck", text, self._turning_point(unchanged, unchanged), None, rate, passes / len(unchanged)),)

    def ruled_out(self, is_finished: bool) -> str:
        search, unchanged = self.search, self.search.controls[START]
        known = [each.passed for each in unchanged if each.passed is not None]
        if not known:
            return "No unchanged rerun finished, so nothing was ruled out."
        tried = (each for at, each in enumerate(self.suspects) if at in search.suspects or not each.cuts)
        kinds = Counter(kind for kind, *_ in dict.fromkeys((x.kind, x.change._place) for x in tried))
        names = [counted(n, _NAMES.get(kind, kind)) for kind, n in kinds.items()]
        listed = " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
        words = f"{self._unfinished()}Run again unchanged, it passes {sum(known)} of {len(known)} times. "
        if is_finished and kinds:
            words += f"Removing{' or changing' * ('setting' in kinds)} {listed}, in groups and the likeliest alone, "
            words += f"did not mend it{' in the reruns that finished' * bool(self._stopped_at)}."
        else:
            words += f"The suspects are {listed}." if kinds else "It has no suspect of the kinds that were asked for."
        failed = {removed for removed, trial in search.trials if trial.passed is False}
        if alone := [quote(self.suspects[x].text) for x in search.spared if frozenset([x]) in failed]:
            words += f" It still failed without any one of these: {', '.join(alone[:5])}."
        return words

    def _unfinished(self) -> str:
        """The best leads are the changes that took the run to a write which it could not make."""
        smallest = min(map(len, self._stopped_at), default=0)
        leads = [
            f"With {' and '.join(map(as_code, self._changes(removed)))}, the agent calls {call}"
            for removed, call in self._stopped_at.items()
            if len(removed) == smallest <= LARGEST_SET
        ]
        leads = leads or [f"With many pieces removed, the agent calls {x}" for x in self._stopped_at.values()][:1]
        why = "A rerun stops at such a call, so give the tool a simulator to see whether that mends the run. "
        return "".join(f"{each}. " for each in leads[:4]) + why * bool(leads)

    def _sways(self, change: Change) -> bool:
        run = without_model_calls(self.bench, change)
        return bool(run.halted or first_divergence(self.episode, run.episode))

    def _weighed(self, at: int, call: ModelCall) -> dict[Hashable, float]:
        """A mistake is likelier in a late reply, and in one that does more than read."""
        tools = [each["function"]["name"] for each in (call.reply or {}).get("tool_calls", ())]
        only_reads = bool(tools) and all(tape.read_only.get(each) for each in tools)
        scale = (0.8 + 0.2 * at / len(self._calls)) * (0.7 if only_reads else 1)
        return {feature: scale * weight for feature, weight in recorded_features(call.reply).items()}

    def _from(self, fork: Hashable) -> Rules:
        return replace(self.rules, pinned=cast(frozenset[int] | None, fork))

    def _changes(self, removed: Removed) -> tuple[Change, ...]:
        return tuple(self.suspects[each].change for each in sorted(removed))

    def _checked(self, run: Run, doing: str) -> Run:
        self._report(doing)
        self._faults = self._faults + 1 if run.halted and not isinstance(run.halted, UnrecordedCall) else 0
        has_worked = any(each.passed is not None for each in self._runs)
        if run.halted and (isinstance(run.halted, BudgetSpent) or self._faults >= (_MOST_FAULTS if has_worked else 2)):
            raise run.halted
        return run

    def _trial(self, run: Run, fork: Hashable) -> Trial:
        replies = [frozenset(features_of(each.reply)) for each in replies_of(run.episode)]
        lined = lined_up(self._recorded, replies, in_order=not self.episode._closing.concurrent)
        self._runs[trial := Trial(None if run.halted else bool(run.episode.score), lined, fork)] = run
        return trial

    def _added(self, suspects: list[Suspect]) -> range:
        self.suspects += suspects
        return range(len(self.suspects) - len(suspects), len(self.suspects))

    def _if_stale(self, change: Change) -> Suspect | None:
        """The pieces of a tool's result that it does not give again. Finding them takes no model call."""
        fetched = without_model_calls(self.bench, change).episode._steps
        old, new = ([x for x in steps if x.name == change.target] for steps in (self.episode._steps, fetched))
        for then, now in zip(old, new, strict=False):
            if now.source != "refused" and (then.output, then.error) != (now.output, now.error):
                before, after = (pieces_of(x.error or as_text(plain(x.output))) for x in (then, now))
                stale = [each.text for each in before if each.text not in {x.text for x in after}]
                suspect = suspect_of(self.episode, change)
                return replace(suspect, text=", ".join(islice(stale, 20)) or suspect.text)
        return None

    def _joined(self, mend: Mend) -> list[Suspect]:
        """The sentences of one instruction are one cause."""
        joined: list[Suspect] = []
        for at in sorted(mend.removed):
            suspect = self.suspects[at]
            if at in mend.joined:
                earlier = joined.pop()
                gap = " " if str(earlier.change.target)[-1] in ".!?" else "\n"
                change = replace(suspect.change, target=f"{earlier.change.target}{gap}{suspect.change.target}")
                suspect = replace(earlier, change=change, text=earlier.text if change.where else str(change.target))
            joined.append(suspect)
        return joined

    def _turning_point(self, changed: Sequence[Trial], control: Sequence[Trial]) -> int | None:
        at = self.search.turning_point([x for x in changed if x.passed], [x for x in control if x.passed is False])
        return None if at is None else self._calls[at].step


def causes_of(fix: Replay, suspects: Sequence[Suspect], step: int | None) -> tuple[Cause, ...]:
    rate = fix.answer.bounds[0] if fix.answer.bounds else fix.answer.value
    step = fix.divergence.step if step is None and fix.divergence else step
    return tuple(Cause(x.kind, x.text, step, x.change, fix.effect, rate, x.source, x.belief, fix) for x in suspects)


def can_refresh(tool: str, rules: Rules) -> bool:
    """Whether it can be called again with no side effect."""
    is_declared = tool in tape.read_only and tool not in tape.undeclared and tool not in rules.live
    return (is_declared or tool in rules.simulate) and not tool.startswith(tape.OWN_TOOLS)


def without_model_calls(bench: Bench, change: Change) -> Run:
    """A run that halts at the first new model request, and at any tool that would write."""
    return bench.workers.run(((change,), replace(bench.scenario.rules, live=frozenset(), calls=NO_CALLS)), score=False)


NO_CALLS = MemoryBudget(0, "model calls")


def _tools_used(episode: Episode) -> list[str]:
    return [each.name for each in actions_of(episode) if each.asked_at is not None] or [
        each.name for each in episode._steps if each.kind == "tool" and not each.name.startswith(tape.OWN_TOOLS)
    ]
