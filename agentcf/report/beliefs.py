"""Beliefs, decisions and their audits as text for a person."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import singledispatch

from pydantic import JsonValue

from agentcf.beliefs.agreement import Agreement
from agentcf.beliefs.insight import Insight
from agentcf.beliefs.reflection import one_line
from agentcf.beliefs.values import Belief, Bundle, History, Move, Update
from agentcf.quoting import cut
from agentcf.report.figures import columns, with_interval
from agentcf.store.belief_tables import Attribution, Outcome


def agreement_table(arms: Mapping[str, Agreement]) -> str:
    rows = [("weights", "correlation", "mean error", "by chance", "same main driver", "by chance")]
    rows += [
        (
            name,
            with_interval(each.correlation, each.correlation_interval, ".2f"),
            with_interval(each.mean_error, each.mean_error_interval, ".2f"),
            with_interval(each.chance_mean_error, form=".2f"),
            with_interval(each.main_driver, each.main_driver_interval),
            with_interval(each.chance_main_driver),
        )
        for name, each in arms.items()
    ]
    return "\n".join([*columns(rows), "Intervals are 95%."])


@singledispatch
def describe(result: object) -> str:
    raise NotImplementedError


@describe.register
def _belief(belief: Belief) -> str:
    return _beliefs([belief])


@describe.register(list)
def _beliefs(beliefs: Sequence[Belief]) -> str:
    rows = [(each.id, f"{each.strength:.2f}", ", ".join(each.tags), _brief(each.statement, 200)) for each in beliefs]
    return "\n".join(columns([("id", "strength", "tags", "statement"), *rows])) if rows else "No beliefs were found."


def describe_decisions(bundles: Sequence[Bundle]) -> str:
    rows = [
        (each.id, _when(each.time), _brief(each.action), ", ".join(map(_outcome, each.standing)) or "none yet")
        for each in bundles
    ]
    return "\n".join(columns([("id", "made (UTC)", "action", "outcome"), *rows])) if rows else "None are stored."


@describe.register
def _bundle(bundle: Bundle) -> str:
    lines = [f"Decision {bundle.id}, made {_when(bundle.time)} UTC"]
    fields = {
        "Action": bundle.action,
        "Context": bundle.context,
        "Reasoning": bundle.reasoning,
        "Episode": bundle.episode,
    }
    lines += [f"{name}: {_brief(value, 2000)}" for name, value in fields.items() if value not in (None, "")]
    rows = [("belief", "strength then", *map(_source, bundle.attributions), "statement")]
    for each in bundle.consulted:
        weights = (f"{attribution.weights[each.id]:.2f}" for attribution in bundle.attributions)
        rows.append((each.id, f"{each.strength:.2f}", *weights, _brief(each.statement, 200)))
    lines += ["", *columns(rows), ""]
    lines += [f"Warning: {each.warning}" for each in bundle.attributions if each.warning]
    for outcome in bundle.outcomes:
        replaced = "" if outcome in bundle.standing else " (replaced)"
        lines.append(
            f"Outcome, {_when(outcome.time)}: {_outcome(outcome)}{replaced}. {_brief(outcome.note, 2000)}".strip()
        )
    return "\n".join(lines).rstrip()


@describe.register
def _attribution(attribution: Attribution) -> str:
    rows = [("belief", _source(attribution)), *((id, f"{weight:.2f}") for id, weight in attribution.weights.items())]
    return "\n".join([*columns(rows), *([f"Warning: {attribution.warning}"] if attribution.warning else [])])


@describe.register
def _update(update: Update) -> str:
    if update.status == "repeated":
        return f"Decision {update.decision} already has this feedback. Nothing moved."
    rows = [(each.belief, *_move(each)) for each in update.moves if each.weight or each.before != each.after]
    lines = [f"{update.status.capitalize()} the outcome of {update.decision}."]
    lines += columns([("belief", "weight", "change", "strength"), *rows]) if rows else []
    return "\n".join([*lines, *(f"Warning: {each}" for each in update.warnings)])


def describe_history(history: History, limit: int) -> str:
    belief, moves = history.belief, history.moves
    successes = sum(each.outcome == "success" for each in moves)
    lines = [
        f"{belief.id} is at {belief.strength:.2f}: {_brief(belief.statement, 2000)}",
        f"It started at {history.prior:.2f}. Successes since: {successes:,}. Failures: {len(moves) - successes:,}.",
    ]
    rows = [
        (each.decision, _brief(each.action), each.outcome + (f" of {each.part}" if each.part else ""), *_move(each))
        for each in moves[-limit:]
    ]
    if rows:
        lines += ["", *columns([("decision", "action", "outcome", "weight", "change", "strength"), *rows])]
    if len(moves) > limit:
        lines.append(f"These are the last {limit:,} of {len(moves):,}. Raise --limit for more.")
    return "\n".join(lines)


@describe.register
def _insight(insight: Insight) -> str:
    rows = [
        ("specificity", with_interval(insight.specificity, form=".2f"), "beliefs updated for each outcome"),
        (
            "preservation",
            with_interval(insight.preservation, form=".2f"),
            "of strong beliefs that drove no failure are still strong",
        ),
        *(
            (band, with_interval(count, form=".2f"), "beliefs for each decision")
            for band, count in insight.spread.items()
        ),
        *((source, f"{count:,}", "outcomes used such weights") for source, count in insight.sources.items()),
    ]
    counts = f"Decisions: {insight.decisions:,}. Outcomes: {insight.outcomes:,}."
    counts += f" Awaiting weights: {insight.unweighted:,}." if insight.unweighted else ""
    return "\n".join([counts, *columns(rows)])


@describe.register
def _audit(audit: Agreement) -> str:
    if not audit.decisions:
        return "No decision has both reported and measured weights. Measure some in Python, with Beliefs.measure."
    return f"Decisions with measured weights to compare: {audit.decisions:,}.\n{agreement_table({'reported': audit})}"


def _brief(value: JsonValue, width: int = 48) -> str:
    return cut(one_line(value), width)


def _when(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"


def _outcome(outcome: Outcome) -> str:
    return outcome.status + (f" of {outcome.part}" if outcome.part else "")


def _source(attribution: Attribution) -> str:
    return attribution.source + (f" ({attribution.part})" if attribution.part else "")


def _move(move: Move) -> tuple[str, str, str]:
    return f"{move.weight:.2f} {move.source or ''}", f"{move.change:+.4f}", f"{move.before:.3f} -> {move.after:.3f}"
