"""The ways in which a call to a language model fails."""

from agentcf.errors import AgentCFError


class LLMError(AgentCFError):
    """The language model could not be reached, or gave no usable reply."""


class BadKey(LLMError):
    """The API key is missing, or the provider rejected it."""


class Transient(LLMError):
    """A failure that may pass, so the call is tried again."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class TimedOut(Transient):
    """No reply came in time."""


class RateLimited(Transient):
    """The provider asks for fewer requests."""


class Unavailable(Transient):
    """The provider cannot be reached, or has a fault of its own."""


class Refused(LLMError):
    """The model declined to reply."""


class Truncated(LLMError):
    """The reply hit its token limit before it was complete."""


class NoChoice(LLMError):
    """The model named none of the options that it was given."""
