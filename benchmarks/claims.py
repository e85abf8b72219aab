"""The ledger's figures: `python benchmarks/claims.py calibration|stress|seeds [--store URL]`.

A store that is given must be empty. By default it is a temporary SQLite file.
"""

import argparse
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from sqlalchemy import insert

import agentcf
from agentcf.language.answer import Answer, Interval
from agentcf.stats import wilson_interval
from agentcf.store.claim_tables import claims, resolutions
from agentcf.store.store import database_of

CLAIMS, DISTINCT, REPEATS = 100_000, 500, 5
WRITERS, EACH, BUDGET = 8, 1000, 1500

WRITER = """
import sys, agentcf
store = agentcf.Store(sys.argv[1])
ledger, answer = agentcf.Ledger(store), agentcf.Answer(status="identified", value=0.5)
for number in range(int(sys.argv[2])):
    print(ledger.record(answer, query="P(y)", route="model").id, flush=True)
"""
SPENDER = """
import sys, datetime, agentcf
today = lambda: datetime.datetime(2026, 1, 5, tzinfo=datetime.UTC)
router = agentcf.Router(agentcf.Store(sys.argv[1]), models={"coin": agentcf.parse("y = bernoulli(0.5)")}, clock=today)
act = agentcf.Triggers(router, daily_budget=int(sys.argv[3])).before("P(y)")(lambda: None)
for number in range(int(sys.argv[2])):
    act()
"""


def calibration(location):
    """Claims are made and resolved through the ledger, and those rows are then copied up to the full number."""
    import pandas as pd

    ledger, rng = agentcf.Ledger(agentcf.Store(location)), random.Random(0)
    for _ in range(DISTINCT):
        rate = rng.random()
        seen, later = (sum(rng.random() < rate for _ in range(40)) for _ in "ab")
        low, high = wilson_interval(seen, 40)
        answer = Answer(status="identified", value=seen / 40, exact=False, interval=Interval(low=low, high=high))
        route = rng.choice(["replay", "experiment", "model", "llm"])
        claim = ledger.record(answer, query="P(success | do(model='large'))", route=route, baseline=0.5)
        ledger.resolve(claim.id, later / 40, trials=40)
    database = database_of(ledger.store)
    with database.writing() as connection:
        said = {row["id"]: dict(row) for row in connection.execute(claims.select()).mappings()}
        seen = [dict(row) for row in connection.execute(resolutions.select()).mappings()]
        copies = [(uuid.uuid4().hex, row) for _ in range(CLAIMS // DISTINCT - 1) for row in seen]
        connection.execute(insert(claims), [said[row["claim"]] | {"id": id} for id, row in copies])
        connection.execute(insert(resolutions), [row | {"claim": id} for id, row in copies])

    def peer():
        scores = [whose + name for whose in ("", "baseline_") for name in ("brier", "log", "crps", "interval_score")]
        wanted = ", ".join(["route", "observed", "chance", "decile", "covered", *scores])
        with database.reading() as connection:
            frame = pd.read_sql(
                f"select {wanted} from agentcf_claims join agentcf_resolutions on id = claim", connection
            )
        gaps = (frame.observed - frame.chance).groupby([frame.route, frame.decile]).sum().abs()
        means = frame.groupby("route")[["covered", *scores]].mean()
        return means.assign(error=gaps.groupby("route").sum() / frame.groupby("route").size())

    command = [
        sys.executable,
        "-c",
        "from agentcf.cli import main; main()",
        "claims",
        "calibration",
        "--store",
        location,
    ]
    works = {
        "ledger.calibration()": ledger.calibration,
        "pandas": peer,
        "the command": lambda: subprocess.check_output(command),
    }
    seconds = {name: [] for name in works}
    for _ in range(REPEATS):
        for name, work in works.items():
            start = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - start)
    report, table = ledger.calibration(), peer()
    print(f"{report.overall.resolved:,} resolved claims, median of {REPEATS} runs")
    for name, each in seconds.items():
        median = statistics.median(each)
        print(f"  {name:22}{median:.2f} s, {median / statistics.median(seconds['pandas']):.2f} of pandas's time")
    for route, scores in report.routes.items():
        ours = (scores.coverage, scores.brier.mean, scores.crps.baseline, scores.calibration_error)
        theirs = table.loc[route, ["covered", "brier", "baseline_crps", "error"]]
        if any(abs(a - b) > 1e-9 for a, b in zip(ours, theirs, strict=True)):
            sys.exit(f"The report differs from pandas's on the route {route}.")


def stress(location):
    def start(script, *arguments):
        command = [sys.executable, "-c", script, location, *map(str, arguments)]
        return [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(WRITERS)]

    def lost(acknowledged):
        return len(acknowledged - {claim.id for claim in agentcf.Ledger(agentcf.Store(location)).claims()})

    began, writers = time.perf_counter(), start(WRITER, EACH)
    written = {id for writer in writers for id in writer.communicate()[0].split()}
    seconds, missing = time.perf_counter() - began, lost(written)
    print(f"{WRITERS} processes wrote {len(written):,} claims in {seconds:.0f} s, and {missing} are lost")

    survived, rng = set(), random.Random(0)
    for writer in start(WRITER, 10**9):
        survived |= {writer.stdout.readline().strip() for _ in range(20)}
        time.sleep(rng.random() / 20)
        writer.send_signal(signal.SIGKILL)
        survived |= set(writer.stdout.read().split())
        writer.wait()
    missing += (gone := lost(survived))
    print(f"{WRITERS} were killed while writing, after {len(survived):,} acknowledged claims, and {gone} are lost")

    for spender in start(SPENDER, BUDGET // 4, BUDGET):
        spender.wait()
    store = agentcf.Store(location)
    audit, spent = agentcf.Ledger(store).audit().overall, store.budgets()[0].spent
    print(f"{audit.events:,} events shared a budget of {BUDGET:,}: {audit.fired:,} fired, and {spent:,} were spent")
    if missing or len(written) != WRITERS * EACH or not audit.fired == spent == BUDGET:
        sys.exit("A claim was lost, or the budget was not kept.")


def seeds(count):
    sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
    from fourteen_days import simulate

    print("seed  events  recall  days resolved  decisions  intervals  coverage  CRPS skill  Brier skill")
    for seed in range(count):
        audit, report = simulate(seed)
        scores = report.overall
        print(
            f"{seed:4}{audit.overall.events:8}{audit.overall.recall:8.3f}{audit.days_resolved:12}/{audit.active_days}"
            f"{audit.decisions_changed:11}{scores.intervals:11}{scores.coverage:10.3f}"
            f"{scores.crps.skill:+12.3f}{scores.brier.skill:+13.3f}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["calibration", "stress", "seeds"], nargs="?", default="calibration")
    parser.add_argument("--store")
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    if options.part == "seeds":
        return seeds(options.seeds)
    with tempfile.TemporaryDirectory() as folder:
        location = options.store or os.path.join(folder, "store.db")
        if options.store and agentcf.Ledger(agentcf.Store(location)).claims(limit=1):
            sys.exit("The store holds claims, and the benchmark would add its own for good. Give an empty one.")
        {"calibration": calibration, "stress": stress}[options.part](location)


if __name__ == "__main__":
    main()
