"""The ID algorithm, in Tian's form: a district's c-factor Q[C] = P(C | do(the rest)) from observed conditionals."""

from dataclasses import dataclass

from agentcf.engine.graph import Graph


class Blocked(Exception):
    """The graph does not identify the quantity. The message names the structure that blocks it."""


@dataclass(frozen=True)
class Conditional:
    """P(variable | given), in the observed distribution."""

    variable: str
    given: tuple[str, ...]

    @property
    def free(self) -> frozenset[str]:
        return frozenset((self.variable, *self.given))


@dataclass(frozen=True, eq=False)
class Summed:
    """Compared by identity: sums are shared between formulas, and comparing them as trees is exponential."""

    variable: str
    body: "Formula"
    free: frozenset[str]


Factor = Conditional | Summed


@dataclass(frozen=True)
class Formula:
    top: tuple[Factor, ...] = ()
    bottom: tuple[Factor, ...] = ()

    @property
    def free(self) -> frozenset[str]:
        return frozenset().union(*(factor.free for factor in (*self.top, *self.bottom)))

    def times(self, other: "Formula") -> "Formula":
        top, bottom = list(self.top + other.top), []
        for factor in self.bottom + other.bottom:
            top.remove(factor) if factor in top else bottom.append(factor)
        return Formula(tuple(top), tuple(bottom))

    def over(self, other: "Formula") -> "Formula":
        return self.times(Formula(other.bottom, other.top))

    def sum_out(self, variable: str) -> "Formula":
        inside, outside = (
            Formula(*(tuple(f for f in side if (variable in f.free) == wanted) for side in (self.top, self.bottom)))
            for wanted in (True, False)
        )
        if len(inside.top) == 1 and not inside.bottom and (simpler := _without(inside.top[0], variable)) is not None:
            return outside.times(simpler)
        return outside.times(Formula((Summed(variable, inside, inside.free - {variable}),)))


def _without(factor: Factor, variable: str) -> Formula | None:
    """The factor summed over a variable, if that only removes the variable's own conditional."""
    if isinstance(factor, Conditional):
        return Formula() if factor.variable == variable else None
    holding = [each for each in factor.body.top + factor.body.bottom if variable in each.free]
    if len(holding) != 1 or holding[0] not in factor.body.top or (simpler := _without(holding[0], variable)) is None:
        return None
    return factor.body.over(Formula((holding[0],))).times(simpler).sum_out(factor.variable)


def c_factor(graph: Graph, members: frozenset[str]) -> Formula:
    """Q[members], for members joined by hidden causes. It may read variables on which its value does not depend."""
    anchor = next(iter(members))
    district = graph.ordered(graph.district(anchor, graph.ancestors(members)) if anchor in graph.siblings else members)
    known = Formula(tuple(Conditional(v, graph.blanket(v, set(district[:at]))) for at, v in enumerate(district)))
    while True:
        ancestors = graph.ancestors(members, within=set(district))
        if len(members) < len(ancestors) == len(district):
            raise Blocked(_hedge(graph, members, district))
        for variable in reversed(district):
            known = known if variable in ancestors else known.sum_out(variable)
        if len(ancestors) == len(members):
            return known
        smaller = graph.district(anchor, ancestors)
        conditionals = Formula()
        for variable in reversed(graph.ordered(ancestors)):
            earlier = known.sum_out(variable)
            conditionals = known.over(earlier).times(conditionals) if variable in smaller else conditionals
            known = earlier
        known, district = conditionals, graph.ordered(smaller)


def _hedge(graph: Graph, members: frozenset[str], district: tuple[str, ...]) -> str:
    def some(names: list[str]) -> str:
        return ", ".join(f"`{name}`" for name in names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")

    causes = [name for name in district if name not in members]
    return (
        f"{some(causes)} {'is' if len(causes) == 1 else 'are'} joined to {some(list(graph.ordered(members)))} "
        "both by directed paths and by hidden causes (a hedge), and no observation can tell the two apart"
    )
