"""Whether `time_limit=1` holds, serialising included: python benchmarks/time_limit.py [QUERIES [SEED]]

Most queries come from the fuzzer's grammar, a quarter of them damaged. One in twenty-five is made to be hard.
"""

import collections
import importlib
import itertools
import os
import random
import sys
import time
import traceback
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from fuzz.mutation import mutate
from fuzz.targets import TARGETS

import agentcf

ALLOWED = 3.0


def equation(rng):
    def part():
        return rng.choice(
            ["x ** {:.2f}", "exp(x * {:.2f})", "log(x + {:.2f})", "abs(x - {:.2f}) * z", "tanh({:.2f} * x)"]
        )

    rule = " + ".join(part().format(rng.uniform(0.1, 3)) for _ in range(rng.randint(2, 5)))
    return f"x in real\nz in real\ny = {rule}", f"E(y[x=x + 1] | y=10{rng.choice(['', ', z=2'])})"


def wide(rng):
    lines = [f"v{at} = bernoulli(0.5)" for at in range(40)]
    for at in range(40, count := rng.randint(80, 600)):
        a, b, c = rng.sample(range(at), 3)
        lines.append(f"v{at} = (v{a} and v{b}) != (v{c} or {rng.choice(['bernoulli(0.2)', 'uniform(0, 1) < 0.2'])})")
    lines.append("y = " + " + ".join(f"v{at}" for at in range(count - 30, count)) + " > 12")
    return "\n".join(lines), rng.choice(["P(y[v3=1] | y)", "causes(y=1)", "rank_interventions(y)", "knockout(v3)"])


def confounded(rng):
    names = [f"v{at}" for at in range(rng.randint(4, 8))]
    lines = [
        f"{a} -> {b}" for at, b in enumerate(names) for a in names[:at] if a == names[at - 1] or rng.random() < 0.3
    ]
    lines += [" <-> ".join(rng.sample(names, 2)) for _ in range(rng.randint(0, 3))]
    for cause, effect in itertools.pairwise(names):
        lines.append(f"P({effect} | {cause}) = {rng.choice(['0.4', '2/3', '31 of 80'])}")
    return "\n".join(lines), f"{rng.choice(['necessity', 'average_effect'])}(v1, {names[-1]})"


def question(rng):
    if rng.random() < 0.04:
        return rng.choice([equation, wide, confounded])(rng)
    text = TARGETS["answer"].sample(rng)
    text = mutate(rng, text, TARGETS["answer"].sample(rng)) if rng.random() < 0.25 else text
    return text.decode(errors="replace").rpartition("\n")[::2]


def main(count=2000, seed=0):
    for library in ("sympy", "scipy.stats", "scipy.optimize"):
        importlib.import_module(library)
    tally, slowest = collections.Counter(), [0.0, 0.0]
    for number in range(count):
        model, query = question(random.Random(f"{seed} {number}"))
        started = time.monotonic(), time.process_time()
        try:
            answer = agentcf.query(agentcf.parse(model), query, time_limit=1)
            answer.model_dump_json()
            tally["out of time" if "time_limit" in (answer.reason or "") else answer.status] += 1
        except agentcf.AgentCFError:
            tally["refused"] += 1
        except Exception:
            tally["crashed"] += 1
            print(f"{number}: {model[:600]!r} {query[:200]!r}\n{traceback.format_exc(limit=-3)}")
        took = time.monotonic() - started[0], time.process_time() - started[1]
        slowest = list(map(max, slowest, took))
        if took[0] > ALLOWED:
            tally["late"] += 1
            print(f"{number}: {took[0]:.1f} s, {took[1]:.1f} s of processor time: {model[:200]!r} {query[:200]!r}")
    print(dict(tally))
    print(
        f"{tally['late']} of {count} took over {ALLOWED:g} s. Slowest: {slowest[0]:.2f} s ({slowest[1]:.2f} s of CPU)"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
