"""Which words mean the same or the opposite, and which name something unwelcome."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from agentcf.compiler.english.lexicon import akin, lines_of, listed, stem

_STATES = 0
"""The thesaurus's line of words for working and failing."""
_LESSER = frozenset(map(stem, ("low", "small", "poor", "weak", "little", "short")))
_NEGATIVE_PREFIX = re.compile(r"(?P<sure>un|non)|in|im|ir|dis|de|mis")


class _Thesaurus(NamedTuple):
    sides: dict[str, dict[int, bool]]
    """For each stem, the lines that it is on, and whether it is among the opposites there."""
    topics: dict[str, set[int]]
    rated: set[int]
    """The lines whose first side is the welcome one."""


@cache
def _thesaurus() -> _Thesaurus:
    found = _Thesaurus({}, {}, set())
    for number, line in enumerate(lines_of("thesaurus.txt")):
        topics, _, words = line.removeprefix("+").rpartition(":")
        if line.startswith("+"):
            found.rated.add(number)
        for topic in topics.split():
            found.topics.setdefault(stem(topic), set()).add(number)
        for side, half in enumerate(words.split("/")):
            for word in half.split():
                found.sides.setdefault(stem(word), {}).setdefault(number, side == 1)
    return found


class Relation(NamedTuple):
    strength: float
    opposite: bool


@lru_cache(maxsize=100_000)
def relation(one: str, other: str) -> Relation | None:
    """How two stems are related, if they are. Most things can work or fail, so that alone relates nothing."""
    if akin(one, other):
        return Relation(1.0 if one == other else 0.95, False)
    if _negates(one, other) or _negates(other, one):
        return Relation(0.9, True)
    short, long = sorted((one, other), key=len)
    if len(short) > 3 and len(long) - len(short) > 3 and long.endswith(short):
        return Relation(0.6, False)  # A tailwind is a wind.
    sides, topics, _ = _thesaurus()
    own, theirs = sides.get(one, {}), sides.get(other, {})
    if lines := sorted(own.keys() & theirs.keys() - {_STATES}):
        return Relation(0.7, own[lines[0]] != theirs[lines[0]])
    for topic, placed in ((one, theirs), (other, own)):
        if lines := sorted(topics.get(topic, set()) & placed.keys()):
            return Relation(0.6, placed[lines[0]])
    return None


def is_state(word: str) -> bool:
    """Whether a stem only says that something works, or does not."""
    return _STATES in _thesaurus().sides.get(word, {})


def is_quality(word: str) -> bool:
    """Whether a stem has an opposite, as "warm" and "broken" have."""
    sides = _thesaurus().sides
    return any(other.get(line) is (not side) for line, side in sides.get(word, {}).items() for other in sides.values())


def denies(word: str) -> bool:
    """Whether a stem takes away the thing that it is said of."""
    return _thesaurus().sides.get(word, {}).get(_STATES, False)


def _negates(one: str, other: str) -> bool:
    """Whether the first is the second with a negative prefix or ending, as "unsafe" and "harmless" are."""
    if one in (f"{other}les", f"{other}eles"):
        return True
    prefix = _NEGATIVE_PREFIX.match(one)
    return bool(prefix and len(other) > (2 if prefix["sure"] else 4) and akin(other, one[prefix.end() :]))


def is_same_word(one: str, other: str) -> bool:
    """Whether two stems are related by their spelling, as "safe" and "unsafe" are, and not only by meaning."""
    found = relation(one, other)
    return found is not None and found.strength > 0.8


def is_lesser(word: str) -> bool:
    """Whether a stem is the low end of a scale, so that "low status" is a lack of status."""
    return word in _LESSER


def is_unwelcome(word: str) -> bool | None:
    """True for "late", False for "punctual", and None for a stem that is neither."""
    sides, _, rated = _thesaurus()
    found = {side for line, side in sides.get(word, {}).items() if line in rated}
    if len(found) == 1:
        return found.pop()
    return True if word in listed("troubles.txt") else None


def differ_in_welcome(one: Iterable[str], other: Iterable[str]) -> bool | None:
    """Whether just one of two runs of stems is bad news, or None if either is neither good nor bad."""
    own, theirs = (next((r for r in map(is_unwelcome, each) if r is not None), None) for each in (one, other))
    return None if own is None or theirs is None else own != theirs
