"""What each variable means in the user's words, and whether a clause affirms or denies it.

A small model picks the right variable far more often than the right sign. So where the words of a clause settle the
sign, code decides, and the model's choice stands only where they do not.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from agentcf.compiler.interleaved.lexicon import (
    FUNCTION_WORDS,
    LABELS,
    LIGHT_STEMS,
    NEGATORS,
    POLES,
    WORKING,
    akin,
    is_inflected,
    negates,
    stem,
    word_set,
    words_of,
)
from agentcf.compiler.numerals import find_numbers

_BOUNDARY = re.compile(
    r"[,;:()]|(?=\b(?:and|or|nor|but|if|when|whenever|unless|except|because|while|whereas|so|then|although|though"
    r"|yet|with|without|despite|provided|who|among|as long as|plus|minus)\b)|\bwithout (?:it|them|one)\b"
    r"|(?<!\bis )(?<!\bare )(?<!\bwas )(?<!\bwere )(?<!\bbeen )(?<!\bnot )(?=\bgiven\b)"
    r"|\b(?:affects?|influences?|causes?|leads? to|triggers?|needs?|requires?)\b"
    r"|(?<=\w) makes?(?= (?:the|an?|you|it) )",
    re.IGNORECASE,
)
_ARTICLES = word_set("the a an")
_SUBJECTS = word_set("i you he she we they people someone nobody")
_BE = word_set("is are was were be been")
_VERBS = word_set("is are was were has have had does do did it there the a an")


@dataclass(frozen=True)
class Clause:
    words: tuple[str, ...]
    """The words that say something, as written."""
    negated: bool | None
    """None where a negation in an earlier clause may reach this one."""
    opener: str = ""
    after_negators: tuple[str, ...] = ()
    """The stem that follows each negation."""
    capitalised: frozenset[str] = frozenset()
    """The stems of what may be proper names."""
    has_number: bool = False

    @property
    def excepted(self) -> bool:
        return self.opener in ("unless", "except")

    @cached_property
    def stems(self) -> tuple[str, ...]:
        return tuple(stem(word) for word in self.words)


@dataclass(frozen=True)
class Variable:
    name: str
    gloss: tuple[str, ...] = ()
    """The stems of the clause that introduced it."""
    numeric: bool = False
    values: tuple[str, ...] = ()
    """Its values, if they are text."""

    @cached_property
    def stems(self) -> frozenset[str]:
        return name_stems(self.name).union(self.gloss, *map(name_stems, self.values))


def name_stems(name: str) -> frozenset[str]:
    words = _name_words(name)
    telling = [word for word in words if word not in FUNCTION_WORDS - {"a"} and stem(word) not in LIGHT_STEMS]
    return frozenset(stem(word) for word in telling or words)


def clauses_of(text: str, named: Iterable[str] = ()) -> list[Clause]:
    """`named` are stems that count though they are light, because a variable is named after them."""
    light = LIGHT_STEMS - {*named}
    clauses: list[Clause] = []
    parts = _BOUNDARY.split(text)
    for part, following in zip(parts, [*parts[1:], ""], strict=True):
        words = words_of(_without_spelt_numbers(part))
        words += _shared_predicate(words, words_of(following))
        telling = [(place, word.lower()) for place, word in enumerate(words) if _tells(words, place, light)]
        if not telling:
            continue
        negators = [place for place, word in enumerate(words) if word in NEGATORS]
        negated: bool | None = len(negators) % 2 == 1
        if clauses and words[0] in ("and", "or"):
            is_bare = not negated and not _VERBS & {*words[2:]}
            if clauses[-1].excepted or (words[0] == "or" and is_bare and clauses[-1].negated is not False):
                negated = None
        clauses.append(
            Clause(
                words=tuple(word for _, word in telling),
                negated=negated,
                opener=words[0],
                after_negators=tuple(
                    next((stem(word) for at, word in telling if at > place), "") for place in negators
                ),
                capitalised=frozenset(stem(word.lower()) for word in re.findall(r"\b[A-Z]\w+", part)),
                has_number=bool(find_numbers(part)),
            )
        )
    return clauses


def _without_spelt_numbers(text: str) -> str:
    for number in find_numbers(text):
        if not number.written[0].isdigit() and not re.search("coin|(?i:^one$)", number.written):
            text = text.replace(number.written, "")
    return text


def _tells(words: list[str], place: int, light: frozenset[str]) -> bool:
    word = words[place]
    if word == "on":  # As in "is on", but not in "rains on 30% of days".
        return place == len(words) - 1 or (place > 0 and words[place - 1] in _BE and words[place + 1] not in _ARTICLES)
    if word.isdigit():  # As in "pump 2 fails", but not in "took 2 hours".
        follows_noun = place > 0 and words[place - 1] not in FUNCTION_WORDS and not is_inflected(words[place - 1])
        after = words[place + 1] if place + 1 < len(words) else ""
        return len(word) == 1 and follows_noun and (after in _VERBS - _ARTICLES or _is_working(stem(after)))
    return word not in FUNCTION_WORDS and stem(word) not in light


def _shared_predicate(words: list[str], following: list[str]) -> list[str]:
    """In "the network and the database are down", "are down" is said of the network too."""
    if not words or following[:1] not in (["and"], ["or"], ["nor"]):
        return []
    if (_VERBS - _ARTICLES | _SUBJECTS) & {*words} or any(map(is_inflected, words)) or stem(words[-1]) in POLES:
        return []
    verbs = word_set("are were both") if following[0] == "and" else _BE | {"had"}
    verb = next((place for place, word in enumerate(following) if word in verbs), None)
    if verb and following[verb - 1] not in FUNCTION_WORDS:
        return following[verb:]
    is_singular = following[-1].endswith("s") or bool(_BE & {*following})
    return following[-1:] if _is_working(stem(following[-1])) and not (following[0] == "and" and is_singular) else []


def opposed(one: str, other: str) -> bool | None:
    """False for two stems that mean the same, True for opposites, None if they are unrelated."""
    if akin(one, other):
        return False
    if negates(one, other):
        return True
    if one in POLES and other in POLES and POLES[one][0] == POLES[other][0]:
        return POLES[one][1] != POLES[other][1]
    return None


def shared(clause: Clause, stems: frozenset[str]) -> frozenset[str]:
    """The clause's stems that speak of these. Most things can work or fail, so that alone links nothing."""
    related = {each for each in clause.stems if any(opposed(each, other) is not None for other in stems)}
    generic = all(_is_working(each) and not any(akin(each, other) for other in stems) for each in related)
    return frozenset() if generic and len(clause.stems) > len(related) else frozenset(related)


def labels(stems: Iterable[str]) -> set[str]:
    return {each for each in stems if len(each) == 1 or each.isdigit() or each in LABELS}


def is_about_another(clause: Clause, variable: Variable) -> bool:
    """Whether the two carry different labels, as "pump A" and "pump B" do."""
    theirs, own = labels(clause.stems), labels(variable.stems)
    return bool(theirs and own and not theirs & own)


def fit(clause: Clause, variable: Variable) -> tuple[float, float]:
    """How well a clause speaks of a variable: by the clause's words that it explains, then by its own that are used."""
    explained = shared(clause, variable.stems)
    exact = {each for each in explained if any(akin(each, own) for own in variable.stems)}
    weight = sum(0.5 if _is_working(each) else 1.0 if each in exact else 0.9 for each in explained)
    used = [own for own in variable.stems if any(opposed(own, each) is not None for each in explained)]
    named = name_stems(variable.name)
    return weight, len(used) / len(variable.stems) + len(named & {*used}) / len(named)


def candidates(clause: Clause, variables: Iterable[Variable]) -> list[Variable]:
    """The variables that a clause may speak of, less those whose share of it another explains better."""
    possible = [variable for variable in variables if not is_about_another(clause, variable)]
    found = [(variable, words) for variable in possible if (words := shared(clause, variable.stems))]

    def named_whole(variable: Variable) -> bool:
        return all(any(opposed(own, each) is not None for each in clause.stems) for own in name_stems(variable.name))

    def outdone(variable: Variable, words: frozenset[str]) -> bool:
        telling = {each for each in words if not _is_working(each)} or words
        return any(
            (telling <= theirs and fit(clause, other) > fit(clause, variable))
            or (_last_stem(other) == _last_stem(variable) and named_whole(other) and not named_whole(variable))
            for other, theirs in found
        )

    return [variable for variable, words in found if not outdone(variable, words)]


def clearly_named(clause: Clause, variables: Iterable[Variable]) -> list[Variable]:
    """The candidates whose whole name the clause has, or its last word, which is usually what is said of a thing."""

    def named(variable: Variable) -> bool:
        stems = name_stems(variable.name)
        last = stems & {_last_stem(variable)}
        needed = [each for each in (last if last and not _is_working(*last) else stems) if not _is_working(each)]
        return all(any(opposed(own, each) is not None for each in clause.stems) for own in needed or stems)

    return [variable for variable in candidates(clause, variables) if named(variable)]


def denies(clause: Clause, variable: Variable, others: frozenset[str] = frozenset()) -> bool | None:
    """Whether the clause says that the variable is false, or None if its words do not settle that.

    `others` are the stems of other variables in the same clause.
    """
    own = variable.stems
    stems = [each for each in clause.stems if each in own or not any(akin(each, other) for other in others)]
    negated = clause.negated
    if negated is not None and len(stems) < len(clause.stems):
        # Of two things in one clause, a negation belongs to the one that follows it.
        owners = [
            [any(opposed(word, each) is not None for each in group) for group in (own, others)]
            for word in clause.after_negators
        ]
        negated = None if any(mine == theirs for mine, theirs in owners) else sum(mine for mine, _ in owners) % 2 == 1
    if negated is None:
        return None

    flips, unknown = int(negated), False
    uncovered = set(own)
    if working := [each for each in stems if _is_working(each)]:
        flips += _any_failing(working) != _any_failing(own)
        uncovered = {each for each in own if not _is_working(each)}
    for each in stems:
        if not _is_working(each):
            relations = {other: relation for other in own if (relation := opposed(each, other)) is not None}
            uncovered -= relations.keys()
            flips += bool(relations) and all(relations.values())
            unknown |= not relations and each not in clause.capitalised
    # What is said of a thing comes last. If that is missing, an unknown word may be its opposite.
    predicate = {*variable.gloss[-1:]} or own
    missed = uncovered & (predicate | name_stems(variable.name))
    is_unnamed = missed == predicate | name_stems(variable.name)
    if (
        is_unnamed
        or (unknown and missed & predicate)
        or any(each in POLES and POLES[each] != (WORKING, True) for each in missed)
    ):
        return None
    return flips % 2 == 1


def denies_outcome(clause: Clause, variable: Variable) -> bool:
    """For a clause that names no variable: "would it have worked?" denies a failure, and affirms anything else."""
    has_valence = any(map(_is_working, clause.stems))
    return bool(clause.negated) != (has_valence and _any_failing(clause.stems) != _any_failing(variable.stems))


def _any_failing(stems: Iterable[str]) -> bool:
    return any(POLES.get(each) == (WORKING, False) for each in stems)


def same_thing(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether two sets of stems differ at most by opposites, or by a word for working or failing."""

    def covered(stems: frozenset[str], by: frozenset[str]) -> bool:
        return all(_is_working(each) or any(opposed(each, other) is not None for other in by) for each in stems)

    linked = any(akin(a, b) or (opposed(a, b) is not None and not _is_working(a)) for a in one for b in other)
    return linked and covered(one, other) and covered(other, one)


def _is_working(each: str) -> bool:
    return each in POLES and POLES[each][0] == WORKING


def _last_stem(variable: Variable) -> str:
    return stem(_name_words(variable.name)[-1])


def _name_words(name: str) -> list[str]:
    return words_of(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [name]
