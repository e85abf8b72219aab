"""How a replay fails."""

from agentcf.errors import AgentCFError


class ReplayError(AgentCFError):
    """The episode, the pipeline and the changes do not fit together."""


class UnrecordedCall(ReplayError):
    """A replay needed a result that the episode does not hold, and was not allowed to fetch it."""


class UndeclaredEffect(ReplayError):
    """The pipeline reached for the world outside any tool."""


class Stalled(ReplayError):
    """A rerun waited for something that only the live program could give."""


class Halt(BaseException):
    """Unwinds a replayed pipeline. It is no `Exception`, or agents and SDKs would catch it and carry on."""
