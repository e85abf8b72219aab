"""What a model's lines say together: its variables in causal order, its hidden causes and its facts."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, TypeVar

from agentcf.errors import ModelError
from agentcf.language.arithmetic import LARGE, constant
from agentcf.language.distributions import check_draw
from agentcf.language.expression import CHOICES, DISTRIBUTIONS, Expr, Value, is_rounded, plain
from agentcf.language.limits import MAX_CHARACTERS, MAX_STATEMENTS
from agentcf.language.printer import unparse
from agentcf.language.statements import (
    Arrows,
    Conditional,
    Confounded,
    Domain,
    Fact,
    Latent,
    Mechanism,
    Statement,
    Steps,
    value_of,
)
from agentcf.language.tokens import Fault
from agentcf.language.type_check import Texts, texts_of
from agentcf.quoting import did_you_mean, quote

T = TypeVar("T")


@dataclass(slots=True)
class Variable:
    name: str
    line: int
    mechanism: Expr | None = None
    conditional: Expr | None = None
    """The distribution after `~`."""
    values: tuple[Value, ...] | None = None
    """Its values, if they are declared or it has only structure or a finite `~`."""
    declared: bool = False
    latent: bool = False
    parents: tuple[str, ...] = ()

    @property
    def definition(self) -> Expr | None:
        """What stands after its `=` or its `~`."""
        return self.mechanism or self.conditional

    @property
    def unbounded(self) -> bool:
        """A latent variable about which nothing is said, not even how many values it has."""
        return self.latent and not (self.declared or self.definition)


@dataclass
class Structure:
    """A checked model. Nothing changes it once `analyse` has returned, except the engine's `cache`."""

    source: str | None
    lines: list[tuple[int, Statement]]
    """Each statement with its line number, time steps unrolled."""
    variables: dict[str, Variable] = field(default_factory=dict)
    """Causes come before their effects."""
    confounded: list[tuple[str, str]] = field(default_factory=list)
    facts: list[tuple[int, Fact]] = field(default_factory=list)
    texts: dict[str, Texts] = field(default_factory=dict)
    has_large_numbers: bool = False
    """False if no definition or declaration can hold a whole number that a double rounds."""
    cache: dict[Any, Any] = field(default_factory=dict)

    def error(self, line: int, message: object) -> ModelError:
        return ModelError(f"{place(self.source, line)}: {message}")

    def require(self, name: str) -> Variable:
        if name not in self.variables:
            owners = [owner for owner, texts in self.texts.items() if texts and name in texts]
            fix = did_you_mean(name, self.variables, f"Define it, or declare an input: `{name[:80]} in {{0, 1}}`.")
            fix = f'For the value of `{owners[0]}`, use quotes: "{name}".' if owners else fix
            raise Fault(f"{quote(name)} is not defined. {fix}")
        return self.variables[name]


def place(source: str | None, line: int) -> str:
    return f"{source}, line {line}" if source else f"line {line}"


def reach(start: Iterable[T], links: Mapping[T, Iterable[T]], within: Collection[T] | None = None) -> set[T]:
    found = set(start)
    stack = list(found)
    while stack:
        for other in links.get(stack.pop(), ()):
            if other not in found and (within is None or other in within):
                found.add(other)
                stack.append(other)
    return found


def causal_order(parents: Mapping[str, Iterable[str]]) -> list[str]:
    """The names with causes first, otherwise in the order given. A loop is a `Fault` whose second argument is on it."""
    done: dict[str, None] = {}
    for start, direct in parents.items():
        if start in done:
            continue
        path = {start: iter(direct)}
        while path:
            current = next(reversed(path))
            for parent in path[current]:
                if parent in path:
                    loop = list(path)[list(path).index(parent) :]
                    shown = quote(" -> ".join([parent, *reversed(loop)]), 200)
                    raise Fault(f"{shown} is a loop. Remove one link, or give the variables time steps.", parent)
                if parent not in done:
                    path[parent] = iter(parents[parent])
                    break
            else:
                done[path.popitem()[0]] = None
    return list(done)


def analyse(numbered: Iterable[tuple[int, Statement]], source: str | None = None) -> Structure:
    """Check a model's statements against each other. Facts are checked as queries are, by the caller."""
    structure = Structure(source, [])
    structure.lines.extend(_unrolled(numbered, structure))
    if not structure.lines:
        raise ModelError(f"{source or 'The model'} has no statements. Start with a line like `rain = bernoulli(0.3)`.")
    arrows: list[tuple[int, str, str]] = []
    with_text: set[str] = set()
    for line, statement in structure.lines:
        try:
            _record(structure, line, statement, arrows, with_text)
        except Fault as fault:
            raise structure.error(line, fault) from None
    _link(structure, arrows)
    for variable in structure.variables.values():
        try:
            _settle_values(structure, variable, variable.name in with_text)
        except Fault as fault:
            raise structure.error(variable.line, f"in {quote(variable.name)}, {fault}") from None
    return structure


def _unrolled(numbered: Iterable[tuple[int, Statement]], structure: Structure) -> Iterator[tuple[int, Statement]]:
    lines = list(numbered)
    count = size = 0
    for line, statement in lines:
        count += 1
        if isinstance(statement, Steps):
            count += statement.last - statement.first
            size += (statement.last - statement.first + 1) * len(statement.template)
        elif isinstance(statement, Arrows):
            count += sum(len(a) * len(b) for a, b in pairwise(statement.groups)) - 1
        if count > MAX_STATEMENTS or size > MAX_CHARACTERS:
            limit = f"{MAX_STATEMENTS:,} statements and arrows, or {MAX_CHARACTERS:,} characters"
            raise structure.error(line, f"unrolled, the model passes the limit of {limit}. Use fewer steps or lines.")
    for line, statement in lines:
        try:
            if isinstance(statement, Steps):
                yield from ((line, step) for step in statement.unroll())
            else:
                yield line, statement
        except Fault as fault:
            raise structure.error(line, fault) from None


def _record(
    structure: Structure, line: int, statement: Statement, arrows: list[tuple[int, str, str]], with_text: set[str]
) -> None:
    def mention(name: str) -> Variable:
        return structure.variables.get(name) or structure.variables.setdefault(name, Variable(name, line))

    match statement:
        case Mechanism(name, expression) | Conditional(name, expression):
            variable = mention(name)
            if variable.definition:
                raise Fault(f"{quote(name)} is already defined on line {variable.line}. Join the two, or remove one.")
            conditional = statement.kind == "conditional"
            variable.line = line
            variable.mechanism, variable.conditional = (None, expression) if conditional else (expression, None)
            try:
                variable.parents, has_text, has_large_numbers = scan(expression, name, conditional)
            except Fault as fault:
                raise Fault(f"in {quote(name)}, {fault}") from None
            structure.has_large_numbers |= has_large_numbers
            if has_text:
                with_text.add(name)
        case Arrows():
            arrows += [(line, mention(cause).name, mention(effect).name) for cause, effect in statement.edges]
        case Confounded((left, right)):
            if left == right:
                raise Fault(f"{quote(left)} cannot share a hidden cause with itself. Name two variables.")
            structure.confounded.append((mention(left).name, mention(right).name))
        case Latent(names):
            for name in names:
                mention(name).latent = True
        case Domain(name, values):
            variable = mention(name)
            if values and any(map(is_rounded, values)):
                structure.has_large_numbers, values = True, tuple(map(plain, map(float, values)))
            if variable.declared and set(variable.values or ()) != set(values or ()):
                raise Fault(f"the values of {quote(name)} are declared twice, and differ. Remove one line.")
            variable.declared, variable.values = True, values
        case Fact(left, start=start):
            if start is not None:
                structure.facts.append((line, replace(statement, left=start, right=left, start=None)))
            structure.facts.append((line, replace(statement, start=None)))


def scan(expression: Expr, variable: str, conditional: bool = False) -> tuple[tuple[str, ...], bool, bool]:
    """Check a mechanism's draws. Gives its names, whether it holds text, and whether it may hold a large number."""
    names: dict[str, None] = {}
    has_text = has_large_numbers = False
    stack = [expression]
    while stack:
        op, args, text, number = node = stack.pop()
        if op == "name":
            names[text] = None
        elif args:
            if op in DISTRIBUTIONS:
                check_draw(node, variable, conditional)
                has_large_numbers |= op in CHOICES and any(value.args for value in args[::2])
            stack += args[::-1]
        elif op == "text":
            has_text = True
        elif number >= LARGE:
            has_large_numbers = True
    return tuple(names), has_text, has_large_numbers


def _link(structure: Structure, arrows: list[tuple[int, str, str]]) -> None:
    variables = structure.variables
    for variable in variables.values():
        for parent in variable.parents:
            if parent not in variables:
                others = [name for name in variables if name != variable.name]
                fix = did_you_mean(parent, others, f"Define it, or declare an input: `{parent[:80]} in {{0, 1}}`.")
                raise structure.error(variable.line, f"{quote(parent)} is not defined. {fix}")
            if variables[parent].latent and variables[parent].unbounded:
                fix = f"Declare them: `{parent} in {{0, 1}}`."
                raise structure.error(
                    variable.line, f"`{variable.name}` reads `{parent}`, whose values are unsaid. {fix}"
                )
    added: dict[str, dict[str, None]] = {}
    for line, cause, effect in arrows:
        if not variables[effect].mechanism:
            added.setdefault(effect, dict.fromkeys(variables[effect].parents))[cause] = None
        elif cause not in variables[effect].parents:
            fix = f"Use `{cause}` in it, or remove the arrow."
            raise structure.error(
                line, f"the mechanism of `{effect}` on line {variables[effect].line} omits `{cause}`. {fix}"
            )
    for effect, parents in added.items():
        variables[effect].parents = tuple(parents)
    for line, statement in structure.lines if structure.confounded else ():
        for name in statement.variables if isinstance(statement, Confounded) else ():
            if variables[name].mechanism:
                raise structure.error(
                    line,
                    f"`{name}` has a mechanism, which lists all its causes, so it cannot share a hidden one. "
                    "Name the shared cause and use it in the mechanism, or write `~` instead of `=`.",
                )
    try:
        order = causal_order({name: variable.parents for name, variable in variables.items()})
    except Fault as fault:
        raise structure.error(variables[fault.args[1]].line, fault.args[0]) from None
    structure.variables = {name: variables[name] for name in order}


def _settle_values(structure: Structure, variable: Variable, has_text: bool) -> None:
    expression = variable.definition
    if expression is None:
        if not variable.declared and not variable.latent:
            variable.values = (0, 1)
    else:
        if not variable.parents and (number := constant(expression)) != number:
            raise Fault("the value is undefined or too large. Look for a division by zero or a huge power.")
        texts = texts_of(expression, structure.texts) if has_text or structure.texts else None
        if variable.declared:
            _check_declared(variable, texts or _written_values(expression), texts)
        elif texts:
            variable.values = texts
        elif variable.conditional and expression.op in ("bernoulli", *CHOICES):
            variable.values = _written_values(expression)
    if variable.values and isinstance(variable.values[0], str):
        structure.texts[variable.name] = tuple(map(str, variable.values))


def _written_values(expression: Expr) -> tuple[Value, ...]:
    """The values that stand in a mechanism as results."""
    if expression.op == "if":
        return _written_values(expression.args[0]) + _written_values(expression.args[2])
    if expression.op in CHOICES:
        return tuple(value_of(value) for value in expression.args[::2])
    if expression.op == "bernoulli":
        return (0, 1)
    return (value_of(expression),) if expression.op == "number" else ()


def _check_declared(variable: Variable, written: tuple[Value, ...], texts: Texts) -> None:
    declared = variable.values
    stray = [value for value in written if declared is not None and value not in declared]
    if stray or bool(texts) != bool(declared and isinstance(declared[0], str)):
        what = quote(str(stray[0])) if stray else quote(unparse(variable.definition or Expr("")))
        raise Fault(f"{what} is not among its declared values. Change the declaration or the definition.")
