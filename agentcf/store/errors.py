"""The ways in which the store refuses."""

from agentcf.errors import AgentCFError


class StoreError(AgentCFError):
    """The database cannot be used, or does not take what it was given."""
