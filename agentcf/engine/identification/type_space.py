"""The unknowns of a program: the chance of each response type that its atoms can tell apart."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np
from scipy import linalg, sparse

from agentcf.engine.errors import Inapplicable
from agentcf.engine.graph import connected_components
from agentcf.engine.identification.ball_arithmetic import Ball
from agentcf.engine.identification.response_types import Expansion, Floats, Slot
from agentcf.engine.identification.row_reduction import Row
from agentcf.engine.values import domain
from agentcf.language.arithmetic import Array

MAX_TYPES = 70_000
MAX_ENTRIES = 3 * 10**7
MAX_IDENTITIES = 600


def blocks_of(expansion: Expansion, atoms: Iterable[int]) -> list[list[int]]:
    """Atoms grouped by shared slots. Any distributions for the blocks extend to one for the whole district."""
    atoms = sorted(atoms)
    sharing: dict[Slot, list[int]] = {}
    for atom in atoms:
        for slot, _ in expansion.atoms[atom]:
            sharing.setdefault(slot, []).append(atom)
    return connected_components(atoms, sharing.values())


def _types(expansion: Expansion, block: list[int]) -> Array:
    """A 0/1 matrix: which of the block's atoms hold under each distinct response type."""
    everything = (1 << len(block)) - 1
    demands: dict[Slot, dict[float, int]] = {}
    for place, atom in enumerate(block):
        for slot, value in expansion.atoms[atom]:
            by_value = demands.setdefault(slot, {})
            by_value[value] = by_value.get(value, 0) | 1 << place
    order = {name: at for at, name in enumerate(expansion.structure.variables)}
    # A type is known only by the atoms that it leaves standing, so slots that no standing atom reads do not split it.
    types = {everything}
    for slot in sorted(demands, key=lambda slot: (order[slot[0]], slot[1])):
        indifferent = everything & ~sum(demands[slot].values())
        masks = {indifferent | demands[slot].get(value, 0) for value in domain(expansion.structure.variables[slot[0]])}
        types = {standing & mask for standing in types for mask in masks}
        if len(types) > MAX_TYPES or len(types) * len(block) > MAX_ENTRIES:
            raise Inapplicable(f"`{slot[0]}` and the variables confounded with it have too many response types")
    width = (len(block) + 7) // 8
    packed = np.frombuffer(b"".join(standing.to_bytes(width, "little") for standing in sorted(types)), np.uint8)
    return np.unpackbits(packed.reshape(-1, width), axis=1, count=len(block), bitorder="little").T


def identities(expansion: Expansion, atoms: Iterable[int]) -> Iterator[Row]:
    """The linear equations that atoms meet in every model, such as that a slot's chances sum to 1 (column -1)."""
    cache = expansion.structure.cache.setdefault("identities", {})
    for block in blocks_of(expansion, atoms):
        if (key := tuple(block)) not in cache:
            cache[key] = list(_identities(block, _types(expansion, block))) if len(block) <= MAX_IDENTITIES else []
        yield from cache[key]


def _identities(block: list[int], types: Array) -> Iterator[Row]:
    """Found in floats, and kept only if they hold in whole numbers."""
    rows = np.vstack([types, np.ones(types.shape[1])])
    gram = rows @ rows.T
    _, upper, order = linalg.qr(gram, pivoting=True)
    rank = int((np.abs(upper.diagonal()) > 1e-10 * abs(upper[0, 0])).sum())
    weights = linalg.solve_triangular(upper[:rank, :rank], upper[:rank, rank:])
    whole = np.rint(720 * np.vstack([weights, -np.eye(len(rows) - rank)]))
    names = np.array([*block, -1])[order].tolist()
    for column in whole[:, ~(gram[:, order] @ whole).any(axis=0)].T.astype(int).tolist():
        yield {name: Ball(Fraction(entry, 720)) for name, entry in zip(names, column, strict=True) if entry}


class Space:
    def __init__(self, expansion: Expansion, atoms: Iterable[int]) -> None:
        self.blocks = blocks_of(expansion, atoms)
        self.row = {atom: row for row, atom in enumerate(atom for block in self.blocks for atom in block)}
        cache = expansion.structure.cache.setdefault("types", {})
        cache.update({key: _types(expansion, block) for block in self.blocks if (key := tuple(block)) not in cache})
        tables = [cache[tuple(block)] for block in self.blocks]
        rows, columns, self.spans = [np.zeros(0, int)], [np.zeros(0, int)], []
        height = self.size = 0
        for table in tables:
            row, column = table.nonzero()
            rows.append(row + height)
            columns.append(column + self.size)
            self.spans.append(slice(self.size, self.size + table.shape[1]))
            height, self.size = height + table.shape[0], self.size + table.shape[1]
        row, column = np.concatenate(rows), np.concatenate(columns)
        self.holds = sparse.csr_array((np.ones(len(row)), (row, column)), shape=(height, self.size))
        """Atoms by types."""
        block = np.repeat(np.arange(len(tables)), [table.shape[1] for table in tables])
        self.totals = sparse.csr_array(
            (np.ones(self.size), (block, np.arange(self.size))), shape=(len(tables), self.size)
        )
        """Blocks by types. Each block's chances sum to 1."""

    def tangents(self, polynomials: list[Floats], point: Array | None = None) -> tuple[Array, Array]:
        """Each polynomial's value and its gradient over the atoms. With no point, the constant and linear parts."""
        chances = [0.0] * len(self.row) if point is None else (self.holds @ point).tolist()
        values, gradients = np.zeros(len(polynomials)), np.zeros((len(polynomials), len(self.row)))
        for place, polynomial in enumerate(polynomials):
            for monomial, coefficient in polynomial.items():
                rows = [self.row[atom] for atom in monomial]
                for at, row in enumerate(rows):
                    slope = coefficient
                    for other in rows[:at] + rows[at + 1 :]:
                        slope *= chances[other]
                    gradients[place, row] += slope
                values[place] += slope * chances[rows[-1]] if rows else coefficient
        return values, gradients

    def linear(self, polynomials: list[Floats]) -> sparse.csr_array:
        """Linear polynomials as rows over the types, and a last column for the constant."""
        constants, gradients = self.tangents(polynomials)
        return sparse.hstack(
            [sparse.csr_array(gradients) @ self.holds, sparse.csr_array(constants[:, None])], format="csr"
        )

    def random_point(self, rng: np.random.Generator) -> Array:
        point = rng.gamma(2.0, size=self.size)
        normalised: Array = point / (self.totals.T @ (self.totals @ point))
        return normalised
