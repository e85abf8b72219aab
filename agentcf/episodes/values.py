"""Python values as JSON and back. What JSON lacks is tagged with `$type`.

Decoding imports nothing and builds only plain data: a class must already be loaded, and be a record or an error.
"""

import base64
import dataclasses
import json
import math
import re
import sys
from collections import Counter, OrderedDict
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from uuid import UUID
from weakref import WeakValueDictionary

from pydantic import BaseModel

from agentcf.episodes.errors import ReplayError
from agentcf.events import digest
from agentcf.redaction import REDACTED, Clean, is_secret, names_a_secret

TAG = "$type"
DEEPEST = 50

_AS_TEXT: dict[type, Callable[[str], Any]] = {
    datetime: datetime.fromisoformat,
    date: date.fromisoformat,
    time: time.fromisoformat,
    Decimal: Decimal,
    UUID: UUID,
    float: float,
}
_BUILDERS: dict[str, Callable[[Any], Any]] = {
    **{kind.__name__: build for kind, build in _AS_TEXT.items()},
    **{kind.__name__: kind for kind in (tuple, set, frozenset, dict, OrderedDict, Path)},
    "Counter": lambda pairs: Counter(dict(pairs)),
    "SimpleNamespace": lambda fields: SimpleNamespace(**fields),
    "Fraction": lambda parts: Fraction(int(parts[0]), int(parts[1])),
    "timedelta": lambda parts: timedelta(*parts),
    "bytes": base64.b64decode,
    "utf8": str.encode,
    "escaped": json.loads,
    "ndarray": lambda parts: sys.modules["numpy"].array(parts[0], parts[1])[()],
    "NaT": lambda _: sys.modules["pandas"].NaT,
    "DataFrame": lambda parts: sys.modules["pandas"].DataFrame.from_dict(parts, "tight"),
}
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")
_seen_classes: WeakValueDictionary[str, type] = WeakValueDictionary()


def encode(value: Any, clean: Clean = str, within: tuple[int, ...] = ()) -> Any:
    kind = type(value)
    if kind is str:
        text = clean(value)
        return text if text.isascii() or _is_unicode(text) else {TAG: "escaped", "value": json.dumps(text)}
    if value is None or kind is bool or kind is int or (kind is float and math.isfinite(value)):
        return value
    if len(within) >= DEEPEST or id(value) in within:
        return {TAG: "opaque", "class": _name(kind)}
    within = (*within, id(value))
    if kind is list:
        return [encode(each, clean, within) for each in value]
    if kind is dict and len(value) <= 64 and _ordinary(*value):
        fields = {
            clean(key): clean(each) if type(each) is str and each.isascii() else encode(each, clean, within)
            for key, each in value.items()
        }
        if len(fields) == len(value):
            return fields
    if kind in _AS_TEXT:
        return {TAG: kind.__name__, "value": str(value)}
    return _tagged(value, clean, lambda part: encode(part, clean, within))


def _tagged(value: Any, clean: Clean, inner: Callable[[Any], Any]) -> Any:
    kind = type(value)

    def tagged(tag: str, content: Any) -> Any:
        return {TAG: tag, "value": inner(content)}

    def instance(content: Any, **more: Any) -> Any:
        return {TAG: "object", "class": _name(kind), "value": inner(content), **more}

    match value:
        case Enum():
            return instance(value.value)
        case BaseModel():
            return instance(dict(value), set=sorted(value.model_fields_set))
        case _ if dataclasses.is_dataclass(kind):
            return instance({field.name: getattr(value, field.name, None) for field in dataclasses.fields(kind)})
        case tuple():
            return instance(list(value)) if hasattr(kind, "_fields") else tagged("tuple", list(value))
        case set() | frozenset():
            tag = "set" if isinstance(value, set) else "frozenset"
            return {TAG: tag, "value": sorted(map(inner, value), key=json.dumps)}
        case dict():
            pairs = [[inner(key), inner(masked(key, each))] for key, each in value.items()]
            if kind in (Counter, OrderedDict):
                return {TAG: kind.__name__, "value": pairs}
            names = {key for key, _ in pairs if isinstance(key, str) and key != TAG}
            return dict(pairs) if len(names) == len(pairs) else {TAG: "dict", "value": pairs}
        case bytes():
            with suppress(UnicodeDecodeError):
                return tagged("utf8", value.decode())
            return {TAG: "bytes", "value": base64.b64encode(value).decode()}
        case Path():
            return tagged("Path", str(value))
        case timedelta():
            return tagged("timedelta", [value.days, value.seconds, value.microseconds])
        case Fraction():
            return tagged("Fraction", list(value.as_integer_ratio()))
        case SimpleNamespace():
            return tagged("SimpleNamespace", vars(value))
        case datetime():
            return {TAG: "NaT" if kind.__name__ == "NaTType" else "datetime", "value": str(value)}
        case _ if kind.__module__ == "numpy" and hasattr(value, "tolist"):
            return tagged("ndarray", [value.tolist(), str(value.dtype)])
        case _ if kind.__name__ == "DataFrame" and kind.__module__.startswith("pandas"):
            return tagged("DataFrame", value.to_dict("tight"))
        case str():
            return inner(str.__str__(value))
        case list():
            return inner(list(value))
    return {TAG: "opaque", "class": _name(kind), "fingerprint": _fingerprint(value, clean)}


def _fingerprint(value: Any, clean: Clean) -> str:
    """Keeps calls with unlike objects from matching, and stores nothing of them."""
    fields = getattr(value, "__dict__", {}).items()
    plain = {
        name: masked(name, each) for name, each in fields if isinstance(each, str | int | float | list | dict | tuple)
    }
    return digest(_ADDRESS.sub("", clean(repr((value, plain)))))


def decode(stored: Any) -> Any:
    if isinstance(stored, list):
        return [decode(each) for each in stored]
    if not isinstance(stored, dict):
        return stored
    if TAG not in stored:
        return {key: decode(each) for key, each in stored.items()}
    if stored[TAG] == "opaque":
        raise ReplayError(f"a {stored.get('class')} is not data, so it was not stored")
    try:
        content = decode(stored["value"])
        return _instance(stored, content) if stored[TAG] == "object" else _BUILDERS[stored[TAG]](content)
    except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError):
        raise ReplayError(f"the stored {stored.get('class', stored[TAG])} cannot be rebuilt here") from None


def decode_or_keep(stored: Any) -> Any:
    try:
        return decode(stored)
    except ReplayError:
        return stored


def encode_error(error: BaseException, clean: Clean) -> Any:
    state = {**vars(error), "filename": error.filename} if isinstance(error, OSError) else vars(error)
    return {
        "class": _name(type(error)),
        "message": encode(str(error), clean),
        "args": [encode(each, clean) for each in error.args],
        "state": {name: encode(masked(name, each), clean) for name, each in state.items() if each is not None},
    }


def decode_error(stored: Any) -> Exception:
    """An error that the same `except` clauses catch, with the same text."""
    kind, message = _loaded(stored["class"]), decode(stored["message"])
    if not issubclass(kind, Exception):
        raise ReplayError(f"{stored['class']} is not an error")
    args = [decode_or_keep(each) for each in stored["args"]]
    verbatim = {"__str__": lambda _: message, "__module__": kind.__module__}
    for build in (lambda: kind, lambda: type(kind.__name__, (kind,), verbatim)):
        with suppress(Exception):
            chosen: Any = build()  # type: ignore[no-untyped-call]
            error: Exception = chosen(*args) if kind.__module__ == "builtins" else chosen.__new__(chosen)
            error.args = tuple(args)
            for name, each in stored["state"].items():
                with suppress(ReplayError, AttributeError):
                    setattr(error, name, decode(each))
            if str(error) == message:
                return error
    raise ReplayError(f"the stored {stored['class']} cannot be rebuilt here")


def _instance(stored: Any, content: Any) -> Any:
    kind: Any = _loaded(stored["class"])
    if issubclass(kind, Enum):
        return kind(content)
    if issubclass(kind, BaseModel):
        return kind.model_construct(_fields_set=set(stored["set"]), **content)
    if issubclass(kind, tuple):
        return tuple.__new__(kind, content)
    fields = dataclasses.fields(kind)
    record = object.__new__(kind)
    for field in fields:
        object.__setattr__(record, field.name, content[field.name])
    return record


def _name(kind: type) -> str:
    name = f"{kind.__module__}:{kind.__qualname__}"
    _seen_classes[name] = kind
    return name


def _loaded(name: str) -> type:
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    found = found or _seen_classes.get(name)
    if not isinstance(found, type):
        raise ReplayError(f"the class {name} is not loaded; import its module first")
    return found


def masked(field: Any, value: Any) -> Any:
    return REDACTED if is_secret(field, value) else value


@lru_cache(maxsize=1024, typed=True)
def _ordinary(*keys: Any) -> bool:
    """Whether a dictionary with these keys can be stored as it stands."""
    return all(type(key) is str and key.isascii() and key != TAG and not names_a_secret(key) for key in keys)


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
