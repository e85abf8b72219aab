"""Turns, undo and saving. The state changes in one assignment, last, so a failed or cancelled turn leaves no mark."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from agentcf.agent.chat.file import Checkpoint, read_chat, write_chat
from agentcf.agent.router import Router
from agentcf.compiler.answering import abstention, answer_to
from agentcf.compiler.context import Context, Interpretation, Story, reading_of
from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.merging import statement_of, subject_of
from agentcf.compiler.queries import with_case
from agentcf.compiler.repair_loop import Unsure, compile_text
from agentcf.compiler.typed import is_notation, read_typed
from agentcf.errors import AgentCFError, DataError, ModelError, QueryError
from agentcf.language import Answer, Model, parse, save
from agentcf.language.answer import Route
from agentcf.language.expression import names_in
from agentcf.language.query import read_events

MOST_STEPS = 50
"""How far back undo reaches."""
MODEL_ENDINGS = (".causal", ".json")


@dataclass(frozen=True)
class Turn:
    before: Story
    after: Story
    answer: Answer | None = None
    """None if nothing has been asked yet."""
    is_new_story: bool = False
    warnings: tuple[str, ...] = ()
    is_unsure: bool = False
    """Then nothing changed, and the answer is an abstention that shows the best reading."""


class Conversation:
    """A method that raises, for whatever reason, has changed nothing."""

    def __init__(self, router: Router, model: Model | None = None, *, deterministic: bool = False) -> None:
        self.router = router
        self.deterministic = deterministic
        lines = tuple(map(reading_of, model.statements)) if model else ()
        self.steps: tuple[Checkpoint, ...] = (Checkpoint(said="", context=Story(lines=lines)),)
        """The state at the start, and after each turn that changed it."""
        self._unsure: tuple[str, Interpretation, str] | None = None
        """What was just said, a reading of it that was not trusted, and by whom."""

    @classmethod
    def resume(cls, router: Router, path: str | os.PathLike[str]) -> Self:
        saved = read_chat(Path(path))
        conversation = cls(router, deterministic=saved.deterministic)
        conversation.steps = saved.steps
        return conversation

    @property
    def context(self) -> Story:
        return self.steps[-1].context

    def say(self, text: str) -> Turn:
        """English, model lines or a query. Only English reaches the language model."""
        if is_notation(text) and self._unsure:
            said, read, llm = self._unsure
            corrected = read_typed(text, read.story)
            asked = corrected.questions or read.questions
            return self._take(
                f"{said}\n{text}", replace(corrected, questions=asked, is_new_story=read.is_new_story), llm
            )
        if is_notation(text):
            return self._take(text, read_typed(text, self.context))
        client, self._unsure = self.router.connect(), None
        context = Context(story=self.context, deterministic=self.deterministic)
        try:
            outcome = client.run(compile_text(text, context, client.is_tuned))
        except Unsure as why:
            if why.best is None:
                raise
            self._unsure = (text, why.best, client.provider.name)
            return Turn(self.context, self.context, abstention(str(why), why.best), is_unsure=True)
        assert outcome.read is not None
        return self._take(text, outcome.read, client.provider.name, outcome.answer)

    def accept(self) -> Turn:
        """Take the reading of the last turn after all."""
        if self._unsure is None:
            raise AgentCFError("No reading is waiting to be accepted.")
        return self._take(*self._unsure)

    def observe(self, events: str) -> Turn:
        """Make these the case's only observations."""
        context = with_case(self.context, read_events(events) if events.strip() else ())
        return self._take(f"/seen {events}", Interpretation(context))

    def rewrite(self, text: str) -> Turn:
        """Replace the whole model."""
        lines = tuple(map(reading_of, parse(text).statements))
        return self._take("/edit", Interpretation(self.context.having(lines=lines)))

    def drop(self, which: str) -> Turn:
        """Remove a line by its number, or those that describe a variable. If others need it, it stays as an input."""
        lines = self.context.lines
        named = [each for number, each in enumerate(lines, 1) if which in (str(number), subject_of(statement_of(each)))]
        if not named:
            raise ModelError(f"The model has no line or variable `{which}`. /show numbers the lines.")
        rest = "\n".join(str(statement_of(each)) for each in lines if each not in named)
        inputs = [each for each in read_typed(rest, Story()).story.lines if each.line not in rest.splitlines()]
        context = self.context.having(lines=(*inputs, *(each for each in lines if each not in named)))
        return self._take(f"/drop {which}", Interpretation(context))

    def start_anew(self) -> None:
        self._commit("/new", Story())

    def undo(self) -> tuple[str, Turn]:
        """What is taken back, and the change. Claims already logged stay logged."""
        if len(self.steps) == 1:
            raise AgentCFError("There is nothing to undo.")
        *earlier, last = self.steps
        self.steps, self._unsure = tuple(earlier), None
        return last.said, Turn(last.context, self.context)

    def save(self, path: str | os.PathLike[str]) -> None:
        """The model alone if the name ends in `.causal` or `.json`, and otherwise the whole chat."""
        if Path(path).suffix.lower() not in MODEL_ENDINGS:
            write_chat(Path(path), self.steps, self.deterministic)
        elif self.context.lines:
            save(self.context.model, path)
        else:
            raise DataError("There is no model to save yet.")

    def _take(
        self, said: str, understood: Interpretation, llm: str | None = None, answer: Answer | None = None
    ) -> Turn:
        """`answer` is that to `understood`, if it has been computed."""
        before, after = self.context, understood.story
        if after.lines != before.lines:
            after = _without_lost_events(after)
            answer = answer if after == understood.story else None
            after = after.having(written_by=llm or after.written_by)
        is_revised = (after.lines, after.observed) != (before.lines, before.observed)
        if not (is_revised or understood.questions or understood.is_new_story):
            raise CannotCompile(" ".join(["That changes nothing, and asks nothing.", *understood.warnings]))
        after.check()
        try:
            answer = answer or answer_to(replace(understood, story=after))
        except QueryError as error:
            # A change to the model stands even if the earlier question no longer fits it.
            if understood.questions or after.lines == before.lines:
                query = after.question.query if after.question else ""
                raise type(error)(f"I read that as `{query}`, which has no answer. {error}") from None
            answer = Answer(status="abstained", reason=f"The last question no longer fits the model. {error}")
        else:
            answer = answer and self._logged(answer.model_copy(update={"llm": llm}), after)
        self._commit(said, after)
        return Turn(before, after, answer, understood.is_new_story, understood.warnings)

    def _logged(self, answer: Answer, context: Story) -> Answer:
        route: Route = "llm" if context.written_by else "model"
        asked = context.question.asked if context.question else None
        return self.router.log(answer, route=route, question=asked or None)

    def _commit(self, said: str, context: Story) -> None:
        self._unsure = None
        if context != self.context:
            self.steps = (*self.steps[-MOST_STEPS:], Checkpoint(said=said, context=context))


def _without_lost_events(context: Story) -> Story:
    """An observation goes with the variable that it was about."""
    names = {*context.model.variables} if context.lines else set()
    return context.observing(each for each in context.events if names.issuperset(names_in(each)))
