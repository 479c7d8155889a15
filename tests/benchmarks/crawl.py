"""The crawl server's speed and memory: `.venv/bin/python -m tests.benchmarks.crawl [FOLDER]`.

FOLDER is a manual as HTML, such as `/usr/share/doc/python3.11/html` from Debian's python3.11-doc. It is served on
loopback, and stored as Markdown by the crawl server and by a Scrapy spider that calls the same conversion. Both times
include the start of the process. Memory is measured on generated sites of 500 and 5,000 pages.
"""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import anyio
import psutil
from uv import find_uv_bin

from tests.servers.support.client import connect
from tests.support import pins
from tests.support.namespace import loopback_only
from tests.support.world import eventually, free_port, is_listening

CONFIG = {"allow_localhost": True, "host_delay": 0}


@contextmanager
def served(folder):
    port = free_port()
    command = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "--directory", folder, str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()


async def crawl(url, title, *, again=False):
    """Prints the time, and the peak memory of the server's own process and of it with its workers."""
    others, started, peaks = set(psutil.Process().children()), time.monotonic(), [0, 0]
    async with connect("gateway_crawl", CONFIG) as server:
        (process,) = set(psutil.Process().children()) - others

        async def watch():
            while True:
                with suppress(psutil.NoSuchProcess):
                    sizes = [each.memory_info().rss / 1e6 for each in (process, *process.children())]
                    peaks[:] = max(peaks[0], sizes[0]), max(peaks[1], sum(sizes))
                await anyio.sleep(0.25)

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch)
            report = await server.call("crawl", url=url, name="it", max_pages=100_000)
            tasks.cancel_scope.cancel()
        assert report["complete"], report["warnings"]
        memory = f"{peaks[0]:.0f} MB, {peaks[1]:.0f} MB with workers"
        cpu = sum(sum(each.cpu_times()[:2]) for each in (process, *process.children()))
        show(
            title,
            report["pages"],
            time.monotonic() - started,
            cpu,
            memory,
        )
        if again:
            started = time.monotonic()
            report = await server.call("crawl", url=url, name="it", max_pages=100_000)
            print(f"  A second run: {time.monotonic() - started:.1f} s, {len(report['changed'])} changed", flush=True)


def scrapy(url, packages, output):
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    spider = Path(__file__).with_name("scrapy_spider.py")
    subprocess.run([sys.executable, "-P", spider, packages, url, output], check=True)
    seconds, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    show("Scrapy", output.read_bytes().count(b"\n"), seconds, sum(after[:2]) - sum(before[:2]))


def show(title, pages, seconds, cpu, more=""):
    print(f"{title}: {pages:,} pages in {seconds:.1f} s, {cpu:.1f} s of CPU. {more}", flush=True)


def generate(folder, count):
    """Each page has 300 words and links to ten others."""
    folder.mkdir()
    draw = random.Random(1)
    words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 9))) for _ in range(20_000)]
    names = ["index", *range(1, count)]
    for number, name in enumerate(names):
        links = "".join(f"<a href={each}.html>{each}</a> " for each in names[10 * number + 1 :][:10])
        text = "".join(f"<p>{' '.join(draw.choices(words, k=100))}.</p>" for _ in range(3))
        (folder / f"{name}.html").write_text(
            f"<title>{name}</title><nav>{links}</nav><main><h1>{name}</h1>{text}</main>"
        )
    return folder


def main(manual, sizes):
    with tempfile.TemporaryDirectory() as scratch:
        if manual:
            packages = Path(scratch, "packages")
            install = ["pip", "install", "--quiet", "--compile-bytecode", "--python", sys.executable]
            subprocess.run([find_uv_bin(), *install, "--target", packages, pins.SCRAPY], check=True)
            with loopback_only(), served(manual) as url:
                scrapy(url, packages, Path(scratch, "pages.jsonl"))
                anyio.run(lambda: crawl(url, "crawl", again=True))
        for count in sizes:
            with served(generate(Path(scratch, str(count)), count)) as url:
                anyio.run(crawl, url, "Generated")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--sizes", type=int, nargs="*", default=[500, 5000], help="of the generated sites")
    options = parser.parse_args()
    main(options.folder, options.sizes)
