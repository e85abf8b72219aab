"""Read the sentences that say how things work."""

import re
from collections.abc import Callable
from typing import Literal

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.interleaved import cues
from agentcf.compiler.interleaved.alignment import Aligned, align, statement_faults, without_opposites
from agentcf.compiler.interleaved.grammar import statement_grammar
from agentcf.compiler.interleaved.meaning import Variable, clauses_of, clearly_named, name_stems, opposed, shared
from agentcf.compiler.interleaved.notation import (
    OTHERWISE,
    Link,
    Mention,
    Rate,
    Rule,
    Terms,
    mentions,
    read_terms,
    split,
    written,
)
from agentcf.compiler.interleaved.passages import Passage
from agentcf.compiler.interleaved.story import Story
from agentcf.compiler.numerals import find_numbers
from agentcf.llm.exchange import Completion, Dialogue
from agentcf.prompts import render

SEEDS = (None, 1, 2)
"""The likeliest line comes first. While it has faults, others are sampled."""

_OPERAND = r"(?:not |[(-] ?)*(?:[^\W\d]\w*|\d+(?:\.\d+)?(?:[a-z](?!\w))?)(?: ?\))*"
_EQUATION = re.compile(
    rf"(?:(?:let|and|also),? )?([^\W\d]\w* ?= ?{_OPERAND}(?:(?: ?(?:[-+*/]|[<>]=?) ?| and | or ){_OPERAND})+)[.;,]?",
    re.IGNORECASE,
)


def best_line(passage: Passage, story: Story, grammar: str, judge: Callable[[Terms], Aligned]) -> Dialogue[Aligned]:
    tried: list[Aligned] = []
    for seed in SEEDS:
        text = f"{story.transcript}# {passage.text}\n"
        reply = yield Completion(preamble=render("interleaved"), text=text, grammar=grammar, seed=seed)
        if reply.stop == "end":
            tried.append(judge(read_terms(reply.text)))
            if not tried[-1].faults:
                break
    if not tried:
        raise CannotCompile(f'"{passage.sentence}" is too involved for this model. Split it into shorter sentences.')
    return min(tried, key=lambda aligned: len(aligned.faults))


def read_statement(passage: Passage, story: Story, deterministic: bool) -> Dialogue[Literal["used", "seen", "skip"]]:
    """Add what the passage says to the story, unless it turns out to describe the case or to be an aside."""
    if _adds_no_line(passage, story):
        return "used"
    if equation := _EQUATION.fullmatch(passage.text):
        _copy_equation(equation[1], passage, story)
        return "used"
    forms = _forms(passage, story, deterministic)
    if forms == ["seen"]:
        return "seen"

    def judge(terms: Terms) -> Aligned:
        if terms[0] in ("seen", "skip"):
            return Aligned(terms)
        aligned = align(_without_population(terms, story), passage, story)
        effect, *causes = (each.name for each in mentions(aligned.terms))
        if "seen" in forms and {*causes} == {effect}:
            return Aligned(("seen",))  # It speaks of one thing only, so it is no rule.
        if terms[0] == "P":
            aligned.terms = _whole_condition(aligned.terms, passage, story)
        aligned.faults = statement_faults(aligned, passage, story)
        return aligned

    aligned = yield from best_line(passage, story, statement_grammar(passage, story.in_view(), forms), judge)
    if aligned.terms[0] in ("seen", "skip"):
        return "seen" if aligned.terms[0] == "seen" else "skip"
    if "skip" in forms and aligned.faults:
        return "skip"  # Nothing marks it as a rule, and it does not read as one.
    if _restates_an_opposite(aligned):
        return "used"
    _note_opposite(aligned, passage, story)
    story.variables |= aligned.new
    terms = without_opposites(aligned.terms, story)
    story.statements += _statements(terms, passage)
    rate = f" = {passage.chance.literal}" if terms[0] == "P" and passage.chance else ""
    story.transcript += f"# {passage.text}\n{written(terms)}{rate}\n"
    for fault in aligned.faults:
        story.warn(f'Check the reading of "{passage.text}": {fault}.')
    return "used"


def only_links(passage: Passage, story: Story, deterministic: bool) -> bool:
    """Whether the passage can give nothing but arrows. Those are read last, when the things they join have names."""
    return passage.role is None and {*_forms(passage, story, deterministic)} <= {"arrow", "hidden", "skip"}


def _restates_an_opposite(aligned: Aligned) -> bool:
    """Whether the line is like `small = not large`."""
    if len(aligned.terms) != 3 or aligned.terms[1] != "=" or len(mentions(aligned.terms)) != 2:
        return False
    effect, cause = mentions(aligned.terms)
    if effect.name not in aligned.new or effect.negated == cause.negated or len(name_stems(cause.name)) > 1:
        return False
    return any(opposed(one, other) for one in name_stems(effect.name) for other in name_stems(cause.name))


def _copy_equation(equation: str, passage: Passage, story: Story) -> None:
    """An equation needs no translating, beyond writing `2x` as `2 * x`."""
    spaced = re.sub(r"(?<=[\w)]) ?- ?", " - ", re.sub(r"\b([\d.]+)(?=[a-z])", r"\1 * ", equation.lower()))
    terms = read_terms(spaced)
    story.variables |= {each.name: Variable(each.name) for each in mentions(terms) if each.name not in story.variables}
    story.statements.append(Rule(mentions(terms)[0], terms[2:], passage.sentence))
    story.transcript += f"# {passage.text}\n{written(terms)}\n"


def _forms(passage: Passage, story: Story, deterministic: bool) -> list[str]:
    conditional = passage.has(cues.CONDITION)
    if passage.chance:
        before = passage.text[: passage.chance.start]
        mixed = conditional and re.search(r"\b(?:if|when\w*)\b.*\b(?:or|unless|except|but|plus)\b", before)
        stands_alone = re.search(r"(?:, or|\bor (?:else|also|with)|unless|except|plus)\b", before) or passage.has(
            cues.ANYWAY
        )
        return ["rate"] if not mixed else ["rule"] if stands_alone else ["rate", "rule"]
    if passage.has(cues.HIDDEN) and not passage.has(cues.ARITHMETIC) and not passage.numbers:
        return ["hidden", "arrow"] if passage.has(cues.INFLUENCE) else ["hidden", "skip"]
    one_case = passage.has(cues.ONE_CASE) or passage.has(cues.PERCEIVES)
    if one_case and not conditional and not passage.has(cues.INFLUENCE):
        return ["rule", "seen"] if passage.has(cues.ARITHMETIC) else ["seen"]
    if passage.has(cues.HEDGED) and not passage.numbers:
        return ["arrow"] if conditional or passage.has(cues.INFLUENCE) else ["arrow", "skip"]
    if conditional:
        return (
            ["rule", "seen"]
            if one_case and not re.search(r"(?i)\b(?:if|unless|whenever)\b", passage.text)
            else ["rule"]
        )
    if passage.has(cues.INFLUENCE) and not (passage.has(cues.DEFINITE) or passage.numbers):
        return ["seen"] if one_case and story.variables else ["rule"] if deterministic else ["arrow"]
    if passage.has(cues.BRINGS_ABOUT) or passage.has(cues.COMES_FROM):
        return ["rule", "seen"] if one_case else ["rule"]
    if only_names_variables(passage, story):
        return ["seen"]
    is_rule_like = passage.has(cues.DEFINITE) or passage.has(cues.INFLUENCE) or passage.has(cues.ARITHMETIC)
    return ["rule", "seen"] if is_rule_like else ["rule", "seen", "skip"]


def only_names_variables(passage: Passage, story: Story) -> bool:
    """Whether each clause just says that one known variable holds, or does not."""
    named = [(clause, clearly_named(clause, story.variables.values())) for clause in clauses_of(passage.text)]
    plain = all(len(found) == 1 and shared(clause, found[0].stems) == {*clause.stems} for clause, found in named)
    return plain and not passage.numbers and not passage.has(cues.ARITHMETIC)


def _adds_no_line(passage: Passage, story: Story) -> bool:
    """Whether it only says what the model says anyway, or that there is no other cause."""
    if passage.chance or cues.CONDITION.search(re.sub(r"(?i)\bif not,", "", passage.text)):
        return False
    is_unknown = passage.has(cues.HIDDEN) and not (passage.has(cues.TWO_THINGS) or passage.has(cues.ARITHMETIC))
    if not passage.numbers and (passage.has(cues.DENIES_A_LINK) or passage.has(cues.LISTS_VALUES) or is_unknown):
        return not passage.has(cues.BRINGS_ABOUT) or passage.has(cues.DENIES_A_LINK)
    if passage.has(cues.SAYS_NOTHING) and not passage.has(cues.ARITHMETIC) and not passage.has(cues.ONE_CASE):
        return not passage.has(cues.GAUSSIAN)
    if not passage.has(cues.CLOSURE) or passage.numbers or not story.statements:
        return False
    last = story.statements[-1]
    if isinstance(last, Rate) and last.given:
        # After a rate, "never otherwise" is a rate of 0. A rule says as much already.
        story.statements.append(Rate(last.event, OTHERWISE, "0", passage.sentence))
    return True


def _without_population(terms: Terms, story: Story) -> Terms:
    """Once "30% of patients" has given a plain prior, being a patient is not a condition."""
    if (
        terms[0] != "P"
        or len(terms) != 6
        or not isinstance(given := terms[4], Mention)
        or given.name in story.variables
    ):
        return terms
    counted = story.populations & {each for variable in story.variables.values() for each in variable.gloss}
    return (*terms[:3], ")") if name_stems(given.name) <= counted and not given.negated else terms


def _whole_condition(terms: Terms, passage: Passage, story: Story) -> Terms:
    """In a table of rates, "both", "neither" and "only A" speak of all the causes that its other rows name."""
    event, *given = mentions(terms)
    rows = [rate for rate in story.rates if rate.event.name == event.name]
    causes = list(dict.fromkeys(each.name for rate in rows for each in mentions(rate.given)))
    if len(causes) < 2 or "or" in terms:
        return terms
    named = {
        each.name for clause in clauses_of(passage.text) for each in clearly_named(clause, story.variables.values())
    }
    if (both := re.search(r"\b(?:(both)|neither)\b", passage.text)) and not named & {*causes}:
        given = [Mention(name, negated=not both[1]) for name in causes]
    elif re.search(r"\b(?:only|alone|just)\b", passage.text) and len(named & {*causes}) == 1:
        given = [Mention(name, negated=name not in named) for name in causes]
    else:
        return terms
    return ("P", "(", event, "|", *[term for each in given for term in ("and", each)][1:], ")")


def _note_opposite(aligned: Aligned, passage: Passage, story: Story) -> None:
    """In "60% are members, and 40% guests" or "70% for members, 10% for guests", a guest is a non-member."""
    last = story.statements[-1] if story.statements else None
    if not isinstance(last, Rate) or aligned.terms[0] != "P" or len(aligned.new) != 1 or not passage.chance:
        return
    (new,) = aligned.new
    event, *given = mentions(aligned.terms)
    if given:
        contrasted = {each.name for each in mentions(last.given)} - {each.name for each in given}
        parallel = event.name == last.event.name and len(given) == len(mentions(last.given)) and len(contrasted) == 1
        has_prior = any(rate.event.name in contrasted and not rate.given for rate in story.rates)
        if not parallel or not has_prior or cues.INDEPENDENT.search(passage.sentence) or passage.has(cues.CONDITION):
            return
        (old,) = contrasted
    else:
        total = passage.chance.value + find_numbers(last.chance)[0].value
        subjectless = not clauses_of(passage.text[: passage.chance.start]) and " of " not in passage.text
        if last.given or total != 1 or not passage.continues or not subjectless:
            return
        old = last.event.name
    story.opposites[new] = old
    story.assumptions.append(f'"{new.replace("_", " ")}" means `not {old}`.')


def _statements(terms: Terms, passage: Passage) -> list[Rate | Rule | Link]:
    sentence, first = passage.sentence, mentions(terms)[0]
    if terms[0] == "P" and passage.chance:
        return [Rate(first, terms[4:-1], passage.chance.literal, sentence)]
    if "=" in terms:
        return [Rule(first, terms[2:], sentence)]
    hidden = "<->" in terms
    causes, effects = (mentions(side) for side in split(terms, "<->" if hidden else "->"))
    return [
        Link(cause.name, effect.name, hidden, sentence) for cause in causes for effect in effects if cause != effect
    ]
