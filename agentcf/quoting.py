"""Users' text, made safe to show in a message or on a terminal."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """Text that cannot steer a terminal: control characters are spelt out, but for line ends."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def quote(text: str, width: int = 80) -> str:
    """Users' text for a message: short, on one line, and with no control characters."""
    short = text if len(text) <= width else text[: width - 3] + "..."
    return "`" + printable(short).replace("\n", "\\n") + "`"


def listed(names: Sequence[str], most: int = 12) -> str:
    """The first few names, quoted, and how many more there are."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(quote(name, 60) for name in names[:most]) + rest
