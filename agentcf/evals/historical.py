"""The `historical` suite: forecast each logged experiment's arm B, from the store as it stood before.

`--data` names a store, and is by default your own. B is forecast with A's outcome and without, as a mean with an 80%
interval. `tools` adds the effect that the router finds to A's mean, and abstains if nothing earlier bears on it.
`no_effect` says that B equals A. `llm_only` is shown the 20 most similar experiments, or 3 if it is the embedded model.

Whatever came later is withheld, and so are episodes, earlier experiments that hold B's trials, and from `llm_only` the
experiment's name. A language model may still have met public results in training. Intervals are too narrow if many
experiments share an arm.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from agentcf.batch import run_batch
from agentcf.evals.logged.forecasts import Abstention, CutOff, Forecast, by_tools, no_effect
from agentcf.evals.logged.pairs import Briefing, briefing_for, drawn, open_store, read_pairs
from agentcf.evals.logged.scores import ForecastResults, Prediction, Scorer
from agentcf.evals.logged.unaided import ask_unaided
from agentcf.evals.suites import NoData, Run

CONDITIONS = {"with A's outcome": True, "without A's outcome": False}
NOTHING = (
    "There is nothing to score: the store has no experiments. Keep some with `agentcf compare ... --save NAME` or "
    "agentcf.compare(a, b, store=store), or name another store with --data."
)


def run(run: Run) -> ForecastResults:
    arms = run.chosen_arms(["tools", "llm_only", "no_effect"])
    most = run.chosen_settings(llm_only=0)["llm_only"]
    with open_store(run.data, NOTHING) as store:
        pairs = read_pairs(store)
    if not pairs:
        raise NoData(NOTHING)
    chosen = [pairs[at] for at in drawn(len(pairs), run.limit, run.seed)]
    cases = [
        [briefing_for(pair, pairs, pair.entry.created, with_a) for with_a in CONDITIONS.values()] for pair in chosen
    ]

    llm = None
    said: dict[str, dict[int, list[Forecast | Abstention]]] = {}
    for arm in arms:
        if arm == "llm_only":
            llm, said[arm] = ask_unaided(run, "historical", cases, most)
        elif arm == "tools":
            said[arm] = dict(enumerate(_aided(cases)))
        else:
            said[arm] = {at: list(map(no_effect, own)) for at, own in enumerate(cases)}

    scorer = Scorer(chosen)

    def scored(arm: str) -> list[Prediction]:
        return [
            scorer.scored(
                chosen[at],
                forecast,
                id=f"{chosen[at].entry.id}, {condition}",
                arm=arm,
                groups=(condition, f"{condition}, {chosen[at].entry.tier}"),
                headline=with_a,
            )
            for at, forecasts in said[arm].items()
            for (condition, with_a), forecast in zip(CONDITIONS.items(), forecasts, strict=True)
        ]

    return scorer.results(run, "historical", llm, {arm: scored(arm) for arm in arms})


def _aided(cases: Sequence[Sequence[Briefing]]) -> list[list[Forecast | Abstention]]:
    # One worker, since the scratch store shows one case at a time.
    with (
        TemporaryDirectory(prefix="agentcf-eval-") as folder,
        CutOff(Path(folder)) as store,
        ThreadPoolExecutor(1) as executor,
    ):
        return run_batch(lambda own: [by_tools(case, store) for case in own], cases, executor, "tools")
