"""Outcomes that are written as words or letters."""

from collections.abc import Iterable

from agentcf.tables.numerals import MISSING, read_numeral

_WORDS = {
    **dict.fromkeys(("true", "yes", "pass", "passed", "correct", "success", "succeeded", "\u2713", "\u2705"), 1.0),
    **dict.fromkeys(("false", "no", "fail", "failed", "incorrect", "failure", "\u2717", "\u274c"), 0.0),
}
_LETTERS = (
    ({"y": 1.0, "n": 0.0}, "yn"),
    ({"t": 1.0, "f": 0.0}, "tf"),
    ({"p": 1.0, "f": 0.0}, "f"),
    ({"c": 1.0, "i": 0.0, "p": 0.5, "n": 0.0}, "ci"),  # Inspect's correct, incorrect, partial and no answer.
)
"""Each scale, and the letters of which a column needs one to be on it. `P` and `N` alone could be any of several."""


def read_grades(texts: Iterable[str]) -> list[float | None]:
    """The number for each of a column's distinct texts: NaN if it is missing, and None if it is no grade."""
    words = [text.lower() for text in texts]
    letters = {word for word in words if len(word) == 1 and word.isalpha()}
    scale = next((scale for scale, telling in _LETTERS if letters <= scale.keys() and letters & {*telling}), {})
    known = dict.fromkeys(MISSING, float("nan")) | _WORDS | scale
    return [known.get(word, read_numeral(word, ".")) for word in words]


def has_grades(texts: Iterable[str]) -> bool:
    texts = [text for text in texts if text.lower() not in MISSING and read_numeral(text, ".") is None]
    return any(grade is not None for grade in read_grades(texts))
