"""Read an English turn by the method that suits the language model."""

from agentcf.compiler.answering import check_question
from agentcf.compiler.english.notes import with_notes_as_lists
from agentcf.compiler.sentences import split_sentences
from agentcf.compiler.turns.context import Context, Understood
from agentcf.compiler.turns.hosted import read_hosted
from agentcf.compiler.turns.small import read_small
from agentcf.llm.exchange import Dialogue


def read_turn(text: str, context: Context, small: bool, deterministic: bool) -> Dialogue[Understood]:
    check_question(text, small)
    if small:
        return read_small(split_sentences(with_notes_as_lists(text)), context, deterministic)
    return read_hosted(split_sentences(text), context, deterministic)
