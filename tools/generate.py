"""Write the tools' schemas and the MCP clients' set-ups beside this file: `make schemas`."""

import json
from pathlib import Path

import agentcf
from agentcf.tools.server import listing


def files() -> dict[str, str]:
    toolset = agentcf.Toolset()
    server = {"command": "agentcf", "args": ["mcp"]}
    values = {
        "openai-chat.json": toolset.openai(),
        "openai-responses.json": toolset.openai_responses(),
        "anthropic.json": toolset.anthropic(),
        "mcp.json": listing(toolset._tools.values()).model_dump(by_alias=True, exclude_unset=True),
        "clients/mcp-servers.json": {"mcpServers": {"agentcf": server}},
        "clients/vscode.json": {"servers": {"agentcf": {"type": "stdio", **server}}},
    }
    texts = {name: json.dumps(value, indent=2) + "\n" for name, value in values.items()}
    settings = "".join(f"{key} = {json.dumps(value)}\n" for key, value in server.items())
    return texts | {"clients/codex.toml": f"[mcp_servers.agentcf]\n{settings}"}


if __name__ == "__main__":
    for name, text in files().items():
        path = Path(__file__).parent / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
