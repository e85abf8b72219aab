"""Read the passages that say how things work."""

import re
from typing import Literal

import networkx as nx

from agentcf.compiler.english import cues
from agentcf.compiler.english.formulas import read_formula
from agentcf.compiler.english.lexicon import words_of
from agentcf.compiler.english.links import read_link
from agentcf.compiler.english.logic import Count
from agentcf.compiler.english.passages import Passage, is_conditional, tells_of_the_past
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.english.rules import SaidRule, is_plainly_a_cause, read_rule, read_transitive, rule_of
from agentcf.compiler.english.tidying import tidy
from agentcf.compiler.numerals import find_numbers
from agentcf.compiler.stories.amounts import EQUATION, STEPS, add_equation, add_formula, add_steps
from agentcf.compiler.stories.linking import as_mention, can_count, known_as, link, link_all, referred_to
from agentcf.compiler.stories.notation import OTHERWISE, Mention, Rate, Rule, names_of
from agentcf.compiler.stories.rates import add_rate
from agentcf.compiler.stories.rows import Row
from agentcf.compiler.stories.story import Story

Outcome = Literal["used", "link", "later", "unread"]

_COIN = re.compile(r"(?i)(\w+) ?~ ?bern(?:oulli)? ?\((?:p ?= ?)?([\d./%]+)\)\W*")
_ABOUT_KNOWLEDGE = cues.cue(r"known?|information|assumptions?|data|changed?")
_UNSEEN = re.compile(r"(?i)hidden|\bun[a-z]+ed\b")
_OF_TWO_THINGS = cues.cue(r"both|common|shared|confound\w*|factors?|observational|un(?:observed|measured)")
_WE_SEE = re.compile(rf"(?i)^(?:we|i) {cues.SEEING.pattern}")
_WOULD_SUFFICE = re.compile(r"would (?:suffice|be enough)")
_IN_OTHER_CASES = cues.cue(r"otherwise|else|if not|other cases?")
_ANY_OTHER = re.compile(r"(?i)\bif not\b|\b(?:any|every)\w* (?:else|other \w+)")
_NEVER = cues.cue(r"no|not|never|nothing|only")
_THE_ONLY_WAY = cues.cue(r"the only way .* is (?:for|that)")
_ASIDE = cues.cue(r"wonder\w*|curious|blames?|reckons?|think|thinks|argu\w+")


def read_statement(passage: Passage, story: Story, deterministic: bool, following: str | None) -> Outcome:
    """Add what the passage says to the story, unless it only gives arrows, or is no rule, rate or remark.

    `following` is the next passage if that states a rate, and None on the last try at one that was left for later.
    """
    text = passage.text
    if equation := EQUATION.fullmatch(passage.sentence) or EQUATION.fullmatch(text):
        add_equation(equation[1], passage.sentence, story)
    elif steps := STEPS.fullmatch(tidy(passage.sentence)):
        if not passage.continues:
            add_steps(steps, passage.sentence, story)
    elif (coin := _COIN.fullmatch(text)) and (numbers := find_numbers(coin[2])):
        story.statements.append(Rate(link(phrase_of(coin[1]), story), (), numbers[0].literal, passage.sentence))
    elif chance := passage.chance:
        add_rate(passage, chance, story, following or "")
    elif formula := read_formula(text):
        add_formula(formula, passage.sentence, story)
    else:
        return _read_in_words(passage, story, deterministic, is_last_try=following is None)
    return "used"


def _read_in_words(passage: Passage, story: Story, deterministic: bool, is_last_try: bool) -> Outcome:
    text = passage.text
    has_condition = is_conditional(text)
    if not has_condition and (outcome := _read_remark(passage, story, deterministic)):
        return outcome
    if (passage.has(cues.SUBJUNCTIVE) and not passage.has(_WOULD_SUFFICE)) or passage.has(_ASIDE):
        return "unread"
    if not has_condition and passage.has(cues.SAYS_NOTHING) and not passage.has(cues.ONE_CASE):
        return "used"
    said = read_rule(text)
    if not said and not passage.has(cues.ONE_CASE) and (parts := read_transitive(text)) and is_plainly_a_cause(*parts):
        said = rule_of(parts[1], parts[0])
    if not said:
        return "used" if phrase_of(text).is_empty and not passage.numbers and passage.continues else "unread"
    is_hedged = passage.has(cues.HEDGED) and not passage.numbers
    if is_hedged or (said.is_mere_influence and not deterministic):
        return "link" if read_link(text) else "unread"
    if any(isinstance(each, Count) and not can_count(each, story) for each in said.body) and not is_last_try:
        return "later"
    return "used" if add_rule(said, passage.sentence, story) else "unread"


def _read_remark(passage: Passage, story: Story, deterministic: bool) -> Outcome | None:
    """As in "A does not affect B", "A affects B" and "never otherwise". None for anything else."""
    text = passage.text
    if not passage.numbers:
        if passage.has(cues.DENIES_A_LINK) and not _gives_a_link(text):
            return "used"
        is_rule = deterministic and passage.has(cues.CAUSES) and not passage.has(_UNSEEN)
        is_hidden = (
            passage.has(cues.HIDDEN) and not is_rule and not passage.has(_WE_SEE) and not _is_of_one_case(passage)
        )
        if passage.has(cues.INFLUENCES) or passage.has(cues.DEPENDS) or is_hidden:
            is_about_an_amount = any(each.variable.numeric for each in story.candidates(phrase_of(text)))
            return "used" if is_about_an_amount else "link"
    closes = (passage.has(cues.CLOSURE) and not _THE_ONLY_WAY.match(text)) or cues.OTHERWISE.match(text)
    closes = closes or cues.NEVER_THEN.match(text)
    if closes and not tells_of_the_past(text):
        _close(passage, story)
        return "used"
    return None


def _is_of_one_case(passage: Passage) -> bool:
    """As "she did not see the sign" is, which tells of no hidden cause."""
    return tells_of_the_past(passage.text) and not passage.has(_OF_TWO_THINGS)


def add_if_it_fits(passage: Passage, story: Story, is_closed: bool) -> bool:
    """Take "A breaks B" as a rule if B needs a cause, A needs an effect, or the text adds that nothing else does."""
    if not (parts := read_transitive(passage.text)):
        return False
    cause, effect = (next(iter(story.candidates(phrase_of(each))), None) for each in parts)
    needs_a_cause = effect and effect.variable.name not in story.defined() and effect.match.is_literal
    needs_an_effect = cause and cause.is_sure and not story.graph().out_degree(cause.variable.name)
    is_one_thing = cause and effect and cause.variable is effect.variable
    fits = is_closed or ((needs_a_cause or needs_an_effect) and not is_one_thing)
    return bool(fits and not passage.numbers and add_rule(rule_of(parts[1], parts[0]), passage.sentence, story))


def _gives_a_link(text: str) -> bool:
    """As in "A affects B, with no confounding", where the denial comes after."""
    verb, denial = cues.INFLUENCES.search(text) or cues.DEPENDS.search(text), cues.DENIES_A_LINK.search(text)
    return bool(verb and denial and verb.end() <= denial.start())


def add_rule(said: SaidRule, sentence: str, story: Story) -> bool:
    """False if it names nothing on one side."""
    effects = [each for each in said.effects if isinstance(each, Phrase | Count)]
    leaves = [each for each in said.body if not isinstance(each, str)]
    has_a_pronoun = any(isinstance(each, Phrase) and not each.words for each in (*effects, *leaves))
    if not effects or not leaves or (has_a_pronoun and not story.last_effect and not story.topic):
        return False
    last, before = story.last_effect, set(story.variables)
    known = [known_as(each, story, story.priors()) for each in effects if isinstance(each, Phrase)]
    body = link_all(said.body, story, apart=[each.name for each in known if each])
    graph, causes = story.graph(), names_of(body)
    apart = causes.union(story.priors(), *(nx.ancestors(graph, cause) for cause in causes))
    for effect in effects:
        for result in _results(effect, last, apart, story):
            if result.name not in causes:
                story.statements.append(Rule(result, body, sentence, said.is_mere_influence))
            elif result.name not in before and len(story.variables) - len(before) == 1:
                del story.variables[result.name]
                return False
    return True


def _results(effect: Phrase | Count, last: Mention | None, apart: set[str], story: Story) -> list[Mention]:
    """The variables that an effect stands for. "It" is the `last` effect, and "that" is what was just spoken of."""
    if isinstance(effect, Count):
        return referred_to(effect, story, apart) or [link(effect.phrase, story, apart)]
    if effect.is_empty and story.topic and (not last or effect.text.startswith("That")):
        return [link(~story.topic if effect.negated else story.topic, story, apart)]
    if last and effect.is_empty and not story.candidates(effect):
        return [~last if effect.negated else last]
    others = {rule.effect.name for rule in story.rules if _has_another_subject(effect, rule, story)}
    return [link(effect, story, apart | others)]


def _has_another_subject(effect: Phrase, rule: Rule, story: Story) -> bool:
    """Whether a second rule says the same of something else, as "the spare fires" does after "it fires"."""
    return any(word.is_label and word.stem not in story.variables[rule.effect.name].stems for word in effect.words)


def _close(passage: Passage, story: Story) -> None:
    """After a rate, "never otherwise" is a rate of 0. After a rule, "otherwise it sinks" names the opposite."""
    if not (effect := story.last_effect) or _ABOUT_KNOWLEDGE.search(passage.text):
        return
    last = story.statements[-1]
    if isinstance(last, Rate) and last.given and last.given != OTHERWISE and _NEVER.search(passage.text):
        if Row(story, passage, last, "").follows_an_unfinished_table():
            story.statements.append(Rate(last.event, OTHERWISE, "0", passage.sentence))
    elif isinstance(last, Rule) and passage.has(_IN_OTHER_CASES):
        phrase = phrase_of(_ANY_OTHER.sub("", passage.text))
        is_plain = not {"no", "nothing", "never", "not"} & {*words_of(phrase.text)}
        named = [each for each in story.candidates(phrase) if each.is_sure and as_mention(each).name != effect.name]
        if is_plain and not named:
            story.also_said(~effect, phrase)
