import json
import os
import subprocess
import sys

import anyio
import psutil
import pytest

from tests.servers.browser.pages import LOGIN_FORM, PASSWORD, add_login
from tests.servers.support.browser import (
    LOCAL,
    browser_processes,
    call_as,
    driver_processes,
    kill,
    require_chromium,
    survivors,
)
from tests.servers.support.client import connect
from tests.servers.support.site import redirect
from tests.support.world import eventually

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

SECRETS = {"shop": {"value": PASSWORD, "domain": "127.0.0.1"}}


def start(data_dir=None, **config):
    require_chromium()
    return connect("gateway_browser", {**LOCAL, "secrets": SECRETS, **config}, data_dir=data_dir)


def newest_server():
    servers = [child for child in psutil.Process().children() if "gateway_browser" in child.cmdline()]
    return max(servers, key=psutil.Process.create_time)


async def title(browser, url, caller="owner", **arguments):
    return (await call_as(caller, browser, "navigate", url=url, wait_for="load", **arguments))["title"]


async def log_in(browser, account, **arguments):
    assert await title(browser, account, **arguments) == "Sign in"
    fill = {"selector": "[name=password]", "secret": "shop", "submit": True}
    assert (await call_as("owner", browser, "fill_form", **fill, **arguments))["title"] == "Account"


@pytest.fixture(scope="module")
async def browser():
    async with start(blocked_domains=["blocked.localhost"]) as running:
        yield running


async def test_sessions_and_callers_share_no_page_and_no_cookie(browser, site):
    account = add_login(site)
    await log_in(browser, account, session="work")
    assert (await call_as("guest", browser, "get_html", session="work"))["error"] == "no_page"
    assert await call_as("guest", browser, "close", session="work", forget=True) == {"closed": False}
    assert await title(browser, account, "guest", session="work") == "Sign in"
    assert await title(browser, account, session="Work") == "Sign in"
    assert await title(browser, account, session="work") == "Account"


async def test_only_a_named_login_survives_a_restart(site, tmp_path):
    account, name = add_login(site), "../my shop"
    async with start(tmp_path) as browser:
        await log_in(browser, account, session=name)
        await log_in(browser, account)
        processes = browser_processes(newest_server())
    assert processes
    assert not survivors(processes)
    [login] = tmp_path.rglob("*.json")
    assert login.stat().st_mode & 0o077 == login.parent.stat().st_mode & 0o077 == 0

    async with start(tmp_path) as browser:
        lost = await call_as("owner", browser, "click", selector="a", session=name)
        assert (lost["error"], "the server restarted" in lost["message"]) == ("page_lost", True)
        assert await title(browser, account, session=name) == "Account"
        assert await title(browser, account, "guest", session=name) == "Sign in"
        assert await title(browser, account) == "Sign in"

        await call_as("owner", browser, "close", session=name)
        login.write_text(json.dumps({**json.loads(login.read_text()), "origins": [{"origin": 1}]}))
        page = await call_as("owner", browser, "navigate", url=account, session=name, wait_for="load")
        assert (page["title"], "its cookies alone" in page["warnings"][0]) == ("Account", True)
        for damaged in ("{", '{"cookies": [{"name": "no value"}]}'):
            await call_as("owner", browser, "close", session=name)
            login.write_text(damaged)
            page = await call_as("owner", browser, "navigate", url=account, session=name, wait_for="load")
            assert "damaged" in page["warnings"][0]
        await call_as("owner", browser, "close", session=name, forget=True)
        assert not list(login.parent.glob(f"{login.stem}.*"))


async def test_a_crash_loses_the_page_but_not_the_login_and_a_killed_server_leaves_no_browser(site):
    account = add_login(site)
    async with start() as browser:
        await log_in(browser, account, session="work")
        await call_as("owner", browser, "execute_script", script="localStorage.token = 'kept'", session="work")
        for victims in (browser_processes, driver_processes):
            kill(victims(newest_server()))
            assert (await call_as("owner", browser, "snapshot", session="work"))["error"] == "page_lost"
            assert await title(browser, account, session="work") == "Account"
        stored = await call_as("owner", browser, "execute_script", script="localStorage.token", session="work")
        assert stored == {"result": "kept"}
        processes = browser_processes(newest_server())
        kill([newest_server()])
        assert processes
        assert not survivors(processes)


async def test_the_oldest_session_makes_room_and_the_settings_apply(site):
    url = site.add("/", "<script>document.title = `${navigator.userAgent} ${innerWidth}`</script>")
    async with start(max_sessions=2, user_agent="Tester", viewport={"width": 800, "height": 600}) as browser:
        assert await title(browser, url, "guest", session="a") == "Tester 800"
        for name in "abc":
            await title(browser, url, session=name)
        assert "max_sessions" in (await call_as("owner", browser, "get_html", session="a"))["message"]
        assert "result" in await call_as("owner", browser, "get_html", session="b")
        assert "result" in await call_as("guest", browser, "get_html", session="a")

        titles = []

        async def load(name):
            titles.append(await title(browser, url, session=name))

        async with anyio.create_task_group() as calls:  # More new ones at once than may be open: they take turns.
            for name in "defg":
                calls.start_soon(load, name)
        assert titles == ["Tester 800"] * 4
        assert sum(["result" in await call_as("owner", browser, "get_html", session=name) for name in "bcdefg"]) == 2


async def test_calls_that_arrive_together_open_one_page(browser, site):
    url = site.add("/", "<title>Once</title>")
    titles = []

    async def load():
        titles.append(await title(browser, url, session="busy"))

    async with anyio.create_task_group() as calls:
        for _ in range(3):
            calls.start_soon(load)
    assert titles == ["Once"] * 3


async def test_a_secret_never_comes_back(browser, site):
    echo = "oninput=\"this.setAttribute('value', this.value); copy.textContent = document.title = this.value\""
    site.add("/sent", "<title>Sent</title>")
    await browser.call(
        "navigate", url=site.add("/", f"<form action=/sent><input name=pw {echo}></form><p id=copy>"), wait_for="load"
    )
    seen = [await browser.call("fill_form", selector="input", secret="shop")]
    seen += [await browser.call("snapshot"), await browser.call("get_html")]
    assert (await browser.failure("execute_script", script="1")).startswith("forbidden")
    seen += [await browser.call("press", key="Enter"), await browser.call("execute_script", script="[location.href]")]
    assert all("***" in str(one) and "ger" not in str(one) for one in seen), seen
    assert "ger" in site.requests[site.paths.index("/sent")].target


async def test_a_secret_is_in_neither_log(browser, site):
    site.add("/api", lambda request: json.dumps({"echo": PASSWORD}))
    send = "fetch('/api', {method: 'POST', body: btoa(this.value)}).then(r => r.text()).then(t => document.title = t)"
    url = site.add("/", f'<input oninput="console.log(this.value); {send}">')
    await browser.call("navigate", url=url, wait_for="load")
    await browser.call("fill_form", selector="input", secret="shop")
    [request] = (await browser.call("get_requests"))["requests"]
    assert (request["json"], "sent" in request) == ({"echo": "***"}, False)
    assert "***" in [message["text"] for message in (await browser.call("get_console"))["messages"]]


async def test_a_secret_goes_only_to_its_own_site(browser, site):
    elsewhere = f"http://localhost:{site.port}/form"
    site.add("/form", LOGIN_FORM)
    await browser.call("navigate", url=elsewhere, wait_for="load")
    refusal = "forbidden: The secret 'shop' is for 127.0.0.1, not for localhost."
    assert await browser.failure("fill_form", selector="[name=password]", secret="shop") == refusal
    await browser.call("navigate", url=site.add("/", f"<iframe src={elsewhere}></iframe>"), wait_for="load")
    framed = "iframe >> internal:control=enter-frame >> [name=password]"
    assert await browser.failure("fill_form", selector=framed, secret="shop") == refusal
    assert "Use one of: shop" in await browser.failure("fill_form", selector=framed, secret="bank")


async def test_a_page_that_ran_a_script_gets_no_secret_until_it_is_loaded_again(browser, site):
    url = site.add("/", LOGIN_FORM)
    await browser.call("navigate", url=url, wait_for="load")
    rewrite = "const html = document.body.innerHTML; document.open(); document.write(html); document.close()"
    await browser.call("execute_script", script=rewrite)
    await browser.call("navigate", url=f"{url}#same-document", wait_for="load")
    assert "A script has run" in await browser.failure("fill_form", selector="[name=password]", secret="shop")
    await browser.call("navigate", url=url, wait_for="load")
    assert (await browser.call("fill_form", selector="[name=password]", secret="shop"))["filled"] == 1


async def test_the_guard_covers_clicks_and_subresources(browser, site):
    blocked = f"http://blocked.localhost:{site.port}/private"
    site.add("/hop", redirect(blocked))
    page = await browser.call("navigate", url=site.add("/", f"<img src={blocked}><a href=/hop>Go</a>"), wait_for="load")
    assert page["warnings"] == ["The URL guard refused the page's requests to blocked.localhost."]
    assert (await browser.failure("click", selector="a")).startswith("blocked_url")
    assert (await browser.failure("navigate", url="about:blank")).startswith("invalid_url")
    assert "/private" not in site.paths


async def test_a_running_browser_is_used_behind_the_guard_and_left_running(site, tmp_path):
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-port=0"]
    offline = f"--proxy-server={site.origin}"  # Takes what the browser sends of its own accord.
    command = [require_chromium(), *options, offline, f"--user-data-dir={tmp_path}", "about:blank"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as running:
        try:
            ports = tmp_path / "DevToolsActivePort"
            port = eventually(lambda: ports.exists() and ports.read_text()).split()[0]
            config = {"cdp_url": f"http://127.0.0.1:{port}", "executable_path": "none", "blocked_domains": "localhost"}
            async with start(**config) as browser:
                url = site.add("/", f"<title>Attached</title><img src=http://localhost:{site.port}/private>")
                assert await title(browser, url) == "Attached"
            assert "/private" not in site.paths
            assert running.poll() is None
        finally:
            running.terminate()


@pytest.mark.parametrize(("config", "status"), [("{}", 0), ('{"browser": "firefox"}', 1)])
def test_the_setup_check_asks_for_a_download_only_without_a_browser(config, status, tmp_path):
    require_chromium()
    env = {**os.environ, "MCP_SERVER_CONFIG": config, "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-m", "gateway_common.browser", "check"], env=env, capture_output=True)
    assert (done.returncode, done.stderr) == (status, b"")
