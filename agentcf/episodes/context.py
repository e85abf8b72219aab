"""Which run the calling code belongs to. Tasks inherit it from asyncio, and threads from here."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import TYPE_CHECKING, Any

from agentcf.episodes.errors import UnrecordedCall

if TYPE_CHECKING:
    from agentcf.episodes.session import Session

_current: ContextVar["Session | None"] = ContextVar("agentcf_session")
open_sessions: set["Session"] = set()


def current() -> "Session | None":
    session: Session | None = _current.get(getattr(threading.current_thread(), "_agentcf_session", None))
    # A call that outlives a replay is still barred from the world. One that outlives a recording is the host's own.
    return None if session is None or (session.closed and not session.tape) else session


def session_for(name: str) -> "Session | None":
    """The run that a call belongs to.

    A worker thread that is older than a run cannot be tied to it. Its calls are noted while recording, and then refused
    while that episode is replayed, since they may be its side effects.
    """
    session = current()
    if session or _current.get(False) is None or threading.current_thread() is threading.main_thread():
        return session
    for other in tuple(open_sessions):
        other.strays = True
        if other.tape and other.tape.episode._closing.strays:
            other.halted = other.halted or UnrecordedCall(
                f"`{name}` was called during a replay by a thread that belongs to no episode, so it was not run. "
                "Start the thread inside the pipeline, or use a ThreadPoolExecutor, and record again."
            )
            raise other.halted
    return None


@contextmanager
def inside(session: "Session | None") -> Iterator[None]:
    token = _current.set(session)
    try:
        yield
    finally:
        _current.reset(token)


@cache
def follow_threads() -> None:
    """Make new threads and pool jobs belong to the run that starts them. Otherwise a replay would run their tools."""
    start = threading.Thread.start
    submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @wraps(start)
    def start_within(thread: threading.Thread) -> None:
        if session := current():
            vars(thread)["_agentcf_session"] = session
        start(thread)

    @wraps(submit)
    def submit_within(pool: ThreadPoolExecutor, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        session = current()

        def within() -> Any:
            with inside(session):
                return job(*args, **kwargs)

        # The pool's workers outlive the run, so it is the job that joins it.
        with inside(None):
            return submit(pool, within) if session else submit(pool, job, *args, **kwargs)

    threading.Thread.start = start_within  # type: ignore[method-assign,assignment]
    ThreadPoolExecutor.submit = submit_within  # type: ignore[method-assign,assignment]
