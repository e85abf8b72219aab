"""`agentcf chat`"""

from pathlib import Path
from typing import Annotated

import typer

import agentcf
from agentcf.cli.options import DeterministicFlag, LLMOption, StoreOption, TraceOption, todays_trace
from agentcf.errors import AgentCFError


def chat(
    llm: LLMOption = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="Start from this causal model.")] = None,
    resume: Annotated[
        str | None, typer.Option(metavar="FILE", help="Go on with a saved chat. `last` is the most recent one.")
    ] = None,
    deterministic: DeterministicFlag = False,
    store: StoreOption = None,
    trace: TraceOption = None,
    as_json: Annotated[
        bool,
        typer.Option(
            "--json", help="Print a line of JSON a turn: its answer, model, observed and query, or its error."
        ),
    ] = False,
) -> None:
    """Ask what-if questions and follow them up. The model is kept from turn to turn, and /help lists the commands.

    Piped input is read one turn a line, and a failed turn does not change the exit status. /undo goes back 50 turns.

    Example: agentcf chat --model rain.causal
    """
    from agentcf.agent.chat import Conversation
    from agentcf.cli.chat_terminal import Terminal, saved_chat
    from agentcf.llm.settings import read_settings

    if model and resume:
        raise AgentCFError("A saved chat has its own model. Give --model or --resume, not both.")
    home = read_settings().home
    given = agentcf.load(model) if model else None
    with agentcf.Store(store) as opened:
        router = agentcf.Router(opened, llm=llm, trace=trace or todays_trace())
        if llm or trace:
            router.connect()  # A mistyped option should not wait for the first English turn to be noticed.
        source = saved_chat(resume, home / "chats") if resume else None
        conversation = Conversation.resume(router, source) if source else Conversation(router, given)
        conversation.deterministic |= deterministic
        Terminal(conversation, home / "chats", source, as_json).run()
