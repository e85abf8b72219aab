"""One row of a table of rates, and what it leaves to the rows before it."""

import re
from dataclasses import dataclass, field

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.matches import compare
from agentcf.compiler.english.passages import Passage
from agentcf.compiler.english.phrases import Phrase
from agentcf.compiler.stories.linking import as_mention, link
from agentcf.compiler.stories.notation import (
    OTHERWISE,
    Mention,
    Rate,
    Terms,
    head,
    joined,
    mentions,
    names_of,
)
from agentcf.compiler.stories.story import Story

_ONLY = cue(r"only|alone|just")
_BEFORE_A_NUMBER = re.compile(r"(?i)\b(?:only|just) (?=\d|half|one|a\b)")


@dataclass
class Row:
    story: Story
    passage: Passage
    previous: Rate | None
    following: str
    """The next passage, if it states a rate."""
    conditions: list[Mention | Phrase | Terms] = field(default_factory=list)
    """A phrase is one that is no known variable."""
    is_the_rest: bool = False
    """Whether it says "otherwise"."""
    is_elliptical: bool = False
    """Whether its condition only points back, as "when they do" does."""

    def named(self) -> set[str]:
        """The known variables among its conditions."""
        return {each.name for each in self.conditions if isinstance(each, Mention)}

    def follows_an_unfinished_table(self) -> bool:
        if not (last := self.previous) or not last.given:
            return False
        rows = [each for each in self.story.rates if each.event.name == last.event.name]
        return all(each.given != OTHERWISE for each in rows) and len(rows) < 2 ** len(mentions(last.given))

    def goes_on(self) -> bool:
        """Whether it is one more row of the last table, and not the first of a new one."""
        return self.follows_an_unfinished_table() or self.passage.continues

    def completes_the_last(self) -> bool:
        """Whether its conditions are those that the last event still lacks a rate for."""
        if not self.previous or not self.follows_an_unfinished_table():
            return False
        return bool(self.conditions or self.is_the_rest) and self.named() <= names_of(self.previous.given)

    def given(self, event: Mention | None) -> Terms:
        """Its whole condition. In "80% with A and B, and 30% with A only", the second is A and not B."""
        rows = [rate for rate in self.story.rates if event and rate.event.name == event.name and rate.given]
        before = self._conditions_before(rows)
        parts, free = self._linked(before, event)
        continues = self.passage.continues
        if self.is_the_rest and rows and not parts and (len(before) < 2 or not continues):
            return OTHERWISE
        if self.is_the_rest and free:
            parts.insert(0, (~free.pop(0 if parts else -1),))
        is_same_event = self.previous and event and self.previous.event.name == event.name
        if len(before) > 1 and _ONLY.search(_BEFORE_A_NUMBER.sub("", self.passage.text)):
            parts += [(Mention(each.name, True),) for each in free]
        elif len(before) > 1 and continues and parts and is_same_event:
            parts[:0] = [(each,) for each in free]
        if self.is_elliptical and any({*mentions(row.given)} == {*mentions(joined(parts, "and"))} for row in rows):
            parts[-1] = (~head(parts[-1]),)  # "When they do", after "when they skip it".
        return joined(dict.fromkeys(parts), "and")

    def _conditions_before(self, rows: list[Rate]) -> list[Mention]:
        """Those of the event's last row, or failing that, what "otherwise" is the opposite of."""
        before = mentions(rows[-1].given) if rows else []
        if before or not (self.previous and self.is_the_rest):
            return before
        if self.previous.given != OTHERWISE:
            return mentions(self.previous.given) or [self.previous.event]
        earlier = (mentions(rate.given) for rate in reversed(self.story.rates))
        return next((each for each in earlier if len(each) == 1), [self.previous.event])

    def _linked(self, before: list[Mention], event: Mention | None) -> tuple[list[Terms], list[Mention]]:
        """Its own conditions as variables, and those of the row before that it does not speak of."""
        named = self.named()
        free = [each for each in before if each.name not in named]
        parts: list[Terms] = []
        for each in self.conditions:
            if isinstance(each, Phrase):
                apart = named | {event.name} if event else named
                each = self._contrast(each, free) or link(each, self.story, apart)
                free = [other for other in free if other.name != each.name]
                named.add(each.name)
            parts.append((each,) if isinstance(each, Mention) else each)
        return parts, free

    def _contrast(self, phrase: Phrase, free: list[Mention]) -> Mention | None:
        """A new thing in the place of an earlier row's condition is its opposite: "guests" after "members"."""
        story = self.story
        if not free or cues.INDEPENDENT.search(self.passage.sentence) or self.passage.has(cues.CAUSES):
            return None
        related = {each.name for each in free if any(compare(phrase, p) for p in story.variables[each.name].phrases)}
        if not related and phrase.subject and phrase.has_verb:
            return None
        best = next((each for each in story.candidates(phrase) if each.variable.name in related), None)
        if best and best.match.has_key and best.match.denied is not None and not best.match.rest:
            return as_mention(best)
        name = best.variable.name if best else free[0].name
        earlier = [each for rate in story.rates for each in mentions(rate.given)]
        first = next(each for each in [*earlier, *free] if each.name == name)
        story.also_said(~first, phrase)
        story.assumptions.append(f'"{phrase.text}" means `{~first}`.')
        return ~first
