"""A `Site` serves as a forward proxy: it gets the whole URL as its request's target, and answers for the site."""

import base64
import os
import subprocess
import sys

import pytest

from tests.servers.support.client import connect
from tests.servers.support.site import Reply, Site

pytestmark = pytest.mark.anyio


@pytest.fixture
def proxies():
    with Site() as first, Site() as second:
        first.add("/", "first")
        second.add("/", "second")
        yield first, second


async def test_the_pool_rotates_logs_in_and_shows_no_credentials(config, site, proxies):
    first, second = proxies
    pool = [f"http://ann:secret@127.0.0.1:{first.port}", f"127.0.0.1:{second.port}:bo:secret@/"]
    async with connect("gateway_http", config | {"proxies": pool}) as http:
        assert [(await http.call("get_proxy"))["proxy"] for _ in range(2)] == [first.origin, second.origin]
        answers = [await http.call("get", url=site.origin) for _ in range(3)]
        assert [answer["text"] for answer in answers] == ["first", "second", "first"]
        assert "secret" not in repr(answers)
        assert {(await http.call("get", url=site.origin, session="a"))["text"] for _ in range(3)} == {"second"}
        assert (await http.call("get", url=site.origin, proxy=second.origin))["text"] == "second"

        assert await http.call("report_dead_proxy", proxy=pool[0]) == {"proxy": first.origin, "alive": 1, "total": 2}
        assert {(await http.call("get_proxy"))["proxy"] for _ in range(2)} == {second.origin}
        await http.call("report_dead_proxy", proxy=second.origin)
        assert (await http.failure("get", url=site.origin)).startswith("no_proxy")
        assert (await http.failure("get", url=site.origin, proxy=site.origin)).startswith("unknown_proxy")
    assert site.requests == []
    assert base64.b64decode(second.requests[0].headers["Proxy-Authorization"].split()[1]) == b"bo:secret@/"


async def test_a_post_that_never_left_goes_through_the_next_proxy(config, site, proxies, refusing):
    async with connect("gateway_http", config | {"proxies": [refusing, proxies[0].origin]}) as http:
        answer = await http.call("post", url=site.origin)
        assert (answer["text"], answer["attempts"], len(proxies[0].requests)) == ("first", 2, 1)
        assert (await http.call("get_proxy"))["alive"] == 1


async def test_a_proxy_is_dead_for_refusing_the_login_but_not_for_a_site_that_is_down(config, site, proxies):
    first, second = proxies
    first.add("/", Reply(status=407))
    async with connect("gateway_http", config | {"proxies": [first.origin, second.origin]}) as http:
        assert (await http.call("get", url=site.origin))["text"] == "second"
        # The stand-in opens no tunnels, as a proxy would not to a site that is down.
        assert (await http.failure("get", url=f"https://127.0.0.1:{site.port}/")).startswith("fetch_failed")
        assert await http.call("get_proxy") == {"proxy": second.origin, "alive": 1, "total": 2}


async def test_logins_at_one_address_are_told_apart_and_return_after_the_cooldown():
    pool = {"proxies": "a:1@proxy.example:80, b:2@proxy.example:80", "proxy_cooldown": 0}
    async with connect("gateway_http", pool) as http:
        names = [(await http.call("get_proxy"))["proxy"] for _ in range(2)]
        assert len(set(names)) == 2
        assert await http.call("report_dead_proxy", proxy=names[1]) == {"proxy": names[1], "alive": 2, "total": 2}


def test_a_bad_proxy_stops_the_server_without_being_quoted():
    env = os.environ | {"MCP_SERVER_CONFIG": '{"proxies": ["socks5://ann:secret@proxy.example"]}'}
    done = subprocess.run([sys.executable, "-m", "gateway_http"], env=env, input="", capture_output=True, text=True)
    assert (done.returncode, "proxies" in done.stderr, "secret" in done.stderr) == (2, True, False)
