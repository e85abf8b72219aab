"""Read how things work, passage by passage, and leave the passages that are about the case."""

import re
from dataclasses import replace
from itertools import pairwise

import networkx as nx

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.english.links import read_link
from agentcf.compiler.english.passages import Passage, statement_passages, tells_of_the_past
from agentcf.compiler.english.phrases import clauses_of, phrase_of
from agentcf.compiler.english.questions import is_question, question_passages
from agentcf.compiler.english.tidying import tidy
from agentcf.compiler.stories.choices import add_kinds
from agentcf.compiler.stories.lines import write_line
from agentcf.compiler.stories.links import add_links
from agentcf.compiler.stories.statements import Outcome, add_if_it_fits, read_statement
from agentcf.compiler.stories.story import Story
from agentcf.compiler.stories.tables import Table, add_by_place, garbled_table
from agentcf.compiler.stories.ties import pair_up_rates, tie_amounts, tie_by_elimination, tie_by_words
from agentcf.llm.exchange import Dialogue

LONGEST_SENTENCE = 500
NO_MECHANISMS = (
    "The question does not say how anything comes about, and a small model is not trusted to guess. State the rules "
    'or rates ("the job fails if the disk is full"), give a model with --model, or use a hosted model.'
)
_ITS_CHANCE = re.compile(r"(?i)(?:its|their|the) (?:chance|probability|risk) is")
_BARE_CHANCE = re.compile(r"(?i)(?=(?:[\d.]+ ?%|\w+ per ?cent|0?\.\d+)(?! of (?!the time)))")
_ABOUT_THE_SPEAKER = re.compile(r"(?i)^(?:i|we|my) (?:am|have|run|keep)\b")
_NOW = cues.cue(r"now")
_IN_NO_RULE = (cues.ONE_CASE, cues.SUBJUNCTIVE, cues.SEEING, _ABOUT_THE_SPEAKER)


def check_lengths(sentences: list[str]) -> None:
    if len(longest := max(sentences, key=len, default="")) > LONGEST_SENTENCE:
        raise CannotCompile(f'"{longest[:40]}..." is past the limit of {LONGEST_SENTENCE} characters. Split it up.')


def read_story(
    sentences: list[str], questions: list[str], story: Story, imagined: bool, known: bool, deterministic: bool
) -> Dialogue[list[Passage]]:
    """Add how things work to the story. What is left are the passages about the case, each with its role."""
    story.text = " ".join(sentences)
    sentences = [each for each in sentences if known or each in questions or not add_kinds(each, story)]
    passages = [
        passage
        for each in sentences
        for passage in (question_passages(each, imagined) if each in questions else statement_passages(each))
    ]
    if known:
        _check_adds_nothing(passages)
        about_case = passages
    else:
        about_case, links = _read_statements(passages, story, deterministic)
        pair_up_rates(story)
        yield from tie_by_words(story)
        yield from _read_unusual_rules(passages, about_case, story, has_links=bool(links))
        tie_amounts(story)
        yield from add_links(links, story)
        yield from tie_by_elimination(story)
    if not story.variables:
        raise CannotCompile(NO_MECHANISMS)
    return _settle_roles(about_case, imagined)


def _check_adds_nothing(passages: list[Passage]) -> None:
    for passage in passages:
        is_a_rule = passage.has(cues.CONDITION) and not tells_of_the_past(passage.text)
        if not passage.role and (passage.chance or is_a_rule):
            raise CannotCompile(f'"{passage.sentence}" would change the given model. Add it to the model itself.')


def _read_statements(passages: list[Passage], story: Story, deterministic: bool) -> tuple[list[Passage], list[Passage]]:
    """Add the rules and rates. Gives the passages that are unread, and those that only give arrows."""
    piles: dict[Outcome, list[Passage]] = {"used": [], "link": [], "later": [], "unread": []}
    outcome: Outcome = "used"
    tables: list[Table] = []
    for place, (passage, following) in enumerate(pairwise([*passages, Passage("", "")])):
        if table := garbled_table(passages, place, story, deterministic):
            tables.append(table)
            piles["unread"] = [each for each in piles["unread"] if each is not table.heading]
            if table.width == 1:
                add_by_place(table, story)
        if tables and passage in tables[-1].rows:
            continue
        if outcome == "link":
            passage = _with_effect_named(passage, piles["link"][-1])
        next_rate = following.text if following.chance else ""
        outcome = "unread" if passage.role else read_statement(passage, story, deterministic, next_rate)
        piles[outcome].append(passage)
        clauses = clauses_of(passage.text) if outcome == "unread" and not passage.role else []
        story.topic = clauses[-1] if clauses else None
    for table in (each for each in tables if each.width > 1):  # Later rates may be those that name its conditions.
        add_by_place(table, story)
    for passage in list(piles["later"]):
        piles[read_statement(passage, story, deterministic, None)].append(passage)
    return piles["unread"], piles["link"]


def _with_effect_named(passage: Passage, link: Passage) -> Passage:
    """In "rust depends on damp: its chance is 30% when ...", or just "30% when ...", it is the chance of rust."""
    said = read_link(link.text)
    found = _ITS_CHANCE.match(passage.text) or _BARE_CHANCE.match(passage.text)
    if not (said and said.effects and found):
        return passage
    return replace(passage, text=f"The chance of {said.effects[0].text} is {passage.text[found.end() :].lstrip()}")


def _read_unusual_rules(
    passages: list[Passage], unread: list[Passage], story: Story, has_links: bool
) -> Dialogue[None]:
    """Take from the unread passages those that fill a gap in the story, with the model's help if need be."""
    for passage, following in pairwise([*passages, Passage("", "")]):
        if passage in unread and _may_be_a_rule(passage, story):
            is_read = add_if_it_fits(passage, story, is_closed=following.has(cues.CLOSURE))
            if is_read or (_is_unfinished(story, has_links, passage) and (yield from write_line(passage, story))):
                unread.remove(passage)
                yield from tie_by_words(story)


def _may_be_a_rule(passage: Passage, story: Story) -> bool:
    """Whether an unread passage is in the timeless present, and says more than that known things hold."""
    phrase = phrase_of(passage.text)
    if passage.role or not phrase.has_verb or len(phrase.words) < 3:
        return False
    if tells_of_the_past(passage.text) or any(map(passage.has, _IN_NO_RULE)):
        return False
    named = story.named_in(phrase)
    return len(named) > 1 or not any(each.is_sure and len(each.match.rest) < 2 for each in named)


def _is_unfinished(story: Story, has_links: bool, passage: Passage) -> bool:
    """Whether the story lacks a rule that the passage may give."""
    graph = story.graph().to_undirected()
    if passage.has(cues.CONDITION) or (passage.numbers and passage.has(cues.ARITHMETIC)):
        return True
    return not has_links and (
        not graph.number_of_edges() or (not nx.is_connected(graph) and story.speaks_of(passage.text))
    )


def _only_tells_of_an_act(passage: Passage) -> bool:
    """As "I put the kettle on" does, where the question supposes something else."""
    return not is_question(passage.sentence) and not passage.has(cues.HYPOTHESIS) and not passage.has(_NOW)


def _settle_roles(passages: list[Passage], imagined: bool) -> list[Passage]:
    """Decide the passages that could not be placed until the rest was read."""
    lacks_premise = imagined and not any(passage.role == "suppose" for passage in passages)
    hypotheses = [
        each.sentence
        for each in passages
        if not each.role and cues.HYPOTHESIS.search(tidy(each.sentence)) and not each.has(cues.SEEING)
    ]
    asks_with_a_premise = imagined and any(each.role == "suppose" and is_question(each.sentence) for each in passages)
    settled = []
    for passage in passages:
        if asks_with_a_premise and passage.role == "suppose" and _only_tells_of_an_act(passage):
            passage = replace(passage, role=None)
        if not passage.role and passage.has(cues.SUBJUNCTIVE) and not cues.HYPOTHESIS.search(passage.sentence):
            continue  # What would have been, or what someone would like, is no observation.
        is_supposed = lacks_premise and passage.sentence in hypotheses[-1:]
        settled.append(replace(passage, role=passage.role or ("suppose" if is_supposed else "seen")))
    return settled
