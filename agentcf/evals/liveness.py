"""The `liveness` suite: is counterfactual reasoning in use? The ledger's audit, over its latest days.

It takes the 14 days up to the store's last activity, or `--set days=N`. Recall is over the events that the triggers
noticed, unless `--set events=FILE` lists your own, as `trigger` and `key`.
"""

from datetime import date, datetime, time, timedelta
from pathlib import Path

from sqlalchemy import func, select

from agentcf.errors import AgentCFError
from agentcf.evals.logged.pairs import open_store
from agentcf.evals.suites import NoData, Run
from agentcf.experiments.events import listed_events
from agentcf.ledger import Audit, Ledger
from agentcf.ledger.calibration import ratio
from agentcf.report.claims import describe_audit
from agentcf.results import Figure, Results
from agentcf.stats import wilson_interval
from agentcf.store import Store
from agentcf.store.claim_tables import claims, trigger_events
from agentcf.store.store import database_of

MOST_DAYS = 36_500
NOTHING = (
    "There is nothing to score: the store has no claims, and no trigger has met an event. Ask through "
    "agentcf.Router(store) or attach agentcf.Triggers to your agent, or name another store with --data."
)


class LivenessResults(Results[Audit]):
    """`n` counts the claims that were made in the window."""

    first_day: date
    last_day: date

    def as_table(self) -> str:
        title = f"liveness: {self.first_day} to {self.last_day} (UTC), up to the store's last activity"
        return "\n".join([title, "", describe_audit(self.arms["tools"]), "", *(each.text for each in self.findings)])


def run(run: Run) -> LivenessResults:
    run.chosen_arms(["tools"])
    days = run.chosen_settings("events", days=14)["days"]
    if not 1 <= days <= MOST_DAYS:
        raise AgentCFError(f"The setting `days` is {days}. Give 1 to {MOST_DAYS:,}, as in --set days=14.")
    events = listed_events(Path(run.settings["events"]).expanduser()) if "events" in run.settings else None
    with open_store(run.data, NOTHING) as store:
        if (last := _last_activity(store)) is None:
            raise NoData(NOTHING)
        since = datetime.combine(last.date() - timedelta(days - 1), time.min, last.tzinfo)
        audit = Ledger(store).audit(events, since=since)
    return LivenessResults(
        suite="liveness",
        n=audit.claims,
        first_day=since.date(),
        last_day=last.date(),
        arms={"tools": audit},
        findings=_findings(audit),
    )


def _last_activity(store: Store) -> datetime | None:
    with database_of(store).reading() as connection:
        latest = [connection.scalar(select(func.max(table.c.created))) for table in (claims, trigger_events)]
    return max(filter(None, latest), default=None)


def _findings(audit: Audit) -> tuple[Figure, ...]:
    """What the pass table reads."""
    fired, events = audit.overall.fired, audit.overall.events
    counted = "in the list given" if audit.independent else "that the triggers noticed (--set events=FILE gives a list)"
    per_day = ratio(audit.resolved, audit.active_days) or 0.0
    return (
        Figure(
            name="trigger_recall",
            value=audit.overall.recall,
            interval=wilson_interval(fired, events) if events else None,
            text=f"Triggers fired on {fired:,} of the {events:,} events {counted}."
            if events
            else "Recall is not measured.",
        ),
        Figure(name="resolved_per_day", value=per_day, text=f"Claims resolved for each active day: {per_day:.1f}."),
        Figure(
            name="decisions_changed",
            value=audit.decisions_changed,
            text=f"Decisions that a claim changed: {audit.decisions_changed:,}.",
        ),
    )
