"""Python's expressions as terms of the notation."""

import ast
import inspect
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from agentcf.language.arithmetic import constant
from agentcf.language.expression import Expr, literal
from agentcf.language.functions import operators
from agentcf.language.functions.library import CONSTANTS, FUNCTIONS
from agentcf.language.functions.program import Program
from agentcf.language.functions.ssa import FALSE, TRUE, Lines, Path, Term, Unusable
from agentcf.language.limits import MAX_MAGNITUDE
from agentcf.language.tokens import Fault
from agentcf.quoting import did_you_mean, quote

MAX_TURNS = 200
"""Of a loop whose end depends on values."""
_FOLDS = ("sum", "any", "all")
Names = dict[str, Term]
"""Beside a name that only some paths have set, the key `name?` holds whether it is set."""


def unread(node: ast.AST, way_out: str) -> Fault:
    return Fault(f"{quote(ast.unparse(node).splitlines()[0], 60)} cannot be read. {way_out}")


@dataclass
class Scope:
    """One call's names."""

    program: Program
    lines: Lines
    call: Callable[[ast.FunctionDef, list[Term], Names], Term]
    constants: Names
    local: frozenset[str] = frozenset()
    names: Names = field(default_factory=dict)

    def value(self, node: ast.expr) -> Term:
        lines = self.lines
        lines.spend()
        match node:
            case ast.Constant(value=None):
                return None
            case ast.Constant(value=str(text)):
                return literal(text)
            case ast.Constant(value=int(number) | float(number)) if abs(number) <= MAX_MAGNITUDE:
                return literal(number)
            case ast.Name(id=name) if name in self.local:
                return self._local(name)
            case ast.Name() | ast.Attribute() if (dotted := self.dotted(node)) in CONSTANTS:
                return literal(CONSTANTS[dotted])
            case ast.Name(id=name):
                return self._constant(name)
            case ast.BinOp(left=left, op=op, right=right):
                return operators.binary(lines, self.value(left), op, self.value(right))
            case ast.UnaryOp(op=ast.Not()) | ast.Compare():
                return self.test(node)
            case ast.UnaryOp(op=op, operand=operand):
                inner = operators.number(lines, self.value(operand))
                if isinstance(op, ast.Invert):
                    return operators.binary(lines, literal(-1), ast.Sub(), inner)
                return lines.make("neg", inner) if isinstance(op, ast.USub) else inner
            case ast.BoolOp(op=op, values=[first, *others]):
                return self._short_circuit(isinstance(op, ast.And), first, others)
            case ast.IfExp(test=test, body=then, orelse=otherwise):
                return self._choose(self.test(test), lambda: self.value(then), lambda: self.value(otherwise))
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                return self._sized([self.value(each) for each in parts])
            case ast.Dict(keys=keys, values=parts) if None not in keys:
                pairs = zip(filter(None, keys), parts, strict=True)
                return self._sized({self._key(key): self.value(each) for key, each in pairs})
            case ast.ListComp() | ast.GeneratorExp():
                found = list(self.turns(node))
                if any(test != TRUE for test, _ in found):
                    raise unread(node, "Its length varies, which only `sum`, `any` and `all` allow. Use a loop.")
                return self._sized([each for _, each in found])
            case ast.Subscript(value=table, slice=key) if not isinstance(key, ast.Slice):
                return operators.entry(lines, self.value(table), self.value(key))
            case ast.Call():
                return self._call(node)
        raise unread(node, "Use numbers, quoted text, arithmetic, comparisons, and lists or dicts that never change.")

    def test(self, node: ast.expr) -> Expr:
        """An expression's truth."""
        lines = self.lines
        match node:
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return lines.opposite(self.test(operand))
            case ast.BoolOp(op=op, values=parts):
                conjunction = isinstance(op, ast.And)
                found = TRUE if conjunction else FALSE
                for part in parts:
                    if (undecided := found if conjunction else lines.opposite(found)) != FALSE:
                        with lines.provided(undecided):
                            found = (lines.both if conjunction else lines.either)(found, self.test(part))
                return found
            case ast.Compare(ast.Call(func, [], []), [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE() as op], [level]) if (
                self.dotted(func) == "random.random" and isinstance(level, ast.Constant)
            ):
                # A coin is exact where a continuous draw would be sampled.
                chance = min(max(constant(operators.number(lines, self.value(level))) or 0, 0), 1)
                below = lines.add(Expr("bernoulli", (literal(chance),)))
                return below if isinstance(op, ast.Lt | ast.LtE) else lines.opposite(below)
            case ast.Compare(left=first, ops=signs, comparators=others):
                left, found = self.value(first), TRUE
                for sign, other in zip(signs, others, strict=True):
                    with lines.provided(found):
                        right = self.value(ast.List(other.elts) if isinstance(other, ast.Set) else other)
                    left, found = right, lines.both(found, operators.compare(lines, left, sign, right))
                return found
        return operators.truth(lines, self.value(node))

    def turns(self, node: ast.expr) -> Iterator[tuple[Expr, Term]]:
        """Each value that iterating can give, with the test of whether it does."""
        match node:
            case ast.Call(func, [_, *_] as ends, []) if self.dotted(func) == "range" and len(ends) <= 3:
                return self._counted([operators.number(self.lines, self.value(each)) for each in ends])
            case ast.ListComp(element, [source]) | ast.GeneratorExp(element, [source]):
                return self._comprehended(element, source)
            case ast.ListComp() | ast.GeneratorExp():
                raise unread(node, "Use one `for`, or nested loops.")
        return ((TRUE, each) for each in operators.members(self.value(node)))

    def continues(self, test: Expr, turn: int) -> bool:
        """Whether any inputs take a loop into this turn."""
        if not self.lines.can_hold(test):
            self.lines.exceed(test)  # Setting a variable by hand still can.
            return False
        if turn >= MAX_TURNS:
            raise Fault(
                f"this loop cannot be shown to end within {MAX_TURNS} turns. Give the parameters that it depends on "
                "a range, as in `n: range(10)`, or write `for _ in range(20)` with a `break`."
            )
        return True

    def unpack(self, target: ast.expr, term: Term) -> Iterator[tuple[str, Term]]:
        if isinstance(target, ast.Name):
            yield target.id, term
        elif not isinstance(target, ast.Tuple | ast.List):
            raise unread(target, "Only plain names can be assigned to. Keep each number in a variable of its own.")
        elif len(parts := operators.members(term)) != len(target.elts):
            raise Fault(f"{len(parts)} values are assigned to {len(target.elts)} names. Make them match.")
        else:
            for each, part in zip(target.elts, parts, strict=True):
                yield from self.unpack(each, part)

    def dotted(self, node: ast.expr) -> str:
        """The full name of a built-in or of something imported. `math` and `random` need no import."""
        if isinstance(node, ast.Attribute):
            return f"{self.dotted(node.value)}.{node.attr}"
        found = self.program.scope.get(node.id, node.id) if isinstance(node, ast.Name) else None
        return found if isinstance(found, str) and getattr(node, "id", None) not in self.local else ""

    def _local(self, name: str) -> Term:
        if name not in self.names:
            raise Fault(f"{quote(name)} is read before it is set. Set it first.")
        self.lines.fail(self.lines.opposite(operators.single(self.names.get(f"{name}?", TRUE))))
        if isinstance(term := self.names[name], Unusable):
            raise Fault(f"{quote(name)} {term.reason}")
        return term

    def _constant(self, name: str) -> Term:
        lines, node = self.lines, self.program.scope.get(name)
        if name not in self.constants and isinstance(node, ast.expr):
            self.constants[name] = Unusable("is defined by itself. Give it a value.")
            before, lines.path, lines.place = (lines.path, lines.place), Path(), node.lineno
            term = replace(self, local=frozenset(), names={}).value(node)
            self.constants[name] = lines.add(term, name) if isinstance(term, Expr) else term
            lines.path, lines.place = before
        if name in self.constants:
            return self.constants[name]
        if name in self.program.scope:
            raise Fault(f"{quote(name)} is not a constant that is set once. Make it one, or a parameter.")
        fix = did_you_mean(name, [*self.local, *self.program.scope], "Make it a parameter, or a constant.")
        raise Fault(f"{quote(name)} is not defined. {fix}")

    def _key(self, node: ast.expr) -> Expr:
        key = operators.single(self.value(node))
        if key.op != "text" and constant(key) is None:
            raise unread(node, "Write a dict's keys as numbers or quoted text.")
        return key

    def _sized(self, term: Term) -> Term:
        """Count nested members too, since a list that holds another twice doubles at no cost."""
        if isinstance(term, list | dict):
            self.lines.spend(len(term))
            for each in term.values() if isinstance(term, dict) else term:
                self._sized(each)
        return term

    def _choose(self, test: Expr, then: Callable[[], Term], otherwise: Callable[[], Term]) -> Term:
        options = []
        for holds, option in ((test, then), (self.lines.opposite(test), otherwise)):
            if holds != FALSE:
                with self.lines.provided(holds):
                    options.append(option())
        return self.lines.select([test], options)

    def _short_circuit(self, conjunction: bool, first: ast.expr, others: list[ast.expr]) -> Term:
        """`and` and `or` give one of their operands, where the notation's give 1 or 0."""
        left = self.value(first)
        if not others:
            return left
        test = operators.truth(self.lines, left)
        goes_on = test if conjunction else self.lines.opposite(test)
        found = self._choose(goes_on, lambda: self._short_circuit(conjunction, others[0], others[1:]), lambda: left)
        if left == test and isinstance(found, Expr) and found.op == "if" and found.args[1:] == (goes_on, left):
            gate = self.lines.both if conjunction else self.lines.either
            return gate(test, found.args[0]) if self.lines.is_logical(found.args[0]) else found
        return found

    def _counted(self, ends: list[Expr]) -> Iterator[tuple[Expr, Term]]:
        lines, place = self.lines, self.lines.place
        if all(constant(each) is not None for each in ends):
            yield from ((TRUE, each) for each in operators.members(FUNCTIONS["range"](lines, *ends)))
            return
        start, stop, stride = map(lines.share, [*([FALSE] * (len(ends) == 1)), *ends, TRUE][:3])
        if not (step := lines.fixed(stride, "the step of a range")):
            raise Fault("the step of a range is 0. Change it.")
        for turn in itertools.count():
            value = operators.binary(lines, start, ast.Add(), literal(turn * step))
            test, lines.place = lines.compare(value, "<" if step > 0 else ">", stop), place
            if not self.continues(test, turn):
                return
            yield test, value

    def _comprehended(self, element: ast.expr, source: ast.comprehension) -> Iterator[tuple[Expr, Term]]:
        for test, each in self.turns(source.iter):
            bound = dict(self.unpack(source.target, each))
            outer = {key: term for key, term in self.names.items() if key.rstrip("?") not in bound}
            inner = replace(self, local=self.local | bound.keys(), names=outer | bound)
            for condition in source.ifs:
                with self.lines.provided(test):
                    test = self.lines.both(test, inner.test(condition))
            if test != FALSE:
                with self.lines.provided(test):
                    value = inner.value(element)
                yield test, value

    def _fold(self, kind: str, source: ast.expr) -> Expr:
        lines, before = self.lines, self.lines.path
        turns, found = self.turns(source), TRUE if kind == "all" else FALSE
        for test, term in turns if isinstance(source, ast.GeneratorExp) else list(turns):
            if kind == "sum":
                found = operators.binary(lines, found, ast.Add(), lines.select([test], [term, FALSE]))
                continue
            holds = operators.truth(lines, term)
            decides = lines.both(test, holds if kind == "any" else lines.opposite(holds))
            found = lines.either(found, decides) if kind == "any" else lines.both(found, lines.opposite(decides))
            lines.path = lines.further(lines.opposite(decides))
        lines.path = before
        return found

    def _call(self, node: ast.Call) -> Term:
        dotted, called = self.dotted(node.func), getattr(node.func, "id", "")
        if dotted in _FOLDS and len(node.args) == 1 and not node.keywords:
            return self._fold(dotted, node.args[0])
        function = None if called in self.local else self.program.scope.get(called)
        lookup = node.func.value if isinstance(node.func, ast.Attribute) and node.func.attr == "get" else None
        if not (dotted in FUNCTIONS or isinstance(function, ast.FunctionDef) or (lookup and not dotted[:-4])):
            library = dotted.rpartition(".")[0]
            known = [each.rpartition(".")[2] for each in (*FUNCTIONS, *_FOLDS) if each.rpartition(".")[0] == library]
            known_ones = f" From `{library or 'builtins'}` these can: {', '.join(sorted(known))}." * bool(known)
            raise unread(node, f"Define the function in the same source, or make its value a parameter.{known_ones}")
        args = [self.value(each) for each in node.args]
        keywords = {each.arg or "**": self.value(each.value) for each in node.keywords}
        if isinstance(function, ast.FunctionDef):
            return self.call(function, args, keywords)
        if lookup and len(args) == 2 and isinstance(table := self.value(lookup), dict):
            return operators.entry(self.lines, table, *args)
        try:
            inspect.signature(FUNCTIONS[dotted]).bind(self.lines, *args, **keywords)
        except (TypeError, KeyError):
            raise unread(
                node, "Check its arguments: only the plain form is known, and `get` needs a default."
            ) from None
        return FUNCTIONS[dotted](self.lines, *args, **keywords)
