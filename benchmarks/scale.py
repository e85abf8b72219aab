"""The engine and the gate on large inputs: python benchmarks/scale.py [PART ...]

Each part runs in a process of its own, so that its peak memory is its own.
"""

import gc
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from peers import with_new_evidence

import agentcf

CASES = Path(__file__).parents[1] / "tests" / "cases"


def timed(function, *args, **kwargs):
    gc.collect()
    started = time.perf_counter()
    result = function(*args, **kwargs)
    return time.perf_counter() - started, result


def answer(model, question, **options):
    return agentcf.query(agentcf.parse(model), question, **options)


def peak():
    return f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"


def gate_of(rng, parents):
    formula = parents[0]
    for parent in parents[1:]:
        formula = f"({formula}) {rng.choice(['and', 'or', '!='])} ({rng.choice(['', 'not '])}{parent})"
    return formula


def variables():
    """Noisy gates on up to three of the eight variables before, with 30% observed and the middle one changed."""
    times = {}
    for size in (1000, 10_000):
        rng, lines = random.Random(size), ["v0 = bernoulli(0.5)"]
        for at in range(1, size):
            parents = rng.sample([f"v{each}" for each in range(max(0, at - 8), at)], min(at, 3))
            noise = f"{rng.choice(['!=', 'or', 'and not'])} bernoulli({rng.uniform(0.05, 0.3):.3f})"
            lines.append(f"v{at} = ({gate_of(rng, parents)}) {noise}")
        model, seen = "\n".join(lines), ", ".join(f"v{at}=0" for at in rng.sample(range(size), size * 3 // 10))
        question = with_new_evidence(model, f"P(v{size - 1}[v{size // 2}=0] | {seen})", rng)
        runs = [timed(lambda *texts: answer(*texts).method, model, question) for _ in range(5)]
        times[size] = statistics.median(seconds for seconds, _ in runs)
        print(f"{size} variables: {times[size]:.2f} s by {runs[0][1]}")
    print(f"ratio {times[10_000] / times[1000]:.1f}, {peak()}")


def causes():
    """Fifty random 30-variable incidents: ten faults, and twenty gates that each read two or three earlier lines."""
    runs = []
    for seed in range(50):
        rng, names = random.Random(seed), [f"v{at}" for at in range(30)]
        lines, unread = [f"{name} = bernoulli(0.3)" for name in names[:10]], names[:10]
        for at in range(10, 30):
            parents = list(dict.fromkeys([unread.pop(0), *rng.sample(names[:at], rng.randint(1, 2))]))
            parents += [each for each in unread if each not in parents] if at == 29 else []
            unread = [each for each in unread if each not in parents] + [names[at]]
            operands = [rng.choice(["", "", "", "not "]) + parent for parent in parents]
            lines.append(f"v{at} = " + rng.choice([" and ", " or "]).join(operands))
        model, given = agentcf.parse("\n".join(lines)), ", ".join(f"{v}={int(rng.random() < 0.5)}" for v in names[:10])
        effect = f"v29={agentcf.query(model, f'E(v29 | {given})').value:.0f}"
        seconds, found = timed(agentcf.causes, model, effect, given)
        runs.append((seconds, len(found)))
    print(
        f"causes: median {1e3 * statistics.median(s for s, _ in runs):.0f} ms; slowest %.2f s, with %d causes"
        % max(runs)
    )


def cases():
    answer("x -> y\nP(y | x) = 0.5", "P(y[x=0] | x, y)")  # Loads the solvers.
    runs = {}
    for case in (json.loads(line) for file in sorted(CASES.glob("*.jsonl")) for line in file.read_text().splitlines()):
        if "query" in case and "error" not in case:
            bare = timed(answer, case["model"], case["query"])[0]
            runs[case["id"]] = (bare, timed(lambda c: answer(c["model"], c["query"]).model_dump(), case)[0])
    for at, label in enumerate(("the answer", "with all its working")):
        median = statistics.median(run[at] for name, run in runs.items() if name.startswith("bounds"))
        slowest = max(runs, key=lambda name: runs[name][at])
        print(f"{label}: `bounds` median {1e3 * median:.0f} ms; slowest case {slowest}, {runs[slowest][at]:.2f} s")


def identification():
    """Thirty random graphs: 200 nodes, about 400 arrows and 40 hidden causes."""
    agentcf.identify(agentcf.parse("x -> y"), "P(y | do(x=1))")  # Loads sympy.
    runs = []
    for seed in range(30):
        rng = random.Random(seed)
        lines = [f"v{rng.randrange(max(0, at - 20), at)} -> v{at}" for at in range(1, 200) for _ in range(2)]
        lines += [f"v{at} <-> v{at + rng.randint(1, 20)}" for at in rng.sample(range(180), 40)]
        model = agentcf.parse("\n".join(lines))
        x = next(at for at in range(100, 0, -1) if agentcf.query(model, f"affects(v{at}, v199)").verdict == "yes")
        seconds, found = timed(agentcf.identify, agentcf.parse("\n".join(lines)), f"P(v199 | do(v{x}=1))")
        runs.append((seconds, found.identified))
    times = [1e3 * seconds for seconds, _ in runs]
    print(
        f"identify: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms; "
        f"{sum(i for _, i in runs)} of 30 identified"
    )


def rows():
    rng = np.random.default_rng(0)
    a, b = rng.integers(2, size=10**6), rng.integers(4, size=10**6)
    x = rng.random(10**6) < 0.2 + 0.3 * a + 0.1 * b
    y = rng.random(10**6) < 0.1 + 0.3 * x + 0.2 * a + 0.1 * b
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(f"{folder}/rows.csv", np.column_stack([a, b, x, y]), "%d", ",", header="a,b,x,y", comments="")
        for label, model in (("a point", "a, b -> x, y\nx -> y"), ("bounds", "a, b -> x, y\nx -> y\nx <-> y")):
            seconds, found = timed(answer, model, "average_effect(x, y)", data=f"{folder}/rows.csv")
            print(f"1,000,000 CSV rows, {label}: {seconds:.1f} s, {peak()}; {found.value or found.bounds} (truth 0.3)")


def coverage():
    """Each model's truth is a closed form."""
    trials = {
        "density": ("x = exponential(1)\ny = x + exponential(1)", "P(y[x=0] > 0.5 | y=2)", 0.75),
        "mean": ("r = exponential(1)\nn ~ poisson(r)", "E(r | n=3)", 2.0),
        "Gumbel": (
            'h = bernoulli(0.5)\nm = gumbel_max({"a": 1 if h else 3, "b": 4 if h else 2})',
            'P(m[h=0]="b" | h, m="b")',
            0.5,
        ),
        "quantile": ("x = exponential(1)", "quantile(x, 0.9)", np.log(10)),
        "two terms": ("x = uniform(0, 1)\ny = x * exponential(1)", "E(y) - E(y | x < 0.5)", 0.25),
    }
    for label, (text, question, truth) in trials.items():
        model = agentcf.parse(text)
        intervals = [agentcf.query(model, question, seed=seed, samples=10_000).interval for seed in range(1000)]
        print(f"coverage, {label}: {np.mean([each.low <= truth <= each.high for each in intervals]):.1%} of 1,000")


PARTS = {part.__name__: part for part in (variables, causes, cases, identification, rows, coverage)}

if __name__ == "__main__":
    if len(sys.argv) == 2:
        PARTS[sys.argv[1]]()
    else:
        for part in sys.argv[1:] or PARTS:
            subprocess.run([sys.executable, __file__, part], check=True)
