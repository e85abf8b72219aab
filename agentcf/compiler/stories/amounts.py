"""Formulas, and the numbers that a case gives to their amounts."""

import re
from collections.abc import Collection
from dataclasses import replace

from agentcf.compiler.english import cues
from agentcf.compiler.english.formulas import MONEY, SaidFormula, unit_of
from agentcf.compiler.english.logic import bound_in, read_logic
from agentcf.compiler.english.meanings import relation
from agentcf.compiler.english.passages import Passage
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.numerals import Number, find_numbers
from agentcf.compiler.stories.linking import known_as, link_all
from agentcf.compiler.stories.notation import Mention, Rule, Terms, gives_amount, head, is_operand, mentions, read_terms
from agentcf.compiler.stories.story import Story
from agentcf.compiler.stories.variables import Variable

_OPERAND = r"(?:not |[(-] ?)*(?:[^\W\d]\w*|\d+(?:\.\d+)?(?:[a-z](?!\w))?)(?: ?\))*"
EQUATION = re.compile(
    rf"(?:(?:let|and|also),? )?([^\W\d]\w* ?:?= ?{_OPERAND}(?:(?: ?(?:[-+*/]|[<>]=?) ?| and | or ){_OPERAND})+)[.;,]?",
    re.IGNORECASE,
)
_PRICE = r"(?:free|[$\u00a3\u20ac]?\d[\d.]*(?: [a-z]+s)?)"
STEPS = re.compile(
    rf"(?i)(?P<amount>(?:\w+ ){{1,4}})(?:is|are|costs?) (?P<then>{_PRICE}) (?:if|when|for) (?P<condition>[^;]+?)[,;]?"
    rf" (?:and |but )?(?:(?:otherwise|else) (?:it is )?(?P<other>{_PRICE})|(?P<last>{_PRICE}) otherwise)\.?"
)
"""As in "postage is free if the order is over 50, and 4 otherwise"."""
_CURRENCY = re.compile(r"[$\u00a3\u20ac]|dollar|euro|pound")
_REACHES = re.compile(r"reach\w*|hits")
_OF_WHAT = re.compile(r" (?:\w+ of|the|as many) ((?:\w+ )?\w+)")
_LABELLED = re.compile(r"([^,:;]+): \W?$")
_IN_ALL = cues.cue(r"total|in all|altogether|came to")
_PER_UNIT = re.compile(r" (?:\w+ )?per ")
_CLAUSE_END = re.compile(r"[,;:] |\b(?:and|but|when|while|with|for|at|in)\b")


def add_equation(equation: str, sentence: str, story: Story) -> None:
    """An equation needs no translating, beyond writing `2x` as `2 * x`."""
    spaced = re.sub(r"(?<=[\w)]) ?- ?", " - ", re.sub(r"\b([\d.]+)(?=[a-z])", r"\1 * ", equation.lower()))
    terms = read_terms(spaced.replace(":=", "="))
    for index, term in enumerate(terms):
        if isinstance(term, Mention):
            numeric = is_operand(terms, index) if index else gives_amount(terms[2:])
            known = story.variables.get(term.name, Variable(term.name))
            story.variables[term.name] = replace(known, numeric=known.numeric or numeric)
    story.statements.append(Rule(head(terms), terms[2:], sentence))


def add_formula(said: SaidFormula, sentence: str, story: Story) -> None:
    terms: list[Mention | str] = []
    for each in said.terms:
        is_condition = (
            isinstance(each, Phrase) and each.has_verb and re.search(rf"\b(?:if|when) {re.escape(each.text)}", sentence)
        )
        terms.append(each if isinstance(each, str) else _amount(each, story, terms, numeric=not is_condition))
    effect = _amount(said.amount, story, terms, unit=said.unit)
    if said.unit in ("cent", "penc") and _CURRENCY.search(story.text):
        terms = [*terms, "/", "100"] if said.is_partial else terms
        story.variables[effect.name] = replace(
            story.variables[effect.name], unit=MONEY if said.is_partial else said.unit
        )
    earlier = next((rule for rule in story.rules if rule.effect == effect), None)
    if said.is_partial and earlier:
        story.statements.remove(earlier)
        terms, sentence = [*earlier.body, *terms], f"{earlier.sentence} {sentence}"
    elif said.is_partial:
        base = f"base_{effect.name}"
        story.variables[base] = Variable(base, numeric=True, said_as=(phrase_of("base"),))
        terms.insert(0, Mention(base))
    story.statements.append(Rule(effect, tuple(terms), sentence))


def add_steps(steps: re.Match[str], sentence: str, story: Story) -> None:
    condition = link_all(read_logic(steps["condition"]), story)
    then, other = (
        next((each.literal for each in find_numbers(said)), "0")
        for said in (steps["then"], steps["other"] or steps["last"])
    )
    effect = _amount(phrase_of(steps["amount"]), story, list(condition))
    story.statements.append(Rule(effect, (then, "if", *condition, "else", other), sentence))


def _amount(phrase: Phrase, story: Story, beside: list[Mention | str], numeric: bool = True, unit: str = "") -> Mention:
    known = known_as(phrase, story, apart=[each.name for each in mentions(tuple(beside))])
    if not known:
        return story.introduce(phrase, numeric, unit)
    variable = story.variables[known.name]
    story.variables[known.name] = replace(variable, numeric=variable.numeric or numeric, unit=variable.unit or unit)
    return Mention(known.name, known.negated and not numeric)


def values_in(passage: Passage, story: Story, settled: list[str], changed: Collection[str] = ()) -> list[Terms]:
    """Each number of the passage as the value of an amount.

    `settled` are those that have a value already, and `changed` those that the question goes on to change.
    """
    text = passage.text
    numbers = passage.numbers or [each for each in find_numbers(text) if unit_of(text, each) in _units(story)]
    numbers = [each for each in numbers if passage.role != "seen" or not cues.SCALED.fullmatch(each.written)]
    amounts = [each for each in story.variables.values() if each.numeric]
    graph = story.graph()
    priors = {each.name: _prior(each.name, passage, not graph.in_degree(each.name), settled) for each in amounts}
    for name in {*changed} - {*settled} if passage.role == "seen" else ():
        priors[name] += 0.35  # One is told what it was before asking about a change to it.
    scored = []
    for number in numbers:
        unit = unit_of(text, number)
        around = _around(number, text, numbers)
        named = [each.variable.name for each in story.candidates(around) if each.variable.numeric]
        label = _OF_WHAT.match(text[number.end :]) or _LABELLED.search(text[: number.start])
        counted = story.candidates(phrase_of(label[1])) if label else []
        is_a_rate = bool(_PER_UNIT.match(text[number.end :]))
        for each in amounts:
            is_alike = is_a_rate and " per " in each.phrases[0].text
            is_counted = bool(counted) and counted[0].variable.name == each.name
            is_the_total = bool(_IN_ALL.search(around.text)) and not graph.out_degree(each.name)
            is_the_sum = not graph.out_degree(each.name) and any(other.value < number.value for other in numbers)
            bonus = 2 * is_alike + 3 * is_counted + 2 * is_the_total + 0.1 * is_the_sum
            scored.append((_fit(each, unit, named) + priors[each.name] + bonus, number, each.name))
    chosen: dict[str, Number] = {}
    for score, number, name in sorted(scored, key=lambda each: -each[0]):
        if name not in chosen and number not in chosen.values() and score > 0:
            chosen[name] = number
            is_tied = any(each[:2] == (score, number) and each[2] not in chosen for each in scored)
            if score < 1 or is_tied:
                story.warn(f'Check that {number.written} in "{text}" is `{name}`.')
    in_order = sorted(chosen.items(), key=lambda each: each[1].start)
    return [_setting(Mention(name), number, passage) for name, number in in_order]


def _units(story: Story) -> set[str]:
    amounts = [each for each in story.variables.values() if each.numeric]
    return {each for variable in amounts for each in (*variable.stems, variable.unit) if each}


def _around(number: Number, text: str, numbers: list[Number]) -> Phrase:
    """The words of its own clause, as far as the numbers on either side."""
    start = max((each.end for each in numbers if each.end <= number.start), default=0)
    end = min((each.start for each in numbers if each.start >= number.end), default=len(text))
    clauses = _CLAUSE_END.split(text[start : number.start])
    is_its_own = start == 0 or len(clauses) > 1
    before = next((part for part in reversed(clauses) if phrase_of(part).words), "") if is_its_own else ""
    return phrase_of(f"{before}, {_CLAUSE_END.split(text[number.end : end])[0]}")


def _fit(variable: Variable, unit: str, named: list[str]) -> float:
    """How well a number's unit, and the amounts `named` around it, the best first, point to this amount."""
    by_words = 1.5 if variable.name in named[:1] else 0.5 if variable.name in named else 0.0
    if not unit or variable.unit not in ("", unit):
        return by_words
    if any(relation(unit, each) for each in variable.stems):
        return by_words + 3
    return by_words + 2 if variable.unit else by_words


def _prior(name: str, passage: Passage, is_input: bool, settled: list[str]) -> float:
    """With nothing else to go on, what is seen is an outcome, and what is supposed is an input that was seen."""
    if passage.role == "suppose":
        return 0.1 + 0.4 * is_input + 0.3 * (name in settled)
    if name.startswith("base_"):
        return -1.0
    return -1.0 if name in settled else 0.1 + 0.3 * (not is_input)


def _setting(amount: Mention, number: Number, passage: Passage) -> Terms:
    """A value, a change such as "2 more", or a bound such as "over 5"."""
    near = passage.text[max(number.start - 25, 0) : number.end + 25]
    if passage.role == "suppose":
        for signal, sign in ((cues.SCALED, "*"), (cues.DECREASED, "-"), (cues.INCREASED, "+")):
            if signal.search(near):
                return (amount, "=", amount, sign, number.literal)
    bound = bound_in(_REACHES.sub("", near)) if passage.role == "seen" else None
    return (amount, bound or "=", number.literal)
