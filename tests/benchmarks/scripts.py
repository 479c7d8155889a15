"""Measures small calls from a script against the same calls from a client, and what an endless loop costs others.

Run: .venv/bin/python -m tests.benchmarks.scripts
"""

import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.benchmarks.stores import connect, milliseconds
from tests.support.client import value
from tests.support.world import World

CALLS = 1000
ROUNDS = 5
IN_TURN = f"for n in range({CALLS}): await call('kid.echo', text='hi')"
GATHERED = f"len(await asyncio.gather(*[call('kid.echo', text='hi') for n in range({CALLS})]))"


def compare(client):
    def from_client(*request):
        for _ in range(CALLS):
            client.call(*request)

    def from_script(code, calls=CALLS):
        assert value(client.call("gateway_run_script", {"code": code}))["calls"] == calls

    print(f"The first script, which loads Monty: {milliseconds(from_script, '1', 0):.0f} ms")
    ways = {
        "An empty script": (from_script, "1", 0),
        "A bare client": (from_client, "kid_echo", {"text": "hi"}),
        "A bare client in search mode": (
            from_client,
            "gateway_call_tool",
            {"name": "kid.echo", "arguments": {"text": "hi"}},
        ),
        "A script": (from_script, IN_TURN),
        "A script with gather": (from_script, GATHERED),
    }
    rounds = [[milliseconds(*way) for way in ways.values()] for _ in range(ROUNDS)]
    for name, times in zip(ways, zip(*rounds, strict=True), strict=True):
        print(f"{name}: median {statistics.median(times):.0f} ms, best {min(times):.0f} ms")


async def compare_through_the_sdk(world):
    program, *arguments = world.program
    async with Client(StdioServerParameters(command=program, args=[*arguments, "serve"], env=world.env)) as client:

        async def timed(name, arguments, count):
            started = time.perf_counter()
            for _ in range(count):
                assert not (await client.call_tool(name, arguments)).is_error
            return (time.perf_counter() - started) * 1000

        await timed("gateway_run_script", {"code": "await call('kid.echo', text='warm')"}, 1)
        ways = ("kid_echo", {"text": "hi"}, CALLS), ("gateway_run_script", {"code": IN_TURN}, 1)
        rounds = [[await timed(*way) for way in ways] for _ in range(ROUNDS)]
    direct, scripted = map(statistics.median, zip(*rounds, strict=True))
    print(f"The Python SDK's client: median {direct:.0f} ms, and its script {scripted:.0f} ms")


def beside_an_endless_loop(client):
    def small_call():
        return statistics.median(milliseconds(client.call, "other_echo", {"text": "hi"}) for _ in range(CALLS))

    quiet = small_call()
    looping = client.start("gateway_run_script", {"code": "while True: pass"})
    time.sleep(0.5)
    print(f"A small call: {quiet:.2f} ms, and {small_call():.2f} ms beside an endless loop")
    client.cancel(looping)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, (world := World(Path(folder))).stack:
        connected = connect(world)
        compare(connected)
        beside_an_endless_loop(connected)
        asyncio.run(compare_through_the_sdk(world))
        print(f"Load average: {os.getloadavg()[0]:.1f}")
