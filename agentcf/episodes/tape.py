"""What a replay does with each call: serve it from the episode, change it, simulate it, make it or refuse it."""

import asyncio
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from agentcf.episodes.changes import Change, brief, rewritten
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import ReplayError, UnrecordedCall
from agentcf.episodes.session import Pending, Session
from agentcf.episodes.values import encode
from agentcf.events import Event
from agentcf.llm.budget import Budget

PATIENCE = 0.5
"""Seconds that a concurrent call waits for those that finished before it in the recording."""
_GLANCE = 0.001


@dataclass(frozen=True)
class Rules:
    """What a replay may do beyond reading the episode."""

    live: frozenset[str] = frozenset()
    simulate: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    sample: bool = False
    """Whether model requests may be sent."""
    pinned: frozenset[int] | None = None
    """The recorded model replies that come before the fork. None: all that match until the first that does not."""
    budget: Budget | None = None


class Tape:
    def __init__(self, episode: Episode, changes: tuple[Change, ...], rules: Rules) -> None:
        self.episode, self.changes, self.rules = episode, changes, rules
        self.used: set[int] = set()
        """The changes that applied to some call, by position."""
        self.pinned: set[int] = set()
        self.forked = False
        self.unanswered: dict[str, str] = {}
        """Live model requests whose last try failed, by key."""
        self._recorded: dict[str | None, list[Event]] = defaultdict(list)
        for event in episode._steps:
            self._recorded[event.key].append(event)
        calls = [event for event in episode.events if event.step is not None and event.kind in ("llm", "tool")]
        self._waiting = {event.seq: event for event in calls} if episode._closing.concurrent else {}
        self._counts: Counter[int] = Counter()
        self._lock = threading.Lock()

    def rewrite(self, request: dict[str, Any], replies: bool = True, everywhere: bool = False) -> dict[str, Any]:
        for position, change in enumerate(self.changes):
            applies = change.kind == "prompt" or (change.kind == "model" and (replies or change.target))
            if applies and (edited := rewritten(request, change, everywhere)) is not None:
                self.used.add(position)
                request = edited
        return request

    def change_for(self, session: Session, call: Pending, replies: bool = False) -> Change | None:
        found = None
        with self._lock:
            for position, change in enumerate(self.changes):
                if replies if change.kind == "action" else _aims_at(change, call, session):
                    self._counts[position] += 1
                    if change.call in (None, self._counts[position] - 1):
                        self.used.add(position)
                        found = change
        if found:
            self._waiting = {}
            if call.kind == "llm" and not self.forked:
                # The control arm keeps the reply that this change replaces.
                self.pinned.update(event.seq for event in self._recorded.get(call.key, [])[call.occurrence :][:1])
        return found

    def recorded(self, call: Pending) -> Event | None:
        """Calls match by content and occurrence."""
        equal = self._recorded.get(call.key, [])
        event = equal[call.occurrence] if call.occurrence < len(equal) else None
        if call.kind == "llm":
            with self._lock:
                if event and (not self.forked if self.rules.pinned is None else event.seq in self.rules.pinned):
                    self.pinned.add(event.seq)
                else:
                    event, self.forked = None, True
        if event is None:
            self._waiting = {}
        return event

    def permit(self, session: Session, call: Pending, effect: str | None) -> None:
        """Halt unless the call may be made. `effect` names it if it can do more than sample a reply."""
        if self.rules.sample if effect is None else effect in self.rules.live:
            return
        session.store(call, None, "not run", "refused")
        shown = f"Step {call.step} of the replay calls {call.name}({brief(call.input)})"
        if effect is None:
            session.halt(UnrecordedCall(f"{shown}, which the episode does not hold. Pass k=10 to sample it."))
        count = len(self._recorded.get(call.key, []))
        held = f"holds only {count} time{'s' * (count > 1)}" if 0 < count <= call.occurrence else "has no result for"
        simulator = f"simulate={{{effect!r}: function}}, or " * (effect == call.name)
        session.halt(
            UnrecordedCall(
                f"{shown}, which the episode {held}. Pass {simulator}live=[{effect!r}] if it is safe to run for real."
            )
        )

    def outage(self) -> ReplayError | None:
        """A provider that never answered says nothing about the change, so the run must not count as a failure."""
        for failure in tuple(self.unanswered.values()):
            return ReplayError(f"A live model request failed ({failure}). Check the key, the model and the network.")
        return None

    def wait(self, session: Session, event: Event) -> None:
        for pause in self._pauses(session, event):
            time.sleep(pause)

    async def wait_async(self, session: Session, event: Event) -> None:
        for pause in self._pauses(session, event):
            await asyncio.sleep(pause)

    def _pauses(self, session: Session, event: Event) -> Iterator[float]:
        """Let concurrent calls finish in their recorded order, since a pipeline's result may depend on it."""
        if event.error and event.error.startswith("CancelledError"):
            self._waiting.pop(event.seq, None)
            yield 2 * (event.seconds or 0) + PATIENCE
            session.halt(ReplayError(f"`{event.name}` was cancelled in the recording, and not in the replay."))
        # Glances are counted, not timed, so that a stall of the whole process is not taken for a missing call.
        first, glances = None, 0
        while (earliest := min(tuple(self._waiting), default=event.seq)) < event.seq and not session.halted:
            first, glances = earliest, glances + 1 if earliest == first else 0
            if glances * _GLANCE > PATIENCE:
                self._waiting = {}
            yield _GLANCE
        if self._waiting:
            # The caller that was served last gets a moment to act on its result.
            yield _GLANCE
        self._waiting.pop(event.seq, None)


def _aims_at(change: Change, call: Pending, session: Session) -> bool:
    if change.kind not in ("result", "refresh") or change.target != call.name:
        return False
    given = call.input if isinstance(call.input, dict) else {}
    return all(
        name in given and given[name] == encode(each, session.clean) for name, each in (change.where or {}).items()
    )
