"""Updates with many beliefs stored, beside a bare SQLite transaction: python benchmarks/beliefs.py [BELIEFS]"""

import random
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import agentcf

DECISIONS = 1000
WEIGHTS = [0.4, 0.35, 0.25] + [0] * 9


def milliseconds(function, *args, **kwargs):
    started = time.perf_counter()
    function(*args, **kwargs)
    return 1000 * (time.perf_counter() - started)


def bare_store(path, ids):
    peer = sqlite3.connect(path)
    peer.execute("pragma journal_mode = wal")
    with peer:
        peer.execute("create table beliefs (id text primary key, strength real)")
        peer.execute("create table outcomes (decision text primary key)")
        peer.executemany("insert into beliefs values (?, 0.5)", zip(ids))
    return peer


def bare_update(peer, decision, drivers):
    with peer:
        peer.execute("insert into outcomes values (?)", [decision])
        rows = zip(WEIGHTS, drivers, strict=False)
        peer.executemany("update beliefs set strength = min(1, strength + 0.15 * ?) where id = ?", rows)


def main(count):
    rng, ids = random.Random(0), [f"b{at}" for at in range(count)]
    statements = [" ".join(f"word{rng.randrange(20_000)}" for _ in range(8)) for _ in ids]
    with (
        tempfile.TemporaryDirectory() as folder,
        agentcf.Store(Path(folder, "store.db")) as store,
        closing(bare_store(Path(folder, "bare.db"), ids)) as peer,
    ):
        beliefs = agentcf.Beliefs(store)
        times = {"import": [milliseconds(beliefs.import_table, {"id": ids, "statement": statements})]}
        times["first consult"] = [milliseconds(beliefs.consult, statements[0])]
        times["consult"] = [milliseconds(beliefs.consult, each) for each in statements[:100]]
        times |= {"decide": [], "update": [], "bare transaction": []}
        for decision in map(str, range(DECISIONS)):
            # The first belief drives every decision, so that a correction has a long history to learn again.
            consulted = [ids[0], *rng.sample(ids[1:], len(WEIGHTS) - 1)]
            times["decide"].append(milliseconds(beliefs.decide, "pay", consulted, weights=WEIGHTS, id=decision))
            times["update"].append(milliseconds(beliefs.feedback, decision, "success"))
            times["bare transaction"].append(milliseconds(bare_update, peer, decision, consulted[:3]))
        times[f"correction, {DECISIONS:,} outcomes back"] = [
            milliseconds(beliefs.feedback, str(at), "failure") for at in range(20)
        ]
    print(f"{count:,} beliefs, 12 consulted and 3 weighted in each decision")
    for name, each in times.items():
        tail = f", 99th percentile {statistics.quantiles(each, n=100)[-1]:.2f} ms" if len(each) >= 100 else ""
        print(f"  {name}: {statistics.median(each):,.2f} ms{tail}")
    ratio = statistics.median(times["update"]) / statistics.median(times["bare transaction"])
    print(f"An update takes {ratio:.1f} times as long as the bare transaction.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
