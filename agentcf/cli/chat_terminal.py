"""The chat's prompt and its slash commands."""

import json
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from agentcf.agent.chat import Conversation, Turn
from agentcf.cli.output import say
from agentcf.compiler.context import model_text
from agentcf.compiler.typed import is_notation
from agentcf.errors import AgentCFError, DataError, ModelError
from agentcf.language.files import read_text
from agentcf.language.limits import MAX_CHARACTERS
from agentcf.quoting import printable
from agentcf.report.chat import context_as_json, describe_context, describe_turn, turn_as_json
from agentcf.report.figures import columns

COMMANDS = {
    "/show": ("", "The model, the case and the last question."),
    "/edit": ("[LINE]", "Add or replace a line. With none, open the model in $EDITOR."),
    "/drop": ("N|NAME", "Remove line N, or what is said about a variable."),
    "/seen": ("[EVENTS]", "Set what was observed, as in `/seen rain, not wet`. With none, clear it."),
    "/accept": ("", "Take a reading that the language model was not sure of."),
    "/undo": ("", "Take back the last turn."),
    "/save": ("FILE", "Save the chat, or only the model if FILE ends in .causal or .json. /save! overwrites."),
    "/resume": ("FILE", "Go on with a saved chat."),
    "/new": ("", "Start anew."),
    "/help": ("", "This list."),
    "/quit": ("", "Leave, as Ctrl-D does. Ctrl-C cancels only the turn."),
}
WELCOME = "Say how things work and what happened, then ask what would have. Notation works too. /help lists commands."


def saved_chat(name: str, folder: Path) -> Path:
    if name != "last":
        return Path(os.path.expanduser(name))
    if not (chats := list(folder.glob("*.chat"))):
        raise DataError(f"There is no earlier chat in {folder}.")
    return max(chats, key=lambda path: path.stat().st_mtime_ns)


class Terminal:
    def __init__(self, conversation: Conversation, folder: Path, source: Path | None, as_json: bool) -> None:
        self._conversation = conversation
        self._as_json = as_json
        self._is_live = sys.stdin.isatty() and sys.stdout.isatty()
        self._copy = folder / f"{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(2)}.chat"
        """Where the chat is kept after every change, so that leaving loses nothing."""
        self._own = {source.resolve()} if source else set()
        """The files that /save may replace unasked."""
        self._draft: str | None = None
        """An edit that was refused, which the next /edit opens again."""

    def run(self) -> None:
        read = self._prompt() if self._is_live else _piped_line
        if self._is_live:
            print(WELCOME, end="\n\n")
            if self._conversation.context.lines:
                self._show()
        while True:
            steps = self._conversation.steps
            try:
                text = read().strip()
                if text.lower() in ("/quit", "/exit", "/q", "quit", "exit"):
                    break
                if text and not (text.startswith("#") and "\n" not in text):
                    self._handle(text)
            except EOFError:
                break
            except KeyboardInterrupt:
                if not sys.stdin.isatty():
                    raise  # Later lines were written for a turn that now never happened.
                print("\nCancelled." + " Nothing changed." * (self._conversation.steps is steps), file=sys.stderr)
            except AgentCFError as error:
                self._fail(error)
            if self._conversation.steps is not steps:
                self._keep()
        if self._is_live and self._copy.exists():
            print("To go on later: agentcf chat --resume last")

    def _prompt(self) -> Callable[[], str]:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.completion import WordCompleter

        commands = WordCompleter(list(COMMANDS), sentence=True, meta_dict={k: v[1] for k, v in COMMANDS.items()})
        session = PromptSession[str]("> ", completer=commands, complete_while_typing=False, reserve_space_for_menu=0)

        def read() -> str:
            try:
                return session.prompt()
            except KeyboardInterrupt:
                return ""

        return read

    def _handle(self, text: str) -> None:
        conversation = self._conversation
        command, *rest = ("/help" if text.lower() in ("help", "?") else text).split(maxsplit=1)
        argument = "".join(rest)
        match command.lower(), bool(argument):
            case "/show" | "/model", _:
                self._show()
            case "/edit", False:
                self._edit()
            case "/edit", True if not is_notation(argument):
                raise ModelError("/edit takes a line of the model, such as `/edit rain = bernoulli(0.2)`.")
            case "/edit", True:
                self._report(conversation.say(argument))
            case "/drop", True:
                self._report(conversation.drop(argument))
            case "/seen", _:
                self._report(conversation.observe(argument))
            case "/accept", False:
                self._report(conversation.accept())
            case "/undo", False:
                said, turn = conversation.undo()
                self._print(f'Took back "{said}"\n\n{describe_turn(turn)}'.strip(), turn_as_json(turn))
            case "/save" | "/save!", True:
                self._save(Path(os.path.expanduser(argument.strip("\"'"))), overwrites=command.endswith("!"))
            case "/resume", True:
                source = saved_chat(argument.strip("\"'"), self._copy.parent)
                self._conversation = Conversation.resume(conversation.router, source)
                self._copy = self._copy.with_stem(f"{self._copy.stem[:-4]}{secrets.token_hex(2)}")
                self._own = {source.resolve()}
                self._show()
            case "/new", False:
                conversation.start_anew()
                self._own = set()
                self._print("Starting anew. /undo brings the last story back.", context_as_json(conversation.context))
            case "/help", _:
                rows = [[f"{name} {takes}", effect] for name, (takes, effect) in COMMANDS.items()]
                self._print("\n".join(columns(rows)), {"commands": dict(rows)})
            case name, _ if name in COMMANDS:
                raise AgentCFError(f"Write `{f'{name} {COMMANDS[name][0]}'.strip()}`. {COMMANDS[name][1]}")
            case name, _ if name.startswith("/"):
                raise AgentCFError(f"There is no command {name[:40]}. /help lists them.")
            case _:
                if self._is_live and not is_notation(text):
                    print("Reading...", file=sys.stderr)
                self._report(conversation.say(text))

    def _edit(self) -> None:
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
        if not editor and not self._is_live:
            raise AgentCFError("Set $EDITOR, or give the line itself: `/edit rain = bernoulli(0.2)`.")
        current = model_text(self._conversation.context.lines)
        opened, self._draft = self._draft or current, None
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "model.causal"
            file.write_text(opened, encoding="utf-8")
            try:
                subprocess.run([*shlex.split(editor or "vi"), file], check=True)
            except (OSError, ValueError, subprocess.CalledProcessError) as error:
                raise AgentCFError(f"The editor failed: {error}. Check $EDITOR.") from None
            edited = read_text(file, MAX_CHARACTERS)
        try:
            self._report(self._conversation.rewrite(edited))
        except ModelError as error:
            self._draft = edited
            raise ModelError(f"{error} /edit opens your draft again.") from None

    def _save(self, path: Path, overwrites: bool) -> None:
        if os.path.lexists(path) and not overwrites and path.resolve() not in self._own:
            raise DataError(f"{path} exists. Name another file, or overwrite it with /save! {path}")
        self._conversation.save(path)
        self._own.add(path.resolve())
        self._print(f"Saved {path}.", {"saved": str(path)})

    def _keep(self) -> None:
        self._draft = None
        try:
            self._copy.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._conversation.save(self._copy)
        except (OSError, DataError) as error:
            say(f"No copy of this chat could be kept, so use /save. {error}")

    def _show(self) -> None:
        context = self._conversation.context
        self._print(describe_context(context), context_as_json(context))

    def _report(self, turn: Turn) -> None:
        self._print(describe_turn(turn), turn_as_json(turn))

    def _fail(self, error: AgentCFError) -> None:
        if self._as_json:
            print(json.dumps({"error": str(error)}), flush=True)
        else:
            say(f"{error}\nNothing changed.\n")

    def _print(self, text: str, fields: dict[str, Any]) -> None:
        print(json.dumps(fields) if self._as_json else printable(text) + "\n", flush=True)


def _piped_line() -> str:
    if not (line := sys.stdin.buffer.readline()):
        raise EOFError
    return line.decode("utf-8-sig", errors="replace")
