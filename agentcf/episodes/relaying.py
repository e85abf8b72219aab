"""A tool that may run for real in a replay is run by the host, where its connections and its state are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol

from agentcf.episodes import host
from agentcf.episodes.changes import Change
from agentcf.episodes.context import inside
from agentcf.episodes.episode import Episode
from agentcf.episodes.session import Session
from agentcf.episodes.tape import Rules, Tape
from agentcf.errors import AgentCFError
from agentcf.events import Event
from agentcf.redaction import Redactor


class _Offered(Protocol):
    @property
    def function(self) -> Callable[..., Any]: ...


def terms_of(replay: Tape, tool: str, is_model: bool) -> tuple[tuple[Change, ...], Rules, Event]:
    """What binds the calls that it makes in turn. For a model, the changes are in its arguments already."""
    changes = (each for each in replay.changes if each.kind in ("model", "prompt") and not is_model)
    rules = replace(replay.rules, calls=None) if is_model else replay.rules  # It has been paid for.
    return tuple(changes), rules, Event(run=replay.episode.id, seq=0, kind="start", name=tool, input={})


def relayed(session: Session, errand: tuple[Any, ...]) -> Any:
    return _unless_halted(session, *host.on_host(_run, *errand))


async def relayed_async(session: Session, errand: tuple[Any, ...]) -> Any:
    assert host.link
    return _unless_halted(session, *await host.link.call_async(_run_async, *errand))


def _unless_halted(session: Session, result: Any, halted: AgentCFError | None) -> Any:
    if halted:
        session.halt(halted)
    return result


def _run(tool: _Offered, args: Any, kwargs: Any, *terms: Any) -> tuple[Any, AgentCFError | None]:
    result = None
    with _on_terms(*terms) as session:
        result = tool.function(*args, **kwargs)
    return result, session.halted


async def _run_async(tool: _Offered, args: Any, kwargs: Any, *terms: Any) -> tuple[Any, AgentCFError | None]:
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
