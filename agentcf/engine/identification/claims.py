"""Facts as the gate uses them, each with how far it may move if the facts contradict each other."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np

from agentcf.engine.graph import Graph, valued_graph
from agentcf.engine.identification.domains import Domains
from agentcf.engine.inference import noise
from agentcf.engine.inference.worlds import literals
from agentcf.engine.ranges import span_of
from agentcf.engine.values import encode
from agentcf.language.answer import Value
from agentcf.language.arithmetic import constant, evaluate
from agentcf.language.draws import parameters, valid
from agentcf.language.expression import Expr, difference, equals, literal, name, rewrite, setting, term
from agentcf.language.statements import Fact
from agentcf.language.structure import Structure, Variable

COUNT_ERRORS = 5.0
"""How many standard errors a count may move before it counts as a contradiction."""
MAX_TABLE_FACTS = 4096


@dataclass(frozen=True)
class Claim:
    """`quantity relation number`."""

    quantity: Expr
    relation: str
    number: float
    label: str
    slack: float = 0.0
    trials: float | None = None
    """The size of the sample behind an estimate."""
    from_data: bool = False


def claims_of(structure: Structure) -> list[Claim]:
    claims = [_claim(line, fact) for line, fact in structure.facts]
    graph = valued_graph(structure)
    for variable in map(structure.variables.__getitem__, graph.ordered(graph.siblings)):
        if variable.conditional:
            claims += _as_facts(structure, variable)
    return claims


def _claim(line: int, fact: Fact) -> Claim:
    label = f"line {line}: {fact.body()}"
    left, relation, right = fact.left, str(fact.relation), fact.right
    if constant(left) is not None:
        left, relation, right = right, {"<=": ">=", ">=": "<="}.get(relation, relation), left
    if (number := constant(right)) is None:
        return Claim(difference(left, right), relation, 0.0, label)
    if fact.trials:
        return estimate(left, number / fact.trials, fact.trials, label)
    low, high = span_of(rewrite(right, _rounded), lambda part: (part.args[0].number, part.args[1].number))
    return Claim(left, relation, number, label, min(number - low, high - number))


def estimate(quantity: Expr, share: float, trials: float, label: str) -> Claim:
    steadied = (share * trials + 2) / (trials + 4)
    return Claim(quantity, "=", share, label, COUNT_ERRORS * math.sqrt(steadied * (1 - steadied) / trials), trials)


def _rounded(part: Expr) -> Expr | None:
    """A decimal or a percentage, as the span of the numbers that round to it."""
    if part.op != "number" or not any(sign in part.text for sign in (".", "%", "e-", "E-")):
        return None
    last_digit = int(Decimal(part.text.removesuffix("%")).as_tuple().exponent) - 2 * part.text.endswith("%")
    half = 0.5 * 10.0 ** max(min(last_digit, 100), -300)
    return Expr("span", (Expr("number", number=part.number - half), Expr("number", number=part.number + half)))


def stated_chances(structure: Structure, variable: Variable, parents: Mapping[str, float]) -> list[float]:
    """The chance that a `~` line gives each of the variable's values, at some values of its parents."""
    draw = variable.conditional
    assert draw is not None
    values = [
        evaluate(p, lambda part: parents[part.text] if part.op == "name" else encode(part.text))
        for p in parameters(draw)
    ]
    if not valid(draw.op, values):
        raise noise.invalid(draw, variable.name, variable.line)
    return [float(noise.probability(draw, values, encode(value))) for value in variable.values or ()]


def _as_facts(structure: Structure, variable: Variable) -> Iterator[Claim]:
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
            yield Claim(probability({variable.name: value}, given), "=", chance, label)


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


def resampled(claims: Sequence[Claim], rng: np.random.Generator) -> list[Claim]:
    """One Bayesian-bootstrap draw of the counts, with Jeffreys' half count so that 20 of 20 is not certain."""
    tables: dict[object, dict[object, list[int]]] = {}
    for place, claim in enumerate(claims):
        if claim.trials and not claim.from_data:
            events = list(literals(claim.quantity.args[0].args))
            table = (claim.quantity.args[1:], claim.trials, frozenset(subject for subject, _ in events))
            cell = frozenset((subject, 1.0 if value is None else value) for subject, value in events)
            tables.setdefault(table, {}).setdefault(cell, []).append(place)
    drawn = list(claims)
    for cells in tables.values():
        trials = claims[next(iter(cells.values()))[0]].trials or 0
        counts = [claims[places[0]].number * trials for places in cells.values()]
        rest = trials - sum(counts)
        exhaustive = len(counts) > 1 and rest < 0.5
        shares = rng.dirichlet([count + 0.5 for count in counts] + ([] if exhaustive else [rest + 0.5]))
        for places, share in zip(cells.values(), shares.tolist(), strict=False):
            for place in places:
                drawn[place] = replace(claims[place], number=share, slack=claims[place].slack * 1e3)
    return drawn
