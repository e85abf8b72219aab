"""The `twin-world` suite: generated stories, each asked about on all three rungs."""

from agentcf.errors import AgentCFError
from agentcf.evals.harness import measure, settings
from agentcf.evals.results import GradedResults
from agentcf.evals.suites import Run
from agentcf.evals.twin_world.generator import generate

MOST_QUESTIONS = 10_000


def requested(run: Run, count: int) -> tuple[int, int, bool]:
    """What to hand a generator: the number of questions (by default `count`), the seed, and whether for development."""
    if run.limit and run.limit > MOST_QUESTIONS:
        raise AgentCFError(f"This suite generates at most {MOST_QUESTIONS:,} questions. Give a smaller --limit.")
    return run.limit or count, run.seed, bool(settings(run, development=0)["development"])


def run(run: Run) -> GradedResults:
    return measure(run, "twin-world", generate(*requested(run, 300)), shuffle=False)
