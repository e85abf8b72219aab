"""A choice among several kinds, perhaps each with its share: "50% are small, 30% medium and 20% large"."""

import re
from dataclasses import replace

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english.chances import chances_in
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.listing import kinds_in
from agentcf.compiler.english.passages import Passage, is_conditional
from agentcf.compiler.english.phrases import phrase_of
from agentcf.compiler.english.rates import SaidRate
from agentcf.compiler.numerals import Number
from agentcf.compiler.sentences import split_sentences
from agentcf.compiler.stories.notation import Rate
from agentcf.compiler.stories.story import Story

_CONDITIONAL = cue(r"if|when|with(?! (?:a )?probab)|without|independ\w+")


def is_a_choice(passage: Passage) -> bool:
    """Whether the sentence shares everything out among three or more kinds."""
    shares = chances_in(passage.sentence, passage.sentence)
    return len(shares) > 2 and sum(each.value for each in shares) == 1 and not _CONDITIONAL.search(passage.sentence)


def add_share(passage: Passage, said: SaidRate, chance: Number, story: Story) -> None:
    event = phrase_of(re.split(r"\b(?:who|and|which|that)\b", _kind_named(said))[0])
    if not event.words:
        raise CannotCompile(f'"{passage.text}" does not say what has that chance.')
    if not passage.continues or not story.choices:
        subject = [word.text for word in event.subject]
        name = f"{subject[-1]}_kind" if event.has_verb and subject and subject[-1].isidentifier() else "kind"
        story.choices[f"{name}_{len(story.choices) + 1}" if name in story.choices else name] = []
        event = event.only(event.key)
    member = story.introduce(replace(event, negated=False))
    list(story.choices.values())[-1].append(member.name)
    story.statements.append(Rate(member, (), chance.literal, passage.sentence))


def add_kinds(sentence: str, story: Story) -> bool:
    """A choice whose shares are not given. False if the sentence lists none."""
    kinds = [phrase_of(each) for each in kinds_in(sentence)]
    if not kinds or any(each.is_empty for each in kinds) or is_conditional(sentence) or _has_shares(story):
        return False
    story.choices[f"kind_{len(story.choices) + 1}" if story.choices else "kind"] = [
        story.introduce(each).name for each in kinds
    ]
    return True


def _has_shares(story: Story) -> bool:
    return any(is_a_choice(Passage(each, each)) for each in split_sentences(story.text))


def _kind_named(said: SaidRate) -> str:
    """In "the split is 60% small", the kind follows the number."""
    trailing = said.conditions[-1].text if said.conditions else ""
    return said.event if phrase_of(said.event).has_verb or not trailing else trailing
