"""Which run the calling code belongs to. Tasks inherit it from asyncio, and threads from here."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any, NoReturn, Protocol

from agentcf.errors import AgentCFError
from agentcf.redaction import Redactor


@dataclass(frozen=True)
class Pending:
    """A call that has started."""

    step: int
    kind: str
    name: str
    input: Any
    key: str
    start: float
    is_request: bool = False
    """Whether it is a wrapped client's."""
    raw: Any = None
    """In a replay, the input with nothing redacted."""
    leaves: dict[str, Any] = field(default_factory=dict)
    """In a replay, the state of whoever is asked."""
    seal: str | None = None


class Running(Protocol):
    """A `Session`, as the code beneath it sees one."""

    closed: bool
    binds_stragglers: bool
    halted: AgentCFError | None
    clean: Redactor

    @property
    def tape(self) -> Any:
        """None while it records."""

    def pending(self, kind: str, name: str, content: Any, **identity: Any) -> Pending: ...

    def store(self, call: Pending, output: Any, error: str | None, source: str, **more: Any) -> None: ...

    def halt(self, error: AgentCFError) -> NoReturn: ...


_current: ContextVar[Running | None] = ContextVar("agentcf_session")
_everywhere: Running | None = None


def running() -> Running | None:
    if _everywhere:
        return _everywhere
    session: Running | None = _current.get(getattr(threading.current_thread(), "_agentcf_session", None))
    return None if session is None or (session.closed and not session.binds_stragglers) else session


def claim_every_thread(session: Running | None) -> None:
    """For a worker process, in which every call belongs to the replay."""
    global _everywhere
    _everywhere = session


@contextmanager
def inside(session: Running | None) -> Iterator[None]:
    token = _current.set(session)
    try:
        yield
    finally:
        _current.reset(token)


@cache
def follow_threads() -> None:
    """Make new threads and pool jobs belong to the run that starts them, so that their calls are recorded with it."""
    start = threading.Thread.start
    submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @wraps(start)
    def start_within(thread: threading.Thread) -> None:
        if session := running():
            vars(thread)["_agentcf_session"] = session
        start(thread)

    @wraps(submit)
    def submit_within(pool: ThreadPoolExecutor, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        session = running()

        def within() -> Any:
            with inside(session):
                return job(*args, **kwargs)

        # The pool's workers outlive the run, so it is the job that joins it.
        with inside(None):
            return submit(pool, within) if session else submit(pool, job, *args, **kwargs)

    threading.Thread.start = start_within  # type: ignore[method-assign,assignment]
    ThreadPoolExecutor.submit = submit_within  # type: ignore[method-assign,assignment]
