"""Midpoint-radius (ball) arithmetic: a number is an exact fraction, or a float with a bound on its error.

A rate of 1e-12 is smaller than any fixed tolerance, so the solver has none. It asks whether a number may be zero.
"""

import math
import operator
from decimal import Decimal
from fractions import Fraction
from functools import reduce

from agentcf.language.arithmetic import constant
from agentcf.language.expression import Expr

ROUNDING = 2.3e-16
COMPUTED = 1e-14
"""The relative error allowed for a float that came from a few sums and products."""
RESOLVED = 1e-6
"""A number is known if its error is within this share of its size."""
_MAX_BITS = 4096


class Ball:
    """`mid` is an int or a Fraction if `radius` is 0, and otherwise a float."""

    __slots__ = ("mid", "radius")

    def __init__(self, mid: Fraction | float, radius: float = 0.0) -> None:
        self.mid, self.radius = mid, radius

    def __add__(self, other: "Ball") -> "Ball":
        if not (self.radius or other.radius):
            return _exact(self.mid + other.mid)
        a, b = float(self.mid), float(other.mid)
        return Ball(a + b, self.radius + other.radius + ROUNDING * (abs(a) + abs(b)))

    def __neg__(self) -> "Ball":
        return Ball(-self.mid, self.radius)

    def __sub__(self, other: "Ball") -> "Ball":
        return self + -other

    def __mul__(self, other: "Ball") -> "Ball":
        if self is UNIT or other is UNIT:
            return other if self is UNIT else self
        if not (self.radius or other.radius):
            return _exact(self.mid * other.mid)
        if not (self and other):
            return ZERO
        a, b = float(self.mid), float(other.mid)
        spread = abs(a) * other.radius + (abs(b) + other.radius) * self.radius
        return Ball(a * b, spread + ROUNDING * abs(a * b) + 1e-320)

    def __truediv__(self, other: "Ball") -> "Ball":
        if other.may_be_zero:
            raise ZeroDivisionError
        if not other.radius:
            return self * Ball(1 / Fraction(other.mid))
        size = abs(float(other.mid))
        return self * Ball(1 / other.mid, (other.radius / (size - other.radius) + ROUNDING) / size)

    def __bool__(self) -> bool:
        return bool(self.radius or self.mid)

    def __float__(self) -> float:
        return float(self.mid)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ball) and self.mid == other.mid and self.radius == other.radius

    def __hash__(self) -> int:
        return hash(self.mid)

    def __repr__(self) -> str:
        return f"{self.mid} ± {self.radius:.1g}" if self.radius else str(self.mid)

    @property
    def low(self) -> Fraction | float:
        return self.mid - self.radius if self.radius else self.mid

    @property
    def high(self) -> Fraction | float:
        return self.mid + self.radius if self.radius else self.mid

    @property
    def size(self) -> float:
        """The most that its absolute value can be."""
        return abs(float(self.mid)) + self.radius

    @property
    def may_be_zero(self) -> bool:
        return abs(float(self.mid)) <= self.radius if self.radius else not self.mid

    @property
    def is_resolved(self) -> bool:
        return not self.radius or self.radius <= RESOLVED * abs(float(self.mid))

    def widened(self, by: float) -> "Ball":
        return Ball(float(self.mid), self.radius + by + ROUNDING * abs(float(self.mid))) if by else self


ZERO, UNIT = Ball(0), Ball(1)


def _exact(value: Fraction | float) -> Ball:
    if type(value) is Fraction and value.denominator.bit_length() > _MAX_BITS:
        return Ball(float(value), ROUNDING * abs(float(value)) + 1e-320)
    return Ball(value)


def total(balls: list[Ball]) -> Ball:
    return reduce(operator.add, balls, ZERO)


def computed(number: float) -> Ball:
    """A float that arithmetic gave. Within a rounding of a short decimal, it is that decimal."""
    if number == 1:
        return UNIT
    if float(number).is_integer():
        return Ball(int(number))
    if abs(float(short := f"{number:.9g}") - number) <= 4 * ROUNDING * abs(number):
        return Ball(Fraction(short))
    return Ball(float(number), COMPUTED * abs(number) + 1e-320)


def decimal_of(text: str) -> Decimal:
    return Decimal(f"{Decimal(text[:-1]):f}e-2") if text.endswith("%") else Decimal(text)


def written(text: str) -> Ball:
    """A numeral is exact, unless it has so many digits that it was surely rounded from a float."""
    value = decimal_of(text)
    exact = Fraction(value)
    if exact.denominator == 1:
        return Ball(exact.numerator)
    if len((1 - value if 0.5 < value < 1 else value).normalize().as_tuple().digits) < 12:
        return Ball(exact)
    return Ball(exact).widened(0.5 * 10.0 ** int(value.as_tuple().exponent) + COMPUTED * abs(exact))


def exactly(expr: Expr, terms: dict[Expr, Ball] | None = None) -> Ball:
    """The value of arithmetic on numbers and on known terms. Raises `ArithmeticError` if it has none."""
    if expr.op == "number":
        return written(expr.text) if expr.text and 1e-300 < abs(expr.number) < 1e300 else computed(expr.number)
    if terms and expr in terms:
        return terms[expr]
    args = [exactly(arg, terms) for arg in expr.args]
    if expr.op == "neg":
        return -args[0]
    if expr.op in ("+", "*", "/"):
        return reduce({"+": operator.add, "*": operator.mul, "/": operator.truediv}[expr.op], args)
    if expr.op == "**" and not args[1].radius and args[1].mid in range(-64, 65):
        power = reduce(operator.mul, [args[0]] * abs(int(args[1].mid)), UNIT)
        return power if args[1].mid >= 0 else UNIT / power
    value = constant(expr._replace(args=tuple(Expr("number", number=float(arg)) for arg in args)))
    if value is None or not math.isfinite(value):
        raise ArithmeticError
    return computed(value)
