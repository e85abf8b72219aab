"""The exact engine against hand-built twin networks, on one thread: python benchmarks/engine.py [--no-pgmpy]

Each figure is the best of several runs in processor time. A peer's answer is checked against ours on every run.
"""

import gc
import json
import os
import statistics
import sys
import time
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
from peers import Pgmpy, PyAgrum, with_new_evidence

import agentcf

CASES = Path(__file__).parents[1] / "tests" / "cases" / "large.jsonl"
RUNS, REPEATS = 5, 8


class Ours:
    def __init__(self, model, query):
        self.model = agentcf.parse(model)

    def ask(self, query):
        return agentcf.query(self.model, query).value


class OursWithWorking(Ours):
    """Also reads the abduction, the plain intervention and the paths, which the peers do not compute."""

    def ask(self, query):
        return agentcf.query(self.model, query).model_dump()["value"]


def measure(contender, case, queries, expected):
    """Seconds from the text to the first answer, and for each query after it."""
    gc.collect()
    started = time.process_time()
    engine = contender(case["model"], case["query"])
    values = [engine.ask(case["query"])]
    first = time.process_time()
    values += [engine.ask(query) for query in queries]
    later = (time.process_time() - first) / len(queries)
    assert np.allclose(values, expected[: len(values)], atol=1e-8), contender
    return first - started, later


def main():
    shapes = {case["shape"]: case for case in map(json.loads, CASES.read_text().splitlines())}
    contenders = [Ours, OursWithWorking, PyAgrum] + [Pgmpy] * ("--no-pgmpy" not in sys.argv)
    ratios = {contender: [] for contender in contenders}
    print(f"{'ms: first / repeated':22}" + "".join(f"{each.__name__:>22}" for each in contenders))
    for shape, case in shapes.items():
        rng, ours = np.random.default_rng(0), Ours(case["model"], None)
        queries = [with_new_evidence(case["model"], case["query"], rng) for _ in range(REPEATS)]
        expected = [case["value"], *map(ours.ask, queries)]
        runs = {contender: [] for contender in contenders}
        for run in range(RUNS):
            for contender in contenders:
                if contender is not Pgmpy:
                    runs[contender].append(measure(contender, case, queries, expected))
                elif run < 1 + (shape == "n20"):  # It is far slower, and only its first run pays for imports.
                    runs[contender].append(measure(contender, case, queries[:1], expected))
        best = {contender: np.min(times, axis=0) for contender, times in runs.items()}
        print(f"{shape:22}" + "".join(f"{1e3 * a:12.1f} /{1e3 * b:8.2f}" for a, b in best.values()), flush=True)
        for contender in contenders if shape != "n20" else ():
            ratios[contender].append(best[contender] / best[Ours])
    for contender in contenders[1:]:
        first, later = np.array(ratios[contender]).T
        means = map(statistics.geometric_mean, (first, later))
        print("{} takes {:.1f}x our time end to end and {:.1f}x repeated".format(contender.__name__, *means), end="")
        print(f" (geometric mean from n50 up; least {first.min():.1f}x and {later.min():.1f}x)")


if __name__ == "__main__":
    main()
