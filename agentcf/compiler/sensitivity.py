"""Find the assumed lines that matter, by varying each and asking again."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from agentcf.errors import ModelError, QueryError
from agentcf.language import Answer, Model, parse
from agentcf.language.answer import Sensitivity
from agentcf.language.expression import CHOICES, Expr, literal, names_in
from agentcf.language.statements import Arrows, Conditional, Domain, Mechanism, Statement

MOST_LINES = 20
MOST_VARIANTS = 12
SLIP = 0.1
"""How often a varied rule fails, or its effect comes about some other way."""
REMOVED = "(no such line)"


def sensitivities(model: Model, answer: Answer, evaluate: Callable[[Model], Answer]) -> tuple[Sensitivity, ...]:
    """For each assumed line whose variation changes the answer, the variation that changes it most. Largest first."""
    lines = [str(statement) for statement in model.statements]
    assumed = [(index, each) for index, each in enumerate(model.statements) if each.assumed]
    found: list[tuple[float, Sensitivity]] = []
    for index, statement in assumed[:MOST_LINES]:
        changes = []
        for variant in islice(_variants(statement), MOST_VARIANTS):
            try:
                varied = evaluate(parse("\n".join([*lines[:index], *variant, *lines[index + 1 :]])))
            except (ModelError, QueryError):
                continue  # The variant is no model, or the evidence rules it out.
            if varied.status != "abstained" and (shift := _shift(answer, varied)):
                sensitivity = Sensitivity(
                    assumption=statement.body(),
                    replacement="; ".join(variant) or REMOVED,
                    value=varied.value,
                    bounds=varied.bounds,
                    verdict=varied.verdict,
                )
                changes.append((shift, sensitivity))
        found += sorted(changes, key=lambda change: -change[0])[:1]
    return tuple(sensitivity for _, sensitivity in sorted(found, key=lambda change: -change[0]))


def _variants(statement: Statement) -> Iterator[list[str]]:
    """Lists of lines that could stand in the statement's place."""
    if isinstance(statement, Mechanism | Conditional):
        expression = statement.expression
        varied = list(_variations(expression))
        logical = expression.op in ("and", "or", "not", "name", "compare")
        if logical:
            varied.insert(0, Expr("or", (expression, Expr("bernoulli", (literal(SLIP),)))))
            varied.insert(1, Expr("and", (expression, Expr("bernoulli", (literal(1 - SLIP),)))))
        for each in varied:
            yield [replace(statement, expression=each).body()]
        if expression.op == "bernoulli" and not names_in(expression):
            yield [Domain(statement.variable, (0, 1)).body()]
    elif isinstance(statement, Arrows):
        yield from ([statement.body(), f"{cause} <-> {effect}"] for cause, effect in statement.edges)
    else:
        yield []


def _variations(expression: Expr, is_chance: bool = False) -> Iterator[Expr]:
    """The expression with one thing changed: a number, a connective, or one operand fewer."""
    op, args = expression.op, expression.args
    if op == "number":
        number = expression.number
        others = (number / 2, (1 + number) / 2) if is_chance else (number / 2, number * 2 or 1)
        yield from (literal(round(other, 12)) for other in others if other != number)
    if op in ("and", "or"):
        yield expression._replace(op="or" if op == "and" else "and")
        for index in range(len(args)):
            rest = args[:index] + args[index + 1 :]
            yield rest[0] if len(rest) == 1 else expression._replace(args=rest)
    if op in CHOICES and len(args) >= 4:
        yield expression._replace(args=(args[0], args[3], args[2], args[1], *args[4:]))
        return
    for index, arg in enumerate(args):
        for varied in _variations(arg, op == "bernoulli" or (is_chance and op == "if" and index != 1)):
            yield expression._replace(args=(*args[:index], varied, *args[index + 1 :]))


def _shift(before: Answer, after: Answer) -> float:
    """How far apart two answers are. 0 if they agree to within sampling error."""
    if before.value is None and before.bounds is None:
        return float((before.verdict, before.result) != (after.verdict, after.result))
    (low, high), (new_low, new_high) = _range(before), _range(after)
    distance = max((abs(old - new) for old, new in ((low, new_low), (high, new_high)) if old != new), default=0.0)
    noise = before.interval.high - before.interval.low if before.interval else 1e-9
    return distance if distance > noise else float(before.verdict != after.verdict)


def _range(answer: Answer) -> tuple[float, float]:
    return (answer.value, answer.value) if answer.value is not None else answer.bounds or (-math.inf, math.inf)
