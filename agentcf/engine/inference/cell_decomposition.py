"""Real inputs that matter only through comparisons: one point stands in for each cell that the comparisons cut out.

A value that moves with the inputs is a set of linear forms, one for each way that the branches and the finite noise can
go. The points come from a cylindrical decomposition: project the cuts onto ever fewer inputs, then choose each input in
turn on and between the cuts that are left.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from agentcf.engine.errors import Inapplicable
from agentcf.engine.inference import noise
from agentcf.engine.twin_network import Node, TwinQuery
from agentcf.engine.values import encode, encoded, same
from agentcf.language.arithmetic import OPERATORS, evaluate, evaluate_exactly, exact
from agentcf.language.expression import DISTRIBUTIONS, Expr, draws_in, rewrite

MAX_FORMS = 64
MAX_CUTS = 200
MAX_POINTS = 20_000
MAX_CELLS = 256
Form = tuple[tuple[int, Fraction], ...]
"""Each input with its coefficient, in order. Input -1 is the constant."""
Forms = frozenset[Form] | None
"""None for a value that no input moves, and that has no short list of values."""
ZERO: Form = ()
ONE: Form = ((-1, Fraction(1)),)
_TOO_MANY = "the inputs that have no prior fall into too many cases"


def _sum(*terms: tuple[Fraction | int, Form]) -> Form:
    total: dict[int, Fraction] = {}
    for scale, form in terms:
        for at, coefficient in form:
            total[at] = total.get(at, 0) + scale * coefficient
    return tuple(sorted(pair for pair in total.items() if pair[1]))


def _number(value: Any) -> Form:
    if value != value:
        raise Inapplicable("a value is undefined")
    return _sum((Fraction(exact(value) if isinstance(value, float) else value), ONE))


def _value(form: Form) -> Fraction | None:
    return Fraction(0) if not form else form[0][1] if form[-1][0] < 0 else None


def _moves(forms: Forms) -> bool:
    return any(_value(form) is None for form in forms or ())


class Cells:
    """Raises `Inapplicable` unless the target is the same all over each cell."""

    def __init__(self, twin: TwinQuery) -> None:
        self.twin, self.cuts = twin, set[Form]()
        self.inputs: dict[Any, int] = {}
        self.relaxed = False
        """Whether something not linear was taken for an input of its own, so that some cells may be empty."""
        self.values: list[Forms] = []
        self.nodes: list[Node] = []
        for index, node in enumerate(twin.network.nodes):
            seen = twin.observed.get(index)
            if seen is None and node.kind == "conditional" and index in twin.network.open:
                raise Inapplicable(f"`{node.variable}` has no mechanism")
            if node.kind == "unknown":
                forms, expr = self._input(index) if seen is None else (None, Expr("number", number=seen))
                node = node._replace(kind="mechanism")
            else:
                forms, expr = self._read(node.expr, node)
            if seen is not None:
                self._cut(forms, pinned := frozenset([_number(seen)]))
                forms = pinned
            self.values.append(forms)
            self.nodes.append(node._replace(expr=expr))
        if _moves(self.values[twin.targets[0]]):
            raise Inapplicable("the target moves with the inputs")

    def _input(self, key: Any) -> tuple[Forms, Expr]:
        at = self.inputs.setdefault(key, len(self.inputs))
        return frozenset([((at, Fraction(1)),)]), Expr("input", number=at)

    def _cut(self, left: Forms, right: Forms) -> None:
        if left is None or right is None:
            if _moves(left) or _moves(right):
                raise Inapplicable("an input is compared with continuous noise")
            return
        self.cuts.update(_cuts(_sum((1, a), (-1, b)) for a in left for b in right))

    def _read(self, expr: Expr, node: Node) -> tuple[Forms, Expr]:
        """An expression's forms, and the expression with an `input` leaf for each part that is taken for one."""
        if expr.op in ("number", "text"):
            return frozenset([_number(encoded(expr))]), expr
        if expr.op == "name":
            return self.values[node.input(expr.text)], expr
        read = [self._read(arg, node) for arg in expr.args]
        args, expr = [forms for forms, _ in read], expr._replace(args=tuple(part for _, part in read))
        if (found := self._linear(expr, args)) is not None:
            return frozenset(found), expr
        if not any(map(_moves, args)):
            return None, expr
        if expr.op not in OPERATORS or any(forms is None or len(forms) > 1 for forms in args):
            raise Inapplicable("an input is mixed with noise")
        self.relaxed = True
        return self._input((expr.op, *args))

    def _linear(self, expr: Expr, args: list[Forms]) -> set[Form] | None:
        op = expr.op
        if op in DISTRIBUTIONS:
            fixed = noise.fixed_parameters(expr)
            support = None if fixed is None else noise.support(expr, fixed)
            return None if support is None or len(support) > MAX_FORMS else set(map(_number, support.tolist()))
        truths = args if op in ("and", "or", "not") else args[1:2] if op == "if" else args * (op == "abs")
        for forms in truths:
            self._cut(forms, frozenset([ZERO]))
        if op in ("compare", "in", "min", "max"):
            for left, right in itertools.pairwise(args) if op == "compare" else itertools.combinations(args, 2):
                self._cut(left, right)
        if op == "if":
            args = [args[0]] * (args[1] != frozenset([ZERO])) + [args[2]] * (
                args[1] is None or _moves(args[1]) or ZERO in args[1]
            )
        known = [forms for forms in args if forms is not None]
        listed = len(known) == len(args) and math.prod(map(len, known)) <= MAX_FORMS
        if op in ("and", "or", "not", "compare", "in") and (not listed or any(map(_moves, args))):
            return {ZERO, ONE}
        if not listed:
            return None
        if op == "if" or (op in ("min", "max") and any(map(_moves, args))):
            return set[Form]().union(*known)
        found = [_combined(expr, forms) for forms in itertools.product(*known)]
        return None if [] in found else {form for forms in found for form in forms}

    def twins(self) -> Iterator[TwinQuery]:
        """The query once for each cell, less those that the evidence rules out whatever the noise."""
        points = np.array(_points(self.cuts, len(self.inputs)), dtype=float)
        values: dict[int, Any] = {}
        possible = np.ones(len(points), dtype=bool)
        for index, node in enumerate(self.nodes):

            def leaf(part: Expr, node: Node = node) -> Any:
                if part.op == "name":
                    return values[node.input(part.text)]
                return points[:, int(part.number)] if part.op == "input" else encode(part.text)

            with suppress(KeyError):
                if not draws_in(node.expr):
                    values[index] = evaluate(node.expr, leaf)
            if (seen := self.twin.observed.get(index)) is not None:
                possible &= same(values.get(index, seen), seen)
                values[index] = seen
        if possible.sum() > MAX_CELLS:
            raise Inapplicable(_TOO_MANY)
        for point in points[possible].tolist():

            def fill(part: Expr, point: list[float] = point) -> Expr | None:
                return Expr("number", number=point[int(part.number)]) if part.op == "input" else None

            nodes = [node._replace(expr=rewrite(node.expr, fill)) for node in self.nodes]
            yield self.twin.excerpt(self.twin.targets, self.twin.observed, nodes)


def _combined(expr: Expr, forms: tuple[Form, ...]) -> list[Form]:
    """The forms that an operator can make of its operands' forms; none if it is not linear in them."""
    values = [_value(form) for form in forms]
    if None not in values:
        slots = expr._replace(args=tuple(Expr("operand", number=at) for at in range(len(forms))))
        return [_number(evaluate_exactly(slots, lambda slot: np.array([values[int(slot.number)]]))[0])]
    if expr.op in ("+", "neg"):
        return [_sum(*((1 if expr.op == "+" else -1, form) for form in forms))]
    if expr.op == "abs":
        return [forms[0], _sum((-1, forms[0]))]
    if expr.op == "*" and values[0] is not None:
        return [_sum((values[0], forms[1]))]
    if expr.op == "*" and values[1] is not None:
        return [_sum((values[1], forms[0]))]
    return [_sum((1 / values[1], forms[0]))] if expr.op == "/" and values[1] else []


def _cuts(forms: Iterable[Form]) -> set[Form]:
    """The forms that an input moves, scaled so that their last input has coefficient 1."""
    return {_sum((1 / form[-1][1], form)) for form in forms if _value(form) is None}


def _points(cuts: set[Form], inputs: int) -> list[tuple[Fraction, ...]]:
    levels = []
    for at in reversed(range(inputs)):
        if len(cuts) > MAX_CUTS:
            raise Inapplicable(_TOO_MANY)
        levels.append(own := {cut for cut in cuts if cut[-1][0] == at})
        cuts = (cuts - own) | _cuts(_sum((1, a), (-1, b)) for a, b in itertools.combinations(own, 2))
    points: list[tuple[Fraction, ...]] = [()]
    for own in reversed(levels):
        if len(points) * (2 * len(own) + 1) > MAX_POINTS:
            raise Inapplicable(_TOO_MANY)
        points = [(*point, value) for point in points for value in _on_and_between(own, point)]
    return points


def _on_and_between(cuts: set[Form], point: tuple[Fraction, ...]) -> list[Fraction]:
    roots = sorted({-sum((c * (point[at] if at >= 0 else 1) for at, c in cut[:-1]), Fraction(0)) for cut in cuts})
    if not roots:
        return [Fraction(1)]
    reach = 1 + math.ceil(max(-roots[0], roots[-1]))
    return [*roots, *((a + b) / 2 for a, b in itertools.pairwise(roots)), roots[0] - reach, roots[-1] + reach]
