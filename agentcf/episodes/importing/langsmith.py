"""LangSmith's runs: as listed, with their children nested, in a bulk export, or as posts and patches."""

from collections.abc import Iterator
from typing import Any

from agentcf.episodes.importing.spans import Span, Trace, keyword, moment, rest
from agentcf.episodes.messages import first, parsed, tokens_in

NAME = "LangSmith"
_READ = ("id", "trace_id", "parent_run_id", "name", "run_type", "start_time", "end_time", "inputs", "outputs", "error")
_AS_JSON = ("inputs", "outputs", "extra", "feedback_stats", "events", "tags")


def pieces(record: dict[str, Any], above: dict[str, Any] | None = None) -> Iterator[tuple[str, Any]]:
    name = first(record, "id", "run_id")
    if record.keys() & {"post", "patch"} and not name:
        for run in (*(record.get("post") or ()), *(record.get("patch") or ())):
            yield from pieces({"operation": "patch", **run})
    elif name and (above or record.keys() & {"run_type", "dotted_order"} or record.get("operation") == "patch"):
        run = {key: each for key, each in record.items() if key not in ("child_runs", "operation")} | {"id": str(name)}
        if above:
            run = {"parent_run_id": above["id"], "trace_id": above.get("trace_id")} | rest(run, ())
        order = str(run.get("dotted_order") or "").split(".")
        if len(order) > 1 and not run.get("parent_run_id"):
            run["parent_run_id"] = order[-2].partition("Z")[2]
        yield str(run.get("trace_id") or order[0].partition("Z")[2]), run
        for child in record.get("child_runs") or ():
            yield from pieces(child, run)


def placed(runs: list[Any], traces: dict[str, str]) -> Iterator[tuple[str, Any]]:
    """For runs that do not name their trace. `traces` has the trace of each run that does."""
    parents = {run["id"]: run["parent_run_id"] for run in runs if run.get("parent_run_id")}
    for run in runs:
        top, seen = run["id"], set()
        while top in parents and top not in traces and top not in seen:
            seen.add(top)
            top = parents[top]
        yield traces.get(top, top), run


def trace(parts: list[Any]) -> Trace:
    runs: dict[str, dict[str, Any]] = {}
    for part in sorted(parts, key=lambda part: "run_type" not in part):
        run = runs.setdefault(part["id"], {})
        for name, value in rest(part, ()).items():
            value = parsed(value) if name in _AS_JSON else value
            run[name] = run[name] | value if name == "extra" and name in run else value
    whole = Trace([_span(run) for run in runs.values()])
    for run in runs.values():
        for name, stats in (run.get("feedback_stats") or {}).items():
            whole.add_score(name, first(stats, "avg", "values"))
        if run.get("parent_run_id") not in runs:
            fields = {name: run.get(name) for name in ("reference_example_id", "session_id", "tags")}
            whole.fields |= rest(fields | {"metadata": _metadata(run)}, ())
        if "run_type" not in run:
            whole.left_out.append("A run was patched but never posted, so it is not counted as a call.")
        if not runs.keys() >= set(parsed(first(run, "child_run_ids", "direct_child_run_ids")) or ()):
            whole.left_out.append("The trace names child runs that are not in the files. Export them too.")
    return whole


def _span(run: dict[str, Any]) -> Span:
    span = Span(run["id"], run.get("parent_run_id"), str(run.get("name", "run")), str(run.get("run_type", "span")))
    span.kind = "llm" if keyword(span.kind) == "chat_model" else keyword(span.kind)
    span.start, span.end = moment(run.get("start_time")), moment(run.get("end_time"))
    span.error = str(run.get("error") or "error") if run.get("error") or run.get("status") == "error" else None
    span.details, extra = rest(run, _READ), run.get("extra") or {}
    given, made = run.get("inputs"), run.get("outputs")
    if span.kind != "llm":
        span.input = given
        span.output = made["output"] if isinstance(made, dict) and made.keys() == {"output"} else made
        span.call_id = extra.get("tool_call_id")
        if span.kind == "tool" and isinstance(given, dict) and given.keys() == {"input"}:
            span.input = inner if isinstance(inner := parsed(given["input"]), dict) else given["input"]
        return span
    span.read_settings(extra.get("invocation_params"))
    span.read_request(given)
    span.read_response(made)
    span.model = span.model or _metadata(run).get("ls_model_name")
    span.details["extra"] = rest(extra, ("invocation_params",))
    span.tokens = next((found for each in _usages(run, made) if any((found := tokens_in(each)).values())), {})
    return span


def _usages(run: dict[str, Any], made: Any) -> Iterator[Any]:
    yield run
    yield _metadata(run).get("usage_metadata")
    if isinstance(made, dict):
        yield from (made.get("usage_metadata"), made.get("usage"))
        for choices in made.get("generations") or ():
            for each in choices if isinstance(choices, list) else [choices]:
                message = each.get("message") or {}
                yield message.get("kwargs", message).get("usage_metadata")
        yield first(made.get("llm_output") or {}, "token_usage", "tokenUsage", "usage")


def _metadata(run: dict[str, Any]) -> dict[str, Any]:
    return dict((run.get("extra") or {}).get("metadata") or run.get("metadata") or {})
