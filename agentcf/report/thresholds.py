"""A threshold replay and a sweep, as a person reads them."""

from typing import Any

import numpy as np

from agentcf.experiments.redecision import Case, Redecision
from agentcf.experiments.threshold import Sweep
from agentcf.report.experiments import amount, sections
from agentcf.report.figures import columns, value

SHOWN_CASES = 10


def describe_redecision(result: Redecision, change: str) -> str:
    lead = [
        f"{change} fixes {len(result.fixed):,} and breaks {len(result.broken):,} of {result.n:,} cases.",
        *columns(
            [
                ["right before", amount(result.before, True)],
                ["right after", amount(result.after, True)],
                ["change", amount(result.change, True)],
            ]
        ),
    ]
    if result.change.reason:
        lead.append(f"Why no single number: {result.change.reason}.")
    return sections(
        lead,
        {
            "Warnings": [f"  {each}" for each in result.warnings],
            "Fixed": _cases(result.fixed),
            "Broken": _cases(result.broken),
            f"Undecided: {len(result.undecided):,}, decided differently with an unknown outcome": _cases(
                result.undecided
            ),
            f"Ties: {len(result.ties):,}, neither right nor wrong, and not counted": _cases(result.ties),
            "Assumptions": [f"  {each}" for each in result.change.assumptions],
        },
    )


def _cases(cases: list[Case]) -> list[str]:
    rows = [
        [
            f"row {case.row}",
            *([] if cases[0].id is None else [str(case.id).replace("\n", " ")]),
            *(
                f"{name} {'missing' if cell is None else value(cell)}"
                for name, cell in (("score", case.score), ("outcome", case.outcome))
            ),
        ]
        for case in cases[:SHOWN_CASES]
    ]
    rest = len(cases) - SHOWN_CASES
    return columns(rows) + [f"  and {rest:,} more, which --json lists"] * (rest > 0)


def sweep_summary(sweep: Sweep, old: float, steps: int) -> dict[str, Any]:
    """Evenly spaced points of a sweep, with the old threshold and the best."""
    even = np.linspace(0, len(sweep.thresholds) - 1, steps).round().astype(int)
    places = np.union1d(even, np.searchsorted(sweep.thresholds, [old, sweep.best]))
    series = {"threshold": sweep.thresholds, "fixed": sweep.fixed, "broken": sweep.broken, "undecided": sweep.undecided}
    return {
        "n": sweep.n,
        "tried": len(sweep.thresholds),
        "best": sweep.best,
        "points": [{name: each[at].item() for name, each in series.items()} for at in places],
        "warnings": list(sweep.warnings),
    }


def describe_sweep(summary: dict[str, Any], old: float) -> str:
    rows = [["threshold", "fixed", "broken", "undecided", "net", ""]]
    previous = -np.inf
    for point in summary["points"]:
        at, net, unknown = point["threshold"], point["fixed"] - point["broken"], point["undecided"]
        rows.append(
            [
                # The last threshold is a hair above the top score, and would round to it.
                f"over {at:.6g}" if f"{at:.15g}" == f"{previous:.15g}" else f"{at:.6g}",
                *(f"{point[name]:,}" for name in ("fixed", "broken", "undecided")),
                f"{net - unknown:+,} to {net + unknown:+,}" if unknown else f"{net:+,}",
                ", ".join(["used"] * (at == old) + ["best"] * (at == summary["best"])),
            ]
        )
        previous = at
    lead = [
        f"Of {summary['tried']:,} thresholds, {summary['best']!r} has the greatest sure gain on these cases.",
        "It was picked in hindsight, so expect less on new ones.",
        *columns(rows),
    ]
    return sections(lead, {"Warnings": [f"  {each}" for each in summary["warnings"]]})
