"""Find the numbers in English text, however they are spelt."""

import re
from dataclasses import dataclass
from fractions import Fraction

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_DECADES = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(f"{_UNITS} seventeen eighteen nineteen".split())}
_TENS = {word: 20 + 10 * index for index, word in enumerate(_DECADES.split())}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000, "k": 1000, "million": 10**6, "billion": 10**9}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}
_FACTORS = {"twice": 2, "doubl": 2, "tripl": 3, "thric": 3, "quadr": 4}

_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,5}(?!\d)|\d{1,18})(?:\.\d{1,18})?|\.\d{1,18}"
_SPELT = rf"(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(list(_WORDS)[1:10])})\b)?|(?:{'|'.join(_WORDS)})\b"
_SCALE = rf"(?:(?:[ ]|(?<=\d))(?:{'|'.join(_SCALES)})\b)"
_PLAIN = rf"(?:(?:{_DIGITS}|{_SPELT}){_SCALE}?|a{_SCALE})"
_NUMBER = re.compile(
    rf"""(?<![\w.])(?:
      (?P<percent>{_PLAIN})[ ]?(?:%|per[ ]?cent\b)
    | (?P<evens>50[-/]50|fifty-fifty)\b
    | (?P<count>{_PLAIN})
      (?:/|(?:[ ][a-z][a-z-]*){{0,3}}?[- ](?:out[ ]of|in)[- ](?:every[ ]|the[ ])?|[ ]of[ ](?:every[ ]|the[ ])?(?=\d))
      (?P<total>{_PLAIN})(?![\d.]*[ ]?(?:%|per[ ]?cent))
    | (?P<shares>{_SPELT}|a)[- ](?P<part>{"|".join(_PARTS)})s?\b
    | (?P<half>half|halved?|fair[ ]coin|coin[ ](?:flip|toss)|even[ ](?:odds|chance))\b
    | (?P<factor>twice|thrice|(?:doubl|tripl|quadrupl)(?:e[sd]?|ing))\b
    | (?P<plain>(?:(?<![\w)])-(?=\d))?{_PLAIN})(?!st\b|nd\b|rd\b|th\b|\d)
    )""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Number:
    written: str
    value: Fraction
    literal: str
    """The number in the model language."""
    start: int
    end: int

    @property
    def is_share(self) -> bool:
        """Whether it is written as a probability could be."""
        return 0 <= self.value <= 1 and not self.literal.isdigit()

    @property
    def may_be_a_pronoun(self) -> bool:
        return self.written.lower() == "one"


def find_numbers(text: str) -> list[Number]:
    # Ignoring case lets a long s or a dotless i pass for a letter of "six".
    matches = (match for match in _NUMBER.finditer(text) if all(c.isascii() or c.isdecimal() for c in match[0]))
    return [number for match in matches for number in _read(match)]


def stated_numbers(text: str) -> list[Number]:
    """Without "one", which is as often a pronoun."""
    return [number for number in find_numbers(text) if not number.may_be_a_pronoun]


def _read(match: re.Match[str]) -> list[Number]:
    def number(value: Fraction, literal: str, group: int | str = 0) -> Number:
        return Number(match[group], value, literal, *match.span(group))

    if match["percent"]:
        value = _value(match["percent"])
        return [number(value / 100, f"{_decimal(value)}%")]
    if match["count"]:
        count, total = _value(match["count"]), _value(match["total"])
        if count > total or not total:
            return [number(count, _decimal(count), "count"), number(total, _decimal(total), "total")]
    elif match["part"]:
        count, total = _value(match["shares"]), Fraction(_PARTS[match["part"].lower()])
    elif match["half"] or match["evens"]:
        count, total = Fraction(1), Fraction(2)
    else:
        value = Fraction(_FACTORS[match[0][:5].lower()]) if match["factor"] else _value(match["plain"])
        return [number(value, _decimal(value))]
    return [number(count / total, f"{_decimal(count)}/{_decimal(total)}")]


def _value(written: str) -> Fraction:
    value = Fraction(0)
    for part in re.findall(r"[\d.]+|[a-z]+", written.lower().replace(",", "")):
        if part in _SCALES:
            value *= _SCALES[part]
        else:
            value += Fraction({**_WORDS, **_TENS, "a": 1}.get(part, part))
    return -value if written.startswith("-") else value


def _decimal(value: Fraction) -> str:
    return str(value) if value.denominator == 1 else repr(float(value))
