"""A conversation that keeps its causal model, its case and its last question from turn to turn."""

from agentcf.agent.chat.conversation import Conversation, Turn

__all__ = ["Conversation", "Turn"]
