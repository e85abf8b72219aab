"""A phrase as the words that say something."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from agentcf.compiler.english.lexicon import (
    AUXILIARIES,
    DETERMINERS,
    FUNCTION_WORDS,
    LABELS,
    LIGHT_STEMS,
    NEGATORS,
    PRONOUNS,
    is_past,
    is_plural,
    stem,
    verbs,
    word_set,
    words_of,
)
from agentcf.compiler.numerals import Number, find_numbers

_BEFORE_NO_VERB = DETERMINERS - {"this", "that", "those", "these", "each"} | word_set("of to in on at by for with from")
_ADVERBS = word_set("only also always never just still then both")
_PERIODS = word_set("day week month year step round stage turn hour time period")
_AFTER_ON = word_set("on for when if and or but would anyway too")
_PROPER_NAME = re.compile(r"(?<=\w )[A-Z][a-z]+|^[A-Z][a-z]+$")
_CLAUSE_END = re.compile(
    r"(?i)[,;:.?()](?!\d)|\b(?:and|or|but|if|when|whenever|unless|because|while|with|who|plus|minus)\b"
)


@dataclass(frozen=True)
class Word:
    text: str
    is_said: bool = False
    """Whether it is said of the subject, instead of being part of it."""
    negations: int = 0
    is_light: bool = False

    @property
    def stem(self) -> str:
        return self.text if self.is_label else stem(self.text)

    @property
    def is_label(self) -> bool:
        return len(self.text) == 1 or self.text.isdigit() or (self.text in LABELS and not self._is_left_behind)

    @property
    def _is_left_behind(self) -> bool:
        return self.text == "left" and self.is_said


@dataclass(frozen=True)
class Phrase:
    text: str
    words: tuple[Word, ...]
    """Those that say something. If none does, the light ones."""
    negated: bool = False
    has_verb: bool = False

    def __invert__(self) -> "Phrase":
        return replace(self, negated=not self.negated)

    @property
    def stems(self) -> tuple[str, ...]:
        return tuple(word.stem for word in self.words)

    @property
    def is_empty(self) -> bool:
        return all(word.is_light for word in self.words)

    @property
    def said(self) -> tuple[Word, ...]:
        """The words of the predicate: "runs" in "the old pump runs"."""
        return tuple(word for word in self.words if word.is_said)

    @property
    def subject(self) -> tuple[Word, ...]:
        return tuple(word for word in self.words if not word.is_said)

    @property
    def key(self) -> tuple[Word, ...]:
        """What is said, or all of it if it only names a thing."""
        said = [word for word in self.said if not word.is_label]
        return tuple(said or [word for word in self.words if not word.is_label] or self.words)

    def only(self, words: Iterable[Word]) -> "Phrase":
        """Part of the phrase. A negation goes with the word that follows it."""
        kept = tuple(words)
        negated = sum(word.negations for word in kept) % 2 == 1
        return Phrase(" ".join(word.text for word in kept), kept, negated, any(word.is_said for word in kept))

    def less(self, words: Collection[Word]) -> "Phrase":
        """The rest of the phrase, with whatever negation the removed words do not take."""
        kept = tuple(word for word in self.words if word not in words)
        return replace(self, words=kept, negated=self.negated != self.only(words).negated)

    def ignoring(self, stems: Collection[str]) -> "Phrase":
        """Without these stems, unless that leaves nothing."""
        return replace(self, words=tuple(word for word in self.words if word.stem not in stems) or self.words)


@lru_cache(maxsize=4096)
def phrase_of(text: str) -> Phrase:
    tokens = words_of(_without_amounts(text.replace("_", " ")))
    names = {each.lower() for each in _PROPER_NAME.findall(text)} - FUNCTION_WORDS
    verb = verb_place(tokens)
    words: list[Word] = []
    negations = 0
    for place, token in enumerate(tokens):
        negations += token in NEGATORS
        if token in FUNCTION_WORDS or (token == "on" and not _is_switched_on(tokens, place)):
            continue
        is_light = stem(token) in LIGHT_STEMS and token not in names
        is_said = verb is not None and place >= verb
        words.append(Word(token, is_said, 0 if is_light else negations, is_light))
        if not is_light:
            negations = 0
    telling = [word for word in words if not word.is_light]
    negated = sum(token in NEGATORS for token in tokens) % 2 == 1
    return Phrase(text.strip(" ,.;:?!"), tuple(telling or words), negated, verb is not None)


def clauses_of(text: str) -> list[Phrase]:
    """A rough cut, for when it only matters what the text speaks of."""
    return [phrase for part in _CLAUSE_END.split(text) if not (phrase := phrase_of(part)).is_empty]


def has_label(words: Iterable[Word]) -> bool:
    return any(word.is_label for word in words)


def verb_place(tokens: list[str]) -> int | None:
    """Where the predicate starts."""
    possible = [
        place
        for place, token in enumerate(tokens)
        if place and token not in FUNCTION_WORDS and tokens[place - 1] not in _BEFORE_NO_VERB
    ]

    def agrees(place: int) -> bool:
        token, before = tokens[place], tokens[place - 1 - (tokens[place - 1] in _ADVERBS)]
        return is_past(token) or before in PRONOUNS or before == "not" or is_plural(token) != is_plural(before)

    helping = [place for place, token in enumerate(tokens) if token in AUXILIARIES or token == "to"][:1]
    known = [place for place in possible if stem(tokens[place]) in verbs() and agrees(place)]
    if helping and tokens[helping[0]] != "to":
        return min([*helping, *(place for place in known if tokens[place - 1] in PRONOUNS)])
    guessed = [place for place in possible if is_past(tokens[place]) or tokens[place - 1] in PRONOUNS]
    guessed += [place for place in possible if is_plural(tokens[place]) and tokens[0] in DETERMINERS]
    after_a_plural = [place for place in possible if is_plural(tokens[place - 1]) and not is_plural(tokens[place])]
    opens = [0] if len(tokens) > 1 and stem(tokens[0]) in verbs() and tokens[1] in DETERMINERS else []
    return next(iter(opens + known + sorted(guessed) + after_a_plural), None)


def _is_switched_on(tokens: list[str], place: int) -> bool:
    """As in "the heater is on", but not in "it rains on Monday"."""
    after = tokens[place + 1 : place + 2]
    return not after or after[0] in _AFTER_ON


def _without_amounts(text: str) -> str:
    for number in reversed(find_numbers(text)):
        if _is_a_label(number, text):
            text = f"{text[: number.start]}{number.literal}{text[number.end :]}"
        elif "coin" not in number.written:
            text = text[: number.start] + text[number.end :]
    return text


def _is_a_label(number: Number, text: str) -> bool:
    """As in "pump 2" or "day three", but not "took 2 hours"."""
    if not number.literal.isdigit() or len(number.literal) > 2:
        return False
    before = next(reversed(words_of(text[: number.start])), "")
    after = next(iter(words_of(text[number.end :])), "")
    if not before or before in FUNCTION_WORDS or is_past(before) or is_plural(before):
        return False
    counts = is_plural(after) and stem(after) not in verbs() and after not in FUNCTION_WORDS
    return not counts and (number.written.isdigit() or before in _PERIODS)
