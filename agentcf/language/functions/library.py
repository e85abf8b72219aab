"""The built-in, `math` and `random` functions that can be read. Each takes the lines, then Python's arguments."""

import ast
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial, reduce

from agentcf.language.arithmetic import constant
from agentcf.language.expression import Expr, literal
from agentcf.language.functions.operators import binary, divide, entry, members, number, power, truth
from agentcf.language.functions.ranges import MAX_VALUES
from agentcf.language.functions.ssa import FALSE, TRUE, Lines, Term
from agentcf.language.tokens import Fault

CONSTANTS = {"math.pi": math.pi, "math.e": math.e, "math.tau": math.tau}
UNIT_DRAW = Expr("uniform", (FALSE, TRUE))


def _plain(op: str, lines: Lines, x: Term) -> Expr:
    return lines.make(op, number(lines, x))


def _extreme(op: str, lines: Lines, first: Term, *others: Term) -> Expr:
    options = [number(lines, each) for each in ((first, *others) if others else members(first))]
    if not options:
        raise Fault(f"`{op}` has nothing to choose from. Give it a value.")
    return lines.make(op, *options) if len(options) > 1 else options[0]


def _truncate(lines: Lines, x: Term) -> Term:
    if lines.is_logical(value := number(lines, x)):
        return value
    value = lines.share(value)
    return lines.select([lines.compare(value, ">=", FALSE)], [lines.make("floor", value), lines.make("ceil", value)])


def _round(lines: Lines, x: Term, ndigits: Term = None) -> Expr:
    if ndigits is None:
        return _plain("round", lines, x)
    scale = lines.make("**", literal(10), number(lines, ndigits))
    return lines.make("/", lines.make("round", lines.make("*", number(lines, x), scale)), scale)


def _sqrt(lines: Lines, x: Term) -> Expr:
    lines.fail_if_ever(lines.compare(number(lines, x), "<", FALSE))
    return _plain("sqrt", lines, x)


def _log(lines: Lines, x: Term, base: Term = None) -> Expr:
    lines.fail_if_ever(lines.compare(number(lines, x), "<=", FALSE))
    natural = _plain("log", lines, x)
    return natural if base is None else divide(lines, natural, "/", _log(lines, base))


def _hypot(lines: Lines, *sides: Term) -> Expr:
    squares = [lines.make("**", number(lines, each), literal(2)) for each in sides]
    return lines.make("sqrt", _folded(lines, ast.Add(), squares, FALSE))


def _folded(lines: Lines, op: ast.operator, terms: Sequence[Term], start: Expr) -> Expr:
    return reduce(lambda total, each: binary(lines, total, op, each), terms, start)


def _whole(lines: Lines, terms: Sequence[Term], what: str) -> list[int]:
    values = [lines.fixed(number(lines, each), what) for each in terms]
    if not all(float(each).is_integer() for each in values):
        raise Fault(f"{what} must be a whole number. Round it.")
    return [int(each) for each in values]


def _range(lines: Lines, first: Term, second: Term = None, step: Term = TRUE) -> list[Term]:
    ends = (FALSE, first) if second is None else (first, second)
    start, stop, stride = _whole(lines, (*ends, step), "each end of this range")
    if not stride or (stop - start) / stride > MAX_VALUES:
        raise Fault(f"a range needs a step other than 0, and at most {MAX_VALUES:,} values. Shorten it.")
    lines.spend(len(range(start, stop, stride)))
    return [literal(each) for each in range(start, stop, stride)]


def _choice(lines: Lines, seq: Term, weights: Term = None) -> Term:
    options = members(seq)
    sizes = [1.0] * len(options)
    if weights is not None:
        sizes = [lines.fixed(number(lines, each), "a weight") for each in members(weights)]
    if len(sizes) != len(options) or not sum(sizes) > 0 or min(sizes) < 0:
        raise Fault("this draw has nothing to choose from, or weights that do not fit. Check its arguments.")
    values = [each for each in options if isinstance(each, Expr) and (each.op == "text" or constant(each) is not None)]
    direct = len(values) == len(options) and len({each.op == "text" for each in values}) == 1
    shares: dict[Expr, float] = defaultdict(float)
    for value, size in zip(values if direct else map(literal, range(len(options))), sizes, strict=True):
        shares[value] += size
    total = literal(sum(sizes))
    pairs = [part for value, size in shares.items() for part in (value, Expr("/", (literal(size), total)))]
    drawn = lines.add(Expr("categorical", tuple(pairs)))
    return drawn if direct else entry(lines, options, drawn)


def _choices(lines: Lines, population: Term, weights: Term = None, *, k: Term = TRUE) -> list[Term]:
    return [_choice(lines, population, weights) for _ in _range(lines, k)]


def _randint(lines: Lines, a: Term, b: Term) -> Term:
    low, high = _whole(lines, (a, b), "each end of a draw")
    return _choice(lines, _range(lines, literal(low), literal(high + 1)))


def _uniform(lines: Lines, a: Term, b: Term) -> Expr:
    """Where the ends vary, worlds share the draw's place between them, as they would with one seed in Python."""
    low, high = number(lines, a), number(lines, b)
    if lines.compare(low, "<", high) == TRUE:
        return lines.add(Expr("uniform", (low, high)))
    width = binary(lines, high, ast.Sub(), low)
    return binary(lines, low, ast.Add(), lines.make("*", width, lines.add(UNIT_DRAW)))


def _gauss(lines: Lines, mu: Term = FALSE, sigma: Term = TRUE) -> Expr:
    mean, sd = number(lines, mu), number(lines, sigma)
    if constant(mean) is not None and (constant(sd) or 0) > 0:
        return lines.add(Expr("normal", (mean, sd)))
    return binary(lines, mean, ast.Add(), lines.make("*", sd, lines.add(Expr("normal", (FALSE, TRUE)))))


def _expovariate(lines: Lines, lambd: Term = TRUE) -> Expr:
    return binary(lines, lines.add(Expr("exponential", (TRUE,))), ast.Div(), lambd)


def _pow(lines: Lines, base: Term, exp: Term) -> Expr:
    return power(lines, number(lines, base), number(lines, exp))


def _enumerate(lines: Lines, iterable: Term, start: Term = FALSE) -> list[Term]:
    return [[binary(lines, start, ast.Add(), literal(at)), each] for at, each in enumerate(members(iterable))]


FUNCTIONS: dict[str, Callable[..., Term]] = {
    "abs": partial(_plain, "abs"),
    "bool": truth,
    "divmod": lambda lines, x, y: [binary(lines, x, op, y) for op in (ast.FloorDiv(), ast.Mod())],
    "enumerate": _enumerate,
    "float": number,
    "int": _truncate,
    "len": lambda _, items: literal(len(members(items))),
    "list": lambda _, items: members(items),
    "max": partial(_extreme, "max"),
    "min": partial(_extreme, "min"),
    "pow": _pow,
    "range": _range,
    "reversed": lambda _, items: members(items)[::-1],
    "round": _round,
    "tuple": lambda _, items: members(items),
    "zip": lambda _, *columns: [list(row) for row in zip(*map(members, columns), strict=False)],
    "math.ceil": partial(_plain, "ceil"),
    "math.exp": partial(_plain, "exp"),
    "math.fabs": partial(_plain, "abs"),
    "math.floor": partial(_plain, "floor"),
    "math.hypot": _hypot,
    "math.isqrt": lambda lines, n: lines.make("floor", _sqrt(lines, n)),
    "math.log": _log,
    "math.log10": lambda lines, x: _log(lines, x, literal(10)),
    "math.log2": lambda lines, x: _log(lines, x, literal(2)),
    "math.pow": _pow,
    "math.prod": lambda lines, items: _folded(lines, ast.Mult(), members(items), TRUE),
    "math.sqrt": _sqrt,
    "math.tanh": partial(_plain, "tanh"),
    "math.trunc": _truncate,
    "random.choice": lambda lines, seq: _choice(lines, seq),
    "random.choices": _choices,
    "random.expovariate": _expovariate,
    "random.gauss": _gauss,
    "random.normalvariate": _gauss,
    "random.randint": _randint,
    "random.random": lambda lines: lines.add(UNIT_DRAW),
    "random.randrange": lambda lines, start, stop=None, step=TRUE: _choice(lines, _range(lines, start, stop, step)),
    "random.uniform": _uniform,
}
