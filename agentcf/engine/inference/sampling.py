"""Seeded importance sampling, stratified on finite noise, and the exact answer when inversion pins all the noise."""

import itertools
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from agentcf.engine.clock import Deadline, remaining
from agentcf.engine.errors import Impossible, Inapplicable
from agentcf.engine.inference import finite, noise
from agentcf.engine.inference.inversion import Inverter
from agentcf.engine.inference.marginal import Marginal
from agentcf.engine.inference.particles import Particles
from agentcf.engine.inference.proposal import RARE, Proposal, thresholded
from agentcf.engine.twin_network import Network, Node, TwinQuery
from agentcf.engine.values import same
from agentcf.language.arithmetic import Array
from agentcf.language.expression import CONTINUOUS, DISTRIBUTIONS, Expr, draws_in

STRATA_MEMORY = 2**23
SAMPLES_A_STRATUM = 50
MIN_EFFECTIVE_SAMPLES = 100
MAX_NODE_SAMPLES = 2 * 10**8
"""Caps the time on large networks, which get fewer samples."""
PILOT = 2048
MAX_OWN_SETTINGS = 64


class Strata(NamedTuple):
    """The joint values of the finite `nodes` that the rest reads, and their chances given the `settled` evidence."""

    nodes: list[int]
    rows: Array
    chances: Array
    settled: set[int]

    def allot(self, rng: np.random.Generator, size: int) -> tuple[dict[int, Array], Array]:
        """Each particle's values and log weight. Half are shared out by chance, and half evenly."""
        shares = (self.chances + 1 / len(self.chances)) / 2
        row = np.searchsorted(np.cumsum(shares)[:-1], (np.arange(size) + rng.random()) / size)
        with np.errstate(divide="ignore"):
            return dict(zip(self.nodes, self.rows[row].T, strict=True)), np.log(self.chances / shares)[row]


def strata_of(twin: TwinQuery, samples: int) -> Strata | None:
    """None if there is no finite noise, or too many strata for each to get its samples."""
    nodes, rest = twin.network.nodes, _not_finite(twin.network)
    read = {*twin.targets, *(at for index in rest for at in nodes[index].inputs)}
    shared, settled = sorted(read - rest - twin.observed.keys()), twin.observed.keys() - rest
    part = twin.excerpt(shared, settled)
    if rest and any(draws_in(node.expr) for node in part.network.nodes):
        with suppress(Inapplicable):
            rows, weights = finite.joint(part, part.targets, STRATA_MEMORY)
            if len(rows) * SAMPLES_A_STRATUM <= samples:
                return Strata(shared, rows, weights / weights.sum(), settled)
    return None


def _not_finite(network: Network) -> set[int]:
    """The nodes that read noise with no list of values, and those that share any noise with them."""
    draws = [draws_in(node.expr) for node in network.nodes]
    sources = {node.source for node, own in zip(network.nodes, draws, strict=True) if not all(map(_is_listed, own))}
    while True:
        found: set[int] = set()
        for index, node in enumerate(network.nodes):
            if node.source in sources or not found.isdisjoint(node.inputs):
                found.add(index)
        if sources >= (noisy := {network.nodes[index].source for index in found if draws[index]}):
            return found
        sources |= noisy


def _is_listed(draw: Expr) -> bool:
    if (fixed := noise.fixed_parameters(draw)) is None:
        return draw.op not in (*CONTINUOUS, "gumbel_max")
    return noise.support(draw, fixed) is not None


def abduce(
    twin: TwinQuery, rng: np.random.Generator, size: int, strata: Strata | None = None, wide: bool = True
) -> Inverter:
    """Particles whose weighted noise follows its posterior given the evidence. `wide` ones seek out rare causes."""
    particles = Particles(twin, rng, size)
    inverter = Inverter(particles)
    nodes = twin.network.nodes
    unsettled = twin.observed.keys() - (strata.settled if strata else ())
    seen = [(at, nodes[at], twin.observed[at]) for at in sorted(unsettled) if nodes[at].kind != "unknown"]
    if strata:
        values, particles.log_weights = strata.allot(rng, size)
        particles.values |= values
    if wide:
        solved = {key for _, node, _ in seen for key in inverter.reads(node.expr, node, smoothly=True)}
        draws = {(node.source, draw.number) for node in nodes for draw in draws_in(node.expr)}
        particles.proposal = Proposal(rng, size, len(draws), thresholded(twin.network) - solved)
    continuous = {at for at, node, _ in seen if inverter.reads(node.expr, node, smoothly=True)}
    for at, node, value in seen:
        if at in continuous:
            inverter.observe(node, value)
    behind = set(twin.network.upstream(tuple(twin.observed)))
    for at, node, value in seen:
        if at not in continuous:
            alone = len(behind.intersection(twin.network.copies.get(node.source, ()))) == 1
            if not (alone and _weigh_own_noise(particles, node, value)):
                particles.require(same(particles.compute(node.expr, node), value))
    return inverter


def _weigh_own_noise(particles: Particles, node: Node, seen: float) -> bool:
    """Likelihood weighting: draw a discrete observation's own noise from among the settings that explain it."""
    if node.expr.op in DISTRIBUTIONS:
        key, values = (node.source, node.expr.number), particles.parameters(node.expr, node)
        particles.log_weights = particles.log_weights + noise.log_density(node.expr, values, seen)
        if node.expr.op == "gumbel_max":
            with np.errstate(all="ignore"):
                particles.clocks[key] = noise.clocks_given(node.expr, values, seen, particles.rng, particles.size)
        else:
            particles.draws[key] = np.full(particles.size, seen)
        return True
    options = {}
    for draw in draws_in(node.expr):
        fixed = noise.fixed_parameters(draw)
        if draw.op != "gumbel_max" and fixed and (support := noise.support(draw, fixed)) is not None:
            options[node.source, draw.number] = list(zip(support, noise.probability(draw, fixed, support), strict=True))
    if not options or math.prod(map(len, options.values())) > MAX_OWN_SETTINGS:
        return False
    total, ratio = np.zeros(particles.size), np.zeros(particles.size)
    for setting in itertools.product(*options.values()):
        trial = {key: value for key, (value, _) in zip(options, setting, strict=True)}
        chance = math.prod(p for _, p in setting)
        tried = max(chance, RARE / 4) if chance else 0.0  # A rare explanation may matter most in another world.
        share = tried * same(particles.compute(node.expr, node, trial), seen)
        total = total + share
        taken = particles.rng.random(particles.size) * total < share
        ratio = np.where(taken, chance / (tried or 1), ratio)
        for key, value in trial.items():
            particles.draws[key] = np.where(taken, value, particles.draws.get(key, value))
    with np.errstate(divide="ignore"):
        particles.log_weights = particles.log_weights + np.log(total * ratio)
    return True


def weighted(
    twin: TwinQuery,
    read: Callable[[Particles], Sequence[Any]],
    samples: int,
    rng: np.random.Generator,
    memory: int,
    strata: Strata | None = None,
) -> tuple[Array, Array]:
    """Rows of what `read` takes from the particles, and their normalised weights."""
    width = len(twin.network.nodes)
    samples = min(samples, max(MAX_NODE_SAMPLES // width, PILOT))
    batch = max(1, min(50_000, memory // (128 * width), max(MAX_NODE_SAMPLES // 100 // width, PILOT)))
    rows, logs, densities, deadline = [], [], [], Deadline(remaining() * 2 / 3)
    for start in range(0, samples, batch):
        if start and not deadline.left:
            samples = start
            break
        particles = abduce(twin, rng, min(batch, samples - start), strata).particles
        found = np.array([np.broadcast_to(column, particles.size) for column in read(particles)]).T
        assert particles.proposal
        log = particles.log_weights + particles.proposal.log_weights
        # Any normal amount is negative somewhere. Only a search of the far tails would find its log undefined.
        alive = (log > -np.inf) & ~(particles.proposal.far & np.isnan(found).any(axis=1))
        rows.append(found[alive])
        logs.append(log[alive])
        densities.append(particles.densities[alive])
    log, density = np.concatenate(logs), np.concatenate(densities)
    kept = density == density.min(initial=width)
    weights = np.exp(log[kept] - log[kept].max(initial=-np.inf))
    effective = weights.sum() ** 2 / (weights @ weights) if len(weights) else 0.0
    if effective < MIN_EFFECTIVE_SAMPLES:
        raise Inapplicable(
            f"the evidence is so rare, if it is possible, that {samples:,} samples are worth only {effective:.0f}, "
            f"and an answer needs {MIN_EFFECTIVE_SAMPLES}. Raise `samples`, or observe less"
        )
    return np.concatenate(rows)[kept], weights / weights.sum()


def marginal(twin: TwinQuery, samples: int, rng: np.random.Generator, memory: int) -> Marginal:
    target, strata = twin.targets[0], strata_of(twin, samples)
    rows, weights = weighted(twin, lambda particles: [particles.value(target)], samples, rng, memory, strata)
    return Marginal(rows[:, 0], weights, "importance sampling", sampled=True)


def by_inversion(twin: TwinQuery, rng: np.random.Generator) -> Marginal | None:
    """The target's one value, if the evidence pins every draw behind it."""
    inverter = abduce(twin, rng, PILOT if len(twin.network.nodes) < 1000 else 256, wide=False)
    particles, nodes, target = inverter.particles, twin.network.nodes, twin.targets[0]
    alive = particles.log_weights > -np.inf

    def determined(index: int) -> bool:
        draws = inverter.reads(nodes[index].expr, nodes[index]).keys() - inverter.pinned
        return all(nodes[index].expr.op in DISTRIBUTIONS and key[0] == nodes[index].source for key in draws)

    if not alive.any():
        if all(map(determined, twin.observed)):
            raise Impossible
        return None
    if target not in twin.observed and inverter.reads(nodes[target].expr, nodes[target]).keys() - inverter.pinned:
        return None
    values = np.broadcast_to(particles.value(target), particles.size)[alive]
    return (
        Marginal(values[:1], np.ones(1), "inversion") if alive.mean() > 0.02 and same(values, values[0]).all() else None
    )
