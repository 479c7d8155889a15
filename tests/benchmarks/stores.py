"""Measures what large results and workflows cost the gateway and its other callers.

Run: .venv/bin/python -m tests.benchmarks.stores [stall] [memory] [paging] [storing]
"""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from gateway.stores.results import LocalResults
from tests.support.client import code, text, value
from tests.support.world import World


def milliseconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - started) * 1000


def connect(world, **keys):
    client = world.configure({"kid": world.child("kid", **keys), "other": world.child("other")}).connect()
    for name in ("kid_echo", "other_echo"):
        client.call(name, {"text": "warm"})
    return client


def start_workflow(client, *steps, **inputs):
    schema = {"type": "object", "properties": dict.fromkeys(inputs, True)}
    definition = {"steps": steps, "inputSchema": schema}
    return client.start("gateway_run_workflow", {"definition": definition, "inputs": inputs})


def stall(world):
    client = connect(world, maxResultChars=1000)
    rows = json.dumps([{"id": number, "price": number * 7919 % 1000} for number in range(100_000)])
    ref = value(client.call("kid_echo", {"text": rows}))["ref"]
    load = {"tool": "kid.echo", "arguments": {"text": ref}, "output": "rows"}
    sort = {"repeat": 3, "value": "{{ sort_by(rows[?price > `100`], &price) }}", "output": "sorted"}
    started, times = time.perf_counter(), []
    running = start_workflow(client, load, sort, {"value": "{{ length(sorted) }}"})
    while not client.has_reply(running):
        times.append(milliseconds(client.call, "other_echo", {"text": "hi"}))
        time.sleep(0.01)
    assert value(client.wait(running)) == {"result": 89_900}
    print(f"Filtering and sorting 100,000 rows three times took {time.perf_counter() - started:.1f} s.")
    print(f"Other calls meanwhile: median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms.")


def memory(world):
    client = connect(world)
    gateway = psutil.Process(client.process.pid)
    page = {"tool": "kid.blob", "arguments": {"size": 1, "unit": json.dumps([7, "x" * 200_000])}, "output": "page"}
    for count in (20, 2000):
        loop = {"forEach": {"from": 1, "to": count}, "steps": [page], "value": "{{ page[0] }}"}
        running, peak = start_workflow(client, loop), 0
        while not client.has_reply(running):
            peak = max(peak, gateway.memory_info().rss)
            time.sleep(0.01)
        assert value(client.wait(running)) == {"result": [7] * count}
        print(f"One number from each of {count:,} results of 200 KB: at most {peak >> 20} MB.")
    loop = {"forEach": {"from": 1, "to": 1000}, "tool": "kid.blob", "arguments": {"size": 1_000_000}}
    refusal = client.wait(start_workflow(client, loop))
    print(f"Keeping 1,000 results of 1 MB: {code(refusal)}. {text(refusal).splitlines()[-1]}")


def paging(world):
    client = connect(world, maxResultChars=1000)
    for size in (500_000, 50_000_000):
        ref = value(client.call("kid_blob", {"size": size}))["ref"]
        pages = [{"ref": ref, "offset": offset} for offset in range(0, size, size // 20)]
        first, *later = (milliseconds(client.call, "gateway_read_result", page) for page in pages)
        print(f"Paging {size:,} characters: first page {first:.1f} ms, later ones {statistics.median(later):.2f} ms.")


def storing(world):
    async def median(store, size, count):
        times = []
        for _ in range(count):
            started = time.process_time()
            await store.put(str(time.time_ns()), "me", b"x" * size)
            times.append((time.process_time() - started) * 1000)
        return statistics.median(times)

    async def measure():
        store = LocalResults(world.folder)
        empty = await median(store, 25_000, 200)
        await median(store, 25_000, 22_000)
        full = await median(store, 25_000, 200)
        print(f"CPU time to store 25 KB: {empty:.2f} ms in an empty store, {full:.2f} ms in a full one.")
        await store.close()

    asyncio.run(measure())


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (stall, memory, paging, storing)}
    for name in sys.argv[1:] or measures:
        with tempfile.TemporaryDirectory() as folder, (world := World(Path(folder))).stack:
            measures[name](world)
