"""Serves saved search replies from loopback, and scores what the search server makes of them through the gateway.

    python -m tests.benchmarks.serp FOLDER

FOLDER holds the gzipped replies and expected.jsonl, whose lines have file, engine, status and results (title, url).
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from tests.servers.search.engines import PATHS, config_for
from tests.servers.support.site import Site
from tests.support.world import World

LIMIT = 10


def query_of(reply):
    """The one that the page echoes, since Bing's hits are checked against it."""
    box = LexborHTMLParser(reply).css_first("input[name=q][value]")
    return (box and box.attrs["value"]) or "query"


def f1(found, expected):
    found, expected = ({(hit["title"], hit["url"]) for hit in hits} for hits in (found, expected))
    return 2 * len(found & expected) / (len(found) + len(expected)) if found or expected else 1.0


def main(folder):
    cases = [json.loads(line) for line in (folder / "expected.jsonl").read_text(encoding="utf-8").splitlines()]
    right = 0
    with tempfile.TemporaryDirectory() as scratch, Site() as site, (world := World(Path(scratch))).stack:
        entry = {"use": "search", "config": config_for(site, cooldown_s=0)}
        client = world.configure({"search": entry}, autoDownload=True).connect()
        for case in cases:
            engine, reply = case["engine"].partition("-")[0], gzip.decompress((folder / case["file"]).read_bytes())
            site.add(PATHS[engine], reply)
            arguments = {"query": query_of(reply), "limit": LIMIT, "engine_order": [engine]}
            outcome = client.call("search.web_search", arguments)["structuredContent"]
            status, hits = outcome["attempts"][0]["status"], outcome["results"]
            score = f1(hits, case["results"][:LIMIT])
            right += status == case["status"] and score == 1
            print(f"{case['file']:32} {status:12} expected {case['status']:12} {len(hits):2} hits  F1 {score:.2f}")
    print(f"{right} of {len(cases)} have the right status and the right first {LIMIT} results")
    return right == len(cases)


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1])) else 1)
