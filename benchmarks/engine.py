"""The exact engine against hand-built twin networks, on one thread: python benchmarks/engine.py [--no-pgmpy] [--seed N]

Our time is for the whole answer as JSON, with its abduction, plain intervention and paths; the peers give only the
number. Each figure is the best of several runs in processor time. All answers are checked against each other on every
run. With a seed, the models are drawn afresh in the shapes of the stored ones.
"""

import argparse
import gc
import json
import os
import statistics
import time
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
from peers import Pgmpy, PyAgrum, redrawn, with_new_evidence

import agentcf

CASES = Path(__file__).parents[1] / "tests" / "cases" / "large.jsonl"
REPEATS = 8


class Ours:
    def __init__(self, model, query):
        self.model = agentcf.parse(model)

    def ask(self, query):
        return json.loads(agentcf.query(self.model, query).model_dump_json())["value"]


def measure(contender, model, queries, expected):
    """Seconds from the text to the first answer, and for each query after it."""
    gc.collect()
    started = time.process_time()
    engine = contender(model, queries[0])
    values = [engine.ask(queries[0])]
    first = time.process_time()
    values += [engine.ask(query) for query in queries[1:]]
    later = (time.process_time() - first) / len(queries[1:])
    assert np.allclose(values, expected[: len(values)], atol=1e-8), contender
    return first - started, later


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--no-pgmpy", action="store_true")
    parser.add_argument("--seed", type=int)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    shapes = {case["shape"]: case for case in map(json.loads, CASES.read_text().splitlines())}
    contenders = [Ours, PyAgrum] + [Pgmpy] * (not options.no_pgmpy)
    ratios = {contender: [] for contender in contenders}
    print(f"{'ms: first / repeated':22}" + "".join(f"{each.__name__:>22}" for each in contenders))
    for shape, case in shapes.items():
        rng, model, query = np.random.default_rng(options.seed or 0), case["model"], case["query"]
        if options.seed is not None:
            model, query = redrawn(model, query, rng)
        queries = [query, *(with_new_evidence(model, query, rng) for _ in range(REPEATS))]
        expected = list(map(Ours(model, None).ask, queries))
        runs = {contender: [] for contender in contenders}
        for run in range(options.runs):
            for contender in contenders:
                if contender is not Pgmpy:
                    runs[contender].append(measure(contender, model, queries, expected))
                elif run < 1 + (shape == "n20"):  # It is far slower, and only its first run pays for imports.
                    runs[contender].append(measure(contender, model, queries[:2], expected))
        best = {contender: np.min(times, axis=0) for contender, times in runs.items()}
        print(f"{shape:22}" + "".join(f"{1e3 * a:12.1f} /{1e3 * b:8.2f}" for a, b in best.values()), flush=True)
        for contender in contenders if shape != "n20" else ():
            ratios[contender].append(best[contender] / best[Ours])
    for contender in contenders[1:]:
        first, later = np.array(ratios[contender]).T
        means = map(statistics.geometric_mean, (first, later))
        print("{} takes {:.1f}x our time at first and {:.1f}x repeated".format(contender.__name__, *means), end="")
        print(f" (geometric mean from n50 up; least {first.min():.1f}x and {later.min():.1f}x)")


if __name__ == "__main__":
    main()
