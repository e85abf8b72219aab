"""The function that is to be read, with the other functions, constants and imports that it can see."""

import ast
import inspect
import math
import random
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from types import FunctionType, ModuleType

from agentcf.errors import ModelError
from agentcf.language.limits import MAX_DEPTH
from agentcf.language.structure import place
from agentcf.quoting import did_you_mean, quote

MAX_SOURCE = 100_000
Global = ast.FunctionDef | ast.expr | str | None
"""A function, a constant's expression, the dotted name of an import, or None if it has no one fixed value."""
_LIBRARIES: dict[str, ModuleType] = {"math": math, "random": random}


@dataclass(frozen=True)
class Program:
    function: ast.FunctionDef
    scope: dict[str, Global]
    source: str
    """The file's name, if there is one."""
    text: str
    """The function as written, with its comments."""

    @property
    def name(self) -> str:
        return self.function.name

    @cached_property
    def parameters(self) -> dict[str, ast.arg]:
        given = self.function.args
        return {each.arg: each for each in (*given.posonlyargs, *given.args, *given.kwonlyargs)}


def defaults_of(function: ast.FunctionDef) -> dict[str, ast.expr]:
    given = function.args
    last_first = zip(reversed([*given.posonlyargs, *given.args]), reversed(given.defaults), strict=False)
    pairs = [*last_first, *zip(given.kwonlyargs, given.kw_defaults, strict=True)]
    return {parameter.arg: default for parameter, default in pairs if default}


def names_used(node: ast.AST, context: type[ast.expr_context] = ast.Load) -> list[str]:
    return [each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, context)]


def syntax_tree(text: str, source: str = "") -> ast.Module:
    if len(text) > MAX_SOURCE:
        raise ModelError(f"{source or 'The source'} is past the limit of {MAX_SOURCE:,} characters. Keep one function.")
    too_deep = f"nests more than {MAX_DEPTH} deep. Give the parts names, or use a table for a long `elif` chain."
    try:
        tree = ast.parse(textwrap.dedent(text.removeprefix("\ufeff")))
    except SyntaxError as error:
        raise ModelError(f"{place(source, error.lineno or 1)}: this is not Python: {error.msg}. Correct it.") from None
    except ValueError:
        raise ModelError(f"{source or 'The source'} holds a character that is not text. Remove it.") from None
    except (RecursionError, MemoryError):
        raise ModelError(f"{source or 'The source'} {too_deep}") from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        line = next((node.lineno for node in level if isinstance(node, ast.stmt | ast.expr)), 1)
        raise ModelError(f"{place(source, line)}: the code {too_deep}")
    return tree


def read_program(text: str, source: str = "", name: str | None = None) -> Program:
    scope = scope_of(syntax_tree(text, source))
    functions = {key: each for key, each in scope.items() if isinstance(each, ast.FunctionDef)}
    if not functions:
        hint = " To read a file, use `agentcf.load`." * text.strip().lower().endswith(".py")
        raise ModelError(f"{source or 'The source'} defines no function at its top level. Write one with `def`.{hint}")
    if name is None:
        name = _main(functions, source)
    elif name not in functions:
        fix = did_you_mean(str(name), functions, f"There are: {', '.join(functions)}.")
        raise ModelError(f"{source or 'The source'} defines no function {quote(str(name))}. {fix}")
    function = functions[name]
    written = text.replace("\r\n", "\n").split("\n")[function.lineno - 1 : function.end_lineno]
    return Program(function, scope, source, "\n".join(written))


def outermost(functions: dict[str, ast.FunctionDef]) -> list[str]:
    """The functions that return something, and that no other such function calls."""
    returning = {
        name: function
        for name, function in functions.items()
        if any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))
    } or functions
    called = {used for name, function in returning.items() for used in names_used(function) if used != name}
    return [name for name in returning if name not in called] or list(returning)


def _main(functions: dict[str, ast.FunctionDef], source: str) -> str:
    if (stem := PurePath(source).stem) in functions:
        return stem
    first, *others = outermost(functions)
    if others:
        way = f"Name the file after it, as `{first}.py`" if source else f"Name it, as in name='{first}'"
        raise ModelError(
            f"{source or 'The source'} has several functions that could be the model: "
            f"{quote(', '.join([first, *others]), 200)}. {way}, or remove the others."
        )
    return first


def scope_of(tree: ast.Module) -> dict[str, Global]:
    """Other code at the top level, such as a call or a `__main__` block, matters only if it may change a name."""
    scope: dict[str, Global] = {}
    bindings: Counter[str] = Counter()
    for statement in tree.body:
        defined = dict(_definitions(statement))
        scope |= defined
        bindings.update(list(defined) or _changed(statement))
    bindings.update(name for node in ast.walk(tree) if isinstance(node, ast.Global) for name in node.names * 2)
    return {
        name: scope.get(name) if count == 1 or isinstance(scope.get(name), str) else None
        for name, count in bindings.items()
        if name in scope or name not in _LIBRARIES
    }


def _definitions(statement: ast.stmt) -> Iterator[tuple[str, Global]]:
    match statement:
        case ast.FunctionDef(name=name):
            yield name, statement
        case ast.Import(names=aliases):
            yield from ((each.asname or each.name, each.name) for each in aliases)
        case ast.ImportFrom(module=str(module), names=[ast.alias(name="*")]) if module in _LIBRARIES:
            yield from ((name, f"{module}.{name}") for name in dir(_LIBRARIES[module]))
        case ast.ImportFrom(module=module, names=aliases):
            yield from ((each.asname or each.name, f"{module}.{each.name}") for each in aliases)
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda(args=arguments, body=body)):
            function = ast.parse("def f(): ...").body[0]
            assert isinstance(function, ast.FunctionDef)
            function.name, function.args, function.body = name, arguments, [ast.copy_location(ast.Return(body), body)]
            yield name, ast.copy_location(function, statement)
        case ast.Assign(targets=[ast.Name(id=name)], value=value) | ast.AnnAssign(ast.Name(id=name), value=value):
            yield name, value
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)) if len(targets) == len(values):
            yield from ((each.id, v) for each, v in zip(targets, values, strict=True) if isinstance(each, ast.Name))


def _changed(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.ClassDef(name=name) | ast.FunctionDef(name=name):
                yield name
            case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store() | ast.Del()):
                yield name
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name)))):
                yield name


def program_of(function: object) -> Program:
    """A function object's source, with the values that its global and enclosing names have now."""
    if not isinstance(function, FunctionType) or function.__name__ == "<lambda>":
        raise ModelError(f"Expected a function written with `def`, or its source, not {quote(repr(function))}.")
    tree, text = _definition(function)
    scope: dict[str, Global] = {}
    waiting = [(function, tree)]
    while waiting:
        owner, node = waiting.pop()
        visible = {**owner.__globals__, **inspect.getclosurevars(owner).nonlocals}
        for name in {*names_used(node)} & visible.keys() - scope.keys():
            value = visible[name]
            if isinstance(value, FunctionType) and value.__globals__ is function.__globals__:
                scope[name] = helper = _definition(value)[0]
                waiting.append((value, helper))
            else:
                scope[name] = _as_global(value, tree)
    return Program(tree, scope, PurePath(function.__code__.co_filename).name, text)


def _definition(function: FunctionType) -> tuple[ast.FunctionDef, str]:
    try:
        lines, first = inspect.getsourcelines(function)
    except OSError:
        raise ModelError(f"The source of `{function.__name__}` is in no file. Pass it as text.") from None
    tree = syntax_tree("".join(lines))
    for _, node in _definitions(ast.increment_lineno(tree, first - 1).body[0]):
        if isinstance(node, ast.FunctionDef):
            return node, "".join(lines)
    raise ModelError(f"`{function.__name__}` is not a plain function. Write it with `def`, and without `async`.")


def _as_global(value: object, user: ast.AST) -> Global:
    if isinstance(value, ModuleType):
        return value.__name__
    if type(value) in (bool, int, float, str, tuple, list, set, dict, range, type(None)):
        with suppress(ModelError, ValueError):
            (constant,) = syntax_tree(repr(value)).body
            for node in ast.walk(constant):
                ast.copy_location(node, user)
            return constant.value if isinstance(constant, ast.Expr) else None
    for library, module in _LIBRARIES.items():
        if found := next((name for name, member in vars(module).items() if member is value), None):
            return f"{library}.{found}"
    return None
