"""The user's own objects, named on the command line as MODULE:NAME."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from agentcf.errors import AgentCFError
from agentcf.quoting import quote


def imported(flag: str, option: str, what: str, fits: Callable[[Any], bool], otherwise: str) -> Any:
    """From a module or a .py file. `what` and `otherwise` word the error if there is no such name that `fits`."""
    from agentcf.quoting import did_you_mean

    place, _, name = option.rpartition(":")
    if not (place and all(map(str.isidentifier, name.split(".")))):
        raise AgentCFError(f"{flag} is {quote(option)}. Write it as my_agent:NAME or /path/to/my_agent.py:NAME.")
    file = Path(place).expanduser() if place.endswith(".py") else None
    if file and not file.is_file():
        raise AgentCFError(f"There is no file {file}. Give its whole path.")
    sys.path.insert(0, str(file.parent.absolute() if file else Path.cwd()))
    try:
        with _output_diverted():
            module = import_module(file.stem if file else place)
    except (Exception, SystemExit) as error:
        raise AgentCFError(f"Importing {place} raised {type(error).__name__}: {error}") from None
    found: Any = module
    for part in name.split("."):
        found = getattr(found, part, None)
    if not fits(found):
        fix = did_you_mean(name, [each for each, value in vars(module).items() if fits(value)], otherwise)
        raise AgentCFError(f"{getattr(module, '__file__', place)} has no {what} named `{name}`. {fix}")
    return found


@contextmanager
def _output_diverted() -> Iterator[None]:
    """Standard output belongs to the result or the protocol, whatever a module or its child processes print."""
    own = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(own, 1)
        os.close(own)
