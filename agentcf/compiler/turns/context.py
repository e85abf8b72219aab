"""What a chat has established so far, and what one more turn makes of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from agentcf.compiler.answering import evaluate_draft
from agentcf.compiler.draft import Draft, model_text
from agentcf.language import Answer, Model, parse
from agentcf.language.answer import Part, Reading
from agentcf.language.expression import Expr, names_in, term
from agentcf.language.model import structure_of
from agentcf.language.printer import unparse
from agentcf.language.query import check_query, read_events, read_query
from agentcf.language.statements import Statement


class Question(Part):
    query: str
    asked: str = ""
    """The words that it came from."""
    yes_no: bool = False

    @property
    def expression(self) -> Expr:
        return read_query(self.query)

    def revised(self, expression: Expr, asked: str | None = None) -> Self:
        return self.model_copy(update={"query": unparse(expression), "asked": asked or self.asked})


class Wording(Part):
    """How the user speaks of the variables, for the small model's reader. It never changes what a line means."""

    glosses: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    opposites: dict[str, str] = {}  # noqa: RUF012
    """Words, joined by underscores, with the variable that they deny."""
    populations: tuple[str, ...] = ()


class Context(Part):
    lines: tuple[Reading, ...] = ()
    observed: tuple[str, ...] = ()
    """What happened in the case at hand, as events."""
    question: Question | None = None
    assumptions: tuple[str, ...] = ()
    """What the reading of the story takes for granted."""
    latest: tuple[str, ...] = ()
    """The lines that the last change to the model brought in, which "make that 20%" is about."""
    written_by: str | None = None
    """The language model that wrote some of the lines."""
    wording: Wording = Wording()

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

    def answer(self, warnings: tuple[str, ...] = ()) -> Answer | None:
        """The answer to the question, if one has been asked."""
        if (question := self.question) is None:
            return None
        draft = Draft(self.lines, question.query, question.asked, question.yes_no, self.assumptions, warnings)
        return evaluate_draft(draft, None)


@dataclass(frozen=True)
class Understood:
    context: Context
    asks: bool = False
    """Whether the turn asks something, as opposed to only telling."""
    is_new_story: bool = False
    warnings: tuple[str, ...] = ()


def reading_of(statement: Statement) -> Reading:
    return Reading(line="assume " * statement.assumed + statement.body(), sentence=statement.note)


def updated(events: Sequence[Expr], news: Sequence[Expr], forgotten: Iterable[str] = ()) -> tuple[Expr, ...]:
    """The news takes the place of what was known about the same variables."""
    stale = {*forgotten, *(name for event in news for name in names_in(event))}
    kept = [event for event in events if event in news or stale.isdisjoint(names_in(event))]
    return tuple(dict.fromkeys([*kept, *news]))
