"""What users' programs may rely on, as text. `python -m tests.public_face` rewrites `public_face.txt`.

Each name, command or tool is a line, with its parts indented under it. `#2` is a part's place, if it has one.
Types are left out, since Python's versions print them differently.
"""

import dataclasses
import dis
import enum
import importlib
import inspect
import re
import sys
import tempfile
import typing
from pathlib import Path

import pydantic
import typer

import agentcf
from agentcf.cli import app
from agentcf.evolve import Bank

SNAPSHOT = Path(__file__).with_suffix(".txt")
PACKAGES = ("agentcf", "agentcf.evolve", "agentcf.evolve.training", "agentcf.store", "agentcf.tables")
"""Every name in their `__all__`."""
NAMED_IN_THE_DOCS = {
    "agentcf.agent.verification": ("episode_case", "replay_check"),
    "agentcf.language.files": ("to_dot", "to_mermaid"),
}
OPAQUE = ("Expr", "LLM", "Details")
"""Public objects hold these, but their insides are private."""
PROTOCOL = ("__call__", "__enter__", "__iter__", "__len__", "__getitem__", "_repr_html_")


def present():
    return dict(sorted(_python().items())) | _commands(typer.main.get_command(app), "agentcf") | _tools()


def written(face):
    return "".join(
        f"{key}\n" + "".join(f"    {part}: {it}".removesuffix(": ") + "\n" for part, it in parts.items())
        for key, parts in face.items()
    )


def read(text):
    blocks = (block.splitlines() for block in re.split(r"\n(?=\S)", text.strip()))
    return {key: dict(line.strip().partition(": ")[::2] for line in lines) for key, *lines in blocks}


def differences(old, new):
    """What would break a program written for `old`, and what is only new."""
    breaks = [f"{key} is gone" for key in old if key not in new]
    additions = [f"{key} is new" for key in new if key not in old]
    for key in sorted(old.keys() & new.keys()):
        for part in old[key] | new[key]:
            before, after = old[key].get(part), new[key].get(part)
            if after is None:
                breaks.append(f"{key}: {part} is gone")
            elif before is None:
                is_required = after.endswith("required")
                (breaks if is_required else additions).append(f"{key}: {part} is new{' and required' * is_required}")
            elif before != after:
                loosened = re.sub(r"default .*", "required", after), re.sub(r"^#\d+, ", "", after)
                (additions if before in loosened else breaks).append(f"{key}: {part} was `{before}`, and is `{after}`")
    return breaks, additions


def _python():
    modules = {name: importlib.import_module(name).__all__ for name in PACKAGES} | NAMED_IN_THE_DOCS
    named = {
        f"{home}.{name}": getattr(importlib.import_module(home), name) for home in modules for name in modules[home]
    }
    face, seen, waiting = {}, set(named.values()), list(named.items())
    while waiting:
        key, thing = waiting.pop()
        functions = {key: thing} if inspect.isfunction(thing) else {}
        hints = []
        if inspect.isclass(thing):
            face[key], methods, hints = _class(thing, is_built_by_users=key in named)
            functions = {f"{key}.{name}".removesuffix(".__init__"): each for name, each in methods.items()}
        for name, function in functions.items():
            face[f"{name}()"] = _parameters(function)
            hints.append(inspect.signature(function).return_annotation)
        for kind in _within(hints):
            if _is_ours(kind) and kind not in seen and kind.__name__ not in OPAQUE:
                seen.add(kind)
                waiting.append((f"result {kind.__name__} of {kind.__module__.split('.')[1]}", kind))
    return face


def _class(kind, is_built_by_users):
    """Its fields, its methods, and the types that its fields hold."""
    parts, methods, types = {}, {}, {}
    if issubclass(kind, Exception):
        parts = {f"is a {parent.__name__}": "" for parent in kind.__mro__[1:-2]}
    elif issubclass(kind, pydantic.BaseModel):
        types = {name: field.annotation for name, field in kind.model_fields.items()}
        if is_built_by_users:
            parts = {name: _field(field) for name, field in kind.model_fields.items()}
    elif dataclasses.is_dataclass(kind) or issubclass(kind, tuple):
        types = {name: hint for each in kind.__mro__[::-1] for name, hint in inspect.get_annotations(each).items()}
    members = {name: member for each in kind.__mro__[::-1] if _is_ours(each) for name, member in vars(each).items()}
    for name, member in members.items():
        member = getattr(member, "__func__", member)
        if name == "__init__":
            stores = (step.argval for step in dis.get_instructions(member) if step.opname == "STORE_ATTR")
            types = dict.fromkeys(stores) | types
            methods |= {name: member} if is_built_by_users else {}
        elif name.startswith("model_") or (name.startswith("_") and name not in PROTOCOL):
            continue
        elif inspect.isfunction(member):
            methods[name] = member
        elif getter := getattr(member, "fget", None) or getattr(member, "func", None):
            types[name] = inspect.signature(getter).return_annotation
    types = {name: hint for name, hint in types.items() if not name.startswith("_")}
    for name, hint in sorted(types.items()):
        parts.setdefault(name, "")
        parts |= {f"{name} may be {each!r}": "" for each in _within([hint]) if isinstance(each, _Choice)}
    return parts, methods, list(types.values())


class _Choice(str):
    """A value of a `Literal`, as opposed to the name of a type."""


def _within(hints):
    for hint in hints:
        if typing.get_origin(hint) is typing.Literal:
            yield from (_Choice(each) for each in typing.get_args(hint) if isinstance(each, str))
        elif typing.get_args(hint):
            yield from _within(typing.get_args(hint))
        else:
            yield hint


def _is_ours(kind):
    return inspect.isclass(kind) and kind.__module__.startswith("agentcf.")


def _default(value):
    value = value.value if isinstance(value, enum.Enum) else value
    is_plain = value is None or isinstance(value, str | int | float | tuple)
    return f"default {value!r}" if is_plain else f"default a {type(value).__name__}"


def _field(field):
    return "required" if field.is_required() else "default made" if field.default_factory else _default(field.default)


def _parameters(function):
    parts = {"is awaited": "required"} if inspect.iscoroutinefunction(function) else {}
    given = [each for each in inspect.signature(function).parameters.values() if each.name not in ("self", "cls")]
    for place, each in enumerate(given, 1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            parts["*" if each.kind == each.VAR_POSITIONAL else "**"] = ""
        elif not each.name.startswith("_"):
            need = "required" if each.default is each.empty else _default(each.default)
            parts[each.name] = need if each.kind == each.KEYWORD_ONLY else f"#{place}, {need}"
    return parts


def _commands(command, words):
    parts, place = {}, 0
    hints = typing.get_type_hints(inspect.unwrap(command.callback)) if command.params else {}
    for each in command.params:
        place += each.param_type_name == "argument"
        names = [f"argument {place}"] if each.param_type_name == "argument" else [*each.opts, *each.secondary_opts]
        takes = "flag" if getattr(each, "is_flag", False) else f"takes {each.nargs}".replace("-1", "any number")
        parts |= dict.fromkeys(names, f"{takes}, {'required' if each.required else _default(each.default)}")
        parts |= {f"{names[0]} may be repeated": ""} if each.multiple else {}
        for kind in _within([hints[each.name]]):
            parts |= (
                {f"{names[0]} may be {choice.value!r}": "" for choice in kind} if type(kind) is enum.EnumType else {}
            )
    face = {f"$ {words}": parts}
    for name, member in sorted(getattr(command, "commands", {}).items()):
        face |= _commands(member, f"{words} {name}")
    return face


def _tools():
    with tempfile.TemporaryDirectory() as folder, agentcf.Store(Path(folder, "store.db")) as store:
        offered = {"pipelines": [agentcf.record(lambda: 1)], "beliefs": agentcf.Beliefs(store), "bank": Bank(store)}
        tools = agentcf.Toolset(store, **offered).anthropic()
    return {f"tool {tool['name']}": dict(_schema(tool["input_schema"], "")) for tool in tools}


def _schema(schema, path):
    for name, inner in schema.get("properties", {}).items():
        yield path + name, "required" if name in schema.get("required", ()) else _default(inner.get("default"))
        for form in inner.get("anyOf", [inner]):
            item = form.get("items", form)
            for kind in item.get("enum") or [each["type"] for each in item.get("anyOf", [item])]:
                yield f"{path}{name} may be {'a list of ' * ('items' in form)}{kind!r}", ""
            yield from _schema(item, f"{path}{name}.")


def main():
    face = present()
    breaks, additions = differences(read(SNAPSHOT.read_text(encoding="utf-8")), face)
    print(*(f"Added: {each}" for each in additions), *(f"Broken: {each}" for each in breaks), sep="\n")
    if breaks and sys.argv[1:] != ["--breaking"]:
        sys.exit("Nothing was written. If CHANGELOG.md has the upgrade step of each break, add --breaking.")
    SNAPSHOT.write_text(written(face), encoding="utf-8")


if __name__ == "__main__":
    main()
