"""What a story says, as flat runs of variables, numbers and operators."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from agentcf.compiler.english.lexicon import word_set

KEYWORDS = word_set("and or not if else otherwise chance skip P")
ARITHMETIC = word_set("+ - * /")
EXTREMES = word_set("min max")
COMPARISONS = word_set("> < >= <= == !=")
_TOKEN = re.compile(r'"[^"]*"|<->|->|[<>=!]=|(?<![\w)%] )-?\d[\d./]*%?|\d[\d./]*%?|\w+|\S')


@dataclass(frozen=True)
class Mention:
    name: str
    negated: bool = False
    guessed_from: str | None = field(default=None, compare=False)
    """The passage, if its words did not confirm this reading."""

    def __str__(self) -> str:
        return f"not {self.name}" if self.negated else self.name

    def __invert__(self) -> "Mention":
        return replace(self, negated=not self.negated)


Terms = tuple[Mention | str, ...]


@dataclass(frozen=True)
class Rate:
    event: Mention
    given: Terms
    chance: str
    sentence: str
    is_way: bool = field(default=False, compare=False)
    """Whether it is the chance that the condition brings the event about, whatever else does."""
    is_forced: bool = field(default=False, compare=False)
    """Whether the condition was imposed, as in an experiment."""


@dataclass(frozen=True)
class Joint:
    """The chance that several things hold at once."""

    event: Terms
    given: Terms
    chance: str
    sentence: str


@dataclass(frozen=True)
class Rule:
    effect: Mention
    body: Terms
    sentence: str
    is_assumed: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Link:
    cause: str
    effect: str
    hidden: bool
    """Whether the two share a hidden cause, instead of one causing the other."""
    sentence: str


OTHERWISE: Terms = ("otherwise",)


def read_terms(line: str) -> Terms:
    terms: list[Mention | str] = []
    for token in _TOKEN.findall(line):
        if not token.isidentifier() or token in KEYWORDS:
            terms.append(token)
        elif terms and terms[-1] == "not":
            terms[-1] = Mention(token, negated=True)
        else:
            terms.append(Mention(token))
    return tuple(terms)


def written(terms: Terms) -> str:
    parts = [
        f"({term})" if isinstance(term, Mention) and term.negated and is_operand(terms, index) else str(term)
        for index, term in enumerate(terms)
    ]
    return re.sub(r"(?<=\() | (?=[),:])|(?<=\bP) (?=\()|(?<=\bchance) |(?<=\bm(?:in|ax)) (?=\()", "", " ".join(parts))


def mentions(terms: Terms) -> list[Mention]:
    return [term for term in terms if isinstance(term, Mention)]


def names_of(terms: Terms) -> set[str]:
    return {each.name for each in mentions(terms)}


def head(terms: Terms) -> Mention:
    """The variable that a setting or an event is about."""
    return mentions(terms)[0]


def share_a_cause(rates: Iterable[Rate]) -> bool:
    """Whether two rates are about one cause, as the rows of a table are."""
    causes = [each.name for rate in rates for each in mentions(rate.given)]
    return len({*causes}) < len(causes)


def is_operand(terms: Terms, index: int) -> bool:
    """Whether the term stands next to arithmetic or a comparison."""
    return any(term in ARITHMETIC | COMPARISONS for term in terms[max(index - 1, 0) : index + 2])


def is_number(term: Mention | str) -> bool:
    return isinstance(term, str) and term.lstrip("-")[:1].isdigit()


def gives_amount(body: Terms) -> bool:
    """Whether an expression gives an amount, not a truth value."""
    if "if" in body:
        return any(map(is_number, body[: body.index("if")]))
    logical = {"and", "or", "chance", *COMPARISONS} & {*body}
    return not logical and any(term in ARITHMETIC | EXTREMES or is_number(term) for term in body)


def split(terms: Terms, separator: str) -> list[Terms]:
    parts: list[Terms] = [()]
    for term in terms:
        if term == separator:
            parts.append(())
        else:
            parts[-1] += (term,)
    return parts


def joined(parts: Iterable[Terms], operator: str) -> Terms:
    return tuple(term for part in parts for term in (operator, *part))[1:]
