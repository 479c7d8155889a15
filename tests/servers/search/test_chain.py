import anyio
import pytest

from gateway_search.settings import Settings
from tests.servers.search import engines as replies
from tests.servers.search.engines import HITS, PATHS, config_for, fields_of
from tests.servers.support.browser import held, require_chromium
from tests.servers.support.client import connect
from tests.servers.support.site import Reply

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


def statuses(reply):
    return [(attempt["engine"], attempt["status"]) for attempt in reply["attempts"]]


@pytest.mark.parametrize(
    ("config", "order"),
    [
        ({}, ["duckduckgo", "bing"]),
        ({"engines": {"google": {}, "searxng": {}}}, ["google", "searxng", "duckduckgo", "bing"]),
        ({"engines": {"bing": {}}}, ["bing", "duckduckgo"]),
        ({"engines": {"bing": {"enabled": False}}}, ["duckduckgo"]),
        ({"engine_order": ["brave"]}, ["brave"]),
    ],
)
def test_configured_engines_come_first(config, order):
    assert Settings(**config).default_order() == order


async def test_the_first_engine_with_hits_wins_and_the_others_are_explained(search, engines):
    engines.add(PATHS["brave"], replies.brave([]))
    engines.add(PATHS["google"], Reply("Gone", 410))
    engines.add(PATHS["duckduckgo"], replies.duckduckgo(HITS))
    reply = await search.call("web_search", query="blue widgets", limit=1)
    assert statuses(reply) == [
        ("searxng", "error"),
        ("brave", "no_results"),
        ("google", "refused"),
        ("duckduckgo", "ok"),
    ]
    assert (reply["engine"], reply["count"]) == ("duckduckgo", 1)
    assert "closes on 2027-01-01" in reply["warnings"][1]


async def test_a_slow_engine_is_passed_over(search, engines):
    with held() as never:
        engines.add(PATHS["duckduckgo"], never)
        engines.add(PATHS["bing"], never)
        arguments = {"query": "blue widgets", "engine_order": ["duckduckgo", "bing"], "timeout_s": 0.1}
        reply = (await search.result("web_search", arguments)).structured_content
    assert (reply["error"], statuses(reply)) == ("search_timeout", [("duckduckgo", "timeout"), ("bing", "timeout")])


async def test_when_all_fail_the_error_lists_each(search, engines):
    failure = await search.failure("web_search", query="blue widgets")
    assert failure.startswith("search_engine_error: ")
    assert all(f"{name} (error): It answered HTTP 503." in failure for name in PATHS)


@pytest.mark.parametrize("query", ["", " \n", "x" * 2001], ids=len)
async def test_a_bad_query_has_its_own_code(search, engines, query):
    assert (await search.failure("web_search", query=query)).startswith("invalid_query: ")
    assert not engines.requests


async def test_a_long_query_is_cut_to_what_the_engine_takes(search, engines):
    engines.add(PATHS["brave"], replies.brave(HITS))
    reply = await search.call("web_search", query="blue " * 400, engine_order=["brave"])
    assert fields_of(engines.requests[0])["q"].split() == ["blue"] * 50
    assert "shorter queries" in reply["warnings"][0]


async def test_a_blocked_or_spent_engine_cools_down_and_a_short_limit_is_waited_out(site):
    def limited(remaining, reset):
        figures = {"Limit": "1, 2000", "Remaining": remaining, "Reset": reset}
        return Reply("{}", 429, {f"X-RateLimit-{name}": figure for name, figure in figures.items()})

    site.add(PATHS["duckduckgo"], replies.DUCKDUCKGO_BLOCK, replies.duckduckgo(HITS))
    site.add(PATHS["brave"], limited("0, 5", "0, 9000"), replies.brave(HITS), limited("1, 0", "1, 9000"))
    site.add(PATHS["searxng"], Reply("", 429, {"Retry-After": "1"}), replies.searxng(HITS))
    site.add(PATHS["bing"], replies.bing(HITS))
    async with connect("gateway_search", config_for(site, engine_order=["duckduckgo", "brave", "bing"])) as search:
        seen = [
            [status for _, status in statuses(await search.call("web_search", query="blue widgets"))] for _ in range(3)
        ]
        assert seen == [
            ["blocked", "ok"],
            ["cooling_down", "rate_limited", "ok"],
            ["cooling_down", "cooling_down", "ok"],
        ]
        assert (site.paths.count(PATHS["duckduckgo"]), site.paths.count(PATHS["brave"])) == (1, 3)

        assert "rate_limited" in await search.failure("web_search", query="blue", engine_order=["searxng"])
        await anyio.sleep(1.1)
        assert (await search.call("web_search", query="blue", engine_order=["searxng"]))["count"] == 2


async def test_searches_are_spaced_and_a_missing_setting_is_named(site):
    site.add(PATHS["searxng"], replies.searxng(HITS))
    engines = {"searxng": {"base_url": f"{site.origin}/searx", "delay": 600}, "google": {"base_url": site.origin}}
    async with connect("gateway_search", {"engines": engines, "engine_order": ["google", "searxng"]}) as search:
        reply = await search.call("web_search", query="blue")
        assert "Set engines.google.api_key and engines.google.search_engine_id" in reply["attempts"][0]["detail"]
        assert "Too many searches are waiting" in await search.failure("web_search", query="blue")
    assert len(site.requests) == 1


async def test_bing_is_rendered_where_there_is_a_browser(site):
    require_chromium()
    site.add("/late", replies.bing(HITS))
    load = "const x = new XMLHttpRequest(); x.open('GET', '/late', false); x.send(); document.write(x.response)"
    site.add(PATHS["bing"], f"<body><script>{load}</script>")
    async with connect("gateway_search", config_for(site, render="auto", engine_order=["bing"])) as search:
        assert (await search.call("web_search", query="blue widgets", timeout_s=60))["count"] == 2
    assert "Headless" not in site.requests[0].headers["User-Agent"]


@pytest.mark.parametrize(
    ("render", "outcome"), [("auto", "read without a browser"), ("browser", "browser_not_initialized")]
)
async def test_without_a_browser_bing_uses_http_unless_told_not_to(site, render, outcome):
    site.add(PATHS["bing"], replies.bing(HITS))
    config = config_for(site, render=render, engine_order=["bing"], executable_path="no-such-browser")
    async with connect("gateway_search", config) as search:
        result = await search.result("web_search", {"query": "blue widgets", "timeout_s": 60})
    assert outcome in result.content[0].text
    assert result.is_error == (render == "browser")
