"""Which observed conditionals are known: from the model's own lines, from its facts, or from data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from agentcf.engine.graph import Graph, valued_graph
from agentcf.engine.identification.claims import Claim
from agentcf.engine.identification.domains import Domains
from agentcf.engine.identification.identify import bare
from agentcf.engine.identification.sample import Sample
from agentcf.engine.inference.finite import joint
from agentcf.engine.inference.outcome import Unsuited
from agentcf.engine.inference.worlds import lay_out, literals
from agentcf.engine.values import encode
from agentcf.language.arithmetic import Array, evaluate
from agentcf.language.expression import Expr, all_of, name, names_in
from agentcf.language.query import rung
from agentcf.language.structure import Structure

MAX_CELLS = 2**20
MAX_SYSTEM_CELLS = 4096
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Knowledge:
    structure: Structure
    claims: Sequence[Claim] = ()
    sample: Sample | None = None
    nested: bool = True
    """Whether the facts exactly meet the subtler equalities that a chain of separate hidden causes implies."""
    _tables: dict[Any, Array] = field(default_factory=dict, init=False)
    _systems: dict[Any, Any] = field(default_factory=dict, init=False)

    @cached_property
    def domains(self) -> Domains:
        return Domains(self.structure)

    def codes(self, variable: str) -> tuple[float, ...]:
        if not (values := self.domains[variable]):
            raise Unsuited(f"`{variable}` has no short list of values")
        return tuple(map(encode, values))

    def conditional(self, variable: str, given: tuple[str, ...]) -> Array:
        """P(variable | given), with an axis for each of `given` and then the variable. NaN where it is not known.

        `given` holds no descendant of the variable.
        """
        if (variable, given) not in self._tables:
            shape = [len(self.codes(each)) for each in (*given, variable)]
            if math.prod(shape) > MAX_CELLS:
                raise Unsuited(f"the table of `{variable}` would pass {MAX_CELLS:,} cells")
            table = np.full(shape, np.nan)
            for source in (self._from_lines, self._from_matching_facts, self._from_all_facts, self._from_data):
                if np.isnan(table).any() and (found := source(variable, given)) is not None:
                    table = _completed(_filled(table, found))
            self._tables[variable, given] = table
        return self._tables[variable, given]

    def _from_lines(self, variable: str, given: tuple[str, ...]) -> Array | None:
        key = ("stated", variable, given)
        if key not in self.structure.cache:
            self.structure.cache[key] = self._stated(variable, given)
        table: Array | None = self.structure.cache[key]
        return table

    def _stated(self, variable: str, given: tuple[str, ...]) -> Array | None:
        structure, graph, names = self.structure, valued_graph(self.structure), (*given, variable)
        stated = structure.variables[variable]
        if variable in graph.siblings or not (stated.mechanism or stated.conditional):
            return None
        if set(graph.parents[variable]) <= set(given):  # Then nothing further upstream matters.
            structure = bare(Graph(dict.fromkeys(given, ()) | {variable: graph.parents[variable]}), self.domains)
            structure.variables[variable] = stated
        case = lay_out(structure, tuple(map(name, names)), ())
        if structure is self.structure and case.network.open:
            return None
        rows, weights = joint(case, case.targets)
        table = np.zeros([len(self.codes(each)) for each in names])
        defined = ~np.isnan(rows).any(axis=1)
        places = [
            [self.codes(each).index(v) for v in column]
            for each, column in zip(names, rows[defined].T.tolist(), strict=True)
        ]
        np.add.at(table, tuple(places), weights[defined])
        return _normalised(table)

    @cached_property
    def _observational(self) -> list[Claim]:
        return [c for c in self.claims if c.relation == "=" and c.quantity.op in ("P", "E") and rung(c.quantity) == 1]

    @cached_property
    def _cells(self) -> dict[tuple[str, frozenset[str]], list[tuple[dict[str, float], float]]]:
        """Facts of the form P(v=a | u=b, ...), by their variables."""
        cells: dict[tuple[str, frozenset[str]], list[tuple[dict[str, float], float]]] = {}
        for claim in self._observational:
            head, given = (list(literals(group.args)) for group in claim.quantity.args[:2])
            if claim.quantity.op == "P" and len(head) == 1 and all(s.op == "name" for s, _ in head + given):
                values = {s.text: 1.0 if value is None else value for s, value in head + given}
                binary = all(set(self.domains[s.text] or (2,)) <= {0, 1} for s, value in head + given if value is None)
                if binary and len(values) == len(given) + 1:
                    key = (head[0].subject.text, frozenset(s.text for s, _ in given))
                    cells.setdefault(key, []).append((values, claim.number))
        return cells

    def _from_matching_facts(self, variable: str, given: tuple[str, ...]) -> Array | None:
        if not (cells := self._cells.get((variable, frozenset(given)))):
            return None
        codes = {each: self.codes(each) for each in (*given, variable)}
        table = np.full([len(each) for each in codes.values()], np.nan)
        for values, number in cells:
            if all(values[each] in options for each, options in codes.items()):
                table[tuple(options.index(values[each]) for each, options in codes.items())] = number
        return table

    def _from_all_facts(self, variable: str, given: tuple[str, ...]) -> Array | None:
        """Each fact is linear in the joint distribution. A conditional is known if all solutions agree on it."""
        wanted = {variable, *given}
        scopes = [set(names_in(claim.quantity)) for claim in self._observational]
        if not any(variable in scope for scope in scopes):
            return None
        for scope in (wanted.union(*scopes), wanted.union(*(s for s in scopes if variable in s)), wanted):
            if all(map(self.domains.get, scope)) and math.prod(len(self.codes(v)) for v in scope) <= MAX_SYSTEM_CELLS:
                key = frozenset(scope)
                if key not in self._systems:
                    claims = [claim for claim, used in zip(self._observational, scopes, strict=True) if used <= scope]
                    self._systems[key] = _System({each: self.codes(each) for each in sorted(scope)}, claims)
                table: Array = self._systems[key].conditional(variable, given)
                return table
        return None

    def _from_data(self, variable: str, given: tuple[str, ...]) -> Array | None:
        if self.sample is None or not {variable, *given} <= self.sample.values.keys():
            return None
        return _normalised(self.sample.counts((*given, variable)))

    def with_claims(self, claims: Sequence[Claim]) -> "Knowledge":
        return replace(self, claims=claims)


def _normalised(table: Array) -> Array:
    with np.errstate(invalid="ignore"):
        normalised: Array = table / table.sum(axis=-1, keepdims=True)
    return normalised


def _filled(table: Array, found: Array) -> Array:
    """Fill the gaps. A complete row from a later source shares out what the known entries of that row leave."""
    gaps = np.isnan(table)
    with np.errstate(all="ignore"):
        share = (1 - np.nansum(table, axis=-1, keepdims=True)) / np.where(gaps, found, 0).sum(axis=-1, keepdims=True)
    return np.where(gaps, found * np.where(np.isfinite(share), share, 1.0), table)


def _completed(table: Array) -> Array:
    """A row with one gap, or with nothing left to share, is known in full."""
    gaps = np.isnan(table)
    left = np.maximum(1 - np.nansum(table, axis=-1, keepdims=True), 0)
    return np.where(gaps & ((gaps.sum(axis=-1, keepdims=True) == 1) | (left < 1e-12)), left, table)


class _System:
    def __init__(self, codes: dict[str, tuple[float, ...]], claims: list[Claim]) -> None:
        self.codes = codes
        self.grid = dict(
            zip(codes, (axis.ravel() for axis in np.meshgrid(*codes.values(), indexing="ij")), strict=True)
        )
        self.size = math.prod(map(len, codes.values()))
        conditions: dict[tuple[Expr, ...], Array] = {(): np.ones(self.size)}
        rows = [np.zeros(self.size)]
        for claim in claims:
            subjects, given = claim.quantity.args[0].args, claim.quantity.args[1].args
            if given not in conditions:
                conditions[given] = (self._at(all_of(given)) != 0).astype(float)
            value = self._at(all_of(subjects))
            rows.append(((value != 0 if claim.quantity.op == "P" else value) - claim.number) * conditions[given])
        _, sizes, directions = np.linalg.svd(np.nan_to_num(rows), full_matrices=False)
        self.ruled_out = directions[sizes > TOLERANCE * 10]
        self.conditions = np.array(list(conditions.values()))

    def _at(self, expr: Expr) -> Array:
        def leaf(part: Expr) -> Any:
            return self.grid[part.text] if part.op == "name" else encode(part.text)

        return np.broadcast_to(evaluate(expr, leaf), self.size)

    def _free(self, events: Array) -> Array:
        free: Array = events - (events @ self.ruled_out.T) @ self.ruled_out
        return free

    def conditional(self, variable: str, given: tuple[str, ...]) -> Array:
        shape = [len(self.codes[each]) for each in (*given, variable)]
        places = [np.argmax(self.grid[each][:, None] == self.codes[each], axis=1) for each in (*given, variable)]
        events = (np.arange(math.prod(shape))[:, None] == np.ravel_multi_index(places, shape)).astype(float)
        events = events.reshape(-1, shape[-1], self.size)
        strata = events.sum(axis=1)
        free_strata, free_conditions = self._free(strata), self._free(self.conditions)
        table = _ratios(self._free(events), free_strata[:, None])
        # A ratio says nothing about a stratum that may have no cases, so one must be known to occur.
        occurs = (self.conditions @ (1 - strata).T == 0).any(axis=0)
        for condition in free_conditions:
            occurs |= _ratios(free_strata, condition) > TOLERANCE
        return np.where(occurs[:, None], np.clip(table, 0, 1), np.nan).reshape(shape)


def _ratios(tops: Array, bottoms: Array) -> Array:
    """c where top = c * bottom as vectors, and otherwise NaN."""
    lengths = (bottoms * bottoms).sum(axis=-1)
    with np.errstate(all="ignore"):
        ratios = (tops * bottoms).sum(axis=-1) / lengths
        misses = np.linalg.norm(tops - ratios[..., None] * bottoms, axis=-1)
    return np.where(
        (lengths > 1e-14) & (misses <= 1e-6 * np.sqrt(lengths)), np.where(np.abs(ratios) < 1e-11, 0.0, ratios), np.nan
    )
