"""A model's reply as a set of features, so that replies can be compared whatever their wording."""

import json
import re
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from agentcf.episodes.alignment import gist_of, is_prose
from agentcf.episodes.diagnosis.screening import Features
from agentcf.episodes.messages import Message, parsed, words_of

SPEAKS = ("replies in words",)
_WORD = re.compile(r"\w+(?:[.,:/-]\d+)*")
_MOST_WORDS, _FEW_WORDS = 60, 12


def acts_of(reply: Message) -> Iterator[tuple[str, ...]]:
    """Each tool that it calls, and each argument."""
    for call in reply.get("tool_calls", ()):
        yield (name := call["function"]["name"],)
        yield from _fields(name, parsed(call["function"]["arguments"]))
    yield from [SPEAKS] * (not reply.get("tool_calls"))


def features_of(reply: Message | None, most_words: int | None = None) -> dict[Hashable, float]:
    """Each with how likely it is to be the mistake in a failed run. Words count little beside acts, and digits more."""
    if reply is None:
        return {}
    features: dict[Hashable, float] = dict.fromkeys(acts_of(reply), 1.0)
    said = parsed(words_of(reply).strip().removeprefix("```json").strip("`"))
    given = [parsed(each["function"]["arguments"]) for each in reply.get("tool_calls", ())]
    if not isinstance(said, str):
        features |= dict.fromkeys(_fields("", said), 1.0)
    texts = [said] if isinstance(said, str) else _prose_in(said)
    words = list(dict.fromkeys(_WORD.findall(" ".join([*texts, *_prose_in(given)]).casefold())))
    weight = 0.15 if given or not isinstance(said, str) else 0.6 if len(words) <= _FEW_WORDS else 0.3
    # An answer tends to come last, after the reasoning.
    words.reverse()
    kept = sorted(words, key=str.isalpha)[:most_words]
    return features | {word: weight * (1 if word.isalpha() else 1.5) for word in kept}


def recorded_features(reply: Message | None) -> dict[Hashable, float]:
    return features_of(reply, _MOST_WORDS)


def lined_up(recorded: Sequence[Features], replies: Sequence[Features], in_order: bool) -> list[Features | None]:
    """For each recorded reply, the one of another run that stands in its place."""
    lined: list[Features | None] = [None] * len(recorded)
    if in_order:
        old, new = (
            [frozenset(x for x in each if isinstance(x, tuple) and len(x) == 1) for each in run]
            for run in (recorded, replies)
        )
        for _, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            for at, reply in zip(range(start, end), replies[first:last], strict=False):
                lined[at] = reply
        return lined
    pairs = sorted((-len(a & b), abs(i - j), i, j) for i, a in enumerate(recorded) for j, b in enumerate(replies))
    taken = set()
    for *_, at, other in pairs:
        if lined[at] is None and other not in taken:
            lined[at] = replies[other]
            taken.add(other)
    return lined


def _fields(name: str, given: Any) -> Iterator[tuple[str, ...]]:
    fields = gist_of(given)
    for key, value in fields.items() if isinstance(fields, dict) else [("input", fields)]:
        yield name, key, json.dumps(value, sort_keys=True)


def _prose_in(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in _prose_in(each)]
    return [value] if isinstance(value, str) and is_prose(value) else []
