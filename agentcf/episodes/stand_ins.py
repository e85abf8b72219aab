"""What a replay gets for a part of a value that was not stored. It may be passed along, but using it ends the run."""

from typing import Any, NoReturn

from agentcf.episodes.context import running
from agentcf.episodes.errors import ReplayError


class Missing:
    """An attribute that was not data."""

    __slots__ = ("_agentcf_name",)

    def __init__(self, name: str) -> None:
        self._agentcf_name = name

    def name_of(self) -> str:
        return self._agentcf_name

    def _used(self, *_: Any, **__: Any) -> NoReturn:
        problem = f"The replay uses `{self._agentcf_name}` of a recorded value. It was not data, so it was not stored."
        if (session := running()) and session.tape:
            session.halt(ReplayError(f"{problem} Have the tool return data, or give a result with Change.result."))
        raise ReplayError(problem)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self._used()

    def __repr__(self) -> str:
        return f"<{self._agentcf_name}: not stored>"

    __call__ = __getitem__ = __iter__ = __len__ = __contains__ = __enter__ = __lt__ = __gt__ = _used


class Withheld(str):
    """A secret. Once something has changed, how it compares with other text is not known."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> Any:
        return str, (str.__str__(self),)


def _examining(name: str) -> Any:
    def examine(secret: Withheld, *args: Any) -> Any:
        telling = name not in ("__eq__", "__ne__") or (isinstance(args[0], str) and args[0] is not secret and args[0])
        if telling and (session := running()) and session.tape and session.tape.changes:
            problem = "The replay examines a value that was redacted, so what it would find is not known."
            session.halt(ReplayError(f"{problem} Put it back with given= or Change.result."))
        return getattr(str, name)(secret, *args)

    return examine


for _name in ("__eq__", "__ne__", "startswith", "endswith"):
    setattr(Withheld, _name, _examining(_name))
