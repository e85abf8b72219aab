"""Python values as JSON and back. What JSON lacks is tagged with `$type`.

Decoding imports nothing and builds only plain data: a class must already be loaded, and be a record or an error.
"""

import base64
import dataclasses
import ipaddress
import json
import math
import re
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from pathlib import Path, PurePosixPath, PureWindowsPath
from types import SimpleNamespace
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import AnyUrl, BaseModel, SecretBytes, SecretStr

from agentcf.episodes import http_values
from agentcf.episodes.classes import BASES, base_of, class_name, content_of, fields_of, loaded_class, rest_of, slots_of
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.stand_ins import Missing, Withheld
from agentcf.events import digest
from agentcf.language.answer import Details
from agentcf.redaction import REDACTED, Clean, Redactor, is_secret, names_a_secret

TAG = "$type"
DEEPEST = 50

_ADDRESSES = [getattr(ipaddress, f"IPv{v}{kind}") for v in "46" for kind in ("Address", "Network", "Interface")]
_AS_TEXT: dict[type, Callable[[str], Any]] = {
    date: date.fromisoformat,
    **{kind: kind for kind in (Decimal, UUID, float, complex, PurePosixPath, PureWindowsPath, *_ADDRESSES)},
}
_FACTORIES = {kind.__name__: kind for kind in (*BASES, bool, Counter, deque, Decimal)}
_BUILDERS: dict[str, Callable[[Any], Any]] = {
    **{kind.__name__: build for kind, build in _AS_TEXT.items()},
    **{kind.__name__: kind for kind in (tuple, set, frozenset, dict, OrderedDict, Path)},
    "datetime": datetime.fromisoformat,
    "time": time.fromisoformat,
    "Counter": lambda pairs: Counter(dict(pairs)),
    "deque": lambda parts: deque(*parts),
    "range": lambda parts: range(*parts),
    "SimpleNamespace": lambda fields: SimpleNamespace(**fields),
    "Fraction": lambda parts: Fraction(int(parts[0]), int(parts[1])),
    "timedelta": lambda parts: timedelta(*parts),
    "bytes": base64.b64decode,
    "bytearray": lambda content: bytearray(memoryview(content)),
    "utf8": str.encode,
    "escaped": json.loads,
    "missing": Missing,
    "ndarray": lambda parts: sys.modules["numpy"].array(parts[0], parts[1])[()],
    "NaT": lambda _: sys.modules["pandas"].NaT,
    "Timestamp": lambda moment: sys.modules["pandas"].Timestamp(moment),
    "DataFrame": lambda parts: sys.modules["pandas"].DataFrame.from_dict(parts, "tight"),
    "http": http_values.rebuilt,
}
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")


def verbatim(text: str) -> str:
    """In place of a redactor, for values that stay in memory. With it, no field is masked either."""
    return text


def encode(value: Any, clean: Clean = str, within: tuple[int, ...] = ()) -> Any:
    kind = type(value)
    if kind is str:
        text = clean(value)
        return text if text.isascii() or _is_unicode(text) else {TAG: "escaped", "value": json.dumps(text)}
    if value is None or kind is bool or kind is int or (kind is float and math.isfinite(value)):
        return value
    if kind is Withheld:
        return REDACTED
    if kind is Missing:
        return {TAG: "missing", "value": Missing.name_of(value)}
    if len(within) >= DEEPEST or id(value) in within:
        return {TAG: "opaque", "class": class_name(kind)}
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

    def tagged(tag: str, content: Any, **more: Any) -> Any:
        return {TAG: tag, "value": inner(content), **more}

    def instance(content: Any, **more: Any) -> Any:
        state = _attributes(rest_of(value), clean, inner)
        extra = {"state": state} if state else {}
        return {TAG: "object", "class": class_name(kind), "value": inner(content), **more, **extra}

    match value:
        case Enum():
            return {TAG: "object", "class": class_name(kind), "value": inner(value.value)}
        case SecretStr() | SecretBytes():
            secret = masked("secret", value.get_secret_value(), clean)
            return {TAG: "object", "class": class_name(kind), "value": inner(secret)}
        case AnyUrl():
            return {TAG: "object", "class": class_name(kind), "value": inner(str(value))}
        case BaseException():
            return {TAG: "error", **_error(value, clean, inner)}
        case BaseModel():
            return instance(fields_of(value), set=sorted(value.model_fields_set))
        case _ if dataclasses.is_dataclass(kind) or kind is Details:
            return instance(fields_of(value))
        case defaultdict() if kind is defaultdict:
            known = (name for name, each in _FACTORIES.items() if each is value.default_factory)
            return tagged("defaultdict", dict(value), factory=value.default_factory and next(known, "missing"))
        case dict() if kind in (dict, Counter, OrderedDict):
            # The tokens of a model's log-probabilities are words.
            mask = verbatim if "logprob" in value else clean
            pairs = [[inner(key), inner(masked(key, each, mask))] for key, each in value.items()]
            names = {key for key, _ in pairs if isinstance(key, str) and key != TAG}
            return dict(pairs) if kind is dict and len(names) == len(pairs) else {TAG: kind.__name__, "value": pairs}
        case tuple():
            return tagged("tuple", list(value)) if kind is tuple else instance(list(value))
        case set() | frozenset() if kind in BASES:
            return {TAG: kind.__name__, "value": sorted(map(inner, value), key=json.dumps)}
        case bytes():
            with suppress(UnicodeDecodeError):
                return tagged("utf8", value.decode())
            return {TAG: "bytes", "value": base64.b64encode(value).decode()}
        case bytearray():
            return tagged("bytearray", bytes(value))
        case deque():
            return tagged("deque", [list(value), value.maxlen])
        case range():
            return tagged("range", [value.start, value.stop, value.step])
        case Path():
            return tagged("Path", str(value))
        case timedelta():
            return tagged("timedelta", [value.days, value.seconds, value.microseconds])
        case Fraction():
            return tagged("Fraction", list(value.as_integer_ratio()))
        case SimpleNamespace():
            return tagged("SimpleNamespace", vars(value))
        case datetime() if kind.__name__ == "NaTType":
            return {TAG: "NaT", "value": str(value)}
        case datetime() | time():
            more = {"zone": getattr(value.tzinfo, "key", None), "fold": value.fold}
            moment: dict[str, Any] = {TAG: "time" if isinstance(value, time) else "datetime", "value": str(value)}
            moment |= {name: each for name, each in more.items() if each}
            return {TAG: "Timestamp", "value": moment} if kind.__name__ == "Timestamp" else moment
        case _ if kind.__module__ == "numpy" and hasattr(value, "tolist"):
            return tagged("ndarray", [value.tolist(), str(value.dtype)])
        case _ if kind.__name__ == "DataFrame" and kind.__module__.startswith("pandas"):
            return tagged("DataFrame", value.to_dict("tight"))
        case _ if parts := http_values.parts_of(value):
            return tagged("http", parts)
        case _ if base := base_of(kind):
            return instance(content_of(value, base))
    return {TAG: "opaque", "class": class_name(kind), "fingerprint": _fingerprint(value, clean)}


def _attributes(state: dict[str, Any], clean: Clean, inner: Callable[[Any], Any]) -> dict[str, Any]:
    """One that is not data is left out, and stops a replay only if it is used."""
    stored = {name: inner(masked(name, each, clean)) for name, each in state.items()}
    return {name: {TAG: "missing", "value": name} if _is_opaque(each) else each for name, each in stored.items()}


def _is_opaque(stored: Any) -> bool:
    if isinstance(stored, dict):
        return stored.get(TAG) == "opaque" or any(map(_is_opaque, stored.values()))
    return isinstance(stored, list) and any(map(_is_opaque, stored))


def _fingerprint(value: Any, clean: Clean) -> str:
    """Keeps calls with unlike objects from matching, and stores nothing of them."""
    fields = getattr(value, "__dict__", {}).items()
    plain = {
        name: masked(name, each) for name, each in fields if isinstance(each, str | int | float | list | dict | tuple)
    }
    return digest(_ADDRESS.sub("", clean(repr((value, plain)))))


def decode(stored: Any, wary: bool = False) -> Any:
    """`wary` is for a value that a replay is given: it must not draw conclusions from text that was redacted."""
    if isinstance(stored, list):
        return [decode(each, wary) for each in stored]
    if not isinstance(stored, dict):
        return Withheld(REDACTED) if wary and stored == REDACTED else stored
    if TAG not in stored:
        return {key: decode(each, wary) for key, each in stored.items()}
    if stored[TAG] == "opaque":
        raise ReplayError(f"a {stored.get('class')} is not data, so it was not stored")
    try:
        if stored[TAG] == "error":
            return decode_error(stored)
        content = decode(stored["value"], wary and stored[TAG] not in ("http", "utf8"))
        if stored[TAG] == "object":
            return _restored(_instance(stored, content), stored.get("state", {}), wary)
        if stored[TAG] == "defaultdict":
            factory = stored["factory"] and _FACTORIES.get(stored["factory"], Missing("default_factory"))
            return defaultdict(factory, content)
        value = _BUILDERS[stored[TAG]](content)
        if "zone" in stored:
            value = value.replace(tzinfo=ZoneInfo(stored["zone"]))
        return value.replace(fold=1) if "fold" in stored else value
    except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError, OSError):
        raise ReplayError(f"the stored {stored.get('class', stored[TAG])} cannot be rebuilt here") from None


def decode_or_keep(stored: Any) -> Any:
    try:
        return decode(stored)
    except ReplayError:
        return stored


def encode_error(error: BaseException, clean: Clean) -> Any:
    return _error(error, clean, lambda part: encode(part, clean, (id(error),)))


def _error(error: BaseException, clean: Clean, inner: Callable[[Any], Any]) -> Any:
    state = rest_of(error) | ({"__cause__": error.__cause__} if error.__cause__ else {})
    if isinstance(error, BaseExceptionGroup):
        state = {}
    return {
        "class": class_name(type(error)),
        "message": inner(str(error)),
        "args": [inner(each) for each in error.args],
        "state": _attributes(state, clean, inner),
    }


def decode_error(stored: Any) -> Exception:
    """An error that the same `except` clauses catch, with the same text and attributes."""
    kind, message = loaded_class(stored["class"]), decode(stored["message"])
    if not issubclass(kind, Exception):
        raise ReplayError(f"{stored['class']} is not an error")
    args = [decode_or_keep(each) for each in stored["args"]]
    same_words = {"__str__": lambda _: message, "__repr__": lambda _: message, "__module__": kind.__module__}
    for build in (lambda: kind, lambda: type(kind.__name__, (kind,), same_words)):
        with suppress(Exception):
            chosen: Any = build()  # type: ignore[no-untyped-call]
            error: Exception = chosen(*args) if kind.__module__ == "builtins" else chosen.__new__(chosen)
            error.args = tuple(args)
            if str(_restored(error, stored["state"], False)) == message:
                return error
    raise ReplayError(f"the stored {stored['class']} cannot be rebuilt here")


def _instance(stored: Any, content: Any) -> Any:
    kind: Any = loaded_class(stored["class"])
    if hasattr(kind, "__del__"):
        raise TypeError("Dropping it would run code.")
    if issubclass(kind, Enum | SecretStr | SecretBytes | AnyUrl):
        return kind(content)
    if kind is Details:
        return Details(**content)
    if issubclass(kind, BaseModel):
        return BaseModel.model_construct.__func__(kind, set(stored["set"]), **content)  # type: ignore[attr-defined]
    if dataclasses.is_dataclass(kind):
        record: Any = object.__new__(kind)  # type: ignore[arg-type]
        for field in dataclasses.fields(kind):
            object.__setattr__(record, field.name, content[field.name])
        return record
    base = base_of(kind)
    record = base.__new__(kind, content)
    if issubclass(base, dict):
        for key, each in content.items():
            base.__setitem__(record, key, each)
    elif base in (list, set):
        base.__init__(record, content)
    return record


def _restored(record: Any, state: dict[str, Any], wary: bool) -> Any:
    for name, stored in state.items():
        try:
            value = decode(stored, wary)
        except ReplayError:
            value = Missing(name)
        if isinstance(record, BaseModel) and name in record.__private_attributes__:
            record.__pydantic_private__[name] = value  # type: ignore[index]
        elif name == "__cause__":
            record.__cause__ = None if type(value) is Missing else value
        elif name in slots_of(record.__class__):
            with suppress(AttributeError, TypeError):
                getattr(type(record), name).__set__(record, value)
        elif not name.startswith("__"):
            vars(record)[name] = value
    return record


def masked(field: Any, value: Any, clean: Clean = str) -> Any:
    if clean is verbatim or type(field) is not str or not names_a_secret(field):
        return value
    if type(value) is list:
        return [masked(field, each, clean) for each in value]
    if type(value) is dict and field.lower().endswith(("cookies", "secrets", "passwords")):
        return {name: masked(field, each, clean) for name, each in value.items()}
    if type(value) in (Withheld, Missing) or not is_secret(field, value):
        return value
    if isinstance(clean, Redactor):
        clean.learn(value)
        clean.hits += 1
    return REDACTED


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
