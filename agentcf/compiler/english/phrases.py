"""A phrase as the words that say something, and how far two phrases say the same."""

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
    denies,
    is_lesser,
    is_past,
    is_plural,
    is_state,
    is_unwelcome,
    relation,
    stem,
    verbs,
    word_set,
    words_of,
)
from agentcf.compiler.numerals import find_numbers

_BEFORE_NO_VERB = DETERMINERS - {"this", "that", "those", "these", "each"} | word_set("of to in on at by for with from")
_ADVERBS = word_set("only also always never just still then both")
_AVERTS = frozenset(map(stem, ("survive", "save", "dodge", "fix", "cure", "withstand")))
_PERIODS = word_set("day week month year step round stage turn hour time period")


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
    def key(self) -> tuple[Word, ...]:
        """What is said, or all of it if it only names a thing."""
        said = [word for word in self.words if word.is_said and not word.is_label]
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
    names = {each.lower() for each in re.findall(r"(?<=\w )[A-Z][a-z]+|^[A-Z][a-z]+$", text)} - FUNCTION_WORDS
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
        negations *= is_light
    telling = [word for word in words if not word.is_light]
    negated = sum(token in NEGATORS for token in tokens) % 2 == 1
    return Phrase(text.strip(" ,.;:?!"), tuple(telling or words), negated, verb is not None)


def clauses_of(text: str) -> list[Phrase]:
    """A rough cut, for when it only matters what the text speaks of."""
    parts = re.split(
        r"(?i)[,;:.?()](?!\d)|\b(?:and|or|but|if|when|whenever|unless|because|while|with|who|plus|minus)\b", text
    )
    return [phrase for part in parts if not (phrase := phrase_of(part)).is_empty]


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
    return not after or after[0] in word_set("on for when if and or but would anyway too")


def _without_amounts(text: str) -> str:
    """A number stays only as a label: "pump 2" or "day 3", but not "took 2 hours"."""
    for number in reversed(find_numbers(text)):
        before = words_of(text[: number.start])[-1:]
        after = words_of(text[number.end :])[:1]
        follows_noun = (
            before and before[0] not in FUNCTION_WORDS and not is_past(before[0]) and not is_plural(before[0])
        )
        counts = after and is_plural(after[0]) and stem(after[0]) not in verbs() and after[0] not in FUNCTION_WORDS
        is_label = number.literal.isdigit() and len(number.literal) < 3 and follows_noun and not counts
        if is_label and (number.written.isdigit() or before[0] in _PERIODS):
            text = f"{text[: number.start]}{number.literal}{text[number.end :]}"
        elif "coin" not in number.written:
            text = text[: number.start] + text[number.end :]
    return text


@dataclass(frozen=True)
class Match:
    """A phrase held against an earlier one, word by word."""

    phrase: Phrase
    earlier: Phrase
    pairs: tuple[tuple[Word, Word], ...]
    strength: float
    flips: int

    @property
    def rest(self) -> list[Word]:
        return [word for word in self.phrase.words if all(word is not own for own, _ in self.pairs)]

    @property
    def missed(self) -> list[Word]:
        return [word for word in self.earlier.words if all(word is not theirs for _, theirs in self.pairs)]

    @property
    def has_key(self) -> bool:
        return any(theirs in self.earlier.key for _, theirs in self.pairs)

    @property
    def is_literal(self) -> bool:
        """Whether some word is shared, and not only a meaning."""
        return any((found := relation(own.stem, theirs.stem)) and found.strength > 0.8 for own, theirs in self.pairs)

    @property
    def is_exact(self) -> bool:
        """Whether the two differ at most by opposites, or by a word for working or failing."""
        return all(is_state(word.stem) for word in (*self.rest, *self.missed))

    @property
    def is_part(self) -> bool:
        """Whether the phrase only repeats some of the earlier one, as "it freezes" does "the pipe freezes"."""
        says_more = [word for word in self.rest if not is_state(word.stem) or not self.has_key]
        return not says_more and (self.has_key or not self.phrase.key[0].is_said)

    @property
    def is_whole(self) -> bool:
        """Whether the phrase repeats all of the earlier one."""
        return all(is_state(word.stem) for word in self.missed) and (self.has_key or self._is_state_of_it)

    @property
    def _is_state_of_it(self) -> bool:
        return any(is_state(word.stem) for word in self.rest)

    @property
    def denied(self) -> bool | None:
        """Whether the phrase denies the earlier one, or None if the words do not settle that."""
        flips = self.flips + self.phrase.negated + self.earlier.negated
        own = [word.stem for word in self.rest if not word.is_label]
        theirs = [word.stem for word in self.missed if word in self.earlier.key]
        if self.has_key or not own or not theirs or (all(map(is_state, theirs)) and any(map(is_state, own))):
            is_trouble = any(map(is_unwelcome, self.earlier.stems))
            lacks = (
                any(map(denies, own))
                or (is_trouble and bool(_AVERTS & {*own}))
                or (not theirs and any(map(is_lesser, own)))
            )
            return (flips + lacks + (any(map(denies, theirs)) or (not own and any(map(is_lesser, theirs))))) % 2 == 1
        ratings = [
            next((rating for rating in map(is_unwelcome, each) if rating is not None), None) for each in (own, theirs)
        ]
        if None not in ratings:
            return (flips + (ratings[0] != ratings[1])) % 2 == 1
        return (flips + 1) % 2 == 1 if any(map(denies, own)) else None


def compare(phrase: Phrase, earlier: Phrase) -> Match | None:
    """None if they share nothing, or carry different labels, as "pump A" and "pump B" do."""
    own_labels, labels = ({word.text for word in each.words if word.is_label} for each in (phrase, earlier))
    if own_labels and labels and not own_labels & labels:
        return None
    possible = [
        (found, own, theirs)
        for own in phrase.words
        for theirs in earlier.words
        if (found := relation(own.stem, theirs.stem))
    ]
    pairs: list[tuple[Word, Word]] = []
    strength, flips = 0.0, 0
    for found, own, theirs in sorted(possible, key=lambda each: -each[0].strength):
        if all(own is not one and theirs is not other for one, other in pairs):
            pairs.append((own, theirs))
            strength += found.strength * (0.5 if is_state(own.stem) and is_state(theirs.stem) else 1)
            flips += found.opposite
    match = Match(phrase, earlier, tuple(pairs), strength, flips)
    only_states = all(is_state(own.stem) or own.text in LABELS for own, _ in pairs)
    is_another = (
        only_states and any(not word.is_said for word in match.rest) and match.missed and not own_labels & labels
    )
    return match if pairs and not is_another else None
