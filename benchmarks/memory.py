"""Time retrieval from a bank of 100,000 memories, beside SQLite's full-text search: `python benchmarks/memory.py`."""

import os
import platform
import re
import sqlite3
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from agentcf import Store
from agentcf.evolve import Bank, Case, Decision, Edit, Proposal
from agentcf.evolve.adoption import Rule
from agentcf.evolve.bank import archive_of
from agentcf.evolve.memory import Memory, Retrieval, Roles, Snapshot
from agentcf.evolve.recall import search_text
from agentcf.evolve.verifier import Verification

MEMORIES = 100_000
VOCABULARY = 50_000
EVIDENCE_WORDS, QUESTION_WORDS = 30, 8
QUERIES, PEER_QUERIES = 200, 20
TARGET = 0.050
ROLES = Roles(solver="none", proposer="none", verifier="none")


def invented_cases(random):
    """Words follow Zipf's law, and none is a stop word, so every query matches nearly every memory."""
    weights = 1 / np.arange(1, VOCABULARY + 1)
    drawn = random.choice(VOCABULARY, (MEMORIES, EVIDENCE_WORDS + QUESTION_WORDS), p=weights / weights.sum())
    for number, row in enumerate(drawn.tolist()):
        words = [f"w{each}" for each in row]
        evidence, question = " ".join(words[:EVIDENCE_WORDS]), " ".join(words[EVIDENCE_WORDS:])
        yield Case(id=str(number), evidence=f"{evidence} late", question=question, options=("yes", "no"))


def fill(bank, cases):
    proposal = Proposal(
        audit="",
        test="intervene",
        edits=[Edit(op="replace", target="late", text="early")],
        expected_answer="yes",
        explanation="The timing decides it.",
        boundary="crossed",
        competitor="yes",
        proposed_answer="no",
        applies_when="",
    )
    first = Memory(
        id="",
        case=cases[0],
        label="no",
        group="",
        draft=Decision(answer="yes", probabilities={"yes": 0.6, "no": 0.4}),
        proposal=proposal,
        verification=Verification(accepted=True, verdict="pass", plausibility=1, by="code", reason=""),
        roles=ROLES,
    )
    memories = [first.model_copy(update={"id": f"{int(case.id):016x}", "case": case}) for case in cases]
    archive_of(bank).commit(Snapshot(number=1, retrieval=Retrieval(), rule=Rule(), roles=ROLES), memories)


def timed(work, queries):
    seconds, results = [], []
    for query in queries:
        start = time.perf_counter()
        results.append(work(query))
        seconds.append(time.perf_counter() - start)
    return seconds, results


def full_text_search(cases):
    database = sqlite3.connect(":memory:")
    database.execute("create virtual table texts using fts5(text)")
    database.executemany("insert into texts(rowid, text) values (?, ?)", enumerate(map(search_text, cases)))

    def search(case):
        words = " OR ".join(re.findall(r"\w+", search_text(case)))
        return database.execute("select rowid from texts(?) order by rank limit 2", [words]).fetchall()

    return search


def main():
    random = np.random.default_rng(0)
    cases = list(invented_cases(random))
    # Each query is a stored case with another's question, so the right first result is known.
    targets = random.choice(MEMORIES, QUERIES, replace=False).tolist()
    queries = [cases[at].model_copy(update={"question": cases[at - 1].question}) for at in targets]
    print(f"{MEMORIES:,} memories on SQLite, {QUERIES} queries, on {os.cpu_count()} cores ({platform.machine()})")
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder, "store.db")) as store:
        fill(Bank(store), cases)
        bank = Bank(store)
        (cold,), _ = timed(bank.recall, queries[:1])
        ours, found = timed(bank.recall, queries)
    peer, _ = timed(full_text_search(cases), queries[:PEER_QUERIES])
    median, peer_median = statistics.median(ours), statistics.median(peer)
    print(f"Bank.recall, first call (builds the index)  {cold:.1f} s")
    print(f"Bank.recall, later calls                    median {1e3 * median:.1f} ms, slowest {1e3 * max(ours):.1f} ms")
    print(f"SQLite FTS5, ranked by BM25                 median {1e3 * peer_median:.1f} ms")
    print(f"Bank.recall is {peer_median / median:.0f} times as fast. The target is {1e3 * TARGET:.0f} ms.")
    if [memories[0].case.id for memories in found] != list(map(str, targets)):
        sys.exit("A query did not find its own evidence first.")


if __name__ == "__main__":
    main()
