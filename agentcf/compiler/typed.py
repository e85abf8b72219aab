"""Turns that are already in the notation, and need no language model."""

import re

from agentcf.compiler.completion import inputs_of
from agentcf.compiler.context import Interpretation, Question, Story, reading_of
from agentcf.compiler.merging import merged, misspelt, statement_of, subject_of
from agentcf.compiler.queries import evidence_in
from agentcf.errors import ModelError, QueryError
from agentcf.language.expression import VERBS, Expr
from agentcf.language.printer import unparse
from agentcf.language.query import is_graph_question, read_query, rung
from agentcf.language.statements import Statement, read_statement
from agentcf.language.tokens import Fault

_NOTATION = re.compile(
    r"#|version \d+$|latent \w+(?:, ?\w+)*$|(?:assume )?(?:for \w+ in \d+ ?\.\.|(?:not )?\w+\(|\w+ in (?:\{|real\b)"
    r"|\w+(?: ?, ?\w+)* ?(?:=|~|<?->))"
)
_PROSE = re.compile(r"[.?!] +[^\W\d]|\w\.$")


def is_notation(text: str) -> bool:
    """Whether every line is meant as notation, mistaken or not. "y = 2x. What if x were 3?" is English."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return all(_NOTATION.match(line) and not _PROSE.search(line.partition("#")[0].strip()) for line in lines)


def read_typed(text: str, story: Story) -> Interpretation:
    """Model lines, and at most one query."""
    new: list[Statement] = []
    queries: list[Expr] = []
    for line in map(str.strip, text.splitlines()):
        if re.fullmatch(r"version 1", line):
            continue
        try:
            new += filter(None, [read_statement(line)])
        except Fault as fault:
            if not re.match(r"(?:not )?\w+\(", line) or _states_a_fact(line):
                raise ModelError(f"`{line[:200]}`: {fault}") from None
            queries.append(read_query(line.removesuffix("?")))
    if len(queries) > 1:
        raise QueryError("That is more than one query. Ask one at a time.")
    lines = merged([*map(statement_of, story.lines)], new)
    known = [*filter(None, map(subject_of, lines))]
    # A name that is nearly a known one is left to be an error, with its "did you mean".
    inputs = [each for each in inputs_of(lines) if not misspelt(each.variable, known)]
    warnings = tuple(f"`{each.body()}` was added, since nothing defines that variable yet." for each in inputs)
    story = story.having(lines=tuple(map(reading_of, (*inputs, *lines))))
    for query in queries:
        story = story.having(question=Question(query=unparse(query)))
        if query.op in VERBS or (not is_graph_question(query) and rung(query) == 3):
            story = story.observing(evidence_in(query) or story.events)
    return Interpretation(story, (story.question,) if queries and story.question else (), warnings=warnings)


def _states_a_fact(line: str) -> bool:
    try:
        query = read_query(line.removesuffix("?"))
    except QueryError:
        return False
    return query.op == "compare" and query.text == "==" and not line.endswith("?")
