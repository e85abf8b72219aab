"""From a suite's items to its results."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from agentcf.errors import AgentCFError
from agentcf.evals.arms import ARMS, Arm, llm_only
from agentcf.evals.arms.unaided import STYLES
from agentcf.evals.items import Item
from agentcf.evals.metrics import Graded, arm_metrics, lift, tally
from agentcf.evals.results import Finding, Outcome, Results
from agentcf.evals.runner import Job, Runner
from agentcf.evals.suites import NoArm, Run
from agentcf.llm.settings import read_settings

Findings = Callable[[Sequence[Item], Sequence[Outcome]], Iterable[Finding]]
SIZES = (*ARMS, "styles")
"""Settings of every suite: how many items an arm runs, and on how many the styles compete. 0 is all of them."""


def settings(run: Run, **defaults: int) -> dict[str, int]:
    """The suite's own settings, once all that were given have been checked."""
    chosen = run.chosen_settings(**defaults, **dict.fromkeys(SIZES, 0))
    return {name: chosen[name] for name in defaults}


def sample(items: Sequence[Item], limit: int | None, seed: int | None = None) -> list[Item]:
    """Whole problems, until there are `limit` items. They are drawn at random if there is a seed, or else in order."""
    linked = defaultdict(list)
    for item in items:
        linked[item.cluster].append(item)
    problems = list(linked.values())
    chosen: list[Item] = []
    # A larger limit extends the sample of a smaller one, so its replies are reused.
    for problem in problems if seed is None else random.Random(seed).sample(problems, len(problems)):
        if limit and len(chosen) >= limit:
            break
        chosen += problem
    return chosen


def measure(
    run: Run,
    suite: str,
    items: Sequence[Item],
    *,
    findings: Findings | None = None,
    arms: Mapping[str, Arm] | None = None,
    default_arms: Sequence[str] = ("tools", "llm_only", "gold_model"),
    shuffle: bool = True,
) -> Results:
    """Run the arms on a sample of the items. `findings` is given each arm's finished items and their outcomes."""
    known = ARMS | dict(arms or {})
    given = {name: int(value) for name, value in run.settings.items() if value.isdecimal()}
    place = {item.id: at for at, item in enumerate(items)}
    items = sample(items, run.limit, run.seed if shuffle else None)
    work = {
        name: sample(items, given.get(name)) for name in (run.chosen_arms(list(known)) if run.arms else default_arms)
    }
    if "gold_model" in work and known["gold_model"] is ARMS["gold_model"]:
        work["gold_model"] = [item for item in work["gold_model"] if item.model and item.query]
        if not work["gold_model"] and run.arms:
            raise NoArm("The `gold_model` arm needs items with a `model` and a `query`. These have none.")
    if "agent" in work and run.on_cluster:
        raise AgentCFError("The `agent` arm runs in this process only. Leave out --scheduler.")
    contested = sample(work.get("llm_only", []), given.get("styles")) if known["llm_only"] is llm_only else []

    def jobs(name: str, item: Item) -> list[Job]:
        if name != "llm_only" or not contested:
            return [Job(name, item, known[name])]
        return [Job(name, item, partial(llm_only, style=style), style) for style in STYLES] * (item in contested)

    by_id = {item.id: item for item in items}
    with run.open_provider() as provider, ThreadPoolExecutor(run.workers(provider)) as executor:
        runner = Runner(provider, run.trace, read_settings().token_budget, run.token_budget)
        first = [job for name, own in work.items() for item in own for job in jobs(name, item)]
        if run.budget:
            # The arms take turns, so that they have the same items to compare wherever the budget ends.
            turn = {id: at for at, id in enumerate(by_id)}
            first.sort(key=lambda job: turn[job.item.id])
        outcomes = runner.run(first, executor, suite)
        finished = {each.id for each in outcomes if each.style == STYLES[-1]}
        styles = {
            style: tally([(by_id[each.id], each) for each in outcomes if each.style == style and each.id in finished])
            for style in (STYLES if finished else ())
        }
        winner = max(STYLES, key=lambda style: styles[style].right if styles else 0)
        rest = work["llm_only"][len(contested) :] if contested and len(outcomes) == len(first) else []
        outcomes = [each for each in outcomes if not each.style or (each.style == winner and each.id in finished)]
        alone = partial(llm_only, style=winner)
        outcomes += runner.run([Job("llm_only", item, alone, winner) for item in rest], executor, "llm_only")
    outcomes.sort(key=lambda each: (list(work).index(each.arm), place[each.id]))
    graded = {name: own for name in work if (own := [(by_id[each.id], each) for each in outcomes if each.arm == name])}
    results = _summarise(suite, provider.name, graded, findings)
    if styles:
        results.arms["llm_only"] = results.arms["llm_only"].model_copy(update={"styles": styles, "style": winner})
    stopped = run.token_budget.spent if run.token_budget else None
    return results.model_copy(
        update={"seed": run.seed, "settings": given, "trace": str(run.trace.path), "stopped": stopped}
    )


def _summarise(suite: str, llm: str, graded: Mapping[str, Graded], findings: Findings | None) -> Results:
    outcomes = tuple(each for own in graded.values() for _, each in own)
    unaided = graded.get("llm_only", ())
    lifts = {arm: found for arm, own in graded.items() if arm != "llm_only" and (found := lift(own, unaided))}
    return Results(
        suite=suite,
        llm=llm,
        n=len({each.id for each in outcomes}),
        arms={arm: arm_metrics(own) for arm, own in graded.items()},
        lift=lifts.get("tools"),
        lifts=lifts,
        findings=tuple(
            finding.model_copy(update={"arm": arm})
            for arm, own in graded.items()
            for finding in (findings([item for item, _ in own], [each for _, each in own]) if findings else ())
        ),
        outcomes=outcomes,
    )
