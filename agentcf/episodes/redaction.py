"""What is taken out of text before it is stored."""

import os
import re
from collections.abc import Callable, Iterable
from functools import lru_cache

REDACTED = "[redacted]"
SHORTEST_SECRET = 12
"""Shorter values, such as the `ollama` that stands in for a key, are too likely to be ordinary words."""

_KEY_SHAPE = re.compile(r"sk-(?<![\w-]sk-)[\w-]{20,}|Bearer [\w.~+/=-]{20,}")
_SECRET_FIELD = re.compile(
    r"(.*[_-])?(api[_-]?key|authorization|password|secret([_-]?key)?|(access|auth|refresh|api)[_-]?token)", re.I
)
_SECRET_VARIABLE = ("_KEY", "_TOKEN", "_SECRET", "_PASSWORD")
_client_keys: set[str] = set()

Clean = Callable[[str], str]


@lru_cache(maxsize=4096)
def names_a_secret(field: str) -> bool:
    return bool(_SECRET_FIELD.fullmatch(field))


def remember_key(key: object) -> None:
    if isinstance(key, str) and len(key) >= SHORTEST_SECRET:
        _client_keys.add(key)


def cleaner(redact: Clean | None = None, secrets: Iterable[str] = ()) -> Clean:
    """Strips the keys of the environment and of wrapped clients, then whatever looks like one, then calls the hook."""
    found = (os.environ.get(name, "").strip() for name in os.environ if name.endswith(_SECRET_VARIABLE))
    known = sorted({each for each in (*found, *secrets) if len(each) >= SHORTEST_SECRET}, key=len, reverse=True)

    # Each request of a conversation repeats the text of all those before it.
    @lru_cache(maxsize=4096)
    def clean(text: str) -> str:
        if len(text) >= SHORTEST_SECRET:
            for secret in (*known, *_client_keys):
                text = text.replace(secret, REDACTED)
            if "sk-" in text or "Bearer " in text:
                text = _KEY_SHAPE.sub(REDACTED, text)
        return redact(text) if redact else text

    return clean
