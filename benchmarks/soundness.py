"""Hold the engine to hidden random models: python benchmarks/soundness.py [QUERIES [SEED]]"""

import collections
import functools
import sys
import time
from pathlib import Path

import agentcf

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.oracles.hidden import trials, violation

TIME_LIMIT = 2


def kind_of(answer):
    if answer.status == "abstained":
        return "abstained"
    if answer.status == "identified":
        return "points" if answer.exact else "sampled"
    return "sharp" if answer.sharp else "not proved sharp"


def main(count=5000, seed=0):
    tally, parse, violations = collections.defaultdict(collections.Counter), functools.lru_cache(2)(agentcf.parse), 0
    for trial in trials(seed, count):
        try:
            answer = agentcf.query(parse(trial.model), trial.question, time_limit=TIME_LIMIT, samples=20_000)
        except agentcf.AgentCFError as error:  # Every model is consistent, and all its evidence is possible.
            wrong = error
        else:
            tally[trial.family][kind_of(answer)] += 1
            wrong = violation(answer, trial) and (answer.value, answer.bounds, answer.interval, answer.reason)
        if wrong:
            violations += 1
            print(f"{trial.model}\n{trial.question} is {float(trial.truth)}, but the answer was {wrong}\n", flush=True)
    for family, kinds in tally.items():
        print(f"{family}: {', '.join(f'{number} {kind}' for kind, number in sorted(kinds.items()))}")
    print(f"{violations} violations in {count} queries, {time.process_time():.0f} s of processor time")
    return bool(violations)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
