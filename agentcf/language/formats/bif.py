"""Read a Bayesian network in the Bayesian Interchange Format (BIF). Each table becomes a `~` line."""

import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from agentcf.errors import ModelError
from agentcf.language.expression import literal, plain
from agentcf.language.formats.importing import assemble, identifiers
from agentcf.language.formats.scanner import QUOTED, Scanner
from agentcf.language.limits import MAX_CHARACTERS, MAX_DEPTH
from agentcf.language.model import Model
from agentcf.language.printer import unparse
from agentcf.language.tokens import Fault
from agentcf.quoting import did_you_mean, quote

_WORDS = r'(?:[^\s{}()\[\],;|"/]|/(?![/*]))++'
_STATEMENT = r"[ \t]*(?:(?:type|table|default|variable|probability)\b|[(}])"
_PROPERTY = re.compile(rf'(?:{QUOTED}|[^;"\n]|\n(?!{_STATEMENT}))*+;', re.IGNORECASE)
"""It may run over lines, but not into the next statement."""
_BRACKETED = r'[(\[][^()\[\]{};"\n]*+[)\]]'
_NAME = re.compile(rf'(?:{_BRACKETED}|[^()\[\]{{}};",|/\n]|/(?![/*]))++')
"""A name or a state as pgmpy and bnlearn write it, with no quotes: `very high`, `(18, 40]`, `weight (kg)`."""
_NAMES = re.compile(rf"{_NAME.pattern}(?:[,|]\s*+{_NAME.pattern})*+\s*+(?P<closer>[){{}}])")
_NUMBER = re.compile(r"\+?(?:[0-9]{1,9}(?:\.[0-9]{0,400})?|\.[0-9]{1,400})(?:[eE][-+]?[0-9]{1,3})?")
_LONGEST_CHAIN = 4
_TOO_LONG = f"passes the limit of {MAX_CHARACTERS:,} characters when written out. Give it fewer parents or states."

Rows = dict[tuple[str, ...], list[float]]
"""A distribution for each combination of the parents' states."""
Parents = Sequence[tuple[str, Sequence[str]]]


@dataclass
class _Block:
    """A `probability` block as written."""

    line: int
    parents: list[str]
    entries: list[tuple[int, str | tuple[str, ...], list[str]]] = field(default_factory=list)
    """Each entry's line, its parents' states or else `table` or `default`, and its numbers."""


def read_bif(text: str, source: str) -> Model:
    scanner = Scanner(unicodedata.normalize("NFC", text), source, _WORDS, r"[{}()\[\],;|]")
    lines: dict[str, int] = {}
    states: dict[str, list[str]] = {}
    blocks: dict[str, _Block] = {}
    while scanner.token:
        line = scanner.line
        if scanner.accept("network"):
            _words(scanner, "{", "the network's name")
            _skip_properties(scanner)
            scanner.expect("}")
        elif scanner.accept("variable"):
            spelt = _unquoted(scanner, "{", lambda names: len(names) == 1)
            name = spelt[0] if spelt else scanner.word("a variable's name")
            if name in states:
                raise scanner.error(f"{quote(name)} is already declared on line {lines[name]}. Remove one.", line)
            lines[name], states[name] = line, _states(scanner, name)
        elif scanner.accept("probability"):
            name, block = _block(scanner, line, states)
            if blocks.setdefault(name, block) is not block:
                raise scanner.error(f"{quote(name)} already has a table on line {blocks[name].line}. Remove one.", line)
        elif not scanner.accept(";"):
            raise scanner.unexpected("`network`, `variable` or `probability`")
    if not states:
        raise ModelError(f"{source} declares no variables. Export the network again.")
    _check_names(scanner, lines, blocks)
    return assemble(_statements(scanner, lines, states, blocks), source)


def _words(scanner: Scanner, closer: str, wanted: str) -> list[str]:
    """Words up to a closing sign. Commas between them are optional."""
    words = []
    while not scanner.accept(closer):
        words.append(scanner.word(f"{wanted} or `{closer}`"))
        scanner.accept(",")
    return words


def _unquoted(scanner: Scanner, closer: str, fits: Callable[[list[str]], bool]) -> list[str]:
    """The names up to a closing sign, if commas alone part them into a list that fits. Otherwise it reads nothing."""
    found = scanner.unquoted(_NAMES)
    if not found or found["closer"] != closer:
        return []
    names = [" ".join(name.split()) for name in _NAME.findall(scanner.text, found.start(), found.start("closer"))]
    names = list(filter(None, names))
    if not fits(names):
        return []
    scanner.resume(found.start("closer"))
    return names


def _skip_properties(scanner: Scanner) -> None:
    while scanner.token.lower() == "property":
        found = _PROPERTY.match(scanner.text, scanner.end)
        if not found:
            raise scanner.error("the property does not end. Add `;`.")
        scanner.resume(found.end())


def _states(scanner: Scanner, name: str) -> list[str]:
    scanner.expect("{")
    _skip_properties(scanner)
    line = scanner.line
    scanner.expect("type")
    if not scanner.accept("discrete"):
        raise scanner.error(f"{quote(name)} is not discrete. Write `type discrete [ 2 ] {{ yes, no }};`.")
    scanner.expect("[")
    count = scanner.word("the number of states")
    scanner.expect("]")
    scanner.expect("{")
    states = _unquoted(scanner, "}", lambda names: str(len(names)) == count) + _words(scanner, "}", "a state")
    if not states or count != str(len(states)) or len(set(states)) < len(states):
        raise scanner.error(
            f"{quote(name)} is declared with {quote(count)} states, but lists {len(states)}, of which "
            f"{len(set(states))} differ. List each once, with quotes around one that holds a space.",
            line,
        )
    scanner.accept(";")
    _skip_properties(scanner)
    scanner.expect("}")
    return states


def _block(scanner: Scanner, line: int, declared: Container[str]) -> tuple[str, _Block]:
    scanner.expect("(")
    spelt = _unquoted(scanner, ")", lambda names: all(name in declared for name in names))
    name, *parents = spelt or [scanner.word("a variable's name")]
    scanner.accept("|", ",")
    block = _Block(line, parents + _words(scanner, ")", "a parent"))
    scanner.expect("{")
    _skip_properties(scanner)
    while not scanner.accept("}"):
        line, keyword = scanner.line, scanner.token.lower()
        if not scanner.accept("table", "default", "("):
            raise scanner.unexpected("`table`, `default`, a row such as `(yes) 0.2, 0.8;`, or `}`")
        key: str | tuple[str, ...] = keyword
        if keyword == "(":
            case = _unquoted(scanner, ")", lambda names: len(names) == len(block.parents))
            key = (*case, *_words(scanner, ")", "a state"))
        block.entries.append((line, key, _words(scanner, ";", "a probability")))
        _skip_properties(scanner)
    return name, block


def _check_names(scanner: Scanner, lines: dict[str, int], blocks: dict[str, _Block]) -> None:
    for name, block in blocks.items():
        family = [name, *block.parents]
        for member in family:
            if member not in lines:
                fix = did_you_mean(member, lines, "Add its `variable` block.")
                raise scanner.error(f"{quote(member)} is not declared. {fix}", block.line)
        if len(set(family)) < len(family):
            raise scanner.error(f"the table of {quote(name)} names a variable twice. Remove one.", block.line)
        if len(family) > MAX_DEPTH // 2:
            raise scanner.error(f"{quote(name)} has {MAX_DEPTH // 2} parents or more. Split its table.", block.line)
    for name, line in lines.items():
        if name not in blocks:
            raise scanner.error(f"{quote(name)} has no table. Add its `probability` block.", line)


def _statements(
    scanner: Scanner, lines: dict[str, int], states: dict[str, list[str]], blocks: dict[str, _Block]
) -> Iterator[tuple[int, str]]:
    names = identifiers(lines, scanner.source)
    for name, line in lines.items():
        block = blocks[name]
        rows, default = _rows(scanner, name, block, states)
        parents = [(names[parent], states[parent]) for parent in block.parents]
        yield line, f"{names[name]} in {_set(states[name])}"
        try:
            for text in _conditional_lines(names[name], states[name], parents, rows, default):
                yield block.line, text
        except Fault as fault:
            raise scanner.error(f"the table of {quote(name)} {fault}", block.line) from None


def _rows(scanner: Scanner, name: str, block: _Block, states: dict[str, list[str]]) -> tuple[Rows, list[float] | None]:
    """The distributions by the parents' states, and the one for the states that have none."""
    parents = {parent: dict.fromkeys(states[parent]) for parent in block.parents}
    size, count = len(states[name]), math.prod(map(len, parents.values()))
    found: dict[tuple[str, ...] | None, list[float]] = {}
    for line, key, numbers in block.entries:
        try:
            due = size * count if key == "table" else size
            if len(numbers) != due:
                raise Fault(f"has {len(numbers)} numbers where {due} are due. Write each with a decimal point.")
            entries: dict[tuple[str, ...] | None, list[str]]
            if key == "table":  # The variable's own state changes slowest, and the last parent's fastest.
                entries = {case: numbers[at::count] for at, case in enumerate(itertools.product(*parents.values()))}
            else:
                entries = {None if isinstance(key, str) else _checked_case(key, parents): numbers}
            if any(case in found for case in entries):
                raise Fault("gives one row twice. Remove one.")
            found.update((case, _distribution(row)) for case, row in entries.items())
        except Fault as fault:
            raise scanner.error(f"the table of {quote(name)} {fault}", line) from None
    if None not in found and len(found) < count:
        case = next(case for case in itertools.product(*parents.values()) if case not in found)
        row = quote(f"({', '.join(case)})" if case else "table")
        raise scanner.error(f"the table of {quote(name)} has no row {row}. Add it, or a `default`.", block.line)
    return {case: row for case, row in found.items() if case is not None}, found.get(None)


def _checked_case(case: tuple[str, ...], parents: dict[str, dict[str, None]]) -> tuple[str, ...]:
    if len(case) != len(parents):
        raise Fault(f"has a row with {len(case)} states for {len(parents)} parents. Give one for each parent.")
    for state, (parent, known) in zip(case, parents.items(), strict=True):
        if state not in known:
            fix = did_you_mean(state, known, f"Its states are {quote(', '.join(known))}.")
            raise Fault(f"uses {quote(state)}, which is not a state of {quote(parent)}. {fix}")
    return case


def _distribution(written: list[str]) -> list[float]:
    """A row that sums to 1, if rounding to its decimals explains why it did not."""
    for number in written:
        if not _NUMBER.fullmatch(number) or float(number) > 1.00001:
            raise Fault(f"holds {quote(number)}, which is not a probability. Write a number from 0 to 1.")
    row = [float(number) for number in written]
    total = math.fsum(row)
    if abs(total - 1) < 1e-12:
        return row
    decimals = max(-int(Decimal(number).as_tuple().exponent) for number in written)
    if abs(total - 1) > max(1e-5, min(0.021, 0.499 * len(row) * 0.1 ** max(decimals, 0))):
        raise Fault(f"has a row, {quote(', '.join(written))}, that sums to {total:g}. Make it sum to 1.")
    return [number / total for number in row]


def _conditional_lines(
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
