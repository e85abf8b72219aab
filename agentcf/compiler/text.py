"""A question's sentences, and the numbers that it writes in digits. The language model declares those in words."""

import re
import unicodedata
from fractions import Fraction
from typing import NamedTuple

_PLAIN_QUOTES = str.maketrans({"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2212": "-"})
_BULLET = re.compile(r"^[ \t]*\d{1,2}[.)][ \t]+", re.MULTILINE)
# Prose that was wrapped goes on in lower case, after a line that is long and unfinished. Any other line stands alone.
_WRAP = re.compile(r"(?<=[^\n]{59}[^\n.?!:|])\n[ \t]*(?=[a-z]+\b(?! ?[=:]))")
# A stop in the shape of "e.g." or "Dr." ends nothing.
_END = re.compile(r"(?<!\b[^\W\d]\.[^\W\d]\.)(?<!\b[A-Z][a-z]\.)(?<=[.?!])\s+|(?<=[\u3002\uff1f\uff01])|\n")
_WRITTEN = re.compile(r"((?:\d{1,30}(?:[.,]\d{1,30}){0,9}|(?<![\w.])\.\d{1,30})(?:e-?\d{1,2}\b)?)( ?%)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_DECIMAL = r"(?:\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2}\b)?"
_LITERAL = re.compile(rf"""["][^"]*"|'[^']*'|[^\W\d]\w*|\.\.|({_DECIMAL})(%(?! ?[\d(]))?""")


def split_sentences(text: str) -> list[str]:
    """Each sentence, or line of a list, log or table, without control characters."""
    text = _WRAP.sub(" ", _BULLET.sub("- ", "\n".join(text.translate(_PLAIN_QUOTES).splitlines())))
    sentences = (" ".join(_printable(part).split()) for part in _END.split(text))
    return [sentence for sentence in sentences if any(map(str.isalnum, sentence))]


def _printable(text: str) -> str:
    return "".join(" " if unicodedata.category(character) in ("Cc", "Cf", "Cs") else character for character in text)


class Numeral(NamedTuple):
    written: str
    readings: tuple[str, ...]
    """The literals that it can stand for. `2,5` may be one number or two."""
    is_percentage: bool
    in_word: bool
    """As in `v2` and `p99`."""

    @property
    def is_rate(self) -> bool:
        return not self.in_word and (self.is_percentage or bool(re.fullmatch(r"0?\.\d+", self.written)))

    @property
    def values(self) -> set[Fraction]:
        """What may stand for it in a draft: 30 as itself, as 0.3, or as the 0.7 or 1.3 that 30% leaves."""
        plain = {Fraction(each) for each in self.readings}
        shares = {each / 100 for each in plain} | {each for each in plain if each < 1}
        return plain | shares | {1 + sign * each for each in shares for sign in (1, -1)}


def numerals_in(text: str) -> list[Numeral]:
    found = []
    for match in _WRITTEN.finditer(text):
        digits = "".join(str(unicodedata.decimal(each, each)) for each in match[1])
        in_word = text[: match.start()][-1:].isalpha()
        found.append(Numeral(match[0], _readings(digits, bool(match[2])), bool(match[2]), in_word))
    return found


def _readings(digits: str, is_percentage: bool) -> tuple[str, ...]:
    if _THOUSANDS.fullmatch(digits):
        return (digits.replace(",", ""),)
    decimal_comma = [digits.replace(",", ".")] * bool(re.fullmatch(r"\d+,\d+", digits))
    if decimal_comma and is_percentage:
        return (*decimal_comma,)
    parts = [each for part in digits.split(",") for each in (part.split(".") if part.count(".") > 1 else [part])]
    return (*decimal_comma, *(re.sub(r"^0+(?=\d)", "", each) for each in parts if each))


def literals_in(notation: str) -> dict[str, Fraction]:
    """The numbers in a line of a draft, as written and by value. Digits in names and in quotes are not numbers."""
    matches = (match for match in _LITERAL.finditer(notation) if match[1])
    return {match[0]: Fraction(match[1]) / (100 if match[2] else 1) for match in matches}
