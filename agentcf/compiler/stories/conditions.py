"""Tell the conditions of a rate from its event, and from the things that it merely counts."""

import re
from collections import Counter

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.lexicon import is_plural, stem, words_of
from agentcf.compiler.english.logic import Count, read_logic
from agentcf.compiler.english.meanings import relation
from agentcf.compiler.english.phrases import Phrase, has_label, phrase_of, verb_place
from agentcf.compiler.english.rates import Condition, SaidRate
from agentcf.compiler.stories.linking import as_mention, known_as, link_all
from agentcf.compiler.stories.notation import Mention, mentions
from agentcf.compiler.stories.rows import Row
from agentcf.compiler.stories.story import Story
from agentcf.compiler.stories.variables import Candidate

_THOSE = cue(r"those|them|these|such")
_CONTRAST = cue(r"otherwise|the (?:rest|others)|other \w+s|everyone else")
_OTHER_THINGS = re.compile(r"(?i)^(?:the )?other \w+s\b")
_OTHER_THING = re.compile(r"(?i)other \w+")
_NARROWED = re.compile(r"\bwho\b|\bwith")


def read_row(said: SaidRate, row: Row) -> Phrase:
    """Add the conditions to the row, and give its event."""
    event = _without_conditions(said, row)
    for condition in said.conditions:
        _add(condition, row)
    return event


def _without_conditions(said: SaidRate, row: Row) -> Phrase:
    """The event, less what is really a condition: "those fail", or just "and guests 10%"."""
    event = phrase_of(said.event)
    follows_on = row.passage.continues and row.previous and row.previous.given
    if follows_on and event.words and not event.said and not _is_last_event(event, row):
        _add(Condition(said.event, is_stated=False), row, is_contrasted=True)
        return phrase_of("")
    if cues.OTHERWISE.match(said.event):
        row.is_the_rest = True
        event = phrase_of(_OTHER_THINGS.sub("they", said.event))
    elif _THOSE.match(said.event) and event.has_verb and not said.conditions:
        _refer_back(row)
        return event.only(event.said)
    if not event.subject or not event.said or _is_last_event(event, row):
        return event
    return _without_its_subject(event, words_of(said.event), row)


def _without_its_subject(event: Phrase, tokens: list[str], row: Row) -> Phrase:
    """In "hard tasks fail", being hard is a condition if it is a variable, or if other tasks are spoken of."""
    story, subject = row.story, event.only(event.subject)
    noun = tokens[(verb_place(tokens) or 1) - 1]
    is_kind = len(subject.words) > 1 or noun in story.chosen() or is_plural(noun) or tokens[0] in ("a", "an")
    named = [each for each in story.named_in(subject) if each.match.has_key and each.is_sure and is_kind]
    if known := known_as(event, story, apart=story.priors()):
        named = [] if known.name in story.priors() else [each for each in named if each.variable.name != known.name]
    elif len(named) == 1 and named[0].variable.name not in story.defined() and _only_says_it_occurs(event, row):
        return subject
    if named and not has_label(subject.words):
        row.conditions += map(as_mention, named)
        return event.less([word for each in named for word in each.match.shared])
    kind = subject.only([word for word in subject.words if word.text != noun] or subject.words)
    is_one_of_two = _has_an_opposite(kind, story) or _CONTRAST.search(row.following)
    if is_plural(noun) and (is_one_of_two or _is_last_event(event.only(event.said), row)):
        story.populations.update(word.stem for word in subject.words if word not in kind.words)
        row.conditions.append(kind)
        return event.less(kind.words)
    return event


def _only_says_it_occurs(event: Phrase, row: Row) -> bool:
    """As "blow" does in "gales blow 15% of the time", if it is said nowhere else."""
    counts = Counter(map(stem, words_of(row.story.text)))
    is_said_once = all(counts[word.stem] < 2 for word in event.said)
    return is_said_once and not row.conditions and not _CONTRAST.search(row.following)


def _add(condition: Condition, row: Row, is_contrasted: bool = False) -> None:
    story, text = row.story, condition.text
    if cues.OTHERWISE.search(text) and not _names_a_variable(_OTHER_THING.sub("", text), story):
        row.is_the_rest = True
        return
    wording = read_logic(text)
    if "or" in wording or "not" in wording:
        row.conditions.append(link_all(wording, story))
        return
    for each in wording:
        if isinstance(each, Phrase):
            _add_phrase(each, row, condition.is_stated or is_contrasted, condition.is_narrowed)
        elif isinstance(each, Count) and each.phrase.is_empty and row.previous:  # "With both", or "with neither".
            rows = [rate for rate in story.rates if rate.event.name == row.previous.event.name]
            causes = dict.fromkeys(cause.name for rate in rows for cause in mentions(rate.given))
            row.conditions += [Mention(name, each.number == 0) for name in causes]
        elif isinstance(each, Count) and each.number is None:
            _add_phrase(each.phrase, row, condition.is_stated)
        elif not isinstance(each, str):
            row.conditions.append(link_all((each,), story))


def _names_a_variable(text: str, story: Story) -> bool:
    return any(each.is_sure for each in story.named_in(phrase_of(text)))


def _add_phrase(phrase: Phrase, row: Row, is_stated: bool, is_narrowed: bool = False) -> None:
    story = row.story
    named = [each for each in story.named_in(phrase) if each.match.has_key or (each.is_sure and is_stated)]
    if phrase.is_empty and not any(each.match.is_exact for each in named):
        _add_ellipsis(phrase, row, is_stated)
        return
    is_contrasted = _is_contrasted(row) and not is_narrowed and not {*phrase.stems} <= story.populations
    if not is_stated and _ends_in_a_population(phrase, named, story, is_contrasted):
        story.populations.add(phrase.words[-1].stem)
        phrase = phrase.less(phrase.words[-1:])
        named = [each for each in story.named_in(phrase) if each.match.has_key]
    if len(named) > 1 and all(each.is_sure for each in named):
        row.conditions += map(as_mention, named)
    elif is_narrowed and not all(each.match.is_whole for each in named):
        if len(phrase.words) > 1 or not is_plural(phrase.words[0].text):
            row.conditions.append(as_mention(named[0]))
    elif known := known_as(phrase, story, row.named()):
        row.conditions.append(known)
    elif named and _is_near_enough(named[0], row, is_stated):
        row.conditions.append(as_mention(named[0]))
    elif phrase.words and (is_stated or phrase.negated or is_contrasted or _has_an_opposite(phrase, story)):
        row.conditions.append(phrase)
    else:
        story.populations.update(phrase.stems[-1:])


def _add_ellipsis(phrase: Phrase, row: Row, is_stated: bool) -> None:
    """As in "of those" and "when it does not"."""
    points_back = _THOSE.search(phrase.text)
    if not is_stated:
        if points_back:
            _refer_back(row)
    elif row.previous and (before := mentions(row.previous.given)) and row.goes_on():
        row.conditions.append(Mention(before[-1].name, phrase.negated))
        row.is_elliptical = True
    elif row.previous and not points_back:
        row.conditions.append(~row.previous.event if phrase.negated else row.previous.event)
    elif phrase.words and not points_back:
        row.conditions.append(phrase)


def _ends_in_a_population(phrase: Phrase, named: list[Candidate], story: Story, is_contrasted: bool) -> bool:
    """As "older patients" does, unless being a patient is itself a variable."""
    last = phrase.words[-1]
    is_named = any(word is last for each in named if each.match.has_key for word in each.match.shared)
    if not is_plural(last.text) or last.is_said or is_named:
        return False
    return len(phrase.words) > 1 or not (is_contrasted or _has_an_opposite(phrase, story))


def _is_near_enough(candidate: Candidate, row: Row, is_stated: bool) -> bool:
    match = candidate.match
    return candidate.variable.name not in row.named() and match.is_literal and (match.is_whole or not is_stated)


def _refer_back(row: Row) -> None:
    """Add what "those" are: the last row's conditions within a sentence, and otherwise its event."""
    if (last := row.previous) and not cues.INDEPENDENT.search(row.passage.sentence):
        row.conditions += mentions(last.given) if row.passage.continues and last.given else [last.event]


def _is_contrasted(row: Row) -> bool:
    """Whether a row next to this one is about the rest."""
    is_first = _CONTRAST.search(row.following) and not row.conditions and not row.passage.has(_NARROWED)
    return bool(is_first) or row.follows_an_unfinished_table()


def _has_an_opposite(phrase: Phrase, story: Story) -> bool:
    others = {stem(word) for word in words_of(story.text)}
    return any((found := relation(own, other)) and found.opposite for own in phrase.stems for other in others)


def _is_last_event(event: Phrase, row: Row) -> bool:
    """As "buy" is in "guests buy", after "members buy"."""
    if not (row.previous and row.previous.given and event.words):
        return False
    best = row.story.candidates(event)[:1]
    return any(each.variable.name == row.previous.event.name and not each.match.rest for each in best)
