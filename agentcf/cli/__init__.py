"""The `agentcf` command: parse, call, print."""

import gc
import io
import os
import re
import sys
from typing import Any, NoReturn

from agentcf.errors import AgentCFError
from agentcf.quoting import printable, quote


def __getattr__(name: str) -> Any:
    """The commands are imported late, so that `main` also sees a Ctrl-C that comes while they load."""
    if name != "app":
        raise AttributeError(f"module 'agentcf.cli' has no attribute {name!r}")
    from agentcf.cli.commands import app

    return app


def main() -> None:
    gc.set_threshold(50_000)  # By default the collector spends up to a second walking the imported libraries.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            __getattr__("app")()
        finally:
            _flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        sys.exit(1)
    except AgentCFError as error:
        _fail(str(error))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _fail(f"{place}{error.strerror or error}. Check the paths, their permissions and the disk.")
    except MemoryError:
        _fail("There is not enough memory for this. Give a smaller input, or close other programs.")
    except Exception as error:
        # Only here, since such bytes are harmless in most files' names.
        if garbled := [word for word in sys.argv[1:] if re.search("[\udc80-\udcff]", word)]:
            _fail(f"The argument {quote(garbled[0])} is not UTF-8 text. Set the terminal to UTF-8, or retype it.")
        _fail(_unforeseen(error), 1)


def _flush() -> None:
    """Now, since Python would report a failure at exit with a traceback of its own."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _unforeseen(error: Exception) -> str:
    import tempfile
    import traceback

    from agentcf.redaction import redact

    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="agentcf-", suffix=".log", delete=False) as log:
        log.write(printable(redact("".join(traceback.format_exception(error)))))
    return (
        f"agentcf met an unexpected {type(error).__name__}. `agentcf doctor` checks the set-up. "
        f"For a bug report, the details are in {log.name}."
    )


def _fail(message: str, status: int = 2) -> NoReturn:
    print(printable(message), file=sys.stderr)
    sys.exit(status)
