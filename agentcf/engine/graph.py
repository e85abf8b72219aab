"""The causal graph with hidden causes: latent projection, districts and d-separation."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from agentcf.language.structure import Structure, reach

T = TypeVar("T")


@dataclass(frozen=True)
class Graph:
    parents: dict[str, tuple[str, ...]]
    """In causal order."""
    hidden: tuple[frozenset[str], ...] = ()
    """The variables that each hidden cause reaches. Hidden causes are independent of each other."""

    @cached_property
    def children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {name: [] for name in self.parents}
        for name, parents in self.parents.items():
            for parent in parents:
                children[parent].append(name)
        return children

    @cached_property
    def siblings(self) -> dict[str, set[str]]:
        """For each confounded variable, those that share a hidden cause with it."""
        siblings: dict[str, set[str]] = {}
        for group in self.hidden:
            for name in group:
                siblings.setdefault(name, set()).update(group - {name})
        return siblings

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.parents)}

    def ordered(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(names, key=self.position.__getitem__))

    def ancestors(self, names: Iterable[str], within: Collection[str] | None = None) -> set[str]:
        """The variables and everything upstream of them, along paths that stay `within` a set."""
        return reach(names, self.parents, within)

    def descendants(self, names: Iterable[str]) -> set[str]:
        return reach(names, self.children)

    def district(self, name: str, within: Collection[str] | None = None) -> set[str]:
        """The variables joined to one by a chain of hidden causes: its c-component."""
        return reach([name], self.siblings, within)

    def blanket(self, name: str, earlier: Collection[str]) -> tuple[str, ...]:
        """Those of the `earlier` variables that make the rest of them irrelevant to this one (Tian)."""
        district = self.district(name, earlier)
        return self.ordered(district.union(*(self.parents[member] for member in district)) - {name})

    def without_arrows_out_of(self, names: Collection[str]) -> "Graph":
        return Graph({v: tuple(p for p in ps if p not in names) for v, ps in self.parents.items()}, self.hidden)

    def after_setting(self, names: Collection[str]) -> "Graph":
        hidden = tuple(kept for group in self.hidden if len(kept := group.difference(names)) > 1)
        return Graph({v: () if v in names else ps for v, ps in self.parents.items()}, hidden)

    def project(self, latent: Collection[str]) -> "Graph":
        """The latent projection: the same causal claims, on the other variables alone."""
        if not latent:
            return self
        through: dict[str, tuple[str, ...]] = {}
        for name, parents in self.parents.items():
            through[name] = tuple({seen: None for p in parents for seen in (through[p] if p in latent else (p,))})
        reached: dict[str, frozenset[str]] = {}
        for name in reversed(self.parents):
            below = (reached[child] for child in self.children[name]) if name in latent else ([name],)
            reached[name] = frozenset().union(*below)
        groups = [*self.hidden, *({name} for name in self.parents if name in latent)]
        hidden = {frozenset().union(*(reached[name] for name in group)): None for group in groups}
        return Graph(
            {name: parents for name, parents in through.items() if name not in latent},
            tuple(group for group in hidden if len(group) > 1),
        )

    def connected(self, start: Iterable[str], given: Collection[str]) -> set[str]:
        """The variables that an open path joins to `start`, those in `given` included where it reaches them."""
        stack = [(name, False) for name in start]
        seen = set(stack)
        while stack:
            name, entered_by_arrowhead = stack.pop()
            steps = [] if name in given else [(child, True) for child in self.children[name]]
            # A walk may turn back at an observed descendant, which is how that opens a collider above it.
            if entered_by_arrowhead == (name in given):
                steps += [(parent, False) for parent in self.parents[name]]
                steps += [(sibling, True) for sibling in self.siblings.get(name, ())]
            stack += [step for step in steps if step not in seen]
            seen.update(steps)
        return {name for name, _ in seen}

    def separated(self, left: Iterable[str], right: Iterable[str], given: Collection[str] = ()) -> bool:
        return self.connected(left, set(given)).isdisjoint(right)


def full_graph(structure: Structure) -> Graph:
    """Every variable, latent ones included."""
    if "full graph" not in structure.cache:
        parents = {name: variable.parents for name, variable in structure.variables.items()}
        structure.cache["full graph"] = Graph(parents, tuple(dict.fromkeys(map(frozenset, structure.confounded))))
    graph: Graph = structure.cache["full graph"]
    return graph


def valued_graph(structure: Structure) -> Graph:
    """The variables that have values: all but the latent ones about which nothing is said."""
    if "valued graph" not in structure.cache:
        unbounded = {name for name, variable in structure.variables.items() if variable.latent and variable.unbounded}
        structure.cache["valued graph"] = full_graph(structure).project(unbounded)
    graph: Graph = structure.cache["valued graph"]
    return graph


def observed_graph(structure: Structure) -> Graph:
    graph = valued_graph(structure)
    return graph.project({name for name in graph.parents if structure.variables[name].latent})


def connected_components(members: Iterable[T], links: Iterable[Sequence[T]]) -> list[list[T]]:
    leader = {member: member for member in members}

    def find(member: T) -> T:
        while leader[member] != member:
            leader[member] = leader[leader[member]]
            member = leader[member]
        return member

    for link in links:
        for other in link[1:]:
            leader[find(other)] = find(link[0])
    groups: dict[T, list[T]] = {}
    for member in leader:
        groups.setdefault(find(member), []).append(member)
    return list(groups.values())
