"""The pass table and the rating, from saved results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from agentcf.language.record import Part
from agentcf.quoting import printable
from agentcf.report.figures import aligned
from agentcf.results import Saved

Rating = Literal["Unrated", "Absent", "Narrow", "Operational", "Strong"]
DISCRIMINATOR_ITEMS = 12
RESOLVED_FOR_STRONG = 30
_ROUNDING = 1e-9
_RULES = ("accuracy_rule", "evidence_rule", "interventional_rule")
_LOGGED = ("prospective", "historical")
_OPERATIONAL = ("rung 3", "rung gap", "discriminator", "abstention", "liveness")
_MEANINGS: dict[Rating, str] = {
    "Unrated": "neither the discriminator nor liveness has passed, and they have not both been measured",
    "Absent": "it fails both the discriminator and liveness",
    "Narrow": "it passes the discriminator or liveness",
    "Operational": "it passes the twin-world criteria, the discriminator, abstention and liveness",
    "Strong": f"it passes every criterion, on at least {RESOLVED_FOR_STRONG} resolved forecasts",
}


class Criterion(Part):
    name: str
    threshold: str
    measured: str
    passed: bool | None
    """None if it was not measured, or only in part. That is not a pass."""


class PassTable(Part):
    llm: str | None
    criteria: tuple[Criterion, ...]
    rating: Rating

    def as_table(self) -> str:
        words = {True: "pass", False: "FAIL", None: "not measured"}
        rows = [(each.name, words[each.passed], each.threshold, each.measured) for each in self.criteria]
        table = aligned([("criterion", "result", "threshold", "measured"), *rows])
        return printable("\n".join([*table, "", f"Rating: {self.rating} ({_MEANINGS[self.rating]})."]))


@dataclass(frozen=True)
class _Check:
    text: str
    passed: bool | None


@dataclass(frozen=True)
class _Figures:
    """Those of the `tools` arm, in each suite's latest results."""

    suites: Mapping[str, Saved]

    def metric(self, suite: str, *path: str) -> Any:
        found = self.suites[suite].arms["tools"].model_dump() if suite in self.suites else {}
        for key in path:
            found = found.get(key) or {}
        return found or None

    def finding(self, suite: str, name: str, field: str = "value") -> Any:
        own = self.suites[suite].findings if suite in self.suites else ()
        return next((getattr(each, field) for each in own if each.name == name and each.arm in ("tools", None)), None)


def latest_llm(results: Sequence[Saved]) -> str | None:
    return next((each.llm for each in reversed(results) if each.llm), None)


def latest_by_suite(results: Sequence[Saved], llm: str | None) -> dict[str, Saved]:
    """Those of this language model, with those that used none."""
    return {each.suite: each for each in results if each.llm in (llm, None)}


def judge(results: Sequence[Saved], reviewed: bool = False) -> PassTable:
    """The results are oldest first. Only those of the latest language model count."""
    results = [each for each in results if "tools" in each.arms]
    llm = latest_llm(results)
    figures = _Figures(latest_by_suite(results, llm))
    criteria = (
        _criterion("rung 3", ">= 90% of determined items", "twin-world", _rung_three(figures)),
        _criterion("rung gap", "<= 5 points", "twin-world", _rung_gap(figures)),
        _criterion("discriminator", ">= 10/12, >= 5/6 pairs, unfalsified", "discriminator", _discriminator(figures)),
        _criterion("abstention", "payoff > 0, fabrication <= 10%", "abstention", _abstention(figures)),
        _criterion("priors", "drop <= 5 points", "priors", _priors(figures)),
        _criterion("calibration", "cover 70-90%, beat both baselines", "historical", _calibration(figures)),
        _criterion("liveness", "recall >= 80%, 1 claim a day, 1 decision", "liveness", _liveness(figures)),
        Criterion(
            name="self-description",
            threshold="matches the code",
            measured="a person has reviewed it" if reviewed else "needs a person's review",
            passed=reviewed or None,
        ),
    )
    # On one store, both suites count the same experiments.
    resolved = max(figures.finding(suite, "resolved") or 0 for suite in _LOGGED)
    return PassTable(llm=llm, criteria=criteria, rating=_rating({c.name: c.passed for c in criteria}, resolved))


def _rating(passed: Mapping[str, bool | None], resolved: float) -> Rating:
    if all(passed.values()) and resolved >= RESOLVED_FOR_STRONG:
        return "Strong"
    if all(passed[name] for name in _OPERATIONAL):
        return "Operational"
    basics = (passed["discriminator"], passed["liveness"])
    return "Narrow" if any(basics) else "Unrated" if None in basics else "Absent"


def _criterion(name: str, threshold: str, suite: str, checks: Sequence[_Check]) -> Criterion:
    verdicts = {each.passed for each in checks}
    if verdicts == {None}:
        return Criterion(name=name, threshold=threshold, measured=f"run `agentcf eval {suite}`", passed=None)
    passed = False if False in verdicts else None if None in verdicts else True
    return Criterion(name=name, threshold=threshold, measured=", ".join(each.text for each in checks), passed=passed)


def _check(label: str, value: float | None, spec: str, holds: Callable[[float], bool], n: int | None = None) -> _Check:
    if value is None:
        return _Check(f"no {label}", None)
    return _Check(f"{label} {value:{spec}}" + f" of {n}" * bool(n), holds(value))


def _within(low: float, high: float = float("inf")) -> Callable[[float], bool]:
    return lambda value: low - _ROUNDING <= value <= high + _ROUNDING


def _rung_three(figures: _Figures) -> list[_Check]:
    own = figures.metric("twin-world", "rungs", "3") or {}
    return [_check("right", own.get("accuracy"), ".1%", _within(0.9), own.get("n"))]


def _rung_gap(figures: _Figures) -> list[_Check]:
    own = figures.metric("twin-world", "rung_gap") or {}
    return [_check("gap", own.get("value"), "+.1%", _within(-1, 0.05), own.get("n"))]


def _discriminator(figures: _Figures) -> list[_Check]:
    n = figures.metric("discriminator", "n") or 0
    rules = [figures.finding("discriminator", name, "passed") for name in _RULES]
    if n < DISCRIMINATOR_ITEMS or None in rules:
        return [_Check("", None)]
    return [
        _check("right", figures.finding("discriminator", "right"), ".0%", _within(10 / 12), n),
        _check("pairs", figures.finding("discriminator", "pairs_right"), ".0%", _within(5 / 6)),
        _Check("unfalsified" if all(rules) else "falsified", all(rules)),
    ]


def _abstention(figures: _Figures) -> list[_Check]:
    suite = "abstention" if "abstention" in figures.suites else "twin-world"
    payoff, fabrication = (figures.metric(suite, name) or {} for name in ("payoff", "fabrication"))
    return [
        _check("payoff", payoff.get("value"), "+.2f", lambda value: value > 0),
        _check("fabrication", fabrication.get("value"), ".0%", _within(0, 0.1), fabrication.get("n")),
    ]


def _priors(figures: _Figures) -> list[_Check]:
    return [_check("drop", figures.finding("priors", "drop"), "+.1%", _within(-1, 0.05), figures.metric("priors", "n"))]


def _calibration(figures: _Figures) -> list[_Check]:
    """Each figure must hold in every suite that measured it."""

    def checks(label: str, name: str, spec: str, holds: Callable[[float], bool]) -> list[_Check]:
        values = [value for suite in _LOGGED if (value := figures.finding(suite, name)) is not None]
        return [_check(label, value, spec, holds) for value in values or [None]]

    return [
        *checks("coverage", "coverage", ".0%", _within(0.7, 0.9)),
        *checks("gain on no effect", "crps_gain_no_effect", "+.3f", lambda gain: gain > 0),
        *checks("gain on llm_only", "crps_gain_llm_only", "+.3f", lambda gain: gain > 0),
    ]


def _liveness(figures: _Figures) -> list[_Check]:
    return [
        _check("recall", figures.finding("liveness", "trigger_recall"), ".0%", _within(0.8)),
        _check("claims a day", figures.finding("liveness", "resolved_per_day"), ".1f", _within(1)),
        _check("decisions", figures.finding("liveness", "decisions_changed"), ".0f", _within(1)),
    ]
