"""Quality and speed of tool search: `.venv/bin/python -m tests.benchmarks.search DATA`.

DATA holds a folder for each set, with two files:
  catalog.json    {"server": [{"name", "description", "inputSchema"}, ...]}
  queries.jsonl   one {"query": "...", "relevant": ["server.tool", ...]} a line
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
from pathlib import Path
from statistics import mean, median

from gateway.tools.search import Document, ToolSearch
from gateway.tools.search._embedder import Embedder
from tests.support.client import text
from tests.support.world import World

SHORT_QUERIES = ["read a file", "what o'clock is it in Tokyo", "send an email", "take a screenshot", "git_log"]
COLD_RUNS = 7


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
    return [json.loads(line) for line in (folder / "queries.jsonl").read_bytes().splitlines() if line.strip()]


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


async def rank_of_first_hit(search, backend, tools, case):
    ranking = await find(search, backend, tools, case["query"])
    return next((rank for rank, tool in enumerate(ranking.documents, 1) if tool.name in case["relevant"]), float("inf"))


def figures(ranks):
    return [*(100 * mean(rank <= top for rank in ranks) for top in (1, 5, 10)), mean(1 / rank for rank in ranks)]


def print_row(label, values):
    print(f"{label:<24}{values[0]:7.1f}{values[1]:7.1f}{values[2]:8.1f}{values[3]:8.3f}", flush=True)


async def quality(search, backend, sets):
    print(f"{'':<24}  hit@1  hit@5  hit@10  MRR@10")
    ranks, typo_ranks = [], []
    for folder in sets:
        tools, cases, chance = read_tools(folder), read_queries(folder), random.Random(0)
        mistyped = [{**case, "query": with_typo(case["query"], chance)} for case in cases]
        ranks.append([await rank_of_first_hit(search, backend, tools, case) for case in cases])
        typo_ranks.append([await rank_of_first_hit(search, backend, tools, case) for case in mistyped])
        print_row(folder.name, figures(ranks[-1]))
    for label, groups in {
        "mean": ranks,
        "mean, lines 1, 3, 5 ...": [group[::2] for group in ranks],
        "mean, lines 2, 4, 6 ...": [group[1::2] for group in ranks],
        "mean, with a typo": typo_ranks,
    }.items():
        print_row(label, [mean(column) for column in zip(*map(figures, groups), strict=True)])


async def warm_speed(search, options, folder):
    tools, backend = read_tools(folder), options.backend
    await find(search, backend, tools, "warm up")
    yardstick = Embedder(options.cache, backend, options.model, lambda *_: None)  # A bare embedding has no public door.
    yardstick.load(may_download=False)
    model = yardstick.model
    for label, queries in {
        "the set's": [case["query"] for case in read_queries(folder)],
        "short": SHORT_QUERIES * 20,
    }.items():
        embedding, searching = [], []
        for query in queries:
            started = time.perf_counter()
            model.embed_query(query, [])
            embedded = time.perf_counter()
            await search.search(tools, query)
            embedding.append(embedded - started)
            searching.append(time.perf_counter() - embedded)
        whole, part = median(searching) * 1000, median(embedding) * 1000
        ratio = f"{whole / part:.2f} x the embedding ({part:.1f} ms)"
        print(f"warm, {len(tools)} tools, {label} queries: {whole:.1f} ms, {ratio}")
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
    if not sets:
        sys.exit(f"{options.data} holds no folder with a catalog.json.")
    await quality(search, options.backend, sets)
    largest = max(sets, key=lambda folder: len(read_tools(folder)))
    if options.backend != "keyword":
        await warm_speed(search, options, largest)
    search.close()
    for folder in sets:
        world = behind_a_gateway(options, folder, scratch)
        context_cost(world, folder)
        if folder == largest:
            cold_speed(world)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--backend", default="onnx")
    parser.add_argument("--model")
    parser.add_argument("--cache", type=Path, help="keeps the model and the embeddings between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.cache = options.cache or Path(scratch, "cache")
        options.cache.mkdir(parents=True, exist_ok=True)
        asyncio.run(run(options, Path(scratch)))


if __name__ == "__main__":
    main()
