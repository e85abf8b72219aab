"""`agentcf claims`"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import agentcf
from agentcf.cli.options import JsonFlag, Limit, StoreOption, open_existing
from agentcf.cli.output import show
from agentcf.errors import AgentCFError

if TYPE_CHECKING:
    from agentcf.ledger import Claim


class RouteName(StrEnum):
    replay = "replay"
    experiment = "experiment"
    model = "model"
    llm = "llm"
    abstain = "abstain"


Id = Annotated[str, typer.Argument(help="A claim's id, or the start of it.")]
Pipeline = Annotated[str | None, typer.Option(help="Only this pipeline's.")]
Since = Annotated[datetime | None, typer.Option(help="From this time on, in UTC.")]
Before = Annotated[datetime | None, typer.Option(help="Up to this time, in UTC.")]
_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}

app = typer.Typer(help="List, resolve and score the claims in the ledger.", no_args_is_help=True, rich_markup_mode=None)


@contextmanager
def _ledger(location: str | None) -> Iterator["agentcf.Ledger"]:
    with open_existing(location) as store:
        yield agentcf.Ledger(store)


def _period(since: datetime | None, before: datetime | None) -> tuple[datetime | None, datetime | None]:
    return since and since.replace(tzinfo=UTC), before and before.replace(tzinfo=UTC)


def _show(claim: "Claim", as_json: bool) -> None:
    from agentcf.report.claims import describe_claim

    show(claim, as_json, describe_claim)


def _observed(text: str) -> float:
    if text.lower() in _TRUTH:
        return _TRUTH[text.lower()]
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise AgentCFError(f"`{text:.50}` is not an outcome. Give yes, no, or a number such as 0.7 or 70%.") from None


@app.command("list")
def list_newest(
    route: Annotated[RouteName | None, typer.Option(help="Only those of this route.")] = None,
    trigger: Annotated[str | None, typer.Option(help="Only this trigger's.")] = None,
    pipeline: Pipeline = None,
    resolved: Annotated[bool | None, typer.Option("--resolved/--open", help="Only resolved, or open ones.")] = None,
    since: Since = None,
    before: Before = None,
    limit: Limit = 50,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List the newest claims.

    Example: agentcf claims list --open --route model
    """
    from agentcf.report.claims import list_claims

    since, before = _period(since, before)
    with _ledger(store) as ledger:
        found = ledger.claims(
            route=route.value if route else None,
            trigger=trigger,
            pipeline=pipeline,
            resolved=resolved,
            since=since,
            before=before,
            limit=limit,
        )
    show(found, as_json, list_claims)


@app.command("show")
def show_claim(id: Id, store: StoreOption = None, as_json: JsonFlag = False) -> None:
    """Show one claim, and its score.

    Example: agentcf claims show 20ba8bcc
    """
    with _ledger(store) as ledger:
        _show(ledger.claim(id), as_json)


@app.command(context_settings=_NEGATIVE_NUMBERS)
def resolve(
    id: Id,
    observed: Annotated[str, typer.Argument(help="yes, no, or a number such as 0.7 or 70%.")],
    trials: Annotated[int | None, typer.Option(help="How many outcomes it is the mean of.")] = None,
    error: Annotated[float | None, typer.Option(help="Its standard error.")] = None,
    method: Annotated[str, typer.Option(help="How it was observed.")] = "observed",
    decision: Annotated[str | None, typer.Option(help="The decision that the claim changed, if any.")] = None,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Add what happened, and score the claim. It can be done once.

    Example: agentcf claims resolve 20ba8bcc 0.6 --trials 20
    """
    with _ledger(store) as ledger:
        claim = ledger.resolve(id, _observed(observed), trials=trials, error=error, method=method)
        _show(claim if decision is None else ledger.mark_decision(claim.id, decision), as_json)


@app.command(context_settings=_NEGATIVE_NUMBERS)
def predict(
    experiment: Annotated[str, typer.Argument(help="The name under which the experiment will be stored.")],
    estimate: Annotated[float, typer.Argument(help="Arm B's mean.")],
    interval: Annotated[tuple[float, float], typer.Option(metavar="LOW HIGH", help="An 80% interval for the result.")],
    effect: Annotated[bool, typer.Option("--effect", help="Predict B's mean less A's instead.")] = False,
    route: Annotated[RouteName, typer.Option(help="Where the prediction comes from.")] = RouteName.llm,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Predict an experiment before it runs. `agentcf compare --save NAME` then resolves the claim.

    Example: agentcf claims predict rerank 0.7 --interval 0.6 0.8
    """
    with agentcf.Store(store) as opened:
        claim = agentcf.Ledger(opened).predict(
            experiment, estimate, interval, of="effect" if effect else "b", route=route.value
        )
    _show(claim, as_json)


@app.command()
def calibration(
    pipeline: Pipeline = None,
    since: Since = None,
    before: Before = None,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Report scores, coverage and calibration error, by route and against "no effect".

    Example: agentcf claims calibration --since 2026-01-01
    """
    from agentcf.report.claims import describe_calibration

    since, before = _period(since, before)
    with _ledger(store) as ledger:
        report = ledger.calibration(pipeline=pipeline, since=since, before=before)
    show(report, as_json, describe_calibration)


@app.command()
def audit(
    events: Annotated[
        Path | None, typer.Option(help="A table of what should have fired, with the columns `trigger` and `key`.")
    ] = None,
    since: Since = None,
    before: Before = None,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Report trigger recall, the resolution rate and the decisions changed.

    Example: agentcf claims audit --events incidents.csv
    """
    from agentcf.experiments.events import listed_events
    from agentcf.report.claims import describe_audit

    since, before = _period(since, before)
    with _ledger(store) as ledger:
        report = ledger.audit(listed_events(events) if events else None, since=since, before=before)
    show(report, as_json, describe_audit)
