"""Who a call asks, beyond its arguments: the state that a tool reads from its object, closure or framework context."""

import dis
import hmac
import inspect
import os
import re
import secrets
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from pydantic_core import to_json

from agentcf.errors import AgentCFError
from agentcf.llm.settings import read_settings
from agentcf.redaction import REDACTED, is_secret

Chain = tuple[str, ...]
_SCALARS = (str, bytes, int, float, bool, type(None))
_LOGGING = {"append", "appendleft", "add", "extend", "put", "put_nowait", "="}
"""State that a tool only adds to cannot shape its result."""
_CONTEXT_FIELDS = ("deps", "context", "state", "config")
_INJECTED = re.compile(r"\bInjected(?:ToolCallId|State|Store)\b|\bRunnableConfig\b")
MOST_LEAVES, _DEEPEST = 600, 4
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")


def state_read_by(function: Any, roots: Mapping[str, Any], ignore: Collection[str] = ()) -> dict[str, Any]:
    """By dotted name, such as `self.funds`. `roots` are the arguments that are not stored, by name."""
    found: dict[str, Any] = {}
    function = inspect.unwrap(function) if isinstance(function, FunctionType) else function
    if isinstance(function, partial):
        found = {f"argument {place}": each for place, each in enumerate(function.args)}
        return found | state_read_by(function.func, roots, ignore)
    if isinstance(function, MethodType) or not isinstance(function, FunctionType):
        owner = getattr(function, "__self__", function)
        method = function.__func__ if isinstance(function, MethodType) else type(function).__call__
        if not isinstance(method := inspect.unwrap(method), FunctionType):
            return {} if isinstance(owner, ModuleType) or "self" in ignore else {"self": owner}
        function, roots = method, {**roots, (*method.__code__.co_varnames, "self")[0]: owner}
    for name, root in (*roots.items(), *_closure(function).items()):
        if is_context(root):
            used = {chain[:1] for chain in _chains(function.__code__).get(name, ())}
            fields = [
                each for each in _CONTEXT_FIELDS if (each,) in used or (() in used and each in ("deps", "context"))
            ]
            found |= {f"{name}.{each}": _settings(getattr(root, each, None)) for each in fields}
        elif name in roots and _settings(root) is not root:
            found[name] = _settings(root)
        else:
            _gather(function.__code__, name, name, root, found, set())
    return {path: each for path, each in found.items() if not any(f"{path}.".startswith(f"{x}.") for x in ignore)}


def injected(signature: inspect.Signature) -> dict[str, str]:
    """The parameters that LangChain fills, by the marker in each one's annotation."""
    marked = ((name, _INJECTED.search(str(each.annotation))) for name, each in signature.parameters.items())
    return {name: marker[0] for name, marker in marked if marker}


def _settings(value: Any) -> Any:
    """Of a LangChain config, only what the caller set."""
    if not (isinstance(value, dict) and isinstance(value.get("configurable"), dict)):
        return value
    return {name: each for name, each in value["configurable"].items() if not name.startswith(("__", "checkpoint_"))}


def is_context(value: Any) -> bool:
    """Whether it is what an agent framework passes to a tool about the run."""
    kind: Any = type(value)
    return _is_context_class(kind)


@lru_cache(maxsize=1024)
def _is_context_class(kind: Any) -> bool:
    names = {(each.__module__.partition(".")[0], each.__name__) for each in kind.__mro__}
    known = [("pydantic_ai", "RunContext"), ("agents", "RunContextWrapper"), ("langgraph", "Runtime")]
    return not names.isdisjoint([*known, ("langgraph", "ToolRuntime"), ("langchain", "ToolRuntime")])


def _closure(function: FunctionType) -> dict[str, Any]:
    cells = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            cells[name] = cell.cell_contents
    return cells


def _gather(code: CodeType, name: str, path: str, root: Any, found: dict[str, Any], seen: set[CodeType]) -> None:
    seen.add(code)
    for chain in _chains(code).get(name, ()):
        if chain and chain[-1] in _LOGGING and (len(chain) > 1 or isinstance(root, list | set | deque)):
            continue
        member = inspect.getattr_static(root, chain[0], None) if chain else None
        inner = getattr(member, "fget", None) or getattr(member, "func", None) or member
        if not chain or isinstance(root, (*_SCALARS, dict, list, set, tuple)):
            found[path] = root
        elif chain[0] in getattr(root, "__dict__", ()) or inspect.ismemberdescriptor(member):
            found[f"{path}.{chain[0]}"] = getattr(root, chain[0], None)
        elif isinstance(inner, FunctionType):
            if (called := inspect.unwrap(inner).__code__) not in seen and called.co_argcount:
                _gather(called, called.co_varnames[0], path, root, found, seen)
        elif isinstance(member, _SCALARS) and member is not None:
            found[f"{path}.{chain[0]}"] = member
        else:
            found[path] = root


@lru_cache(maxsize=4096)
def _chains(code: CodeType) -> dict[str, set[Chain]]:
    """For each variable, the attributes that follow it wherever it is read. One that is assigned to ends in `=`."""
    found: dict[str, set[Chain]] = {}
    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for at, step in enumerate(steps):
        if step.opname == "STORE_DEREF" and step.argval in code.co_freevars:
            found.setdefault(f"={step.argval}", set())
        if "LOAD_FAST" not in step.opname and step.opname != "LOAD_DEREF":
            continue
        *others, name = step.argval if isinstance(step.argval, tuple) else (step.argval,)
        chain: Chain = ()
        for following in steps[at + 1 : at + 9]:
            if following.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                chain += (following.argval,)
                continue
            if following.opname == "STORE_ATTR":
                chain += (following.argval, "=")
            elif following.opname == "COPY" and (then := steps[at + 2 + len(chain)]).opname == "LOAD_ATTR":
                chain += (then.argval, "=")
            break
        found.setdefault(name, set()).add(chain)
        for other in others:
            found.setdefault(other, set()).add(())
    for inner in (each for each in code.co_consts if isinstance(each, CodeType)):
        for name in inner.co_freevars:
            found.setdefault(name, set()).update(_chains(inner).get(name, ()))
    return found


def leaves_of(state: Mapping[str, Any], kept: list[Any]) -> dict[str, Any]:
    """The state as comparable leaves. Objects count by address too, and go in `kept` so that none is used again."""
    leaves: dict[str, Any] = {}
    waiting = deque((path, value, 0) for path, value in state.items())
    while waiting and len(leaves) < MOST_LEAVES:
        path, value, depth = waiting.popleft()
        if type(value) in _SCALARS:
            leaves[path] = repr(value)
            continue
        parts = _parts(value)
        leaves[path] = _ADDRESS.sub("", _shown(value)) if parts is None else type(value).__qualname__
        if isinstance(value, dict | list | tuple | set | frozenset | deque):
            leaves[f"{path} (its size)"] = len(value)
        elif not depth and not isinstance(value, FunctionType | MethodType):
            kept.append(value)
            leaves[f"{path} (the object)"] = id(value)
        if parts is not None and depth < _DEEPEST:
            waiting.extend((f"{path}.{name}", each, depth + 1) for name, each in islice(parts, MOST_LEAVES // 3))
    return leaves


def _parts(value: Any) -> Iterator[tuple[Any, Any]] | None:
    if isinstance(value, dict):
        return iter(value.items())
    if isinstance(value, list | tuple | deque):
        return enumerate(value)
    if isinstance(value, MethodType):
        return iter([("function", value.__func__), ("self", value.__self__)])
    if isinstance(value, FunctionType):
        function = inspect.unwrap(value)
        return iter([("code", _shown(getattr(function, "__code__", None))), *state_read_by(function, {}).items()])
    if isinstance(value, type | ModuleType) or not getattr(value, "__dict__", None):
        return None
    return iter(list(vars(value).items()))


def _shown(value: Any) -> str:
    try:
        return _ADDRESS.sub("", repr(value))
    except Exception:
        return ""


def seal_of(function: Any, state: Mapping[str, Any], owner: Any, arguments: Mapping[str, Any]) -> str | None:
    """A keyed digest of the secret arguments and of the constants in the state, by which edited code is checked."""
    kind: Any = type(owner)
    varying = _assigned(kind, getattr(function, "__code__", None))
    fixed = {
        path: repr(each)
        for path, each in state.items()
        if type(each) in _SCALARS and path.rpartition(".")[2] not in varying
    }
    fixed |= {
        name: repr(each) for name, each in arguments.items() if type(each) in (str, bytes) and is_secret(name, each)
    }
    content = to_json(sorted(fixed.items()))
    if not fixed or REDACTED.encode() in content or not (key := _key(os.environ.get("AGENTCF_HOME"))):
        return None
    return ".".join(hmac.new(key, each, "sha256").hexdigest()[:size] for each, size in ((b"", 8), (content, 24)))


def breaks(seal: str | None, other: str | None) -> bool:
    """Seals that were made with different keys say nothing of each other."""
    return bool(seal and other and seal != other and seal[:8] == other[:8])


@lru_cache(maxsize=1024)
def _assigned(kind: Any, code: CodeType | None) -> set[str]:
    methods = (each for owner in kind.__mro__ for name, each in vars(owner).items() if "init" not in name)
    codes = [getattr(inspect.unwrap(each), "__code__", None) for each in methods if isinstance(each, FunctionType)]
    found = [_chains(each) for each in (*codes, code) if each]
    attributes = {chain[-2] for each in found for chains in each.values() for chain in chains if chain[-1:] == ("=",)}
    return attributes | {name[1:] for each in found for name in each if name.startswith("=")}


@lru_cache(maxsize=16)
def _key(_home: str | None) -> bytes | None:
    """Kept apart from the episodes, so that one that is shared gives no way to guess a password."""
    with suppress(OSError, AgentCFError):
        path: Path = read_settings().home / "seal.key"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError), open(path, "xb", opener=partial(os.open, mode=0o600)) as file:
                file.write(secrets.token_bytes(32))
        return path.read_bytes() or None
    return None


def reachable_from(function: Callable[..., Any]) -> set[str]:
    """The names of the tools that a pipeline's own code mentions, directly or through other functions."""
    tools: set[str] = set()
    seen: dict[int, Any] = {}
    waiting: list[Any] = [function]
    while waiting and len(seen) < 2000:
        if id(each := waiting.pop()) in seen or type(each) in _SCALARS:
            continue
        seen[id(each)] = each
        if isinstance(each, FunctionType | MethodType) and hasattr(each, "_agentcf_tool"):
            tools.add(each._agentcf_tool)
        elif isinstance(each, dict | list | tuple):
            waiting += islice(each.values() if isinstance(each, dict) else each, 100)
        elif isinstance(each, MethodType):
            waiting += [each.__func__, *vars(type(each.__self__)).values()]
        elif isinstance(each, FunctionType) and hasattr(each, "__wrapped__"):
            waiting.append(each.__wrapped__)
        elif isinstance(each, FunctionType) and "site-packages" not in each.__code__.co_filename:
            waiting += [*_closure(each).values(), *map(each.__globals__.get, _names(each.__code__))]
    return tools


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names(inner) if isinstance(inner, CodeType) else ()
