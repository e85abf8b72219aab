"""The GBNF under which the embedded reader writes: it can cite only real sentences, and copy only real numbers."""

from collections.abc import Iterable, Sequence

from agentcf.compiler.checks import known_text
from agentcf.compiler.context import Context
from agentcf.compiler.text import numerals_in
from agentcf.compiler.transcript import CASE_WORDS, DECLINES, NEW_STORY
from agentcf.language.expression import FUNCTIONS, GRAPH_QUESTIONS, TERMS, VERBS
from agentcf.language.shortcuts import SHORTCUTS
from agentcf.llm.exchange import terminal

KEYWORDS = (
    *(*TERMS, *VERBS, *GRAPH_QUESTIONS, *SHORTCUTS, *FUNCTIONS, *CASE_WORDS),
    *("and", "or", "not", "if", "else", "in", "do", "redraw", "true", "false", "whether", "general", "change"),
    *("about", "none", "why", "drop", "latent", "of"),
)
# Atoms never touch, so that no number can be spelt out of two others.
_SHARED = r"""
body ::= gap? atom (gap atom)* gap?
gap ::= ([ (){},|=<>!+*/~%\[\]-] | "..")+
atom ::= word | number | conversion | "\"" [^"\n]+ "\""
conversion ::= "[" [^\[\]:\n]+ (":" [0-9] [^\[\]:\n]*)* ": " [-0-9./*% ]+ "]"
"""
_ANY_WORD = r"[a-zA-Z_\u00c0-\uffff] [a-zA-Z0-9_\u00c0-\uffff]*"


def grammar_for(
    sentences: Sequence[str], context: Context, names: Sequence[str] | None, case_only: bool, start: str = ""
) -> str:
    """For what follows `start`. With `names`, no other variable can be written, and with `case_only` no model line.

    The rest of a line that `start` has begun is free, and left to the checks.
    """
    numerals = numerals_in(f"{' '.join(sentences)} {known_text(context)}")
    numbers = ["0", "1", *(each for numeral in numerals for each in numeral.readings)]
    case = f'cite ({_any_of(CASE_WORDS)}) " " body "\\n"'
    line = f"({case})" if case_only or context.subjects else '(cite body "\\n")'
    if start:
        root = f"{line}*" if start.endswith("\n") else f'[^\\n]* "\\n" {line}*'
    elif context.subjects:
        named = (terminal(f"about {each.name}\n") + f" {line}*" * (not each.is_only_named) for each in context.subjects)
        root = " | ".join([terminal("about none\n"), *named])
    else:
        opening = f"({terminal(NEW_STORY + chr(10))})? " * bool(context.story and context.story.lines and not case_only)
        root = f'{opening}{line}+ | "decline " ({_any_of(DECLINES)}) "\\n"'
    return (
        f"root ::= {root}\n"
        f'cite ::= sentence ("," sentence)* " "\n'
        f"sentence ::= {_any_of(map(str, range(1, len(sentences) + 1)))}\n"
        f"number ::= {_any_of(numbers)}\n"
        f"word ::= {_ANY_WORD if names is None else _any_of([*names, *KEYWORDS])}{_SHARED}"
    )


def _any_of(texts: Iterable[str]) -> str:
    return " | ".join(map(terminal, dict.fromkeys(texts)))
