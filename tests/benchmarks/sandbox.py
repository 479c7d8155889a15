"""What the sandbox adds to a Node.js server's start and to a call: `.venv/bin/python -m tests.benchmarks.sandbox`.

One gateway runs the memory server under each kind of sandbox, and they take turns, so that all see the same load.
A start is the time of the first call after the server was stopped.
"""

import argparse
import asyncio
import json
import tempfile
import time
from pathlib import Path
from statistics import median

from gateway import Gateway
from tests.support import pins

SANDBOXES = {"none": False, "true": True, "offline": {"network": False}, "domains": {"network": ["localhost"]}}
CALLS_PER_ROUND = 50


async def timed_call(gateway, server):
    began = time.perf_counter()
    await gateway.call(f"{server}.read_graph")
    return 1000 * (time.perf_counter() - began)


async def measure(folder, rounds):
    entry = {"command": "npx", "args": ["-y", pins.MEMORY], "protocol": "legacy", "cache": False}
    servers = {name: {**entry, "sandbox": sandbox} for name, sandbox in SANDBOXES.items()}
    settings = {"autoDownload": True, "search": {"backend": "keyword"}}
    (folder / "config.json").write_text(json.dumps({"mcpServers": servers, "mcpSettings": settings}))
    starts, calls = {name: [] for name in servers}, {name: [] for name in servers}
    async with Gateway.from_config(folder / "config.json", home=folder / "home") as gateway:
        for name in servers:
            await timed_call(gateway, name)
        for _ in range(rounds):
            for name in servers:
                await gateway.manager.stop(name, gateway.caller)
                starts[name].append(await timed_call(gateway, name))
            for name in list(servers) * CALLS_PER_ROUND:
                calls[name].append(await timed_call(gateway, name))
    return starts, calls


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    with tempfile.TemporaryDirectory() as folder:
        starts, calls = asyncio.run(measure(Path(folder), parser.parse_args().rounds))
    print(f"{'sandbox':10}{'start, ms':>12}{'ratio':>8}{'call, ms':>12}")
    for name in SANDBOXES:
        ratio = median(one / plain for one, plain in zip(starts[name], starts["none"], strict=True))
        print(f"{name:10}{median(starts[name]):12.0f}{ratio:8.2f}{median(calls[name]):12.2f}")


if __name__ == "__main__":
    main()
