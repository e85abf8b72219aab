"""Split a text into the sentences that a draft cites."""

import re
import unicodedata

_PLAIN_QUOTES = str.maketrans({"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2212": "-"})
_BULLET = re.compile(r"^[ \t]*\d{1,2}[.)][ \t]+", re.MULTILINE)
# Prose that was wrapped goes on in lower case, after a line that is long and unfinished. Any other line stands alone.
_WRAP = re.compile(r"(?<=[^\n]{59}[^\n.?!:|])\n[ \t]*(?=[a-z]+\b(?! ?[=:]))")
# A stop in the shape of "e.g." or "Dr." ends nothing.
_END = re.compile(r"(?<!\b[^\W\d]\.[^\W\d]\.)(?<!\b[A-Z][a-z]\.)(?<=[.?!])\s+|(?<=[\u3002\uff1f\uff01])|\n")


def split_sentences(text: str) -> list[str]:
    """Each sentence, or line of a list, log or table, without control characters."""
    text = _WRAP.sub(" ", _BULLET.sub("- ", "\n".join(text.translate(_PLAIN_QUOTES).splitlines())))
    sentences = (" ".join(_printable(part).split()) for part in _END.split(text))
    return [sentence for sentence in sentences if any(map(str.isalnum, sentence))]


def _printable(text: str) -> str:
    return "".join(" " if unicodedata.category(character) in ("Cc", "Cf", "Cs") else character for character in text)
