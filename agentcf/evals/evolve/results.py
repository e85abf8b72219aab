"""Each arm's test answers, graded against the drafts and against `both`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal

from agentcf.evals.evolve.arms import CONTROLS
from agentcf.evolve.adoption import ALWAYS, MOST_HARMED, Rule, Trial, choose_rule, revision_offsets
from agentcf.evolve.cases import Labelled
from agentcf.evolve.memory import Roles, Snapshot
from agentcf.language.record import Part
from agentcf.report.figures import aligned
from agentcf.results import CaseAnswers, Results
from agentcf.stats import auroc, mcnemar, paired_interval, wilson_interval

LEVEL = 0.05
Form = Literal["guarded", "unguarded", "debiased"]
"""With the adoption rule; adopting every answer; and adopting every answer once its label bias is taken out."""
_FORMS = {None: "", "guarded": ", with the rule", "unguarded": ", no rule", "debiased": ", no rule, debiased"}
_UNGUARDED: tuple[Form, ...] = ("unguarded", "debiased")
_CHANGE = ("corrected", "harmed", "points (95% interval)", "exact p")


class Change(Part):
    """From one set of answers to another, on the same cases."""

    corrected: int
    harmed: int
    change: float
    change_interval: tuple[float, float]
    p_value: float
    """McNemar's exact test."""

    def cells(self) -> tuple[str, ...]:
        low, high = self.change_interval
        points = f"{100 * self.change:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"
        return str(self.corrected), str(self.harmed), points, f"{self.p_value:.2g}"


class Metrics(Change):
    """The change is from the drafts."""

    right: int
    accuracy: float
    interval: tuple[float, float]
    balanced_accuracy: float
    """The mean of the accuracies on each label."""
    harmed_share: float
    """Of the right drafts."""


class ArmMetrics(Metrics):
    """At the top, the guarded form; for `calibrated`, which has been fitted already, the unguarded one."""

    auroc: float | None
    """How well the reconsidered probabilities rank the cases, which no shift of bias between two options changes."""
    with_context: int
    rule: Rule
    forms: dict[Form, Metrics]


class Comparison(Change):
    """From another arm to `both`."""

    arm: str
    form: Form | None = None
    """Given if this is not the arm's own form, but one that did better on these cases."""


class EvolveResults(Results[ArmMetrics]):
    data: str
    roles: Roles
    train: int
    validation: int
    unanswered: int
    """Test cases left out of every arm, because the Solver gave no draft."""
    labels: dict[str, int]
    rounds: tuple[Snapshot, ...]
    both_against: tuple[Comparison, ...]
    outcomes: tuple[CaseAnswers, ...]

    def as_table(self) -> str:
        labels = ", ".join(f"{count} {label}" for label, count in self.labels.items())
        lines = [
            f"evolve: {self.n} test cases of {self.data} ({labels}) on {self.llm}",
            f"{self.train} training cases, {self.validation} validation cases, seed {self.seed}",
        ]
        if self.unanswered:
            lines.append(f"{self.unanswered} more test cases were left out, since the Solver gave no draft.")
        undone = set()
        for snapshot in self.rounds:
            if done := snapshot.round:
                added = done.outcomes.get("accepted", 0)
                lines.append(
                    f"Round {done.number}: {added} new memories, {len(done.retired)} retired; "
                    f"validation {done.before.right} to {done.after.right} of {done.after.cases} right; "
                    f"{'kept' if done.kept else 'undone'}, leaving {snapshot.size} in use"
                )
                undone |= set() if done.kept else {f"memory_round_{done.number}"}

        rows: list[tuple[str, ...]] = [("arm", "accuracy", *_CHANGE, "no rule", "no rule, debiased", "AUROC")]
        for arm, each in self.arms.items():
            others = [
                f"{form.accuracy:.1%}" * bool(each.with_context) for form in map(each.forms.__getitem__, _UNGUARDED)
            ]
            auroc = "" if each.auroc is None else f"{each.auroc:.2f}"
            rows.append((arm + " (undone)" * (arm in undone), f"{each.accuracy:.1%}", *each.cells(), *others, auroc))
        lines += ["", *aligned(rows)]
        if self.both_against:
            against = [(each.arm + _FORMS[each.form], *each.cells()) for each in self.both_against]
            lines += ["", *aligned([("both against", *_CHANGE), *against])]
        lines += ["", self.verdict] if self.verdict else []
        return "\n".join("".join(filter(str.isprintable, line)) for line in lines)


class Graded:
    """One arm's answers on test, in each form. Its rules are chosen on validation alone."""

    def __init__(self, arm: str, validation: Sequence[Trial], test: Sequence[Trial]) -> None:
        self.rule = choose_rule(validation)[0]
        rules: dict[Form, Rule] = {
            "guarded": self.rule,
            "unguarded": Rule(margin=ALWAYS),
            "debiased": Rule(margin=ALWAYS, offsets=revision_offsets(validation)),
        }
        self.form: Form = "unguarded" if arm == "calibrated" else "guarded"
        self.answers = {form: [rule.decide(t.draft, t.revised).answer for t in test] for form, rule in rules.items()}
        self.right = {
            form: [answer == trial.label for answer, trial in zip(answers, test, strict=True)]
            for form, answers in self.answers.items()
        }
        self._test = test

    def metrics(self) -> ArmMetrics:
        forms = {form: _metrics(self._test, right) for form, right in self.right.items()}
        return ArmMetrics(
            **dict(forms[self.form]),
            auroc=_auroc(self._test),
            with_context=sum(trial.revised is not None for trial in self._test),
            rule=self.rule,
            forms=forms,
        )


def compare(graded: Mapping[str, Graded]) -> list[Comparison]:
    """A control is also taken in its best form, so that the rule's restraint on it cannot pass for a gain."""
    if "both" not in graded:
        return []
    ours, comparisons = graded["both"].right["guarded"], []
    for arm, other in graded.items():
        if arm in (*CONTROLS, "proposal", "memory"):
            comparisons.append(Comparison(arm=arm, **dict(_change(other.right[other.form], ours))))
            best = max(other.right, key=lambda form: sum(other.right[form]))
            if arm in CONTROLS and sum(other.right[best]) > sum(other.right[other.form]):
                comparisons.append(Comparison(arm=arm, form=best, **dict(_change(other.right[best], ours))))
    return comparisons


def verdict(arms: Mapping[str, ArmMetrics], comparisons: Sequence[Comparison]) -> str | None:
    """None unless `both` and every control ran. A gain must hold against each, so no p-value needs adjusting."""
    if not {"both", *CONTROLS} <= arms.keys():
        return None
    harmed = arms["both"].harmed_share
    harm = f"It harmed {harmed:.1%} of the right drafts, {'within' if harmed <= MOST_HARMED else 'over'} the aim of 5%."
    controls = [each for each in comparisons if each.arm in CONTROLS]
    if unbeaten := dict.fromkeys(each.arm for each in controls if each.change <= 0):
        return f"Null result: `both` is not above {', '.join(unbeaten)}. {harm}"
    if doubtful := dict.fromkeys(each.arm for each in controls if each.p_value >= LEVEL):
        return f"Null result: `both` is above every control, but within chance of {', '.join(doubtful)}. {harm}"
    return f"Gain: `both` is above every control, each at p < {LEVEL}. {harm}"


def outcomes(test: Sequence[Labelled], graded: Mapping[str, Graded]) -> list[CaseAnswers]:
    return [
        CaseAnswers(
            id=each.case.id, label=each.label, answers={arm: g.answers[g.form][at] for arm, g in graded.items()}
        )
        for at, each in enumerate(test)
    ]


def _change(before: Sequence[bool], after: Sequence[bool]) -> Change:
    pairs = Counter(zip(before, after, strict=True))
    corrected, harmed = pairs[False, True], pairs[True, False]
    return Change(
        corrected=corrected,
        harmed=harmed,
        change=(corrected - harmed) / len(before),
        change_interval=paired_interval(corrected, harmed, len(before)),
        p_value=mcnemar(before, after),
    )


def _metrics(test: Sequence[Trial], right: Sequence[bool]) -> Metrics:
    drafts = [trial.draft.answer == trial.label for trial in test]
    change = _change(drafts, right)
    by_label: dict[str, list[bool]] = {}
    for trial, each in zip(test, right, strict=True):
        by_label.setdefault(trial.label, []).append(each)
    return Metrics(
        **dict(change),
        right=sum(right),
        accuracy=fmean(right),
        interval=wilson_interval(sum(right), len(right)),
        balanced_accuracy=fmean(map(fmean, by_label.values())),
        harmed_share=change.harmed / max(sum(drafts), 1),
    )


def _auroc(test: Sequence[Trial]) -> float | None:
    """The mean over labels of each against the rest. None if the cases' options differ, or all have one label."""
    labels = sorted({trial.label for trial in test})
    if len(labels) < 2 or len({frozenset(trial.draft.probabilities) for trial in test}) > 1:
        return None
    areas = []
    for label in labels:
        scored = [((trial.revised or trial.draft).probabilities[label], trial.label == label) for trial in test]
        own, rest = ([score for score, is_own in scored if is_own == side] for side in (True, False))
        areas.append(auroc(own, rest))
    return fmean(areas)
