"""The `twin-world` suite: generated stories, each asked about on all three rungs.

A story has four questions: seeing, doing, imagining, and a twin of the last in which one observation is reversed. Its
template is `chain`, `fork`, `collider`, `mediation`, `overdetermination`, `deterministic`, `probabilistic`, `temporal`,
`non-identifiable` or `scrambled`. A round of 60 questions covers every template, naming and wording, and has four
probes of the axioms. `--limit` is 300 by default and at most 10,000. `--set development=1` asks the wordings that are
not held out.

The oracle enumerates the chances, or solves a linear program over response types. Twins differ by at least 0.06 from
each other and from the interventional answer. Many are certain, so the best constant, 0, gets 31 of the default 300.
"""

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
