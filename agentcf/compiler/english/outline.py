"""A sentence as the events that it names and the words between them.

No list of sentence shapes covers every writer. But a story names each of its events more than once, in the same words,
and that finds them whatever is written around them.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

from agentcf.compiler.english import cues
from agentcf.compiler.english.lexicon import (
    AUXILIARIES,
    DETERMINERS,
    FUNCTION_WORDS,
    LIGHT_STEMS,
    NEGATORS,
    is_past,
    listed,
    stem,
    word_set,
)
from agentcf.compiler.english.passages import chances_in, tidy
from agentcf.compiler.english.phrases import Word
from agentcf.compiler.numerals import Number

CHANCE = "#"
LONGEST_EVENT = 8
Stems = tuple[str, ...]
_BOUNDARIES = word_set(f"""
    , ; : . ? ! ( ) {CHANCE} that whether if iff when whenever where which who and or nor but unless then so than as
    while given because either both though although provided what how without
""")
_REPORTS = frozenset(
    map(stem, word_set("say show confirm report add warn agree state establish note suggest tell reveal indicate find"))
)
_BEFORE_A_SUBJECT = word_set("a an the no his her their our my your its")
_PARTICLES = word_set("on up down out off over away back along through across against beyond")
_LEADS_A_VERB = AUXILIARIES | NEGATORS | word_set("to there it still")


@dataclass(frozen=True)
class Span:
    stems: tuple[str, ...]
    text: str
    lead: str
    """The words since the last event, in lower case."""
    negated: bool


@dataclass(frozen=True)
class Outline:
    sentence: str
    events: tuple[Span, ...]
    tail: str
    chances: tuple[Number, ...]

    @property
    def frame(self) -> str:
        return " _ ".join([*(each.lead for each in self.events), self.tail])

    def __add__(self, other: "Outline") -> "Outline":
        """Two sentences that make one statement."""
        first = [replace(each, lead=f"{self.tail} {each.lead}") for each in other.events[:1]]
        events, tail = (*self.events, *first, *other.events[1:]), other.tail if first else f"{self.tail} {other.tail}"
        return Outline(f"{self.sentence} {other.sentence}", events, tail, self.chances + other.chances)


class _Place(NamedTuple):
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


def outlines(sentences: list[str]) -> list[Outline]:
    marked = [_tokens(each) for each in sentences]
    runs = [_runs(tokens) for tokens, _ in marked]
    events = _events([tokens for tokens, _ in marked], runs)
    return [
        _outline(sentence, tokens, chances, own, events)
        for sentence, (tokens, chances), own in zip(sentences, marked, runs, strict=True)
    ]


def is_framing(word: str) -> bool:
    return word in FUNCTION_WORDS | _PARTICLES or stem(word) in LIGHT_STEMS | listed("framing.txt")


def is_reporting(clause: str) -> bool:
    """As "witnesses confirm" is."""
    return len(words := clause.split()) == 2 and stem(words[1]) in _REPORTS


def _tokens(sentence: str) -> tuple[list[str], tuple[Number, ...]]:
    text = re.sub(r"\(([^()]*\d[^()]*)\)", r", \1", sentence)
    text = re.sub(r"'s?(?= )|\bfail(?:s|ed)? to\b", lambda found: "not" * (found[0][0] == "f"), tidy(text, whole=True))
    text = cues.CONDITION.sub(
        lambda found: found[0] if found[0].lower() in _BOUNDARIES or "except" in found[0] else "if", text
    )
    chances = chances_in(text, f"chance {text}")
    for number in reversed(chances):
        text = f"{text[: number.start]}{CHANCE}{text[number.end :].removeprefix(' of the time')}"
    return re.findall(r"[^\W_]+|[,;:.?!()#]", text), tuple(chances)


def _stem(token: str) -> str:
    return token if token == "A" else stem(token.lower())


def _runs(tokens: list[str]) -> list[list[int]]:
    """The places of the words that say something, in runs that no boundary divides."""
    runs: list[list[int]] = [[]]
    for place, token in enumerate(tokens):
        word = token.lower()
        if word in _BOUNDARIES:
            runs.append([])
        elif (word not in FUNCTION_WORDS and word != "on") or (token == "A" and place):
            runs[-1].append(place)
    return [run for run in runs if run]


def _events(tokens: list[list[str]], runs: list[list[list[int]]]) -> set[Stems]:
    """The sequences of stems that recur as clauses, and the few that can be told without recurring."""
    found: dict[Stems, list[_Place]] = defaultdict(list)
    for sentence, own in zip(tokens, runs, strict=True):
        for run in own:
            for start in range(len(run)):
                for end in range(start + 1, min(start + LONGEST_EVENT, len(run)) + 1):
                    place = _Place(sentence, run[start:end], run)
                    found[tuple(map(_stem, place.words))].append(place)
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


def _may_be_an_event(places: list[_Place]) -> bool:
    first = places[0]
    telling = sum(not is_framing(word.lower()) for word in first.words)
    is_reported = is_reporting(" ".join(first.tokens[first.at[0] : first.at[-1] + 1]))
    if is_reported or not any(_is_clause(each.tokens, each.at) for each in places):
        return False
    has_subject = any(each.tokens[each.at[0] - 1].lower() in _BEFORE_A_SUBJECT for each in places)
    kinds = {(CHANCE in each.tokens, "?" in each.tokens) for each in places}
    if not telling:  # "The answer is correct" may still be an event.
        return has_subject and len(kinds) > 1 and not any(stem(word.lower()) in LIGHT_STEMS for word in first.words[:1])
    return telling > 1 or has_subject or first.words[0][0].isupper() or len(kinds) > 1


def _is_a_consequence(tokens: list[str]) -> bool:
    """Whether the sentence is a rule, whose effect may be named nowhere else."""
    text = " ".join(tokens)
    return bool(cues.CONDITION.search(text) or re.search(r"(?i)\b(?:in which|conditions?|if so)\b", text)) and not {
        CHANCE,
        "?",
        "would",
        "had",
        "whether",
    } & {*tokens}


def _is_clause(tokens: list[str], places: list[int]) -> bool:
    """Whether the words are a subject and what is said of it."""
    words = [each.lower() for each in tokens[places[0] : places[-1] + 1]]
    before = tokens[places[0] - 1].lower() if places[0] else "."
    after = [each.lower() for each in tokens[places[-1] + 1 : places[-1] + 4]]
    if not (before in _BEFORE_A_SUBJECT | _BOUNDARIES or tokens[places[0]][0].isupper()):
        return False
    if len(places) == 1:
        return [each for each in after if each != "not"][:2] in (["is", "on"], ["was", "on"], ["is", "true"])
    return any(word in AUXILIARIES or word == "to" or word.endswith("s") or is_past(word) for word in words[1:])


def _outline(
    sentence: str, tokens: list[str], chances: tuple[Number, ...], runs: list[list[int]], events: set[tuple[str, ...]]
) -> Outline:
    spans: list[Span] = []
    done = 0
    for run in runs:
        stems = [_stem(tokens[at]) for at in run]
        start = 0
        while start < len(run):
            # After "and", a clause may leave out the subject that it shares with the last.
            is_shared = (
                not start and spans and run[0] - done < 5 and tokens[done : done + 1] in (["and"], ["or"], [","])
            )
            is_shared = is_shared and not {each.lower() for each in tokens[done : run[0]]} & DETERMINERS
            known = [(each[0], each[1]) for each in _with_subjects(spans[-1].stems if is_shared else (), events)]
            end = next(
                (
                    end
                    for end in range(len(run), start, -1)
                    if tuple(stems[start:end]) in events or tuple(stems[start:end]) in dict(known)
                ),
                None,
            )
            if end is None:
                start += 1
                continue
            first, last = run[start], run[end - 1] + 1
            while first > done and tokens[first - 1].lower() in _BEFORE_A_SUBJECT | (_LEADS_A_VERB - {"to"}):
                first -= 1
            if len(run[start:end]) == 1:
                while last < len(tokens) and tokens[last].lower() in _LEADS_A_VERB | {"on", "true", "false"}:
                    last += 1
            own = tuple(stems[start:end])
            negated = sum(each.lower() in NEGATORS for each in tokens[first:last]) % 2 == 1
            lead = " ".join(tokens[done:first]).lower()
            spans.append(Span(dict(known).get(own, own), " ".join(tokens[first:last]), lead, negated))
            done, start = last, end
    return Outline(sentence, tuple(spans), " ".join(tokens[done:]).lower(), chances)


def _with_subjects(
    last: tuple[str, ...], events: set[tuple[str, ...]]
) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
    """What is said in each event that has the same subject as the last, with that event."""
    found = []
    for each in sorted(events, key=len, reverse=True):
        shared = next((at for at, (one, other) in enumerate(zip(each, last, strict=False)) if one != other), 0)
        found += [(each[shared:], each)] * bool(shared)
    return found
