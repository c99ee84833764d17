"""Run in Hermes's own environment: its MCP client calls the tools of the server `livefire`.

Standard input is a JSON list of [tool, arguments]. Prints {"tools": names, "results": texts}.
"""

import json
import sys

from tools.mcp_tool import discover_mcp_tools, shutdown_mcp_servers
from tools.registry import registry

calls = json.load(sys.stdin)
try:
    tools = discover_mcp_tools()
    results = [registry.dispatch(f"mcp__livefire__{tool}", arguments) for tool, arguments in calls]
finally:
    shutdown_mcp_servers()
print(json.dumps({"tools": tools, "results": results}))
