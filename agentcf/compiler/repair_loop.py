"""The one loop from a text to something checked: draft, check, and send back what fails."""

from collections.abc import Callable
from typing import Protocol

from agentcf.compiler.answering import abstention
from agentcf.compiler.code_blocks import split_code
from agentcf.compiler.context import Context, Interpretation
from agentcf.compiler.draft import CannotCompile, Draft, Rejected
from agentcf.compiler.embedded import EmbeddedReader
from agentcf.compiler.functions import program_in
from agentcf.compiler.hosted import HostedReader
from agentcf.compiler.outcome import MISREADINGS, Outcome, answered, interpretation_of
from agentcf.compiler.text import split_sentences
from agentcf.errors import ModelError, QueryError
from agentcf.language import Answer
from agentcf.llm.exchange import Dialogue

MAX_CHARACTERS = 20_000
MAX_CHARACTERS_TUNED = 3_000
TRIES = 3

Check = Callable[[Draft], object]
"""A caller's own, which raises what is wrong with a draft."""


class Reader(Protocol):
    learns: bool
    """Whether a repair is likelier to be right than the draft before it."""

    def draft(self, problems: list[str], read: Interpretation | None) -> Dialogue[Draft]:
        """The first draft, or after `problems` with the last one, which got as far as `read`, another."""

    def objections(self, outcome: Outcome) -> Dialogue[list[str]]:
        """Why the last draft, which code has accepted, cannot stand."""


class Unsure(CannotCompile):
    """No draft stood. `best` is the likeliest that could be made into a model and a query."""

    def __init__(self, message: str, best: Interpretation | None = None) -> None:
        super().__init__(message)
        self.best = best


def check_question(question: str, tuned: bool) -> None:
    if not isinstance(question, str) or not split_sentences(question[:MAX_CHARACTERS]):
        raise QueryError('The question is empty or is not text. Ask it in English: "... Would ... have happened?"')
    limit = MAX_CHARACTERS_TUNED if tuned else MAX_CHARACTERS
    if len(question) > limit:
        raise QueryError(
            f"The question has {len(question):,} characters, past this language model's limit of {limit:,}. "
            "Put the rules in a model file, and ask about that."
        )


def compile_text(text: str, context: Context, tuned: bool, check: Check | None = None) -> Dialogue[Outcome]:
    check_question(text, tuned)
    sentences = split_sentences(text)
    reader: Reader = (EmbeddedReader if tuned else HostedReader)(sentences, context)
    return (yield from read_by(reader, sentences, context, check))


def read_by(reader: Reader, sentences: list[str], context: Context, check: Check | None = None) -> Dialogue[Outcome]:
    """If no draft stands, `Unsure` holds the one that got furthest, with what was wrong with that one."""
    problems: list[str] = []
    best, furthest, read = Unsure(""), -1, None
    for _ in range(TRIES):
        last, read, outcome, refusal = read, None, None, ""
        try:
            draft = yield from reader.draft(problems, last)
            if draft.cannot_answer.strip():
                raise CannotCompile(" ".join(draft.cannot_answer.split()))
            read = interpretation_of(draft, sentences, context)
            outcome = answered(draft, read, sentences, context)
            if check:
                check(draft)
            if not (problems := (yield from reader.objections(outcome))):
                return outcome
        except MISREADINGS as error:
            problems = [*map(str, error.args)] if isinstance(error, Rejected) else [str(error)]
        except CannotCompile as error:
            if outcome is None:
                raise Unsure(str(error), read or best.best) from error
            refusal = str(error)
        reached = (read is not None) + (outcome is not None)
        if reached > furthest or (reached == furthest and reader.learns):
            best, furthest = Unsure(refusal or f"No reading passed the checks. {' '.join(problems)}", read), reached
        if refusal:
            break
    raise best


def answer_question(text: str, context: Context, tuned: bool) -> Dialogue[Answer]:
    try:
        outcome = yield from compile_text(text, context, tuned)
    except Unsure as why:
        return abstention(str(why), why.best)
    assert outcome.answer is not None
    return outcome.answer


def answer_about_function(question: str, tuned: bool) -> Dialogue[Answer]:
    """Code parses the function, and the language model reads the prose around it."""
    try:
        code, prose = split_code(question)
        context = Context(program=program_in(code, prose))
        return (yield from answer_question(prose, context, tuned))
    except (CannotCompile, ModelError, QueryError) as error:
        return abstention(str(error))
