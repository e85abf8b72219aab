"""Checks that some model meets all the facts. If none does, moves rounded and estimated ones as little as will do."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agentcf.engine.identification.claims import Claim
from agentcf.engine.identification.fitting import EXACT, PENALTY, Fit, Fitter
from agentcf.engine.identification.knowledge import Knowledge
from agentcf.engine.identification.program import TOLERANCE, Contradictory, Program, build
from agentcf.engine.identification.responses import (
    Slot,
)
from agentcf.engine.identification.solvers import is_feasible, margin
from agentcf.errors import ModelError
from agentcf.language.tokens import quote

STARTS = 4


def is_consistent(knowledge: Knowledge, seconds: float) -> bool:
    try:
        program = build(knowledge)
        if not (program.constraints or program.positive) and _are_separate_chances(program):
            return True
        program.zero += program.pins()
        if margin(program, program.positive) <= 1e-10:
            return False
    except Contradictory:
        return False
    return program.is_linear or is_feasible(program, seconds) is not False


def _are_separate_chances(program: Program) -> bool:
    """Whether each known atom is one value of one slot, and no slot is given too much. That needs no solver."""
    totals: dict[Slot, list[float]] = {}
    for atom, chance in program.known.items():
        (slot, _), *others = program.expansion.atoms[atom]
        if others:
            return False
        totals.setdefault(slot, []).append(chance)
    variables = program.expansion.structure.variables
    return all(
        sum(chances) <= 1 + TOLERANCE
        and (len(chances) < len(variables[name].values or ()) or sum(chances) >= 1 - TOLERANCE)
        for (name, _), chances in totals.items()
    )


def reconciled(knowledge: Knowledge, seconds: float) -> tuple[Knowledge, list[tuple[Claim, float]]]:
    """Facts that some model meets, and each claim that had to move, with its new number."""
    if not knowledge.claims or is_consistent(knowledge, seconds):
        return knowledge, []
    fitter, rng = Fitter(knowledge, knowledge.claims), np.random.default_rng(0)
    fits = []
    for _ in range(1 if fitter.linear else STARTS):
        fits.append(fitter.fit(rng))
        if fits[-1].excess.max() <= EXACT:
            numbers = fits[-1].values[: len(knowledge.claims)].tolist()
            moved = [
                (claim, number)
                for claim, number in zip(knowledge.claims, numbers, strict=True)
                if _is_off(claim, number)
            ]
            new = dict(moved)
            mended = knowledge.with_claims(
                [replace(claim, number=new.get(claim, claim.number)) for claim in knowledge.claims]
            )
            rounded = any(claim.slack > EXACT for claim in knowledge.claims)
            for candidate in (mended, replace(mended, nested=False))[: 1 + rounded]:
                if is_consistent(candidate, seconds):
                    return candidate, [(claim, number) for claim, number in moved if abs(number - claim.number) > 1e-9]
    raise _contradiction(knowledge, fitter.claims, min(fits, key=lambda fit: fit.excess.sum()), seconds)


def _is_off(claim: Claim, number: float) -> bool:
    if claim.number in (0, 1) and not claim.slack:  # A trace of a chance would make the impossible possible.
        return False
    return number != claim.number and (claim.relation == "=" or (number > claim.number) == (claim.relation == "<="))


def _contradiction(knowledge: Knowledge, claims: Sequence[Claim], fit: Fit, seconds: float) -> ModelError:
    involved = [
        c
        for c, excess, pull in zip(claims, fit.excess, fit.pull, strict=True)
        if excess > EXACT or pull > PENALTY / 1e3
    ]
    if not involved or np.isnan(fit.values).any():  # A fact's condition is impossible. Find the facts that make it so.
        involved = list(knowledge.claims)
        for claim in involved[:64]:
            rest = [other for other in involved if other is not claim]
            involved = involved if not rest or is_consistent(knowledge.with_claims(rest), seconds) else rest
    labels = list(dict.fromkeys(claim.label for claim in involved))
    named = "; ".join(quote(label, 120) for label in labels[:8]) + (
        f"; and {len(labels) - 8} more" if len(labels) > 8 else ""
    )
    source = f"{knowledge.structure.source}: " if knowledge.structure.source else ""
    return ModelError(
        f"{source}No model with these lines meets {'these facts together' if len(labels) > 1 else 'this fact'}, "
        f"even allowing for rounding: {named}. Correct a number, or add the missing `->` or `<->`."
    )
