"""The `beliefs` suite: three ways of sharing out credit, on a simulated workflow. It uses no language model.

Each of 40 vendors poses 3 questions with 4 options. The decider follows one belief on each, by a softmax of strengths
at temperature 0.1, and guesses 2% of the time. `--set` changes `seeds`, `days`, `decisions`, `vendors`, `reruns`, or
`missed`, the percentage of relevant beliefs that retrieval misses.
"""

import os
import signal
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from statistics import fmean

import numpy as np

from agentcf import stats
from agentcf.batch import run_batch
from agentcf.beliefs.influence import influence
from agentcf.beliefs.insight import preserved, updated
from agentcf.beliefs.rules import RATE, RULES, Rule, Standing
from agentcf.errors import AgentCFError
from agentcf.evals.beliefs_workflow import Decider, Flags, Integers, Numbers, Workflow
from agentcf.evals.suites import Run
from agentcf.language.record import Part
from agentcf.report.figures import columns, with_interval
from agentcf.results import Gain, Results

SETTINGS = {"seeds": 10, "days": 90, "decisions": 8000, "vendors": 40, "reruns": 128, "missed": 0}
RANGES = {
    "seeds": (1, 1000),
    "days": (1, 10**4),
    "decisions": (1, 10**6),
    "vendors": (3, 1000),
    "reruns": (26, 10**5),
    "missed": (0, 90),
}
WORTH_PROCESSES = 20_000
"""Decisions in all."""
COMPETENT = 0.9
REPORT_NOISE = 0.3
"""The share of a report's weight that goes to beliefs at random."""


@dataclass(frozen=True)
class Made:
    """A decision that was just made."""

    decider: Decider
    action: Integers
    reruns: int
    rng: np.random.Generator


def _naive(made: Made, followed: Integers) -> Numbers:
    return np.full(len(made.decider.says), 1 / len(made.decider.says))


def _reported(made: Made, followed: Integers) -> Numbers:
    count = len(made.decider.says)
    real = np.bincount(followed[followed >= 0], minlength=count) / len(followed)
    told = (1 - REPORT_NOISE) * real + REPORT_NOISE * made.rng.dirichlet(np.full(count, 0.3))
    return np.asarray(told / told.sum())


def _measured(made: Made, _: Integers) -> Numbers:
    """It sees only the actions of reruns, each with fresh noise."""

    def rerun(offered: Flags) -> Flags:
        return np.asarray((made.decider.decide(offered, made.rng)[0] == made.action).all(axis=1))

    return influence(len(made.decider.says), rerun, made.reruns, 2, made.rng).games[0].weights


ARMS: dict[str, Callable[[Made, Integers], Numbers]] = {"naive": _naive, "reported": _reported, "measured": _measured}


class Metrics(Part):
    """Means over seeds."""

    specificity: float
    preservation: float
    days_to_competence: float
    """Until an invoice has a 90% chance of success. A seed that never gets there counts one day more than it ran."""
    competent: float
    """The share of seeds that got there."""
    success_rate: float
    """At the end."""
    mean_strength: float
    auroc: float
    """The chance that a true belief ends stronger than a false one."""
    auroc_rules: float
    """The same among the beliefs that can drive a decision."""


class Comparison(Part):
    arms: dict[str, Metrics]
    lift: dict[str, dict[str, Gain]]
    """Over `naive`, by arm and then by metric, with Student's 95% interval."""
    auroc_by_seed: dict[str, list[float]]


class BeliefResults(Results[Metrics]):
    """The top level is the comparison under the focused rule, and `n` counts the decisions for each seed."""

    lift: dict[str, dict[str, Gain]]
    auroc_by_seed: dict[str, list[float]]
    beliefs: int
    calibrated: Comparison

    def as_table(self) -> str:
        days, seeds = self.settings["days"], self.settings["seeds"]
        rows: list[tuple[str, ...]] = [
            ("rule", "arm", "specificity", "preservation", "days to competence", "success", "auroc", "of rules")
        ]
        lifts = []
        for rule, each in (("focused", Comparison(**dict(self))), ("calibrated", self.calibrated)):
            for arm, own in each.arms.items():
                wait = f"{own.days_to_competence:.1f} ({own.competent:.0%} of seeds)" if own.competent else "never"
                shares = (f"{share:.3f}" for share in (own.success_rate, own.auroc, own.auroc_rules))
                rows.append((rule, arm, f"{own.specificity:.1f}", f"{own.preservation:.3f}", wait, *shares))
            lifts += [
                f"{rule}, {arm} less naive on auroc: "
                + with_interval(lift["auroc"].value, lift["auroc"].interval, "+.3f")
                for arm, lift in each.lift.items()
            ]
        title = f"beliefs (a simulation): {self.n:,} decisions on {self.beliefs} beliefs in {days} days, seeds: {seeds}"
        return "\n".join([title, "", *columns(rows), "", *lifts]).rstrip()


def run(run: Run) -> BeliefResults:
    arms, settings = run.chosen_arms(list(ARMS)), run.chosen_settings(**SETTINGS)
    if run.data:
        raise AgentCFError("The `beliefs` suite generates its own data. Leave out --data.")
    for name, (least, most) in RANGES.items():
        if not least <= settings[name] <= most:
            raise AgentCFError(f"The setting `{name}` runs from {least} to {most:,}. It is {settings[name]:,}.")
    settings["decisions"] = min(settings["decisions"], run.limit or settings["decisions"])
    seeds = range(run.seed, run.seed + settings["seeds"])
    jobs = [(rule, arm, seed) for rule in RULES for arm in arms for seed in seeds]
    with _executor(len(jobs) * settings["decisions"]) as executor:
        done = dict(zip(jobs, run_batch(partial(simulate, settings), jobs, executor, "beliefs"), strict=True))
    focused, calibrated = (_compare({arm: [done[rule, arm, seed] for seed in seeds] for arm in arms}) for rule in RULES)
    return BeliefResults(
        **dict(focused),
        suite="beliefs",
        simulation=True,
        calibrated=calibrated,
        n=settings["decisions"],
        beliefs=len(Workflow(settings["vendors"], np.random.default_rng(0)).priors),
        seed=run.seed,
        settings=settings,
    )


def _executor(decisions: int) -> Executor:
    if decisions < WORTH_PROCESSES:
        return ThreadPoolExecutor(1)
    # Ctrl-C is the parent's to handle, or every worker would print a traceback.
    return ProcessPoolExecutor(
        min(os.cpu_count() or 1, 8), get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_IGN)
    )


def simulate(settings: dict[str, int], job: tuple[Rule, str, int]) -> Metrics:
    """With one seed, every arm has the same beliefs, invoices and luck."""
    rule, arm, seed = job
    world, luck, weighing = (np.random.default_rng([seed % 2**64, stream]) for stream in range(3))
    workflow, days = Workflow(settings["vendors"], world), settings["days"]
    strengths = workflow.priors.copy()
    standings = [Standing(prior, prior) for prior in strengths.tolist()]
    counts, kept, competent = [], [], []
    for day, invoices in enumerate(np.array_split(range(settings["decisions"]), days)):
        if day == days // 2:
            workflow.change_rule()
        morning, at_fault = strengths.copy(), set()
        for _ in invoices:
            consulted, right = workflow.invoice(world, settings["missed"] / 100)
            decider = workflow.decider(consulted, strengths)
            (action,), (followed,) = decider.decide(np.ones((1, len(consulted)), np.bool_), luck)
            weights = ARMS[arm](Made(decider, action, settings["reruns"], weighing), followed).tolist()
            wrong = action != right
            signal = -1 if wrong.any() else 1
            for belief, weight in zip(consulted.tolist(), weights, strict=True):
                if weight:
                    standings[belief] = standings[belief].after(weight, signal, RATE)
                    strengths[belief] = standings[belief].strength(rule)
            counts.append(updated(weights))
            at_fault.update(consulted[followed[wrong & (followed >= 0)]].tolist())
        kept += preserved(dict(enumerate(morning.tolist())), dict(enumerate(strengths.tolist())), at_fault)
        competent.append(workflow.success_rate(strengths) >= COMPETENT)
    return Metrics(
        specificity=fmean(counts),
        preservation=fmean(kept or [True]),
        days_to_competence=[*competent, True].index(True) + 1,
        competent=float(any(competent)),
        success_rate=workflow.success_rate(strengths),
        mean_strength=strengths.mean(),
        auroc=auroc(strengths, workflow.truth()),
        auroc_rules=auroc(strengths[workflow.is_rule], workflow.truth()[workflow.is_rule]),
    )


def auroc(strengths: Numbers, true: Flags) -> float:
    return stats.auroc(strengths[true].tolist(), strengths[~true].tolist())


def _compare(arms: dict[str, list[Metrics]]) -> Comparison:
    figures = {
        arm: {name: np.array([getattr(each, name) for each in seeds]) for name in Metrics.model_fields}
        for arm, seeds in arms.items()
    }

    def lift(arm: str, name: str) -> Gain:
        value, interval, _ = stats.contrast_of_means([(figures[arm][name] - figures["naive"][name]).tolist()], [1])
        return Gain(value=value, interval=interval)

    return Comparison(
        arms={arm: Metrics(**{name: each.mean() for name, each in own.items()}) for arm, own in figures.items()},
        lift={
            arm: {name: lift(arm, name) for name in ("auroc", "auroc_rules", "preservation", "days_to_competence")}
            for arm in arms
            if arm != "naive" and "naive" in arms
        },
        auroc_by_seed={arm: own["auroc"].tolist() for arm, own in figures.items()},
    )
