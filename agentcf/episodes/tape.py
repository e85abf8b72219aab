"""What a replay does with each call: serve it from the episode, change it, simulate it, make it or refuse it."""

import asyncio
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from agentcf.budget import Budget, BudgetSpent
from agentcf.episodes.changes import Change, brief
from agentcf.episodes.clock import GLANCE
from agentcf.episodes.context import Pending, Running
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import ReplayError, UnrecordedCall
from agentcf.episodes.identity import MOST_LEAVES, breaks, leaves_of
from agentcf.episodes.matching import differences, fits
from agentcf.episodes.protocols import complaint, offered_tools
from agentcf.episodes.rewriting import Removals, rewritten
from agentcf.episodes.rpc import on_host
from agentcf.episodes.values import encode
from agentcf.events import Event
from agentcf.quoting import counted
from agentcf.redaction import REDACTED

PATIENCE = 0.5
"""Seconds that a concurrent call waits for those that finished before it in the recording."""
_TIE = 0.05
"""The same once something is changed, since a change may rightly alter any order that was not close."""
DOUBTS = {
    "redacted": "Text that was redacted made no difference.",
    "shared": "It makes no difference that parts of a result which were one object are now copies.",
    "order": "Calls that ended at nearly the same time end in their recorded order.",
    "writes": "The calls that were added, skipped or moved do not alter what later tools return.",
    "wait": "No other thread of the program would have ended a wait that timed out.",
    "clock": "The clock reads as it did, though the run took another course.",
}
OWN_TOOLS = ("beliefs.", "lessons.")
read_only: dict[str, bool] = {}
"""For the name of each tool that has been defined, whether it only reads."""
undeclared: set[str] = set()
"""The tools that neither only read nor have a simulator of their own."""


@dataclass(frozen=True)
class Rules:
    """What a replay may do beyond reading the episode."""

    live: frozenset[str] = frozenset()
    simulate: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    sample: bool = False
    """Whether model requests may be sent, and tools may do as their decorators say."""
    pinned: frozenset[int] | None = None
    """The recorded model replies that come before the fork. None: all that match until the first that does not."""
    budget: Budget | None = None
    """Of tokens."""
    calls: Budget | None = None
    """What each live model request is charged to."""
    one_reply: bool = False
    """Whether the run ends at the first live call after a live model reply."""


@dataclass
class Witness:
    """Who each recorded call asks when nothing is changed. A call that asks another must not get its result.

    Objects change after a recording, so they are compared between reruns. What varies between unchanged runs, such
    as a counter or a random id, is left out.
    """

    runs: int = 0
    steady: dict[int, dict[str, Any]] = field(default_factory=dict)
    kept: list[Any] = field(default_factory=list)
    readers: dict[Any, Callable[[], dict[str, Any]]] = field(default_factory=dict)
    """For each party that the first run asked, what gives its state."""

    def is_disturbed(self, by_a_check: bool) -> bool:
        """Whether a run has left those parties otherwise than an unchanged one does, which the next run would see."""
        for place, read in enumerate(self.readers.values(), 1):
            if by_a_check:
                self.note(-place, leaves_of(read(), []))
            elif self.objection(-place, leaves_of(read(), [])):
                return True
        return False

    def note(self, seq: int, leaves: dict[str, Any]) -> None:
        self.steady[seq] = {path: x for path, x in self.steady.get(seq, leaves).items() if leaves.get(path) == x}

    def objection(self, seq: int, leaves: dict[str, Any]) -> str | None:
        # Of a large state only the first leaves are taken, and they need not be the same ones each time.
        steady = (
            (path, x) for path, x in self.steady.get(seq, {}).items() if path in leaves or len(leaves) < MOST_LEAVES
        )
        return next((path for path, each in steady if leaves.get(path) != each), None)


class Tape:
    def __init__(
        self,
        episode: Episode,
        changes: tuple[Change, ...],
        rules: Rules,
        witness: Witness | None = None,
        *,
        edited: bool = False,
        tools: Callable[[], Iterable[str]] = tuple,
    ) -> None:
        """`edited` says that the code is not what was recorded, and `tools` names those that it may call."""
        self.episode, self.changes, self.rules, self.witness = episode, changes, rules, witness or Witness()
        self.is_check = not (changes or rules.sample)
        """Whether this run only checks that the episode repeats."""
        self.used: set[int] = set()
        """The changes that applied to some call, by position."""
        self.pinned: set[int] = set()
        self.doubts: set[str] = set()
        self.forked = self.reaches_out = self.strayed = self._has_asked = False
        self.progress = 0
        self._edited, self._tools = edited, tools
        self._unanswered: dict[str, str] = {}
        self._objections: dict[int, str] = {}
        self._by_key: dict[str | None, list[Event]] = defaultdict(list)
        self._left: dict[int, Event] = {}
        for event in episode._steps:
            self._by_key[event.key].append(event)
            self._left[event.seq] = event
        self._last_write, self._wrote_anew = -1, False
        calls = [each for each in episode._steps if each.kind in ("llm", "tool") and not is_cut_short(each)]
        self._waiting = {event.seq for event in calls} if episode._closing.concurrent else set()
        self._counts: Counter[int] = Counter()
        self._removals = Removals({at: each for at, each in enumerate(changes) if each.whole})
        self._lock = threading.RLock()

    def keeps(self, session: Running, name: str, request: Any, is_request: bool) -> bool:
        """Whether the request, as the pipeline made it, comes before the fork. No removal is then made in it."""
        if not (self.rules.pinned and any(each.whole for each in self.changes)):
            return False
        call = session.pending("llm", name, request, is_request=is_request)
        with self._lock:
            return any(each.seq in self.rules.pinned for each in self._candidates(call))

    def rewrite(self, request: dict[str, Any], replies: bool = True, everywhere: bool = False) -> dict[str, Any]:
        if replies:
            request, used = self._removals.made(request, everywhere)
            self.used |= used
        for position, change in enumerate(self.changes):
            is_aimed = replies or (change.kind == "model" and change.target)
            applies = (change.kind == "prompt" and not change.whole) or (
                change.kind in ("model", "request") and is_aimed
            )
            if applies and (edited := rewritten(request, change, everywhere)) is not None:
                self.used.add(position)
                request = edited
        return request

    def change_for(self, session: Running, call: Pending, replies: bool = False) -> tuple[Change | None, float]:
        """The change to this call, and how long the call that it replaces took."""
        found = None
        with self._lock:
            for position, change in enumerate(self.changes):
                if replies if change.kind == "action" else _aims_at(change, call, session):
                    self._counts[position] += 1
                    if change.call in (None, self._counts[position] - 1):
                        self.used.add(position)
                        found = change
            if not found:
                return None, 0
            self._waiting = set()
            if event := next(self._candidates(call), None):
                del self._left[event.seq]
                if call.kind == "llm" and not self.forked:
                    self.pinned.add(event.seq)  # The control arm keeps the reply that this change replaces.
            else:
                self._made_anew(call)
        return found, (event and event.seconds) or 0

    def holds(self, call: Pending) -> bool:
        with self._lock:
            return next(self._candidates(call), None) is not None

    def recorded(self, call: Pending, usable: Callable[[Event], bool] = bool) -> Event | None:
        """The earliest recorded call, not yet used, that asked the same of the same party."""
        with self._lock:
            equal = sorted(self._candidates(call), key=lambda each: each.seal != call.seal)
            event = next((each for each in equal if self._accepts(call, each) and usable(each)), None)
            if call.kind == "llm":
                if event and (not self.forked if self.rules.pinned is None else event.seq in self.rules.pinned):
                    self.pinned.add(event.seq)
                else:
                    event, self.forked = None, True
            if event is None:
                self._waiting = set()
                self._made_anew(call)
                return None
            del self._left[event.seq]
            self._weigh(event)
        return event

    def skipped_before(self, event: Event) -> list[Event]:
        """The recorded calls that had ended when this one began, and that the replay has not made."""
        began = event.time.timestamp() - (event.seconds or 0)
        earlier = (each for each in tuple(self._left.values()) if each.seq < event.seq and each.kind != "clock")
        return [each for each in earlier if not self.episode._closing.concurrent or each.time.timestamp() <= began]

    def doubt(self, about: str | None) -> None:
        """Note what a changed run must assume, so that it is not called exact."""
        if about and self.changes:
            self.doubts.add(DOUBTS[about])

    def permit(self, session: Running, call: Pending, effect: str | None) -> None:
        """Halt unless the call may be made. `effect` names it if it can do more than sample a reply."""
        if self.rules.one_reply and self._has_asked and not self._unanswered:
            session.halt(ReplayError("Only one reply was wanted."))
        if self.rules.sample if effect is None else effect in self.rules.live:
            if effect is None and call.kind == "llm":
                self._pay(session)
            return
        session.store(call, None, "not run", "refused")
        shown = f"Step {call.step} of the replay calls {call.name}({brief(call.input)})"
        if effect is None:
            session.halt(UnrecordedCall(f"{shown}, which the episode does not hold. Pass k=10 to sample it."))
        count = len(self._by_key.get(call.key, []))
        held = f"holds only {counted(count, 'time')}" if count else "has no result for"
        advice = f"Pass live=[{effect!r}] if it is safe to run for real."
        if effect == call.name:
            advice = (
                f"Say on its decorator how to replay it, with simulate=function or read_only=True. Or pass "
                f"simulate={{{effect!r}: function}}, or live=[{effect!r}] if it is safe to run for real."
            )
            if others := self._unprovided() - {effect}:
                advice += f" A new call of these would need the same: {', '.join(sorted(others))}."
        session.halt(UnrecordedCall(f"{shown}, which the episode {self._objections.get(call.step, held)}. {advice}"))

    def note_reply(self, call: Pending, reply: Any, error: str | None, ours: bool = True) -> None:
        """`ours` says that the replay shaped this live request, which the pipeline alone would not have sent so."""
        status = reply.get("status", 0) if reply else 0
        self._unanswered.pop(call.key, None)
        if error and not error.startswith(("CancelledError", "GeneratorExit")):
            self._unanswered[call.key] = f"failed ({call.name}: {error}). Check the key, the model and the network."
        elif status >= 500 or status in (401, 403, 404, 408, 429):
            self._unanswered[call.key] = (
                f"failed ({call.name}: HTTP {status}). Check the key, the model and the network."
            )
        elif status >= 400 and ours and not self._was_rejected_alike(reply):
            self._unanswered[call.key] = f"was rejected ({call.name}: HTTP {status}, {complaint(reply)})."

    def outage(self) -> ReplayError | None:
        """A request that was never answered says nothing about the change, so the run must not count as a failure."""
        for failure in tuple(self._unanswered.values()):
            return ReplayError(f"A live model request {failure}")
        return None

    def pauses(self, session: Running, call: Pending, event: Event, part: int | None = None) -> Iterator[float]:
        """The waits before a recorded call ends, or before one part of its stream comes."""
        self.progress += 1
        seconds = event.seconds or 0
        if part is not None:
            marks = event.marks or [0]
            yield call.start + marks[min(part, len(marks) - 1)] - time.perf_counter()
        elif is_cut_short(event):
            # How long it would have gone on is not known.
            yield call.start + (1.05 * seconds + 0.02 if self.changes else 2 * seconds + PATIENCE) - time.perf_counter()
            yield from [GLANCE] * 10
            session.halt(ReplayError(f"`{event.name}` was cut short in the recording, and runs longer in the replay."))
        else:
            yield call.start + seconds - time.perf_counter()
            yield from self._in_order(session, event)

    def release(self, event: Event) -> None:
        """Other calls need not wait for this one."""
        self._waiting.discard(event.seq)

    def _in_order(self, session: Running, event: Event) -> Iterator[float]:
        """Let concurrent calls finish in their recorded order, since a pipeline's result may depend on it."""
        # Glances are counted, not timed, so that a stall of the whole process is not taken for a missing call.
        first, glances = None, 0
        while (earliest := min(tuple(self._waiting), default=event.seq)) < event.seq and not session.halted:
            first, glances = earliest, glances + 1 if earliest == first else 0
            if glances * GLANCE > (_TIE if self.changes else PATIENCE):
                self._waiting = set()
            yield GLANCE
        if self._waiting:
            self.doubt("order" if glances > 5 else None)
            yield GLANCE  # The caller that was served last gets a moment to act on its result.
        self.release(event)

    def _candidates(self, call: Pending) -> Iterator[Event]:
        if equal := [each for each in self._by_key.get(call.key, ()) if each.seq in self._left]:
            yield from equal
            return
        old = self.episode.events[0].version == 1
        forms = (call.input, call.raw) if old else (call.input,)
        for event in tuple(self._left.values()):
            is_alike = event.kind == call.kind and (event.name == call.name or call.is_request)
            if is_alike and any(fits(event.input, each, call.is_request, old) for each in forms):
                yield event

    def _accepts(self, call: Pending, event: Event) -> bool:
        hidden = (
            () if event.input == call.raw else differences(event.input, call.raw, call.is_request, event.version == 1)
        )
        leaves = {**call.leaves, "an argument that was redacted": [asked for _, asked in hidden]}
        if self._edited and breaks(event.seal, call.seal):
            objection = "holds only for another object or secret"
        elif self.is_check:
            self.witness.note(event.seq, leaves)
            return True
        elif event.loss == "altered":
            objection = "could not store faithfully: its result is not plain data, or it alters its arguments"
        elif path := self.witness.objection(event.seq, leaves):
            objection = f"holds only with another value of {path}"
        else:
            return True
        self._objections[call.step] = objection
        return False

    def _pay(self, session: Running) -> None:
        self._has_asked = True
        if self.rules.calls:
            try:
                on_host(self.rules.calls.spend, 1)
            except BudgetSpent as error:
                session.halt(error)

    def _made_anew(self, call: Pending) -> None:
        self.strayed = True
        self._wrote_anew |= call.kind == "tool" and _may_write(call.name)

    def _weigh(self, event: Event) -> None:
        if not self.changes:
            return
        self.doubt(event.loss or ("redacted" if event.version == 1 and _is_redacted(event.output) else None))
        if event.kind == "tool" and event.name in read_only and not event.name.startswith(OWN_TOOLS):
            moved = self._last_write > event.seq and not self.episode._closing.concurrent
            skipped = any(each.kind == "tool" and _may_write(each.name) for each in self.skipped_before(event))
            self.doubt("writes" if self._wrote_anew or moved or skipped else None)
            self._last_write = max(self._last_write, event.seq if _may_write(event.name) else -1)

    def _was_rejected_alike(self, reply: Any) -> bool:
        replies = (each.output for each in self.episode._steps if each.kind == "llm" and isinstance(each.output, dict))
        return any(each.get("status") == reply["status"] and complaint(each) == complaint(reply) for each in replies)

    def _unprovided(self) -> set[str]:
        names = {name for each in self.episode._steps for name in (each.name, *offered_tools(each.input))}
        names = (names | set(self._tools())) & undeclared
        return {each for each in names - self.rules.live - self.rules.simulate.keys() if not each.startswith(OWN_TOOLS)}


def wait(pauses: Iterable[float]) -> None:
    for pause in pauses:
        if pause > 0:
            time.sleep(pause)


async def wait_async(pauses: Iterable[float]) -> None:
    for pause in pauses:
        if pause >= GLANCE:
            await asyncio.sleep(pause)
        elif pause > 0:
            time.sleep(pause)  # So short a call may never have let another task run.


def is_cut_short(event: Event) -> bool:
    return bool(event.error and event.error.startswith("CancelledError"))


def _may_write(name: str) -> bool:
    return not (read_only.get(name, True) or name.startswith(OWN_TOOLS))


def _is_redacted(stored: Any) -> bool:
    return REDACTED.encode() in to_json(stored)


def _aims_at(change: Change, call: Pending, session: Running) -> bool:
    if change.kind not in ("result", "refresh") or change.target != call.name:
        return False
    given = call.input if isinstance(call.input, dict) else {}
    return all(
        name in given and given[name] == encode(each, session.clean) for name, each in (change.where or {}).items()
    )
