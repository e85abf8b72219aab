"""A passage that says how an amount is worked out."""

import re
from dataclasses import dataclass, replace

from agentcf.compiler.english.lexicon import FUNCTION_WORDS, stem, words_of
from agentcf.compiler.english.passages import without_opening
from agentcf.compiler.english.phrases import Phrase, Word, phrase_of
from agentcf.compiler.numerals import Number, find_numbers

_PERIODS = frozenset(map(stem, ("day", "night", "week", "month", "year", "person")))
"""Light words that a formula may count."""
MONEY = "$"
_IS = re.compile(
    r"(?i) (?:(?:is|are) (?:equal to|given by|computed as|calculated as|made up of)|equals?|works? out (?:to|as|at)"
    r"|comes? to|amounts? to|=|(costs?|takes?|weighs?|pays?|charges?|lasts?|earns?|scores?|uses?|needs?|gets?|makes?|bills?|holds?|gains?|yields?|produces?|spends?|burns?|receives?)"
    r"|is|are)(?= )"
)
_OPERATOR = re.compile(
    r"(?i)\b(?:plus|minus|times(?! out)|per|each|every|twice|double|half|multipl|divid|sum|product|an hour|a day|a minute)|[+*]"
)
_NO_SUBJECT = re.compile(r"(?i)\b(?:was|were|had|did|if|when|whenever|would)\b")
_SIGN = re.compile(r"(?i),? (plus|\+|on top of|and then|added to|and|minus|less(?! than)|-) ")
_PER = re.compile(r"(?i)\b(?:per|for (?:each|every)|each|every|an?(?= (?:hour|day|week|month|year|mile|minute)))\b")
_TIMES = re.compile(r"(?i) (times|multiplied by|\*|x|\u00d7|divided by|/) ")
_EACH = re.compile(
    r"(?i)(?:each|every) (?P<input>.+?) (?P<verb>adds|costs|takes|eats|uses|weighs|earns|brings|yields|gives|needs|is worth"
    r"|is|raises|increases|loses|lowers|reduces|cuts|saves|decreases|subtracts|removes|knocks|shaves) (?P<rest>.+)"
)
_REST = re.compile(
    r"(?i),? (?:and|with) (?:then |beyond that )?(?:the (?:rest|remainder)|there is|\w+ just depend).*|, the remainder.*"
)
_DESCRIPTION = re.compile(r"(?i),? (?:that|which|depending|i|we|set by)\b.*|^whatever |^however \w+ ")
_TAKES_AWAY = re.compile(r"los|reduc|cut|sav|lower|decreas|subtract|remov|knock|shav")
_CURRENCIES = re.compile(r"[$\u00a3\u20ac]|\b(?:dollars?|euros?|pounds?|bucks)\b")


@dataclass(frozen=True)
class SaidFormula:
    amount: Phrase
    terms: tuple[Phrase | str, ...]
    unit: str = ""
    is_partial: bool = False
    """Whether it gives only what each unit adds, and leaves the rest of the amount unknown."""


def read_formula(text: str) -> SaidFormula | None:
    text = without_opening(text).strip(" .,;:!")
    if not _OPERATOR.search(text):
        return None
    if (each := _EACH.fullmatch(text)) and (numbers := _amounts(each["rest"])):
        return _per_unit(each, numbers[0])
    verbs = list(_IS.finditer(text))
    is_a_noun = len(verbs) > 1 and verbs[0][1] and not verbs[1][1] and not _amounts(text[: verbs[1].start()])
    if not (verb := next(iter(verbs[bool(is_a_noun) :]), None)) or _NO_SUBJECT.search(text[: verb.start()]):
        return None
    right = re.sub(r"(?i)the (?:sum|total) of ", "", _REST.sub("", text[verb.end() :]))
    right = re.sub(r"(?i)the product of (.+?) and ", r"\1 times ", right)
    right = re.sub(r"(?i)the difference between (.+?) and ", r"\1 minus ", right)
    right = re.sub(r"(?i),? (?:that|which) (?:(?!plus|minus)[^,])*", "", right)
    parts = _SIGN.split(right)
    terms: list[Phrase | str] = []
    for sign, part in zip(["plus", *parts[1::2]], parts[::2], strict=True):
        if not (term := _term(part)):
            return None
        terms += ["-" if sign in ("minus", "less", "-") else "+", *term]
    if len(terms) < 4 or (len(terms) == len(parts) + 1 and not re.search(r"(?i)plus|minus|\+|sum|total|differ", text)):
        return None
    subject = text[: verb.start()]
    amount = phrase_of(f"{subject} {verb[1]}" if verb[1] else re.sub(r" in \w+$", "", subject))
    units = [unit_of(right, each) for each in _amounts(right)] + re.findall(r" in (\w+)$", subject)
    is_partial = bool(_REST.search(text))
    return SaidFormula(
        amount, tuple(terms[1 - is_partial :]), next((stem(each) for each in units if each), ""), is_partial
    )


def unit_of(text: str, number: Number) -> str:
    """The stem of the word that a number counts, if any."""
    after = re.match(r" ?(?:(?:more|extra|fewer|less|additional) )?([^\W\d]+)", text[number.end :])
    if _CURRENCIES.match(text[: number.start][-1:]) or (after and _CURRENCIES.match(after[1])):
        return MONEY
    is_unit = after and after[1].lower() not in FUNCTION_WORDS | {"times", "plus", "minus", "on"}
    return stem(after[1].lower()) if after and is_unit else ""


def _amounts(text: str) -> list[Number]:
    return [each for each in find_numbers(text) if not each.may_be_a_pronoun]


def _term(text: str) -> list[Phrase | str]:
    parts = _TIMES.split(text)
    if len(parts) > 1:
        factors = [_term(part) for part in parts[::2]]
        signs = ["*", *("/" if each in ("divided by", "/") else "*" for each in parts[1::2])]
        return [each for sign, factor in zip(signs, factors, strict=True) for each in (sign, *factor)][1:] * all(
            factors
        )
    numbers = _amounts(text)
    if not numbers:
        return [phrase] if (phrase := _input(text)).words else []
    first, rest = numbers[0], text[numbers[0].end :]
    if per := _PER.search(rest) or re.search(r"(?i)\b(?:if|when)\b", rest):
        size = ["/", numbers[1].literal] if len(numbers) == 2 else []
        return [first.literal, "*", _input(rest[per.end() :]), *size] * (len(numbers) < 3)
    if re.match(r" (?:of|the|its|their) ", rest) and (first.is_share or not first.written[0].isdigit()):
        return [first.literal, "*", _input(rest)]
    return [first.literal] * (len(numbers) == 1)


def _input(text: str) -> Phrase:
    text = re.sub(r"(?i)\b(?:(?:the )?(?:number|amount|count) of|extra|additional|there is|usually|on top)\b", "", text)
    phrase = phrase_of(_DESCRIPTION.sub("", text.strip()))
    periods = [Word(each) for each in words_of(text) if stem(each) in _PERIODS]
    return replace(phrase, words=tuple(dict.fromkeys([*periods, *phrase.words])))


def _per_unit(each: re.Match[str], number: Number) -> SaidFormula:
    sign = "-" if _TAKES_AWAY.match(each["verb"]) or re.search(r"\boff\b", each[0]) else "+"
    size = [term for found in _amounts(each["input"])[:1] for term in ("/", found.literal)]
    unit = unit_of(each["rest"], number)
    rest = _REST.sub("", each["rest"])
    named = re.match(r"(\D+?) by ", rest) or re.search(r"\b(?:to|from|off) (?!whatever)([^,]+)", rest)
    words = [word for word in words_of(named[1]) if word not in ("base", "baseline", "starting")] if named else []
    amount = phrase_of(" ".join(words) or ("cost" if unit == MONEY else unit) or "total")
    named_input = re.sub(r"(?i)\b(?:extra|additional) ", "", each["input"])
    return SaidFormula(amount, (sign, number.literal, "*", _input(named_input), *size), unit, is_partial=True)
