"""Python's statements. Each way through a function is followed, and the ways are joined where they meet."""

import ast
import inspect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from agentcf.language.expression import Expr
from agentcf.language.functions.expressions import Names, Scope, unread
from agentcf.language.functions.operators import binary
from agentcf.language.functions.program import Program, defaults_of, names_used
from agentcf.language.functions.ssa import FALSE, TRUE, Lines, Path, Term
from agentcf.language.tokens import Fault

_WAYS_OUT: dict[type[ast.stmt], str] = {
    ast.FunctionDef: "Move the inner function to the top level.",
    ast.Global: "Pass the value in as a parameter, and return the new one.",
    ast.Nonlocal: "Pass the value in as a parameter, and return the new one.",
    ast.Try: "Test for the failure with `if`.",
    ast.Match: "Write it with `if` and `elif`.",
    ast.Import: "Move the import to the top level.",
    ast.ImportFrom: "Move the import to the top level.",
}


class Way(NamedTuple):
    """One way of arriving somewhere."""

    path: Path
    names: Names
    returned: Term = None


@dataclass
class Calls:
    """Writes out each call of the program's own functions where it is made."""

    program: Program
    lines: Lines
    constants: Names = field(default_factory=dict)
    active: list[ast.FunctionDef] = field(default_factory=list)

    def scope(self, local: frozenset[str] = frozenset()) -> Scope:
        return Scope(self.program, self.lines, self._call, self.constants, local)

    def run(self, function: ast.FunctionDef, arguments: Names) -> list[Way]:
        """The ways in which a call returns."""
        if function in self.active:
            raise Fault(f"`{function.name}` calls itself. Write it as a loop.")
        self.lines.place = function.lineno
        if function.decorator_list or function.args.vararg or function.args.kwarg:
            raise Fault(f"`{function.name}` has a decorator, `*args` or `**kwargs`. Remove it.")
        self.active.append(function)
        scope = self.scope(frozenset([*arguments, *_assigned(function)]))
        scope.names = dict(arguments)
        body = _Body(scope)
        if body.block(function.body):
            body.returns.append(body.here())
        self.active.pop()
        return body.returns

    def _call(self, function: ast.FunctionDef, args: list[Term], keywords: Names) -> Term:
        lines, before = self.lines, (self.lines.path, self.lines.place)
        try:
            given = signature(function).bind(*args, **keywords).arguments
        except TypeError as error:
            raise Fault(f"the call does not fit `{function.name}`: {error}. Correct it.") from None
        defaults = {name: self.scope().value(node) for name, node in defaults_of(function).items() if name not in given}
        ways = self.run(function, defaults | given)
        lines.path, lines.place = before
        return lines.select(tests_for(lines, ways), [way.returned for way in ways] or [FALSE])


def signature(function: ast.FunctionDef) -> inspect.Signature:
    given, defaults, kinds = function.args, defaults_of(function), inspect.Parameter
    groups = zip(
        (kinds.POSITIONAL_ONLY, kinds.POSITIONAL_OR_KEYWORD, kinds.KEYWORD_ONLY),
        (given.posonlyargs, given.args, given.kwonlyargs),
        strict=True,
    )
    try:
        return inspect.Signature(
            [kinds(p.arg, kind, default=defaults.get(p.arg, kinds.empty)) for kind, group in groups for p in group]
        )
    except ValueError:
        raise Fault(f"`{function.name}` names a parameter twice, or with a keyword. Rename it.") from None


def _assigned(node: ast.AST) -> Iterator[str]:
    """A comprehension's names are its own."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Name):
            yield from names_used(child, ast.Store)
        elif not isinstance(child, ast.comprehension):
            yield from _assigned(child)


def _shared_tests(ways: Sequence[Way]) -> int:
    columns = zip(*(way.path.tests for way in ways), strict=False)
    return sum(1 for _ in itertools.takewhile(lambda column: len({*column}) == 1, columns))


def tests_for(lines: Lines, ways: Sequence[Way]) -> list[Expr]:
    """What tells each way from those after it, given that it is none of those before it."""
    start, known, tests = _shared_tests(ways), set[Expr](), []
    for way in ways[:-1]:
        lines.spend(len(way.path.tests) // 20)
        own = [test for test in way.path.tests[start:] if test not in known]
        if len(own) == 1:
            known.add(lines.opposite(own[0]))
        tests.append(reduce(lines.both, own, TRUE))
    return tests


class _Body:
    """Reading a statement says whether any way goes on past it."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.lines = scope, scope.lines
        self.returns: list[Way] = []
        self.breaks: list[Way] | None = None
        self.continues: list[Way] = []
        self.departures = 0
        """How many ways have left, other than into a loop that has since ended."""

    def here(self, returned: Term = None) -> Way:
        return Way(self.lines.path, dict(self.scope.names), returned)

    def block(self, statements: Sequence[ast.stmt]) -> bool:
        return all(self._statement(each) for each in statements)

    def _statement(self, node: ast.stmt) -> bool:
        scope, lines = self.scope, self.lines
        lines.place = node.lineno
        lines.spend()
        match node:
            case ast.Pass() | ast.AnnAssign(value=None) | ast.Expr(value=ast.Constant()):
                pass
            case ast.Import(names=aliases) if all(
                each.name in ("math", "random") and not each.asname for each in aliases
            ):
                pass
            case ast.Expr(value=ast.Call(func=called)) if scope.dotted(called).split(".")[0] in ("print", "logging"):
                pass
            case ast.Expr(value=value):
                scope.value(value)
            case ast.Assign(targets=targets, value=value):
                self._assign(targets, scope.value(value))
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign([target], scope.value(value))
            case ast.AugAssign(target=target, op=op, value=value):
                self._assign([target], binary(lines, scope.value(target), op, scope.value(value)))
            case ast.Assert(test=test):
                lines.fail(lines.opposite(holds := lines.share(scope.test(test))))
                lines.path, self.departures = lines.further(holds), self.departures + 1
            case ast.If():
                return self._branch(node)
            case ast.For() | ast.While():
                return self._loop(node)
            case ast.Return() | ast.Raise() | ast.Break() | ast.Continue():
                self._leave(node)
                return False
            case _:
                raise unread(node, _WAYS_OUT.get(type(node), "Use assignments, `if`, `for`, `while` and `return`."))
        return True

    def _assign(self, targets: Sequence[ast.expr], term: Term, labelled: bool = True) -> None:
        for target in targets:
            for name, part in self.scope.unpack(target, term):
                self.scope.names[name] = self.lines.add(part, name) if labelled and isinstance(part, Expr) else part
                self.scope.names.pop(f"{name}?", None)

    def _leave(self, node: ast.stmt) -> None:
        self.departures += 1
        if isinstance(node, ast.Return):
            self.returns.append(self.here(self.scope.value(node.value) if node.value else None))
        elif isinstance(node, ast.Raise):
            self.lines.fail()
        elif self.breaks is None:
            raise unread(node, "It is outside a loop.")
        else:
            (self.breaks if isinstance(node, ast.Break) else self.continues).append(self.here())

    def _branch(self, node: ast.If) -> bool:
        test = self.lines.share(self.scope.test(node.test))
        start, departures, ways = self.here(), self.departures, []
        for holds, block in ((test, node.body), (self.lines.opposite(test), node.orelse)):
            self.lines.path, self.scope.names = start.path, dict(start.names)
            self.lines.path = self.lines.further(holds)
            if holds != FALSE and self.block(block):
                ways.append(self.here())
        self.lines.place = node.lineno
        return self._join(ways, start.path if self.departures == departures else None)

    def _loop(self, node: ast.For | ast.While) -> bool:
        lines, start, departures = self.lines, self.lines.path, self.departures
        outer, ended = (self.breaks, self.continues), []
        breaks = self.breaks = list[Way]()
        for test, value in self.scope.turns(node.iter) if isinstance(node, ast.For) else self._tests(node):
            if test != TRUE:
                test = lines.share(test)
                with lines.provided(lines.opposite(test)):
                    ended.append(self.here())
                lines.path = lines.further(test)
            if isinstance(node, ast.For):
                self._assign([node.target], value, labelled=False)
            entry, before, self.continues = lines.path, self.departures, []
            through = [self.here()] if self.block(node.body) else []
            self.departures -= len(self.continues)
            lines.place = node.lineno
            if not self._join([*self.continues, *through], entry if self.departures == before else None):
                break
        else:
            ended.append(self.here())
        self.breaks, self.continues = outer
        self.departures -= len(breaks)
        if node.orelse:
            ended = [self.here()] if self._join(ended, None) and self.block(node.orelse) else []
        ways = sorted([*ended, *breaks], key=lambda way: len(way.path.tests))
        return self._join(ways, start if self.departures == departures else None)

    def _tests(self, node: ast.While) -> Iterator[tuple[Expr, Term]]:
        for turn in itertools.count():
            if not self.scope.continues(test := self.scope.test(node.test), turn):
                return
            yield test, None

    def _join(self, ways: Sequence[Way], whole: Path | None) -> bool:
        """Go on from whichever way was taken. `whole` is their common path, if between them they cover it."""
        if not ways:
            return False
        lines, tests, names = self.lines, tests_for(self.lines, ways), Names()
        for name in dict.fromkeys(key for way in ways for key in way.names if not key.endswith("?")):
            unset = next(way.names[name] for way in ways if name in way.names)
            options = [way.names.get(name, unset) for way in ways]
            term = lines.select(tests, options)
            names[name] = lines.add(term, name) if isinstance(term, Expr) and term not in options else term
            flags = [way.names.get(f"{name}?", TRUE if name in way.names else FALSE) for way in ways]
            if (is_set := lines.select(tests, flags)) != TRUE:
                names[f"{name}?"] = is_set
        if whole is None and len(ways) > 1:
            reached = lines.share(reduce(lines.either, [way.path.whole for way in ways]))
            whole = Path((*ways[0].path.tests[: _shared_tests(ways)], reached), reached)
        lines.path, self.scope.names = whole or ways[0].path, names
        return True
