"""The part of a mixed network that has only finite noise, worked out exactly so that sampling can stratify on it."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from agentcf.engine.inference import finite, noise
from agentcf.engine.inference.outcome import Unsuited
from agentcf.engine.inference.worlds import Case, Network, draws_in
from agentcf.language.arithmetic import Array
from agentcf.language.expression import CONTINUOUS, Expr

MEMORY = 2**23
SAMPLES_A_STRATUM = 50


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


def strata_of(case: Case, samples: int) -> Strata | None:
    """None if there is no finite noise, or too many strata for each to get its samples."""
    nodes, rest = case.network.nodes, _not_finite(case.network)
    read = {*case.targets, *(at for index in rest for at in nodes[index].inputs)}
    shared, settled = sorted(read - rest - case.observed.keys()), case.observed.keys() - rest
    part = case.excerpt(shared, settled)
    if rest and any(draws_in(node.expr) for node in part.network.nodes):
        with suppress(Unsuited):
            rows, weights = finite.joint(part, part.targets, MEMORY)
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
