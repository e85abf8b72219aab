"""A simulated shop for `fourteen_days.py`. It plants events, and keeps its own list of them for the audit.

The agent sees what the public methods return, and never the rates, the outages or the list.
"""

import random
from datetime import UTC, datetime, timedelta

SEGMENTS = ("new", "regular", "lapsed", "trade")
STYLES = ("plain", "warm")
RECIPIENTS = 50


class Shop:
    def __init__(self, seed):
        self._random = random.Random(seed)
        self._rates, self._outages = {}, set()
        self._time = datetime(2026, 1, 4, 9, tzinfo=UTC)
        self.planted = []
        for segment in SEGMENTS:
            base, gap = self._random.uniform(0.4, 0.6), self._random.uniform(-0.15, 0.15)
            self._rates |= {(segment, "plain"): base - gap, (segment, "warm"): base + gap}

    def now(self):
        return self._time

    def next_day(self):
        """Tastes drift overnight."""
        self._time += timedelta(days=1)
        self._rates = {key: rate + self._random.gauss(0, 0.01) for key, rate in self._rates.items()}
        return f"{self._time:%m-%d}"

    def panel(self, segment):
        """Customers to try a style on. Each replies to any style whose appeal passes their reluctance."""
        return [(segment, self._random.random()) for _ in range(RECIPIENTS)]

    def replies(self, customer, config, seed):
        segment, reluctance = customer
        return reluctance < self._rates[segment, config["style"]]

    def campaigns(self):
        """Each comes with a planner's guess at the reply rate of each style. The guesses are noise."""
        for number, segment in enumerate(SEGMENTS * 2):
            id = f"campaign {self._time:%m-%d} {number}"
            self.planted.append(("pre-decision", id))
            gap = 0.02 if self._plant("close-choice", id, 0.25) else 0.2
            if self._plant("surprise", id, 0.05):
                self._outages.add(id)
            first, second = self._random.sample(STYLES, 2)
            yield {"id": id, "segment": segment, "guesses": {first: 0.5 + gap, second: 0.5}}

    def deliver(self, campaign, style):
        """The share of recipients who reply. In an outage, most of the mail is lost."""
        rate = self._rates[campaign["segment"], style] * (0.3 if campaign["id"] in self._outages else 1)
        return sum(self._random.random() < rate for _ in range(RECIPIENTS)) / RECIPIENTS

    def tickets(self):
        """Each comes with a clerk's guess at whether a limit of 50 would have been enough."""
        for number in range(4):
            id = f"ticket {self._time:%m-%d} {number}"
            fault = self._random.choice(("large", "no receipt")) if self._plant("failure", id, 0.2) else None
            yield {
                "id": id,
                "amount": self._random.randint(150, 400) if fault == "large" else self._random.randint(5, 95),
                "receipt": fault != "no receipt",
                "guess": 0.5 if self._plant("uncertainty", id, 0.2) else 0.95,
            }

    def boasts(self, experiment):
        """Whether the marketing team claims that this pilot shows an improvement."""
        return self._plant("credit", experiment, 0.15)

    def _plant(self, trigger, key, chance):
        if happens := self._random.random() < chance:
            self.planted.append((trigger, key))
        return happens
