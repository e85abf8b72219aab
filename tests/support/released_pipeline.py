"""The pipeline whose run is kept in `released/episode.jsonl`. Changing it breaks that replay."""

from datetime import date
from decimal import Decimal

import agentcf

lookups = []


@agentcf.tool
def find_order(order):
    lookups.append(order)
    if order == "Z0":
        raise KeyError(order)
    return {"price": Decimal("120.50"), "bought": date(2026, 11, 30), "tags": {"gift"}, "size": (3, 4), "raw": b"\xff"}


def refunds_with(beliefs):
    @agentcf.record(score=lambda run: run.outcome["paid"])
    def refunds(order, limit=100):
        try:
            find_order("Z0")
        except KeyError:
            found = find_order(order)
        consulted = beliefs.consult("a refund over the limit")
        paid = found["price"] <= limit
        beliefs.decide("pay" if paid else "refer", consulted)
        tone = agentcf.choose({"brief": 0.5, "warm": 0.5}, name="tone")
        return {"paid": paid, "tone": tone, "at": agentcf.now(), "held": [each.id for each in consulted]}

    return refunds
