"""Find a story's events by the words that recur.

No list of sentence shapes covers every writer. But a story names each of its events more than once, in the same words,
and that finds them whatever is written around them.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from agentcf.compiler.english import cues
from agentcf.compiler.english.lexicon import (
    AUXILIARIES,
    FUNCTION_WORDS,
    LIGHT_STEMS,
    is_past,
    listed,
    stem,
    word_set,
)
from agentcf.compiler.english.phrases import Word

CHANCE = "#"
LONGEST_EVENT = 8
Stems = tuple[str, ...]
BOUNDARIES = word_set(f"""
    , ; : . ? ! ( ) {CHANCE} that whether if iff when whenever where which who and or nor but unless then so than as
    while given because either both though although provided what how without
""")
_REPORTS = frozenset(
    map(stem, word_set("say show confirm report add warn agree state establish note suggest tell reveal indicate find"))
)
BEFORE_A_SUBJECT = word_set("a an the no his her their our my your its")
_PARTICLES = word_set("on up down out off over away back along through across against beyond")
_FRAMING = LIGHT_STEMS | listed("framing.txt")
_OPENS_A_CONSEQUENCE = re.compile(r"(?i)\b(?:in which|conditions?|if so)\b")
_IN_NO_RULE = frozenset({CHANCE, "?", "would", "had", "whether"})


class _Place(NamedTuple):
    """Where some words stand: their sentence, their places in it, and those of the run that they are part of."""

    tokens: list[str]
    at: list[int]
    run: list[int]

    @property
    def words(self) -> list[str]:
        return [self.tokens[each] for each in self.at]

    @property
    def is_all_that_is_said(self) -> bool:
        """Whether only framing words are left between it and the boundaries, and it does not start with one."""
        around = [self.tokens[each].lower() for each in self.run if each not in self.at]
        is_trimmed = not is_framing(self.words[0].lower()) or self.tokens[self.at[0] - 1].lower() == "the"
        return all(map(is_framing, around)) and is_trimmed and not all(is_framing(each.lower()) for each in self.words)


def is_framing(word: str) -> bool:
    """Whether it is a word for talking about a story, such as "suppose" or "chance"."""
    return word in FUNCTION_WORDS or word in _PARTICLES or stem(word) in _FRAMING


def is_reporting(clause: str) -> bool:
    """As "witnesses confirm" is."""
    return len(words := clause.split()) == 2 and stem(words[1]) in _REPORTS


def stem_of(token: str) -> str:
    return token if token == "A" else stem(token.lower())


def runs_in(tokens: list[str]) -> list[list[int]]:
    """The places of the words that say something, in runs that no boundary divides."""
    runs: list[list[int]] = [[]]
    for place, token in enumerate(tokens):
        word = token.lower()
        if word in BOUNDARIES:
            runs.append([])
        elif (word not in FUNCTION_WORDS and word != "on") or (token == "A" and place):
            runs[-1].append(place)
    return [run for run in runs if run]


def events_in(tokens: list[list[str]], runs: list[list[list[int]]]) -> set[Stems]:
    """The sequences of stems that recur as clauses, and the few that can be told without recurring."""
    found = _sequences(tokens, runs)
    clauses = {stems: places for stems, places in found.items() if _may_be_an_event(places)}
    recurring = {stems for stems, places in clauses.items() if len({id(each.tokens) for each in places}) > 1}

    def has_a_frame(stems: Stems) -> bool:
        """Whether it is a commoner event with other words around it, as "forces the dam to open" is."""
        places = clauses[stems]
        is_of_one_frame = stems not in recurring or all(CHANCE in each.tokens for each in places)
        spare = [
            is_framing(word) or (is_of_one_frame and not Word(word).is_label)
            for word in map(str.lower, places[0].words)
        ]
        return any(
            stems[start:end] in recurring and len(found[stems[start:end]]) > len(places)
            for start in range(len(stems))
            for end in range(start + 1, len(stems) + 1)
            if all(spare[:start] + spare[end:])
        )

    events = {stems for stems in recurring if not has_a_frame(stems)}
    told = {id(place.tokens) for stems in events for place in clauses[stems]}
    return events | {
        stems
        for stems, (place, *_) in clauses.items()
        if stems not in recurring and place.is_all_that_is_said and not has_a_frame(stems)
        if _is_a_consequence(place.tokens) or (CHANCE in place.tokens and id(place.tokens) not in told)
    }


def _sequences(tokens: list[list[str]], runs: list[list[list[int]]]) -> dict[Stems, list[_Place]]:
    """Every short sequence of stems within a run, with the places where it stands."""
    found: dict[Stems, list[_Place]] = defaultdict(list)
    for sentence, own in zip(tokens, runs, strict=True):
        for run in own:
            for start in range(len(run)):
                for end in range(start + 1, min(start + LONGEST_EVENT, len(run)) + 1):
                    place = _Place(sentence, run[start:end], run)
                    found[tuple(map(stem_of, place.words))].append(place)
    return found


def _may_be_an_event(places: list[_Place]) -> bool:
    first = places[0]
    telling = sum(not is_framing(word.lower()) for word in first.words)
    is_reported = is_reporting(" ".join(first.tokens[first.at[0] : first.at[-1] + 1]))
    if is_reported or not any(_is_clause(each.tokens, each.at) for each in places):
        return False
    has_subject = any(each.tokens[each.at[0] - 1].lower() in BEFORE_A_SUBJECT for each in places)
    kinds = {(CHANCE in each.tokens, "?" in each.tokens) for each in places}
    if not telling:  # "The answer is correct" may still be an event.
        return has_subject and len(kinds) > 1 and not any(stem(word.lower()) in LIGHT_STEMS for word in first.words[:1])
    return telling > 1 or has_subject or first.words[0][0].isupper() or len(kinds) > 1


def _is_a_consequence(tokens: list[str]) -> bool:
    """Whether the sentence is a rule, whose effect may be named nowhere else."""
    text = " ".join(tokens)
    return bool(cues.CONDITION.search(text) or _OPENS_A_CONSEQUENCE.search(text)) and _IN_NO_RULE.isdisjoint(tokens)


def _is_clause(tokens: list[str], places: list[int]) -> bool:
    """Whether the words are a subject and what is said of it."""
    words = [each.lower() for each in tokens[places[0] : places[-1] + 1]]
    before = tokens[places[0] - 1].lower() if places[0] else "."
    after = [each.lower() for each in tokens[places[-1] + 1 : places[-1] + 4]]
    if not (before in BEFORE_A_SUBJECT | BOUNDARIES or tokens[places[0]][0].isupper()):
        return False
    if len(places) == 1:
        return [each for each in after if each != "not"][:2] in (["is", "on"], ["was", "on"], ["is", "true"])
    return any(word in AUXILIARIES or word == "to" or word.endswith("s") or is_past(word) for word in words[1:])
