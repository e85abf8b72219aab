"""The ledger: the latest claims, their calibration, and whether the capability is in use."""

import re
from collections.abc import Iterable
from datetime import date
from itertools import accumulate

from markupsafe import Markup
from sqlalchemy import Connection, Table, func, select

from agentcf.ledger import Ledger
from agentcf.ledger.audit import Event
from agentcf.report import claims as words
from agentcf.report.html import charts
from agentcf.report.html.charts import UNIT, bar
from agentcf.report.html.rendering import render
from agentcf.stats import wilson_interval
from agentcf.store import Store
from agentcf.store.belief_tables import beliefs
from agentcf.store.claim_tables import claims, resolutions
from agentcf.store.store import database_of

LATEST = 20
MOST_ROWS = 20
COVERAGE = 0.8


def calibration_section(store: Store | None) -> Markup:
    if store is None or not (calibration := Ledger(store).calibration()).overall.claims:
        return Markup()
    seen = resolutions.c
    by_decile = select(seen.decile, func.count(), func.avg(seen.chance), func.avg(seen.observed))
    with database_of(store).reading() as connection:
        rows = connection.execute(by_decile.where(seen.decile.is_not(None)).group_by(seen.decile).order_by(seen.decile))
        bins = [(n, stated, observed) for _, n, stated, observed in rows]
    plotted = [(stated, observed, wilson_interval(observed * n, n)) for n, stated, observed in bins]
    coverage = [
        (route, each, bar(each.coverage, interval=each.coverage_interval, marks={"aim": COVERAGE}, axis=UNIT))
        for route, each in calibration.routes.items()
        if each.intervals
    ]
    return Markup(
        render(
            "calibration.html",
            overall=calibration.overall,
            plot=charts.reliability(plotted),
            bins=bins,
            coverage=coverage,
            tables=words.calibration_tables(calibration),
            latest=[(each, _in_words(each.query, store)) for each in Ledger(store).claims(limit=LATEST)],
            words=words,
        )
    )


def liveness_section(store: Store | None, events: Iterable[Event] | None) -> Markup:
    if store is None or not ((audit := Ledger(store).audit(events)).claims or audit.overall.events):
        return Markup()
    with database_of(store).reading() as connection:
        daily = {"made": _by_day(connection, claims), "resolved": _by_day(connection, resolutions)}
    days = sorted({day for counts in daily.values() for day in counts})
    elapsed = [(day - days[0]).days + 1 for day in days]
    so_far = {
        name: list(zip(elapsed, accumulate(counts.get(day, 0) for day in days), strict=True))
        for name, counts in daily.items()
    }
    recall, totals = words.audit_tables(audit)
    return Markup(
        render(
            "liveness.html",
            audit=audit,
            recall=recall,
            totals=totals,
            source=words.source_of_events(audit),
            chart_by_day=charts.lines(so_far, "day", "claims so far"),
            days=days,
            most=MOST_ROWS,
        )
    )


def _in_words(query: str, store: Store) -> str:
    """A replay's claim names a belief by its id."""

    def statement(found: re.Match[str]) -> str:
        with database_of(store).reading() as connection:
            text = connection.scalar(select(beliefs.c.statement).where(beliefs.c.id == found[1]))
        return found[0] if text is None else f"the belief “{text}” {found[2]}"

    return re.sub(r'belief\(id="([^"]*)"\) = "(\w+)"', statement, query)


def _by_day(connection: Connection, table: Table) -> dict[date, int]:
    day = func.date(table.c.created)
    return {date.fromisoformat(str(each)): n for each, n in connection.execute(select(day, func.count()).group_by(day))}
