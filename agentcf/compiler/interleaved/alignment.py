"""Hold a line that the small model wrote against the words of its passage: mend what they settle, list the rest."""

import re
from dataclasses import dataclass, field, replace

from agentcf.compiler.interleaved import cues
from agentcf.compiler.interleaved.lexicon import POLES, WORKING, akin, stem
from agentcf.compiler.interleaved.meaning import (
    Clause,
    Variable,
    clauses_of,
    clearly_named,
    denies,
    fit,
    is_about_another,
    labels,
    name_stems,
    opposed,
    same_thing,
    shared,
)
from agentcf.compiler.interleaved.notation import Mention, Terms, gives_amount, is_operand, mentions
from agentcf.compiler.interleaved.passages import Passage
from agentcf.compiler.interleaved.story import Story


@dataclass
class Aligned:
    terms: Terms
    new: dict[str, Variable] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    unclaimed: list[Clause] = field(default_factory=list)
    """The clauses that no name in the line speaks of."""


def align(terms: Terms, passage: Passage, story: Story) -> Aligned:
    places = [index for index, term in enumerate(terms) if isinstance(term, Mention)]
    said = dict(zip(places, mentions(terms), strict=True))
    variables = {index: story.variables.get(each.name, Variable(each.name)) for index, each in said.items()}
    clauses = clauses_of(passage.text, [each for variable in variables.values() for each in name_stems(variable.name)])
    homes = _homes(variables, clauses)
    aligned = Aligned(terms, unclaimed=[clause for clause in clauses if not any(clause is h for h in homes.values())])

    mended = list(terms)
    for index, mention in said.items():
        clause, variable = homes.get(index), variables[index]
        others = [variables[other] for other in said if other != index]
        neighbours = frozenset(
            each for other in homes if other != index and homes[other] is clause for each in variables[other].stems
        )
        numeric = _is_numeric(terms, index) or mention.name in story.amounts()
        twins = [other for other in homes if said[other].name == mention.name and homes[other] != clause]
        is_new = mention.name not in story.variables
        clash = bool(twins and (is_new or min(twins) < index)) or _reused(terms, story)
        if clause and not is_new:
            clash |= is_about_another(clause, variable) or (
                index == 0 and _has_another_subject(clause, variable, story)
            )
        if passage.role is None and clause and (is_new or clash):
            variable = variable if numeric else _introduce(variable, clause, neighbours, clash, story.populations)
            known = _known_as(variable, others, index == places[0], story)
            variables[index] = variable = known or variable
        if variable.name not in story.variables:
            aligned.new.setdefault(variable.name, variable)

        negated = denies(clause, variable, neighbours) if clause else None
        if numeric or "->" in terms[: -1 if passage.role is None else 0] or "<->" in terms:
            negated = mention.negated and not numeric
        elif _within_negation(terms, index) or variable.values:
            negated = mention.negated
        elif negated is not None and clause and clause.excepted:
            negated = not negated
        guessed = passage.text if negated is None or (clause is None and not numeric) else None
        mended[index] = Mention(variable.name, mention.negated if negated is None else negated, guessed)
    aligned.terms = tuple(mended)
    return aligned


def statement_faults(aligned: Aligned, passage: Passage, story: Story) -> list[str]:
    terms, named = aligned.terms, mentions(aligned.terms)
    names = [each.name for each in named]
    faults = number_faults(terms, passage)
    if names and names[0] in names[1:]:
        faults.append(f"`{names[0]}` depends on itself")
    if len({*named}) < len(named) and not any(is_operand(terms, index) for index in range(len(terms))):
        faults.append("it repeats a name")
    for index, name in enumerate(names):
        variable = story.variables.get(name)
        carried_over = passage.continues or (index == 0 and story.last_effect and story.last_effect.name == name)
        spoken = variable and any(shared(each, variable.stems) for each in clauses_of(passage.text, variable.stems))
        refers_back = index > 0 and re.search(r"(?i)\b(?:both|n?either|them|these|those|others?)\b", passage.text)
        if variable and not spoken and not carried_over and not refers_back:
            faults.append(f"the sentence does not seem to mention `{name}`")
    for clause in clauses_of(passage.text):
        spoken_of = clearly_named(clause, story.variables.values())
        faults += [f"it leaves out `{each.name}`" for each in spoken_of if each.name not in names]
    if "=" in terms and not gives_amount(terms[2:]):
        listed = [clause for clause in aligned.unclaimed if clause.opener in ("and", "or", "nor", "if", "unless")]
        faults += [f'it leaves out "{" ".join(clause.words)}"' for clause in listed if not clause.has_number]
        if passage.has(cues.DISJUNCTION) and not {"or", ">=", "!="} & {*terms} and not any(m.negated for m in named):
            faults.append('it leaves out an "or"')
    elif "=" in terms:
        added = [each for each in aligned.unclaimed if each.opener in ("plus", "minus", "and") and not each.has_number]
        faults += [f'it leaves out "{" ".join(clause.words)}"' for clause in added]
    if terms[0] == "P":
        given = {*named[1:]}
        for rate in story.rates:
            if rate.event.name == names[0] and {*mentions(rate.given)} == given and (given or "|" not in terms):
                compared = cues.EXPERIMENT.search(rate.sentence) or cues.EXPERIMENT.search(passage.sentence)
                faults += [] if compared else ["an earlier sentence gave that same probability"]
    return faults


def number_faults(terms: Terms, passage: Passage) -> list[str]:
    used = {part for term in terms for part in (term.name.split("_") if isinstance(term, Mention) else [term])}
    if terms[0] == "P" and passage.chance:
        used.add(passage.chance.literal)
    unused = [each for each in passage.numbers if each.literal not in used and not each.may_be_a_pronoun]
    return [f"it leaves out the number {each.written}" for each in unused]


def _homes(variables: dict[int, Variable], clauses: list[Clause]) -> dict[int, Clause]:
    """The clause that each name came from. Among equals, one that no earlier name took."""
    homes: dict[int, Clause] = {}
    for index, variable in variables.items():
        if possible := [clause for clause in clauses if shared(clause, variable.stems)]:
            homes[index] = max(
                possible, key=lambda clause: (fit(clause, variable), not any(clause is h for h in homes.values()))
            )
    return homes


def _reused(terms: Terms, story: Story) -> bool:
    """Whether a name that has a rate is being given a prior, as when "the backup pump" follows "the pump"."""
    is_prior = terms[0] == "P" and "|" not in terms
    return is_prior and any(rate.event.name == mentions(terms)[0].name for rate in story.rates)


def _has_another_subject(clause: Clause, variable: Variable, story: Story) -> bool:
    """Whether a second rule says the same of something else, as "Ben fires if ..." does after "Ann fires if ..."."""
    has_rule = any(rule.effect.name == variable.name for rule in story.rules)
    unshared = {*clause.stems} - variable.stems and {*variable.gloss} - {*clause.stems}
    return has_rule and clause.stems[-1:] == variable.gloss[-1:] and bool(unshared)


def _introduce(
    variable: Variable, clause: Clause, neighbours: frozenset[str], clash: bool, populations: set[str]
) -> Variable:
    """A new variable, named so that it is true when the clause, less its negation, is."""
    words = list({stem(word): word for word in variable.name.split("_")}.values())
    is_distinct = labels(clause.stems) - variable.stems or (
        clash and not same_thing(frozenset(clause.stems), variable.stems)
    )
    if is_distinct and not neighbours:
        words = list(clause.words[:4])
    for before, word in zip(("", *clause.stems), clause.words, strict=False):
        is_own = not neighbours or before in map(stem, words)
        if is_own and POLES.get(stem(word)) == (WORKING, False) and stem(word) not in {*map(stem, words), *neighbours}:
            words.append(word)
    # What is said of a thing goes last in its name, so what is merely counted goes first.
    name = "_".join(sorted(words, key=lambda word: stem(word) not in populations))
    gloss = sorted(clause.stems, key=lambda each: each not in populations)
    return Variable(name if name.isidentifier() else variable.name, () if neighbours else tuple(gloss))


def _known_as(new: Variable, others: list[Variable], is_effect: bool, story: Story) -> Variable | None:
    """The known variable that a new name is another word for."""
    known = [each for each in story.variables.values() if each.name not in {other.name for other in others}]
    named = name_stems(new.name) - story.populations or name_stems(new.name)
    for each in known:
        theirs = name_stems(each.name) - story.populations or name_stems(each.name)
        # A late bus and a delayed flight are named alike, but are two things.
        by_synonym = not named & theirs and new.gloss and not any(opposed(a, b) for a in named for b in theirs)
        by_synonym = by_synonym and not any(akin(a, b) for a in named for b in theirs)
        if same_thing(new.stems, each.stems) or (same_thing(named, theirs) and not by_synonym):
            return each
    # A loose end is likelier to be tied than left: an input that awaits its cause, or an effect that causes nothing.
    defined, causes = story.defined(), {cause for cause, _ in story.edges()}
    loose = [each for each in known if (each.name not in defined if is_effect else each.name in defined - causes)]
    overlapping = [each for each in loose if new.stems <= each.stems and not new.stems <= story.populations]
    return overlapping[0] if len(overlapping) == 1 else None


def _is_numeric(terms: Terms, index: int) -> bool:
    is_set = terms[index + 1 : index + 2] == ("=",) and gives_amount(terms[index + 2 :][: _end(terms[index + 2 :])])
    return is_set or is_operand(terms, index)


def _end(terms: Terms) -> int:
    return terms.index(",") if "," in terms and "normal" not in terms else len(terms)


def _within_negation(terms: Terms, index: int) -> bool:
    opened: list[bool] = []
    for place, term in enumerate(terms[:index]):
        if term == "(":
            opened.append(terms[place - 1] == "not")
        elif term == ")":
            opened.pop()
    return any(opened)


def without_opposites(terms: Terms, story: Story) -> Terms:
    return tuple(
        replace(~term, name=story.opposites[term.name])
        if isinstance(term, Mention) and term.name in story.opposites
        else term
        for term in terms
    )
