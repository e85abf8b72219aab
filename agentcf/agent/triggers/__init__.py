"""Ask "what if" unprompted, at the moments when the answer is worth having."""

from agentcf.agent.triggers.hooks import Decision, Triggers

__all__ = ["Decision", "Triggers"]
