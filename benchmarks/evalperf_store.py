"""A store of real logged pairs, for the evals: `python benchmarks/evalperf_store.py RESULTS.csv STORE`.

RESULTS.csv has EvalPerf's scores with one run on one task a row, under `model`, `task_id` and `pass@1`. The results are
real, but their order is not history: the runs are paired off by name and the tasks dealt into batches. Each pair is
compared on one batch after another, and before each comparison the router's forecast is registered if it has one.
"""

import random
import sys
from pathlib import Path

import agentcf

BATCHES = 3
ABOUT = {"pipeline": "evalperf", "metric": "pass@1"}


def on(arm, tasks):
    return arm.model_copy(update={"trials": tuple(each for each in arm.trials if each.item in tasks)})


def fill(results, store):
    arms = agentcf.read_arms(results, "model", "task_id", "pass@1", config=["model"])
    runs = [arms[name] for name in sorted(arms)]
    tasks = sorted({each.item for each in runs[0].trials})
    random.Random(0).shuffle(tasks)
    router = agentcf.Router(store)
    for batch in range(BATCHES):
        for a, b in zip(runs[::2], runs[1::2], strict=False):
            name = f"{a.name} to {b.name}, batch {batch + 1}"
            if batch:
                effect = router.ask(agentcf.WhatIf(b.config, instead_of=a.config, **ABOUT))
                router.ledger.predict(name, effect, of="effect")
            dealt = set(tasks[batch::BATCHES])
            agentcf.compare(on(a, dealt), on(b, dealt), store=store, name=name, **ABOUT)


if __name__ == "__main__":
    if len(sys.argv) != 3 or Path(sys.argv[2]).exists():
        sys.exit("Give EvalPerf's table and a new file: python benchmarks/evalperf_store.py RESULTS.csv STORE")
    with agentcf.Store(sys.argv[2]) as store:
        fill(sys.argv[1], store)
        print(f"{len(store.experiments())} experiments are in {sys.argv[2]}.")
