"""`agentcf store`"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import agentcf
from agentcf.cli.options import JsonFlag, Limit, StoreOption, open_existing
from agentcf.cli.output import show, working
from agentcf.quoting import counted

app = typer.Typer(help="List, export and import what the store holds.", no_args_is_help=True, rich_markup_mode=None)


def _list(rows: list[dict[str, Any]], shown: Sequence[str], as_json: bool) -> None:
    from agentcf.report.figures import columns

    cells = [["" if row[name] is None else str(row[name]).replace("\n", " ") for name in shown] for row in rows]
    show(rows, as_json, lambda _: "\n".join(columns([shown, *cells])) if rows else "None are stored.")


def _count(verb: str, counts: dict[str, int], as_json: bool) -> None:
    parts = [counted(count, f"{kind} row") for kind, count in counts.items()]
    print(json.dumps(counts) if as_json else f"{verb} {', '.join(parts) or 'no rows'}.")


@app.command()
def episodes(
    pipeline: Annotated[str | None, typer.Option(help="Only this pipeline's.")] = None,
    limit: Limit = 50,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List the indexed episodes. One with a parent is a replay.

    Example: agentcf store episodes --pipeline support --limit 10
    """
    with open_existing(store) as opened:
        rows = [entry.model_dump(mode="json") for entry in opened.episodes(pipeline, limit=limit)]
    _list(rows, ("id", "pipeline", "started", "status", "score", "path", "parent"), as_json)


@app.command()
def experiments(
    name: Annotated[str | None, typer.Option(help="Only those of this name.")] = None,
    limit: Limit = 50,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List the saved experiments.

    Example: agentcf store experiments --name rerank
    """
    with open_existing(store) as opened:
        rows = [entry.model_dump(mode="json", exclude={"a", "b"}) for entry in opened.experiments(name, limit=limit)]
    _list(rows, ("id", "name", "created", "tier"), as_json)


@app.command()
def budgets(store: StoreOption = None, as_json: JsonFlag = False) -> None:
    """List the shared budgets.

    Example: agentcf store budgets --json
    """
    with open_existing(store) as opened:
        rows = [entry.model_dump() for entry in opened.budgets()]
    _list(rows, ("name", "allowed", "spent", "reserved"), as_json)


@app.command("export")
def export_store(
    file: Annotated[Path, typer.Argument(help="A new file.")], store: StoreOption = None, as_json: JsonFlag = False
) -> None:
    """Write every row as JSON Lines.

    Example: agentcf store export backup.jsonl
    """
    with open_existing(store) as opened, working("Exporting"):
        counts = opened.export_to(file)
    _count("Exported", counts, as_json)


@app.command("import")
def import_store(
    file: Annotated[Path, typer.Argument(help="An export.")], store: StoreOption = None, as_json: JsonFlag = False
) -> None:
    """Add an export's rows: all of them, or on any fault none.

    Example: agentcf store import backup.jsonl --store copy.db
    """
    with agentcf.Store(store) as opened, working("Importing"):
        counts = opened.import_from(file)
    _count("Imported", counts, as_json)
