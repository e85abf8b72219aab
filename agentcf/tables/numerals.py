"""Numbers as tables write them, with a decimal point or a decimal comma."""

import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?", "."})
"""In lower case, what stands for a missing value among numbers. Among text, it is text."""
SHORTEST = r"0|-?[1-9][0-9]{0,14}|-?(?:0|[1-9][0-9]{0,5})\.[0-9]{0,8}[1-9]"
"""A number whose text can be had back from its double."""


def plain_pattern(mark: str) -> str:
    """A number without digit groups. `007` and a whole number too long for a double are labels instead."""
    return rf"[-+]?(?:0|[1-9][0-9]{{0,14}}|[0-9]*[{mark}][0-9]+)(?:[eE][-+]?[0-9]{{1,3}})?"


def _pattern(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"[-+]?[1-9][0-9]{{0,2}}([{group} '\u2019])[0-9]{{3}}(?:\1[0-9]{{3}}){{0,3}}(?:[{mark}][0-9]+)?"
    return re.compile(f"{plain_pattern(mark)}|{grouped}")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_DIGITS = {".": str.maketrans("", "", ", '\u2019"), ",": str.maketrans(",", ".", ". '\u2019")}
_WIDE = {code: unicodedata.normalize("NFKC", chr(code)) for code in (*range(0xFF0B, 0xFF1A), 0xA0, 0x2009, 0x202F)}
_TYPOGRAPHY = {**_WIDE, 0x2212: "-"}


def read_numeral(text: str, mark: str) -> float | None:
    """The number that the text is if `mark` is the decimal sign, or None."""
    if not text.isascii():
        text = text.translate(_TYPOGRAPHY)
    return float(text.translate(_DIGITS[mark])) if _PATTERNS[mark].fullmatch(text) else None


def is_numeral(text: str) -> bool:
    return read_numeral(text, ".") is not None or read_numeral(text, ",") is not None


def marks_in(cells: Iterable[str]) -> set[str]:
    """The decimal signs that some cell proves: `0,5` proves the comma, and `1,234` proves nothing."""
    marks = set()
    for cell in cells:
        point, comma = read_numeral(cell, "."), read_numeral(cell, ",")
        if (point is None) != (comma is None):
            marks.add("," if point is None else ".")
    return marks
