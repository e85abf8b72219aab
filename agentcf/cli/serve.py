"""`agentcf mcp`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import agentcf
from agentcf.cli.loading import imported
from agentcf.cli.options import LLMOption, StoreOption
from agentcf.errors import AgentCFError
from agentcf.quoting import quote

if TYPE_CHECKING:
    from agentcf.evolve.bank import Bank


def mcp(
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]FILE", help="Register a causal model, by default under its file's name. Repeatable."
        ),
    ] = None,
    store: StoreOption = None,
    no_store: Annotated[bool, typer.Option("--no-store", help="Keep no claims, and touch no database.")] = False,
    llm: LLMOption = None,
    beliefs: Annotated[bool, typer.Option("--beliefs", help="Add the tools for the store's beliefs.")] = False,
    bank: Annotated[str | None, typer.Option(metavar="NAME", help="Add the tool that uses this memory bank.")] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="TOOL", help="Offer only this tool. Repeatable.")] = None,
    toolset: Annotated[
        str | None,
        typer.Option(metavar="MODULE:NAME", help="Serve your own Toolset, from a module or a .py file. It goes alone."),
    ] = None,
) -> None:
    """Serve the tools to an MCP client, on standard input and output.

    Up to 16 calls run at once. Each tool is marked as read-only, destructive or open-world, so that the client can
    decide what to ask its user about. Only a tool that may run a pipeline's live tools is destructive.

    Example: agentcf mcp --model rain.causal
    """
    if toolset and (model or store or no_store or llm or beliefs or bank or only):
        raise AgentCFError("--toolset takes no other option. Set them where the Toolset is made.")
    if no_store and (store or beliefs or bank):
        raise AgentCFError("--no-store rules out --store, --beliefs and --bank. Drop one of them.")
    if toolset:
        hint = "Define one with agentcf.Toolset(...)."
        tools = imported("--toolset", toolset, "Toolset", lambda each: isinstance(each, agentcf.Toolset), hint)
    else:
        models = _models(model or [])
        kept = None if no_store else agentcf.Store(store)
        tools = agentcf.Toolset(
            kept,
            llm=llm,
            models=models,
            beliefs=agentcf.Beliefs(kept) if beliefs else None,
            bank=_bank(kept, bank) if bank else None,
            only=only or None,
        )
    print(f"Serving {', '.join(tools.names)} on standard input and output.", file=sys.stderr)
    tools.serve()


def _models(options: list[str]) -> dict[str, "agentcf.Model"]:
    models = {}
    for option in options:
        name, _, file = option.partition("=")
        if not (file and name.isidentifier()):
            name, file = Path(option).stem, option
        if name in models:
            raise AgentCFError(f"Two models are named {quote(name)}. Name one yourself: --model other={file}")
        models[name] = agentcf.load(file)
    return models


def _bank(store: "agentcf.Store | None", name: str) -> "Bank":
    from agentcf.evolve.bank import Bank

    bank = Bank(store, name)
    bank.snapshot()  # A misspelt name should stop the server now, and not fail each call.
    return bank
