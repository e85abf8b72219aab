"""A trace's values in their stored form. Most need no change, and seeing that is far quicker than encoding them."""

import hashlib
import json
import math
from typing import Any

from pydantic_core import to_json

from agentcf.episodes.values import DEEPEST, TAG, encode
from agentcf.redaction import Redactor, names_a_secret

_MOST_CHARACTERS = 20_000_000


class Harmless:
    """The texts and field names in which the traces so far had nothing to redact. Most come again in each trace."""

    def __init__(self) -> None:
        self._texts: set[str] = set()
        self._names: set[str] = set()
        self._size = 0

    def holds(self, value: Any, clean: Redactor) -> bool:
        """Whether encoding would leave the value as it is."""
        texts, names, level = set(), set[Any](), [value]
        for _ in range(DEEPEST - 4):
            below: list[Any] = []
            for each in level:
                if (kind := type(each)) is str:
                    texts.add(each)
                elif kind is dict:
                    names.update(each)
                    below += each.values()
                elif kind is list:
                    below += each
                elif not (each is None or kind is int or kind is bool or (kind is float and math.isfinite(each))):
                    return False
            if not (level := below):
                return self._admits(texts - self._texts, names - self._names, clean)
        return False

    def _admits(self, texts: set[str], names: set[Any], clean: Redactor) -> bool:
        if any(type(name) is not str or name == TAG or names_a_secret(name) for name in names):
            return False
        if any(encode(text, clean) != text for text in (*texts, *names)):
            return False
        self._size += sum(map(len, texts)) + 80 * (len(texts) + len(names))
        if self._size > _MOST_CHARACTERS:
            self._texts, self._names, self._size = set(), set(), 0
        self._texts |= texts
        self._names |= names
        return True


class Stored:
    """Encodes a value once, however many prompts hold it."""

    def __init__(self, clean: Redactor, harmless: Harmless) -> None:
        self.clean, self._harmless = clean, harmless
        self._seen: dict[int, tuple[Any, Any]] = {}
        self._digests: dict[int, str] = {}

    def __call__(self, value: Any) -> Any:
        if id(value) not in self._seen:
            # Once a secret is known, a text that was harmless in other traces may echo it.
            is_plain = not self.clean.learnt and self._harmless.holds(value, self.clean)
            self._seen[id(value)] = value, value if is_plain else _whole(encode(value, self.clean))
        return self._seen[id(value)][1]

    def text(self, value: Any) -> str:
        return self.clean(str(value)).encode(errors="replace").decode()

    def digest(self, value: Any) -> str:
        if id(value) not in self._digests:
            self._digests[id(value)] = hashlib.sha256(to_json(self(value))).hexdigest()
        return self._digests[id(value)]


def _whole(stored: Any) -> Any:
    """A tracer that cuts a long text may leave half a character, which is then spelt out."""
    if isinstance(stored, dict):
        if stored.get(TAG) == "escaped":
            return json.loads(stored["value"]).encode(errors="backslashreplace").decode()
        return {name: _whole(each) for name, each in stored.items()}
    return list(map(_whole, stored)) if isinstance(stored, list) else stored
