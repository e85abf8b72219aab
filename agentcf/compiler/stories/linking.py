"""While a story is told, decide whether a phrase is a variable that is known already, or a new one."""

import re
from collections.abc import Collection
from dataclasses import replace

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english.lexicon import LABELS, stem
from agentcf.compiler.english.listing import proper_names
from agentcf.compiler.english.logic import Count, Threshold, Wording
from agentcf.compiler.english.meanings import denies, is_state, relation
from agentcf.compiler.english.phrases import Phrase, Word, has_label, phrase_of
from agentcf.compiler.numerals import stated_numbers
from agentcf.compiler.stories.notation import Mention, Terms, joined, mentions
from agentcf.compiler.stories.story import Story
from agentcf.compiler.stories.variables import Candidate

_THING = r"(?:an? |the )?[\w-]+(?: [\w-]+)?"
_PAIR = re.compile(rf"(?i)\b(?:two|2|both)\b[^.]*?[,:] ({_THING}) and ({_THING})[,.]")


def known_as(phrase: Phrase, story: Story, apart: Collection[str] = ()) -> Mention | None:
    """The variable that the phrase surely is. Those `apart` from it count only if the words are the very same."""
    for each in story.candidates(phrase):
        match = each.match
        is_identical = not (match.rest or match.missed) and (match.is_literal or len(match.pairs) > 1)
        if each.variable.name in apart and any(_differs_in_kind(own, theirs) for own, theirs in match.pairs):
            continue
        has_new_label = has_label(match.rest)
        is_near = (match.is_part and match.is_literal) or (
            match.is_whole and (len(match.pairs) > 1 or each.variable.name in story.given)
        )
        fits = is_identical or (each.variable.name not in apart and (match.is_exact or is_near) and not has_new_label)
        if fits and match.denied is not None:
            return Mention(each.variable.name, match.denied)
    return None


def _differs_in_kind(one: Word, other: Word) -> bool:
    """As "the big model" and "the small model" do, where what is said of them is the same."""
    found = relation(one.stem, other.stem)
    return bool(found and found.opposite and not one.is_said and not other.is_said)


def link(phrase: Phrase, story: Story, apart: Collection[str] = ()) -> Mention:
    if known := known_as(phrase, story, apart):
        return known
    if not phrase.words:
        raise CannotCompile(f'"{phrase.text}" does not say which thing is meant. Name it.')
    return story.introduce(phrase)


def link_all(wording: Wording, story: Story, apart: Collection[str] = ()) -> Terms:
    """A condition, with each of its phrases as a variable."""
    terms: list[Mention | str] = []
    for each in wording:
        if isinstance(each, str):
            terms.append(each)
        elif isinstance(each, Count):
            terms += counted(each, [link(member, story) for member in each.members] or _members(each, story, apart))
        elif isinstance(each, Threshold):
            terms += bounded(each, story)
        else:
            used = [*apart, *(mention.name for mention in mentions(tuple(terms)))]
            parts = [(mention,) for mention in _link_parts(each, story, used)]
            terms += joined(parts, "and")
    return tuple(terms)


def _link_parts(phrase: Phrase, story: Story, apart: Collection[str]) -> list[Mention]:
    """Two variables for "members with a coupon", if both are known, and otherwise one."""
    if phrase.is_empty and story.last_effect and not story.candidates(phrase):
        return [~story.last_effect if phrase.negated else story.last_effect]
    parts = story.named_in(phrase)
    if len(parts) > 1 and all(
        each.is_sure and each.match.has_key and each.variable.name not in apart for each in parts
    ):
        return [as_mention(each) for each in parts]
    return [link(phrase, story, apart)]


def as_mention(candidate: Candidate) -> Mention:
    match = candidate.match
    negated = match.phrase.negated != match.earlier.negated if match.denied is None else match.denied
    return Mention(candidate.variable.name, negated)


def counted(count: Count, members: list[Mention]) -> Terms:
    parts = [(each,) for each in members]
    if count.number is None or (count.number == len(members) and count.relation in (">=", "==")):
        return joined(parts, "and")
    if (count.relation, count.number) == (">=", 1):
        return ("(", *joined(parts, "or"), ")")
    if (count.relation, count.number) == ("==", 0):
        return joined([(~each,) for each in members], "and")
    return ("(", *joined(parts, "+"), count.relation, str(count.number), ")")


def bounded(threshold: Threshold, story: Story) -> Terms:
    """A comparison of an amount. If it names none, it is about the one last worked out.

    If the story has no other number, "it is below zero" is simply an event.
    """
    if not story.amounts() and {each.literal for each in stated_numbers(story.text)} == {threshold.number}:
        return (link(threshold.whole, story),)
    named = [each.variable.name for each in story.candidates(threshold.phrase) if each.variable.numeric]
    worked_out = [rule.effect.name for rule in story.rules if rule.effect.name in story.amounts()]
    worked_out.sort(key=lambda name: not story.graph().out_degree(name))
    name = (
        next(iter(named + worked_out[-1:]), None)
        or story.introduce(threshold.phrase, numeric=True, unit=threshold.unit).name
    )
    comparison = (Mention(name), threshold.relation, threshold.number)
    return ("not", "(", *comparison, ")") if threshold.phrase.negated else comparison


def referred_to(count: Count, story: Story, apart: Collection[str] = ()) -> list[Mention]:
    """The known variables that "either engine works", "both" or "one of them" ranges over."""
    found = [each for each in story.candidates(count.phrase) if each.variable.name not in apart]
    alike = [each for each in found if len(each.match.pairs) == len(found[0].match.pairs)]
    if len(alike) > 1:
        order = list(story.variables)
        return sorted(map(as_mention, alike), key=lambda each: order.index(each.name))
    members = _last_listed(story, apart)
    if len(members) < 2 or len(members) < (count.size or 0):
        return []
    is_denied = count.phrase.negated != any(map(denies, count.phrase.stems))
    has_state = any(map(is_state, count.phrase.stems))

    def as_said(each: Mention) -> Mention:
        is_a_lack = has_state and any(map(denies, story.variables[each.name].phrases[0].stems))
        return Mention(each.name, is_a_lack != is_denied) if has_state else ~each if is_denied else each

    return [as_said(each) for each in members[-(count.size or 0) :]]


def _last_listed(story: Story, apart: Collection[str]) -> list[Mention]:
    """The things that were described and cause nothing yet, or else the causes of the last rule with several."""
    used = {cause for cause, _ in story.edges()}
    unused = [rate.event for rate in story.rates if not rate.given and rate.event.name not in used]
    unused = unused or [rule.effect for rule in story.rules if rule.effect.name not in {*used, *apart}]
    if len(unused) > 1:
        return unused
    causes = [mentions(rule.body) for rule in story.rules if len({*mentions(rule.body)}) > 1]
    return [Mention(each.name) for each in causes[-1]] if causes else []


def can_count(count: Count, story: Story) -> bool:
    """Whether the things counted are known yet. If not, later sentences may bring them in."""
    return bool(count.members or referred_to(count, story))


def _listed_things(count: Count, story: Story) -> list[Mention]:
    """For "two jobs, nightly and weekly ... either one", the pair that the text names."""
    found = _PAIR.search(story.text)
    said = tuple(word for word in count.phrase.words if word.is_said and not word.is_light)
    named = [phrase_of(each) for each in found.groups()] if found else []
    return [link(replace(each, words=each.words + said), story, list(story.variables)) for each in named if each.words]


def _called_by_name(count: Count, story: Story) -> list[Mention]:
    """For "two of the three judges agree", the judges, if the text has just three proper names."""
    names = proper_names(story.text)
    if len(names) < 2 or len(names) != (count.size or len(names)) or len(names) < (count.number or 0):
        return []
    said = count.phrase.said or count.phrase.words
    members = [replace(count.phrase, words=(Word(each.lower()), *said)) for each in names]
    return [link(each, story, apart=list(story.variables)) for each in members]


def _members(count: Count, story: Story, apart: Collection[str]) -> list[Mention]:
    members = referred_to(count, story, apart) or _called_by_name(count, story)
    if members := members or like_things(count, story) or _listed_things(count, story):
        return members
    raise CannotCompile(f'It is not clear which things are counted in "{count.phrase.text}". Name each of them.')


def like_things(count: Count, story: Story) -> list[Mention]:
    """For "one of two switches is up", a variable for each switch, under the labels that the text gives them."""
    if not count.phrase.subject:
        return []
    noun = count.phrase.subject[-1]
    labels = _labels_of(noun.stem, story.text)
    if (size := count.size or len(labels)) < 2:
        return []
    labels += [str(number) for number in range(1, size + 1) if str(number) not in labels]
    singular = [replace(word, text=stem(word.text)) if word is noun else word for word in count.phrase.words]
    members = [replace(count.phrase, words=(Word(each), *singular)) for each in labels[:size]]
    return [link(each, story, apart=list(story.variables)) for each in members]


def _labels_of(noun: str, text: str) -> list[str]:
    """As in "the left switch" and "switches A and B", spelt as `words_of` spells them."""
    before = rf"(?i:\b({'|'.join(sorted(LABELS))}|right) {re.escape(noun)})"
    after = rf"(?i:\b{re.escape(noun)})\w*,? ((?:[A-Z\d]\b(?:,| and|, and)? ?)+)"
    labels = []
    for word, listed in re.findall(f"{before}|{after}", text):
        labels += (
            [word.lower()]
            if word
            else [each if each == "A" else each.lower() for each in re.findall(r"[A-Z\d]", listed)]
        )
    return list(dict.fromkeys(labels))
