"""The `executable` suite: small programs with a hidden input, scored on the set of possible outputs.

One call is observed. The interventional item reveals the hidden input, and the counterfactual item does not. The oracle
evaluates the program's tree for every hidden value. `--set held_out=1` asks six other wordings.
"""

from collections.abc import Sequence

from agentcf.evals.executable.problems import pair
from agentcf.evals.executable.wordings import HELD_OUT, WORDINGS
from agentcf.evals.harness import measure, settings
from agentcf.evals.intervals import share
from agentcf.evals.items import Item
from agentcf.evals.results import GradedResults
from agentcf.evals.suites import Run
from agentcf.results import Attempt, Figure, Response

ITEMS = 60


def run(run: Run) -> GradedResults:
    wordings = HELD_OUT if settings(run, held_out=0)["held_out"] else WORDINGS
    items = [item for index in range(((run.limit or ITEMS) + 1) // 2) for item in pair(run.seed, index, wordings)]
    return measure(run, "executable", items, findings=_findings, shuffle=False)


def f1(item: Item, response: Response) -> float:
    """Of the outputs named against the possible ones. An abstention names none."""
    said = set(response.outputs or ([] if response.value is None else [response.value]))
    true = set(item.outputs or ())
    return 2 * len(said & true) / (len(said) + len(true))


def _findings(items: Sequence[Item], outcomes: Sequence[Attempt]) -> list[Figure]:
    findings = []
    for kind in dict.fromkeys(item.kind for item in items):
        own = [(item, each.response) for item, each in zip(items, outcomes, strict=True) if item.kind == kind]
        mean = share([f1(*each) for each in own], [item.cluster for item, _ in own])
        text = f"F1 of the set of outputs, {kind}: {mean.value:.2f}"
        findings.append(Figure(name=f"f1_{kind}", value=mean.value, interval=mean.interval, text=text))
    return findings
