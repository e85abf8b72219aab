"""CLadder (Jin et al., 2023): yes-or-no questions on all three rungs, in ten query types."""

from agentcf.evals.cladder.layouts import GENERATED, read_cladder
from agentcf.evals.measuring import settings
from agentcf.evals.published.scoring import score
from agentcf.evals.results import Results
from agentcf.evals.suites import Run


def run(run: Run) -> Results:
    questions = read_cladder(run.data, generated=bool(settings(run, generated=0)["generated"]))
    why_no_gold = f"these files have no parameters. The generator's {GENERATED} do: add --set generated=1"
    return score(run, "cladder", questions, why_no_gold)
