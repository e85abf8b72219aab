"""The sampling error of an answer that rests on counts or data: run the gate again on resampled ones."""

import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from agentcf.engine.finding import Finding
from agentcf.engine.identification.claims import Claim, resampled
from agentcf.engine.identification.gate import Gate
from agentcf.engine.inference.outcome import Impossible, Unsuited
from agentcf.engine.ranges import Span, hull, trivial_range
from agentcf.errors import ModelError
from agentcf.language.expression import Expr

DRAWS = 400
DRAWS_WITH_PROGRAMS = 80
"""Fewer, where each draw solves programs. With 80, the interval leaves out one draw on each side."""
MIN_DRAWS = 40


def bootstrapped(gate: Gate, expr: Expr, found: Finding, claims: list[Claim]) -> Finding:
    """`claims` are the facts as stated, before any was moved."""
    from agentcf.engine.identification.reconcile import reconciled

    settings, sample = gate.settings, gate.knowledge.sample
    sample = sample.on(sample.used) if sample and sample.used else None
    counted, rng = any(claim.trials for claim in claims), np.random.default_rng(settings.seed)
    quick = replace(settings, time_limit=settings.time_limit / MIN_DRAWS)
    deadline, ends = time.monotonic() + 3 * settings.time_limit, list[Span]()
    draws = DRAWS_WITH_PROGRAMS if gate.solved_a_program or found.interval else DRAWS
    for _ in range(draws):
        if time.monotonic() > deadline:
            break
        with suppress(Impossible, Unsuited, ModelError):
            knowledge = gate.knowledge
            if counted:
                knowledge = reconciled(knowledge.with_claims(resampled(claims, rng)), quick.time_limit)[0]
            again = Gate(replace(knowledge, sample=sample and sample.resampled(rng)), quick).determine(expr)
            ends.append((again.low, again.high))
    if len(ends) < MIN_DRAWS:
        warning = f"Only {len(ends)} bootstrap draws finished in the time limit, so the interval is the whole range."
        return replace(found, interval=trivial_range(gate.structure, expr), warning=warning)
    lows, highs = np.array(ends).T
    if sample is None and np.allclose(lows, found.low, atol=0) and np.allclose(highs, found.high, atol=0):
        return found
    interval = float(np.quantile(lows, 0.025, method="lower")), float(np.quantile(highs, 0.975, method="higher"))
    agreeing = "The rows that matter all agree, so the bootstrap cannot show how uncertain this is."
    return replace(
        found,
        method=f"{found.method}, with a bootstrap interval",
        interval=hull(interval, found.interval or (found.low, found.high)),
        warning=agreeing if interval[1] - interval[0] < 1e-12 else found.warning,
    )
