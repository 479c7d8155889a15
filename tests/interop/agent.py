"""An agent of the OpenAI Agents SDK. Its arguments are the launch line of its MCP server."""

import asyncio
import sys

from agents import Agent, Runner, set_tracing_disabled
from agents.mcp import MCPServerStdio


async def main():
    set_tracing_disabled(True)
    launch = {"command": sys.argv[1], "args": sys.argv[2:]}
    async with MCPServerStdio(launch, client_session_timeout_seconds=240) as server:
        result = await Runner.run(Agent(name="test", model="stand-in", mcp_servers=[server]), "Use the tool.")
    print(result.final_output)


asyncio.run(main())
