"""Each bank of memories, round by round."""

from typing import Any

from markupsafe import Markup

from agentcf.evolve.archive import bank_names
from agentcf.evolve.bank import Bank
from agentcf.evolve.memory import Snapshot
from agentcf.report.html import charts
from agentcf.report.html.rendering import render
from agentcf.store import Store
from agentcf.store.store import database_of

MOST_BANKS = 5
MOST_SNAPSHOTS = 30
MOST_MEMORIES = 20


def memory_section(store: Store | None) -> Markup:
    names = bank_names(database_of(store)) if store else []
    banks = [_bank(Bank(store, name)) for name in names[:MOST_BANKS]]
    return Markup(render("memory.html", banks=banks, others=names[MOST_BANKS:], most=MOST_MEMORIES))


def _bank(bank: Bank) -> dict[str, Any]:
    snapshots = bank.snapshots()
    # A round that was undone leaves the bank as it stood before it.
    scores = [(each.number, done.after if done.kept else done.before) for each in snapshots if (done := each.round)]
    accuracy = {
        "with memory": [(number, score.right / score.cases) for number, score in scores if score.cases],
        "drafts alone": [(number, score.drafts_right / score.cases) for number, score in scores if score.cases],
    }
    sizes = [(0, 0), *((each.number, each.size) for each in snapshots)]
    return {
        "name": bank.name,
        "latest": snapshots[-1],
        "sizes": charts.lines({"memories": sizes}, "snapshot", "memories in use"),
        "accuracy": charts.lines(accuracy, "snapshot", "right on validation", shares="y"),
        "rows": [_row(each) for each in snapshots[-MOST_SNAPSHOTS:]],
        "memories": bank.memories(retired=True, limit=MOST_MEMORIES),
    }


def _row(snapshot: Snapshot) -> list[str]:
    number, size = str(snapshot.number), f"{snapshot.size:,}"
    if (done := snapshot.round) is None:
        return [number, snapshot.change, size, "", "", "", ""]
    return [
        number,
        f"round {done.number}, {'kept' if done.kept else 'undone'}",
        size,
        f"{done.before.right:,} → {done.after.right:,} of {done.after.cases:,}",
        f"{done.after.corrected:,}",
        f"{done.after.harmed:,}",
        ", ".join(f"{count:,} {name}" for name, count in done.outcomes.items()),
    ]
