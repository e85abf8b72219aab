"""What a function's own source says about the values of a parameter."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

from agentcf.language.expression import Value
from agentcf.language.functions.expressions import Scope
from agentcf.language.functions.operators import members, single
from agentcf.language.functions.program import Program, defaults_of
from agentcf.language.functions.ranges import Range, between, listed, ranges_in
from agentcf.language.statements import value_of
from agentcf.language.tokens import Fault

OTHER = "other"
"""Stands for every text that the function does not mention."""


def range_of(parameter: str, program: Program, scope: Scope) -> Range | None:
    """From its annotation, else an `assert`, else the docstring or a comment."""
    annotation = program.parameters[parameter].annotation
    stated = (annotation and _annotated(annotation, scope)) or _asserted(parameter, program, scope)
    if stated := stated or _remarked(program).get(parameter):
        return stated
    if parameter in defaults_of(program.function):
        return None
    if kind_of(parameter, program) == "bool":
        return Range((0, 1))
    if not kind_of(parameter, program) and (truth := _Uses(program).as_truth(parameter)):
        return truth
    texts = list(_compared_texts(parameter, program))
    return listed([*texts, OTHER]) if texts or kind_of(parameter, program) == "str" else None


def kind_of(parameter: str, program: Program) -> str:
    """The name of its annotated type, if it has one."""
    annotation = program.parameters[parameter].annotation if parameter in program.parameters else None
    found = re.search(r"\b(?:int|float|bool|str)\b", ast.unparse(annotation)) if annotation else None
    return found[0] if found else ""


def _remarked(program: Program) -> dict[str, Range]:
    comments = re.findall(r"^[ \t]*(\w+(?=[^#\n(]*,\s*#))?[^#\n]*#(.*)", program.text, re.MULTILINE)
    remarks = [*(ast.get_docstring(program.function) or "").splitlines(), *map(" ".join, comments)]
    kinds = {name: kind_of(name, program) for name in program.parameters}
    return {name: stated for remark in remarks for name, stated in ranges_in(remark, kinds)}


def _annotated(node: ast.expr, scope: Scope) -> Range | None:
    match node:
        case ast.Subscript(value=form, slice=inner) if ast.unparse(form).endswith("Literal"):
            return _listed(inner if isinstance(inner, ast.Tuple) else ast.List([inner]), scope)
        case ast.Subscript(value=form, slice=ast.Tuple(elts=[_, *marks])) if ast.unparse(form).endswith("Annotated"):
            return next(filter(None, (_annotated(each, scope) for each in marks)), None)
        case ast.Call(func=ast.Name(id="range")) | ast.List() | ast.Set():
            return _listed(node, scope)
        case ast.Name(id=alias) if isinstance(meant := scope.program.scope.get(alias), ast.Subscript | ast.Call):
            return _annotated(meant, scope)
    return None


def _listed(node: ast.expr, scope: Scope) -> Range:
    term = scope.value(ast.List(node.elts) if isinstance(node, ast.Set) else node)
    values = [single(each) for each in members(term)]
    return listed([scope.lines.fixed(each, "a range") if each.op == "name" else value_of(each) for each in values])


def _asserted(parameter: str, program: Program, scope: Scope) -> Range | None:
    for statement in program.function.body:
        if not isinstance(statement, ast.Assert | ast.Expr):
            break
        test = statement.test if isinstance(statement, ast.Assert) else None
        for part in test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]:
            with suppress(Fault, ValueError):  # It reads other parameters, so it is only a check.
                match part:
                    case ast.Compare(ast.Name(id=name), [ast.In()], [values]) if name == parameter:
                        return _listed(values, scope)
                    case ast.Compare(low, [ast.Lt() | ast.LtE(), ast.Lt() | ast.LtE()] as signs, [middle, high]) if (
                        ast.unparse(middle) == parameter and kind_of(parameter, program) == "int"
                    ):
                        first, last = (float(ast.unparse(each)) for each in (low, high))
                        open_ends = [isinstance(sign, ast.Lt) for sign in signs]
                        return between(first, last, "int", *open_ends)
    return None


class _Uses:
    """Tells the names that are read only as truth values."""

    def __init__(self, program: Program) -> None:
        nodes = list(ast.walk(program.function))
        self.parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self.reads = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
        self.counted = {ast.unparse(node.target) for node in nodes if isinstance(node, ast.AugAssign)}
        self.program, self.visited, self.returned = program, set[str](), False

    def as_truth(self, parameter: str) -> Range | None:
        """`return a or b` gives back whatever it was passed, so there 0 or 1 is a guess."""
        only = any(node.id == parameter for node in self.reads) and self._only_tested(parameter)
        return Range((0, 1), assumed=self.returned) if only else None

    def _only_tested(self, name: str) -> bool:
        if name in self.visited:
            return True
        self.visited.add(name)
        return name not in self.counted and all(self._tested(node) for node in self.reads if node.id == name)

    def _tested(self, node: ast.AST) -> bool:
        match parent := self.parents[node]:
            case ast.If(test=test) | ast.While(test=test) | ast.IfExp(test=test) | ast.Assert(test=test):
                return test is node
            case ast.UnaryOp(op=ast.Not()) | ast.Call(func=ast.Name(id="bool")):
                return True
            case ast.comprehension(ifs=tests):
                return node in tests
            case ast.Compare(_, [ast.Eq() | ast.NotEq() | ast.Is() | ast.IsNot()], [ast.Constant(value=bool())]):
                return True
            case ast.List() | ast.Tuple() if isinstance(call := self.parents[parent], ast.Call):
                return ast.unparse(call.func) in ("any", "all")
            case ast.BoolOp(op=op, values=values):
                return (isinstance(op, ast.And) and node is not values[-1]) or self._tested(parent)
            case ast.Assign(targets=[ast.Name(id=name)]):
                return self._only_tested(name)
            case ast.Return() if isinstance(node, ast.BoolOp) or self._names_logic(node):
                self.returned = True
                return self._is_logic(node)
        return False

    def _names_logic(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and isinstance(_defined(node.id, self.program), ast.BoolOp)

    def _is_logic(self, node: object) -> bool:
        match node:
            case ast.BoolOp(values=values):
                return all(map(self._is_logic, values))
            case ast.Name(id=name) if name in self.program.parameters:
                return kind_of(name, self.program) in ("", "bool") and self._only_tested(name)
            case ast.Name(id=name) if (key := f"{name} =") not in self.visited:
                self.visited.add(key)
                return self._is_logic(_defined(name, self.program))
            case ast.Name() | ast.Compare() | ast.UnaryOp(op=ast.Not()) | ast.Constant(value=bool()):
                return True
        return False


def _compared_texts(parameter: str, program: Program) -> Iterator[Value]:
    """The texts that a parameter is compared with, or that key a dict in which it is looked up."""
    for node in ast.walk(program.function):
        match node:
            case ast.Compare(left=left, comparators=[right]):
                sides = [left, right]
            case ast.Subscript(value=table, slice=key) | ast.Call(ast.Attribute(table, "get"), [key, *_]):
                sides = [table, key]
            case _:
                continue
        if any(isinstance(side, ast.Name) and side.id == parameter for side in sides):
            for side in sides:
                other = _defined(side.id, program) if isinstance(side, ast.Name) and side.id != parameter else side
                options = other.keys if isinstance(other, ast.Dict) else getattr(other, "elts", [other])
                yield from (
                    each.value for each in options if isinstance(each, ast.Constant) and type(each.value) is str
                )


def _defined(name: str, program: Program) -> object:
    assigned = (node for node in ast.walk(program.function) if isinstance(node, ast.Assign))
    return next((each.value for each in assigned if ast.unparse(each.targets[0]) == name), program.scope.get(name))
