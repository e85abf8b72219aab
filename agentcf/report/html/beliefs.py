"""How the beliefs that moved most came to their strengths. The database ranks them, so the rest are never read."""

from collections import deque
from typing import Any

from markupsafe import Markup
from sqlalchemy import Connection, Row, func, select

from agentcf.beliefs.reflection import one_line
from agentcf.beliefs.rules import SIGNALS, Rule, Standing
from agentcf.report.html import charts
from agentcf.report.html.charts import UNIT, bar
from agentcf.report.html.rendering import clipped, render
from agentcf.store import Store
from agentcf.store.belief_tables import beliefs, decisions, evidence
from agentcf.store.store import database_of

CHARTED = 6
LISTED = 50
MOVES = 10


def beliefs_section(store: Store | None, rule: Rule) -> Markup:
    if store is None:
        return Markup()
    strength: Any = Standing(*(beliefs.c[name] for name in Standing._fields)).strength(rule)  # type: ignore[arg-type]
    weight = beliefs.c.support + beliefs.c.against
    ranked = select(beliefs, strength.label("strength")).order_by(
        func.abs(strength - beliefs.c.prior).desc(), weight.desc(), beliefs.c.edition
    )
    with database_of(store).reading() as connection:
        total = connection.scalar(select(func.count()).select_from(beliefs))
        rows = connection.execute(ranked.limit(LISTED)).all()
        moved = [row for row in rows if row.support or row.against][:CHARTED]
        histories = [_history(connection, row, rule) for row in moved]
    if not total:
        return Markup()
    listed = [(row, bar(row.strength, marks={"start": row.prior}, axis=UNIT)) for row in rows]
    return Markup(render("beliefs.html", total=total, rule=rule, histories=histories, listed=listed))


def _history(connection: Connection, belief: Row[Any], rule: Rule) -> dict[str, Any]:
    names = ("position", "decision", "part", "status", "source", "weight", "rate")
    own = select(*(evidence.c[name] for name in names)).where(evidence.c.belief == belief.id)
    standing = Standing(belief.prior, belief.prior)
    strengths, failures, last = [belief.prior], 0, deque[tuple[str, str, str, str]](maxlen=MOVES)
    for _, decision, part, status, source, weight, rate in sorted(map(tuple, connection.execute(own))):
        standing = standing.after(weight, SIGNALS[status], rate)
        strengths.append(standing.strength(rule))
        failures += status == "failure"
        last.append((decision, status + f" of {part}" * bool(part), f"{weight:.2f} {source}", f"{strengths[-1]:.3f}"))
    chosen = select(decisions.c.id, decisions.c.action).where(decisions.c.id.in_([each[0] for each in last]))
    actions = {row.id: clipped(one_line(row.action), 120) for row in connection.execute(chosen)}
    return {
        "belief": belief,
        "outcomes": len(strengths) - 1,
        "failures": failures,
        "chart": charts.lines({"strength": list(enumerate(strengths))}, "outcome", "strength", top=1),
        "moves": [(actions.get(decision, decision), *rest) for decision, *rest in last],
    }
