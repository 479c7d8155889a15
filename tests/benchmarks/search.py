"""Quality and speed of tool search: `.venv/bin/python -m tests.benchmarks.search DATA`.

DATA holds a folder for each set, with two files:
  catalog.json    {"server": [{"name", "description", "inputSchema"}, ...]}
  queries.jsonl   one {"query": "...", "relevant": ["server.tool", ...]} a line

To judge a change, run it with `--save FILE` before and with `--against FILE` after.
"""

import argparse
import asyncio
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from gateway.tools.search import Document, ToolSearch
from gateway.tools.search._embedder import Embedder
from gateway.tools.search._search import DEFAULT_MODELS
from tests.support.client import text
from tests.support.world import World

SHORT_QUERIES = ["read a file", "what o'clock is it in Tokyo", "send an email", "take a screenshot", "git_log"]
COLD_RUNS = 7
RESAMPLES = 2000
PARTS = ["quality", "typos", "speed", "gateway"]


def read_tools(folder):
    catalog = json.loads((folder / "catalog.json").read_bytes())
    return [
        Document(
            name=f"{server}.{tool['name']}",
            server=server,
            tool=tool["name"],
            description=tool.get("description") or "",
            input_schema=tool.get("inputSchema") or {},
            listed_name=f"{server}_{tool['name']}",
        )
        for server, tools in catalog.items()
        for tool in tools
    ]


def read_queries(folder):
    """Without those that no tool fits."""
    cases = [json.loads(line) for line in (folder / "queries.jsonl").read_bytes().splitlines() if line.strip()]
    return [case for case in cases if case["relevant"]]


def with_typo(query, chance):
    """Swaps two letters inside the longest word."""
    word = max(re.findall(r"[A-Za-z]+", query), key=len, default="")
    if len(word) < 5:
        return query
    at = chance.randrange(1, len(word) - 1)
    return query.replace(word, word[:at] + word[at + 1] + word[at] + word[at + 2 :], 1)


async def find(search, backend, tools, query):
    ranking = await search.search(tools, query)
    if ranking.backend != backend:
        sys.exit(ranking.note)
    return ranking


async def rank_of_first_hit(search, backend, tools, query, relevant):
    """Each copy of a tool takes a place, although they are shown as one hit."""
    found = (await find(search, backend, tools, query)).documents[:10]
    return next((rank for rank, tool in enumerate(found, 1) if tool.name in relevant), float("inf"))


def scores(ranks):
    """A row for each query: hit@1 and hit@5 in percent, and the reciprocal rank."""
    ranks = np.array(ranks)
    return np.column_stack([100 * (ranks <= 1), 100 * (ranks <= 5), 1 / ranks])


def paired_difference(now, before):
    """The mean over the sets, and its 95% interval when each set's queries are drawn again."""
    chance, differences = np.random.default_rng(0), [scores(a) - scores(b) for a, b in zip(now, before, strict=True)]
    drawn = np.mean([chance.choice(one, (RESAMPLES, len(one))).mean(axis=1) for one in differences], axis=0)
    return np.mean([one.mean(axis=0) for one in differences], axis=0), *np.percentile(drawn, [2.5, 97.5], axis=0)


def print_row(label, names, ranks, earlier):
    first, five, reciprocal = np.mean([scores(ranks[name]).mean(axis=0) for name in names], axis=0)
    row = f"{label:<28}{first:7.1f}{five:7.1f}{reciprocal:8.3f}"
    if all(name in earlier for name in names):
        _, five, reciprocal = np.transpose(paired_difference(*([run[n] for n in names] for run in (ranks, earlier))))
        row += "   hit@5 {:+.1f} ({:+.1f} to {:+.1f}), MRR {:+.3f} ({:+.3f} to {:+.3f})".format(*five, *reciprocal)
    print(row, flush=True)


async def quality(search, options, sets):
    print(f"{'':<28}  hit@1  hit@5  MRR@10")
    ranks, earlier = {}, json.loads(options.against.read_bytes()) if options.against else {}
    for suffix in [suffix for part, suffix in (("quality", ""), ("typos", ", with a typo")) if part in options.parts]:
        for folder in sets:
            tools, chance, name = read_tools(folder), random.Random(0), folder.name + suffix
            ranks[name] = []
            for case in read_queries(folder):
                query = with_typo(case["query"], chance) if suffix else case["query"]
                ranks[name].append(await rank_of_first_hit(search, options.backend, tools, query, case["relevant"]))
            print_row(name, [name], ranks, earlier)
        print_row(f"mean{suffix}", [folder.name + suffix for folder in sets], ranks, earlier)
    if options.save:
        options.save.write_text(json.dumps(ranks))


def clocks():
    """Milliseconds on the wall, and of CPU with that of the search process. Only the latter holds under load."""
    children = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))
    return 1000 * np.array([time.perf_counter(), time.process_time() + children])


async def warm_speed(search, options, folder):
    tools, backend = read_tools(folder), options.backend
    await find(search, backend, tools, "warm up")
    # A bare embedding has no public door.
    names = options.model or [DEFAULT_MODELS[backend]]
    yardsticks = [Embedder(options.cache, backend, name, lambda *_: None) for name in names]
    for yardstick in yardsticks:
        yardstick.load(may_download=False)
    for label, queries in {
        "the set's": [case["query"] for case in read_queries(folder)],
        "short": SHORT_QUERIES * 60,
    }.items():
        started = clocks()
        for query, yardstick in product(queries, yardsticks):
            yardstick.model.embed_query(query)
        embedded = clocks()
        for query in queries:
            await search.search(tools, query)
        for clock, whole, part in zip(("wall", "CPU"), clocks() - embedded, embedded - started, strict=True):
            ratio = f"{whole / part:.2f} x the embedding"
            print(f"warm, {len(tools)} tools, {label} queries, {clock}: {whole / len(queries):.1f} ms, {ratio}")
    for yardstick in yardsticks:
        yardstick.stop()


def behind_a_gateway(options, folder, scratch):
    """A home whose servers have the set's tools, and whose search shares the benchmark's model and embeddings."""
    world = World(scratch / folder.name)
    catalog = json.loads((folder / "catalog.json").read_bytes())
    servers = {name: world.child(f"s{number}", tools=tools) for number, (name, tools) in enumerate(catalog.items())}
    world.configure(servers, search={"backend": options.backend, "model": options.model})
    (world.home / "cache").mkdir(parents=True)
    (world.home / "cache/search").symlink_to(options.cache.resolve())
    world.run("servers", "refresh", "--all")
    world.run("tools", "search", "warm up")
    return world


def context_cost(world, folder):
    with world.stack:
        everything, searching = (world.connect("--expose", mode) for mode in ("all", "search"))
        lists = [len(json.dumps(client.request("tools/list"))) for client in (everything, searching)]
        hits = [
            len(text(searching.call("gateway_search_tools", {"query": case["query"]}))) for case in read_queries(folder)
        ]
        taught = len(searching.hello["instructions"].encode())
    print(f"{folder.name}: tools/list {lists[0]} characters, {lists[1]} in search mode; instructions {taught} bytes")
    print(f"{folder.name}: ten hits {median(hits):.0f} characters, at most {max(hits)}")


def seconds_to_run(world, *arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, env=world.env, capture_output=True)
    return time.perf_counter() - started


def cold_speed(world):
    search = ["-m", "gateway", "tools", "search", SHORT_QUERIES[0]]
    runs = [(seconds_to_run(world, *search), seconds_to_run(world, "-c", "import mcp")) for _ in range(COLD_RUNS)]
    cold, yardstick = map(median, zip(*runs, strict=True))
    print(f"cold `gateway tools search`: {cold:.2f} s, {cold / yardstick:.2f} x `import mcp` ({yardstick:.2f} s)")


async def run(options, scratch):
    search = ToolSearch(options.cache, options.backend, options.model)
    sets = sorted(path.parent for path in options.data.glob("*/catalog.json"))
    sets = [folder for folder in sets if folder.name in options.sets] if options.sets else sets
    if not sets:
        sys.exit(f"{options.data} holds no folder with a catalog.json.")
    await quality(search, options, sets)
    largest = max(sets, key=lambda folder: len(read_tools(folder)))
    if "speed" in options.parts and options.backend != "keyword":
        await warm_speed(search, options, largest)
    search.close()
    for folder in sets if "gateway" in options.parts else ():
        world = behind_a_gateway(options, folder, scratch)
        context_cost(world, folder)
        if folder == largest:
            cold_speed(world)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--backend", default="onnx")
    parser.add_argument("--model", nargs="+")
    parser.add_argument("--sets", nargs="+", help="the folders of DATA to use; default: all")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--save", type=Path, help="writes each query's rank")
    parser.add_argument("--against", type=Path, help="prints the paired difference from a saved run")
    parser.add_argument("--cache", type=Path, help="keeps the model and the embeddings between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.cache = options.cache or Path(scratch, "cache")
        options.cache.mkdir(parents=True, exist_ok=True)
        asyncio.run(run(options, Path(scratch)))


if __name__ == "__main__":
    main()
