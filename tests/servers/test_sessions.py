"""One named session across the bundled servers, each in a process of its own."""

import hashlib
import json
import re
from contextlib import AsyncExitStack
from types import SimpleNamespace

import anyio
import httpx
import pytest

from gateway.settings.home import shipped
from gateway_common.screenshots import folder_name
from gateway_common.web.cookies import Jar
from tests.servers.support.browser import LOCAL, call_as, require_chromium
from tests.servers.support.client import connect
from tests.servers.support.pdfs import pdf
from tests.servers.support.site import Reply, redirect
from tests.support.client import value

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
async def servers(tmp_path_factory):
    require_chromium()
    data = tmp_path_factory.mktemp("data")
    config, env = {**LOCAL, "allow_ip_urls": True}, {"MCP_LOGINS_DIR": str(data / "logins")}
    async with AsyncExitStack() as exits:
        running = {
            name: await exits.enter_async_context(connect(f"gateway_{name}", config, env=env, data_dir=data / name))
            for name in ("browser", "http", "parsing", "search", "templates", "vision")
        }
        yield SimpleNamespace(data=data, **running)


def sent(request):
    return request.headers.get("Cookie", "nobody").encode("latin-1").decode()


@pytest.fixture
def me(site):
    """A page that shows the cookies it got. `/set?COOKIE` sets one on the way there."""
    site.add("/set", lambda request: redirect("/me", **{"Set-Cookie": httpx.URL(request.target).params["cookie"]}))
    return site.add(
        "/me", lambda request: f"<meta charset=utf-8><title>{sent(request)}</title><h1>{sent(request)}</h1>"
    )


def setting(me, cookie):
    return str(httpx.URL(me.replace("/me", "/set"), params={"cookie": cookie}))


@pytest.mark.slow
async def test_a_login_in_the_browser_serves_every_tool_that_fetches(servers, site, me):
    await servers.browser.call("navigate", url=setting(me, "user=ada; HttpOnly"), session="shop", wait_for="load")
    page = {"url": me, "session": "shop"}
    assert "user=ada" in (await servers.http.call("get", **page))["text"]
    assert "user=ada" in str(await servers.parsing.call("extract_text", **page))
    assert (await servers.search.call("get_page_content", **page))["title"] == "user=ada"
    assert (await servers.search.call("get_page_content", url=me, offset=1))["title"] == "nobody"
    assert (await servers.templates.call("inspect_selector", selector_css="h1", **page))["preview"] == ["user=ada"]
    shot = await servers.vision.call("capture_page_screenshot", wait_until="load", **page)
    assert shot["data"]["title"] == "user=ada"
    report = site.add("/report.pdf", lambda request: Reply(pdf(sent(request))))
    assert "user=ada" in (await servers.parsing.call("extract_document", url=report, session="shop"))["markdown"]
    assert (await call_as("guest", servers.parsing, "extract_text", **page))["error"] == "unknown_session"


@pytest.mark.slow
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_an_open_page_and_plain_requests_follow_each_others_changes(servers, me, host):
    me = me.replace("127.0.0.1", host)

    async def in_browser(url=me):
        return (await servers.browser.call("navigate", url=url, session=host, wait_for="load"))["title"]

    assert await in_browser() == "nobody"
    await servers.http.call("get", url=setting(me, "__Host-refused=1; Path=/other"), session=host)
    await servers.http.call("post", url=setting(me, "user=ada; httponly; Secure; Max-Age=999999999999"), session=host)
    assert await in_browser() == "user=ada"
    script = "document.cookie += 'city=Łódź'"
    assert await servers.browser.call("execute_script", script=script, session=host) == "city=Łódź"
    renewed = await servers.parsing.call("extract_metadata", url=setting(me, f"user=bo; Domain={host}"), session=host)
    assert set(renewed["title"].split("; ")) == set((await in_browser()).split("; ")) == {"user=bo", "city=Łódź"}
    await servers.http.call("get", url=setting(me, "user=; Max-Age=0"), session=host)
    assert await in_browser() == "city=Łódź"
    await in_browser(setting(me, "city=; Max-Age=0"))
    assert "nobody" in (await servers.http.call("get", url=me, session=host))["text"]


@pytest.mark.slow
async def test_calls_at_once_in_two_processes_keep_each_others_cookies(servers, me):
    await servers.http.call("get", url=me, session="many")
    async with anyio.create_task_group() as calls:
        for number in range(12):
            server, tool = (servers.http, "get") if number % 2 else (servers.parsing, "extract_text")
            calls.start_soon(server.result, tool, {"url": setting(me, f"c{number}=1"), "session": "many"})
    assert len(set(re.findall(r"c\d+=1", (await servers.http.call("get", url=me, session="many"))["text"]))) == 12


@pytest.mark.slow
async def test_a_misspelt_or_forgotten_session_is_no_silent_anonymous_fetch(servers, site, me):
    await servers.http.call("get", url=me, session="bank")
    site.requests.clear()
    refusal = await servers.parsing.failure("extract_text", url=me, session="bnak")
    assert (refusal.startswith("unknown_session"), "'bank'" in refusal, site.requests) == (True, True, [])
    warning = (await servers.http.result("get", {"url": me, "session": "bnak"})).content[1].text
    assert re.search("'bnak' is new.*'bank'", warning)
    page = await servers.browser.call("navigate", url=me, session="bakn", wait_for="load")
    assert re.search("'bakn' is new.*'bank'", page["warnings"][0])
    await servers.browser.call("close", session="bank", forget=True)
    assert (await servers.search.failure("get_page_content", url=me, session="bank")).startswith("unknown_session")


@pytest.mark.slow
async def test_a_login_in_the_browsers_own_folder_opens_whole(servers, site, me):
    cookie = {"name": "user", "value": "ada", "domain": "127.0.0.1", "path": "/", "expires": -1, "sameSite": "Lax"}
    storage = {"origin": site.origin, "localStorage": [{"name": "token", "value": "kept"}]}
    older = servers.data / "browser" / folder_name(None) / f"{hashlib.sha256(b'old').hexdigest()[:24]}.json"
    older.parent.mkdir(parents=True, exist_ok=True)
    older.write_text(json.dumps({"cookies": [{**cookie, "httpOnly": True, "secure": False}], "origins": [storage]}))
    assert (await servers.parsing.call("extract_metadata", url=me, session="old"))["title"] == "user=ada"
    page = await servers.browser.call("navigate", url=me, session="old", wait_for="load")
    assert (page["title"], page.get("warnings"), older.exists()) == ("user=ada", None, False)
    assert await servers.browser.call("execute_script", script="localStorage.token", session="old") == "kept"


@pytest.mark.slow
def test_behind_the_gateway_a_session_is_shared_survives_a_restart_and_is_never_cached(world, me):
    world.configure({name: {"use": "http", "config": LOCAL, "cache": True} for name in "ab"}, autoDownload=True)
    client = world.connect()
    for user in ("user=ada", "user=bo"):
        client.call("a.post", {"url": setting(me, user), "session": "shop"})
        assert user in value(client.call("b.get", {"url": me, "session": "shop"}))["text"]
    client.close()
    assert "user=bo" in value(world.connect().call("b.get", {"url": me, "session": "shop"}))["text"]


@pytest.mark.parametrize("server", ["browser", "http", "parsing", "search", "templates", "vision"])
def test_every_tool_that_takes_url_takes_session(server):
    tools = json.loads(shipped("registry", "snapshots", f"{server}.json").read_bytes())["tools"]
    arguments = [tool["inputSchema"]["properties"] for tool in tools]
    assert {"session" in each for each in arguments if "url" in each} == {True}


@pytest.mark.parametrize(
    ("cookie", "url", "is_sent"),
    [
        ({"domain": "shop.test"}, "http://shop.test/", True),
        ({"domain": "shop.test"}, "http://cdn.shop.test/", False),
        ({"domain": ".shop.test"}, "http://cdn.shop.test/", True),
        ({"domain": ".shop.test"}, "http://shop.test/", True),
        ({"domain": ".shop.test"}, "http://myshop.test/", False),
        ({"domain": "intranet"}, "http://intranet:8080/", True),
        ({"domain": "[::1]"}, "http://[::1]:8080/", True),
        ({"domain": "shop.test", "secure": True}, "http://shop.test/", False),
        ({"domain": "shop.test", "path": "/admin"}, "http://shop.test/administer", False),
        ({"domain": "shop.test", "expires": 1.5}, "http://shop.test/", False),
        ({"domain": "shop.test", "partitionKey": "https://shop.test"}, "https://shop.test/", True),
        ({"domain": "shop.test", "partitionKey": "https://blog.test"}, "https://shop.test/", False),
    ],
)
def test_a_browsers_cookie_goes_where_the_browser_would_send_it(cookie, url, is_sent):
    request = httpx.Request("GET", url)
    httpx.Cookies(Jar([{"name": "user", "value": "ada", "path": "/", **cookie}])).set_cookie_header(request)
    assert ("Cookie" in request.headers) == is_sent
