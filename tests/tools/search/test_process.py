"""The process that holds the model and the indexes."""

import asyncio
import subprocess
import sys

import psutil
import pytest

from tests.tools.search.catalog import TOOLS, names, tool

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

PATIENCE_SECONDS = 60


def workers(folder):
    """Whoever their parent is by now."""
    return [one for one in psutil.process_iter(["cmdline"]) if str(folder) in (one.info["cmdline"] or ())]


async def ended(processes):
    assert processes
    async with asyncio.timeout(PATIENCE_SECONDS):
        for process in processes:
            try:
                while process.status() != psutil.STATUS_ZOMBIE:
                    await asyncio.sleep(0.02)
            except psutil.NoSuchProcess:
                pass


async def test_it_is_let_go_when_idle_and_only_a_search_brings_it_back(open_search, folder):
    search = open_search(folder, idle_seconds=2)
    before = await search.search(TOOLS, "will it rain")
    await ended(workers(folder))
    search.prepare([*TOOLS, tool("words.translate")])
    assert not workers(folder)
    assert (await search.search(TOOLS, "will it rain"), before.backend) == (before, "onnx")


async def test_closing_ends_it(open_search, tmp_path):
    search = open_search(tmp_path, "keyword")
    await search.search(TOOLS, "weather")
    running = workers(tmp_path)
    search.close()
    await ended(running)


async def test_a_search_survives_its_death(open_search, tmp_path):
    search = open_search(tmp_path, "keyword")
    before = await search.search(TOOLS, "weather")
    workers(tmp_path)[-1].kill()
    assert await search.search(TOOLS, "weather") == before


async def test_a_model_that_crashes_it_gives_way_to_keywords(open_search, folder, tmp_path, monkeypatch):
    (tmp_path / "onnxruntime.py").write_text("import os; os._exit(1)")
    monkeypatch.syspath_prepend(tmp_path)
    ranking = await open_search(folder).search(TOOLS, "weather")
    assert (names(ranking), ranking.backend) == (["weather.forecast"], "keyword")
    assert "The search model failed" in ranking.note


async def test_more_lists_than_it_keeps_are_searched_at_once(open_search, tmp_path):
    search = open_search(tmp_path, "keyword")
    lists = [[tool(f"server{number}.translate")] for number in range(12)] * 2
    rankings = await asyncio.gather(*(search.search(tools, "translate") for tools in lists))
    assert [ranking.documents for ranking in rankings] == lists


async def test_the_gateway_loads_no_large_library_and_leaves_nothing_when_killed(hub, tmp_path):
    code = """
import asyncio, pathlib, sys
from gateway.tools.search import ToolSearch
from tests.tools.search.catalog import TOOLS
search = ToolSearch(pathlib.Path(sys.argv[1]))
search.has_model()
asyncio.run(search.search(TOOLS, "weather", patience=0))
print(*sys.modules, flush=True)
input()
"""
    hub.flowing.clear()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], text=True, **pipes) as gateway:
        loaded = gateway.stdout.readline().split()
        assert await asyncio.to_thread(hub.halfway.wait, PATIENCE_SECONDS)
        family = psutil.Process(gateway.pid).children(recursive=True)
        gateway.kill()
    assert "gateway" in loaded
    assert not {"numpy", "onnxruntime", "tokenizers"} & set(loaded)
    assert len(family) >= 2  # The search process and its download.
    await ended(family)
