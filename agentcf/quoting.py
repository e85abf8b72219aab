"""The parts of a message: users' text made safe to show, counts, near misses and faults."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


def printable(text: str) -> str:
    """Text that cannot steer a terminal: control characters are spelt out, but for line ends."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def quote(text: str, width: int = 80) -> str:
    """Users' text for a message: short, on one line, and with no control characters."""
    return "`" + printable(cut(text, width)).replace("\n", "\\n") + "`"


def listed(names: Sequence[str], most: int = 12) -> str:
    """The first few names, quoted, and how many more there are."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(quote(name, 60) for name in names[:most]) + rest


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def did_you_mean(word: str, known: Iterable[str], otherwise: str) -> str:
    lowered = {candidate[:80].lower(): candidate for candidate in known}
    close = get_close_matches(word[:80].lower(), lowered, n=1)
    return f"Did you mean {quote(lowered[close[0]])}?" if close else otherwise


def first_fault(error: "ValidationError", skipped: int = 0) -> str:
    """The field and what is wrong with it. The first `skipped` steps of its path are left out."""
    fault = error.errors()[0]
    field = ".".join(map(str, fault["loc"][skipped:]))
    return f"{quote(field)}: " * bool(field) + fault["msg"].removeprefix("Value error, ")
