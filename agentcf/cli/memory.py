"""`agentcf memory`"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agentcf.cli.options import JsonFlag, Limit, StoreOption, open_existing
from agentcf.cli.output import show
from agentcf.errors import AgentCFError
from agentcf.quoting import counted, printable

if TYPE_CHECKING:
    from agentcf.evolve import Bank
    from agentcf.evolve.memory import Snapshot

BankOption = Annotated[str, typer.Option(metavar="NAME", help="The memory bank.")]
SnapshotOption = Annotated[int | None, typer.Option(metavar="N", help="Use the bank as it stood at this snapshot.")]
RetiredFlag = Annotated[bool, typer.Option("--retired", help="Include the retired memories.")]
Ids = Annotated[list[str], typer.Argument(help="Memories' ids, or enough of their starts to tell them apart.")]

app = typer.Typer(
    help="List, inspect, delete and export counterfactual memories.", no_args_is_help=True, rich_markup_mode=None
)


@contextmanager
def open_bank(store: str | None, name: str) -> Iterator["Bank"]:
    from agentcf.evolve import Bank

    with open_existing(store) as opened:
        yield Bank(opened, name)


@app.command("list")
def list_memories(
    bank: BankOption = "default",
    snapshot: SnapshotOption = None,
    retired: RetiredFlag = False,
    limit: Limit = 50,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List a bank's memories, with what each corrected and harmed.

    Example: agentcf memory list --bank refunds --retired
    """
    from agentcf.report.memory import describe_memories

    with open_bank(store, bank) as opened:
        found = opened.memories(snapshot=snapshot, retired=retired, limit=limit + 1)
    more = "\nThere are more: raise --limit." if len(found) > limit else ""
    show(found[:limit], as_json, lambda memories: describe_memories(memories) + more)


@app.command("show")
def show_memory(
    id: Annotated[str, typer.Argument(help="A memory's id, or its start.")],
    bank: BankOption = "default",
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show one memory, where it came from, and what it has done.

    Example: agentcf memory show 3fa9
    """
    from agentcf.report.memory import describe_memory

    with open_bank(store, bank) as opened:
        memory = opened.memory(id)
    show(memory, as_json, describe_memory)


@app.command()
def retire(ids: Ids, bank: BankOption = "default", store: StoreOption = None, as_json: JsonFlag = False) -> None:
    """Stop using memories. They keep their records, and are not learned again.

    Example: agentcf memory retire 3fa9 c071
    """
    with open_bank(store, bank) as opened:
        _print_snapshot(opened.retire(*ids), as_json)


@app.command()
def delete(ids: Ids, bank: BankOption = "default", store: StoreOption = None, as_json: JsonFlag = False) -> None:
    """Erase memories, from past snapshots too.

    Example: agentcf memory delete 3fa9 c071
    """
    with open_bank(store, bank) as opened:
        _print_snapshot(opened.delete(*ids), as_json)


@app.command("export")
def export_memories(
    file: Annotated[Path, typer.Argument(help="A new file.")],
    bank: BankOption = "default",
    snapshot: SnapshotOption = None,
    retired: RetiredFlag = False,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a bank's memories as JSON Lines. To move banks between stores, see `agentcf store export`.

    Example: agentcf memory export memories.jsonl --snapshot 2
    """
    with open_bank(store, bank) as opened:
        count = opened.export_to(file, snapshot=snapshot, retired=retired)
    print(json.dumps({"memory": count}) if as_json else f"Exported {counted(count, 'memory', 'memories')}.")


@app.command()
def snapshots(bank: BankOption = "default", store: StoreOption = None, as_json: JsonFlag = False) -> None:
    """List a bank's snapshots: each round, lesson, retirement and deletion.

    Example: agentcf memory snapshots --bank refunds
    """
    from agentcf.report.memory import describe_snapshot

    with open_bank(store, bank) as opened:
        found = opened.snapshots() or [opened.snapshot()]
    show(found, as_json, lambda each: "\n".join(map(describe_snapshot, each)))


@app.command()
def banks(store: StoreOption = None, as_json: JsonFlag = False) -> None:
    """List the store's banks.

    Example: agentcf memory banks
    """
    from agentcf.evolve import Bank
    from agentcf.evolve.archive import bank_names
    from agentcf.report.figures import columns
    from agentcf.store.store import database_of

    with open_existing(store) as opened:
        latest = {name: Bank(opened, name).snapshot() for name in bank_names(database_of(opened))}
    rows = [
        {"bank": name, "snapshot": each.number, "memories": each.size, "solver": each.roles.solver}
        for name, each in latest.items()
    ]
    cells = [[*rows[0]], *([str(cell) for cell in row.values()] for row in rows)] if rows else []
    show(rows, as_json, lambda _: "\n".join(columns(cells)) or "No banks.")


@app.command()
def drop(
    bank: Annotated[str, typer.Argument(help="The bank's name.")],
    yes: Annotated[bool, typer.Option("--yes", help="Confirm it. This cannot be undone.")] = False,
    store: StoreOption = None,
) -> None:
    """Erase a whole bank.

    Example: agentcf memory drop refunds --yes
    """
    with open_bank(store, bank) as opened:
        size = opened.snapshot().size
        if not yes:
            raise AgentCFError(f"This erases the bank, with its snapshots and {size:,} memories. Add --yes to do so.")
        opened.drop()
    print(printable(f"Erased the bank {bank}."))


def _print_snapshot(snapshot: "Snapshot", as_json: bool) -> None:
    from agentcf.report.memory import describe_snapshot

    show(snapshot, as_json, describe_snapshot)
