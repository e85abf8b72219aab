"""Read what was observed, what is supposed and what is asked about."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.interleaved import cues
from agentcf.compiler.interleaved.alignment import Aligned, align, number_faults, without_opposites
from agentcf.compiler.interleaved.grammar import settings_grammar, target_grammar
from agentcf.compiler.interleaved.meaning import (
    Variable,
    candidates,
    clauses_of,
    clearly_named,
    denies,
    denies_outcome,
    shared,
)
from agentcf.compiler.interleaved.notation import Mention, Terms, mentions, split, written
from agentcf.compiler.interleaved.passages import Passage
from agentcf.compiler.interleaved.statements import best_line
from agentcf.compiler.interleaved.story import Story
from agentcf.llm.exchange import Dialogue


@dataclass
class Case:
    """Each setting is a mention, alone or followed by a comparison and a value."""

    seen: list[Terms] = field(default_factory=list)
    supposed: list[Terms] = field(default_factory=list)
    seen_after_acting: list[Terms] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)


def read_settings(passage: Passage, story: Story, case: Case) -> Dialogue[None]:
    clauses = clauses_of(passage.text, _all_stems(story))
    spoken_of = [candidates(clause, story.variables.values()) for clause in clauses]
    if not any(spoken_of) and not passage.numbers and passage.role == "seen" and len(clauses) < 2:
        if clauses and not passage.sentence.endswith("?"):
            story.warn(f'"{passage.text}" was not used: it names no variable.')
        elif cues.CONDITION.search(passage.text) or passage.text.lower().startswith("given"):
            raise _names_nothing(passage)
        return
    offered = {each.name: each for found in spoken_of for each in found} if all(spoken_of) and clauses else {}
    truths, amounts, texts = _by_kind(offered or story.variables, passage, story)
    if not (truths or amounts or texts):
        if passage.role == "suppose":
            raise CannotCompile(f'"{passage.text}" does not say what the value would be.')
        story.warn(f'"{passage.text}" was not used.')
        return

    def judge(terms: Terms) -> Aligned:
        return Aligned(terms) if terms[0] == "skip" else _judge_settings(terms, passage, story)

    may_skip = (
        passage.role == "seen"
        and not passage.has(cues.CONDITION)
        and not any(clearly_named(each, story.variables.values()) for each in clauses)
    )
    aligned = yield from best_line(passage, story, settings_grammar(passage, truths, amounts, texts, may_skip), judge)
    if len(aligned.terms) < 3:
        if passage.role == "suppose" or passage.has(cues.CONDITION):
            raise _names_nothing(passage)
        story.warn(f'"{passage.text}" was not used.')
        return
    terms = without_opposites(aligned.terms, story)
    story.transcript += f"# {passage.text}\n{written(terms)}\n"
    for fault in aligned.faults:
        story.warn(f'Check the reading of "{passage.text}": {fault}.')
    settings = split(terms[2:], ",")
    if passage.role == "suppose":
        case.supposed += settings
    else:
        case.seen += settings
        case.seen_after_acting += settings if case.supposed else []
    case.sentences.append(passage.sentence)


def read_target(passage: Passage, plain: str, story: Story, pair: bool | None) -> Dialogue[Terms]:
    """What a question is about. `plain` is its text less the words that only say what kind of question it is."""
    clauses = clauses_of(plain, _all_stems(story))
    clear = {each.name: each for clause in clauses for each in clearly_named(clause, story.variables.values())}
    vague = {each.name: each for clause in clauses for each in candidates(clause, story.variables.values())}
    pair = len(clear) > 1 if pair is None else pair
    # A question that names nothing ("would it have worked?") is about an outcome.
    causes = {cause for cause, _ in story.edges()}
    outcomes = {name: each for name, each in story.variables.items() if name not in causes | story.opposites.keys()}
    choices = (clear, vague, outcomes if passage.has(cues.SUBJUNCTIVE) else {})
    offered = next((found for found in choices if len(found) > pair), story.variables)
    amounts = story.amounts() | story.operands()
    texts = [each for each in offered.values() if each.values]
    truths = [name for name, each in offered.items() if name not in amounts and not each.values]
    grammar = target_grammar(passage, truths, [name for name in offered if name in amounts], texts, pair)
    bare = replace(passage, text=plain)

    def judge(terms: Terms) -> Aligned:
        aligned = align(terms, bare, story)
        names = [each.name for each in mentions(terms)]
        aligned.faults = number_faults(terms, bare)
        aligned.faults += ["it repeats a name"] * (len({*names}) < len(names))
        aligned.faults += [f"it leaves out `{name}`" for name in clear if name not in names]
        return aligned

    aligned = yield from best_line(passage, story, grammar, judge)
    if not vague and clauses and len(aligned.terms) == 3 and (outcome := mentions(aligned.terms)[0]).name in truths:
        negated = denies_outcome(clauses[-1], story.variables[outcome.name])
        aligned.terms = (*aligned.terms[:2], Mention(outcome.name, negated))
    terms = without_opposites(aligned.terms, story)
    story.transcript += f"# {passage.text}\n{written(terms)}\n"
    for fault in aligned.faults:
        story.warn(f'Check the reading of "{passage.text}": {fault}.')
    if not vague:
        story.warn(f'"{passage.text}" names no variable, and was read as asking about `{written(terms[2:])}`.')
    return terms[2:]


def _names_nothing(passage: Passage) -> CannotCompile:
    return CannotCompile(f'"{passage.text}" names no variable. Use the same words as in the sentences before.')


def _judge_settings(terms: Terms, passage: Passage, story: Story) -> Aligned:
    aligned = align(terms, passage, story)
    spare = len(aligned.unclaimed) + bool(re.search(r"\b(?:both|neither|all|it|they|one)\b", passage.text, re.I))
    spare += bool(re.search(r"\b(?:both|neither|all|they)\b", passage.text, re.IGNORECASE))
    clauses = clauses_of(passage.text, _all_stems(story))
    spoken_of = {each.name for clause in clauses for each in candidates(clause, story.variables.values())}
    kept: dict[str, Terms] = {}
    stated = Counter(number.literal for number in passage.numbers)
    for setting in sorted(split(aligned.terms[2:], ","), key=lambda each: mentions(each)[0].name not in spoken_of):
        name = mentions(setting)[0].name
        if setting[-1] in stated and name not in kept:
            stated[str(setting[-1])] -= 1
            if stated[str(setting[-1])] < 0 and name not in spoken_of:
                continue  # The number belongs to another variable.
        # A name that the passage lacks must stand for some words in it, or the model has made it up.
        spare -= name not in spoken_of and name not in kept and len(setting) == 1
        if name in spoken_of or len(setting) > 1 or spare >= 0:
            kept.setdefault(name, setting)
    for clause in clauses:
        found = candidates(clause, story.variables.values())
        explained = (
            len(found) == 1
            and shared(clause, found[0].stems) == {*clause.stems}
            and found[0].gloss[-1:] == clause.stems[-1:]
        )
        for variable in found if explained else clearly_named(clause, story.variables.values()):
            if variable.name in kept or variable.name in story.amounts() | story.operands():
                continue
            if (negated := denies(clause, variable)) is not None and not variable.values:
                kept[variable.name] = (Mention(variable.name, negated),)
            else:
                aligned.faults.append(f"it leaves out `{variable.name}`")
    aligned.terms = terms[:2] + tuple(term for setting in kept.values() for term in (",", *setting))[1:]
    aligned.faults += number_faults(aligned.terms, passage)
    if passage.has(cues.DISJUNCTION) and len(kept) > 1 and not re.search(r"\b(?:no|not|without)\b|n't", passage.text):
        raise CannotCompile(f'"{passage.text}" leaves open which of them holds. This model cannot express that.')
    return aligned


def _by_kind(
    offered: dict[str, Variable], passage: Passage, story: Story
) -> tuple[list[str], list[str], list[Variable]]:
    amounts, operands = story.amounts(), story.operands()
    texts = [each for each in offered.values() if each.values]
    truths = [name for name, each in offered.items() if name not in amounts and not each.values]
    if not passage.numbers:
        is_zero = re.search(r"\b(?:no|none|nothing|without|any)\b", passage.text)
        return truths, [name for name in offered if name in amounts and is_zero], texts
    numeric = [name for name in story.variables if name in amounts | operands]
    if re.search(r"(?:=|\bis|\bwas|\bbeen|\bto|\bwere) ?[01]\b(?![.,]\d)", passage.text):
        numeric += [name for name in truths if name not in numeric]
    return truths, numeric, texts


def _all_stems(story: Story) -> list[str]:
    return [each for variable in story.variables.values() for each in variable.stems]
