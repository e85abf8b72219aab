"""A SIMULATION of a shop's agent over 14 days, with every trigger attached.

    python examples/fourteen_days.py [SEED [FOLDER]]

No language model is used. The agent pilots two styles of mail each morning, sends campaigns, and settles refunds.
FOLDER keeps the store, the episodes, and the shop's own list of events as events.csv.
"""

import csv
import sys
import tempfile
from pathlib import Path

from simulated_shop import RECIPIENTS, SEGMENTS, STYLES, Shop

import agentcf
from agentcf import Change, WhatIf
from agentcf.report.claims import describe_audit, describe_calibration

MAIL = """
outage = bernoulli(0.05)
fluke = bernoulli(0.2)
surprise = outage or fluke
"""


def run_agent(shop, folder, days=14):
    store = agentcf.Store(folder / "store.db")
    router = agentcf.Router(store, models={"mail": agentcf.parse(MAIL)}, clock=shop.now)
    triggers = agentcf.Triggers(router, daily_budget=500)
    pilots = {}

    def reply_rate(campaign, style):
        return WhatIf({"style": style}, experiment=f"{campaign['segment']} {day}", effect=False)

    @triggers.before(
        reply_rate,
        outcome=float,
        trials=RECIPIENTS,
        explain="P(surprise[outage=0] | surprise)",
        key=lambda campaign, style: campaign["id"],
    )
    def send(campaign, style):
        return shop.deliver(campaign, style)

    fixes = [Change.setting("limit", 500, cost=2), Change.setting("needs_receipt", False)]

    @triggers.watch(rerun=True, wait=True, candidates=fixes, key=lambda ticket: ticket["id"])
    @agentcf.record(folder=folder)
    def refund(ticket, limit=100, needs_receipt=True):
        return ticket["amount"] <= limit and (ticket["receipt"] or not needs_receipt)

    def pilot(segment):
        name = f"{segment} {day}"
        if segment in pilots:
            triggers.ledger.predict(name, pilots[segment].effect, of="effect", route="experiment")
        arms = agentcf.run_arms(shop.replies, shop.panel(segment), {style: {"style": style} for style in STYLES})
        pilots[segment] = agentcf.compare(*arms.values(), store=store, name=name, pipeline=f"mail to {segment}")
        triggers.wait()
        if shop.boasts(name):
            triggers.improved(pilots[segment], key=name)

    def run_campaign(campaign):
        style = triggers.choose(campaign["guesses"], lambda style: reply_rate(campaign, style), key=campaign["id"])
        send(campaign, style.option)
        triggers.wait()  # A surprise is examined in the background, and the shop's clock is about to move.

    for _ in range(days):
        day = shop.next_day()
        for segment in SEGMENTS:
            pilot(segment)
        for campaign in shop.campaigns():
            run_campaign(campaign)
        for ticket in shop.tickets():
            refund(ticket)
            triggers.unsure(WhatIf({"limit": 50}, episode=agentcf.last_episode()), ticket["guess"], key=ticket["id"])
        triggers.ledger.claims(limit=0)  # Reading the ledger resolves the day's predictions.
        triggers.wait()
    return triggers.ledger


def simulate(seed, folder=None):
    """The audit against the shop's own list of events, and the calibration."""
    shop = Shop(seed)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(folder or temporary)
        if (folder / "store.db").exists():
            sys.exit(f"{folder} has a store already. Name a new folder.")
        ledger = run_agent(shop, folder)
        with (folder / "events.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("trigger", "key"), *shop.planted])
        with ledger.store:
            return ledger.audit(shop.planted), ledger.calibration()


if __name__ == "__main__":
    audit, calibration = simulate(int(sys.argv[1]) if len(sys.argv) > 1 else 0, *sys.argv[2:3])
    print("A simulation of 14 days.", describe_audit(audit), describe_calibration(calibration), sep="\n\n")
