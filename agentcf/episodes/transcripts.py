"""One view of a recording, a message log or a trace: its model calls, its actions and its transcript."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from agentcf.episodes import protocols
from agentcf.episodes.episode import Episode
from agentcf.episodes.messages import (
    Message,
    as_chat,
    as_text,
    as_tools,
    parsed,
    prompt_of,
    result_of,
    tokens_in,
    words_of,
)
from agentcf.errors import DataError
from agentcf.events import Event

T = TypeVar("T")
_RAISED = re.compile(r"\s*(?:(?:[A-Z]\w* )?[\w.]*(?:Error|Exception)|ERROR|error)(?::| executing)|\s*<tool_use_error>")
"""How tools that return their errors as text begin them."""
_MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError)
_OURS = "conversation so far"


@dataclass(frozen=True)
class ModelCall:
    """In the form of Chat Completions, whichever provider it went to."""

    event: Event
    model: str | None
    prompt: list[Message]
    tools: list[Any]
    settings: dict[str, Any]
    reply: Message | None
    error: str | None
    tokens: dict[str, int]
    protocol: str | None = None

    @property
    def step(self) -> int:
        return self.event.step or 0


@dataclass(frozen=True)
class Action:
    """A tool call or a choice."""

    step: int
    name: str
    arguments: Any
    result: Any = None
    error: str | None = None
    asked_at: int | None = None
    """The step of the model's reply that asked for it."""

    def __str__(self) -> str:
        return spelt(self.name, self.arguments)


@dataclass(frozen=True)
class Entry:
    """One part of a transcript."""

    role: str
    """A speaker, `tools` for their definitions, `reasoning`, `call`, `result`, `error`, or a kind of span."""
    text: str
    step: int | None = None
    name: str = ""
    depth: int = 0
    """How many tool calls it is inside."""
    seconds: float | None = None


def spelt(name: str, arguments: Any) -> str:
    if not isinstance(arguments, dict):
        return f"{name}({as_text(arguments)})"
    return f"{name}({', '.join(f'{key}={as_text([each])[1:-1]}' for key, each in arguments.items())})"


def plain(stored: Any) -> Any:
    """A stored value without the wrappers that name its Python types."""
    if isinstance(stored, dict):
        wrapped = "$type" in stored and "value" in stored
        return plain(stored["value"]) if wrapped else {name: plain(each) for name, each in stored.items()}
    return [plain(each) for each in stored] if isinstance(stored, list) else stored


def plain_fields(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: plain(each) for name, each in fields.items()}


def field_of(fields: Any, path: str) -> Any:
    """The value at a dotted path. A name on the way may itself have dots in it."""
    if not isinstance(fields := parsed(fields), dict):
        return None
    if path in fields:
        return fields[path]
    inner = (field_of(each, path[len(name) + 1 :]) for name, each in fields.items() if path.startswith(f"{name}."))
    return next((each for each in inner if each is not None), None)


def origin_of(episode: Episode) -> dict[str, Any]:
    """For an imported trace, its `format` and its id there as `trace`."""
    return _noted(episode, "origin", dict)


def identity_of(episode: Episode) -> Any:
    """Equal for two imports of one trace or conversation, as when it has since been scored."""
    if origin := origin_of(episode):
        return str(origin), episode.started
    return _noted(episode, "copy_of", str) or episode.id


def scores_of(episode: Episode) -> dict[str, Any]:
    return _noted(episode, "scores", dict)


def left_out_of(episode: Episode) -> list[str]:
    return list(map(str, _noted(episode, "left_out", list)))


def spans_of(episode: Episode) -> list[tuple[Event, dict[str, Any]]]:
    """Each span of an imported trace, with its `id`, `parent`, `kind`, and `step` if it is a call."""
    return [(each, each.input) for each in episode.events if each.kind == "span" and isinstance(each.input, dict)]


def beliefs_in(episode: Episode) -> dict[str, str]:
    """The words of each belief that the run was given, by id."""
    offers = (plain(each.output) for each in episode._steps if each.name in ("beliefs.consult", "beliefs.all"))
    listed = (each for offer in offers for each in (offer if isinstance(offer, list) else [offer]))
    return {
        str(x["id"]): str(x["statement"]) for x in listed if isinstance(x, dict) and x.keys() >= {"id", "statement"}
    }


@contextmanager
def _intact() -> Iterator[None]:
    try:
        yield
    except _MISSHAPEN:
        raise DataError("A call in the episode is damaged. Restore its file, or import or record it again.") from None


@_intact()
def model_calls(episode: Episode) -> list[ModelCall]:
    if origin_of(episode):
        tokens = {about.get("step"): about.get("tokens") for _, about in spans_of(episode)}
        return [_traced(event, tokens_in(tokens.get(event.step))) for event in episode._steps if event.kind == "llm"]
    if episode._opening.imported:
        return list(_logged(episode))
    return [_recorded(event) for event in episode._steps if event.kind == "llm"]


@_intact()
def actions_of(episode: Episode, calls: list[ModelCall] | None = None) -> list[Action]:
    """A call that the model asked for counts even if nothing ran it."""
    replies = {call.step: call.reply for call in (model_calls(episode) if calls is None else calls)}
    actions: list[Action] = []
    waiting: list[int] = []
    for event in episode._steps:
        step = event.step or 0
        for call in (replies.get(step) or {}).get("tool_calls", ()):
            waiting.append(len(actions))
            actions.append(Action(step, call["function"]["name"], parsed(call["function"]["arguments"]), asked_at=step))
        if event.kind in ("tool", "choice") and event.name != _OURS:
            given, result = plain(event.input), None if event.error else result_of(plain(event.output))
            if event.kind == "choice" and isinstance(result, dict):
                given = {"chosen": result.get("action", result)}
            done = Action(step, event.name, given, result, event.error or _failure(result))
            named = [at for at in waiting if actions[at].name == event.name]
            latest = [at for at in named if actions[at].step == actions[named[-1]].step]
            if (at := next((at for at in latest if actions[at].arguments == given), next(iter(latest), None))) is None:
                actions.append(done)
            else:
                waiting.remove(at)
                actions[at] = replace(done, asked_at=actions[at].step)
    return actions


@_intact()
def transcript_of(episode: Episode, calls: list[ModelCall] | None = None) -> list[Entry]:
    """Everything that was said and done. Of each prompt, it has what no earlier part shows."""
    calls = model_calls(episode) if calls is None else calls
    by_step = {call.step: call for call in calls}
    actions = actions_of(episode, calls)
    ran = {action.step: action for action in actions if action.step != action.asked_at}
    depths, asides = _nesting(episode)
    shown: set[tuple[str, str]] = set()
    before: list[Message] = []
    entries: list[Entry] = []
    results: list[Entry] = []  # Each waits for the calls that its tool makes.

    def add(role: str, text: str, once: bool = False, **more: Any) -> None:
        if text and not (once and (role, text) in shown):
            entries.append(Entry(role, text, step, depth=depths.get(step, 0), **more))
        shown.add((role, text))

    def add_prompt(messages: list[Message], goes_on: bool) -> None:
        for message in messages:
            role, text = message["role"], words_of(message)
            if role == "tool":
                add("result", _tidy(text), once=True, name=str(message.get("name", "")))
            else:
                add(role, text, once=role == "assistant" or not goes_on)
                for each in message.get("tool_calls", ()):
                    add("call", spelt(each["function"]["name"], parsed(each["function"]["arguments"])), once=True)

    for event in episode._steps:
        step = event.step or 0
        while results and results[-1].depth >= depths.get(step, 0):
            entries.append(results.pop())
        entries += asides.pop(step, ())
        if call := by_step.get(step):
            add("tools", "\n".join(map(_defined, call.tools)), once=True)
            goes_on = bool(before) and call.prompt[: len(before)] == before
            add_prompt(call.prompt[len(before) * goes_on :], goes_on or not before)
            before, reply = call.prompt, call.reply or {}
            add("reasoning", reply.get("reasoning_content", ""))
            said = words_of(reply) or "(no text)" * (not reply.get("tool_calls") and not call.error)
            add("assistant", said, name=call.model or event.name, seconds=event.seconds)
            add("error", call.error or "", name=call.model or "")
            for each in reply.get("tool_calls", ()):
                shown.add(("call", spelt(each["function"]["name"], parsed(each["function"]["arguments"]))))
            for action in (each for each in actions if each.step == each.asked_at == step):
                add("call", str(action), name=action.name)
        elif step in ran:
            action = ran[step]
            add("call", str(action), name=action.name, seconds=event.seconds)
            result = event.error or _tidy(action.result)
            results.append(Entry("error" if action.error else "result", result, step, action.name, depths.get(step, 0)))
            shown.add(("result", result))
        elif event.kind == "clock":
            add("clock", as_text(plain(event.output)), name=event.name)
        elif event.kind == "message" and step > max(by_step, default=-1):
            add_prompt(as_chat(event.output), True)
    return entries + results[::-1] + [each for rest in asides.values() for each in rest]


def _noted(episode: Episode, name: str, kind: type[T]) -> T:
    opening = episode.events[0].input
    return found if isinstance(opening, dict) and isinstance(found := opening.get(name), kind) else kind()


def _traced(event: Event, tokens: dict[str, int]) -> ModelCall:
    request: Any = event.input
    reply: Any = event.output
    has_reply = any(each for name, each in reply.items() if name != "role")
    parts = request.get("model"), request["messages"], request.get("tools", []), request.get("settings", {})
    return ModelCall(event, *parts, reply if has_reply else None, event.error, tokens)


def _logged(episode: Episode) -> Iterator[ModelCall]:
    """A reply of several items is one call, at its first step."""
    settings = plain_fields(episode._opening.config)
    history = prompt_of({**settings, "messages": []})
    events = [each for each in episode.events if each.kind in ("llm", "message", "results")]
    usage = tokens_in(field_of(episode._opening.inputs, "response.usage") or episode._opening.inputs.get("usage"))
    model = settings.get("model") and str(settings["model"])
    tools, protocol = as_tools(settings.get("tools") or settings.get("functions")), episode._opening.imported
    at, last = 0, max((at for at, each in enumerate(events) if each.kind == "llm"), default=0)
    while at < len(events):
        end = at + 1
        while protocol == "responses" and end < len(events) and events[at].kind == events[end].kind == "llm":
            end += 1
        messages = as_chat([plain(each.output) for each in events[at:end]])
        if events[at].kind == "llm":
            reply, tokens = next(iter(messages), None), usage if end > last else {}
            yield ModelCall(events[at], model or None, history, tools, settings, reply, None, tokens, protocol)
        history, at = history + messages, end


def _recorded(event: Event) -> ModelCall:
    request: Any = event.input
    stored: Any = plain(event.output)
    if not (isinstance(request, dict) and request.keys() >= {"method", "path"}):  # A function marked as a model.
        said = None if event.error else {"role": "assistant", "content": as_text(stored)}
        return ModelCall(event, None, _prompt(plain(request)), [], {}, said, event.error, {})
    body = plain(request["body"]) if isinstance(request.get("body"), dict) else {}
    reply, error, tokens = None, event.error, dict[str, int]()
    protocol = protocols.protocol_of(request["method"], request["path"])
    with suppress(*_MISSHAPEN):
        if not error and stored["status"] >= 400:
            error = f"HTTP {stored['status']}: {protocols.complaint(stored)}"
        elif not error and protocol:
            reply = next(iter(as_chat(stored.get("json") or protocols._message(stored), "assistant")), None)
        for usage in protocols.usages(stored):
            tokens |= tokens_in(usage)
    prompt = _prompt(body) if protocol else []
    return ModelCall(event, event.name, prompt, as_tools(body.get("tools")), body, reply, error, tokens, protocol)


def _prompt(request: Any) -> list[Message]:
    """A program may have sent anything."""
    try:
        return prompt_of(request)
    except _MISSHAPEN:
        return [{"role": "user", "content": as_text(request)}]


def _failure(result: Any) -> str | None:
    if isinstance(result, str) and _RAISED.match(result):
        return result
    if isinstance(fields := parsed(result), Mapping) and any(map(fields.get, ("error", "isError", "is_error"))):
        return as_text(fields.get("error") or fields)
    return None


def _tidy(result: Any) -> str:
    """One spelling of JSON, so that a result is known again in the next prompt."""
    return as_text(parsed(result))


def _defined(tool: Any) -> str:
    function = tool.get("function")
    if not isinstance(function, dict):
        return as_text(tool)
    return f"{function.get('name')}: {function.get('description', '')}\n    {as_text(function.get('parameters', {}))}"


def _nesting(episode: Episode) -> tuple[dict[int, int], dict[int, list[Entry]]]:
    """The depth of each step, and by the step that they come before, the spans that are worth a line."""
    spans = spans_of(episode)
    inside: dict[Any, int] = {}
    depths, asides, waiting = {}, {}, list[Entry]()
    for event, about in spans:
        depth = inside.get(about.get("parent"), 0)
        inside[about.get("id")] = depth + (about.get("kind") == "tool")
        if "step" in about:
            depths[about["step"]], asides[about["step"]], waiting = depth, waiting, []
        elif (
            about.get("kind") in ("retriever", "retrieval", "guardrail", "reranker") or event.name == "compact_boundary"
        ):
            text = "\n→ ".join(as_text(each) for each in (about.get("input"), event.error or event.output) if each)
            waiting.append(Entry(str(about["kind"]), text or event.name, None, event.name, depth, event.seconds))
    return depths, asides | {-1: waiting}
