"""Measures how the gateway's cost grows with its servers, and what a noisy server costs the others.

Run: .venv/bin/python -m tests.benchmarks.load [flood] [launch] [search] [reload] [first_launch]
"""

import asyncio
import contextlib
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from gateway import Gateway
from gateway.context import Client, Overrides
from gateway.endpoint.methods import Endpoint
from gateway.runtime.snapshot import Snapshot
from tests.benchmarks.proxy import compare, milliseconds, quiet_child
from tests.benchmarks.wires import Pipe
from tests.support.world import World

TOOLS_EACH = 3


def flood(world):
    world.configure({"kid": quiet_child(world, "kid"), "loud": quiet_child(world, "loud")})

    def during(stream):
        with contextlib.closing(Pipe([*world.program, "serve"], world.env)) as pipe:
            if stream:
                pipe.request("tools/call", {"name": "loud_flood", "arguments": {"stream": stream}})
            return milliseconds(pipe, "kid_echo", summary=statistics.mean)

    subjects = {"quiet": (None,), **{stream: (stream,) for stream in ("stderr", "stdout", "log")}}
    compare("A small call while another child floods, mean ms", during, subjects)


def with_servers(world, count, tools_each=TOOLS_EACH):
    """In search mode, with each server's snapshot in place, as after a first launch."""
    own = World(world.folder / f"{count}x{tools_each}")
    entries = {f"server{number}": {**quiet_child(own, f"s{number}")} for number in range(count)}
    own.configure(entries, expose="search", search={"backend": "onnx"})
    schema = {"type": "object", "properties": {"id": {"type": "string"}}}
    for number, server in enumerate(Gateway.from_config(own.config, home=own.home).registry.servers.values()):
        numbers = range(number * tools_each, (number + 1) * tools_each)
        tools = [{"name": f"get_{n}", "description": f"Read record {n}", "inputSchema": schema} for n in numbers]
        server.snapshots.learn(Snapshot(tools=tools))
    return own


def launch(world):
    def seconds(own):
        started = time.monotonic()
        with contextlib.closing(Pipe([*own.program, "serve"], own.env)) as pipe:
            assert pipe.request("tools/list", {})["tools"]
            return time.monotonic() - started

    subjects = {"no servers": (with_servers(world, 0),), "1,000": (with_servers(world, 1000),)}
    compare("Launch to tools/list in search mode, s", seconds, subjects)


def search(world):
    def search_milliseconds(pipe):
        search = {"name": "gateway_search_tools", "arguments": {"query": "read a record"}}
        while pipe.request("tools/call", search)["structuredContent"]["backend"] != "onnx":
            pass
        started = time.monotonic()
        for _ in range(50):
            pipe.request("tools/call", search)
        return (time.monotonic() - started) * 20

    thousand, one = with_servers(world, 1000), with_servers(world, 1, 1000 * TOOLS_EACH)
    subjects = {"one server": (serve_in(world, one),), "1,000 servers": (serve_in(world, thousand),)}
    compare("A warm search over 3,000 tools, ms", search_milliseconds, subjects)


def serve_in(world, own):
    return world.stack.enter_context(contextlib.closing(Pipe([*own.program, "serve"], own.env)))


def reload(world):
    """From the saved file to the next listing, inside the process, since a gateway looks only twice a second."""

    async def reloading(own):
        gateway, document = Gateway.from_config(own.config, home=own.home), json.loads(own.config.read_text())
        endpoint, times = Endpoint(gateway, Client(gateway.config.workspace, Overrides())), []
        for number in range(9):
            document["mcpServers"]["server0"]["env"] = {"ROUND": str(number)}
            own.config.write_text(json.dumps(document))
            started = time.perf_counter()
            await gateway.registries.reload()
            await endpoint.methods["tools/list"]({}, gateway.caller)
            times.append(time.perf_counter() - started)
        endpoint.close()
        await gateway.close()
        return statistics.median(times) * 1000

    subjects = {f"among {count:,}": (with_servers(world, count),) for count in (10, 1000)}
    compare("Reloading one changed entry, ms", lambda own: asyncio.run(reloading(own)), subjects)


def first_launch(world):
    world.configure({f"s{n}": world.child("s", "--start-work", "0.4") for n in range(30)}, startTimeout=4)
    started = time.monotonic()
    listed = {tool["name"].partition("_")[0] for tool in serve_in(world, world).request("tools/list", {})["tools"]}
    print(f"A first launch of 30 servers of 0.4 s each: {len(listed) - 1} listed in {time.monotonic() - started:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (flood, launch, search, reload, first_launch)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            with (world := World(Path(folder, name))).stack:
                parts[name](world)
