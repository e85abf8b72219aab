"""What users' programs may rely on, as text: what the reference names, and no more. `make pins` rewrites the pins.

Each name, command or tool is a line, with its parts indented under it. Those with the same parts share a line. `#2` is
a part's place, if it has one. A result is pinned by its fields, so its class may be renamed or moved.
"""

import enum
import inspect
import re
import sys
import typing
from pathlib import Path

import typer

from agentcf.cli.commands import app
from docs.reference import contents
from docs.reference.generate import every_tool

SNAPSHOT = Path(__file__).with_suffix(".txt")


def present():
    tools = {f"tool {tool['name']}": dict(_schema(tool["input_schema"], "")) for tool in every_tool().anthropic()}
    return dict(sorted(_python())) | _commands(typer.main.get_command(app), "agentcf") | tools


def written(face):
    blocks = {}
    for key, parts in face.items():
        lines = "".join(f"    {part}: {it}".removesuffix(": ") + "\n" for part, it in parts.items())
        blocks.setdefault(lines, []).append(key)
    return "".join(" | ".join(keys) + "\n" + lines for lines, keys in blocks.items())


def read(text):
    blocks = (block.splitlines() for block in re.split(r"\n(?=\S)", text.strip()))
    return {
        key: dict(line.strip().partition(": ")[::2] for line in lines)
        for keys, *lines in blocks
        for key in keys.split(" | ")
    }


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
    for name, thing in contents.NAMED.items():
        if not inspect.isclass(thing):
            yield from _function(name, thing)
            continue
        parents = [each for each in thing.__mro__[1:] if each in contents.NAMED.values()]
        yield name, {f"is a {each.__name__}": "" for each in parents} | dict(_fields(thing, ""))
        if contents.is_built_by_users(thing) and contents.is_record(thing):
            yield f"{name}()", _parameters(thing)
        for member, method in contents.methods(thing).items():
            yield from _function(f"{name}.{member}".removesuffix(".__init__"), method)


def _function(name, function):
    yield f"{name}()", _parameters(function)
    if result := dict(_held(contents.returned(function), "it")):
        yield f"{name}() gives", result


def _fields(kind, path):
    for name, hint in contents.attributes(kind).items():
        yield path + name, ""
        yield from _held(hint, path + name)


def _held(hint, path):
    for part in contents.parts_of(hint):
        if isinstance(part, str):
            yield f"{path} may be {part!r}", ""
        elif part in contents.NAMED.values():
            yield f"{path} may be a {part.__name__}", ""
        elif contents.is_ours(part):
            yield from _fields(part, f"{path}.")
            for name, method in contents.methods(part).items():
                yield f"{path}.{name}()", "; ".join(map(" ".join, _parameters(method).items()))
                yield from _held(contents.returned(method), f"{path}.{name}()")


def _default(value):
    value = value.value if isinstance(value, enum.Enum) else value
    return f"default {value!r}" if isinstance(value, str | int | float | tuple | None) else "default made"


def _parameters(function):
    parts = {"is awaited": "required"} if inspect.iscoroutinefunction(function) else {}
    for place, each in enumerate(contents.parameters(function), 1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            parts["*" if each.kind == each.VAR_POSITIONAL else "**"] = ""
        else:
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
        for kind in contents.parts_of(hints[each.name]):
            parts |= (
                {f"{names[0]} may be {choice.value!r}": "" for choice in kind} if type(kind) is enum.EnumType else {}
            )
    face = {f"$ {words}": parts}
    for name, member in sorted(getattr(command, "commands", {}).items()):
        face |= _commands(member, f"{words} {name}")
    return face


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
