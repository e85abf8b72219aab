"""A passage that says how an amount is worked out."""

import re
from dataclasses import dataclass, replace

from agentcf.compiler.english.lexicon import FUNCTION_WORDS, stem, words_of
from agentcf.compiler.english.phrases import Phrase, Word, phrase_of
from agentcf.compiler.english.tidying import without_opening
from agentcf.compiler.numerals import Number, stated_numbers

_PERIODS = frozenset(map(stem, ("day", "night", "morning", "evening", "week", "month", "year", "person")))
"""Light words that a formula may count."""
MONEY = "$"
_MEASURES = (
    r"costs?|takes?|weighs?|pays?|charges?|lasts?|earns?|scores?|uses?|needs?|gets?|makes?|bills?|holds?|gains?"
    r"|yields?|produces?|spends?|burns?|receives?"
)
_IS = re.compile(
    r"(?i) (?:(?:is|are) (?:equal to|given by|computed as|calculated as|made up of)|equals?|works? out (?:to|as|at)"
    rf"|comes? to|amounts? to|=|(?P<measure>{_MEASURES})|is|are)(?= )"
)
_OPERATOR = re.compile(
    r"(?i)\b(?:plus|minus|times(?! out)|per|each|every|twice|double|half|multipl|divid|sum|product"
    r"|an hour|a day|a minute|on top of|(?:small|low|less|larg|high|great|long|slow|short|bigg)er\b|capped)"
    r"|[+*\u00d7]| [/x] "
)
_NO_SUBJECT = re.compile(r"(?i)\b(?:was|were|had|did|if|when|whenever|would)\b")
_SIGN = re.compile(r"(?i),? (plus|\+|on top of|and then|added to|and|minus|less(?! than)|-) ")
_PER = re.compile(r"(?i)\b(?:per|for (?:each|every)|each|every|(?<!of )an?(?= \w))\b")
_TIMES = re.compile(r"(?i) (times|multiplied by|\*|x|\u00d7|divided by|/) ")
_EACH = re.compile(
    r"(?i)(?:each|every) (?P<input>.+?) (?P<verb>adds|costs|takes|eats|uses|weighs|earns|brings|yields|gives|needs"
    r"|is worth|is|raises|increases|loses|lowers|reduces|cuts|saves|decreases|subtracts|removes|knocks|shaves)"
    r" (?P<rest>.+)"
)
_REST = re.compile(
    r"(?i),? (?:and|with) (?:then |beyond that )?(?:the (?:rest|remainder)|there is|\w+ just depend).*"
    r"|, the remainder.*"
)
_REWORDINGS = (
    (_REST, ""),
    (re.compile(r"(?i)(?<=\w), (?=\$?\d[\d.]* (?:\w+ )?per )"), " plus "),
    (re.compile(r"(?i), (?:nothing else|exactly|no more, no less)$|\b(?:just|exactly|simply) "), ""),
    (re.compile(r"(?i)the (?:sum|total) of "), ""),
    (re.compile(r"(?i)the product of (.+?) and "), r"\1 times "),
    (re.compile(r"(?i)the difference between (.+?) and "), r"\1 minus "),
    (re.compile(r"(?i),? (?:that|which) (?:(?!plus|minus)[^,])*"), ""),
)
_GREATER = ("larg", "high", "great", "long", "slow", "bigg", "max")
_EXTREME = re.compile(
    rf"(?i)(?:the|whichever is) (?P<word>(?:small|low|less|short|min|{'|'.join(_GREATER)})\w*)(?: of|[:,]) "
    r"(?P<one>.+?),? (?:and|or) (?P<other>.+?)(?:,? plus (?P<rest>.+))?"
)
_CAPPED = re.compile(r"(?i)(?P<one>.+?),? (?P<word>capped at|up to a maximum of) (?P<other>.+?)(?P<rest>)")
_SO_MANY_PER = re.compile(
    r"(?i)(?:\w+ ){1,3}\w+s (?:exactly )?(?P<number>[\w.]+) (?P<amount>\w+(?: \w+)?) "
    r"(?P<rest>(?:per|for (?:each|every)) .+)"
)
_NAMES_A_SUM = re.compile(r"(?i)plus|minus|\+|sum|total|differ")
_IN_UNITS = re.compile(r" in (\w+)$")
_NEXT_WORD = re.compile(r" ?(?:(?:more|extra|fewer|less|additional) )?([^\W\d]+)")
_NO_UNITS = FUNCTION_WORDS | {"times", "plus", "minus", "on", "x"}
_IF = re.compile(r"(?i)\b(?:if|when)\b")
_OF = re.compile(r" (?:of|the|its|their) ")
_FILLER = re.compile(r"(?i)\b(?:(?:the )?(?:number|amount|count) of|extra|additional|there is|usually|on top)\b")
_THE_NUMBER = re.compile(r"(?i)^the (?:number|amount) (?:i|we|you|they) ")
_SMALL_CHANGE = re.compile(r"(?<![\d.])(\d{1,3}) ?(?:p|pence|cents?)\b")
_CHANGED_BY = re.compile(r"(\D+?) by ")
_ADDED_TO = re.compile(r"\b(?:to|from|off) (?!whatever)([^,]+)")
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
    """As in "the fare is $3 plus $2 per mile", or "each stop adds 4 minutes"."""
    text = without_opening(text).strip(" .,;:!")
    if not _OPERATOR.search(text):
        return None
    each = _EACH.fullmatch(text)
    if each and (numbers := stated_numbers(each["rest"])) and not re.search(r"\bper\b", each["rest"]):
        return _per_unit(each, numbers[0])
    verb = _main_verb(text)
    if not verb and (found := _SO_MANY_PER.fullmatch(text)) and stated_numbers(found["number"]):
        return read_formula(f"{found['amount']} is {found['number']} {found['rest']}")
    if not verb or _NO_SUBJECT.search(text[: verb.start()]):
        return None
    subject, right = text[: verb.start()], text[verb.end() :]
    for pattern, plain in _REWORDINGS:
        right = pattern.sub(plain, right)
    if _CURRENCIES.search(right):
        right = _SMALL_CHANGE.sub(lambda found: f"${int(found[1]) / 100}", right)
    if terms := _least_or_most(right):
        return SaidFormula(_input(subject), tuple(terms))
    terms = _signed_terms(right)
    has_no_product = len(terms) == len(_SIGN.split(right)) + 1
    if len(terms) < 4 or (has_no_product and not _NAMES_A_SUM.search(text)):
        return None
    amount = phrase_of(f"{subject} {verb['measure']}" if verb["measure"] else _IN_UNITS.sub("", subject))
    if any(isinstance(term, Phrase) and {*amount.stems} < {*term.stems} for term in terms):
        amount = _input(subject)  # The evening backlog is not the morning backlog.
    units = [unit_of(right, each) for each in stated_numbers(right)] + _IN_UNITS.findall(subject)
    unit = next((stem(each) for each in units if each), "")
    is_partial = bool(_REST.search(text))
    return SaidFormula(amount, tuple(terms if is_partial else terms[1:]), unit, is_partial)


def _least_or_most(text: str) -> list[Phrase | str]:
    """As in "the smaller of A and B", "the longer of A and B, plus 2" and "2 per mile, capped at 30"."""
    found = _EXTREME.fullmatch(text.strip()) or _CAPPED.fullmatch(text.strip())
    if not found:
        return []
    one, other = (_signed_terms(found[side])[1:] for side in ("one", "other"))
    function = "max" if found["word"].lower().startswith(_GREATER) else "min"
    rest = _signed_terms(found["rest"]) if found["rest"] else []
    return [function, "(", *one, ",", *other, ")", *rest] if one and other else []


def _main_verb(text: str) -> re.Match[str] | None:
    """In "the total cost is ...", the first word that could be the verb is a noun."""
    verbs = list(_IS.finditer(text))
    is_a_noun = len(verbs) > 1 and verbs[0]["measure"] and not verbs[1]["measure"]
    if is_a_noun and not stated_numbers(text[: verbs[1].start()]):
        return verbs[1]
    return verbs[0] if verbs else None


def _signed_terms(text: str) -> list[Phrase | str]:
    """Each term of a sum after its sign, or nothing if one of them cannot be read."""
    parts = _SIGN.split(text)
    terms: list[Phrase | str] = []
    for sign, part in zip(["plus", *parts[1::2]], parts[::2], strict=True):
        if not (term := _term(part)):
            return []
        terms += ["-" if sign in ("minus", "less", "-") else "+", *term]
    return terms


def unit_of(text: str, number: Number) -> str:
    """The stem of the word that a number counts, if any."""
    after = found[1] if (found := _NEXT_WORD.match(text[number.end :])) else ""
    if _CURRENCIES.match(text[: number.start][-1:]) or _CURRENCIES.match(after):
        return MONEY
    return "" if after.lower() in _NO_UNITS else stem(after.lower())


def _term(text: str) -> list[Phrase | str]:
    """As in "$2 per mile", "half of the fee" or "the width times the height". Empty if it cannot be read."""
    if len(parts := _TIMES.split(text)) > 1:
        return _product([_term(part) for part in parts[::2]], parts[1::2])
    numbers = stated_numbers(text)
    if not numbers:
        return [phrase] if (phrase := _input(text)).words else []
    first, rest = numbers[0], text[numbers[0].end :]
    if per := _PER.search(rest) or _IF.search(rest):
        size = (
            ["/", each.literal] if (each := numbers[-1]) is not first and text[each.end : each.end + 1] != "-" else []
        )
        return [first.literal, "*", _input(rest[per.end() :]), *size] if len(numbers) < 3 else []
    if _OF.match(rest) and (first.is_share or not first.written[0].isdigit()):
        return [first.literal, "*", _input(rest)]
    return [first.literal] if len(numbers) == 1 else []


def _product(factors: list[list[Phrase | str]], joints: list[str]) -> list[Phrase | str]:
    if not all(factors):
        return []
    terms = list(factors[0])
    for joint, factor in zip(joints, factors[1:], strict=True):
        terms += ["/" if joint in ("divided by", "/") else "*", *factor]
    return terms


def _input(text: str) -> Phrase:
    text = _FILLER.sub("", text)
    phrase = phrase_of(_DESCRIPTION.sub("", _THE_NUMBER.sub("", text.strip())))
    periods = [Word(each) for each in words_of(text) if stem(each) in _PERIODS]
    return replace(phrase, words=tuple(dict.fromkeys([*periods, *phrase.words])))


def _per_unit(each: re.Match[str], number: Number) -> SaidFormula:
    """As in "each stop adds 4 minutes to the trip"."""
    sign = "-" if _TAKES_AWAY.match(each["verb"]) or re.search(r"\boff\b", each[0]) else "+"
    size = [term for found in stated_numbers(each["input"])[:1] for term in ("/", found.literal)]
    unit = unit_of(each["rest"], number)
    rest = _REST.sub("", each["rest"])
    named = _CHANGED_BY.match(rest) or _ADDED_TO.search(rest)
    words = [word for word in words_of(named[1]) if word not in ("base", "baseline", "starting")] if named else []
    amount = phrase_of(" ".join(words) or ("cost" if unit == MONEY else unit) or "total")
    named_input = re.sub(r"(?i)\b(?:extra|additional) ", "", each["input"])
    return SaidFormula(amount, (sign, number.literal, "*", _input(named_input), *size), unit, is_partial=True)
