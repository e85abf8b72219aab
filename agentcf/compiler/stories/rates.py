"""Add a stated probability to the story, filling in what it leaves to the rates before it."""

import re
from dataclasses import replace

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.logic import Count, Wording, read_logic
from agentcf.compiler.english.meanings import is_state
from agentcf.compiler.english.passages import Passage
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.english.rates import read_rate
from agentcf.compiler.numerals import Number, find_numbers
from agentcf.compiler.stories.choices import add_share, is_a_choice
from agentcf.compiler.stories.conditions import read_row
from agentcf.compiler.stories.linking import as_mention, known_as, like_things, link, link_all, referred_to
from agentcf.compiler.stories.notation import Joint, Mention, Rate, Rule, mentions
from agentcf.compiler.stories.rows import Row
from agentcf.compiler.stories.story import Story

_LISTS = cue(r"and|or|each|every")
_NAMES_A_CHANCE = re.compile(r"(?i)the |P\(")


def add_rate(passage: Passage, chance: Number, story: Story, following: str) -> None:
    """`following` is the next passage that states a rate, which may show that a group is a condition."""
    said = read_rate(passage, chance)
    if is_a_choice(passage):
        add_share(passage, said, chance, story)
        return
    last = story.statements[-1] if story.statements else None
    row = Row(story, passage, last if isinstance(last, Rate) else None, following)
    event = read_row(said, row)
    wording = read_logic(event.text) if event.words and _LISTS.search(event.text) else ()
    if len(wording) > 1 and _is_joint(wording, passage, story):
        story.joints.append(Joint(link_all(wording, story), row.given(None), chance.literal, passage.sentence))
        return
    is_forced = bool(row.conditions) and bool(cues.EXPERIMENT.search(passage.sentence))
    for each in _each_of(wording, story) or [_event(event, row)]:
        given = row.given(each)
        rate = Rate(each, given, chance.literal, passage.sentence, said.is_way and bool(given), is_forced)
        if given or not _merge_if_the_remainder(rate, row):
            story.statements.append(rate)


def _is_joint(wording: Wording, passage: Passage, story: Story) -> bool:
    """As in "the chance of rain and wind is 10%"."""
    is_asked_of_both = _NAMES_A_CHANCE.match(passage.text) and passage.has(cues.CHANCE)
    return bool(is_asked_of_both) or any(known_as(each, story) for each in wording if isinstance(each, Phrase))


def _each_of(wording: Wording, story: Story) -> list[Mention]:
    """The variables of "each valve sticks 10% of the time"."""
    if len(wording) == 1 and isinstance(count := wording[0], Count):
        return referred_to(count, story) or like_things(count, story)
    return []


def _event(event: Phrase, row: Row) -> Mention:
    story = row.story
    is_a_pronoun = event.is_empty and not event.has_verb and story.statements and not story.candidates(event)
    if not event.words or is_a_pronoun:
        return _last_spoken_of(event, row.passage, story)
    event = _with_the_verb_before(event, row)
    if row.conditions or row.is_the_rest:
        apart = {*story.priors(), *row.named()}
    else:
        apart = story.defined() - {rule.effect.name for rule in story.rules}
    if known := known_as(event, story, apart):
        return known
    if row.previous and row.completes_the_last():
        last = row.previous.event
        own = next((each for each in story.candidates(event) if each.variable.name == last.name), None)
        if own or not event.subject:
            mention = as_mention(own) if own and own.match.denied is not None else last
            story.also_said(mention, event)
            return mention
    return link(event, story, apart)


def _with_the_verb_before(event: Phrase, row: Row) -> Phrase:
    """In "east is down 10% of the time, and west 5%", west is down."""
    last, passage = row.previous, row.passage
    if not last or last.given or row.conditions or event.has_verb or not passage.continues or not passage.chance:
        return event
    said = row.story.variables[last.event.name].phrases[0].said
    if phrase_of(passage.text[: passage.chance.start]).stems != event.stems or not all(is_state(w.stem) for w in said):
        return event
    return replace(event, words=(*event.words, *said), negated=event.negated != last.event.negated)


def _last_spoken_of(event: Phrase, passage: Passage, story: Story) -> Mention:
    """For "and 5% otherwise" the last effect, and for "which happens 5% of the time" the last cause."""
    last = story.statements[-1] if story.statements else None
    if isinstance(last, Rule) and passage.text.startswith("which") and mentions(last.body):
        return mentions(last.body)[-1]
    if not story.last_effect:
        raise CannotCompile(f'"{passage.text}" does not say what has that chance.')
    return ~story.last_effect if event.negated else story.last_effect


def _merge_if_the_remainder(rate: Rate, row: Row) -> bool:
    """In "60% are members, and 40% guests", a guest is a non-member, and the second rate says nothing new."""
    story, last, name = row.story, row.previous, rate.event.name
    if not last or last.given:
        return False
    if not row.passage.continues or name == last.event.name:
        return rate.event == ~last.event
    total = sum(number.value for each in (rate, last) for number in find_numbers(each.chance)[:1])
    has_subject = any(not word.is_said for word in story.variables[name].phrases[0].words[:-1])
    if total != 1 or has_subject or name in story.given:
        return False
    story.assumptions.append(f'"{name.replace("_", " ")}" means `{~last.event}`.')
    story.merge(name, Mention(last.event.name, last.event.negated == rate.event.negated))
    return True
