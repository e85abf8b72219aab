"""Separate a question's code from its prose. Fences are not needed, so they are not relied on."""

import ast
import re
import textwrap
from typing import NamedTuple

from agentcf.errors import ModelError
from agentcf.language.functions.program import names_used, syntax_tree

_FUNCTION = re.compile(r"\bdef\s+\w+\s*\(|\b\w+\s*=\s*lambda\b[\w\s,=]*:")
_STATEMENT = re.compile(r"\s*(?:import \w|from [\w.]+ import |@\w|(?:\w+, ?)*\w+\s*(?::[^=\n]{1,40})?=(?!=))")
_MARKUP = re.compile(r"^\s*(?:(?:```|~~~)[\w+-]*(?:\s+|$)|>>>|if __name__\b.*)|</?(?:code|pre)>")
_PROSE_STARTS = re.compile(r"`|[.?](?=\s|$)|[,;](?=\s+(?:and|where|with|then|so)\b)")
MOST_CUTS = 12


class CodeAndProse(NamedTuple):
    code: str
    """Each line is where it was in the question."""
    prose: str


def has_function(question: str) -> bool:
    return bool(_FUNCTION.search(question))


def split_code(question: str) -> CodeAndProse:
    lines = [_MARKUP.sub("", line) for line in question.replace("\xa0", " ").splitlines()]
    code, prose, others, at = [""] * len(lines), list(lines), [], 0
    while at < len(lines):
        found = _FUNCTION.search(lines[at])
        if not (found or _STATEMENT.match(lines[at])):
            at += 1
            continue
        end = _block_end(lines, at)
        if found:
            before, indent = lines[at][: found.start()], _indent(lines[at])
            block = [lines[at][found.start() :], *(line[min(indent, _indent(line)) :] for line in lines[at + 1 : end])]
            block[-1], after = _last_line(block)
            code[at:end], prose[at:end] = block, [f"{before}\n\n{after}", *[""] * (end - at - 1)]
        else:
            others.append((at, end))
        at = end
    # `x = 3` is code only if the code needs it. Otherwise it says what happened.
    needed = _free_names("\n".join(code))
    for at, end in reversed(others):
        written = textwrap.dedent("\n".join(lines[at:end]))
        tree = _tree(written)
        if written.startswith("@") or (tree and (_imports(tree) or needed & {*names_used(tree, ast.Store)})):
            code[at:end], prose[at:end] = written.split("\n"), [""] * (end - at)
            needed |= {*names_used(tree)} if tree else set()
    return CodeAndProse("\n".join(code), "\n".join(prose))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _block_end(lines: list[str], start: int) -> int:
    end = start + 1
    for at in range(start + 1, len(lines)):
        text = lines[at].strip()
        if text and (_indent(lines[at]) > _indent(lines[start]) or text[0] in ")]}"):
            end = at + 1
        elif text and not text.startswith("#"):
            break
    return end


def _last_line(block: list[str]) -> tuple[str, str]:
    """Prose may go on in the line where the function ends."""
    last = block[-1]
    for cut in list(_PROSE_STARTS.finditer(last.partition("#")[0]))[:MOST_CUTS]:
        if _tree("\n".join([*block[:-1], last[: cut.start()]])):
            return last[: cut.start()], last[cut.end() :]
    return last, ""


def _tree(code: str) -> ast.Module | None:
    try:
        return syntax_tree(code)
    except ModelError:
        return None


def _imports(tree: ast.Module) -> bool:
    return any(isinstance(each, ast.Import | ast.ImportFrom) for each in tree.body)


def _free_names(code: str) -> set[str]:
    free: set[str] = set()
    for function in tree.body if (tree := _tree(code)) else ():
        parameters = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
        free |= {*names_used(function)} - parameters - {*names_used(function, ast.Store)}
    return free
