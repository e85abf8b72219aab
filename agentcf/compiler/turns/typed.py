"""Turns that are already in the notation, and need no language model."""

import difflib
import re
from collections.abc import Iterator, Sequence

from agentcf.compiler.turns.context import Context, Question, Understood, reading_of
from agentcf.compiler.turns.lines import merged, statement_of, subject_of
from agentcf.compiler.turns.queries import evidence_in, with_evidence
from agentcf.errors import ModelError, QueryError
from agentcf.language.answer import Reading
from agentcf.language.expression import TERMS, VERBS, Expr, names_in, walk
from agentcf.language.printer import unparse
from agentcf.language.query import is_graph_question, read_query, rung
from agentcf.language.statements import Arrows, Conditional, Confounded, Fact, Latent, Mechanism, Steps, read_statement
from agentcf.language.tokens import Fault

_NOTATION = re.compile(
    r"#|version \d+$|latent \w+(?:, ?\w+)*$|(?:assume )?(?:for \w+ in \d+ ?\.\.|(?:not )?\w+\(|\w+ in (?:\{|real\b)"
    r"|\w+(?: ?, ?\w+)* ?(?:=|~|<?->))"
)
_PROSE = re.compile(r"[.?!] +[^\W\d]|\w\.$")
_NUMERIC = ("+", "neg", "*", "/", "//", "%", "**", "min", "max", "abs", "exp", "log", "sqrt", "tanh", "round", "floor")


def is_notation(text: str) -> bool:
    """Whether every line is meant as notation, mistaken or not. "y = 2x. What if x were 3?" is English."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return all(_NOTATION.match(line) and not _PROSE.search(line.partition("#")[0].strip()) for line in lines)


def read_typed(text: str, context: Context) -> Understood:
    """Model lines, and at most one query."""
    new: list[Reading] = []
    queries: list[Expr] = []
    for line in map(str.strip, text.splitlines()):
        if re.fullmatch(r"version 1", line):
            continue
        try:
            new += [reading_of(statement)] if (statement := read_statement(line)) else []
        except Fault as fault:
            if not re.match(r"(?:not )?\w+\(", line) or _states_a_fact(line):
                raise ModelError(f"`{line[:200]}`: {fault}") from None
            queries.append(read_query(line.removesuffix("?")))
    if len(queries) > 1:
        raise QueryError("That is more than one query. Ask one at a time.")
    lines = merged(context.lines, new)
    inputs = list(_undeclared(lines, new))
    warnings = tuple(f"`{each.line}` was added, since nothing defines that variable yet." for each in inputs)
    context = context.having(lines=(*inputs, *lines))
    for query in queries:
        context = context.having(question=Question(query=unparse(query)))
        if query.op in VERBS or (not is_graph_question(query) and rung(query) == 3):
            context = context.observing(evidence_in(query) or context.events)
    return Understood(context, asks=bool(queries), warnings=warnings)


def with_case(context: Context, events: Sequence[Expr]) -> Context:
    """The same model and question, for a case in which just these things were observed."""
    if question := context.question:
        news = [event for event in events if event not in context.events]
        gone = [name for event in context.events if event not in events for name in names_in(event)]
        if news or gone:
            context = context.having(question=question.revised(with_evidence(question.expression, news, gone)))
    return context.observing(events)


def _states_a_fact(line: str) -> bool:
    try:
        query = read_query(line.removesuffix("?"))
    except QueryError:
        return False
    return query.op == "compare" and query.text == "==" and not line.endswith("?")


def _undeclared(lines: Sequence[Reading], new: Sequence[Reading]) -> Iterator[Reading]:
    """Declare the causes that a later turn may define. A name that is nearly a known one is left to be an error."""
    known: set[str] = set()
    for each in map(statement_of, lines):
        for statement in each.unroll() if isinstance(each, Steps) else [each]:
            if isinstance(statement, Arrows):
                known.update(*statement.groups)
            elif isinstance(statement, Confounded | Latent):
                known.update(statement.variables)
            elif not isinstance(statement, Fact):
                known.add(subject_of(statement) or "")
    formulas = [each.expression for each in map(statement_of, new) if isinstance(each, Mechanism | Conditional)]
    facts = [each.left for each in map(statement_of, new) if isinstance(each, Fact) and each.left.op in TERMS]
    nodes = [node for formula in (*formulas, *facts) for node in walk(formula)]
    counted = [node for node in nodes if node.op in _NUMERIC or (node.op == "compare" and node.text != "==")]
    amounts = {arg.text for node in counted for arg in node.args if arg.op == "name"}
    for name in dict.fromkeys(node.text for node in nodes if node.op == "name"):
        if name not in known and not difflib.get_close_matches(name, known, cutoff=0.85 if len(name) > 4 else 0.75):
            yield Reading(line=f"{name} in {'real' if name in amounts else '{0, 1}'}")
