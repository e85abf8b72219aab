"""What follows from an item's true model: the value without the change, and whether a compiled model matches it.

A compiled model has names of its own, and may have `dry` for `wet`. So its variables are matched with the true ones
by how they behave, and names only say which to try first.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

from agentcf import engine
from agentcf.errors import AgentCFError
from agentcf.evals.items import Item
from agentcf.language import Model, parse
from agentcf.language.expression import TERMS, Expr, names_in, rewrite, settings_in, term
from agentcf.language.model import structure_of
from agentcf.language.printer import unparse
from agentcf.language.query import read_query
from agentcf.results import Paths, Response

MOST_VARIABLES = 16
MOST_TRIES = 200
"""Pairings of one variable with another, after which the search gives up and the model goes unjudged."""
ALIKE_NAMES = 0.6
SECONDS = 0.5


@dataclass(frozen=True)
class _Variable:
    name: str
    negated: bool = False

    def at(self, world: str = "") -> str:
        return f"(1 - {self.name}{world})" if self.negated else f"{self.name}{world}"

    def set(self, value: int) -> str:
        return f"[{self.name}={1 - value if self.negated else value}]"


_Match = dict[str, _Variable]


class _CannotJudge(Exception):
    pass


def unchanged_value(item: Item) -> float | None:
    """The query's value with its interventions left out."""

    def actual(node: Expr) -> Expr | None:
        if node.op in TERMS:
            subjects, given = (rewrite(part, actual).args for part in node.args[:2])
            return term(node.op, subjects, given)._replace(number=node.number)
        return rewrite(node.args[0], actual) if node.op == "world" else None

    try:
        if not item.model or not item.query or not settings_in(query := read_query(item.query)):
            return None
        # A difference of two worlds has the sign of the effect already, and comes out as 0 here.
        found = _solved(item.model, unparse(rewrite(query, actual)))
    except AgentCFError:
        return None
    return found[0] if found and found[0] == found[1] else None


def compare(item: Item, response: Response) -> tuple[bool | None, float | None]:
    """Whether the compiled model behaves as the true one does, and the Jaccard overlap of the paths that it cites."""
    right, match = None, None
    if item.model and item.query and (response.model or response.tool_calls is None):
        try:
            match = _matched(item.model, item.query, response.model) if response.model else None
            right = match is not None
        except (_CannotJudge, AgentCFError):
            pass
    if not item.paths or (response.paths is None and response.tool_calls is not None):
        return right, None
    true, cited = set(item.paths), set(_renamed(response.paths or (), item.paths, match or {}))
    return right, len(true & cited) / len(true | cited)


def _renamed(cited: Paths, true: Paths, match: _Match) -> Iterator[tuple[str, ...]]:
    names = {own.name: name for name, own in match.items()}
    pairs = {(own, name) for path in cited for own in path for other in true for name in other}
    for own, name in sorted(pairs, key=lambda pair: (-_likeness(*pair), pair)):
        if own not in names and name not in names.values() and _likeness(own, name) >= ALIKE_NAMES:
            names[own] = name
    return (tuple(names.get(own, f"?{own}") for own in path) for path in cited)


def _matched(true: str, query: str, compiled: str) -> _Match | None:
    """A counterpart for each variable that the query names or the models share, and then for any other that has one."""
    theirs, ours = _variables(true), _variables(compiled)
    if max(len(theirs), len(ours)) > MOST_VARIABLES:
        raise _CannotJudge
    asked = read_query(query)
    named = {*names_in(asked), *(each.text for each in settings_in(asked))}
    needed = [name for name in theirs if name in named or name in ours]
    for version in dict.fromkeys((compiled, _with_fair_inputs(compiled))):
        search = _Search(true, version)
        if (match := search.extend({}, needed)) is not None:
            for name in theirs:
                search.tries = 0
                match = match if name in match else search.extend(match, [name], optional=True) or match
            return match
    return None


@dataclass
class _Search:
    true: str
    compiled: str
    tries: int = 0

    def extend(self, match: _Match, names: Sequence[str], optional: bool = False) -> _Match | None:
        if not names:
            return match
        name, taken = names[0], {each.name for each in match.values()}
        if _solved(self.true, f"E({name})") is None:
            if optional:
                return None
            raise _CannotJudge
        for other in sorted(_variables(self.compiled), key=lambda other: -_likeness(name, other)):
            for negated in () if other in taken else (False, True)[: 1 + _is_binary(self.true, name)]:
                self.tries += 1
                if self.tries > MOST_TRIES:
                    raise _CannotJudge
                own = _Variable(other, negated)
                if self._agree(name, own, match) and (found := self.extend(match | {name: own}, names[1:])):
                    return found
        return None

    def _agree(self, name: str, own: _Variable, match: _Match) -> bool:
        probes = [(f"E({name})", f"E({own.at()})")]
        for other, its in match.items():
            binary = _is_binary(self.true, name) and _is_binary(self.true, other)
            probes += zip(_probes(_Variable(other), _Variable(name), binary), _probes(its, own, binary), strict=True)
        return all(_same(_solved(self.true, true), _solved(self.compiled, said)) for true, said in probes)


def _probes(one: _Variable, other: _Variable, binary: bool) -> Iterator[str]:
    """Queries on all three rungs. The last tells apart mechanisms that give the same rates."""
    if binary:
        yield f"P({one.at()} == 1, {other.at()} == 1)"
    for cause, effect in ((one, other), (other, one)):
        off, on = effect.at(cause.set(0)), effect.at(cause.set(1))
        yield f"E({off})"
        yield f"E({on} - {off})"
        if binary:
            yield f"P({off} == 0, {on} == 1)"


@lru_cache(maxsize=256)
def _parsed(model: str) -> Model:
    return parse(model)


def _variables(model: str) -> list[str]:
    return [name for name, each in structure_of(_parsed(model)).variables.items() if not each.latent]


def _with_fair_inputs(model: str) -> str:
    """A true model may have a fair coin as a placeholder, where the question gives no rate."""
    variables = structure_of(_parsed(model)).variables
    for name, each in variables.items():
        if not (each.mechanism or each.conditional or each.parents or each.latent) and each.values == (0, 1):
            model += f"\n{name} = bernoulli(0.5)"
    return model


def _is_binary(model: str, name: str) -> bool:
    return _same(_solved(model, f"P({name} == 0 or {name} == 1)"), (1.0, 1.0, 0.0))


@lru_cache(maxsize=20_000)
def _solved(model: str, query: str) -> tuple[float, float, float] | None:
    """The answer's two ends and its margin of error, or None if the engine has none."""
    try:
        answer = engine.query(_parsed(model), query, time_limit=SECONDS, samples=4000)
    except AgentCFError:
        return None
    margin = answer.interval.high - answer.interval.low if answer.interval else 0.0
    if answer.value is not None:
        return answer.value, answer.value, margin
    return (*answer.bounds, margin) if answer.bounds else None


def _same(one: tuple[float, float, float] | None, other: tuple[float, float, float] | None) -> bool:
    if one is None or other is None:
        return one is other
    return all(math.isclose(one[end], other[end], rel_tol=1e-4, abs_tol=5e-4 + one[2] + other[2]) for end in (0, 1))


def _likeness(one: str, other: str) -> float:
    one, other = one.casefold(), other.casefold()
    return max(
        SequenceMatcher(None, one, other).ratio(), ALIKE_NAMES * (one in other.split("_") or other in one.split("_"))
    )
