import base64
import sys

import anyio
import pytest

from gateway_common.browser import Browser, BrowserSettings
from gateway_common.browser.find import find_executable
from gateway_common.errors import ToolError
from gateway_common.web.guard import UrlGuard
from tests.servers.support.browser import browser_processes, driver_processes, kill, require_chromium
from tests.servers.support.network import PUBLIC, Network
from tests.servers.support.site import Reply, Site, redirect

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


class RecordingNetwork(Network):
    def __init__(self, site):
        super().__init__(site)
        self.names["inside.test"] = ["10.0.0.7"]
        self.asked = set()

    async def resolve(self, host, port):
        self.asked.add(host)
        return await super().resolve(host, port)


def browser_on(network, **config):
    require_chromium()
    settings = BrowserSettings(host_delay=0, **config)
    return Browser(settings, UrlGuard(settings, network.resolve, network.connect))


@pytest.fixture(scope="module")
def site():
    with Site() as running:
        yield running


@pytest.fixture(scope="module")
def network(site):
    return RecordingNetwork(site)


@pytest.fixture(scope="module")
async def browser(network):
    async with browser_on(network) as running:
        yield running


async def failure(awaitable):
    with pytest.raises(ToolError) as caught:
        await awaitable
    return str(caught.value)


async def test_render_gives_the_html_that_scripts_made(browser, site):
    site.add("/data", "from the server")
    script = "fetch('/data').then(reply => reply.text()).then(text => document.body.innerHTML = `<p>${text}</p>`)"
    site.add("/app", Reply(f"<body><script>{script}</script>", 203))
    site.add("/old", redirect("/app"))
    rendered = await browser.render("http://shop.test/old", wait_until="load", wait_for="p")
    assert (rendered.url, rendered.status) == ("http://shop.test/app", 203)
    assert "<p>from the server</p>" in rendered.html


@pytest.mark.parametrize(
    "reply",
    [
        redirect("http://inside.test/private"),
        "<script>onload = () => location = 'http://inside.test/private'</script>",
        "<meta http-equiv=refresh content='0; url=http://inside.test/private'>",
    ],
    ids=["header", "script", "meta"],
)
async def test_a_redirect_to_a_private_address_is_refused(browser, site, reply):
    site.add("/leaves", reply)
    message = await failure(browser.render("http://shop.test/leaves"))
    assert message.startswith("blocked_url: inside.test is on a private network")
    assert "/private" not in site.paths


async def test_frames_and_subresources_pass_the_guard_too(browser, site, network):
    site.add("/hop", redirect(f"{site.origin}/private"))
    site.add(
        "/mixed",
        f"""<iframe src="http://inside.test/private"></iframe><img src="/hop"><img src="http://cdn.test/public">
        <script>
          fetch("http://localhost:{site.port}/private");
          new WebSocket("ws://inside.test/private");
        </script>""",
    )
    network.names["localhost"] = ["127.0.0.1"]
    async with browser.tab() as tab:
        await tab.goto("http://shop.test/mixed", "networkidle")
        assert tab.blocked_hosts == ["127.0.0.1", "inside.test", "localhost"]
    assert "/public" in site.paths
    assert "/private" not in site.paths
    assert set(network.dialled) == {PUBLIC}


async def test_a_trusted_origin_is_exempt_and_where_it_leads_is_not(browser, site):
    url = site.add("/engine", "<p>results</p>")
    assert "results" in (await browser.render(url, trusted=True, wait_until="load")).html
    assert (await failure(browser.render(url))).startswith("blocked_url")
    away = site.add("/away", redirect("http://inside.test/private"))
    assert (await failure(browser.render(away, trusted=True))).startswith("blocked_url")


async def test_failures_name_their_cause(browser, site, network):
    network.names["nowhere.test"] = []
    site.add("/file", Reply(b"PK", headers={"Content-Type": "application/zip"}))
    assert "the name nowhere.test was not found" in await failure(browser.render("http://nowhere.test/"))
    assert "a file to download" in await failure(browser.render("http://shop.test/file"))
    assert (await failure(browser.render("about:blank"))).startswith("invalid_url")


async def test_the_browser_asks_for_no_host_of_its_own(browser, site, network):
    site.add("/login", "<form method=post><input name=email><input type=password name=pw><input name=city></form>")
    network.asked.clear()
    async with browser.tab() as tab:
        await tab.goto("http://shop.test/login", "networkidle")
        await tab.page.fill("[name=email]", "a@shop.test")
        await tab.page.fill("[name=pw]", "tangerine-42")
        await tab.page.evaluate("document.forms[0].submit()")
        await anyio.sleep(1)
    assert network.asked == {"shop.test"}


async def test_a_crash_is_followed_by_a_relaunch(browser, site):
    site.add("/plain", "<p>still here</p>")
    tab = await browser.open_tab()
    kill([process for driver in driver_processes() for process in browser_processes(driver)])
    assert (await failure(tab.html())).startswith("page_lost")
    await tab.close()
    assert "still here" in (await browser.render("http://shop.test/plain", wait_until="load")).html


async def test_a_configured_proxy_carries_the_traffic_that_the_guard_allows(network):
    with Site() as proxy:
        proxy.add("/page", "<p>by proxy</p><img src='http://inside.test/private'>")
        async with browser_on(network, proxy=f"http://me:pw@127.0.0.1:{proxy.port}") as browser:
            assert "by proxy" in (await browser.render("http://shop.test/page", wait_until="load")).html
    assert proxy.requests[0].target == "http://shop.test:80/page"
    assert proxy.requests[0].headers["Proxy-Authorization"] == f"Basic {base64.b64encode(b'me:pw').decode()}"
    assert "/private" not in proxy.paths


async def test_without_a_browser_the_error_gives_the_command_to_run(network, monkeypatch, tmp_path):
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    async with browser_on(network, browser="firefox") as browser:
        message = await failure(browser.render("http://shop.test/"))
    assert message.startswith("needs_setup: ")
    assert message.endswith(f"{sys.executable} -m playwright install firefox")


def test_a_wrong_program_is_named():
    with pytest.raises(ToolError, match="needs_setup: no-such-browser is not a program"):
        find_executable(BrowserSettings(executable_path="no-such-browser"))


def test_a_desktops_own_browser_variable_is_ignored(monkeypatch):
    monkeypatch.setenv("BROWSER", "/usr/bin/xdg-open")
    assert BrowserSettings.load().browser == "chromium"
