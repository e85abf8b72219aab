"""Cut a forked worker off from the live program: from its files, connections, threads and event loops."""

import asyncio
import asyncio.mixins
import errno
import gc
import logging
import os
import queue
import signal
import socket
import stat
import sys
import tempfile
import threading
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from agentcf.episodes import confinement
from agentcf.episodes.errors import ReplayError, UndeclaredEffect

_NATIVE = {
    ("_posixsubprocess", "fork_exec"): "agentcf.spawn",
    ("psycopg.waiting", "wait_conn"): "agentcf.connect",
    ("psycopg.waiting", "wait_conn_async"): "agentcf.connect",
    ("psycopg2", "_connect"): "agentcf.connect",
    ("MySQLdb", "connect"): "agentcf.connect",
}
"""Calls that go through C, which raises no audit event."""
_kept: list[Any] = []


def isolate(channel: int, scratch: str) -> Callable[[], bool]:
    """Gives a function that says whether anything was written, since it was last called, to what the host has open."""
    gc.freeze()  # The host's garbage is not ours to finalise.
    signal.set_wakeup_fd(-1)
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_IGN if number == signal.SIGINT else signal.SIG_DFL)
    was_written = _replace_descriptors(channel)
    _kept.extend((sys.stdout, sys.stderr))
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    logging.Logger.callHandlers = lambda self, record: None  # type: ignore[method-assign]
    sys.dont_write_bytecode = True
    tempfile.tempdir = scratch
    confinement.scratch[:] = [os.path.realpath(scratch)]
    if numpy := sys.modules.get("numpy.random"):
        numpy.seed()
    for (module, name), event in _NATIVE.items():
        if function := getattr(sys.modules.get(module), name, None):
            setattr(sys.modules[module], name, partial(_audited, event, module, function))
    _renew_pools()
    asyncio._set_running_loop(None)
    # A lock or a queue may be bound to the host's loop, which does not run here.
    asyncio.mixins._LoopBoundMixin._get_loop = lambda self: asyncio.get_running_loop()  # type: ignore[attr-defined]
    confinement.confine_replays()
    return was_written


def cut_off(error: BaseException | None, given: Collection[BaseException] = ()) -> ReplayError | None:
    """If the error came of using what the host has open, it is ours and not the pipeline's. Tools gave `given`."""
    for _ in range(20):
        of_a_database = type(error).__name__ in ("OperationalError", "InterfaceError")
        if getattr(error, "sqlite_errorname", "") == "SQLITE_ERROR" or error is None or error in given:
            return None
        if of_a_database or (isinstance(error, OSError) and error.errno in (errno.EBADF, errno.ENOTSOCK, errno.EPIPE)):
            return UndeclaredEffect(
                f"The replay uses a connection or a file that the live program has open ({type(error).__name__}). "
                "Use it only inside a @agentcf.tool that takes plain data, or simulate that tool."
            )
        error = error.__cause__ or error.__context__
    return None


def _audited(event: str, module: str, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    sys.audit(event, f"through {module}" if event == "agentcf.spawn" else "a database")
    return function(*args, **kwargs)


def _replace_descriptors(channel: int) -> Callable[[], bool]:
    """A connection now reads as closed, so that pools drop it. A file can only be read, from an offset of our own."""
    import fcntl

    inherited = [int(each) for each in os.listdir("/dev/fd")]
    dead, listener = socket.socketpair()
    listener.shutdown(socket.SHUT_WR)
    listener.setblocking(False)
    dead.setblocking(False)
    null = os.open(os.devnull, os.O_RDWR)
    _kept.extend((dead, listener))
    for number in set(inherited) - {channel, null, dead.fileno(), listener.fileno()}:
        try:
            mode, access = os.fstat(number).st_mode, fcntl.fcntl(number, fcntl.F_GETFL) & os.O_ACCMODE
        except OSError:
            continue
        if number <= 2:
            os.dup2(null, number)
        elif stat.S_ISDIR(mode) or (stat.S_ISCHR(mode) and access == os.O_RDONLY):
            continue
        elif not (stat.S_ISREG(mode) and access != os.O_WRONLY and _reopened(number)):
            os.dup2(dead.fileno(), number, inheritable=False)

    def was_written() -> bool:
        written = False
        with suppress(OSError):
            while listener.recv(1 << 16):
                written = True
        return written

    return was_written


def _reopened(number: int) -> bool:
    import fcntl

    with suppress(OSError):
        path = f"/proc/self/fd/{number}"
        if hasattr(fcntl, "F_GETPATH"):
            path = os.fsdecode(fcntl.fcntl(number, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
        own = os.open(path, os.O_RDONLY)
        os.lseek(own, os.lseek(number, 0, os.SEEK_CUR), os.SEEK_SET)
        os.dup2(own, number, inheritable=False)
        os.close(own)
        return True
    return False


def _renew_pools() -> None:
    """A pool's threads do not survive a fork, and the jobs that wait in it are the host's."""
    submit: Callable[..., Any] = ThreadPoolExecutor.submit

    def submit_afresh(pool: Any, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if not all(thread.is_alive() for thread in list(pool._threads)):
            pool._threads, pool._work_queue = set(), queue.SimpleQueue()
            pool._idle_semaphore, pool._shutdown_lock = threading.Semaphore(0), threading.Lock()
        allowed = confinement.is_declared()

        def within() -> Any:
            with confinement.declared(allowed):
                return job(*args, **kwargs)

        return submit(pool, within)

    ThreadPoolExecutor.submit = submit_afresh  # type: ignore[method-assign]
