"""Which run the calling code belongs to. Tasks inherit it from asyncio, and threads from here."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentcf.episodes.session import Session

_current: ContextVar["Session | None"] = ContextVar("agentcf_session")
_everywhere: "Session | None" = None


def current() -> "Session | None":
    if _everywhere:
        return _everywhere
    session: Session | None = _current.get(getattr(threading.current_thread(), "_agentcf_session", None))
    return None if session is None or (session.closed and not session.binds_stragglers) else session


def claim_every_thread(session: "Session | None") -> None:
    """For a worker process, in which every call belongs to the replay."""
    global _everywhere
    _everywhere = session


@contextmanager
def inside(session: "Session | None") -> Iterator[None]:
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
