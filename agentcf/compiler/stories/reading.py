"""Read a whole question: first how things work, then the case, then what is asked."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import networkx as nx

from agentcf.compiler.draft import CannotCompile, Draft, model_text
from agentcf.compiler.english import cues
from agentcf.compiler.english.passages import Passage, statement_passages, tells_of_the_past, tidy
from agentcf.compiler.english.phrases import clauses_of, phrase_of
from agentcf.compiler.english.questions import question_passages, questions_among, with_question_spelt_out
from agentcf.compiler.english.rules import read_link
from agentcf.compiler.stories.adjustment import OPTION, adjustment_query, is_about_adjusting
from agentcf.compiler.stories.assembly import assemble
from agentcf.compiler.stories.case import Case, read_settings
from agentcf.compiler.stories.lines import write_line
from agentcf.compiler.stories.links import add_links
from agentcf.compiler.stories.notation import Terms, mentions
from agentcf.compiler.stories.outlined import read_outlined
from agentcf.compiler.stories.queries import Asking, kind_of, write_query, written_evidence
from agentcf.compiler.stories.statements import add_if_it_fits, read_statement
from agentcf.compiler.stories.story import Story
from agentcf.compiler.stories.target import read_target
from agentcf.compiler.stories.ties import pair_up_rates, tie_amounts, tie_by_elimination, tie_by_words
from agentcf.compiler.stories.variables import Variable, spoken_of
from agentcf.engine import query as evaluate
from agentcf.errors import ModelError, QueryError
from agentcf.language import parse
from agentcf.language.answer import Reading
from agentcf.llm.exchange import Dialogue

LONGEST_SENTENCE = 500
NO_MECHANISMS = (
    "The question does not say how anything comes about, and a small model is not trusted to guess. State the rules "
    'or rates ("the job fails if the disk is full"), give a model with --model, or use a hosted model.'
)
_NAMES_TWO = {"cause": True, "affects": True, "only with": True, "causes": False, "rank": False, "knockout": False}
_ITS_CHANCE = re.compile(r"(?i)^(?:its|their|the) (?:chance|probability|risk) is|^(?=\d|\w+ per ?cent)")
_MENDS = cues.cue(r"saved|fixed|avoided|prevented|rescued|averted|spared")
UNCONFOUNDED = "The stated rates are not confounded: the text mentions no hidden common cause."


def read_question_text(sentences: list[str], known: list[Variable] | None, deterministic: bool) -> Dialogue[Draft]:
    """`known` are the variables of a model that the user gave. With them, only the query is compiled."""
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
    return Draft(lines, query, asked.sentence, yes_no, tuple(dict.fromkeys(story.assumptions)), tuple(story.warnings))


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
            _drop_impossible_guesses(story, case)
        query, yes_no = checked_query(asking, target, case, story, imagined)
        in_query = names_in_query(case, target)
    lines = () if known else write_lines(story, case, in_query, query)
    asked_in = " ".join(each for each in sentences if each in case.sentences or each in questions)
    return Draft(lines, query, asked_in, yes_no, tuple(dict.fromkeys(story.assumptions)), tuple(story.warnings))


def read_story(
    sentences: list[str], questions: list[str], story: Story, imagined: bool, known: bool, deterministic: bool
) -> Dialogue[list[Passage]]:
    """Add how things work to the story. What is left are the passages about the case, each with its role."""
    if len(longest := max([*sentences, *questions], key=len, default="")) > LONGEST_SENTENCE:
        raise CannotCompile(f'"{longest[:40]}..." is past the limit of {LONGEST_SENTENCE} characters. Split it up.')
    story.text = " ".join(sentences)
    passages = [
        passage
        for each in sentences
        for passage in (question_passages(each, imagined) if each in questions else statement_passages(each))
    ]
    about_case: list[Passage] = []
    links: list[Passage] = []
    later: list[Passage] = []
    outcomes = {"used": [], "link": links, "later": later, "unread": about_case}
    for index, passage in enumerate(passages):
        if links and passages[index - 1] is links[-1] and (said := read_link(links[-1].text)) and said.effects:
            passage = replace(passage, text=_ITS_CHANCE.sub(f"The chance of {said.effects[0].text} is", passage.text))
        if (
            known
            and not passage.role
            and (passage.chance or (passage.has(cues.CONDITION) and not tells_of_the_past(passage.text)))
        ):
            raise CannotCompile(f'"{passage.sentence}" would change the given model. Add it to the model itself.')
        following = next((each.text for each in passages[index + 1 : index + 2] if each.chance), "")
        outcome = "unread" if known or passage.role else read_statement(passage, story, deterministic, following)
        outcomes[outcome].append(passage)
        clauses = clauses_of(passage.text) if outcome == "unread" and not passage.role else []
        story.topic = clauses[-1] if clauses else None
    for passage in list(later):
        outcomes[read_statement(passage, story, deterministic, None)].append(passage)
    if not known:
        pair_up_rates(story)
        yield from tie_by_words(story)
        for passage, following in pairwise([*passages, Passage("", "")]):
            if passage in about_case and _may_be_a_rule(passage, story):
                is_read = add_if_it_fits(passage, story, is_closed=following.has(cues.CLOSURE))
                if is_read or (_is_unfinished(story, links, passage) and (yield from write_line(passage, story))):
                    about_case.remove(passage)
                    yield from tie_by_words(story)
        tie_amounts(story)
        yield from add_links(links, story)
        yield from tie_by_elimination(story)
    if not story.variables:
        raise CannotCompile(NO_MECHANISMS)
    return _settle_roles(about_case, story, imagined)


def read_question(
    about_case: list[Passage], story: Story, case: Case, imagined: bool
) -> Dialogue[tuple[Asking, Terms]]:
    """Fill in the case, and give the kind of question and its target."""
    asked = _the_question(about_case, story)
    asking = kind_of(asked.text, asked.sentence, story)
    premises = [each for each in about_case if each.role != "ask"]
    if asking.kind in ("knockout", "affects", "only with"):
        premises = [each for each in premises if each.sentence != asked.sentence]
    # What is supposed is read against what happened, wherever in the text that is told.
    own = [each for each in premises if each.sentence == asked.sentence and each.role == "seen"]
    if imagined and len(own) == 1 and len(premises) > 1 and all(each.role != "suppose" for each in premises):
        if len(spoken_of(asked.text, story.variables.values())) < 2 and spoken_of(
            own[0].text, story.variables.values()
        ):
            premises = [replace(each, role="suppose") if each in own else each for each in premises]  # "Given X, would"

    def turn(passage: Passage) -> tuple[bool, bool]:
        is_supposed = imagined and passage.role != "seen"
        return is_supposed, is_supposed and not passage.numbers and not _speaks_of_something(passage.text, story)

    for passage in sorted(premises, key=turn):
        yield from read_settings(passage, story, case)
    if asking.kind == "abduce" and not _speaks_of_something(asking.plain, story):
        return asking, ()
    if asking.kind == "likelier":
        sides = []
        for side in asking.sides:
            sides.append((yield from read_target(replace(asked, text=side), side, story, case, pair=False)))
        return asking, (*sides[0], "->", *sides[1])
    pair = _NAMES_TWO.get(asking.kind)
    target = yield from read_target(replace(asked, text=asking.text), asking.plain, story, case, pair)
    if pair and "->" not in target:
        raise CannotCompile(f'"{asked.text}" needs a cause and an effect, and names only one variable.')
    return asking, target


def check_settings(case: Case, target: Terms, story: Story, imagined: bool) -> None:
    """Settle the signs that the words left open, and warn of each guess."""
    if imagined:
        _make_contrary_to_fact(case, story)
    for terms in [*case.seen, *case.supposed, target]:
        for guess in (each for each in mentions(terms) if each.guessed_from):
            story.warn(f'Check that "{guess.guessed_from}" means `{guess}`.')


def checked_query(asking: Asking, target: Terms, case: Case, story: Story, imagined: bool) -> tuple[str, bool]:
    if asking.kind == "abduce" and not (target or case.seen):
        raise CannotCompile("The question does not say what was observed, so there is nothing to explain.")
    check_settings(case, target, story, imagined)
    if imagined and len(target) == 1 and not case.value_of((outcome := mentions(target)[0]).name):
        # "Would it still have failed?" and "would that have saved it?" both take for granted that it failed.
        presupposed = [outcome] * asking.says(cues.AS_BEFORE) + [~outcome] * asking.says(_MENDS)
        case.seen += [(each,) for each in presupposed[:1] if each.name not in story.amounts() and case.seen]
    if case.replaced and not case.seen and imagined:
        case.seen += case.replaced
    elif imagined:
        told = {each.name for terms in case.seen for each in mentions(terms)}
        case.seen += [each for each in case.replaced if len(each) > 1 and mentions(each)[0].name not in told]
    return write_query(asking, target, case, story, imagined)


def names_in_query(case: Case, target: Terms) -> set[str]:
    return {each.name for terms in [*case.seen, *case.supposed, target] for each in mentions(terms)} | {*case.held}


def write_lines(story: Story, case: Case, in_query: Collection[str], query: str) -> tuple[Reading, ...]:
    """The story as a model. With no `query` it may be unfinished, and loose ends are no fault."""
    if query:
        _check_connected(story, {*in_query})
    lines = assemble(story, {*in_query})
    if any(rate.given for rate in story.rates) and not story.links and (case.supposed or "[" in query):
        story.assumptions.append(UNCONFOUNDED)
    if any(re.search(r"\b(?:caus(?!al)|lead)", link.sentence) and not link.hidden for link in story.links):
        story.assumptions.append('"Causes" gives only an arrow. To read it as a rule, use --deterministic.')
    return lines


def _may_be_a_rule(passage: Passage, story: Story) -> bool:
    """Whether an unread passage is in the timeless present, and says more than that known things hold."""
    phrase = phrase_of(passage.text)
    if passage.role or not phrase.has_verb or tells_of_the_past(passage.text) or passage.has(cues.ONE_CASE):
        return False
    if (
        passage.has(cues.SUBJUNCTIVE)
        or passage.has(cues.SEEING)
        or re.match(r"(?i)(?:i|we|my) (?:am|have|run|keep)\b", passage.text)
    ):
        return False
    named = story.named_in(phrase)
    return len(phrase.words) > 2 and (
        len(named) > 1 or not any(each.is_sure and len(each.match.rest) < 2 for each in named)
    )


def _is_unfinished(story: Story, links: list[Passage], passage: Passage) -> bool:
    """Whether the story lacks a rule that the passage may give."""
    graph = story.graph().to_undirected()
    if passage.has(cues.CONDITION) or (passage.numbers and passage.has(cues.ARITHMETIC)):
        return True
    return not links and (
        not graph.number_of_edges() or (not nx.is_connected(graph) and _speaks_of_something(passage.text, story))
    )


def _settle_roles(passages: list[Passage], story: Story, imagined: bool) -> list[Passage]:
    """Decide the passages that could not be placed until the rest was read."""
    lacks_premise = imagined and not any(passage.role == "suppose" for passage in passages)
    hypotheses = [
        each.sentence
        for each in passages
        if not each.role and cues.HYPOTHESIS.search(tidy(each.sentence)) and not each.has(cues.SEEING)
    ]
    settled = []
    for passage in passages:
        if not passage.role and passage.has(cues.SUBJUNCTIVE) and not cues.HYPOTHESIS.search(passage.sentence):
            continue  # What would have been, or what someone would like, is no observation.
        is_supposed = lacks_premise and passage.sentence in hypotheses[-1:]
        settled.append(replace(passage, role=passage.role or ("suppose" if is_supposed else "seen")))
    return settled


def _the_question(passages: list[Passage], story: Story) -> Passage:
    asked = [passage for passage in passages if passage.role == "ask"]
    if len(asked) > 1:
        asked = [each for each in asked if _speaks_of_something(each.text, story)] or asked[-1:]
    if len(asked) > 1:
        raise CannotCompile(f'Ask one thing at a time: "{asked[0].text}" or "{asked[1].text}"')
    if not asked:
        raise CannotCompile('The question does not say which outcome it is about. Add, say, "Would ... have happened?"')
    return asked[0]


def _speaks_of_something(text: str, story: Story) -> bool:
    phrase = phrase_of(text)
    return not phrase.is_empty and bool(story.candidates(phrase))


def _make_contrary_to_fact(case: Case, story: Story) -> None:
    """What is imagined differs from what happened. That settles a sign which the words left open."""
    for index, setting in enumerate(case.supposed):
        mention = mentions(setting)[0]
        fact = case.value_of(mention.name)
        if len(setting) == 1 and fact == mention and mention.guessed_from:
            case.supposed[index] = (~mention,)
        elif len(setting) == 1 and fact and fact == mention and fact.guessed_from:
            case.seen[case.seen.index(setting)] = (~fact,)
    if case.supposed and all(setting in case.seen for setting in case.supposed) and not story.keeps_its_words:
        story.warn("What is supposed was read as what happened anyway. Check the query.")


def _drop_impossible_guesses(story: Story, case: Case) -> None:
    """What happened was possible. So of the observations that were guessed at, keep only those that the rest allow."""
    guesses = [each for each in case.seen if any(mention.guessed_from for mention in mentions(each))]
    if not guesses or not story.rules:
        return
    model = parse(model_text(assemble(story, {*story.variables})))
    case.seen = [each for each in case.seen if each not in guesses]
    for guess in guesses:
        if evaluate(model, f"P({written_evidence([*case.seen, guess])})").value != 0:
            case.seen.append(guess)


def _check_connected(story: Story, in_query: set[str]) -> None:
    """A model in pieces usually means that one thing got two names."""
    graph = nx.Graph([*story.edges(), *((link.cause, link.effect) for link in story.links)])
    graph.add_nodes_from(story.defined() | in_query)
    for together in [*story.choices.values(), *([each.name for each in mentions(j.event)] for j in story.joints)]:
        nx.add_path(graph, together)
    pieces = sorted((sorted(piece) for piece in nx.connected_components(graph)), key=len)
    if len(pieces) > 1:
        story.warn(f"Nothing links `{pieces[0][0]}` to `{pieces[-1][0]}`. Check that no thing has two names.")
