"""The peer in the benchmarks: a FastMCP proxy that starts its children together and keeps them connected.

FastMCP's default proxy reconnects for every call, which would flatter the gateway. Arguments: a config, and a port
to serve HTTP in place of stdio.
"""

import asyncio
import contextlib
import json
import sys
from pathlib import Path

from fastmcp import Client, FastMCP
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy


async def serve(config, port=None):
    proxy = FastMCP("peer")
    entries = json.loads(Path(config).read_text())["mcpServers"]
    async with contextlib.AsyncExitStack() as stack:
        connecting = [Client(StdioTransport(entry["command"], entry["args"])) for entry in entries.values()]
        for name, client in zip(
            entries, await asyncio.gather(*map(stack.enter_async_context, connecting)), strict=True
        ):
            proxy.mount(create_proxy(client), namespace=name)
        http = {"transport": "http", "port": int(port), "log_level": "warning"} if port else {}
        await proxy.run_async(show_banner=False, **http)


asyncio.run(serve(*sys.argv[1:]))
