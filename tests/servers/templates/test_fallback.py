from contextlib import suppress

import anyio
import pytest

from gateway_common.errors import ToolError
from gateway_templates.fallback.breakers import Breakers
from gateway_templates.state import Settings
from tests.servers.support.browser import require_chromium
from tests.servers.support.client import connect
from tests.servers.support.site import Reply, Site

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

TOOL = "scrape_with_plugin_fallback"
DOWN = Reply("<h1>Server error</h1>", 500)
MINE = "<h1>Mine</h1>"


@pytest.fixture
async def template_id(create):
    return await create(title="h1")


def served(result):
    return result["data"]["title"], result["metadata"]["service"], result["metadata"]["source"]


async def test_http_serves_first_and_the_callers_html_second(templates, template_id, site):
    arguments = {"url": site.add("/", "<h1>Live</h1>", DOWN), "template_id": template_id, "html": MINE}
    first = await templates.call(TOOL, **arguments, include_html=True)
    assert (served(first), first["html"]) == (("Live", "http", "http"), "<h1>Live</h1>")
    second = await templates.call(TOOL, **arguments)
    assert served(second) == ("Mine", "plugin", "html")
    assert "HTTP 500" in second["metadata"]["failures"][0]["message"]


async def test_a_browser_serves_where_http_is_turned_away_or_gets_an_empty_shell(templates, template_id, site):
    require_chromium()
    shell = "<body><script>document.body.innerHTML = '<h' + '1>Rendered'</script>"
    picky = site.add("/picky", lambda request: shell if "Chrome" in request.headers["User-Agent"] else Reply("", 403))
    for url in (picky, site.add("/shell", shell)):
        assert served(await templates.call(TOOL, url=url, template_id=template_id)) == ("Rendered", "plugin", "browser")
    failure = await templates.failure(TOOL, url=site.add("/down", DOWN), template_id=template_id)
    assert failure.startswith("fetch_failed: The browser got HTTP 500")


async def test_a_fetched_page_is_returned_when_nothing_matches_anywhere(templates, template_id, site):
    arguments = {"url": site.add("/", "<p>New look"), "template_id": template_id, "idempotency_key": template_id}
    result = await templates.call(TOOL, **arguments, html="<p>Same")
    assert (served(result), result["html"]) == ((None, "http", "http"), "<p>New look")
    assert result["metadata"]["errors"] == ["title: Nothing matches h1."]
    assert served(await templates.call(TOOL, **arguments, html=MINE)) == ("Mine", "plugin", "html")


async def test_circuits_open_after_five_and_three_failures_for_that_host_alone(templates, template_id, site):
    arguments = {"url": site.add("/", DOWN), "template_id": template_id}
    for _ in range(7):
        result = await templates.call(TOOL, **arguments, html=MINE)
    assert (len(site.requests), result["metadata"]["failures"][0]["error"]) == (5, "circuit_open")
    codes = [(await templates.failure(TOOL, **arguments, html="<p>")).partition(":")[0] for _ in range(4)]
    assert codes == ["no_match", "no_match", "no_match", "circuit_open"]
    with Site() as other:
        result = await templates.call(TOOL, url=other.add("/", "<h1>Other</h1>"), template_id=template_id)
    assert served(result) == ("Other", "http", "http")


@pytest.mark.parametrize(("setting", "failures", "seconds"), [("primary_breaker", 5, 30), ("fallback_breaker", 3, 60)])
def test_one_probe_follows_the_pause(setting, failures, seconds):
    now = 0
    breakers = Breakers("It", **getattr(Settings(), setting).model_dump(), clock=lambda: now)

    def is_tried(error=None):
        tried = False
        with suppress(ToolError, KeyboardInterrupt), breakers.attempt("host"):
            tried = True
            if error:
                raise error
        return tried

    down = ToolError("fetch_failed", "")
    assert all(is_tried(error) for error in [*[down] * (failures - 1), None, *[down] * failures])
    now = seconds - 1
    assert not is_tried()
    now = seconds
    assert [is_tried(KeyboardInterrupt()), is_tried(down), is_tried()] == [True, True, False]
    now = 2 * seconds
    with breakers.attempt("host"):
        assert not is_tried()
    assert [is_tried(down), is_tried()] == [True, True]


async def test_the_guard_is_not_bypassed_by_the_browser(template_id, folder, site):
    async with connect("gateway_templates", {"templates_dir": str(folder)}) as guarded:
        failure = await guarded.failure(TOOL, url=site.add("/", MINE), template_id=template_id)
    assert (failure.partition(":")[0], site.requests) == ("blocked_url", [])


async def test_a_key_gives_one_scrape_for_each_caller_across_processes(template_id, folder, site, tmp_path):
    url = site.add("/", DOWN, *(f"<h1>{number}</h1>" for number in (1, 2)))
    arguments = {"url": url, "template_id": template_id, "idempotency_key": "01ARZ3NDEKTSV4RRFFQ69G5FAV", "html": "<p>"}
    results = []

    async def scrape(server, caller, **changes):
        result = await server.result(TOOL, arguments | changes, meta={"gateway/caller": caller})
        content = result.structured_content
        results.append(content.get("error") or (content["data"]["title"], content["metadata"]["replayed"]))

    config = {"templates_dir": str(folder), "allow_localhost": True}
    async with connect("gateway_templates", config, data_dir=tmp_path) as server:
        await scrape(server, "ann")  # A failure is not kept.
        async with anyio.create_task_group() as tasks:
            for _ in range(3):
                tasks.start_soon(scrape, server, "ann")
    async with connect("gateway_templates", config, data_dir=tmp_path) as restarted:
        await scrape(restarted, "ann")
        await scrape(restarted, "bob")
        await scrape(restarted, "ann", url=f"{url}other")
    assert results == ["no_match", ("1", False), *[("1", True)] * 3, ("2", False), "idempotency_conflict"]
    assert len(site.requests) == 3
