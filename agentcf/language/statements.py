"""The kinds of line in a model, and how each is read and written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer, PlainValidator

from agentcf.language.arithmetic import COMPARE, LARGE, constant, exact_constant
from agentcf.language.expression import DISTRIBUTIONS, TERMS, Expr, Value, is_rounded, literal, plain, walk
from agentcf.language.limits import MAX_MAGNITUDE
from agentcf.language.parser import Parser
from agentcf.language.printer import unparse
from agentcf.language.tokens import END, Fault, is_name, tokenize
from agentcf.quoting import quote


def read_expression(text: str, asking: bool) -> Expr:
    parser = Parser(tokenize(text)[0], asking)
    expr = parser.whole()
    parser.expect(END)
    return expr


def _as_text(asking: bool) -> tuple[PlainValidator, PlainSerializer]:
    def read(value: Any) -> Expr:
        if not isinstance(value, str | Expr):
            raise ValueError("an expression is written as text")
        try:
            return read_expression(value if isinstance(value, str) else unparse(value, asking), asking)
        except Fault as fault:
            raise ValueError(str(fault)) from None

    return (
        PlainValidator(read, json_schema_input_type=str),
        PlainSerializer(lambda expr: unparse(expr, asking), return_type=str),
    )


_READ_FORMULA, _WRITE_FORMULA = _as_text(asking=False)
_READ_ASKED, _WRITE_ASKED = _as_text(asking=True)
Formula = Annotated[Expr, _READ_FORMULA, _WRITE_FORMULA]
Asked = Annotated[Expr, _READ_ASKED, _WRITE_ASKED]


@dataclass(frozen=True, kw_only=True)
class Line:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    assumed: bool = False
    note: str | None = None
    """The comment at the end of the line."""

    def body(self) -> str:
        """The line without `assume` and its comment."""
        raise NotImplementedError

    def __str__(self) -> str:
        note = f"  # {' '.join(self.note.split())}" if self.note else ""
        return f"{'assume ' * self.assumed}{self.body()}{note}"


@dataclass(frozen=True)
class Mechanism(Line):
    """`wet = rain or bernoulli(0.1)`"""

    variable: str
    expression: Formula
    kind: Literal["mechanism"] = "mechanism"

    def body(self) -> str:
        return f"{self.variable} = {unparse(self.expression, asking=False)}"


@dataclass(frozen=True)
class Conditional(Line):
    """`wet ~ bernoulli(0.9 if rain else 0.1)`"""

    variable: str
    expression: Formula
    kind: Literal["conditional"] = "conditional"

    def body(self) -> str:
        return f"{self.variable} ~ {unparse(self.expression, asking=False)}"


@dataclass(frozen=True)
class Arrows(Line):
    """`size, treatment -> cured`, or a chain of such groups."""

    groups: tuple[tuple[str, ...], ...]
    kind: Literal["arrows"] = "arrows"

    @property
    def edges(self) -> list[tuple[str, str]]:
        return [(cause, effect) for causes, effects in pairwise(self.groups) for cause in causes for effect in effects]

    def body(self) -> str:
        return " -> ".join(", ".join(group) for group in self.groups)


@dataclass(frozen=True)
class Confounded(Line):
    """`smokes <-> cancer`"""

    variables: tuple[str, str]
    kind: Literal["confounded"] = "confounded"

    def body(self) -> str:
        return " <-> ".join(self.variables)


@dataclass(frozen=True)
class Latent(Line):
    """`latent gene`"""

    variables: tuple[str, ...]
    kind: Literal["latent"] = "latent"

    def body(self) -> str:
        return f"latent {', '.join(self.variables)}"


@dataclass(frozen=True)
class Domain(Line):
    """`plan in {"free", "pro"}`, or `fee in real` if `values` is None."""

    variable: str
    values: tuple[Annotated[int | float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)] | str, ...] | None
    kind: Literal["domain"] = "domain"

    def body(self) -> str:
        if self.values is None:
            return f"{self.variable} in real"
        return f"{self.variable} in {{{', '.join(unparse(literal(value)) for value in self.values)}}}"


@dataclass(frozen=True)
class Fact(Line):
    """`P(cured | small) = 81/87`. With `trials`, the right side counts successes: `= 18 of 20`."""

    left: Asked
    relation: Literal["=", "<=", ">="]
    right: Asked
    trials: int | None = None
    start: Annotated[Asked | None, Field(exclude_if=lambda start: start is None)] = None
    """The first number of `0.1 <= P(late) <= 0.2`."""
    kind: Literal["fact"] = "fact"

    def body(self) -> str:
        count = "" if self.trials is None else f" of {self.trials}"
        start = "" if self.start is None else f"{unparse(self.start)} {self.relation} "
        return f"{start}{unparse(self.left)} {self.relation} {unparse(self.right)}{count}"


@dataclass(frozen=True)
class Steps(Line):
    """`for t in 1..5: stock_{t} = stock_{t-1} + inflow_{t}`"""

    index: str
    first: int
    last: int
    template: str
    kind: Literal["steps"] = "steps"

    def body(self) -> str:
        return f"for {self.index} in {self.first}..{self.last}: {self.template}"

    def unroll(self) -> Iterator["Statement"]:
        tokens = tokenize(self.template)[0]
        for step in range(self.first, self.last + 1):
            yield _statement(list(self._at(step, tokens)), self.assumed, self.note)

    def _at(self, step: int, tokens: list[str]) -> Iterator[str]:
        at = 0
        while at < len(tokens):
            token = tokens[at]
            if token.endswith("_") and tokens[at + 1 : at + 2] == ["{"]:
                subscript = re.match(
                    rf"\{{ {self.index} (?:([-+]) ([0-9]{{1,9}}) )?\}}", " ".join(tokens[at + 1 : at + 6])
                )
                if not subscript:
                    raise Fault(f"write a step as `{token}{{{self.index}}}` or `{token}{{{self.index}-1}}`.")
                target = step + int(subscript[1] + subscript[2] if subscript[1] else 0)
                if target < 0:
                    raise Fault(f"{quote(token)} is read at step {target}. Start the steps later.")
                yield f"{token}{target}"
                at += 6 if subscript[1] else 4
            else:
                yield str(step) if token == self.index else token
                at += 1


Statement = Annotated[
    Mechanism | Conditional | Arrows | Confounded | Latent | Domain | Fact | Steps, Field(discriminator="kind")
]
_STEPS = re.compile(r"\s*(?:assume\s+)?for\s+(\w+)\s+in\s+([0-9]{1,9})\s*\.\.\s*([0-9]{1,9})\s*:(.*)")


def read_statement(line: str) -> Statement | None:
    """The statement on a line, or None if it is blank or a comment."""
    tokens, note = tokenize(line)
    if not tokens:
        return None
    assumed = tokens[0] == "assume" and len(tokens) > 1 and tokens[1] not in ("=", "~", "->", "<->", ",", "in")
    if assumed:
        del tokens[0]
    if tokens[0] == "for" and len(tokens) > 1 and is_name(tokens[1]):
        steps = _STEPS.match(line)
        if not steps or int(steps[2]) > int(steps[3]) or not tokenize(steps[4])[0]:
            raise Fault("write time steps as `for t in 1..5: x_{t} = x_{t-1} + 1`, lowest step first.")
        template = steps[4].rstrip()
        template = template.removesuffix(note or "").rstrip().removesuffix("#").strip()
        return Steps(steps[1], int(steps[2]), int(steps[3]), template, assumed=assumed, note=note)
    try:
        return _statement(tokens, assumed, note)
    except Fault as fault:
        if tokens[1:2] in (["="], ["~"]) and is_name(tokens[0]):
            raise Fault(f"in {quote(tokens[0])}, {fault}") from None
        raise


def _statement(tokens: list[str], assumed: bool, note: str | None) -> Statement:
    marks: dict[str, Any] = {"assumed": assumed, "note": note}
    second = tokens[1] if len(tokens) > 1 else END
    parser = Parser(tokens, asking=second not in ("=", "~") or not tokens[0].isidentifier())
    statement: Statement
    if not parser.asking:
        variable = parser.name()
        parser.at += 1
        expression = parser.whole()
        if second == "~" and expression.op not in DISTRIBUTIONS:
            raise Fault("`~` takes one distribution, as in `y ~ bernoulli(0.9 if x else 0.1)`. Use `=` for a rule.")
        statement = (Mechanism if second == "=" else Conditional)(variable, expression, **marks)
    elif second == "in":
        statement = _domain(parser, marks)
    elif tokens[0] == "latent" and second.isidentifier():
        parser.at += 1
        statement = Latent(_names(parser), **marks)
    elif "<->" in tokens:
        left = parser.name()
        parser.expect("<->")
        statement = Confounded((left, parser.name()), **marks)
    elif "->" in tokens:
        groups = [_names(parser)]
        while parser.accept("->"):
            groups.append(_names(parser))
        statement = Arrows(tuple(groups), **marks)
    elif "(" in tokens:
        statement = _fact(parser, marks)
    else:
        raise Fault(
            f"{quote(' '.join(tokens))} is not a statement. Write `y = ...`, `y ~ ...`, `x -> y`, `x <-> y`, "
            "`x in {...}`, `latent u` or a fact such as `P(y | x) = 0.8`."
        )
    parser.expect(END)
    return statement


def _names(parser: Parser) -> tuple[str, ...]:
    names = [parser.name()]
    while parser.accept(","):
        names.append(parser.name())
    return tuple(names)


def value_of(expr: Expr) -> Value:
    """A written value: quoted text, or a number."""
    if expr.op == "text":
        return expr.text
    number = constant(expr)
    if number is None or number != number:
        fix = f' Put text in quotes: "{expr.text}".' if expr.op == "name" else ""
        raise Fault(f"{quote(unparse(expr))} is not a number or quoted text.{fix}")
    return plain(number)


def exact_value(expr: Expr) -> Value:
    """As `value_of`, but a whole number keeps the digits that a double would lose."""
    value = value_of(expr)
    meant = exact_constant(expr) if isinstance(value, float) and abs(value) >= LARGE else None
    is_whole = isinstance(meant, Fraction) and meant.denominator == 1
    return whole if meant and is_whole and is_rounded(whole := int(meant)) else value


def _domain(parser: Parser, marks: dict[str, Any]) -> Domain:
    variable = parser.name()
    parser.expect("in")
    if parser.accept("real"):
        return Domain(variable, None, **marks)
    items = parser.braced(parser.whole)
    values = tuple(map(value_of, items))
    if not values or len(set(values)) < len(values) or len({isinstance(value, str) for value in values}) > 1:
        raise Fault(f"list the values of {quote(variable)} once each, as all numbers or all text.")
    return Domain(variable, tuple(map(exact_value, items)), **marks)


def _fact(parser: Parser, marks: dict[str, Any]) -> Fact:
    claim = parser.whole()
    signs = ("==", "<=", ">=", "<= <=", ">= >=")
    if claim.op != "compare" or claim.text not in signs or not any(n.op in TERMS for n in walk(claim)):
        raise Fault("a fact relates P or E terms by `=`, `<=` or `>=`, as in `P(y | x) = 0.8` or `0.1 <= P(y) <= 0.2`.")
    *start, left, right = claim.args
    relation: Any = "=" if claim.text == "==" else claim.text[:2]
    if start:
        first, last = constant(start[0]), constant(right)
        if first is None or last is None or not COMPARE[relation](first, last):
            raise Fault("write a range between two numbers, the smaller first, as in `0.1 <= P(y) <= 0.2`.")
        return Fact(left, relation, right, start=start[0], **marks)
    if not parser.accept("of"):
        return Fact(left, relation, right, **marks)
    trials = parser.whole()
    whole = all(n.op == "number" and n.number.is_integer() for n in (right, trials))
    if not (whole and relation == "=" and left.op == "P" and max(right.number, 1) <= trials.number <= 1e15):
        raise Fault("write a count as `P(passed | new) = 18 of 20`, with whole numbers and the smaller first.")
    return Fact(left, relation, right, int(trials.number), **marks)
