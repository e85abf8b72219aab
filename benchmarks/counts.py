"""How often the 95% interval from two counts holds the truth: python benchmarks/counts.py [TRIALS [SEED]]"""

import functools
import statistics
import sys
import time

import numpy as np

import agentcf

EQUAL, UNEQUAL = [(0.001, 0.001), (0.05, 0.05), (0.5, 0.5)], [(0.001, 0.003), (0.05, 0.1), (0.5, 0.3)]
CELLS = {
    (20, 20): EQUAL + UNEQUAL,
    (200, 200): EQUAL + UNEQUAL,
    (2000, 2000): [(0.001, 0.001), (0.001, 0.003), (0.01, 0.01)],
    (20, 100_000): [(0.001, 0.001), (0.002, 0.002), (0.05, 0.05)],
    (100_000, 100_000): [(0.001, 0.001), (0.5, 0.5)],
}
"""The two arms' sizes, and the pairs of true rates tried at each."""
QUERIES = {
    "difference": ("P(sale | do(page=1)) - P(sale | do(page=0))", lambda old, new: new - old),
    "ratio": ("P(sale | do(page=1)) / P(sale | do(page=0))", lambda old, new: new / old),
}
seconds = []


@functools.cache
def interval(question, old, old_trials, new, new_trials):
    """A ratio over a count of 0 has no interval, only its bounds."""
    started = time.process_time()
    facts = f"P(sale | not page) = {old} of {old_trials}\nP(sale | page) = {new} of {new_trials}"
    answer = agentcf.query(agentcf.parse(f"page -> sale\n{facts}"), question)
    seconds.append(time.process_time() - started)
    return (answer.interval.low, answer.interval.high) if answer.interval else answer.bounds


def main(trials=2000, seed=0):
    rng, coverages, tails = np.random.default_rng(seed), [], []
    print("quantity, sizes, rates: coverage, and the share of intervals wholly below and above the truth")
    for sizes, pairs in CELLS.items():
        for rates in pairs:
            counts = rng.binomial(sizes, rates, (trials, 2)).tolist()
            for name, (question, truth) in QUERIES.items():
                lows, highs = np.array([interval(question, old, sizes[0], new, sizes[1]) for old, new in counts]).T
                below, above = np.mean(highs < truth(*rates)), np.mean(lows > truth(*rates))
                print(f"{name}, {sizes}, {rates}: {1 - below - above:.1%}, {below:.1%}, {above:.1%}", flush=True)
                coverages.append(1 - below - above)
                tails += [below, above] if rates[0] == rates[1] else []
    print(f"Least coverage {min(coverages):.1%}, largest A/A tail {max(tails):.1%}")
    median, slow = 1000 * statistics.median(seconds), 1000 * np.quantile(seconds, 0.99)
    print(
        f"{len(seconds)} answers, parsing included: median {median:.0f} ms, 99th percentile {slow:.0f} ms of CPU time"
    )
    return bool(min(coverages) < 0.93 or max(tails) >= 0.035)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
