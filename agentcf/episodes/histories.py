"""The conversations that frameworks keep: LangGraph's checkpointers, and the sessions of OpenAI Agents.

A recording holds each one as the run first found it. A replay works on a copy of that, and never on the real one.
"""

import copy
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from functools import wraps
from importlib import import_module
from typing import Any

from agentcf.episodes.context import inside
from agentcf.episodes.errors import ReplayError, UnrecordedCall
from agentcf.episodes.session import Session, current
from agentcf.episodes.values import decode

_SAVER_METHODS = (
    *("get_tuple", "list", "put", "put_writes", "delete_thread", "delete_for_runs", "copy_thread", "prune"),
    *("get_transcript", "get_delta_channel_history"),
)
_SESSION_METHODS = ("get_items", "add_items", "pop_item", "clear_session")
_UUID = re.compile(r"[0-9a-f]{8}-?(?:[0-9a-f]{4}-?){3}[0-9a-f]{12}")
_NAME = "conversation so far"
_followed: set[type] = set()


def follow_histories() -> None:
    """For the frameworks that are loaded. Outside a run their classes behave as before."""
    savers = [*_SAVER_METHODS, *(f"a{each}" for each in _SAVER_METHODS)]
    for module, root, methods, follow in (
        ("langgraph.checkpoint.base", "BaseCheckpointSaver", savers, _of_saver),
        ("agents.memory.session", "SessionABC", _SESSION_METHODS, _of_session),
        ("agents.memory.session", "Session", _SESSION_METHODS, _of_session),
    ):
        for kind in _descendants(getattr(sys.modules.get(module), root, None)):
            if kind not in _followed and not getattr(kind, "_is_protocol", False):
                _followed.add(kind)
                for name, method in [(each, vars(kind)[each]) for each in methods if each in vars(kind)]:
                    followed = wraps(method)(follow(name, method))
                    for alias in [alias for alias, each in vars(kind).items() if each is method]:
                        setattr(kind, alias, followed)


def _descendants(root: type | None) -> Iterator[type]:
    children: list[type] = type.__subclasses__(root) if root else []
    for kind in children:
        yield kind
        yield from _descendants(kind)


def _keep(session: Session, thread: str, found: Any) -> None:
    # An empty conversation under a random id is like any other.
    if call := session.begin("tool", _NAME, {"of": thread if found else _UUID.sub("new", thread)}):
        session.finish(call, found)


def _kept(session: Session, thread: str, required: bool = True) -> Any:
    assert session.tape
    for name in dict.fromkeys((thread, _UUID.sub("new", thread))):
        call = session.begin("tool", _NAME, {"of": name})
        if call and session.tape.holds(call) and (event := session.tape.recorded(call)):
            session.repeat(call, event)
            try:
                return decode(event.output, wary=True)
            except ReplayError as error:
                session.halt(ReplayError(f"The conversation `{thread}` cannot be replayed: {error}."))
    if required:
        session.halt(UnrecordedCall(f"The replay reads the conversation `{thread}`, which the episode does not hold."))
    return None


def _of_saver(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    reads = name.endswith("get_tuple")

    def plain(saver: Any, *args: Any, **kwargs: Any) -> Any:
        if (session := current()) is None or hasattr(saver, "_agentcf_copy"):
            return method(saver, *args, **kwargs)
        thread = _first_met(session, saver, args, kwargs)
        if session.tape:
            return getattr(_copy_of(session, saver, thread if reads else None), name)(*args, **kwargs)
        with inside(None):
            found = method(saver, *args, **kwargs)
        return _noted(session, thread, found) if reads else found

    async def awaited(saver: Any, *args: Any, **kwargs: Any) -> Any:
        if (session := current()) is None or session.tape:
            return await plain(saver, *args, **kwargs)
        thread = _first_met(session, saver, args, kwargs)
        with inside(None):
            found = await method(saver, *args, **kwargs)
        return _noted(session, thread, found) if reads else found

    return awaited if inspect.iscoroutinefunction(method) else plain


def _first_met(session: Session, saver: Any, args: Any, kwargs: Any) -> tuple[str, str] | None:
    """The thread and namespace of a call, unless the run has used them before."""
    config = args[0] if args else kwargs.get("config")
    given = config.get("configurable", {}) if isinstance(config, dict) else {}
    thread = str(given.get("thread_id")), str(given.get("checkpoint_ns") or "")
    mark = object()
    return thread if session.histories.setdefault((id(saver), thread), (saver, mark))[1] is mark else None


def _noted(session: Session, thread: tuple[str, str] | None, found: Any) -> Any:
    # A subgraph's namespace is random, and is empty unless the run resumes it.
    if thread and (found or not thread[1]):
        parts = found and {name: getattr(found, name) for name in ("checkpoint", "metadata", "pending_writes")}
        _keep(session, "/".join(filter(None, thread)), parts)
    return found


def _copy_of(session: Session, saver: Any, thread: tuple[str, str] | None) -> Any:
    if id(saver) not in session.histories:
        fresh = import_module("langgraph.checkpoint.memory").InMemorySaver(serde=saver.serde)
        vars(fresh)["_agentcf_copy"] = True
        session.histories.setdefault(id(saver), fresh)
    stand_in = session.histories[id(saver)]
    if thread and (found := _kept(session, "/".join(filter(None, thread)), required=not thread[1])):
        place, checkpoint = {"thread_id": thread[0], "checkpoint_ns": thread[1]}, found["checkpoint"]
        try:
            config = stand_in.put(
                {"configurable": place}, checkpoint, found["metadata"], checkpoint["channel_versions"]
            )
        except ValueError as error:
            session.halt(
                ReplayError(f"The checkpoint of `{thread[0]}` refers to others, which were not stored: {error}.")
            )
        for task in dict.fromkeys(each[0] for each in found["pending_writes"] or ()):
            stand_in.put_writes(config, [each[1:] for each in found["pending_writes"] if each[0] == task], task)
    return stand_in


def _of_session(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    async def followed(history: Any, *args: Any, **kwargs: Any) -> Any:
        if (session := current()) is None:
            return await method(history, *args, **kwargs)
        thread = str(history.session_id)
        is_first = (key := (type(history), thread)) not in session.histories
        if session.tape:
            if is_first:
                session.histories[key] = _kept(session, thread)
            return _on_copy(session.histories[key], name, args[0] if args else kwargs.get("limit", kwargs.get("items")))
        session.histories[key] = None
        with inside(None):
            before = await history.get_items() if is_first and name != "get_items" else None
            result = await method(history, *args, **kwargs)
        if is_first:
            _keep(session, thread, result if before is None else before)
        return result

    return followed


def _on_copy(items: list[Any], name: str, argument: Any) -> Any:
    match name:
        case "get_items":
            return copy.deepcopy(items if argument is None else items[max(0, len(items) - argument) :])
        case "pop_item":
            return items.pop() if items else None
        case "add_items":
            items.extend(copy.deepcopy(argument))
        case _:
            items.clear()
    return None
