"""Each tool defined once, for OpenAI, Anthropic, MCP and agent frameworks."""
