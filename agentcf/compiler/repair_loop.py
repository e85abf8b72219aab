"""The one loop from a text to something checked: draft, check, and send back what fails."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol, TypeVar

from agentcf.compiler.answering import abstention
from agentcf.compiler.checks import doubts_about, faults_of_draft, faults_of_model, unused_sentences
from agentcf.compiler.code_blocks import split_code
from agentcf.compiler.context import Context, Interpretation
from agentcf.compiler.draft import CannotCompile, Draft, Rejected
from agentcf.compiler.embedded import EmbeddedReader
from agentcf.compiler.functions import program_in
from agentcf.compiler.hosted import HostedReader
from agentcf.compiler.interpreting import interpret
from agentcf.compiler.outcome import answer_in
from agentcf.compiler.text import split_sentences
from agentcf.errors import ModelError, QueryError
from agentcf.language import Answer
from agentcf.language.tokens import Fault
from agentcf.llm.exchange import Dialogue

MAX_CHARACTERS = 20_000
MAX_CHARACTERS_TUNED = 3_000

T = TypeVar("T")


class Reader(Protocol):
    tries: int
    accounts_for_all: bool
    """Whether it lists the sentences that it leaves out. If not, they are for the user to judge."""

    def draft(self, problems: list[str], read: Interpretation | None) -> Dialogue[Draft]:
        """The first draft, or after `problems` with the last one, which got as far as `read`, another."""

    def objections(self, doubts: list[str], read: Interpretation | None) -> Dialogue[list[str]]:
        """Why the last draft, which code has accepted, cannot stand."""


class Unsure(CannotCompile):
    """No draft stood. `best` is the last that could be made into a model and a query."""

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


def compile_text(
    text: str, context: Context, tuned: bool, accept: Callable[[Draft, Interpretation | None], T]
) -> Dialogue[T]:
    """`accept` has the last word on a draft, and raises what is wrong with it. Routing leaves nothing understood."""
    check_question(text, tuned)
    sentences = split_sentences(text)
    reader: Reader = (EmbeddedReader if tuned else HostedReader)(sentences, context)
    return (yield from read_by(reader, sentences, context, accept))


def read_by(
    reader: Reader, sentences: list[str], context: Context, accept: Callable[[Draft, Interpretation | None], T]
) -> Dialogue[T]:
    problems: list[str] = []
    best = read = None
    for _ in range(reader.tries):
        try:
            draft, read = (yield from reader.draft(problems, read)), None
            if draft.cannot_answer.strip():
                raise CannotCompile(" ".join(draft.cannot_answer.split()))
            if faults := list(faults_of_draft(draft, sentences, context)):
                raise Rejected(*faults)
            doubts: list[str] = []
            if not context.subjects:
                best = read = interpret(draft, sentences, context)
                if faults := list(faults_of_model(read, context)):
                    raise Rejected(*faults)
                doubts += doubts_about(draft, sentences, read, context)
                unused = unused_sentences(draft, sentences)
                doubts += [f"Sentence {number} is not used." for number in unused if reader.accounts_for_all]
                warnings = [f'Not used: "{sentences[number - 1]}"' for number in unused]
                best = read = replace(read, warnings=(*read.warnings, *warnings))
            accepted = accept(draft, read)
            if not (problems := (yield from reader.objections(doubts, read))):
                return accepted
        except (Rejected, ModelError, QueryError, Fault) as error:
            problems = [*map(str, error.args)] if isinstance(error, Rejected) else [str(error)]
        except CannotCompile as error:
            raise Unsure(str(error), best) from error
    raise Unsure(f"No reading passed the checks. {' '.join(problems)}", best)


def answer_question(text: str, context: Context, tuned: bool) -> Dialogue[Answer]:
    def answered(draft: Draft, read: Interpretation | None) -> Answer:
        assert read is not None
        answer = answer_in(read, context)
        assert answer is not None
        return answer

    try:
        return (yield from compile_text(text, context, tuned, answered))
    except Unsure as why:
        return abstention(str(why), why.best)


def answer_about_function(question: str, tuned: bool) -> Dialogue[Answer]:
    """Code parses the function, and the language model reads the prose around it."""
    try:
        code, prose = split_code(question)
        context = Context(program=program_in(code, prose))
        return (yield from answer_question(prose, context, tuned))
    except (CannotCompile, ModelError, QueryError) as error:
        return abstention(str(error))
