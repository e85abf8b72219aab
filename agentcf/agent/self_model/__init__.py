"""A causal model of the agent's own pipeline, fitted to its experiments, replays and episodes."""

from agentcf.agent.self_model.edges import Edge
from agentcf.agent.self_model.fitted import SelfModel
from agentcf.agent.self_model.surprises import Hypothesis

__all__ = ["Edge", "Hypothesis", "SelfModel"]
