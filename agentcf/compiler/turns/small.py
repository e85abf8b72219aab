"""A turn for small models. Each passage is read as in a single question, and code decides what it replaces."""

from dataclasses import replace

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.interleaved import cues
from agentcf.compiler.interleaved.case import Case
from agentcf.compiler.interleaved.lexicon import akin
from agentcf.compiler.interleaved.meaning import Variable, clauses_of, clearly_named, name_stems, same_thing, shared
from agentcf.compiler.interleaved.notation import OTHERWISE, Link, Rate, Rule, Terms, is_number
from agentcf.compiler.interleaved.passages import Passage, is_question
from agentcf.compiler.interleaved.reading import UNCONFOUNDED, introduction, read_story, write_lines
from agentcf.compiler.interleaved.story import Story
from agentcf.compiler.interleaved.vocabulary import variables_of
from agentcf.compiler.turns.context import Context, Understood, Wording, updated
from agentcf.compiler.turns.follow_up import read_follow_up
from agentcf.compiler.turns.lines import merged, statement_of, subject_of
from agentcf.compiler.turns.numbers import corrected, without_old_number
from agentcf.compiler.turns.queries import supposed_in, with_evidence
from agentcf.compiler.turns.recall import Told, effect_of, recall, standing, with_rate
from agentcf.compiler.turns.wording import CONTRARY, FORGETS, GOES_ON, Said, unwrap
from agentcf.language.answer import Reading
from agentcf.language.expression import names_in
from agentcf.language.statements import Conditional, Confounded, Latent, Mechanism
from agentcf.llm.exchange import Dialogue

LONGEST_TRANSCRIPT = 3_000
"""Past this, the earlier lines give way to a list of names, so that the prompt still fits the model's context."""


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
    story.unspoken = _unspoken(texts, story)
    questions = list(filter(is_question, texts))
    imagined = any((CONTRARY if context.question else cues.SUBJUNCTIVE).search(each) for each in questions)
    case = Case()
    passages = yield from read_story(texts, questions, story, case, imagined, False, deterministic)
    transcript = story.transcript
    new = [each for each in story.statements if not any(each is other for other in shown)]
    story.statements = [*recalled, *new]

    after, target, asks = yield from read_follow_up(passages, rest, story, case, context, imagined)
    query = after.question.query if after.question and asks and not context.lines else ""
    lines = _rewritten(context, new, rest, story, case, target, query, deterministic)
    is_unconfounded = any(rate.given and rate.sentence for rate in story.rates) and not story.links
    if is_unconfounded and after.question and supposed_in(after.question.expression):
        story.assumptions.append(UNCONFOUNDED)
    assumptions = dict.fromkeys([*context.assumptions, *story.assumptions])
    after = after.having(
        lines=lines,
        assumptions=tuple(each for each in assumptions if each != UNCONFOUNDED or not story.links),
        wording=Wording(
            glosses=context.wording.glosses | {name: each.gloss for name, each in story.variables.items()},
            opposites=story.opposites,
            populations=tuple(sorted(story.populations)),
            transcript=transcript,
        ),
    )
    return Understood(after, asks, is_new, tuple(story.warnings))


def _variables(context: Context, text: str) -> list[Variable]:
    if not context.lines:
        return []
    known = variables_of(context.model, f"{text}, {context.question.query if context.question else ''}")
    names = {each.name for each in known}
    known += [Variable(name) for name, other in context.wording.opposites.items() if other in names]
    return [replace(each, gloss=context.wording.glosses.get(each.name, ())) for each in known]


def _story(context: Context, variables: list[Variable]) -> Story:
    wording = context.wording
    story = Story({each.name: each for each in variables}, dict(wording.opposites), {*wording.populations})
    for reading in context.lines:
        statement = statement_of(reading)
        if (told := recall(reading)) is None and isinstance(statement, Mechanism | Conditional):
            told = [Link(cause, statement.variable, False, "") for cause in names_in(statement.expression)]
        story.statements += [each for each in told or () if effect_of(each) in story.variables]
    story.transcript = wording.transcript if len(wording.transcript) < LONGEST_TRANSCRIPT else ""
    if any(name not in story.transcript for name in story.variables.keys() - story.opposites.keys()):
        story.transcript += introduction(story)
    return story


def _is_another_story(said: list[Said], context: Context, variables: list[Variable]) -> bool:
    """After a question, a turn with rules of its own that hardly speaks of the model starts again."""
    telling = [each.text for each in said if not is_question(each.text)]
    rules = [each for each in telling if Passage(each, each).numbers or _is_rule(each)]
    if not context.question or not rules or (len(rules) < 2 and len(telling) == len(said)):
        return False
    spoken = [{stem for clause in clauses_of(each.text) for stem in clause.stems} for each in said]
    named = [
        variable
        for variable in variables
        if any(all(any(akin(own, word) for word in words) for own in name_stems(variable.name)) for words in spoken)
    ]
    return not named and not any(each.corrects or each.adds for each in said[:1])


def _is_rule(sentence: str) -> bool:
    return any(each.search(sentence) for each in (cues.CONDITION, cues.BRINGS_ABOUT, cues.COMES_FROM, cues.ARITHMETIC))


def _without_evidence(said: Said, context: Context, variables: list[Variable]) -> Context | None:
    """For "forget that it rained", the case and the question without that observation."""
    if not (found := FORGETS.search(said.text)) or Passage(said.text, said.text).chance:
        return None
    names = {each.name for clause in clauses_of(said.text[found.end() :]) for each in clearly_named(clause, variables)}
    after = context.observing(updated(context.events, (), names))
    if question := context.question:
        revised = with_evidence(question.expression, (), names)
        after = after.having(question=question.revised(revised)) if revised != question.expression else after
    return after if after != context else None


def _unspoken(sentences: list[str], story: Story) -> frozenset[str]:
    """A small model is apt to reach for a familiar name where a new thing is meant."""
    if any(cues.REFERS_BACK.search(each) for each in sentences):
        return frozenset()
    stems = [stem for each in story.variables.values() for stem in each.stems]
    clauses = [clause for each in sentences for clause in clauses_of(each, stems)]
    spoken = {name for name, each in story.variables.items() if any(shared(clause, each.stems) for clause in clauses)}
    if story.last_effect and any(GOES_ON.search(each) for each in sentences):
        spoken.add(story.last_effect.name)
    return frozenset(story.variables.keys() - spoken)


def _may_be_restated(told: Told, said: list[Said], story: Story) -> bool:
    if isinstance(told, Rule):
        return len(told.body) == 1 and is_number(told.body[0])
    if isinstance(told, Link):
        return False
    stems = story.variables[told.event.name].stems
    clauses = [clause for each in said for clause in clauses_of(each.text) if clause.has_number]
    is_named = not told.given and any(
        shared(clause, stems) == {*clause.stems} or same_thing(frozenset(clause.stems), stems) for clause in clauses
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
    deterministic: bool,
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
    touched |= story.variables.keys() - earlier
    written = [
        reading
        for reading in write_lines(part, case, target, query, deterministic, earlier)
        if isinstance(statement := statement_of(reading), Confounded)
        or (statement.variables[0] if isinstance(statement, Latent) else subject_of(statement)) in touched
    ]
    return merged(lines, written, removed)


def _about(name: str, lines: tuple[Reading, ...]) -> list[Reading]:
    return [each for each in lines if subject_of(statement_of(each)) == name]
