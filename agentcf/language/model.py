"""The typed causal model, to and from its text."""

import re
from collections.abc import Callable, Iterable
from typing import Any, Literal, Self

from pydantic import ConfigDict, model_validator

from agentcf.errors import ModelError
from agentcf.language.expression import walk
from agentcf.language.gc_pause import collector_paused
from agentcf.language.limits import MAX_CHARACTERS, MAX_STATEMENTS
from agentcf.language.query import check_quantity
from agentcf.language.record import Part
from agentcf.language.statements import Statement, read_statement
from agentcf.language.structure import Structure, analyse, place
from agentcf.language.tokens import Fault

VERSION = 1
_VERSION_LINE = re.compile(r"\s*version\s+([0-9]{1,9})\s*(#.*)?$")


class Model(Part):
    """A causal model: statements that each say how much is known. `str` gives its text."""

    model_config = ConfigDict(extra="forbid")

    version: Literal[1] = 1
    statements: tuple[Statement, ...]

    def __str__(self) -> str:
        return "\n".join(map(str, self.statements))

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the variables, causes before their effects."""
        return tuple(structure_of(self).variables)

    @model_validator(mode="after")
    def _obeys_the_notation(self) -> Self:
        # Reading the text back holds statements from JSON to every rule that written ones obey.
        read = parse(str(self)).statements
        if list(map(str, read)) != list(map(str, self.statements)):
            raise ModelError("A statement holds a line break or a name that is not an identifier. Remove it.")
        for line, (given, found) in enumerate(zip(self.statements, read, strict=True), 1):
            if given.kind != found.kind:
                raise ModelError(f"line {line}: its `kind` is `{given.kind}`, but it reads as `{found.kind}`. Mend it.")
        return self

    def __reduce__(self) -> tuple[Callable[[str], "Model"], tuple[str]]:
        return parse, (str(self),)

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return self.__copy__()


@collector_paused()
def parse(text: str, *, source: str | None = None) -> Model:
    """Read a model from its text. `source` names the file in error messages."""
    if not isinstance(text, str):
        raise ModelError(f"A model is text, not a {type(text).__name__}. To read a file, use `agentcf.load`.")
    if len(text) > MAX_CHARACTERS:
        raise ModelError(f"{source or 'The model'} is past the limit of {MAX_CHARACTERS:,} characters. Split it.")
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if len(lines) > MAX_STATEMENTS and sum(bool(line.partition("#")[0].strip()) for line in lines) > MAX_STATEMENTS:
        raise ModelError(f"{source or 'The model'} is past the limit of {MAX_STATEMENTS:,} statements. Split it.")
    numbered = []
    for number, line in enumerate(lines, 1):
        try:
            if "version" in line and (version := _VERSION_LINE.match(line)):
                if int(version[1]) != VERSION:
                    raise Fault(f"this release reads format version {VERSION}, not {version[1]}. Upgrade agentcf.")
            elif statement := read_statement(line):
                numbered.append((number, statement))
        except Fault as fault:
            raise ModelError(f"{place(source, number)}: {fault}") from None
    return model_of(numbered, source)


def model_of(numbered: list[tuple[int, Statement]], source: str | None) -> Model:
    """A checked model whose errors name these line numbers."""
    model = Model.model_construct(statements=tuple(statement for _, statement in numbered))
    model.__dict__["_checked"] = (model.statements, checked(numbered, source))
    return model


def checked(numbered: Iterable[tuple[int, Statement]], source: str | None = None) -> Structure:
    structure = analyse(numbered, source)
    for line, fact in structure.facts:
        try:
            for side in (fact.left, fact.right):
                if any(node.op == "quantile" for node in walk(side)):
                    raise Fault("a fact cannot hold a quantile. State it as a probability: `P(y <= 200) = 0.95`.")
                check_quantity(side, structure)
        except Fault as fault:
            raise structure.error(line, fault.args[0]) from None
    return structure


def structure_of(model: Model) -> Structure:
    """The model's checked structure, worked out once."""
    if not isinstance(model, Model):
        raise ModelError(f"Expected a Model, not a {type(model).__name__}. Use `agentcf.parse` or `agentcf.load`.")
    statements, structure = model.__dict__.get("_checked", (None, None))
    if statements is not model.statements:  # `model_copy` carries the old structure over.
        structure = checked(enumerate(model.statements, 1))
        model.__dict__["_checked"] = (model.statements, structure)
    found: Structure = structure
    return found
