"""Hold the gate to hidden random models: python benchmarks/soundness.py [QUERIES [SEED]]"""

import collections
import functools
import sys
import time
from pathlib import Path

import agentcf

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from oracles.hidden import trials, violation

TIME_LIMIT = 0.5


def main(count=5000, seed=0):
    tally, parse, started = collections.Counter(), functools.lru_cache(2)(agentcf.parse), time.monotonic()
    for model, question, truth, must_be_point in trials(seed, count):
        answer = agentcf.query(parse(model), question, time_limit=TIME_LIMIT)
        tally[f"rung {answer.rung}", answer.status + {True: ", sharp", False: ", outer", None: ""}[answer.sharp]] += 1
        if violation(answer, truth, must_be_point):
            tally["violations", ""] += 1
            print(f"{model}\n{question} is {truth}, but the answer was {answer!r}\n")
    for key, number in sorted(tally.items()):
        print(*key, number)
    print(f"{tally['violations', '']} violations in {count} queries, {time.monotonic() - started:.0f} s")
    return bool(tally["violations", ""])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
