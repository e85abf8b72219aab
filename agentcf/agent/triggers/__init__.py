"""Ask "what if" unprompted, at the moments when the answer is worth having."""

from agentcf.agent.triggers.guard import GuardError
from agentcf.agent.triggers.hooks import Decision, Triggers

__all__ = ["Decision", "GuardError", "Triggers"]
