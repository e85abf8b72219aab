"""Fuzz every reader, and exit with 1 if anything but an AgentCFError comes of it."""

import argparse
import contextlib
import os
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from .targets import TARGETS
from .watch import Watch

CPU_LIMIT = 10
"""Seconds for one input, which includes any library that it is the first to import."""
FAULTS = ("crash", "hang", "execution")
OUTCOMES = ("accepted", "refused", *FAULTS)


def fuzz(tallies, spent, seed, seconds, inputs, folder):
    """A target's nth input depends on the seed alone, so a longer run repeats a shorter one and goes on."""
    watch, found = Watch(CPU_LIMIT), set()
    while spent.total() < seconds and (left := [name for name in tallies if tallies[name].total() < inputs]):
        name = min(left, key=lambda name: spent[name] / TARGETS[name].weight)
        target, number, start = TARGETS[name], tallies[name].total(), time.process_time()
        path = folder / f"input{target.ending}"
        path.write_bytes(target.make(random.Random(f"{seed} {name} {number}")))
        outcome, place, detail = watch.run(target.read, path)
        tallies[name][outcome] += 1
        spent[name] += time.process_time() - start
        if outcome in FAULTS and (name, outcome, place) not in found:
            found.add((name, outcome, place))
            kept = Path(tempfile.gettempdir(), f"agentcf-fuzz-{seed}-{name}-{number}{target.ending}")
            kept.write_bytes(path.read_bytes())
            print(f"{outcome}: {place}, on {kept}\n{detail}", file=sys.stderr, flush=True)


def print_table(tallies, spent):
    print(f"{'':12}{'inputs':>10}", *(f"{each:>10}" for each in (*OUTCOMES, "CPU s")))
    for name, tally in {**tallies, "all": sum(tallies.values(), Counter())}.items():
        counts = (f"{tally[each]:>10,}" for each in OUTCOMES)
        print(f"{name:12}{tally.total():>10,}", *counts, f"{spent.get(name, spent.total()):>10.1f}")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time in all")
    parser.add_argument("--inputs", type=int, default=sys.maxsize, help="the most for each target")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=list(TARGETS))
    given = parser.parse_args()
    tallies, spent = {name: Counter() for name in given.only}, Counter()
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(KeyboardInterrupt):
        os.environ["AGENTCF_HOME"] = folder
        fuzz(tallies, spent, given.seed, given.seconds, given.inputs, Path(folder))
    print_table(tallies, spent)
    sys.exit(any(tally[fault] for tally in tallies.values() for fault in FAULTS))


main()
