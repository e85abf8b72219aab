"""The suite's results as text."""

from typing import TYPE_CHECKING

from agentcf.report.figures import aligned

if TYPE_CHECKING:
    from agentcf.evals.evolve.results import Change, Form, Results

_FORMS = {None: "", "guarded": ", with the rule", "unguarded": ", no rule", "debiased": ", no rule, debiased"}
_UNGUARDED: tuple["Form", ...] = ("unguarded", "debiased")
_CHANGE = ("corrected", "harmed", "points (95% interval)", "exact p")


def as_table(results: "Results") -> str:
    labels = ", ".join(f"{count} {label}" for label, count in results.labels.items())
    lines = [
        f"evolve: {results.n} test cases of {results.data} ({labels}) on {results.llm}",
        f"{results.train} training cases, {results.validation} validation cases, seed {results.seed}",
    ]
    if results.unanswered:
        lines.append(f"{results.unanswered} more test cases were left out, since the Solver gave no draft.")
    undone = set()
    for snapshot in results.rounds:
        if done := snapshot.round:
            lines.append(
                f"Round {done.number}: {done.outcomes.get('accepted', 0)} new memories, {len(done.retired)} retired; "
                f"validation {done.before.right} to {done.after.right} of {done.after.cases} right; "
                f"{'kept' if done.kept else 'undone'}, leaving {snapshot.size} in use"
            )
            undone |= set() if done.kept else {f"memory_round_{done.number}"}

    rows: list[tuple[str, ...]] = [("arm", "accuracy", *_CHANGE, "no rule", "no rule, debiased", "AUROC")]
    for arm, each in results.arms.items():
        others = [f"{form.accuracy:.1%}" * bool(each.with_context) for form in map(each.forms.__getitem__, _UNGUARDED)]
        auroc = "" if each.auroc is None else f"{each.auroc:.2f}"
        rows.append((arm + " (undone)" * (arm in undone), f"{each.accuracy:.1%}", *_change(each), *others, auroc))
    lines += ["", *aligned(rows)]
    if results.both_against:
        against = [(each.arm + _FORMS[each.form], *_change(each)) for each in results.both_against]
        lines += ["", *aligned([("both against", *_CHANGE), *against])]
    lines += ["", results.verdict] if results.verdict else []
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)


def _change(each: "Change") -> tuple[str, ...]:
    low, high = each.change_interval
    points = f"{100 * each.change:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"
    return str(each.corrected), str(each.harmed), points, f"{each.p_value:.2g}"
