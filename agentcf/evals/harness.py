"""The harness: sample a suite's items, run the arms on them, and sum up the results."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from agentcf.errors import AgentCFError
from agentcf.evals.arms import ARMS, Arm, llm_only
from agentcf.evals.arms.unaided import STYLES, Style
from agentcf.evals.items import Item
from agentcf.evals.metrics import Graded, arm_metrics, lift, tally
from agentcf.evals.results import GradedResults, Metrics
from agentcf.evals.runner import Job, Runner
from agentcf.evals.suites import NoArm, Run
from agentcf.results import Attempt, Figure

Figures = Callable[[Sequence[Item], Sequence[Attempt]], Iterable[Figure]]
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
    findings: Figures | None = None,
    arms: Mapping[str, Arm] | None = None,
    default_arms: Sequence[str] = ("tools", "llm_only", "gold_model"),
    shuffle: bool = True,
) -> GradedResults:
    """Run the arms on a sample of the items. `findings` is given each arm's finished items and their outcomes."""
    known = ARMS | dict(arms or {})
    given = {name: int(value) for name, value in run.settings.items() if value.isdecimal()}
    chosen = sample(items, run.limit, run.seed if shuffle else None)
    names = run.chosen_arms(list(known)) if run.arms else default_arms
    work = {name: sample(chosen, given.get(name)) for name in names}
    if "gold_model" in work and known["gold_model"] is ARMS["gold_model"]:
        work["gold_model"] = [item for item in work["gold_model"] if item.model and item.query]
        if not work["gold_model"] and len(work) == 1:
            raise NoArm("The `gold_model` arm needs items with a `model` and a `query`. These have none.")
    if "agent" in work and run.on_cluster:
        raise AgentCFError("The `agent` arm runs in this process only. Leave out --scheduler.")

    contest = _Contest(work.get("llm_only", []) if known["llm_only"] is llm_only else [], given.get("styles"))
    jobs: list[Job] = []
    for name, own in work.items():
        styled = name == "llm_only" and known[name] is llm_only
        jobs += contest.jobs() if styled else [Job(name, item, known[name]) for item in own]
    if run.budget.limit:
        # The arms take turns, so that they have the same items to compare wherever the budget ends.
        turn = {item.id: at for at, item in enumerate(chosen)}
        jobs.sort(key=lambda job: turn[job.item.id])
    with run.connect() as (client, workers), ThreadPoolExecutor(workers) as executor:
        runner = Runner(client)
        attempted = runner.run(jobs, executor, suite)
        outcomes = contest.decide(attempted)
        if len(attempted) == len(jobs):
            outcomes += runner.run(contest.winners_jobs(), executor, "llm_only")

    done = {(each.arm, each.id): each for each in outcomes}
    graded = {name: [(item, done[name, item.id]) for item in items if (name, item.id) in done] for name in work}
    # The ceiling alone is no language model's result, and must not be saved over one.
    llm = "no model" if list(work) == ["gold_model"] else client.provider.name
    results = _summarise(suite, llm, {name: own for name, own in graded.items() if own}, findings)
    if contest.scores:
        chosen_style = {"styles": contest.scores, "style": contest.winner}
        results.arms["llm_only"] = results.arms["llm_only"].model_copy(update=chosen_style)
    stopped = run.budget.refusal
    return results.model_copy(
        update={"seed": run.seed, "settings": given, "trace": str(run.trace.path), "stopped": stopped}
    )


class _Contest:
    """The styles of `llm_only` compete on its first items, and the winner does the rest. A tie goes to the cheaper."""

    def __init__(self, items: Sequence[Item], size: int | None) -> None:
        self._contested = sample(items, size)
        self._rest = items[len(self._contested) :]
        self.scores: dict[str, Metrics] = {}
        self.winner = STYLES[0]

    def jobs(self) -> list[Job]:
        """An item's styles run back to back, while the embedded model still holds its question."""
        return [self._job(item, style) for item in self._contested for style in STYLES]

    def decide(self, outcomes: Sequence[Attempt]) -> list[Attempt]:
        """The outcomes without the loser's. Only items that both styles finished count."""
        done = {(each.style, each.id): each for each in outcomes if each.style}
        finished = [item for item in self._contested if (STYLES[-1], item.id) in done]
        if finished:
            self.scores = {style: tally([(item, done[style, item.id]) for item in finished]) for style in STYLES}
            self.winner = max(STYLES, key=lambda style: self.scores[style].right)
        return [each for each in outcomes if not each.style] + [done[self.winner, item.id] for item in finished]

    def winners_jobs(self) -> list[Job]:
        return [self._job(item, self.winner) for item in self._rest]

    @staticmethod
    def _job(item: Item, style: Style) -> Job:
        return Job("llm_only", item, partial(llm_only, style=style), style)


def _summarise(suite: str, llm: str, graded: Mapping[str, Graded], findings: Figures | None) -> GradedResults:
    outcomes = tuple(each for own in graded.values() for _, each in own)
    unaided = graded.get("llm_only", ())
    lifts = {arm: found for arm, own in graded.items() if arm != "llm_only" and (found := lift(own, unaided))}
    return GradedResults(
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
