"""Write the reference beside this file, from the code's docstrings, fields and help: `make reference`."""

import ast
import enum
import inspect
import pkgutil
import re
import sys
import tempfile
import textwrap
import types
import typing
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path

import pydantic
import typer

import agentcf
from agentcf.cli.chat_terminal import COMMANDS
from agentcf.cli.commands import JOBS, app
from agentcf.evals.suites import SUITES
from agentcf.evolve import Bank
from agentcf.llm.settings import Settings
from docs.reference import contents

NOTICE = (
    "<!-- `make reference` generates this page from the code. Edit the docstrings and the help, and not the page. -->"
)
FORMATS = {
    "An event of an episode or a trace": "agentcf.events:Event",
    "A chat": "agentcf.agent.chat.file:Saved",
    "A training example": "agentcf.evolve.training:Example",
    "A question of `eval questions`": "agentcf.evals.items:Item",
    "A suite in the settings of `eval all`": "agentcf.evals.all_suites:SuiteOptions",
    "Eval results": "agentcf.results:Results",
}
METRICS = {
    "Metrics of graded answers": "agentcf.evals.results:ArmMetrics",
    "Metrics of forecasts": "agentcf.evals.logged.scores:Scores",
    "Metrics of `beliefs`": "agentcf.evals.beliefs:Metrics",
}


def files():
    names = Names()
    pages = {
        "commands.md": commands(),
        "tools.md": tools(),
        "settings.md": settings(),
        "python.md": names.python(),
        "results.md": names.results(),
        "formats.md": ["# Formats", *names.records("formats.md")],
        "evals.md": [*suites(), *names.records("evals.md")],
    }
    return {name: "\n\n".join(filter(None, [NOTICE, *blocks])) + "\n" for name, blocks in pages.items()}


def commands():
    root = typer.main.get_command(app)
    yield "# Commands"
    for job, names in JOBS.items():
        yield f"## {job}"
        for name in names:
            yield from _command(root.commands[name], f"agentcf {name}")
    yield "## In a chat"
    yield _bullets((f"{name} {takes}".strip(), effect) for name, (takes, effect) in COMMANDS.items())


def _command(command, words):
    if members := getattr(command, "commands", None):
        for name, member in members.items():
            yield from _command(member, f"{words} {name}")
        return
    text, *examples = inspect.cleandoc(command.help.replace("\b\n", "")).split("Example: ")
    yield from (f"### {words}", text.strip(), "```sh\n" + "\n".join(map(str.strip, examples)) + "\n```")
    hints = typing.get_type_hints(inspect.unwrap(command.callback))
    yield _bullets(_flag(each, hints[each.name]) for each in command.params)


def _flag(each, hint):
    is_flag = getattr(each, "is_flag", False)
    choices = "|".join(choice for kind in contents.parts_of(hint) if type(kind) is enum.EnumType for choice in kind)
    value = each.metavar or choices or each.name.upper()
    if each.param_type_name == "argument":
        return value if each.required else f"[{value}]", each.help
    default = f" The default is `{each.default}`." if not is_flag and each.default not in (None, "") else ""
    need = " It is required." if each.required else default
    return " / ".join([*each.opts, *each.secondary_opts]) + f" {value}" * (not is_flag), each.help + need


def every_tool():
    """A toolset that has something for each tool to work on."""
    with tempfile.TemporaryDirectory() as folder, agentcf.Store(Path(folder, "store.db")) as store:
        offered = {"beliefs": agentcf.Beliefs(store), "bank": Bank(store)}
        return agentcf.Toolset(store, pipelines=[agentcf.record(name="NAME")(lambda: 1)], **offered)


def tools():
    yield "# Tools"
    always = ", ".join(f"`{name}`" for name in agentcf.Toolset().names)
    yield f"Every [`Toolset`](python.md#class-toolset) has {always}. The others need pipelines, beliefs or a bank."
    for tool in every_tool().anthropic():
        yield from (f"## {tool['name']}", tool["description"], _arguments(tool["input_schema"]))


def _arguments(schema):
    lines = []
    for name, inner in schema.get("properties", {}).items():
        forms = [form.get("items", form) for form in inner.get("anyOf", [inner])]
        notes = ["optional"] * (name not in schema.get("required", ())) + [
            f"`{choice}`" for form in forms for choice in form.get("enum", ())
        ]
        lines.append(_bullet(name, inner.get("description", "").replace("\n", "\n  "), ", ".join(notes)))
        lines += [textwrap.indent(_arguments(form), "  ") for form in forms if "properties" in form]
    return "\n".join(lines)


def settings():
    yield "# Settings"
    yield "They are environment variables. `AGENTCF_STORE` names [the store](python.md#class-store)."
    lines = []
    for name, field in Settings.model_fields.items():
        default = f" The default is {field.default:,}." if isinstance(field.default, int | float) else ""
        lines.append((f"AGENTCF_{name.upper()}", _attribute_doc(Settings, name) + default))
    yield _bullets(lines)


def suites():
    yield "# Eval suites and metrics"
    for name, module in SUITES.items():
        yield from (f"## {name}", _doc(pkgutil.resolve_name(module)))


class Names:
    """The public names, and the types that they lead to, each with its page and its heading."""

    def __init__(self):
        self.places = {
            kind: ("python.md", f"class {kind.__name__}") for kind in contents.NAMED.values() if inspect.isclass(kind)
        }
        self._reach(contents.NAMED.values(), "results.md")
        for page, titled in (("formats.md", FORMATS), ("evals.md", METRICS)):
            roots = {pkgutil.resolve_name(name): (page, title) for title, name in titled.items()}
            self.places |= roots
            self._reach(roots, page)

    def _reach(self, roots, page):
        waiting, found = list(roots), []
        while waiting:
            thing = waiting.pop()
            is_class = inspect.isclass(thing)
            functions = contents.methods(thing).values() if is_class else [thing]
            hints = [*map(contents.returned, functions), *(contents.attributes(thing).values() if is_class else ())]
            for kind in (part for hint in hints for part in contents.parts_of(hint) if contents.is_ours(part)):
                if (
                    kind not in self.places
                    and kind not in found
                    and (contents.attributes(kind) or contents.methods(kind))
                ):
                    found.append(kind)
                    waiting.append(kind)
        count = Counter(kind.__name__ for kind in found)
        for kind in sorted(found, key=lambda kind: (kind.__name__, kind.__module__)):
            apart = f" of {kind.__module__.split('.')[1]}" if count[kind.__name__] > 1 else ""
            self.places[kind] = page, kind.__name__ + apart

    def python(self):
        yield "# Python"
        yield "A name that is neither here nor in [the results](results.md) is private."
        for topic, modules in contents.TOPICS.items():
            yield f"## {topic}"
            for module, names in modules.items():
                for name in names.split():
                    thing = contents.NAMED[f"{module}.{name}"]
                    if inspect.isclass(thing):
                        yield f"### class {name}"
                        yield from self._class(thing, f"{module}.{name}")
                    else:
                        yield f"### {name}"
                        yield from self._function(thing, f"{module}.{name}")

    def results(self):
        yield "# Results"
        yield "What [functions](python.md) return, and `--json` prints. Rely on the fields, and not the class names."
        yield from self.records("results.md")

    def records(self, page):
        for kind, (home, title) in self.places.items():
            if home == page:
                yield f"## {title}"
                yield from self._class(kind, None)

    def _class(self, kind, path):
        methods, is_built = contents.methods(kind), contents.is_built_by_users(kind)
        if path:
            yield _signature(methods.pop("__init__", kind), path) if is_built else f"`{path}`"
        yield _doc(kind)
        if parents := [each for each in kind.__bases__ if each in contents.NAMED.values()]:
            yield f"It is a kind of {self._type(parents[0])}."
        yield "\n".join(
            _bullet(name, _attribute_doc(kind, name), self._type(hint))
            for name, hint in contents.attributes(kind).items()
        )
        for name, method in methods.items():
            if not name.startswith("_"):
                yield f"#### {kind.__name__}.{name}"
                yield from self._function(method, name)

    def _function(self, function, path):
        yield _signature(function, path)
        if inspect.iscoroutinefunction(function) and not inspect.iscoroutinefunction(inspect.unwrap(function)):
            yield f"`{function.__name__}`, without blocking the event loop, on which live async tools run."
        else:
            yield _doc(function)
        hint = contents.returned(function)
        if any(part in self.places for part in contents.parts_of(hint)):
            yield f"It returns: {self._type(hint)}."

    def _type(self, hint):
        origin, inner = typing.get_origin(hint), [each for each in typing.get_args(hint) if each is not ...]
        if origin is typing.Annotated:
            return self._type(inner[0])
        if origin is typing.Literal:
            return " or ".join(f"`{each}`" for each in inner)
        if origin in (typing.Union, types.UnionType):
            return " or ".join(dict.fromkeys(self._type(each) or "any" for each in inner))
        if origin in (tuple, list) and len(inner) == 1:
            return f"{origin.__name__} of {self._type(inner[0]) or 'any'}"
        if origin and origin.__name__ in ("dict", "Mapping") and self._type(inner[1]):
            return f"dict of {self._type(inner[1])}"
        if (kind := origin or hint) in self.places:
            page, title = self.places[kind]
            anchor = re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            return f"[{kind.__name__}]({page}#{anchor})"
        is_plain = isinstance(kind, type) and kind not in (object, typing.Any)
        return kind.__name__.replace("NoneType", "None") if is_plain else ""


def _signature(function, path):
    given = [
        each
        if each.default is each.empty or isinstance(each.default, str | int | float | tuple | None)
        else each.replace(default=...)
        for each in contents.parameters(function)
    ]
    text = (
        "await " * inspect.iscoroutinefunction(function)
        + path
        + str(inspect.Signature(given)).replace("Ellipsis", "...")
    )
    return "```text\n" + textwrap.fill(text, 110, subsequent_indent="    ", break_on_hyphens=False) + "\n```"


def _doc(thing):
    """Its own docstring, with an `Args:` section as a list."""
    text = inspect.cleandoc(thing.__doc__ or "")
    if text.startswith(f"{thing.__name__}("):  # What `dataclass` writes when there is none.
        return ""
    text, _, arguments = text.partition("\nArgs:\n")
    return (
        text + "\n" + re.sub(r"^    (\w+):", r"- `\1`:", arguments, flags=re.M).replace("\n        ", "\n  ")
    ).strip()


def _attribute_doc(kind, name):
    if getter := contents.getter_of(kind, name):
        return " ".join(_doc(getter).split())
    if issubclass(kind, pydantic.BaseModel) and (described := kind.model_fields[name].description):
        return " ".join(described.split())
    homes = ((each.__module__, each.__name__, name) for each in kind.__mro__ if contents.is_ours(each))
    return next(filter(None, (_attribute_docs(module).get((owner, name)) for module, owner, name in homes)), "")


@cache
def _attribute_docs(module):
    """The strings that follow assignments. Python does not keep them."""
    found = {}
    for kind in ast.parse(inspect.getsource(sys.modules[module])).body:
        if isinstance(kind, ast.ClassDef):
            bodies = [kind.body, *(each.body for each in kind.body if getattr(each, "name", "") == "__init__")]
            for first, second in (pair for body in bodies for pair in pairwise(body)):
                match first, second:
                    case (ast.AnnAssign(target) | ast.Assign([target]), ast.Expr(ast.Constant(str(text)))):
                        found[kind.name, ast.unparse(target).removeprefix("self.")] = " ".join(text.split())
    return found


def _bullet(name, text, note=""):
    return f"- `{name}`" + f" ({note})" * bool(note) + f": {text}" * bool(text)


def _bullets(pairs):
    return "\n".join(_bullet(name, text) for name, text in pairs)


if __name__ == "__main__":
    for name, text in files().items():
        Path(__file__).with_name(name).write_text(text, "utf-8")
