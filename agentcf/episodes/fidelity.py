"""Whether a value comes back from storage as it went in."""

from collections import deque
from datetime import datetime, time
from enum import Enum
from typing import Any, Literal

from pydantic import AnyUrl, SecretBytes, SecretStr

from agentcf.episodes import http_values
from agentcf.episodes.classes import base_of, content_of, fields_of, rest_of
from agentcf.episodes.stand_ins import Missing, Withheld
from agentcf.episodes.values import decode, encode, verbatim
from agentcf.redaction import Redactor

Loss = Literal["redacted", "shared", "altered"]
"""In rising order: text was taken out; parts that were one object come back as copies; it comes back different."""
_SCALARS = (str, int, float, bool, type(None))


def captured(value: Any, clean: Redactor) -> tuple[Any, Loss | None]:
    """The stored form, and what it loses."""
    hits = clean.hits
    return cleaned(value, clean), loss_of(value) or ("redacted" if clean.hits > hits else None)


def cleaned(value: Any, clean: Redactor) -> Any:
    learnt, stored = clean.learnt, encode(value, clean)
    # A secret may be echoed before the field that shows it to be one.
    return encode(value, clean) if clean.learnt > learnt else stored


def worst(*losses: str | None) -> Any:
    return max(losses, key=[None, "redacted", "shared", "altered"].index, default=None)


def loss_of(value: Any, whole: bool = False) -> Loss | None:
    """With `whole`, an attribute that is left out counts as an alteration."""
    if type(value) in _SCALARS:
        return None
    comparison = _Comparison(whole)
    try:
        if not comparison.same(value, decode(encode(value, verbatim))):
            return "altered"
    except Exception:
        return "altered"
    return "shared" if comparison.shared else None


class _Comparison:
    def __init__(self, whole: bool) -> None:
        self.whole, self.shared = whole, False
        self._seen: dict[int, Any] = {}

    def same(self, real: Any, copy: Any) -> bool:
        kind = type(real)
        if kind is type(copy) and kind in _SCALARS:
            return bool(real == copy or real != real)
        if type(copy) is Missing or kind is Withheld:
            return kind is Withheld or not self.whole
        if kind is not type(copy) and not (isinstance(real, Exception) and isinstance(copy, kind)):
            return False
        if kind in (list, dict, set) or (fields_of(real) and kind.__hash__ is None):
            self.shared |= id(real) in self._seen
            self._seen[id(real)] = real
        if kind in (list, tuple, deque):
            return len(real) == len(copy) and all(map(self.same, real, copy))
        if kind is dict:
            return self.same(list(real), list(copy)) and self.same(list(real.values()), list(copy.values()))
        return self._same_object(real, copy)

    def _same_object(self, real: Any, copy: Any) -> bool:
        if isinstance(real, Enum | set | frozenset | SecretStr | SecretBytes | AnyUrl):
            return bool(real == copy)
        if isinstance(real, datetime | time):
            return real is copy or _moment(real) == _moment(copy)
        if parts := http_values.parts_of(real):
            return self.same(parts, http_values.parts_of(copy))
        if type(real).__module__ == "numpy":
            return bool((real.dtype, real.shape) == (copy.dtype, copy.shape)) and self.same(
                real.tolist(), copy.tolist()
            )
        if type(real).__name__ == "DataFrame":
            return bool(real.equals(copy))
        if isinstance(real, Exception):
            if isinstance(real, ExceptionGroup):
                return self.same(real.exceptions, copy.exceptions)
            return self.same(real.args, copy.args) and self._same_attributes(real, copy)
        if base := base_of(type(real)):
            return self.same(content_of(real, base), content_of(copy, base)) and self._same_attributes(real, copy)
        if fields := fields_of(real):
            return self.same(fields, fields_of(copy)) and self._same_attributes(real, copy)
        if type(real).__name__ == "SimpleNamespace":
            return self.same(vars(real), vars(copy))
        return bool(real == copy or repr(real) == repr(copy))

    def _same_attributes(self, real: Any, copy: Any) -> bool:
        kept, shared = rest_of(copy), self.shared
        same = all(
            name in kept and (each is kept[name] or self.same(each, kept[name])) for name, each in rest_of(real).items()
        )
        self.shared = shared  # An error commonly holds its arguments under names as well.
        return same


def _moment(value: datetime | time) -> tuple[Any, ...]:
    zone = value.tzinfo
    rule = zone and (getattr(zone, "key", None) or (zone.utcoffset(None) is None and repr(zone)))
    return value.isoformat(), value.fold, rule
