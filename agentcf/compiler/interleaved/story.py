"""What has been read so far."""

from dataclasses import dataclass, field, replace

from agentcf.compiler.interleaved.meaning import Variable
from agentcf.compiler.interleaved.notation import Link, Mention, Rate, Rule, gives_amount, is_operand, mentions


@dataclass
class Story:
    variables: dict[str, Variable] = field(default_factory=dict)
    opposites: dict[str, str] = field(default_factory=dict)
    """Names that are only the negation of another."""
    populations: set[str] = field(default_factory=set)
    """The stems of what is counted, as "patients" is in "30% of patients"."""
    statements: list[Rate | Rule | Link] = field(default_factory=list)
    transcript: str = ""
    assumptions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unspoken: frozenset[str] = frozenset()
    """Variables from earlier turns of a chat that this turn does not speak of. A new line cannot name them."""

    @property
    def rates(self) -> list[Rate]:
        return [each for each in self.statements if isinstance(each, Rate)]

    @property
    def rules(self) -> list[Rule]:
        return [each for each in self.statements if isinstance(each, Rule)]

    @property
    def links(self) -> list[Link]:
        return [each for each in self.statements if isinstance(each, Link)]

    @property
    def last_effect(self) -> Mention | None:
        last = self.statements[-1] if self.statements else None
        return last.event if isinstance(last, Rate) else last.effect if isinstance(last, Rule) else None

    def in_view(self) -> "Story":
        return replace(
            self, variables={name: each for name, each in self.variables.items() if name not in self.unspoken}
        )

    def defined(self) -> set[str]:
        return {rate.event.name for rate in self.rates} | {rule.effect.name for rule in self.rules}

    def edges(self) -> list[tuple[str, str]]:
        """Each cause with its effect. A rate against a stated arrow is a diagnosis, and adds no edge."""
        stated = [(link.cause, link.effect) for link in self.links if not link.hidden]
        stated += [(cause.name, rule.effect.name) for rule in self.rules for cause in mentions(rule.body)]
        implied = [(cause.name, rate.event.name) for rate in self.rates for cause in mentions(rate.given)]
        return list(dict.fromkeys(stated + [edge for edge in implied if edge[::-1] not in stated]))

    def amounts(self) -> set[str]:
        """The variables that are certainly numbers."""
        names = {name for name, variable in self.variables.items() if variable.numeric}
        for rule in self.rules:
            if gives_amount(rule.body) or (len(rule.body) == 1 and str(rule.body[0]) in names):
                names.add(rule.effect.name)
        return names

    def operands(self) -> set[str]:
        """The inputs used in arithmetic. Each is a number, unless the text treats it as true or false."""
        used = {
            term.name
            for rule in self.rules
            for index, term in enumerate(rule.body)
            if isinstance(term, Mention) and is_operand(rule.body, index)
        }
        return used - self.defined()

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
