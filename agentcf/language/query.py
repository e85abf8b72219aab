"""A typed query, and the checks of a query or a fact against a model."""

from typing import Literal

from agentcf.errors import QueryError
from agentcf.language.arithmetic import OPERATORS, constant
from agentcf.language.expression import (
    DISTRIBUTIONS,
    GRAPH_QUESTIONS,
    TERMS,
    VERBS,
    Expr,
    names_in,
    setting,
    terms_in,
    walk,
)
from agentcf.language.limits import MAX_CHARACTERS
from agentcf.language.printer import unparse
from agentcf.language.record import Part
from agentcf.language.statements import Asked, read_expression
from agentcf.language.structure import Structure, causal_order, scan
from agentcf.language.tokens import Fault
from agentcf.language.type_check import require_member, require_number, texts_of
from agentcf.quoting import quote


class Query(Part):
    """A question in the notation, such as `P(slippery[wet=0] | rain, wet, slippery)`. `str` gives its text."""

    version: Literal[1] = 1
    expression: Asked

    def __str__(self) -> str:
        return unparse(self.expression)


def parse_query(text: str) -> Query:
    """Read a query. Its names are checked when it meets a model."""
    return Query.model_construct(expression=read_query(text))


def read_query(question: Query | str) -> Expr:
    if isinstance(question, Query):
        return question.expression
    if not isinstance(question, str):
        raise QueryError(f"A query is text such as `P(y | do(x=1))`, not a {type(question).__name__}.")
    if len(question) > MAX_CHARACTERS:
        raise QueryError(f"The query is past the limit of {MAX_CHARACTERS:,} characters. Shorten it.")
    try:
        return read_expression(question, asking=True)
    except Fault as fault:
        raise QueryError(f"In the query, {fault}") from None


def read_events(text: str) -> tuple[Expr, ...]:
    """Events with commas between them, such as `rain, not wet`."""
    if not isinstance(text, str):
        raise QueryError(f"Events are text such as `rain=1, wet=0`, not a {type(text).__name__}.")
    found = read_query(f"P({text})")
    if found.op != "P" or found.given or found.do:
        raise QueryError(f"{quote(text)} is not a list of events. Write them as `rain=1, wet=0`.")
    return found.subjects


def is_graph_question(expr: Expr) -> bool:
    """A verdict on the graph, or several joined by `and`, `or` and `not`."""
    return expr.op in GRAPH_QUESTIONS or (expr.op in ("and", "or", "not") and all(map(is_graph_question, expr.args)))


def check_query(expr: Expr, structure: Structure) -> None:
    try:
        if is_graph_question(expr):
            _check_graph_question(expr, structure)
        elif expr.op in VERBS:
            _check_term(expr, structure)
        elif not terms_in(expr):
            raise Fault(f"{quote(unparse(expr))} holds no term. Ask for a probability `P(...)` or a mean `E(...)`.")
        else:
            for side in expr.args if expr.op == "compare" else (expr,):
                check_quantity(side, structure)
    except Fault as fault:
        raise QueryError(f"In the query, {fault.args[0]}") from None


def check_quantity(expr: Expr, structure: Structure) -> None:
    """Arithmetic on terms and numbers."""
    if expr.op in TERMS:
        _check_term(expr, structure)
    elif expr.op in OPERATORS and expr.op not in ("and", "or", "not", "if", "in", "compare"):
        for arg in expr.args:
            check_quantity(arg, structure)
    elif expr.op != "number":
        raise Fault(f"{quote(unparse(expr))} stands outside a term. Only arithmetic on `P(...)` and `E(...)` can.")


def _check_graph_question(expr: Expr, structure: Structure) -> None:
    if expr.op not in GRAPH_QUESTIONS:
        for part in expr.args:
            _check_graph_question(part, structure)
        return
    wanted = (2,) if expr.op == "affects" else (2, 3)
    if len(expr.args) not in wanted or not all(group.args for group in expr.args[:2]):
        raise Fault(f"write `{GRAPH_QUESTIONS[expr.op]}`.")
    names = [structure.require(node.text).name for group in expr.args for node in group.args]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise Fault(f"`{repeated[0]}` is named twice. Give each variable one role.")


def _check_term(expr: Expr, structure: Structure) -> None:
    subjects, given, do = expr.parts
    count = len(subjects)
    fits = {"P": count >= 1, "causes": count >= 1, "cause": count >= 2, "abduce": not (given or do)}
    if not fits.get(expr.op, count == 1) or (do and expr.op in ("cause", "causes", "rank_interventions")):
        raise Fault(f"write `{VERBS.get(expr.op, f'{expr.op}(y | evidence)')}`.")
    if expr.op == "knockout":
        variable, *baseline = subjects[0].args if subjects[0].text == "==" else subjects
        if variable.op != "name" or given or do or any(map(names_in, baseline)):
            raise Fault("write `knockout(x)`, or `knockout(x=0)` to name the value that its effects then read.")
        structure.require(variable.text)
        _check_settings(tuple(setting(variable.text, value) for value in baseline), structure, {})
        return
    if expr.op in ("cause", "causes", "abduce") and any(node.op == "world" for node in walk(expr)):
        raise Fault(f"`{expr.op}` is about what actually happened, so it takes no `[...]`. Remove it.")
    if expr.op == "cause" and len(names_in(subjects[0])) != 1:
        raise Fault(f"the first argument names one variable and its value, as in `{VERBS['cause']}`.")
    _check_settings(do, structure, {})
    rewired = _rewired(do)
    for part in (*subjects, *given):
        if part.op == "compare" and (seen := part.args[0]).op == "name" and part.args[-1].op == "number":
            plain = len(part.args) == 2 and seen.text not in structure.texts
            if plain and not structure.require(seen.text).latent:
                continue
        _check_event(part, structure, rewired)
        if expr.op == "distribution" and part is subjects[0]:
            texts_of(part, structure.texts)
        else:
            require_number(part, structure.texts)


def _check_event(expr: Expr, structure: Structure, rewired: dict[str, tuple[str, ...]]) -> None:
    if expr.op == "name":
        _require_valued(expr.text, structure)
    elif expr.op == "world":
        _check_settings(expr.args[1:], structure, rewired)
        _check_event(expr.args[0], structure, rewired | _rewired(expr.args[1:]))
    elif expr.op in OPERATORS:
        for arg in expr.args:
            _check_event(arg, structure, rewired)
    elif expr.op in DISTRIBUTIONS:
        raise Fault(f"{quote(unparse(expr))} draws new noise. Only a changed mechanism can: `x := {unparse(expr)}`.")
    elif expr.op not in ("number", "text"):
        raise Fault(f"{quote(unparse(expr))} is inside a term. Terms combine side by side: `P(a) - P(b)`.")


def _require_valued(name: str, structure: Structure) -> None:
    if structure.require(name).unbounded:
        raise Fault(f"the values of the latent `{name}` are unsaid. Declare them, as in `{name} in {{0, 1}}`.")


def _rewired(settings: tuple[Expr, ...]) -> dict[str, tuple[str, ...]]:
    """The parents that settings give their variables."""
    return {s.text: names_in(s.args[0]) if s.op == "replace" else () for s in settings if s.op != "redraw"}


def _check_settings(settings: tuple[Expr, ...], structure: Structure, rewired: dict[str, tuple[str, ...]]) -> None:
    seen: dict[str, Expr] = {}
    for change in settings:
        _require_valued(change.text, structure)
        if seen.setdefault(change.text, change) != change:
            raise Fault(f"`{change.text}` is set twice in one world. Keep one, or use two terms.")
        if change.op == "set":
            _check_event(change.args[0], structure, {})
        elif change.op == "replace":
            if any(node.op == "world" or node.op in TERMS or node.op in VERBS for node in walk(change.args[0])):
                raise Fault(f"the new mechanism of `{change.text}` can hold only variables, numbers and draws.")
            for parent in scan(change.args[0], change.text)[0]:
                _require_valued(parent, structure)
        if change.args:
            _check_value(change.text, change.args[0], structure)
    if any(change.op == "replace" for change in settings):
        parents = {name: variable.parents for name, variable in structure.variables.items()}
        causal_order(parents | rewired | _rewired(settings))


def _check_value(name: str, value: Expr, structure: Structure) -> None:
    variable = structure.variables[name]
    texts = texts_of(value, structure.texts)
    for text in texts or ():
        require_member(text, name, structure.texts.get(name))
    number = constant(value)
    listed = variable.values is not None and not variable.mechanism
    if (name in structure.texts and not texts) or (
        listed and number is not None and number not in (variable.values or ())
    ):
        options = quote(", ".join(map(repr, variable.values or ())), 200)
        raise Fault(f"`{name}` cannot be set to {quote(unparse(value))}. Its values are {options}.")
    if number != number:
        raise Fault(f"`{name}` is set to {quote(unparse(value))}, which is undefined. Give it a number.")


def rung(expr: Expr) -> Literal[1, 2, 3]:
    """1 with no intervention; 2 if each term, conditions included, lives in one intervened world; otherwise 3."""
    highest: Literal[1, 2, 3] = 1
    for found in terms_in(expr) or [expr]:
        subjects, given, do = found.parts
        worlds: set[frozenset[Expr]] = set()
        for part in (*subjects, *given):
            _collect_worlds(part, frozenset(do), worlds)
            if len(worlds) > 1:
                return 3
        if any(change.op == "set" and names_in(change.args[0]) for change in do):
            return 3
        if any(worlds):
            highest = 2
    return highest


def _collect_worlds(expr: Expr, world: frozenset[Expr], found: set[frozenset[Expr]]) -> None:
    if expr.op == "name":
        found.add(world)
    elif expr.op == "world":
        for change in expr.args[1:]:
            if change.op == "set":
                _collect_worlds(change.args[0], frozenset(), found)
        _collect_worlds(expr.args[0], world.union(expr.args[1:]), found)
    else:
        for arg in expr.args:
            _collect_worlds(arg, world, found)
