"""What takes more than one process: a kill, and a login that another server made."""

import threading
from collections import Counter
from contextlib import suppress

import anyio
import psutil
import pytest
from mcp.shared.exceptions import MCPError

from tests.servers.crawl.sites import CONFIG, add_pages, page
from tests.servers.support.client import connect
from tests.servers.support.site import Reply, redirect

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def test_after_a_kill_only_what_was_in_flight_is_fetched_again(server, crawl, site, name, data):
    paths, held, all_held, gate = add_pages(site, 30), [], threading.Event(), threading.Event()

    def hold(request):
        if not gate.is_set():
            held.append(request.path)
            if len(held) == 5:
                all_held.set()
            gate.wait(120)
        return page(request.path)

    for path in paths[12:]:
        site.add(path, hold)
    others = set(psutil.Process().children())
    async with connect("gateway_crawl", {**CONFIG, "max_per_host": 5}, data_dir=data) as doomed:
        (process,) = set(psutil.Process().children()) - others

        async def kill():
            await anyio.to_thread.run_sync(all_held.wait)
            process.kill()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(kill)
            with suppress(MCPError):
                await doomed.call("crawl", url=site.origin, name=name)
    gate.set()
    report = await crawl()
    assert (report["complete"], report["pages"], len(report["added"])) == (True, 31, 31)
    assert {path for path, count in Counter(site.paths).items() if count > 1} == {*held, "/robots.txt"}


async def test_a_session_is_used_and_kept_alive_and_its_loss_removes_nothing(crawl, site, data):
    valid = {"in=1"}

    def private(html):
        return lambda request: html if request.headers["Cookie"] in valid else redirect("/login")

    site.add("/", private(page("Start", "/orders", "/logout")))
    site.add("/orders", private(page("Orders")))
    async with connect("gateway_http", CONFIG, data_dir=data) as http:
        await http.call("post", url=site.add("/login", Reply("In", headers={"Set-Cookie": "in=1"})), session="shop")
    report = await crawl(session="shop")
    assert (report["pages"], report["skipped"]) == (2, {"logout": 1})
    assert (await crawl())["complete"]
    valid.clear()
    report = await crawl()
    assert (report["pages"], report["removed"], report["complete"]) == (2, [], False)
    assert report["failed"][0]["error"].startswith("login_required")
