"""Run a sample of a benchmark, against the corrected labels and the published ones."""

from collections import Counter
from collections.abc import Sequence

from agentcf.evals.measuring import measure
from agentcf.evals.published.audit import AUDIT
from agentcf.evals.published.questions import Question, sample
from agentcf.evals.results import Finding, Results
from agentcf.evals.suites import NoArm, Run


def score(run: Run, suite: str, questions: Sequence[Question], why_no_gold: str) -> Results:
    # The harness would sample whole problems, and so spend the limit on few of them.
    chosen = sample(questions, run.limit, run.seed)
    notes = [_about_labels(chosen, any(each.audit for each in questions))]
    if not any(each.gold for each in chosen):
        absent = f"The arm gold_model is not available: {why_no_gold}."
        if set(run.arms) == {"gold_model"}:
            raise NoArm(absent)
        notes.append(Finding(name="gold_model", value=None, text=absent))
    results = measure(run, suite, [each.as_item() for each in chosen], shuffle=False)
    return results.model_copy(update={"findings": (*results.findings, *notes)})


def _about_labels(chosen: Sequence[Question], is_audited: bool) -> Finding:
    counts = Counter(each.audit for each in chosen)
    text = (
        f"{AUDIT} corrects {counts['wrong']} of these labels. {counts['doubtful']} more are in doubt, and stand."
        if is_audited
        else f"No {AUDIT} beside the data lists these files, so the corrected labels are the published ones."
    )
    return Finding(name="corrected_labels", value=counts["wrong"], text=text)
