"""The `twin-world` suite: generated stories, each asked about on all three rungs."""

from agentcf.evals.measuring import measure, settings
from agentcf.evals.results import Results
from agentcf.evals.suites import Run
from agentcf.evals.twin_world.generator import generate


def run(run: Run) -> Results:
    own = settings(run, development=0)
    return measure(run, "twin-world", generate(run.limit or 300, run.seed, bool(own["development"])), shuffle=False)
