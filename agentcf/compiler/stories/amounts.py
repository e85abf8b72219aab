"""Formulas, and the numbers that a case gives to their amounts."""

import re
from dataclasses import replace

from agentcf.compiler.english import cues
from agentcf.compiler.english.formulas import MONEY, SaidFormula, unit_of
from agentcf.compiler.english.logic import bound_in
from agentcf.compiler.english.meanings import relation
from agentcf.compiler.english.passages import Passage
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.numerals import Number, find_numbers
from agentcf.compiler.stories.linking import known_as
from agentcf.compiler.stories.notation import Mention, Rule, Terms, gives_amount, head, is_operand, mentions, read_terms
from agentcf.compiler.stories.story import Story
from agentcf.compiler.stories.variables import Variable

_OPERAND = r"(?:not |[(-] ?)*(?:[^\W\d]\w*|\d+(?:\.\d+)?(?:[a-z](?!\w))?)(?: ?\))*"
EQUATION = re.compile(
    rf"(?:(?:let|and|also),? )?([^\W\d]\w* ?:?= ?{_OPERAND}(?:(?: ?(?:[-+*/]|[<>]=?) ?| and | or ){_OPERAND})+)[.;,]?",
    re.IGNORECASE,
)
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
    if said.unit in ("cent", "penc") and re.search(r"[$\u00a3\u20ac]|dollar|euro|pound", story.text):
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


def _amount(phrase: Phrase, story: Story, beside: list[Mention | str], numeric: bool = True, unit: str = "") -> Mention:
    known = known_as(phrase, story, apart=[each.name for each in mentions(tuple(beside))])
    if not known:
        return story.introduce(phrase, numeric, unit)
    variable = story.variables[known.name]
    story.variables[known.name] = replace(variable, numeric=variable.numeric or numeric, unit=variable.unit or unit)
    return Mention(known.name, known.negated and not numeric)


def values_in(passage: Passage, story: Story, settled: list[str]) -> list[Terms]:
    """Each number of the passage as the value of an amount. `settled` are those that have a value already."""
    text = passage.text
    numbers = passage.numbers or [each for each in find_numbers(text) if unit_of(text, each) in _units(story)]
    amounts = [each for each in story.variables.values() if each.numeric]
    graph = story.graph()
    scored = [
        (
            _fit(number, variable, text, numbers, story) + _prior(variable, passage, story, graph.in_degree, settled),
            -at,
            number,
            variable.name,
        )
        for at, number in enumerate(numbers)
        for variable in amounts
    ]
    chosen: dict[str, Number] = {}
    for score, _, number, name in sorted(scored, key=lambda each: (-each[0], -each[1])):
        if name not in chosen and number not in chosen.values() and score > 0:
            chosen[name] = number
            if score < 1:
                story.warn(f'Check that {number.written} in "{text}" is `{name}`.')
    in_order = sorted(chosen.items(), key=lambda each: each[1].start)
    return [_setting(Mention(name), number, passage) for name, number in in_order]


def _units(story: Story) -> set[str]:
    return {
        each
        for variable in story.variables.values()
        if variable.numeric
        for each in (*variable.stems, variable.unit)
        if each
    }


def _fit(number: Number, variable: Variable, text: str, numbers: list[Number], story: Story) -> float:
    """How well the unit after a number, and the words around it, name an amount."""
    unit = unit_of(text, number)
    is_own = any(unit and relation(unit, each) for each in variable.stems)
    by_unit = (
        3.0 if is_own and (not variable.unit or variable.unit == unit) else 2.0 * bool(unit and unit == variable.unit)
    )
    start = max([0, *(each.end for each in numbers if each.end <= number.start)])
    end = min([len(text), *(each.start for each in numbers if each.start >= number.end)])
    before = [part for part in _CLAUSE_END.split(text[start : number.start]) if phrase_of(part).words][-1:]
    after = _CLAUSE_END.split(text[number.end : end])[0]
    around = phrase_of(
        f"{before[0] if before and (start == 0 or _CLAUSE_END.search(text[start : number.start])) else ''}, {after}"
    )
    found = [each for each in story.candidates(around) if each.variable.numeric]
    own = next((each for each in found if each.variable.name == variable.name), None)
    return by_unit + (0 if not own else 1.5 if own is found[0] else 0.5)


def _prior(variable: Variable, passage: Passage, story: Story, in_degree: dict[str, int], settled: list[str]) -> float:
    """With nothing else to go on, what is seen is an outcome, and what is supposed is an input that was seen."""
    is_input = not in_degree[variable.name]
    if passage.role == "suppose":
        return 0.1 + 0.4 * is_input + 0.3 * (variable.name in settled)
    if variable.name.startswith("base_"):
        return -1.0
    return -1.0 if variable.name in settled else 0.1 + 0.3 * (not is_input)


def _setting(amount: Mention, number: Number, passage: Passage) -> Terms:
    near = passage.text[max(number.start - 25, 0) : number.end + 25]
    if passage.role == "suppose":
        for signal, sign in ((cues.SCALED, "*"), (cues.DECREASED, "-"), (cues.INCREASED, "+")):
            if signal.search(near):
                return (amount, "=", amount, sign, number.literal)
    return (amount, (passage.role == "seen" and bound_in(re.sub(r"reach\w*|hits", "", near))) or "=", number.literal)
