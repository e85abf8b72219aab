"""An agent's everyday tools, each defined once and offered to OpenAI, Anthropic, MCP and the frameworks."""

from agentcf.tools.toolset import Toolset

__all__ = ["Toolset"]
