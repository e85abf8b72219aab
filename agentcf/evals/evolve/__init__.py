"""The `evolve` suite: counterfactual memory against its controls.

`--data` is a table of cases, or the published files of `fever_symmetric`, `cad_nli` or `pubmedqa`. The split is by
group: 120 cases for the test (`--limit`), 60 for training and 24 for validation. `--set` changes `dataset`, `train`,
`validation`, `rounds`, `memories`, `tokens`, `easy_to_hard`, `proposer`, `verifier`, `policy`, `documents` or
`retriever`.

The controls are `zero_shot`, `calibrated`, `examples` and `second_look`, and the other arms are `proposal`, `memory`
and `both`. Each gets its own adoption rule, from the same validation cases. The verdict is a gain only if `both` is
above every control's best form at p < 0.05, by McNemar's exact test.
"""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from agentcf.batch import run_batch
from agentcf.errors import AgentCFError
from agentcf.evals.evolve.arms import ARMS, Answers, Arms, Examples
from agentcf.evals.evolve.results import EvolveResults, Graded, compare, outcomes, verdict
from agentcf.evals.evolve.sets import CaseSet, read_set
from agentcf.evals.suites import Run
from agentcf.evolve.adoption import Trial, fit_offsets
from agentcf.evolve.bank import Bank, archive_of
from agentcf.evolve.cases import Labelled
from agentcf.evolve.loop import Evolution, Plan
from agentcf.evolve.memory import Retrieval
from agentcf.evolve.splits import Split, group_of, split
from agentcf.evolve.team import Team
from agentcf.llm.client import LLM
from agentcf.llm.errors import LLMError
from agentcf.llm.providers import choose_provider
from agentcf.store import Store

TEST_CASES = 120
TEST_SHARE = 5 / 8
"""The most of the groups that go to test, unless `--limit` says otherwise."""
COUNTS = {"train": 60, "validation": 24, "rounds": 2, "memories": 1, "tokens": 1000, "easy_to_hard": 0}
NAMES = {"dataset": "", "proposer": "", "verifier": "", "policy": "veto", "documents": "", "retriever": "bm25"}
CASES_A_LINE = 10


def run(run: Run) -> EvolveResults:
    chosen = run.chosen_arms(ARMS)
    counts, names = _settings(run)
    if run.data is None:
        raise AgentCFError("The `evolve` suite needs --data: a table of cases, or the folder of a published set.")
    data = read_set(run.data / names["dataset"])
    parts = _split(data, run, counts)
    retrieval = Retrieval(retriever=names["retriever"], memories=counts["memories"], tokens=counts["tokens"])
    plan = Plan(rounds=counts["rounds"], easy_to_hard=bool(counts["easy_to_hard"]), retrieval=retrieval)
    examples, start = Examples(parts.train, retrieval), time.monotonic()

    def say(text: str) -> None:
        print(f"[{(time.monotonic() - start) / 60:.1f} min] {text}", file=sys.stderr, flush=True)

    with (
        run.connect() as (client, workers),
        tempfile.TemporaryDirectory() as folder,
        Store(Path(folder, "db")) as store,
    ):
        team, bank = replace(_team(client, names), workers=workers), Bank(store)
        indexes = {}
        if {"memory", "both"} & {*chosen}:
            for tried in Evolution(team, bank, parts.train, parts.validation, plan, say).rounds():
                indexes[f"memory_round_{tried.snapshot.number}"] = tried.index
        by_round = [*indexes] if "memory" in chosen else []
        indexes |= dict.fromkeys(("memory", "both"), archive_of(bank).index(len(indexes), retrieval))
        shown = [each for arm in ARMS if arm in chosen for each in [*by_round * (arm == "memory"), arm]]
        offsets = _label_bias(team, [*parts.train, *parts.validation]) if "calibrated" in chosen else {}
        arms = Arms(shown, team, offsets, examples, indexes)
        validation = _answered(arms, parts.validation, "Choosing each arm's rule on validation", say)
        test = _answered(arms, parts.test, "Test", say)
        rounds = bank.snapshots()

    graded = {arm: Graded(arm, _trials(validation, arm), _trials(test, arm)) for arm in shown}
    metrics, comparisons = {arm: each.metrics() for arm, each in graded.items()}, compare(graded)
    return EvolveResults(
        suite="evolve",
        data=data.name,
        llm=client.provider.name,
        roles=team.roles,
        seed=run.seed,
        settings=counts | {name: value for name, value in names.items() if value},
        train=len(parts.train),
        validation=len(parts.validation),
        n=len(test),
        unanswered=len(parts.test) - len(test),
        labels=dict(Counter(each.label for each, _ in test).most_common()),
        rounds=tuple(rounds),
        arms=metrics,
        both_against=tuple(comparisons),
        verdict=verdict(metrics, comparisons),
        outcomes=tuple(outcomes([each for each, _ in test], graded)),
    )


def _settings(run: Run) -> tuple[dict[str, int], dict[str, str]]:
    counts = run.chosen_settings(*NAMES, **COUNTS)
    if empty := next((name for name, count in counts.items() if not count and COUNTS[name]), None):
        raise AgentCFError(f"The setting `{empty}` must be 1 or more.")
    return counts, {name: run.settings.get(name, default) for name, default in NAMES.items()}


def _split(data: CaseSet, run: Run, counts: Mapping[str, int]) -> Split:
    groups = len(set(map(group_of, data.cases)))
    test = run.limit or min(TEST_CASES, max(int(TEST_SHARE * groups), 1))
    sizes = {"train": counts["train"], "validation": counts["validation"], "test": test}
    return split(data.cases, **sizes, seed=run.seed, alike=data.alike)


def _team(client: LLM, names: Mapping[str, str]) -> Team:
    proposer, verifier = (
        replace(client, provider=choose_provider(names[role])) if names[role] else client
        for role in ("proposer", "verifier")
    )
    documents = [names["documents"]] if names["documents"] else []
    return Team.of(client, proposer, verifier, policy=names["policy"], documents=documents)


def _label_bias(team: Team, labelled: Sequence[Labelled]) -> dict[str, float]:
    """Fitted on every label that the other arms had."""
    with ThreadPoolExecutor(team.workers) as executor:
        drafts = run_batch(team.draft, [each.case for each in labelled], executor, "Calibrating")
    return fit_offsets([(draft, each.label) for draft, each in zip(drafts, labelled, strict=True) if draft])


def _answered(
    arms: Arms, cases: Sequence[Labelled], title: str, say: Callable[[str], None]
) -> list[tuple[Labelled, Answers]]:
    answers: list[Answers | None] = []
    step = CASES_A_LINE * arms.team.workers
    with ThreadPoolExecutor(arms.team.workers) as executor:
        for at in range(0, len(cases), step):
            say(f"{title}: {at} of {len(cases)} cases done.")
            answers += run_batch(arms.answer, [each.case for each in cases[at : at + step]], executor, title)
    if not any(answers):
        raise LLMError(f"{arms.team.solver.name} answered none of {len(cases)} cases. Try another model.")
    return [(each, found) for each, found in zip(cases, answers, strict=True) if found]


def _trials(answered: Sequence[tuple[Labelled, Answers]], arm: str) -> list[Trial]:
    return [Trial(each.label, answers.draft, answers.revised[arm]) for each, answers in answered]
