"""A function in static single assignment form: every branch is written out, and a condition picks between values."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from agentcf.language.arithmetic import OPERATORS, constant
from agentcf.language.expression import LOGICAL, Expr, literal, name, walk
from agentcf.language.functions.value_sets import ValueSets
from agentcf.language.limits import MAX_MAGNITUDE
from agentcf.language.tokens import Fault
from agentcf.language.type_check import Texts, texts_of

MAX_LINES = 5_000
MAX_STEPS = 30_000
LINE_SIZE = 40
"""An expression with more nodes gets a line of its own, so that repeating it costs little."""
LARGE_INPUT = 1e6
TRUE, FALSE = literal(1), literal(0)


class Unusable(NamedTuple):
    """A value that no variable can hold. Only reading it is an error."""

    reason: str


Term = Expr | list["Term"] | dict[Expr, "Term"] | Unusable | None
"""What a Python name holds. Lists and dicts have a fixed shape, and are never changed."""


@dataclass(frozen=True)
class Path:
    """The tests that have passed on the way to a statement."""

    tests: tuple[Expr, ...] = ()
    whole: Expr = TRUE


class Lines:
    """Variables go by the keys `#0`, `#1`, ... until they are written out."""

    def __init__(self) -> None:
        self.expressions: dict[str, Expr] = {}
        self.labels: dict[str, str] = {}
        """The name that the program gives to a variable, if it gives one."""
        self.places: dict[str, int] = {}
        self.place = 1
        """The line of the source that is being read."""
        self.path = Path()
        self.failures = FALSE
        """Whether Python raises an exception."""
        self.excesses = FALSE
        """Whether a case lies outside what the lines cover."""
        self.value_sets = ValueSets(self.expressions)
        self.large_value_sets = ValueSets(self.expressions, LARGE_INPUT)
        self._texts: dict[str, Texts] = {}
        self._logical: set[str] = set()
        self._shared: dict[Expr, Expr] = {}
        self._steps = 0

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS or len(self.expressions) > MAX_LINES:
            raise Fault(
                f"with its loops and calls written out, the function passes the limit of {MAX_LINES:,} variables or "
                f"{MAX_STEPS:,} steps. Use fewer turns."
            )

    def add(self, expr: Expr, label: str | None = None) -> Expr:
        """A new variable. The `op` of an input with no prior is `input`, and its `args` are its values, if listed."""
        key = f"#{len(self.expressions)}"
        self.expressions[key], self.places[key] = expr, self.place
        if label:
            self.labels[key] = label
        if expr.op == "input":
            self._texts[key] = tuple(each.text for each in expr.args if each.op == "text") or None
        else:
            self._texts[key] = self.texts(expr)
        if self.is_logical(expr) and expr.op != "number":
            self._logical.add(key)
        return name(key)

    def share(self, expr: Expr) -> Expr:
        if not expr.args or constant(expr) is not None:
            return expr
        if expr not in self._shared:
            self._shared[expr] = self.add(expr)
        return self._shared[expr]

    def make(self, op: str, *args: Expr, text: str = "") -> Expr:
        self.spend()
        if op == "+" and args[0].op == "+":
            args = (*args[0].args, *args[1:])
        expr = Expr(op, args, text)
        if op in OPERATORS and (value := constant(expr)) is not None and abs(value) <= MAX_MAGNITUDE:
            return literal(value)
        return self.share(expr) if sum(1 for _ in walk(expr)) > LINE_SIZE else expr

    def compare(self, left: Expr, sign: str, right: Expr) -> Expr:
        return self.make("compare", left, right, text=sign)

    def texts(self, expr: Expr) -> Texts:
        return texts_of(expr, self._texts)

    def is_logical(self, expr: Expr) -> bool:
        if expr.op == "input":
            return bool(expr.args) and all(each in (TRUE, FALSE) for each in expr.args)
        return expr.op in LOGICAL or expr in (TRUE, FALSE) or (expr.op == "name" and expr.text in self._logical)

    def both(self, first: Expr, second: Expr) -> Expr:
        return self._gate("and", first, second, TRUE, FALSE)

    def either(self, first: Expr, second: Expr) -> Expr:
        return self._gate("or", first, second, FALSE, TRUE)

    def _gate(self, op: str, first: Expr, second: Expr, neutral: Expr, decisive: Expr) -> Expr:
        if decisive in (first, second):
            return decisive
        if neutral in (first, second):
            return second if first == neutral else first
        return self.make(op, *(first.args if first.op == op else (first,)), second)

    def opposite(self, test: Expr) -> Expr:
        return test.args[0] if test.op == "not" and self.is_logical(test.args[0]) else self.make("not", test)

    def select(self, tests: Sequence[Expr], options: Sequence[Term]) -> Term:
        """The first option whose test holds, or else the last."""
        self.spend(len(options))
        first = options[0]
        if all(each == first for each in options):
            return first
        rows = [each for each in options if isinstance(each, list)]
        if len(rows) == len(options) and len({*map(len, rows)}) == 1:
            return [self.select(tests, column) for column in zip(*rows, strict=True)]
        plain = [each for each in options if isinstance(each, Expr)]
        if len(plain) < len(options) or len({self.texts(each) is None for each in plain}) > 1:
            return Unusable(
                "is a different kind of thing on different paths (a number, text, None, or lists of different "
                "lengths). Give it one kind on every path, a last `return` included."
            )
        chosen = plain[-1]
        for test, option in reversed(list(zip(tests, plain[:-1], strict=False))):
            if test == TRUE:
                chosen = option
            elif test != FALSE and option != chosen:
                chosen = self.make("if", option, test, chosen)
        return chosen

    def further(self, test: Expr) -> Path:
        """The current path, past one more test."""
        return self.path if test == TRUE else Path((*self.path.tests, test), self.both(self.path.whole, test))

    @contextmanager
    def provided(self, test: Expr) -> Iterator[None]:
        before, self.path = self.path, self.further(test)
        yield
        self.path = before

    def fail(self, test: Expr = TRUE) -> None:
        """Python raises here if the test holds."""
        self.failures = self.either(self.failures, self.both(self.path.whole, test))

    def fail_if_ever(self, test: Expr) -> None:
        """For arithmetic, which is undefined anyway if an intervention takes it where no input does."""
        if test != FALSE and self.can_hold(test):
            self.fail(test)

    def exceed(self, test: Expr) -> None:
        self.excesses = self.either(self.excesses, self.both(self.path.whole, test))

    def can_hold(self, test: Expr) -> bool:
        """False only if no inputs reach this point with the test true."""
        return self.value_sets.values(self.both(self.path.whole, test)) != [0]

    def fixed(self, expr: Expr, what: str) -> float:
        """The one value of something that shapes the model. Setting it otherwise leaves the result undefined."""
        values = self.value_sets.values(expr)
        if values is None or len(values) != 1:
            raise Fault(f"{what} must not depend on the inputs or on a draw. Make it a constant.")
        self.exceed(self.compare(expr, "!=", literal(values[0])))
        return values[0]
