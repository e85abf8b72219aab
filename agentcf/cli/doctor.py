"""`agentcf doctor`"""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from agentcf.cli.options import JsonFlag, LLMOption, StoreOption
from agentcf.cli.output import working
from agentcf.quoting import printable


def doctor(
    llm: LLMOption = None,
    store: StoreOption = None,
    live: Annotated[
        bool, typer.Option("--live", help="Also ask the model for a word. It spends a few tokens.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Check the configuration, provider, embedded model and database, and say how to fix each.

    It changes and downloads nothing, and exits with 1 if something is broken. A hosted provider is asked for its list
    of models, which tests the address and the key, but not the credit. A SQLite file of up to 200 MB is scanned for
    damage. A PostgreSQL user's right to write is not checked.

    Example: agentcf doctor --llm openai --live
    """
    from agentcf.cli.checkup import examine

    with working("Checking"):
        checks = examine(llm, store, live)
    is_well = all(check.status != "broken" for check in checks)
    if as_json:
        print(json.dumps({"version": 1, "ok": is_well, "checks": list(map(asdict, checks))}, indent=2))
    else:
        for check in checks:
            print(printable(f"{check.status:9}{check.name:16}{check.detail}"))
            if check.fix:
                print(printable(f"{'':25}Fix: {check.fix}"))
    if not is_well:
        raise typer.Exit(1)
