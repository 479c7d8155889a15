import base64
import itertools
import json
import threading
import time

import pytest

from tests.servers.support.client import ERAS, connect
from tests.servers.support.conventions import check_tools
from tests.servers.support.site import Reply, Site, redirect

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
JSON = {"Content-Type": "application/json"}


def hang_up(request):
    raise ConnectionError


@pytest.mark.parametrize("era", ERAS)
async def test_every_example_holds(era, site, config):
    site.add("/api/items/1", Reply('{"id": 1}', headers=JSON))
    site.add("/api/items", Reply(status=201))
    site.add("/prices.csv", Reply("name,price\n", headers={"Content-Type": "text/csv"}))
    # The pool's examples name proxies that do not exist, so they run where nothing is fetched.
    pool = {"proxies": ["proxy-1.example:8080", "proxy-2.example:8080"]}
    for settings, is_about_pool in ((config, False), (pool, True)):
        async with connect("gateway_http", settings, era=era) as http:
            http.tools = {name: tool for name, tool in http.tools.items() if ("proxy" in name) == is_about_pool}
            await check_tools(http, site)


async def test_the_guard_is_on_by_default(site):
    async with connect("gateway_http") as http:
        for tool in ("get", "post", "download"):
            assert (await http.failure(tool, url=site.add("/", "page"))).startswith("blocked_url")
        assert (await http.failure("get_proxy")).startswith("no_proxy")
    assert site.requests == []


async def test_a_get_sends_what_it_was_given_and_any_status_is_an_answer(http, site):
    url = site.add("/", Reply("Thé".encode("cp1252"), 404, {"X-Id": "7"}))
    answer = await http.call("get", url=f"{url}?a=1", params={"b": ["x y", 2]}, headers={"X-Key": "k"})
    assert (answer["status"], answer["ok"], answer["text"], answer["headers"]["x-id"]) == (404, False, "Thé", "7")
    assert [(request.target, request.headers["X-Key"]) for request in site.requests] == [("/?a=1&b=x+y&b=2", "k")]


async def test_headers_copied_from_a_browser_work(http, site):
    copied = {"accept-encoding": "gzip, deflate, br", "content-length": "2", "X-Key": "k "}
    await http.call("post", url=site.add("/", "ok"), data="a=123", headers=copied, params={"page": None})
    (sent,) = site.requests
    assert (sent.target, sent.body) == ("/", b"a=123")
    assert (sent.headers["Accept-Encoding"], sent.headers["X-Key"]) == ("gzip, deflate", "k")


async def test_a_cookie_header_follows_redirects_within_its_origin_only(http, site):
    with Site() as other:
        site.add("/b", redirect(other.add("/", "ok")))
        await http.call("get", url=site.add("/a", redirect("/b")), headers={"Cookie": "id=1"})
    assert [request.headers["Cookie"] for request in site.requests + other.requests] == ["id=1", "id=1", None]


async def test_bytes_come_as_base64_and_bad_json_as_text(http, site):
    image = await http.call("get", url=site.add("/a", Reply(b"\x89PNG\0", headers={"Content-Type": "image/png"})))
    assert base64.b64decode(image["base64"]) == b"\x89PNG\0"
    for text in ("{oops", "[" * 150 + "]" * 150):
        answer = await http.call("get", url=site.add("/b", Reply(text, headers=JSON)))
        assert (answer["text"], "json" in answer) == (text, False)


@pytest.mark.parametrize(
    ("arguments", "body", "kind"),
    [
        ({"data": {"a": "x&y", "b": [1, 2]}}, b"a=x%26y&b=1&b=2", "application/x-www-form-urlencoded"),
        ({"json": {"a": [1]}, "data": {}}, b'{"a":[1]}', "application/json"),
        ({"data": {"a": [1]}, "headers": JSON}, b'{"a":[1]}', "application/json"),
        ({"data": "<é/>", "headers": {"content-type": "text/xml"}}, "<é/>".encode(), "text/xml"),
    ],
)
async def test_the_bodies_of_a_post(http, site, arguments, body, kind):
    await http.call("post", url=site.add("/", "ok"), **arguments)
    assert [(request.body, request.headers["Content-Type"]) for request in site.requests] == [(body, kind)]


@pytest.mark.parametrize(
    "arguments", [{"data": {"a": {"b": 1}}}, {"data": "a", "json": {}}, {"headers": {"A": "b\r\nC: d"}}]
)
async def test_what_cannot_be_sent_faithfully_is_refused(http, site, arguments):
    assert (await http.failure("post", url=site.add("/", "ok"), **arguments)).startswith("invalid_arguments")
    assert site.requests == []


async def test_a_get_is_repeated_up_to_its_limit(http, site):
    answer = await http.call("get", url=site.add("/a", hang_up, Reply(status=502), "ok"))
    assert (answer["text"], answer["attempts"]) == ("ok", 3)
    answer = await http.call("get", url=site.add("/b", Reply(status=500)), retries=1)
    assert (answer["status"], site.paths.count("/b")) == (500, 2)


@pytest.mark.parametrize("status", [429, 502])
async def test_retry_after_is_waited_out(http, site, status):
    times = []

    def busy_at_first(request):
        times.append(time.monotonic())
        return "ok" if times[1:] else Reply(status=status, headers={"Retry-After": "1"})

    assert (await http.call("get", url=site.add("/", busy_at_first)))["ok"]
    assert times[1] - times[0] >= 1


async def test_a_long_retry_after_is_reported_and_still_honoured(http, site):
    url = site.add("/", Reply(status=429, headers={"Retry-After": "120"}))
    assert (await http.call("get", url=url))["headers"]["retry-after"] == "120"
    assert (await http.failure("get", url=url)).startswith("rate_limited")
    assert len(site.requests) == 1


@pytest.mark.parametrize("status", [429, 500, 503])
async def test_a_post_that_was_answered_is_not_repeated(http, site, status):
    answer = await http.call("post", url=site.add("/", Reply(status=status, headers={"Retry-After": "0"}), "ok"))
    assert (answer["status"], len(site.requests)) == (status, 1)


async def test_a_post_that_may_have_arrived_is_not_repeated(http, site, refusing):
    released = threading.Event()
    replies = {"/lost": hang_up, "/slow": lambda _: str(released.wait(30)), "/moved": redirect(refusing, 303)}
    for path, reply in replies.items():
        assert "may have arrived" in await http.failure("post", url=site.add(path, reply), timeout=1)
    released.set()
    assert site.paths == list(replies)
    assert "may have arrived" not in await http.failure("post", url=refusing)


async def test_a_login_form_or_an_empty_shell_is_warned_of(http, site):
    login = site.add("/login", "<form><input type=password></form>")
    shell = site.add("/app", "<div id=root></div><script src=/app.js></script>")
    urls = site.add("/orders", redirect("/login")), shell, login
    wall, empty, asked_for = [(await http.result("get", {"url": url})).content[1:] for url in urls]
    assert ("login form" in wall[0].text, "nearly empty" in empty[0].text, asked_for) == (True, True, [])


async def test_sessions_keep_cookies_by_name_and_by_caller(http, site):
    echo = site.add("/me", lambda request: request.headers.get("Cookie", ""))
    login = site.add("/login", redirect("/me", 303, **{"Set-Cookie": "id=7"}))
    assert (await http.call("post", url=login, session="a"))["text"] == "id=7"
    assert [(await http.call("get", url=echo, session=name))["text"] for name in ("a", "b", None)] == ["id=7", "", ""]
    other = await http.result("get", {"url": echo, "session": "a"}, meta={"gateway/caller": "someone else"})
    assert json.loads(other.content[0].text)["text"] == ""


@pytest.mark.parametrize(
    ("reply", "code", "requests"),
    [(redirect("/"), "fetch_failed", 11), (Reply(itertools.repeat(b"x" * 10_000)), "too_large", 1)],
)
async def test_a_loop_or_an_endless_body_is_not_tried_again(http, site, reply, code, requests):
    assert (await http.failure("get", url=site.add("/", reply))).startswith(code)
    assert len(site.requests) == requests
