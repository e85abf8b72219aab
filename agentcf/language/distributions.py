"""The rules that a distribution's parameters must meet."""

from collections.abc import Sequence
from typing import Any

from agentcf.language.arithmetic import constant
from agentcf.language.expression import CHOICES, DISTRIBUTIONS, Expr, walk
from agentcf.language.printer import unparse
from agentcf.language.statements import value_of
from agentcf.language.tokens import Fault
from agentcf.quoting import quote

RULES = {
    "bernoulli": "its probability between 0 and 1",
    "categorical": "probabilities that are not negative and sum to 1",
    "gumbel_max": "weights that are not negative, and one above 0",
    "normal": "an sd above 0",
    "uniform": "a below b",
    "lognormal": "a sigma above 0",
    "exponential": "a rate above 0",
    "poisson": "a mean from 0 to 1e15",
    "binomial": "a whole n from 0 to 1e15, and p between 0 and 1",
}


def parameters(draw: Expr) -> tuple[Expr, ...]:
    return draw.args[1::2] if draw.op in CHOICES else draw.args


def valid(op: str, values: Sequence[Any]) -> Any:
    """Whether parameters meet the distribution's rule. They may be arrays."""
    first, last = values[0], values[-1]
    match op:
        case "bernoulli":
            return (first >= 0) & (first <= 1)
        case "categorical" | "gumbel_max":
            total = sum(values)
            signs = sum(value < 0 for value in values) == 0
            return signs & (abs(total - 1) <= 1e-6 if op == "categorical" else total > 0)
        case "uniform":
            return first < last
        case "poisson":
            return (first >= 0) & (first <= 1e15)
        case "binomial":
            return (first >= 0) & (first <= 1e15) & (first % 1 == 0) & (last >= 0) & (last <= 1)
    return (first == first) & (last > 0)


def check_draw(draw: Expr, variable: str, conditional: bool) -> None:
    """Refuse bad constants, and parameters that vary where the coupling between worlds would be unsaid."""
    if draw.op in CHOICES:
        values = [value_of(value) for value in draw.args[::2]]
        if len(set(values)) < len(values):
            raise Fault(f"{quote(unparse(draw))} lists a value twice. Keep one.")
    numbers = [constant(parameter) for parameter in parameters(draw)]
    if None not in numbers:
        if not valid(draw.op, numbers):
            raise Fault(f"{quote(unparse(draw))} needs {RULES[draw.op]}.")
    elif any(node.op in DISTRIBUTIONS for arg in draw.args for node in walk(arg)):
        raise Fault("one distribution is inside another. Give the inner one a name on a line of its own.")
    elif not conditional and draw.op != "gumbel_max":
        explicit = "mean + sd * normal(0, 1)" if draw.op == "normal" else "(x and bernoulli(0.9)) or bernoulli(0.1)"
        raise Fault(
            f"the arguments of {quote(unparse(draw, asking=False))} vary, which leaves unsaid how one case would "
            f"turn out under other values. Write `{variable} ~ {draw.op}(...)` if you know only the rates, "
            f"or an explicit mechanism such as `{variable} = {explicit}`."
        )
