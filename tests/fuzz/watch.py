"""Run one input, and say whether it crashed, hung or was executed."""

import contextlib
import io
import signal
import sys
import time
import traceback
from pathlib import Path

from agentcf.errors import AgentCFError

CANARY = "fuzz_canary"
"""What the code inside inputs imports or calls. It does not exist, so that code is harmless even if it runs."""
_ESCAPES = ("os.system", "os.exec", "os.posix_spawn", "subprocess.Popen", "socket.connect", "pickle.find_class")
_CODE_WRITERS = ("importlib", "dataclasses", "collections", "typing", "sqlalchemy", "sympy.polys.monomials")
"""These run code that they load or write themselves."""


class Hang(BaseException):
    """Not an `Exception`, so that no reader's handler swallows it."""


class Watch:
    """An audit hook cannot be removed, so make one only in a process that is for fuzzing."""

    def __init__(self, cpu_limit):
        self.cpu_limit = cpu_limit
        self._executed = None
        sys.addaudithook(self._audit)
        signal.signal(signal.SIGPROF, _interrupt)

    def run(self, read, given):
        """`accepted`, `refused`, or a fault: `crash`, `hang` or `execution`. Then where it happened, and how."""
        self._executed, start = [], time.process_time()
        try:
            signal.setitimer(signal.ITIMER_PROF, self.cpu_limit)
            try:
                with contextlib.redirect_stderr(io.StringIO()):
                    read(given)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
                executed, self._executed = self._executed, None
            result = "accepted", "", ""
        except AgentCFError:
            result = "refused", "", ""
        except (Exception, Hang) as error:
            outcome = "hang" if isinstance(error, Hang) else "crash"
            result = outcome, f"{type(error).__name__} in {_place(error)}", traceback.format_exc(limit=-6)
        if executed:
            return "execution", *executed[0]
        # By the clock, since native code can outlast the signal or turn it into another error.
        return ("hang", *result[1:]) if time.process_time() - start >= self.cpu_limit else result

    def _audit(self, event, arguments):
        if self._executed is None:
            return
        if event in _ESCAPES or (event == "import" and CANARY in arguments[0]):
            self._executed.append((event, repr(arguments)[:200]))
        elif event == "exec" and (CANARY in getattr(arguments[0], "co_names", ()) or not _is_a_librarys_own()):
            self._executed.append((event, "".join(traceback.format_stack(limit=6))))


def _interrupt(number, frame):
    raise Hang


def _is_a_librarys_own():
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe(2))]
    return modules[0].startswith(_CODE_WRITERS) or "importlib._bootstrap" in modules


def _place(error):
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((each for each in reversed(frames) if "agentcf" in Path(each.filename).parts[-4:]), frames[-1])
    return f"{Path(frame.filename).name}:{frame.name}"
