"""One call of a tool: how it is recorded, and in a replay where its result comes from."""

import copy
import inspect
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from agentcf.episodes import rpc
from agentcf.episodes.changes import Change
from agentcf.episodes.confinement import declared
from agentcf.episodes.context import Pending, inside
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import Halt, ReplayError
from agentcf.episodes.fidelity import Loss, captured, cleaned, worst
from agentcf.episodes.identity import is_context, leaves_of, seal_of, state_read_by
from agentcf.episodes.isolation import cut_off
from agentcf.episodes.matching import fits
from agentcf.episodes.recording import bound_arguments, named_arguments
from agentcf.episodes.session import Session, current
from agentcf.episodes.tape import Rules, Tape, is_cut_short
from agentcf.episodes.values import decode, decode_error
from agentcf.errors import AgentCFError
from agentcf.events import Event
from agentcf.redaction import Redactor

_CALL_ID = "[the tool call's id]"


@dataclass(frozen=True, eq=False)
class DeclaredTool:
    function: Callable[..., Any]
    signature: inspect.Signature
    kind: str
    name: str
    read_only: bool
    simulate: Callable[..., Any] | None
    ignore: frozenset[str]
    injected: dict[str, str]
    """The parameters that a framework fills, each with the marker in its annotation."""


@dataclass
class Attempt:
    """One call, and how its result is to be had."""

    produce: Callable[[], Any]
    session: Session | None = None
    call: Pending | None = None
    source: str = "live"
    event: Event | None = None
    seconds: float = 0
    """For a changed result, how long the call that it replaces took."""
    output: Any = None
    failure: Exception | None = None
    """What a recorded stream raised after its last item."""
    arguments: dict[str, Any] = field(default_factory=dict)
    call_id: str | None = None
    is_relayed: bool = False
    items: list[tuple[Any, Loss | None, float]] = field(default_factory=list)
    """Each item of a stream as it was when it came, since the tool may go on to alter it."""
    _yielded: dict[int, Any] = field(default_factory=dict)

    @contextmanager
    def running(self) -> Iterator[None]:
        """What a tool calls is part of the tool while recording. In a replay it needs a permission of its own."""
        replayed = self.session if self.session and self.session.tape else None
        with ExitStack() as stack:
            stack.enter_context(inside(replayed))
            if replayed and self.source in ("live", "simulated"):
                stack.enter_context(declared())
            if replayed and self.source == "live":
                stack.enter_context(rpc.in_real_time())
            yield

    def pauses(self, part: int | None = None) -> Iterator[float]:
        if self.event and self.call and self.session and self.session.tape:
            yield from self.session.tape.pauses(self.session, self.call, self.event, part)
        elif not part:
            yield self.seconds

    def keep(self, item: Any) -> Any:
        if self.session and self.call and not self.event:
            with self.session.guarded(f"record an item of {self.call.name}"), inside(None):
                stored, loss = captured(item, self.session.clean)
                if isinstance(stored, dict | list):
                    loss = worst(loss, "shared" if id(item) in self._yielded else None)
                    self._yielded[id(item)] = item
                self.items.append((stored, loss, round(time.perf_counter() - self.call.start, 4)))
        return item


@contextmanager
def attempting(
    tool: DeclaredTool, args: tuple[Any, ...], kwargs: dict[str, Any], streams: bool = False
) -> Iterator[Attempt]:
    with session.own_work() if (session := current()) else nullcontext():
        attempt = _plan(tool, args, kwargs, streams)
    session, call = attempt.session, attempt.call
    if session is None or call is None:
        yield attempt
        return

    def write(error: BaseException | None) -> None:
        if not session.ends(call) or isinstance(error, Halt):
            return
        if attempt.event:
            session.repeat(call, attempt.event, error)
            return
        with session.guarded(f"record the result of {call.name}"), inside(None):
            if streams:
                stored, marks = [each[0] for each in attempt.items], [each[2] for each in attempt.items]
                loss = worst(*(each[1] for each in attempt.items))
            else:
                (stored, loss), marks = captured(attempt.output, session.clean), []
            if tool.kind == "tool" and not session.tape and _altered(call, attempt.arguments, session):
                loss = "altered"
            stored = _swapped(stored, attempt.call_id, _CALL_ID)
            session.conclude(call, stored, error, attempt.source, loss=loss, marks=marks or None)

    session.await_end(call, write, streams)
    try:
        yield attempt
    except BaseException as error:
        write(error)
        if rpc.link and attempt.source == "live" and not attempt.is_relayed and (reason := cut_off(error)):
            session.halt(reason)
        session.raised += [error] if session.tape else []
        raise
    write(None)


def _altered(call: Pending, arguments: dict[str, Any], session: Session) -> bool:
    mutable = {name: each for name, each in arguments.items() if isinstance(call.input.get(name), dict | list)}
    return not all(fits(call.input[name], cleaned(each, session.clean), False, False) for name, each in mutable.items())


def _swapped(stored: Any, old: str | None, new: str | None) -> Any:
    """A result may quote the id that the model gave its call, which is another in each rerun."""
    if not (old and new):
        return stored
    if isinstance(stored, dict):
        return {name: _swapped(each, old, new) for name, each in stored.items()}
    return (
        [_swapped(each, old, new) for each in stored] if isinstance(stored, list) else new if stored == old else stored
    )


def _plan(tool: DeclaredTool, args: tuple[Any, ...], kwargs: dict[str, Any], streams: bool) -> Attempt:
    attempt = Attempt(lambda: tool.function(*args, **kwargs))
    if (session := current()) is None:
        return attempt
    try:
        named = named_arguments(tool.signature, args, kwargs)
    except TypeError:
        return attempt  # The function raises its own error for these arguments, before doing anything.
    aside = {
        name: each for name, each in named.items() if name in tool.ignore | tool.injected.keys() or is_context(each)
    }
    named = {name: each for name, each in named.items() if name not in aside}
    replay = session.tape
    is_edited = replay and tool.kind == "llm" and not replay.keeps(session, tool.name, named, is_request=False)
    if replay and is_edited and (edited := replay.rewrite(named, everywhere=True)) is not named:
        given = tool.signature.bind(*args, **kwargs).arguments
        own = {name: each for name, each in given.items() if name in ("self", "cls")}
        named, bound = edited, bound_arguments(tool.signature, own | aside | edited)
        args, kwargs = bound.args, bound.kwargs
    attempt.session, attempt.arguments, attempt.call_id = session, named, _call_id(tool, aside)
    attempt.call = call = _begin(session, tool, named, aside, args)
    if replay is None or call is None:
        return attempt
    change, seconds = replay.change_for(session, call, replies=tool.kind == "llm")
    rules = replay.rules
    simulator = rules.simulate.get(tool.name) or (rules.sample and tool.name not in rules.live and tool.simulate)
    if change and change.kind == "action":
        if change.value["tools"]:
            session.halt(ReplayError(f"`{tool.name}` has a reply format of its own. Give it with Change.result."))
        attempt.source, attempt.seconds, attempt.produce = "changed", seconds, lambda: change.value["text"]
    elif change and change.kind == "result":
        attempt.source, attempt.seconds, attempt.produce = "changed", seconds, lambda: _give(change.value)
    elif not change and (event := replay.recorded(call)):
        attempt.source, attempt.event = "recorded", event
        _serve(attempt, session, event, streams)
    elif simulator:
        attempt.source, attempt.produce = "simulated", _simulation(session, tool, simulator, named, aside)
    else:
        replay.permit(session, call, None if tool.kind == "llm" or (tool.read_only and rules.sample) else tool.name)
        if not streams and rpc.can_reach(tool, (*args, *kwargs.values())):
            relay = _relayed_async if inspect.iscoroutinefunction(tool.function) else _relayed
            attempt.is_relayed = True
            attempt.produce = partial(
                relay, session, (tool, args, kwargs, *_terms_of(replay, tool.name, is_model=tool.kind == "llm"))
            )
    return attempt


def _begin(
    session: Session, tool: DeclaredTool, named: dict[str, Any], aside: dict[str, Any], args: tuple[Any, ...]
) -> Pending | None:
    first = next(iter(tool.signature.parameters), None)
    is_method = first in ("self", "cls") and bool(args) and not inspect.ismethod(tool.function)
    roots = {name: each for name, each in aside.items() if tool.injected.get(name) != "InjectedToolCallId"}
    roots |= {str(first): args[0]} if is_method else {}
    leaves, seal = {}, None
    with session.guarded(f"tell who {tool.name} asks"):
        state = state_read_by(tool.function, roots, tool.ignore)
        owner = args[0] if is_method else getattr(tool.function, "__self__", None)
        seal = seal_of(tool.function, state, owner, named)
        if session.tape:
            code = getattr(tool.function, "__code__", None)
            leaves = leaves_of(state, session.tape.witness.kept if session.tape.is_check else [])
            leaves["the function"] = code and (code.co_filename, code.co_firstlineno)
            if state and not session.tape.witness.runs:
                read = partial(state_read_by, tool.function, roots, tool.ignore)
                session.tape.witness.readers.setdefault((tool, id(owner)), read)
        else:
            rpc.offer(owner)
    return session.begin(tool.kind, tool.name, named, leaves=leaves, seal=seal)


def _call_id(tool: DeclaredTool, aside: dict[str, Any]) -> str | None:
    for name, each in aside.items():
        found = getattr(each, "tool_call_id", None) if is_context(each) else None
        found = each if tool.injected.get(name) == "InjectedToolCallId" else found
        if isinstance(found, str):
            return found
    return None


def _give(value: Any) -> Any:
    if isinstance(value, Exception):
        raise value
    # A pipeline may alter what it is given, and the next run needs the same value.
    return copy.deepcopy(value) if isinstance(value, dict | list | set) else value


def _simulation(
    session: Session, tool: DeclaredTool, simulator: Callable[..., Any], named: dict[str, Any], aside: dict[str, Any]
) -> Callable[[], Any]:
    """A simulator may leave out the arguments that are not stored."""
    for given in (named | aside, named):
        taken = [
            each for each in tool.signature.parameters.values() if each.name in given or each.kind is each.VAR_KEYWORD
        ]
        bound = bound_arguments(tool.signature.replace(parameters=taken), given)
        for args, kwargs in (((), given), (bound.args, bound.kwargs)):
            try:
                inspect.signature(simulator).bind(*args, **kwargs)
            except TypeError:
                continue
            return partial(simulator, *args, **kwargs)
    session.halt(ReplayError(f"The simulator of `{tool.name}` must take its arguments: {', '.join(named) or 'none'}."))


def _serve(attempt: Attempt, session: Session, event: Event, streams: bool) -> None:
    stored: Any = _swapped(event.output, _CALL_ID, attempt.call_id)
    try:
        output = decode(stored["partial"] if event.error else stored, wary=True)
        if event.error and not (is_cut_short(event) or event.error.startswith("GeneratorExit")):
            attempt.failure = decode_error(stored)
    except (LookupError, TypeError, AttributeError):
        session.halt(ReplayError(f"The result at step {event.step} is damaged. Record the run again."))
    except ReplayError as error:
        session.halt(
            ReplayError(
                f"The result of `{event.name}` at step {event.step} cannot be replayed: {error}. "
                f"Have the tool return data, or give one with Change.result."
            )
        )
    attempt.produce = lambda: _give(attempt.failure) if attempt.failure and not streams else output


def _terms_of(replay: Tape, tool: str, is_model: bool) -> tuple[tuple[Change, ...], Rules, Event]:
    """What binds the calls that a relayed tool makes in turn. For a model, the changes are in its arguments already."""
    changes = (each for each in replay.changes if each.kind in ("model", "prompt") and not is_model)
    rules = replace(replay.rules, calls=None) if is_model else replay.rules  # It has been paid for.
    return tuple(changes), rules, Event(run=replay.episode.id, seq=0, kind="start", name=tool, input={})


def _relayed(session: Session, errand: tuple[Any, ...]) -> Any:
    """A tool that may run for real in a replay is run by the host, where its connections and its state are."""
    return _unless_halted(session, *rpc.on_host(_run, *errand))


async def _relayed_async(session: Session, errand: tuple[Any, ...]) -> Any:
    assert rpc.link
    return _unless_halted(session, *await rpc.link.call_async(_run_async, *errand))


def _unless_halted(session: Session, result: Any, halted: AgentCFError | None) -> Any:
    if halted:
        session.halt(halted)
    return result


def _run(tool: DeclaredTool, args: Any, kwargs: Any, *terms: Any) -> tuple[Any, AgentCFError | None]:
    result = None
    with _on_terms(*terms) as session:
        result = tool.function(*args, **kwargs)
    return result, session.halted


async def _run_async(tool: DeclaredTool, args: Any, kwargs: Any, *terms: Any) -> tuple[Any, AgentCFError | None]:
    result = None
    with _on_terms(*terms) as session:
        result = await tool.function(*args, **kwargs)
    return result, session.halted


@contextmanager
def _on_terms(changes: tuple[Change, ...], rules: Rules, start: Event) -> Iterator[Session]:
    """It binds only for the length of the call, so a thread that the tool leaves behind is the live program's."""
    terms = Tape(Episode((start,)), changes, rules)
    session = Session(start.name, Redactor(), 0, terms, binds_stragglers=False)
    try:
        with inside(session):
            yield session
    except BaseException:
        if not (session.halted or terms.outage()):
            raise
    finally:
        session.halted, session.closed = session.halted or terms.outage(), True
