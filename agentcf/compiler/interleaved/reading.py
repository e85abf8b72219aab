"""Read a whole question: first how things work, then the case, then what is asked."""

import re
from collections.abc import Collection
from dataclasses import replace

import networkx as nx

from agentcf.compiler.draft import CannotCompile, Draft
from agentcf.compiler.interleaved import cues
from agentcf.compiler.interleaved.assembly import assemble, drop_populations
from agentcf.compiler.interleaved.case import Case, read_settings, read_target
from agentcf.compiler.interleaved.lexicon import stem
from agentcf.compiler.interleaved.meaning import Variable, clauses_of, clearly_named
from agentcf.compiler.interleaved.notation import Rule, Terms, is_number, mentions
from agentcf.compiler.interleaved.passages import Passage, is_question, question_passages, statement_passages
from agentcf.compiler.interleaved.queries import Asking, kind_of, write_query
from agentcf.compiler.interleaved.statements import only_links, only_names_variables, read_statement
from agentcf.compiler.interleaved.story import Story
from agentcf.compiler.numerals import find_numbers
from agentcf.language.answer import Reading
from agentcf.llm.exchange import Dialogue

LONGEST_SENTENCE = 500
NO_MECHANISMS = (
    "The question does not say how anything comes about, and a small model is not trusted to guess. State the rules "
    'or rates ("the job fails if the disk is full"), give a model with --model, or use a hosted model.'
)
UNCONFOUNDED = "The stated rates are not confounded: the text mentions no hidden common cause."


def read_interleaved(sentences: list[str], known: list[Variable] | None, deterministic: bool) -> Dialogue[Draft]:
    """`known` are the variables of a model that the user gave. With them, only the query is compiled."""
    questions = [each for each in sentences if is_question(each)] or sentences[-1:]
    imagined = any(cues.SUBJUNCTIVE.search(each) for each in questions)
    story = Story({each.name: each for each in known or []})
    if known:
        story.transcript = introduction(story)
    case = Case()
    about_case = yield from read_story(sentences, questions, story, case, imagined, bool(known), deterministic)
    asking, target = yield from read_question(about_case, story, case, imagined)
    query, yes_no = checked_query(asking, target, case, story, imagined)
    lines = () if known else write_lines(story, case, target, query, deterministic)
    asked_in = " ".join(each for each in sentences if each in case.sentences or each in questions)
    return Draft(lines, query, asked_in, yes_no, tuple(dict.fromkeys(story.assumptions)), tuple(story.warnings))


def introduction(story: Story) -> str:
    """What stands in the transcript for variables that no sentence brought in."""
    return f"# The variables are {', '.join(story.variables)}.\nskip\n"


def read_story(
    sentences: list[str],
    questions: list[str],
    story: Story,
    case: Case,
    imagined: bool,
    known: bool,
    deterministic: bool,
) -> Dialogue[list[Passage]]:
    """Add how things work to the story. What is left are the passages about the case, each with its role."""
    if len(longest := max(sentences, key=len, default="")) > LONGEST_SENTENCE:
        raise CannotCompile(f'"{longest[:40]}..." is past the limit of {LONGEST_SENTENCE} characters. Split it up.')
    about_case: list[Passage] = []
    links: list[Passage] = []
    story.populations |= {stem(word) for each in sentences for word in cues.POPULATION.findall(each)}
    for sentence in sentences:
        if sentence in questions:
            about_case += question_passages(sentence, imagined)
            continue
        for passage in statement_passages(sentence):
            if known and not passage.role and (passage.chance or passage.has(cues.CONDITION)):
                raise CannotCompile(f'"{sentence}" would change the given model. Add it to the model itself.')
            if not known and only_links(passage, story, deterministic):
                links.append(passage)
                continue
            role = passage.role or ("seen" if known else (yield from read_statement(passage, story, deterministic)))
            if role != "used":
                about_case.append(replace(passage, role=None if role == "skip" else role))
    for passage in links:
        if (yield from read_statement(passage, story, deterministic)) != "used":
            about_case.append(passage)
    if not story.variables:
        raise CannotCompile(NO_MECHANISMS)

    _refuse_categories(story)
    _constants_as_evidence(story, case)
    return _settle_roles(about_case, story, imagined)


def read_question(
    about_case: list[Passage], story: Story, case: Case, imagined: bool
) -> Dialogue[tuple[Asking, Terms]]:
    """Fill in the case, and give the kind of question and its target."""
    asked = _the_question(about_case, story)
    asking = kind_of(asked.text, asked.sentence, story)
    target: Terms = ()
    for passage in about_case:
        if passage is asked:
            target = yield from _read_asked(passage, asking, story)
        elif passage.role != "ask" and not (asking.kind == "knockout" and passage.sentence == asked.sentence):
            yield from read_settings(passage, story, case)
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
    if "->" not in target and (both := _names([target]) & _names(case.supposed)):
        raise CannotCompile(
            f"The question was read as both setting and asking about `{min(both)}`. "
            "Name the outcome in the same words as before."
        )
    return write_query(asking, target, case, story, imagined)


def write_lines(
    story: Story, case: Case, target: Terms, query: str, deterministic: bool, earlier: Collection[str] = ()
) -> tuple[Reading, ...]:
    """The story as a model, or as an addition to one that has the `earlier` variables.

    With no `query`, the story may be unfinished, and loose ends are no fault.
    """
    in_query = _names([*case.seen, *case.supposed, target])
    drop_populations(story, in_query.union(earlier))
    if query:
        _check_connected(story, in_query)
    truths = {mentions(terms)[0].name for terms in [*case.seen, *case.supposed] if len(terms) == 1}
    lines = tuple(_marked(each, story, deterministic) for each in assemble(story, truths, in_query))
    if any(rate.given for rate in story.rates) and not story.links and (case.supposed or "[" in query):
        story.assumptions.append(UNCONFOUNDED)
    if any(re.search(r"\b(?:caus|lead)", link.sentence) and not link.hidden for link in story.links):
        story.assumptions.append('"Causes" gives only an arrow. To read it as a rule, use --deterministic.')
    return lines


def _settle_roles(passages: list[Passage], story: Story, imagined: bool) -> list[Passage]:
    """Decide the passages that could not be placed until the rest was read."""
    lacks_premise = imagined and not any(passage.role == "suppose" for passage in passages)
    hypotheses = [passage for passage in passages if passage.role != "ask" and passage.has(cues.HYPOTHESIS)]
    settled = []
    for passage in passages:
        if lacks_premise and passage in hypotheses[-1:] and not passage.has(cues.SEEING):
            settled.append(replace(passage, role="suppose"))
        elif passage.role or only_names_variables(passage, story):
            settled.append(replace(passage, role=passage.role or "seen"))
        elif passage.numbers or named_in(passage.text, story):
            story.warn(f'"{passage.text}" was not used.')
    return settled


def _the_question(passages: list[Passage], story: Story) -> Passage:
    asked = [passage for passage in passages if passage.role == "ask"]
    if len(asked) > 1:
        named = [each for each in asked if named_in(each.text, story)]
        asked = named or asked[-1:]
    if len(asked) > 1:
        raise CannotCompile(f'Ask one thing at a time: "{asked[0].text}" or "{asked[1].text}"')
    if not asked:
        raise CannotCompile('The question does not say which outcome it is about. Add, say, "Would ... have happened?"')
    return asked[0]


def _read_asked(passage: Passage, asking: Asking, story: Story) -> Dialogue[Terms]:
    if asking.kind == "abduce" and not named_in(asking.plain, story):
        return ()
    pair = {"cause": True, "affects": True, "causes": False, "rank": False, "knockout": False}.get(asking.kind)
    if pair and len(story.variables) < 2:
        raise CannotCompile(f'"{passage.text}" needs a cause and an effect, and the text gives one variable.')
    return (yield from read_target(replace(passage, text=asking.text), asking.plain, story, pair))


def _names(settings: list[Terms]) -> set[str]:
    return {each.name for terms in settings for each in mentions(terms)}


def named_in(text: str, story: Story) -> bool:
    return any(clearly_named(clause, story.variables.values()) for clause in clauses_of(text))


def _refuse_categories(story: Story) -> None:
    """Read as separate yes/no variables, the shares of one choice would give wrong answers."""
    for sentence in dict.fromkeys(rate.sentence for rate in story.rates):
        shares = [find_numbers(r.chance)[0].value for r in story.rates if r.sentence == sentence and not r.given]
        if len(shares) > 2 and sum(shares) == 1 and not cues.INDEPENDENT.search(sentence):
            raise CannotCompile(
                f'"{sentence}" describes one choice among several, which a small model cannot express. '
                "Use a hosted model, or write the model with `categorical`."
            )


def _constants_as_evidence(story: Story, case: Case) -> None:
    """A value given for something that has a formula too is an observation of it."""
    for rule in story.rules:
        defined_elsewhere = sum(other.effect.name == rule.effect.name for other in story.rules) > 1
        if len(rule.body) == 1 and is_number(rule.body[0]) and defined_elsewhere:
            story.statements.remove(rule)
            case.seen.append((rule.effect, "=", *rule.body))
            case.sentences.append(rule.sentence)


def _make_contrary_to_fact(case: Case, story: Story) -> None:
    """What is imagined differs from what happened. That settles a sign which the words left open."""
    for index, setting in enumerate(case.supposed):
        mention = mentions(setting)[0]
        if len(setting) == 1 and mention.guessed_from and setting in case.seen:
            case.supposed[index] = (~mention,)
    if case.supposed and all(setting in case.seen for setting in case.supposed):
        story.warn("What is supposed was read as what happened anyway. Check the query.")


def _check_connected(story: Story, in_query: set[str]) -> None:
    """A model in pieces usually means that one thing got two names."""
    graph = nx.Graph([*story.edges(), *((link.cause, link.effect) for link in story.links)])
    graph.add_nodes_from(story.defined() | in_query)
    pieces = sorted((sorted(piece) for piece in nx.connected_components(graph)), key=len)
    if len(pieces) > 1:
        story.warn(f"Nothing links `{pieces[0][0]}` to `{pieces[-1][0]}`. Check that no thing has two names.")


def _marked(reading: Reading, story: Story, deterministic: bool) -> Reading:
    """A line that rests on reading "A causes B" as `B = A` is an assumption."""
    name = re.split(r"\W", reading.line)[0]
    if deterministic and any(rule.effect.name == name and _is_mere_influence(rule) for rule in story.rules):
        return Reading(line=f"assume {reading.line}", sentence=reading.sentence)
    return reading


def _is_mere_influence(rule: Rule) -> bool:
    definite = cues.CONDITION.search(rule.sentence) or cues.DEFINITE.search(rule.sentence)
    return bool(cues.INFLUENCE.search(rule.sentence)) and not definite and not any(map(is_number, rule.body))
