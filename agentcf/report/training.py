"""The stages of training a Proposer, for the terminal."""

import math
from collections.abc import Mapping, Sequence

from agentcf.evolve.training.runs import GrpoReport, StepMeans, TuningReport, mean_step
from agentcf.report.figures import columns, sections

MOST_ROWS = 10


def describe_export(roles: Mapping[str, int], left_out: Mapping[str, int]) -> str:
    text = f"{sum(roles.values())} model-labelled examples: {_counts(roles)}."
    return f"{text}\nLeft out: {_counts(left_out)}." if left_out else text


def describe_tuning(report: TuningReport) -> str:
    rows = [
        [name, f"{each.loss:.3f}", f"{each.executable:.0%}", f"{each.abstained:.0%}"]
        for name, each in (("before", report.before), ("after", report.after))
    ]
    return sections(
        [
            f"Tuned {report.trainable_parameters:,} parameters on {report.trained_on} examples, "
            f"in {report.steps} steps. Held out: {report.held_out}, of {report.after.cases} cases.",
            ["", "loss", "executable", "abstained"],
            *rows,
        ]
    )


def describe_grpo(report: GrpoReport) -> str:
    def row(name: str, steps: Sequence[StepMeans]) -> list[str]:
        mean = mean_step(steps)
        shares = (mean.unequal_groups, mean.executable, mean.corrected, mean.overturned)
        return [name, f"{mean.reward:+.3f}", *(f"{share:.0%}" for share in shares)]

    count = len(report.steps)
    size = math.ceil(count / MOST_ROWS)
    rows = [
        row(f"{at + 1}-{min(at + size, count)}" if size > 1 else str(at + 1), report.steps[at : at + size])
        for at in range(0, count, size)
    ]
    header = ["steps", "reward", "unequal groups", "executable", "corrected", "overturned"]
    lines = columns([header, *rows, row("all", report.steps)])
    if not report.mean.unequal_groups:
        lines.append("No group had unequal rewards, so nothing was learnt. Tune for longer, or raise --group.")
    return "\n".join(lines)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())
