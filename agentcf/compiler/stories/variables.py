"""A variable in the user's words, and which variable a phrase speaks of."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from agentcf.compiler.english.matches import Match, compare
from agentcf.compiler.english.phrases import Phrase, Word, clauses_of, phrase_of


@dataclass(frozen=True)
class Variable:
    name: str
    gloss: tuple[str, ...] = ()
    """The stems of the phrase that introduced it. A chat keeps them between turns."""
    numeric: bool = False
    values: tuple[str, ...] = ()
    """Its values, if they are text."""
    said_as: tuple[Phrase, ...] = ()
    """Phrases that hold just when it does."""
    unit: str = ""

    @cached_property
    def phrases(self) -> tuple[Phrase, ...]:
        if self.said_as:
            return self.said_as
        name = phrase_of(re.sub(r"_|(?<=[a-z])(?=[A-Z\d])", " ", self.name).lower())
        name = name if name.words else Phrase(self.name, (Word(self.name.lower()),))
        return (name, Phrase(name.text, tuple(map(Word, self.gloss)))) if self.gloss else (name,)

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(each for phrase in self.phrases for each in phrase.stems)


@dataclass(frozen=True)
class Candidate:
    variable: Variable
    match: Match
    evidence: float
    """The shared words, each counting for less the more variables have it."""

    @property
    def is_sure(self) -> bool:
        return self.match.is_exact or self.match.is_part or self.match.is_whole

    @property
    def rank(self) -> float:
        match = self.match
        completeness = len(match.pairs) / len(match.earlier.words) + len(match.pairs) / len(match.phrase.words)
        return match.strength + self.evidence + completeness + (match.is_exact and match.is_literal) + match.has_key / 2


def candidates(phrase: Phrase, variables: Collection[Variable], ignored: Collection[str] = ()) -> list[Candidate]:
    """The variables that share something with the phrase, the best first. `ignored` are stems that tell nothing."""
    owners = Counter(each for variable in variables for each in variable.stems)
    found = []
    for variable in variables:
        matches = [compare(phrase.ignoring(ignored), each.ignoring(ignored)) for each in variable.phrases]
        own = [
            Candidate(variable, match, sum(1 / owners[theirs.stem] for _, theirs in match.pairs))
            for match in filter(None, matches)
        ]
        found += [max(own, key=lambda each: each.rank)] if own else []
    return sorted(found, key=lambda each: -each.rank)


def named_in(phrase: Phrase, variables: Collection[Variable], ignored: Collection[str] = ()) -> list[Candidate]:
    """Each variable that the phrase speaks of, in its order, matched against its own part of the phrase."""
    found: list[Candidate] = []
    rest = phrase
    while rest.words:
        others = [
            each for each in candidates(rest, variables, ignored) if all(each.variable is not f.variable for f in found)
        ]
        if found:
            others = [each for each in others if _stands_out(each) and not rest.is_empty]
        if not others:
            break
        found.append(others[0])
        rest = rest.less(others[0].match.shared)
    if len(found) < 2:
        return found

    places = {phrase.words.index(own): index for index, each in enumerate(found) for own, _ in each.match.pairs}
    owner = [places[min(places, key=lambda place: (abs(place - at), -place))] for at in range(len(phrase.words))]
    parts = []
    for index in sorted({*owner}, key=lambda each: max(place for place, own in places.items() if own == each)):
        part = phrase.only(word for word, own in zip(phrase.words, owner, strict=True) if own == index)
        match = compare(part.ignoring(ignored), found[index].match.earlier) or found[index].match
        parts.append(Candidate(found[index].variable, match, found[index].evidence))
    return parts


def spoken_of(text: str, variables: Collection[Variable], surely: bool = False) -> set[str]:
    """The variables that some clause of the text is about."""
    found = [each for clause in clauses_of(text) for each in named_in(clause, variables)]
    return {each.variable.name for each in found if not surely or each.is_sure or each.match.has_key}


def _stands_out(candidate: Candidate) -> bool:
    """Whether words left over from one variable are enough to name another."""
    match = candidate.match
    is_whole_key = not any(word in match.earlier.key for word in match.missed) or all(w.is_said for w in match.missed)
    is_said = (match.has_key and is_whole_key) or (match.is_exact and len(match.phrase.words) > 1)
    return (
        is_said and match.is_literal and candidate.evidence >= 0.5 and not all(own.is_label for own, _ in match.pairs)
    )
