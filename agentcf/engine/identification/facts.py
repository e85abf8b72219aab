"""Facts as numbers, each with how far it may move if the facts contradict each other."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

from agentcf.engine.graph import Graph, valued_graph
from agentcf.engine.identification.ball_arithmetic import (
    ROUNDING,
    UNIT,
    ZERO,
    Ball,
    computed,
    decimal_of,
    exactly,
    total,
    written,
)
from agentcf.engine.identification.domains import Domains
from agentcf.engine.inference import noise
from agentcf.engine.interval_arithmetic import span_of
from agentcf.engine.values import encode, options_of
from agentcf.errors import ModelError
from agentcf.language.arithmetic import constant, evaluate
from agentcf.language.distributions import parameters, valid
from agentcf.language.expression import (
    CHOICES,
    MIRRORED,
    Expr,
    Value,
    difference,
    equals,
    literal,
    name,
    rewrite,
    setting,
    term,
)
from agentcf.language.statements import Fact
from agentcf.language.structure import Structure, Variable

COUNT_ERRORS = 5.0
"""How many standard errors a count may move before it counts as a contradiction."""
MAX_TABLE_FACTS = 4096


@dataclass(frozen=True)
class NumericFact:
    """`quantity relation value`."""

    quantity: Expr
    relation: str
    value: Ball
    label: str
    slack: float = 0.0
    trials: float | None = None
    """The size of the sample behind an estimate."""
    from_data: bool = False

    @property
    def number(self) -> float:
        return float(self.value)


def facts_of(structure: Structure) -> list[NumericFact]:
    facts = [_numeric(line, stated) for line, stated in structure.facts]
    graph = valued_graph(structure)
    for variable in map(structure.variables.__getitem__, graph.ordered(graph.siblings)):
        if variable.conditional:
            facts += _table_facts(structure, variable)
    return facts


def _numeric(line: int, stated: Fact) -> NumericFact:
    label = f"line {line}: {stated.body()}"
    left, relation, right = stated.left, str(stated.relation), stated.right
    if constant(left) is not None:
        left, relation, right = right, relation.translate(MIRRORED), left
    if (number := constant(right)) is None:
        return NumericFact(difference(left, right), relation, ZERO, label)
    if stated.trials:
        return estimate(left, number, stated.trials, label)
    low, high = span_of(rewrite(right, _rounded), lambda part: (part.args[0].number, part.args[1].number))
    # The last digit of a long decimal is below a float's, and yet the decimal may move.
    slack = max(min(number - low, high - number), 0.0) or ROUNDING * abs(number) * (rewrite(right, _rounded) != right)
    try:
        return NumericFact(left, relation, exactly(right), label, slack)
    except ArithmeticError:
        raise ModelError(f"{label}: this number is undefined. Look for a division by zero.") from None


def estimate(quantity: Expr, count: Fraction | float, trials: Fraction | float, label: str) -> NumericFact:
    steadied = (count + 2) / (trials + 4)
    slack = COUNT_ERRORS * math.sqrt(steadied * (1 - steadied) / trials)
    return NumericFact(quantity, "=", Ball(Fraction(count) / Fraction(trials)), label, slack, float(trials))


def _rounded(part: Expr) -> Expr | None:
    """A decimal or a percentage, as the span of the numbers that round to it."""
    if part.op != "number" or not any(sign in part.text for sign in (".", "%", "e-", "E-")):
        return None
    last_digit = int(decimal_of(part.text).as_tuple().exponent)
    half = 0.5 * 10.0 ** max(min(last_digit, 100), -300)
    return Expr("span", (Expr("number", number=part.number - half), Expr("number", number=part.number + half)))


def stated_chances(structure: Structure, variable: Variable, parents: Mapping[str, float]) -> list[Ball]:
    """The chance that a `~` line gives each of the variable's values, at some values of its parents."""
    draw = variable.conditional
    assert draw is not None
    values = [
        evaluate(p, lambda part: parents[part.text] if part.op == "name" else encode(part.text))
        for p in parameters(draw)
    ]
    if not valid(draw.op, values):
        raise noise.invalid(draw, variable.name, variable.line)
    if draw.op not in ("bernoulli", *CHOICES):
        return [computed(float(noise.probability(draw, values, encode(value)))) for value in variable.values or ()]
    weights = [written(repr(float(value))) for value in values]
    if draw.op == "bernoulli":
        return [weights[0] if value else UNIT - weights[0] for value in variable.values or ()]
    options = list(zip(options_of(draw), weights, strict=True))
    return [
        total([weight for option, weight in options if option == encode(value)]) / total(weights)
        for value in variable.values or ()
    ]


def _table_facts(structure: Structure, variable: Variable) -> Iterator[NumericFact]:
    """A confounded variable's `~` line gives only what is observed, so it is a list of facts."""
    parents, values = valued_graph(structure).parents[variable.name], Domains(structure)
    options = [values[parent] or () for parent in parents]
    if not (variable.values and all(options) and math.prod(map(len, options)) <= MAX_TABLE_FACTS):
        raise structure.error(
            variable.line,
            f"`{variable.name}` shares a hidden cause, so its `~` line needs few values for it and for its parents. "
            "Name the shared cause and use it in the line, or state facts instead.",
        )
    for row in itertools.product(*options):
        given = dict(zip(parents, row, strict=True))
        chances = stated_chances(structure, variable, {parent: encode(value) for parent, value in given.items()})
        for value, chance in zip(variable.values[1:], chances[1:], strict=True):
            label = f"line {variable.line}: the distribution of {variable.name}"
            yield NumericFact(probability({variable.name: value}, given), "=", chance, label)


def probability(event: Mapping[str, Value], given: Mapping[str, Value], do: Mapping[str, Value] | None = None) -> Expr:
    def both(values: Mapping[str, Value]) -> tuple[Expr, ...]:
        return tuple(equals(name(variable), literal(value)) for variable, value in values.items())

    return term("P", both(event), both(given), tuple(setting(v, literal(value)) for v, value in (do or {}).items()))


def factorisation(graph: Graph, seen: set[str], do: Mapping[str, Value]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The conditionals that make up the joint distribution of the `seen` variables under an intervention."""
    graph = graph.after_setting(do).project(graph.parents.keys() - seen - do.keys())
    earlier: set[str] = set()
    for variable in graph.parents:
        if variable not in do:
            yield variable, tuple(each for each in graph.blanket(variable, earlier) if each not in do)
        earlier.add(variable)
