"""The syntax tree that mechanisms, facts and queries share."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NamedTuple, TypeGuard

Value = int | float | str

FUNCTIONS = dict.fromkeys(("abs", "exp", "log", "sqrt", "tanh", "round", "floor", "ceil"), 1) | {"min": -1, "max": -1}
"""Each function's number of arguments; -1 is two or more."""
DISTRIBUTIONS = {
    "bernoulli": ("p",),
    "categorical": (),
    "gumbel_max": (),
    "normal": ("mean", "sd"),
    "uniform": ("a", "b"),
    "lognormal": ("mu", "sigma"),
    "exponential": ("rate",),
    "poisson": ("mean",),
    "binomial": ("n", "p"),
}
CHOICES = ("categorical", "gumbel_max")
CONTINUOUS = ("normal", "uniform", "lognormal", "exponential")
LOGICAL = ("and", "or", "not", "compare", "in", "bernoulli")
TERMS = ("P", "E", "quantile")
MIRRORED = str.maketrans("<>", "><")
"""Turns a comparison's sign round, for when its sides are swapped."""
GRAPH_QUESTIONS = {"affects": "affects(x, y)", "adjusts": "adjusts(x, y, {z})", "separated": "separated(x, y, {z})"}
VERBS = {
    "cause": "cause(x=1, y=1 | evidence)",
    "causes": "causes(y=1 | evidence)",
    "abduce": "abduce(evidence)",
    "distribution": "distribution(y[x=1] | evidence)",
    "knockout": "knockout(x)",
    "rank_interventions": "rank_interventions(y | evidence)",
}


class Expr(NamedTuple):
    """One node of an expression.

    | `op` | `args` | `text` | `number` |
    |---|---|---|---|
    | `number` | | as written | its value |
    | `name`, `text` | | the name, the text | |
    | `and`, `or`, `+` | two or more; `a - b` is `a + neg(b)` | | |
    | `not`, `neg`, `*`, `/`, `//`, `%`, `**`, a function | its operands | | |
    | `compare` | two or more | the operators, spaced | |
    | `in` | the operand, then the members | | |
    | `if` | then, condition, else | | |
    | a distribution | its parameters; value, weight, value, ... for a choice | | its place among the line's draws |
    | `world` | the operand, then its settings | | |
    | `set`, `replace`, `redraw` | the value, the mechanism, nothing | the variable | |
    | a term or a verb | three `list`s: subjects, conditions, `do` settings | | a quantile's level |
    | a graph question | one `list` of names for each argument | | |
    """

    op: str
    args: tuple["Expr", ...] = ()
    text: str = ""
    number: float = 0.0

    @property
    def subjects(self) -> tuple["Expr", ...]:
        """What a term or a verb asks about."""
        return self.args[0].args

    @property
    def given(self) -> tuple["Expr", ...]:
        return self.args[1].args

    @property
    def do(self) -> tuple["Expr", ...]:
        return self.args[2].args

    @property
    def parts(self) -> tuple[tuple["Expr", ...], ...]:
        return self.args[0].args, self.args[1].args, self.args[2].args


def name(variable: str) -> Expr:
    return Expr("name", (), variable)


def literal(value: float | str) -> Expr:
    if isinstance(value, str):
        return Expr("text", (), value)
    if value < 0:
        return Expr("neg", (literal(-value),))
    return Expr("number", (), repr(value if is_rounded(value) else plain(value)), float(value))


def plain(number: float) -> int | float:
    """A number as a person writes it: 3, not 3.0."""
    number = float(number)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def is_rounded(value: Value) -> TypeGuard[int]:
    """Whether it is a whole number whose double would be read back as another. That of 10**23 is read as 1e23."""
    if not isinstance(value, int) or abs(value) <= 2**53:
        return False
    short = f"{value:.15g}"
    return value != int(Decimal(short) if float(short) == float(value) else float(value))


def equals(left: Expr, right: Expr) -> Expr:
    return Expr("compare", (left, right), "==")


def difference(left: Expr, right: Expr) -> Expr:
    return Expr("+", (left, Expr("neg", (right,))))


def all_of(parts: tuple[Expr, ...]) -> Expr:
    return parts[0] if len(parts) == 1 else Expr("and", parts)


def setting(variable: str, value: Expr) -> Expr:
    return Expr("set", (value,), variable)


def had(subject: Expr, *settings: Expr) -> Expr:
    """`subject[settings]`."""
    return Expr("world", (subject, *settings)) if settings else subject


def term(op: str, subjects: tuple[Expr, ...], given: tuple[Expr, ...] = (), do: tuple[Expr, ...] = ()) -> Expr:
    return Expr(op, (Expr("list", subjects), Expr("list", given), Expr("list", do)))


def walk(expr: Expr) -> Iterator[Expr]:
    """Every node, parents first and left to right."""
    stack = [expr]
    while stack:
        node = stack.pop()
        yield node
        stack.extend(node.args[::-1])


def names_in(expr: Expr) -> tuple[str, ...]:
    return tuple({node.text: None for node in walk(expr) if node.op == "name"})


def settings_in(expr: Expr) -> list[Expr]:
    return [node for node in walk(expr) if node.op in ("set", "replace", "redraw")]


def terms_in(expr: Expr) -> list[Expr]:
    if expr.op in TERMS:
        return [expr]
    return list({found: None for arg in expr.args for found in terms_in(arg)})


def rewrite(expr: Expr, rule: Callable[[Expr], Expr | None]) -> Expr:
    """Replace the outermost nodes for which `rule` gives an expression."""
    replaced = rule(expr)
    if replaced is not None:
        return replaced
    return Expr(expr.op, tuple([rewrite(arg, rule) for arg in expr.args]), expr.text, expr.number)


def set_in(term: Expr) -> set[str]:
    return {change.text for change in settings_in(term)}


def mentioned(term: Expr) -> set[str]:
    return set(names_in(term)) | set_in(term)


def outcomes_in(expr: Expr) -> set[str]:
    """The variables that a quantity's terms ask about, other than those it sets."""
    return {each for asked in terms_in(expr) for each in names_in(in_actual_world(asked.args[0]))} - set_in(expr)


def in_actual_world(expr: Expr) -> Expr:
    return rewrite(expr, lambda part: in_actual_world(part.args[0]) if part.op == "world" else None)


def draws_in(expr: Expr) -> list[Expr]:
    return [node for node in walk(expr) if node.op in DISTRIBUTIONS]
