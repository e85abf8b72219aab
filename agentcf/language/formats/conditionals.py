"""Write a conditional probability table as a `~` line."""

from collections.abc import Sequence

from agentcf.language.expression import literal, plain
from agentcf.language.limits import MAX_CHARACTERS
from agentcf.language.printer import unparse
from agentcf.language.tokens import Fault

Rows = dict[tuple[str, ...], list[float]]
"""A distribution for each combination of the parents' states."""
Parents = Sequence[tuple[str, Sequence[str]]]

_LONGEST_CHAIN = 4
_TOO_LONG = f"passes the limit of {MAX_CHARACTERS:,} characters when written out. Give it fewer parents or states."


def domain_line(variable: str, states: Sequence[str]) -> str:
    return f"{variable} in {_set(states)}"


def conditional_lines(
    variable: str, states: Sequence[str], parents: Parents, rows: Rows, default: list[float] | None
) -> list[str]:
    """The `~` line, and an arrow from each parent that moves no rate: it may still change single cases."""
    read: set[str] = set()

    def chances(depth: int, cases: list[tuple[str, ...]]) -> list[str]:
        """Each state's probability, as an expression in the parents from `depth` on."""
        if not cases or depth == len(parents):
            return [repr(plain(chance)) for chance in (rows[cases[0]] if cases else default or ())]
        parent, values = parents[depth]
        split: dict[str, list[tuple[str, ...]]] = {value: [] for value in values}
        for case in cases:
            split[case[depth]].append(case)
        branches: list[dict[str, list[str]]] = [{} for _ in states]
        size = 0
        for value, part in split.items():
            for branch, chance in zip(branches, chances(depth + 1, part), strict=True):
                branch.setdefault(chance, []).append(value)
                size += len(chance)
            if size > MAX_CHARACTERS:
                raise Fault(_TOO_LONG)
        if any(len(branch) > 1 for branch in branches):
            read.add(parent)
        return [_choice(parent, list(branch.items())) for branch in branches]

    written = chances(0, list(rows))
    pairs = ", ".join(f"{_text(state)}: {chance}" for state, chance in zip(states, written, strict=True))
    arrows = [f"{parent} -> {variable}" for parent, _ in parents if parent not in read]
    return [f"{variable} ~ categorical({{{pairs}}})", *arrows]


def _choice(parent: str, branches: list[tuple[str, list[str]]]) -> str:
    """Pick a branch by the parent's state. Many branches are halved, or a chain of them would nest too deep."""
    if len(branches) == 1:
        return branches[0][0]
    cut = 1 if len(branches) <= _LONGEST_CHAIN else len(branches) // 2
    values = [value for _, some in branches[:cut] for value in some]
    test = f"{parent} == {_text(values[0])}" if len(values) == 1 else f"{parent} in {_set(values)}"
    first = _choice(parent, branches[:cut])
    return f"{f'({first})' if ' ' in first else first} if {test} else {_choice(parent, branches[cut:])}"


def _text(state: str) -> str:
    return unparse(literal(state))


def _set(states: Sequence[str]) -> str:
    return f"{{{', '.join(map(_text, states))}}}"
