"""Checks that some model meets all the facts. If none does, moves rounded and estimated ones as little as will do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from agentcf.engine.clock import Deadline
from agentcf.engine.identification.ball_arithmetic import COMPUTED, UNIT, Ball, computed, total
from agentcf.engine.identification.counts import pooled
from agentcf.engine.identification.facts import NumericFact
from agentcf.engine.identification.knowledge import Knowledge
from agentcf.engine.identification.program import Contradictory, Program, build
from agentcf.engine.identification.response_types import Slot
from agentcf.errors import ModelError
from agentcf.language.arithmetic import Array
from agentcf.quoting import quote

if TYPE_CHECKING:
    from agentcf.engine.identification.fitting import Fit

STARTS = 4
SILENT = 1e-9
"""A move smaller than this is not worth a warning."""
Moves = list[tuple[NumericFact, float]]
"""Each fact that had to move, with its new number."""


def is_consistent(knowledge: Knowledge, deadline: Deadline) -> bool:
    try:
        program = build(knowledge, deadline)
    except Contradictory:
        return False
    if not (program.constraints or program.positive) and _are_separate_chances(program):
        return True
    if program.echelon().is_contradictory:  # By less, perhaps, than a solver in floats would see.
        return False
    from agentcf.engine.identification.linear_program import can_be_positive
    from agentcf.engine.identification.polynomial_program import is_feasible

    program.zero += program.pins()
    if not can_be_positive(program, program.positive, deadline):
        return False
    if program.is_linear:
        return True
    if joint := knowledge.without_the_graph(set()):  # It is linear, and so is checked exactly.
        if not is_consistent(joint[0], deadline):
            return False
        if joint[1]:
            return True
    return is_feasible(program, deadline)


def _are_separate_chances(program: Program) -> bool:
    """Whether each known atom is one value of one slot, and no slot is given too much. That needs no solver."""
    totals: dict[Slot, list[Ball]] = {}
    for atom, chance in program.known.items():
        (slot, _), *others = program.expansion.atoms[atom]
        if others:
            return False
        totals.setdefault(slot, []).append(chance)
    variables = program.expansion.structure.variables
    left = {slot: UNIT - total(chances) for slot, chances in totals.items()}
    return all(
        rest.high >= 0 and (len(totals[slot]) < len(variables[slot[0]].values or ()) or rest.may_be_zero)
        for slot, rest in left.items()
    )


def reconciled(knowledge: Knowledge, seconds: float) -> tuple[Knowledge, Moves]:
    """Facts that some model meets, with the counts of each rate pooled."""
    found = nearest_consistent(knowledge.with_facts(pooled(knowledge.structure, knowledge.facts)), Deadline(seconds))
    pairs = zip(knowledge.facts, found.facts, strict=True)
    return found, [
        (old, new.number)
        for old, new in pairs
        if abs(new.number - old.number) > min(SILENT, 1e-6 * old.value.size or SILENT)
    ]


def nearest_consistent(knowledge: Knowledge, deadline: Deadline) -> Knowledge:
    if not knowledge.facts or is_consistent(knowledge, deadline):
        return knowledge
    for candidate in _widened(knowledge):
        if is_consistent(candidate, deadline):
            return candidate
    from agentcf.engine.identification.fitting import EXACT, Fitter

    fitter, rng = Fitter(knowledge, knowledge.facts, deadline), np.random.default_rng(0)
    fits = []
    for _ in range(1 if fitter.linear else STARTS):
        fits.append(fitter.fit(rng))
        if fits[-1].excess.max() <= EXACT:
            rounded = any(fact.slack > EXACT for fact in knowledge.facts)
            close, loose = (
                knowledge.with_facts(fitted(knowledge.facts, fits[-1].values, error)) for error in (1e-13, 1e-8)
            )
            for candidate in (close, loose, replace(close, nested=False), replace(loose, nested=False))[
                : 2 + 2 * rounded
            ]:
                if is_consistent(candidate, deadline):
                    return candidate
    raise _contradiction(knowledge, fitter.facts, min(fits, key=lambda fit: fit.excess.sum()), deadline)


def _widened(knowledge: Knowledge) -> Iterator[Knowledge]:
    """Long decimals as the spans that round to them: first those of ten digits, then all that end below `SILENT`."""
    last = list(knowledge.facts)
    for digits in (1e-9, 1.0):
        facts = [
            replace(fact, value=fact.value.widened(fact.slack + COMPUTED * fact.value.size))
            if not fact.trials and _is_long(fact, digits)
            else fact
            for fact in knowledge.facts
        ]
        if facts != last:
            yield knowledge.with_facts(last := facts)


def _is_long(fact: NumericFact, digits: float) -> bool:
    is_whole = not fact.value.radius and fact.value.mid == round(fact.value.mid)
    return not is_whole and 0 < fact.slack <= min(SILENT, digits * fact.value.size)


def fitted(facts: Sequence[NumericFact], values: Array, error: float) -> list[NumericFact]:
    """The facts at their values in a fitted model. One that the fit was too coarse to meet keeps its own."""
    found = []
    for fact, number in zip(facts, values.tolist(), strict=False):
        move = number - fact.number
        is_met = fact.relation != "=" and (move > 0) != (fact.relation == "<=")
        if is_met or not abs(move) <= fact.slack * (1 + 1e-6) + 1e-7 * min(fact.value.size, (UNIT - fact.value).size):
            found.append(fact)
        else:
            found.append(replace(fact, value=computed(number).widened(error * abs(number) * (number != 1))))
    return found


def _contradiction(knowledge: Knowledge, facts: Sequence[NumericFact], fit: "Fit", deadline: Deadline) -> ModelError:
    from agentcf.engine.identification.fitting import EXACT, PENALTY

    involved = [
        c for c, excess, pull in zip(facts, fit.excess, fit.pull, strict=True) if excess > EXACT or pull > PENALTY / 1e3
    ]
    if not involved or np.isnan(fit.values).any():  # A fact's condition is impossible. Find the facts that make it so.
        involved = list(knowledge.facts)
        for fact in involved[:64]:
            rest = [other for other in involved if other is not fact]
            involved = involved if not rest or is_consistent(knowledge.with_facts(rest), deadline) else rest
    labels = list(dict.fromkeys(fact.label for fact in involved))
    named = "; ".join(quote(label, 120) for label in labels[:8]) + (
        f"; and {len(labels) - 8} more" if len(labels) > 8 else ""
    )
    source = f"{knowledge.structure.source}: " if knowledge.structure.source else ""
    return ModelError(
        f"{source}No model with these lines meets {'these facts together' if len(labels) > 1 else 'this fact'}, "
        f"even allowing for rounding: {named}. Correct a number, or add the missing `->` or `<->`."
    )
