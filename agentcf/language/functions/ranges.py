"""The values that an input can take, and how a comment or a question states them."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real

from agentcf.language.expression import Value, plain
from agentcf.language.limits import MAX_MAGNITUDE
from agentcf.language.tokens import Fault

MAX_VALUES = 10_000
NUMBER = r"(?<![\w.])[-+]?(?:\d{1,15}(?:\.\d{1,15})?|\.\d{1,15})(?!\w|\.\d)"
QUOTED = r"""(?<!\w)(?:"[^"\n]{0,80}"|'[^'\n]{0,80}')(?!\w)"""
_ITEM = rf"(?:{NUMBER}|{QUOTED})"
_DOTS = r"(?:\.{2,3}|\u2026)"
_FORMS = re.compile(
    rf"""{NUMBER}\s*(?P<above><=?|\u2264)\s*(?P<name>\w+)\s*(?P<below><=?|\u2264)\s*{NUMBER}
    | (?:\w+\.)?(?P<call>range|randrange|randint)\(\s*{NUMBER}\s*(?:,\s*{NUMBER}\s*)?\)
    | (?P<dotted>[{{\[]?\s*(?:{NUMBER},\s*){{1,4}}{_DOTS},?\s*{NUMBER}(?:\s*[}}\]])?)
    | (?P<interval>\[\s*{NUMBER}\s*,\s*{NUMBER}\s*[\])])
    | (?P<listed>[{{\[]\s*{_ITEM}(?:\s*,\s*{_ITEM})*+\s*[}}\]]
        | (?:{_ITEM}\s*,\s*){{0,50}}{_ITEM},?\s+or\s+{_ITEM} | (?<=\bof\s){_ITEM}(?:,\s*(?:and\s)?{_ITEM}){{2,}}+)
    | between\s+{NUMBER}\s+(?:and|to)\s+{NUMBER}
    | (?:(?:at\ least|>=|(?P<over>>|above|(?:greater|more)\ than))\s*{NUMBER},?\s+(?:and|but)\s+(?:\w+\s+)??(?:is\s)?
        | (?P<sign>non-?negative|positive)\s+(?:int|integer|whole\ number)\s+)
      (?:at\ most|no\ more\ than|up\ to|<=|(?P<under><|below|under|(?:less|smaller)\ than))\s*{NUMBER}
    | (?:from\s+)?{NUMBER}\s+(?:to|through|thru|up\ to(?:\ and\ including)?)\s+{NUMBER}
    | (?P<dashed>(?<![\w.])-?\d{{1,15}})(?:\s?(?:{_DOTS}=?|\u2013)\s?|-)(?P<last>-?\d{{1,15}})(?!\w|\.\d)""",
    re.VERBOSE | re.IGNORECASE,
)
_WHOLE = re.compile(r"(?i)\b(?:ints?|integers?|whole|digit|die|dice)\b")
_REAL = re.compile(r"(?i)\b(?:floats?|floating|real|continuous|decimal|fraction)\b")
_EVEN_CHANCES = re.compile(r"(?i)\b(?:uniform(?:ly)?|equally likely|equal (?:chance|probability)|fair|randint)\b")
_UNEVEN = re.compile(r"(?i)(?:\bnot|\bnon|n't)\W+(?:\w+\W+){0,2}(?:uniform|equal|fair)")
_A_CHANGE = re.compile(
    r"(?i)\b(?:(?:chang|switch|rais|lower|increas|decreas|reduc|bump|drop|mov|swap|edit|updat)(?:e|es|ed|s|ing|ped)?"
    r"|went|gone|rose|risen|fell|fallen|grew|grown)\b(?:\W+\w+){0,3}\W*$"
)
_NOT_A_FACT = re.compile(r"(?i)(?:n't|\b(?:not|never|outside|except|been|if \w+ were))(?: (?:in|be|of|within))* $")
_NOT_AN_ARTICLE = "is|was|were|be|been|had|to|and|or|in|of|as|at|from|for|equals?|set|instead|can|could|lies|the|with"


@dataclass(frozen=True)
class Range:
    values: tuple[Value, ...] | None
    """None for a real number."""
    ends: tuple[float, float] | None = None
    """Of a real number."""
    uniform: bool = False
    assumed: bool = False
    """Whether it is only a guess that the numbers are whole."""


@dataclass(frozen=True)
class StatedRange:
    names: tuple[str, ...]
    """Empty if the sentence does not say whose range it is."""
    range: Range


def listed(values: object) -> Range:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise Fault("it must list values, as `range(10)` or `['free', 'pro']` does.")
    found = list(itertools.islice(values, MAX_VALUES + 1))
    if not 0 < len(found) <= MAX_VALUES:
        raise Fault(f"a range holds from 1 to {MAX_VALUES:,} values. Change its ends.")
    if all(isinstance(each, str) for each in found):
        return Range(tuple(dict.fromkeys(found)))
    if not all(isinstance(each, Real) for each in found) or not all(abs(each) <= MAX_MAGNITUDE for each in found):
        raise Fault("a range holds finite numbers, or else texts. Use one kind.")
    return Range(tuple(dict.fromkeys(map(plain, found))))


def between(low: float, high: float, kind: str, open_low: bool = False, open_high: bool = False) -> Range:
    """With no `kind`, whole ends are taken to mean whole numbers, except 0 and 1."""
    looks_whole = low.is_integer() and high.is_integer() and (low, high) != (0, 1)
    if kind == "float" or not (kind or looks_whole):
        return Range(None, (low, high))
    first, last = math.floor(low) + 1 if open_low else math.ceil(low), math.ceil(high) - 1 if open_high else high
    return replace(listed(range(first, math.floor(last) + 1)), assumed=not kind)


def read_value(written: str) -> Value:
    return written[1:-1] if written[0] in "\"'" else plain(float(written))


def any_name(names: Iterable[str]) -> str:
    """A pattern for these names as words. `a` is a name only where it cannot be the article."""
    article = rf"a(?!\s+(?!(?:{_NOT_AN_ARTICLE})\b)[^\W\d])"
    options = [article if name == "a" else re.escape(name) for name in sorted(names, key=len, reverse=True)]
    return rf"(?<![\w'])(?-i:{'|'.join(options) or '(?!)'})(?![\w(])"


def find_ranges(sentence: str, kinds: Mapping[str, str]) -> Iterator[StatedRange]:
    """`kinds` gives each name's type, or "" if that is not known."""
    name, since = any_name(kinds), 0
    # A name that is being given a value is not the one whose range follows.
    free = rf"(?<!\d for )(?<!\d as ){name}(?!\s*(?:==?|is|was|of|been|set to)?\s*{NUMBER})"
    group = re.compile(rf"{free}(?:(?:\s*,\s*|,?\s+and\s+){free}(?!\s+(?:is|was|lies|ranges|takes)\b))*")
    for match in _FORMS.finditer(sentence):
        before, after = sentence[since : match.start()], sentence[match.end() :]
        if (_A_CHANGE.search(before) and re.search(r"\sto\s", match[0])) or _NOT_A_FACT.search(before):
            continue
        behind = re.match(rf"(?:\W+inclusive)?\W*(?:for|as|called|named)\s+({name})", after)
        owners = [match["name"] or (behind and behind[1]), *group.findall(before)[::-1], *group.findall(after)]
        names = tuple(re.findall(name, next(filter(None, owners), "")))
        clause, since = before + match[0] + re.split(r"[;]|\d", after)[0], match.end()
        kind = "int" if _WHOLE.search(clause) else "float" if _REAL.search(clause) else ""
        found = _range(match, kinds[names[0]] or kind if names else kind, before, after)
        uniform = bool(_EVEN_CHANCES.search(clause)) and not _UNEVEN.search(clause)
        yield StatedRange(names, replace(found, uniform=uniform))


def _range(match: re.Match[str], kind: str, before: str, after: str) -> Range:
    if match["listed"]:
        return listed([read_value(each) for each in re.findall(_ITEM, match[0])])
    written = [match["dashed"], match["last"]] if match["dashed"] else re.findall(NUMBER, match[0].replace("...", " "))
    numbers = [float(each) for each in written]
    low, high = numbers[0] if len(numbers) > 1 else 0.0, numbers[-1]
    if match["call"]:
        return between(low, high, "int", open_high=match["call"] != "randint")
    if match["sign"]:
        return between(low, high, "int", match["sign"].lower() == "positive", bool(match["under"]))
    if match["dotted"]:
        step = numbers[1] - low if len(numbers) > 2 else 1
        count = int((high - low) / step + 1e-9) + 1 if step else 0
        return listed(round(low + step * at, 12) for at in range(count))
    strict = bool(re.search(r"(?i)strictly\W*$", before) or re.match(r"(?i)\W*exclusive", after))
    if any("." in each for each in written) and kind != "int":
        kind = "float"
    open_high = strict or match["below"] == "<" or bool(match["under"]) or match[0].endswith(")")
    return between(low, high, kind, strict or match["above"] == "<" or bool(match["over"]), open_high)
