"""The fitted equations as lines of the notation."""

import re
from collections.abc import Iterable, Mapping

from agentcf.agent.self_model.equations import Equation, move
from agentcf.language import Model, parse
from agentcf.language.expression import Expr, Value, literal
from agentcf.language.printer import unparse
from agentcf.language.tokens import is_name


class Notation:
    """Settings have any name and any values, and a model's variables do not."""

    def __init__(self, equations: Mapping[str, Equation]) -> None:
        self.equations = equations
        self.values: dict[str, tuple[Value, ...]] = {}
        self.shares: dict[str, Mapping[Value, float]] = {}
        for equation in equations.values():
            for name, values in equation.settings.items():
                self.values[name], self.shares[name] = values, {values[0]: 1}
            for name, seen in equation.contexts.items():
                self.values.setdefault(name, tuple(seen))
                self.shares.setdefault(name, seen)
        self._taken: set[str] = set()
        self.outcomes = {name: self._fresh(name) for name in equations}
        self.names = {name: self._fresh(name) for name in self.values}

    def value(self, name: str, value: Value) -> Expr:
        mixed = len({isinstance(each, str) for each in self.values[name]}) > 1
        return literal(str(value) if mixed else value)

    def model(self) -> Model:
        lines = []
        for name, values in self.values.items():
            shares, total = self.shares[name], sum(self.shares[name].values())
            table = ", ".join(f"{unparse(self.value(name, each))}: {shares.get(each, 0)}/{total}" for each in values)
            lines.append(f"{self.names[name]} ~ categorical({{{table.replace('/1,', ',').removesuffix('/1')}}})")
        for equation in self.equations.values():
            lines += self._lines(equation)
        return parse("\n".join(lines) or "success in {0, 1}")

    def _lines(self, equation: Equation) -> Iterable[str]:
        outcome = self.outcomes[equation.outcome]
        level = equation.levels.estimate(equation.case({}))
        terms = []
        for name, seen in equation.contexts.items():
            if (found := equation.associated(name)) and found[0] > 0:
                usual = seen.most_common(1)[0][0]
                for value in (each for each in seen if each != usual and each in self.values[name]):
                    gap = equation.levels.estimate(move(name, usual, value))
                    level -= gap * seen[value] / len(equation.runs)
                    terms.append(self._term(gap, name, value))
        for name, values in equation.settings.items():
            found = equation.tested(name)
            for value in values[1:]:
                if (effect := equation.effect(name, value)) is None:
                    # To leave the term out would assert that there is no effect.
                    unknown = self._fresh(f"untested_{name}_{value}_on_{outcome}")
                    yield f"{unknown} in {'{-1, 1}' if equation.binary else 'real'}"
                    terms.append(f"+ {unknown} * {self._is(name, value)}")
                elif found and found[0] > 0:
                    terms.append(self._term(effect, name, value))
        mean = " ".join([f"{level:.4g}", *terms])
        if equation.binary:
            yield f"assume {outcome} ~ bernoulli(min(1, max(0, {mean})))"
        else:
            spread = equation.levels.spread
            yield f"assume {outcome} = {mean}" + f" + normal(0, {spread:.4g})" * (spread > 1e-9)

    def _term(self, size: float, name: str, value: Value) -> str:
        return f"{'-' if size < 0 else '+'} {abs(size):.4g} * {self._is(name, value)}"

    def _is(self, name: str, value: Value) -> str:
        return f"({self.names[name]} == {unparse(self.value(name, value))})"

    def _fresh(self, wanted: str) -> str:
        name = re.sub(r"\W+", "_", wanted).strip("_")[:80]
        name = name if is_name(name) else f"the_{re.sub(r'[^0-9A-Za-z_]', '', name)}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name
