"""What every import shares: other tools' names as identifiers, and lines of the notation as a model."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from agentcf.errors import ModelError
from agentcf.language.limits import MAX_CHARACTERS
from agentcf.language.model import Model, model_of
from agentcf.language.statements import read_statement
from agentcf.language.structure import place
from agentcf.language.tokens import Fault, is_name
from agentcf.quoting import quote

_MARKS = {
    "*": "star",
    "'": "prime",
    "\u2032": "prime",
    "+": "plus",
    "-": "minus",
    "~": "tilde",
    "^": "hat",
    "%": "percent",
}
_MARK = re.compile(r"[*'\u2032+~^%]|-$")


def identifier(written: str) -> str:
    """`blood pressure` is `blood_pressure`, `2nd` is `_2nd`, and `if` is `if_`."""
    runs = itertools.groupby(unicodedata.normalize("NFC", written), lambda character: f"_{character}".isidentifier())
    name = "_".join("".join(run) for legal, run in runs if legal)
    if not name or is_name(name):
        return name
    return f"{name}_" if name.isidentifier() else f"_{name}"


def identifiers(first_lines: dict[str, int], source: str) -> dict[str, str]:
    """The identifier for each name as written, given the line on which it is first used."""
    owners: dict[str, str] = {}
    sharing = Counter(map(identifier, first_lines))
    for written, line in first_lines.items():
        name = identifier(written)
        if name and sharing[name] > 1:  # `Dose` and `Dose*` are two variables.
            name = identifier(_MARK.sub(lambda mark: f" {_MARKS[mark[0]]} ", written))
        if not name:
            raise ModelError(f"{place(source, line)}: the name {quote(written)} has no letter or digit. Rename it.")
        if (owner := owners.setdefault(name, written)) != written:
            raise ModelError(
                f"{place(source, line)}: {quote(written)} and {quote(owner)} (line {first_lines[owner]}) "
                f"would both be named {quote(name)}. Rename one, or spell them alike if they are one variable."
            )
    return {written: name for name, written in owners.items()}


def assemble(lines: Iterable[tuple[int, str]], source: str) -> Model:
    """The model that lines of the notation make. Each has the number of the line in the file that it came from."""
    numbered, size = [], 0
    for line, text in lines:
        size += len(text) + 1
        try:
            if size > MAX_CHARACTERS:
                raise Fault(f"written out, the model passes the limit of {MAX_CHARACTERS:,} characters. Split it.")
            if statement := read_statement(text):
                numbered.append((line, statement))
        except Fault as fault:
            raise ModelError(f"{place(source, line)}: {fault}") from None
    return model_of(numbered, source)
