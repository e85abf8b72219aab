"""Interval arithmetic: the values that an expression could take, judged operator by operator."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from agentcf.engine.twin_network import Network, Node, TwinQuery, twin_query
from agentcf.engine.values import encode
from agentcf.language.arithmetic import OPERATORS, apply, turns_on_last_digits
from agentcf.language.expression import CHOICES, TERMS, Expr, in_actual_world
from agentcf.language.structure import Structure

Span = tuple[float, float]
ANY: Span = (-math.inf, math.inf)
UNIT: Span = (0.0, 1.0)


def hull(*spans: Span) -> Span:
    return min(low for low, _ in spans), max(high for _, high in spans)


def span_of(expr: Expr, leaf: Callable[[Expr], Span]) -> Span:
    if expr.op == "number":
        return expr.number, expr.number
    if expr.op not in OPERATORS:
        return leaf(expr)
    args = [span_of(arg, leaf) for arg in expr.args]
    with np.errstate(all="ignore"):
        if all(low == high for low, high in args):
            points = [np.float64(low) for low, _ in args]
            low = high = float(apply(expr, points))
            if expr.op in ("%", "compare", "in") and turns_on_last_digits(expr, points, low):
                low, high = _apply(expr, args)
        else:
            low, high = _apply(expr, args)
    return (-math.inf if low != low else float(low), math.inf if high != high else float(high))


def _apply(expr: Expr, args: list[Span]) -> Span:
    op, (low, high) = expr.op, args[0]
    lows, highs = zip(*args, strict=True)
    truths = [UNIT if a <= 0 <= b and a != b else (float(a != 0),) * 2 for a, b in args]
    match op:
        case "+":
            return sum(lows), sum(highs)
        case "neg":
            return -high, -low
        case "min" | "max":
            return (min(lows), min(highs)) if op == "min" else (max(lows), max(highs))
        case "and" | "or":
            pick = min if op == "and" else max
            return pick(a for a, _ in truths), pick(b for _, b in truths)
        case "not":
            return 1 - truths[0][1], 1 - truths[0][0]
        case "if":
            return hull(*[args[0]] * int(truths[1][1]), *[args[2]] * int(1 - truths[1][0]))
        case "compare" if len(args) == 2 and (high < args[1][0] or low > args[1][1]):
            return (float(apply(expr, [0.0, 1.0 if high < args[1][0] else -1.0])),) * 2
        case "compare" | "in":
            return UNIT
        case "abs":
            return max(low, -high, 0.0), max(-low, high)
        case "exp" | "tanh" | "round" | "floor" | "ceil" | "log" | "sqrt":
            ends = getattr(np, op)(np.maximum(args[0], 0.0) if op in ("log", "sqrt") else args[0])
            return ends[0], ends[1]
        case "*":
            corners = [a * b if a and b else 0.0 for a in args[0] for b in args[1]]
            return min(corners), max(corners)
        case "/" | "//":
            quotient = _apply(Expr("*"), [args[0], _reciprocal(args[1])])
            return quotient if op == "/" else _apply(Expr("floor"), [quotient])
        case "%":
            return hull(args[1], (0.0, 0.0))
    if low >= 0:
        corners = [np.power(a, b) for a in args[0] for b in args[1]]
        return min(corners), max(corners)
    if (power := args[1][0]) == args[1][1] and power > 0 and power.is_integer():
        ends = np.power(args[0] if power % 2 else _apply(Expr("abs"), args[:1]), power)
        return ends[0], ends[1]
    return ANY


def _reciprocal(span: Span) -> Span:
    low, high = span
    if low < 0 < high or low == high == 0:
        return ANY
    return (1 / high if high else -math.inf), (1 / low if low else math.inf)


def node_spans(network: Network, known: Mapping[int, Span]) -> list[Span]:
    spans: list[Span] = []
    for index, node in enumerate(network.nodes):
        if index in known:
            spans.append(known[index])
        elif node.kind == "unknown":
            values = network.domain(index)
            spans.append((min(values), max(values)) if values else ANY)
        else:
            spans.append(node_span(node, spans))
    return spans


def node_span(node: Node, spans: list[Span]) -> Span:
    def leaf(part: Expr) -> Span:
        if part.op == "name":
            return spans[node.input(part.text)]
        if part.op == "text":
            return encode(part.text), encode(part.text)
        if part.op in (*CHOICES, "uniform"):
            return hull(*(span_of(arg, leaf) for arg in (part.args if part.op == "uniform" else part.args[::2])))
        if part.op == "binomial":
            return 0.0, span_of(part.args[0], leaf)[1]
        return {"bernoulli": UNIT, "normal": ANY}.get(part.op, (0.0, math.inf))

    return span_of(node.expr, leaf)


def target_span(twin: TwinQuery, inputs: Mapping[int, Span] | None = None) -> Span:
    """What the target could be, given the observed values and spans for some inputs."""
    known = {**(inputs or {}), **{index: (value, value) for index, value in twin.observed.items()}}
    return node_spans(twin.network, known)[twin.targets[0]] if twin.targets else ANY


def trivial_range(structure: Structure, expr: Expr) -> Span:
    """[0, 1] for a probability, the range of its variables for a mean, and interval arithmetic from there."""

    def leaf(term: Expr) -> Span:
        if term.op == "P":
            return UNIT
        (subject,) = term.subjects
        variables: dict[Expr, Span] = {}

        def variable(part: Expr) -> Span:
            if part.op == "text":
                return ANY
            if part not in variables:
                alone = Expr("E", (Expr("list", (part,)), Expr("list"), term.args[2]))
                actual = Expr("E", (Expr("list", (in_actual_world(part),)), Expr("list"), Expr("list")))
                variables[part] = hull(*(target_span(twin_query(structure, each)) for each in (alone, actual)))
            return variables[part]

        return span_of(subject, variable)

    return span_of(expr, lambda term: leaf(term) if term.op in TERMS else ANY)
