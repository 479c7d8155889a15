import time
from email.utils import formatdate

import anyio
import pytest

from gateway_common.errors import ToolError
from gateway_common.web.politeness import Politeness, retry_after
from gateway_common.web.settings import WebSettings
from tests.servers.support.site import Reply, redirect

pytestmark = pytest.mark.anyio
URL = "http://site.test/"


def slow_down(seconds, status=429):
    return Reply(status=status, headers={"Retry-After": str(seconds)})


async def test_a_full_host_holds_up_only_its_own_requests():
    politeness = Politeness(WebSettings(host_delay=0, max_per_host=2))
    entered, leave = [], anyio.Event()

    async def visit(host):
        async with politeness.turn(host):
            entered.append(host)
            await leave.wait()

    async with anyio.create_task_group() as group:
        for host in "aaaab":
            group.start_soon(visit, host)
        await anyio.wait_all_tasks_blocked()
        assert sorted(entered) == ["a", "a", "b"]
        leave.set()
    assert len(entered) == 5


async def test_requests_to_one_host_are_spaced_out(network, site):
    site.add("/", "page")
    async with network.fetcher(host_delay=60) as fetcher:
        await fetcher.get_page(URL)
        with anyio.move_on_after(0.2):
            await fetcher.get_page(URL)
        await fetcher.get_page("http://other.test/")
    assert [request.headers["Host"] for request in site.requests] == ["site.test", "other.test"]


async def test_servers_of_one_home_keep_one_pace_and_one_pause_for_each_host(network, site, tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_LOGINS_DIR", str(tmp_path))
    (tmp_path / "hosts-v1.json").write_text('{"site.test": [1')
    site.add("/", "page")
    site.add("/busy", slow_down(600))
    async with network.fetcher(host_delay=60) as one, network.fetcher(host_delay=60) as other:
        await one.get_page(URL)
        with anyio.move_on_after(0.2):
            await other.get_page(URL)
        assert (await other.request("GET", "http://other.test/busy")).status == 429
        with pytest.raises(ToolError, match="asked for a pause"):
            await one.get_page("http://other.test/")
    assert [request.headers["Host"] for request in site.requests] == ["site.test", "other.test"]


@pytest.mark.parametrize("status", [429, 503])
async def test_a_get_is_repeated_after_the_pause(fetcher, site, status):
    site.add("/", slow_down(0.2, status), "page")
    started = time.monotonic()
    assert (await fetcher.get_page(URL)).body == b"page"
    assert time.monotonic() - started >= 0.2


@pytest.mark.parametrize(("method", "attempts"), [("GET", 3), ("POST", 1)])
async def test_repeats_are_few_and_never_of_a_post(fetcher, site, method, attempts):
    site.add("/", slow_down(0))
    assert (await fetcher.request(method, URL)).status == 429
    assert len(site.requests) == attempts


async def test_a_long_pause_is_reported_instead_of_waited_out(fetcher, site):
    site.add("/", slow_down(600))
    assert (await fetcher.request("GET", URL)).status == 429
    with pytest.raises(ToolError, match=r"^rate_limited.*Try again in \d+ seconds"):
        await fetcher.get_page(URL + "other")
    assert site.paths == ["/"]


def test_retry_after_may_be_a_date_or_nonsense():
    assert retry_after(formatdate(time.time() + 1000, usegmt=True)) == pytest.approx(1000, abs=30)
    assert [retry_after(header) for header in ("-5", "soon", None)] == [0, None, None]


async def test_robots_txt_is_read_once_and_holds_across_redirects(network, site):
    site.add("/robots.txt", "\ufeffUser-agent: *\r\nDisallow: /private\r\nAllow: /private/open$\r\n")
    site.add("/private/open", "page")
    site.add("/door", redirect("/private/room"))
    async with network.fetcher(respect_robots=True, max_per_host=1) as fetcher:
        await fetcher.get_page(URL + "private/open")
        with pytest.raises(ToolError, match=r"^robots_disallowed"):
            await fetcher.get_page(URL + "door")
    assert site.paths == ["/robots.txt", "/private/open", "/door"]


async def test_a_failing_robots_txt_refuses_and_a_missing_one_allows(network, site):
    site.add("/robots.txt", Reply(status=500), Reply(status=404))
    site.add("/", "page")
    async with network.fetcher(respect_robots=True) as fetcher:
        with pytest.raises(ToolError, match=r"^robots_disallowed.*HTTP 500"):
            await fetcher.get_page(URL)
        assert (await fetcher.get_page(URL)).body == b"page"


async def test_a_crawl_delay_is_obeyed(network, site):
    site.add("/robots.txt", "User-agent: mcp-tool-gateway\nCrawl-delay: 600")
    site.add("/", "page")
    async with network.fetcher(respect_robots=True) as fetcher:
        await fetcher.get_page(URL)
        with pytest.raises(ToolError, match=r"^rate_limited"):
            await fetcher.get_page(URL)
