"""Where the rules cannot place a value, the embedded model restates the question, in a form that they can read.

Its grammar admits only the restatements that use the question's numbers, and all of them.
"""

import ast
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from agentcf.compiler.programs.prose import Prose, read_prose
from agentcf.compiler.programs.subject import Subject
from agentcf.language.functions.program import defaults_of
from agentcf.language.functions.ranges import NUMBER, StatedRange
from agentcf.llm.exchange import Completion, Dialogue, terminal
from agentcf.prompts import render

MOST_NUMBERS = 6


def restated(subject: Subject) -> Dialogue[Subject | None]:
    """It needs one input that is passed and one that is hidden, and gives None if no restatement fits."""
    prose, inputs = subject.prose, _inputs(subject)
    numbers = re.findall(NUMBER, prose.without(prose.ranges, ";"))
    if len(inputs) != 2 or len(prose.ranges) > 1 or len(numbers) > MOST_NUMBERS:
        return None
    passed, hidden = inputs
    if any(each.names not in ((), (hidden,)) for each in prose.ranges):
        return None
    options = sorted({*_restatements(numbers, passed, hidden, ranged=bool(prose.ranges))})
    if not options:
        return None
    note = " ".join(prose.without(prose.ranges, "its range").split())
    reply = yield Completion(
        preamble=render("function_question").strip() + "\n\n",
        text=f"Note: {note}\nSummary:",
        grammar=f"root ::= {_tree([f' {each}'.split(';') for each in options])}",
    )
    if reply.text.strip() not in options:
        return None
    read = read_prose(reply.text.strip().replace("; ", ".\n\n") + "?", {hidden: ""}, subject.program.name)
    for each in prose.ranges:
        text = f"{read.text}{hidden}: {prose.text[each.start : each.end]}"
        read = Prose(f"{text}\n", (StatedRange((hidden,), each.range, len(read.text), len(text)),))
    return replace(subject, prose=read)


def _inputs(subject: Subject) -> list[str]:
    """The parameters that have no default, and then the names that are drawn."""
    function = subject.program.function
    assigned = (node for node in ast.walk(function) if isinstance(node, ast.Assign))
    drawn = [ast.unparse(each.targets[0]) for each in assigned if re.match(r"[\w.]*rand\w*\(", ast.unparse(each.value))]
    return [*(name for name in subject.words.parameters if name not in defaults_of(function)), *drawn]


def _restatements(numbers: list[str], passed: str, hidden: str, ranged: bool) -> Iterator[str]:
    for old, output, new, *rest in itertools.permutations(numbers) if len(numbers) >= 3 else ():
        known = f"was {rest.pop()}" if len(rest) % 2 else "is unknown"
        if old != new and not (rest and (ranged or float(rest[0]) >= float(rest[1]))):
            ends = f"{hidden} is between {rest[0]} and {rest[1]}; " if rest else ""
            yield f"{ends}{passed} = {old} returned {output}; {hidden} {known}; what if {passed} = {new}"


def _tree(options: list[list[str]]) -> str:
    """Options that start alike share a branch, which keeps the grammar quick to follow."""
    branches = []
    for first, group in itertools.groupby(options, key=lambda parts: parts[0]):
        rest = [parts[1:] for parts in group if parts[1:]]
        branches.append(f"{terminal(first + ';')} {_tree(rest)}" if rest else terminal(first))
    return f"({' | '.join(branches)})"
