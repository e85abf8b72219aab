"""From a program to its model: the inputs, the result, and a name for each variable."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping

from agentcf.errors import ModelError
from agentcf.language.expression import DISTRIBUTIONS, Expr, literal, name, names_in, rewrite, walk
from agentcf.language.formats.importing import assemble, identifier
from agentcf.language.functions.expressions import Names
from agentcf.language.functions.operators import single
from agentcf.language.functions.parameters import range_of
from agentcf.language.functions.program import Program, defaults_of
from agentcf.language.functions.ranges import Range
from agentcf.language.functions.ssa import FALSE, LINE_SIZE, TRUE, Lines, Path, Term, Unusable
from agentcf.language.functions.statements import Calls, signature, tests_for
from agentcf.language.model import Model
from agentcf.language.printer import unparse
from agentcf.language.structure import place
from agentcf.language.tokens import Fault

RESULT, FAILS, PAST_LIMITS = "result", "fails", "past_limits"


def translate(program: Program, ranges: Mapping[str, Range]) -> Model:
    """`ranges` override what the source says about its parameters and constants."""
    lines = Lines()
    try:
        principal, assumed = _trace(program, ranges, lines)
    except Fault as fault:
        raise ModelError(f"{place(program.source, lines.place)}: {fault}") from None
    except RecursionError:
        where = place(program.source, lines.place)
        raise ModelError(f"{where}: the calls nest too deep. Use fewer functions.") from None
    call = f"{program.name}({', '.join(program.parameters)})"
    defaults = defaults_of(program.function).keys() - ranges.keys()
    notes = {name: f"a default: for a call that passes it, write {RESULT}[{name}=...]" for name in defaults} | {
        RESULT: f"what {call} returns",
        FAILS: f"whether {call} raises or returns None, which leaves its result undefined",
        PAST_LIMITS: "whether a value lies beyond those that the loops and draws were written out for",
    }
    return assemble(_written(lines, principal, assumed, notes), program.source)


def _trace(program: Program, ranges: Mapping[str, Range], lines: Lines) -> tuple[dict[str, str], set[str]]:
    """The variable that each plain name stands for, and the inputs whose range is a guess."""
    calls, function = Calls(program, lines), program.function
    lines.place, arguments, assumed = function.lineno, Names(), set()
    for parameter in signature(function).parameters:
        stated = ranges.get(parameter) or range_of(parameter, program, calls.scope())
        default = defaults_of(function).get(parameter)
        term = calls.scope().value(default) if default and not stated else _input(stated or Range(None))
        arguments[parameter] = lines.add(term, parameter) if isinstance(term, Expr) else term
        if stated and stated.assumed:
            assumed.add(single(arguments[parameter]).text)
    for constant in ranges.keys() - arguments.keys():
        calls.constants[constant] = lines.add(_input(ranges[constant]), constant)
    ways = calls.run(function, arguments)
    for way in ways:
        if way.returned is None:
            lines.path = way.path
            lines.fail()
    ways = [way for way in ways if way.returned is not None]
    lines.path, lines.place = Path(), function.lineno
    if not ways:
        raise Fault(f"`{function.name}` never returns a value. Add a `return`.")
    returned = lines.select(tests_for(lines, ways), [way.returned for way in ways])
    principal = {label: key for key, label in lines.labels.items()}
    principal |= _own(lines, ways[-1].names) | _first_draws(lines) | _own(lines, arguments)
    ordinary = {label: key for label, key in principal.items() if label not in (RESULT, FAILS, PAST_LIMITS)}
    return ordinary | _outputs(lines, returned), assumed


def _input(stated: Range) -> Expr:
    values = tuple(map(literal, stated.values or ()))
    if stated.uniform and values:
        share = Expr("/", (TRUE, literal(len(values))))
        return Expr("categorical", tuple(part for value in values for part in (value, share)))
    return (
        Expr("uniform", tuple(map(literal, stated.ends))) if stated.uniform and stated.ends else Expr("input", values)
    )


def _own(lines: Lines, names: Names) -> dict[str, str]:
    keys = {label: term.text for label, term in names.items() if isinstance(term, Expr) and term.op == "name"}
    return {label: key for label, key in keys.items() if lines.labels.get(key) == label}


def _first_draws(lines: Lines) -> dict[str, str]:
    """A name that is drawn once, and then changed, stands for the draw."""
    drawn = [
        (label, key)
        for key, label in lines.labels.items()
        if (expr := lines.expressions[key]).op == "name"
        and expr.text not in lines.labels
        and lines.expressions[expr.text].op in DISTRIBUTIONS
    ]
    counts, first = Counter(label for label, _ in drawn), {label: key for key, label in reversed(lines.labels.items())}
    return {label: key for label, key in drawn if counts[label] == 1 and first[label] == key}


def _outputs(lines: Lines, returned: Term) -> dict[str, str]:
    if isinstance(returned, Unusable):
        raise Fault(f"what the function returns {returned.reason}")
    flags = {FAILS: lines.failures, PAST_LIMITS: lines.excesses}
    outputs = {label: lines.add(flag, label) for label, flag in flags.items() if flag != FALSE}
    undefined = lines.either(outputs.get(FAILS, FALSE), outputs.get(PAST_LIMITS, FALSE))
    parts = {f"{RESULT}_{at}": each for at, each in enumerate(returned)} if isinstance(returned, list) else {}
    for label, part in (parts or {RESULT: returned}).items():
        value = single(part)
        if undefined != FALSE and lines.texts(value):  # Text has no undefined value, but a condition has.
            value = Expr("if", (value := lines.share(value), Expr("/", (TRUE, lines.opposite(undefined))), value))
        elif undefined != FALSE:
            value = Expr("if", (Expr("/", (FALSE, FALSE)), undefined, value))
        outputs[label] = lines.add(value, label)
    return {label: variable.text for label, variable in outputs.items()}


def _written(
    lines: Lines, principal: Mapping[str, str], assumed: set[str], notes: Mapping[str, str]
) -> Iterator[tuple[int, str]]:
    expressions = _tidied(lines, {*principal.values()})
    names = _names(lines, expressions, principal)
    for key, expr in expressions.items():
        if expr.op == "input":
            values = f"{{{', '.join(map(unparse, expr.args))}}}" if expr.args else "real"
            text = f"{names[key]} in {values}"
        else:
            renamed = rewrite(expr, lambda part: name(names[part.text]) if part.op == "name" else None)
            text = f"{names[key]} = {unparse(renamed, asking=False)}"
        note = f"  # {notes[names[key]]}" if names[key] in notes and expr.op != "input" else ""
        yield lines.places[key], "assume " * (key in assumed) + text + note


def _tidied(lines: Lines, wanted: set[str]) -> dict[str, Expr]:
    """The variables that the wanted ones read. One that has no name, and is read once, is written where it is read."""
    reads: Counter[str] = Counter()
    for key in reversed(lines.expressions):
        if key in wanted or reads[key]:
            reads.update(part.text for part in walk(lines.expressions[key]) if part.op == "name")
    kept: dict[str, Expr] = {}
    for key, expr in lines.expressions.items():
        if key in wanted or reads[key]:
            for other in names_in(expr):
                if reads[other] == 1 and other not in lines.labels:
                    merged = _replaced(expr, other, kept[other])
                    if expr.op == "name" or sum(1 for _ in walk(merged)) <= LINE_SIZE:
                        expr = merged
                        del kept[other]
            kept[key] = expr
    return kept


def _replaced(expr: Expr, key: str, value: Expr) -> Expr:
    return rewrite(expr, lambda part: value if part == name(key) else None)


def _names(lines: Lines, expressions: Mapping[str, Expr], principal: Mapping[str, str]) -> dict[str, str]:
    """Earlier values of `total` are `total_1`, `total_2`, and so on."""
    names = {key: label for label, key in principal.items() if identifier(label) == label}
    taken, counters = {*names.values()}, dict[str, Iterator[int]]()
    for key, expr in expressions.items():
        if key not in names:
            kind = "draw" if expr.op in DISTRIBUTIONS else "test" if lines.is_logical(expr) else "part"
            label = lines.labels.get(key, kind)
            numbered = (f"{label}_{count}" for count in counters.setdefault(label, itertools.count(1)))
            names[key] = next(each for each in numbered if each not in taken)
    return names
