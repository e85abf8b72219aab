"""A turn for small models. Each passage is read as in a single question, and code decides what it replaces."""

from dataclasses import replace

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.english.passages import Passage
from agentcf.compiler.english.phrases import clauses_of, phrase_of
from agentcf.compiler.english.questions import is_question
from agentcf.compiler.numerals import find_numbers
from agentcf.compiler.stories.case import Case
from agentcf.compiler.stories.notation import OTHERWISE, Link, Rate, Rule, Terms, is_number
from agentcf.compiler.stories.question import names_in_query
from agentcf.compiler.stories.reading import UNCONFOUNDED, write_lines
from agentcf.compiler.stories.story import Story
from agentcf.compiler.stories.telling import check_lengths, read_story
from agentcf.compiler.stories.variables import Variable, candidates, spoken_of
from agentcf.compiler.stories.vocabulary import variables_of
from agentcf.compiler.turns.context import Context, Understood, Wording, updated
from agentcf.compiler.turns.follow_up import read_follow_up
from agentcf.compiler.turns.lines import merged, statement_of, subject_of
from agentcf.compiler.turns.numbers import corrected, without_old_number
from agentcf.compiler.turns.queries import supposed_in, with_evidence
from agentcf.compiler.turns.recall import Told, effect_of, recall, standing, with_rate
from agentcf.compiler.turns.wording import CONTRARY, FORGETS, Said, unwrap
from agentcf.language.answer import Reading
from agentcf.language.expression import names_in
from agentcf.language.statements import Conditional, Confounded, Latent, Mechanism
from agentcf.llm.exchange import Dialogue

_RULE_CUES = (cues.CONDITION, cues.CAUSES, cues.INFLUENCES, cues.DEPENDS, cues.REQUIRES, cues.ARITHMETIC)


def read_small(sentences: list[str], context: Context, deterministic: bool) -> Dialogue[Understood]:
    said, is_new = unwrap(sentences, bool(context.question))
    text = " ".join(each.text for each in said)
    if is_new := bool(context.lines) and (is_new or _is_another_story(said, context, _variables(context, text))):
        context, said = Context(), unwrap(sentences, has_question=False)[0]
    variables = _variables(context, text)

    rest: list[Said] = []
    for each in said:
        if changed := _without_evidence(each, context, variables):
            context = changed
        elif not is_question(each.text) and (pair := corrected(each, context, variables)):
            context = context.having(lines=merged(context.lines, pair[1:], pair[:1]))
        else:
            rest.append(replace(each, text=without_old_number(each.text)[0]) if each.corrects else each)
    if not rest:
        return Understood(context, is_new_story=is_new)

    story = _story(context, variables)
    recalled = list(story.statements)
    # A rate that is said again would otherwise be taken for that of a second thing.
    story.statements = [each for each in recalled if not _may_be_restated(each, rest, story)]
    shown = list(story.statements)
    texts = [each.text for each in rest]
    questions = list(filter(is_question, texts))
    imagined = any((CONTRARY if context.question else cues.SUBJUNCTIVE).search(each) for each in questions)
    case = Case()
    check_lengths(texts)
    passages = yield from read_story(texts, questions, story, imagined, False, deterministic)
    new = [each for each in story.statements if not any(each is other for other in shown)]
    story.statements = [*recalled, *new]

    after, target, asks = yield from read_follow_up(passages, rest, story, case, context, imagined)
    query = after.question.query if after.question and asks and not context.lines else ""
    lines = _rewritten(context, new, rest, story, case, target, query)
    is_unconfounded = any(rate.given and rate.sentence for rate in story.rates) and not story.links
    if is_unconfounded and after.question and supposed_in(after.question.expression):
        story.assumptions.append(UNCONFOUNDED)
    assumptions = dict.fromkeys([*context.assumptions, *story.assumptions])
    after = after.having(
        lines=lines,
        assumptions=tuple(each for each in assumptions if each != UNCONFOUNDED or not story.links),
        wording=Wording(
            glosses=context.wording.glosses | {name: each.gloss for name, each in story.variables.items()},
            opposites={
                "_".join(word.text for word in said.words): name
                for name, each in story.variables.items()
                for said in each.phrases
                if said.negated
            },
            populations=tuple(sorted(story.populations)),
        ),
    )
    return Understood(after, asks, is_new, tuple(story.warnings))


def _variables(context: Context, text: str) -> list[Variable]:
    if not context.lines:
        return []
    known = variables_of(context.model, f"{text}, {context.question.query if context.question else ''}")
    variables = [replace(each, gloss=context.wording.glosses.get(each.name, ())) for each in known]
    opposites = [(name, ~phrase_of(said)) for said, name in context.wording.opposites.items()]
    return [
        replace(each, said_as=(*each.phrases, *(said for name, said in opposites if name == each.name)))
        for each in variables
    ]


def _story(context: Context, variables: list[Variable]) -> Story:
    story = Story({each.name: each for each in variables}, populations={*context.wording.populations})
    for reading in context.lines:
        statement = statement_of(reading)
        if (told := recall(reading)) is None and isinstance(statement, Mechanism | Conditional):
            told = [Link(cause, statement.variable, False, "") for cause in names_in(statement.expression)]
        story.statements += [each for each in told or () if effect_of(each) in story.variables]
    return story


def _is_another_story(said: list[Said], context: Context, variables: list[Variable]) -> bool:
    """After a question, a turn with rules of its own that hardly speaks of the model starts again."""
    telling = [each.text for each in said if not is_question(each.text)]
    rules = [each for each in telling if Passage(each, each).numbers or _is_rule(each)]
    if not context.question or not rules or (len(rules) < 2 and len(telling) == len(said)):
        return False
    found = [each for told in said for clause in clauses_of(told.text) for each in candidates(clause, variables)]
    named = any(each.match.is_whole and each.match.is_literal for each in found)
    return not named and not any(each.corrects or each.adds for each in said[:1])


def _is_rule(sentence: str) -> bool:
    return any(each.search(sentence) for each in _RULE_CUES)


def _without_evidence(said: Said, context: Context, variables: list[Variable]) -> Context | None:
    """For "forget that it rained", the case and the question without that observation."""
    if not (found := FORGETS.search(said.text)) or Passage(said.text, said.text).chance:
        return None
    names = spoken_of(said.text[found.end() :], variables, surely=True)
    after = context.observing(updated(context.events, (), names))
    if question := context.question:
        revised = with_evidence(question.expression, (), names)
        after = after.having(question=question.revised(revised)) if revised != question.expression else after
    return after if after != context else None


def _may_be_restated(told: Told, said: list[Said], story: Story) -> bool:
    if isinstance(told, Rule):
        return len(told.body) == 1 and is_number(told.body[0])
    if isinstance(told, Link):
        return False
    variable = story.variables[told.event.name]
    clauses = [clause for each in said for clause in clauses_of(each.text) if find_numbers(clause.text)]
    is_named = not told.given and any(
        each.match.is_exact or each.match.is_part for clause in clauses for each in candidates(clause, [variable])
    )
    return is_named or any(each.corrects for each in said)


def _rewritten(
    context: Context,
    new: list[Told],
    said: list[Said],
    story: Story,
    case: Case,
    target: Terms,
    query: str,
) -> tuple[Reading, ...]:
    """The model, with the lines written again for each variable that the turn says something new about."""
    lines, removed = context.lines, list[Reading]()
    part = replace(story, statements=[each for each in story.links if each.hidden and each not in new])
    for name in dict.fromkeys(map(effect_of, new)):
        news = [each for each in new if effect_of(each) == name]
        for rate in (each for each in list(news) if isinstance(each, Rate)):
            for reading in _about(name, lines):
                if changed := with_rate(reading, rate):
                    lines = merged(lines, [changed], [reading])
                    news.remove(rate)
        if not any(not (isinstance(each, Link) and each.hidden) for each in news):
            part.statements += news
            continue
        spoken = [each for each in said if any(each.text == told.sentence for told in news)]
        corrects, adds = any(each.corrects for each in spoken), any(each.adds for each in spoken)
        old: list[Told] = []
        for reading in _about(name, lines):
            if (told := recall(reading)) is not None:
                old += told
                removed.append(reading)
            elif isinstance(statement_of(reading), Mechanism | Conditional) and not corrects:
                raise CannotCompile(f"A small model cannot add to `{reading.line}`. Change it with /edit.")
        part.statements += [*standing(old, news, corrects, adds), *news]
    part.statements.sort(key=lambda each: isinstance(each, Rate) and each.given == OTHERWISE)

    touched = {effect_of(each) for each in part.statements if not (isinstance(each, Link) and each.hidden)}
    earlier = context.model.variables if context.lines else ()
    touched |= {*story.variables, *story.choices} - {*earlier}
    written = [
        reading
        for reading in write_lines(part, case, names_in_query(case, target), query)
        if isinstance(statement := statement_of(reading), Confounded)
        or (statement.variables[0] if isinstance(statement, Latent) else subject_of(statement)) in touched
    ]
    return merged(lines, written, removed)


def _about(name: str, lines: tuple[Reading, ...]) -> list[Reading]:
    return [each for each in lines if subject_of(statement_of(each)) == name]
