"""The speed of find_all: `.venv/bin/python -m tests.benchmarks.parsing_speed CORPUS`.

It takes the page in CORPUS/products that is nearest to 500 KB, and ten copies of its body for a 5 MB one.
"""

import argparse
import gc
import gzip
import itertools
import re
import sys
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import anyio
from bs4 import BeautifulSoup

from gateway_common.cpu import run_cpu
from gateway_common.reading.page import Page
from gateway_parsing.html.elements import find_elements
from tests.support.client import StdioClient, value

SELECTOR = "div a[href]"
ROUNDS = 15


def tenfold(html):
    start, end = re.search(r"<body[^>]*>", html).end(), html.rindex("</body>")
    head = re.sub(r"</?(?:html|head|body)\b[^>]*>|<!doctype[^>]*>", "", html[:start], flags=re.IGNORECASE)
    return html[:end] + (head + html[start:end]) * 9 + html[end:]


async def with_soup(html):
    found = BeautifulSoup(html, "lxml").select(SELECTOR)
    return [{"tag": node.name, "text": node.get_text(" ", strip=True), **node.attrs} for node in found]


async def in_process(html):
    return find_elements(Page(html), SELECTOR, None)


async def through_a_worker(html):
    return await run_cpu(find_elements, Page(html), SELECTOR, None)


async def milliseconds(works, pages):
    """The fastest round of each. All take turns, so that other load on the machine hits them alike."""
    times = defaultdict(list)
    for _, work, html in itertools.product(range(ROUNDS), works, pages):
        gc.collect()  # Or one way would pay for the last one's garbage.
        start = time.perf_counter()
        await work(html)
        times[work, html].append((time.perf_counter() - start) * 1000)
    return {work.__name__: [min(times[work, html]) for html in pages] for work in works}


async def main(corpus):
    saved = [gzip.decompress(path.read_bytes()) for path in (corpus / "products").glob("*.html.gz")]
    html = min(saved, key=lambda page: abs(len(page) - 500_000)).decode()
    pages = [html, tenfold(html)]
    for page in pages:
        print(f"{len(page.encode()):,} bytes, {len(await in_process(page)):,} matches")
    with closing(StdioClient([sys.executable, "-m", "gateway_parsing"])) as server:
        server.open()

        async def over_stdio(html):
            assert value(server.call("find_all", {"html": html, "selector": SELECTOR}))

        times = await milliseconds([with_soup, in_process, through_a_worker, over_stdio], pages)
    for name, (small, large) in times.items():
        print(f"{name:17} {small:7.1f} ms {large:7.1f} ms   {large / small:4.1f} times as long")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    anyio.run(main, parser.parse_args().corpus)
