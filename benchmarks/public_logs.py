"""Check the experiment commands on public logs: `python benchmarks/public_logs.py FOLDER`.

FOLDER holds `fivethirtyeight/`, `evalperf/` and `obd/`, as docs/measurements.md credits. Each expected value is
counted here from the raw file, without agentcf.
"""

import csv
import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy.stats import ttest_rel

from agentcf.experiments import compare, read_arms


def command(*words):
    program = [sys.executable, "-c", "from agentcf.cli import main; main()"]
    return json.loads(subprocess.check_output([*program, *map(str, words), "--json"]))


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def thresholds(folder):
    for path in sorted(folder.glob("*_games.csv")):
        found = command("threshold", path, "--score", "prob1", "--outcome", "prob1_outcome", "--from", 0.5, "--to", 0.6)
        expected = {"fixed": [], "broken": [], "ties": []}
        for number, row in enumerate(rows(path), 1):
            score, outcome = float(row["prob1"]), float(row["prob1_outcome"])
            if outcome == 0.5 or 0.5 <= score < 0.6:
                expected[{0: "fixed", 1: "broken", 0.5: "ties"}[outcome]].append(number)
        counts = ", ".join(f"{len(found[kind])} {kind}" for kind in expected)
        same = all([case["row"] for case in found[kind]] == numbers for kind, numbers in expected.items())
        yield same, f"{path.name}, 0.5 to 0.6: {counts}, {found['n']} counted; the cases of a direct count"


def pairs(path):
    for outcome in ("pass@1", "dps"):
        scores = {}
        for row in rows(path):
            if row[outcome]:
                scores.setdefault(row["model"], {})[row["task_id"]] = float(row[outcome])
        arms, agreed, tiers = read_arms(path, "model", "task_id", outcome), [], set()
        for a, b in itertools.combinations(arms, 2):
            result, shared = compare(arms[a], arms[b]), sorted(scores[a].keys() & scores[b].keys())
            test = ttest_rel([scores[b][task] for task in shared], [scores[a][task] for task in shared])
            found = (result.effect.interval.low, result.effect.interval.high, result.p_value)
            agreed.append(np.allclose(found, (*test.confidence_interval(), test.pvalue)))
            tiers.add(result.tier)
        yield all(agreed), f"{outcome}: {sum(agreed)} of {len(agreed)} pairs of runs equal SciPy's paired test; {tiers}"


def policy(folder):
    clicks = [int(row["click"]) for row in rows(folder / "random/men/men.csv")]
    rate = sum(clicks) / len(clicks)
    columns = ["--action", "item_id", "--reward", "click", "--propensity", "propensity_score"]
    found = command("off-policy", folder / "bts/men/men.csv", *columns, "--uniform")
    for name in ("ips", "self_normalised", "doubly_robust"):
        value, low, high = found[name]["value"], found[name]["interval"]["low"], found[name]["interval"]["high"]
        size = found["effective_sample_size"]
        yield low <= rate <= high, f"{name} {value:.4f} ({low:.4f} to {high:.4f}, size {size:.0f}) covers {rate:.4f}"


def main(folder):
    checks = [
        *thresholds(folder / "fivethirtyeight"),
        *pairs(folder / "evalperf/per_task_results.csv"),
        *policy(folder / "obd"),
    ]
    for passed, text in checks:
        print("ok    " if passed else "FAILED", text)
    sys.exit(not all(passed for passed, _ in checks))


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
