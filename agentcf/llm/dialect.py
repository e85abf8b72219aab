"""The arguments that one server rejects. Servers and their models differ, and only a rejection tells how."""

import re
from typing import Any

Arguments = dict[str, Any]

LIMITS = ("max_tokens", "max_completion_tokens")
_UNSUPPORTED = re.compile(r"unsupported|not supported")
_TOO_MANY = re.compile(r"max_(completion_|new_)?tokens|max_model_len|context (length|size|window)")
_OPTIONAL = {"logprobs": "logprob", "temperature": "temperature", "include": "encrypted"}
"""The arguments that a request can do without, and the word by which a rejection names each."""


class Dialect:
    def __init__(self) -> None:
        self._rejected: set[str | int] = set()
        """Names of arguments, and limits on the reply that were too high."""

    def spoken(self, arguments: Arguments) -> Arguments:
        """The arguments, less all that the server has rejected so far."""
        rejected = self._rejected
        kept = {name: each for name, each in arguments.items() if name not in rejected}
        if "max_tokens" in rejected and "max_tokens" in arguments:
            kept["max_completion_tokens"] = arguments["max_tokens"]
        if "logprobs" in rejected:
            kept.pop("top_logprobs", None)
        if "reasoning" in rejected and "tools" in arguments:
            kept["reasoning_effort"] = "none"
        # The server's own limit is then the lower one, so the budget still holds.
        return {name: each for name, each in kept.items() if not (name in LIMITS and each in rejected)}

    def learn(self, sent: Arguments, rejection: str) -> bool:
        """Whether the rejection is of something that the next try will leave out or spell otherwise."""
        if culprit := _culprit(sent, rejection.lower()):
            self._rejected.add(culprit)
        return bool(culprit)


def _culprit(sent: Arguments, rejection: str) -> str | int | None:
    if "max_tokens" in sent and "max_completion_tokens" in rejection and _UNSUPPORTED.search(rejection):
        return "max_tokens"
    if "messages" in sent and "tools" in sent and "reasoning_effort" not in sent and "reasoning_effort" in rejection:
        return "reasoning"
    if named := [name for name, word in _OPTIONAL.items() if name in sent and word in rejection]:
        return named[0]
    return next((sent[name] for name in LIMITS if name in sent), None) if _TOO_MANY.search(rejection) else None
