"""The values that an input can take, and how a docstring or a comment states them."""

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
_NUMBER = r"(?<![\w.])[-+]?(?:\d{1,15}(?:\.\d{1,15})?|\.\d{1,15})(?!\w|\.\d)"
_ITEM = rf"""(?:{_NUMBER}|(?<!\w)(?:"[^"\n]{{0,80}}"|'[^'\n]{{0,80}}')(?!\w))"""
_FORMS = re.compile(
    rf"""{_NUMBER}\s*(?P<above><=?)\s*(?P<name>\w+)\s*(?P<below><=?)\s*{_NUMBER}
    | (?P<call>range)\(\s*{_NUMBER}\s*(?:,\s*{_NUMBER}\s*)?\)
    | (?P<dotted>\{{\s*(?:{_NUMBER},\s*){{1,4}}\.\.\.,\s*{_NUMBER}\s*\}})
    | \[\s*{_NUMBER}\s*,\s*{_NUMBER}\s*[\])]
    | (?P<listed>\{{\s*{_ITEM}(?:\s*,\s*{_ITEM})*+\s*\}} | (?:{_ITEM}\s*,\s*){{0,50}}{_ITEM},?\s+or\s+{_ITEM})
    | between\s+{_NUMBER}\s+and\s+{_NUMBER} | from\s+{_NUMBER}\s+to\s+{_NUMBER}""",
    re.VERBOSE | re.IGNORECASE,
)
_KIND = re.compile(r"(?i)\b(?:(?P<int>ints?|integers?)|(?P<float>floats?|real))\b")
_DENIED = re.compile(r"(?i)n't|\b(?:not|non-?uniform\w*|never|outside|except|exclu\w+|strictly)\b")
"""These may change what a range means, so it is then left unread, and the input takes any number."""


@dataclass(frozen=True)
class Range:
    values: tuple[Value, ...] | None
    """None for a real number."""
    ends: tuple[float, float] | None = None
    """Of a real number."""
    uniform: bool = False
    assumed: bool = False
    """Whether it is only a guess that the numbers are whole."""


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


def ranges_in(remark: str, kinds: Mapping[str, str]) -> Iterator[tuple[str, Range]]:
    """Each range belongs to the names nearest before it. `kinds` gives each name's type, or "" if that is not known."""
    # `a` is the article where another word follows it.
    names = [r"a(?!\s+(?!(?:is|and|in|between|from)\b)[^\W\d])" if each == "a" else each for each in kinds]
    name, since = rf"(?<![\w'])(?:{'|'.join(names) or '(?!)'})(?![\w(])", 0
    for match in _FORMS.finditer(remark):
        before, since = re.split(r";|\.\s", remark[since : match.start()])[-1], match.end()
        clause = before + " " + re.split(rf";|\.\s|{name}", remark[since:])[0]
        groups = re.findall(rf"{name}(?:(?:\s*,\s*|,?\s+and\s+){name})*", match["name"] or before)
        if groups and not _DENIED.search(clause):
            said = kind.lastgroup if (kind := _KIND.search(before) or _KIND.search(clause)) else None
            for owner in re.findall(name, groups[-1]):
                found = _range(match, kinds[owner] or said or "")
                yield owner, replace(found, uniform="uniform" in clause.lower())


def _range(match: re.Match[str], kind: str) -> Range:
    items = re.findall(_ITEM, match[0])
    if match["listed"]:
        return listed([each[1:-1] if each[0] in "\"'" else float(each) for each in items])
    numbers = [float(each) for each in items]
    low, high = numbers[0] if len(numbers) > 1 else 0.0, numbers[-1]
    if match["dotted"]:
        step = numbers[1] - low if len(numbers) > 2 else 1
        count = int((high - low) / step + 1e-9) + 1 if step else 0
        return listed(round(low + step * at, 12) for at in range(count))
    kind = "int" if match["call"] or kind == "int" else "float" if "." in match[0] else kind
    return between(low, high, kind, match["above"] == "<", match["below"] == "<" or match[0].endswith(")"))
