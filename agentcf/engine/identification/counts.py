"""Facts from counts, as samples: those of one rate are pooled, and those of one table share their trials."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from agentcf.engine.identification.ball_arithmetic import Ball
from agentcf.engine.identification.equivalence import complement, events_in, semantic_key
from agentcf.engine.identification.facts import NumericFact, estimate
from agentcf.errors import ModelError
from agentcf.language.printer import unparse
from agentcf.language.structure import Structure
from agentcf.quoting import quote

CONFLICT = 1e-5
"""Counts of one rate conflict if a likelihood-ratio test gives them a p-value below this."""


class Rate(NamedTuple):
    successes: int
    trials: int
    stating: list[tuple[int, bool]]
    """The places of the facts that state it, and whether each states its complement."""


class Tally(NamedTuple):
    """Rates that exclude each other, out of the same trials."""

    rates: list[Rate]

    @property
    def counts(self) -> list[int]:
        """One for each rate, and a last one for the trials that none of them counts."""
        counts = [rate.successes for rate in self.rates]
        return [*counts, self.rates[0].trials - sum(counts)]


def rates_of(structure: Structure, facts: Sequence[NumericFact]) -> list[Rate]:
    """In an order that does not depend on that of the lines. Raises `ModelError` if counts of one rate conflict."""
    counted = sorted((unparse(c.quantity), at) for at, c in enumerate(facts) if c.trials and not c.from_data)
    groups: dict[Hashable, list[tuple[int, bool]]] = {}
    for _, place in counted:
        quantity = facts[place].quantity
        if (opposite := semantic_key(structure, complement(structure, quantity))) in groups:
            groups[opposite].append((place, True))
        else:
            groups.setdefault(semantic_key(structure, quantity), []).append((place, False))
    return [_pooled(structure, facts, stating) for stating in groups.values()]


def _pooled(structure: Structure, facts: Sequence[NumericFact], stating: list[tuple[int, bool]]) -> Rate:
    sides: dict[bool, list[tuple[int, int]]] = {False: [], True: []}
    for place, flipped in stating:
        trials = round(facts[place].trials or 0)
        count = round(facts[place].value.mid * trials)
        sides[flipped].append((trials - count if flipped else count, trials))
    for sample in sides[False]:  # 18 of 20 that pass and 2 of 20 that fail are one sample.
        if sample in sides[True]:
            sides[True].remove(sample)
    samples = sides[False] + sides[True]
    count, trials = sum(k for k, _ in samples), sum(n for _, n in samples)
    if len(samples) > 1:
        from scipy.special import chdtrc

        deviance = 2 * (sum(_log_likelihood(*sample) for sample in samples) - _log_likelihood(count, trials))
        if chdtrc(len(samples) - 1, max(deviance, 0.0)) < CONFLICT:
            named = "; ".join(quote(facts[place].label, 120) for place, _ in sorted(stating)[:8])
            raise ModelError(
                f"{f'{structure.source}: ' * bool(structure.source)}These counts of one rate conflict, by more than "
                f"sampling error explains: {named}. Correct a number, or add the variable or the `<->` that makes "
                "them differ."
            )
    return Rate(count, trials, stating)


def _log_likelihood(count: int, trials: int) -> float:
    return sum(each * math.log(each / trials) for each in (count, trials - count) if each)


def pooled(structure: Structure, facts: Sequence[NumericFact]) -> list[NumericFact]:
    """Each count at the maximum-likelihood estimate of its rate."""
    found = list(facts)
    for count, trials, stating in rates_of(structure, facts):
        for place, flipped in stating:
            found[place] = estimate(
                facts[place].quantity, trials - count if flipped else count, trials, facts[place].label
            )
    return found


def tallies_of(structure: Structure, facts: Sequence[NumericFact]) -> list[Tally]:
    tables: dict[Hashable, list[Rate]] = {}
    for rate in rates_of(structure, facts):
        events, given, do = facts[rate.stating[0][0]].quantity.parts
        subjects = frozenset(subject for subject, _ in events_in(structure, events))
        tables.setdefault((subjects, events_in(structure, given), frozenset(do), rate.trials), []).append(rate)
    tallies = (Tally(rates) for rates in tables.values())
    return [each for t in tallies for each in ([t] if t.counts[-1] >= 0 else [Tally([rate]) for rate in t.rates])]


def reweighted(facts: Sequence[NumericFact], tally: Tally, weights: Sequence[float]) -> dict[int, NumericFact]:
    """The tally's facts, had its counts been these weights. Beside the other facts, they then give way freely."""
    whole, found = sum(map(Fraction, weights)), {}
    for rate, weight in zip(tally.rates, weights, strict=False):
        for place, flipped in rate.stating:
            share = Fraction(weight) / whole
            found[place] = replace(
                facts[place], value=Ball(1 - share if flipped else share), slack=facts[place].slack * 1e3
            )
    return found
