"""Many simulated cases at once: their noise, their values and their weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agentcf.engine.inference import noise
from agentcf.engine.inference.proposal import Proposal
from agentcf.engine.twin_network import DrawKey, Node, TwinQuery
from agentcf.engine.values import encode
from agentcf.language.arithmetic import Array, evaluate
from agentcf.language.distributions import parameters
from agentcf.language.expression import CONTINUOUS, Expr


class Particles:
    """Observed nodes hold their observed values. The others are computed when first read."""

    def __init__(self, twin: TwinQuery, rng: np.random.Generator, size: int) -> None:
        self.twin, self.nodes, self.rng, self.size = twin, twin.network.nodes, rng, size
        self.draws: dict[DrawKey, Array] = {}
        self.clocks: dict[DrawKey, Array] = {}
        """The noise of each `gumbel_max`, from which every world makes its own choice."""
        self.values: dict[int, Any] = dict(twin.observed)
        self.log_weights = np.zeros(size)
        self.proposal: Proposal | None = None
        """Where draws come from, if not from their priors. Its weights come on top."""
        self.densities = np.zeros(size, dtype=int)
        """How many observations each particle meets by a density. One that meets more by mass outweighs it."""

    def value(self, index: int) -> Any:
        stack = [index]
        while stack:
            node = self.nodes[stack[-1]]
            if stack[-1] in self.values:
                stack.pop()
            elif waiting := [at for at in node.inputs if at not in self.values]:
                stack += waiting
            else:
                self.values[stack.pop()] = self.compute(node.expr, node)
        return self.values[index]

    def compute(self, expr: Expr, node: Node, trial: Mapping[DrawKey, Any] | None = None) -> Any:
        """A part of a node's mechanism, with `trial` values in place of some of its own draws."""

        def leaf(part: Expr) -> Any:
            if part.op == "text":
                return encode(part.text)
            if part.op == "name":
                return self.value(node.input(part.text))
            key = (node.source, part.number)
            return trial[key] if trial and key in trial else self.draw(part, node)

        def is_real(part: Expr) -> bool:
            if part.op == "name":
                return node.input(part.text) in self.twin.network.continuous
            return part.op in CONTINUOUS

        return evaluate(expr, leaf, is_real)

    def parameters(self, draw: Expr, node: Node) -> list[Any]:
        return [self.compute(parameter, node) for parameter in parameters(draw)]

    def draw(self, draw: Expr, node: Node) -> Array:
        key = (node.source, draw.number)
        if draw.op == "gumbel_max":
            if key not in self.clocks:
                count = len(draw.args) // 2
                self.clocks[key] = (
                    self.proposal.clocks(count) if self.proposal else self.rng.standard_exponential((count, self.size))
                )
            return noise.choose(draw, self.parameters(draw, node), self.clocks[key])
        if key not in self.draws:
            with np.errstate(all="ignore"):
                values = self.parameters(draw, node)
                self.draws[key] = (
                    self.proposal.sample(draw, values, key)
                    if self.proposal
                    else noise.sample(draw, values, self.rng, self.size)
                )
        return self.draws[key]

    def change(self, changed: Mapping[DrawKey, Array]) -> None:
        """Replace some draws, and forget the values that were computed from them."""
        self.draws.update(changed)
        sources = {source for source, _ in changed}
        stale: set[int] = set()
        for index in range(min(self.twin.network.copies[source][0] for source in sources), len(self.nodes)):
            node = self.nodes[index]
            if index in self.values and index not in self.twin.observed:
                moved = not stale.isdisjoint(node.inputs)
                if moved or node.source in sources:
                    stale.add(index)
                    del self.values[index]
                if moved and node.kind == "conditional" and node.source not in sources:
                    self.draws.pop((node.source, node.expr.number), None)

    def require(self, condition: Any) -> None:
        self.log_weights = np.where(condition, self.log_weights, -np.inf)
