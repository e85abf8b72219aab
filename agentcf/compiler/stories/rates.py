"""Add a stated probability to the story, filling in what it leaves to the rates before it."""

import re
from collections import Counter
from dataclasses import replace

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.lexicon import is_plural, relation, stem, words_of
from agentcf.compiler.english.logic import Count, read_logic
from agentcf.compiler.english.passages import Passage, chances_in
from agentcf.compiler.english.phrases import Phrase, compare, phrase_of, verb_place
from agentcf.compiler.english.rates import Condition, SaidRate, read_rate
from agentcf.compiler.numerals import Number, find_numbers
from agentcf.compiler.stories.linking import as_mention, known_as, like_things, link, link_all, referred_to
from agentcf.compiler.stories.notation import OTHERWISE, Joint, Mention, Rate, Rule, Terms, joined, mentions
from agentcf.compiler.stories.story import Story

_THOSE = cue(r"those|them|these|such")
_ONLY = cue(r"only|alone|just")
_CONTRAST = cue(r"otherwise|the (?:rest|others)|other \w+s|everyone else")


def add_rate(passage: Passage, chance: Number, story: Story, following: str) -> None:
    """`following` is the next passage that states a rate, which may show that a group is a condition."""
    said = read_rate(passage, chance)
    previous = story.statements[-1] if story.statements else None
    if _is_a_choice(passage, said):
        return _add_share(passage, said, chance, story)
    row = _Row(story, passage, previous if isinstance(previous, Rate) else None, following)
    event = row.without_conditions(said)
    for condition in said.conditions:
        row.add(condition)

    wording = (
        read_logic(event.text) if event.words and re.search(r"\b(?:and|or|each|every)\b", event.text, re.I) else ()
    )
    if len(wording) > 1 and _is_joint(wording, passage, story):
        story.joints.append(Joint(link_all(wording, story), row.given(None), chance.literal, passage.sentence))
        return None
    is_forced = bool(row.conditions) and bool(cues.EXPERIMENT.search(passage.sentence))
    for each in _events(event, wording, row):
        given = row.given(each)
        rate = Rate(each, given, chance.literal, passage.sentence, said.is_way and bool(given), is_forced)
        if not given and row.is_the_remainder(rate):
            continue
        story.statements.append(rate)
    return None


class _Row:
    """One row of a table of rates."""

    def __init__(self, story: Story, passage: Passage, previous: Rate | None, following: str) -> None:
        self.story, self.passage, self.previous, self.following = story, passage, previous, following
        self.conditions: list[Mention | Phrase | Terms] = []
        """A phrase is one that is no known variable."""
        self.is_the_rest = False
        self.is_elliptical = False

    def without_conditions(self, said: SaidRate) -> Phrase:
        """The event, less a subject that is really a condition: "hard tasks fail", or just "and guests 10%"."""
        event, story = phrase_of(said.event), self.story
        follows_on = self.passage.continues and self.previous and self.previous.given
        if (
            follows_on
            and event.words
            and not any(word.is_said for word in event.words)
            and not self._is_last_event(event)
        ):
            self.add(Condition(said.event, is_stated=False), is_contrasted=True)
            return phrase_of("")
        if cues.OTHERWISE.match(said.event):
            self.is_the_rest = True
            event = phrase_of(re.sub(r"(?i)^(?:the )?other \w+s\b", "they", said.event))
        elif _THOSE.match(said.event) and event.has_verb and not said.conditions:
            self._refer_back()
            return event.only(word for word in event.words if word.is_said)
        subject = event.only(word for word in event.words if not word.is_said)
        if not subject.words or len(subject.words) == len(event.words) or self._is_last_event(event):
            return event
        tokens = words_of(said.event)
        noun = tokens[(verb_place(tokens) or 1) - 1]
        is_kind = (
            len(subject.words) > 1
            or any(noun in members for members in story.choices.values())
            or is_plural(noun)
            or tokens[0] in ("a", "an")
        )
        named = [each for each in story.named_in(subject) if each.match.has_key and each.is_sure and is_kind]
        if known := known_as(event, story, apart=story.priors()):
            named = [each for each in named if each.variable.name != known.name]
            named *= known.name not in story.priors()
        if len(named) == 1 and not known and named[0].variable.name not in story.defined() and not self.conditions:
            counts = Counter(map(stem, words_of(story.text)))
            if all(counts[word.stem] < 2 for word in event.words if word.is_said) and not _CONTRAST.search(
                self.following
            ):
                return subject  # "Gales blow 15% of the time": what is said is said nowhere else, so it only means "occur".
        if named and not any(word.is_label for word in subject.words):
            self.conditions += map(as_mention, named)
            return event.less([own for each in named for own, _ in each.match.pairs])
        kind = subject.only([word for word in subject.words if word.text != noun] or subject.words)
        if is_plural(noun) and (
            self._has_an_opposite(kind) or _CONTRAST.search(self.following) or self._takes_the_place_of_a_kind(event)
        ):
            story.populations.update(word.stem for word in subject.words if word not in kind.words)
            self.conditions.append(kind)
            return event.less(kind.words)
        return event

    def add(self, condition: Condition, is_contrasted: bool = False) -> None:
        text = condition.text
        if cues.OTHERWISE.search(text) and not any(
            each.is_sure for each in self.story.named_in(phrase_of(re.sub(r"(?i)other \w+", "", text)))
        ):
            self.is_the_rest = True
            return
        wording = read_logic(text)
        if "or" in wording or "not" in wording:
            self.conditions.append(link_all(wording, self.story))
            return
        for each in wording:
            if isinstance(each, Phrase):
                self._add_phrase(each, condition.is_stated or is_contrasted, condition.is_narrowed)
            elif isinstance(each, Count) and each.phrase.is_empty and self.previous:
                rows = [rate for rate in self.story.rates if rate.event.name == self.previous.event.name]
                causes = dict.fromkeys(cause.name for rate in rows for cause in mentions(rate.given))
                self.conditions += [Mention(name, each.number == 0) for name in causes]
            elif isinstance(each, Count) and each.number is None:
                self._add_phrase(each.phrase, condition.is_stated)
            elif not isinstance(each, str):
                self.conditions.append(link_all((each,), self.story))

    def _add_phrase(self, phrase: Phrase, is_stated: bool, is_narrowed: bool = False) -> None:
        story = self.story
        named = [each for each in story.named_in(phrase) if each.match.has_key or (each.is_sure and is_stated)]
        taken = [each.name for each in self.conditions if isinstance(each, Mention)]
        if phrase.is_empty and not any(each.match.is_exact for each in named):
            if not is_stated and _THOSE.search(phrase.text):
                self._refer_back()
            elif is_stated and self.previous and (last := mentions(self.previous.given)[-1:]):
                self.conditions.append(Mention(last[0].name, phrase.negated))
                self.is_elliptical = True
            elif is_stated and phrase.words and not _THOSE.search(phrase.text):
                self.conditions.append(phrase)
            return
        is_contrasted = self._is_contrasted() and not is_narrowed and not {*phrase.stems} <= story.populations
        if not is_stated and is_plural((last := phrase.words[-1]).text) and not last.is_said:
            is_named = any(own is last and each.match.has_key for each in named for own, _ in each.match.pairs)
            is_a_kind = len(phrase.words) == 1 and self._has_an_opposite(phrase)
            if not is_named and not is_a_kind and not (len(phrase.words) == 1 and is_contrasted):
                story.populations.add(last.stem)
                phrase = phrase.less([last])
                named = [each for each in story.named_in(phrase) if each.match.has_key] if phrase.words else []
        if len(named) > 1 and all(each.is_sure for each in named):
            self.conditions += map(as_mention, named)
        elif is_narrowed and named and not all(each.match.is_whole for each in named):
            self.conditions += [
                as_mention(each) for each in named[:1] if len(phrase.words) > 1 or not is_plural(phrase.words[0].text)
            ]
        elif known := phrase.words and known_as(phrase, story, taken):
            self.conditions.append(known)
        elif (
            named
            and named[0].variable.name not in taken
            and (not is_stated or named[0].match.is_whole)
            and named[0].match.is_literal
        ):
            self.conditions.append(as_mention(named[0]))
        elif phrase.words and (is_stated or phrase.negated or self._has_an_opposite(phrase) or is_contrasted):
            self.conditions.append(phrase)
        else:
            story.populations.update(phrase.stems[-1:])

    def _refer_back(self) -> None:
        if self.previous:
            self.conditions += (
                mentions(self.previous.given)
                if self.passage.continues and self.previous.given
                else [self.previous.event]
            )

    def _is_contrasted(self) -> bool:
        """Whether a row next to this one is about the rest."""
        is_second = self.previous and self.previous.given and not self._is_complete(self.previous)
        return bool(
            is_second
            or (
                _CONTRAST.search(self.following)
                and not self.conditions
                and not re.search(r"\bwho\b|\bwith", self.passage.text)
            )
        )

    def _has_an_opposite(self, phrase: Phrase) -> bool:
        others = {stem(word) for word in words_of(self.story.text)}
        return any((found := relation(own, other)) and found.opposite for own in phrase.stems for other in others)

    def _takes_the_place_of_a_kind(self, event: Phrase) -> bool:
        """ "Guests buy", after "members buy"."""
        said = event.only(word for word in event.words if word.is_said)
        return bool(self.previous and self.previous.given and self._is_last_event(said))

    def _is_last_event(self, event: Phrase) -> bool:
        if not (self.previous and self.previous.given and event.words):
            return False
        best = self.story.candidates(event)[:1]
        return any(each.variable.name == self.previous.event.name and not each.match.rest for each in best)

    def _is_complete(self, rate: Rate) -> bool:
        rows = [each for each in self.story.rates if each.event.name == rate.event.name]
        return any(each.given == OTHERWISE for each in rows) or len(rows) >= 2 ** len(mentions(rate.given))

    def completes_the_last(self) -> bool:
        """Whether its conditions are those that the last event still lacks a rate for."""
        if not self.previous or not self.previous.given or self._is_complete(self.previous):
            return False
        known = {each.name for each in self.conditions if isinstance(each, Mention)}
        return bool(self.conditions or self.is_the_rest) and known <= {e.name for e in mentions(self.previous.given)}

    def given(self, event: Mention | None) -> Terms:
        story = self.story
        rows = [rate for rate in story.rates if event and rate.event.name == event.name and rate.given]
        before = mentions(rows[-1].given) if rows else []
        if not before and self.previous and self.is_the_rest:
            before = mentions(self.previous.given) or [self.previous.event]
            before = (
                next((mentions(r.given) for r in reversed(story.rates) if len(mentions(r.given)) == 1), before)
                if self.previous.given == OTHERWISE
                else before
            )
        named = {each.name for each in self.conditions if isinstance(each, Mention)}
        free = [each for each in before if each.name not in named]
        parts: list[Terms] = []
        for each in self.conditions:
            if isinstance(each, Phrase):
                each = self._contrast(each, free) or link(each, story, apart=[*named, *([event.name] if event else [])])
                free = [other for other in free if other.name != each.name]
                named.add(each.name)
            parts.append((each,) if isinstance(each, Mention) else each)
        if self.is_the_rest and rows and not parts and (len(before) < 2 or not self.passage.continues):
            return OTHERWISE
        if self.is_the_rest and free:
            other = free.pop(0 if parts else -1)
            parts.insert(0, (~other,))
        if _ONLY.search(re.sub(r"(?i)\b(?:only|just) (?=\d|half|one|a\b)", "", self.passage.text)) and len(before) > 1:
            parts += [(Mention(each.name, True),) for each in free]
        elif self.passage.continues and parts and self.previous and event and self.previous.event.name == event.name:
            parts = [(each,) for each in free] * (len(before) > 1) + parts
        if self.is_elliptical and any({*mentions(row.given)} == {*mentions(joined(parts, "and"))} for row in rows):
            parts[-1] = (~mentions(parts[-1])[0],)  # "When they do", after "when they skip it".
        return joined(dict.fromkeys(parts), "and")

    def _contrast(self, phrase: Phrase, free: list[Mention]) -> Mention | None:
        """A new thing in the place of an earlier row's condition is its opposite: "guests" after "members"."""
        story = self.story
        if not free or cues.INDEPENDENT.search(self.passage.sentence) or cues.CAUSES.search(self.passage.text):
            return None
        related = [each for each in free if any(compare(phrase, said) for said in story.variables[each.name].phrases)]
        is_a_group = not any(not word.is_said for word in phrase.words) or not phrase.has_verb
        if not (related or is_a_group):
            return None
        best = next(
            (each for each in story.candidates(phrase) if each.variable.name in {m.name for m in related}), None
        )
        if best and best.match.has_key and best.match.denied is not None and not best.match.rest:
            return as_mention(best)
        old = next(each for each in free if each.name == best.variable.name) if best else free[0]
        rows = [rate for rate in story.rates if old.name in {each.name for each in mentions(rate.given)}]
        first = next(each for each in mentions(rows[0].given) if each.name == old.name) if rows else old
        story.also_said(~first, phrase)
        story.assumptions.append(f'"{phrase.text}" means `{~first}`.')
        return ~first

    def is_the_remainder(self, rate: Rate) -> bool:
        """In "60% are members, and 40% guests", a guest is a non-member."""
        last = self.previous
        if not last or last.given or not self.passage.continues or rate.event.name == last.event.name:
            return bool(last and not last.given and rate.event == ~last.event)
        total = find_numbers(rate.chance)[0].value + find_numbers(last.chance)[0].value
        has_subject = any(not word.is_said for word in self.story.variables[rate.event.name].phrases[0].words[:-1])
        if total != 1 or has_subject or rate.event.name in self.story.given:
            return False
        self.story.assumptions.append(f'"{rate.event.name.replace("_", " ")}" means `{~last.event}`.')
        self.story.merge(rate.event.name, Mention(last.event.name, last.event.negated == rate.event.negated))
        return True


def _events(event: Phrase, wording: tuple[object, ...], row: _Row) -> list[Mention]:
    story, passage = row.story, row.passage
    last = story.statements[-1] if story.statements else None
    if len(wording) == 1 and isinstance(count := wording[0], Count):
        if members := referred_to(count, story) or like_things(count, story):
            return members
    if not event.words or (event.is_empty and not story.candidates(event) and last and not event.has_verb):
        if isinstance(last, Rule) and passage.text.startswith("which"):
            return mentions(last.body)[-1:]
        if story.last_effect:
            return [~story.last_effect if event.negated else story.last_effect]
        raise CannotCompile(f'"{passage.text}" does not say what has that chance.')
    is_conditional = bool(row.conditions or row.is_the_rest)
    conditions = [each.name for each in row.conditions if isinstance(each, Mention)]
    apart = [*story.priors(), *conditions] if is_conditional else story.defined() - {r.effect.name for r in story.rules}
    if known := known_as(event, story, apart):
        return [known]
    if row.previous and row.completes_the_last():
        own = next((each for each in story.candidates(event) if each.variable.name == row.previous.event.name), None)
        if own or not any(not word.is_said for word in event.words):
            mention = as_mention(own) if own and own.match.denied is not None else row.previous.event
            story.also_said(mention, event)
            return [mention]
    return [link(event, story, apart)]


def _is_joint(wording: tuple[object, ...], passage: Passage, story: Story) -> bool:
    phrases = [each for each in wording if isinstance(each, Phrase)]
    is_asked_of_both = re.match(r"(?i)(?:the |P\()", passage.text) and cues.CHANCE.search(passage.text)
    return bool(is_asked_of_both or any(known_as(each, story) for each in phrases))


def _is_a_choice(passage: Passage, said: SaidRate) -> bool:
    """Whether the sentence shares everything out among three or more kinds."""
    shares = chances_in(passage.sentence, passage.sentence)
    is_conditional = re.search(r"(?i)\b(?:if|when|with(?! (?:a )?probab)|without|independ\w+)\b", passage.sentence)
    return len(shares) > 2 and sum(each.value for each in shares) == 1 and not is_conditional


def _kind_named(said: SaidRate) -> str:
    """In "the split is 60% small", the kind follows the number."""
    trailing = said.conditions[-1].text if said.conditions else ""
    return said.event if phrase_of(said.event).has_verb or not trailing else trailing


def _add_share(passage: Passage, said: SaidRate, chance: Number, story: Story) -> None:
    event = phrase_of(re.split(r"\b(?:who|and|which|that)\b", _kind_named(said))[0])
    if not event.words:
        raise CannotCompile(f'"{passage.text}" does not say what has that chance.')
    if not passage.continues or not story.choices:
        subject = [word.text for word in event.words if not word.is_said]
        name = f"{subject[-1]}_kind" if event.has_verb and subject and subject[-1].isidentifier() else "kind"
        story.choices[f"{name}_{len(story.choices) + 1}" if name in story.choices else name] = []
        event = event.only(event.key)
    member = story.introduce(replace(event, negated=False))
    list(story.choices.values())[-1].append(member.name)
    story.statements.append(Rate(member, (), chance.literal, passage.sentence))
