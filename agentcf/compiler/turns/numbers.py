"""Correct one number in the model, where the words leave no doubt which. That needs no language model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.english.lexicon import NEGATORS, akin, words_of
from agentcf.compiler.english.passages import statement_passages
from agentcf.compiler.english.phrases import clauses_of
from agentcf.compiler.numerals import Number, find_numbers
from agentcf.compiler.sentences import split_sentences
from agentcf.compiler.stories.variables import Variable, spoken_of
from agentcf.compiler.turns.context import Context
from agentcf.compiler.turns.wording import Said
from agentcf.language.answer import Reading

_BEFORE_OLD = re.compile(r"(?i),? ?(?:(?:and )?not|n't|instead of|rather than|from|change|replace)(?: the| on)? \$?$")
_REMARKS = re.compile(r"(?i)\b(?:change|update|rate|number|figure|value|more like|closer to|nearer)\b")


@dataclass(frozen=True)
class _Place:
    """A number in a line, with the words of the passage that gave it."""

    reading: Reading
    number: Number
    passage: str
    sentence: str


def corrected(said: Said, context: Context, variables: Sequence[Variable]) -> tuple[Reading, Reading] | None:
    """The line that the sentence restates with another number, and what that line becomes."""
    text, old = without_old_number(said.text)
    numbers = [each for each in find_numbers(text) if not each.may_be_a_pronoun]
    if len(numbers) != 1 or said.adds:
        return None
    new = numbers[0]
    was_observed = old and any(each.value == old.value for each in find_numbers(" ; ".join(context.observed)))
    if was_observed or (cues.ONE_CASE.search(text) and not new.is_share):
        return None  # It corrects the case, not the model.
    words = _REMARKS.sub("", text)
    places = [place for reading in context.lines for place in _places(reading) if place.number.is_share == new.is_share]
    if old:
        places = [place for place in places if place.number.value == old.value]
    if _stems(words):
        places = [place for place in places if _restates(words, place.passage, variables, loosely=bool(old))]
        nearest = min((len(_stems(place.passage)) for place in places), default=0)
        places = [place for place in places if len(_stems(place.passage)) == nearest]
    elif said.corrects or old:
        places = [place for place in places if place.reading.line in context.latest] or places
        if len(places) != 1:
            raise CannotCompile(f"It is not clear which number {new.written} replaces. Say the whole sentence again.")
    else:
        return None
    if len(places) != 1 or len(spots := _spots(places[0])) != 1:
        return None
    place, (spot,) = places[0], spots
    line = place.reading.line
    passage = place.passage[: place.number.start] + new.written + place.passage[place.number.end :]
    sentence = place.sentence.replace(place.passage, passage, 1) if place.reading.sentence else None
    return place.reading, Reading(line=line[: spot.start] + new.literal + line[spot.end :], sentence=sentence)


def without_old_number(text: str) -> tuple[str, Number | None]:
    """From "20%, not 10%" or "from 10% to 20%", the 10% that is withdrawn."""
    numbers = find_numbers(text)
    for number in numbers if len(numbers) == 2 else ():
        if found := _BEFORE_OLD.search(text[: number.start]):
            return text[: found.start()] + text[number.end :], number
    return text, None


def _places(reading: Reading) -> Iterator[_Place]:
    if not reading.sentence:
        yield from (_Place(reading, number, reading.line, "") for number in find_numbers(reading.line))
    for sentence in split_sentences(reading.sentence or ""):
        for passage in statement_passages(sentence):
            places = (_Place(reading, number, passage.text, reading.sentence or "") for number in passage.numbers)
            yield from filter(_spots, places)


def _spots(place: _Place) -> list[Number]:
    return [each for each in find_numbers(place.reading.line) if each.value == place.number.value]


def _restates(words: str, passage: str, variables: Sequence[Variable], loosely: bool) -> bool:
    """Whether the words say nothing that the passage does not, and about the same things."""
    theirs = _stems(passage)
    if not all(any(akin(each, other) for other in theirs) for each in _stems(words)):
        return False
    named, alike = (spoken_of(each, variables, surely=True) for each in (words, passage))
    is_same = _turns(words) == _turns(passage) and named in (alike, set())
    return is_same or loosely


def _stems(text: str) -> set[str]:
    return {each for clause in clauses_of(text) for each in clause.stems if not each.isdigit()} - {"bernoulli"}


def _turns(text: str) -> tuple[list[str], bool]:
    """What the text denies, and whether it speaks of the remaining cases."""
    denied = [word.stem for each in clauses_of(text) for word in each.words if word.negations]
    if not denied and NEGATORS & {*words_of(text)}:
        denied = [""]  # As in "when it does not".
    return denied, bool(cues.OTHERWISE.search(text))
