"""The constraints that a model's lines put on its response types, with every quantity that they fix substituted in."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from agentcf.engine.clock import Deadline
from agentcf.engine.errors import Inapplicable
from agentcf.engine.graph import connected_components, observed_graph, valued_graph
from agentcf.engine.identification.ball_arithmetic import COMPUTED, UNIT, ZERO, Ball, computed
from agentcf.engine.identification.c_factors import Blocked, c_factor
from agentcf.engine.identification.facts import factorisation, probability, stated_chances
from agentcf.engine.identification.knowledge import Knowledge
from agentcf.engine.identification.plug_in import Evaluator, Table
from agentcf.engine.identification.response_types import (
    Atom,
    Expansion,
    Polynomial,
    Ratio,
    added,
    atoms_in,
    degree,
    expansion_of,
    substituted,
)
from agentcf.engine.identification.row_reduction import Echelon
from agentcf.engine.identification.type_space import Space, blocks_of, identities
from agentcf.engine.values import domain
from agentcf.language.expression import mentioned

MAX_DERIVED = 2048


class Contradictory(Exception):
    """No model meets all the facts."""


@dataclass
class Program:
    expansion: Expansion
    zero: list[Polynomial] = field(default_factory=list)
    at_most_zero: list[Polynomial] = field(default_factory=list)
    positive: list[Polynomial] = field(default_factory=list)
    known: dict[int, Ball] = field(default_factory=dict)
    rarest: float = 1.0
    """The nearest that a stated number comes to 0 or 1, without being either."""

    @property
    def constraints(self) -> list[Polynomial]:
        return self.zero + self.at_most_zero

    @property
    def is_linear(self) -> bool:
        return all(degree(constraint) <= 1 for constraint in self.constraints)

    def require(self, ratio: Ratio, relation: str, number: Ball) -> None:
        self.note(number)
        sign = -UNIT if relation == ">=" else UNIT
        gap = added((sign, ratio.top), (-sign * number, ratio.bottom))
        (self.zero if relation == "=" else self.at_most_zero).append(gap)
        self.positive += [each for each in ratio.conditions if each not in self.positive[-8:]]

    def note(self, number: Ball) -> None:
        self.rarest = min([self.rarest, *(each.size for each in (number, UNIT - number) if not each.may_be_zero)])

    def space(self, more: Iterable[Polynomial] = ()) -> Space:
        return Space(self.expansion, atoms_in([*self.constraints, *self.positive, *more]))

    def near(self, polynomials: list[Polynomial]) -> "Program":
        """The part of the program that bears on some polynomials."""
        atoms = atoms_in([*self.constraints, *self.positive, *polynomials])
        links = [sorted(atoms_in([each])) for each in self.constraints] + [wanted := sorted(atoms_in(polynomials))]
        groups = connected_components(sorted(atoms), [*links, *blocks_of(self.expansion, atoms)])
        near = next((set(group) for group in groups if wanted and wanted[0] in group), set())
        zero, at_most_zero, positive = (
            [each for each in kind if (used := atoms_in([each])) and used <= near]
            for kind in (self.zero, self.at_most_zero, self.positive)
        )
        return replace(self, zero=zero, at_most_zero=at_most_zero, positive=positive)

    def propagate(self, deadline: Deadline) -> None:
        """Substitute known atoms, and learn each atom that one equation then fixes, until nothing changes."""
        # An atom is taken from an equation that loses its digits only when no other equation gives it.
        while self._learn_each(deadline, resolved=True) or self._learn_each(deadline, resolved=False):
            pass
        self.at_most_zero = [substituted(each, self.known) for each in self.at_most_zero]
        self.positive = [substituted(each, self.known) for each in self.positive]
        if any(not degree(each) and each.get((), ZERO).low > 0 for each in self.at_most_zero):
            raise Contradictory
        if any(not degree(each) and each.get((), ZERO).high <= 0 for each in self.positive):
            raise Contradictory
        self.at_most_zero, self.positive = (
            [p for p in kind if degree(p)] for kind in (self.at_most_zero, self.positive)
        )

    def _learn_each(self, deadline: Deadline, resolved: bool) -> bool:
        count, remaining = len(self.known), []
        for equation in self.zero:
            deadline.check("substituting the facts")
            equation = substituted(equation, self.known)
            unknown, constant = [monomial for monomial in equation if monomial], equation.get((), ZERO)
            if len(unknown) == 1 and len(unknown[0]) == 1:
                value = -constant / equation[unknown[0]]
                if value.high < 0 or value.low > 1:
                    raise Contradictory
                if value.is_resolved or (not resolved and value.radius < 1e-6):
                    self.known[unknown[0][0]] = value
                    continue
            if unknown:
                remaining.append(equation)
            elif not constant.may_be_zero:
                raise Contradictory
        self.zero = remaining
        return len(self.known) > count

    def pins(self) -> list[Polynomial]:
        """What is known of single atoms, as equations: it still limits the other atoms of their blocks."""
        return [{(atom,): UNIT, (): -value} if value else {(atom,): UNIT} for atom, value in self.known.items()]

    def echelon(self, more: Iterable[int] = ()) -> Echelon:
        """The linear equations, solved for the atoms that they hold and some more."""
        equations = self.pins() + [each for each in self.zero if degree(each) == 1]
        rows = [{monomial[0] if monomial else -1: c for monomial, c in each.items()} for each in equations]
        return Echelon([*rows, *identities(self.expansion, atoms_in(equations).union(more))])

    def learn_from_equations(self, wanted: set[int]) -> bool:
        """Fix the atoms whose value follows from the linear equations together."""
        system = self.echelon(wanted)
        count = len(self.known)
        for atom in sorted(wanted & system.solved.keys()):
            rest = system.reduced({atom: UNIT})
            value = rest.pop(-1, ZERO).widened(sum(each.size for each in rest.values()))
            if all(each.may_be_zero for each in rest.values()) and value.radius < 1e-6:
                self.known[atom] = value
        return len(self.known) > count


def stated(program: Program, polynomials: Iterable[Polynomial]) -> None:
    """Fix what the `~` lines say of each slot in use."""
    expansion = program.expansion
    structure, graph = expansion.structure, valued_graph(expansion.structure)
    slots = {slot for atom in atoms_in(polynomials) for slot, _ in expansion.atoms[atom]}
    for name, parents in sorted(slots):
        variable = structure.variables[name]
        if variable.conditional and name not in graph.siblings:
            chances = stated_chances(structure, variable, dict(zip(graph.parents[name], parents, strict=True)))
            for value, chance in zip(domain(variable), chances, strict=True):
                program.known[expansion.number(frozenset([((name, parents), value)]))] = chance
                program.note(chance)


def build(knowledge: Knowledge, deadline: Deadline, asked: Sequence[Ratio] = ()) -> Program:
    """The program for the facts and some quantities. Raises `Contradictory` if substitution alone shows that."""
    expansion = expansion_of(knowledge.structure)
    program = Program(expansion)
    for fact in knowledge.facts:
        deadline.check("expanding the facts")
        program.require(expansion.ratio(fact.quantity), fact.relation, fact.value)
    wanted = [each for ratio in asked for each in (ratio.top, ratio.bottom)]
    conditions = [each for ratio in asked for each in ratio.conditions]
    stated(program, program.constraints + program.positive + wanted + conditions)
    program.propagate(deadline)

    def in_products() -> set[int]:
        polynomials = program.constraints + [substituted(each, program.known) for each in wanted]
        return {atom for each in polynomials for monomial in each if len(monomial) > 1 for atom in monomial}

    if in_products() or not _one_hidden_cause_each(
        program, atoms_in(program.constraints + wanted) | program.known.keys()
    ):
        derived = list(_conditionals(knowledge))
        for ratio, number in derived:
            program.require(ratio, "=", number)
        stated(program, [each for ratio, _ in derived for each in (ratio.top, ratio.bottom, *ratio.conditions)])
        program.propagate(deadline)
        if knowledge.nested:
            _identify_atoms(program, knowledge, atoms_in(program.constraints + wanted) - program.known.keys())
            program.propagate(deadline)
    while (atoms := in_products()) and program.learn_from_equations(atoms):
        program.propagate(deadline)
    return program


def _conditionals(knowledge: Knowledge) -> Iterator[tuple[Ratio, Ball]]:
    """What the facts imply for each variable given its Markov blanket, in causal order. These untangle the products."""
    structure, count = knowledge.structure, 0
    seen = set().union(*(mentioned(fact.quantity) for fact in knowledge.facts))
    for variable, given in factorisation(valued_graph(structure), seen, {}):
        try:
            table, exact = knowledge.conditional(variable, given), knowledge.from_facts(variable, given)
        except Inapplicable:
            continue
        values = [knowledge.domains[each] or () for each in (*given, variable)]
        for cell in np.argwhere(~np.isnan(table)).tolist():
            if (count := count + 1) > MAX_DERIVED:
                return
            *row, value = (options[at] for options, at in zip(values, cell, strict=True))
            term = probability({variable: value}, dict(zip(given, row, strict=True)))
            number = exact.get(tuple(cell)) or computed(float(table[tuple(cell)]))
            yield expansion_of(structure).ratio(term)._replace(conditions=()), number


def _identify_atoms(program: Program, knowledge: Knowledge, atoms: set[int]) -> None:
    """ID on each atom that is a c-factor. It uses independences inside a district, which the types ignore."""
    graph, evaluator = observed_graph(knowledge.structure), Evaluator(knowledge)
    if graph != valued_graph(knowledge.structure):
        return
    tables: dict[frozenset[str], Table | None] = {}
    for atom in sorted(atoms):
        slots = program.expansion.atoms[atom]
        pairs = {pair for (v, row), value in slots for pair in (*zip(graph.parents[v], row, strict=True), (v, value))}
        values, members = dict(pairs), frozenset(variable for (variable, _), _ in slots)
        if len(values) < len(pairs) or members.isdisjoint(graph.siblings):
            continue
        try:
            if members not in tables:
                tables[members] = None
                tables[members] = evaluator.c_factor(c_factor(graph, members), tuple(values))
            if (table := tables[members]) and all(values[each] in knowledge.codes(each) for each in table.names):
                chance = float(table.cells[tuple(knowledge.codes(each).index(values[each]) for each in table.names)])
                if chance == chance:
                    program.known[atom] = computed(chance).widened(8 * chance * (knowledge.error + COMPUTED))
        except (Blocked, Inapplicable):
            continue


def _one_hidden_cause_each(program: Program, atoms: Iterable[int]) -> bool:
    """Whether types lose nothing. They treat a district as having one hidden cause, which is weaker than several."""
    graph = valued_graph(program.expansion.structure)
    used = {variable for atom in atoms for (variable, _), _ in program.expansion.atoms[atom]}
    found = {frozenset(graph.district(name, used)) for name in used.intersection(graph.siblings)}
    return all(len(district) == 1 or any(district <= group for group in graph.hidden) for district in found)


def finished(program: Program, wanted: list[Polynomial]) -> tuple[Program, list[Polynomial], bool]:
    """The part of the program that a solver needs, the wanted polynomials on it, and whether it is exact."""
    wanted = [substituted(each, program.known) for each in wanted]
    whole = replace(program, zero=program.zero + program.pins())
    near = whole.near(wanted)
    exact = _one_hidden_cause_each(program, atoms_in(near.constraints + wanted))
    if exact:
        return near, wanted, True
    whole.zero, whole.at_most_zero, wanted = (
        [_joined(program, p) for p in kind] for kind in (whole.zero, whole.at_most_zero, wanted)
    )
    return whole.near(wanted), wanted, False


def _joined(program: Program, polynomial: Polynomial) -> Polynomial:
    """Write a product of atoms on separate variables of one district as the atom of them all, which is linear."""
    expansion, graph = program.expansion, valued_graph(program.expansion.structure)
    result = []
    for monomial, coefficient in polynomial.items():
        atoms = [expansion.atoms[atom] for atom in monomial]
        members = [{variable for (variable, _), _ in atom} for atom in atoms]
        apart = all(
            a.isdisjoint(b) and not any(g & a and g & b for g in graph.hidden)
            for a, b in itertools.combinations(members, 2)
        )
        merged: dict[str, Atom] = {}
        for atom, names in zip(atoms, members, strict=True):
            district = min(graph.district(min(names)))
            merged[district] = merged.get(district, frozenset()) | atom
        result.append(
            (coefficient, {tuple(sorted(map(expansion.number, merged.values()))) if apart else monomial: UNIT})
        )
    return added(*result)
