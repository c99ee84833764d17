"""The two ways in which a model reaches a hunt."""

import os
import shlex

from inspect_ai.tool import MCPServer, Tool, ToolError, mcp_server_stdio, tool
from inspect_ai.util import subprocess

CLI_TOOL = "livefire_data"


def mcp_arm(server: list[str]) -> MCPServer:
    # A rootless or remote container engine is found through the environment.
    environment = dict(os.environ)
    return mcp_server_stdio(name="livefire", command=server[0], args=server[1:], env=environment)


@tool(name=CLI_TOOL)
def cli_arm(agent: list[str]) -> Tool:
    """`agent` ends in `agent --`, so the model's words can change no option."""

    async def execute(arguments: str, stdin: str = "") -> str:
        """Run the program livefire-data.

        Args:
            arguments: What follows the program's name, quoted as for a POSIX shell. No shell runs
                it, so there are no pipes or variables.
            stdin: The program's standard input.
        """
        try:
            words = shlex.split(arguments)
            if "\0" in arguments:
                raise ValueError("it has a NUL character")
            # The help's usage lines start with the program's name.
            words = words[1:] if words[:1] == ["livefire-data"] else words
            done = await subprocess([*agent, *words], input=stdin.encode())
        except (ValueError, OSError) as error:
            raise ToolError(f"The command line cannot be used: {error}") from error
        if not done.success:
            raise ToolError((done.stdout or done.stderr).strip())
        return done.stdout.strip()

    return execute
