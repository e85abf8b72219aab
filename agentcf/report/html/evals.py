"""Eval results: the pass table, accuracy and lift, risk against coverage, and the trace of each failure."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from agentcf.episodes.changes import brief
from agentcf.errors import DataError
from agentcf.events import Event, read_events
from agentcf.report.figures import figure, span, value, with_interval
from agentcf.report.html import charts
from agentcf.report.html.charts import UNIT, bar
from agentcf.report.html.rendering import clipped, render
from agentcf.results import Accuracy, Arm, Attempt, Label, Response, Saved

MOST_RESULTS = 20
MOST_ROWS = 40
MOST_EXCHANGES = 12
EXCHANGE_WIDTH = 800


def evals_section(
    results: Sequence[tuple[Path, Saved]], pass_table: object, failures: int, notes: Sequence[str] = ()
) -> Markup:
    """`results` are oldest first, and `failures` is the most that one of them lists.

    The pass table, if any, has `llm`, `rating` and `criteria`. It is judged in `evals`, a floor above.
    """
    suites = [_suite(path, each, failures) for path, each in reversed(results[-MOST_RESULTS:])]
    older = [f"{len(results) - MOST_RESULTS:,} older results are left out."] * (len(results) > MOST_RESULTS)
    return Markup(render("evals.html", suites=suites, pass_table=pass_table, notes=[*notes, *older], said=_said))


def _suite(path: Path, results: Saved, most: int) -> dict[str, Any]:
    arms = dict(list(results.arms.items())[:MOST_ROWS])
    lifts = dict(list(results.lifts.items())[:MOST_ROWS])
    reach = max([0.05, *(abs(end) for each in lifts.values() for end in (each.accuracy, *(each.interval or ())))])
    curves = {name: arm.risk_coverage for name, arm in arms.items() if arm.risk_coverage}
    # The failures of the arms with tools are the ones that a user can mend.
    failed = [each for each in results.outcomes if isinstance(each, Attempt) and each.grade != "right"]
    failed.sort(key=lambda each: each.arm == "llm_only")
    events, fault = _events(path, results.trace, failed[:most])
    return {
        "file": path.name,
        "results": results,
        "accuracy": [
            (name, arm, bar(arm.accuracy, interval=arm.interval, axis=UNIT))
            for name, arm in arms.items()
            if arm.accuracy is not None
        ],
        "against": results.baseline or "llm_only",
        "lifts": [
            (name, each, bar(each.accuracy, interval=each.interval, marks={"no lift": 0}, axis=(-reach, reach)))
            for name, each in lifts.items()
        ],
        "risk": charts.lines(curves, "coverage", "risk", shares="xy", named=True) if curves else None,
        "metrics": _metrics(arms),
        "groups": _groups(arms),
        "gains": [
            (arm, metric.replace("_", " "), with_interval(gain.value, gain.interval, "+.3f"))
            for arm, gains in (results.lift.items() if isinstance(results.lift, dict) else ())
            for metric, gain in gains.items()
        ],
        "failed": len(failed),
        "failures": [(each, [events[key] for key in each.exchanges if key in events]) for each in failed[:most]],
        "fault": fault,
        "most": MOST_EXCHANGES,
    }


def _metrics(arms: dict[str, Arm]) -> list[list[str]]:
    """Every plain number that a suite gives of its arms, under a row of their names."""
    found: dict[str, dict[str, str]] = {}
    for name, arm in arms.items():
        for metric, given in (arm.model_extra or {}).items():
            number = given.get("value") if isinstance(given, dict) else given
            if isinstance(number, int | float) and abs(number) < 1e300:
                found.setdefault(metric.replace("_", " "), {})[name] = figure(number)
    rows = [[metric, *(each.get(name, "") for name in arms)] for metric, each in list(found.items())[:MOST_ROWS]]
    return [["metric", *arms], *rows]


def _groups(arms: dict[str, Arm]) -> list[list[str]]:
    def cell(group: Accuracy | None) -> str:
        return "" if group is None or group.accuracy is None else f"{group.accuracy:.0%} of {group.n or 0:,}"

    names = list(dict.fromkeys(group for arm in arms.values() for group in arm.groups))
    return [["group", *arms], *([name, *(cell(arm.groups.get(name)) for arm in arms.values())] for name in names)]


def _events(path: Path, trace: str | None, failed: Sequence[Attempt]) -> tuple[dict[str, tuple[str, str]], str]:
    """The failures' exchanges by key, and why there are none. A moved trace is sought beside the results."""
    wanted = {key for each in failed for key in each.exchanges}
    if not (wanted and trace):
        return {}, ""
    file = next((each for each in (Path(trace), path.with_name(Path(trace).name or "-")) if each.is_file()), None)
    if file is None:
        return {}, f"The trace {trace} is gone, so the exchanges with the model are not shown."
    try:
        return {each.key: _exchange(each) for each in read_events(file) if each.key and each.key in wanted}, ""
    except (OSError, DataError) as error:
        return {}, f"The trace cannot be read: {error}"


def _exchange(event: Event) -> tuple[str, str]:
    """The last thing that the model was told, and its reply."""
    request: Any = event.input
    reply: Any = event.output
    try:
        told = request["messages"][-1]["content"] if "messages" in request else request["text"]
    except (LookupError, TypeError):
        told = request
    said = event.error or (reply.get("text") or reply if isinstance(reply, dict) else reply)
    first, second = (
        clipped(each if isinstance(each, str) else brief(each, 10**6), EXCHANGE_WIDTH) for each in (told, said)
    )
    return first, second


def _said(said: Label | Response) -> str:
    parts = [
        said.verdict,
        None if said.value is None else figure(said.value),
        said.bounds and span(said.bounds),
        said.outputs and "one of " + ", ".join(map(value, said.outputs[:MOST_ROWS])),
    ]
    return f"{', '.join(each for each in parts if each) or 'no number'} ({said.status.replace('_', ' ')})"
