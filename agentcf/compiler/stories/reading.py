"""Read a whole question, by its outline and by the shapes of its sentences, and keep the surer reading."""

import re
from collections.abc import Collection

import networkx as nx

from agentcf.compiler.draft import CannotCompile, Draft
from agentcf.compiler.english import cues
from agentcf.compiler.english.questions import questions_among, with_question_spelt_out
from agentcf.compiler.stories.adjustment import OPTION, adjustment_query, is_about_adjusting
from agentcf.compiler.stories.asking import Asking
from agentcf.compiler.stories.assembly import assemble
from agentcf.compiler.stories.case import Case
from agentcf.compiler.stories.notation import mentions
from agentcf.compiler.stories.outlined import read_outlined
from agentcf.compiler.stories.presumptions import presume
from agentcf.compiler.stories.question import checked_query, names_in_query, read_question
from agentcf.compiler.stories.story import Story
from agentcf.compiler.stories.telling import check_lengths, read_story
from agentcf.compiler.stories.variables import Variable
from agentcf.errors import ModelError, QueryError
from agentcf.language.answer import Reading
from agentcf.llm.exchange import Dialogue

_SAYS_CAUSES = re.compile(r"\b(?:caus(?!al)|lead)")
UNCONFOUNDED = "The stated rates are not confounded: the text mentions no hidden common cause."


def read_question_text(sentences: list[str], known: list[Variable] | None, deterministic: bool) -> Dialogue[Draft]:
    """`known` are the variables of a model that the user gave. With them, only the query is compiled."""
    check_lengths(sentences)
    outlined = None if known else _by_outline(sentences)
    if outlined and not outlined.warnings:
        return outlined
    try:
        draft = yield from _by_shape(sentences, known, deterministic)
    except (CannotCompile, ModelError, QueryError):
        if outlined:
            return outlined
        raise
    return outlined if outlined and len(outlined.warnings) < len(draft.warnings) else draft


def _by_outline(sentences: list[str]) -> Draft | None:
    story, case = Story(text=" ".join(sentences), keeps_its_words=True), Case()
    try:
        target, asked = read_outlined(sentences, story, case)
        imagined = bool(cues.SUBJUNCTIVE.search(asked.sentence))
        text = "How likely?" if cues.CHANCE.search(asked.frame) or not imagined else "Would it?"
        query, yes_no = checked_query(Asking("value", text, frozenset()), target, case, story, imagined)
        lines = write_lines(story, case, names_in_query(case, target), query)
    except CannotCompile:
        return None
    return _draft(lines, query, asked.sentence, yes_no, story)


def _by_shape(sentences: list[str], known: list[Variable] | None, deterministic: bool) -> Dialogue[Draft]:
    sentences = with_question_spelt_out(sentences)
    questions = questions_among(sentences)
    imagined = any(cues.SUBJUNCTIVE.search(each) for each in questions)
    story, case = Story({each.name: each for each in known or []}), Case()
    adjusts = is_about_adjusting(questions[-1], sentences)
    told = [each for each in sentences if not (adjusts and (each in questions or OPTION.match(each)))]
    about_case = yield from read_story(told, questions, story, imagined, bool(known), deterministic)
    if adjusts:
        (query, in_query), yes_no = adjustment_query(questions[-1], sentences, story), False
    else:
        asking, target = yield from read_question(about_case, story, case, imagined)
        if not known:
            yield from presume(questions[-1], target, story, case)
        query, yes_no = checked_query(asking, target, case, story, imagined)
        in_query = names_in_query(case, target)
    lines = () if known else write_lines(story, case, in_query, query)
    asked_in = " ".join(each for each in sentences if each in case.sentences or each in questions)
    return _draft(lines, query, asked_in, yes_no, story)


def _draft(lines: tuple[Reading, ...], query: str, asked: str, yes_no: bool, story: Story) -> Draft:
    return Draft(lines, query, asked, yes_no, tuple(dict.fromkeys(story.assumptions)), tuple(story.warnings))


def write_lines(story: Story, case: Case, in_query: Collection[str], query: str) -> tuple[Reading, ...]:
    """The story as a model. With no `query` it may be unfinished, and loose ends are no fault."""
    if query:
        _check_connected(story, {*in_query})
    lines = assemble(story, {*in_query})
    if any(rate.given for rate in story.rates) and not story.links and (case.supposed or "[" in query):
        story.assumptions.append(UNCONFOUNDED)
    if any(_SAYS_CAUSES.search(link.sentence) and not link.hidden for link in story.links):
        story.assumptions.append('"Causes" gives only an arrow. To read it as a rule, use --deterministic.')
    return lines


def _check_connected(story: Story, in_query: set[str]) -> None:
    """A model in pieces usually means that one thing got two names."""
    graph = nx.Graph([*story.edges(), *((link.cause, link.effect) for link in story.links)])
    graph.add_nodes_from(story.defined() | in_query)
    for together in [*story.choices.values(), *([each.name for each in mentions(j.event)] for j in story.joints)]:
        nx.add_path(graph, together)
    pieces = sorted((sorted(piece) for piece in nx.connected_components(graph)), key=len)
    if len(pieces) > 1:
        story.warn(f"Nothing links `{pieces[0][0]}` to `{pieces[-1][0]}`. Check that no thing has two names.")
