"""`Beliefs` inside a recorded run: a replay reads what the run read, less what it withholds, and writes nothing."""

import inspect
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, TypeVar, cast

from agentcf.beliefs.catalogue import new_entry
from agentcf.beliefs.influence import Removal, as_data
from agentcf.beliefs.values import Belief, Bundle, Consulted, Update
from agentcf.episodes.changes import Change
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.recording import named_arguments
from agentcf.episodes.session import current
from agentcf.episodes.tape import wait
from agentcf.episodes.tools import tool
from agentcf.episodes.values import decode, decode_error
from agentcf.events import digest

F = TypeVar("F", bound=Callable[..., Any])

_BELIEF, _STOP = "belief", "last decision"
_REMOVED: dict[Removal, str] = {"withholding": "withheld", "negating": "negated"}


class Decided(ReplayError):
    """The replay has made the decision that it was run for, and need go no further."""

    def __init__(self, action: Any) -> None:
        super().__init__(action)
        self.action = action


def removal(id: str, by: Removal, cost: float = 1.0) -> Change:
    """It aims at no tool: `offering` applies it, so that several can act on one call."""
    return Change.result(_BELIEF, _REMOVED[by], where={"id": id}, cost=cost)


def removed_by(change: Change) -> str | None:
    return str(change.where["id"]) if change.target == _BELIEF and change.where else None


def stopping_at(decision: str) -> Change:
    return Change.result(_STOP, decision)


def stop_if_last(bundle: Bundle) -> None:
    if (session := current()) and session.tape and stopping_at(bundle.id) in session.tape.changes:
        session.halt(Decided(bundle.action))


def next_decision() -> tuple[str | None, str | None]:
    """An id for the run's next decision, which its replays arrive at too, and the episode's own id."""
    if (session := current()) is None:
        return None, None
    episode = session.tape.episode.id if session.tape else session.id
    return digest([episode, session.turn("decision")])[:16], episode


def reading(method: F, name: str | None = None) -> F:
    return tool(name=f"beliefs.{name or method.__name__}", ignore=["self"])(method)


def offering(method: F, name: str | None = None) -> F:
    """For a read that gives the agent a list of beliefs."""
    recorded = reading(method, name)

    @wraps(method)
    def offer(*args: Any, **kwargs: Any) -> list[Belief]:
        beliefs: list[Belief] = recorded(*args, **kwargs)
        tape = session.tape if (session := current()) else None
        for position, change in enumerate(tape.changes if tape else ()):
            if tape and (id := removed_by(change)) in {each.id for each in beliefs}:
                tape.used.add(position)
                negate = change.value == _REMOVED["negating"]
                beliefs = [each.opposite() if each.id == id else each for each in beliefs if negate or each.id != id]
        return beliefs

    return cast(F, offer)


def writing(method: F) -> F:
    """A replay never calls the method, whatever it is allowed to run live."""
    name, signature = f"beliefs.{method.__name__.lstrip('_')}", inspect.signature(method)

    @wraps(method)
    def write(*args: Any, **kwargs: Any) -> Any:
        if (session := current()) is None:
            return method(*args, **kwargs)
        named = named_arguments(signature, args, kwargs)
        named = {key: list(each) if isinstance(each, Iterator) else each for key, each in named.items()}
        content = {key: _by_id(each) for key, each in named.items()}
        if session.tape is None:
            return tool(name=name, ignore=["method", "args", "named"])(lambda **_: method(args[0], **named))(**content)
        call = session.begin("tool", name, content)
        assert call
        if event := session.tape.recorded(call):
            wait(session.tape.pauses(session, call, event))
            session.repeat(call, event)
            if event.error:
                raise decode_error(event.output)
            return decode(event.output)
        if (result := _unwritten(session.tape.episode, name, named)) is None:
            session.halt(ReplayError(f"The replay calls `{name}`, as the episode never did. Call it outside the run."))
        session.finish(call, result, source="simulated")
        return result

    return cast(F, write)


def _by_id(argument: Any) -> Any:
    if isinstance(argument, list | tuple):
        return [_by_id(each) for each in argument]
    return argument.id if isinstance(argument, Belief | Bundle) else argument


def _unwritten(episode: Episode, name: str, named: dict[str, Any]) -> Any:
    """What a write that the episode does not hold gives back, so that the pipeline can go on."""
    match name.removeprefix("beliefs."):
        case "decide":
            consulted = (
                Consulted(id=each.id, statement=each.statement, strength=each.strength)
                for each in named["consulted"]
                if isinstance(each, Belief)
            )
            return Bundle(
                **{field: named[field] for field in ("id", "reasoning", "episode")},
                time=episode.started,
                action=as_data(named["action"]),
                context=as_data(named["context"]),
                consulted=tuple(consulted),
            )
        case "feedback":
            return Update(decision=_by_id(named["decision"]), status="replayed")
        case "add":
            entry = new_entry("The belief", **named)
            return Belief(strength=entry.prior, **entry.model_dump(include={"id", "statement", "tags", "negation"}))
    return next((call.output for call in episode.calls if call.name == name), None)
