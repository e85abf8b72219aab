"""Keeps text apart from numbers, and catches text values that a variable cannot take."""

from collections.abc import Mapping

from agentcf.language.expression import CHOICES, Expr
from agentcf.language.printer import unparse
from agentcf.language.tokens import Fault
from agentcf.quoting import did_you_mean, quote

Texts = tuple[str, ...] | None
"""The text values that an expression can take, or None if it is a number."""


def texts_of(expr: Expr, variables: Mapping[str, Texts]) -> Texts:
    op, args = expr.op, expr.args
    if op == "name":
        return variables.get(expr.text)
    if op == "number":
        return None
    if op == "text":
        return (expr.text,)
    if op == "world":
        return texts_of(args[0], variables)
    if op == "if" or op in CHOICES:
        for arg in args[1::2]:
            require_number(arg, variables)
        return _either([texts_of(arg, variables) for arg in args[::2]], expr)
    if op == "in":
        for member in args[1:]:
            _comparable(args[0], member, variables)
    elif op == "compare" and expr.text in ("==", "!="):
        _comparable(args[0], args[1], variables)
    else:
        for arg in args:
            require_number(arg, variables)
    return None


def require_number(expr: Expr, variables: Mapping[str, Texts]) -> None:
    if texts := texts_of(expr, variables):
        example = f" Compare it, as in `{unparse(expr)} == {unparse(Expr('text', (), texts[0]))}`."
        raise Fault(f"{quote(unparse(expr))} is text, where a number is needed.{example * (expr.op != 'text')}")


def require_member(value: str, subject: str, texts: Texts) -> None:
    if texts is None:
        raise Fault(
            f"{quote(subject)} is a number, so it cannot be the text {quote(value)}. Drop the quotes, "
            f'or list its values: `{subject} in {{"a", "b"}}`.'
        )
    if value not in texts:
        options = f"Its values are {quote(', '.join(texts), 200)}."
        raise Fault(f"{quote(subject)} cannot be {quote(value)}. {did_you_mean(value, texts, options)}")


def _either(branches: list[Texts], expr: Expr) -> Texts:
    if all(branch is None for branch in branches):
        return None
    if None in branches:
        raise Fault(f"{quote(unparse(expr))} mixes text and numbers. Use one kind.")
    return tuple({text: None for branch in branches for text in branch or ()})


def _comparable(left: Expr, right: Expr, variables: Mapping[str, Texts]) -> None:
    if left.op == "text":
        left, right = right, left
    ours, theirs = texts_of(left, variables), texts_of(right, variables)
    if right.op == "text" and left.op != "text":
        require_member(right.text, unparse(left), ours)
    elif (ours is None) != (theirs is None):
        text, number = (left, right) if ours else (right, left)
        raise Fault(
            f"{quote(unparse(text))} is text, so it never equals the number {quote(unparse(number))}. "
            f"Its values, to be written in quotes, are {quote(', '.join(ours or theirs or ()), 200)}."
        )
