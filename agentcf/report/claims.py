"""Claims, their calibration and the audit, for a person."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from agentcf.report.figures import columns, figure, sections, shortened, span

if TYPE_CHECKING:
    from agentcf.ledger import Audit, Calibration, Claim
    from agentcf.ledger.calibration import MeanScore, Scores

_NAMES = {"brier": "Brier", "log": "log score", "crps": "CRPS", "interval_score": "interval score"}
_SHOWN = 5
SKILL = 'Lower scores are better. Skill is the share of the "no effect" score that the claims saved.'


def list_claims(claims: Sequence["Claim"]) -> str:
    if not claims:
        return "There are no such claims."
    rows = [
        [
            claim.id[:12],
            f"{claim.created:%Y-%m-%d %H:%M}",
            claim.trigger,
            claim.route,
            what_it_said(claim),
            _number(claim, claim.resolution.observed) if claim.resolution else "",
            shortened(claim.query, 70),
        ]
        for claim in claims
    ]
    heads = ["id", "made (UTC)", "trigger", "route", "claim (80% interval)", "observed", "query"]
    return sections([heads, *rows])


def describe_claim(claim: "Claim") -> str:
    rows = {
        "Claim": what_it_said(claim) + (f", over {claim.trials:,} trials" if (claim.trials or 1) > 1 else ""),
        "Query": shortened(claim.query, 2000),
        "Id": claim.id,
        "Made": f"{claim.created:%Y-%m-%d %H:%M:%S} UTC, {claim.trigger}",
        "Route": claim.route + (f": {shortened(claim.method, 300)}" if claim.method else ""),
        "Status": claim.identifiability.replace("_", " ") + (f", rung {claim.rung}" if claim.rung else ""),
        "Assumes": " ".join(shortened(each, 300) for each in claim.assumptions),
        "No effect": "" if claim.baseline is None else _number(claim, claim.baseline),
        "Pipeline": claim.pipeline,
        "Leans on": ", ".join(f"{cause} -> {effect}" for cause, effect in claim.edges),
        "Episode": claim.episode,
        "Decision": claim.changed_decision and f"changed. {shortened(claim.decision or '', 300)}",
        "Observed": what_was_observed(claim),
    }
    if score := claim.score:
        for field, name in _NAMES.items():
            if (own := getattr(score, field)) is not None:
                baseline = getattr(score, f"baseline_{field}")
                rows[name] = figure(own) + ("" if baseline is None else f", against {figure(baseline)} for no effect")
    return sections([[name[0].upper() + name[1:], text] for name, text in rows.items() if text])


def describe_calibration(calibration: "Calibration") -> str:
    overall = calibration.overall
    if not overall.claims:
        return "There are no claims to score. `agentcf ask`, the chat and the tools log them."
    if not overall.resolved:
        return f"None of {overall.claims:,} claims is resolved. Resolve one with `agentcf claims resolve`."
    counts, scores = calibration_tables(calibration)
    return sections([*counts, "", *scores, "", SKILL] if scores[1:] else counts)


def calibration_tables(calibration: "Calibration") -> tuple[list[list[str]], list[list[str]]]:
    """The counts and the scores, each under a row of headings."""
    groups: dict[str, Scores] = {str(route): each for route, each in calibration.routes.items()}
    groups["all"] = calibration.overall
    counts = [
        [
            route,
            f"{each.claims:,}",
            f"{each.resolved:,}",
            _of(each.coverage, each.intervals),
            _of(each.held, each.certain),
            "" if each.calibration_error is None else f"{each.calibration_error:.3f}",
        ]
        for route, each in groups.items()
    ]
    heads = ["route", "claims", "resolved", "80% intervals cover", "bounds, certainties hold", "calibration error"]
    scores = [
        [route, name, *_against(mean)]
        for route, each in groups.items()
        for field, name in _NAMES.items()
        if (mean := getattr(each, field))
    ]
    return [heads, *counts], [["route", "score", "claims", "mean", "no effect", "skill"], *scores]


def describe_audit(audit: "Audit") -> str:
    recall, totals = audit_tables(audit)
    lines = [*columns(recall), source_of_events(audit)] if audit.overall.events else ["No trigger has met an event."]
    reasons = [f"  {count:,} x {shortened(reason, 200)}" for reason, count in audit.reasons.items()]
    if reasons:
        lines += ["", "Why triggers did not fire", *reasons[:_SHOWN]]
    return sections([*lines, "", *totals])


def audit_tables(audit: "Audit") -> tuple[list[list[str]], list[list[str]]]:
    """The triggers' recall under a row of headings, and the totals."""
    rows = [
        [
            name,
            *(f"{n:,}" for n in (each.events, each.fired, each.skipped, each.faulted, each.unseen)),
            _of(each.recall),
        ]
        for name, each in [*audit.triggers.items(), ("all", audit.overall)]
    ]
    totals = [
        ["Claims", f"{audit.claims:,}"],
        ["Resolved", _of(audit.resolution_rate, audit.checkable) or "none to resolve"],
        ["Active days with a resolution", f"{audit.days_resolved:,} of {audit.active_days:,}"],
        ["Decisions changed", f"{audit.decisions_changed:,}"],
        ["Budget spent", f"{audit.cost:,}"],
    ]
    return [["trigger", "events", "fired", "skipped", "faulted", "unseen", "recall"], *rows], totals


def source_of_events(audit: "Audit") -> str:
    if audit.independent:
        return f"Events are from the list given. Firings on events that it lacks: {audit.unlisted:,}."
    return "Events are those that the triggers noticed. Give an independent list to count what they missed."


def what_it_said(claim: "Claim") -> str:
    percent = claim.kind == "probability"
    if claim.bounds:
        return f"bounds: {span(claim.bounds, percent)}"
    if claim.estimate is None:
        return "no number"
    if claim.interval is None:
        return figure(claim.estimate, percent)
    low, high = claim.interval
    return f"{figure(claim.estimate, percent)} ({'exact' if low == high else span(claim.interval, percent)})"


def what_was_observed(claim: "Claim") -> str:
    if not (claim.resolution and claim.score):
        return f"waiting for the experiment `{claim.experiment}`" if claim.experiment else "not resolved"
    seen, score = claim.resolution, claim.score
    text = _number(claim, seen.observed) + (f" over {seen.trials:,} trials" if (seen.trials or 1) > 1 else "")
    if score.covered is not None and score.interval:
        text += f", {'inside' if score.covered else 'outside'} {span(score.interval, claim.kind == 'probability')}"
    elif score.held is not None:
        text += f", which {'agrees with' if score.held else 'contradicts'} the claim"
    return f"{text} ({seen.method}, {seen.created:%Y-%m-%d %H:%M})"


def _against(score: "MeanScore") -> list[str]:
    baseline = "" if score.baseline is None else figure(score.baseline)
    if 0 < score.compared < score.n:
        baseline += f" on {score.compared:,}"
    return [f"{score.n:,}", figure(score.mean), baseline, "" if score.skill is None else f"{score.skill:+.1%}"]


def _number(claim: "Claim", number: float) -> str:
    return figure(number, claim.kind == "probability")


def _of(share: float | None, whole: int | None = None) -> str:
    return "" if share is None else f"{share:.1%}" + (f" of {whole:,}" if whole else "")
