"""How the report's time and size grow with what it reports: `python benchmarks/report.py`.

Each large input is timed against a small one of its kind, as whole commands, in processor time.
"""

import os
import random
import resource
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

from sqlalchemy import insert

import agentcf
from agentcf.store.belief_tables import beliefs, evidence
from agentcf.store.claim_tables import claims, resolutions
from agentcf.store.store import database_of

DISTINCT = 50


def store_of(size, folder):
    """Rows are made through the product, and then copied up to the size. Six beliefs share all the evidence."""
    store, rng = agentcf.Store(folder / f"{size}.db"), random.Random(0)
    ledger, held = agentcf.Ledger(store), agentcf.Beliefs(store)
    added = [held.add(f"Vendor {number} delivers on time") for number in range(DISTINCT)]
    for number in range(DISTINCT):
        answer = agentcf.Answer(status="identified", value=rng.random())
        ledger.resolve(ledger.record(answer, query="P(y)", route="model"), rng.random() < answer.value)
        belief = added[number % 6]
        held.feedback(held.decide("order", [belief], weights={belief.id: 1}), rng.choice(["success", "failure"]))
    with database_of(store).writing() as connection:
        for table, key in ((claims, "id"), (resolutions, "claim"), (beliefs, "id"), (evidence, "decision")):
            rows = [dict(row) for row in connection.execute(table.select()).mappings()]
            copies = [(copy, row | {key: f"{row[key]}-{copy}"}) for copy in range(1, size // DISTINCT) for row in rows]
            for copy, row in copies:
                row |= {"created": row["created"] - timedelta(copy % 365)} if "created" in row else {}
                row |= {"focused": row["prior"], "support": 0, "against": 0} if table is beliefs else {}
            connection.execute(insert(table), [row for _, row in copies])
    return ["--store", folder / f"{size}.db"]


def model_of(size, folder):
    rng, lines = random.Random(0), ["v0 = bernoulli(0.5)"]
    for at in range(1, size):
        other = rng.randrange(max(0, at - 6), at)
        lines.append(f"v{at} = (v{at - 1} and bernoulli(0.9)) or (v{other} and bernoulli(0.5)) or bernoulli(0.05)")
    (path := folder / f"{size}.causal").write_text("\n".join(lines))
    return ["--model", path, "--query", f"P(v{size - 1}[v{size - 8}=0] | v0, v{size - 1})"]


def measured(options, folder):
    out, before = folder / "report.html", resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-c", "from agentcf.cli import main; main()", "report", "--out", out, *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"AGENTCF_HOME": str(folder)})
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, out.stat().st_size


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for kind, make, sizes in (
            ("claims, beliefs and moves", store_of, (100, 100_000)),
            ("variables", model_of, (10, 500)),
        ):
            results = [measured(make(size, Path(name)), Path(name)) for size in sizes]
            for size, (seconds, length) in zip(sizes, results, strict=True):
                print(f"{size:,} {kind}: {seconds:.1f} s, {seconds / results[0][0]:.1f}x, {length / 1000:.0f} kB")
