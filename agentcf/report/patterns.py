"""Patterns of failure, and where a run parts from others, in words."""

import json
import shlex
from collections import Counter
from dataclasses import asdict
from itertools import islice
from typing import Any

from agentcf.episodes.alignment import Parting
from agentcf.episodes.changes import brief
from agentcf.episodes.patterns import Association, Failure, Patterns, Task, Trial
from agentcf.episodes.transcripts import Action
from agentcf.quoting import cut, printable
from agentcf.report.figures import columns

CAUTION = "These are associations, not causes: a harder task may bring both the action and the failure."
SAME_ACTIONS = "takes the same actions, and differs only in words or in its tools' results"


def parting_words(parting: Parting | None, width: int = 160, others: str = "passing runs") -> str:
    """What the run does, with the run as the subject."""
    if parting is None:
        return SAME_ACTIONS
    own, theirs = (cut(str(each), width) for each in (parting.action, parting.instead))
    match parting.kind:
        case "different":
            pairs = parting.arguments().items()
            changed = (
                f"{name}={_from_difference(b, a, width // 2)}, not {_from_difference(a, b, width // 2)}"
                for name, (a, b) in pairs
            )
            return f"calls {parting.name} with {'; '.join(changed)}"
        case "extra":
            return f"calls {own}, unlike {others}"
        case "missing":
            return f"leaves out {theirs}"
    return f"calls {own} before {theirs}"


def _from_difference(value: Any, other: Any, width: int) -> str:
    """A long value from shortly before the place where it differs."""
    text, against = brief(value, 10**6), brief(other, 10**6)
    same = next(
        (at for at, (a, b) in enumerate(zip(text, against, strict=False)) if a != b), min(len(text), len(against))
    )
    return cut(text if len(text) <= width or same < width // 2 else "..." + text[same - width // 3 :], width)


def commonest(task: Task) -> tuple[Failure, int]:
    """The failure that parts in the way that most do, and how many do."""
    ways = [each.parting and (each.parting.kind, each.parting.name) for each in task.failures]
    way, count = Counter(ways).most_common(1)[0]
    return task.failures[ways.index(way)], count


def headline(found: Patterns) -> str:
    rate = found.passed
    verb = "end without an error" if found.by_errors else "pass"
    ends = " to ".join(f"{each:.0%}" for each in rate.interval)
    return f"{rate.count:,} of {rate.runs:,} runs {verb}: {rate.value:.0%} (95% interval {ends})."


def task_counts(found: Patterns) -> str:
    kinds = Counter(task.kind for task in found.tasks)
    if all(len(task.passed) + len(task.failed) == 1 for task in found.tasks):
        return "Each run is a task of its own. To group trials, name the field that holds the task with --task."
    counts = f"{kinds['flaky']:,} flaky, {kinds['failing']:,} always failing and {kinds['passing']:,} always passing"
    return f"Tasks: {counts}."


def association_rows(associations: list[Association]) -> list[list[str]]:
    rows = [["a run that", "fails", "others fail", "difference, in points"]]
    for each in associations:
        low, high = (f"{100 * end:+.0f}" for end in each.interval)
        rates = (f"{rate.count:,} of {rate.runs:,}" for rate in (each.present, each.absent))
        rows.append([each.feature, *rates, f"{100 * each.difference:+.0f} ({low} to {high})"])
    return rows


def association_note(found: Patterns) -> str:
    clear = sum(each.interval[0] > 0 for each in found.associations)
    counted = f"Of {found.compared:,} compared, {clear or 'none'} {'is' if clear < 2 else 'are'} clearly above 0"
    return f"{counted}. Intervals are at 95%, clustered by task, so about 1 in 40 would be by chance."


def describe_patterns(found: Patterns, trials: dict[str, Trial], paths: dict[str, str], most: int) -> str:
    """`paths` has what to call each episode in a command."""
    blocks = [[headline(found), task_counts(found)]]
    if found.by_errors:
        blocks[0].append("No run has a score. Import with --score, or record with score=.")
    if found.unscored:
        blocks[0].append(f"Left out, with no score: {found.unscored:,}.")
    flaky, failing = ([task for task in found.tasks if task.kind == kind] for kind in ("flaky", "failing"))
    if flaky:
        rows = [["task", "pass", "run", "step", "where failing runs first part from passing ones"]]
        for task in flaky[:most]:
            failure, count = commonest(task)
            share = f" ({count} of {len(task.failed)})" * (count < len(task.failed))
            step = failure.parting and failure.parting.action and str(failure.parting.action.step)
            passes = f"{len(task.passed)} of {len(task.passed) + len(task.failed)}"
            rows.append(
                [
                    cut(task.name, 40),
                    passes,
                    failure.episode[:8],
                    step or "",
                    parting_words(failure.parting, 100) + share,
                ]
            )
        blocks.append(["Flaky tasks", *columns(rows), *_more(len(flaky) - most)])
        if found.varying:
            blocks[-1].append(f"  Passing runs also differ in {', '.join(found.varying)}, so those count last.")
    if failing:
        rows = [[cut(task.name, 60), f"0 of {len(task.failed)}", task.failed[0][:8]] for task in failing[:most]]
        blocks.append(
            ["Tasks that always fail", *columns([["task", "pass", "run"], *rows], 60), *_more(len(failing) - most)]
        )
    if found.associations:
        rows = association_rows(found.associations[: min(most, 8)])
        blocks.append(["What goes with failure", *columns(rows, 70), f"  {association_note(found)}"])
    if flaky or found.associations:
        blocks.append([CAUTION, *tests_of(found, trials, paths)])
    elif tests := tests_of(found, trials, paths):
        blocks.append(tests)
    return printable("\n\n".join(map("\n".join, blocks)))


def tests_of(found: Patterns, trials: dict[str, Trial], paths: dict[str, str]) -> list[str]:
    """The commands that would test one of the associations."""
    failures = [each for task in found.tasks for each in task.failures if each.parting]
    failures.sort(key=lambda each: not (each.parting and each.parting.action and each.parting.instead))
    lines, taken = [], []
    for failure in failures:
        if failure.parting and failure.parting.action:
            taken.append((trials[failure.episode], failure.parting.action, failure.parting.instead))
    if failures:
        pair = shlex.join([paths[failures[0].passing], paths[failures[0].episode]])
        lines.append(f"To see one: agentcf episodes diff {pair}")
    failed = [trials[name] for task in found.tasks for name in task.failed]
    for trial in islice((each for each in failed if not each.is_imported), 1):
        lines.append(
            f"To find why one failed: agentcf postmortem {shlex.quote(paths[trial.id])} --pipeline MODULE:NAME"
        )
    for association in found.associations:
        named = association.feature.replace(":", " ").split()
        taken += islice(((x, action, None) for x in failed for action in x.actions if action.name in named), 1)
    for trial, action, instead in islice((each for each in taken if each[1].asked_at is not None), 1):
        explain = f"agentcf episodes explain {shlex.quote(paths[trial.id])} --step {action.step} --llm PROVIDER"
        lines.append(f"To test what led to it: {explain}")
        if action.asked_at in trial.replies:
            lines.append("To test whether it decides the outcome, rerun with another action against a control:")
            lines.append(f"  {_rerun(trial, paths[trial.id], trial.replies[action.asked_at], instead)}")
        return lines
    for failure in failures[:1]:
        trial, instead = trials[failure.episode], failure.parting.instead if failure.parting else None
        if trial.replies and instead and instead.asked_at is not None:
            lines.append("To test whether it decides the outcome, rerun with that action against a control:")
            lines.append(f"  {_rerun(trial, paths[trial.id], max(trial.replies.values()), instead)}")
    return lines


def _rerun(trial: Trial, path: str, reply: int, action: Action | None) -> str:
    if trial.is_imported:
        other = f"tool={action.name!r}, arguments={action.arguments!r}" if action else "text=..."
        return f"agentcf.fork({path!r}, client, agentcf.Change.action({reply}, {other}), score=..., simulate=...)"
    said = json.dumps({"tool": action.name, "arguments": action.arguments}, default=str) if action else "TEXT"
    return shlex.join(["agentcf", "replay", path, "--pipeline", "MODULE:NAME", "--action", f"{reply}={said}"])


def _more(count: int) -> list[str]:
    return [f"  and {count:,} more. Raise --limit."] * (count > 0)


def as_json(found: Patterns) -> dict[str, Any]:
    whole: dict[str, Any] = asdict(found) | {"caution": CAUTION}
    for task, fields in zip(found.tasks, whole["tasks"], strict=True):
        fields["kind"] = task.kind
    return whole
