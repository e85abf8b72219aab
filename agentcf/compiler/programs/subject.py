"""The function that a question is about, with its names and the ranges that the question gives them."""

import ast
import re
from dataclasses import dataclass
from functools import cached_property

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.programs.extraction import part
from agentcf.compiler.programs.mentions import Vocabulary
from agentcf.compiler.programs.prose import Prose, read_prose
from agentcf.language.answer import Value
from agentcf.language.functions.parameters import kind_of
from agentcf.language.functions.program import (
    Program,
    defaults_of,
    names_used,
    outermost,
    read_program,
    scope_of,
    syntax_tree,
)
from agentcf.language.functions.ranges import NUMBER, QUOTED, read_value
from agentcf.language.functions.translation import RESULT
from agentcf.language.tokens import Fault


@dataclass(frozen=True)
class Subject:
    program: Program
    words: Vocabulary
    prose: Prose

    @cached_property
    def presets(self) -> dict[str, Value]:
        """The defaults and constants that are written as plain values."""
        nodes = {**self.program.scope, **dict.fromkeys(self.program.parameters), **defaults_of(self.program.function)}
        written = {name: ast.unparse(node) for name, node in nodes.items() if isinstance(node, ast.expr)}
        return {name: read_value(text) for name, text in written.items() if re.fullmatch(f"{NUMBER}|{QUOTED}", text)}


def subject_of(question: str) -> Subject:
    code, written = part(question)
    functions = {name: each for name, each in scope_of(syntax_tree(code)).items() if isinstance(each, ast.FunctionDef)}
    called = {name: each for name, each in functions.items() if re.search(rf"\b{re.escape(name)}\(", written)}
    named = {name: each for name, each in functions.items() if re.search(rf"\b{re.escape(name)}\b", written)}
    candidates = outermost(called) or outermost(functions)
    candidates = [name for name in candidates if name in named] or candidates
    if len(candidates) > 1:
        raise CannotCompile(f"The question could be about any of {', '.join(candidates)}. Ask about one, by name.")
    program = read_program(code, name=next(iter(candidates), None))
    words = _vocabulary(program)
    kinds = {name: kind_of(name, program) for name in words.variables if name not in words.outputs}
    try:
        return Subject(program, words, read_prose(written, kinds, program.name))
    except Fault as fault:
        raise CannotCompile(f"In the question, {fault}") from None


def _vocabulary(program: Program) -> Vocabulary:
    constants = [name for name, each in program.scope.items() if isinstance(each, ast.expr)]
    variables = list(dict.fromkeys([*program.parameters, *names_used(program.function, ast.Store), *constants]))
    returned = {ast.unparse(n.value) for n in ast.walk(program.function) if isinstance(n, ast.Return) and n.value}
    only = [name for name in returned if len(returned) == 1 and name in variables and name not in program.parameters]
    spare = [name for name in ("y",) if name not in variables]
    return Vocabulary(program.name, list(program.parameters), variables, [RESULT, *only, *spare])
