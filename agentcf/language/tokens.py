"""Split one line of the notation into words, numbers, quoted text and signs."""

import json
import re
import unicodedata
from decimal import Decimal

from agentcf.language.limits import MAX_DIGITS, MAX_MAGNITUDE
from agentcf.quoting import quote

KEYWORDS = frozenset({"and", "or", "not", "if", "else", "in"})
END = "\n"

_SIGNS = r"\s\x00-\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\x7f"
_TOKEN = re.compile(
    rf"[^{_SIGNS}0-9][^{_SIGNS}]*"
    r"|[(),]"
    r"|(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
    r"|<->|->|[<>=!:]=|\*\*|//"
    r"""|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|["'].*"""
    r"|#.*|\S"
)


class Fault(Exception):
    """A mistake in a line or a query. Whoever knows the place adds it, and raises an `AgentCFError`."""


def tokenize(line: str) -> tuple[list[str], str | None]:
    """A line's tokens, and its comment."""
    tokens = _TOKEN.findall(line)
    note = tokens.pop()[1:].strip() if tokens and tokens[-1][0] == "#" else None
    if not line.isascii():
        tokens = [token if token[0] in "\"'" else unicodedata.normalize("NFC", token) for token in tokens]
    return tokens, note or None


def is_name(token: str) -> bool:
    return token.isidentifier() and token not in KEYWORDS and token.lower() not in ("true", "false")


def is_number(token: str) -> bool:
    return token[0] in "0123456789" or (token[0] == "." and len(token) > 1)


def read_number(token: str, percent: bool = False) -> float:
    value = float(token) if len(token) <= MAX_DIGITS else MAX_MAGNITUDE * 2
    if value > MAX_MAGNITUDE:
        raise Fault(
            f"{quote(token)} is past the limit of {MAX_MAGNITUDE:g} and {MAX_DIGITS} digits. Use a larger unit."
        )
    return float(Decimal(token).scaleb(-2)) if percent and value else value


def read_text(token: str) -> str:
    if len(token) < 2 or token[-1] != token[0]:
        raise Fault(f"the text {quote(token)} has no closing quote. End it with {token[0]}.")
    body = re.sub(r"""\\.|\"""", lambda m: {"\\'": "'", '"': '\\"'}.get(m[0], m[0]), token[1:-1])
    try:
        text: str = json.loads(f'"{body}"', strict=False)
        text.encode()
    except ValueError:
        raise Fault(f"the text {quote(token)} has a bad escape. Write a backslash as \\\\.") from None
    return unicodedata.normalize("NFC", text)
