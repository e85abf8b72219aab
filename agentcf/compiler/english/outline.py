"""A sentence as the events that it names and the words between them."""

import re
from dataclasses import dataclass, replace

from agentcf.compiler.english import cues
from agentcf.compiler.english.chances import chances_in
from agentcf.compiler.english.events import BEFORE_A_SUBJECT, BOUNDARIES, CHANCE, Stems, events_in, runs_in, stem_of
from agentcf.compiler.english.lexicon import (
    AUXILIARIES,
    DETERMINERS,
    NEGATORS,
    word_set,
)
from agentcf.compiler.english.tidying import tidy
from agentcf.compiler.numerals import Number

_LEADS_A_VERB = AUXILIARIES | NEGATORS | word_set("to there it still")
_OPENS_AN_EVENT = BEFORE_A_SUBJECT | (_LEADS_A_VERB - {"to"})
_ENDS_A_NAME = _LEADS_A_VERB | {"on", "true", "false"}
_NUMBER_IN_BRACKETS = re.compile(r"\(([^()]*\d[^()]*)\)")
_POSSESSIVE = re.compile(r"'s?(?= )")
_FAILS_TO = re.compile(r"\bfail(?:s|ed)? to\b")


@dataclass(frozen=True)
class Span:
    stems: Stems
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


def outlines(sentences: list[str]) -> list[Outline]:
    marked = [_tokens(each) for each in sentences]
    runs = [runs_in(tokens) for tokens, _ in marked]
    events = events_in([tokens for tokens, _ in marked], runs)
    return [
        _outline(sentence, tokens, chances, own, events)
        for sentence, (tokens, chances), own in zip(sentences, marked, runs, strict=True)
    ]


def _tokens(sentence: str) -> tuple[list[str], tuple[Number, ...]]:
    """Its words and marks, with one sign for every chance and one word for "if". And the chances."""
    text = tidy(_NUMBER_IN_BRACKETS.sub(r", \1", sentence), whole=True)
    text = cues.CONDITION.sub(_as_if, _POSSESSIVE.sub("", _FAILS_TO.sub("not", text)))
    chances = chances_in(text, f"chance {text}")
    for number in reversed(chances):
        text = f"{text[: number.start]}{CHANCE}{text[number.end :].removeprefix(' of the time')}"
    return re.findall(rf"[^\W_]+|[,;:.?!(){CHANCE}]", text), tuple(chances)


def _as_if(condition: re.Match[str]) -> str:
    return condition[0] if condition[0].lower() in BOUNDARIES or "except" in condition[0] else "if"


def _outline(
    sentence: str, tokens: list[str], chances: tuple[Number, ...], runs: list[list[int]], events: set[Stems]
) -> Outline:
    """Take the longest event at each place, from left to right."""
    spans: list[Span] = []
    done = 0
    for run in runs:
        stems = tuple(stem_of(tokens[at]) for at in run)
        start = 0
        while start < len(run):
            is_shared = not start and spans and _may_share_a_subject(tokens[done : run[0]])
            meant = _by_predicate(spans[-1].stems, events) if is_shared else {}
            options = (stems[start:end] for end in range(len(run), start, -1))
            if not (own := next((each for each in options if each in events or each in meant), ())):
                start += 1
                continue
            first, last = _extent(tokens, run[start : start + len(own)], done)
            negated = sum(each.lower() in NEGATORS for each in tokens[first:last]) % 2 == 1
            lead = " ".join(tokens[done:first]).lower()
            spans.append(Span(meant.get(own, own), " ".join(tokens[first:last]), lead, negated))
            done, start = last, start + len(own)
    return Outline(sentence, tuple(spans), " ".join(tokens[done:]).lower(), chances)


def _may_share_a_subject(between: list[str]) -> bool:
    """As after the "and" of "the kiln is hot and is sealed"."""
    is_joined = len(between) < 5 and between[:1] in (["and"], ["or"], [","])
    return is_joined and DETERMINERS.isdisjoint(map(str.lower, between))


def _by_predicate(last: Stems, events: set[Stems]) -> dict[Stems, Stems]:
    """The events that have the same subject as the last, each by what is said in it."""
    found = {}
    for each in sorted(events, key=lambda each: (-len(each), each)):
        if shared := next((at for at, (one, other) in enumerate(zip(each, last, strict=False)) if one != other), 0):
            found[each[shared:]] = each
    return found


def _extent(tokens: list[str], places: list[int], done: int) -> tuple[int, int]:
    """Where an event starts and ends with its small words: "the" before it, or "is not on" after a bare name."""
    first, last = places[0], places[-1] + 1
    while first > done and tokens[first - 1].lower() in _OPENS_AN_EVENT:
        first -= 1
    while len(places) == 1 and last < len(tokens) and tokens[last].lower() in _ENDS_A_NAME:
        last += 1
    return first, last
