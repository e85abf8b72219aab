"""The ways in which beliefs and bundles refuse."""

from agentcf.errors import AgentCFError


class BeliefError(AgentCFError):
    """A belief, a decision or its feedback is unknown, or cannot be taken as given."""


class BadWeights(BeliefError):
    """Weights do not share out a decision among the beliefs that it consulted."""


class IgnoredEdits(UserWarning):
    """An imported table differs from beliefs that the store already has."""
