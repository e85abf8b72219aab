"""What a text is read against: a chat's story so far, a given model or function, or the router's subjects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from agentcf.language import Model, parse
from agentcf.language.answer import Reading
from agentcf.language.expression import Expr, names_in, term
from agentcf.language.functions.program import Program
from agentcf.language.model import structure_of
from agentcf.language.printer import unparse
from agentcf.language.query import check_query, read_events, read_query
from agentcf.language.record import Part
from agentcf.language.statements import Statement


class Question(Part):
    query: str
    asked: str = ""
    """The words that it came from."""
    yes_no: bool = False
    """Whether it asks if the query's event holds, not how likely it is."""
    unit: str = ""

    @property
    def expression(self) -> Expr:
        return read_query(self.query)


class Story(Part):
    """A causal model, the case at hand, and the last question."""

    lines: tuple[Reading, ...] = ()
    observed: tuple[str, ...] = ()
    """What happened in the case, as events."""
    question: Question | None = None
    assumptions: tuple[str, ...] = ()
    """What the reading takes for granted, beyond the lines marked `assume`."""
    written_by: str | None = None
    """The language model that wrote some of the lines."""

    @property
    def model(self) -> Model:
        return parse(model_text(self.lines))

    @property
    def events(self) -> tuple[Expr, ...]:
        return tuple(event for each in self.observed for event in read_events(each))

    def having(self, **parts: object) -> Self:
        return self.model_copy(update=parts)

    def observing(self, events: Iterable[Expr]) -> Self:
        return self.having(observed=tuple(dict.fromkeys(map(unparse, events))))

    def check(self) -> None:
        """Raise unless the lines are a model, the events are about its variables, and the question is a query."""
        structure = structure_of(self.model) if self.lines or self.observed else None
        if structure and self.observed:
            check_query(term("abduce", self.events), structure)
        if self.question:
            read_query(self.question.query)


class Listing(NamedTuple):
    """A subject of the router's, as a language model is shown it."""

    kind: str
    name: str
    parts: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}: {self.parts}"

    @property
    def is_only_named(self) -> bool:
        """A causal model is asked in a reading of its own."""
        return self.kind == "model"


@dataclass(frozen=True)
class Context:
    """At most one of `story`, `model`, `program` and `subjects` is given."""

    story: Story | None = None
    """A chat's. Only then may a text ask nothing."""
    model: Model | None = None
    program: Program | None = None
    subjects: Sequence[Listing] = ()
    deterministic: bool = False
    details: dict[str, object] = field(default_factory=dict)
    """More about the subjects, for a language model that can afford to read it."""


@dataclass(frozen=True)
class Interpretation:
    story: Story
    questions: tuple[Question, ...] = ()
    """What the text itself asks. The last one is the story's."""
    is_new_story: bool = False
    warnings: tuple[str, ...] = ()
    given: Model | None = None
    """The model, if it is the user's own and not the story's lines."""


def model_text(lines: Iterable[Reading]) -> str:
    return "".join(f"{each.line}  # {each.sentence}\n" if each.sentence else f"{each.line}\n" for each in lines)


def reading_of(statement: Statement) -> Reading:
    return Reading(line="assume " * statement.assumed + statement.body(), sentence=statement.note)


def updated(events: Sequence[Expr], news: Sequence[Expr], forgotten: Iterable[str] = ()) -> tuple[Expr, ...]:
    """The news takes the place of what was known about the same variables."""
    stale = {*forgotten, *(name for event in news for name in names_in(event))}
    kept = [event for event in events if event in news or stale.isdisjoint(names_in(event))]
    return tuple(dict.fromkeys([*kept, *news]))
