"""Split a question into sentences."""

import re
import unicodedata

_PLAIN_QUOTES = str.maketrans({"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2212": "-"})
# An item of a list goes on over a line in lower case, if that is indented or follows one long enough to have wrapped.
_LIST_ITEM = re.compile(
    r"^[ \t]*(?:[-*\u2022]|\d{1,2}[.)])[ \t]+(.*(?:(?:\n[ \t]+|(?<=.{68})\n)[a-z].*)*)", re.MULTILINE
)
# A line break ends a sentence only before a blank line or an equation, since prose is often wrapped.
# A capital on a question word shows that a full stop was left out.
_END = re.compile(
    r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.)(?<!\b[ap]\.m\.)(?<=[.?!])\s+"
    r"|\n\s*\n|\n(?=\w+ ?= )|(?<=[a-z]) (?=(?:Would|What is|How likely) \w)"
)


def split_sentences(text: str) -> list[str]:
    """Each sentence on one line, without control characters."""
    text = _LIST_ITEM.sub(r"\n\n\1\n\n", text.translate(_PLAIN_QUOTES))
    sentences = (" ".join(_printable(part).split()) for part in _END.split(text))
    return [sentence for sentence in sentences if any(map(str.isalnum, sentence))]


def _printable(text: str) -> str:
    return "".join(" " if unicodedata.category(character) in ("Cc", "Cf", "Cs") else character for character in text)
