"""Which observed conditionals are known: from the model's own lines, from its facts, or from data."""

import math
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from agentcf.engine.cache import cached
from agentcf.engine.errors import Inapplicable
from agentcf.engine.graph import Graph, valued_graph
from agentcf.engine.identification.ball_arithmetic import UNIT, ZERO, Ball, computed, total
from agentcf.engine.identification.domains import Domains
from agentcf.engine.identification.equivalence import complement, semantic_key, syntactic_key
from agentcf.engine.identification.facts import NumericFact
from agentcf.engine.identification.id_star import bare
from agentcf.engine.identification.row_reduction import Echelon, Row, ratio
from agentcf.engine.identification.sample import Sample
from agentcf.engine.inference.finite import joint
from agentcf.engine.twin_network import lay_out, literals
from agentcf.engine.values import encode
from agentcf.language.arithmetic import Array, evaluate
from agentcf.language.expression import TERMS, Expr, all_of, equals, literal, mentioned, name, names_in
from agentcf.language.query import rung
from agentcf.language.structure import Structure

SUBSTITUTION = "substitution of the facts"
MAX_CELLS = 2**20
MAX_SYSTEM_CELLS = 4096
MAX_JOINT_CELLS = 256
Cells = dict[tuple[int, ...], Ball]
"""Entries of a table, by the places of their values."""
MAX_WRITTEN_CELLS = 128


@dataclass(frozen=True)
class Knowledge:
    structure: Structure
    facts: Sequence[NumericFact] = ()
    sample: Sample | None = None
    nested: bool = True
    """Whether the facts exactly meet the subtler equalities that a chain of separate hidden causes implies."""
    _tables: dict[Any, Array] = field(default_factory=dict, init=False)
    _from_facts: dict[Any, Cells] = field(default_factory=dict, init=False)
    _systems: dict[Any, Any] = field(default_factory=dict, init=False)

    @cached_property
    def domains(self) -> Domains:
        return Domains(self.structure)

    def codes(self, variable: str) -> tuple[float, ...]:
        if not (values := self.domains[variable]):
            raise Inapplicable(f"`{variable}` has no short list of values")
        return tuple(map(encode, values))

    def conditional(self, variable: str, given: tuple[str, ...]) -> Array:
        """P(variable | given), with an axis for each of `given` and then the variable. NaN where it is not known.

        `given` holds no descendant of the variable.
        """
        if (variable, given) not in self._tables:
            shape = [len(self.codes(each)) for each in (*given, variable)]
            if math.prod(shape) > MAX_CELLS:
                raise Inapplicable(f"the table of `{variable}` would pass {MAX_CELLS:,} cells")
            table = np.full(shape, np.nan)
            for source in (self._from_lines, self._facts_in_floats, self._from_data):
                if np.isnan(table).any() and (found := source(variable, given)) is not None:
                    table = _filled(table, found)
            self._tables[variable, given] = table
        return self._tables[variable, given]

    @property
    def error(self) -> float:
        """The largest relative error of a conditional that has been read from the facts."""
        cells = (cell for table in self._from_facts.values() for cell in table.values())
        return max((cell.radius / cell.size for cell in cells if cell.radius), default=0.0)

    def stated(self, term: Expr) -> Ball | None:
        """The term's value, if a fact gives it or its complement outright."""
        if (found := self.stating(term)) is None:
            return None
        value = UNIT - found[0].value if found[1] else found[0].value
        return value if value.is_resolved else None

    def stating(self, term: Expr) -> tuple[NumericFact, bool] | None:
        """The fact that gives the term, and whether it gives the complement."""
        by_syntax, by_names = self._outright
        if not (alike := by_names.get(frozenset(mentioned(term)))):
            return None
        forms = [term, *([complement(self.structure, term)] if term.op == "P" else [])]
        for flipped, form in enumerate(forms):
            fact = by_syntax.get(syntactic_key(self.structure, form))
            if fact is None and (rung(term) > 1 or any(rung(c.quantity) > 1 for c in alike)):
                wanted = semantic_key(self.structure, form)
                fact = next((c for c in alike if semantic_key(self.structure, c.quantity) == wanted), None)
            if fact:
                return fact, bool(flipped)
        return None

    @cached_property
    def _outright(self) -> tuple[dict[Hashable, NumericFact], dict[frozenset[str], list[NumericFact]]]:
        by_syntax, by_names = dict[Hashable, NumericFact](), dict[frozenset[str], list[NumericFact]]()
        for fact in self.facts:
            if fact.relation == "=" and fact.quantity.op in TERMS:
                if (key := ("syntactic key", fact.quantity)) not in self.structure.cache:
                    self.structure.cache[key] = (
                        syntactic_key(self.structure, fact.quantity),
                        frozenset(mentioned(fact.quantity)),
                    )
                words, names = self.structure.cache[key]
                by_syntax[words] = fact
                by_names.setdefault(names, []).append(fact)
        return by_syntax, by_names

    def _from_lines(self, variable: str, given: tuple[str, ...]) -> Array | None:
        return cached(self.structure.cache, ("stated", variable, given), lambda: self._stated(variable, given))

    def _stated(self, variable: str, given: tuple[str, ...]) -> Array | None:
        structure, graph, names = self.structure, valued_graph(self.structure), (*given, variable)
        stated = structure.variables[variable]
        if variable in graph.siblings or not stated.definition:
            return None
        if set(graph.parents[variable]) <= set(given):  # Then nothing further upstream matters.
            structure = bare(Graph(dict.fromkeys(given, ()) | {variable: graph.parents[variable]}), self.domains)
            structure.variables[variable] = stated
        twin = lay_out(structure, tuple(map(name, names)), ())
        if structure is self.structure and twin.network.open:
            return None
        rows, weights = joint(twin, twin.targets)
        table = np.zeros([len(self.codes(each)) for each in names])
        defined = ~np.isnan(rows).any(axis=1)
        places = [
            [self.codes(each).index(v) for v in column]
            for each, column in zip(names, rows[defined].T.tolist(), strict=True)
        ]
        np.add.at(table, tuple(places), weights[defined])
        return _normalised(table)

    @cached_property
    def _observational(self) -> list[NumericFact]:
        return [c for c in self.facts if c.relation == "=" and c.quantity.op in ("P", "E") and rung(c.quantity) == 1]

    @cached_property
    def _cells(self) -> dict[tuple[str, frozenset[str]], list[tuple[dict[str, float], Ball]]]:
        """Facts of the form P(v=a | u=b, ...), by their variables."""
        cells: dict[tuple[str, frozenset[str]], list[tuple[dict[str, float], Ball]]] = {}
        for fact in self._observational:
            head, given = (list(literals(group.args)) for group in fact.quantity.args[:2])
            if fact.quantity.op == "P" and len(head) == 1 and all(s.op == "name" for s, _ in head + given):
                values = {s.text: 1.0 if value is None else value for s, value in head + given}
                binary = all(set(self.domains[s.text] or (2,)) <= {0, 1} for s, value in head + given if value is None)
                if binary and len(values) == len(given) + 1:
                    key = (head[0].subject.text, frozenset(s.text for s, _ in given))
                    cells.setdefault(key, []).append((values, fact.value))
        return cells

    def from_facts(self, variable: str, given: tuple[str, ...]) -> Cells:
        """The entries of a conditional that the facts fix, to at least six digits."""
        if (variable, given) not in self._from_facts:
            codes = {each: self.codes(each) for each in (*given, variable)}
            cells = _completed(self._matching(variable, codes), len(codes[variable]))
            for scope in self._scopes(variable, given) if len(cells) < math.prod(map(len, codes.values())) else ():
                if scope not in self._systems:
                    facts = [fact for fact in self._observational if scope.issuperset(names_in(fact.quantity))]
                    self._systems[scope] = _System({each: self.codes(each) for each in sorted(scope)}, facts)
                cells = _completed(self._systems[scope].conditional(variable, given) | cells, len(codes[variable]))
                if len(cells) == math.prod(map(len, codes.values())):
                    break
            self._from_facts[variable, given] = cells
        return self._from_facts[variable, given]

    def _facts_in_floats(self, variable: str, given: tuple[str, ...]) -> Array | None:
        if not (cells := self.from_facts(variable, given)):
            return None
        table = np.full([len(self.codes(each)) for each in (*given, variable)], np.nan)
        for place, cell in cells.items():
            table[place] = float(cell)
        return table

    def _matching(self, variable: str, codes: dict[str, tuple[float, ...]]) -> Cells:
        return {
            tuple(options.index(values[each]) for each, options in codes.items()): chance
            for values, chance in self._cells.get((variable, frozenset(codes.keys() - {variable})), ())
            if all(values[each] in options for each, options in codes.items())
        }

    @cached_property
    def only_tables(self) -> bool:
        """Whether each observed fact is an entry of a variable's table, given its parents, and nothing is hidden."""
        graph = valued_graph(self.structure)
        entries = sum(len(cells) for (v, given), cells in self._cells.items() if given == set(graph.parents[v]))
        hidden = graph.hidden or self.sample or any(each.latent for each in self.structure.variables.values())
        return entries == len(self._observational) and not hidden

    def _scopes(self, variable: str, given: tuple[str, ...]) -> list[frozenset[str]]:
        """Sets of variables in whose joint distribution the facts may fix a conditional, the smallest first."""
        scopes = [] if self.only_tables else [set(names_in(fact.quantity)) for fact in self._observational]
        if not (near := [scope for scope in scopes if variable in scope]):
            return []
        wanted = frozenset((variable, *given))
        return [
            scope
            for scope in dict.fromkeys([wanted, wanted.union(*near), wanted.union(*scopes)])
            if all(map(self.domains.get, scope)) and math.prod(len(self.codes(v)) for v in scope) <= MAX_SYSTEM_CELLS
        ]

    def _from_data(self, variable: str, given: tuple[str, ...]) -> Array | None:
        if self.sample is None or not {variable, *given} <= self.sample.values.keys():
            return None
        return _normalised(self.sample.counts((*given, variable)))

    def without_the_graph(self, more: set[str]) -> tuple["Knowledge", bool] | None:
        """The observed facts, on a model that allows any joint distribution; and whether that loses nothing."""
        structure, graph = self.structure, valued_graph(self.structure)
        facts = [fact for fact in self.facts if rung(fact.quantity) == 1]
        names = graph.ordered(more.union(*(mentioned(fact.quantity) for fact in facts)))
        if not (facts and 0 < math.prod(len(self.domains[each] or ()) for each in names) <= MAX_JOINT_CELLS):
            return None
        complete = Graph(dict.fromkeys(names, ()), (frozenset(names),))
        free = cached(structure.cache, ("joint", names), lambda: bare(complete, self.domains))
        is_free = not any(structure.variables[v].definition for v in names)
        is_complete = all(set(names[:at]) <= set(graph.parents[each]) for at, each in enumerate(names))
        return Knowledge(free, facts), is_free and is_complete and len(facts) == len(self.facts)

    def with_facts(self, facts: Sequence[NumericFact]) -> "Knowledge":
        return replace(self, facts=facts)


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


def _completed(cells: Cells, width: int) -> Cells:
    """A row with one gap, or with nothing left to share, is known in full."""
    found = {place: cell for place, cell in cells.items() if cell.is_resolved}
    for row in {place[:-1] for place in found}:
        places = [(*row, at) for at in range(width)]
        if gaps := [place for place in places if place not in found]:
            left = UNIT - total([found[place] for place in places if place in found])
            if left.is_resolved and (len(gaps) == 1 or not left):
                found |= dict.fromkeys(gaps, left if left.mid > 0 else ZERO)
    return found


class _System:
    """Each fact is linear in the joint distribution. A conditional is known if all solutions agree on it.

    The unknowns are the joint's cells, and from -2 down the chance of each condition, which keeps equations short.
    """

    def __init__(self, codes: dict[str, tuple[float, ...]], facts: list[NumericFact]) -> None:
        self.codes = codes
        self.grid = dict(
            zip(codes, (axis.ravel() for axis in np.meshgrid(*codes.values(), indexing="ij")), strict=True)
        )
        self.size = math.prod(map(len, codes.values()))
        conditions: dict[frozenset[int], int] = {frozenset(range(self.size)): -2}
        rows: list[Row] = []
        for fact in sorted(facts, key=lambda fact: fact.value.size):
            subjects, given = fact.quantity.subjects, fact.quantity.given
            inside = np.flatnonzero(self._at(all_of(given)) if given else np.ones(self.size)).tolist()
            column = conditions.setdefault(frozenset(inside), -2 - len(conditions))
            values = self._at(all_of(subjects))
            values = (values != 0).astype(float) if fact.quantity.op == "P" else values
            if np.isfinite(values[inside]).all():
                rows.append({at: computed(values[at]) for at in inside if values[at]} | {column: -fact.value})
        rows += [dict.fromkeys(sorted(cells), UNIT) | {column: -UNIT} for cells, column in conditions.items()]
        self.equations = Echelon(sorted(rows, key=len))
        self.conditions = [(cells, self.equations.reduced({column: UNIT})) for cells, column in conditions.items()]

    def _at(self, expr: Expr) -> Array:
        def leaf(part: Expr) -> Any:
            return self.grid[part.text] if part.op == "name" else encode(part.text)

        return np.broadcast_to(evaluate(expr, leaf), self.size)

    def conditional(self, variable: str, given: tuple[str, ...]) -> Cells:
        places = [np.argmax(self.grid[each][:, None] == self.codes[each], axis=1) for each in (*given, variable)]
        strata: dict[tuple[int, ...], dict[int, Row]] = {}
        for cell, (*row, value) in enumerate(np.transpose(places).tolist()):
            strata.setdefault(tuple(row), {}).setdefault(value, {})[cell] = UNIT
        found: Cells = {}
        for stratum, events in strata.items():
            cells = {cell: UNIT for event in events.values() for cell in event}
            bottom = self.equations.reduced(cells)
            # A ratio says nothing about a stratum that may have no cases, so one must be known to occur.
            if any(
                inside <= cells.keys() or ((share := ratio(bottom, condition)) is not None and share.low > 0)
                for inside, condition in self.conditions
            ):
                chances = {value: ratio(self.equations.reduced(event), bottom) for value, event in events.items()}
                found |= {(*stratum, value): chance for value, chance in chances.items() if chance is not None}
        return found


def with_tables_from_facts(knowledge: Knowledge, names: set[str]) -> Knowledge | None:
    """None if no unconfounded ancestor of the names has such a table."""
    structure, graph = knowledge.structure, valued_graph(knowledge.structure)

    def chance(cells: Array, parents: tuple[str, ...]) -> Expr:
        if not parents:
            return literal(float(cells))
        lookup = chance(cells[0], parents[1:])
        for value, row in zip((knowledge.domains[parents[0]] or ())[1:], cells[1:], strict=True):
            lookup = Expr("if", (chance(row, parents[1:]), equals(name(parents[0]), literal(value)), lookup))
        return lookup

    written = {}
    for each in graph.ancestors(names) - graph.siblings.keys():
        variable, parents = structure.variables[each], graph.parents[each]
        if variable.definition:
            continue
        with suppress(Inapplicable):
            table = knowledge.conditional(each, parents)
            if table.size <= MAX_WRITTEN_CELLS and not np.isnan(table).any():
                pairs = [(literal(v), chance(table[..., at], parents)) for at, v in enumerate(variable.values or ())]
                written[each] = replace(variable, conditional=Expr("categorical", sum(pairs, ())))
    if not written:
        return None
    return replace(knowledge, structure=replace(structure, variables=structure.variables | written, cache={}))
