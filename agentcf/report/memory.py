"""Memories, snapshots and solved cases, for a person."""

from collections.abc import Sequence

from agentcf.evolve.adoption import ALWAYS, Rule
from agentcf.evolve.context import supposition
from agentcf.evolve.edits import apply_edits
from agentcf.evolve.memory import Memory, Snapshot
from agentcf.evolve.proposal import Abstention
from agentcf.evolve.solver import Decision
from agentcf.evolve.solving import Solution
from agentcf.quoting import counted
from agentcf.report.figures import columns, figure, sections, shortened

QUESTION_WIDTH = 60


def describe_solution(solution: Solution) -> str:
    draft, second = solution.draft, solution.reconsidered
    history = f"revised from {draft.answer}" if solution.revised else "as drafted"
    lines = [f"{solution.answer}  {figure(solution.confidence, percent=True)} confident, {history}"]
    lines += [solution.reasoning] if solution.reasoning else []
    rows = [("Draft", _decision(draft))]
    if solution.counterfactual:
        rows.append(("Counterfactual", solution.counterfactual))
    elif isinstance(solution.proposal, Abstention):
        rows.append(("Counterfactual", f"none: the Proposer abstained. {solution.proposal.reason}"))
    elif solution.verification:
        rows.append(("Counterfactual", f"none: the Verifier refused it. {solution.verification.reason}"))
    rows += [(f"Memory {id[:8]}", note) for id, note in solution.memories.items()] or [("Memories", "none found")]
    if second:
        overruled = f"; the adoption rule gives {solution.answer}" * (second.answer != solution.answer)
        rows.append(("Reconsidered", _decision(second) + overruled))
    rows.append(("Bank", f"{solution.bank}, snapshot {solution.snapshot}"))
    return sections([*lines, "", *_fields(rows), *(f"Warning: {each}" for each in solution.warnings)])


def describe_memories(memories: Sequence[Memory]) -> str:
    rows: list[tuple[str, ...]] = [("id", "added", "retired", "shown", "corrected", "harmed", "label", "question")]
    for each in memories:
        counts = (each.added, each.retired or "", len(each.trials), len(each.corrected), len(each.harmed))
        rows.append((each.id, *map(str, counts), each.label, shortened(each.case.question, QUESTION_WIDTH)))
    return "\n".join(columns(rows)) if memories else "No memories."


def describe_memory(memory: Memory) -> str:
    case, proposal, verification, roles = memory.case, memory.proposal, memory.verification, memory.roles
    life = f"snapshot {memory.added}, {memory.created:%Y-%m-%d %H:%M} UTC"
    rows = [
        ("Case", f"{case.id}, of the group {memory.group}"),
        ("Evidence", case.text),
        ("Question", case.question),
        ("Label", memory.label),
        ("Draft", f"{_decision(memory.draft)}, by {roles.solver}"),
        ("Audit", proposal.audit),
        ("Edit", f"{supposition(proposal.edits)} ({proposal.test}), by {roles.proposer}"),
        ("Hypothetical evidence", apply_edits(case, proposal.edits).text),
        ("Expected", f"{proposal.expected_answer} (boundary {proposal.boundary.replace('_', ' ')})"),
        ("Why", proposal.explanation),
        ("Applies when", proposal.applies_when),
        ("Verified", f"{verification.verdict}, by {roles.verifier if verification.by == 'llm' else verification.by}"),
        ("Added", life + (f"; retired in snapshot {memory.retired}" if memory.retired else "")),
        ("Shown with", f"{len(memory.trials)} other cases"),
        ("Corrected", ", ".join(memory.corrected) or "none"),
        ("Harmed", ", ".join(memory.harmed) or "none"),
        ("Shown as", memory.note),
    ]
    return sections([f"Memory {memory.id}", *_fields(rows)])


def describe_snapshot(snapshot: Snapshot) -> str:
    head = f"Snapshot {snapshot.number}: {counted(snapshot.size, 'memory', 'memories')} in use"
    if (done := snapshot.round) is None:
        return f"{head}, after `{snapshot.change}`."
    before, after = done.before, done.after
    outcomes = ", ".join(f"{count} {name}" for name, count in done.outcomes.items())
    validation = (
        f"{before.right} to {after.right} of {after.cases} right (without the rule, {before.unguarded_right} to "
        f"{after.unguarded_right}; the drafts alone, {after.drafts_right})"
    )
    rows = [
        ("Proposals", f"{done.cases} cases: {outcomes}"),
        *[("Retired", ", ".join(done.retired))] * bool(done.retired),
        ("Validation", validation),
        ("Rule", _rule(snapshot.rule)),
    ]
    fate = "was kept" if done.kept else "was undone, since validation got worse"
    return "\n".join([f"{head}. Round {done.number} {fate}.", *_fields(rows)])


def _rule(rule: Rule) -> str:
    if rule.margin is None:
        return "keep every draft: no rule did better on validation"
    condition = f" if its confidence less the draft's is {rule.margin:+.2f} or more" * (rule.margin != ALWAYS)
    return f"adopt a new answer{condition}{', once label bias is taken out' * bool(rule.offsets)}"


def _decision(decision: Decision) -> str:
    return f"{decision.answer} ({figure(decision.confidence, percent=True)})"


def _fields(rows: Sequence[tuple[str, str]]) -> list[str]:
    """One line each, so that users' text cannot pass for another field."""
    return columns([(name, " ".join(text.split())) for name, text in rows if text])
