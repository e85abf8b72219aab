"""Hold a draft against the text that it came from."""

import re
from collections.abc import Iterator
from fractions import Fraction

from agentcf.compiler.english.cues import INDEPENDENT
from agentcf.compiler.numerals import Number, find_numbers
from agentcf.language import Model
from agentcf.language.expression import DISTRIBUTIONS, Expr, names_in, walk
from agentcf.language.statements import Conditional, Domain, Fact, Latent, Mechanism, Statement

# Truth values, and the factors between everyday units.
_NEEDS_NO_SOURCE = frozenset(map(Fraction, (0, 1, 7, 12, 24, 60, 100, 1000)))


def problems_with(model: Model | None, query: str, text: str, unused: list[str]) -> list[str]:
    """`model` is the drafted one, or None if the user gave it. `unused` are the numbers declared irrelevant."""
    statements = model.statements if model else ()
    return [
        *_dropped_numbers(" ; ".join([*(each.body() for each in statements), query, *unused]), text),
        *_invented_numbers(statements, query, text),
        *_invented_priors(statements),
        *_rates_as_mechanisms(statements, text),
    ]


def problems_with_revision(
    added: tuple[Statement, ...], removed: tuple[Statement, ...], query: str, text: str, earlier: str, unused: list[str]
) -> list[str]:
    """For one turn of a chat, whose numbers may also come from `earlier`: the model and the query before it."""
    noisy = {each.variable for each in removed if isinstance(each, Mechanism) and _draws(each)}
    reshaped = tuple(each for each in added if not (isinstance(each, Mechanism) and each.variable in noisy))
    used = " ; ".join([*(each.body() for each in (*added, *removed)), query, *unused])
    return [
        *_dropped_numbers(used, text),
        *_invented_numbers(added, query, f"{text} ; {earlier}"),
        *_invented_priors(added),
        *_rates_as_mechanisms(reshaped, f"{text} ; {earlier}"),
    ]


def _dropped_numbers(draft: str, text: str) -> Iterator[str]:
    used = _values(draft) | {Fraction(digits) for digits in re.findall(r"(?<=[^\W\d])\d{1,18}", draft)}
    for number in find_numbers(text):
        if not number.may_be_a_pronoun and not _forms(number) & used:
            yield f"The number {number.written} is not used. Use it, or list it in `unused_numbers`."


def _invented_numbers(statements: tuple[Statement, ...], query: str, text: str) -> Iterator[str]:
    stated = {form for number in find_numbers(text) for form in _forms(number)} | _NEEDS_NO_SOURCE
    stated |= {Fraction(digits) / scale for digits in re.findall(r"\d{1,18}", text) for scale in (1, 100)}
    lines = [each.body() for each in statements if not each.assumed and not isinstance(each, Domain)]
    for line, allowed in [*((line, stated) for line in lines), (query, stated | {Fraction(1, 2)})]:
        for number in _numbers(line):
            if abs(number.value) not in allowed and not _parts(number) <= allowed:
                yield (
                    f"`{line}` has the number {number.written}, which the text does not give. Write it as arithmetic "
                    "on the text's numbers. An input whose frequency is not given is `x in {0, 1}`."
                )


def _invented_priors(statements: tuple[Statement, ...]) -> Iterator[str]:
    if all(each.assumed or isinstance(each, Domain | Latent) for each in statements):
        return  # The text gave nothing to go on, and the whole model is a labelled guess.
    for each in statements:
        is_root = isinstance(each, Mechanism | Conditional) and not names_in(each.expression)
        is_marginal = isinstance(each, Fact) and each.left.op == "P" and len(names_in(each.left)) == 1
        if each.assumed and (is_marginal or (is_root and _draws(each))):
            yield f"`{each.body()}` invents a prior. Declare the input instead: `x in {{0, 1}}` or `x in real`."


def _rates_as_mechanisms(statements: tuple[Statement, ...], text: str) -> Iterator[str]:
    """Two rates fix how often an effect happens, but not in which cases. A mechanism would fix that too."""
    if INDEPENDENT.search(text):
        return
    shares = {form for number in find_numbers(text) if number.is_share for form in _forms(number)} - {0, 1}
    mechanisms = [each for each in statements if isinstance(each, Mechanism)]
    roots = {each.variable: each.expression.op for each in mechanisms if not names_in(each.expression)}

    def kind(node: Expr) -> str | None:
        return roots.get(node.text) if node.op == "name" else node.op

    for each in mechanisms:
        if each.variable in roots or (each.assumed and not _values(each.body()) & shares):
            continue
        nodes = list(walk(each.expression))
        coins = sum(node.op == "bernoulli" for node in nodes)
        picks_a_coin = any(node.op == "if" and {*map(kind, node.args[::2])} == {"bernoulli"} for node in nodes)
        by_threshold = any(kind(node) == "uniform" for node in nodes) and bool(_values(each.body()) & shares)
        if coins > 1 or picks_a_coin or (by_threshold and "uniform" not in text.lower()):
            yield (
                f"`{each.body()}` turns rates into a mechanism that the text does not give. Write "
                f"`{each.variable} ~ bernoulli(... if ... else ...)`. If the text does describe separate chance "
                "events, give each its own variable."
            )


def _draws(statement: Statement) -> bool:
    return isinstance(statement, Mechanism | Conditional) and any(
        node.op in DISTRIBUTIONS for node in walk(statement.expression)
    )


def _numbers(line: str) -> list[Number]:
    return find_numbers(line.replace("..", " to "))


def _parts(number: Number) -> set[Fraction]:
    return {abs(Fraction(part)) for part in number.literal.split("/")} if "/" in number.literal else {abs(number.value)}


def _values(line: str) -> set[Fraction]:
    return {value for number in _numbers(line) for value in (abs(number.value), *_parts(number))}


def _forms(number: Number) -> set[Fraction]:
    """The values that may stand for a number in a model: 30% as 0.3, 0.7, 1.3 or 30."""
    forms = {abs(number.value)} | _parts(number) - {Fraction(1)}
    if number.is_share or number.literal.endswith("%"):
        forms |= {1 - number.value, 1 + number.value, 100 * number.value}
    return forms
