"""Stop the side effects that no tool declared: connections, child processes and writes to files."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from types import FrameType
from typing import Any

from agentcf.episodes.context import running
from agentcf.episodes.errors import UndeclaredEffect
from agentcf.redaction import redact

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_FILE_EVENTS = {
    **dict.fromkeys(("open", "os.truncate", "os.chmod", "os.chown", "os.utime", "sqlite3.connect"), 1),
    **dict.fromkeys(("os.remove", "os.rmdir", "os.mkdir", "os.setxattr", "os.removexattr"), 1),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), 2),
}
"""With how many of each one's arguments are paths."""
_OTHER_EVENTS = {
    **dict.fromkeys(("socket.connect", "socket.sendto", "socket.getaddrinfo", "agentcf.connect"), "connects to"),
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn"), "starts"),
    **dict.fromkeys(("os.fork", "os.forkpty", "os.startfile", "agentcf.spawn"), "starts a process"),
    **dict.fromkeys(("os.kill", "os.killpg"), "signals the process"),
    "syslog.syslog": "writes to the system log",
}
_PLUMBING = (
    *(
        "platform.",
        "ctypes.util.",
        "uuid.",
        "importlib._bootstrap_external.",
        "tiktoken.load.",
        "agentcf.episodes.identity.",
    ),
    *(
        "azure.identity.",
        "msal.",
        "google.auth.",
        "botocore.credentials.",
        "openai.auth.",
        "anthropic.lib.credentials.",
    ),
)
"""What the SDKs do in order to send a request: look at the machine, and fetch a token."""
_TELEMETRY = ("agents.tracing.", "langsmith.", "langfuse.", "opentelemetry.", "logfire.", "sentry_sdk.", "ddtrace.")
_declared: ContextVar[bool] = ContextVar("agentcf_declared", default=False)
scratch: list[str] = []
"""A worker's folder for temporary files."""


@contextmanager
def declared(allowed: bool = True) -> Iterator[None]:
    """For code that the user has allowed to run."""
    token = _declared.set(allowed)
    try:
        yield
    finally:
        _declared.reset(token)


def is_declared() -> bool:
    return _declared.get()


@cache
def confine_replays() -> None:
    sys.addaudithook(_audit)


def modules_on_stack(frame: FrameType | None) -> Iterator[str]:
    while frame:
        if frame.f_code.co_name != "exec_module":
            yield f"{frame.f_globals.get('__name__')}."
        frame = frame.f_back


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if (event not in _FILE_EVENTS and event not in _OTHER_EVENTS) or (event == "open" and not args[2] & _WRITING):
        return
    if (session := running()) is None or session.tape is None or not session.binds_stragglers:
        return
    if _declared.get():
        session.tape.reaches_out |= event in _OTHER_EVENTS
        return
    if event in _FILE_EVENTS:
        if not (written := _written(event, args)):
            return
        effect = f"{'opens the database' if event == 'sqlite3.connect' else 'writes to'} {written}"
    else:
        shown = [each for each in args if isinstance(each, str | bytes | int | tuple | os.PathLike)][:1]
        effect = " ".join([_OTHER_EVENTS[event], *(f"{each!s:.80}" for each in shown)])
    modules = list(modules_on_stack(sys._getframe(1)))
    if modules[0].startswith(_PLUMBING) or any(
        each.startswith(_PLUMBING) and "importlib" not in each for each in modules
    ):
        session.tape.reaches_out |= event.startswith("socket")
        return
    # A library that reports in the background is stopped, but that says nothing of the run.
    if any(each.startswith(_TELEMETRY) for each in modules[-4:]):
        raise PermissionError("A replay sends no telemetry.")
    session.halt(undeclared(redact(effect)))


def undeclared(effect: str) -> UndeclaredEffect:
    return UndeclaredEffect(
        f"The pipeline {effect} outside any tool, so the replay was stopped. Move that into a function with "
        "@agentcf.tool, or pass the model's client to agentcf.wrap, and record again."
    )


def _written(event: str, args: tuple[Any, ...]) -> str | None:
    """The first path that would change, other than a temporary file of the worker's own."""
    for given in args[: _FILE_EVENTS[event]]:
        if isinstance(given, int):
            continue
        path = os.fsdecode(given)
        if event == "sqlite3.connect" and (not path or any(x in path for x in (":memory:", "mode=ro", "mode=memory"))):
            continue
        if event in ("os.remove", "os.rmdir") and isinstance(args[1], int) and args[1] >= 0:
            with suppress(OSError):
                path = os.path.join(os.readlink(f"/proc/self/fd/{args[1]}"), path)
        path = os.path.realpath(path)
        harmless = path == os.devnull or (event == "os.mkdir" and os.path.isdir(path))
        if not (harmless or any(f"{path}{os.sep}".startswith(f"{each}{os.sep}") for each in scratch)):
            return path
    return None
