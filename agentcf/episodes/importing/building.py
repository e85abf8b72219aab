"""From a trace to an episode."""

from datetime import UTC, datetime
from itertools import pairwise
from statistics import fmean
from typing import Any

from agentcf.episodes.episode import Episode
from agentcf.episodes.importing.calls import ancestors, calls_of
from agentcf.episodes.importing.spans import Span, Trace, rest
from agentcf.episodes.importing.storing import Stored
from agentcf.episodes.messages import Message, number_in, words_of
from agentcf.episodes.transcripts import field_of
from agentcf.episodes.values import encode_error, masked
from agentcf.events import Event, digest

_SAMPLING = ("temperature", "top_p", "max_tokens", "max_completion_tokens", "parallel_tool_calls")
_NO_REPLY = {"role": "assistant", "content": None}


def episode_of(trace: Trace, origin: dict[str, str], score: str | None, stored: Stored) -> Episode:
    calls = calls_of(trace)
    by_id = {span.id: span for span in trace.spans}
    models = [span for span in calls if span.kind == "llm"]
    own = [x for x in models if "is_delegated" not in x.details and all(y.kind != "tool" for y in ancestors(x, by_id))]
    roots = [span for span in trace.spans if span.parent not in by_id]
    # A sole root stands for the run. Calls with nothing above them do not, but for how the last one ended.
    tops = [span for span in roots if span.kind not in ("llm", "tool", "system", "result")]
    top = max(tops, key=_seconds, default=None) or (calls[-1] if calls else Span("", None, "trace"))
    known = [time for span in trace.spans for time in (span.start, span.end) if time]
    start = min([*known, *filter(None, [trace.start])], default=datetime.now(UTC))
    end = max(known, default=start)
    error = trace.error or top.error
    inputs = trace.fields | rest({"input": top.input if trace.input is None and tops else trace.input}, ())
    value = _score(trace, inputs, score)
    _note_gaps(trace, models, calls)

    opening = {
        "inputs": {stored.text(name): stored(masked(name, each, stored.clean)) for name, each in inputs.items()},
        "config": stored(_config(own[-1])) if own else {},
        "imported": "openai",
        "origin": stored(origin | {"first": calls[0].id if calls else top.id}),
        **rest({"scores": stored(trace.scores), "left_out": stored(list(dict.fromkeys(trace.left_out)))}, ()),
    }
    name = stored.text(trace.name or (top.name if tops else origin["format"]))
    events: list[dict[str, Any]] = [{"kind": "start", "name": name, "time": start, "input": opening}]
    steps = {id(span): step for step, span in enumerate(calls)}
    news = _conversation(models)
    for span in trace.spans:
        head: dict[str, Any] = {
            "time": span.end or span.start or start,
            "seconds": _seconds(span) if span.end else None,
        }
        head["error"] = span.error and stored.text(span.error)
        about: dict[str, Any] = {"id": span.id, "parent": span.parent, "kind": span.kind, "step": steps.get(id(span))}
        about |= {"tokens": span.tokens if span.kind == "llm" else None, "call_id": span.call_id}
        about |= {"input": None if id(span) in steps else span.input, "details": span.details}
        made = None if id(span) in steps else stored(span.output)
        events.append(
            {"kind": "span", "name": stored.text(span.name), "input": stored(rest(about, ())), "output": made}
        )
        events[-1] |= head
        if id(span) in steps:
            said = {"time": span.start or start, "kind": "message"}
            events += [said | {"name": stored.text(x["role"]), "output": stored(x)} for x in news.get(id(span), ())]
            events.append(_call(span, stored) | head | {"step": steps[id(span)]})
    spoken = (words_of(span.reply) for span in reversed(own) if span.reply)
    outcomes = (trace.output, top.output if tops else None, next(filter(None, spoken), None))
    closing = {"kind": "end", "name": name, "time": end, "seconds": (end - start).total_seconds() if known else None}
    closing |= {"input": rest({"score": value}, ()), "error": error and stored.text(error)}
    events.append(closing | {"output": stored(next((each for each in outcomes if each is not None), None))})
    # The id follows from the content, so importing a trace again adds nothing.
    ends: Any = [[x["kind"], x["name"], x.get("key"), x.get("error"), x.get("step") and x["output"]] for x in events]
    run = digest([opening["origin"], opening.get("scores"), value, events[-1]["output"], ends])
    return Episode(tuple(Event.model_construct(version=2, run=run, seq=at, **x) for at, x in enumerate(events)))


def _call(span: Span, stored: Stored) -> dict[str, Any]:
    if span.kind == "tool":
        name = stored.text(span.name)
        given = stored(span.input if isinstance(span.input, dict) else rest({"input": span.input}, ()))
        key, made = digest(["tool", name, given]), stored(span.output)
        if span.error:  # As a recording stores it, so that a fork can raise it again.
            made = encode_error(RuntimeError(span.error.removeprefix("Error: ")), stored.clean) | {"partial": made}
        return {"kind": "tool", "name": name, "key": key, "input": given, "output": made}
    name = stored.text(span.model or span.name)
    request = stored(rest({"model": span.model, "tools": span.tools, "settings": span.settings}, ()))
    key = digest(["llm", name, *map(stored.digest, (request, *span.prompt))])
    given = request | {"messages": [stored(each) for each in span.prompt]}
    return {"kind": "llm", "name": name, "key": key, "input": given, "output": stored(span.reply or _NO_REPLY)}


def _conversation(models: list[Span]) -> dict[int, list[Message]]:
    """If each call goes on from the one before, the messages that each adds. The episode can then be forked."""
    news = {id(span): span.prompt for span in models[:1]}
    for before, span in pairwise(models):
        length = len(before.prompt)
        if span.prompt[:length] != before.prompt or [x["role"] for x in span.prompt[length:][:1]] != ["assistant"]:
            return {}
        news[id(span)] = span.prompt[length + 1 :]
    return news if all(span.reply and span.prompt for span in models) else {}


def _config(span: Span) -> dict[str, Any]:
    settings = {name: span.settings.get(name) for name in _SAMPLING}
    return rest({"model": span.model, "tools": [each for each in span.tools if "function" in each], **settings}, ())


def _score(trace: Trace, inputs: dict[str, Any], name: str | None) -> float | None:
    """Several values under one name, as from several reviewers, are averaged."""
    numbers = {key: [x for x in map(number_in, values) if x is not None] for key, values in trace.scores.items()}
    means = {key: fmean(values) for key, values in numbers.items() if values}
    if name:
        return means.get(name, number_in(field_of(inputs, name)))
    usual = [means[key] for key in ("reward", "score") if key in means]
    if len(means) > 1 and not usual:
        trace.left_out.append(f"There are several scores ({', '.join(sorted(means))}). Name one with --score.")
        return None
    return next(iter(usual or means.values()), None)


def _note_gaps(trace: Trace, models: list[Span], calls: list[Span]) -> None:
    if not calls:
        trace.left_out.append("No span is marked as a model or tool call.")
    if any(not span.prompt or not (span.reply or span.error) for span in models):
        trace.left_out.append("A model call has no prompt or no reply. Have the tracer capture their content.")


def _seconds(span: Span) -> float:
    return max(0, (span.end - span.start).total_seconds()) if span.start and span.end else 0
