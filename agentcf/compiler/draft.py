"""What a compilation gives: lines with their sentences, and a query."""

from dataclasses import dataclass

from agentcf.errors import AgentCFError
from agentcf.language.answer import Reading


class CannotCompile(AgentCFError):
    """The question could not be made into a model and a query. The message says what is missing."""


@dataclass(frozen=True)
class Draft:
    lines: tuple[Reading, ...]
    query: str
    asked: str
    """The sentences that the query came from."""
    yes_no: bool = False
    """Whether the question asks if the query's event holds, not how likely it is."""
    assumptions: tuple[str, ...] = ()
    """What the reading takes for granted, beyond the lines marked `assume`."""
    warnings: tuple[str, ...] = ()

    @property
    def model(self) -> str:
        return model_text(self.lines)


def model_text(lines: tuple[Reading, ...]) -> str:
    return "".join(f"{each.line}  # {each.sentence}\n" if each.sentence else f"{each.line}\n" for each in lines)
