"""The tools as an MCP server on standard input and output."""

import asyncio
import json
import signal
import sys
import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import ExitStack, redirect_stdout
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from agentcf.engine.clock import cancellation
from agentcf.tools.definition import Tool
from agentcf.tools.results import Json, as_text

INSTRUCTIONS = (
    "Use these tools, and not your own arithmetic or intuition, for what would happen, what would have happened and "
    "what caused something. Report bounds as bounds, and pass on an answer's assumptions and warnings."
)
MOST_AT_ONCE = 16


def listing(tools: Collection[Tool]) -> types.ListToolsResult:
    return types.ListToolsResult(
        tools=[
            types.Tool(
                name=each.name,
                description=each.description,
                input_schema=each.schema(strict=False),
                annotations=types.ToolAnnotations(
                    read_only_hint=each.effect == "reads",
                    destructive_hint=each.effect == "acts",
                    open_world_hint=each.reaches_out,
                ),
            )
            for each in tools
        ]
    )


def serve(tools: Collection[Tool], call: Callable[[str, Json | None], Json]) -> None:
    with ExitStack() as stack:
        # The thread that reads standard input cannot be interrupted, so Python's own Ctrl-C would wait on it for ever.
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_DFL))
        asyncio.run(_serve(tools, call))


async def _serve(tools: Collection[Tool], call: Callable[[str, Json | None], Json]) -> None:
    slots = asyncio.Semaphore(MOST_AT_ONCE)

    def work(request: types.CallToolRequestParams, outcome: Future[str], cancelled: threading.Event) -> None:
        cancellation.set(cancelled)
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(as_text(call(request.name, request.arguments)))
            except Exception as error:
                outcome.set_exception(error)

    async def list_tools(context: Any, request: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return listing(tools)

    async def call_tool(context: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        # A pool's threads are joined at exit, so a slow call would keep the process alive after its client left.
        outcome, cancelled = Future[str](), threading.Event()
        async with slots:
            threading.Thread(target=work, args=(request, outcome, cancelled), daemon=True).start()
            try:
                text = await asyncio.wrap_future(outcome)
            except asyncio.CancelledError:
                cancelled.set()
                raise
        shown = json.loads(text)
        return types.CallToolResult(
            content=[types.TextContent(text=text)], structured_content=shown, is_error="error" in shown
        )

    server = Server(
        "agentcf",
        version=version("agentcf"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        # The transport diverts the descriptor only while it serves. What `print` had buffered would outlast that.
        sys.stdout.flush()
        with redirect_stdout(sys.stderr):
            await server.run(incoming, outgoing, server.create_initialization_options())
