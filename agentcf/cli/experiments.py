"""`agentcf threshold`, `compare` and `off-policy`"""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import agentcf
from agentcf.cli.options import JsonFlag, StoreOption
from agentcf.cli.output import show, working
from agentcf.errors import DataError, QueryError

if TYPE_CHECKING:
    from agentcf.experiments import Arm

TableFile = Annotated[Path, typer.Argument(metavar="TABLE", help="CSV, TSV, Parquet or JSON Lines.")]
Level = Annotated[float, typer.Option(help="Of the confidence intervals.")]


class Side(StrEnum):
    ABOVE = "above"
    BELOW = "below"


def _column(help: str, *names: str) -> Any:
    return typer.Option(*names, metavar="COL", help=help)


def threshold(
    table: TableFile,
    score: Annotated[str, _column("A score at or above the threshold predicts the outcome 1.")],
    outcome: Annotated[str, _column("1 or 0; 0.5 for a tie; empty if never seen.")],
    old: Annotated[float, typer.Option("--from", help="The threshold that was used.")],
    new: Annotated[float | None, typer.Option("--to", help="The threshold to try.")] = None,
    sweep: Annotated[bool, typer.Option("--sweep", help="Try every threshold. Implied without --to.")] = False,
    steps: Annotated[int, typer.Option(min=2, max=100_000, help="How many of the sweep's to list.")] = 11,
    id: Annotated[str | None, _column("Names each case.")] = None,
    positive: Annotated[str | None, typer.Option(metavar="VALUE", help="The outcome that counts as 1.")] = None,
    feedback: Annotated[
        bool, typer.Option("--feedback", help="The threshold affected the outcomes, or which were seen: give bounds.")
    ] = False,
    observed: Annotated[Side | None, typer.Option(help="Outcomes were seen only on this side of --from.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show which logged cases another threshold would have fixed and broken.

    Example: agentcf threshold log.csv --score risk --outcome fraud --from 0.5 --to 0.7
    """
    from agentcf.experiments import replay_threshold, sweep_threshold
    from agentcf.experiments.cells import read_log
    from agentcf.report.experiments import describe_redecision, describe_sweep, sweep_summary

    with working("Replaying"):
        cases = read_log(table, [score, outcome, id])
        options: dict[str, Any] = {"positive": positive, "feedback": feedback, "observed": observed and observed.value}
        found: dict[str, Any] = {"version": 1, "from": old, "to": new}
        texts = []
        if new is not None:
            result = replay_threshold(cases, score, outcome, old, new, id=id, **options)
            found |= result.model_dump(mode="json") if as_json else {}
            texts.append(describe_redecision(result, f"Moving the threshold from {old:g} to {new:g}"))
        if sweep or new is None:
            found["sweep"] = sweep_summary(sweep_threshold(cases, score, outcome, old, **options), old, steps)
            texts.append(describe_sweep(found["sweep"], old))
    print(json.dumps(found) if as_json else "\n\n".join(texts))


def compare(
    tables: Annotated[list[Path], typer.Argument(metavar="TABLE [TABLE]", help="Both arms' trials, or a's and b's.")],
    item: Annotated[str, _column("Names the task or case.")],
    outcome: Annotated[str, _column("A number, or a grade such as true/false, PASS/FAIL or C/I.")],
    arm: Annotated[str | None, _column("Names the arm, in a single table.")] = None,
    a: Annotated[str | None, typer.Option("--a", metavar="ARM", help="The baseline; the first by default.")] = None,
    b: Annotated[str | None, typer.Option("--b", metavar="ARM", help="The changed arm.")] = None,
    seed: Annotated[str | None, _column("A seed that fixed all of a trial's randomness.")] = None,
    config: Annotated[list[str] | None, _column("A setting of the arm. Repeatable.")] = None,
    positive: Annotated[str | None, typer.Option(metavar="VALUE", help="The outcome that is a success.")] = None,
    level: Level = 0.95,
    save: Annotated[str | None, typer.Option(metavar="NAME", help="Keep the experiment in the store.")] = None,
    store: StoreOption = None,
    pipeline: Annotated[str | None, typer.Option(metavar="NAME", help="What was run, for the router.")] = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="What was measured, if not success.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare two arms of an experiment item by item.

    Example: agentcf compare trials.csv --arm prompt --item task --outcome passed --save rerank
    """
    from agentcf import experiments
    from agentcf.report.experiments import describe_comparison

    if len(tables) > 2 or (len(tables) == 1) != bool(arm) or (not arm and (a or b)):
        raise QueryError("Give one table with --arm COL, or two tables, a's and b's, without --arm, --a and --b.")
    if store and not save:
        raise QueryError("--store says where to keep the experiment. Name it too, with --save NAME.")
    with working("Comparing"):
        read = [
            experiments.read_arms(each, arm, item, outcome, seed=seed, config=config or (), positive=positive)
            for each in tables
        ]
        first, second = _choose(read[0], a, b) if arm else (only for arms in read for only in arms.values())
        if save:
            with agentcf.Store(store) as opened:
                result = experiments.compare(
                    first, second, level=level, store=opened, name=save, pipeline=pipeline, metric=metric
                )
        else:
            result = experiments.compare(first, second, level=level)
    show(result, as_json, describe_comparison)


def _choose(arms: dict[str, "Arm"], a: str | None, b: str | None) -> tuple["Arm", "Arm"]:
    from difflib import get_close_matches

    from agentcf.quoting import listed, quote
    from agentcf.tables.names import tidy

    named = [name and tidy(name) for name in (a, b)]
    for name in named:
        if name is not None and name not in arms:
            nearest = get_close_matches(name, arms, len(arms), 0)
            raise DataError(f"The table has no arm {quote(name)}. Choose among {listed(nearest)}.")
    rest = [name for name in arms if name not in named]
    if None in named and len(arms) != 2:
        raise DataError(f"The table's arms are {listed(list(arms))}. Choose two with --a and --b.")
    first, second = (arms[name or rest.pop(0)] for name in named)
    if first is second:
        raise QueryError("--a and --b name the same arm. Choose two.")
    return first, second


def off_policy(
    table: TableFile,
    action: Annotated[str, _column("The action that was taken.")] = "action",
    reward: Annotated[str, _column("What came of it.")] = "reward",
    propensity: Annotated[str, _column("The chance with which it was drawn.")] = "propensity",
    uniform: Annotated[bool, typer.Option("--uniform", help="Target: every logged action equally often.")] = False,
    policy: Annotated[
        list[str] | None, typer.Option(metavar="ACTION[=P]", help="Target: an action, and its chance. Repeatable.")
    ] = None,
    target: Annotated[str | None, _column("Target: its probability of the logged action.")] = None,
    context: Annotated[list[str] | None, _column("A category that helps to predict rewards. Repeatable.")] = None,
    reward_range: Annotated[
        tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="The rewards' limits, unless 0 and 1.")
    ] = None,
    level: Level = 0.95,
    as_json: JsonFlag = False,
) -> None:
    """Estimate the mean reward of another policy from logged propensities.

    Example: agentcf off-policy log.csv --policy small=0.2 --policy large=0.8
    """
    from agentcf.experiments import evaluate_policy
    from agentcf.experiments.cells import read_log, required_labels
    from agentcf.experiments.off_policy import RECORDED
    from agentcf.report.experiments import describe_policy

    if sum(map(bool, (uniform, policy, target))) != 1:
        raise QueryError("Name one target policy: --uniform, --policy ACTION[=P] or --target COL.")
    with working("Estimating"):
        log = read_log(table, [action, reward, propensity, target, *RECORDED, *(context or ())])
        if uniform:
            actions = dict.fromkeys(required_labels(log, action))
            chances: dict[Any, float] = dict.fromkeys(actions, 1 / len(actions))
        else:
            chances = dict(map(_chance, policy or ()))
        result = evaluate_policy(
            log,
            target or chances,
            action=action,
            reward=reward,
            propensity=propensity,
            context=context or (),
            reward_range=reward_range,
            level=level,
        )
    show(result, as_json, describe_policy)


def _chance(option: str) -> tuple[str, float]:
    action, equals, number = option.rpartition("=")
    try:
        return (action, float(number)) if equals else (option, 1.0)
    except ValueError:
        raise QueryError(f"--policy {option} has no number after its last `=`. Write it as ACTION=0.5.") from None
