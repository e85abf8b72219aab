"""The `questions` suite: English questions with known answers."""

from agentcf.evals.harness import measure, settings
from agentcf.evals.items import read_items
from agentcf.evals.results import GradedResults
from agentcf.evals.suites import NoData, Run


def run(run: Run) -> GradedResults:
    settings(run)
    if run.data is None:
        raise NoData("The `questions` suite reads its items from a file. Name it with --data FILE.")
    return measure(run, "questions", read_items(run.data), default_arms=("tools", "llm_only"))
