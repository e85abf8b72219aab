"""Time a sweep of every threshold over a million logged cases: `python benchmarks/threshold.py`."""

import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from agentcf.experiments import sweep_threshold

ROWS = 1_000_000
REPEATS = 5
COMMAND = [sys.executable, "-c", "from agentcf.cli import main; main()", "threshold"]


def timed(label, work):
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    print(f"{label:32} median {statistics.median(seconds):.2f} s, slowest of {REPEATS} {max(seconds):.2f} s")
    return result


def main():
    random = np.random.default_rng(0)
    scores = random.random(ROWS)
    outcomes = (random.random(ROWS) < scores).astype(int)
    print(f"{ROWS:,} rows with distinct scores, on {os.cpu_count()} cores ({platform.machine()})")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cases.csv")
        rows = (f"{score!r},{outcome}\n" for score, outcome in zip(scores.tolist(), outcomes.tolist(), strict=True))
        path.write_text("score,outcome\n" + "".join(rows))
        table = {"score": scores, "outcome": outcomes}
        options = [str(path), "--score", "score", "--outcome", "outcome", "--from", "0.7", "--sweep", "--json"]
        timed("sweep of arrays", lambda: sweep_threshold(table, "score", "outcome", 0.7))
        timed("sweep of a CSV file", lambda: sweep_threshold(path, "score", "outcome", 0.7))
        printed = timed("the command, start-up included", lambda: subprocess.check_output(COMMAND + options))
    before = (scores >= 0.7) == outcomes
    for point in json.loads(printed)["sweep"]["points"]:
        after = (scores >= point["threshold"]) == outcomes
        if (point["fixed"], point["broken"]) != ((after & ~before).sum(), (before & ~after).sum()):
            sys.exit(f"The sweep differs from a direct count at {point['threshold']}.")
    print("Every listed point equals a direct count.")


if __name__ == "__main__":
    main()
