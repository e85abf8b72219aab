"""The finite list of values of each variable, found from its mechanism where it has one."""

from collections.abc import Iterator, Mapping

from agentcf.engine.errors import Inapplicable
from agentcf.engine.inference.finite import tables_of
from agentcf.engine.twin_network import Network
from agentcf.engine.values import decode
from agentcf.language.expression import Value, name
from agentcf.language.structure import Structure


class Domains(Mapping[str, tuple[Value, ...] | None]):
    """None for a variable with no short list of values."""

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self.found: dict[str, tuple[Value, ...] | None] = structure.cache.setdefault("domains", {})

    def __getitem__(self, variable: str) -> tuple[Value, ...] | None:
        stated = self.structure.variables[variable]
        if stated.values or not stated.definition:
            return stated.values
        if variable not in self.found:
            network = Network(self.structure)
            index = network.read(name(variable))
            try:
                if network.is_logical(index):
                    self.found[variable] = (0, 1)
                else:
                    tables = tables_of(network)
                    self.found[variable] = tuple(
                        decode(v, None) for v in tables.domains[tables.axis_of[index]] if v == v
                    )
            except Inapplicable:
                self.found[variable] = None
        return self.found[variable]

    def __iter__(self) -> Iterator[str]:
        return iter(self.structure.variables)

    def __len__(self) -> int:
        return len(self.structure.variables)
