"""The flags that say what a rerun changes, and what it may do beyond reading the episode."""

import inspect
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agentcf.cli.loading import imported
from agentcf.errors import QueryError
from agentcf.quoting import quote

if TYPE_CHECKING:
    from agentcf import Change

Texts = list[str] | None
PipelineOption = Annotated[
    str, typer.Option(metavar="MODULE:NAME", help="The recorded function, in a module or a .py file.")
]
SetOption = Annotated[
    Texts, typer.Option("--set", metavar="NAME=VALUE", help="Change an argument. A VALUE is JSON, or else text.")
]
ModelOption = Annotated[Texts, typer.Option(metavar="[OLD=]NEW", help="Send the requests to another model.")]
PromptOption = Annotated[Texts, typer.Option(metavar="TEXT", help="Replace this text in every prompt, by --with.")]
WithOption = Annotated[Texts, typer.Option("--with", metavar="TEXT", help="What replaces each --prompt, in order.")]
RemoveOption = Annotated[Texts, typer.Option(metavar="TEXT", help="Take this line or sentence out of every prompt.")]
ResultOption = Annotated[
    Texts, typer.Option(metavar="TOOL[:N]=VALUE", help="Have a tool give this: always, or in its call N, from 0.")
]
RefreshOption = Annotated[Texts, typer.Option(metavar="TOOL[:N]", help="Ignore a tool's recorded results.")]
ActionOption = Annotated[
    Texts,
    typer.Option(metavar="N=REPLY", help='Replace the reply N, from 0, by text or {"tool": ..., "arguments": {...}}.'),
]
ScoreOption = Annotated[
    str | None, typer.Option(metavar="MODULE:NAME", help="A function that scores a run. Default: the pipeline's own.")
]
SimulateOption = Annotated[
    Texts, typer.Option(metavar="TOOL=MODULE:NAME", help="A function to stand in for a tool's unrecorded calls.")
]
LiveOption = Annotated[Texts, typer.Option(metavar="TOOL", help="Let a tool's unrecorded calls run for real.")]
GivenOption = Annotated[Texts, typer.Option(metavar="NAME=VALUE", help="An argument that the episode does not hold.")]


def function_of(flag: str, option: str) -> Callable[..., Any]:
    function: Callable[..., Any] = imported(flag, option, "function", callable, "Check its name.")
    return function


def changes_of(
    pipeline: Callable[..., Any],
    settings: Texts,
    models: Texts,
    prompts: Texts,
    replacements: Texts,
    removals: Texts,
    results: Texts,
    refreshes: Texts,
    actions: Texts,
) -> list["Change"]:
    from agentcf import Change

    if len(prompts or ()) != len(replacements or ()):
        raise QueryError("Each --prompt needs one --with. To take text out, use --remove.")
    changes = [Change.setting(*each) for each in _arguments("--set", settings, pipeline).items()]
    for old, _, new in (each.rpartition("=") for each in models or ()):
        changes.append(Change.model(new, replacing=old or None))
    changes += map(Change.prompt, prompts or (), replacements or ())
    changes += (Change.remove(each) for each in removals or ())
    for place, value in _pairs("--result", results):
        tool, call = _call(place)
        changes.append(Change.result(tool, _value(value), call=call))
    changes += (Change.refresh(tool, call=call) for tool, call in map(_call, refreshes or ()))
    for number, reply in _pairs("--action", actions):
        said = _value(reply)
        is_call = isinstance(said, dict) and "tool" in said and said.keys() <= {"tool", "arguments", "text"}
        if not number.isdecimal() or (is_call and not isinstance(said.get("arguments", {}), dict)):
            raise QueryError("""Write --action as 0=TEXT, or as '0={"tool": "refund", "arguments": {"amount": 5}}'.""")
        changes.append(Change.action(int(number), **(said if is_call else {"text": reply})))
    return changes


def terms_of(
    pipeline: Callable[..., Any], score: str | None, simulate: Texts, live: Texts, given: Texts
) -> dict[str, Any]:
    """The options that `replay`, `replay_all` and `postmortem` share."""
    return {
        "score": function_of("--score", score) if score else None,
        "simulate": {tool: function_of("--simulate", name) for tool, name in _pairs("--simulate", simulate)},
        "live": live or (),
        "given": _arguments("--given", given, pipeline),
    }


def _pairs(flag: str, options: Texts) -> list[tuple[str, str]]:
    parts = [each.partition("=") for each in options or ()]
    if wrong := ["".join(each) for each in parts if not (each[0] and each[1])]:
        raise QueryError(f"{flag} is {quote(wrong[0])}, and needs a name, `=` and a value.")
    return [(name, value) for name, _, value in parts]


def _arguments(flag: str, options: Texts, pipeline: Callable[..., Any]) -> dict[str, Any]:
    """An argument that is text stays text, though it looks like a number."""
    parameters = inspect.signature(pipeline).parameters.values()
    texts = {each.name for each in parameters if isinstance(each.default, str) or each.annotation in (str, "str")}
    return {name: value if name in texts else _value(value) for name, value in _pairs(flag, options)}


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        # As text, "False" would be true.
        return {"True": True, "False": False, "None": None}.get(text, text)


def _call(place: str) -> tuple[str, int | None]:
    tool, _, number = place.rpartition(":")
    return (tool, int(number)) if tool and number.isdecimal() else (place, None)
